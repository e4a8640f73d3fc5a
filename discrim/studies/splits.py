"""`split`, and the rules that deal items into folds. They see positions only."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Ints, Mask
from discrim.errors import DiscrimError
from discrim.frames.alignment import aligned
from discrim.frames.columns import Factor, as_factor
from discrim.frames.table import Table, as_table
from discrim.options import check_number, refuse_unknown
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream


@dataclass(frozen=True, eq=False, repr=False)
class TrainTest:
    """The result of `discrim.split`. It unpacks as ``train, test``."""

    train: Any
    test: Any
    _seed: int | RRandom

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this split."""
        return read_seed(self._seed)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.train, self.test))

    def __repr__(self) -> str:
        train, test = (len(as_table(part)) for part in self)
        return f"{train:,} training rows and {test:,} test rows (seed {self._seed!r})"


def split(
    data: Any,
    stratify: Any,
    *,
    train_share: float = 0.75,
    groups: Any = None,
    seed: int | RRandom | None = None,
    **unknown: Any,
) -> TrainTest:
    """Divide a table into training and test rows, with each class in the same proportion.

    Parameters
    ----------
    data : DataFrame, dict of columns, or path
        The parts are tables of the same kind, with their rows in the original order.
    stratify : str, values or None
        The classes, or their column's name. None takes the rows of R's ``sample(n, share * n)``.
    train_share : float
        The share of rows to train on. A class of two or more rows has some in each part.
    groups : str or values, optional
        Rows of one group, such as a patient's visits, stay together. The share is then of groups.
    seed : int or RRandom, optional
        By default a seed is drawn and kept on the result.

    Returns
    -------
    TrainTest
        With `train`, `test` and `seed`.

    Examples
    --------
    >>> import discrim
    >>> train, test = discrim.split(discrim.data.load("iris"), "Species", train_share=0.8, seed=1)
    >>> test["Species"].value_counts().tolist()
    [10, 10, 10]
    """
    refuse_unknown(unknown, split)
    check_number("train_share", train_share, above=0, below=1)
    if isinstance(data, str | os.PathLike):
        from discrim.frames.files import read

        data = read(data)
    table, kept_seed = as_table(data), read_seed(seed)
    units = np.arange(len(table)) if groups is None else read_labels("groups", groups, table)
    count = int(units.max(initial=-1)) + 1
    strata = None if stratify is None else unit_strata(units, _read_strata(stratify, table), count)
    order = (seed if isinstance(seed, RRandom) else stream(kept_seed)).sample(count)
    trains = np.empty(count, dtype=bool)
    trains[order] = leading_share(count, train_share, None if strata is None else strata[order])
    if trains.all() or not trains.any():
        raise DiscrimError(
            f"train_share={train_share} leaves no {'test' if trains.any() else 'training'} rows. "
            "There are too few rows, or too few in each class."
        )
    train, test = np.flatnonzero(trains[units]), np.flatnonzero(~trains[units])
    return TrainTest(_rows_of(data, train), _rows_of(data, test), kept_seed)


def read_labels(name: str, given: Any, table: Table) -> Ints:
    """Codes from 0, in level order, for a column's name or a label a row. None may be missing."""
    factor = as_factor(table[given] if isinstance(given, str) else aligned(name, given, table))
    if (factor.codes < 0).any():
        row = table.index[[factor.codes.argmin()]].tolist()[0]
        raise DiscrimError(f"{name} is missing in row {row!r}. Fill it in, or drop the row.")
    return factor.keeping(factor.counts() > 0).codes


def unit_strata(units: Ints, codes: Ints, count: int) -> Ints:
    """Each unit's commonest class."""
    classes = int(codes.max(initial=0)) + 1
    pairs, sizes = np.unique(units * classes + codes, return_counts=True)
    owners, strata = np.divmod(pairs[np.lexsort((-sizes, pairs // classes))], classes)
    return strata[np.searchsorted(owners, np.arange(count))]


def consecutive_folds(count: int, folds: int) -> Ints:
    """e1071's fold for each place in a shuffle. Its edges are in floating point, which shows."""
    edges = 1 + np.arange(1, folds) * ((count - 1) / folds)
    return np.searchsorted(edges, np.arange(1, count + 1))


def stratified_folds(strata: Ints, folds: int) -> Ints:
    """Deal shuffled items round the folds, one stratum after another."""
    dealt = np.empty(len(strata), dtype=np.intp)
    dealt[np.argsort(strata, kind="stable")] = np.arange(len(strata)) % folds
    return dealt


def leading_share(count: int, share: float, strata: Ints | None) -> Mask:
    """Which shuffled items train: the first of all, or the first of each stratum."""
    if strata is None:
        return np.arange(count) < int(count * share)
    sizes = np.bincount(strata)
    remainders, quotas = np.modf(sizes * share)
    quotas[np.argsort(-remainders, kind="stable")[: int(count * share) - int(quotas.sum())]] += 1
    quotas = np.maximum(np.minimum(quotas, sizes - 1), 1)
    by_stratum = np.argsort(strata, kind="stable")
    trains = np.empty(count, dtype=bool)
    trains[by_stratum] = np.arange(count) < np.repeat(sizes.cumsum() - sizes + quotas, sizes)
    return trains


def _read_strata(given: Any, table: Table) -> Ints:
    if isinstance(given, bool):
        raise DiscrimError("stratify must name the column of classes, or be None for no strata.")
    column = table[given] if isinstance(given, str) else aligned("stratify", given, table)
    if not isinstance(column, Factor) and (column > np.floor(column)).any():
        raise DiscrimError("stratify must hold classes, not measurements. Cut them into classes.")
    return as_factor(column).codes + 1  # rows with no class are a stratum too, so none is lost


def _rows_of(data: Any, rows: Ints) -> Any:
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.iloc[rows]
    if isinstance(data, Mapping):
        return {name: values.iloc[rows] for name, values in pd.DataFrame(dict(data)).items()}
    import narwhals

    return narwhals.from_native(data).lazy().collect()[rows].to_native()
