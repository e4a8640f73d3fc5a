"""A named row for each estimate: intervals, bars, and the steps of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from discrim.options import check_number
from discrim.plots.sheet import Sheet
from discrim.plots.style import GREY, REFERENCE, colour, marker
from discrim.plots.ticks import log_scale

TOP = 25


def leading(sizes: Any, top: int, what: str) -> tuple[Any, str]:
    """The positions of the `top` largest, largest first, and a note if that leaves some out."""
    check_number("top", top, whole=True, at_least=1)
    order = np.argsort(-np.asarray(sizes, dtype=float), kind="stable")[: int(top)]
    return order, f"The {len(order):,} {what} of {len(sizes):,}." * (len(order) < len(sizes))


def intervals(
    ax: Any,
    title: str,
    tables: Mapping[str, pd.DataFrame],
    label: str,
    *,
    reference: float | None = None,
    places: Sequence[int] | None = None,
    log: bool = False,
    absent: str = "",
    note: str = "",
) -> Any:
    """A panel for each table of estimate, lower and upper limit. All have the same rows.

    `places` are the classes that the panels stand for. `absent` is written for a missing estimate.
    """
    names = next(iter(tables.values())).index
    sheet = _sheet(ax, title, names, len(tables))
    for at, (ax, (name, table)) in enumerate(zip(sheet.panels, tables.items(), strict=True)):
        place = places[at] if places else None
        estimate, lower, upper = table.to_numpy(float).T
        rows = np.arange(len(table))
        ax.hlines(rows, lower, upper, color=colour(place), linewidth=1.4, gid="interval")
        ax.plot(estimate, rows, marker(place), color=colour(place), ms=5.5, gid="estimate")
        for row in rows[np.isnan(estimate)]:
            look: dict[str, Any] = {"va": "center", "size": 8, "color": GREY, "style": "italic"}
            ax.text(0.02, row, absent, transform=ax.get_yaxis_transform(), **look)
        if reference is not None:
            ax.axvline(reference, gid="reference", **REFERENCE)
            ax.update_datalim([(reference, 0)])
        if len(tables) > 1:
            sheet.heading(ax, name)
        if at:
            ax.sharex(sheet.ax)
    if log:
        log_scale(sheet.ax, "x")
    else:
        sheet.ax.locator_params(axis="x", nbins=5)
    sheet.ax.autoscale(axis="x")
    sheet.label_edges(label)
    sheet.note(note)
    return sheet.finish()


def bars(ax: Any, title: str, values: pd.Series, label: str, note: str) -> Any:
    """A bar for each value."""
    sheet = _sheet(ax, title, values.index)
    sheet.ax.barh(np.arange(len(values)), values.to_numpy(), 0.7, color="#5b6770")
    sheet.label(sheet.ax, label)
    sheet.note(note)
    return sheet.finish()


def path(ax: Any, title: str, values: pd.Series, label: str, note: str) -> Any:
    """Values joined in order, from the top down."""
    sheet = _sheet(ax, title, values.index)
    sheet.ax.plot(values.to_numpy(), np.arange(len(values)), "o-", color=colour(None), ms=5, lw=1)
    sheet.ax.locator_params(axis="x", nbins=6)
    sheet.label(sheet.ax, label, "Step")
    sheet.note(note)
    return sheet.finish()


def _sheet(ax: Any, title: str, names: pd.Index, count: int = 1) -> Sheet:
    lines = 1 + max(str(name).count("\n") for name in names)
    height = np.clip((0.1 + 0.14 * lines) * len(names) + 0.5, 1.4, 12)
    sheet = Sheet(ax, title, (4.4 if count == 1 else 2.4, height), count, min(count, 3))
    for at, panel in enumerate(sheet.panels):
        _name_rows(sheet, panel, names, written=at % sheet.columns == 0)
    return sheet


def _name_rows(sheet: Sheet, ax: Axes, names: pd.Index, written: bool) -> None:
    sheet.name_ticks(ax, "y", names)
    ax.set(ylim=(len(names) - 0.4, -0.6), axisbelow=True)
    ax.tick_params(axis="y", length=0, labelleft=written)
    ax.grid(axis="y", color="#ececec", linewidth=0.6)
