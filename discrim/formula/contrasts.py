"""The columns that stand for a factor's levels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, listed, suggestion
from discrim.formula.limits import MOST_CONTRAST_LEVELS
from discrim.formula.polynomials import orthonormal_polynomials
from discrim.frames.labels import label_text

NAMED_CONTRASTS = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")
_MOST_POLYNOMIAL_LEVELS = 95


class Contrast(NamedTuple):
    """The endings of the columns' names, and their values as levels x columns.

    With no `matrix`, the columns are indicators of the levels from number `first` on.
    """

    suffixes: tuple[str, ...]
    matrix: Floats | None = None
    first: int = 0


def contrast_for(label: str, levels: tuple[str, ...], chosen: Any) -> Contrast:
    """The contrast from one of R's names, a matrix, a DataFrame or a patsy contrast object."""
    if isinstance(chosen, str) and chosen not in NAMED_CONTRASTS:
        hint = suggestion(chosen, NAMED_CONTRASTS)
        raise DiscrimError(f"The contrast of {label!r} cannot be {chosen!r}. {hint}")
    if len(levels) == 1:
        return Contrast(levels)
    name = chosen if isinstance(chosen, str) else None
    if name in ("contr.treatment", "contr.SAS"):
        return Contrast(levels[:-1]) if name == "contr.SAS" else Contrast(levels[1:], first=1)
    most = _MOST_POLYNOMIAL_LEVELS if name == "contr.poly" else MOST_CONTRAST_LEVELS
    if len(levels) > most:
        raise DiscrimError(
            f"{label!r} has {len(levels):,} levels, and the limit for its contrasts is {most:,}. "
            f"Use it as a number, or pass contrasts={{{label!r}: 'contr.treatment'}}."
        )
    if name == "contr.poly":
        suffixes = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels))))
        return Contrast(suffixes[: len(levels) - 1], orthonormal_polynomials(len(levels)))
    if name is not None:
        from patsy.contrasts import Helmert, Sum

        coding = Sum() if name == "contr.sum" else Helmert()
        return _from_matrix(label, levels, coding.code_without_intercept(levels).matrix)
    if hasattr(chosen, "code_without_intercept") or hasattr(chosen, "column_suffixes"):
        return _from_patsy(label, levels, chosen)
    if isinstance(chosen, pd.DataFrame):
        return _from_frame(label, levels, chosen)
    return _from_matrix(label, levels, chosen)


def _from_patsy(label: str, levels: tuple[str, ...], chosen: Any) -> Contrast:
    from patsy import PatsyError
    from patsy.contrasts import code_contrast_matrix

    try:
        coded = code_contrast_matrix(False, list(levels), chosen)
    except PatsyError as error:
        raise DiscrimError(f"The contrast of {label!r} does not fit its levels: {error}") from None
    return _from_matrix(label, levels, coded.matrix, tuple(coded.column_suffixes))


def _from_frame(label: str, levels: tuple[str, ...], frame: pd.DataFrame) -> Contrast:
    rows = [label_text(row) for row in frame.index]
    if sorted(rows) == sorted(levels):
        frame = frame.set_axis(rows).loc[list(levels)]
    elif not isinstance(frame.index, pd.RangeIndex):
        raise DiscrimError(
            f"The contrast of {label!r} has the rows {listed(rows)}, but the levels in use are "
            f"{listed(levels)}. Give one row for each level."
        )
    named = not isinstance(frame.columns, pd.RangeIndex)
    return _from_matrix(label, levels, frame, tuple(map(str, frame.columns)) if named else ())


def _from_matrix(
    label: str, levels: tuple[str, ...], values: Any, suffixes: tuple[str, ...] = ()
) -> Contrast:
    wrong = DiscrimError(
        f"The contrast of {label!r} must be a name such as 'contr.sum', or finite numbers with a "
        f"row for each of the levels {listed(levels)} and at most {len(levels) - 1} columns, which "
        "are independent of each other and of a constant."
    )
    try:
        matrix = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise wrong from None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != len(levels) or not np.isfinite(matrix).all():
        raise wrong
    given = matrix.shape[1]
    with_constant = np.column_stack([np.ones(len(levels)), matrix])
    if not given or np.linalg.matrix_rank(with_constant) <= given:
        raise wrong
    return Contrast(suffixes or tuple(str(at + 1) for at in range(given)), matrix)
