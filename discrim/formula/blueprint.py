"""What a fit keeps of its formula: enough to build the same columns from any new rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.formula.evaluation import Evaluator, Memory, unseen_levels
from discrim.formula.gaps import find_gaps, refuse_infinite
from discrim.formula.layout import Term, Variable, column_names, filled, lay_out
from discrim.formula.nodes import Node
from discrim.formula.parsed import Formula
from discrim.formula.values import Basis
from discrim.frames.columns import Column, Factor
from discrim.frames.table import Table

_ROWS_WORTH_BORROWING = 10_000


@dataclass(frozen=True)
class Coding:
    """How a method wants its predictors.

    `intercept` "keep" follows the formula; "drop" codes factors likewise but has no column for it;
    "none" codes them as if the formula had ``- 1``. Without `expand`, each variable is one column,
    and a factor holds the numbers of its levels from 0; only then can missing values be kept.
    """

    intercept: Literal["keep", "drop", "none"]
    expand: bool = True
    keeps_unused_levels: bool = False
    keeps_missing: bool = False

    def has_constant(self, in_formula: bool) -> bool:
        """Whether factors are coded for a model with a constant."""
        return in_formula and self.intercept != "none"

    def has_intercept(self, in_formula: bool) -> bool:
        """Whether the design has a column for the intercept."""
        return in_formula and self.intercept == "keep" and self.expand


class Predictors(NamedTuple):
    """Rows of a design matrix, with their offset if the formula has one."""

    x: Floats
    offset: Floats | None


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The terms, levels and learnt transforms of a design. It holds no rows of data.

    `has_intercept` says that the first column is the intercept, and `formula_intercept` that the
    formula asks for one. `contrasts` holds the user's choices, each R's name for it or a matrix
    with its column names. `removed_columns` are named in the formula only to be removed.
    """

    formula: Formula
    coding: Coding
    terms: tuple[Term, ...]
    variables: Mapping[str, Variable]
    offsets: Mapping[str, Node]
    formula_intercept: bool
    contrasts: Mapping[str, str | tuple[Floats, tuple[str, ...]]]
    removed_columns: tuple[str, ...]
    memory: Memory

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.coding.has_intercept(self.formula_intercept)

    @property
    def response_name(self) -> str:
        """The response's column, or its expression."""
        response = self.formula.response
        return str(response.value) if response.kind == "name" else response.label()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """R's names for the columns of the design."""
        names = (name for term in self.terms for name in column_names(term, self.variables))
        return ("(Intercept)",) * self.has_intercept + tuple(names)

    @property
    def assign(self) -> Ints:
        """The term of each column, counted from 1, with 0 for the intercept."""
        widths = [term.columns.stop - term.columns.start for term in self.terms]
        return np.repeat(np.arange(len(widths) + 1), [int(self.has_intercept), *widths])

    @cached_property
    def data_columns(self) -> tuple[str, ...]:
        """The columns of the data that the predictors and offsets read."""
        names = (name for node in self._nodes.values() for name in node.names())
        return tuple(name for name in dict.fromkeys(names) if name in self.memory.columns)

    @property
    def learns(self) -> bool:
        """Whether any values depend on the training rows, as those of ``scale(x)`` do."""
        return bool(self.memory.calls)

    def columns_of(self, labels: Collection[str]) -> Ints | None:
        """The columns of the model with only these terms, or None if R would code it otherwise.

        That happens when a term goes that another's contrasts relied on, as ``a`` in ``a + a:b``.
        """
        wanted = set(labels)
        kept = [term for term in self.terms if term.label in wanted]
        constant = self.coding.has_constant(self.formula_intercept)
        alone = lay_out([term.variables for term in kept], self.variables, constant)
        columns = [0] * self.has_intercept
        for here, there in zip(kept, alone, strict=True):
            columns += range(here.columns.start, here.columns.stop)
            if len(columns) - self.has_intercept != there.columns.stop:
                return None
        return np.array(columns, dtype=np.intp)

    def predictors(self, table: Table) -> tuple[Predictors, Mask]:
        """The design of those new rows that can be predicted, and which rows they are."""
        evaluator = Evaluator(table, self.memory)
        usable, rows = np.ones(len(table), dtype=bool), None
        with np.errstate(all="ignore"):
            values = {label: evaluator.variable(node) for label, node in self._nodes.items()}
            gaps = find_gaps(values, len(table))
            for label, missing in gaps.items():
                refuse_infinite(label, values[label], None, table)
                if not self.coding.keeps_missing or label in self.offsets:
                    usable &= ~missing
            if gaps and not usable.all():
                rows = np.flatnonzero(usable)
            return self.built(values, rows, table), usable

    def response(self, table: Table) -> Column:
        """The response of new rows: a column, or rows x columns for ``cbind``."""
        node = self.formula.response
        if node.kind == "name":
            return table[node.value]
        with np.errstate(all="ignore"):
            return as_response(Evaluator(table, self.memory).variable(node))

    def built(self, values: Mapping[str, Any], rows: Ints | None, table: Table) -> Predictors:
        """The design of `rows`, or of all the table's rows, from each variable's values."""
        arrays = {
            label: self._array(variable, values[label], rows)
            for label, variable in self.variables.items()
        }
        length, x = len(table), None
        if rows is None and length >= _ROWS_WORTH_BORROWING and self._is_plain_numbers:
            x = table.side_by_side([arrays[term.label] for term in self.terms])
        if x is None:
            count = length if rows is None else len(rows)
            x = filled(self.terms, self.has_intercept, arrays, rows, count)
        if not self.offsets:
            return Predictors(x, None)
        offset = reduce(np.add, (values[label] for label in self.offsets), np.zeros(length))
        return Predictors(x, offset if rows is None else offset[rows])

    @property
    def _is_plain_numbers(self) -> bool:
        """Whether each column of the design is a numeric column of the data, as it stands."""
        found = [self.variables.get(term.label) for term in self.terms]
        plain = all(v and v.levels is None and v.node.kind == "name" for v in found)
        return plain and bool(found) and not self.has_intercept

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        return {**{label: found.node for label, found in self.variables.items()}, **self.offsets}

    def _array(self, variable: Variable, value: Any, rows: Ints | None) -> Any:
        if variable.levels is None:
            return value.values if isinstance(value, Basis) else value
        codes, unseen = value.codes_in(variable.levels)
        if unseen and rows is not None:
            unseen = value[rows].codes_in(variable.levels)[1]
        if unseen:
            raise unseen_levels(variable.label, unseen, variable.levels)
        return codes if self.coding.expand else np.where(codes < 0, np.nan, codes)


def as_response(value: Column | Basis) -> Column:
    """A value as methods take a response."""
    if isinstance(value, np.ndarray | Factor):
        return value
    return value.values.T if len(value.values) > 1 else np.asarray(value.values[0])
