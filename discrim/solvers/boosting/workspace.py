"""The state of a tree while it grows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discrim.arrays import Floats, Ints, Mask
from discrim.solvers.boosting.columns import GROUP, Columns

# Sums over rows: of weight x residual, of weight, and of 1. Histograms add |weight x residual|.
TOTAL, WEIGHT, COUNT, MAGNITUDE = range(4)
Sums = tuple[float, float, float]

LEAF = np.dtype(
    [
        ("total", np.float64),
        ("weight", np.float64),
        ("count", np.float64),
        ("histogram", np.intp),
        # The least that the leaf's best split gains, and the most that a cut not yet tried could.
        ("floor", np.float64),
        ("ceiling", np.float64),
        # The best split so far, and the gain of the next best.
        ("gain", np.float64),
        ("runner_up", np.float64),
        ("column", np.intp),
        ("cut", np.float64),
        ("children", np.float64, (3, 3)),
    ],
    align=True,
)


class Rules(NamedTuple):
    """What stays the same from tree to tree."""

    weights: Floats
    lightest: float
    weighted: bool
    n_bag: int
    fewest: float  # rows on either side of a split
    shrinkage: float
    always_exact: bool


class Workspace(NamedTuple):
    """Arrays that one tree after another writes over."""

    leaf_of: Ints  # for each row
    members: Ints  # the rows in hand
    leaves: NDArray[np.void]
    left_levels: Ints  # of each leaf's best split
    histograms: Floats  # leaves x numeric columns x 4 x running sums over bins
    bin_ceilings: Floats  # leaves x numeric columns x bins
    ceilings: Floats  # leaves x numeric columns
    edges: Floats  # two numbers for each bin
    cells: Floats  # sums by bin, by level or by leaf
    means: Floats
    ranking: Ints
    tied: Mask  # for each class, whether its last tree met a near tie

    @classmethod
    def of(cls, columns: Columns, depth: int, width: int) -> Workspace:
        """Room for trees of `depth` splits, `width` of them in an iteration."""
        leaves, levels = 2 * depth + 1, int(columns.levels.max())
        n_numeric, n_bins = columns.mixed.shape
        return cls(
            leaf_of=np.empty(columns.x.shape[1], np.uint8),
            members=np.empty(columns.x.shape[1] + 1, np.uint32),
            leaves=np.zeros(leaves, LEAF),
            left_levels=np.zeros((leaves, -(-levels // 8)), np.uint8),
            histograms=np.empty((leaves, n_numeric, 4, n_bins + 1)),
            ceilings=np.empty((leaves, n_numeric)),
            bin_ceilings=np.empty((leaves, n_numeric, n_bins)),
            edges=np.empty((2, n_bins)),
            cells=_aligned_cells(max(GROUP * n_bins, levels, leaves)),
            means=np.empty(max(levels, leaves)),
            ranking=np.empty(levels, np.intp),
            tied=np.ones(width, np.bool_),
        )


def _aligned_cells(count: int) -> Floats:
    """Rows of four numbers, none of which straddles two cache lines."""
    room = np.empty(4 * count + 4)
    skip = -room.ctypes.data % 32 // 8
    return room[skip : skip + 4 * count].reshape(count, 4)
