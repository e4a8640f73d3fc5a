"""The predictors, sorted and binned once for all the trees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.runtime.threads import in_threads
from discrim.solvers.boosting.kernels import by_column, kernel

# Histograms are filled this many columns at a time, which keeps them in the fastest cache.
GROUP = 4
_MOST_BINS = 240
_CELLS_A_TASK = 1 << 17


class Columns(NamedTuple):
    """`x` has a row for each variable. The fields after `numeric` have one for each it lists."""

    x: Floats
    levels: Ints  # of an unordered factor; 0 for a variable that is cut by value
    numeric: Ints
    order: Ints  # the training rows: missing first, then ascending, ties in row order
    starts: Ints  # where each bin starts in `order`; bin 0 holds the missing rows
    mixed: Mask  # whether a bin holds more than one value
    bins: Ints  # groups x training rows x GROUP


def sort_columns(x: Floats, levels: Ints, n_train: int, n_bag: int) -> Columns:
    """Prepare `x`, whose first `n_train` rows train."""
    numeric = np.flatnonzero(levels == 0)
    # With this many bins, narrower in the tails, the screen is about as sharp at every cut.
    n_bins = min(16 * max(1, round(n_bag**0.5 / 10)), _MOST_BINS)
    angles = np.arccos(1 - (2 * np.arange(n_train) + 1) / n_train)
    bin_at = (1 + angles * (n_bins / np.pi)).astype(np.uint8)
    columns = Columns(
        by_column(x),
        levels.astype(np.intp),
        numeric,
        order=np.empty((len(numeric), n_train), np.uint32),
        starts=np.zeros((len(numeric), n_bins + 2), np.intp),
        mixed=np.zeros((len(numeric), n_bins + 1), np.bool_),
        bins=np.zeros((-(-len(numeric) // GROUP), n_train, GROUP), np.uint8),
    )
    step = GROUP * max(1, _CELLS_A_TASK // (GROUP * n_train))

    def sort(first: int) -> None:
        values = np.fmax(columns.x[numeric[first : first + step], :n_train], -np.inf)
        scratch = np.empty((2, n_train), np.uint32)
        _rank(columns, first, values, values.argsort(axis=1), bin_at, scratch[0], scratch[1])

    list(in_threads(sort, range(0, len(numeric), step)))
    np.cumsum(columns.starts, axis=1, out=columns.starts)
    return columns


@kernel
def _rank(
    columns: Columns,
    first: int,
    values: Floats,
    unstable: Ints,
    bin_at: Ints,
    run_of: Ints,
    next_place: Ints,
) -> None:
    """Bin each run of equal values and put it in row order: far cheaper than a stable sort."""
    n = values.shape[1]
    for i in range(len(values)):
        j, value, rows = first + i, values[i], unstable[i]
        start, tied = 0, False
        while start < n:
            end = start + 1
            while end < n and value[rows[end]] == value[rows[start]]:
                end, tied = end + 1, True
            code = 0 if value[rows[start]] == -np.inf else np.intp(bin_at[(start + end) // 2])
            columns.mixed[j, code] = columns.starts[j, code + 1] > 0
            columns.starts[j, code + 1] += end - start
            for place in range(start, end):
                columns.order[j, place], run_of[rows[place]] = rows[place], start
                columns.bins[j // GROUP, rows[place], j % GROUP] = code
            next_place[start] = start
            start = end
        for row in range(n if tied else 0):
            columns.order[j, next_place[run_of[row]]] = row
            next_place[run_of[row]] += 1
