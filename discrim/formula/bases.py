"""Scaling, polynomials and splines. Each learns from the training rows, and extrapolates."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from discrim.arrays import Floats
from discrim.formula.limits import MOST_BASIS_COLUMNS, MOST_DEGREE, check_design_size
from discrim.formula.polynomials import Polynomials
from discrim.formula.summaries import long_sum, quantiles
from discrim.formula.values import (
    ArgumentError,
    Basis,
    Call,
    Value,
    column,
    finite,
    flag,
    numbers,
    observed,
    single,
    whole,
)

_MOST_POLY_VARIABLES = 4


def _scale(call: Call, x: Value, center: Value = (True,), scale: Value = (True,)) -> Value:
    values = _measurement(x, call)

    def learn() -> tuple[float, float]:
        present = observed(values)
        shift = _setting(center, "center", long_sum(present) / len(present), 0)
        squares = float(long_sum((present - shift) ** 2))
        # A constant column stays constant, for the method to report, rather than becoming NaN.
        spread = np.sqrt(squares / max(1, len(present) - 1)) or 1
        return shift, _setting(scale, "scale", spread, 1)

    shift, spread = call.learnt(learn)
    return (values - shift) / spread


def _setting(given: Value, name: str, if_true: float, if_false: float) -> float:
    item = single(given, name)
    if isinstance(item, bool):
        return float(if_true if item else if_false)
    return float(finite(given, name)[0])


def _poly(call: Call, *x: Value, degree: Value = (1.0,), raw: Value = (False,)) -> Value:
    if len(x) == 2 and isinstance(x[1], tuple):
        degree, x = x[1], x[:1]
    if len(x) > _MOST_POLY_VARIABLES:
        raise ArgumentError(f"poly() takes at most {_MOST_POLY_VARIABLES} variables.")
    highest = whole(degree, "degree", 1, MOST_DEGREE)
    columns = [_measurement(part, call) for part in x]
    every = product(range(highest + 1), repeat=len(columns))
    powers = [found[::-1] for found in every if 0 < sum(found) <= highest]
    _check_width(len(powers), call)
    if flag(raw, "raw"):
        tables = [values ** np.arange(1.0, highest + 1)[:, None] for values in columns]
    else:
        learnt = call.learnt(lambda: [_polynomials(values, highest) for values in columns])
        tables = [family.at(values) for family, values in zip(learnt, columns, strict=True)]
    basis = np.ones((len(powers), call.rows))
    for row, exponents in zip(basis, powers, strict=True):
        for table, exponent in zip(tables, exponents, strict=True):
            row *= table[exponent - 1] if exponent else 1
    return Basis(basis, tuple(".".join(map(str, exponents)) for exponents in powers))


def _polynomials(values: Floats, degree: int) -> Polynomials:
    present = observed(values)
    if (distinct := len(np.unique(present))) <= degree:
        raise ArgumentError(f"The degree must be below the number of different values, {distinct}.")
    family = Polynomials.over(present, degree)
    if not np.allclose((family.at(present) ** 2).sum(axis=1), 1):
        raise ArgumentError("This degree is too high to compute for these values. Lower it.")
    return family


def _bs(
    call: Call,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = (3.0,),
    intercept: Value = (False,),
    boundary_knots: Value | None = None,
) -> Value:
    values, power = _measurement(x, call), whole(degree, "degree", 1, MOST_DEGREE)
    first = 1 - flag(intercept, "intercept")
    sequence = call.learnt(
        lambda: _knot_sequence(values, df, knots, boundary_knots, power, power + 1 - first)
    )
    return _numbered(_b_splines(sequence, power, first, call)(values))


def _ns(
    call: Call,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value = (False,),
    boundary_knots: Value | None = None,
) -> Value:
    values, first = _measurement(x, call), 1 - flag(intercept, "intercept")
    sequence = call.learnt(lambda: _knot_sequence(values, df, knots, boundary_knots, 3, 2 - first))
    splines, ends = _b_splines(sequence, 3, first, call), sequence[[0, -1]]
    # Natural splines are the cubic ones with no curvature at the ends, and are straight beyond.
    # Adding 0.0 clears negative zeros, which would turn the reflections of the QR.
    natural = np.linalg.qr(splines(ends, nu=2).T + 0.0, mode="complete").Q[:, 2:]
    splines = type(splines)(sequence, splines.c @ natural, 3)
    inside = values.clip(*ends)
    return _numbered(splines(inside) + splines(inside, nu=1) * (values - inside)[:, None])


def _knot_sequence(
    values: Floats,
    df: Value | None,
    knots: Value | None,
    ends: Value | None,
    degree: int,
    free: int,
) -> Floats:
    """All knots, with the ends repeated. `free` is the number of columns with no inner knot."""
    present = observed(values)
    bounds = present if ends is None else finite(ends, "Boundary.knots")
    low, high = bounds.min(), bounds.max()
    if not 0 < high - low < np.inf or (ends is not None and len(bounds) != 2):
        raise ArgumentError("A spline needs values that vary, between two boundary knots.")
    inner = np.empty(0) if knots is None else np.sort(finite(knots, "knots"))
    if knots is None and df is not None:
        count = whole(df, "df", free, MOST_BASIS_COLUMNS) - free
        within = observed(present[(low <= present) & (present <= high)])
        inner = quantiles(within, np.linspace(0, 1, count + 2)[1:-1])
        # As in R, a knot that ties put on an end moves an eighth of the way to the next knot.
        if (inner > low).any() and (inner < high).any():
            inner[inner == low] += (inner[inner > low][0] - low) / 8
            inner[inner == high] -= (high - inner[inner < high][-1]) / 8
    if ((inner <= low) | (inner >= high)).any():
        raise ArgumentError(
            f"The knots must lie strictly between {low:g} and {high:g}. Choose others with knots=, "
            "or a smaller df."
        )
    return np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])


def _b_splines(sequence: Floats, degree: int, first: int, call: Call) -> Any:
    from scipy.interpolate import BSpline

    count = len(sequence) - degree - 1
    _check_width(count - degree, call)
    splines = BSpline(sequence, np.eye(count)[:, first:], degree)
    if not np.isfinite(splines(sequence, nu=min(degree, 2))).all():
        raise ArgumentError("These knots are too close together. Rescale the variable.")
    return splines


def _numbered(matrix: Floats) -> Basis:
    return Basis(matrix.T, tuple(str(at + 1) for at in range(matrix.shape[1])))


def _measurement(x: Value, call: Call) -> Floats:
    values = numbers(column(x, call.rows))
    if np.isinf(values).any():
        raise ArgumentError("This is given an infinite value. Correct it, or make it missing.")
    return values


def _check_width(columns: int, call: Call) -> None:
    if columns > MOST_BASIS_COLUMNS:
        raise ArgumentError(f"A polynomial or spline has at most {MOST_BASIS_COLUMNS} columns.")
    check_design_size(call.rows, columns, call.label)


FUNCTIONS: dict[str, Callable[..., Any]] = {"scale": _scale, "poly": _poly, "ns": _ns, "bs": _bs}
