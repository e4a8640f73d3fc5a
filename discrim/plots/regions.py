"""Where each class is predicted, on a plane of two variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from scipy.ndimage import uniform_filter

from discrim.arrays import Floats, Ints, Mask
from discrim.plots.points import Cloud
from discrim.plots.sheet import Sheet
from discrim.plots.style import INK, colour

_MARGIN: dict[str, Any] = {"colors": INK, "linewidths": 0.7, "linestyles": "dashed"}


class Plane(NamedTuple):
    """Class codes, -1 for none, with a row for each of `y` and a column for each of `x`.

    Each of `margins` is on the same grid and is outlined at 1. `support` marks rows of the cloud.
    """

    x: Floats
    y: Floats
    codes: Ints
    margins: Sequence[Floats] = ()
    support: Mask | None = None


def regions(ax: Any, plane: Plane, cloud: Cloud, note: str) -> Any:
    """Tinted regions under the rows, which are coloured by their actual classes."""
    sheet = Sheet(ax, "Decision regions", (4.8, 4.0))
    ax, keys = sheet.ax, []
    sheet.note(note)
    _tint(ax, plane, len(cloud.classes))
    cloud.draw(sheet, ax)
    if plane.support is not None:
        keys.append(_ring(ax, cloud, plane.support[cloud.shown]))
    crossed = [values for values in plane.margins if (values > 1).any() and (values < 1).any()]
    for values in crossed:
        ax.contour(plane.x, plane.y, values, [1], **_MARGIN).set_gid("margin")
    if crossed:
        keys.append(Line2D([], [], color=INK, linewidth=0.7, linestyle="--", label="Margin"))
    for column, side in enumerate("xy"):
        cloud.name_levels(sheet, ax, side, column)
    sheet.label(ax, *cloud.table.columns)
    cloud.legend(sheet, *keys)
    return sheet.finish()


def _tint(ax: Axes, plane: Plane, n_classes: int) -> None:
    tints = to_rgba_array([*map(colour, range(n_classes)), "white"], alpha=0.17)
    half_x, half_y = (plane.x[1] - plane.x[0]) / 2, (plane.y[1] - plane.y[0]) / 2
    extent = plane.x[0] - half_x, plane.x[-1] + half_x, plane.y[0] - half_y, plane.y[-1] + half_y
    look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    ax.imshow(tints[plane.codes], extent=extent, zorder=0, **look)
    for code in np.unique(plane.codes)[1:]:
        # Averaging neighbours takes the grid's steps out of a slanting border.
        inside = uniform_filter((plane.codes == code).astype(float), 3, mode="nearest")
        if inside.max() > 0.5:
            border = ax.contour(plane.x, plane.y, inside, [0.5], colors="#555555", linewidths=0.8)
            border.set(gid="border", zorder=0.5)


def _ring(ax: Axes, cloud: Cloud, ringed: Mask) -> Any:
    area, width = (np.interp(ringed.sum(), [30, 1000], ends) for ends in ([70, 18], [0.7, 0.25]))
    look: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": width}
    x, y = (cloud.positions(column)[ringed] for column in (0, 1))
    return ax.scatter(x, y, area, label="Support vector", gid="support", **look)
