"""The algebra of model terms (Wilkinson and Rogers, 1973), with R's order and names.

A term is a set of variables, and each part of a formula stands for an ordered set of terms:
``(a + b):c`` is {a, c}, {b, c}. Variables are numbered as they first appear, which orders them
within a term's name, and at the end terms are sorted stably by their number of variables.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from discrim.formula.limits import MOST_CROSSINGS, MOST_TERMS
from discrim.formula.names import spelt
from discrim.formula.nodes import Node

_Terms: TypeAlias = dict[frozenset[int], None]

_FORMULA_SIGNS = {"+", "-", "*", "/", ":", "%in%", "^"}


class Expansion(NamedTuple):
    """A formula's terms, each a tuple of labels of `variables`. `removed` are in no term."""

    terms: tuple[tuple[str, ...], ...]
    variables: dict[str, Node]
    offsets: dict[str, Node]
    removed: dict[str, Node]
    intercept: bool

    def code(self, term: tuple[str, ...]) -> str:
        """A term as it can be written in a formula."""
        nodes = [self.variables[label] for label in term]
        return ":".join(
            f"({n.code()})" if n.kind in ("chain", "prefix") else n.code() for n in nodes
        )


def expand(predictors: Node, dot: Iterable[str]) -> Expansion:
    """The terms of a right side, in which ``.`` stands for the columns `dot`."""
    algebra = _Algebra(dot)
    found = algebra.terms(predictors, adding=True)
    labels, nodes = list(algebra.numbers), algebra.nodes
    offsets = {at for at, node in enumerate(nodes) if (node.kind, node.value) == ("call", "offset")}
    for at in sorted(offsets):
        if frozenset((at,)) not in found:
            raise nodes[at].span.error("An offset can only be added, not crossed or subtracted.")
    kept = sorted((term for term in found if offsets.isdisjoint(term)), key=len)
    used = set().union(*kept)

    def labelled(numbers: Iterable[int]) -> dict[str, Node]:
        return {labels[at]: nodes[at] for at in sorted(numbers)}

    return Expansion(
        tuple(tuple(labels[at] for at in sorted(term)) for term in kept),
        labelled(used),
        labelled(offsets),
        labelled(set(range(len(nodes))) - used - offsets),
        algebra.intercept,
    )


class _Algebra:
    def __init__(self, dot: Iterable[str]) -> None:
        self.numbers: dict[str, int] = {}
        self.nodes: list[Node] = []
        self.intercept = True
        self._dot = tuple(dot)
        self._dot_terms: _Terms = {}
        self._work = 0

    def terms(self, node: Node, adding: bool) -> _Terms:
        if node.kind == "name":
            return {self._variable(spelt(node.value), node): None}
        if node.kind == "dot":
            self._spend(4 * len(self._dot), node)
            if not self._dot_terms:
                found = (self._variable(spelt(n), Node("name", n, node.span)) for n in self._dot)
                self._dot_terms = self._limited(found, node)
            return self._dot_terms.copy()
        if node.kind == "constant":
            if node.value not in (0, 1):
                raise node.span.error(
                    "The only constants that can be terms are 0 and 1. Put arithmetic inside I(), "
                    "and a column's name in backticks."
                )
            self.intercept = adding == bool(node.value)
            return {}
        if node.kind == "group" or (node.kind, node.value) == ("prefix", "+"):
            return self.terms(node.parts[0], adding)
        if (node.kind, node.value) == ("prefix", "-"):
            self.terms(node.parts[0], not adding)
            return {}
        if node.kind == "chain" and _FORMULA_SIGNS.issuperset(node.value):
            return self._chain(node, adding)
        if node.kind == "chain" and node.value[0] == "|":
            raise node.span.error("Random effects are not supported. For 'or', write I(a | b).")
        return {self._variable(node.label(), node): None}

    def _variable(self, label: str, node: Node) -> frozenset[int]:
        if label not in self.numbers:
            self.numbers[label] = len(self.nodes)
            self.nodes.append(node)
        return frozenset((self.numbers[label],))

    def _chain(self, node: Node, adding: bool) -> _Terms:
        left = self.terms(node.parts[0], adding)
        for sign, part in zip(node.value, node.parts[1:], strict=True):
            if sign == "^":
                left = self._power(left, part)
                continue
            right = self.terms(part, adding != (sign == "-"))
            if sign == "-":
                for term in right:
                    left.pop(term, None)
            elif sign == "+":
                left.update(right)
            elif sign == ":":
                left = self._crossed(left, right, node)
            elif sign == "%in%":
                left = self._crossed(left, _merged(right), node)
            elif left:  # As in R, 1*x and 1/x have no terms.
                crossed = self._crossed(left if sign == "*" else _merged(left), right, node)
                left.update(right | crossed if sign == "*" else crossed)
            if len(left) > MOST_TERMS:
                raise _too_many(node)
        return left

    def _power(self, base: _Terms, exponent: Node) -> _Terms:
        times = exponent.value
        if not isinstance(times, float) or times < 2 or not times.is_integer():
            raise exponent.span.error(
                "In a formula, ^ crosses terms and takes a whole number from 2 up. For a power of "
                "a number, write I(x^0.5)."
            )
        result = base
        for _ in range(int(times) - 1):
            result, before = self._crossed(base, result, exponent), result
            if list(result) == list(before):
                break
        return result

    def _crossed(self, left: _Terms, right: _Terms, node: Node) -> _Terms:
        sizes = len(right) * sum(map(len, left)) + len(left) * sum(map(len, right))
        self._spend(sizes + len(left) * (len(right) + 1) * 2, node)
        return self._limited((one | other for one in left for other in right), node)

    def _spend(self, work: int, node: Node) -> None:
        self._work += work
        if self._work > MOST_CROSSINGS:
            raise _too_many(node)

    @staticmethod
    def _limited(terms: Iterable[frozenset[int]], node: Node) -> _Terms:
        found: _Terms = {}
        for term in terms:
            found[term] = None
            if len(found) > MOST_TERMS:
                raise _too_many(node)
        return found


def _merged(terms: _Terms) -> _Terms:
    return {frozenset().union(*terms): None}


def _too_many(node: Node) -> Exception:
    return node.span.error(
        f"The formula expands to too many terms: the limits are {MOST_TERMS:,} terms and "
        f"{MOST_CROSSINGS:,} steps to find them. Cross fewer variables, or to a lower order."
    )
