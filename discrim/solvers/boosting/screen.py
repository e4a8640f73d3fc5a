"""Histograms that tell which few cuts are worth scanning.

Take a leaf's rows that have a value in some column, with weight W and mean residual m. A cut that
leaves weight L on the left, and there the sum C of weight x (residual - m), gains

    C^2 W / (L (W - L))

plus a term for the missing rows that is the same for all cuts. At the edge of a bin the histogram
gives this outright, so the best edge is a floor under the best gain. Inside a bin, C can stray from
the mean of its values at the two edges by at most half the sum of its terms' magnitudes, which puts
a ceiling on the gain. Only bins whose ceiling reaches the floor can hold the best cut.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.solvers.boosting.columns import GROUP, Columns
from discrim.solvers.boosting.kernels import add_four, inner
from discrim.solvers.boosting.scans import NO_ROWS, minus, missing_gain, scan_values, sums_of
from discrim.solvers.boosting.workspace import (
    COUNT,
    MAGNITUDE,
    TOTAL,
    WEIGHT,
    Rules,
    Sums,
    Workspace,
)

_ROUNDOFF = 2.0**-53
_SQUARE_UNDERFLOWS = 1e-150
NO_CUT = -1.0


@inner
def rounding_margin(rules: Rules, depth: int, magnitude: float, weight: float) -> float:
    """How far rounding can move the difference between the square roots of two gains.

    Any sum is reached by at most `n_bag` additions at each level of the tree, each wrong by a
    roundoff of the root's `magnitude`. The root of a gain is a norm of the children's
    total / sqrt(weight), so it moves by no more than they do. Sums of weights are exact unless rows
    are weighted; if their error could rival a row's weight, nothing is certain.
    """
    relative = (depth + 1) * rules.n_bag * _ROUNDOFF
    if rules.weighted:
        if rules.lightest <= 16 * relative * weight:
            return np.inf
        magnitude += weight  # no residual exceeds 1
    return 8 * relative * magnitude / math.sqrt(rules.lightest) + _SQUARE_UNDERFLOWS


@inner
def lowered(gain: float, margin: float) -> float:
    """The least gain that rounding could confuse with this one."""
    root = math.sqrt(gain) - margin
    return root * root if root > 0 else 0.0


@inner
def fill_histogram(
    rules: Rules, bins: Ints, z: Floats, rows: Ints, cells: Floats, histogram: Floats
) -> None:
    """Sum `rows` by column and bin."""
    n_cells, flat = GROUP * (histogram.shape[2] - 1), cells.flat
    for group in range(len(bins)):
        for i in range(4 * n_cells):
            flat[i] = 0.0
        codes = bins[group].flat
        for row in rows:
            total, weight, count = sums_of(rules, z, row)
            for j in range(GROUP):
                cell = GROUP * np.intp(codes[GROUP * np.intp(row) + j]) + j
                add_four(cells, cell, (total, weight, count, abs(total)))
        for j in range(min(GROUP, len(histogram) - GROUP * group)):
            _accumulate(cells[j:], histogram[GROUP * group + j])


@inner
def _accumulate(cells: Floats, summed: Floats) -> None:
    """Turn every `GROUP`th cell into running sums, and put those of the missing rows last."""
    total = weight = count = magnitude = 0.0
    for part in range(4):
        summed[part, 0], summed[part, -1] = 0.0, cells[0, part]
    for b in range(1, summed.shape[1] - 1):
        cell = cells[GROUP * b]
        summed[TOTAL, b] = total = total + cell[TOTAL]
        summed[WEIGHT, b] = weight = weight + cell[WEIGHT]
        summed[COUNT, b] = count = count + cell[COUNT]
        summed[MAGNITUDE, b] = magnitude = magnitude + cell[MAGNITUDE]


@inner
def subtract_histogram(whole: Floats, part: Floats) -> None:
    """Take a child's sums from its parent's."""
    left, taken = whole.flat, part.flat
    for i in range(whole.size):
        left[i] -= taken[i]


@inner
def _missing(summed: Floats) -> Sums:
    # With no rows, what subtraction has left in the other sums is only rounding.
    sums = summed[TOTAL, -1], summed[WEIGHT, -1], summed[COUNT, -1]
    return sums if sums[COUNT] else NO_ROWS


@inner
def bound_gains(
    rules: Rules, leaf: Any, summed: Floats, mixed: Mask, scratch: Floats, ceilings: Floats
) -> tuple[float, float]:
    """One column's floor and ceiling. Fills in that of each bin, for the cuts above its values."""
    missing = _missing(summed)
    total, weight, count = minus((leaf.total, leaf.weight, leaf.count), missing)
    fewest, most = rules.fewest, count - rules.fewest
    if most < fewest:
        return NO_CUT, NO_CUT
    mean, constant, least = total / weight, missing_gain(leaf, missing), fewest * rules.lightest
    narrowest = least * (weight - least)
    counts, centred, scales = summed[COUNT], scratch[0], scratch[1]
    # Positive doubles sort as their bits do, and only a maximum of integers is vectorised.
    floor = ceiling = np.float64(NO_CUT).view(np.int64)
    centred[0], scales[0] = 0.0, weight / narrowest
    for b in range(1, len(ceilings)):
        left = summed[WEIGHT, b]
        centred[b] = edge = summed[TOTAL, b] - mean * left
        scales[b] = scale = weight / larger(left * (weight - left), narrowest)
        allowed = (counts[b] >= fewest) & (counts[b] <= most)
        ceilings[b] = gain = edge * edge * scale + constant if allowed else NO_CUT
        floor = max(floor, np.float64(gain).view(np.int64))
    for b in range(1, len(ceilings)):
        stray = summed[MAGNITUDE, b] - summed[MAGNITUDE, b - 1]
        stray += abs(mean) * (summed[WEIGHT, b] - summed[WEIGHT, b - 1])
        peak = 0.5 * (abs(centred[b - 1] + centred[b]) + stray)
        inside = peak * peak * larger(scales[b - 1], scales[b]) + constant
        divisible = mixed[b] & (counts[b] >= fewest) & (counts[b - 1] < most)
        gain = larger(ceilings[b], inside if divisible else NO_CUT)
        ceilings[b] = gain = gain if counts[b] > counts[b - 1] else NO_CUT
        ceiling = max(ceiling, np.float64(gain).view(np.int64))
    return np.int64(floor).view(np.float64), np.int64(ceiling).view(np.float64)


