"""Predictions as lazy Dask collections, and tables of errors added up over the partitions."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.frames.columns import Factor
from discrim.frames.partitioned import PartitionedTable
from discrim.frames.table import Table
from discrim.inference.confusion import Confusion, count_confusion
from discrim.methods.base import Fit
from discrim.methods.classes import Classes
from discrim.methods.partitioned.reader import Reader
from discrim.methods.partitioned.training import PartitionedTraining, Partitions
from discrim.methods.response import match_response
from discrim.solvers import densities
from discrim.solvers.blocks import Rows

if TYPE_CHECKING:
    from discrim.methods.classical import ClassicalFit

AnyFit = TypeVar("AnyFit", bound=Fit)
Work = Callable[[pd.DataFrame], Any]

# Cases by the level and label of their actual class and their predicted code; None for the rest.
Cells = Counter[tuple[str, Any, int] | None]


def lazily(fit: Fit, table: Table | None, method: str, *arguments: Any, **options: Any) -> Any:
    """What a method of the fit gives for each partition of `table`, or of the rows used."""
    work = partial(_call, _portable(fit), method, arguments, options)
    table, columns, on_partition = _over_rows(fit, table, work)
    # Trying it on no rows gives the result's columns, and any error that needs none to show.
    return table.mapped(on_partition, columns, work(table.without_rows(columns)))


def confusion(fit: Fit, table: Table | None, options: dict[str, Any]) -> Confusion:
    """The confusion table of `table`, or of the rows used."""
    work = partial(_predicted_cells, _portable(fit), options)
    table, columns, on_partition = _over_rows(fit, table, work)
    work(table.without_rows(columns))
    return _confusion(table.total(on_partition, columns), fit._training.classes)


@dataclass(frozen=True, eq=False, repr=False)
class LazyLeaveOneOut:
    """`LeaveOneOut` for a Dask frame: the table is computed, and the rows' results are lazy."""

    _fit: ClassicalFit
    confusion: Confusion

    @classmethod
    def of(cls, fit: ClassicalFit) -> LazyLeaveOneOut:
        """Count the errors, in one pass."""
        fit._left_out_densities()  # refuses a fit that has no closed form
        cells = fit._training.source.total(partial(_left_out_cells, _portable(fit)))
        return cls(fit.noting(), _confusion(cells, fit._training.classes))

    @property
    def posterior(self) -> Any:
        """The probability of each class, a column a class."""
        return self._mapped(_left_out_posterior)

    @property
    def predicted(self) -> Any:
        """The predicted classes."""
        return self._mapped(_left_out_classes)

    @property
    def error_rate(self) -> float:
        """The share of cases that are misclassified."""
        return self.confusion.error_rate

    def __repr__(self) -> str:
        return f"Leave-one-out classification\n\n{self.confusion!r}"

    def _mapped(self, compute: Callable[[ClassicalFit, Reader, pd.DataFrame], Any]) -> Any:
        work = partial(compute, _portable(self._fit), _partitions(self._fit).reader)
        table, columns, on_partition = _over_rows(self._fit, None, work)
        return table.mapped(on_partition, columns, work(table.without_rows(columns)))


def _partitions(fit: Fit) -> Partitions:
    assert isinstance(fit._training, PartitionedTraining)
    return fit._training.partitions


def _portable(fit: AnyFit) -> AnyFit:
    """The fit without its Dask frame, which must not travel to the workers."""
    table = fit._analysis.table
    return copy.deepcopy(fit, {id(table): Table(pd.DataFrame())}) if table.is_partitioned else fit


def _over_rows(
    fit: Fit, table: Table | None, work: Work
) -> tuple[PartitionedTable, list[str], Work]:
    """The table, its columns to read, and `work` as it is to be done on one of its partitions."""
    if table is None:
        partitions = _partitions(fit)
        selection = partitions.reader.selection
        return partitions.table, selection.columns, partial(_after, selection.rows_used, work)
    assert isinstance(table, PartitionedTable)
    analysis = fit._analysis
    columns = [*fit._training.blueprint.data_columns, *analysis.formula.response_columns]
    return table, [*columns, *filter(None, [analysis.weights_column])], work


def _after(first: Work, second: Work, frame: pd.DataFrame) -> Any:
    return second(first(frame))


def _call(fit: Fit, method: str, arguments: Any, options: Any, frame: pd.DataFrame) -> Any:
    return getattr(fit, method)(frame, *arguments, **options)


def _predicted_cells(fit: Fit, options: dict[str, Any], frame: pd.DataFrame) -> Cells:
    table = Table(frame)
    rows, codes, counts, classes = fit._cases(table, is_part=True)
    return _cells(classes, codes, fit._predicted_codes(table, options)[0][rows], counts)


def _left_out_cells(fit: ClassicalFit, rows: Rows) -> Cells:
    codes = densities.decisions(fit._left_out_posterior(rows), fit._costs)
    return _cells(fit._training.classes, rows.y, codes, rows.weights)


def _left_out_posterior(fit: ClassicalFit, reader: Reader, frame: pd.DataFrame) -> pd.DataFrame:
    parts = [fit._left_out_posterior(rows).T for rows in reader.pieces(frame)]
    values = np.concatenate([np.empty((0, len(reader.classes))), *parts])
    return pd.DataFrame(values, frame.index, reader.classes.index)


def _left_out_classes(fit: ClassicalFit, reader: Reader, frame: pd.DataFrame) -> pd.Series:
    posterior = _left_out_posterior(fit, reader, frame).to_numpy().T
    return reader.classes.series(densities.decisions(posterior, fit._costs), frame.index)


def _cells(classes: Classes, actual: Ints, predicted: Ints, counts: Floats | None) -> Cells:
    counts = np.ones(len(actual)) if counts is None else counts
    known, k = (actual >= 0) & (predicted >= 0) & ~np.isnan(counts), len(classes)
    sums = np.bincount(actual[known] * k + predicted[known], counts[known])
    cells = Cells({None: len(known) - int(known.sum())})
    for at in np.flatnonzero(sums).tolist():
        cells[classes.levels[at // k], classes.labels[at // k], at % k] = sums[at]
    return cells


def _confusion(cells: Cells, classes: Classes) -> Confusion:
    keys = [key for key in cells if key is not None]
    labels = {level: label for level, label, _ in keys}
    codes = pd.Index(list(labels)).get_indexer([level for level, _, _ in keys])
    actual = match_response(
        classes, Factor(codes, tuple(labels), tuple(labels.values())), None, False
    )
    predicted = np.array([code for _, _, code in keys], dtype=np.intp)
    counts = np.array([cells[key] for key in keys], dtype=np.float64)
    counted = count_confusion(actual.codes, predicted, actual.classes.index, counts)
    return replace(counted, n_missing=cells[None])
