"""A Dask DataFrame as a table whose rows stay where they are, and what it therefore refuses."""

from __future__ import annotations

import operator
import sys
import traceback
import uuid
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NoReturn

import pandas as pd

from discrim.errors import DiscrimError
from discrim.frames.table import Table
from discrim.runtime.threads import serial_blas, thread_limit

_MERGED_AT_ONCE = 8
_IN_MEMORY = "Use data that fits in memory, such as data.sample(frac=0.01).compute()."


def refuse(what: str | None = None, way_out: str = _IN_MEMORY) -> NoReturn:
    """Refuse `what`, by default the function of this package that the user called."""
    if what is None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_globals.get("__name__", "").startswith("discrim."):
                what = frame.f_code.co_name
    raise DiscrimError(f"{what} cannot be done partition by partition on a Dask frame. {way_out}")


def _refuse_rows(*arguments: Any, **options: Any) -> NoReturn:
    """Stands for whatever holds a value for each row, so code that needs one is refused by name."""
    refuse()


ROWS_ELSEWHERE: Any = property(_refuse_rows)


class PartitionedTable(Table):
    """Knows its columns' names and types. Rows are reached only by `mapped` and `total`."""

    is_partitioned = True
    __len__ = _read = take = _refuse_rows
    index = origins = ROWS_ELSEWHERE

    def __init__(self, frame: Any) -> None:
        super().__init__(frame._meta)
        self._lazy = frame.copy()

    def __bool__(self) -> bool:
        return True

    def without_rows(self, names: Iterable[str]) -> pd.DataFrame:
        """An empty frame of those of these columns that exist."""
        return self._frame[self._labels(names)]

    def mapped(self, work: Callable[[pd.DataFrame], Any], names: Iterable[str], like: Any) -> Any:
        """The lazy collection of `work` on each partition, which has the columns of `like`."""
        import dask

        # As a task of its own, `work` goes to each worker once, not with each partition.
        shared = dask.delayed([work], name=f"discrim-{uuid.uuid4().hex}", traverse=False)
        columns = self._lazy[self._labels(names)]
        return columns.map_partitions(_on_one_thread, shared, meta=like, enforce_metadata=False)

    def total(self, summarise: Callable[[pd.DataFrame], Any], names: Iterable[str]) -> Any:
        """One pass: the partitions' summaries added in order. A partition may give None."""
        import dask

        parts = self.mapped(summarise, names, pd.Series(dtype=object)).to_delayed()
        while len(parts) > 1:
            starts = range(0, len(parts), _MERGED_AT_ONCE)
            parts = [dask.delayed(added)(parts[at : at + _MERGED_AT_ONCE]) for at in starts]
        return parts[0].compute()

    def _labels(self, names: Iterable[str]) -> list[Any]:
        present = [name for name in dict.fromkeys(names) if name in self]
        for name in present:
            self.dtype(name)  # refuses a name that is repeated
        return [self._frame.columns[self._positions[name]] for name in present]


def added(summaries: Iterable[Any]) -> Any:
    """The sum, in order, of those that are not None."""
    present = (summary for summary in summaries if summary is not None)
    return reduce(operator.add, present, next(present, None))


def _on_one_thread(frame: pd.DataFrame, shared: list[Callable[[pd.DataFrame], Any]]) -> Any:
    # Dask already keeps every core busy with a partition.
    with thread_limit(1), serial_blas:
        try:
            return shared[0](frame)
        except DiscrimError as error:
            raise type(error)(f"In one partition: {error}") from None
