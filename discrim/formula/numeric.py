"""Functions that work on numbers row by row, and those that make constants."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import listed
from discrim.formula.limits import MOST_VALUES
from discrim.formula.operators import elementwise, sequence
from discrim.formula.values import (
    ArgumentError,
    Basis,
    Call,
    Value,
    column,
    constants,
    flag,
    holds_labels,
    numbers,
    whole,
)
from discrim.frames.columns import Factor, is_missing, logical

_SAME_IN_NUMPY = "abs sqrt exp expm1 log2 log10 log1p sign floor trunc sin cos tan sinh cosh tanh"
_MATHEMATICS = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _SAME_IN_NUMPY.split()[-6:]},
    "ceiling": np.ceil,
    "plogis": lambda x: 1 / (1 + np.exp(-x)),
    "qlogis": lambda x: np.log(x / (1 - x)),
}
# These give NaN outside their domain, which must not pass for a missing value.
PARTIAL_FUNCTIONS = {*_MATHEMATICS, "log", "scale"}


def _mathematical(function: Callable[[Floats], Floats], call: Call, x: Value) -> Value:
    return elementwise(function, x)


def _identity(call: Call, x: Value) -> Value:
    return x


def _log(call: Call, x: Value, base: Value | None = None) -> Value:
    if base is None:
        return elementwise(np.log, x)
    if isinstance(base, tuple) and base in ((2,), (10,)):
        return elementwise(np.log2 if base == (2,) else np.log10, x)
    return elementwise(lambda x, base: np.log(x) / np.log(base), x, base)


def _round(call: Call, x: Value, digits: Value = (0.0,)) -> Value:
    places = whole(digits, "digits", -15, 15)

    def nearer(x: Floats) -> Floats:
        # R compares the two candidates as doubles, and takes the even one only on an exact tie.
        power = 10.0**places
        below = np.floor(x * power)
        down, up = below / power, np.ceil(x * power) / power
        lower = (x - down < up - x) | ((x - down == up - x) & (below % 2 == 0))
        return np.where(np.abs(below) < 1e15, np.where(lower, down, up), x)

    return elementwise(nearer if places else np.rint, x)


def _parallel(pair: tuple[Any, Any], call: Call, *x: Value, na_rm: Value = (False,)) -> Value:
    return elementwise(lambda *arrays: reduce(pair[flag(na_rm, "na.rm")], arrays), *x)


def _as_numeric(call: Call, x: Value) -> Value:
    if not isinstance(x, Factor) or not holds_labels(x):
        return elementwise(np.positive, x)
    if x.origin == "text":
        parsed = pd.to_numeric(pd.Series(x.levels, dtype=object), errors="coerce").to_numpy(float)
        odd = np.isnan(parsed) & (x.counts() > 0)
        if odd.any():
            raise ArgumentError(
                f"The text {x.levels[odd.argmax()]!r} is not a number. Correct it, or for the "
                "numbers of the levels write as.numeric(factor(x))."
            )
        return np.append(parsed, np.nan)[x.codes]
    codes, unseen = x.codes_in(call.known_levels(x))
    if unseen:
        raise ArgumentError(f"The training data did not have the level {listed(unseen)}.")
    return np.where(codes < 0, np.nan, codes + 1)


def _as_integer(call: Call, x: Value) -> Value:
    return elementwise(np.trunc, _as_numeric(call, x))


def _is_na(call: Call, x: Value) -> Value:
    return logical(is_missing(column(x, call.rows)))


def _offset(call: Call, object_: Value) -> Value:
    return numbers(column(object_, call.rows))


def _cbind(call: Call, *columns: Value) -> Value:
    values = np.array([numbers(column(part, call.rows)) for part in columns])
    return Basis(values, ("",) * len(columns))


def _concatenate(call: Call, *values: Value) -> Value:
    parts = [constants(value, "Each part of c()") for value in values]
    if sum(map(len, parts)) > MOST_VALUES:
        raise ArgumentError(f"A list of constants can hold at most {MOST_VALUES:,} values.")
    return tuple(item for part in parts for item in part)


def _seq(call: Call, from_: Value, to: Value, by: Value | None = None) -> Value:
    return sequence(from_, to, by)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": _identity,
    "log": _log,
    **{name: partial(_mathematical, function) for name, function in _MATHEMATICS.items()},
    "round": _round,
    "pmin": partial(_parallel, (np.minimum, np.fmin)),
    "pmax": partial(_parallel, (np.maximum, np.fmax)),
    "as.numeric": _as_numeric,
    "as.integer": _as_integer,
    "is.na": _is_na,
    "offset": _offset,
    "cbind": _cbind,
    "c": _concatenate,
    "seq": _seq,
}
