"""R's ``sample`` with equal probabilities. Positions are 0-based."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from discrim.arrays import Ints
from discrim.random.twister import uniforms, words

_COMPILED_FROM = 5_000


def with_replacement(generator: np.random.Generator, n: int, size: int, rounding: bool) -> Ints:
    """`size` independent positions below `n`."""
    if rounding:
        return _rounded(generator, n, size)
    chosen = np.empty(size, dtype=np.int64)
    bits, done = (n - 1).bit_length(), 0
    while done < size:
        candidates = _candidates(generator, bits, size - done) & (2**bits - 1)
        accepted = candidates[candidates < n]
        chosen[done : done + len(accepted)] = accepted
        done += len(accepted)
    return chosen


def without_replacement(generator: np.random.Generator, n: int, size: int, rounding: bool) -> Ints:
    """`size` different positions below `n`."""
    if n > 10**7 and size <= n / 2:
        return _skipping_repeats(generator, n, size, rounding)
    pool = np.arange(n, dtype=np.int64)
    take = compiled_if_long(_take, size)
    left, last = n, n - size
    if rounding:
        take(pool, left, (np.arange(n, last, -1) * uniforms(generator, size)).astype(np.int64))
        left = last
    while left > last:
        # Candidates are made of fewer pieces once the pool has shrunk to 2^15 (or 2^31) items.
        bits = (left - 1).bit_length()
        narrower_at = 2 ** (bits // 16 * 16) // 2
        left = take(pool, left, _candidates(generator, bits, left - max(last, narrower_at)))
    return pool[last:][::-1].copy()


def _candidates(generator: np.random.Generator, bits: int, count: int) -> Ints:
    """Numbers of more than `bits` random bits, joined from the top halves of whole outputs.

    A candidate gives one position at most, so a caller that asks for as many as it still lacks
    never runs ahead of R's stream.
    """
    pieces = bits // 16 + 1
    halves = words(generator, count * pieces) >> 16
    joined = halves[::pieces]
    for piece in range(1, pieces):
        joined = joined << 16 | halves[piece::pieces]
    return joined


def _take(pool: Any, left: int, candidates: Any) -> int:
    """Swap each accepted item to the end of the `left` still in the pool; give the new `left`."""
    mask = 0
    while mask < left - 1:
        mask = 2 * mask + 1
    for candidate in candidates:
        at = candidate & mask
        if at < left:
            left -= 1
            pool[at], pool[left] = pool[left], pool[at]
            if left - 1 <= mask >> 1:
                mask >>= 1
    return left


def compiled_if_long(loop: Callable[..., Any], steps: int) -> Callable[..., Any]:
    """`loop` as it is for few steps, so that small samples need not wait for numba to load."""
    return loop if steps < _COMPILED_FROM else _compiled(loop)


@cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    from discrim.runtime.jit import jit

    return jit(loop)


def _rounded(generator: np.random.Generator, n: int, size: int) -> Ints:
    if n < 2**31:
        return (n * uniforms(generator, size)).astype(np.int64)
    pairs = uniforms(generator, 2 * size)
    return (n * ((np.floor(2**25 * pairs[::2]) + pairs[1::2]) / 2**25)).astype(np.int64)


def _skipping_repeats(generator: np.random.Generator, n: int, size: int, rounding: bool) -> Ints:
    """From a huge population R builds no pool: it draws again when a position repeats."""
    import pandas as pd

    chosen = np.empty(0, dtype=np.int64)
    while len(chosen) < size:
        more = with_replacement(generator, n, size - len(chosen), rounding)
        chosen = pd.unique(np.concatenate([chosen, more]))
    return chosen
