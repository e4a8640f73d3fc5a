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
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.svm.arithmetic import LANES, inlined, inner, larger, padded, smaller
from discrim.solvers.svm.gram import Gram, slot_for
from discrim.solvers.svm.kernels import aligned

_COUNTERS = ("active", "steps", "until_shrink", "reordered", "restored_once", "restored_up_to")
_STATE = np.dtype([(name, np.int64) for name in _COUNTERS])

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
    state.active, state.until_shrink = n, min(n, _SHRINK_EVERY)
    state.steps = state.reordered = state.restored_once = state.restored_up_to = 0
    for t in range(padded(n)):
        smo.order[t] = t
        smo.coefficients[t] = smo.bounded_part[t] = 0.0
        smo.own[t] = smo.diagonal[t] if t < n else 1.0
        smo.up[t] = 1.0 if t < n and smo.limits[t] > 0 else -np.inf
        smo.low[t] = -1.0 if t < n and smo.limits[t] < 0 else np.inf


@inlined
def iterate(smo: Smo, gram: Gram, setting: Any, most_steps: int, most_work: int) -> bool:
    """Take steps until the problem is solved (True) or `most_work` has been done (False)."""
    state, meter = smo.state[0], gram.state[0]
    i, top, bottom = _extremes(smo.up, smo.low, state.active)
    while meter.work < most_work:
        if state.until_shrink == 0 and setting.shrinking:
            if not state.restored_once and top - bottom <= 10 * setting.tolerance:
                if not _restore(smo, gram, setting, most_work):
                    return False
                state.restored_once = 1
            _shrink(smo, top, bottom)
            state.until_shrink = min(meter.n, _SHRINK_EVERY)
            i, top, bottom = _extremes(smo.up, smo.low, state.active)
        if top - bottom < setting.tolerance or state.steps >= most_steps:
            if not _restore(smo, gram, setting, most_work):
                return False
            i, top, bottom = _extremes(smo.up, smo.low, state.active)
            if top - bottom < setting.tolerance or state.steps >= most_steps:
                return True
            state.until_shrink = 1
        i, top, bottom = _step(smo, gram, setting, i)
        state.until_shrink -= 1
        state.steps += 1
        meter.work += state.active + 100
    return False


@inner
def threshold(smo: Smo) -> float:
    """R's rho: minus the mean score of the free rows or, with none, the middle of their range."""
    total, free, top, bottom = 0.0, 0, -np.inf, np.inf
    for t in range(smo.state[0].active):
        top, bottom = larger(top, smo.up[t]), smaller(bottom, smo.low[t])
        if smo.up[t] == smo.low[t]:
            total -= smo.up[t]
            free += 1
    return total / free if free else (-top - bottom) / 2


@inlined
def _step(smo: Smo, gram: Gram, setting: Any, i: int) -> tuple[int, float, float]:
    """Optimise over position `i` and its best partner, and give the extremes that result."""
    state, coefficients, limits = smo.state[0], smo.coefficients, smo.limits
    length = padded(state.active)
    u = np.int64(smo.order[i])
    whole_i = gram.rows[slot_for(gram, setting, u)]
    row_i = _gather(whole_i, smo.order, length, smo.gathered[0], state.reordered)
    j = _partner(smo.low, smo.own, row_i, length, smo.up[i], smo.own[i], smo.scratch)
    w = np.int64(smo.order[j])
    whole_j = gram.rows[slot_for(gram, setting, w)]
    row_j = _gather(whole_j, smo.order, length, smo.gathered[1], state.reordered)

    score_i, score_j, old_i, old_j = smo.up[i], smo.low[j], coefficients[u], coefficients[w]
    move = (score_i - score_j) / _curvature(smo.own[i], smo.own[j], row_i[j])
    new_i, new_j = _moved(old_i, old_j, limits[u], limits[w], move)
    coefficients[u], coefficients[w] = new_i, new_j
    smo.up[i], smo.low[i] = _as_up_and_low(score_i, new_i, limits[u])
    smo.up[j], smo.low[j] = _as_up_and_low(score_j, new_j, limits[w])
    if setting.shrinking:
        n = padded(gram.state[0].n)
        _subtract(smo.bounded_part, _bounded_change(old_i, new_i, limits[u]), whole_i, n)
        _subtract(smo.bounded_part, _bounded_change(old_j, new_j, limits[w]), whole_j, n)
    return _update(smo.up, smo.low, row_i, row_j, length, new_i - old_i, new_j - old_j)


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


