"""The tables behind the pictures of a fit. They are imported only when something is drawn."""

from discrim.methods.pictures import discriminants, predictions, regions, variables
from discrim.plots.kinds import Kinds

ANY_FIT: Kinds = {
    "regions": regions.regions,
    "confusion": predictions.confusion,
    "roc": predictions.roc_curves,
    "calibration": predictions.calibration,
    **discriminants.kinds(discriminants.canonical_view),
    "pairs": variables.pairs,
}


def _leading(kinds: Kinds, *first: str) -> Kinds:
    return {**{name: kinds[name] for name in first}, **kinds}


# Its page leaves out the ROC curve, whose probabilities would cost several more fits.
SVM = _leading(
    {**ANY_FIT, "regions": regions.regions_with_margins}, "regions", "confusion", "scores"
)
LDA = _leading(
    {**ANY_FIT, **discriminants.kinds(discriminants.lda_view)}, "scores", "structure", "confusion"
)
