"""Tables as shaded cells: confusion, structure, tuning, and partial dependence on two variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle

from discrim.plots.sheet import Sheet
from discrim.plots.style import INK

_POINTS = (10, 8, 6.5)


def shaded_table(
    ax: Any,
    title: str,
    shades: pd.DataFrame,
    texts: pd.DataFrame,
    scale: str,
    *,
    limits: tuple[float, float] | tuple[None, None] = (None, None),
    colours: str = "Blues",
    boxed: tuple[int, int] | None = None,
    note: str = "",
) -> Any:
    """Cells shaded by `shades`, with `texts` in them if they fit, and a box around one."""
    rows, columns = shades.shape
    size = np.clip(0.55 * columns + 0.9, 2, 6.5), np.clip(0.27 * rows + 1.5, 2.2, 7)
    sheet = Sheet(ax, title, size)
    ax, values = sheet.ax, shades.to_numpy(float)
    image = ax.imshow(values, colours, Normalize(*limits), aspect="auto", interpolation="nearest")
    sheet.colour_bar(image, scale)
    cells = texts.to_numpy()
    if points := next((p for p in _POINTS if sheet.fits(cells.flat, p, cells.shape)), None):
        red, green, blue, alpha = np.moveaxis(image.to_rgba(values), 2, 0)
        dark = (0.3 * red + 0.59 * green + 0.11 * blue < 0.5) & (alpha > 0)
        for (row, column), text in np.ndenumerate(cells):
            ink = "white" if dark[row, column] else INK
            look: dict[str, Any] = {"ha": "center", "va": "center", "color": ink, "size": points}
            ax.text(column, row, text, gid="cell", in_layout=False, **look)
    if boxed:
        box = Rectangle((boxed[1] - 0.5, boxed[0] - 0.5), 1, 1, fill=False, color="#D55E00", lw=2.5)
        ax.add_patch(box).set(gid="best", clip_on=False)
    sheet.name_ticks(ax, "x", shades.columns)
    sheet.name_ticks(ax, "y", shades.index)
    sheet.label(ax, shades.columns.name or "", shades.index.name or "")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.grid(False)
    sheet.note(note)
    return sheet.finish()


def surfaces(ax: Any, title: str, tables: Mapping[str, pd.DataFrame], scale: str) -> Any:
    """A panel for each table, on one scale. Rows and columns are evenly spaced, or levels."""
    sheet = Sheet(ax, title, (4.4, 3.6) if len(tables) == 1 else (2.6, 2.4), len(tables))
    values = np.array(list(tables.values()))
    norm = Normalize(values.min(), values.max())
    for ax, (name, table) in zip(sheet.panels, tables.items(), strict=True):
        places = []
        for side, index in (("x", table.columns), ("y", table.index)):
            by_level = isinstance(index, pd.CategoricalIndex)
            places.append(np.arange(len(index)) if by_level else index.to_numpy())
            if by_level:
                sheet.name_ticks(ax, side, index)
        mesh = ax.pcolormesh(*places, table.to_numpy(), norm=norm, cmap="viridis", rasterized=True)
        if len(tables) > 1:
            sheet.heading(ax, name)
    sheet.label_edges(table.columns.name, table.index.name)
    sheet.colour_bar(mesh, scale)
    return sheet.finish()