@inner
def _subtract(scores: Floats, factor: float, row: Floats, length: int) -> None:
    if factor != 0:
        for t in range(length):
            scores[t] -= factor * row[t]


@inlined
def _gather(row: Floats, order: Ints, length: int, out: Floats, reordered: int) -> Floats:
    """The active entries of a kernel row, in working order."""
    if not reordered:
        return row
    for t in range(length):
        out[t] = row[order[t]]
    return out


@inlined
def _last_position(values: Floats, first: int, last: int, wanted: float) -> int:
    """Where `wanted` last occurs. With no early exit the loop vectorises, and so is quicker."""
    found = np.int32(first)
    for t in range(np.uint32(first), np.uint32(last)):
        found = max(found, np.int32(t) if values[t] == wanted else np.int32(0))
    return np.int64(found)  # type: ignore[return-value]


@inner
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
            j, best = first + _last_position(gains, np.int64(0), width, most), most
    return j


@inner
def _update(
    up: Floats, low: Floats, row_i: Floats, row_j: Floats, length: int, by_i: float, by_j: float
) -> tuple[int, float, float]:
    """Bring the scores up to date after a step, and find their extremes on the way."""
    leading, top, bottom = 0, -np.inf, np.inf
    for first in range(0, length, _CHUNK):
        most = -np.inf
        for t in range(np.uint64(first), np.uint64(min(first + _CHUNK, length))):
            change = row_i[t] * by_i + row_j[t] * by_j
            rising, falling = up[t] - change, low[t] - change
            up[t], low[t] = rising, falling
            most, bottom = larger(most, rising), smaller(bottom, falling)
        if most >= top:
            leading, top = first, most
    return _last_position(up, leading, min(leading + _CHUNK, length), top), top, bottom


@inner
def _extremes(up: Floats, low: Floats, active: int) -> tuple[int, float, float]:
    """The last position with the top score in `up`, that score, and the bottom one in `low`."""
    i, top, bottom = 0, -np.inf, np.inf
    for t in range(active):
        if up[t] >= top:
            i, top = t, up[t]
        bottom = smaller(bottom, low[t])
    return i, top, bottom


@inner
def _shrink(smo: Smo, top: float, bottom: float) -> None:
    """Set aside the rows that no step would choose, each in exchange for the last active row."""
    state, order, up, low, own = smo.state[0], smo.order, smo.up, smo.low, smo.own
    t = 0
    while t < state.active:
        if (up[t] == -np.inf and low[t] > top) or (low[t] == np.inf and up[t] < bottom):
            state.active = last = state.active - 1
            idle_too = (up[last] == -np.inf and low[last] > top) or (
                low[last] == np.inf and up[last] < bottom
            )
            if not idle_too:
                order[t], order[last] = order[last], order[t]
                own[t], own[last] = own[last], own[t]
                up[t], low[t] = up[last], low[last]
                state.reordered = 1
            up[last], low[last] = -np.inf, np.inf
        else:
            t += 1


@inlined
def _restore(smo: Smo, gram: Gram, setting: Any, most_work: int) -> bool:
    """Work out the scores of the rows set aside and make all active. False if it had to pause."""
    state, meter, scores = smo.state[0], gram.state[0], smo.scratch
    if state.active == meter.n:
        return True
    if state.restored_up_to == 0:
        for u in range(meter.n):
            scores[u] = smo.bounded_part[u] + np.sign(smo.limits[u])
    for t in range(state.restored_up_to, state.active):
        if smo.up[t] == smo.low[t]:
            u = np.int64(smo.order[t])
            _subtract(scores, smo.coefficients[u], gram.rows[slot_for(gram, setting, u)], meter.n)
            meter.work += meter.n
            if meter.work >= most_work:
                state.restored_up_to = t + 1
                return False
    for t in range(state.active, meter.n):
        u = np.int64(smo.order[t])
        smo.up[t], smo.low[t] = _as_up_and_low(scores[u], smo.coefficients[u], smo.limits[u])
    state.active, state.restored_up_to = meter.n, 0
    return True
