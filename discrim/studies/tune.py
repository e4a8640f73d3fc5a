"""`tune`: choose a method's options by resampling, as e1071 does."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, dimensions
from discrim.errors import DiscrimError
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit
from discrim.methods.registry import fit_class
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream
from discrim.report.rstyle import format_numbers, print_matrix
from discrim.report.summary import Section, Summary
from discrim.studies.grid_search import GridSearch, Trials, check_option_names, read_grid
from discrim.studies.resampling import Resampling

_ARGUMENTS = (
    *("grid", "folds", "repeats", "stratify", "train_share", "groups", "metric"),
    *("subset", "weights", "na_action", "contrasts", "seed", "n_jobs"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Plottable):
    """The result of `discrim.tune`. `best_fit` is the best setting fitted to all the rows."""

    _analysis: Analysis
    _search: GridSearch
    _trials: Trials
    best_fit: Fit

    @property
    def performances(self) -> pd.DataFrame:
        """A row a setting: the grid, the mean `error` over the splits, and its `dispersion`.

        Both are missing for a setting that failed in some split.
        """
        table = pd.DataFrame(copy.deepcopy(self._trials.parameters))
        return table.assign(error=self._trials.errors, dispersion=self._dispersions)

    @property
    def best_parameters(self) -> dict[str, Any]:
        """The first setting with the lowest error."""
        return copy.deepcopy(self._trials.best_parameters)

    @property
    def best_performance(self) -> float:
        """Its error. As the lowest of many it is optimistic; `cross_validate` is not."""
        return self._trials.errors[self._trials.best]

    @property
    def fold_errors(self) -> pd.DataFrame:
        """The metric for each setting (rows) on each split (columns)."""
        table = pd.DataFrame(self._trials.scores, copy=True)
        return table.rename_axis(index="setting", columns="split")

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each fit that failed: its `setting`, its `split` and the `reason`."""
        rows = [(*place, reason) for place, reason in sorted(self._trials.failures.items())]
        return pd.DataFrame(rows, columns=["setting", "split", "reason"])

    @property
    def splits(self) -> list[tuple[Ints, Ints]]:
        """The training and test rows of each split, as positions in the data."""
        rows = self.best_fit._training.rows
        return [(rows[split.train], rows[split.test]) for split in self._trials.splits]

    @property
    def metric(self) -> str:
        """What `error` measures."""
        return self._search.metric

    @property
    def sampling(self) -> str:
        """The resampling scheme, in words."""
        return self._search.resampling.description

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this search."""
        return read_seed(self._analysis.seed)

    @property
    def warnings(self) -> list[str]:
        """What went wrong inside the splits. The final fit's own are in ``best_fit.warnings``."""
        return [str(warning) for warning in self._trials.warnings(self.best_fit.warnings)]

    def summary(self) -> Summary:
        """The report, with the whole table of results."""
        fit, table = self.best_fit, self.performances
        heading = [f"Formula: {fit.formula}", fit._rows_line(), f"Sampling: {self.sampling}"]
        heading += [f"Metric: {self.metric}", *(f"Warning: {text}" for text in self.warnings)]
        table.index += 1  # as R numbers them
        best = Section(
            "best",
            "Best parameters",
            table.iloc[[self._trials.best]],
            "The lowest of many errors is optimistic. Cross-validate best_fit for an honest one."
            * (len(table) > 1),
            text=_printed(table.iloc[[self._trials.best]]),
        )
        details = Section(
            "performances", "Detailed performance results", table, text=_printed(table)
        )
        title = f"Parameter tuning of {fit.method}"
        return Summary(title, heading, [best, details], self._figures)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import tuning_kinds

        return tuning_kinds(self)

    def __repr__(self) -> str:
        method, error = f"‘{self._analysis.method}’", format_numbers(self.best_performance)[0]  # noqa: RUF001
        named = f" ({self.metric})" * (self.metric != "error")
        if not self._trials.grid:
            return f"Error estimation of {method} using {self.sampling}: {error}{named}"
        best = _printed(pd.DataFrame([self._trials.best_parameters], index=[""]))
        parts = [
            f"Parameter tuning of {method}:",
            f"- sampling method: {self.sampling}",
            f"- best parameters:\n{best}",
            f"- best performance: {error}{named}",
        ]
        if failed := int(np.isnan(self._trials.errors).sum()):
            parts.append(f"- settings that failed: {failed:,} (see .failures)")
        return "\n\n".join(parts)

    @property
    def _dispersions(self) -> Floats | float:
        scores = self._trials.scores
        return scores.std(axis=1, ddof=1) if scores.shape[1] > 1 else np.nan


