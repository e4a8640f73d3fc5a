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
from discrim.frames.formats.layout import GridOptions, as_frame, count_titles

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
    names = None if options.header is False else _names(first.pop(0), first)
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
        usecols=range(width) if texts else None,
        index_col=False,
        dtype=None if plain else object,
        na_values=options.missing if plain else [],
        keep_default_na=False,
        skipinitialspace=True,
        float_precision="round_trip",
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
    """The separator that gives the most rows of one width, above one."""
    scores = {}
    for sep in _SEPARATORS:
        widths: list[int] = []
        with suppress(DiscrimError):
            for row in islice(_rows(lines, sep), _FIRST_ROWS):
                widths.append(len(row.fields))
        width, count = (Counter(w for w in widths if w > 1).most_common(1) or [(0, 0)])[0]
        # write.table leaves the header one name short.
        scores[sep] = count + (width > 2 and widths[0] == width - 1)
        if sep == " " and (2 * max(scores[s] for s in "\t;|,") > len(widths) or 1 in widths[:1]):
            scores[sep] = 0
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ";"


def _names(header: _Row, rows: list[_Row]) -> list[str]:
    """The header's names, with a blank one in front if ``write.table`` wrote row names."""
    labels = {row.fields[0] for row in rows}
    has_row_names = (
        all(len(row.fields) == len(header.fields) + 1 for row in rows)
        and any(row.fields[-1].strip() for row in rows)
        and len(labels) == len(rows)
        and not any(re.fullmatch(r"-?\d*[.,]\d+", label) for label in labels)
    )
    names = ["", *header.fields] if has_row_names else header.fields
    while not names[-1].strip() and all(len(row.fields) < len(names) for row in rows):
        names = names[:-1]
    return names


def _checked(row: _Row, width: int, sep: str) -> str:
    if len(row.fields) < width or any(map(str.strip, row.fields[width:])):
        raise DiscrimError(
            f"Line {row.line} ({row.text.strip()[:40]!r}) has {len(row.fields)} "
            f"field{'s' * (len(row.fields) > 1)} where {width} are expected, split at {sep!r}. "
            "Mend or delete the line, and quote any value that holds the separator; or, if the "
            "separator or the header was mistaken, give sep= or skip= to discrim.read."
        )
    return row.text
