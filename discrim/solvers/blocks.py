"""Training rows as a sum over blocks, so that one solver serves memory and a cluster alike."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

from discrim.arrays import Floats
from discrim.runtime.threads import in_threads

# Cells a block: few enough to stay in cache, and enough that threads seldom queue for the GIL.
_BLOCK_CELLS = 3 << 16
_BLOCKS_A_TASK = 2


class Mergeable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Total = TypeVar("Total", bound=Mergeable)


class RowSource(Protocol):
    """Rows that can be summarised block by block, wherever they are."""

    def total(self, summarise: Callable[[Rows], Total], least_rows: int = 0) -> Total:
        """Add up the blocks' summaries in row order. `summarise` must be pure.

        `least_rows` asks for longer blocks, where a summary is costly to merge.
        """


@dataclass(frozen=True)
class Rows:
    """Rows in memory. `y` holds class codes or, for binomial counts, proportions."""

    x: Floats
    y: Any
    weights: Floats | None = None
    offset: Floats | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> Rows:
        weights = None if self.weights is None else self.weights[rows]
        offset = None if self.offset is None else self.offset[rows]
        return Rows(self.x[rows], self.y[rows], weights, offset)

    def total(self, summarise: Callable[[Rows], Total], least_rows: int = 0) -> Total:
        """Add up the blocks' summaries in row order, on threads if there are many."""
        n, p = self.x.shape
        # A summary is usually p x p, so a block much shorter than p would cost more than it saves.
        block = max(_BLOCK_CELLS // max(p, 1), 4 * p, least_rows)
        if n <= block:
            return summarise(self)
        task = block * _BLOCKS_A_TASK

        def task_total(first: int) -> Total:
            starts = range(first, min(first + task, n), block)
            return reduce(operator.add, (summarise(self[at : at + block]) for at in starts))

        return reduce(operator.add, in_threads(task_total, range(0, n, task)))
