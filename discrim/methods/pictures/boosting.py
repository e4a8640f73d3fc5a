"""Pictures of boosting: relative influence, the error curves and partial dependence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from discrim.methods.pictures import ANY_FIT
from discrim.plots import grids, rows
from discrim.plots.curves import Curve, Mark, curves
from discrim.plots.kinds import Kinds

if TYPE_CHECKING:
    from discrim.methods.gtb.fit import GtbFit

_DEPENDENCES_BY_DEFAULT = 4
# Colours from the end of the list, which few responses reach.
_ERRORS = {
    "train_error": ("Training", None),
    "valid_error": ("Validation", 6),
    "cv_error": ("Cross-validation", 5),
}


def _influence(fit: GtbFit, ax: Any, *, top: int = rows.TOP) -> Any:
    shares = fit.relative_influence
    order, cut = rows.leading(shares, top, "most influential")
    return rows.bars(
        ax, "Relative influence", shares.iloc[order], "Share of the improvement (%)", cut
    )


def _error(fit: GtbFit, ax: Any) -> Any:
    lines = [
        Curve(label, errors.rename_axis("Iteration"), place)
        for name, (label, place) in _ERRORS.items()
        if (errors := getattr(fit, name)) is not None
    ]
    best = Mark(f"Best: {fit.best_iteration:,}", "x", fit.best_iteration) if lines[1:] else None
    note = (
        "" if best else "Training error cannot show when to stop; cv_folds adds a curve that can."
    )
    label = f"{fit.distribution.capitalize()} deviance"
    return curves(ax, "Error by iteration", [("", lines)], label, mark=best, note=note)


def _dependence(
    fit: GtbFit, ax: Any, *, variables: Any = None, type: str = "link", n_trees: int | None = None
) -> Any:
    """One variable, a pair jointly or, by default, the most influential ones side by side."""
    asked = (
        fit.relative_influence.index[:_DEPENDENCES_BY_DEFAULT] if variables is None else [variables]
    )
    tables = [fit.partial_dependence(each, type=type, n_trees=n_trees) for each in asked]
    classes, title = tables[0].columns, "Partial dependence"
    label = "Probability" if type == "response" else "Log odds" if len(classes) == 1 else "Link"
    label += f" of {classes[0]}" * (len(classes) == 1)
    if tables[0].index.nlevels == 2:
        planes = {str(name): _plane(values) for name, values in tables[0].items()}
        return grids.surfaces(ax, title, planes, label)
    first = len(fit.classes) - len(classes)
    names = list(map(str, classes)) if len(classes) > 1 else [""]  # the axis names a lone class
    panels = [
        [Curve(name, table.iloc[:, at], first + at) for at, name in enumerate(names)]
        for table in tables
    ]
    headed = [("", lines) for lines in panels]
    return curves(ax, title, headed, label, legend=fit._training.classes.name)


def _plane(values: pd.Series) -> pd.DataFrame:
    return values.groupby(level=[0, 1], observed=True).first().unstack(0)


KINDS: Kinds = {"influence": _influence, "error": _error, "dependence": _dependence, **ANY_FIT}