def _printed(table: pd.DataFrame) -> str:
    """A data frame as R prints it."""
    columns = [
        format_numbers(values) if values.dtype.kind in "if" else list(map(str, values))
        for _, values in table.items()
    ]
    return print_matrix(np.array(columns).T, table.index, table.columns)


def tune(
    formula: str,
    data: Any,
    method: str = "svm",
    grid: Mapping[str, Any] | None = None,
    *,
    folds: Any = 10,
    repeats: int | None = None,
    stratify: bool = False,
    train_share: float | None = None,
    groups: Any = None,
    metric: str = "error",
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Tuning:
    """Try each setting of a grid on the same splits, and fit the best to all the rows.

    With the defaults, the folds, the table and the choice are those of e1071's ``tune``.

    Parameters
    ----------
    formula, data, method
        As for `discriminate`.
    grid : dict, optional
        The values to try for each option. The first option varies fastest, and the first of
        equal errors wins. By default, the method's own grid less the options that are fixed.
    folds : int, {"loo", "fix", "bootstrap"}, splitter, labels or pairs
        A number of folds, leave-one-out, one fixed split, bootstrap samples, a scikit-learn
        splitter, a fold label for each row, or ``(train, test)`` pairs of positions.
    repeats : int, optional
        How often the folds or the split are drawn; for the bootstrap, 10 samples by default.
    stratify : bool
        Whether drawn splits keep the proportions of the classes. e1071's do not.
    train_share : float, optional
        The size of the training sample: 2/3 of the rows for "fix", and 0.9 for "bootstrap".
    groups : str or values, optional
        Rows of one group, such as a patient's visits, stay on one side of every split.
        A column given by name is left out of ``.``.
    metric : {"error", "balanced_error", "log_loss"}
        What to minimise.
    seed : int or RRandom, optional
        A number acts as ``set.seed`` just before the R call; a stream is drawn from and moves on.
    n_jobs : int, optional
        The splits to fit at once; long searches use all cores by default. Results do not depend
        on it.
    **options
        Fixed options, and the other arguments of `discriminate`.

    Returns
    -------
    Tuning
        With `performances`, `best_parameters` and `best_fit`.

    Examples
    --------
    >>> import discrim
    >>> grid = {"gamma": [0.5, 1], "cost": [1, 100]}
    >>> tuned = discrim.tune("Species ~ .", discrim.data.load("iris"), "svm", grid, seed=1)
    >>> tuned.best_parameters, round(tuned.best_performance, 4)
    ({'gamma': 0.5, 'cost': 1}, 0.0467)
    """
    analysis = Analysis.of(formula, data, method, seed=seed, n_jobs=n_jobs, **options)
    check_option_names(method, analysis.options, "tune", _ARGUMENTS)
    _refuse_values_outside_grid(analysis)
    analysis = analysis.without_in_dot(groups)
    resampling = Resampling.of(
        analysis.table,
        folds,
        repeats=repeats,
        stratify=stratify,
        train_share=train_share,
        groups=groups,
    )
    search = GridSearch(None if grid is None else read_grid(grid), resampling, metric)
    rng = seed if isinstance(seed, RRandom) else stream(analysis.seed)
    return Tuning(analysis, search, *search.run(analysis, rng))


def _refuse_values_outside_grid(analysis: Analysis) -> None:
    """R's ``tune.svm(cost = c(1, 10))`` lists the values to try among the fixed options."""
    known = fit_class(analysis.method).Options.__dataclass_fields__
    for name, values in analysis.options.items():
        if dimensions(values) == 1 and known[name].type != "Any":
            raise DiscrimError(f"{name} takes one value. To try several: grid={{{name!r}: [...]}}.")
