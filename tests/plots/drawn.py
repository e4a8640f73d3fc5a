"""Reading back what a picture has drawn."""

from itertools import combinations
from unittest import mock

import numpy as np
import pandas as pd
from matplotlib.text import Text


def parts(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def points(ax):
    """The rows drawn, by the name of their class."""
    return {part.get_label(): np.asarray(part.get_offsets()) for part in parts(ax, "rows")}


def lines(ax, gid="curve"):
    return {line.get_label(): line.get_xydata() for line in parts(ax, gid)}


def ticks(ax, side):
    return [text.get_text() for text in getattr(ax, f"get_{side}ticklabels")()]


def intervals(ax):
    """Estimate, lower and upper limit, a row for each."""
    ends = [segment[:, 0] for segment in parts(ax, "interval")[0].get_segments()]
    return np.column_stack([parts(ax, "estimate")[0].get_xdata(), ends])


def figure_of(result):
    return np.ravel(result)[0].figure.figure


def note(result):
    found = figure_of(result).findobj(lambda artist: artist.get_gid() == "note")
    return " ".join(" ".join(text.get_text().split()) for text in found)


def written(result):
    """Each text that rendering really draws, with its box."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            found[text] = Text.get_window_extent(text, renderer)

    with mock.patch.object(Text, "draw", record):
        figure_of(result).canvas.draw()
    return found


def faults(result):
    """Texts that overlap or leave the figure, and legends that lie on a panel."""
    figure, boxes = figure_of(result), written(result)
    found = []
    for (a, first), (b, second) in combinations(boxes.items(), 2):
        if a.get_rotation() == b.get_rotation() == 45:  # slanting boxes overlap when texts do not
            apart = abs(first.x1 - second.x1) / 2**0.5
            clash = first.overlaps(second) and apart < a.get_size() * figure.dpi / 72
        else:
            clash = first.padded(-0.5).overlaps(second.padded(-0.5))
        if clash:
            found.append((a.get_text(), b.get_text()))
    frame = figure.bbox.padded(1)
    for text, box in boxes.items():
        if not (frame.contains(*box.p0) and frame.contains(*box.p1)):
            found.append((text.get_text(), "off the figure"))
    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        if any(legend.get_window_extent().overlaps(ax.bbox) for ax in figure.axes):
            found.append(("legend", "on a panel"))
    return found


def made_up(n, classes, p, gap=1.0, variables=None):
    """Normal classes of unequal sizes, in the column `y`."""
    rng, k = np.random.default_rng(1), len(classes)
    codes = rng.choice(k, n, p=np.arange(2, k + 2) / np.arange(2, k + 2).sum())
    x = rng.normal(size=(n, p)) + gap * rng.normal(size=(k, p))[codes]
    frame = pd.DataFrame(x, columns=variables or [f"measurement_{j}" for j in range(p)])
    return frame.assign(y=pd.Categorical.from_codes(codes, classes))
