"""Columns of text read as numbers, logical values or labels.

``1.234`` is a little over one in London and over a thousand in Madrid. A file has one decimal
mark, and a column that reads as numbers under only one of the two marks (``61,5``, ``0.125``,
``1.234,5``) shows which. If no column shows it and it matters, the user is asked.
"""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, warn

_MINUS = "\N{MINUS SIGN}"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_OTHER_MARK = {".": ",", ",": "."}
# A number with an exponent has no grouped thousands: 3.750E+03 is never 3750E+03.
_NUMBER = {
    dec: re.compile(
        rf"[-+{_MINUS}]?(?:(?:\d+(?:[{dec}]\d*)?|[{dec}]\d+)(?:e[-+]?\d+)?"
        rf"|[1-9]\d?\d?(?:[{other}{_SPACES}]\d\d\d)+(?:[{dec}]\d*)?|inf|infinity|nan)",
        re.ASCII | re.IGNORECASE,
    )
    for dec, other in _OTHER_MARK.items()
}
_PLAIN = {
    dec: str.maketrans(dec + _MINUS, ".-", other + _SPACES) for dec, other in _OTHER_MARK.items()
}
_WITH_UNIT = re.compile(r"-?\d[\d.,]*\s?[^\d\s.,]{1,8}")
_MOST_CODES = 5
_LOGICAL = {"true": True, "false": False}


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def tidied(text: str) -> str:
    """Without outer spaces, and with é as one character, whichever way it was typed."""
    return unicodedata.normalize("NFC", text.strip())


class _Cells:
    """A column's different texts, each examined once. A sheet may hold other values beside them."""

    def __init__(self, column: pd.Series, missing: list[str]) -> None:
        self.column, self.missing = column, missing
        self.codes, found = pd.factorize(column)
        values: list[Any] = [
            tidied(value) if isinstance(value, str) else value for value in found.tolist()
        ]
        self.values: list[Any] = [None if str(value) in missing else value for value in values]
        self.texts = [value for value in self.values if isinstance(value, str)]
        self.marks = [dec for dec, form in _NUMBER.items() if all(map(form.fullmatch, self.texts))]

    def place(self, value: object) -> str:
        line = self.column.index[np.argmax(self.codes == self.values.index(value))]
        return f"{value!r} in column {self.column.name!r} on line {line}"

    def first_marked(self) -> str | None:
        """The first text with a point or a comma in it."""
        return next((text for text in self.texts if "." in text or "," in text), None)

    def first_not_number(self, dec: str) -> str:
        return next(text for text in self.texts if not _NUMBER[dec].fullmatch(text))

    def read(self, dec: str) -> pd.Series:
        present = [value for value in self.values if value is not None]
        if present and all(str(value).lower() in _LOGICAL for value in present):
            flags = self._spread([_LOGICAL.get(str(v).lower()) for v in self.values], "boolean")
            return flags if flags.hasnans else flags.astype(bool)
        if dec in self.marks and all(type(value) in (str, int, float) for value in present):
            return self._numbers(dec)
        if not self.texts:
            return self._spread(self.values, "object").infer_objects()
        self._warn_of_spoilt_numbers(dec)
        return self._spread([v if v is None else str(v) for v in self.values], "str")

    def _numbers(self, dec: str) -> pd.Series:
        plain = [v.translate(_PLAIN[dec]) if isinstance(v, str) else v for v in self.values]
        if self.codes.min() >= 0 and all(re.fullmatch(r"[-+]?\d{1,18}", str(v)) for v in plain):
            return self._spread([int(value) for value in plain], "int64")
        numbers = self._spread([np.nan if v is None else float(v) for v in plain], "float64")
        # "-99" also stands for -99.0.
        codes = [float(t.translate(_PLAIN[dec])) for t in self.missing if _NUMBER[dec].fullmatch(t)]
        return numbers.mask(numbers.isin(codes)) if codes else numbers

    def _spread(self, values: list[object], dtype: str) -> pd.Series:
        by_row = pd.Series(values, dtype=dtype).array.take(self.codes, allow_fill=True)
        return pd.Series(by_row, index=self.column.index, name=self.column.name)

    def _warn_of_spoilt_numbers(self, dec: str) -> None:
        odd = {text for text in self.texts if not _NUMBER[dec].fullmatch(text)}
        numbers = np.array([value is not None and value not in odd for value in self.values])
        strays = np.array([value in odd for value in self.values])
        rows = self.codes[self.codes >= 0]
        if odd and numbers[rows].sum() > strays[rows].sum():
            warn(
                f"A column of numbers was read as text because of "
                f"{self.place(self.first_not_number(dec))}. Correct it or, if it stands for a "
                "missing value, list it in discrim.read(path, na_strings=[...])."
            )
        elif len(odd) > _MOST_CODES and all(map(_WITH_UNIT.fullmatch, odd)):
            warn(
                f"A column was read as text because its numbers carry a unit, as in "
                f"{self.place(self.first_not_number(dec))}. Remove it if they are measurements."
            )


def typed(columns: list[pd.Series], missing: list[str], dec: str | None) -> list[pd.Series]:
    """Convert the columns that hold text. They are named, and indexed by line number."""
    texts = {at: _Cells(c, missing) for at, c in enumerate(columns) if c.dtype.kind == "O"}
    dec = dec or _decimal_mark(list(texts.values()))
    return [texts[at].read(dec) if at in texts else column for at, column in enumerate(columns)]


def _decimal_mark(columns: list[_Cells]) -> str:
    shown = {cells.marks[0]: cells for cells in reversed(columns) if len(cells.marks) == 1}
    if len(shown) == 1:
        return next(iter(shown))
    ask = "Say which is the decimal mark, with discrim.read(path, dec='.') or dec=','."
    if shown:
        point, comma = (shown[d].place(shown[d].first_not_number(_OTHER_MARK[d])) for d in ".,")
        raise DiscrimError(f"It has both decimal points ({point}) and commas ({comma}). {ask}")
    for cells in columns:
        if cells.marks and (text := cells.first_marked()):
            raise DiscrimError(f"{cells.place(text)} could have decimals or thousands. {ask}")
    # Stray words may have spoilt every column of decimals; the warning should point at those.
    commas = (text for cells in columns for text in cells.texts[:100] if "," in text)
    return "," if any(map(_NUMBER[","].fullmatch, commas)) else "."