@inner
def larger(a: float, b: float) -> float:
    """One instruction, where `max` spends several on NaN."""
    return a if a > b else b


@inner
def search_bins(
    columns: Columns,
    rules: Rules,
    work: Workspace,
    number: int,
    j: int,
    z: Floats,
    wanted: float,
    bar: float,
) -> float:
    """Scan the bins of numeric column `j` that may gain `wanted`, for cuts that reach `bar`.

    Each scan starts from the histogram's sums. Returns the ceiling of the bins that are left.
    """
    leaf, column, starts = work.leaves[number], columns.numeric[j], columns.starts[j]
    summed, ceilings = work.histograms[leaf.histogram, j], work.bin_ceilings[number, j]
    x, order, missing, ceiling = columns.x[column], columns.order[j], _missing(summed), NO_CUT
    for b in range(1, len(ceilings)):
        if ceilings[b] >= wanted:
            n = _gather_sorted(work, number, order[starts[b] :], starts[b + 1] - starts[b])
            left = summed[TOTAL, b - 1], summed[WEIGHT, b - 1], summed[COUNT, b - 1]
            scan_values(rules, leaf, column, x, z, work.members[:n], left, missing, bar)
            ceilings[b] = NO_CUT
        ceiling = larger(ceilings[b], ceiling)
    return ceiling


@inner
def search_exactly(
    columns: Columns, rules: Rules, work: Workspace, number: int, j: int, z: Floats, bar: float
) -> None:
    """Scan numeric column `j` as gbm does, from its first row to the last bin reaching `bar`."""
    leaf, column, last = work.leaves[number], columns.numeric[j], work.bin_ceilings.shape[2] - 1
    while bar > 0 and last and work.bin_ceilings[number, j, last] < bar:
        last -= 1
    n = _gather_sorted(work, number, columns.order[j], columns.starts[j, last + 1])
    scan_values(rules, leaf, column, columns.x[column], z, work.members[:n], NO_ROWS, NO_ROWS, bar)


@inner
def _gather_sorted(work: Workspace, number: int, order: Ints, end: int) -> int:
    """`gather` from `order[:end]`, and then one row more, which closes the last cut."""
    n = gather(work, number, order[:end])
    for row in order[end:]:
        if work.leaf_of[row] == number:
            work.members[n] = row
            return n + 1
    return n


@inner
def gather(work: Workspace, number: int, rows: Ints) -> int:
    """Copy to `work.members` those of `rows` that are in the bag and the leaf, and count them."""
    n = np.uint64(0)
    for row in rows:
        work.members[n] = row
        n += np.uint64(work.leaf_of[row] == number)
    return np.intp(n)  # type: ignore[return-value]
