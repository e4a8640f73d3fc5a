"""Poisson counts by Algorithm PD of Ahrens and Dieter (1982), ACM TOMS 8, 163-179.

A mean below 10 is inverted from a table. Otherwise a normal value is rounded down and nearly
always kept; the few that are not are replaced from a double exponential hat over the region where
the Poisson probabilities exceed the normal ones. The constants are the paper's.
"""

from __future__ import annotations

import math

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.random.continuous import Source, exponential, normal, source_of, uniform
from discrim.runtime.jit import jit

_TABLE_END = 35
_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)
_FACTORIALS = tuple(float(math.factorial(k)) for k in range(10))
# (log(1 + v) - v) / v^2 for |v| <= 1/4, highest power first.
_LOG_SERIES = (0.125006, -0.1384794, 0.1421878, -0.1661269, 0.2000118, -0.2500068, 0.3333333, -0.5)


def poissons(generator: np.random.Generator, count: int, means: Floats) -> Ints:
    """The next counts, for one mean or a mean each."""
    counts = np.zeros(count, dtype=np.int64)
    _fill(source_of(generator), means, np.empty(_TABLE_END + 1), counts)
    return counts


@jit
def _fill(source: Source, means: Floats, cumulative: Floats, counts: Ints) -> None:
    tabled, known, last_term = 0.0, 0, 0.0
    for at in range(len(counts)):
        mean = means[min(at, len(means) - 1)]
        if mean >= 10:
            counts[at] = _from_normal(source, mean)
        elif mean > 0:
            if mean != tabled:
                tabled, known, last_term = mean, 0, math.exp(-mean)
                cumulative[0] = last_term
            k, u = 0, uniform(source)
            while u > cumulative[k]:
                k += 1
                if k > _TABLE_END:
                    k, u = 0, uniform(source)
                elif k > known:
                    known, last_term = k, last_term * (mean / k)
                    cumulative[k] = cumulative[k - 1] + last_term
            counts[at] = k


@jit
def _from_normal(source: Source, mean: float) -> float:
    sd = math.sqrt(mean)
    k = np.floor(mean + sd * normal(source))
    if k >= np.floor(mean - 1.1484):
        return k
    if k >= 0:
        u, gap = uniform(source), mean - k
        if 6 * mean * mean * u >= gap * gap * gap:
            return k
        poisson_log, poisson_factor = _poisson_mass(k, mean)
        normal_log, normal_factor = _normal_mass(k, mean, sd)
        if normal_factor * (1 - u) <= poisson_factor * math.exp(poisson_log - normal_log):
            return k
    return _from_hat(source, mean, sd)


@jit
def _from_hat(source: Source, mean: float, sd: float) -> float:
    while True:
        e = exponential(source)
        u = 2 * uniform(source) - 1
        t = 1.8 + math.copysign(e, u)
        if t > -0.6744:
            k = np.floor(mean + sd * t)
            poisson_log, poisson_factor = _poisson_mass(k, mean)
            normal_log, normal_factor = _normal_mass(k, mean, sd)
            poisson = poisson_factor * math.exp(poisson_log + e)
            if 0.1069 / mean * abs(u) <= poisson - normal_factor * math.exp(normal_log + e):
                return k


@jit
def _poisson_mass(k: float, mean: float) -> tuple[float, float]:
    """The probability of `k` as (a, b), standing for b exp(a)."""
    if k < 10:
        return -mean, mean**k / _FACTORIALS[int(k)]
    stirling = 1 / 12 / k
    stirling -= 4.8 * stirling * stirling * stirling
    v = (mean - k) / k
    if abs(v) <= 0.25:
        series = 0.0
        for term in _LOG_SERIES:
            series = series * v + term
        exponent = k * v * v * series
    else:
        exponent = k * math.log(1 + v) - (mean - k)
    return exponent - stirling, _NORMAL_PEAK / math.sqrt(k)


@jit
def _normal_mass(k: float, mean: float, sd: float) -> tuple[float, float]:
    """The probability that the normal value rounds down to `k`, in the same form."""
    b1 = 1 / 24 / mean
    b2 = 0.3 * b1 * b1
    c3 = 1 / 7 * b1 * b2
    c2, c1, c0 = b2 - 15 * c3, b1 - 6 * b2 + 45 * c3, 1 - b1 + 3 * b2 - 15 * c3
    square = ((0.5 - (mean - k)) / sd) ** 2
    return -0.5 * square, _NORMAL_PEAK / sd * (((c3 * square + c2) * square + c1) * square + c0)
