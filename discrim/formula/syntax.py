"""Text to a tree, by precedence climbing over R's operators. Nothing is executed."""

from __future__ import annotations

import math
import re
from itertools import islice
from typing import NamedTuple

from discrim.errors import FormulaError
from discrim.formula.limits import MOST_CHARACTERS, MOST_NESTING, MOST_TOKENS
from discrim.formula.names import unquoted
from discrim.formula.nodes import Node, Span
from discrim.formula.spellings import in_r_spelling

# An unclosed quotation takes the rest of the text, which is then never scanned again.
# \w lacks combining accents and the vowel signs of Indic scripts and Thai.
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<word>(?:(?:splines|stats|base)::)?[\w.][\w.\u0300-\u036f\u0900-\u0eff]*)
    |(?P<backticked>`(?:[^`\\]|\\.)*+`)
    |(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    |(?P<unclosed>[`"'].*)
    |(?P<sign>\*\*|[<>=!]=|<-|&&|\|\||%(?:in|/)?%|\S)""",
    re.VERBOSE | re.DOTALL,
)
_LOOSEST_FIRST = ("|", "&", "== != < > <= >=", "+ -", "* /", "%in% %% %/%", ":", "^")
_INFIX = {sign: 2 * at for at, signs in enumerate(_LOOSEST_FIRST, 1) for sign in signs.split()}
_PREFIX = {"!": _INFIX["&"] + 1, "-": _INFIX[":"] + 1, "+": _INFIX[":"] + 1}
_CONSTANTS = {"TRUE": True, "FALSE": False, "True": True, "False": False}
_WORDS = {**_CONSTANTS, "NA": None, "Inf": math.inf, "np.inf": math.inf, "np.nan": None}
_HINTS = {
    "=": "To compare, write ==.",
    "<-": "To compare with a negative number, put a space after the <.",
    "$": "Name the column alone: it is looked up in the data.",
    "[": "Choose rows with subset=, and columns by name.",
    "%": "R's remainder is %%.",
    "~": "A formula has one ~, and 'not' is written !.",
    **dict.fromkeys(("&&", "and"), "Write & for 'and'."),
    **dict.fromkeys(("||", "or"), "Write | for 'or'."),
}


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int
    end: int


def parse_sides(text: str) -> tuple[Node | None, Node]:
    """The two sides of a formula; the left may be absent."""
    parser = _Parser(text)
    left = None if parser.next.text == "~" else parser.expression()
    if parser.next.kind == "end":
        raise parser.error("A formula needs a ~ between response and predictors, as in 'y ~ x'.")
    parser.expect("~")
    return left, parser.rest()


def parse_expression(text: str) -> Node:
    """One R expression."""
    return _Parser(text).rest()


def _tokens(text: str) -> list[_Token]:
    if len(text) <= MOST_CHARACTERS:
        matches = list(islice(_TOKEN.finditer(text), MOST_TOKENS + 1))
        if len(matches) <= MOST_TOKENS:
            return [_Token(m.lastgroup, "^" if m[0] == "**" else m[0], *m.span()) for m in matches]
    raise FormulaError(
        f"The formula is too long: the limits are {MOST_CHARACTERS:,} characters and "
        f"{MOST_TOKENS:,} names and signs. Write '.' for all the other columns."
    )


class _Parser:
    def __init__(self, text: str) -> None:
        self._source = text
        self._waiting = [_Token("end", "", len(text), len(text)), *reversed(_tokens(text))]
        self.next = self._waiting.pop()
        self._end = self._depth = 0

    def rest(self) -> Node:
        node = self.expression()
        self.expect("")
        return node

    def expression(self, loosest: int = 0) -> Node:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise self.error(f"The formula is nested more than {MOST_NESTING} deep. Simplify it.")
        start, node = self.next.start, self._operand()
        while (level := _INFIX.get(self.next.text, -1)) >= loosest:
            signs: list[str] = []
            parts = [node]
            while _INFIX.get(self.next.text) == level:
                if signs and level == _INFIX["=="]:
                    raise self.error("Comparisons cannot be chained. Join them with &.")
                signs.append(self._take().text)
                # A power groups from the right.
                parts.append(self.expression(level if signs[-1] == "^" else level + 1))
            node = Node("chain", tuple(signs), self._since(start), tuple(parts))
        self._depth -= 1
        return node

    def expect(self, text: str) -> None:
        if self.next.text != text:
            raise self._unexpected(repr(text) if text else "an operator")
        if text:
            self._take()

    def error(self, message: str) -> FormulaError:
        return Span(self._source, self.next.start, self.next.end).error(message)

    def _operand(self) -> Node:
        if self.next.kind in ("sign", "unclosed", "end") and self.next.text not in (
            "(",
            "[",
            *_PREFIX,
        ):
            raise self._unexpected("a name or a number")
        kind, text, start, _ = self._take()
        if kind == "word" and self.next.text == "(":
            self._take()
            return self._call(text, start, ")")
        if kind != "sign":
            return _leaf(kind, text, self._since(start))
        if text == "[":
            return self._call("c", start, "]")
        inner = self.expression(_PREFIX.get(text, 0))
        if text == "(":
            self.expect(")")
        return Node("group" if text == "(" else "prefix", text, self._since(start), (inner,))

    def _call(self, function: str, start: int, closing: str) -> Node:
        parts: list[Node] = []
        keywords = []
        while self.next.text != closing:
            if parts:
                if self.next.text != ",":
                    raise self._unexpected(f"',' or {closing!r}")
                self._take()
            named = self.next.kind == "word" and self._waiting[-1].text == "="
            keywords.append(self._take().text if named else "")
            if named:
                self._take()
            parts.append(self.expression())
        self._take()
        call = Node("call", function, self._since(start), tuple(parts), tuple(keywords))
        return in_r_spelling(call)

    def _take(self) -> _Token:
        token, self.next = self.next, self._waiting.pop()
        self._end = token.end
        return token

    def _since(self, start: int) -> Span:
        return Span(self._source, start, self._end)

    def _unexpected(self, wanted: str) -> FormulaError:
        if self.next.kind == "end":
            return self.error(f"The text ends where {wanted} should follow.")
        if self.next.kind == "unclosed":
            return self.error("This quotation mark is never closed.")
        backticks = "A name with spaces or signs in it goes in backticks, as in `my var`."
        hint = _HINTS.get(self.next.text, backticks)
        return self.error(f"Expected {wanted}, not {self.next.text[:60]!r}. {hint}")


def _leaf(kind: str | None, text: str, span: Span) -> Node:
    if kind == "number":
        return Node("constant", float(text.rstrip("L")), span)
    if kind != "word":
        return Node("constant" if kind == "string" else "name", unquoted(text), span)
    if text in _WORDS:
        return Node("constant", _WORDS[text], span)
    return Node("dot" if text == "." else "name", text, span)
