"""A few real rows that stand for all the partitions.

A design depends on which levels occur, and not on how often. So each partition hands in its first
row of every level, and the ordinary code learns from those few rows the blueprint, the classes,
the warnings and the errors that it would learn from the whole table.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.frames.columns import Factor

MOST_LEVELS = 5_000

# A kind of grouping and the expression that it is about; with the level that a group shares.
Question: TypeAlias = tuple[str, str]
Key: TypeAlias = tuple[Question, str]


class Group(NamedTuple):
    """The position of a group's witness, and the number and weight of all its rows."""

    position: int
    rows: int
    weight: float


@dataclass(frozen=True, eq=False)
class Witnesses:
    """The first row of each group. `categories` holds each list met, with its column."""

    frame: pd.DataFrame
    groups: dict[Key, Group]
    categories: frozenset[tuple[Any, tuple[Any, ...], bool]]

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        groupings: Mapping[Question, tuple[Factor, Ints]],
        weights: Floats | None = None,
    ) -> Witnesses:
        """Each grouping is a factor, and the positions in `frame` of the rows that it describes."""
        groups = {}
        for question, (factor, rows) in groupings.items():
            sizes = factor.counts()
            _check_level_count(question, int(np.count_nonzero(sizes)))
            sums = sizes
            if weights is not None:
                sums = np.bincount(factor.codes + 1, weights[rows], len(sizes) + 1)[1:]
            firsts = np.full(len(sizes) + 1, len(frame))
            np.minimum.at(firsts, factor.codes, rows)
            for code in np.flatnonzero(sizes):
                group = Group(firsts[code], int(sizes[code]), float(sums[code]))
                groups[question, factor.levels[code]] = group
        kinds = {n: t for n, t in frame.dtypes.items() if isinstance(t, pd.CategoricalDtype)}
        lists = ((name, tuple(kind.categories), bool(kind.ordered)) for name, kind in kinds.items())
        frame, groups = _only_witnesses(frame, groups)
        return cls(frame.astype(dict.fromkeys(kinds, object)), groups, frozenset(lists))

    def __add__(self, other: Witnesses) -> Witnesses:
        groups = dict(self.groups)
        for key, (position, rows, weight) in other.groups.items():
            first = groups.get(key, Group(len(self.frame) + position, 0, 0))
            groups[key] = Group(first.position, first.rows + rows, first.weight + weight)
        for question, count in Counter(question for question, _ in groups).items():
            _check_level_count(question, count)
        frames = [frame for frame in (self.frame, other.frame) if len(frame)] or [self.frame]
        frame, groups = _only_witnesses(pd.concat(frames), groups)
        return Witnesses(frame, groups, self.categories | other.categories)

    def answers(self, question: Question) -> list[Group]:
        """The groups of one grouping."""
        return [group for key, group in self.groups.items() if key[0] == question]

    def typed_frame(self) -> pd.DataFrame:
        """The rows, in which a categorical column has the categories of all the partitions."""
        frame = self.frame.copy()
        for name in {name for name, _, _ in self.categories}:
            found = [(labels, ordered) for of, labels, ordered in self.categories if of == name]
            frame[name] = frame[name].astype(_common_categories(name, found))
        return frame


def _only_witnesses(
    frame: pd.DataFrame, groups: Mapping[Key, Group]
) -> tuple[pd.DataFrame, dict[Key, Group]]:
    positions = np.array([group.position for group in groups.values()], dtype=np.intp)
    kept, places = np.unique(positions, return_inverse=True)
    moved = zip(groups.items(), places.tolist(), strict=True)
    return frame.take(kept), {key: group._replace(position=at) for (key, group), at in moved}


def _common_categories(name: Any, found: list[tuple[tuple[Any, ...], bool]]) -> Any:
    """The one list that contains the others or, failing that, what pandas makes of a column."""
    ordered = any(ordered for _, ordered in found)
    lists = [labels for labels, _ in found]
    union = pd.Categorical(list({label for labels in lists for label in labels})).categories
    for whole in (max(lists, key=len), union):
        if all(_lies_within(labels, whole) for labels in lists):
            return pd.CategoricalDtype(list(whole), ordered)
    if ordered:
        raise DiscrimError(
            f"The partitions do not agree on the order of the categories of {name!r}. Give it "
            "with astype(pandas.CategoricalDtype([...], ordered=True))."
        )
    return pd.CategoricalDtype(union)


def _lies_within(labels: Iterable[Any], whole: Iterable[Any]) -> bool:
    remaining = iter(whole)
    return all(label in remaining for label in labels)


def _check_level_count(question: Question, count: int) -> None:
    if count > MOST_LEVELS:
        raise DiscrimError(
            f"{question[1]!r} has more than {MOST_LEVELS:,} different labels, the limit for a "
            "Dask frame. Leave an identifier out of the formula, convert a measurement stored as "
            "text to numbers, or make fewer levels."
        )
