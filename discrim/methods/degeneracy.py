"""Columns that carry nothing of their own, and the warnings that name them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from discrim.arrays import LAST_BITS, Floats, Mask
from discrim.errors import DiscrimError, listed, warn

if TYPE_CHECKING:
    from discrim.solvers.scatter import Scatter

_ROWS_GLANCED_AT = 64


def constant_columns(x: Floats, within: float = LAST_BITS) -> Mask:
    """The columns with one value in every row. A column with gaps does not count as constant."""
    slack = within * np.abs(x[0])
    constant = (np.abs(x[:: max(1, len(x) // _ROWS_GLANCED_AT)] - x[0]) <= slack).all(axis=0)
    for column in np.flatnonzero(constant):
        constant[column] = (np.abs(x[:, column] - x[0, column]) <= slack[column]).all()
    return constant


def warn_of_constant(names: Sequence[str], constant: Mask) -> None:
    """Say which columns the fit leaves out, if any, and refuse a design that has no others."""
    if constant.all():
        found = f"{columns_are(names, constant)} constant in the rows used, so " * bool(len(names))
        raise DiscrimError(
            f"{found or 'The formula has no predictors, so '}nothing can tell the classes apart. "
            "Add a predictor that varies."
        )
    if constant.any():
        warn(
            f"{columns_are(names, constant)} constant in the rows used, and so left out of the "
            "fit. Remove constant columns from the formula."
        )


def warn_of_collinear(names: Sequence[str], involved: Mask) -> None:
    """Say which columns are linear functions of each other, if any."""
    if involved.any():
        warn(
            f"{columns_are(names, involved)} collinear within the classes, so the fit ignores a "
            "combination of them and their coefficients are not unique. Remove the redundant ones "
            "from the formula."
        )


def refuse_extreme_units(names: Sequence[str], scatter: Scatter) -> None:
    """Refuse columns whose squares are beyond the range of a float."""
    sizes = np.abs(scatter.means).max(axis=0)
    extreme = (sizes > 1e150) | ((sizes > 0) & (sizes < 1e-145) & (scatter.squares < 1e-290))
    if extreme.any():
        raise DiscrimError(
            f"{columns_are(names, extreme)} too large or too small to square. Change the units."
        )


def columns_are(names: Sequence[str], chosen: Mask) -> str:
    """The start of a sentence: ``Column 'a' is`` or ``Columns 'a' and 'b' are``."""
    quoted = listed(compress(names, chosen))
    return f"Column {quoted} is" if np.count_nonzero(chosen) == 1 else f"Columns {quoted} are"
