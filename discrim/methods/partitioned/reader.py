"""How one partition becomes rows of the design."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, Mask
from discrim.formula import gaps
from discrim.formula.blueprint import Blueprint, as_response
from discrim.formula.design import evaluated
from discrim.formula.evaluation import Evaluator, Memory
from discrim.formula.nodes import Node
from discrim.formula.parsed import Formula
from discrim.formula.terms import Expansion
from discrim.frames.columns import as_factor
from discrim.frames.table import Table
from discrim.methods.arguments import read_weights
from discrim.methods.classes import Classes
from discrim.methods.response import match_response
from discrim.methods.training import Training
from discrim.solvers.binomial import RepeatedCounts
from discrim.solvers.blocks import Rows

# A factor's columns can make a design far larger than its partition, so it is built in pieces.
_CELLS_A_PIECE = 1 << 22


class Evaluated(NamedTuple):
    """The variables on all rows of a frame, with the rows in the subset and those that are used."""

    table: Table
    values: dict[str, Any]
    weights: Floats | None
    missing: dict[str, Mask]
    chosen: Ints
    used: Ints


@dataclass(frozen=True, eq=False)
class Selection:
    """Chooses a partition's rows as `build_design` would, but is content to find none."""

    formula: Formula
    expansion: Expansion
    subset: Node | None
    weights_column: str | None
    fail_on_missing: bool
    memory: Memory

    @property
    def nodes(self) -> list[Node]:
        """Every expression that is evaluated."""
        terms = *self.expansion.variables.values(), *self.expansion.offsets.values()
        return [self.formula.response, *terms, *filter(None, [self.subset])]

    @property
    def columns(self) -> list[str]:
        """The columns to read."""
        names = [name for node in self.nodes for name in node.names()]
        return names if self.weights_column is None else [*names, self.weights_column]

    def evaluate(self, frame: pd.DataFrame) -> Evaluated:
        """Evaluate and check the variables."""
        table = Table(frame)
        evaluator = Evaluator(table, self.memory)
        weights = read_weights(self.weights_column, table)
        with np.errstate(all="ignore"):
            chosen = np.arange(len(table))
            if self.subset is not None:
                chosen = np.flatnonzero(
                    as_factor(as_response(evaluator.variable(self.subset))).codes == 1
                )
            evaluator.notes_undefined = True
            values, undefined = evaluated(self.formula, self.expansion, evaluator)
            missing = gaps.find_gaps(values, len(table))
        gaps.refuse_undefined(undefined, missing, chosen, table)
        needed = missing if weights is None else {"weights": np.isnan(weights), **missing}
        if self.fail_on_missing:
            gaps.refuse_missing(needed, chosen, table)
        used = chosen[~np.any(list(needed.values()), axis=0)[chosen]] if needed else chosen
        for label in missing:
            gaps.refuse_infinite(label, values[label], used, table)
        return Evaluated(table, values, weights, needed, chosen, used)

    def rows_used(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The part of a partition that is fitted."""
        return frame.take(self.evaluate(frame).used)


@dataclass(frozen=True, eq=False)
class Reader:
    """Builds every partition's design from one blueprint. `as_cases` is for `Training.cases`."""

    selection: Selection
    blueprint: Blueprint
    classes: Classes
    is_counts: bool
    as_cases: bool = False

    def pieces(self, frame: pd.DataFrame) -> Iterator[Rows]:
        """The rows used, in order, and never none at a time."""
        width = len(self.blueprint.columns) + 1
        length = max(_CELLS_A_PIECE // width, 4 * width)
        for start in range(0, len(frame), length):
            piece = frame.iloc[start : start + length]
            found = self.selection.evaluate(piece)
            if len(found.used):
                yield self._rows(found)

    def _rows(self, found: Evaluated) -> Rows:
        used, blueprint = found.used, self.blueprint
        rows = None if len(used) == len(found.table) else used
        with np.errstate(all="ignore"):
            x, offset = blueprint.built(found.values, rows, found.table)
        values = as_response(found.values[blueprint.formula.response_label])[used]
        weights = None if found.weights is None else found.weights[used]
        y = match_response(self.classes, values, weights, self.is_counts)
        training = Training(
            blueprint, x, offset, self.classes, y.codes, y.weights, used, 0, y.proportions
        )
        if self.as_cases:
            return training.cases(weighted=True)
        if weights is not None and isinstance(values, np.ndarray) and values.ndim == 2:
            return RepeatedCounts(x, y.proportions, y.weights, offset, values.sum(axis=1))
        return training.source
