"""The one entrance for data."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, suggestion
from discrim.frames.columns import Column, as_column

_REPEATED = -1


class Table:
    """A snapshot of the user's data. A column is read, and checked, only when it is asked for."""

    is_partitioned = False

    def __init__(self, frame: pd.DataFrame) -> None:
        # pandas copies on write, so this is free and the caller's later edits do not reach it.
        self._frame = frame.copy(deep=False)
        self.names = tuple(str(name) for name in frame.columns.tolist())
        self._positions: dict[str, int] = {}
        for at, name in enumerate(self.names):
            self._positions[name] = _REPEATED if name in self._positions else at
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self._frame)

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_columns": {}}

    @property
    def index(self) -> pd.Index:
        """The user's row labels."""
        return self._frame.index

    @property
    def origins(self) -> Ints:
        """Each row's position in the user's own table, which tells copies of one row."""
        return np.arange(len(self))

    def dtype(self, name: str) -> Any:
        """The pandas dtype in which the user gave a column."""
        return self._values(name).dtype

    def take(self, rows: Ints) -> Table:
        """These rows, in this order. Factors keep all their levels."""
        return _TakenRows(self, rows)

    def side_by_side(self, columns: Sequence[Floats]) -> Floats | None:
        """These columns of numbers as a read-only matrix, if they already lie so in memory."""
        first = columns[0].ctypes.data
        for at, column in enumerate(columns):
            if not column.flags.c_contiguous or column.ctypes.data != first + at * column.nbytes:
                return None
        return np.asarray(_Borrowed(self, columns))

    def _read(self, name: str) -> Column:
        return as_column(name, self._values(name))

    def _values(self, name: str) -> Any:
        position = self._positions.get(name)
        if position is None:
            raise DiscrimError(f"The data has no column {name!r}. {suggestion(name, self.names)}")
        if position == _REPEATED:
            raise DiscrimError(f"More than one column is named {name!r}. Rename or drop one.")
        # The public ways build a Series, which for a small table costs as much as the fit.
        return self._frame._get_column_array(position)


class _Borrowed:
    """The base of such a matrix. While it keeps the table alive, pandas copies before it writes."""

    def __init__(self, table: Table, columns: Sequence[Floats]) -> None:
        self._owners, first = (table, columns), columns[0]
        self.__array_interface__ = first.__array_interface__ | {
            "data": (first.ctypes.data, True),
            "shape": (len(first), len(columns)),
            "strides": (first.itemsize, first.nbytes),
        }


class _TakenRows(Table):
    def __init__(self, whole: Table, rows: Ints) -> None:
        self._whole, self._rows = whole, rows
        self._frame, self.names, self._positions = whole._frame, whole.names, whole._positions
        self._columns = {}

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def index(self) -> pd.Index:
        return self._whole.index[self._rows]

    @property
    def origins(self) -> Ints:
        return self._whole.origins[self._rows]

    def _read(self, name: str) -> Column:
        return self._whole[name][self._rows]


def as_table(data: Any, argument: str = "data") -> Table:
    """Take a pandas, polars, Arrow or Dask table, a dict of columns, or the path of a file."""
    if isinstance(data, Table):
        return data
    if is_partitioned(data):
        from discrim.frames.partitioned import PartitionedTable

        return PartitionedTable(data)
    return Table(_as_frame(data, argument))


def is_partitioned(data: Any) -> bool:
    """Whether `data` is a Dask DataFrame or a table of one. Asking does not import Dask."""
    if isinstance(data, Table):
        return data.is_partitioned
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def _as_frame(data: Any, argument: str) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        from discrim.frames.files import read

        return read(data)
    if isinstance(data, Mapping):
        return _from_columns(data, argument)
    from discrim.frames.foreign import from_other_library

    return from_other_library(data, argument)


def _from_columns(columns: Mapping[Any, Any], argument: str) -> pd.DataFrame:
    if all(pd.api.types.is_scalar(values) for values in columns.values()):
        return pd.DataFrame([columns])
    lengths = {name: len(v) for name, v in columns.items() if not pd.api.types.is_scalar(v)}
    shortest, longest = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
    if lengths[shortest] != lengths[longest]:
        raise DiscrimError(
            f"The columns of {argument} must be equally long, but {shortest!r} has "
            f"{lengths[shortest]:,} values and {longest!r} has {lengths[longest]:,}."
        )
    return pd.DataFrame(dict(columns))
