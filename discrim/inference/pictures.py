"""Pictures of confusion tables, ROC curves, calibration and bootstrap intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.inference.calibration import calibration_bins
from discrim.options import check_choice, check_number
from discrim.plots import grids, rows
from discrim.plots.curves import Curve, curves
from discrim.plots.kinds import Kinds
from discrim.plots.style import brief

if TYPE_CHECKING:
    from discrim.inference.bootstrap import Bootstrap
    from discrim.inference.confusion import Confusion
    from discrim.inference.roc import Roc

_MOST_CLASSES_WITH_INTERVALS = 3


def confusion_table(confusion: Confusion, ax: Any, note: str = "") -> Any:
    """Counts, shaded by their share of the actual class so that a small class still shows."""
    table = confusion.table.rename_axis(index="Actual class", columns="Predicted class")
    shares = table.div(table.sum(axis=1), axis=0)
    texts = table.map(lambda count: f"{count:,}" if isinstance(count, int) else brief(count))
    note = f"Error rate {confusion.error_rate:.3g}. {note}".strip()
    scale = "Share of the actual class"
    return grids.shaded_table(ax, "Confusion table", shares, texts, scale, limits=(0, 1), note=note)


def roc_curves(roc: Roc, ax: Any, note: str = "") -> Any:
    """Each class against the rest."""
    lines = [roc_curve(roc, at, name, int(roc._places[at])) for at, name in enumerate(roc._classes)]
    if len(lines) > 1:
        note = f"Each class against the rest. Hand-Till area {roc.auc:.3f}. {note}".strip()
    return curves(ax, "ROC curve", [("", lines)], "Sensitivity", square=True, note=note)


def roc_curve(roc: Roc, at: int, name: object, place: int) -> Curve:
    """One of an analysis's curves, with its area in the label."""
    curve = roc._curves[at]
    points = curve.points()
    x = pd.Index(1 - points["specificity"], name="1 - specificity")
    values = pd.Series(points["sensitivity"], x)
    return Curve(f"{name} (AUC {curve.auc:.3f})", values, place, points=False)


def calibration_curves(
    ax: Any,
    codes: Ints,
    probabilities: Floats,
    classes: pd.Index,
    counts: Floats | None,
    bins: int,
    note: str,
) -> Any:
    """The second of two classes, or else each class against the rest."""
    check_number("bins", bins, whole=True, at_least=2, at_most=1000)
    counts = np.ones(len(codes)) if counts is None else counts
    used = (codes >= 0) & ~np.isnan(probabilities).any(axis=1) & (counts > 0)
    if not used.any():
        raise DiscrimError("No row has both a class and probabilities. Check for missing values.")
    k, lines = probabilities.shape[1], []
    few = k <= _MOST_CLASSES_WITH_INTERVALS
    for code in range(k == 2, k):
        events = (codes[used] == code).astype(float)
        table = calibration_bins(probabilities[used, code], events, counts[used], int(bins))
        values = table.set_index("predicted")["observed"].rename_axis("Predicted probability")
        limits = (table["lower"], table["upper"]) if few else None
        lines.append(Curve(str(classes[code]), values, code, limits))
    note = f"Bins of about equal size{', with 95% Wilson intervals' * few}. {note}"
    return curves(ax, "Calibration", [("", lines)], "Observed share", square=True, note=note)


def _bootstrap_intervals(name: str, label: str) -> Any:
    def picture(
        bootstrap: Bootstrap, ax: Any, *, function: str | None = None, top: int = rows.TOP
    ) -> Any:
        table = getattr(bootstrap, name)[["estimate", "lower", "upper"]]
        functions = list(table.index.unique("function"))
        if function is not None:
            check_choice("function", function, functions)
        tables = {each: table.loc[each] for each in ([function] if function else functions[:3])}
        sizes = np.max([part["estimate"].abs() for part in tables.values()], axis=0)
        order, cut = rows.leading(sizes, top, "largest")
        tables = {each: part.iloc[order] for each, part in tables.items()}
        note = f"{100 * bootstrap.level:g}% percentile intervals, {bootstrap.n:,} resamples. {cut}"
        title = f"Bootstrap of {next(iter(tables)) if len(tables) == 1 else 'the functions'}"
        return rows.intervals(ax, title, tables, label, reference=0, note=note.strip())

    return picture


CONFUSION: Kinds = {"confusion": lambda confusion, ax: confusion_table(confusion, ax)}
ROC: Kinds = {"roc": lambda roc, ax: roc_curves(roc, ax)}
BOOTSTRAP: Kinds = {
    "structure": _bootstrap_intervals("structure", "Within-group correlation"),
    "standardized_coefficients": _bootstrap_intervals(
        "standardized_coefficients", "Standardized coefficient"
    ),
    "coefficients": _bootstrap_intervals("coefficients", "Raw coefficient"),
}
