"""Fitted trees, and what can be read from them.

A tree is its list of splits. Every row starts in leaf 0. Split s divides one leaf in three: the
left rows keep its number, the right rows move to leaf 2s + 1 and the missing ones to 2s + 2.
Replaying the list over a block of rows needs no branches, so the processor does several at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from discrim.arrays import Floats, Ints
from discrim.runtime.progress import progress
from discrim.runtime.threads import in_threads
from discrim.solvers.boosting.kernels import by_column, inner, kernel

LEFT, RIGHT, MISSING = range(3)
# Added to the leaf number of a row that is outside the bag. Leaf numbers stay below it.
UNBAGGED = 128

SPLIT = np.dtype(
    [
        ("leaf", np.uint8),
        ("by_level", np.bool_),
        ("column", np.int32),
        ("cut", np.float64),
        ("gain", np.float64),
        ("value", np.float64),  # of the node that was split
        ("weights", np.float64, 3),  # of its children
    ],
    align=True,
)
_BLOCK_ROWS = 512
_STEPS_A_TASK = 1 << 24


class Forest(NamedTuple):
    """Each array is indexed by iteration and then by class; two classes need only one tree."""

    start: float
    sizes: Ints  # how many splits a tree has
    splits: NDArray[np.void]
    left_levels: Ints  # for each split, a bit for each level that goes left
    values: Floats  # of the leaves, after shrinkage

    @classmethod
    def blank(cls, start: float, n_trees: int, width: int, depth: int, levels: int) -> Forest:
        """Room for the trees."""
        return cls(
            start,
            np.zeros((n_trees, width), np.intp),
            np.zeros((n_trees, width, depth), SPLIT),
            np.zeros((n_trees, width, depth, -(-levels // 8)), np.uint8),
            np.zeros((n_trees, width, 2 * depth + 1)),
        )

    def first(self, n_trees: int) -> Forest:
        """The model after so many iterations."""
        return self.iterations(slice(n_trees))

    def iterations(self, chosen: slice) -> Forest:
        """The model with only these iterations."""
        arrays: tuple[Any, ...] = self[1:]
        return Forest(self.start, *(array[chosen] for array in arrays))

    def link(self, x: Floats) -> Floats:
        """The sum of the trees for each row of `x`: a column for each tree of an iteration."""
        columns = by_column(x)
        link = np.full((self.sizes.shape[1], len(x)), self.start)

        def add(rows: range) -> int:
            _add_trees(self, columns, rows.start, rows.stop, np.empty(_BLOCK_ROWS, np.uint8), link)
            return len(rows)

        with progress("Predicting", len(x)) as advance:
            for done in in_threads(add, self._tasks(len(x))):
                advance(done)
        return link.T

    def averaged_link(self, variables: Ints, points: Floats) -> Floats:
        """The link at `points` of these variables, the others averaged out (Friedman 2001, 8.2)."""
        columns, chosen = by_column(points), variables.astype(np.intp)

        def average(rows: range) -> Floats:
            link = np.full((self.sizes.shape[1], len(rows)), self.start)
            shares = np.empty((self.values.shape[2], len(rows)))
            _average_trees(
                self, chosen, columns, rows.start, np.empty(len(rows), "u1"), shares, link
            )
            return link.T

        return np.concatenate(list(in_threads(average, self._tasks(len(points)))))

    def influence(self, n_columns: int) -> Floats:
        """The gains of each variable's splits, added up."""
        splits = self.splits.ravel()
        return np.bincount(splits["column"], splits["gain"], n_columns).astype(np.float64)

    def nodes(self, iteration: int, k: int) -> Iterator[Node]:
        """One tree in preorder: each node, then its left, right and missing branches."""
        splits = self.splits[iteration, k, : self.sizes[iteration, k]]

        def branch(leaf: int, since: int, weight: float, parent: int, side: int) -> Iterator[Node]:
            later = [s for s in range(since, len(splits)) if splits[s]["leaf"] == leaf]
            if not later:
                yield Node(parent, side, -1, weight, self.values[iteration, k, leaf])
                return
            s = later[0]
            yield Node(parent, side, s, weight, splits[s]["value"])
            for to, child in enumerate((leaf, 2 * s + 1, 2 * s + 2)):
                yield from branch(child, s + 1, splits[s]["weights"][to], s, to)

        return branch(0, 0, self.splits[iteration, k, 0]["weights"].sum(), -1, LEFT)

    def _tasks(self, n_rows: int) -> list[range]:
        step = _BLOCK_ROWS * max(1, _STEPS_A_TASK // (_BLOCK_ROWS * self.splits.size))
        return [range(at, min(at + step, n_rows)) for at in range(0, n_rows, step)]


class Node(NamedTuple):
    """`parent` and `split` are positions in the tree's list of splits, or -1 if there is none."""

    parent: int
    side: int
    split: int
    weight: float
    value: float


@inner
def route(split: Any, s: int, left_levels: Ints, values: Floats, leaves: Ints) -> None:
    """Apply a tree's split number `s` to rows that have these values and are in these leaves."""
    leaf, cut = split.leaf, split.cut
    to_right = np.uint8(2 * s + 1 - leaf)
    to_missing = np.uint8(to_right + 1)
    if split.by_level:
        for i in range(len(values)):
            known = values[i] == values[i]
            level = np.uint32(values[i] if known else 0.0)
            move = to_right * (1 - (left_levels[level >> 3] >> (level & 7) & 1))
            leaves[i] += (leaves[i] & (UNBAGGED - 1) == leaf) * (move if known else to_missing)
    else:
        for i in range(len(values)):
            move = (values[i] >= cut) * to_right + (values[i] != values[i]) * to_missing
            leaves[i] += (np.uint8(leaves[i] & (UNBAGGED - 1)) == leaf) * move


@inner
def add_leaves(values: Floats, leaves: Ints, link: Floats) -> None:
    """Add to each row's link the value of its leaf."""
    for i in range(len(link)):
        link[i] += values[leaves[i] & (UNBAGGED - 1)]


@kernel
def _add_trees(
    forest: Forest, x: Floats, first: int, last: int, leaves: Ints, link: Floats
) -> None:
    for start in range(first, last, len(leaves)):
        end = min(start + len(leaves), last)
        for t in range(len(forest.sizes)):
            for k in range(len(link)):
                for i in range(end - start):
                    leaves[i] = 0
                for s in range(forest.sizes[t, k]):
                    split = forest.splits[t, k, s]
                    route(split, s, forest.left_levels[t, k, s], x[split.column, start:end], leaves)
                add_leaves(forest.values[t, k], leaves, link[k, start:end])


@kernel
def _average_trees(
    forest: Forest,
    variables: Ints,
    points: Floats,
    first: int,
    leaves: Ints,
    shares: Floats,
    link: Floats,
) -> None:
    """A point follows splits on `variables`, and is shared by weight between others' two sides."""
    n = len(leaves)
    for t in range(len(forest.sizes)):
        for k in range(len(link)):
            for i in range(n):
                shares[0, i] = 1.0
            for s in range(forest.sizes[t, k]):
                split = forest.splits[t, k, s]
                rightward = split.weights[RIGHT] / (split.weights[LEFT] + split.weights[RIGHT])
                followed = False
                for v in range(len(variables)):
                    if variables[v] == split.column:
                        followed = True
                        for i in range(n):
                            leaves[i] = split.leaf
                        values = points[v, first : first + n]
                        route(split, s, forest.left_levels[t, k, s], values, leaves)
                parent, right, missing = shares[split.leaf], shares[2 * s + 1], shares[2 * s + 2]
                for i in range(n):
                    right[i] = parent[i] * ((leaves[i] == 2 * s + 1) if followed else rightward)
                    missing[i] = parent[i] * (followed & (leaves[i] == 2 * s + 2))
                    parent[i] -= right[i] + missing[i]
            for leaf in range(2 * forest.sizes[t, k] + 1):
                value = forest.values[t, k, leaf]
                for i in range(n):
                    link[k, i] += shares[leaf, i] * value
