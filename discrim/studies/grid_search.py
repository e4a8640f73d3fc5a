"""The search behind `tune`, on an `Analysis`. It builds no table, so it can be run very often."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, DiscrimWarning, collected_warnings, listed
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit
from discrim.methods.registry import fit_class
from discrim.methods.training import Training
from discrim.options import check_choice, read_options
from discrim.random import RRandom
from discrim.runtime.jobs import in_jobs
from discrim.studies.folds import HEAVY_ROWS, fold_seeds, predict_split, split_warnings, warn_once
from discrim.studies.metrics import METRICS, Scorer, exact_mean
from discrim.studies.resampling import Resampling, Split

Grid = Mapping[str, Sequence[Any]]

MOST_SETTINGS = 100_000


def read_grid(grid: Any) -> Grid:
    """A private copy with a list for each option. A lone value is a list of one."""
    if not isinstance(grid, Mapping):
        raise DiscrimError(
            "grid must be a dict from options to their values, such as {'cost': [1, 10]}, not a "
            f"{type(grid).__name__}."
        )
    read = {name: _read_values(name, values) for name, values in grid.items()}
    count = math.prod(map(len, read.values()))
    if count > MOST_SETTINGS:
        raise DiscrimError(f"The grid has {count:,} settings; the limit is {MOST_SETTINGS:,}.")
    return read


def check_option_names(
    method: str, names: Iterable[str], owner: str, also: Sequence[str] = ()
) -> None:
    """Refuse a name that the method does not know. Values are checked once a setting is whole."""
    kind = fit_class(method).Options
    unknown = {name: None for name in names if name not in kind.__dataclass_fields__}
    if unknown:
        read_options(kind, unknown, f"{owner} with method={method!r}", also)


def _read_values(name: str, values: Any) -> list[Any]:
    if isinstance(values, set | frozenset):
        raise DiscrimError(f"grid[{name!r}] is a set, but order decides ties. Give a list.")
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        values = [values]
    read = [v.item() if isinstance(v, np.generic) else copy.deepcopy(v) for v in values]
    if not read:
        raise DiscrimError(f"grid[{name!r}] has no values. Give at least one.")
    return read


class Candidates(NamedTuple):
    """For each point of a grid, its own values and all the method's options."""

    grid: Grid
    parameters: list[dict[str, Any]]
    settings: list[Any]


@dataclass(frozen=True, eq=False)
class Trials:
    """Every setting's score on every split. `scores` is NaN where `failures` has the reason."""

    grid: Grid
    parameters: list[dict[str, Any]]
    settings: list[Any]
    splits: list[Split]
    scores: Floats
    failures: dict[tuple[int, int], str]
    raised: list[list[DiscrimWarning]]

    @cached_property
    def errors(self) -> list[float]:
        """Each setting's unweighted mean over the splits."""
        return [exact_mean(row) for row in self.scores.tolist()]

    @cached_property
    def best(self) -> int:
        """The first setting with the lowest error, among those that never failed."""
        sound = [at for at, error in enumerate(self.errors) if not math.isnan(error)]
        if not sound:
            raise DiscrimError(f"No setting could be fitted in every split. {self._first_failure}")
        return min(sound, key=self.errors.__getitem__)

    @property
    def best_parameters(self) -> dict[str, Any]:
        """The grid's values at the best setting."""
        return self.parameters[self.best]

    @property
    def best_options(self) -> Any:
        """All the method's options at the best setting, as `Fit.fitted` takes them."""
        return self.settings[self.best]

    def warnings(self, known: Sequence[str] = ()) -> tuple[DiscrimWarning, ...]:
        """Failures first, then what the splits warned of that is not `known` already."""
        raised = split_warnings(self.raised, known)
        if not self.failures:
            return raised
        failed = len({setting for setting, _ in self.failures})
        message = (
            f"{failed:,} of {len(self.settings):,} settings failed in some split, and so could not "
            f"be chosen. {self._first_failure}"
        )
        return DiscrimWarning(message), *raised

    @property
    def _first_failure(self) -> str:
        setting, split = min(self.failures)
        values = "".join(f", {name}={value!r}" for name, value in self.parameters[setting].items())
        return f"In split {split}{values}: {self.failures[setting, split]}"


