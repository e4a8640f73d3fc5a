"""Compiled draws of one value at a time, for the methods that use a varying number of uniforms.

Compiled code also calls the C library's ``exp`` and ``tan``, as R does; numpy's own can differ
in the last bit.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from discrim.arrays import Floats
from discrim.random.normal import CENTRE, FAR_TAIL, TAIL, rational
from discrim.random.twister import SMALLEST_UNIFORM, WORD_VALUES, uniforms
from discrim.runtime.jit import jit

# The C function that gives a generator's next output, and the address to call it with.
Source: TypeAlias = tuple[Any, int]

_LOG_2 = math.log(2)
# The partial sums of log(2)^k / k!, which tend to 1.
_SERIES = np.cumsum([_LOG_2**k / math.factorial(k) for k in range(1, 17)])

_rational = jit(rational)


def source_of(generator: np.random.Generator) -> Source:
    """What compiled code needs to draw from `generator`."""
    interface = generator.bit_generator.ctypes
    return interface.next_uint32, interface.state_address


@jit
def uniform(source: Source) -> float:
    """The next uniform."""
    next_word, address = source
    return max(next_word(address) / WORD_VALUES, SMALLEST_UNIFORM)


@jit
def normal(source: Source) -> float:
    """The next standard normal: `normal.normals` for one value."""
    coarse = math.floor(2**27 * uniform(source))
    p = (coarse + uniform(source)) / 2**27
    q = p - 0.5
    if abs(q) <= 0.425:
        return _rational(CENTRE, 0.180625 - q * q, q)
    r = math.sqrt(-math.log(min(p, 1 - p)))
    sign = math.copysign(1.0, q)
    return _rational(TAIL, r - 1.6, sign) if r <= 5 else _rational(FAR_TAIL, r - 5, sign)


@jit
def exponential(source: Source) -> float:
    """The next standard exponential, by Algorithm SA of Ahrens and Dieter (1972).

    The leading zero bits of a uniform count whole multiples of log 2. Its other bits are the
    remainder, or else choose how many uniforms to take the least of.
    """
    whole, u = 0.0, 2 * uniform(source)
    while u <= 1:
        whole, u = whole + _LOG_2, 2 * u
    u -= 1
    if u <= _LOG_2:
        return whole + u
    least = uniform(source)
    for bound in _SERIES[1:]:
        least = min(least, uniform(source))
        if u <= bound:
            break
    return whole + least * _LOG_2


def exponentials(generator: np.random.Generator, count: int) -> Floats:
    """The next standard exponentials."""
    values = np.empty(count)
    _fill_exponentials(source_of(generator), values)
    return values


@jit
def _fill_exponentials(source: Source, values: Floats) -> None:
    for at in range(len(values)):
        values[at] = exponential(source)


def cauchys(generator: np.random.Generator, count: int) -> Floats:
    """The next standard Cauchy values."""
    return _tangents(uniforms(generator, count))


@jit
def _tangents(half_turns: Floats) -> Floats:
    for at in range(len(half_turns)):
        half_turns[at] = math.tan(math.pi * half_turns[at])
    return half_turns


@jit
def exponentiated(values: Floats) -> Floats:
    """``exp`` in place."""
    for at in range(len(values)):
        values[at] = math.exp(values[at])
    return values
