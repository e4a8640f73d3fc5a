"""Confusion tables and the rates that come from them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.plots.kinds import Kinds, Plottable
from discrim.report.summary import Section


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Plottable):
    """Actual classes (rows) against predicted ones (columns).

    `n_missing` counts the rows left out because they had no actual or no predicted class.
    """

    _counts: Any
    _classes: pd.Index
    n_missing: int = 0

    @property
    def table(self) -> pd.DataFrame:
        """The counts."""
        actual, predicted = self._classes.rename("actual"), self._classes.rename("predicted")
        return pd.DataFrame(self._counts, index=actual, columns=predicted, copy=True)

    @property
    def error_rate(self) -> float:
        """The share of rows that are misclassified."""
        return float((self._counts.sum() - self._counts.trace()) / self._counts.sum())

    @property
    def accuracy(self) -> float:
        """The share of rows that are classified correctly."""
        return float(self._counts.trace() / self._counts.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall over the classes that have rows."""
        return float(np.nanmean(self._share_correct(axis=1)))

    @property
    def kappa(self) -> float:
        """Cohen's kappa: accuracy beyond what the margins give by chance."""
        shares = self._counts / self._counts.sum()
        chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
        return (self.accuracy - chance) / (1 - chance) if chance < 1 else np.nan

    @property
    def by_class(self) -> pd.DataFrame:
        """For each actual class: `n`, `error_rate`, `recall` and `precision`."""
        recall = self._share_correct(axis=1)
        columns = {
            "n": self._counts.sum(axis=1),
            "error_rate": 1 - recall,
            "recall": recall,
            "precision": self._share_correct(axis=0),
        }
        return pd.DataFrame(columns, index=self._classes.copy())

    def section(self, key: str, title: str) -> Section:
        """The table as a part of a summary."""
        return Section(key, title, self.table, note=self._error_line())

    def _kinds(self) -> Kinds:
        from discrim.inference.pictures import CONFUSION

        return CONFUSION

    def __repr__(self) -> str:
        return f"{self.table.to_string()}\n\n{self._error_line()}"

    def _error_line(self) -> str:
        total = self._counts.sum()
        wrong = total - self._counts.trace()
        missing = f"; {self.n_missing:,} incomplete rows left out" if self.n_missing else ""
        return f"Error rate: {self.error_rate:.4f} ({wrong:,.10g} of {total:,.10g}{missing})"

    def _share_correct(self, axis: int) -> Floats:
        totals = self._counts.sum(axis=axis)
        return self._counts.diagonal() / np.where(totals > 0, totals, np.nan)


def count_confusion(
    actual: Ints, predicted: Ints, classes: pd.Index, weights: Floats | None = None
) -> Confusion:
    """Count class codes, of which -1 is missing."""
    known = (actual >= 0) & (predicted >= 0)
    if weights is not None:
        known &= ~np.isnan(weights)
        weights = weights[known]
    k = len(classes)
    cells = actual[known].astype(np.intp) * k + predicted[known]
    counts = np.bincount(cells, weights, k * k).reshape(k, k)
    if not counts.any():
        raise DiscrimError(
            "No row has both an actual and a predicted class. Check the data for missing values."
        )
    if (counts == counts.round()).all():
        counts = counts.astype(np.int64)
    return Confusion(counts, classes, int(len(known) - known.sum()))
