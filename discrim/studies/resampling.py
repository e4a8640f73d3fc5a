"""Resampling schemes: which of the rows used each split trains on, and which it tests.

Schemes deal out units, not rows. A unit is a row of the user's table with all its copies, or a
whole group, so that no unit is ever on both sides of a split.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Ints, dimensions
from discrim.errors import DiscrimError
from discrim.frames.alignment import labelled_rows
from discrim.frames.table import Table
from discrim.methods.analysis import Analysis
from discrim.methods.training import Training
from discrim.options import check_choice, check_flag, check_number
from discrim.random import RRandom
from discrim.studies.splits import (
    consecutive_folds,
    leading_share,
    read_labels,
    stratified_folds,
    unit_strata,
)

MOST_REPEATS = 10_000
_NAMED = {
    "loo": "leave-one-out",
    "fix": "fixed training/validation set",
    "bootstrap": "bootstrapping",
}


class Split(NamedTuple):
    """Positions among `size` rows. Folds share one `pool`, so n folds do not take n^2 memory."""

    pool: Ints
    test: Ints
    size: int

    @property
    def train(self) -> Ints:
        """The pool without the test rows, in its own order."""
        kept = np.ones(self.size, dtype=bool)
        kept[self.test] = False
        return self.pool[kept[self.pool]]


@dataclass(frozen=True, eq=False)
class GivenSplits:
    """The user's own splits, as positions in the user's table."""

    splits: tuple[Split, ...]


@dataclass(frozen=True, eq=False)
class Resampling:
    """A scheme. `groups` has a code for each row of the user's table.

    `folds` is a number, a name, a scikit-learn splitter or `GivenSplits`. With the defaults, a
    number, "fix" and "bootstrap" draw the splits of e1071's ``tune``.
    """

    folds: Any = 10
    repeats: int | None = None
    stratify: bool = False
    train_share: float | None = None
    groups: Ints | None = None

    @classmethod
    def of(cls, table: Table, folds: Any = 10, *, groups: Any = None, **options: Any) -> Resampling:
        """Read the user's arguments, some of which go row by row with `table`."""
        if not isinstance(folds, str | Real):
            folds = copy.deepcopy(folds) if hasattr(folds, "split") else _read_given(folds, table)
        codes = None if groups is None else read_labels("groups", groups, table)
        return cls(folds, groups=codes, **options)

    def __post_init__(self) -> None:
        if isinstance(self.folds, str):
            check_choice("folds", self.folds, _NAMED)
        elif isinstance(self.folds, Real):
            check_number("folds", self.folds, whole=True, at_least=2)
        check_flag("stratify", self.stratify)
        if self.repeats is not None:
            check_number("repeats", self.repeats, whole=True, at_least=1, at_most=MOST_REPEATS)
            if self.repeats > 1 and not self.is_drawn:
                raise DiscrimError("repeats= needs folds to be a number, 'fix' or 'bootstrap'.")
        if self.train_share is not None:
            if self.folds not in ("fix", "bootstrap"):
                raise DiscrimError("train_share= needs folds='fix' or folds='bootstrap'.")
            check_number("train_share", self.train_share, above=0, at_most=1)

    @property
    def is_drawn(self) -> bool:
        """Whether the splits come from R's random stream."""
        return isinstance(self.folds, Real) or self.folds in ("fix", "bootstrap")

    @property
    def description(self) -> str:
        """The scheme in words, which are e1071's for the schemes that it has."""
        if isinstance(self.folds, Real):
            name = f"{float(self.folds):.0f}-fold cross validation"
        elif isinstance(self.folds, str):
            name = _NAMED[self.folds]
        else:
            name = "given splits" if isinstance(self.folds, GivenSplits) else self._splitter_name
        repeated = (self.repeats or 1) > 1 and self.folds != "bootstrap"
        return (
            "stratified " * (self.stratify and self.is_drawn)
            + name
            + ", by group" * (self.groups is not None)
            + f", repeated {self.repeats} times" * repeated
        )

    @property
    def _splitter_name(self) -> str:
        return type(self.folds).__name__

    def splits(self, analysis: Analysis, training: Training, rng: RRandom) -> list[Split]:
        """The splits of the rows used. One that has no rows to test is left out."""
        origins = analysis.table.origins
        used = origins[training.rows]
        if isinstance(self.folds, GivenSplits):
            splits = self._keeping_groups(_among(self.folds, used), used)
        elif not isinstance(self.folds, str | Real):
            splits = self._keeping_groups(self._from_splitter(training, used, rng), used)
        else:
            # e1071 deals out incomplete rows too, and drops them only inside each fold.
            as_e1071 = self.is_drawn and not self.stratify and self.groups is None
            asked = origins if analysis.subset is None else origins[analysis.subset]
            keys = used if self.groups is None else self.groups[used]
            units = _Units.of(keys, asked if as_e1071 else keys)
            if analysis.levels_from is None:  # a search repeated on fewer rows takes fewer folds
                self._check_enough(units.count)
            splits = list(self._drawn(units, training.codes, rng))
        weights = training.weights
        splits = [s for s in splits if len(s.test) and (weights is None or weights[s.test].any())]
        if not splits or not all(len(split.pool) for split in splits):
            raise DiscrimError(
                f"Resampling by {self.description} leaves no rows to "
                f"{'train on' if splits else 'test'}. Choose other folds."
            )
        return splits

    def _check_enough(self, count: int) -> None:
        if not isinstance(self.folds, str) and self.folds > count:
            raise DiscrimError(
                f"folds={self.folds} is more than the {count:,} "
                f"{'distinct rows' if self.groups is None else 'groups'}. Use fewer, or 'loo'."
            )

    def _drawn(self, units: _Units, codes: Ints, rng: RRandom) -> Iterator[Split]:
        if self.folds == "loo":
            yield from units.folded(np.arange(units.count), np.arange(units.count))
            return
        strata = unit_strata(units.of_row, codes, units.count) if self.stratify else None
        if self.folds == "bootstrap":
            yield from self._bootstrap(units, strata, rng)
            return
        for _ in range(int(self.repeats or 1)):
            order = rng.sample(units.count)
            shuffled = None if strata is None else strata[order]
            if self.folds == "fix":
                trains = leading_share(units.count, self.train_share or 2 / 3, shuffled)
                yield units.split(order[trains], order[~trains])
            elif shuffled is None:
                yield from units.folded(order, consecutive_folds(units.count, int(self.folds)))
            else:
                yield from units.folded(order, stratified_folds(shuffled, int(self.folds)))

    def _bootstrap(self, units: _Units, strata: Ints | None, rng: RRandom) -> Iterator[Split]:
        rng.sample(units.count)  # e1071 shuffles first, whatever the scheme
        everything = np.arange(units.count)
        parts = [everything] if strata is None else _members(strata)
        share = self.train_share or 0.9
        for _ in range(int(self.repeats or 10)):
            drawn = np.concatenate(
                [rng.sample(part, max(1, int(len(part) * share)), replace=True) for part in parts]
            )
            yield units.split(drawn, np.setdiff1d(everything, drawn))

    def _from_splitter(self, training: Training, used: Ints, rng: RRandom) -> Iterator[Split]:
        splitter = copy.deepcopy(self.folds)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = int(rng.sample(2**31 - 1, 1, replace=True)[0])
        units = _Units.of(used, used)
        firsts = np.unique(units.of_row, return_index=True)[1]
        x = training.x if len(firsts) == len(used) else training.x[firsts]
        groups = None if self.groups is None else self.groups[used[firsts]]
        try:
            pairs = list(splitter.split(x, training.codes[firsts], groups))
        except (ValueError, IndexError) as error:
            raise DiscrimError(f"{self._splitter_name} cannot split these rows: {error}") from None
        return (units.split(*_checked_pair(pair, units.count)) for pair in pairs)

    def _keeping_groups(self, splits: Iterable[Split], used: Ints) -> list[Split]:
        splits = list(splits)
        if self.groups is not None:
            groups = self.groups[used]
            if any(np.isin(groups[split.test], groups[split.train]).any() for split in splits):
                raise DiscrimError(
                    "These folds put rows of one group on both sides of a split. Give folds as a "
                    "number, or use a splitter that keeps groups, such as GroupKFold."
                )
        return splits


