"""The `seed` argument: a number, a stream, or nothing."""

from __future__ import annotations

import os

from discrim.options import check_number
from discrim.random.stream import LARGEST_INTEGER, RRandom


def read_seed(seed: int | RRandom | None) -> int | RRandom:
    """The seed to keep on a result: the number given or drawn, or the stream as it stands now."""
    if isinstance(seed, RRandom):
        return seed.copy()
    if seed is None:
        return int.from_bytes(os.urandom(4)) % LARGEST_INTEGER
    check_number("seed", seed, whole=True, at_least=-LARGEST_INTEGER, at_most=LARGEST_INTEGER)
    return int(seed)


def stream(seed: int | RRandom) -> RRandom:
    """A new stream that starts where a kept seed says."""
    return seed.copy() if isinstance(seed, RRandom) else RRandom(seed)
