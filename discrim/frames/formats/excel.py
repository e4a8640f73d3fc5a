"""Excel and OpenDocument workbooks, through python-calamine."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from discrim.errors import DiscrimError, listed
from discrim.frames.formats.layout import GridOptions, as_frame, count_titles
from discrim.options import check_choice, check_number


@dataclass(frozen=True)
class SheetOptions(GridOptions):
    """The options of `discrim.read` for a workbook."""

    sheet: str | int | None = None


def read_workbook(path: Path, options: SheetOptions) -> pd.DataFrame:
    """Read one sheet."""
    rows = {
        line: [_plain(cell) for cell in row]
        for line, row in enumerate(_sheet_rows(path, options.sheet), start=1)
        if line > (options.skip or 0) and any(str(cell).strip() for cell in row)
    }
    lines = list(rows)[count_titles(list(rows.values())[:200], options) :]
    names = None if options.header is False else [str(cell) for cell in rows[lines.pop(0)]]
    cells = pd.DataFrame([rows[line] for line in lines], index=lines, dtype=object)
    return as_frame(names, cells, options, options.dec)


def _sheet_rows(path: Path, wanted: str | int | None) -> list[list[Any]]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        sheet_named = partial(book.get_sheet_by_name, load_merged_cells=False)
        names = book.sheet_names
        if wanted is None:
            spans = {name: min((s := sheet_named(name)).height, s.width, 2) for name in names}
            # A single row or column, beside a sheet with a table, is taken for notes.
            used = [name for name in names if spans[name] == max(1, *spans.values())]
            if len(used) > 1:
                raise DiscrimError(
                    f"The sheets {listed(used)} all hold data. Choose one with "
                    f"discrim.read(path, sheet={used[0]!r})."
                )
            wanted = (used or names)[0]
        elif not isinstance(wanted, str):
            check_number("sheet", wanted, at_least=0, below=len(names), whole=True)
            wanted = names[int(wanted)]
        check_choice("sheet", wanted, names)
        return sheet_named(wanted).to_python(skip_empty_area=False)


def _plain(cell: Any) -> Any:
    """A sheet stores 3 as 3.0; and True, which Python holds equal to 1, must stay apart from it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
