"""Normal deviates by inversion, with the quantile function of Wichura (1988), Algorithm AS 241."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import xlogy

from discrim.arrays import Floats
from discrim.random.twister import uniforms

_BLOCK = 16_384  # keeps the many passes over a block inside the cache

# Numerator and denominator of each rational approximation, highest power first.
# fmt: off
CENTRE = (
    (2509.0809287301226727, 33430.575583588128105, 67265.770927008700853, 45921.953931549871457,
     13731.693765509461125, 1971.5909503065514427, 133.14166789178437745, 3.387132872796366608),
    (5226.495278852854561, 28729.085735721942674, 39307.89580009271061, 21213.794301586595867,
     5394.1960214247511077, 687.1870074920579083, 42.313330701600911252, 1.0),
)
TAIL = (
    (7.7454501427834140764e-4, 0.0227238449892691845833, 0.24178072517745061177,
     1.27045825245236838258, 3.64784832476320460504, 5.7694972214606914055,
     4.6303378461565452959, 1.42343711074968357734),
    (1.05075007164441684324e-9, 5.475938084995344946e-4, 0.0151986665636164571966,
     0.14810397642748007459, 0.68976733498510000455, 1.6763848301838038494,
     2.05319162663775882187, 1.0),
)
FAR_TAIL = (
    (2.01033439929228813265e-7, 2.71155556874348757815e-5, 0.0012426609473880784386,
     0.026532189526576123093, 0.29656057182850489123, 1.7848265399172913358,
     5.4637849111641143699, 6.6579046435011037772),
    (2.04426310338993978564e-15, 1.4215117583164458887e-7, 1.8463183175100546818e-5,
     7.868691311456132591e-4, 0.0148753612908506148525, 0.13692988092273580531,
     0.59983220655588793769, 1.0),
)
# fmt: on


def normals(generator: np.random.Generator, count: int) -> Floats:
    """The next standard normals. Each takes two uniforms, since one is too coarse in the tails."""
    values = np.empty(count)
    for start in range(0, count, _BLOCK):
        block = values[start : start + _BLOCK]
        pairs = uniforms(generator, 2 * len(block))
        block[:] = normal_quantile((np.floor(2**27 * pairs[::2]) + pairs[1::2]) / 2**27)
    return values


def normal_quantile(p: Floats) -> Floats:
    """R's ``qnorm``, to the bit, for probabilities strictly between 0 and 1."""
    q = p - 0.5
    values = rational(CENTRE, 0.180625 - q * q, q)
    outer = np.flatnonzero(np.abs(q) > 0.425)
    if len(outer):
        # xlogy calls the C library's log, as R does; numpy's own can differ in the last bit.
        r = np.sqrt(-xlogy(1.0, np.minimum(p[outer], 1 - p[outer])))
        size = rational(TAIL, r - 1.6, 1.0)
        if (far := r > 5).any():
            size[far] = rational(FAR_TAIL, r[far] - 5, 1.0)
        values[outer] = np.copysign(size, q[outer])
    return values


def rational(coefficients: Any, x: Any, factor: Any) -> Any:
    """`factor` times a ratio of polynomials in `x`. Written so that numba can compile it too."""
    above, below = coefficients
    numerator, denominator = above[0] * x + above[1], below[0] * x + below[1]
    for power in range(2, 8):
        numerator *= x
        numerator += above[power]
        denominator *= x
        denominator += below[power]
    return factor * numerator / denominator
