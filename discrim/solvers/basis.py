"""Coordinates in which a design is safe for normal equations, and the columns that are aliased.

Most designs are used as they stand. If that would cost digits the columns are centred, and if that
is not enough they are made orthonormal through a QR factorisation, block by block. The same
factorisation finds the aliased columns. The change of coordinates is applied to one block of rows
at a time, so the design is never copied.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from discrim.arrays import LAST_BITS, Floats, Ints
from discrim.errors import DiscrimError
from discrim.solvers.blocks import Rows, RowSource
from discrim.solvers.links import EPS
from discrim.solvers.newton import PRECISE, Largest, Sums, invert

# A least squares problem on a block: the roots of its weights, and its targets times those roots.
Weigh = Callable[[Rows], tuple[Floats, Floats]]

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Basis:
    """Working columns ``(x[:, columns] - centre) @ rotation``. With a centre, column 0 is 1."""

    columns: Ints
    centre: Floats | None = None
    rotation: Floats | None = None

    def __len__(self) -> int:
        return len(self.columns)

    def of(self, x: Floats) -> Floats:
        """The working columns of a block, transposed."""
        z = x.T if len(self.columns) == x.shape[1] else x.T[self.columns]
        if self.centre is not None:
            z = z - self.centre[:, None]
        return z if self.rotation is None else self.rotation.T @ z

    def apply(self, compute: Callable[[Floats], Floats], x: Floats) -> Floats:
        """Join `compute` of the working columns of each block. Rows run along its last axis."""
        if len(x) <= _ROWS_AT_ONCE:
            return compute(self.of(x))
        starts = range(0, len(x), _ROWS_AT_ONCE)
        return np.concatenate([compute(self.of(x[at : at + _ROWS_AT_ONCE])) for at in starts], -1)

    def to_columns(self) -> Floats:
        """The matrix that turns working coefficients into those of the design's columns."""
        back = np.eye(len(self)) if self.rotation is None else self.rotation.copy()
        if self.centre is not None:
            back[0] -= self.centre @ back
        return back


class Start(NamedTuple):
    """A basis and, in it, the normal equations of a first least squares problem.

    `most_variance` is one over the least positive weight of a row.
    """

    basis: Basis
    gram: Floats
    inverse: Floats
    right: Floats
    most_variance: float


@dataclass(frozen=True, eq=False)
class Triangle:
    """The R of a QR factorisation, which adds up to that of the stacked rows."""

    r: Floats

    @classmethod
    def of(cls, rows: Floats) -> Triangle:
        """Factorise a block."""
        return cls(np.asarray(np.linalg.qr(rows, mode="r")))

    def __add__(self, other: Triangle) -> Triangle:
        return Triangle.of(np.vstack([self.r, other.r]))


def weighted(z: Floats, root: Floats, targets: Floats) -> Floats:
    """Weighted working columns above their targets, so that one product gives both sides."""
    both = np.empty((len(z) + (len(targets) if targets.ndim == 2 else 1), len(root)))
    np.multiply(z, root, out=both[: len(z)])
    both[len(z) :] = targets
    return both


def choose_basis(
    source: RowSource, weigh: Weigh, columns: Ints, intercept: bool, n_rows: int, tolerance: float
) -> Start:
    """The cheapest safe basis for these columns, which are in rising order."""
    basis = Basis(columns)
    tall = n_rows >= len(columns)
    if tall:
        start, inflation = _start_in(basis, source, weigh)
        if inflation < PRECISE:
            return start
    if intercept:
        sums = source.total(partial(_column_sums, basis, weigh))
        centre = np.append(0.0, sums[1:] / sums[0])
        basis = Basis(columns, centre)
        if tall:
            start, inflation = _start_in(basis, source, weigh)
            spreads = np.sqrt(start.gram.diagonal() / sums[0])
            if inflation < PRECISE and (spreads > LAST_BITS * np.abs(centre)).all():
                return start
    triangle = source.total(partial(_triangle, basis, weigh)).r
    kept, rotation = _orthonormal(triangle, basis.centre, tolerance, n_rows)
    basis = Basis(columns[kept], None if basis.centre is None else basis.centre[kept])
    if len(kept) < len(columns):
        start, inflation = _start_in(basis, source, weigh)
        if inflation < PRECISE:
            return start
    return _start_in(replace(basis, rotation=rotation), source, weigh)[0]


def upper_inverse(triangle: Floats) -> Floats:
    """The inverse of an upper triangular matrix."""
    return lapack.dtrtri(triangle)[0]


def _start_in(basis: Basis, source: RowSource, weigh: Weigh) -> tuple[Start, float]:
    cross, most_variance = source.total(partial(_normal_equations, basis, weigh))
    if not np.isfinite(cross.trace()):
        raise DiscrimError(
            "A predictor, weight or offset is too large to square (beyond about 1e150). Rescale it."
        )
    gram, right = cross[: len(basis), : len(basis)], cross[len(basis) :, : len(basis)]
    inverse, inflation = invert(gram)
    return Start(basis, gram, inverse, right, float(most_variance)), inflation


def _normal_equations(basis: Basis, weigh: Weigh, rows: Rows) -> Sums:
    root, targets = weigh(rows)
    lightest = root.min(where=root > 0, initial=np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        both = weighted(basis.of(rows.x), root, targets)
        return Sums((both @ both.T, Largest(lightest**-2)))


def _column_sums(basis: Basis, weigh: Weigh, rows: Rows) -> Floats:
    return basis.of(rows.x) @ weigh(rows)[0] ** 2


def _triangle(basis: Basis, weigh: Weigh, rows: Rows) -> Triangle:
    return Triangle.of((basis.of(rows.x) * weigh(rows)[0]).T)


def _orthonormal(
    triangle: Floats, centre: Floats | None, tolerance: float, n_rows: int
) -> tuple[list[int], Floats]:
    """The columns to keep, and the upper triangular matrix that makes them orthonormal.

    As in R, a column is aliased if the earlier ones leave less than `tolerance` of its length.
    Unlike in R, a column that fails only because it lies far from zero is kept, and one that
    passes only through the rounding of such a column is not.
    """
    spreads = np.linalg.norm(triangle, axis=0)
    lengths = spreads if centre is None else np.hypot(spreads, centre * triangle[0, 0])
    most = min(n_rows, *triangle.shape)
    axes, rotation = np.zeros((most, len(triangle))), np.zeros((most, most))
    kept: list[int] = []
    for at, column in enumerate(triangle.T):
        k = len(kept)
        if k == most:
            break
        along = axes[:k] @ column
        rest = column - along @ axes[:k]
        again = axes[:k] @ rest  # Gram-Schmidt is accurate when done twice
        rest -= again @ axes[:k]
        left = np.linalg.norm(rest)
        slopes = rotation[:k, :k] @ (along + again)
        rounding = EPS * (4 * lengths[at] + np.abs(slopes) @ lengths[kept])
        if left > max(rounding, min(tolerance * lengths[at], 1e-3 * spreads[at])):
            axes[k], rotation[:k, k], rotation[k, k] = rest / left, -slopes / left, 1 / left
            kept.append(at)
    return kept, rotation[: len(kept), : len(kept)]
