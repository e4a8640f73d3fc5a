"""A formula and a table to a design matrix, as R's ``model.frame`` and ``model.matrix`` make it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError, listed, warn
from discrim.formula.blueprint import Blueprint, Coding, as_response
from discrim.formula.evaluation import Evaluator
from discrim.formula.gaps import find_gaps, marked, refuse_infinite, rows_text
from discrim.formula.layout import Variable, lay_out
from discrim.formula.parsed import Formula
from discrim.formula.terms import Expansion
from discrim.formula.variables import contrasts_by_label, factor_variable, numeric_variable
from discrim.frames.columns import Column, Factor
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
    response_label = formula.response.label()
    expansion = formula.expanded(table.names if dot is None else dot)
    expansion = _without_response(expansion, formula, response_label)
    evaluator = Evaluator(table, levels_from=levels_from.memory if levels_from else None)
    for node in expansion.removed.values():
        evaluator.check_names(node)
    nodes = {response_label: formula.response, **expansion.variables, **expansion.offsets}
    with np.errstate(all="ignore"):
        values, undefined = {}, {}
        for label, node in nodes.items():
            values[label] = evaluator.variable(node)
            if evaluator.undefined:
                undefined[label], evaluator.undefined = evaluator.undefined, []
        gaps = find_gaps(values, len(table))
        needed = {
            **{label: mask for label, mask in (also_missing or {}).items() if mask.any()},
            **{
                label: mask
                for label, mask in gaps.items()
                if not (coding.keeps_missing and label in expansion.variables)
            },
        }
        _refuse_undefined(undefined, gaps, subset, table)
        rows = _usable_rows(table, subset, needed, gaps if fail_on_missing else None)
        for label, missing in gaps.items():
            refuse_infinite(label, values[label], rows, table)
            if levels_from is None:
                _refuse_all_missing(label, missing, rows)
        blueprint = _learn(
            formula, expansion, coding, evaluator, values, rows, contrasts, levels_from
        )
        x, offset = blueprint.built(values, rows, len(table))
    x.flags.writeable = False
    response = as_response(values[response_label])
    if rows is None:
        return Design(blueprint, x, offset, response, np.arange(len(table)), 0)
    n_dropped = len(table if subset is None else subset) - len(rows)
    return Design(blueprint, x, offset, response[rows], rows, n_dropped)


def _without_response(expansion: Expansion, formula: Formula, label: str) -> Expansion:
    if (label,) in expansion.terms:
        warn(f"The response {label!r} is also on the right side of the formula; it is left out.")
        terms = tuple(term for term in expansion.terms if term != (label,))
        used = {label for term in terms for label in term}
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


def _refuse_undefined(
    undefined: Mapping[str, Any], gaps: Mapping[str, Mask], subset: Ints | None, table: Table
) -> None:
    for label in undefined:
        for node, mask in undefined[label] if label in gaps else ():
            found = marked(mask & gaps[label], subset)
            if len(found):
                raise node.span.error(
                    f"{node.label()!r} is not a number (NaN) in {rows_text(found, table)}. Change "
                    "the transform, or leave such rows out with subset=."
                )


def _usable_rows(
    table: Table,
    subset: Ints | None,
    needed: Mapping[str, Mask],
    forbidden: Mapping[str, Mask] | None,
) -> Ints | None:
    """The positions of the rows to use, or None for all."""
    if not len(table if subset is None else subset):
        raise DiscrimError("subset chooses no rows." if len(table) else "The data has no rows.")
    for label, missing in ({**needed, **forbidden} if forbidden is not None else {}).items():
        if len(found := marked(missing, subset)):
            raise DiscrimError(
                f"{label!r} is missing in {rows_text(found, table)}, and na_action is 'fail'. "
                "Fill the gaps, or pass na_action='omit'."
            )
    if not needed:
        return subset
    rows = marked(~reduce(np.logical_or, needed.values()), subset)
    if not len(rows):
        for label, missing in needed.items():
            _refuse_all_missing(label, missing, subset)
        worst = sorted(needed, key=lambda label: -len(marked(needed[label], subset)))
        raise DiscrimError(
            f"No row is complete. The most values are missing in {listed(worst, 5)}: leave some "
            "of them out of the formula."
        )
    return rows


def _refuse_all_missing(label: str, missing: Mask, rows: Ints | None) -> None:
    if (missing if rows is None else missing[rows]).all():
        raise DiscrimError(f"{label!r} is missing in every row used. Fill it, or leave it out.")


def _learn(
    formula: Formula,
    expansion: Expansion,
    coding: Coding,
    evaluator: Evaluator,
    values: Mapping[str, Any],
    rows: Ints | None,
    contrasts: Mapping[str, Any] | None,
    levels_from: Blueprint | None,
) -> Blueprint:
    chosen = {}
    if contrasts is not None:
        predictors = {label: values[label] for label in expansion.variables}
        chosen = contrasts_by_label(contrasts, predictors, evaluator.table.names)
    variables, read = {}, evaluator.memory.columns
    for label, node in expansion.variables.items():
        columns, value = tuple(filter(read.__contains__, node.names())), values[label]
        variable = numeric_variable(label, node, columns, value)
        if isinstance(value, Factor):
            variable = factor_variable(
                variable, value, rows, coding, chosen.get(label), levels_from
            )
        variables[label] = variable
    if not coding.expand:
        _refuse_compound_terms(expansion, variables)
    start = expansion.intercept and coding.intercept == "keep" and coding.expand
    terms = lay_out(
        expansion.terms, variables, coding.has_constant(expansion.intercept), int(start)
    )
    kept = {
        label: choice if isinstance(choice, str) else (contrast.matrix, contrast.suffixes)
        for label, choice in chosen.items()
        if (contrast := variables[label].contrast) and len(variables[label].levels or ()) > 1
    }
    removed = tuple(dict.fromkeys(n for node in expansion.removed.values() for n in node.names()))
    return Blueprint(
        formula,
        coding,
        terms,
        variables,
        expansion.offsets,
        expansion.intercept,
        kept,
        removed,
        evaluator.memory,
    )


def _refuse_compound_terms(expansion: Expansion, variables: Mapping[str, Variable]) -> None:
    for term in expansion.terms:
        if len(term) > 1 or len(variables[term[0]].suffixes) > 1:
            kind = "is an interaction" if len(term) > 1 else "has several columns"
            raise DiscrimError(
                f"The term {':'.join(term)!r} {kind}, but trees take single variables and find "
                "interactions and curves themselves. List the variables with +."
            )
