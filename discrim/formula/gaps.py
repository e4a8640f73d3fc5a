"""Finding the rows with missing or infinite values, at the cost of one sum if there are none."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np

from discrim.arrays import Ints, Mask
from discrim.errors import DiscrimError, listed
from discrim.formula.evaluation import Undefined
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
    found = _marked(np.asarray(infinite.any(axis=0)), rows)
    if len(found):
        raise DiscrimError(
            f"{label!r} is infinite in {_rows_text(found, table)}. Correct such values or make "
            "them missing; for the logarithm of 0, consider log1p()."
        )


def refuse_undefined(
    undefined: Mapping[str, Undefined], gaps: Mapping[str, Mask], rows: Ints | None, table: Table
) -> None:
    """Refuse to lose rows to a transform, such as the log of a negative number."""
    for label, causes in undefined.items():
        for node, mask in causes:
            if label in gaps and len(found := _marked(mask & gaps[label], rows)):
                raise node.span.error(
                    f"{node.label()!r} is not a number (NaN) in {_rows_text(found, table)}. Change "
                    "the transform, or leave such rows out with subset=."
                )


def refuse_missing(gaps: Mapping[str, Mask], rows: Ints | None, table: Table) -> None:
    """R's ``na.fail``."""
    for label, missing in gaps.items():
        if len(found := _marked(missing, rows)):
            raise DiscrimError(
                f"{label!r} is missing in {_rows_text(found, table)}, and na_action is 'fail'. "
                "Fill the gaps, or pass na_action='omit'."
            )


def refuse_all_missing(label: str, missing: Mask, rows: Ints | None) -> None:
    """Refuse a variable that has no value in `rows`."""
    if (missing if rows is None else missing[rows]).all():
        raise DiscrimError(f"{label!r} is missing in every row used. Fill it, or leave it out.")


def usable_rows(gaps: Mapping[str, Mask], subset: Ints | None, table: Table) -> Ints | None:
    """The positions of the complete rows of `subset`, or None for all rows of the table."""
    if not len(table if subset is None else subset):
        raise DiscrimError("subset chooses no rows." if len(table) else "The data has no rows.")
    if not gaps:
        return subset
    rows = _marked(~reduce(np.logical_or, gaps.values()), subset)
    if not len(rows):
        for label, missing in gaps.items():
            refuse_all_missing(label, missing, subset)
        worst = sorted(gaps, key=lambda label: -len(_marked(gaps[label], subset)))
        raise DiscrimError(
            f"No row is complete. The most values are missing in {listed(worst, 5)}: leave some "
            "of them out of the formula."
        )
    return rows


def _marked(mask: Mask, rows: Ints | None) -> Ints:
    """The positions, among `rows` or all, at which `mask` holds."""
    return np.flatnonzero(mask) if rows is None else rows[mask[rows]]


def _rows_text(positions: Ints, table: Table) -> str:
    """Some rows for a message, by the user's own label of the first."""
    first = table.index[positions[:1]].tolist()[0]
    return f"row {first!r}" + f" and {len(positions) - 1:,} more" * (len(positions) > 1)
