"""What a boosted model prints, and the tables of its summary."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from discrim.report.summary import Section

if TYPE_CHECKING:
    from discrim.methods.gtb.fit import GtbFit

_ITERATIONS_SHOWN = 5
_VARIABLES_SHOWN = 20


def printed(fit: GtbFit) -> str:
    """The lines of ``print.gbm``."""
    n_columns = fit._training.x.shape[1]
    used = np.count_nonzero(fit._forest.first(fit.best_iteration).influence(n_columns))
    lines = [
        f"A gradient boosted model with {fit.distribution} loss function.",
        f"{fit.n_trees} iterations were performed.",
    ]
    for kind, curve in (("cross-validation", fit.cv_error), ("test-set", fit.valid_error)):
        if curve is not None:
            lines.append(f"The best {kind} iteration was {curve.idxmin()}.")
    lines.append(f"There were {n_columns} predictors of which {used} had non-zero influence.")
    return "\n".join(lines)


def sections(fit: GtbFit, full: bool) -> list[Section]:
    """The settings, the errors, the influences and the training confusion."""
    influence = Section(
        "relative_influence",
        "Relative influence (%), over all trees",
        fit.relative_influence.to_frame(),
        formats=".2f",
        most_rows=None if full else _VARIABLES_SHOWN,
    )
    confusion = fit.confusion().section("confusion", "Classification of the rows used")
    return [_settings(fit), _errors(fit, full), influence, confusion]


def _settings(fit: GtbFit) -> Section:
    settings = asdict(fit._options)
    del settings["class_stratify_cv"]
    note = f"{fit.distribution.capitalize()} loss"
    if len(fit.classes) == 2:
        note += f", for the probability of {fit._training.classes.levels[1]!r}"
    if fit.cv_error is not None and fit._options.stratifies(len(fit.classes)):
        note += "; folds stratified by class"
    return Section("settings", "Settings", pd.DataFrame(settings, index=[""]), f"{note}.")


def _errors(fit: GtbFit, full: bool) -> Section:
    curves = [fit.train_error, fit.valid_error, fit.cv_error, fit.oobag_improve if full else None]
    errors = pd.concat(curves, axis=1)
    if not full:
        marks = np.linspace(1, fit.n_trees, _ITERATIONS_SHOWN).round().astype(int)
        errors = errors.loc[sorted({*marks, fit.best_iteration})]
    note = "Predictions use every iteration. Pass cv_folds= to choose where to stop."
    if chooser := next((name for name in ("valid_error", "cv_error") if name in errors), None):
        note = f"Predictions stop at iteration {fit.best_iteration}, where {chooser} is least."
    loss = "Mean deviance" if len(fit.classes) == 2 else "Mean log loss"
    return Section("errors", f"{loss} by iteration", errors, note)
