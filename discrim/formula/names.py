"""Names and text as R code spells them."""

from __future__ import annotations

import re

_SYNTACTIC = re.compile(r"(?!\.[0-9]|\.\.[0-9]+$)[A-Za-z.][A-Za-z0-9._]*")
_RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", ".", "..."),
    *("TRUE", "FALSE", "True", "False", "NULL", "Inf", "NaN", "NA"),
    *("NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
}
_LETTER_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPED = {
    **{code: f"\\{code:03o}" for code in (*range(32), 127)},
    **{ord(character): f"\\{letter}" for letter, character in _LETTER_ESCAPES.items()},
    ord("\\"): "\\\\",
}
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U000[0-9a-fA-F]{5})|(.))", re.DOTALL
)


def spelt(name: str) -> str:
    """A column's name as R code: in backticks, unless R can read it bare."""
    plain = name if name.isascii() else "".join("a" if c.isalpha() else c for c in name)
    if _SYNTACTIC.fullmatch(plain) and name not in _RESERVED:
        return name
    return quoted(name, "`")


def quoted(text: str, mark: str = '"') -> str:
    """Text between quotation marks, with R's escapes."""
    return mark + text.translate(_ESCAPED).replace(mark, "\\" + mark) + mark


def unquoted(literal: str) -> str:
    """The text that a quoted string or name stands for."""
    return _ESCAPE.sub(_unescaped, literal[1:-1])


def _unescaped(match: re.Match[str]) -> str:
    octal, hexadecimal, other = match.groups()
    if other:
        return _LETTER_ESCAPES.get(other, other)
    return chr(int(octal, 8) if octal else int(hexadecimal[1:], 16))
