"""Labels beside points, kept apart from one another.

They are placed each time the figure is drawn, so they stay apart when it is resized or zoomed.
Each in turn takes the nearest place around its point that is inside the Axes and covers no other
label or labelled point. One that has moved far is tied to its point by a line.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text

from discrim.arrays import Floats
from discrim.plots.style import GREY, INERT, INK

_GAPS = np.array([5, 11, 18, 26, 36, 48, 62, 80, 100, 130])  # in points
_TURNS = np.radians([0, *(sign * angle for angle in range(20, 181, 20) for sign in (1, -1))])
_BACKING = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none", "alpha": 0.8}


class Labels(Artist):
    """Moves its labels just before they are drawn. Those added first get the best places."""

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self._labels: list[tuple[Annotation, float]] = []
        self.set(zorder=0, in_layout=False)
        ax.add_artist(self)

    def add(self, text: object, point: Any, angle: float = np.pi / 2, **look: Any) -> None:
        """Label a point, if possible in the direction `angle`."""
        label = self._ax.annotate(
            str(text),
            tuple(point),
            (0, 0),
            textcoords="offset points",
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0},
            **{"ha": "center", "va": "center", "size": 8, "color": INK, **INERT, **look},
        )
        label.set(bbox=_BACKING, zorder=6, in_layout=False, gid="label")
        self._labels.append((label, angle))

    def draw(self, renderer: Any) -> None:
        if not self._labels:
            return
        point, frame = renderer.points_to_pixels(1), self._ax.bbox
        anchors = self._ax.transData.transform([label.xy for label, _ in self._labels])
        centres, halves = anchors, np.full(anchors.shape, 3.0 * point)
        for (label, angle), anchor in zip(self._labels, anchors, strict=True):
            half = np.divide(Text.get_window_extent(label, renderer).size, 2) + 1.2 * point
            places = anchor + _offsets(angle, half, _GAPS * point)
            depths = halves + half - np.abs(places[:, None] - centres)
            covered = depths.clip(0).prod(axis=2).sum(axis=1)
            outside = np.maximum(frame.p0 + half - places, places + half - frame.p1).clip(0)
            best = int(np.argmin(covered + outside @ half[::-1]))
            label.xyann = tuple((places[best] - anchor) / point)
            label.arrow_patch.set_visible(best >= len(_TURNS))  # type: ignore[union-attr]
            centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])


def _offsets(angle: float, half: Floats, gaps: Floats) -> Floats:
    """Where the centre of a box may go, in order of preference."""
    directions = np.column_stack([np.cos(angle + _TURNS), np.sin(angle + _TURNS)])
    to_edge = half * np.clip(2 * directions, -1, 1)
    return (gaps[:, None, None] * directions + to_edge).reshape(-1, 2)
