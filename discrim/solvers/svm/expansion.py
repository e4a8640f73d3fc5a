"""Decision values: sums of kernels over support vectors.

The loops run across new rows and take the vectors one after another. So each sum is in R's order,
and a row's value does not depend on the rows that come with it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.svm.arithmetic import LANES, entry, padded
from discrim.solvers.svm.kernels import (
    BUMPS,
    TILE,
    aligned,
    compare,
    evaluate,
    fill_tile,
    measure_of,
)

_TILE_CELLS = 3000  # a tile should stay in a core's first cache


class Expansion(NamedTuple):
    """Decision functions under several settings, which share their vectors.

    Under setting s, vector v adds ``coefficients[s, v, c]`` times its kernel to the function
    ``targets[groups[v], c]``, from which `rho` is subtracted.
    """

    settings: Any
    vectors: Floats
    groups: Ints
    targets: Ints
    coefficients: Floats
    rho: Floats

    def values(self, x: Floats) -> Floats:
        """Settings x functions x rows."""
        n, p = x.shape
        length = -(-n // LANES) * LANES
        width = min(length, TILE, max(2, _TILE_CELLS // p // LANES) * LANES)
        sums, room = np.zeros((*self.rho.shape, length)), aligned((p + 3, max(width, LANES)))
        _add_up(self, x, np.arange(n), room[:p], room[p:], sums)
        return sums[:, :, :n] - self.rho[:, :, None]


@entry
def _add_up(
    expansion: Expansion, x: Floats, rows: Ints, tile: Floats, scratch: Floats, sums: Floats
) -> None:
    settings, vectors, groups, targets, coefficients, _ = expansion
    for first in range(0, len(rows), tile.shape[1]):
        some = rows[first : first + tile.shape[1]]
        fill_tile(tile, x, some)
        width = padded(len(some))
        measures, kernel = scratch[0, :width], scratch[1]
        for v in range(len(vectors)):
            measure = family = -1
            for s in range(len(settings)):
                setting = settings[s]
                for c in range(coefficients.shape[2]):
                    coefficient = coefficients[s, v, c]
                    if coefficient == 0:
                        continue
                    if setting.family != family:
                        if measure_of(setting) != measure or measure == BUMPS:
                            measure = measure_of(setting)
                            compare(measure, setting.gamma, vectors[v], tile, measures)
                        evaluate(setting, measures, kernel, scratch[2])
                        family = setting.family
                    total = sums[s, targets[groups[v], c], first:]
                    for t in range(width):
                        total[t] += coefficient * kernel[t]
