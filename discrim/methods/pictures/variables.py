"""The data's own columns behind a fit, as points to draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, dimensions
from discrim.errors import DiscrimError
from discrim.frames.columns import Factor
from discrim.frames.table import Table
from discrim.methods.base import Fit
from discrim.methods.pictures.predictions import new_table
from discrim.options import check_choice
from discrim.plots import groups
from discrim.plots.points import Cloud

_ROWS_TO_RANK_BY = 20_000
_PAIRS_BY_DEFAULT = 5
_MOST_PAIRS = 8


@dataclass(frozen=True, eq=False)
class Cases:
    """The rows of `table` that have a class and some weight. `places` are among the rows given."""

    fit: Fit
    table: Table
    rows: Ints
    places: Ints
    codes: Ints
    counts: Floats
    classes: pd.Index

    @classmethod
    def of(cls, fit: Fit, newdata: Any = None) -> Self:
        """The cases of `newdata`, or those that were fitted."""
        table = new_table(newdata)
        given = fit._training.rows if table is None else np.arange(len(table))
        at, codes, counts, classes = fit._cases(table)
        counts = np.ones(len(codes)) if counts is None else counts
        used = (codes >= 0) & (counts > 0)
        if not used.any():
            raise DiscrimError("No row of newdata has a class. Check it for missing values.")
        places, index = np.arange(len(given))[at][used], classes.index.rename(classes.name)
        table = fit._analysis.table if table is None else table
        return cls(fit, table, given[places], places, codes[used], counts[used], index)

    def column(self, name: str, at: Any = slice(None)) -> Any:
        """Numbers, or a Categorical for a factor and for numbers that the formula makes one."""
        values = self.table[name][self.rows[at]]
        if isinstance(values, Factor):
            labels = pd.Index(values.labels, tupleize_cols=False)
            return pd.Categorical.from_codes(values.codes, labels).remove_unused_categories()
        levels = self._levels_made_of(name)
        if levels and len(pd.unique(values[~np.isnan(values)])) <= levels:
            whole = np.array_equal(values, values.round(), equal_nan=True)
            return pd.Categorical(pd.array(values, "Int64") if whole else values)
        return values

    def chosen(self, variables: Any, default: int, most: int) -> list[str]:
        """The columns named or, by default, those that separate the classes best on their own."""
        known = self.fit._training.blueprint.data_columns
        if not known:
            raise DiscrimError("This fit has no predictors to draw.")
        if variables is None:
            if len(known) <= default:
                return list(known)
            order = sorted(range(len(known)), key=lambda at: self._rank(known[at]))
            return [known[at] for at in sorted(order[:default])]
        names = list(variables) if dimensions(variables) == 1 else [variables]
        for name in names:
            check_choice("A variable", name, known)
        if not 0 < len(set(names)) == len(names) <= most:
            raise DiscrimError(f"variables must be 1 to {most} different names, not {variables!r}.")
        return names

    def cloud(self, names: Sequence[str]) -> Cloud:
        """These columns as points."""
        table = pd.DataFrame({name: self.column(name) for name in names})
        return Cloud(table, self.codes, self.classes)

    def _levels_made_of(self, name: str) -> int:
        blueprint = self.fit._training.blueprint
        if name in blueprint.variables:
            return 0
        users = (v for v in blueprint.variables.values() if v.levels and name in v.columns)
        return max((len(variable.levels or ()) for variable in users), default=0)

    def _rank(self, name: str) -> tuple[int, float]:
        """Numbers by their share of variance between classes; then factors; then constants."""
        at = slice(None, None, 1 + len(self.rows) // _ROWS_TO_RANK_BY)
        values = self.column(name, at)
        if isinstance(values, pd.Categorical):
            return 1, 0
        known = ~np.isnan(values)
        values, codes = values[known], self.codes[at][known]
        if not known.any() or not np.ptp(values):
            return 2, 0
        values = (values - values.mean()) / np.ptp(values)
        between = np.bincount(codes, values) ** 2 / np.maximum(np.bincount(codes), 1)
        return 0, -between.sum() / (values @ values)


def pairs(fit: Fit, ax: Any, *, variables: Any = None) -> Any:
    """A scatter matrix by class."""
    cases, total = Cases.of(fit), len(fit._training.blueprint.data_columns)
    names = cases.chosen(variables, _PAIRS_BY_DEFAULT, _MOST_PAIRS)
    note = f"{len(names)} of the {total:,} variables." * (len(names) < total)
    return groups.scatter_matrix(ax, cases.cloud(names), note)
