"""Wilks' lambda as columns enter and leave, by sweeping the within-group scatter.

With W the within-group scatter of the columns that are in, and B a root of their between-group
scatter, lambda is 1 / det(M), where M = I + B inv(W) B' has a row for each group. A candidate adds
to M a term made of what the columns that are in leave unexplained of it, so its partial lambda
needs only its regression on them. The sweep operator (Goodnight 1979, The American Statistician
33, 149) keeps those regressions and inv(W) up to date. Only the rows of the columns that are in
are ever formed, so with k of p columns in, a step takes k p numbers and never p squared.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from discrim.arrays import Floats, Ints

_ROUNDING = np.finfo(np.float64).eps
# A column is redundant if others leave less than this share of its length, as in R's `qr`.
_LEAST_LEFT = 1e-7


class Sweep:
    """The columns that are in, given roots of the within (m x p) and between (g x p) scatter.

    Candidates come as `blocks`, a row of column numbers for each. A block's columns must be
    orthonormal in the within root. A column's tolerance is one less its R-squared on the others.
    """

    def __init__(self, within: Floats, between: Floats) -> None:
        self._within, self._between = within, between
        self.columns: Ints = np.empty(0, np.intp)
        self._products: Floats = np.empty((0, within.shape[1]))
        self._slopes: Floats = np.empty((0, within.shape[1]))
        self._inverse: Floats = np.empty((0, 0))
        self._separate()

    def enter(self, columns: Iterable[int]) -> None:
        """Sweep these columns in."""
        for column in columns:
            products = self._within[:, column] @ self._within
            left = products - products[self.columns] @ self._slopes
            pivot, own = left[column], np.append(self._slopes[:, column], -1.0)
            inverse, slopes = _outer(own, own / pivot), _outer(own, left / -pivot)
            inverse[:-1, :-1] += self._inverse
            slopes[:-1] += self._slopes
            self._inverse, self._slopes = inverse, slopes
            self._products = np.concatenate([self._products, products[None]])
            self.columns = np.append(self.columns, column)
        self._separate()

    def remove(self, columns: Iterable[int]) -> None:
        """Sweep these columns out."""
        for column in columns:
            kept = self.columns != column
            at = kept.argmin()
            shares = self._inverse[kept, at] / self._inverse[at, at]
            self._slopes = self._slopes[kept] - _outer(shares, self._slopes[at])
            self._inverse = self._inverse[kept][:, kept] - _outer(shares, self._inverse[at, kept])
            self._products, self.columns = self._products[kept], self.columns[kept]
        self._separate()

    def entering(self, blocks: Ints) -> tuple[Floats, Floats]:
        """Each block's -log partial lambda, and the least tolerance of any column once it is in."""
        slopes = self._slopes.take(blocks, axis=1)
        explained = np.einsum("kti,ktj->tij", self._products.take(blocks, axis=1), slopes)
        roots = _inverse_roots(np.eye(blocks.shape[1]) - explained)
        others = self._inverse.diagonal()[:, None] + _squared(_times(slopes, roots))
        inflation = np.maximum(_squared(roots).max(axis=1), others.max(axis=0, initial=0))
        gains = _eigenvalues(_times(self._left.take(blocks, axis=1), roots))
        return np.log1p(gains).sum(axis=1), 1 / inflation

    def leaving(self, blocks: Ints) -> tuple[Floats, Floats]:
        """Each block's -log partial lambda, and the least tolerance of its own columns."""
        places = np.empty(self._within.shape[1], np.intp)
        places[self.columns] = np.arange(len(self.columns))
        at = places[blocks]
        roots = _inverse_roots(self._inverse[at[:, :, None], at[:, None]])
        shares = np.minimum(_eigenvalues(_times(self._coefficients[:, at], roots)), 1 - _ROUNDING)
        return -np.log1p(-shares).sum(axis=1), 1 / self._inverse.diagonal()[at].max(axis=1)

    def _separate(self) -> None:
        """Find lambda and, where M is the identity, the group means' residuals and weights."""
        between = self._between[:, self.columns]
        coefficients = between @ self._inverse
        values, vectors = np.linalg.eigh(coefficients @ between.T)
        values = np.maximum(values, 0)
        scale = (vectors / np.sqrt(1 + values)).T
        self.minus_log_wilks = float(np.log1p(values).sum())
        self._left = scale @ (self._between - between @ self._slopes)
        self._coefficients = scale @ coefficients


def orthonormal(own: Floats, given: Floats) -> Floats:
    """The matrix that takes `own` to orthonormal columns, in order and without redundant ones.

    A column is redundant if it is determined by those before it and those `given`.
    """
    both = np.hstack([given, own])
    axes, kept = np.empty((0, len(both))), np.zeros(both.shape[1], dtype=bool)
    for at, column in enumerate(both.T):
        rest = column - axes @ column @ axes
        rest -= axes @ rest @ axes  # Gram-Schmidt is accurate when done twice
        left = np.linalg.norm(rest)
        if left > _LEAST_LEFT * np.linalg.norm(column):
            axes, kept[at] = np.vstack([axes, rest / left]), True
    kept = kept[given.shape[1] :]
    return np.eye(len(kept))[:, kept] @ np.linalg.inv(np.linalg.qr(own[:, kept], mode="r"))


def _outer(column: Floats, row: Floats) -> Floats:
    return np.dot(column[:, None], row[None])  # BLAS, which np.outer does not use


def _eigh(matrices: Floats) -> tuple[Floats, Floats]:
    if matrices.shape[1] == 1:  # the usual case, and not worth a LAPACK call for each
        return matrices[:, 0], np.ones_like(matrices)
    return np.linalg.eigh(matrices)


def _inverse_roots(matrices: Floats) -> Floats:
    """For each matrix an H whose H H' is its inverse; huge but finite if it is singular."""
    values, vectors = _eigh(matrices)
    return vectors / np.sqrt(np.maximum(values, _ROUNDING))[:, None]


def _times(blocks: Floats, matrices: Floats) -> Floats:
    return np.einsum("kti,tij->ktj", blocks, matrices)


def _squared(blocks: Floats) -> Floats:
    return np.einsum("...i,...i->...", blocks, blocks)


def _eigenvalues(blocks: Floats) -> Floats:
    """Those of each block's cross-product."""
    return np.maximum(_eigh(np.einsum("kti,ktj->tij", blocks, blocks))[0], 0)