@dataclass(frozen=True, eq=False)
class GridSearch:
    """What to try and how to judge it. With no `grid`, the method's own is used.

    It can stand as `Analysis.search`.
    """

    grid: Grid | None
    resampling: Resampling
    metric: str = "error"

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)

    def __call__(self, analysis: Analysis, rng: RRandom) -> Fit:
        return self.run(analysis, rng)[1]

    @property
    def groups(self) -> Ints | None:
        """The groups that any resampling around this search must keep together too."""
        return self.resampling.groups

    def run(self, analysis: Analysis, rng: RRandom) -> tuple[Trials, Fit]:
        """Score the grid, then fit the best setting to all the rows."""
        with collected_warnings():  # the final fit gives them again
            training = analysis.training()
        trials = self.trials(analysis, training, rng)
        options = {**analysis.options, **trials.best_parameters}
        fit = replace(analysis, options=options, seed=rng.copy()).run(rng)
        warn_once(trials.warnings(fit.warnings))
        return trials, fit.noting(_origin=replace(analysis, search=self))

    def trials(self, analysis: Analysis, training: Training, rng: RRandom) -> Trials:
        """Score the grid on a prepared design, and leave `rng` where R's final fit would start."""
        trials = self.scored(analysis, training, self.candidates(analysis, training), rng)
        skip_draws(fit_class(analysis.method), training, trials, rng)
        return trials

    def candidates(self, analysis: Analysis, training: Training) -> Candidates:
        """Every setting of the grid."""
        grid = self._grid_for(analysis, training)
        # The first option varies fastest.
        combinations = product(*reversed(list(grid.values())))
        parameters = [dict(zip(grid, reversed(each), strict=True)) for each in combinations]
        return Candidates(grid, parameters, [analysis.settings(**each) for each in parameters])

    def scored(
        self, analysis: Analysis, training: Training, candidates: Candidates, rng: RRandom
    ) -> Trials:
        """Score these settings. Only the splits are drawn from `rng`."""
        kind, (grid, parameters, settings) = fit_class(analysis.method), candidates
        splits = self.resampling.splits(analysis, training, rng)
        scorer = Scorer(training, kind.traits.weights == "frequency", self.metric)
        if self.metric == "balanced_error":
            scorer = scorer.balanced_over(splits)
        work = partial(_score_split, analysis, settings, scorer)
        tasks = list(zip(splits, fold_seeds(rng.copy(), len(splits)), strict=True))
        heavy = len(training) >= HEAVY_ROWS
        outcomes = list(in_jobs(work, tasks, "Tuning", analysis.n_jobs, heavy=heavy))
        scores = np.array([scores for (scores, _), _ in outcomes]).T
        failures = {
            (setting, split): reason
            for split, ((_, reasons), _) in enumerate(outcomes)
            for setting, reason in reasons.items()
        }
        raised = [warnings for _, warnings in outcomes]
        return Trials(grid, parameters, settings, splits, scores, failures, raised)

    def _grid_for(self, analysis: Analysis, training: Training) -> Grid:
        if self.grid is None:
            grid = fit_class(analysis.method).default_grid(training, analysis.settings())
            return {name: values for name, values in grid.items() if name not in analysis.options}
        check_option_names(analysis.method, self.grid, "A grid")
        both = [name for name in self.grid if name in analysis.options]
        if both:
            raise DiscrimError(
                f"{listed(both)} cannot be both in the grid and a fixed option. Give it once."
            )
        return self.grid


def _score_split(
    analysis: Analysis, settings: Sequence[Any], scorer: Scorer, task: tuple[Split, int]
) -> tuple[Floats, dict[int, str]]:
    """Each setting's score, and the reason for each that failed."""
    try:
        wanted = scorer.metric == "log_loss"
        # As in e1071, a spline's knots come from all the rows of the search.
        predicted = predict_split(analysis, scorer.training, settings, *task, wanted, relearn=False)
        return scorer(predicted), {}
    except DiscrimError as error:
        if len(settings) == 1:
            return np.array([np.nan]), {0: str(error)}
    # The settings were fitted together, so find out which of them failed.
    alone = [_score_split(analysis, [setting], scorer, task) for setting in settings]
    reasons = {at: reason[0] for at, (_, reason) in enumerate(alone) if reason}
    return np.concatenate([score for score, _ in alone]), reasons


def skip_draws(kind: type[Fit], training: Training, trials: Trials, rng: RRandom) -> None:
    """R fits setting by setting, and split by split, from the one stream."""
    probe = rng.copy()
    for setting in trials.settings:
        kind.skip_draws(training.codes, setting, probe)
    if probe != rng:  # most fits draw nothing
        for setting, split in product(trials.settings, trials.splits):
            kind.skip_draws(training.codes[split.train], setting, rng)
