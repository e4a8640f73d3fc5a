"""Friedman's (1989) regularized covariances, without a p x p matrix when the data are wide.

Columns are in units of their pooled within-group standard deviation. With W_k a class's scatter
on n_k - 1 degrees of freedom, and W their sum on n - g,

    S_k = ((1 - lambda) W_k + lambda W) / ((1 - lambda) (n_k - 1) + lambda (n - g))

and the class's covariance is (1 - gamma) S_k + gamma t_k I, with t_k the mean of S_k's diagonal.

The residuals and the class means span at most n + g directions. On an orthonormal basis of those
the problem is small, and at right angles to them every covariance is just gamma t_k I.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr

from discrim.arrays import Floats, Mask
from discrim.solvers.basis import Triangle
from discrim.solvers.blocks import Rows, RowSource
from discrim.solvers.densities import Ellipsoids, Projection, squared_lengths
from discrim.solvers.scatter import Scatter

_MOST_CONDITION = 1e7


class SingularCovarianceError(ArithmeticError):
    """Too little shrinkage for these data. The argument is the class at fault, or None for all."""


class Coordinates(NamedTuple):
    """Standardized columns, on a `basis` (p x r) of the data's span if that is smaller than p."""

    centre: Floats
    spreads: Floats
    basis: Floats | None

    def split(self, x: Floats) -> tuple[Floats, Floats]:
        """Rows' coordinates, and their squared distances from the span."""
        standardized = (x - self.centre) / self.spreads
        if self.basis is None:
            return standardized, np.zeros(len(x))
        inside = standardized @ self.basis
        standardized -= inside @ self.basis.T
        return inside, squared_lengths(standardized.T)


class Reduced(NamedTuple):
    """The classes' means and scatter roots in `coordinates`: all that any setting needs."""

    coordinates: Coordinates
    counts: Floats
    means: Floats
    roots: Sequence[Floats]

    @property
    def df(self) -> float:
        """The pooled degrees of freedom."""
        return float(self.counts.sum() - len(self.counts))


class Quadratic(NamedTuple):
    """A covariance a class: `inside` the span, and with variances `outside` it."""

    coordinates: Coordinates
    inside: Ellipsoids
    outside: Floats

    def log_densities(self, x: Floats) -> Floats:
        """A row a class and a column a case."""
        within, beyond = self.coordinates.split(x)
        logs = self.inside.log_densities(within)
        if n_outside := x.shape[1] - within.shape[1]:
            variances = self.outside[:, None]
            logs -= (beyond / variances + n_outside * np.log(variances)) / 2
        return logs


def reduced(pooled: Scatter, roots: Sequence[Floats]) -> Reduced:
    """Standardize and reduce. `roots` holds each class's, or only the pooled one if lambda is 1."""
    n, (g, p) = pooled.n, pooled.means.shape
    # A column with no spread within the classes is measured against its spread between them.
    squares = np.where(pooled.flat, squared_lengths(pooled.between_root), pooled.squares)
    spreads, centre = np.sqrt(squares / (n - g)), pooled.grand_mean
    stacked = np.concatenate([pooled.means - centre, *roots]) / spreads
    basis = None
    if len(stacked) < p:
        basis, triangle = qr(stacked.T, mode="economic", overwrite_a=True, check_finite=False)
        stacked = triangle.T
    means, *roots = np.split(stacked, np.cumsum([g, *map(len, roots[:-1])]))
    return Reduced(Coordinates(centre, spreads, basis), pooled.counts, means, roots)


def ledoit_wolf(source: RowSource, means: Floats, columns: Mask | None, data: Reduced) -> float:
    """Ledoit and Wolf's (2004) estimate of the best gamma, from the standardized residuals.

    `columns` marks those of `source` that are in use, unless all are.
    """
    n, p = data.counts.sum(), means.shape[1]
    root = np.concatenate(data.roots)
    covariance = root.T @ root / n
    size = float(np.vdot(covariance, covariance))
    from_target = size - covariance.trace() ** 2 / p
    fourth = source.total(partial(_fourth_powers, columns, means, data.coordinates.spreads))
    noise = (fourth / n - size) / n
    # The estimate is zero only if all residuals lie on one line, which most needs shrinking.
    return float(noise / from_target) if 1e-12 * size < noise < from_target else 1.0


def linear_rule(data: Reduced, means: Floats, gamma: float) -> Projection:
    """The rule for lambda = 1, on the few directions that separate the class `means`."""
    centre, spreads, basis = data.coordinates
    root = np.concatenate(data.roots)
    matrix, _ = _shrunk_sphering(root / np.sqrt(data.df), gamma, len(spreads), None)
    matrix = matrix @ np.linalg.qr((data.means @ matrix).T)[0]
    matrix = matrix if basis is None else basis @ matrix
    return Projection.of(means, centre, matrix / spreads[:, None])


def quadratic_rule(data: Reduced, lambda_: float, gamma: float) -> Quadratic:
    """The rule for lambda < 1."""
    shared = [np.sqrt(lambda_) * Triangle.of(np.concatenate(data.roots)).r] if lambda_ else []
    matrices, outside = [], []
    for code, (root, count) in enumerate(zip(data.roots, data.counts, strict=True)):
        df = (1 - lambda_) * max(count - 1, 0) + lambda_ * data.df
        if df <= 0:
            raise SingularCovarianceError(code)
        blend = np.concatenate([np.sqrt(1 - lambda_) * root, *shared]) / np.sqrt(df)
        matrix, variance = _shrunk_sphering(blend, gamma, len(data.coordinates.spreads), code)
        matrices.append(matrix)
        outside.append(variance)
    log_determinants = -2 * np.log(np.abs([matrix.diagonal() for matrix in matrices])).sum(axis=1)
    inside = Ellipsoids(data.means, matrices, log_determinants)
    return Quadratic(data.coordinates, inside, np.array(outside))


def _shrunk_sphering(root: Floats, gamma: float, p: int, code: int | None) -> tuple[Floats, float]:
    """A triangular sphering matrix of the shrunken covariance, and the variance off the span.

    It works on a `root` of the covariance, since squaring would cost digits at a small gamma.
    """
    floor = gamma * float(np.vdot(root, root)) / p
    ridge = np.sqrt(floor) * np.eye(root.shape[1])
    triangle = Triangle.of(np.concatenate([np.sqrt(1 - gamma) * root, ridge])).r
    inverse, singular = lapack.dtrtri(triangle)
    condition = lapack.dlange("1", triangle) * lapack.dlange("1", inverse)
    if singular or not condition < _MOST_CONDITION:
        raise SingularCovarianceError(code)
    return inverse, floor


def _fourth_powers(columns: Mask | None, means: Floats, spreads: Floats, rows: Rows) -> float:
    x = rows.x if columns is None else rows.x[:, columns]
    powers = squared_lengths(((x - means[rows.y]) / spreads).T) ** 2
    return float(powers.sum() if rows.weights is None else powers @ rows.weights)
