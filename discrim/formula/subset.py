"""Rows chosen by an R expression."""

from __future__ import annotations

import numpy as np

from discrim.arrays import Ints
from discrim.formula.evaluation import Evaluator
from discrim.formula.functions import check_calls
from discrim.formula.nodes import Node
from discrim.formula.syntax import parse_expression
from discrim.frames.columns import Factor
from discrim.frames.table import Table


def rows_where(text: str, table: Table) -> Ints:
    """The positions at which a logical expression is TRUE; missing counts as FALSE."""
    node = condition(text)
    with np.errstate(all="ignore"):
        value = Evaluator(table).variable(node)
    if not isinstance(value, Factor) or value.origin != "logical":
        raise node.span.error("subset must be TRUE or FALSE for each row, as 'year < 2005' is.")
    return np.flatnonzero(value.codes == 1)


def subset_code(text: str) -> str:
    """The expression as R code that calls only known functions."""
    return condition(text).code()


def subset_columns(text: str) -> tuple[str, ...]:
    """The names in the expression: columns, or else R's own ``T``, ``F`` and ``pi``."""
    return condition(text).names()


def condition(text: str) -> Node:
    """The tree of the expression."""
    node = parse_expression(text)
    check_calls(node)
    return node
