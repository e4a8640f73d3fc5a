"""The rows, splits and seeds that contenders share, and one contender's turn on one split."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Ints
from discrim.errors import DiscrimError, DiscrimWarning, collected_warnings, listed, warn
from discrim.formula.blueprint import Coding
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.degeneracy import constant_columns, warn_of_constant
from discrim.methods.training import Training
from discrim.random import RRandom
from discrim.studies.balancing import BALANCES, balanced_rows, check_balance, weighted
from discrim.studies.contenders import Contender
from discrim.studies.folds import Predicted, fold_seeds, predict_split
from discrim.studies.grid_search import GridSearch
from discrim.studies.resampling import Resampling, Split

_HOLD_OUT_SHARE = 0.75


class Outcome(NamedTuple):
    """What came of a turn. With no `predicted`, `failure` says why."""

    predicted: Predicted | None
    parameters: Mapping[str, Any]
    seconds: float = 0.0
    warnings: Sequence[DiscrimWarning] = ()
    failure: str = ""


@dataclass(frozen=True, eq=False)
class Contest:
    """`training` has the rows that are complete in every variable, and `splits` divide those.

    Nothing here depends on the contenders, so neither does one's result on the others.
    """

    analysis: Analysis
    training: Training
    resampling: Resampling
    splits: list[Split]
    seeds: list[int]
    balance: str | None

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        coding: Coding,
        contenders: Sequence[Contender],
        rng: RRandom,
        *,
        balance: str | None,
        folds: Any,
        train_share: float | None,
        groups: Any,
        repeats: int | None,
    ) -> Contest:
        """Check the data and the scheme, and draw the splits."""
        if balance is not None:
            for contender in contenders:
                check_balance(balance, contender)
        analysis = analysis.without_in_dot(groups)
        if train_share is None and isinstance(folds, str) and folds == "fix":
            train_share = _HOLD_OUT_SHARE
        scheme = {"repeats": repeats, "train_share": train_share, "groups": groups}
        resampling = Resampling.of(analysis.table, folds, stratify=True, **scheme)
        training = analysis.training(Traits(coding, "refused", takes_offset=True))
        _warn_of_flat_columns(training)
        splits = resampling.splits(analysis, training, rng)
        if len(splits) == 1:
            _check_independent(training.rows[splits[0].test], resampling.groups)
        complete = replace(analysis, subset=training.rows, subset_text=None, n_jobs=None)
        return cls(complete, training, resampling, splits, fold_seeds(rng, len(splits)), balance)

    def entered(self, contender: Contender, terms: Sequence[str] | None = None) -> Entrant:
        """The contender with its own design of the shared rows, for all the terms or these."""
        analysis = contender.analysis(self.analysis)
        if contender.search is not None:
            resampling = replace(contender.search.resampling, groups=self.resampling.groups)
            analysis = replace(analysis, search=replace(contender.search, resampling=resampling))
        if terms is not None:
            formula = analysis.formula.with_terms(terms, analysis.table.names)
            analysis = replace(analysis, formula=formula)
        try:
            with collected_warnings():  # the shared design has given them already
                return Entrant(analysis, analysis.training(), self.balance)
        except DiscrimError as error:
            return Entrant(analysis, str(error), self.balance)

    @property
    def heading(self) -> list[str]:
        """The lines that open a report."""
        training, first = self.training, self.splits[0]
        dropped = f" ({training.n_dropped:,} dropped for missing values)" * bool(training.n_dropped)
        sampling = self.resampling.description
        if len(self.splits) == 1:
            sampling += f", {len(first.train):,} rows to train and {len(first.test):,} to test"
        if self.balance:
            sampling += f"; training rows {BALANCES[self.balance]} to equal classes"
        return [
            f"Formula: {self.analysis.formula}",
            f"{len(training):,} rows{dropped} in {len(training.classes)} classes",
            f"Sampling: {sampling}",
        ]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A contender that is ready for any split. `training` is the reason if it has no design."""

    analysis: Analysis
    training: Training | str
    balance: str | None

    def turn(self, split: Split, seed: int) -> Outcome:
        """Balance, tune and fit on the training rows, then predict the test rows."""
        if isinstance(self.training, str):
            return Outcome(None, {}, failure=self.training)
        start = time.perf_counter()
        with collected_warnings() as raised:
            try:
                predicted, parameters = self._predict(self.training, split, RRandom(seed))
            except DiscrimError as error:
                return Outcome(None, {}, time.perf_counter() - start, raised, str(error))
        return Outcome(predicted, parameters, time.perf_counter() - start, raised)

    def _predict(
        self, training: Training, split: Split, rng: RRandom
    ) -> tuple[Predicted, dict[str, Any]]:
        analysis, seed = self.analysis, fold_seeds(rng, 1)[0]
        rows = balanced_rows(self.balance, split.train, training.codes, rng)
        if self.balance == "weights":
            analysis, training = weighted(analysis, training, rows)
        search, analysis, parameters = analysis.search, replace(analysis, search=None), {}
        if isinstance(search, GridSearch):
            inner = analysis.on_rows(training.rows[rows], seed, training)
            trials = search.trials(inner, inner.training(), rng)
            parameters = trials.best_parameters
            if trials.failures:
                warn(f"In tuning, {trials.warnings()[0]}")
        settings = [analysis.settings(**parameters)]
        balanced = split._replace(pool=rows)
        predicted = predict_split(analysis, training, settings, balanced, seed, probabilities=True)
        if lost := len(split.test) - len(predicted.rows):
            raise DiscrimError(
                f"{lost:,} of the test rows cannot be predicted. Give cut() breaks that cover all."
            )
        return predicted, parameters


def _warn_of_flat_columns(training: Training) -> None:
    """Inside a split these pass for chance, so they are reported from all the rows."""
    names, constant = training.blueprint.columns, constant_columns(training.x)
    warn_of_constant(names, constant)
    telling = np.flatnonzero(~constant)
    for code in range(len(training.classes)):
        if len(telling):
            own = training.x[np.ix_(np.flatnonzero(training.codes == code), telling)]
            telling = telling[constant_columns(own)]
    if len(telling):
        warn(
            f"{listed(names[at] for at in telling)} is constant within every class, so it gives "
            "the class away. If it was made from the response, leave it out."
        )


def _check_independent(tested: Ints, groups: Ints | None) -> None:
    if len(np.unique(tested if groups is None else groups[tested])) < len(tested):
        raise DiscrimError(
            "The intervals and tests of a single split need independent test rows, but some are "
            "copies or belong to one group. Use several splits, such as folds=10."
        )
