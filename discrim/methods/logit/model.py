"""One set of rows and options, on which any choice of columns can be fitted.

Rows are reached only through `RowSource.total`, and nothing is kept for a row.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.methods.analysis import Analysis
from discrim.methods.classes import Classes
from discrim.methods.logit.options import LogitOptions
from discrim.methods.training import Training
from discrim.solvers import binomial, multinomial
from discrim.solvers.basis import Start, Weigh, choose_basis
from discrim.solvers.binomial import Binomial
from discrim.solvers.blocks import Rows, RowSource, Total
from discrim.solvers.firth import reduce_bias, shrunk_start
from discrim.solvers.links import LINKS
from discrim.solvers.multinomial import Multinomial
from discrim.solvers.newton import Solution, Sums

MOST_COEFFICIENTS = 10_000


class Estimate(NamedTuple):
    """A fit to some columns. See `binomial.Irls` for the last two fields."""

    likelihood: Binomial | Multinomial
    start: Start
    solution: Solution
    weighted_at: Floats | None = None
    rescued: bool = False


class Score(NamedTuple):
    """What comparing models needs. `rank` counts the coefficients that were estimated."""

    deviance: float
    rank: int
    aic: float


class LogitModel:
    """`order` lists the class codes with the reference first, which is how `source` has them.

    `n_rows` counts the rows with positive weight, and `totals` is the weight of each class.
    """

    def __init__(
        self, source: RowSource, classes: Classes, intercept: bool, options: LogitOptions
    ) -> None:
        self.intercept, self.options = intercept, options
        self.link, self.control = LINKS[options.link], options.control(len(classes))
        reference = _reference(classes, options.reference)
        self.order = [reference, *(code for code in range(len(classes)) if code != reference)]
        self.source = _Reordered(source, np.argsort(self.order)) if reference else source
        self.n_rows, self.totals, self._weighted, self._offsets = self.source.total(
            partial(_tally, len(classes))
        )
        if not self.n_rows:
            raise DiscrimError("No row has any trials or weight. Check the counts and weights.")

    @classmethod
    def of(cls, analysis: Analysis, training: Training, options: LogitOptions) -> LogitModel:
        """The model of a prepared design."""
        rows, intercept = rows_of(analysis, training), training.blueprint.has_intercept
        return cls(rows, training.classes, intercept, options)

    def estimate(self, columns: Ints) -> Estimate:
        """Fit these columns, in rising order and with the intercept if there is one."""
        k = len(self.order)
        if min(len(columns), self.n_rows) * (k - 1) > MOST_COEFFICIENTS:
            raise DiscrimError(
                f"The model has {len(columns) * (k - 1):,} coefficients; the limit is "
                f"{MOST_COEFFICIENTS:,}. Use fewer terms or classes, or method='rda'."
            )
        return self._binomial(columns, binomial.first_guess) if k == 2 else self._many(columns)

    def score(self, columns: Ints) -> Score:
        """The deviance, rank and AIC of a fit to these columns, with no checks or warnings."""
        estimate = self.estimate(columns)
        rank = len(estimate.solution.beta)
        return Score(estimate.solution.deviance, rank, 2 * (rank - self.log_likelihood(estimate)))

    def log_likelihood(self, estimate: Estimate) -> float:
        """The log-likelihood, with the weights as numbers of trials."""
        likelihood, solution = estimate.likelihood, estimate.solution
        if not self._weighted or not isinstance(likelihood, Binomial):
            return -solution.deviance / 2
        return self.source.total(partial(_log_likelihood, likelihood, solution.beta))

    def null_deviance(self, full: Estimate) -> float:
        """The deviance with nothing but the intercept and offset."""
        columns = np.arange(int(self.intercept))
        if self.options.firth:
            return self.estimate(columns).solution.deviance
        if not isinstance(full.likelihood, Binomial):
            return self._deviance_at(self._null_shares())
        if self._offsets or not self.intercept:
            fitted = partial(full.likelihood.mu, full.solution.beta)
            return self._binomial(columns, fitted).solution.deviance
        if not self._weighted or not self.totals.all():
            return self._deviance_at(self._null_shares())
        share = partial(_constant, self._null_shares()[1])
        return float(self.source.total(partial(binomial.deviance_of, share)))

    def saturated_deviance(self) -> float:
        """What grouping trials into rows takes off the deviance of the single trials."""
        return 0.0 if len(self.order) > 2 else self.source.total(_entropy)

    def _binomial(self, columns: Ints, guess: Callable[[Rows], Floats]) -> Estimate:
        start = self._start(partial(binomial.first_problem, self.link, guess), columns)
        likelihood = Binomial(start.basis, self.link)
        if self.options.firth:
            return self._firth(
                likelihood, start, shrunk_start(self.source, likelihood, self.n_rows)
            )
        found = binomial.irls(self.source, likelihood, start, guess, self.control)
        return Estimate(likelihood, start, *found)

    def _many(self, columns: Ints) -> Estimate:
        shares = self._null_shares()
        start = self._start(partial(multinomial.null_problem, shares), columns)
        likelihood = Multinomial(start.basis, len(shares))
        if self.options.firth:
            beta = multinomial.null_coefficients(start.basis, shares)
            return self._firth(likelihood, start, beta)
        null = self._deviance_at(shares)
        solution = multinomial.newton(
            self.source, likelihood, start, shares, null, self.n_rows, self.control
        )
        return Estimate(likelihood, start, solution)

    def _firth(self, likelihood: Binomial | Multinomial, start: Start, beta: Floats) -> Estimate:
        solution = reduce_bias(self.source, likelihood, beta, self.control)
        return Estimate(likelihood, start, solution, solution.beta)

    def _start(self, weigh: Weigh, columns: Ints) -> Start:
        # glm ties its tolerance for aliasing to epsilon; tighter than its default is only rounding.
        tolerance = min(1e-7, max(self.control.epsilon, 1e-8) / 1000)
        return choose_basis(self.source, weigh, columns, self.intercept, self.n_rows, tolerance)

    def _null_shares(self) -> Floats:
        sizes = np.maximum(self.totals, 1e-100) if self.intercept else np.ones(len(self.order))
        return sizes / sizes.sum()

    def _deviance_at(self, shares: Floats) -> float:
        return float(-2 * self.totals @ np.log(shares))


def rows_of(analysis: Analysis, training: Training) -> Rows:
    """The training rows. Beside ``cbind``, weights repeat a row instead of adding to its trials."""
    rows = training.source
    if analysis.weights is None or training.proportions is None:
        return rows
    counts = np.asarray(training.blueprint.response(analysis.table))
    if counts.ndim == 1:
        return rows
    trials = counts[training.rows].sum(axis=1)
    return binomial.RepeatedCounts(rows.x, rows.y, rows.weights, rows.offset, trials)


@dataclass(frozen=True, eq=False)
class _Reordered:
    """Rows whose class codes are replaced by `places`."""

    source: RowSource
    places: Ints

    def total(self, summarise: Callable[[Rows], Total], least_rows: int = 0) -> Total:
        return self.source.total(partial(_reordered, self.places, summarise), least_rows)


def _reordered(places: Ints, summarise: Callable[[Rows], Total], rows: Rows) -> Total:
    return summarise(replace(rows, y=1 - rows.y if len(places) == 2 else places[rows.y]))


def _reference(classes: Classes, label: object) -> int:
    if label is None:
        return 0
    whole = classes.whole or classes
    level = whole.levels[whole.position(label, "reference")]
    return classes.levels.index(level) if level in classes.levels else 0


def _tally(n_classes: int, rows: Rows) -> Sums:
    """Rows that count, class totals, blocks with weights, and those with an offset."""
    weights, is_counts = rows.weights, rows.y.dtype.kind == "f"
    if is_counts:
        totals = np.array([1 - rows.y, rows.y]) @ weights
    else:
        totals = np.bincount(rows.y, weights, n_classes)
    counted = len(rows) if weights is None else int(np.count_nonzero(weights))
    return Sums((counted, totals, weights is not None, rows.offset is not None))


def _constant(value: float, rows: Rows) -> Floats:
    return np.full(len(rows), value)


def _entropy(rows: Rows) -> float:
    each = special.entr(rows.y) + special.entr(1 - rows.y)
    return 2 * float(each.sum() if rows.weights is None else each @ rows.weights)


def _log_likelihood(likelihood: Binomial, beta: Floats, rows: Rows) -> float:
    return binomial.log_likelihood(rows, likelihood.mu(beta, rows))
