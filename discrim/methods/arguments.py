"""The arguments that every method shares: subset and weights."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, dimensions
from discrim.errors import DiscrimError
from discrim.formula.subset import rows_where
from discrim.frames.alignment import aligned, labelled_rows
from discrim.frames.columns import Factor
from discrim.frames.partitioned import refuse
from discrim.frames.table import Table


def read_subset(subset: Any, table: Table) -> Ints | None:
    """Positions from an R expression, a mask, an Index or positions (order and repeats kept)."""
    if subset is None:
        return None
    if table.is_partitioned:
        _check_is_text("subset", subset, "Give an R expression, such as 'year < 2005'.")
        return None
    if isinstance(subset, str):
        return rows_where(subset, table)
    if dimensions(subset) != 1:
        raise DiscrimError(
            "subset must be a mask, a list of positions, or an R expression as text."
        )
    if isinstance(subset, pd.Index) and subset.inferred_type != "boolean":
        return labelled_rows("subset", subset, table)
    kind = pd.api.types.infer_dtype(pd.Series(subset).dropna())
    if kind == "boolean":
        mask = aligned("subset", subset, table)
        assert isinstance(mask, Factor)
        return np.flatnonzero(mask.codes == 1)
    if kind not in ("integer", "empty") and len(subset):
        raise DiscrimError(
            f"subset must hold True and False or whole positions, not {kind} values."
        )
    if pd.Series(subset).hasnans:
        raise DiscrimError("subset has a missing position. Leave it out.")
    positions = np.array(subset)
    outside = positions[(positions < 0) | (positions >= len(table))]
    if len(outside):
        raise DiscrimError(
            f"subset has the position {outside[0]}, but positions run from 0 to {len(table) - 1}. "
            "To leave rows out, give a mask."
        )
    if len(positions) == len(table) > 2 and positions.max() <= 1:
        raise DiscrimError("subset holds only 0 and 1. If it is a mask, convert it to bool.")
    return positions.astype(np.intp)


def read_weights(weights: Any, table: Table) -> Floats | None:
    """One weight for each row of the table, from values or a column's name."""
    if weights is None:
        return None
    if table.is_partitioned:
        _check_is_text("weights", weights, "Put them in a column, and give its name.")
        table.dtype(weights)  # refuses a name that is no column
        return None
    name = f"The weights column {weights!r}" if isinstance(weights, str) else "weights"
    values = table[weights] if isinstance(weights, str) else aligned("weights", weights, table)
    if isinstance(values, Factor):
        raise DiscrimError(f"{name} must hold numbers, not labels such as {values.levels[0]!r}.")
    wrong = values[(values < 0) | np.isinf(values)]
    if len(wrong):
        raise DiscrimError(f"{name} must be finite and not negative, but one is {wrong[0]}.")
    return values


def _check_is_text(name: str, given: Any, way_out: str) -> None:
    """Each partition reads its own subset and weights, so it must be told them as text."""
    if not isinstance(given, str):
        refuse(f"Giving {name}= row by row", way_out)
