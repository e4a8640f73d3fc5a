"""A formula and a table to a design matrix, as R's ``model.frame`` and ``model.matrix`` make it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError, warn
from discrim.formula.blueprint import Blueprint, Coding, as_response
from discrim.formula.evaluation import Evaluator, Undefined
from discrim.formula.gaps import (
    find_gaps,
    refuse_all_missing,
    refuse_infinite,
    refuse_missing,
    refuse_undefined,
    usable_rows,
)
from discrim.formula.layout import Variable, lay_out
from discrim.formula.limits import check_design_size
from discrim.formula.parsed import Formula
from discrim.formula.terms import Expansion
from discrim.formula.values import Basis
from discrim.formula.variables import contrasts_by_label, learn_variables
from discrim.frames.columns import Column
from discrim.frames.table import Table


class Design(NamedTuple):
    """The usable rows of a table, at positions `rows`. `x` is read-only, in Fortran order."""

    blueprint: Blueprint
    x: Floats
    offset: Floats | None
    response: Column
    rows: Ints
    n_dropped: int


def build_design(
    formula: Formula,
    table: Table,
    coding: Coding,
    *,
    dot: Iterable[str] | None = None,
    subset: Ints | None = None,
    also_missing: Mapping[str, Mask] | None = None,
    fail_on_missing: bool = False,
    contrasts: Mapping[str, Any] | None = None,
    levels_from: Blueprint | None = None,
) -> Design:
    """Evaluate the formula on all rows, choose the rows to use, and build their matrix.

    `dot` is the columns that ``.`` may stand for, and `also_missing` marks further rows as
    incomplete. `levels_from` fixes the levels of factors to those of another blueprint.
    """
    expansion = without_response(formula.expanded(table.names if dot is None else dot), formula)
    evaluator = Evaluator(table, levels_from=levels_from.memory if levels_from else None)
    with np.errstate(all="ignore"):
        values, undefined = evaluated(formula, expansion, evaluator)
        gaps = find_gaps(values, len(table))
        refuse_undefined(undefined, gaps, subset, table)
        needed = {label: mask for label, mask in (also_missing or {}).items() if mask.any()}
        optional = expansion.variables if coding.keeps_missing else {}
        needed |= {label: mask for label, mask in gaps.items() if label not in optional}
        if fail_on_missing:
            refuse_missing(needed | gaps, subset, table)
        rows = usable_rows(needed, subset, table)
        for label, missing in gaps.items():
            refuse_infinite(label, values[label], rows, table)
            if levels_from is None:
                refuse_all_missing(label, missing, rows)
        chosen = (
            {} if contrasts is None else contrasts_by_label(contrasts, expansion, values, table)
        )
        variables = learn_variables(expansion, values, rows, coding, chosen, levels_from)
        count = len(table if rows is None else rows)
        blueprint = _blueprint(formula, expansion, coding, variables, chosen, evaluator, count)
        x, offset = blueprint.built(values, rows, table)
    x.flags.writeable = False
    response = as_response(values[formula.response_label])
    if rows is None:
        return Design(blueprint, x, offset, response, np.arange(count), 0)
    n_dropped = len(table if subset is None else subset) - count
    return Design(blueprint, x, offset, response[rows], rows, n_dropped)


def evaluated(
    formula: Formula, expansion: Expansion, evaluator: Evaluator
) -> tuple[dict[str, Any], dict[str, Undefined]]:
    """Each variable's value on all rows, and where a function inside it had none."""
    for node in expansion.removed.values():
        evaluator.check_names(node)
    nodes = {formula.response_label: formula.response, **expansion.variables, **expansion.offsets}
    values, undefined, rows = {}, {}, len(evaluator.table)
    computed = sum(node.kind != "name" for node in nodes.values())
    for label, node in nodes.items():
        if node.kind != "name":
            check_design_size(rows, computed, label)
        values[label] = value = evaluator.variable(node)
        computed += len(value.suffixes) - 1 if isinstance(value, Basis) else 0
        if evaluator.undefined:
            undefined[label], evaluator.undefined = evaluator.undefined, []
    return values, undefined


def without_response(expansion: Expansion, formula: Formula) -> Expansion:
    """The terms without the response. A predictor made from it is refused."""
    label = formula.response_label
    if (label,) in expansion.terms:
        warn(f"The response {label!r} is also on the right side of the formula; it is left out.")
        terms = tuple(term for term in expansion.terms if term != (label,))
        used = {name for term in terms for name in term}
        variables = {name: node for name, node in expansion.variables.items() if name in used}
        expansion = expansion._replace(terms=terms, variables=variables)
    column = formula.response.value if formula.response.kind == "name" else None
    for name, node in (*expansion.variables.items(), *expansion.offsets.items()):
        if name == label or (node.parts and column in node.names()):
            raise node.span.error(
                f"A predictor is made from the response {label!r}, which gives the class away. "
                "Leave it out."
            )
    return expansion


def _blueprint(
    formula: Formula,
    expansion: Expansion,
    coding: Coding,
    variables: Mapping[str, Variable],
    chosen: Mapping[str, Any],
    evaluator: Evaluator,
    rows: int,
) -> Blueprint:
    if not coding.expand:
        _refuse_compound_terms(expansion, variables)
    constant = coding.has_constant(expansion.intercept)
    start = int(coding.has_intercept(expansion.intercept))
    contrasts: dict[str, Any] = {
        label: choice if isinstance(choice, str) else (contrast.matrix, contrast.suffixes)
        for label, choice in chosen.items()
        if choice is not None
        and (contrast := variables[label].contrast)
        and len(variables[label].levels or ()) > 1
    }
    removed = (name for node in expansion.removed.values() for name in node.names())
    return Blueprint(
        formula,
        coding,
        lay_out(expansion.terms, variables, constant, start, rows),
        variables,
        expansion.offsets,
        expansion.intercept,
        contrasts,
        tuple(name for name in dict.fromkeys(removed) if name not in evaluator.memory.columns),
        evaluator.memory,
    )


def _refuse_compound_terms(expansion: Expansion, variables: Mapping[str, Variable]) -> None:
    for term in expansion.terms:
        if len(term) > 1 or len(variables[term[0]].suffixes) > 1:
            kind = "is an interaction" if len(term) > 1 else "has several columns"
            raise DiscrimError(
                f"The term {':'.join(term)!r} {kind}, but trees (which find interactions and "
                "curves themselves) and screening take single variables. List them with +."
            )
