"""Four panels of a binomial regression's residuals."""

from __future__ import annotations

from typing import Any

import pandas as pd

from discrim.plots.labels import Labels
from discrim.plots.points import Cloud
from discrim.plots.sheet import Sheet
from discrim.plots.style import INK, REFERENCE

# Columns of the cloud, for each panel that has a point for each row.
_PANELS = {0: (0, 1), 2: (2, 3), 3: (4, 5)}
_HEADINGS = ("Residuals", "Binned residuals", "Leverage", "Influence")


def diagnostics(ax: Any, cloud: Cloud, named: pd.Series, binned: pd.DataFrame, note: str) -> Any:
    """The cloud's columns are three pairs of x and y. `named` gives labels by row position.

    `binned` has an x, a y, and the half-width of the band in which y should lie.
    """
    sheet = Sheet(ax, "Regression diagnostics", (2.9, 2.3), 4)
    sheet.note(note)
    for at, (x, y) in _PANELS.items():
        ax, pair = sheet.panels[at], cloud.table.iloc[:, [x, y]]
        cloud.draw(sheet, ax, x, y, scale=0.6)
        ax.plot(*pair.to_numpy()[named.index].T, "o", mfc="none", color=INK, ms=6, mew=0.7)
        labels = Labels(ax)
        for row, name in named.items():
            labels.add(name, pair.iloc[row])
        sheet.label(ax, *pair.columns)
    ax, (middle, mean, band) = sheet.panels[1], binned.to_numpy().T
    ax.fill_between(middle, -band, band, color="#e4e4e4", linewidth=0, gid="band")
    ax.plot(middle, mean, "o", color=INK, ms=3.5, gid="bins")
    sheet.label(ax, *binned.columns[:2])
    for ax, heading in zip(sheet.panels, _HEADINGS, strict=True):
        sheet.heading(ax, heading)
        ax.axhline(0, **REFERENCE)
        ax.locator_params(axis="x", nbins=4)
    cloud.legend(sheet)
    return sheet.finish()
