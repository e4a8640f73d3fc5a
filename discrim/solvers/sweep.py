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
from functools import cached_property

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
        self.columns = np.empty(0, np.intp)
        self._products = self._slopes = np.empty((0, within.shape[1]))
        self._inverse = np.empty((0, 0))

    def enter(self, columns: Iterable[int]) -> None:
        """Sweep these columns in."""
        for column in columns:
            products = self._within[:, column] @ self._within
            left = products - products[self.columns] @ self._slopes
            pivot, slopes = left[column], np.append(self._slopes[:, column], -1.0)
            inverse = np.outer(slopes, slopes / pivot)
            inverse[:-1, :-1] += self._inverse
            swept = np.outer(slopes, left / -pivot)
            swept[:-1] += self._slopes
            self._products = np.vstack([self._products, products])
            self._become(np.append(self.columns, column), swept, inverse)

    def remove(self, columns: Iterable[int]) -> None:
        """Sweep these columns out."""
        for column in columns:
            kept = self.columns != column
            at = kept.argmin()
            shares = self._inverse[kept, at] / self._inverse[at, at]
            inverse = self._inverse[kept][:, kept] - np.outer(shares, self._inverse[at, kept])
            swept = self._slopes[kept] - np.outer(shares, self._slopes[at])
            self._products = self._products[kept]
            self._become(self.columns[kept], swept, inverse)

    def entering(self, blocks: Ints) -> tuple[Floats, Floats]:
        """Each block's -log partial lambda, and the least tolerance of any column once it is in."""
        slopes = self._slopes[:, blocks]
        explained = np.einsum("kti,ktj->tij", self._products[:, blocks], slopes)
        roots = _inverse_roots(np.eye(blocks.shape[1]) - explained)
        others = self._inverse.diagonal()[:, None] + _squared(_times(slopes, roots))
        inflation = np.maximum(_squared(roots).max(axis=1), others.max(axis=0, initial=0))
        left = self._scaled[:, blocks] - np.tensordot(self._scaled[:, self.columns], slopes, 1)
        return np.log1p(_eigenvalues(_times(left, roots))).sum(axis=1), 1 / inflation

    def leaving(self, blocks: Ints) -> tuple[Floats, Floats]:
        """Each block's -log partial lambda, and the least tolerance of its own columns."""
        places = np.empty(self._within.shape[1], np.intp)
        places[self.columns] = np.arange(len(self.columns))
        at = places[blocks]
        roots = _inverse_roots(self._inverse[at[:, :, None], at[:, None]])
        coefficients = self._scaled[:, self.columns] @ self._inverse
        shares = np.minimum(_eigenvalues(_times(coefficients[:, at], roots)), 1 - _ROUNDING)
        return -np.log1p(-shares).sum(axis=1), 1 / self._inverse.diagonal()[at].max(axis=1)

    @property
    def minus_log_wilks(self) -> float:
        """That of the columns that are in."""
        return float(np.log1p(self._separation[0]).sum())

    @cached_property
    def _separation(self) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of M - I."""
        between = self._between[:, self.columns]
        values, vectors = np.linalg.eigh(between @ self._inverse @ between.T)
        return np.maximum(values, 0), vectors

    @cached_property
    def _scaled(self) -> Floats:
        """The between root, in coordinates where M is the identity."""
        values, vectors = self._separation
        return (vectors / np.sqrt(1 + values)).T @ self._between

    def _become(self, columns: Ints, slopes: Floats, inverse: Floats) -> None:
        self.columns, self._slopes, self._inverse = columns, slopes, inverse
        for stale in ("_separation", "_scaled"):
            vars(self).pop(stale, None)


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
