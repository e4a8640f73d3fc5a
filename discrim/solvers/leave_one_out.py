"""Each row's log densities under a fit without that row, in closed form.

Taking a case out of a class of n moves the class mean away from it, so that its residual d grows
by n / (n - 1), and takes n / (n - 1) d d' from the scatter. That is a change of rank one, so the
Sherman-Morrison formula gives the new distances (Ripley 1996, section 3.1).

A row of frequency w stands for w cases, and one of them is left out (all of it, if w is below 1).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Mask
from discrim.solvers.blocks import Rows
from discrim.solvers.densities import Ellipsoids, Projection, distances_between, squared_lengths

# With less than this share of the scatter left in some direction, the row was all of it.
_NOTHING_LEFT = 1e-9


class _Removal(NamedTuple):
    """By row: the cases taken out, the growth of its residual, and whether its class goes too."""

    cases: Floats
    growth: Floats
    alone: Mask

    @classmethod
    def of(cls, rows: Rows, counts: Floats) -> _Removal:
        cases = np.ones(len(rows)) if rows.weights is None else np.minimum(rows.weights, 1)
        sizes = counts[rows.y]
        alone = sizes <= cases
        return cls(cases, sizes / np.where(alone, sizes, sizes - cases), alone)


def linear_log_densities(
    rows: Rows, sphered: Projection, counts: Floats, squares: Floats, unbiased: bool
) -> Floats:
    """For a pooled covariance. `squares` are the columns' within-group sums of squares."""
    cases, growth, alone = _Removal.of(rows, counts)
    own = rows.y, np.arange(len(rows))
    df = counts.sum() - len(counts) * unbiased
    scores = sphered.scores(rows.x)
    residuals = scores - sphered.centroids.T[:, rows.y]
    own_distances = squared_lengths(residuals)
    pull = cases * growth / df
    left = 1 - pull * own_distances
    distances = distances_between(sphered.centroids, scores)
    products = np.einsum("ij,ij->j", scores, residuals) - sphered.centroids @ residuals
    distances[own], products[own] = growth**2 * own_distances, growth * own_distances
    lost = left < _NOTHING_LEFT
    distances += products**2 * (pull / np.where(lost, np.inf, left))
    for at in np.flatnonzero(lost):
        gaps = scores[:, at] - sphered.centroids
        gaps[rows.y[at]] *= growth[at]
        residual = rows.x[at] - sphered.means[rows.y[at]]
        remaining = squares - pull[at] * df * residual**2
        scales = np.where(remaining > _NOTHING_LEFT * squares, remaining, squares)
        distances[:, at] = _without_direction(gaps, residuals[:, at], sphered.matrix, scales)
    # A class that goes with its only row takes its degree of freedom along.
    distances *= (df - cases + (alone & unbiased)) / df
    distances[rows.y[alone], alone] = np.inf
    return distances / -2


def _without_direction(gaps: Floats, residual: Floats, matrix: Floats, scales: Floats) -> Floats:
    """Squared lengths of sphered `gaps` for a fit that drops the direction only this row spans.

    As for any collinearity, it is projected away with each column in units of its own spread.
    """
    normal = matrix @ residual
    along = (scales * normal) @ matrix / (scales @ normal**2)
    return squared_lengths((gaps - np.outer(gaps @ residual, along)).T)


def quadratic_log_densities(
    rows: Rows, ellipsoids: Ellipsoids, counts: Floats, unbiased: bool
) -> Floats:
    """For a covariance a class. A class that is singular without the row gets no density at it."""
    cases, growth, _ = _Removal.of(rows, counts)
    own = rows.y, np.arange(len(rows))
    distances = ellipsoids.distances(rows.x)
    df = counts[rows.y] - unbiased
    left = 1 - cases * growth / df * distances[own]
    lost = (left < _NOTHING_LEFT) | (df <= cases)
    left, rescale = np.where(lost, 1, left), np.where(lost, 1, 1 - cases / df)
    moved = growth**2 * rescale * distances[own] / left
    shrunk = np.log(left) - rows.x.shape[1] * np.log(rescale)
    distances[own] = np.where(lost, np.inf, moved + shrunk)
    return (distances + ellipsoids.log_determinants[:, None]) / -2
