"""R's arithmetic, comparisons and logic, in which a missing value gives a missing result."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from discrim.arrays import Floats
from discrim.errors import listed
from discrim.formula.limits import MOST_VALUES
from discrim.formula.values import (
    ArgumentError,
    Value,
    as_constants,
    column,
    constants,
    finite,
    holds_labels,
    numbers,
    single,
    texts,
)
from discrim.frames.columns import Column, Factor, as_factor, is_missing, logical, recoded

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda x, y: x * x if y.shape == (1,) and y[0] == 2 else np.power(x, y),
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def elementwise(function: Callable[..., Column], *values: Value) -> Value:
    """Apply a function of numbers row by row. Constants alone give constants."""
    arrays = [numbers(value) for value in values]
    if all(isinstance(value, tuple) for value in values):
        if len({len(array) for array in arrays} - {1}) > 1:
            raise ArgumentError("These lists of constants differ in length.")
        return as_constants(function(*arrays))
    for value in values:
        if isinstance(value, tuple):
            single(value, "What is combined with a column (use %in% to test for several values)")
    return function(*arrays)


def prefix(sign: str, value: Value) -> Value:
    """``-x``, ``+x`` or ``!x``."""
    if sign == "!":
        return elementwise(lambda x: logical(x == 0, np.isnan(x)), value)
    return elementwise(np.negative if sign == "-" else np.positive, value)


def infix(sign: str, left: Value, right: Value, rows: int) -> Value:
    """``left sign right``."""
    if sign in ARITHMETIC:
        return elementwise(ARITHMETIC[sign], left, right)
    if sign in ("&", "|"):
        return elementwise(_both if sign == "&" else _either, left, right)
    if sign == ":":
        return sequence(left, right)
    if sign == "%in%":
        return _among(column(left, rows), right)
    if holds_labels(left) or holds_labels(right):
        left, right = _ranked(sign, left, right, rows)
    compare = _COMPARISONS[sign]
    return elementwise(lambda x, y: logical(compare(x, y), np.isnan(x) | np.isnan(y)), left, right)


def sequence(first: Value, last: Value, by: Value | None = None) -> tuple[float, ...]:
    """``first:last``, or ``seq`` with a step."""
    start, stop = (single(tuple(finite(end, "An end")), "An end") for end in (first, last))
    step = np.copysign(1, stop - start) if by is None else single(tuple(finite(by, "by")), "by")
    steps = (stop - start) / step + 1e-10
    if not 0 <= steps < MOST_VALUES:
        raise ArgumentError(f"A sequence must reach its end within {MOST_VALUES:,} values.")
    values = start + step * np.arange(int(steps) + 1)
    return tuple(values.clip(min(start, stop), max(start, stop)).tolist())


def _both(x: Floats, y: Floats) -> Factor:
    false = (x == 0) | (y == 0)
    return logical(~false, ~false & (np.isnan(x) | np.isnan(y)))


def _either(x: Floats, y: Floats) -> Factor:
    true = (np.abs(x) > 0) | (np.abs(y) > 0)
    return logical(true, ~true & (np.isnan(x) | np.isnan(y)))


def _among(values: Column, choices: Value) -> Factor:
    items = constants(choices, "The right side of %in%")
    if holds_labels(values) or holds_labels(items):
        factor, wanted = as_factor(values), set(texts(items, "choices"))
        found = recoded(factor.codes, [level in wanted for level in factor.levels]) == 1
    else:
        found = np.isin(numbers(values), numbers(items))
    return logical(found | is_missing(values) if None in items else found)


def _ranked(sign: str, left: Value, right: Value, rows: int) -> tuple[Floats, Floats]:
    """Both sides as positions in one list of labels, which can be compared as numbers."""
    sides = [as_factor(column(side, rows)) for side in (left, right)]
    labels = list(dict.fromkeys(sides[0].levels + sides[1].levels))
    if sign not in ("==", "!="):
        ordered = [side.levels for side in sides if side.ordered]
        if not ordered:
            raise ArgumentError(f"{sign} needs numbers on both sides, or an ordered factor.")
        if len(labels) > len(ordered[0]):
            raise ArgumentError(f"Both sides must be among the levels {listed(ordered[0])}.")
        labels = list(ordered[0])
    first, second = (side.codes_in(tuple(labels))[0] for side in sides)
    return np.where(first < 0, np.nan, first), np.where(second < 0, np.nan, second)