@dataclass(frozen=True, eq=False)
class _Units:
    """The unit of each row used. A unit may have no rows."""

    of_row: Ints
    count: int

    @classmethod
    def of(cls, keys: Ints, all_keys: Ints) -> _Units:
        """Number the units in the order in which they first appear in `all_keys`."""
        distinct = pd.unique(all_keys)
        numbers = np.empty(distinct.max() + 1, dtype=np.intp)
        numbers[distinct] = np.arange(len(distinct))
        return cls(numbers[keys], len(distinct))

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints]:
        sizes = np.bincount(self.of_row, minlength=self.count)
        return np.argsort(self.of_row, kind="stable"), sizes, sizes.cumsum()

    def rows(self, units: Ints) -> Ints:
        """The rows of these units, in their order and as often as they come."""
        by_unit, sizes, ends = self._layout
        taken = sizes[units]
        return by_unit[np.repeat(ends[units] - taken.cumsum(), taken) + np.arange(taken.sum())]

    def split(self, train: Ints, test: Ints) -> Split:
        return Split(self.rows(train), np.sort(self.rows(test)), len(self.of_row))

    def folded(self, order: Ints, folds: Ints) -> list[Split]:
        """A split for each fold, given the fold at each place in `order`."""
        of_unit = np.empty_like(folds)
        of_unit[order] = folds
        pool = self.rows(order)
        return [Split(pool, test, len(pool)) for test in _members(of_unit[self.of_row])]


