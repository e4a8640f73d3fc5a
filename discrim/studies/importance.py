"""`importance`: how much worse a fit predicts unseen rows once a variable is shuffled.

This is Breiman's (2001) permutation importance. Each row takes the variable's value from another
row, its donor. Donors come from all the rows scored, not only from the row's own fold, so that
small folds are shuffled as thoroughly as large ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, DiscrimWarning, described, listed
from discrim.frames.columns import Column
from discrim.frames.table import Table, as_table
from discrim.methods.base import Fit, HeldOut
from discrim.options import check_choice, check_number, refuse_unknown
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream
from discrim.report.summary import Section, Summary
from discrim.runtime.jobs import in_jobs
from discrim.studies.folds import among_all, fold_seeds, split_warnings, trainable, warn_once
from discrim.studies.metrics import METRICS, Scorer
from discrim.studies.resampling import Resampling, Split

MOST_PERMUTATIONS = 1_000
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Plottable):
    """The result of `discrim.importance`. `baseline` is the metric with nothing shuffled."""

    _increases: dict[str, Floats]
    _seed: int | RRandom
    _heading: tuple[str, ...]
    _warnings: tuple[DiscrimWarning, ...]
    metric: str
    baseline: float

    @property
    def increases(self) -> pd.DataFrame:
        """The rise in the metric for each variable (rows) under each permutation (columns)."""
        table = pd.DataFrame(self._increases).T
        return table.rename_axis(index="variable", columns="permutation")

    @property
    def table(self) -> pd.DataFrame:
        """The mean rise as `importance`, largest first, and its `std_dev` over the permutations."""
        rises = self.increases
        table = pd.DataFrame({"importance": rises.mean(axis=1), "std_dev": rises.std(axis=1)})
        return table.sort_values("importance", ascending=False, kind="stable")

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats these folds and permutations."""
        return read_seed(self._seed)

    @property
    def warnings(self) -> list[str]:
        """The warnings of the splits, other than those that the fit itself gave."""
        return list(map(str, self._warnings))

    def summary(self) -> Summary:
        """The report."""
        note = f"With nothing shuffled, {self.metric} is {self.baseline:.4f}."
        section = Section("importance", f"Rise in {self.metric}", self.table, note, ".4f")
        return Summary("Permutation importance", self._heading, [section], self._figures)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import IMPORTANCE

        return IMPORTANCE

    def __repr__(self) -> str:
        return repr(self.summary())


def importance(
    fit: Fit,
    newdata: Any = None,
    *,
    metric: str = "error",
    permutations: int = 10,
    folds: Any = None,
    groups: Any = None,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **unknown: Any,
) -> Importance:
    """Shuffle each variable in turn, and measure how much worse unseen rows are predicted.

    A column of the data is shuffled whole, in every term and dummy that is made from it.

    Parameters
    ----------
    fit : Fit
        A fit by any method.
    newdata : table, optional
        Rows that the fit has not seen, with their classes. Without them the fit, and any search
        that chose it, is repeated in each fold and scored on the rows held out.
    metric : {"error", "balanced_error", "log_loss"}
        As for `tune`.
    permutations : int
        How often each variable is shuffled.
    folds, groups
        As for `cross_validate`, with 10 folds by default. Not with `newdata`.
    seed : int or RRandom, optional
        By default a seed is drawn and kept on the result.
    n_jobs : int, optional
        The tasks to run at once; by default as for the fit. Results do not depend on it.

    Returns
    -------
    Importance
        With `table`, `increases` and `baseline`.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"))
    >>> list(importance(fit, seed=1).table.index[:2])
    ['Petal.Length', 'Petal.Width']
    """
    refuse_unknown(unknown, importance)
    if not isinstance(fit, Fit):
        raise DiscrimError(
            f"importance takes a fit, not {described(fit)}. Pass the result of discriminate."
        )
    check_choice("metric", metric, METRICS)
    check_number("permutations", permutations, whole=True, at_least=1, at_most=MOST_PERMUTATIONS)
    kept_seed = read_seed(seed)
    rng = seed if isinstance(seed, RRandom) else stream(kept_seed)
    scorer = Scorer(fit._training, fit.traits.weights == "frequency", metric)
    if newdata is None:
        scored = _held_out_rows(fit, scorer, 10 if folds is None else folds, groups, rng)
    elif folds is None and groups is None:
        scored = _new_rows(fit, scorer, as_table(newdata, "newdata"))
    else:
        raise DiscrimError("folds= and groups= are for when there is no newdata. Leave them out.")
    table, scorer, splits, source = scored
    if metric == "balanced_error":
        scorer = scorer.balanced_over(splits)
    donors = np.array([rng.sample(len(table)) for _ in range(int(permutations))])
    seeds = fold_seeds(rng, len(splits))
    tasks = [(split, donors[:, split.test], at) for split, at in zip(splits, seeds, strict=True)]
    inner = fit.noting(_origin=fit._origin and replace(fit._origin, n_jobs=None))
    work = partial(_score_split, inner, table, scorer)
    jobs = fit._analysis.n_jobs if n_jobs is None else n_jobs
    scores, raised = zip(*in_jobs(work, tasks, "Shuffling", jobs), strict=True)
    warnings = split_warnings(raised, fit.warnings)
    warn_once(warnings)
    baseline, increases = _pooled(scores)
    heading = (f"Formula: {(fit._origin or fit._analysis).formula}", f"Scored on: {source}")
    return Importance(increases, kept_seed, heading, warnings, metric, baseline)


