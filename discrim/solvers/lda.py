"""Fisher's discriminant axes by two singular value decompositions.

The first finds a map that makes the within-group covariance the identity. After it, the
directions that best separate the groups are the principal components of the group means, which
the second finds (Ripley 1996, Pattern Recognition and Neural Networks, chapter 3).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from discrim.arrays import Floats, Mask
from discrim.solvers.scatter import Scatter

TOLERANCE = 1e-4


class Sphering(NamedTuple):
    """`matrix` (p x rank) takes centred rows to uncorrelated variables of unit variance.

    `collinear` marks the columns that have a part in a direction that was dropped.
    """

    matrix: Floats
    collinear: Mask


class Axes(NamedTuple):
    """`scaling` (p x axes) gives the scores; `svd` is each axis's between / within SD."""

    scaling: Floats
    svd: Floats
    sphering: Sphering


def sphere(scatter: Scatter, divisor: float, tol: float = TOLERANCE) -> Sphering:
    """Sphere the covariance ``scatter.within / divisor``. No column may be `flat`.

    With each column in units of its own spread, directions of less spread than `tol` are dropped.
    """
    spreads = np.sqrt(scatter.squares / (scatter.n - 1))
    standardized = scatter.root / (spreads * np.sqrt(divisor))
    _, lengths, directions = np.linalg.svd(standardized, full_matrices=False)
    rank = np.count_nonzero(lengths > tol)
    kept = directions[:rank].T
    collinear = np.zeros(len(spreads), dtype=bool)
    if rank < len(spreads):
        lost = 1 - np.einsum("ij,ij->i", kept, kept)
        collinear = lost > 1e-6 * lost.max()
    return Sphering(kept / lengths[:rank] / spreads[:, None], collinear)


def sphere_any_way(scatter: Scatter, divisor: float, tol: float) -> Sphering:
    """As `sphere`, up to a rotation: where the rank is plainly full, inverting the root will do."""
    p = scatter.means.shape[1]
    if len(scatter.root) == p > 0:
        *_, inverse, singular = lapack.dgesv(scatter.root, np.eye(p))
        # The standardized inverse's norm bounds the reciprocal of the least singular value.
        if not singular and lapack.dlange("F", inverse.T * np.sqrt(scatter.squares)) * tol < 0.5:
            return Sphering(inverse * np.sqrt(divisor), np.zeros(p, dtype=bool))
    return sphere(scatter, divisor, tol)


def discriminant_axes(
    scatter: Scatter, prior: Floats | None = None, tol: float = TOLERANCE, unbiased: bool = True
) -> Axes:
    """The axes of MASS's `lda`, signs included. The prior defaults to the groups' shares.

    The within and between divisors are n - g and g - 1 if `unbiased`, and otherwise n and g.
    """
    n, g = scatter.n, len(scatter.counts)
    sphering = sphere(scatter, n - g if unbiased else n, tol)
    prior = scatter.counts / n if prior is None else prior
    sizes = n * prior / (g - 1 if unbiased else g)
    means = np.sqrt(sizes)[:, None] * (scatter.means - scatter.centre(prior)) @ sphering.matrix
    _, ratios, directions = np.linalg.svd(means, full_matrices=False)
    rank = min(np.count_nonzero(ratios > tol * ratios[:1]), g - 1)
    return Axes(sphering.matrix @ directions[:rank].T, ratios[:rank], sphering)
