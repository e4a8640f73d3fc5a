"""Training rows that stay in their partitions, behind the same `total` as rows in memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.errors import listed
from discrim.formula.design import Design
from discrim.frames.partitioned import ROWS_ELSEWHERE, PartitionedTable, added, refuse
from discrim.frames.table import Table
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.arguments import read_weights
from discrim.methods.partitioned.reader import Reader
from discrim.methods.partitioned.survey import CHOSEN, CLASS, USED, survey
from discrim.methods.partitioned.witnesses import Witnesses
from discrim.methods.registry import BY_PARTITION
from discrim.methods.response import Response, learn_response
from discrim.methods.training import Training
from discrim.solvers.blocks import Rows, Total


@dataclass(frozen=True, eq=False)
class Partitions:
    """A `RowSource` of which each `total` is one pass over the partitions."""

    table: PartitionedTable
    reader: Reader

    x = y = weights = offset = ROWS_ELSEWHERE

    def total(self, summarise: Callable[[Rows], Total], least_rows: int = 0) -> Total:
        """Add up the blocks' summaries in row order."""
        work = partial(_partition_total, self.reader, summarise, least_rows)
        return self.table.total(work, self.reader.selection.columns)


def _partition_total(reader: Reader, summarise: Any, least_rows: int, frame: pd.DataFrame) -> Any:
    return added(rows.total(summarise, least_rows) for rows in reader.pieces(frame))


class PartitionedTraining(Training):
    """Has the blueprint, the classes and the counts, and refuses whatever needs single rows."""

    x = offset = codes = weights = rows = proportions = ROWS_ELSEWHERE

    def __init__(self, partitions: Partitions, n_used: int, n_dropped: int) -> None:
        reader = partitions.reader
        self.partitions, self._n_used = partitions, n_used
        self.__dict__.update(
            blueprint=reader.blueprint, classes=reader.classes, n_dropped=n_dropped
        )

    def __repr__(self) -> str:
        return f"PartitionedTraining({self._n_used:,} rows)"

    @property
    def n_rows(self) -> int:
        """The number of rows used."""
        return self._n_used

    @property
    def is_counts(self) -> bool:
        """Whether the response is binomial counts."""
        return self.partitions.reader.is_counts

    @property
    def source(self) -> Any:
        """The rows as solvers take them."""
        return self.partitions

    def cases(self, weighted: bool) -> Any:
        """The rows with class codes. Every method that fits by partition has frequency weights."""
        return replace(self.partitions, reader=replace(self.partitions.reader, as_cases=True))


def partitioned_training(analysis: Analysis, traits: Traits) -> Training:
    """What `Analysis.training` gives for the whole table, learnt from the witnesses."""
    table = analysis.table
    assert isinstance(table, PartitionedTable)
    _check_method(analysis)
    selection, witnesses = survey(analysis, table)
    n_chosen, n_used = (
        sum(g.rows for g in witnesses.answers((kind, ""))) for kind in (CHOSEN, USED)
    )
    design, response = _learn(analysis, traits, witnesses, n_used)
    reader = Reader(selection, design.blueprint, response.classes, response.proportions is not None)
    return PartitionedTraining(Partitions(table, reader), n_used, n_chosen - n_used)


def _check_method(analysis: Analysis) -> None:
    if analysis.method not in BY_PARTITION:
        refuse(
            f"Fitting method={analysis.method!r}",
            f"Only {listed(BY_PARTITION)} can. Fit data.sample(frac=0.01).compute() instead: a "
            "fit of any method predicts a Dask frame.",
        )
    options = analysis.settings()
    if getattr(options, "robust", False):
        refuse(f"Fitting with estimator={options.estimator!r}")


def _learn(
    analysis: Analysis, traits: Traits, witnesses: Witnesses, n_used: int
) -> tuple[Design, Response]:
    frame = witnesses.typed_frame()
    # The columns that were not read are there for "." and "- id" to name.
    read = set(map(str, frame.columns))
    unread = [name for name in dict.fromkeys(analysis.table.names) if name not in read]
    table = Table(frame.reindex(columns=[*frame.columns, *unread]))
    kinds = (USED, CLASS) if n_used else (CHOSEN,)
    marked = [g.position for (asked, _), g in witnesses.groups.items() if asked[0] in kinds]
    rows = np.unique(np.array(marked, dtype=np.intp))
    weights = read_weights(analysis.weights_column, table)
    # With its witnesses repeated, a factor looks like an identifier only if it is one.
    subset = np.resize(rows, min(n_used, 2 * len(rows))) if n_used else rows
    stand_in = replace(analysis, table=table, subset=subset, weights=weights)
    design = stand_in.design(traits, analysis._dot_columns(analysis.table))

    # Two rows for a class, sharing its weight, tell all that the checks of its size ask.
    groups = witnesses.answers((CLASS, analysis.formula.response_label))
    copies = [min(group.rows, 2) for group in groups]
    places = np.searchsorted(rows, [group.position for group in groups]).repeat(copies)
    shares = (np.array([group.weight for group in groups]) / copies).repeat(copies)
    name, values = design.blueprint.response_name, design.response[places]
    sizes = None if weights is None else shares
    return design, learn_response(name, values, sizes, table, traits.takes_counts)
