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
from discrim.solvers.boosting.scans import NO_ROWS, plus, scan_values
from discrim.solvers.boosting.workspace import COUNT, MAGNITUDE, TOTAL, WEIGHT, Rules, Workspace

_ROUNDOFF = 2.0**-53
_SQUARE_UNDERFLOWS = 1e-150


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
def fill_histogram(bins: Ints, weights: Floats, z: Floats, rows: Ints, histogram: Floats) -> None:
    """Sum `rows` by column and bin."""
    for group in range(len(bins)):
        codes, cells = bins[group], histogram[GROUP * group : GROUP * (group + 1)]
        flat = cells.flat
        for i in range(cells.size):
            flat[i] = 0.0
        for row in rows:
            term = weights[row] * z[row]
            terms = (term, weights[row], 1.0, abs(term))
            for j in range(GROUP):
                add_four(cells[j, codes[row, j]], terms)


@inner
def subtract_histogram(whole: Floats, part: Floats) -> None:
    """Take a child's sums from its parent's."""
    left, taken = whole.flat, part.flat
    for i in range(whole.size):
        left[i] -= taken[i]


@inner
def bound_gains(
    rules: Rules, leaf: Any, cells: Floats, mixed: Mask, ceilings: Floats
) -> tuple[float, float]:
    """The floor and ceiling of one column, negative if it has no cut. Fills in each bin's ceiling.

    A cut belongs to the bin of the value on its left.
    """
    total, weight, count, constant = leaf.total, leaf.weight, leaf.count, 0.0
    if cells[0, COUNT] > 0:
        total, weight = total - cells[0, TOTAL], weight - cells[0, WEIGHT]
        count -= cells[0, COUNT]
        apart = total / weight - cells[0, TOTAL] / cells[0, WEIGHT]
        constant = weight * cells[0, WEIGHT] * apart * apart / leaf.weight
    fewest, most = rules.fewest, count - rules.fewest
    if most < fewest:
        return -1.0, -1.0
    mean, least = total / weight, fewest * rules.lightest
    narrowest = least * (weight - least)
    floor = ceiling = -np.inf
    centred, left_weight, left_count, scale = 0.0, 0.0, 0.0, weight / narrowest
    for b in range(1, len(cells)):
        centred_before, count_before, scale_before = centred, left_count, scale
        centred += cells[b, TOTAL] - mean * cells[b, WEIGHT]
        left_weight += cells[b, WEIGHT]
        left_count += cells[b, COUNT]
        scale = weight / _larger(left_weight * (weight - left_weight), narrowest)
        edge = centred * centred * scale if fewest <= left_count <= most else -np.inf
        floor = _larger(edge, floor)
        if mixed[b]:
            stray = cells[b, MAGNITUDE] + abs(mean) * cells[b, WEIGHT]
            peak = 0.5 * (abs(centred_before + centred) + stray)
            if (left_count >= fewest) & (count_before < most):
                edge = peak * peak * _larger(scale, scale_before)
        ceilings[b] = edge + constant
        ceiling = _larger(edge, ceiling)
    return floor + constant, ceiling + constant


@inner
def _larger(a: float, b: float) -> float:
    """One instruction, where `max` spends several on NaN."""
    return a if a > b else b


@inner
def search_column(
    columns: Columns,
    rules: Rules,
    work: Workspace,
    number: int,
    j: int,
    z: Floats,
    bar: float,
    margin: float,
    exact: bool,
) -> None:
    """Scan the bins of numeric column `j` whose ceiling in leaf `number` reaches `bar`.

    An exact scan reaches them by adding row after row, as gbm does; otherwise each starts from the
    histogram's sums, which differ from those by rounding.
    """
    leaf, column, starts = work.leaves[number], columns.numeric[j], columns.starts[j]
    x, cells, order = columns.x[column], work.histograms[leaf.histogram, j], columns.order[j]
    left, missing, fewest_left, end = NO_ROWS, NO_ROWS, rules.fewest, len(order)
    if margin < np.inf:
        bound_gains(rules, leaf, cells, columns.mixed[j], work.bin_ceilings)
        if cells[0, COUNT] > 0:
            missing = (cells[0, TOTAL], cells[0, WEIGHT], cells[0, COUNT])
        end = 0
        for b in range(1, len(cells)):
            if work.bin_ceilings[b] >= bar and cells[b, COUNT] > 0:
                if not exact:
                    n = _gather_sorted(work, number, order[starts[b] :], starts[b + 1] - starts[b])
                    rows = work.members[:n]
                    scan_values(rules, leaf, column, x, z, rows, left, missing, fewest_left)
                elif not end:
                    fewest_left = _larger(left[COUNT], fewest_left)
                end = starts[b + 1]
            left = plus(left, (cells[b, TOTAL], cells[b, WEIGHT], cells[b, COUNT]))
    if exact and end:
        rows = work.members[: _gather_sorted(work, number, order, end)]
        scan_values(rules, leaf, column, x, z, rows, NO_ROWS, NO_ROWS, fewest_left)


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
