"""Rows as points in their classes' colours, thinned when there are too many to see."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from discrim.arrays import Floats, Ints
from discrim.plots.sheet import Sheet
from discrim.plots.style import area, class_key, colour, marker

MOST_POINTS = 4_000
_LEAST_OF_A_CLASS = 50


@dataclass(frozen=True, eq=False)
class Cloud:
    """A row a point. `codes` are places among `classes`, which is named after the response.

    Columns hold numbers or are categorical. The rows in `kept` survive any thinning.
    """

    table: pd.DataFrame
    codes: Ints
    classes: pd.Index
    kept: Ints | None = None

    @cached_property
    def shown(self) -> Ints:
        """The rows to draw: the same share of each class, but never only a few of a small one."""
        n = len(self.codes)
        if n <= MOST_POINTS:
            return np.arange(n)
        sizes = np.bincount(self.codes)
        least = min(_LEAST_OF_A_CLASS, MOST_POINTS / len(sizes))
        shares = np.maximum(MOST_POINTS / n, least / np.maximum(sizes, 1))
        drawn = np.random.default_rng(0).random(n) < shares[self.codes]
        if self.kept is not None:
            drawn[self.kept] = True
        return np.flatnonzero(drawn)

    def positions(self, column: int) -> Floats:
        """Where the rows shown lie along a column. A level's rows are spread about its number."""
        values = self.table.iloc[self.shown, column]
        if not isinstance(values.dtype, pd.CategoricalDtype):
            return values.to_numpy(float)
        spread = np.random.default_rng(column + 1).uniform(-0.3, 0.3, len(values))
        return np.where(values.isna(), np.nan, values.cat.codes + spread)

    def draw(self, sheet: Sheet, ax: Axes, x: int = 0, y: int = 1, scale: float = 1) -> None:
        """Plot column `y` against column `x`, with the smaller classes on top."""
        codes, across, up = self.codes[self.shown], self.positions(x), self.positions(y)
        size = scale * np.interp(len(codes), [100, 1000, MOST_POINTS], [24, 11, 6])
        alpha = np.interp(len(codes), [100, MOST_POINTS], [0.85, 0.5])
        sizes = np.bincount(codes)
        for code in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            look: dict[str, Any] = {"color": colour(code), "marker": marker(code), "alpha": alpha}
            own, label = codes == code, str(self.classes[code])
            ax.scatter(
                across[own],
                up[own],
                size * area(code),
                linewidths=0,
                label=label,
                gid="rows",
                **look,
            )
        if len(codes) < len(self.codes):
            extremes = ", with the most extreme" * (self.kept is not None)
            sheet.note(
                f"A sample of {len(codes):,} of {len(self.codes):,} rows is drawn{extremes}."
            )

    def name_levels(self, sheet: Sheet, ax: Axes, side: str, column: int) -> None:
        """If a column is categorical, write its levels along that side."""
        dtype = self.table.dtypes.iloc[column]
        if isinstance(dtype, pd.CategoricalDtype):
            sheet.name_ticks(ax, side, dtype.categories)
            ax.set(**{f"{side}lim": (-0.5, len(dtype.categories) - 0.5)})

    def legend(self, sheet: Sheet, *more: Any) -> None:
        """The key to the classes, and any `more` entries."""
        keys = [class_key(*entry) for entry in enumerate(self.classes)]
        sheet.legend([*keys, *more], str(self.classes.name or ""))
