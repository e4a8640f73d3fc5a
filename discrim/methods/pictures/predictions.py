"""Pictures that judge a fit's predictions, on its own rows or on new ones."""

from __future__ import annotations

from typing import Any

from discrim.frames.table import Table, as_table
from discrim.inference import pictures
from discrim.inference.roc import roc
from discrim.methods.base import Fit


def confusion(fit: Fit, ax: Any, *, newdata: Any = None) -> Any:
    """Actual against predicted classes."""
    return pictures.confusion_table(fit.confusion(newdata), ax, _judged_on(newdata))


def roc_curves(fit: Fit, ax: Any, *, newdata: Any = None, event: Any = None) -> Any:
    """Sensitivity against specificity."""
    return pictures.roc_curves(roc(fit, newdata, event=event), ax, _judged_on(newdata))


def calibration(fit: Fit, ax: Any, *, newdata: Any = None, bins: int = 10) -> Any:
    """Observed shares against predicted probabilities."""
    table = new_table(newdata)
    rows, codes, counts, classes = fit._cases(table)
    probabilities = fit.predict_proba(table).to_numpy()[rows]
    note = _judged_on(newdata)
    return pictures.calibration_curves(ax, codes, probabilities, classes.index, counts, bins, note)


def new_table(newdata: Any) -> Table | None:
    """The rows to draw, or None for the fit's own."""
    return None if newdata is None else as_table(newdata, "newdata")


def _judged_on(newdata: Any) -> str:
    return "On the training rows, so optimistic." if newdata is None else "On new rows."
