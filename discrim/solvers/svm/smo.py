"""Sequential minimal optimisation (Platt 1998) for one binary problem.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005), and idle rows are set aside
by the shrinking of Chang and Lin (2011). The solver stops about `tolerance` from the optimum, so
to give R's numbers it has to take R's steps: the order of every sum and the winner of every tie
here are deliberate.

Row t has a coefficient a = y alpha, between 0 and its `limit` y C, and a score v = y - sum(a K).
At the optimum no row whose coefficient can rise scores above one whose coefficient can fall. Each
step takes the highest of the first kind and a partner of the second, and moves coefficient from
the partner to it. Scores are held twice: `up` is -inf where a row cannot rise and `low` is +inf
where it cannot fall, so the searches are plain maxima with no branches.

The solver knows no kernels. When a row of the matrix is not in the cache, `iterate` returns its
number, and takes up from the same point when it is called again.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.svm.arithmetic import (
    LANES,
    index,
    inlined,
    inner,
    larger,
    padded,
    smaller,
    spliced,
)
from discrim.solvers.svm.gram import Cache
from discrim.solvers.svm.kernels import aligned

SOLVED, PAUSED, _NONE = -1, -2, -3

_STATE = np.dtype(
    [
        ("n", np.int64),
        ("active", np.int64),
        ("steps", np.int64),
        ("work", np.int64),  # visits to rows, over all problems
        ("until_shrink", np.int64),
        ("reordered", np.int64),
        ("restored_once", np.int64),
        ("restored_up_to", np.int64),
        ("i", np.int64),  # the position of the top score
        ("j", np.int64),  # that of its partner, or -1 until it is chosen
        ("top", np.float64),
        ("bottom", np.float64),
    ]
)
_SHRINK_EVERY = 1000
_FLAT = 1e-12  # stands in for a curvature that is not positive
_CHUNK = 512  # a search finds the best value of a chunk first, and its position only if it leads


class Smo(NamedTuple):
    """The solver's whole state, so that it can stop and go on."""

    state: Any
    # In the problem's order.
    coefficients: Floats
    limits: Floats
    diagonal: Floats
    bounded_part: Floats  # what the rows at their limits add to each score
    scratch: Floats
    # In working order, which has the active rows first.
    order: Ints
    up: Floats
    low: Floats
    own: Floats  # the diagonal again
    gathered: Floats  # the two kernel rows of a step


