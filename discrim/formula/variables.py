"""Learning a variable from the training rows: its levels, its contrast, and what is odd in it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from discrim.arrays import Ints
from discrim.errors import DiscrimError, suggestion
from discrim.formula.blueprint import Blueprint, Coding
from discrim.formula.contrasts import contrast_for
from discrim.formula.layout import Variable
from discrim.formula.limits import MOST_COLUMNS, check_design_size
from discrim.formula.names import spelt
from discrim.formula.nodes import Node
from discrim.formula.syntax import parse_expression
from discrim.formula.terms import Expansion
from discrim.formula.values import Basis
from discrim.frames.checks import refuse_identifier, refuse_text_measurement, warn_of_similar_levels
from discrim.frames.columns import Factor
from discrim.frames.table import Table


def learn_variables(
    expansion: Expansion,
    values: Mapping[str, Any],
    rows: Ints | None,
    coding: Coding,
    contrasts: Mapping[str, Any],
    levels_from: Blueprint | None,
) -> dict[str, Variable]:
    """The record of each variable of the terms, from its values in `rows`."""
    variables = {}
    for label, node in expansion.variables.items():
        value, variable = values[label], Variable(label, node)
        if isinstance(value, Factor):
            variable = _factor(variable, value, rows, coding, contrasts.get(label), levels_from)
        elif isinstance(value, Basis) and len(value.suffixes) > 1:
            variable = variable._replace(suffixes=_suffixes(node, value))
        variables[label] = variable
    return variables


def _suffixes(node: Node, basis: Basis) -> tuple[str, ...]:
    suffixes = basis.suffixes
    if node.value == "cbind":
        suffixes = tuple(part.value if part.kind == "name" else "" for part in node.parts)
    return suffixes if any(suffixes) else tuple(str(at + 1) for at in range(len(suffixes)))


def _factor(
    variable: Variable,
    value: Factor,
    rows: Ints | None,
    coding: Coding,
    chosen: Any,
    levels_from: Blueprint | None,
) -> Variable:
    """Add to a record the levels in `rows`, and the contrast `chosen` or R's default."""
    label, node = variable.label, variable.node
    used = value if rows is None else value[rows]
    if levels_from is not None:
        fixed = levels_from.variables.get(label)
        if fixed and fixed.levels and fixed.labels and not used.codes_in(fixed.levels)[1]:
            used = Factor(used.codes[:0], fixed.levels, fixed.labels)
    else:
        if not coding.keeps_unused_levels and value.origin != "logical":
            used = used.keeping(used.counts() > 0)
        _check_labels(variable, used, coding)
    if chosen is None and (node.kind, node.value) == ("call", "C"):
        chosen = "contr." + node.parts[1].value.removeprefix("contr.")
    contrast = None
    if coding.expand:
        default = "contr.poly" if value.ordered else "contr.treatment"
        contrast = contrast_for(label, used.levels, default if chosen is None else chosen)
    is_logical = value.origin == "logical"
    return Variable(
        label, node, ("",), used.levels, used.labels, value.ordered, is_logical, contrast
    )


def _check_labels(variable: Variable, factor: Factor, coding: Coding) -> None:
    node = variable.node
    if node.kind == "name" and len(factor.levels) <= MOST_COLUMNS:
        refuse_text_measurement(node.value, factor)
    if node.kind == "name" and node.span.source[node.span.start : node.span.end] == ".":
        refuse_identifier(node.value, factor, variable.label)
    if coding.expand:
        check_design_size(len(factor), len(factor.levels) - 1, variable.label)
    warn_of_similar_levels(node.value if node.kind == "name" else variable.label, factor)


def contrasts_by_label(
    contrasts: Any, expansion: Expansion, values: Mapping[str, Any], table: Table
) -> dict[str, Any]:
    """The user's `contrasts` under the labels of the model's factors.

    A column of the data that is not in the model is passed over, so that terms can be dropped.
    """
    if not isinstance(contrasts, Mapping):
        raise DiscrimError("contrasts must be a dict by factor, such as {'race': 'contr.sum'}.")
    factors = {
        label: node.names()
        for label, node in expansion.variables.items()
        if isinstance(values[label], Factor)
    }
    found = {}
    for key, chosen in contrasts.items():
        name = str(key)
        label = spelt(name)
        reads: tuple[str, ...] = (name,)
        if name not in table and name.endswith((")", "`")):
            node = parse_expression(name)
            label, reads = node.label(), node.names()
        if label in factors:
            found[label] = chosen
            continue
        wrapped = [other for other, columns in factors.items() if name in columns]
        if label in values or wrapped or not all(column in table for column in reads):
            hint = suggestion(wrapped[0] if wrapped else name, factors)
            raise DiscrimError(f"contrasts names {name!r}, which is no factor of the model. {hint}")
    return found
