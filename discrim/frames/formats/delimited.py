"""CSV and its kin. The csv module checks the shape of every row, then pandas reads the cells."""

from __future__ import annotations

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from discrim.errors import DiscrimError
from discrim.frames.formats.layout import NO_ROWS, GridOptions, as_frame, count_titles
from discrim.frames.formats.values import is_number

# In order of preference: commas also turn up inside numbers, and spaces inside anything.
_SEPARATORS = "\t;|, "
_FIRST_ROWS = 200
_QUOTED_NUMBER_WITH_COMMA = re.compile(r'"[^",\n]{0,30},\d[^"\n]{0,30}"')


@dataclass(frozen=True)
class TextOptions(GridOptions):
    """The options of `discrim.read` for a text file."""

    sep: str | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sep is not None and not re.fullmatch(r'[^"\r\n]', str(self.sep)):
            raise DiscrimError(f"sep must be one character, such as ';', not {self.sep!r}.")


class _Row(NamedTuple):
    line: int
    fields: list[str]
    text: str


def read_text(path: Path, options: TextOptions) -> pd.DataFrame:
    """Read delimited text."""
    skip = int(options.skip or 0)
    lines = _lines(path, options.encoding)[skip:]
    sep = options.sep or _separator(lines)
    rows = _rows(lines, sep, skip)
    first = list(islice(rows, _FIRST_ROWS))
    first = first[count_titles([row.fields for row in first], options) :]
    names = None if options.header is False else _names(first.pop(0).fields, first, sep)
    if not first:
        raise DiscrimError(NO_ROWS)
    width = len(first[0].fields if names is None else names)
    texts = {row.line: _checked(row, width, sep) for row in chain(first, rows)}
    body = "".join(texts.values())

    # Between commas a point can only be a decimal point, unless quotes protect decimal commas.
    # pandas can then convert the numbers itself, which saves time and memory.
    plain = sep == "," and options.dec != "," and not _QUOTED_NUMBER_WITH_COMMA.search(body)
    cells = pd.read_csv(
        io.BytesIO(body.encode()),
        sep=sep,
        names=range(width),
        usecols=range(width),
        index_col=False,
        dtype=None if plain else object,
        na_values=options.missing if plain else [],
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
    )
    cells.index = pd.Index(list(texts))
    return as_frame(names, cells, options, "." if plain else options.dec)


def _lines(path: Path, encoding: str) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    advice = (
        "Name its encoding: discrim.read(path, encoding='cp1252') for a CSV file from Excel on "
        "Windows, or encoding='utf-16' for its Unicode text."
    )
    try:
        with opener(path, "rt", encoding=encoding) as file:
            lines = file.readlines()
    except UnicodeError:
        raise DiscrimError(f"It is not {encoding.removesuffix('-sig')} text. {advice}") from None
    if any("\0" in line for line in lines):
        raise DiscrimError(f"It holds zero bytes, which text does not. {advice}")
    return lines


def _rows(lines: list[str], sep: str, skipped: int = 0) -> Iterator[_Row]:
    """The rows that are not empty. A quoted field may run over several lines."""
    source = (line.strip(" \n") + "\n" for line in lines) if sep == " " else lines
    reader = csv.reader(source, delimiter=sep, skipinitialspace=True, strict=True)
    start = 0
    try:
        for fields in reader:
            if any(map(str.strip, fields)):
                yield _Row(skipped + start + 1, fields, "".join(lines[start : reader.line_num]))
            start = reader.line_num
    except csv.Error as error:
        raise DiscrimError(
            f"The quotation marks from line {skipped + start + 1} do not pair up ({error}). A "
            'quoted field ends with " just before the separator, and a " inside it is doubled.'
        ) from None


def _separator(lines: list[str]) -> str:
    """The separator that gives the most rows of one width. Any will do for a single column."""
    top = [line.strip() for line in lines[:_FIRST_ROWS] if line.strip()]
    one_name = top and not any(sep in top[0] for sep in _SEPARATORS[:-1])
    if one_name and all(" " not in t and (is_number(t) or t == "NA") for t in top[1:]):
        return _SEPARATORS[0]
    widths = {sep: _widths(lines, sep) for sep in _SEPARATORS}
    scores = {sep: _rows_of_one_width(widths[sep]) for sep in _SEPARATORS}
    # Labels and titles are full of spaces, so a space separates only if nothing else does.
    if 2 * max(scores[sep] for sep in _SEPARATORS[:-1]) > len(top) or 1 in widths[" "][:1]:
        del scores[" "]
    return max(scores, key=scores.__getitem__)


def _widths(lines: list[str], sep: str) -> list[int]:
    widths = []
    with suppress(DiscrimError):  # under the wrong separator, quotes seldom pair up
        for row in islice(_rows(lines, sep), _FIRST_ROWS):
            widths.append(len(row.fields))
    return widths


def _rows_of_one_width(widths: list[int]) -> int:
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0
    width, count = counts.most_common(1)[0]
    return count + (width > 2 and widths[0] == width - 1)  # a header as write.table leaves it


def _names(header: list[str], rows: list[_Row], sep: str) -> list[str]:
    """A name for each field of the rows; a blank one for row names."""
    if all(len(row.fields) == len(header) + 1 for row in rows) and _have_row_names(rows, sep):
        return ["", *header]
    longest = max((len(row.fields) for row in rows), default=0)
    return header if any(map(str.strip, header[longest:])) else header[:longest]


def _have_row_names(rows: list[_Row], sep: str) -> bool:
    """Whether rows that are one field longer than the header come from ``write.table``.

    Other causes are a separator that ends each row, a lost name, unquoted decimal commas, and
    a title mistaken for the header.
    """
    labels = [row.fields[0] for row in rows]
    has_numbers = [any(map(is_number, row.fields[1:])) for row in rows[:2]]
    return (
        any(row.fields[-1].strip() for row in rows)
        and len(set(labels)) == len(labels)
        and all(label.isdecimal() or not is_number(label) for label in labels)
        and (sep != "," or rows[0].text.startswith('"'))
        and has_numbers != [False, True]
    )


def _checked(row: _Row, width: int, sep: str) -> str:
    if len(row.fields) < width or any(map(str.strip, row.fields[width:])):
        raise DiscrimError(
            f"Line {row.line} ({row.text.strip()[:40]!r}) has {len(row.fields)} "
            f"field{'s' * (len(row.fields) > 1)} where {width} are expected, split at {sep!r}. "
            "Mend or delete the line, and quote any value that holds the separator; or, if the "
            "separator or the header was mistaken, give sep= or skip= to discrim.read."
        )
    return row.text
