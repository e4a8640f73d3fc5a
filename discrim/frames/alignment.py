"""Arguments that hold one value for each row of the data."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError
from discrim.frames.columns import Column, as_column
from discrim.frames.table import Table


def aligned(name: str, values: Any, table: Table) -> Column:
    """One value a row: a Series is matched by index, anything else by position."""
    if isinstance(values, pd.Series):
        if not values.index.equals(table.index):
            values = _by_index(name, values, table.index)
        return as_column(name, values.copy())
    if np.ndim(values) != 1 or len(values) != len(table):
        given = f"{len(values):,}" if np.ndim(values) == 1 else f"the shape {np.shape(values)}"
        raise DiscrimError(f"{name} needs one value for each of {len(table):,} rows, not {given}.")
    return as_column(name, pd.Series(values, copy=True))


def _by_index(name: str, values: pd.Series, index: pd.Index) -> pd.Series:
    way_out = "Give it the data's index, or pass .to_numpy() to match by position."
    if not values.index.is_unique:
        raise DiscrimError(f"{name} cannot be aligned: its index has repeated labels. {way_out}")
    positions = values.index.get_indexer(index)
    if (positions < 0).any():
        absent = index[positions < 0].tolist()[0]
        raise DiscrimError(f"{name} cannot be aligned: it has no row {absent!r}. {way_out}")
    return values.iloc[positions]
