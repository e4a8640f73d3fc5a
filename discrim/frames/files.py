"""`read`: the path of a file in, a data frame out."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from discrim.errors import DiscrimError, described
from discrim.frames.formats import delimited, excel, r_data, statistical
from discrim.options import NoOptions, read_options


@dataclass(frozen=True)
class _Format:
    name: str
    reader: Callable[[Path, Any], pd.DataFrame]
    options: type[Any] = NoOptions
    library: str | None = None
    extra: str | None = None


def _read_parquet(path: Path, options: NoOptions) -> pd.DataFrame:
    return pd.read_parquet(path, engine="pyarrow")


_TEXT = _Format("a text file", delimited.read_text, delimited.TextOptions)
_EXCEL = _Format("a workbook", excel.read_workbook, excel.SheetOptions, "python_calamine", "excel")
_PARQUET = _Format("a Parquet file", _read_parquet, NoOptions, "pyarrow", "parquet")
_R = _Format("an R data file", r_data.read_r, r_data.ROptions, "rdata", "rdata")
_SPSS = _Format("an SPSS file", statistical.read_spss, statistical.Encoding, "pyreadstat", "spss")
_STATA = _Format("a Stata file", statistical.read_stata, statistical.Encoding, "pyreadstat", "spss")
_BY_SUFFIX = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _EXCEL),
    **dict.fromkeys([".parquet", ".pq"], _PARQUET),
    **dict.fromkeys([".rds", ".rdata", ".rda"], _R),
    **dict.fromkeys([".sav", ".zsav"], _SPSS),
    ".dta": _STATA,
}


def read(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a table from a file, or say why it cannot be read with certainty.

    The name's ending gives the format: Excel (.xlsx, .xls, .ods), Parquet, R (.rds, .RData),
    SPSS (.sav) or Stata (.dta). Anything else is delimited text, which may be gzipped (.gz).
    Titles above the header and empty rows and columns are left out, and a first column without
    a name, such as ``write.csv`` adds, becomes the index.

    Parameters
    ----------
    path : str or path
        The file.
    sep : str, optional
        Text: the character between fields. By default a comma, semicolon, tab, bar or space,
        whichever gives a table.
    dec : {".", ","}, optional
        Text and Excel: the decimal mark. Needed only where the numbers do not show it.
    encoding : str, optional
        Text (UTF-8 by default), R, SPSS and Stata: for example "cp1252" from Excel on Windows.
    skip : int, optional
        Text and Excel: the number of lines above the header.
    header : bool, optional
        Text and Excel: False names the columns V1, V2, ...; True accepts numbers as names.
    na_strings : str or list of str, optional
        Text and Excel: what stands for a missing value besides an empty cell. By default "NA"
        and Excel's "#N/A".
    sheet : str or int, optional
        Excel: the sheet's name or position, where several hold data.
    name : str, optional
        R: the data frame to take, where the file holds several.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "survey.csv")
    ...     _ = path.write_text("Survey of 2024\\n\\nweight;group\\n61,5;a\\nNA;None\\n")
    ...     read(path)
       weight group
    0    61.5     a
    1     NaN  None
    """
    if not isinstance(path, str | os.PathLike):
        raise DiscrimError(f"path must be the path of a file, not {described(path)}.")
    file = Path(os.path.expanduser(path))
    kind = _format(file)
    checked = read_options(kind.options, options, f"Reading {kind.name}")
    if not os.path.exists(file):
        hint = "" if file.suffix else " Bundled data sets come from discrim.data.load(name)."
        raise DiscrimError(f"There is no file {str(file)!r:.300}.{hint}")
    _require_library(kind)
    try:
        return kind.reader(file, checked)
    except DiscrimError as error:
        raise DiscrimError(f"Cannot read {file.name!r}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        cause = " ".join(str(error).split()) or type(error).__name__
        raise DiscrimError(f"Cannot read {file.name!r} as {kind.name}: {cause}") from error


def options_for(path: str | os.PathLike[str]) -> list[str]:
    """The options that `read` takes for a file of this name."""
    return [field.name for field in fields(_format(Path(path)).options)]


def _format(file: Path) -> _Format:
    return _BY_SUFFIX.get(file.suffix.lower(), _TEXT)


def _require_library(kind: _Format) -> None:
    try:
        if kind.library:
            import_module(kind.library)
    except ImportError:
        raise DiscrimError(
            f"Reading {kind.name} needs {kind.library}: pip install 'discrim[{kind.extra}]'"
        ) from None
