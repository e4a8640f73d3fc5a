"""Binomial regression by iteratively reweighted least squares, along the path that R's glm takes.

The start, the stopping rule and the covariance (from the last solve, not the final estimate) are
R's, so estimates, standard errors and the count of iterations agree with it. Each iteration is one
pass over the rows, which gives the deviance and both sides of the normal equations together.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from discrim.arrays import Floats
from discrim.runtime.progress import progress
from discrim.solvers.basis import Basis, Start, Triangle, upper_inverse, weighted
from discrim.solvers.blocks import Rows, RowSource
from discrim.solvers.links import EPS, LINKS, LOGIT_LIMIT, Link
from discrim.solvers.newton import PRECISE, TRUSTED, Control, Solution, Sums, descend, invert

# Later steps mend a small error in one, so steps bear more variance inflation than a covariance.
_GOOD_FOR_A_STEP = 1e7
_RESCUE = Control(epsilon=1e-14, maxit=200)


@dataclass(frozen=True, eq=False)
class Binomial:
    """Summaries of a block of rows at given working coefficients."""

    basis: Basis
    link: Link

    def eta(self, beta: Floats, rows: Any) -> Floats:
        """The linear predictor, for any number of rows."""
        return _with_offset(self.basis.apply(beta.__matmul__, rows.x), rows)

    def mu(self, beta: Floats, rows: Any) -> Floats:
        """The probability of the event, for any number of rows."""
        return self.link.inverse(self.eta(beta, rows))[0]

    def local(self, beta: Floats, rows: Rows) -> Sums:
        """The deviance, the score and the information."""
        both, mu = self._least_squares(beta, rows)
        cross = both @ both.T
        return Sums((total_deviance(rows, mu), cross[-1, :-1], cross[:-1, :-1]))

    def smooth(self, beta: Floats, rows: Rows) -> Sums:
        """As `local`, for line searches: a logit's deviance goes on rising where R's is capped."""
        deviance, score, information = self.local(beta, rows)
        eta = self.eta(beta, rows)
        far = np.flatnonzero(np.abs(eta) > LOGIT_LIMIT)
        if len(far) and self.link == LINKS["logit"]:
            excess = np.abs(rows.y[far] - (eta[far] > 0)) * (np.abs(eta[far]) + np.log(EPS))
            deviance += 2 * (excess.sum() if rows.weights is None else excess @ rows.weights[far])
        return Sums((deviance, score, information))

    def triangle(self, beta: Floats, rows: Rows) -> Triangle:
        """The least squares problem of a step, factorised without squaring it."""
        return Triangle.of(self._least_squares(beta, rows)[0].T)

    def adjusted(self, beta: Floats, covariance: Floats, rows: Rows) -> Sums:
        """Firth's adjusted score, and the information of the data with his pseudo-counts."""
        z = self.basis.of(rows.x)
        eta = _with_offset(beta @ z, rows)
        mu, slope = self.link.inverse(eta)
        root, residual = root_and_residual(rows, mu, slope)
        leverage = root**2 * variances(covariance, z)
        score = z @ (root * residual + leverage * self.link.bend(eta) / 2)
        padded = z * np.sqrt(root**2 + leverage * slope**2 / (mu * (1 - mu)))
        return Sums((score, padded @ padded.T))

    def _least_squares(self, beta: Floats, rows: Rows) -> tuple[Floats, Floats]:
        z = self.basis.of(rows.x)
        mu, slope = self.link.inverse(_with_offset(beta @ z, rows))
        return weighted(z, *root_and_residual(rows, mu, slope)), mu


@dataclass(frozen=True)
class RepeatedCounts(Rows):
    """Binomial counts that have weights too, so that `weights` is a multiple of `trials`."""

    trials: Any = None

    def __getitem__(self, rows: Any) -> RepeatedCounts:
        part = super().__getitem__(rows)
        return RepeatedCounts(part.x, part.y, part.weights, part.offset, self.trials[rows])


class Irls(NamedTuple):
    """A solution, and the coefficients that gave its last weights (None for the first guess).

    `rescued` says that R's path ran away from the maximum, and shorter steps were taken instead.
    """

    solution: Solution
    weighted_at: Floats | None
    rescued: bool = False


def first_guess(rows: Rows) -> Floats:
    """The probabilities to start from: each row's own outcome, shrunk towards a half."""
    trials = 1.0 if rows.weights is None else np.minimum(_trials(rows), 1e15)
    return (trials * rows.y + 0.5) / (trials + 1)


def first_problem(link: Link, guess: Callable[[Rows], Floats], rows: Rows) -> tuple[Floats, Floats]:
    """The weights and working response of the first solve, as `choose_basis` takes them."""
    eta = link.forward(guess(rows))
    root, residual = root_and_residual(rows, *link.inverse(eta))
    return root, residual + root * (eta if rows.offset is None else eta - rows.offset)


