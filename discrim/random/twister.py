"""The Mersenne Twister (Matsumoto and Nishimura, 1998) as R seeds it. numpy does the turning."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints

KEY_LENGTH = 624
WORD_VALUES = 2**32
# What R gives in place of a uniform of exactly 0.
SMALLEST_UNIFORM = 0.5 * 2.328306437080797e-10

# R fills the key from s <- 69069 s + 1 (mod 2^32), after 51 steps that it throws away.
# Step k of that sequence is 69069^k s + (1 + 69069 + ... + 69069^(k-1)).
_POWERS = np.cumprod(np.r_[1, np.full(51 + KEY_LENGTH, 69069)], dtype=np.uint32)
_MULTIPLIERS, _INCREMENTS = _POWERS[52:], np.cumsum(_POWERS, dtype=np.uint32)[51:-1]


class State(NamedTuple):
    """A point in the stream. It is never changed, so copies of a stream can share it."""

    key: Ints
    position: int


def seeded(seed: int) -> State:
    """The state after ``set.seed(seed)``."""
    return State(_MULTIPLIERS * np.uint32(seed % WORD_VALUES) + _INCREMENTS, KEY_LENGTH)


class _Engine(threading.local):
    """One generator a thread serves every stream: making one costs far more than setting it."""

    def __init__(self) -> None:
        self.generator = np.random.Generator(np.random.MT19937(0))


_engine = _Engine()


def generator_at(state: State) -> np.random.Generator:
    """This thread's generator, set to `state`. It is good until the next call."""
    generator = _engine.generator
    generator.bit_generator.state = {
        "bit_generator": "MT19937",
        "state": {"key": state.key.tolist(), "pos": state.position},
    }
    return generator


def state_of(generator: np.random.Generator) -> State:
    """The point that `generator` has reached."""
    reached = generator.bit_generator.state["state"]
    return State(reached["key"], reached["pos"])


def words(generator: np.random.Generator, count: int) -> Ints:
    """The next 32-bit outputs, as int64."""
    return np.asarray(generator.bit_generator.random_raw(count)).view(np.int64)


def uniforms(generator: np.random.Generator, count: int) -> Floats:
    """The next uniforms, one output each, strictly between 0 and 1."""
    values = generator.integers(WORD_VALUES, size=count, dtype=np.uint32) * (1 / WORD_VALUES)
    return np.maximum(values, SMALLEST_UNIFORM, out=values)
