"""The two kinds of column: float64 numbers with NaN for missing, and factors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError
from discrim.frames.labels import label_text, sorted_positions

_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into `levels`, with -1 for missing. `labels` are the levels as the user gave them."""

    codes: Ints
    levels: tuple[str, ...]
    labels: tuple[Any, ...]
    origin: Literal["categorical", "text", "logical"] = "categorical"
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Factor:
        return Factor(self.codes[rows], self.levels, self.labels, self.origin, self.ordered)

    def counts(self) -> Ints:
        """The number of rows at each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def keeping(self, kept: Mask) -> Factor:
        """The factor with only these levels; rows at the others become missing."""
        if kept.all():
            return self
        return replace(
            self,
            codes=recoded(self.codes, np.where(kept, np.cumsum(kept) - 1, -1)),
            levels=tuple(compress(self.levels, kept)),
            labels=tuple(compress(self.labels, kept)),
        )

    def codes_in(self, levels: tuple[str, ...]) -> tuple[Ints, list[str]]:
        """Codes into other `levels`, matched by text, and the levels in use that those lack."""
        if levels == self.levels:
            return self.codes, []
        position = {level: at for at, level in enumerate(levels)}
        new_codes = np.array([position.get(level, -1) for level in self.levels], dtype=np.intp)
        unseen = compress(self.levels, (new_codes < 0) & (self.counts() > 0))
        return recoded(self.codes, new_codes), list(unseen)


Column: TypeAlias = Floats | Factor


def recoded(codes: Ints, new_codes: Any) -> Ints:
    """Map each code through `new_codes`, leaving -1 as it is."""
    return np.append(np.asarray(new_codes, dtype=np.intp), -1)[codes]


def is_missing(column: Column) -> Mask:
    """Which rows have no value."""
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def logical(values: Mask, missing: Mask | None = None) -> Factor:
    """A logical column, which always has both levels."""
    codes = values.astype(np.intp) if missing is None else np.where(missing, -1, values)
    return Factor(codes, ("FALSE", "TRUE"), (False, True), "logical")


def as_factor(column: Column) -> Factor:
    """A factor as it is, or numbers as levels in numerical order."""
    if isinstance(column, Factor):
        return column
    codes, values = pd.factorize(column, sort=True)
    labels = [int(value) if value.is_integer() else value for value in values.tolist()]
    return _labelled(codes, labels, "categorical")


def as_column(name: str, array: Any) -> Column:
    """Read a numpy or pandas array, or a Series, of any dtype. Plain float64 is not copied."""
    dtype = array.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return np.asarray(array, dtype=np.float64)
    if isinstance(dtype, pd.CategoricalDtype):
        codes = getattr(array, "array", array).codes.astype(np.intp)
        return _labelled(codes, dtype.categories.tolist(), "categorical", bool(dtype.ordered))
    values = pd.Series(array, dtype=dtype, copy=False)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        return as_column(name, values.array.__arrow_array__().to_pandas())
    kind = infer_dtype(values, skipna=True)
    if kind in ("mixed", "mixed-integer", "unknown-array"):
        kind = infer_dtype(values.dropna().to_numpy(dtype=object))
    if kind in _NUMBERS:
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    if kind == "boolean":
        return logical(values.to_numpy(dtype=bool, na_value=False), values.isna().to_numpy())
    if kind == "string":
        codes, texts = pd.factorize(values)
        return _text_factor(codes, texts.tolist())
    raise DiscrimError(_why_unreadable(name, values, kind))


def _text_factor(codes: Ints, texts: list[str]) -> Factor:
    order = sorted_positions(texts)
    levels = tuple(texts[at] for at in order)
    return Factor(recoded(codes, np.argsort(order)), levels, levels, "text")


def _labelled(codes: Ints, labels: list[Any], origin: Any, ordered: bool = False) -> Factor:
    levels = [label_text(label) for label in labels]
    if len(set(levels)) < len(levels):
        # R makes one level of numbers that agree to 15 digits, such as 0.3 and 0.1 + 0.2.
        merged = pd.factorize(np.array(levels, dtype=object))[0]
        firsts = np.unique(merged, return_index=True)[1]
        return _labelled(recoded(codes, merged), [labels[at] for at in firsts], origin, ordered)
    return Factor(codes, tuple(levels), tuple(labels), origin, ordered)


def _why_unreadable(name: str, values: pd.Series, kind: str) -> str:
    if kind in _TIMES:
        return (
            f"Column {name!r} holds dates or times. Turn it into a number (days since a start, "
            "say) or a factor (the month), or leave it out of the formula."
        )
    present = values.dropna().tolist()
    is_text = [isinstance(value, str) for value in present]
    if any(is_text):
        odd = present[is_text.index(2 * sum(is_text) <= len(present))]
        return (
            f"Column {name!r} mixes text with other values; the first odd one is {odd!r}. Correct "
            "it or make it missing, or convert the column with pandas.to_numeric or astype(str)."
        )
    return (
        f"Column {name!r} holds values such as {present[0] if present else None!r}, which are "
        "neither all numbers nor all labels. Convert it, or leave it out of the formula."
    )
