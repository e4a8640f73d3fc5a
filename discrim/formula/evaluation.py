"""Expressions to values, remembering whatever was learnt from the training data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from discrim.arrays import Mask
from discrim.errors import DiscrimError, listed, suggestion
from discrim.formula.functions import matched
from discrim.formula.limits import MOST_CONSTANTS
from discrim.formula.nodes import Node
from discrim.formula.numeric import PARTIAL_FUNCTIONS
from discrim.formula.operators import infix, prefix
from discrim.formula.values import ArgumentError, Basis, Call, Value, numbers
from discrim.frames.checks import refuse_text_measurement
from discrim.frames.columns import Column, Factor, as_factor, is_missing, logical
from discrim.frames.table import Table

Undefined: TypeAlias = list[tuple[Node, Mask]]

BUILT_IN = {"T": True, "F": False, "pi": np.pi}
# In R these treat text and factors differently, and a column of text could be meant as either.
_OTHER_FOR_FACTORS = {"as.numeric", "as.integer", "ifelse"}


@dataclass(eq=False)
class Memory:
    """What training taught, so that a row's value never depends on other new rows.

    `columns` and `factors` hold factors without rows, for their levels; None stands for numbers.
    `levels` and `calls` hold what functions keep through `Call`.
    """

    columns: dict[str, Factor | None] = field(default_factory=dict)
    factors: dict[str, Factor] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    calls: dict[str, Any] = field(default_factory=dict)


class Evaluator:
    """Evaluates on one table: learning, or repeating what `memory` holds.

    `undefined` gathers the rows at which a function, such as the log of a negative number, had no
    value. Callers silence numpy's own warnings of that.
    """

    def __init__(
        self, table: Table, memory: Memory | None = None, levels_from: Memory | None = None
    ) -> None:
        self.table, self.memory, self._learning = table, memory or Memory(), memory is None
        self._fixed_factors = levels_from.factors if levels_from else {}
        if levels_from:
            self.memory.levels.update(levels_from.levels)
        self._constants = 0
        self.notes_undefined = self._learning
        self.undefined: Undefined = []

    def variable(self, node: Node) -> Column | Basis:
        """The value of an expression that must differ from row to row."""
        value = self._name(node) if node.kind == "name" else self._value(node)
        if isinstance(value, tuple):
            raise node.span.error("This is a constant, but a column of the data is needed here.")
        return value

    def check_names(self, tree: Node) -> None:
        """Refuse a name that is not a column, without reading any."""
        for node in tree.walk():
            if node.kind == "name" and node.value not in self.table and node.value not in BUILT_IN:
                raise self._absent(node)

    def _value(self, node: Node) -> Value:
        value = self._computed(node)
        if isinstance(value, tuple):
            self._constants += len(value)
            if self._constants > MOST_CONSTANTS:
                raise node.span.error(f"The limit of {MOST_CONSTANTS:,} constants is passed here.")
        return value

    def _computed(self, node: Node) -> Value:
        try:
            match node.kind:
                case "name":
                    return self._name(node)
                case "constant" | "contrast":
                    return (node.value,)
                case "group":
                    return self._value(node.parts[0])
                case "prefix":
                    return prefix(node.value, self._value(node.parts[0]))
                case "chain":
                    return self._chain(node)
                case "call":
                    return self._call(node)
        except ArgumentError as error:
            self._explain_text(node)
            raise node.span.error(str(error)) from None
        raise node.span.error("A '.' can stand only among the terms to the right of ~.")

    def _name(self, node: Node) -> Value:
        name = node.value
        if name in BUILT_IN and name not in (self.table if self._learning else self.memory.columns):
            return (BUILT_IN[name],)
        if name not in self.table:
            raise self._absent(node)
        values = self.table[name]
        if self._learning:
            self.memory.columns[name] = (
                _without_rows(values) if isinstance(values, Factor) else None
            )
            return values
        return _as_in_training(name, values, self.memory.columns[name])

    def _chain(self, node: Node) -> Value:
        left = self._value(node.parts[0])
        for sign, part in zip(node.value, node.parts[1:], strict=True):
            operands = left, self._value(part)
            left = infix(sign, *operands, len(self.table))
            self._note_undefined(node, left, operands)
        return left

    def _call(self, node: Node) -> Value:
        function, unnamed, named = matched(node)
        call = Call(node.code(), len(self.table), self.memory.calls, self.memory.levels)
        rest = [self._value(part) for part in unnamed]
        arguments = {name: self._value(part) for name, part in named.items()}
        if node.value in _OTHER_FOR_FACTORS:
            self._refuse_text_columns(node)
        value: Value = function(call, *rest, **arguments)
        if node.value in PARTIAL_FUNCTIONS:
            self._note_undefined(node, value, tuple(arguments.values()))
        return self._with_known_levels(call.label, value) if isinstance(value, Factor) else value

    def _with_known_levels(self, label: str, value: Factor) -> Factor:
        if not self._learning:
            return _with_levels_of(label, self.memory.factors[label], value)
        fixed = self._fixed_factors.get(label)
        # The bins of cut(x, 3) are learnt afresh, and then have other names.
        if fixed is not None and set(fixed.levels).issuperset(value.levels):
            value = _with_levels_of(label, fixed, value)
        self.memory.factors[label] = _without_rows(value)
        return value

    def _note_undefined(self, node: Node, result: Value, operands: tuple[Value, ...]) -> None:
        if not self.notes_undefined or not isinstance(result, np.ndarray):
            return
        if (rows := np.isnan(result)).any():
            for operand in operands:
                rows &= ~np.isnan(numbers(operand))
            self.undefined.append((node, rows))

    def _refuse_text_columns(self, call: Node) -> None:
        for part in call.parts:
            inner = part
            while inner.kind == "group" or (inner.kind, inner.value) == ("call", "I"):
                inner = inner.parts[0]
            known = self.memory.columns.get(inner.value) if inner.kind == "name" else None
            if known is not None and known.origin == "text":
                raise part.span.error(
                    f"Column {inner.value!r} is text. Write as.character({inner.code()}) for the "
                    f"text itself, or factor({inner.code()}) for its levels."
                )

    def _explain_text(self, node: Node) -> None:
        for part in node.parts:
            if part.kind == "name" and self.memory.columns.get(part.value) is not None:
                refuse_text_measurement(part.value, as_factor(self.table[part.value]))

    def _absent(self, node: Node) -> DiscrimError:
        hint = suggestion(node.value, self.table.names)
        data = "data" if self._learning else "new data"
        return node.span.error(f"The {data} has no column {node.value[:200]!r}. {hint}")


def _without_rows(factor: Factor) -> Factor:
    return Factor(np.empty(0, np.intp), factor.levels, factor.labels, factor.origin, factor.ordered)


def _as_in_training(name: str, values: Column, known: Factor | None) -> Column:
    if known is None:
        if not isinstance(values, Factor):
            return values
        if is_missing(values).all():
            return np.full(len(values), np.nan)
        raise DiscrimError(
            f"Column {name!r} held numbers in training, but now has labels such as "
            f"{values.levels[values.codes.max()]!r}. Convert it with pandas.to_numeric."
        )
    if known.origin == "logical" and not isinstance(values, Factor):
        missing = np.isnan(values)
        if np.isin(values[~missing], (0, 1)).all():
            return logical(values == 1, missing)
    return _with_levels_of(name, known, as_factor(values))


def _with_levels_of(name: str, known: Factor, factor: Factor) -> Factor:
    """The factor with the known levels first, in their order, and then any new ones."""
    codes, unseen = factor.codes_in(known.levels)
    if unseen and (known.ordered or known.origin == "logical"):
        raise unseen_levels(name, unseen, known.levels)
    if unseen:
        known = replace(known, levels=(*known.levels, *unseen), labels=(*known.labels, *unseen))
        codes = factor.codes_in(known.levels)[0]
    return Factor(codes, known.levels, known.labels, known.origin, known.ordered)


def unseen_levels(name: str, unseen: Any, known: tuple[str, ...]) -> DiscrimError:
    """The error for labels that the model has no estimate for."""
    return DiscrimError(
        f"{name!r} has the level {listed(unseen)}, which the training rows did not have. Their "
        f"levels are {listed(known)}. Correct the label, or make it missing."
    )
