"""Counts, means and within-group scatter, gathered in one pass over blocks of rows.

Each block is centred at its own group means, and blocks merge by the rule of Chan, Golub and
LeVeque (1979): the scatter of a union is that of its parts plus n1 n2 / (n1 + n2) times the outer
product of the gap between their means.

A block's scatter is normally kept as a cross-product, which is fastest. It is kept as a *root*,
a matrix R with R'R equal to it, in two cases. Wide data are their own root, so no p x p matrix
is formed. Nearly collinear data lose digits when squared, so they get a second pass, by QR.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from discrim.arrays import LAST_BITS, Floats, Ints, Mask
from discrim.errors import DiscrimError
from discrim.solvers.blocks import Rows, RowSource

# Squaring costs about eps times the condition number, so this keeps ten digits.
_LEAST_RECIPROCAL_CONDITION = 1e-6
_MOST_DENSE_GROUPS = 24
# A spread within groups this far below the gaps between them is rounding error.
_NEGLIGIBLE_SPREAD = 1e-12


@dataclass(frozen=True, eq=False)
class Scatter:
    """Weighted `counts` (g), `means` (g x p) and a `root` of the pooled sums of squares.

    `root` has p columns and ``root.T @ root`` is the within-group matrix of sums of squares and
    products. It is upper triangular unless there are few rows, and never has more than the data.
    """

    counts: Floats
    means: Floats
    root: Floats

    @cached_property
    def n(self) -> float:
        """The number of cases."""
        return float(self.counts.sum())

    @property
    def grand_mean(self) -> Floats:
        """The mean of all cases."""
        return self.centre(self.counts / self.n)

    @cached_property
    def squares(self) -> Floats:
        """Each column's within-group sum of squares."""
        return np.einsum("ij,ij->j", self.root, self.root)

    @property
    def within(self) -> Floats:
        """The within-group sums of squares and products, p x p."""
        return self.root.T @ self.root

    @property
    def between_root(self) -> Floats:
        """A root (g x p) of the between-group sums of squares and products."""
        return np.sqrt(self.counts)[:, None] * (self.means - self.grand_mean)

    @property
    def flat(self) -> Mask:
        """The columns that are constant within every group."""
        gaps = np.abs(self.means - self.means[0]).max(axis=0)
        return (np.sqrt(self.squares / self.n) <= _NEGLIGIBLE_SPREAD * gaps) | self.constant

    @property
    def constant(self) -> Mask:
        """The columns that are constant over all rows, but for a last bit, as in 0.1 + 0.2."""
        spreads = np.sqrt(self.squares / self.n) + np.abs(self.means - self.means[0]).max(axis=0)
        return spreads <= LAST_BITS * np.abs(self.means[0])

    def centre(self, shares: Floats) -> Floats:
        """The mean of the group means under shares that sum to one."""
        return self.means[0] + shares @ (self.means - self.means[0])

    def columns(self, kept: Mask | Ints) -> Scatter:
        """The scatter of some of the columns."""
        return Scatter(
            self.counts, self.means[:, kept], _shortened(self.root[:, kept], self.counts)
        )


def pooled_scatter(source: RowSource, n_groups: int) -> Scatter:
    """Summarise rows whose `y` holds group codes and whose weights, if any, are frequencies."""
    return _finished(source.total(partial(_summarise, n_groups, False))) or _as_scatter(
        source.total(partial(_summarise, n_groups, True))
    )


def group_scatters(source: RowSource, n_groups: int) -> list[Scatter]:
    """A one-group `Scatter` for each group, from the same single pass."""
    block = min(2048 * n_groups, 1 << 16)  # so that each group has rows enough to pay its way
    parts = source.total(partial(_summarise_each, n_groups, False), block).parts
    scatters = [scatter for part in parts if (scatter := _finished(part))]
    if len(scatters) == n_groups:
        return scatters
    parts = source.total(partial(_summarise_each, n_groups, True), block).parts
    return [_as_scatter(part) for part in parts]


def pool(groups: Sequence[Scatter]) -> Scatter:
    """What `pooled_scatter` gives, from what `group_scatters` gave."""
    counts = np.concatenate([group.counts for group in groups])
    means = np.concatenate([group.means for group in groups])
    root = np.concatenate([group.root for group in groups])
    return Scatter(counts, means, _shortened(root, counts))


@dataclass(frozen=True, eq=False)
class _Part:
    """The summary of some rows. `spread` is their cross-product if `squared`, or else its root."""

    counts: Floats
    means: Floats
    spread: Floats
    squared: bool

    def __add__(self, other: _Part) -> _Part:
        counts = self.counts + other.counts
        share = other.counts / np.where(counts > 0, counts, 1)
        gaps = other.means - self.means
        means = self.means + share[:, None] * gaps
        pull = self.counts * share
        link = (np.sqrt(pull)[:, None] * gaps)[pull > 0]
        if self.squared or other.squared:
            with np.errstate(over="ignore", invalid="ignore"):
                return _Part(counts, means, self._cross() + other._cross() + link.T @ link, True)
        root = np.concatenate([self.spread, other.spread, link])
        return _Part(counts, means, _shortened(root, counts), False)

    def _cross(self) -> Floats:
        return self.spread if self.squared else self.spread.T @ self.spread


