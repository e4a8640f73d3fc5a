"""Pictures of the groups: scores, the biplot, stacked histograms and the scatter matrix."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from discrim.arrays import Floats
from discrim.plots.labels import Labels
from discrim.plots.points import Cloud
from discrim.plots.sheet import Sheet
from discrim.plots.style import INK, REFERENCE, brief, colour, marker

# Beyond this, names at the centroids would hide the picture, and the legend has to do.
_MOST_LETTERS_AT_CENTROIDS = 80


def scores(
    ax: Any,
    cloud: Cloud,
    centroids: pd.DataFrame,
    outlines: Mapping[int, Floats],
    note: str,
    arrows: pd.DataFrame | None = None,
) -> Any:
    """Points on two axes of equal scale. `centroids` and `outlines` go by class code."""
    title = "Discriminant scores" if arrows is None else "Canonical biplot"
    sheet = Sheet(ax, title, (5.2, 4.2))
    ax, labels = sheet.ax, Labels(sheet.ax)
    sheet.note(note)
    cloud.draw(sheet, ax, scale=1 if arrows is None else 0.6)
    for code, outline in outlines.items():
        ax.plot(*outline.T, color=colour(code), linewidth=1.2, gid="ellipse")
    letters = sum(2 + len(str(name)) for name in cloud.classes) * (1 if arrows is None else 2)
    for code, centre in zip(centroids.index, centroids.to_numpy(), strict=True):
        look: dict[str, Any] = {"marker": marker(code), "color": colour(code), "ms": 9, "mec": INK}
        ax.plot(*centre, zorder=5, gid="centroid", **look)
        if letters <= _MOST_LETTERS_AT_CENTROIDS:
            labels.add(cloud.classes[code], centre, size=9, weight="bold")
    if arrows is not None:
        _arrows(sheet, labels, arrows)
    ax.set_aspect("equal", adjustable="datalim")
    sheet.label(ax, *cloud.table.columns)
    cloud.legend(sheet)
    return sheet.finish()


def _arrows(sheet: Sheet, labels: Labels, arrows: pd.DataFrame) -> None:
    ax = sheet.ax
    reach = np.abs(ax.dataLim.get_points()).max()
    stretch = float(f"{0.8 * reach / np.hypot(*arrows.to_numpy().T).max():.2g}")
    sheet.note(f"Arrows are stretched {stretch:g} times.")
    shaft = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for name, tip in zip(arrows.index, stretch * arrows.to_numpy(), strict=True):
        ax.annotate("", tip, (0, 0), arrowprops=shaft, zorder=4, gid="arrow", in_layout=False)
        labels.add(name, tip, np.arctan2(tip[1], tip[0]), style="italic")
        ax.update_datalim([1.2 * tip])
    ax.autoscale_view()


def histograms(ax: Any, shares: pd.DataFrame, cuts: Floats, note: str) -> Any:
    """A histogram for each class (rows), one above another. The columns are the bins."""
    sheet = Sheet(ax, "Scores by class", (5.2, min(1.6 + 0.6 * len(shares), 7)))
    ax, bins, heights = sheet.ax, shares.columns, shares.to_numpy()
    edges = np.append(bins.left, bins.right[-1])
    for code, row in enumerate(0.85 * heights / heights.max()):
        floor = code + 0.42
        ax.stairs(floor - row, edges, baseline=floor, fill=True, color=colour(code), gid="bars")
        ax.axhline(floor, color=colour(code), linewidth=0.6)
    lines = [ax.axvline(cut, gid="cut", **REFERENCE) for cut in cuts]
    if lines:
        first = round(cuts[0], 9) + 0.0  # under equal priors it is 0, but for rounding
        lines[0].set_label(f"Cut-off {brief(first)}" if len(cuts) == 1 else "Cut-offs")
        sheet.legend(lines[:1])
    ax.set_ylim(len(shares) - 0.5, -0.5)
    sheet.name_ticks(ax, "y", shares.index)
    ax.tick_params(axis="y", length=0)
    sheet.label(ax, bins.name, shares.index.name)
    sheet.note(f"Bars are shares of each class; the tallest is {heights.max():.0%}. {note}".strip())
    return sheet.finish()


def scatter_matrix(ax: Any, cloud: Cloud, note: str) -> Any:
    """Each pair of columns, with each column's histograms on the diagonal."""
    names = cloud.table.columns
    p, side = len(names), np.clip(6 / len(names), 1.3, 2.6)
    sheet = Sheet(ax, "Variables by class", (side, side), p * p, p)
    sheet.note(note)
    panels = np.array(sheet.panels, dtype=object).reshape(p, p)
    for row, column in product(range(p), repeat=2):
        ax = panels[row, column]
        ax.set(xlim=_limits(cloud, column), ylim=_limits(cloud, row))
        for side, at in (("x", column), ("y", row)):
            getattr(ax, f"{side}axis").set_major_locator(MaxNLocator(3))
            cloud.name_levels(sheet, ax, side, at)
        if row == column:
            _diagonal(ax, cloud, row)
        else:
            cloud.draw(sheet, ax, column, row, scale=0.5)
        ax.tick_params(labelbottom=row == p - 1, labelleft=column == 0)
        sheet.label(ax, names[column] if row == p - 1 else "", "" if column else names[row])
    cloud.legend(sheet)
    sheet.finish()
    return panels


def _limits(cloud: Cloud, column: int) -> tuple[float, float]:
    values = cloud.positions(column)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0.06 * (high - low) or 1
    return low - margin, high + margin


def _diagonal(ax: Axes, cloud: Cloud, column: int) -> None:
    """Heights are fractions of the panel, whose scale stays that of its row."""
    values, codes = cloud.positions(column), cloud.codes[cloud.shown]
    low, high = ax.get_xlim()
    by_level = isinstance(cloud.table.dtypes.iloc[column], pd.CategoricalDtype)
    bins = high - low if by_level else np.clip(1.3 * np.sqrt(len(values)), 8, 24)
    edges = np.linspace(low, high, round(bins) + 1)
    shares = {
        code: np.histogram(values[codes == code], edges)[0] / np.sum(codes == code)
        for code in np.unique(codes)
    }
    tallest = 1.05 * np.max(list(shares.values()))
    for code, heights in shares.items():
        fill: dict[str, Any] = {"facecolor": (colour(code), 0.2), "edgecolor": colour(code)}
        ax.stairs(
            heights / tallest, edges, transform=ax.get_xaxis_transform(), fill=True, lw=1, **fill
        )
