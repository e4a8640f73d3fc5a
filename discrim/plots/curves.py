"""Lines with a legend: ROC, calibration, errors along a search, and simulation panels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from discrim.plots.sheet import Sheet
from discrim.plots.style import REFERENCE, colour, marker
from discrim.plots.ticks import log_scale

_MOST_MARKERS = 30
_MOST_VERTICES = 4_000


class Curve(NamedTuple):
    """`values` are indexed by x, which is numeric or categorical. `place` picks the colour.

    A `reference` is dashed. `limits` are the lower and upper ends of an interval at each x.
    """

    label: str
    values: pd.Series
    place: int | None = None
    limits: tuple[Any, Any] | None = None
    reference: bool = False
    points: bool = True


class Mark(NamedTuple):
    """A dashed line across the picture at a value of "x" or "y"."""

    label: str
    side: str
    at: float


def curves(
    ax: Any,
    title: str,
    panels: Sequence[tuple[str, Sequence[Curve]]],
    label: str,
    *,
    legend: str = "",
    mark: Mark | None = None,
    log: bool = False,
    square: bool = False,
    note: str = "",
) -> Any:
    """A panel for each heading and its curves, on one vertical scale. `square` is 0 to 1."""
    width = 2.6 if len(panels) > 1 else 3.8 if square else 4.6
    size = width, width * (1 if square else 0.78)
    sheet, keys = Sheet(ax, title, size, len(panels)), dict[str, Line2D]()
    for at, (ax, (name, members)) in enumerate(zip(sheet.panels, panels, strict=True)):
        if at:
            ax.sharey(sheet.ax)
        for curve in members:
            keys.setdefault(curve.label, _draw(ax, curve))
        if mark:
            rule = ax.axvline if mark.side == "x" else ax.axhline
            keys[mark.label] = rule(mark.at, label=mark.label, gid="mark", **REFERENCE)
        index = members[0].values.index
        _scale(sheet, ax, index, log)
        if square:
            ax.plot([0, 1], [0, 1], gid="diagonal", **REFERENCE)
            ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        if len(panels) > 1:
            sheet.heading(ax, name)
        first = at % sheet.columns == 0
        ax.tick_params(labelleft=first)
        sheet.label(ax, index.name or "", label if first else "")
    if named := [key for name, key in keys.items() if name]:
        sheet.legend(named, legend)
    sheet.note(note)
    return sheet.finish()


def _draw(ax: Axes, curve: Curve) -> Line2D:
    index, y = curve.values.index, curve.values.to_numpy(float)
    by_level = isinstance(index, pd.CategoricalIndex)
    x = index.codes.astype(float) if by_level else index.to_numpy(float)
    y = np.where(np.isfinite(y), y, np.nan)
    if curve.reference:
        few: dict[str, Any] = {"marker": "_", "ms": 14} if len(x) == 1 else {}
        return ax.plot(x, y, label=curve.label, gid="reference", **REFERENCE, **few)[0]
    ink, few_points = colour(curve.place), len(x) <= _MOST_MARKERS
    if curve.limits is not None and few_points:
        ax.vlines(x, *curve.limits, color=ink, linewidth=1, alpha=0.55, gid="interval")
    elif curve.limits is not None:
        ax.fill_between(x, *curve.limits, color=ink, alpha=0.15, linewidth=0, gid="interval")
    if len(x) > _MOST_VERTICES:
        x, y = _coarser(x, y)
    # A few markers along a long curve, staggered, tell the classes apart in black and white.
    every = None if few_points and curve.points else (0.04 * ((curve.place or 0) % 5 + 1), 0.25)
    look: dict[str, Any] = {"marker": marker(curve.place), "ms": 4.5, "markevery": every, "lw": 1.4}
    if every and curve.place is None:
        look["marker"] = ""
    dotted = ":" if by_level else "-"
    return ax.plot(x, y, color=ink, ls=dotted, label=curve.label, gid="curve", **look)[0]


def _coarser(x: Any, y: Any) -> tuple[Any, Any]:
    """Drop the vertices that lie in the same cell of a fine grid as both their neighbours."""
    cells = [
        np.round(1000 * (v - np.nanmin(v)) / (np.nanmax(v) - np.nanmin(v) or 1)) for v in (x, y)
    ]
    moved = (np.diff(cells) != 0).any(axis=0)
    kept = np.r_[True, moved] | np.r_[moved, True]
    return x[kept], y[kept]


def _scale(sheet: Sheet, ax: Axes, index: pd.Index, log: bool) -> None:
    if isinstance(index, pd.CategoricalIndex):
        sheet.name_ticks(ax, "x", index.categories)
        ax.set_xlim(-0.5, len(index.categories) - 0.5)
    elif log:
        log_scale(ax, "x")
    else:
        whole = index.dtype.kind in "iu"
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))
