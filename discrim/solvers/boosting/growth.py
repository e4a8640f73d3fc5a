"""Growing one tree, best split first.

gbm's children inherit the running sums of the scan that made them, so following its rounding takes
a pass over all the leaf's rows for each split. But rounding only matters when two splits nearly
tie. A tree is therefore grown from histogram sums, and grown again exactly if any choice was close.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.boosting.columns import Columns
from discrim.solvers.boosting.forest import LEFT, MISSING, RIGHT, UNBAGGED, Forest, route
from discrim.solvers.boosting.kernels import inner
from discrim.solvers.boosting.scans import scan_levels
from discrim.solvers.boosting.screen import (
    NO_CUT,
    bound_gains,
    fill_histogram,
    gather,
    larger,
    lowered,
    rounding_margin,
    search_bins,
    search_exactly,
    subtract_histogram,
)
from discrim.solvers.boosting.workspace import COUNT, TOTAL, WEIGHT, Rules, Workspace


@inner
def grow(
    columns: Columns,
    rules: Rules,
    work: Workspace,
    z: Floats,
    bag: Ints,
    forest: Forest,
    t: int,
    k: int,
) -> bool:
    """Choose the splits of tree `t`, `k` for residuals `z`. False means: call again, for a tie."""
    depth = forest.splits.shape[2]
    margin = _plant(rules, work, z, bag, depth)
    # Ties come in spells, so after one it is cheaper to start exactly.
    exact = work.tied[k] or rules.always_exact or margin == np.inf
    work.tied[k] = False
    size: Any = np.intp(0)  # a plain 0 would have every callee compiled a second time
    number = size
    while size < depth:
        if margin < np.inf:
            _update_histograms(columns, rules, work, z, bag, number, size)
        for side in range(3 if size else 1):
            child = number if side == LEFT else 2 * size - 2 + side
            _assess(columns, rules, work, z, bag, child, margin)
        number, close = _best_leaf(columns, rules, work, z, 2 * size + 1, margin, exact)
        work.tied[k] |= close
        if close and not exact:
            return False
        leaf, split = work.leaves[number], forest.splits[t, k, size]
        if leaf.gain == 0:
            break
        split.leaf, split.column, split.cut, split.gain = number, leaf.column, leaf.cut, leaf.gain
        split.by_level = columns.levels[leaf.column] > 0
        left_levels = forest.left_levels[t, k, size]
        for byte in range(len(left_levels)):
            left_levels[byte] = work.left_levels[number, byte] * split.by_level
        route(split, size, left_levels, columns.x[leaf.column], work.leaf_of)
        for side in range(3):
            born, sums = work.leaves[2 * size + side if side else number], leaf.children[side]
            born.total, born.weight, born.count = sums[TOTAL], sums[WEIGHT], sums[COUNT]
            split.weights[side] = born.weight
        size += 1
    forest.sizes[t, k] = size
    if not size:
        forest.splits[t, k, 0].weights[LEFT] = work.leaves[0].weight
    return True


@inner
def _plant(rules: Rules, work: Workspace, z: Floats, bag: Ints, depth: int) -> float:
    """Put every row in the root, and return the tree's rounding margin."""
    for i in range(len(work.leaf_of)):
        work.leaf_of[i] = UNBAGGED
    total = weight = magnitude = 0.0
    for row in bag:
        work.leaf_of[row] = 0
        total += rules.weights[row] * z[row]
        weight += rules.weights[row]
        magnitude += abs(rules.weights[row] * z[row])
    for number in range(len(work.leaves)):
        work.leaves[number].histogram = number
    root = work.leaves[0]
    root.total, root.weight, root.count = total, weight, len(bag)
    return rounding_margin(rules, depth, magnitude, weight)


