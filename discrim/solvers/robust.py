"""Means and scatter that resist outliers. In each result the covariance is ``within / n``."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
from scipy.special import chdtr, chdtri

from discrim.arrays import Floats, Mask
from discrim.errors import DiscrimError
from discrim.solvers.blocks import Rows
from discrim.solvers.densities import in_blocks, squared_lengths
from discrim.solvers.lda import sphere
from discrim.solvers.scatter import Scatter, pooled_scatter

_SETTLED = 0.01
_NEGLIGIBLE = 1e-3
_MOST_ITERATIONS = 1_000
_INLYING_SHARE = 0.975
_ON_A_PLANE = (
    "estimator='mcd' found half of the rows on a plane, as happens with factors, heavy ties or few "
    "rows. Keep to continuous predictors, or use estimator='t'."
)


def t_scatter(rows: Rows, plain: Scatter, nu: float, tol: float) -> Scatter:
    """The centres and scale matrix of a t distribution, by reweighting from the `plain` moments.

    This is the EM iteration of Kent, Tyler and Vardi (1994), stopped where MASS stops it.
    """
    frequencies = np.ones(len(rows)) if rows.weights is None else rows.weights
    sphering = sphere(plain, plain.n, tol).matrix
    p = sphering.shape[1]
    if p == len(sphering):
        tol *= 1e-6  # reweighting can thin a direction, which does not make it collinear
    weighted, weights = plain, np.ones(len(rows))
    for _ in range(_MOST_ITERATIONS):
        scaled = Scatter(plain.counts, weighted.means, weighted.root * np.sqrt(1 + p / nu))
        distances = _own_distances(rows, scaled.means, sphere(scaled, plain.n, tol).matrix)
        previous, weights = weights, 1 / (1 + distances / nu)
        weighted = pooled_scatter(replace(rows, weights=frequencies * weights), len(plain.counts))
        if np.abs(weights - previous)[frequencies > 0].max() < _SETTLED:
            _refuse_collapse(rows, frequencies, weights < _NEGLIGIBLE, plain, sphering)
            return Scatter(plain.counts, weighted.means, weighted.root * np.sqrt(1 + p / nu))
    raise DiscrimError("estimator='t' did not settle. Raise nu, or use estimator='moment'.")


def _refuse_collapse(
    rows: Rows, frequencies: Floats, ignored: Mask, plain: Scatter, sphering: Floats
) -> None:
    """If the rows that still count lie on a plane, the likelihood grows without bound."""
    if not ignored.any():
        return
    weights = frequencies * np.where(ignored, 1e-30, 1)  # not 0, which could empty a class
    root = pooled_scatter(replace(rows, weights=weights), len(plain.counts)).root
    if np.linalg.matrix_rank(root @ sphering, 1e-10 * np.sqrt(plain.n)) < sphering.shape[1]:
        raise DiscrimError(
            "estimator='t' has no estimate: nearly all rows lie on a plane, as happens with a rare "
            "level of a factor or heavy ties. Raise nu, or use estimator='moment'."
        )


def mcd_inliers(rows: Rows, plain: Scatter, tol: float, seed: int) -> Mask:
    """The rows near the minimum covariance determinant fit to residuals from the group medians.

    This is the pooled estimator of Hubert and Van Driessen (2004) on scikit-learn's FastMCD. Each
    group keeps at least its nearer half.
    """
    from sklearn.covariance import MinCovDet

    cases = np.arange(len(rows))
    if rows.weights is not None:
        cases = np.repeat(cases, rows.weights.astype(np.intp))
    members = np.split(
        cases[np.argsort(rows.y[cases], kind="stable")], plain.counts.cumsum()[:-1].astype(np.intp)
    )
    medians = np.array([np.median(rows.x[group], axis=0) for group in members])
    residuals = rows.x - medians[rows.y]
    too_few = plain.n < 2 * rows.x.shape[1] + len(members)
    if too_few or not np.median(np.abs(residuals[cases]), axis=0).all():
        raise DiscrimError(_ON_A_PLANE)
    residuals = residuals @ sphere(plain, plain.n, tol).matrix
    # FastMCD compares with absolute thresholds, and outliers have inflated the plain spread.
    residuals /= np.median(np.abs(residuals[cases]))
    try:
        with warnings.catch_warnings(action="ignore"):
            mcd = MinCovDet(random_state=seed).fit(residuals[cases])
        singular = np.linalg.matrix_rank(mcd.raw_covariance_) < residuals.shape[1]
    except ValueError:
        singular = True
    if singular:
        raise DiscrimError(_ON_A_PLANE)
    distances = mcd.mahalanobis(residuals)
    cutoff = chdtri(residuals.shape[1], 1 - _INLYING_SHARE)
    limits = np.array([max(cutoff, np.median(distances[group])) for group in members])
    return distances <= limits[rows.y]


def trimmed_scatter(rows: Rows, plain: Scatter, inliers: Mask, tol: float) -> Scatter:
    """The moments of the inliers, inflated to make up for the tails that a normal sample loses."""
    weights = inliers * (1.0 if rows.weights is None else rows.weights)
    kept = pooled_scatter(replace(rows, weights=weights), len(plain.counts))
    p = sphere(plain, plain.n, tol).matrix.shape[1]
    consistency = _INLYING_SHARE / chdtr(p + 2, chdtri(p, 1 - _INLYING_SHARE))
    inflation = consistency * plain.n / (kept.n - len(plain.counts))
    return Scatter(plain.counts, kept.means, kept.root * np.sqrt(inflation))


def _own_distances(rows: Rows, means: Floats, matrix: Floats) -> Floats:
    def compute(at: slice) -> Floats:
        return squared_lengths(matrix.T @ (rows.x[at] - means[rows.y[at]]).T)

    return in_blocks(compute, *rows.x.shape)
