"""Means and standard deviations with R's last bit, which can decide the solver's path.

R adds in x86 extended precision, which has 64 significant bits. Here a total is a pair of doubles
whose sum is exact (Knuth's two-sum), rounded to 64 bits after each term, on any processor.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from discrim.arrays import Floats
from discrim.solvers.svm.arithmetic import entry, fused, inlined

_EXPONENT_BITS = 0x7FF << 52


def mean_and_sd(x: Floats) -> tuple[Floats, Floats]:
    """What R's `scale` subtracts from each column, and divides it by."""
    moments = np.zeros((4, x.shape[1]))
    _moments(x.copy(order="C"), *moments)
    return moments[0], moments[1]


@entry
def _moments(x: Floats, mean: Floats, sd: Floats, high: Floats, low: Floats) -> None:
    n, p = x.shape
    for t in range(n):
        for f in range(p):
            high[f], low[f] = _added(high[f], low[f], x[t, f])
    for f in range(p):
        quotient = high[f] / n
        quotient, rest = _extended(quotient, (fused(-quotient, n, high[f]) + low[f]) / n)
        mean[f] = quotient + rest
        high[f] = low[f] = 0.0
    for t in range(n):
        for f in range(p):
            deviation = x[t, f] - mean[f]
            high[f], low[f] = _added(high[f], low[f], deviation * deviation)
    for f in range(p):
        sd[f] = math.sqrt((high[f] + low[f]) / (n - 1))


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@inlined
def _extended(a: float, b: float) -> tuple[float, float]:
    """a + b rounded to 64 bits, as a pair."""
    high, low = _two_sum(a, b)
    # Just short of a power of two, the sum is on the finer grid below it.
    inside = high * (1 - 2.0**-53) if (low < 0) != (high < 0) else high
    power: Any = np.int64(np.float64(inside).view(np.int64) & _EXPONENT_BITS).view(np.float64)
    rounder = power * (1.5 * 2.0**-11)
    return high, (low + rounder) - rounder


@inlined
def _added(high: float, low: float, term: float) -> tuple[float, float]:
    total, error = _two_sum(high, term)
    return _extended(total, error + low)
