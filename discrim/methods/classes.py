"""The classes of a response, and answers given back in the user's own labels."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, Mask, dimensions
from discrim.errors import DiscrimError, listed, suggestion
from discrim.frames.labels import label_text
from discrim.options import check_number

_NULLABLE = {"b": "boolean", "i": "Int64", "u": "UInt64"}


@dataclass(frozen=True)
class Classes:
    """The classes in level order: `levels` as R spells them, `labels` as the user did.

    In a training sample, which may lack a rare class, `whole` has those of all the data.
    """

    name: str
    levels: tuple[str, ...]
    labels: tuple[Any, ...]
    dtype: Any = None
    whole: Classes | None = None

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def index(self) -> pd.Index:
        """The labels, for the rows or columns of a table."""
        return self._index.view()

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.labels, tupleize_cols=False)

    def keeping(self, kept: Mask) -> Classes:
        """Only these classes."""
        levels, labels = compress(self.levels, kept), compress(self.labels, kept)
        return replace(self, levels=tuple(levels), labels=tuple(labels), whole=self.whole or self)

    @property
    def places(self) -> list[int]:
        """Where each class stands among those of all the data."""
        levels = (self.whole or self).levels
        return [levels.index(level) for level in self.levels]

    def position(self, label: object, option: str) -> int:
        """The code of the class that an option names."""
        if not isinstance(label, Hashable):
            raise DiscrimError(f"{option} must name one class of {self.name!r}, not {label!r}.")
        if label in self.labels:
            return self.labels.index(label)
        if label_text(label) in self.levels:
            return self.levels.index(label_text(label))
        raise DiscrimError(
            f"{option} names {label!r}, which is not a class of {self.name!r}. "
            + suggestion(label, self.levels)
        )

    def numbers(self, given: Any, option: str, default: float | None = None) -> Floats:
        """Read a non-negative number a class, given by name or in level order."""
        if self.whole:
            return self.whole.numbers(given, option, default)[self.places]
        if isinstance(given, Mapping | pd.Series):
            by_code = {self.position(label, option): value for label, value in given.items()}
            values = [by_code.get(code, default) for code in range(len(self))]
        else:
            values = list(given) if dimensions(given) == 1 else []
        if len(values) != len(self) or any(value is None for value in values):
            raise DiscrimError(
                f"{option} needs a number for each of {listed(self.levels)}, by name or in that "
                f"order, not {given!r}."
            )
        for level, value in zip(self.levels, values, strict=True):
            check_number(f"{option} for {level!r}", value, at_least=0)
        return np.array(values, dtype=np.float64)

    def series(self, codes: Ints, index: pd.Index) -> pd.Series:
        """Codes as labels that compare with the user's response; -1 becomes missing."""
        labels = self.index if self.dtype is None else pd.Index(self.labels, dtype=self.dtype)
        if isinstance(labels.dtype, np.dtype) and (codes < 0).any():
            labels = labels.astype(_NULLABLE.get(labels.dtype.kind, labels.dtype))
        return pd.Series(labels.array.take(codes, allow_fill=True), index, labels.dtype, self.name)
