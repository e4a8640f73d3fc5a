"""Kernels between one point and a tile of rows.

A tile holds up to TILE rows transposed, so that loops run across rows and each row's sum still
adds its features from left to right, as R's does. Every kernel is a function of one *measure* of
the two points, and kernels with the same measure can share it.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.svm.arithmetic import exp, inlined, inner, multiply_add, padded, tanh

KERNELS = ("linear", "polynomial", "radial", "sigmoid", "laplace", "anova")
LINEAR, POLYNOMIAL, RADIAL, SIGMOID, LAPLACE, ANOVA = range(len(KERNELS))

# u.v, |u - v|^2, the same as |u|^2 + |v|^2 - 2 u.v, and the sum of exp(-gamma (u_k - v_k)^2).
PRODUCT, DISTANCE, EXPANDED_DISTANCE, BUMPS = range(4)
_MEASURES = (PRODUCT, PRODUCT, DISTANCE, PRODUCT, DISTANCE, BUMPS)

TILE = 256

# One way to fit. Neighbours in an array of settings share work if their `family` is the same,
# which says that they have the same kernel.
SETTING = np.dtype(
    [
        ("family", np.int64),
        ("kernel", np.int64),
        ("gamma", np.float64),
        ("coef0", np.float64),
        ("degree", np.int64),
        ("tolerance", np.float64),
        ("shrinking", np.int64),
    ]
)


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


@inlined
def measure_of(setting: Any) -> int:
    """The measure that a setting's kernel is a function of."""
    return _MEASURES[setting.kernel]


@inner
def fill_tile(tile: Floats, x: Floats, rows: Ints) -> None:
    """Transpose these rows of `x` into `tile`, and pad them with zeros."""
    for t in range(padded(len(rows))):
        for f in range(x.shape[1]):
            tile[f, t] = x[rows[t], f] if t < len(rows) else 0.0


@inner
def compare(measure: int, gamma: float, point: Floats, tile: Floats, out: Floats) -> None:
    """The measure between `point` and the first len(out) rows of `tile`."""
    width, p = len(out), len(point)
    in_fours = 0 if measure == BUMPS else p & -4
    for t in range(width):
        out[t] = 0.0
    for four in range(in_fours >> 2):
        f = 4 * four
        a, b, c, d = point[f], point[f + 1], point[f + 2], point[f + 3]
        if measure == DISTANCE:
            for t in range(width):
                u, v = tile[f, t] - a, tile[f + 1, t] - b
                total = multiply_add(v, v, multiply_add(u, u, out[t]))
                u, v = tile[f + 2, t] - c, tile[f + 3, t] - d
                out[t] = multiply_add(v, v, multiply_add(u, u, total))
        else:
            for t in range(width):
                total = out[t] + a * tile[f, t] + b * tile[f + 1, t]
                out[t] = total + c * tile[f + 2, t] + d * tile[f + 3, t]
    for f in range(in_fours, p):
        a = point[f]
        if measure == BUMPS:
            for t in range(width):
                u = tile[f, t] - a
                out[t] += exp(-gamma * (u * u))
        else:
            for t in range(width):
                u = tile[f, t] - a
                out[t] += u * u if measure == DISTANCE else a * tile[f, t]


@inner
def evaluate(setting: Any, measures: Floats, out: Floats, spare: Floats) -> None:
    """The kernel at each of `measures`."""
    width, kernel, gamma, coef0 = len(measures), setting.kernel, setting.gamma, setting.coef0
    if kernel == RADIAL:
        for t in range(width):
            out[t] = exp(-gamma * measures[t])
    elif kernel == LAPLACE:
        for t in range(width):
            out[t] = exp(-gamma * math.sqrt(measures[t]))
    elif kernel == SIGMOID:
        for t in range(width):
            out[t] = tanh(gamma * measures[t] + coef0)
    else:
        degree = 1 if kernel == LINEAR else setting.degree
        if kernel != POLYNOMIAL:
            gamma, coef0 = 1.0, 0.0
        for t in range(width):
            spare[t] = gamma * measures[t] + coef0
            out[t] = spare[t] if degree & 1 else 1.0
        while degree > 1:
            degree >>= 1
            for t in range(width):
                spare[t] *= spare[t]
                out[t] *= spare[t] if degree & 1 else 1.0


@inner
def evaluate_exactly(setting: Any, measure: float) -> float:
    """The kernel at one measure, with R's last bit: exp and tanh are the C library's."""
    kernel = setting.kernel
    if kernel == LINEAR:
        return measure
    if kernel == RADIAL:
        return math.exp(-setting.gamma * measure)
    if kernel == LAPLACE:
        return math.exp(-setting.gamma * math.sqrt(measure))
    base = measure if kernel == ANOVA else setting.gamma * measure + setting.coef0
    if kernel == SIGMOID:
        return math.tanh(base)
    power, degree = 1.0, setting.degree
    while degree:
        power *= base if degree & 1 else 1.0
        base *= base
        degree >>= 1
    return power
