"""One titled table of a report, and its cells as every format shows them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from discrim.report.rstyle import format_number, format_numbers

# A table beyond the first number shows only as many rows or columns as the second.
_ROW_LIMITS = (200, 30)
_COLUMN_LIMITS = (64, 12)


@dataclass(frozen=True, eq=False)
class Section:
    """A titled table with a note under it. With no table, the note stands in its place.

    Parameters
    ----------
    key
        The table's name in `Summary.tables`.
    formats
        A format spec by column, such as ``".2f"``, or ``"p"`` for p-values; or one spec for all.
    digits
        The significant digits of the columns that have no format.
    text
        What a terminal shows instead of the table, such as R's own layout of it.
    most_rows
        How many rows to show, where that should be fewer than usual.
    """

    key: str
    title: str
    table: pd.DataFrame | None = None
    note: str = ""
    formats: Mapping[Any, str] | str = field(default_factory=dict)
    digits: int = 4
    text: str = ""
    most_rows: int | None = None


@dataclass(frozen=True)
class Column:
    """A column's heading and cells, as plain text."""

    heading: str
    cells: list[str]
    numeric: bool = False


@dataclass(frozen=True)
class Grid:
    """A table as text: columns of row labels, columns of values, and a line on what was cut."""

    stub: list[Column]
    body: list[Column]
    cut: str = ""

    @property
    def columns(self) -> list[Column]:
        """The row labels, then the values."""
        return self.stub + self.body


def as_grid(section: Section) -> Grid | None:
    """Format as much of a section's table as is worth showing."""
    if section.table is None:
        return None
    rows, columns = section.table.shape
    most_rows = section.most_rows or _shown(rows, _ROW_LIMITS)
    table, most_columns = section.table, _shown(columns, _COLUMN_LIMITS)
    if most_rows < rows or most_columns < columns:
        table = table.iloc[:most_rows, :most_columns]
    parts = zip(table.shape, (rows, columns), ("rows", "columns"), strict=True)
    cuts = " and ".join(f"{some} of {full:,} {what}" for some, full, what in parts if some < full)
    cut = cuts and f"The first {cuts} are shown; tables[{section.key!r}] has them all."
    body = [_column(name, values, section) for name, values in table.items()]
    return Grid(_stub(table), body, cut)


def _shown(size: int, limits: tuple[int, int]) -> int:
    return size if size <= limits[0] else limits[1]


def _stub(table: pd.DataFrame) -> list[Column]:
    names = ["" if name is None else str(name) for name in table.index.names]
    if table.columns.name is not None:
        names[-1] = f"{names[-1]} / {table.columns.name}".removeprefix(" / ")
    levels = map(table.index.get_level_values, range(len(names)))
    return [
        Column(name, list(map(_label, level))) for name, level in zip(names, levels, strict=True)
    ]


def _label(name: object) -> str:
    return " ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _column(name: Any, values: pd.Series, section: Section) -> Column:
    formats, heading = section.formats, _label(name)
    spec = formats if isinstance(formats, str) else formats.get(name, "")
    if values.dtype.kind not in "iuf":
        cells = [_mixed_cell(value, spec or f".{section.digits}g") for value in values]
        return Column(heading, cells)
    if values.dtype.kind != "f" and not spec:
        return Column(heading, [_mixed_cell(value, "") for value in values], numeric=True)
    numbers = values.to_numpy(np.float64, na_value=np.nan).tolist()
    if spec == "p":
        cells = list(map(_pvalue, numbers))
    elif spec:
        cells = [format_number(number, spec) for number in numbers]
    else:
        cells = _readable(numbers, section.digits)
    return Column(heading, cells, numeric=True)


def _pvalue(p: float) -> str:
    return "<2e-16" if p < 2e-16 else format_number(p, ".1e" if p < 1e-4 else ".4f")


def _readable(numbers: list[float], digits: int) -> list[str]:
    """Decimals that line up where the sizes allow it, or else each number to its own scale."""
    cells = [cell.strip() for cell in format_numbers(numbers, digits)]
    if not any("e" in cell or len(cell.partition(".")[2]) > digits + 3 for cell in cells):
        return cells
    large = 10.0 ** (digits - 1)
    return [format_number(x, ".0f" if large <= abs(x) < 1e15 else f".{digits}g") for x in numbers]


def _mixed_cell(value: Any, spec: str) -> str:
    if isinstance(value, Real) and not isinstance(value, int | np.integer):
        return format_number(float(value), spec)
    return "NA" if value is None or value is pd.NA else str(value)
