"""Arguments that hold one value for each row of the data."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Ints, dimensions
from discrim.errors import DiscrimError
from discrim.frames.columns import Column, as_column
from discrim.frames.table import Table


def aligned(name: str, values: Any, table: Table) -> Column:
    """One value a row: a Series is matched by index, anything else by position."""
    if isinstance(values, pd.Series):
        if not values.index.equals(table.index):
            values = _by_index(name, values, table.index)
        return as_column(name, values.copy())
    if dimensions(values) != 1 or len(values) != len(table):
        given = f"{len(values):,}" if dimensions(values) == 1 else f"the shape {np.shape(values)}"
        raise DiscrimError(f"{name} needs one value for each of {len(table):,} rows, not {given}.")
    return as_column(name, pd.Series(values, copy=True))


def labelled_rows(name: str, labels: pd.Index, table: Table) -> Ints:
    """The positions of the rows that an Index names, as in ``subset=train.index``."""
    problem = f"{name} is an Index, so it names rows by label, but the data"
    return _positions(labels, table.index, problem, "Give a mask, or positions as a list.")


def _by_index(name: str, values: pd.Series, index: pd.Index) -> pd.Series:
    way_out = "Give it the data's index, or pass .to_numpy() to match by position."
    return values.iloc[_positions(index, values.index, f"{name} cannot be aligned: it", way_out)]


def _positions(labels: pd.Index, index: pd.Index, problem: str, way_out: str) -> Ints:
    if not index.is_unique:
        raise DiscrimError(f"{problem} has repeated labels in its index. {way_out}")
    positions = index.get_indexer(labels)
    if (positions < 0).any():
        raise DiscrimError(f"{problem} has no row {labels[positions < 0].tolist()[0]!r}. {way_out}")
    return positions
