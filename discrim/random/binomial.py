"""Binomial counts by the methods of Kachitvichyanukul and Schmeiser (1988), CACM 31, 216-222.

The rarer outcome is counted. A mean below 30 is inverted (BINV). Otherwise (BTPE) a point is drawn
under a hat made of a triangle, two parallelograms and two exponential tails, and is kept if it
lies under the probabilities too. The constants are the paper's.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.random.continuous import Source, source_of, uniform
from discrim.runtime.jit import jit


class _Hat(NamedTuple):
    mode: int
    height: float  # of the parallelograms
    left_rate: float
    right_rate: float
    # The area up to the end of each part. The triangle's is also its half-width.
    triangle: float
    parallelograms: float
    left_tail: float
    total: float


def binomials(generator: np.random.Generator, count: int, trials: Floats, chances: Floats) -> Ints:
    """The next counts. Each parameter is one value or a value each."""
    counts = np.zeros(count, dtype=np.int64)
    _fill(source_of(generator), trials, chances, counts)
    return counts


@jit
def _fill(source: Source, trials: Floats, chances: Floats, counts: Ints) -> None:
    prepared, chance_of_none, hat = (0, 0.0), 1.0, _hat(100, 0.5)
    for at in range(len(counts)):
        n, chance = int(trials[min(at, len(trials) - 1)]), chances[min(at, len(chances) - 1)]
        p = min(chance, 1 - chance)
        if n * p >= 30:
            if (n, p) != prepared:
                prepared, hat = (n, p), _hat(n, p)
            counts[at] = _from_hat(source, n, p, hat)
        elif n * p > 0:
            if (n, p) != prepared:
                prepared, chance_of_none = (n, p), _power(1 - p, n)
            counts[at] = _inverted(source, n, p, chance_of_none)
        if chance > 0.5:
            counts[at] = n - counts[at]


@jit
def _power(base: float, exponent: int) -> float:
    """By repeated squaring, which R's counts follow; ``pow`` rounds otherwise."""
    power = 1.0
    while exponent:
        if exponent & 1:
            power *= base
        base, exponent = base * base, exponent >> 1
    return power


@jit
def _inverted(source: Source, n: int, p: float, chance_of_none: float) -> int:
    odds = p / (1 - p)
    while True:
        u, mass = uniform(source), chance_of_none
        for k in range(112):
            if u < mass:
                return k
            u -= mass
            mass *= odds * (n + 1) / (k + 1) - odds


@jit
def _hat(n: int, p: float) -> _Hat:
    q, peak = 1 - p, n * p + p
    centre = int(peak) + 0.5
    triangle = int(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right = centre - triangle, centre + triangle
    height = 0.134 + 20.5 / (15.3 + int(peak))
    left_slope, right_slope = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = left_slope * (1 + left_slope / 2), right_slope * (1 + right_slope / 2)
    parallelograms = triangle * (1 + height + height)
    left_tail = parallelograms + height / left_rate
    total = left_tail + height / right_rate
    return _Hat(
        int(peak), height, left_rate, right_rate, triangle, parallelograms, left_tail, total
    )


@jit
def _from_hat(source: Source, n: int, p: float, hat: _Hat) -> int:
    centre = hat.mode + 0.5
    left, right = centre - hat.triangle, centre + hat.triangle
    while True:
        u = uniform(source) * hat.total
        v = uniform(source)
        if u <= hat.triangle:
            return int(centre - hat.triangle * v + u)
        if u <= hat.parallelograms:
            x = left + (u - hat.triangle) / hat.height
            v = v * hat.height + 1 - abs(centre - x) / hat.triangle
        elif u <= hat.left_tail:
            x = left + math.log(v) / hat.left_rate
            v = v * (u - hat.parallelograms) * hat.left_rate
        else:
            x = right - math.log(v) / hat.right_rate
            v = v * (u - hat.left_tail) * hat.right_rate
        if 0 < v <= 1 and 0 <= int(x) <= n and _is_under(v, int(x), n, p, hat.mode):
            return int(x)


@jit
def _is_under(v: float, k: int, n: int, p: float, mode: int) -> bool:
    """Whether `v` is at most the probability of `k` over that of the mode."""
    q, distance = 1 - p, abs(k - mode)
    variance = n * p * q
    if distance <= 20 or distance >= variance / 2 - 1:
        odds, ratio = p / q, 1.0
        for step in range(min(k, mode) + 1, max(k, mode) + 1):
            factor = odds * (n + 1) / step - odds
            ratio = ratio * factor if k > mode else ratio / factor
        return v <= ratio
    log_v, normal = math.log(v), -distance * distance / (2 * variance)
    slack = distance / variance * ((distance * (distance / 3 + 0.625) + 1 / 6) / variance + 0.5)
    if abs(log_v - normal) > slack:
        return log_v < normal
    below_mode, above_mode, below, above = mode + 1.0, n + 1.0 - mode, k + 1.0, n + 1.0 - k
    return log_v <= (
        (mode + 0.5) * math.log(below_mode / below)
        + (n - mode + 0.5) * math.log(above_mode / above)
        + (k - mode) * math.log(above * p / (below * q))
        + _stirling(below_mode)
        + _stirling(above_mode)
        + _stirling(below)
        + _stirling(above)
    )


@jit
def _stirling(x: float) -> float:
    """The remainder of Stirling's formula for log Gamma(x)."""
    square = x * x
    return (13860 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320
