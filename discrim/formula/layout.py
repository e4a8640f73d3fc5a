"""Which columns each term has, and filling them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.formula.contrasts import Contrast
from discrim.formula.limits import check_design_size
from discrim.formula.nodes import Node
from discrim.runtime.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 20_000
_CELLS_WORTH_THREADS = 2_000_000


class Variable(NamedTuple):
    """One expression among the predictors.

    A factor has `levels` (and the user's own `labels` for them), and a `contrast` if it is
    expanded. Numbers have None for all three, and `suffixes` name their columns.
    """

    label: str
    node: Node
    suffixes: tuple[str, ...] = ("",)
    levels: tuple[str, ...] | None = None
    labels: tuple[Any, ...] | None = None
    ordered: bool = False
    logical: bool = False
    contrast: Contrast | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The names in the expression: data columns, and perhaps R's ``T``, ``F`` or ``pi``."""
        return self.node.names()


class Term(NamedTuple):
    """A product of variables, the design's `columns` that hold it, and how each factor is coded."""

    label: str
    variables: tuple[str, ...]
    columns: slice
    codings: tuple[Contrast | None, ...]


def lay_out(
    terms: Sequence[tuple[str, ...]],
    variables: Mapping[str, Variable],
    constant: bool,
    start: int = 0,
    rows: int = 0,
) -> tuple[Term, ...]:
    """Code each term as R does, and number the columns from `start`.

    A factor takes contrasts if the rest of its term is empty or lies within an earlier term, and
    otherwise a column for each level. With no `constant` in the model, so does the first factor.
    """
    laid = []
    earlier = _EarlierTerms()
    crossed = bool(terms) and len(terms[-1]) > 1
    for term in terms:
        codings, width = [], 1
        for label in term:
            variable = variables[label]
            coding, levels = variable.contrast, variable.levels or ()
            if coding is not None and len(levels) > 1:
                if not constant or not earlier.contain(frozenset(term) - {label}):
                    coding = Contrast(levels)
                constant = True
            codings.append(coding)
            width *= len((coding or variable).suffixes)
        laid.append(Term(":".join(term), term, slice(start, start + width), tuple(codings)))
        start += width
        check_design_size(rows, start, laid[-1].label)
        if crossed:
            earlier.add(frozenset(term))
    return tuple(laid)


class _EarlierTerms:
    def __init__(self) -> None:
        self._all: set[frozenset[str]] = {frozenset()}
        self._holding: defaultdict[str, list[frozenset[str]]] = defaultdict(list)

    def add(self, term: frozenset[str]) -> None:
        self._all.add(term)
        for label in term:
            self._holding[label].append(term)

    def contain(self, part: frozenset[str]) -> bool:
        if part in self._all:
            return True
        rarest = min(part, key=lambda label: len(self._holding[label]))
        return any(map(part.issubset, self._holding[rarest]))


def column_names(term: Term, variables: Mapping[str, Variable]) -> Iterator[str]:
    """R's names for a term's columns, in which the leftmost variable varies fastest."""
    parts = [
        [label + suffix for suffix in (coding or variables[label]).suffixes]
        for label, coding in zip(term.variables, term.codings, strict=True)
    ]
    return (":".join(reversed(names)) for names in product(*reversed(parts)))


def each(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`work` for every item, in threads if columns are long enough to repay them."""
    large = rows >= _ROWS_WORTH_THREADS and rows * len(items) >= _CELLS_WORTH_THREADS
    return list(in_threads(work, items) if large else map(work, items))


def filled(
    terms: Sequence[Term], intercept: bool, values: Mapping[str, Any], rows: Ints | None, count: int
) -> Floats:
    """The design matrix of `rows`, or of all `count` rows.

    `values` holds each variable's numbers (a row for each column, if several) or factor codes.
    """
    width = terms[-1].columns.stop if terms else int(intercept)
    if terms:
        check_design_size(count, width, terms[-1].label)
    x = np.empty((count, width), order="F")
    by_column = x.T
    if intercept:
        by_column[0] = 1
    each(lambda term: _fill_term(by_column[term.columns], term, values, rows), terms, count)
    return x


def _fill_term(block: Floats, term: Term, values: Mapping[str, Any], rows: Ints | None) -> None:
    if len(term.variables) == 1:
        _fill_variable(block, values[term.label], term.codings[0], rows)
        return
    block[0], done = 1, 1
    for label, coding in zip(term.variables, term.codings, strict=True):
        width = len(coding.suffixes if coding else np.atleast_2d(values[label]))
        part = np.empty((width, block.shape[1]))
        _fill_variable(part, values[label], coding, rows)
        # From the back, so that the product so far is overwritten last.
        for at in reversed(range(width)):
            np.multiply(block[:done], part[at], out=block[at * done : (at + 1) * done])
        done *= width
    if not math.isfinite(block.sum()) and not np.isfinite(block).all():
        raise DiscrimError(f"The products in {term.label!r} overflow. Rescale its variables.")


def _fill_variable(block: Floats, values: Any, coding: Contrast | None, rows: Ints | None) -> None:
    # With any mode but "raise", take writes straight to `out`.
    if coding is None and rows is not None:
        np.atleast_2d(values).take(rows, axis=1, out=block, mode="clip")
        return
    if rows is not None:
        values = values[rows]
    if coding is None:
        block[:] = values
    elif coding.matrix is None:
        np.equal(np.arange(coding.first, coding.first + len(block))[:, None], values, out=block)
    else:
        coding.matrix.T.take(values, axis=1, out=block, mode="clip")
