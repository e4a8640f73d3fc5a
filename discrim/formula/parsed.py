"""A formula that has been read and checked, but has not yet met any data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from discrim.errors import FormulaError, described, suggestion
from discrim.formula.functions import check_calls
from discrim.formula.nodes import Node
from discrim.formula.syntax import parse_sides
from discrim.formula.terms import Expansion, expand


@dataclass(frozen=True)
class Formula:
    """The trees of the two sides. ``str()`` gives R code that calls only known functions."""

    source: str
    response: Node = field(compare=False, repr=False)
    predictors: Node = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.response_text} ~ {self.predictors_text}"

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_formula, (self.source,)

    @cached_property
    def response_text(self) -> str:
        """The left side as R code."""
        return self.response.code()

    @cached_property
    def response_label(self) -> str:
        """The left side as R names a variable."""
        return self.response.label()

    @cached_property
    def predictors_text(self) -> str:
        """The right side as R code, unexpanded."""
        return self.predictors.code()

    @cached_property
    def response_columns(self) -> tuple[str, ...]:
        """The columns that the left side names."""
        return self.response.names()

    @property
    def r_packages(self) -> tuple[str, ...]:
        """The packages that R must attach to run the formula."""
        nodes = (*self.response.walk(), *self.predictors.walk())
        needed = any(node.kind == "call" and node.value in ("ns", "bs") for node in nodes)
        return ("splines",) if needed else ()

    def expanded(self, dot: Iterable[str]) -> Expansion:
        """The terms, given the columns that ``.`` may stand for."""
        return _expanded(self, tuple(dot))

    def updated(self, text: str, dot: Iterable[str]) -> Formula:
        """R's ``update``: on each side of `text`, ``.`` is what stood there before."""
        left, right = _sides(text)
        dot = tuple(dot)
        old = self.response_text
        if left is not None and left.kind != "dot":
            old = left.code(f"({old})" if self.response.kind in ("chain", "prefix") else old)
        if not any(node.kind == "dot" for node in right.walk()):
            return parse_formula(f"{old} ~ {right.code()}")
        before = self.expanded(dot)
        new = parse_formula(f"{old} ~ {right.code(f'({_written(before)})')}")
        known = dict.fromkeys((*dot, *self.predictors.names()))
        subtracted = {name for node in new.expanded(dot).removed.values() for name in node.names()}
        for node in right.walk():
            if node.kind == "name" and node.value in subtracted and node.value not in known:
                hint = suggestion(node.value, known)
                raise node.span.error(f"There is no {node.value!r} to remove. {hint}")
        return new._simplified(dot)

    def with_terms(self, labels: Iterable[str], dot: Iterable[str]) -> Formula:
        """The same response, intercept and offsets, with these terms."""
        own = self.expanded(dot)
        terms = {":".join(term): term for term in own.terms}
        codes = [own.code(terms[label]) if label in terms else f"({label})" for label in labels]
        return parse_formula(f"{self.response_text} ~ {_written(own, codes)}")._simplified(())

    def _simplified(self, dot: tuple[str, ...]) -> Formula:
        return parse_formula(f"{self.response_text} ~ {_written(self.expanded(dot))}")


def parse_formula(text: str) -> Formula:
    """Read an R formula, such as ``"y ~ a * log(x)"``."""
    _check_is_text(text)
    return _parsed(text)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Formula:
    left, right = _sides(text)
    if left is None:
        raise right.span.error("The formula needs a response to the left of ~, as in 'y ~ x'.")
    if left.kind == "constant":
        raise left.span.error("The response must be a column. Put an odd name in backticks.")
    return Formula(text, left, right)


def _sides(text: str) -> tuple[Node | None, Node]:
    _check_is_text(text)
    left, right = parse_sides(text)
    for side in filter(None, (left, right)):
        check_calls(side)
    return left, right


def _check_is_text(text: object) -> None:
    if not isinstance(text, str):
        raise FormulaError(
            f"The formula must be text, such as 'y ~ x', not {described(text)}. It is the "
            "first argument, and the data the second."
        )


@lru_cache(maxsize=16)
def _expanded(formula: Formula, dot: tuple[str, ...]) -> Expansion:
    in_response = set(formula.response_columns)
    return expand(formula.predictors, (name for name in dot if name not in in_response))


def _written(expansion: Expansion, terms: Iterable[str] | None = None) -> str:
    codes = map(expansion.code, expansion.terms) if terms is None else terms
    text = " + ".join([*codes, *(node.code() for node in expansion.offsets.values())]) or "1"
    return text if expansion.intercept else f"{text} - 1"
