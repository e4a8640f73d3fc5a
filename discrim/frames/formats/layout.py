"""Where the table lies in a grid of cells: titles, header, row names and empty margins."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, warn
from discrim.frames.formats.values import is_number, tidied, typed
from discrim.options import check_choice, check_flag, check_number

NO_ROWS = "It has a header but no rows of data."
# What pandas and readr call the nameless column of row names when they save it again.
_NO_NAME = ("", "Unnamed: 0", "...1")
_TOTAL = re.compile(r"(grand )?(total(s|t|es)?|sum(ma|a)?)( general)?:?", re.IGNORECASE)


@dataclass(frozen=True)
class GridOptions:
    """The options that text files and sheets share."""

    dec: str | None = None
    skip: int | None = None
    header: bool | None = None
    # After NA come Excel's English, Spanish and Swedish spellings of it.
    na_strings: Any = ("NA", "#N/A", "#N/D", "#SAKNAS!")

    def __post_init__(self) -> None:
        if self.dec is not None:
            check_choice("dec", self.dec, (".", ","))
        if self.skip is not None:
            check_number("skip", self.skip, at_least=0, whole=True)
        if self.header is not None:
            check_flag("header", self.header)
        if not all(isinstance(text, str) for text in self.missing):
            raise DiscrimError(
                f"na_strings must be text, such as ['NA', '-99'], not {self.na_strings!r}."
            )

    @property
    def missing(self) -> list[str]:
        """Every spelling of a missing value."""
        several = isinstance(self.na_strings, list | tuple | set)
        return ["", *(self.na_strings if several else [self.na_strings])]


def count_titles(rows: Sequence[Sequence[Any]], options: GridOptions) -> int:
    """How many of these first rows, none of them empty, stand above the header.

    A title fills half of the table's width at most. A blank corner counts as filled if a name
    follows it, since that is how a header begins above row names.
    """
    if not rows:
        raise DiscrimError(
            "It is empty" + (f" below line {options.skip}." if options.skip else ".")
        )
    if options.skip is not None or options.header is False:
        return 0
    filled = [{at for at, cell in enumerate(row) if str(cell).strip()} for row in rows]
    width = sorted(map(len, filled))[3 * len(rows) // 4]
    return next(at for at, used in enumerate(filled) if 2 * len(used | _corner(used)) > width)


def _corner(used: set[int]) -> set[int]:
    return {0} if 1 in used else set()


def as_frame(
    names: Sequence[str] | None, cells: pd.DataFrame, options: GridOptions, dec: str | None
) -> pd.DataFrame:
    """The table under the header `names`. `cells` is indexed by the line numbers of the file."""
    if cells.empty:
        raise DiscrimError(NO_ROWS)
    if names is None:
        names = [f"V{at + 1}" for at in range(cells.shape[1])]
    names = list(map(tidied, names))
    labelled = cells.set_axis(names, axis=1).items()
    kept = [column for name, column in labelled if name or _has_content(column)]
    row_names = kept.pop(0) if kept[0].name in _NO_NAME and len(kept) > 1 else None
    for column in kept:
        if not column.name:
            line = column.index[~_is_blank(column)][0]
            raise DiscrimError(
                f"The column that holds {str(column[line])!r} on line {line} has no name. Name it "
                "or delete it; if the header is on another line, give skip= the lines above it."
            )
    columns = typed(kept, options.missing, dec)
    if options.header is None:
        _check_names_are_not_data(columns)
    frame = pd.concat(columns, axis=1).copy()
    frame.index = pd.RangeIndex(len(frame)) if row_names is None else _row_labels(row_names)
    if _ends_in_totals(frame):
        warn(f"Line {cells.index[-1]} holds the columns' totals, so it was left out.")
        return as_frame(names, cells.iloc[:-1], options, dec)
    return frame


def _is_blank(column: pd.Series) -> pd.Series:
    return column.isna() | (column.astype("str").str.strip() == "")


def _has_content(column: pd.Series) -> bool:
    return not _is_blank(column).all()


def _row_labels(column: pd.Series) -> pd.Index:
    labels = pd.Index(column.astype("str").str.strip().array)
    return labels.astype("int64") if labels.str.fullmatch("0|[1-9][0-9]{0,17}").all() else labels


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row both calls itself a total and is the sum of the others somewhere."""
    last = [frame.index[-1], *frame.iloc[-1]]
    if len(frame) < 3 or not any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in last):
        return False
    numbers = frame.select_dtypes("number").to_numpy(dtype=float)
    sums = np.nansum(numbers[:-1], axis=0)
    summed = np.count_nonzero(np.nan_to_num(numbers[:-1]), axis=0) > 1
    return bool((summed & np.isclose(numbers[-1], sums, rtol=1e-3, atol=0)).any())


def _check_names_are_not_data(columns: list[pd.Series]) -> None:
    names = [str(column.name) for column in columns if column.dtype.kind in "fiu"]
    numbers = [name for name in names if is_number(name)]
    if numbers and len(numbers) + names.count("NA") == len(names):
        raise DiscrimError(
            f"The first row holds numbers, such as {numbers[0]!r}, where column names belong. Give "
            "header=False if the file has no header, or header=True if these are the names."
        )