def new_smo(n: int) -> Smo:
    """Make room for a problem of up to `n` rows."""
    length = -(-n // LANES) * LANES
    coefficients, limits, diagonal, bounded_part, scratch, up, low, own = aligned((8, length))
    order, gathered = np.empty(length, np.uint32), aligned((2, length), np.float32)
    state = np.zeros(1, _STATE)
    return Smo(
        state, coefficients, limits, diagonal, bounded_part, scratch, order, up, low, own, gathered
    )


@inner
def start(smo: Smo, n: int) -> None:
    """Set every coefficient to 0, once `limits` and `diagonal` are filled in for `n` rows."""
    state = smo.state[0]
    state.n = state.active = n
    state.until_shrink, state.j = min(n, _SHRINK_EVERY), -1
    state.steps = state.reordered = state.restored_once = state.restored_up_to = 0
    for t in range(padded(n)):
        smo.order[t] = t
        smo.coefficients[t] = smo.bounded_part[t] = 0.0
        smo.own[t] = smo.diagonal[t] if t < n else 1.0
        smo.up[t] = 1.0 if t < n and smo.limits[t] > 0 else -np.inf
        smo.low[t] = -1.0 if t < n and smo.limits[t] < 0 else np.inf
    _find_extremes(state, smo.up, smo.low)


@inner
def iterate(smo: Smo, cache: Cache, setting: Any, most_steps: int, most_work: int) -> int:
    """Take steps, and answer SOLVED, PAUSED once `most_work` is done, or a row it needs."""
    state, needed = smo.state[0], _NONE
    while needed == _NONE and state.work < most_work:
        gap = state.top - state.bottom
        shrinks = state.until_shrink == 0 and setting.shrinking != 0
        stops = gap < setting.tolerance or state.steps >= most_steps
        # Rows set aside come back once when the end is near, and again before any stop.
        nearly = shrinks and not state.restored_once and gap <= 10 * setting.tolerance
        if (nearly if shrinks else stops) and state.active < state.n:
            needed = _restore(smo, cache)
            if needed == _NONE and not shrinks:
                _find_extremes(state, smo.up, smo.low)
                state.until_shrink = 1
        elif shrinks:
            state.restored_once |= nearly
            _shrink(state, smo.order, smo.up, smo.low, smo.own)
            _find_extremes(state, smo.up, smo.low)
        elif stops:
            return SOLVED
        else:
            needed = _step(smo, cache, padded(state.n) * setting.shrinking)
    return PAUSED if needed == _NONE else needed


@spliced
def _step(smo: Smo, cache: Cache, n_tracked: int) -> int:
    """Optimise over the top row and its best partner, or name a kernel row that is needed."""
    state, order, up, low, own = smo.state[0], smo.order, smo.up, smo.low, smo.own
    i, u, length = state.i, index(order[state.i]), padded(state.active)
    if not _is_cached(cache, u, state.work):
        return u
    whole_i = cache.rows[cache.slot_of[u]]
    row_i = smo.gathered[0] if state.reordered else whole_i
    if state.j < 0:
        _gather(whole_i, order, length * state.reordered, row_i)
        state.j = _partner(low, own, row_i, length, state.top, own[i], smo.scratch)
    j, w = state.j, index(order[state.j])
    if not _is_cached(cache, w, state.work):
        return w
    whole_j = cache.rows[cache.slot_of[w]]
    row_j = smo.gathered[1] if state.reordered else whole_j
    _gather(whole_j, order, length * state.reordered, row_j)

    old_i, old_j = smo.coefficients[u], smo.coefficients[w]
    limit_i, limit_j = smo.limits[u], smo.limits[w]
    move = (up[i] - low[j]) / _curvature(own[i], own[j], row_i[j])
    new_i, new_j = _moved(old_i, old_j, limit_i, limit_j, move)
    smo.coefficients[u], smo.coefficients[w] = new_i, new_j
    up[i], low[i] = _as_up_and_low(up[i], new_i, limit_i)
    up[j], low[j] = _as_up_and_low(low[j], new_j, limit_j)
    _subtract(smo.bounded_part, _bounded_change(old_i, new_i, limit_i), whole_i, n_tracked)
    _subtract(smo.bounded_part, _bounded_change(old_j, new_j, limit_j), whole_j, n_tracked)
    _update(state, up, low, row_i, row_j, new_i - old_i, new_j - old_j)
    state.j = -1
    state.until_shrink -= 1
    state.steps += 1
    state.work += length + 100
    return _NONE


@inlined
def _is_cached(cache: Cache, row: int, now: int) -> bool:
    """Whether a kernel row is at hand. If so it is marked as used, which keeps it there."""
    slot = cache.slot_of[row]
    if slot >= 0:
        cache.last_used[slot] = now
    return slot >= 0


@inner
def threshold(state: Any, up: Floats, low: Floats) -> float:
    """R's rho: minus the mean score of the free rows or, with none, the middle of their range."""
    total, free = 0.0, 0
    for t in range(state.n):
        if up[t] == low[t]:
            total -= up[t]
            free += 1
    return total / free if free else (-state.top - state.bottom) / 2


@inlined
def _curvature(own_i: float, own_j: float, between: Any) -> float:
    curvature = (own_i + own_j) - 2.0 * between
    return curvature if curvature > 0 else _FLAT


@inlined
def _moved(a: float, b: float, limit_a: float, limit_b: float, move: float) -> tuple[float, float]:
    """Raise `a` and lower `b`. The first to leave its range is put exactly on the edge."""
    total, ceiling, floor = a + b, larger(limit_a, 0.0), smaller(limit_b, 0.0)
    a, b = a + move, b - move
    if total > ceiling + floor or (total == ceiling + floor and limit_a < 0):
        return (ceiling, total - ceiling) if a > ceiling else (a, b)
    return (total - floor, floor) if b < floor else (a, b)


@inlined
def _as_up_and_low(score: float, coefficient: float, limit: float) -> tuple[float, float]:
    can_rise, can_fall = coefficient < larger(limit, 0.0), coefficient > smaller(limit, 0.0)
    return score if can_rise else -np.inf, score if can_fall else np.inf


@inlined
def _bounded_change(old: float, new: float, limit: float) -> float:
    return limit * (int(abs(new) >= abs(limit)) - int(abs(old) >= abs(limit)))


@inlined
def _subtract(scores: Floats, factor: float, row: Floats, length: int) -> None:
    if factor != 0:
        for t in range(length):
            scores[t] -= factor * row[t]


@inner
def _gather(row: Floats, order: Ints, length: int, out: Floats) -> None:
    for t in range(length):
        out[t] = row[order[t]]


@inlined
def _last_position(values: Floats, length: int, wanted: float) -> int:
    """Where `wanted` last occurs. With no early exit the loop vectorises, and so is quicker."""
    found = np.int32(0)
    for t in range(np.uint32(length)):
        found = max(found, np.int32(t) if values[t] == wanted else np.int32(0))
    return index(found)


@inlined
def _partner(
    low: Floats, own: Floats, row: Floats, length: int, top: float, own_i: float, gains: Floats
) -> int:
    """The position whose pairing with the top row would lower the objective most."""
    j, best = 0, 0.0
    for first in range(0, length, _CHUNK):
        start, width, most = np.uint64(first), min(_CHUNK, length - first), 0.0
        for t in range(np.uint64(width)):
            gap = larger(top - low[start + t], 0.0)
            gain = gains[t] = gap * gap / _curvature(own_i, own[start + t], row[start + t])
            most = larger(most, gain)
        if most >= best:
            j, best = first + _last_position(gains, width, most), most
    return j


@inlined
def _update(
    state: Any, up: Floats, low: Floats, row_i: Floats, row_j: Floats, by_i: float, by_j: float
) -> None:
    """Bring the scores up to date after a step, and find their extremes on the way."""
    length, leading, top, bottom = padded(state.active), 0, -np.inf, np.inf
    for first in range(0, length, _CHUNK):
        most = -np.inf
        for t in range(np.uint64(first), np.uint64(min(first + _CHUNK, length))):
            change = row_i[t] * by_i + row_j[t] * by_j
            rising, falling = up[t] - change, low[t] - change
            up[t], low[t] = rising, falling
            most, bottom = larger(most, rising), smaller(bottom, falling)
        if most >= top:
            leading, top = first, most
    state.i = leading + _last_position(up[leading:], min(_CHUNK, length - leading), top)
    state.top, state.bottom = top, bottom


@inner
def _find_extremes(state: Any, up: Floats, low: Floats) -> None:
    state.top, state.bottom = -np.inf, np.inf
    for t in range(state.active):
        if up[t] >= state.top:
            state.i, state.top = t, up[t]
        state.bottom = smaller(state.bottom, low[t])


@inlined
def _is_idle(state: Any, up: float, low: float) -> bool:
    return ((up == -np.inf) & (low > state.top)) | ((low == np.inf) & (up < state.bottom))


@inner
def _shrink(state: Any, order: Ints, up: Floats, low: Floats, own: Floats) -> None:
    """Set aside the rows that no step would choose, each in exchange for the last active row."""
    t = 0
    while t < state.active:
        if _is_idle(state, up[t], low[t]):
            state.active = last = state.active - 1
            if not _is_idle(state, up[last], low[last]):
                order[t], order[last] = order[last], order[t]
                own[t], own[last] = own[last], own[t]
                up[t], low[t] = up[last], low[last]
                state.reordered = 1
            up[last], low[last] = -np.inf, np.inf
        else:
            t += 1
    state.until_shrink = min(state.n, _SHRINK_EVERY)


@inner
def _restore(smo: Smo, cache: Cache) -> int:
    """Work out the scores of the rows set aside and make all active, or name a row it needs."""
    state, scores = smo.state[0], smo.scratch
    if state.restored_up_to == 0:
        for u in range(state.n):
            scores[u] = smo.bounded_part[u] + (1.0 if smo.limits[u] > 0 else -1.0)
    for t in range(state.restored_up_to, state.active):
        if smo.up[t] == smo.low[t]:
            u = index(smo.order[t])
            if not _is_cached(cache, u, state.work):
                state.restored_up_to = t
                return u
            _subtract(scores, smo.coefficients[u], cache.rows[cache.slot_of[u]], state.n)
            state.work += state.n // 4 + 1
    for t in range(state.active, state.n):
        u = index(smo.order[t])
        smo.up[t], smo.low[t] = _as_up_and_low(scores[u], smo.coefficients[u], smo.limits[u])
    state.active, state.restored_up_to = state.n, 0
    return _NONE
