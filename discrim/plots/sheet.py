"""The Axes of one picture, and the text around them.

A new figure is sized from the inside out: the panels get the size asked for, and the figure grows
by what the labels, legend and notes need. In the caller's own figure, the panels give way instead.
"""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation, blended_transform_factory

from discrim.errors import DiscrimError
from discrim.plots.style import INERT

_KEYS_A_COLUMN = 16
_MOST_KEYS = 48
_MOST_PANELS = 64
_NOTE_POINTS = 8
_LEAST_POINTS = 6
_UNBROKEN_EQUALS = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
_LEAST_LETTERS = 16
_SPARE_INCHES = 12


class DetachedFigures:
    """Stands in for `ax` to collect new figures that pyplot never hears of."""

    def __init__(self) -> None:
        self.figures: list[Figure] = []

    def figure(self) -> Figure:
        """A new figure, which joins `figures`."""
        self.figures.append(FigureCanvasAgg(Figure()).figure)
        return self.figures[-1]


class Sheet:
    """`count` panels, each `size` inches if the figure is new. `finish` gives them to the user."""

    def __init__(
        self,
        ax: Any,
        title: str,
        size: tuple[float, float] = (4.8, 3.6),
        count: int = 1,
        columns: int | None = None,
    ) -> None:
        if count > _MOST_PANELS:
            raise DiscrimError(
                f"{count:,} panels are too many to read. The most is {_MOST_PANELS}."
            )
        self.columns = columns or (count if count <= 3 else math.ceil(math.sqrt(count)))
        self._rows = math.ceil(count / self.columns)
        self._own = ax is None or isinstance(ax, DetachedFigures)
        self.panels = self._new(ax, count) if self._own else self._given(ax, count)
        self.ax = self.panels[0]
        self._figure: Any = self.ax.figure.figure
        self._size = np.array(size) if self._own else 0.8 * self._inches(self.ax.bbox)
        self._notes: list[str] = []
        for panel in self.panels:
            panel.spines[["top", "right"]].set_visible(False)
        if count == 1:
            self.heading(self.ax, title)
        elif self._own:
            self._figure.suptitle(title, size=12, **INERT)

    def _new(self, maker: Any, count: int) -> list[Axes]:
        if maker is None:
            from matplotlib import pyplot as maker
        figure = maker.figure()
        figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07, wspace=0, hspace=0)
        grid = figure.add_gridspec(self._rows, self.columns)
        return [figure.add_subplot(grid[at]) for at in range(count)]

    def _given(self, ax: Any, count: int) -> list[Axes]:
        given = list(np.ravel(np.array(ax, dtype=object)))
        if all(isinstance(panel, Axes) for panel in given):
            if len(given) == count:
                return given
            if len(given) == 1 and (place := given[0].get_subplotspec()):
                figure = given[0].figure
                gap = None if figure.figure.get_layout_engine() else 0.4
                grid = place.subgridspec(self._rows, self.columns, wspace=gap, hspace=gap)
                given[0].remove()
                return [figure.add_subplot(grid[at]) for at in range(count)]
        several = f", or {count} of them" * (count > 1)
        raise DiscrimError(f"For this picture ax must be one matplotlib Axes{several}.")

    # ---- Text ---------------------------------------------------------------------------------

    def heading(self, ax: Axes, text: str) -> None:
        """Name a panel."""
        ax.set_title(self._wrapped(text, 11), size=11, **INERT)

    def label(self, ax: Axes, x: object = "", y: object = "") -> None:
        """Name a panel's axes."""
        points = 10 if self._size[0] > 1.8 else 8
        ax.set_xlabel(self._wrapped(str(x), points), size=points, **INERT)
        ax.set_ylabel(self._wrapped(str(y), points, self._size[1]), size=points, **INERT)

    def label_edges(self, x: object = "", y: object = "") -> None:
        """Name the axes that all the panels share, along the bottom and the left."""
        for at, ax in enumerate(self.panels):
            lowest = at + self.columns >= len(self.panels)
            self.label(ax, x if lowest else "", "" if at % self.columns else y)

    def name_ticks(self, ax: Axes, side: str, names: Iterable[object]) -> None:
        """Write names at 0, 1, ... along "x" or "y": turned, smaller or fewer, so that they fit."""
        texts, axis = list(map(str, names)), getattr(ax, f"{side}axis")
        room = self._size["xy".index(side)] / len(texts)
        width, height = self.measure(texts, 9)
        turned: dict[str, Any] = {}
        if side == "x" and width + 0.08 > room:
            slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            turned = slant if 1.6 * height < room else {"rotation": 90}
        points = max(min(9, 9 * room / (1.15 * height)), _LEAST_POINTS)
        step = math.ceil(1.1 * height * points / 9 / room)
        axis.set_ticks(range(0, len(texts), step), texts[::step], size=points, **turned, **INERT)

    def measure(self, texts: Iterable[str], points: float) -> tuple[float, float]:
        """The greatest width and height of these texts, in inches."""
        longest = sorted(set(texts), key=lambda text: (text.count("\n"), len(text)))
        chosen = {*longest[-3:], *sorted(longest, key=len)[-10:]}
        drawn = (
            Text(text=text or "x", size=points, figure=self._figure, **INERT) for text in chosen
        )
        width, height = np.max([self._inches(text.get_window_extent()) for text in drawn], axis=0)
        return width, height

    def fits(self, texts: Iterable[str], points: float, shape: tuple[int, ...]) -> bool:
        """Whether these texts fit the cells of a table of this shape that fills a panel."""
        return bool((1.1 * np.array(self.measure(texts, points)) < self._size / shape[::-1]).all())

    def note(self, text: str) -> None:
        """Add a sentence below the picture."""
        if text and text not in self._notes:
            self._notes.append(text)

    def legend(self, keys: Sequence[Artist], title: str = "") -> None:
        """A legend beside the panels, where it can hide no data."""
        if len(keys) > _MOST_KEYS:
            self.note(f"A legend of {len(keys):,} entries is left out.")
            return
        # The texts are set afterwards, since matplotlib drops a label that starts with "_".
        entries = keys, ["key"] * len(keys)
        columns = math.ceil(len(keys) / _KEYS_A_COLUMN)
        look: dict[str, Any] = {"frameon": False, "fontsize": 9, "ncols": columns}
        if self._own and len(self.panels) > 1:
            legend = self._figure.legend(*entries, loc="outside right center", **look)
        else:
            ax = self.panels[min(self.columns, len(self.panels)) - 1]
            legend = ax.legend(*entries, loc="upper left", bbox_to_anchor=(1, 1), **look)
        legend.set_title(title, {"size": 9})
        legend.set_alignment("left")
        legend.get_title().set(**INERT)
        for text, key in zip(legend.get_texts(), keys, strict=True):
            text.set(text=key.get_label(), **INERT)
        if len(self.panels) == 1 and self._own:
            self._size[1] = max(self._size[1], self._inches(legend.get_window_extent())[1])

    def colour_bar(self, shades: Any, label: str) -> None:
        """A scale for `shades`, beside the panels."""
        ax: Any = self.panels[self.columns - 1]
        inches = self._figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)
        beside = blended_transform_factory(inches, ax.transAxes)
        bar = ax.figure.colorbar(shades, cax=ax.inset_axes((0.12, 0, 0.14, 1), transform=beside))
        bar.set_label(self._wrapped(label, 9, self._size[1]), size=9, **INERT)
        bar.ax.tick_params(labelsize=8)
        bar.outline.set(visible=False)

    def _wrapped(self, text: str, points: float, inches: float | None = None) -> str:
        if len(text) <= _LEAST_LETTERS:
            return text
        letter = self.measure([text.replace("\n", " ")], points)[0] / len(text)
        letters = max(int(0.94 * (inches or self._size[0]) / letter), _LEAST_LETTERS)
        wrapper = textwrap.TextWrapper(letters, break_on_hyphens=False)
        if not re.search(r"\s", text):  # a lone name breaks best after an underscore or a dot
            return wrapper.fill(re.sub(r"[_.]", r"\g<0> ", text)).replace(" ", "")
        lines = text.replace(" = ", _UNBROKEN_EQUALS).split("\n")
        return "\n".join(map(wrapper.fill, lines)).replace(_UNBROKEN_EQUALS, " = ")

    def _inches(self, box: Any) -> Any:
        return box.size / self._figure.dpi

    # ---- Room for it all ----------------------------------------------------------------------

    def finish(self) -> Any:
        """The Axes, or an array of them."""
        if self._notes:
            self._write_notes(" ".join(self._notes))
        if self._own:
            self._grow_figure()
        elif self._figure.get_layout_engine() is None:
            for ax in self.panels:
                self._shrink(ax)
        return self.ax if len(self.panels) == 1 else np.array(self.panels, dtype=object)

    def _write_notes(self, text: str) -> None:
        look: dict[str, Any] = {"size": _NOTE_POINTS, "color": "#444444", "gid": "note", **INERT}
        if self._own and len(self.panels) > 1:
            text = self._wrapped(text, _NOTE_POINTS, self._size[0] * self.columns)
            self._figure.supxlabel(text, **look)
            return
        ax = self.panels[(self._rows - 1) * self.columns]
        look |= {"xycoords": (ax.transAxes, ax.xaxis.label), "textcoords": "offset points"}
        ax.annotate(self._wrapped(text, _NOTE_POINTS), (0, 0), (0, -6), va="top", **look)

    def _grow_figure(self) -> None:
        figure, shape = self._figure, np.array([self.columns, self._rows])
        figure.set_size_inches((self._size + 1) * shape + _SPARE_INCHES)
        figure.get_layout_engine().execute(figure)
        spare = self.ax.get_position(original=True).size * figure.get_size_inches() - self._size
        figure.set_size_inches(figure.get_size_inches() - spare * shape)

    def _shrink(self, ax: Any) -> None:
        """Pull in a panel whose text would run into its neighbours or off the figure."""
        box, needed, inch = ax.bbox.frozen(), ax.get_tightbbox(), self._figure.dpi
        allowed = np.maximum(box.p0 - (0.65 * inch, 0.55 * inch), 0.1 * inch)
        left, bottom = np.clip(allowed - needed.p0, 0, 0.35 * box.size)
        right = np.clip(needed.x1 - box.x1 - 0.1 * inch, 0, 0.45 * box.width)
        smaller = Bbox.from_extents(box.x0 + left, box.y0 + bottom, box.x1 - right, box.y1)
        ax.set_position(smaller.transformed(ax.figure.transSubfigure.inverted()))
        ax.set_in_layout(True)
