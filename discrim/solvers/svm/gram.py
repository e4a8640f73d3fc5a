"""The kernel matrix of one binary problem, computed a row at a time and kept in a bounded cache.

Rows are whole, and in the problem's own order whatever the solver does with its working order,
so they serve every cost. Like R's, their entries are doubles rounded to single precision.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.svm.arithmetic import LANES, entry, inlined, inner, padded
from discrim.solvers.svm.crew import FINISHED, POSTED, add, take_ticket
from discrim.solvers.svm.kernels import (
    BUMPS,
    EXPANDED_DISTANCE,
    POLYNOMIAL,
    PRODUCT,
    RADIAL,
    SIGMOID,
    TILE,
    aligned,
    compare,
    evaluate,
    evaluate_exactly,
    fill_tile,
    measure_of,
)

# The last four describe the row in hand.
_FIELDS = ("n", "measure", "filled", "setting", "row", "shares", "known")
_STATE = np.dtype([(name, np.int64) for name in _FIELDS])
_TILES_A_TICKET = 2

# Our exp and tanh are closer than this to the C library's.
_DOUBT = 2.0**-47
# Past this gamma |u|^2, R's expanded distance has lost even the digits of single precision.
EXPANSION_LIMIT = 1e9
_LARGEST_ENTRY = 1e38
# Measures are kept for other kernels while that is cheaper than computing them again.
_SHARED_BYTES_A_FEATURE = 1 << 18


class Cache(NamedTuple):
    """Kernel rows, one a slot."""

    rows: Floats
    slot_of: Ints  # -1 for a row that is not here
    last_used: Ints


class Gram(NamedTuple):
    """What it takes to compute the kernel rows of any problem up to some size."""

    state: Any
    tiles: Floats
    point: Floats
    squares: Floats  # |u|^2 for each row
    board: Ints
    row_in: Ints  # for each slot of the cache
    measures: Floats  # for every pair of rows, or empty if they are not kept
    measured: Ints  # which measure each row of `measures` holds


def new_gram(n: int, p: int, cache_bytes: int, several_kernels: bool) -> tuple[Gram, Cache]:
    """Make room for `n` rows of `p` features. The cache holds at least the two rows of a step."""
    length = -(-n // LANES) * LANES
    shared_bytes = 8 * n * length
    shares = several_kernels and shared_bytes <= min(cache_bytes // 2, p * _SHARED_BYTES_A_FEATURE)
    slots = min(n, max(2, (cache_bytes - shares * shared_bytes) // (4 * length)))
    slot_of, row_in, last_used, measured = np.empty((4, n), np.int64)
    gram = Gram(
        state=np.zeros(1, _STATE),
        tiles=aligned((-(-n // TILE), p, min(length, TILE))),
        point=np.empty(p),
        squares=np.empty(length),
        board=np.zeros(3, np.int64),
        row_in=row_in,
        measures=np.empty((n * shares, length)),
        measured=measured,
    )
    return gram, Cache(aligned((slots, length), np.float32), slot_of, last_used)


@inner
def load_rows(gram: Gram, x: Floats, members: Ints) -> None:
    """Begin a problem on these rows of `x`."""
    n = gram.state[0].n = len(members)
    for first in range(0, n, TILE):
        fill_tile(gram.tiles[first // TILE], x, members[first : first + TILE])
    for t in range(padded(n)):
        total = 0.0
        for f in range(x.shape[1]):
            value = gram.tiles[t // TILE, f, t % TILE]
            total += value * value
        gram.squares[t] = total
    for t in range(n):
        gram.measured[t] = -1


@inner
def load_kernel(gram: Gram, cache: Cache, setting: Any, diagonal: Floats) -> bool:
    """Empty the cache for a new kernel and give its diagonal. False if entries could overflow."""
    state = gram.state[0]
    measure, longest = measure_of(setting), 0.0
    for t in range(state.n):
        own = gram.squares[t] if measure == PRODUCT else len(gram.point) * (measure == BUMPS)
        diagonal[t] = evaluate_exactly(setting, own)
        longest = max(longest, gram.squares[t])
        cache.slot_of[t] = -1
        if not abs(diagonal[t]) < _LARGEST_ENTRY:
            return False
    expands = setting.kernel == RADIAL and setting.gamma * longest < EXPANSION_LIMIT
    state.measure = EXPANDED_DISTANCE if expands else measure
    state.filled = 0
    if setting.kernel == POLYNOMIAL:  # with coef0 < 0, opposite points give the largest entry
        return abs(evaluate_exactly(setting, -longest)) < _LARGEST_ENTRY
    return longest < 1e300


@inner
def _claim_slot(state: Any, cache: Cache, row_in: Ints, row: int) -> None:
    """Take the next empty slot or, when there is none, the one that was used longest ago."""
    slot = state.filled
    if slot < len(cache.rows):
        state.filled += 1
    else:
        slot, oldest = 0, cache.last_used[0]
        for other in range(state.filled):
            if cache.last_used[other] < oldest:
                slot, oldest = other, cache.last_used[other]
        cache.slot_of[row_in[slot]] = -1
    cache.slot_of[row], row_in[slot] = slot, row


@inner
def post_row(gram: Gram, cache: Cache, setting: int, row: int) -> int:
    """Find a kernel row a slot and put up its tickets. Gives about how much work it will be."""
    state, p = gram.state[0], len(gram.point)
    _claim_slot(state, cache, gram.row_in, row)
    state.setting, state.row = setting, row
    state.shares = len(gram.measures) > 0 and state.measure != BUMPS
    state.known = state.shares and gram.measured[row] == state.measure
    if state.shares:
        gram.measured[row] = state.measure
    for f in range(p):
        gram.point[f] = gram.tiles[row // TILE, f, row % TILE]
    add(gram.board, POSTED, (state.n - 1) // (TILE * _TILES_A_TICKET) + 1)
    return state.n * (4 + (p if state.measure == BUMPS else p // 4))


@entry
def compute_parts(gram: Gram, cache: Cache, settings: Any, scratch: Floats, patience: int) -> None:
    """Compute the parts of posted rows, until `take_ticket` runs out of patience."""
    state = gram.state[0]
    while True:
        ticket = take_ticket(gram.board, patience)
        if ticket < 0:
            return
        setting, row, length = settings[state.setting], state.row, padded(state.n)
        start = ticket * TILE * _TILES_A_TICKET
        for first in range(start, min(start + TILE * _TILES_A_TICKET, length), TILE):
            last = min(first + TILE, length)
            measures = (
                gram.measures[row, first:last] if state.shares else scratch[0, : last - first]
            )
            if not state.known:
                tile = gram.tiles[first // TILE]
                compare(state.measure, setting.gamma, gram.point, tile, measures)
                if state.measure == EXPANDED_DISTANCE:
                    own, squares = gram.squares[row], gram.squares[first:last]
                    for t in range(len(measures)):
                        measures[t] = (own + squares[t]) - 2.0 * measures[t]
            evaluate(setting, measures, scratch[1], scratch[2])
            _round(setting, measures, scratch[1], cache.rows[cache.slot_of[row], first:last])
        add(gram.board, FINISHED, 1)


@inlined
def _round(setting: Any, measures: Floats, values: Floats, out: Floats) -> None:
    """Round to single precision. If our last bits could have tipped an entry, redo it as R does."""
    doubt = _DOUBT if setting.kernel == RADIAL or setting.kernel == SIGMOID else 0.0
    doubtful = False
    for t in range(len(out)):
        below, above = np.float32(values[t] * (1 - doubt)), np.float32(values[t] * (1 + doubt))
        out[t] = below
        doubtful |= below != above
    if doubtful:
        for t in range(len(out)):
            out[t] = evaluate_exactly(setting, measures[t])
