"""Finding the rows with missing or infinite values, at the cost of one sum if there are none."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from discrim.arrays import Ints, Mask
from discrim.errors import DiscrimError
from discrim.formula.layout import each
from discrim.formula.values import Basis
from discrim.frames.columns import Column, Factor
from discrim.frames.table import Table


def find_gaps(values: Mapping[str, Column | Basis], rows: int) -> dict[str, Mask]:
    """The missing rows of each variable that has any value that is not finite."""
    masks = each(_missing, list(values.values()), rows)
    return {label: mask for label, mask in zip(values, masks, strict=True) if mask is not None}


def _missing(value: Column | Basis) -> Mask | None:
    if isinstance(value, Factor):
        return value.codes < 0 if np.minimum.reduce(value.codes, initial=0) < 0 else None
    array = value.values if isinstance(value, Basis) else value
    if math.isfinite(np.add.reduce(array, axis=None)):
        return None
    return np.asarray(np.isnan(np.atleast_2d(array)).any(axis=0))


def refuse_infinite(label: str, value: Column | Basis, rows: Ints | None, table: Table) -> None:
    """Refuse an infinite value in `rows`, or in any row."""
    if isinstance(value, Factor):
        return
    infinite = np.isinf(np.atleast_2d(value.values if isinstance(value, Basis) else value))
    found = marked(np.asarray(infinite.any(axis=0)), rows)
    if len(found):
        raise DiscrimError(
            f"{label!r} is infinite in {rows_text(found, table)}. Correct such values or make "
            "them missing; for the logarithm of 0, consider log1p()."
        )


def marked(mask: Mask, rows: Ints | None) -> Ints:
    """The positions, among `rows` or all, at which `mask` holds."""
    return np.flatnonzero(mask) if rows is None else rows[mask[rows]]


def rows_text(positions: Ints, table: Table) -> str:
    """Some rows for a message, by the user's own label of the first."""
    first = table.index[positions[:1]].tolist()[0]
    return f"row {first!r}" + f" and {len(positions) - 1:,} more" * (len(positions) > 1)
