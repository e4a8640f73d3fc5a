"""What an expression can be worth, and the conversions that functions need.

A value is a column (numbers or a factor), a `Basis` of several columns, or a tuple of constants.
Constants are kept apart from columns so that nothing is ever recycled along the rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from discrim.arrays import Floats
from discrim.frames.columns import Column, Factor, is_missing, logical
from discrim.frames.labels import label_text

Learnt = TypeVar("Learnt")


@dataclass(frozen=True, eq=False)
class Basis:
    """Several columns, one in each row of `values`, and the endings of their names."""

    values: Floats
    suffixes: tuple[str, ...]


Value: TypeAlias = Column | Basis | tuple[Any, ...]


class ArgumentError(Exception):
    """A function cannot use its arguments. The evaluator adds the caret."""


class Call(NamedTuple):
    """What a function knows of the call that it serves."""

    label: str
    rows: int
    memory: dict[str, Any]
    levels: dict[str, tuple[str, ...]]

    def learnt(self, learn: Callable[[], Learnt]) -> Learnt:
        """What `learn` returned on the training data."""
        if self.label not in self.memory:
            self.memory[self.label] = learn()
        found: Learnt = self.memory[self.label]
        return found

    def known_levels(self, factor: Factor) -> tuple[str, ...]:
        """The factor's levels in training or, inside resampling, in the whole data."""
        return self.levels.setdefault(self.label, factor.levels)


def holds_labels(value: Value) -> bool:
    """Whether a value is text or a factor, which arithmetic cannot use."""
    if isinstance(value, tuple):
        return any(isinstance(item, str) for item in value)
    return isinstance(value, Factor) and value.origin != "logical"


def numbers(value: Value) -> Floats:
    """A value as one vector of numbers, with TRUE as 1."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Basis):
        if len(value.values) > 1:
            raise ArgumentError("This needs one column of numbers, but is given several.")
        return np.asarray(value.values[0])
    if holds_labels(value):
        raise ArgumentError("This needs numbers, but is given labels.")
    if isinstance(value, Factor):
        return np.where(value.codes < 0, np.nan, value.codes)
    return np.array(value, dtype=np.float64)


def column(value: Value, rows: int) -> Column:
    """A value as one column. A single constant is repeated."""
    if not isinstance(value, tuple):
        return value if isinstance(value, Factor) else numbers(value)
    item = single(value, "What is combined with a column")
    if isinstance(item, str):
        return Factor(np.zeros(rows, dtype=np.intp), (item,), (item,), "text")
    if item is None or isinstance(item, bool):
        return logical(np.full(rows, bool(item)), np.full(rows, item is None))
    return np.full(rows, item)


def as_constants(values: Column) -> tuple[Any, ...]:
    """A vector computed from constants alone, as constants again."""
    if isinstance(values, Factor):
        return tuple(values.labels[code] if code >= 0 else None for code in values.codes)
    return tuple(values.tolist())


def constants(value: Value, name: str) -> tuple[Any, ...]:
    """An argument that must not be a column."""
    if not isinstance(value, tuple):
        raise ArgumentError(f"{name} must be constant, not a column.")
    return value


def texts(value: Value, name: str) -> tuple[str, ...]:
    """Constants as the levels that they would name."""
    return tuple(label_text(item) for item in constants(value, name) if item is not None)


def single(value: Value, name: str) -> Any:
    """An argument that must be one constant."""
    items = constants(value, name)
    if len(items) != 1:
        raise ArgumentError(f"{name} must be one value, not {len(items):,}.")
    return items[0]


def flag(value: Value, name: str) -> bool:
    """An argument that must be TRUE or FALSE."""
    item = single(value, name)
    if item not in (True, False):
        raise ArgumentError(f"{name} must be TRUE or FALSE.")
    return bool(item)


def whole(value: Value, name: str, least: int, most: int) -> int:
    """An argument that must be a whole number within bounds."""
    item = single(value, name)
    if not isinstance(item, float) or not item.is_integer() or not least <= item <= most:
        raise ArgumentError(f"{name} must be a whole number from {least:,} to {most:,}.")
    return int(item)


def finite(value: Value, name: str) -> Floats:
    """An argument that must be finite constants."""
    values = numbers(constants(value, name))
    if not np.isfinite(values).all():
        raise ArgumentError(f"{name} must be finite numbers.")
    return values


def observed(values: Floats) -> Floats:
    """The values that are not missing, for a function to learn from."""
    present = values[~is_missing(values)]
    if not len(present) or np.isinf(present).any():
        found = "an infinite value" if len(present) else "no values"
        raise ArgumentError(f"This learns from all rows of the data, and finds {found} there.")
    return present