@inner
def _update_histograms(
    columns: Columns, rules: Rules, work: Workspace, z: Floats, bag: Ints, number: int, size: int
) -> None:
    """Sum the smaller children of the last split. The largest gets what is left of the parent."""
    if not len(columns.numeric):
        return
    if not size:
        fill_histogram(rules, columns.bins, z, bag, work.cells, work.histograms[0])
        return
    children, largest = (number, 2 * size + RIGHT - 2, 2 * size + MISSING - 2), number
    for child in children:
        if work.leaves[child].count > work.leaves[largest].count:
            largest = child
    heir, left = work.leaves[largest], work.leaves[number]
    heir.histogram, left.histogram = left.histogram, heir.histogram
    for child in children:
        if child != largest and work.leaves[child].count and heir.count >= 2 * rules.fewest:
            rows = work.members[: gather(work, child, bag)]
            histogram = work.histograms[work.leaves[child].histogram]
            fill_histogram(rules, columns.bins, z, rows, work.cells, histogram)
            subtract_histogram(work.histograms[heir.histogram], histogram)


@inner
def _assess(
    columns: Columns,
    rules: Rules,
    work: Workspace,
    z: Floats,
    bag: Ints,
    number: int,
    margin: float,
) -> None:
    """Scan a new leaf's factors, and bound what its numeric columns could gain."""
    leaf = work.leaves[number]
    leaf.gain = leaf.runner_up = leaf.floor = 0.0
    leaf.column, leaf.ceiling = -1, NO_CUT
    if leaf.count < 2 * rules.fewest:
        return
    if len(columns.numeric) < len(columns.x):
        rows = work.members[: gather(work, number, bag)]
        for column in range(len(columns.x)):
            n_levels = columns.levels[column]
            if n_levels:
                scan_levels(rules, work, number, column, columns.x[column], z, rows, n_levels)
        leaf.floor = leaf.gain
    for j in range(len(columns.numeric)):
        floor, ceiling = 0.0, np.inf
        if margin < np.inf:
            summed, ceilings = work.histograms[leaf.histogram, j], work.bin_ceilings[number, j]
            floor, ceiling = bound_gains(
                rules, leaf, summed, columns.mixed[j], work.edges, ceilings
            )
        work.ceilings[number, j] = ceiling
        leaf.floor, leaf.ceiling = larger(floor, leaf.floor), larger(ceiling, leaf.ceiling)


@inner
def _best_leaf(
    columns: Columns,
    rules: Rules,
    work: Workspace,
    z: Floats,
    n_leaves: int,
    margin: float,
    exact: bool,
) -> tuple[int, bool]:
    """The earliest leaf with the greatest gain, and whether rounding could have decided that."""
    floor = 0.0
    for number in range(n_leaves):
        floor = larger(work.leaves[number].floor, floor)
    best, gain, runner_up, divisible = 0, 0.0, 0.0, False
    for number in range(n_leaves):
        leaf, ceilings, bar = work.leaves[number], work.ceilings[number], lowered(floor, margin)
        if leaf.ceiling >= bar:
            leaf.ceiling = NO_CUT
            for j in range(len(ceilings)):
                if ceilings[j] >= bar:
                    # A scan is not repeated, so it must find all that the leaf may ever need.
                    own = lowered(leaf.floor, margin)
                    if exact:
                        search_exactly(columns, rules, work, number, j, z, own)
                        ceilings[j] = NO_CUT
                    else:
                        ceilings[j] = search_bins(columns, rules, work, number, j, z, bar, own)
                    leaf.floor, floor = larger(leaf.gain, leaf.floor), larger(leaf.gain, floor)
                    bar = lowered(floor, margin)
                leaf.ceiling = larger(ceilings[j], leaf.ceiling)
        divisible |= leaf.count >= 2 * rules.fewest
        if leaf.gain > gain:
            runner_up = larger(gain, leaf.runner_up)
            best, gain = number, leaf.gain
        elif leaf.gain > runner_up:
            runner_up = leaf.gain
    return best, divisible and runner_up >= lowered(gain, margin)
