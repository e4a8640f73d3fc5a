"""A logarithmic axis that is labelled in plain numbers, however narrow or wide its range."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, MaxNLocator, NullLocator


class _RoundNumbers(Locator):
    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        most = int(np.clip(axis.get_tick_space(), 3, 8))
        if high < 4 * low:
            return MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(low, high)
        powers = np.arange(np.floor(np.log10(low)), np.log10(high))
        for leads in ([1, 2, 5], [1, 3], [1]):
            ticks = np.outer(10**powers, leads).ravel()
            ticks = ticks[(ticks >= low) & (ticks <= high)]
            if len(ticks) <= most:
                return ticks
        return 10 ** powers[powers % np.ceil(len(powers) / (most - 1)) == 0]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        if not 0 < v0 <= v1 < np.inf:
            return 0.5, 2
        return (v0, v1) if v0 < v1 else (v0 / 2, v1 * 2)


def log_scale(ax: Axes, side: str) -> None:
    """Make "x" or "y" logarithmic."""
    ax.set(**{f"{side}scale": "log"})
    axis = getattr(ax, f"{side}axis")
    axis.set_major_locator(_RoundNumbers())
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")
