"""Trying the cuts of one column in one leaf, with gbm's arithmetic.

A scan starts with all of the leaf on the right, and moves rows or levels left one at a time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.boosting.forest import LEFT, MISSING, RIGHT
from discrim.solvers.boosting.kernels import add_four, inner
from discrim.solvers.boosting.workspace import COUNT, TOTAL, WEIGHT, Rules, Sums, Workspace

NO_ROWS = (0.0, 0.0, 0.0)


@inner
def sums_of(rules: Rules, z: Floats, row: int) -> Sums:
    weight = rules.weights[row] if rules.weighted else 1.0
    return weight * z[row], weight, 1.0


@inner
def plus(sums: Sums, more: Sums) -> Sums:
    return sums[TOTAL] + more[TOTAL], sums[WEIGHT] + more[WEIGHT], sums[COUNT] + more[COUNT]


@inner
def minus(sums: Sums, less: Sums) -> Sums:
    return sums[TOTAL] - less[TOTAL], sums[WEIGHT] - less[WEIGHT], sums[COUNT] - less[COUNT]


@inner
def _gain(left: Sums, right: Sums, missing: Sums) -> float:
    """The fall in the residuals' weighted sum of squares."""
    wl, wr, wm = left[WEIGHT], right[WEIGHT], missing[WEIGHT]
    left_mean, right_mean = left[TOTAL] / wl, right[TOTAL] / wr
    lr = left_mean - right_mean
    if wm == 0:
        return wl * wr * lr * lr / (wl + wr)
    lm, rm = left_mean - missing[TOTAL] / wm, right_mean - missing[TOTAL] / wm
    return (wl * wr * lr * lr + wl * wm * lm * lm + wr * wm * rm * rm) / (wl + wr + wm)


@inner
def _offer(rules: Rules, leaf: Any, column: int, left: Sums, right: Sums, missing: Sums) -> bool:
    """Keep a split if it is the leaf's best. Ties go to the earlier column, then cut."""
    if left[COUNT] < rules.fewest or right[COUNT] < rules.fewest:
        return False
    gain = _gain(left, right, missing)
    if gain > leaf.gain or (gain == leaf.gain and column < leaf.column):
        leaf.runner_up, leaf.gain, leaf.column = leaf.gain, gain, column
        for part in range(3):
            leaf.children[LEFT, part] = left[part]
            leaf.children[RIGHT, part] = right[part]
            leaf.children[MISSING, part] = missing[part]
        return True
    if gain > leaf.runner_up:
        leaf.runner_up = gain
    return False


@inner
def missing_gain(leaf: Any, missing: Sums) -> float:
    """What setting the missing rows apart adds to the gain of any cut."""
    if missing[COUNT] == 0:
        return 0.0
    weight = leaf.weight - missing[WEIGHT]
    apart = (leaf.total - missing[TOTAL]) / weight - missing[TOTAL] / missing[WEIGHT]
    return weight * missing[WEIGHT] * apart * apart / leaf.weight


@inner
def scan_values(
    rules: Rules,
    leaf: Any,
    column: int,
    x: Floats,
    z: Floats,
    rows: Ints,
    left: Sums,
    missing: Sums,
    bar: float,
) -> None:
    """Try the cuts between the sorted `rows`, given the sums over the rows that precede them.

    Cuts that gain less than `bar` are passed over, by a test that needs no division.
    """
    right = minus(minus((leaf.total, leaf.weight, leaf.count), missing), left)
    while len(rows) and np.isnan(x[rows[0]]):
        moved = sums_of(rules, z, rows[0])
        missing, right, rows = plus(missing, moved), minus(right, moved), rows[1:]
    needed = (bar - missing_gain(leaf, missing)) * (left[WEIGHT] + right[WEIGHT])
    if not (bar > 0 and needed > 0):
        needed = 0.0
    for i in range(len(rows) - 1):
        moved = sums_of(rules, z, rows[i])
        left, right = plus(left, moved), minus(right, moved)
        cross = left[TOTAL] * right[WEIGHT] - right[TOTAL] * left[WEIGHT]
        if cross * cross < needed * left[WEIGHT] * right[WEIGHT]:
            continue
        below, above = x[rows[i]], x[rows[i + 1]]
        if below < above and _offer(rules, leaf, column, left, right, missing):
            # Between adjacent doubles the midpoint can round down, and part nothing.
            middle = 0.5 * (below + above)
            leaf.cut = middle if below < middle <= above else above


@inner
def scan_levels(
    rules: Rules,
    work: Workspace,
    number: int,
    column: int,
    x: Floats,
    z: Floats,
    rows: Ints,
    n_levels: int,
) -> None:
    """Try the cuts between a factor's levels, ranked by mean residual, in leaf `number`."""
    leaf, cells, ranking = work.leaves[number], work.cells, work.ranking
    for level in range(n_levels):
        for part in range(4):
            cells[level, part] = 0.0
    left, right, missing = NO_ROWS, (leaf.total, leaf.weight, leaf.count), NO_ROWS
    for row in rows:
        moved = sums_of(rules, z, row)
        if x[row] == x[row]:
            add_four(cells, np.intp(x[row]), (moved[TOTAL], moved[WEIGHT], 1.0, 0.0))
        else:
            missing, right = plus(missing, moved), minus(right, moved)
    for level in range(n_levels):
        weight = cells[level, WEIGHT]
        work.means[level] = cells[level, TOTAL] / weight if weight != 0 else np.inf
        ranking[level] = level
    _shell_sort(work.means, ranking, n_levels)

    n_left = 0
    for rank in range(n_levels - 1):
        if work.means[rank + 1] == np.inf:
            break
        cell = cells[ranking[rank]]
        moved = (cell[TOTAL], cell[WEIGHT], cell[COUNT])
        left, right = plus(left, moved), minus(right, moved)
        if _offer(rules, leaf, column, left, right, missing):
            n_left = rank + 1
    if n_left:
        bits = work.left_levels[number]
        for byte in range(len(bits)):
            bits[byte] = 0
        for level in ranking[:n_left]:
            bits[level >> 3] |= 1 << (level & 7)


@inner
def _shell_sort(keys: Floats, items: Ints, n: int) -> None:
    """Shell's sort with Knuth's gaps. It is not stable, and leaves equal keys where R does."""
    gap = 1
    while gap <= n // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, n):
            key, item, place = keys[i], items[i], i
            while place >= gap and keys[place - gap] > key:
                keys[place], items[place] = keys[place - gap], items[place - gap]
                place -= gap
            keys[place], items[place] = key, item
        gap //= 3