@dataclass(frozen=True, eq=False)
class _Parts:
    parts: list[_Part]

    def __add__(self, other: _Parts) -> _Parts:
        return _Parts([a + b for a, b in zip(self.parts, other.parts, strict=True)])


def _summarise(n_groups: int, by_qr: bool, rows: Rows) -> _Part:
    rows = _with_weight(rows)
    n, p = rows.x.shape
    if not n:
        return _Part(np.zeros(n_groups), np.zeros((n_groups, p)), np.zeros((0, p)), False)
    codes, weights = rows.y, rows.weights
    members = _membership(codes, n_groups)
    counts = np.bincount(codes, weights, n_groups).astype(np.float64)
    # Measuring from one of the group's own rows leaves exact zeros where a column is constant.
    some_row = np.zeros(n_groups, dtype=np.intp)
    some_row[codes] = np.arange(n)
    present = (counts > 0)[:, None]
    origins = rows.x[some_row] * present
    shifted = _less_own(rows.x.T, origins, members)
    sums = members @ (shifted if weights is None else shifted * weights).T
    steps = sums / np.where(present, counts[:, None], 1)
    squared = not by_qr and _is_tall(n, p, n_groups)
    if weights is not None or not squared:
        shifted = _less_own(shifted, steps, members)
        if weights is not None:
            shifted *= np.sqrt(weights)
    if not squared:
        return _Part(counts, origins + steps, _shortened(shifted.T, counts), False)
    with np.errstate(over="ignore", invalid="ignore"):
        cross = shifted @ shifted.T
        if weights is None:
            cross -= sums.T @ steps  # finishes the centring without another sweep of the block
    return _Part(counts, origins + steps, cross, True)


def _summarise_each(n_groups: int, by_qr: bool, rows: Rows) -> _Parts:
    order = np.argsort(rows.y.astype(np.int16), kind="stable")  # a radix sort
    weights = None if rows.weights is None else rows.weights[order]
    ordered = Rows(
        rows.x.T.take(order, axis=1, mode="clip").T, np.zeros(len(order), np.intp), weights
    )
    ends = np.bincount(rows.y, minlength=n_groups).cumsum().tolist()
    spans = zip([0, *ends], ends, strict=False)
    return _Parts([_summarise(1, by_qr, ordered[start:end]) for start, end in spans])


def _with_weight(rows: Rows) -> Rows:
    return rows if rows.weights is None or rows.weights.all() else rows[rows.weights > 0]


def _membership(codes: Ints, n_groups: int) -> Any:
    """The groups x rows matrix of zeros and ones, sparse if there are many groups."""
    if n_groups <= _MOST_DENSE_GROUPS:
        return (codes == np.arange(n_groups)[:, None]).astype(np.float64)
    from scipy.sparse import csc_array

    n = len(codes)
    return csc_array((np.ones(n), codes, np.arange(n + 1)), shape=(n_groups, n))


def _less_own(cases: Floats, points: Floats, members: Any) -> Floats:
    """Each case (a column) less its own group's point."""
    if len(points) == 1:
        return cases - points.T
    own = points.T @ members
    return np.subtract(cases, own, out=own)


def _is_tall(n: float, p: int, n_groups: int) -> bool:
    # From here LAPACK reduces a matrix to a triangle before its SVD, so a triangle gives R's signs.
    return n >= 2 * p + n_groups


def _shortened(root: Floats, counts: Floats) -> Floats:
    """The same scatter as a triangle, if there are enough cases."""
    rows, p = root.shape
    if rows > p > 0 and _is_tall(max(rows, counts.sum()), p, len(counts)):
        triangle = np.triu(lapack.dgeqrf(root, lwork=64 * p)[0][:p])
        return triangle * np.where(triangle.diagonal() < 0, -1.0, 1.0)[:, None]
    return root


def _finished(part: _Part) -> Scatter | None:
    """The part as a `Scatter`, or None if squaring has cost too many digits."""
    if not part.squared or not part.spread.size:
        return _as_scatter(part)
    squares = part.spread.diagonal()
    if not 0 <= squares.min() <= squares.max() < np.inf:
        return None
    lengths = np.sqrt(squares)
    divisors = np.where(lengths > 0, lengths, 1)
    correlations = part.spread / divisors / divisors[:, None]
    correlations.flat[:: len(lengths) + 1] = 1  # also where a column is constant
    triangle, failed = lapack.dpotrf(correlations)
    norm = lapack.dlange("1", correlations)
    if failed or lapack.dpocon(triangle, norm)[0] < _LEAST_RECIPROCAL_CONDITION:
        return None
    return Scatter(part.counts, part.means, triangle * lengths)


def _as_scatter(part: _Part) -> Scatter:
    if not np.abs(part.spread).max(initial=0) < 1e150:
        raise DiscrimError(
            "A predictor has values too large to square (beyond 1e150). Change its units, or "
            "check it for a code that stands for missing values."
        )
    return Scatter(part.counts, part.means, part.spread)
