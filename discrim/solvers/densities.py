"""Normal densities and posteriors for blocks of rows.

Results have a row a class and a column a case, so that sums over the classes run along memory.
Log densities leave out whatever is the same for every class.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.runtime.threads import in_threads

_BLOCK_CELLS = 1 << 16
_LEAST_BLOCK_ROWS = 256
_BLOCKS_A_TASK = 16
# Scores this close are tied: rounding must not pick the winner.
_TIE = 1e-12


class Projection(NamedTuple):
    """A map to variables of unit covariance in every class. It takes `means` to `centroids`."""

    means: Floats
    centre: Floats
    matrix: Floats
    centroids: Floats

    @classmethod
    def of(cls, means: Floats, centre: Floats, matrix: Floats) -> Projection:
        """Place `means` under the map."""
        return cls(means, centre, matrix, (means - centre) @ matrix)

    def scores(self, x: Floats) -> Floats:
        """The mapped rows, a column each."""
        return self.matrix.T @ (x - self.centre).T

    def log_densities(self, x: Floats) -> Floats:
        """Linear in `x`, so a far outlier loses no digits to its own squared length."""
        return self.centroids @ self.scores(x) - squared_lengths(self.centroids.T)[:, None] / 2

    def distances(self, x: Floats) -> Floats:
        """Squared distances from the class means."""
        return distances_between(self.centroids, self.scores(x))


class Ellipsoids(NamedTuple):
    """Each class's mean, sphering matrix and log determinant of covariance."""

    means: Floats
    matrices: Sequence[Floats]
    log_determinants: Floats

    @classmethod
    def of(cls, means: Floats, matrices: Sequence[Floats]) -> Ellipsoids:
        """Find the determinants from square sphering matrices."""
        return cls(means, matrices, -2 * np.linalg.slogdet(np.array(matrices))[1])

    def log_densities(self, x: Floats) -> Floats:
        """The quadratic discriminant scores, without the priors."""
        return (self.distances(x) + self.log_determinants[:, None]) / -2

    def distances(self, x: Floats) -> Floats:
        """Squared Mahalanobis distances from the class means."""
        pairs = zip(self.means, self.matrices, strict=True)
        return np.array([squared_lengths(matrix.T @ (x - mean).T) for mean, matrix in pairs])


def predictive_log_densities(axes: Projection, counts: Floats, x: Floats) -> Floats:
    """Student densities, which allow for the error in the estimates (Ripley 1996, section 2.4)."""
    n, shrink = counts.sum(), (counts / (counts + 1))[:, None]
    scores = axes.scores(x) * np.sqrt(n / (n - len(counts)))
    distances = distances_between(axes.centroids, scores)
    power = (n - len(counts) + 1) / 2
    return x.shape[1] / 2 * np.log(shrink) - power * np.log1p(distances * shrink / n)


def debiased_log_densities(axes: Projection, counts: Floats, x: Floats) -> Floats:
    """MASS's correction of the log densities for their bias (Ripley 1996, section 2.5)."""
    df, n_axes = counts.sum() - len(counts), axes.matrix.shape[1]
    return (df - n_axes - 1) / df * axes.log_densities(x) - n_axes / counts[:, None]


def squared_lengths(columns: Floats) -> Floats:
    """The sum of squares of each column."""
    return np.einsum("ij,ij->j", columns, columns)


def distances_between(centroids: Floats, scores: Floats) -> Floats:
    """Squared distances from each centroid (a row) to each case (a column)."""
    lengths = squared_lengths(centroids.T)[:, None] + squared_lengths(scores)
    return np.maximum(lengths - 2 * (centroids @ scores), 0)


def without_overflow(log_densities: Callable[[Floats], Floats], x: Floats) -> Floats:
    """Evaluate, drawing any row that overflows back along its own direction until it does not."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = log_densities(x)
        for _ in range(16):  # steps that span the range of a float
            finite = np.isfinite(values)
            if finite.all():
                break
            x = np.where(finite.all(axis=0, keepdims=True).T, x, x * 1e-20)
            values = log_densities(x)
    return values


def posteriors(log_densities: Floats, prior: Floats) -> Floats:
    """Bayes' rule."""
    logs = log_densities + log_of(prior)[:, None]
    logs -= logs.max(axis=0)
    shares = np.exp(logs, out=logs)
    return np.divide(shares, shares.sum(axis=0), out=shares)


def decisions(posterior: Floats, costs: Floats | None) -> Ints:
    """The class of least expected cost, or else the most probable. Ties go to the first."""
    if costs is None:
        return (posterior >= posterior.max(axis=0) * (1 - _TIE)).argmax(axis=0)
    risks = costs.T @ posterior
    return (risks <= risks.min(axis=0) * (1 + _TIE)).argmax(axis=0)


def log_of(values: Floats) -> Floats:
    """Logarithms, with minus infinity for zero and no warning."""
    return np.log(values, out=np.full(values.shape, -np.inf), where=values > 0)


def in_blocks(compute: Callable[[slice], Any], n: int, width: int) -> Any:
    """Join `compute` over slices of n cases along its last axis. `width` is a case's cells."""
    block = max(_BLOCK_CELLS // max(width, 1), _LEAST_BLOCK_ROWS)
    first = compute(slice(0, block))
    if n <= block:
        return first
    joined = np.empty((*first.shape[:-1], n), dtype=first.dtype)
    joined[..., :block] = first
    task = block * _BLOCKS_A_TASK

    def fill(start: int) -> None:
        for at in range(start, min(start + task, n), block):
            joined[..., at : at + block] = compute(slice(at, at + block))

    list(in_threads(fill, range(block, n, task)))
    return joined