class _Scored(NamedTuple):
    """The rows to score. `scorer` and `splits` go by position in `table`."""

    table: Table
    scorer: Scorer
    splits: list[Split]
    description: str


class _Scores(NamedTuple):
    """A split's number of cases, its metric, and the rises in it for each variable."""

    cases: float
    plain: float
    increases: dict[str, Floats]


def _held_out_rows(fit: Fit, scorer: Scorer, folds: Any, groups: Any, rng: RRandom) -> _Scored:
    analysis, training = fit._analysis, fit._training
    resampling = Resampling.of(analysis.table, folds, stratify=True, groups=groups)
    if groups is None and fit._origin is not None:
        resampling = replace(resampling, groups=getattr(fit._origin.search, "groups", None))
    splits = resampling.splits(analysis, training, rng)
    return _Scored(analysis.table.take(training.rows), scorer, splits, resampling.description)


def _new_rows(fit: Fit, scorer: Scorer, table: Table) -> _Scored:
    """The rows that have a class and a prediction, as one split with nothing to train on."""
    actual, training = fit._actual(table), fit._training
    if unknown := actual.classes.levels[len(training.classes) :]:
        raise DiscrimError(f"The fit does not know class {listed(unknown)}. Leave those rows out.")
    usable = training.blueprint.predictors(table)[1] & (actual.codes >= 0)
    if actual.weights is not None:
        usable &= ~np.isnan(actual.weights)
    rows = np.flatnonzero(usable)
    if len(rows) < 2:
        raise DiscrimError("newdata needs at least two complete rows, to shuffle between.")
    response = {name: getattr(actual, name) for name in ("codes", "weights", "proportions")}
    taken: Any = {name: None if it is None else it[rows] for name, it in response.items()}
    scorer = replace(scorer, training=replace(training, **taken))
    split, lost = Split(rows[:0], np.arange(len(rows)), len(rows)), len(table) - len(rows)
    source = f"{len(rows):,} new rows" + f" ({lost:,} dropped for missing values)" * bool(lost)
    return _Scored(table.take(rows), scorer, [split], source)


def _score_split(fit: Fit, table: Table, scorer: Scorer, task: tuple[Split, Ints, int]) -> _Scores:
    split, donors, seed = task
    if len(split.pool):
        fit = fit._refit(trainable(fit._training, split.train), seed)
    rows, blueprint = split.test, fit._training.blueprint
    plain = _scores(fit, scorer, table.take(rows), rows)[0]
    # Several permutations go through the fit as one table, as far as memory allows.
    step = max(1, _CELLS_AT_ONCE // (len(rows) * max(1, len(blueprint.columns))))
    parts: dict[str, list[float]] = {name: [] for name in blueprint.data_columns}
    for start in range(0, len(donors), step):
        batch = donors[start : start + step]
        own, other = table.take(np.tile(rows, len(batch))), table.take(batch.ravel())
        for name, found in parts.items():
            found += _scores(fit, scorer, _Shuffled(own, name, other[name]), rows)
    _, codes, counts = scorer.cases(rows)
    cases = len(codes) if counts is None else float(counts.sum())
    return _Scores(cases, plain, {name: np.array(found) - plain for name, found in parts.items()})


def _scores(fit: Fit, scorer: Scorer, table: Table, rows: Ints) -> list[float]:
    """The metric for each version of `rows`, which stand one under another in `table`."""
    predictors, usable = fit._training.blueprint.predictors(table)
    options, wanted = fit.PredictOptions(), scorer.metric == "log_loss"
    codes = fit._decide(predictors, options)
    shares = fit._probabilities(predictors, options) if wanted else None
    versions, scores, end = usable.reshape(-1, len(rows)), [], 0
    for kept in versions:
        start, end = end, end + kept.sum()
        held = HeldOut(codes[start:end], None if shares is None else shares[start:end])
        predicted = among_all(scorer.training.classes, fit._training.classes, rows[kept], [held])
        scores.append(float(scorer(predicted)[0]))
    return scores


def _pooled(scores: Sequence[_Scores]) -> tuple[float, dict[str, Floats]]:
    """Means over the cases of all splits. A variable that a split left out changes nothing."""
    total = sum(each.cases for each in scores)
    increases: dict[str, Floats] = {}
    for each in scores:
        for name, rise in each.increases.items():
            increases[name] = increases.get(name, 0) + rise * each.cases / total
    return sum(each.plain * each.cases for each in scores) / total, increases


class _Shuffled(Table):
    """A table with one column replaced."""

    def __init__(self, table: Table, name: str, column: Column) -> None:
        self._table, self._name, self._column = table, name, column
        self.names, self._positions = table.names, table._positions

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, name: str) -> Column:
        return self._column if name == self._name else self._table[name]

    @property
    def index(self) -> pd.Index:
        return self._table.index

    def dtype(self, name: str) -> Any:
        return self._table.dtype(name)
