"""Functions that turn a column into constants, which are learnt once and then remembered."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from discrim.arrays import Floats
from discrim.formula.values import ArgumentError, Call, Value, finite, flag, numbers, observed


def long_sum(x: Any) -> Any:
    """A sum with R's bits: from left to right, in the platform's long double."""
    return np.add.accumulate(x, dtype=np.longdouble)[-1]


def quantiles(x: Floats, probabilities: Floats) -> Floats:
    """R's default quantiles, type 7 of Hyndman and Fan (1996), rounded as R rounds them."""
    x, position = np.sort(x), 1 + (len(x) - 1) * probabilities
    below, above = x[np.floor(position).astype(int) - 1], x[np.ceil(position).astype(int) - 1]
    share = position % 1
    return np.where(below == above, below, (1 - share) * below + share * above)


def _mean(x: Floats) -> float:
    rough = long_sum(x) / len(x)
    return float(rough + long_sum(x.astype(np.longdouble) - rough) / len(x))


def _variance(x: Floats) -> float:
    return float(long_sum((x.astype(np.longdouble) - _mean(x)) ** 2) / (len(x) - 1))


def _complete(x: Value, na_rm: Value) -> Floats:
    values = numbers(x)
    if not flag(na_rm, "na.rm") and np.isnan(values).any():
        raise ArgumentError("Some values are missing, so the result is too. Add na.rm = TRUE.")
    return observed(values)


def _summary(
    statistic: Callable[[Floats], Any], call: Call, x: Value, *, na_rm: Value = (False,)
) -> Value:
    return call.learnt(lambda: (float(statistic(_complete(x, na_rm))),))


def _quantile(
    call: Call, x: Value, probs: Value = (0.0, 0.25, 0.5, 0.75, 1.0), na_rm: Value = (False,)
) -> Value:
    probabilities = finite(probs, "probs")
    if (np.abs(probabilities - 0.5) > 0.5).any():
        raise ArgumentError("probs must lie between 0 and 1.")
    return call.learnt(lambda: tuple(quantiles(_complete(x, na_rm), probabilities).tolist()))


_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "mean": _mean,
    "median": np.median,
    "sd": lambda x: np.sqrt(_variance(x)),
    "var": _variance,
    "min": np.min,
    "max": np.max,
    "sum": long_sum,
    "IQR": lambda x: np.ptp(quantiles(x, np.array([0.25, 0.75]))),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_summary, statistic) for name, statistic in _STATISTICS.items()},
    "quantile": _quantile,
}
