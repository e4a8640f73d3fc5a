"""R's ``sample`` with unequal probabilities. Positions are 0-based."""

from __future__ import annotations

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.random.sampling import compiled_if_long
from discrim.random.twister import uniforms
from discrim.runtime.progress import progress

_BLOCK = 65_536
_STEPS_BETWEEN_REPORTS = 10**8


def sample(
    generator: np.random.Generator, shares: Floats, size: int, replace: bool, rounding: bool
) -> Ints:
    """`size` positions, drawn with the probabilities `shares`."""
    n = len(shares)
    if replace and np.count_nonzero(n * shares > 0.1) > 200:
        return _by_aliases(generator, shares, size, rounding)
    order, draws = _largest_first(shares), uniforms(generator, size)
    if replace:
        return order[_bounds_passed(np.cumsum(shares[order])[:-1], draws)]
    ordered, remaining = shares[order], 1.0
    take, batch = compiled_if_long(_take, n * size // 4), max(1, _STEPS_BETWEEN_REPORTS // n)
    with progress("Sampling", size) as advance:
        for done in range(0, size, batch):
            remaining = take(ordered[done:], order[done:], draws[done : done + batch], remaining)
            advance(min(batch, size - done))
    return order[:size].copy()


def _bounds_passed(bounds: Floats, draws: Floats) -> Ints:
    if len(bounds) > 32:
        return np.searchsorted(bounds, draws)
    # A few comparisons of whole arrays cost less than a search for each draw.
    passed = np.zeros(len(draws), dtype=np.uint8)
    for bound in bounds:
        passed += (draws > bound).view(np.uint8)
    return passed


def _take(shares: Floats, items: Ints, draws: Floats, remaining: float) -> float:
    """Move each drawn item ahead of the undrawn, which keep their order. Gives their total."""
    for first in range(len(draws)):
        target, at = remaining * draws[first], first
        share, item = shares[at], items[at]
        reached = share
        while reached < target and at < len(items) - 1:
            at += 1
            share, shares[at] = shares[at], share
            item, items[at] = items[at], item
            reached += share
        items[first] = item
        remaining -= share
    return remaining


def _largest_first(shares: Floats) -> Ints:
    """Equal shares come out of R in the order that a heapsort (Williams, 1964) leaves them."""
    order = np.argsort(-shares)
    if (np.diff(shares[order]) == 0).any():
        order = np.arange(len(shares))
        compiled_if_long(_heapsort, 10 * len(shares))(shares.copy(), order)
    return order


def _heapsort(keys: Floats, items: Ints) -> None:
    """Build a heap with the least key on top, then move the top behind it again and again."""
    unheaped, end = len(keys) // 2, len(keys)
    while end > 1:
        if unheaped:
            unheaped -= 1
            key, item = keys[unheaped], items[unheaped]
        else:
            end -= 1
            key, item = keys[end], items[end]
            keys[end], items[end] = keys[0], items[0]
        hole = unheaped
        while 2 * hole + 1 < end:
            child = 2 * hole + 1
            if child + 1 < end and keys[child + 1] < keys[child]:
                child += 1
            if key <= keys[child]:
                break
            keys[hole], items[hole], hole = keys[child], items[child], child
        keys[hole], items[hole] = key, item


def _by_aliases(generator: np.random.Generator, shares: Floats, size: int, rounding: bool) -> Ints:
    """Walker's (1977) method: each of n equal slots holds its own item and at most one other."""
    n = len(shares)
    own, aliases = n * shares, np.arange(n)
    short, long = np.flatnonzero(own < 1), np.flatnonzero(own >= 1)
    compiled_if_long(_top_up, n)(np.concatenate([short, long[::-1]]), len(short), own, aliases)
    if rounding:
        points = n * uniforms(generator, size)
        slots = points.astype(np.int64)
        return np.where(points < own[slots] + slots, slots, aliases[slots])
    chosen, done = np.empty(size, dtype=np.int64), 0
    pick, pieces = compiled_if_long(_pick, size), (n - 1).bit_length() // 16 + 1
    pending = np.empty(0)
    while done < size:
        # Never more uniforms than the remaining draws are sure to use.
        wanted = min(size - done, _BLOCK) * (pieces + 1) - len(pending)
        pending = np.concatenate([pending, uniforms(generator, wanted)])
        done, used = pick(
            pending, pieces, 2 ** (n - 1).bit_length() - 1, own, aliases, chosen, done
        )
        pending = pending[used:]
    return chosen


def _pick(
    draws: Floats, pieces: int, mask: int, own: Floats, aliases: Ints, chosen: Ints, done: int
) -> tuple[int, int]:
    """Draw a slot as an unweighted sample would, then one of its items with the next uniform."""
    used = 0
    while used + pieces < len(draws):
        slot = 0
        for _ in range(pieces):
            slot, used = slot << 16 | int(65536 * draws[used]), used + 1
        slot &= mask
        if slot < len(own):
            chosen[done] = slot if draws[used] < own[slot] else aliases[slot]
            done, used = done + 1, used + 1
    return done, used


def _top_up(queue: Ints, donor: int, own: Floats, aliases: Ints) -> None:
    """Fill the slots ahead of `donor` from the item there, which joins them when it runs short."""
    at = 0
    while at < donor < len(queue):
        aliases[queue[at]] = queue[donor]
        own[queue[donor]] += own[queue[at]] - 1
        if own[queue[donor]] < 1:
            donor += 1
        at += 1
