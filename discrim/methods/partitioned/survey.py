"""The pass that finds the levels and classes, counts the rows and checks them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Ints
from discrim.errors import FormulaError, collected_warnings
from discrim.formula.blueprint import as_response
from discrim.formula.design import without_response
from discrim.formula.evaluation import Evaluator, Memory
from discrim.formula.nodes import Node
from discrim.formula.subset import condition, rows_where
from discrim.frames.columns import Column, Factor, as_factor, is_missing
from discrim.frames.partitioned import PartitionedTable, refuse
from discrim.frames.table import Table
from discrim.methods.analysis import Analysis
from discrim.methods.partitioned.reader import Selection
from discrim.methods.partitioned.witnesses import Witnesses

# The value of these in a row can depend on which values the other rows have.
_MAKE_LEVELS = {
    "factor", "as.factor", "ordered", "as.character", "droplevels", "relevel", "interaction",
}  # fmt: skip

# A grouping of the witnesses is named by one of these and by an expression's label, or "".
CHOSEN, USED, CLASS, LEVEL, PRESENT = "chosen", "used", "class", "level", "present"


class _NothingLearnt(dict[str, Any]):
    """In place of `Memory.calls`, refuses each call that would learn from the rows."""

    def __contains__(self, label: object) -> bool:
        refuse(
            f"{label}, which learns from all the rows,",
            "Make the column in Dask first, or write the constants out, as in I((x - 50) / 10), "
            "poly(x, 2, raw = TRUE) or cut(x, c(0, 5, 10)).",
        )


def survey(analysis: Analysis, table: PartitionedTable) -> tuple[Selection, Witnesses]:
    """How to evaluate any partition, and the witnesses of all of them."""
    with collected_warnings():  # the design of the witnesses gives them
        expansion = analysis.formula.expanded(analysis._dot_columns(analysis.table))
        expansion = without_response(expansion, analysis.formula)
    subset = None if analysis.subset_text is None else condition(analysis.subset_text)
    fail = analysis.na_action == "fail"
    selection = Selection(
        analysis.formula, expansion, subset, analysis.weights_column, fail, Memory()
    )
    for node in (*selection.nodes, *expansion.removed.values()):
        Evaluator(table).check_names(node)
    frame, early = table.without_rows(selection.columns), None
    makers = _level_makers(selection.nodes, table)
    if makers or _has_unknown_kinds(frame, selection.nodes):
        early = table.total(partial(_level_witnesses, makers), selection.columns)
        frame = early.typed_frame()
    selection = replace(
        selection,
        expansion=expansion._replace(removed={}),
        memory=_memory(selection, analysis.subset_text, Table(frame)),
    )
    found = table.total(partial(_row_witnesses, selection), selection.columns)
    return selection, found if early is None else found + early


def _level_makers(nodes: list[Node], table: Table) -> list[Node]:
    """The calls that make levels, and their arguments that are not constants."""
    calls = (n for node in nodes for n in node.walk() if n.kind == "call")
    found = (n for call in calls if call.value in _MAKE_LEVELS for n in (call, *call.parts))
    return [node for node in found if any(name in table for name in node.names())]


def _has_unknown_kinds(frame: pd.DataFrame, nodes: list[Node]) -> bool:
    """Whether the types that Dask declares are too little to evaluate the expressions by."""
    from dask.dataframe.utils import has_known_categories

    computed = {name for node in nodes if node.kind != "name" for name in node.names()}
    return any(
        (column.cat.ordered or str(name) in computed) and not has_known_categories(column)
        if isinstance(column.dtype, pd.CategoricalDtype)
        else column.dtype == object
        for name, column in frame.items()
    )


def _level_witnesses(makers: list[Node], frame: pd.DataFrame) -> Witnesses:
    table, every = Table(frame), np.arange(len(frame))
    groupings = {(PRESENT, n): _together(every[~is_missing(table[n])]) for n in table.names}
    for node in makers:
        # relevel(), say, fails where its level is absent. A true mistake shows on the witnesses.
        with suppress(FormulaError), np.errstate(all="ignore"):
            value = as_response(Evaluator(table).variable(node))
            if isinstance(value, Factor) or value.ndim == 1:
                groupings[LEVEL, node.label()] = as_factor(value), every
    return Witnesses.of(frame, groupings)


def _memory(selection: Selection, subset: str | None, table: Table) -> Memory:
    """What every partition must know to evaluate the expressions alike."""
    evaluator = Evaluator(table)
    evaluator.memory.calls = _NothingLearnt()
    with np.errstate(all="ignore"):
        for node in selection.nodes:
            evaluator.variable(node)
    if subset is not None:
        rows_where(subset, table)
    return replace(evaluator.memory, calls={})


def _row_witnesses(selection: Selection, frame: pd.DataFrame) -> Witnesses:
    _, values, weights, missing, chosen, used = selection.evaluate(frame)
    response = selection.formula.response_label
    groupings = {
        (PRESENT, ""): _together(np.arange(len(frame))),
        (CHOSEN, ""): _together(chosen),
        (USED, ""): _together(used),
        (CLASS, response): (_response_groups(as_response(values[response])[used]), used),
    }
    for label, value in values.items():
        if isinstance(value, Factor) and label != response:
            groupings[USED, label] = value[used], used
    if not len(used):  # enough to say why, should no partition have any
        for label in (*values, *missing):
            present = chosen[~missing[label][chosen]] if label in missing else chosen
            groupings[CHOSEN, label] = _together(present)
    return Witnesses.of(frame, groupings, weights)


def _response_groups(values: Column) -> Factor:
    """The classes. Counts and fractions are grouped only by whether they are in range."""
    if isinstance(values, Factor):
        return values
    if values.ndim == 2:
        return as_factor(np.where((values < 0).any(axis=1), 1.0, 0.0))
    whole = np.floor(values)
    return as_factor(np.where(values == whole, values, whole.clip(-1, 1) + 0.5))


def _together(rows: Ints) -> tuple[Factor, Ints]:
    return Factor(np.zeros_like(rows), ("",), ("",)), rows