def _members(codes: Ints) -> list[Ints]:
    """The positions that have each code in use."""
    order, ends = np.argsort(codes, kind="stable"), np.bincount(codes).cumsum().tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start]


def _read_given(folds: Any, table: Table) -> GivenSplits:
    items = list(folds) if isinstance(folds, Iterable) else []
    if not items:
        raise DiscrimError(
            "folds must be a number, 'loo', 'fix', 'bootstrap', a scikit-learn splitter, a fold "
            f"label for each row, or (train, test) pairs of positions, not {folds!r}."
        )
    size = len(table)
    if not pd.api.types.is_scalar(items[0]):
        pairs = (_checked_pair(_by_position(pair, table), size) for pair in items)
        return GivenSplits(tuple(Split(*pair, size) for pair in pairs))
    labels = read_labels("folds", folds if isinstance(folds, pd.Series) else items, table)
    if not labels.any():
        raise DiscrimError("folds has one label for all rows. Give at least two.")
    pool = np.arange(size)
    return GivenSplits(tuple(Split(pool, test, size) for test in _members(labels)))


def _checked_pair(pair: Iterable[Any], size: int) -> tuple[Ints, Ints]:
    parts = [np.array(pd.Series(part) if dimensions(part) == 1 else []) for part in pair]
    if len(parts) != 2 or any(part.dtype.kind not in "iu" for part in parts):
        raise DiscrimError("Each split in folds must be a pair (train, test) of whole positions.")
    if any(((part < 0) | (part >= size)).any() for part in parts):
        raise DiscrimError(f"A split in folds has a position outside 0 to {size - 1}.")
    shared = np.intersect1d(parts[0], parts[1])
    if len(shared):
        raise DiscrimError(f"A split in folds both trains on and tests position {shared[0]}.")
    return parts[0], parts[1]


def _by_position(pair: Any, table: Table) -> Iterator[Any]:
    for part in pair if isinstance(pair, Iterable) else ():
        is_labels = isinstance(part, pd.Index)
        yield labelled_rows("A side of a split in folds", part, table) if is_labels else part


def _among(given: GivenSplits, used: Ints) -> Iterator[Split]:
    units = _Units(used, given.splits[0].size)
    pools = {id(split.pool): split.pool for split in given.splits}
    rows = {key: units.rows(pool) for key, pool in pools.items()}
    for split in given.splits:
        yield Split(rows[id(split.pool)], np.sort(units.rows(split.test)), len(used))
