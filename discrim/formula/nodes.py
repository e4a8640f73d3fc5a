"""The tree of an R expression, and how R prints it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from discrim.errors import FormulaError
from discrim.formula.names import quoted, spelt
from discrim.frames.labels import label_text, number_text

Kind = Literal["name", "dot", "constant", "contrast", "call", "group", "prefix", "chain"]

_UNSPACED = {"^", ":", "/", "%%", "%/%"}
_CONTEXT = 60


class Span(NamedTuple):
    """A stretch of the text that the user wrote."""

    source: str
    start: int
    end: int

    def error(self, message: str) -> FormulaError:
        """The error to raise, with carets under this stretch."""
        from patsy.origin import Origin

        first, end = max(0, self.start - _CONTEXT), min(self.end, self.start + _CONTEXT)
        shown = "".join(c if c.isprintable() else " " for c in self.source[first : end + _CONTEXT])
        origin = Origin(shown, self.start - first, max(end, self.start + 1) - first)
        return FormulaError(f"{message}\n{origin.caretize(indent=4)}")


class Node(NamedTuple):
    """One expression.

    `value` is the name, constant, function or prefix operator. A run of operators of one
    precedence, such as ``a + b - c``, is one flat chain whose `value` holds the operators, so a
    tree is only as deep as its text is nested. `keywords` name a call's `parts`, or are empty.
    """

    kind: Kind
    value: Any
    span: Span
    parts: tuple[Node, ...] = ()
    keywords: tuple[str, ...] = ()

    def walk(self) -> Iterator[Node]:
        """This node and all below it, left to right."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.parts))

    def names(self) -> tuple[str, ...]:
        """The different names in the expression."""
        if self.kind == "name":
            return (self.value,)
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    def code(self, dot: str = ".") -> str:
        """The expression as R code, with `dot` written for each ``.``."""
        return self._text(dot, exact=True)

    def label(self) -> str:
        """The expression as R names a variable, which rounds numbers to 15 digits."""
        return self._text(".", exact=False)

    def _text(self, dot: str, exact: bool) -> str:
        if self.kind == "name":
            return spelt(self.value)
        parts = [part._text(dot, exact) for part in self.parts]
        match self.kind:
            case "dot":
                return dot
            case "constant":
                return _literal(self.value, exact)
            case "call":
                keys = [f"{spelt(key)} = " if key else "" for key in self.keywords]
                return f"{self.value}({', '.join(map(str.__add__, keys, parts))})"
            case "group":
                return f"({parts[0]})"
            case "chain":
                signs = [sign if sign in _UNSPACED else f" {sign} " for sign in self.value]
                return parts[0] + "".join(map(str.__add__, signs, parts[1:]))
        return "".join([self.value, *parts])


def _literal(value: float | str | None, exact: bool) -> str:
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, float):
        text = number_text(value)
        return repr(value) if exact and float(text) != value else text
    return "NA" if value is None else label_text(value)