def irls(
    source: RowSource,
    model: Binomial,
    start: Start,
    guess: Callable[[Rows], Floats],
    control: Control,
) -> Irls:
    """Iterate from `start`, the first problem at `guess`, until the deviance settles."""
    beta, covariance = start.inverse @ start.right[0], start.inverse
    before, step, inflation = None, None, 1.0
    previous = source.total(partial(deviance_of, guess))
    promised = lowest = np.inf
    with progress("Fitting", None) as advance:
        for iteration in range(1, control.maxit + 1):
            # A pass that is likely to be the last needs only the deviance.
            if iteration == control.maxit or promised < control.epsilon * (previous + 0.1):
                local, deviance = None, source.total(partial(deviance_of, partial(model.mu, beta)))
            else:
                local = source.total(partial(model.local, beta))
                deviance = local[0]
            converged = bool(abs(deviance - previous) < control.epsilon * (abs(deviance) + 0.1))
            if converged or iteration == control.maxit:
                break
            _, score, information = local or source.total(partial(model.local, beta))
            covariance, inflation = invert(information)
            change = covariance @ score
            if inflation > _GOOD_FOR_A_STEP:
                change, covariance = _solve_by_qr(source, model, beta)
            step, promised = change if inflation < TRUSTED else step, change @ score
            before, beta = beta, beta + change
            previous, lowest = deviance, min(lowest, deviance)
            advance(1)
    if before is not None and PRECISE < inflation <= _GOOD_FOR_A_STEP:
        covariance = _solve_by_qr(source, model, before)[1]
    solution = Solution(beta, covariance, float(deviance), iteration, converged, step)
    stuck = converged and iteration > 1 and promised > deviance + 1
    if stuck or not deviance <= lowest + 1e-6 * (lowest + 0.1):
        safe = descend(lambda at: source.total(partial(model.smooth, at)), 0 * beta, _RESCUE)
        if not safe.deviance >= deviance:
            return Irls(safe, safe.beta, rescued=True)
    return Irls(solution, before)


def root_and_residual(rows: Rows, mu: Floats, slope: Floats) -> tuple[Floats, Floats]:
    """The root of each row's working weight, and its Pearson residual."""
    scale = np.sqrt((1.0 if rows.weights is None else rows.weights) / (mu * (1 - mu)))
    return slope * scale, (rows.y - mu) * scale


def variances(covariance: Floats, z: Floats) -> Floats:
    """The variance of the linear predictor at each column of `z`."""
    return np.maximum(np.einsum("ij,ij->j", covariance @ z, z), 0)


def row_deviances(rows: Rows, mu: Floats) -> Floats:
    """Each row's share of the deviance."""
    halves = special.rel_entr(rows.y, mu) + special.rel_entr(1 - rows.y, 1 - mu)
    return 2 * halves if rows.weights is None else 2 * rows.weights * halves


def total_deviance(rows: Rows, mu: Floats) -> float:
    """The deviance of a block. Class codes need few logarithms."""
    if rows.y.dtype.kind == "f":
        return row_deviances(rows, mu).sum()
    chances = np.abs((1 - rows.y) - mu)
    if rows.weights is not None:
        return -2 * (np.log(chances) @ rows.weights)
    # No chance is below 1e-16, so sixteen can be multiplied before a logarithm is needed.
    return -2 * np.log(np.multiply.reduceat(chances, np.arange(0, len(mu), 16))).sum()


def deviance_of(probabilities: Callable[[Rows], Floats], rows: Rows) -> float:
    """The deviance of a block at the probabilities that a function gives for it."""
    return total_deviance(rows, probabilities(rows))


def log_likelihood(rows: Rows, mu: Floats) -> float:
    """The log-likelihood of weighted rows, with counts rounded as R rounds them."""
    trials = _trials(rows)
    n, hits = trials.round(), (trials * rows.y).round()
    ways = -special.betaln(hits + 1, n - hits + 1) - np.log1p(n)
    logs = ways + hits * np.log(mu) + (n - hits) * np.log1p(-mu)
    return float(logs @ (rows.weights / np.where(trials > 0, trials, 1)))


def _trials(rows: Rows) -> Any:
    return rows.trials if isinstance(rows, RepeatedCounts) else rows.weights


def _with_offset(eta: Floats, rows: Any) -> Floats:
    return eta if rows.offset is None else eta + rows.offset


def _solve_by_qr(source: RowSource, model: Binomial, beta: Floats) -> tuple[Floats, Floats]:
    """The step from `beta`, and the covariance."""
    r = source.total(partial(model.triangle, beta)).r[: len(beta)]
    half = upper_inverse(r[:, :-1])
    return half @ r[:, -1], half @ half.T
