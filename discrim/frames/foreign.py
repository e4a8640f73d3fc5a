"""Tables of other libraries (polars, Arrow and whatever else narwhals knows) as pandas tables."""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from discrim.errors import DiscrimError
from discrim.frames.labels import sorted_positions
from discrim.frames.partitioned import refuse
from discrim.frames.table import is_partitioned


def from_other_library(data: Any, argument: str) -> pd.DataFrame:
    """Convert `data`, computing it first if it is lazy, but not Dask's. `argument` names it."""
    if is_partitioned(data):
        refuse(f"Converting {argument}", "Give it to discrim.discriminate, or to a fit's predict.")
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(data, arrow.RecordBatch | arrow.Table):
        # Not through narwhals, which would refuse repeated names even in unused columns.
        return data.to_pandas()
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise DiscrimError(
            f"{argument} must be a table with named columns (pandas, polars, Arrow or a dict of "
            f"columns) or the path of a file, not {_described(data)}"
        )
    if frame.implementation.is_polars():
        return pd.DataFrame(
            {column.name: _polars_values(column) for column in frame.iter_columns()}
        )
    return frame.to_pandas()


def _polars_values(column: nw.Series[Any]) -> Any:
    """polars' own conversion needs pyarrow, and makes ordered factors of Enums."""
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(column.to_list(), categories=dtype.categories)
    if dtype == nw.Categorical:  # which has no order of its own
        texts = column.drop_nulls().unique().to_list()
        return pd.Categorical(column.to_list(), [texts[at] for at in sorted_positions(texts)])
    if dtype == nw.Boolean:
        return (
            pd.array(column.to_list(), dtype="boolean")
            if column.null_count()
            else column.to_numpy()
        )
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        return column.cast(nw.Float64).to_numpy()
    if dtype.is_numeric() or dtype.is_temporal():
        return column.to_numpy()
    return pd.Series(column.to_list())


def _described(data: Any) -> str:
    if data is None:
        return "None."
    kind = f"a value of type {type(data).__name__}."
    if isinstance(data, pd.Series):
        return f"{kind} For one row of a table, use table.iloc[[i]]; for one column, .to_frame()."
    if isinstance(data, np.ndarray | list | tuple):
        return f"{kind} Name its columns with pandas.DataFrame(values, columns=[...])."
    return kind
