"""ROC curves, the area under them, and its DeLong interval.

Everything comes from one sort of the scores. A row's placement is the share of the other group
that it ranks correctly against, with ties as halves. The area is the mean placement of either
group, and its variance is the sum of the two groups' variances of that mean (DeLong, DeLong and
Clarke-Pearson, 1988).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from discrim.arrays import Floats, Ints, dimensions
from discrim.errors import DiscrimError, listed, suggestion
from discrim.frames.alignment import aligned
from discrim.frames.columns import Factor, as_factor
from discrim.frames.labels import label_text
from discrim.frames.table import Table, as_table
from discrim.options import check_number, refuse_unknown
from discrim.plots.kinds import Kinds, Plottable
from discrim.report.summary import Section
from discrim.report.text import render_section


@dataclass(frozen=True, eq=False)
class _Curve:
    """One class against the rest: how many of each have each distinct score, in rising order."""

    scores: Floats
    events: Any
    others: Any

    @cached_property
    def events_above(self) -> Floats:
        """The placement of another class's row at each score."""
        return 1 - (self.events.cumsum() - self.events / 2) / self.events.sum()

    @property
    def auc(self) -> float:
        return float(np.average(self.events_above, weights=self.others))

    @property
    def standard_error(self) -> float:
        if min(self.events.sum(), self.others.sum()) <= 1:
            return math.nan
        others_below = (self.others.cumsum() - self.others / 2) / self.others.sum()
        variances = (
            np.average((placements - self.auc) ** 2, weights=counts) / (counts.sum() - 1)
            for placements, counts in [
                (others_below, self.events),
                (self.events_above, self.others),
            ]
        )
        return math.sqrt(sum(variances))

    def points(self) -> dict[str, Floats]:
        events, others = np.r_[0, self.events.cumsum()], np.r_[0, self.others.cumsum()]
        return {
            "threshold": np.r_[-np.inf, self.scores[:-1] / 2 + self.scores[1:] / 2, np.inf],
            "specificity": others / others[-1],
            "sensitivity": (events[-1] - events) / events[-1],
        }


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Plottable):
    """The result of `discrim.roc`: the event's curve or, beyond two classes, one for each.

    `auc` is the area under the curve or, beyond two classes, Hand and Till's mean over pairs of
    classes. `n_missing` counts the rows left out because they had no class or no score.
    """

    _curves: tuple[_Curve, ...]
    _classes: pd.Index
    _places: Ints
    auc: float
    level: float
    n_missing: int

    @property
    def curve(self) -> pd.DataFrame:
        """A row a point: `class`, `threshold`, `specificity` and `sensitivity`."""
        parts = [pd.DataFrame(curve.points()) for curve in self._curves]
        table = pd.concat(parts, ignore_index=True)
        table.insert(0, "class", self._classes.repeat([len(part) for part in parts]))
        return table

    @property
    def by_class(self) -> pd.DataFrame:
        """For each curve: `n`, `n_others`, `auc`, its `std_error`, `lower` and `upper`."""
        rows = [(c.events.sum(), c.others.sum(), c.auc, c.standard_error) for c in self._curves]
        table = pd.DataFrame(rows, self._classes.copy(), ["n", "n_others", "auc", "std_error"])
        sizes = table[["n", "n_others"]]
        if (sizes == sizes.round()).all(axis=None):
            table = table.astype(dict.fromkeys(sizes, "int64"))
        margin = ndtri((1 + self.level) / 2) * table["std_error"]
        return table.assign(
            lower=(table["auc"] - margin).clip(0, 1), upper=(table["auc"] + margin).clip(0, 1)
        )

    @property
    def interval(self) -> tuple[float, float]:
        """DeLong's interval for the area, as pROC's ``ci.auc``."""
        if len(self._curves) > 1:
            raise DiscrimError(
                "The Hand-Till area has no DeLong interval. by_class has one for each class."
            )
        lower, upper = self.by_class[["lower", "upper"]].iloc[0]
        return float(lower), float(upper)

    def section(self, key: str, title: str) -> Section:
        """The areas as a part of a summary."""
        notes = [f"{100 * self.level:g}% DeLong interval, for the class named against the rest."]
        if len(self._curves) > 1:
            notes.append(f"Hand-Till area over all pairs of classes: {self.auc:.4f}.")
        if self.n_missing:
            notes.append(f"{self.n_missing:,} incomplete rows left out.")
        formats = dict.fromkeys(["auc", "std_error", "lower", "upper"], ".4f")
        return Section(key, title, self.by_class, " ".join(notes), formats)

    def _kinds(self) -> Kinds:
        from discrim.inference.pictures import ROC

        return ROC

    def __repr__(self) -> str:
        return render_section(self.section("roc", "Area under the ROC curve"))


def roc(
    source: Any,
    data: Any = None,
    /,
    *,
    event: Any = None,
    weights: Any = None,
    level: float = 0.95,
    **unknown: Any,
) -> Roc:
    """ROC analysis, as ``roc(labels, scores)`` or ``roc(fit, newdata)``.

    Parameters
    ----------
    source : labels or Fit
        The actual classes, or a fit whose probabilities are the scores.
    data : scores or table
        With labels: one score a row, higher for the event, or a column of scores for each class.
        With a fit: new rows, with their classes. Without them the training rows are scored,
        which is optimistic.
    event : label, optional
        Which of two classes is the event; by default the second in level order.
    weights : values, optional
        How many cases each row stands for. A fit brings its own.
    level : float
        The coverage of the interval.

    Returns
    -------
    Roc
        With `auc`, `interval`, `curve` and `by_class`.

    Examples
    --------
    >>> round(roc(["no", "no", "yes", "no", "yes"], [0.1, 0.4, 0.35, 0.2, 0.8]).auc, 4)
    0.8333
    """
    refuse_unknown(unknown, roc)
    check_number("level", level, above=0, below=1)
    if not hasattr(source, "_cases"):
        return roc_of_codes(*_read_scores(source, data, weights), event=event, level=level)
    if weights is not None:
        raise DiscrimError("A fit brings its own weights. Leave weights= out.")
    table = None if data is None else as_table(data, "newdata")
    rows, codes, counts, classes = source._cases(table)
    if len(classes) > len(source.classes):
        unseen = listed(classes.levels[len(source.classes) :])
        raise DiscrimError(f"The fit has no scores for class {unseen}. Leave those rows out.")
    scores = source.predict_proba(table).to_numpy()[rows]
    return roc_of_codes(codes, scores, classes.index, counts, event=event, level=level)


def roc_of_codes(
    codes: Ints,
    scores: Floats,
    classes: pd.Index,
    counts: Floats | None = None,
    *,
    event: Any = None,
    level: float = 0.95,
) -> Roc:
    """The analysis of class codes, of which -1 is missing, and a column of scores a class."""
    counts = np.ones(len(codes)) if counts is None else counts
    known = (codes >= 0) & ~np.isnan(scores).any(axis=1) & ~np.isnan(counts)
    used = known & (counts > 0)
    codes, scores, counts = codes[used], scores[used], counts[used]
    sizes = np.bincount(codes, counts, len(classes))
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        raise DiscrimError(
            "A ROC curve needs scored rows of two classes, but there are "
            + (f"only rows of {listed(classes[present])}." if len(present) else "none.")
        )
    events = _events(classes, event, present)
    curves, pair_total = [], 0.0
    for code in events:
        distinct, ranks = np.unique(scores[:, code], return_inverse=True)
        own = counts * (codes == code)
        curve = _Curve(distinct, np.bincount(ranks, own), np.bincount(ranks, counts - own))
        curves.append(curve)
        # The sum, over the other classes, of the area for this class against that one alone.
        pair_total += float(curve.events_above[ranks] @ ((counts - own) / sizes[codes]))
    auc = curves[0].auc if len(events) == 1 else pair_total / (len(events) * (len(events) - 1))
    return Roc(tuple(curves), classes[events], events, auc, level, int(len(known) - known.sum()))


def _events(classes: pd.Index, event: Any, present: Ints) -> Ints:
    if event is None:
        return present[1:] if len(classes) == 2 else present
    if len(classes) > 2:
        raise DiscrimError("event= is for two classes. With more, every class gets its own curve.")
    levels = [label_text(label) for label in classes]
    if label_text(event) not in levels:
        raise DiscrimError(f"event cannot be {event!r}. {suggestion(event, levels)}")
    return np.array([levels.index(label_text(event))])


def _read_scores(
    labels: Any, scores: Any, weights: Any
) -> tuple[Ints, Floats, pd.Index, Floats | None]:
    if dimensions(labels) != 1 or dimensions(scores) not in (1, 2):
        raise DiscrimError(
            "Call roc(labels, scores), with one of each a row, or roc(fit, newdata)."
        )
    if not isinstance(labels, pd.Series):
        # Bare labels go with the scores by position, whatever index those have.
        indexed = isinstance(scores, pd.Series | pd.DataFrame) and len(scores) == len(labels)
        labels = pd.Series(labels, index=scores.index if indexed else None)
    table = Table(labels.to_frame("labels"))
    actual = as_factor(table["labels"])
    actual = actual.keeping(actual.counts() > 0)
    counts = None if weights is None else _numbers("weights", weights, table)
    if counts is not None and (counts < 0).any():
        raise DiscrimError("weights must not be negative.")
    classes = pd.Index(actual.labels, tupleize_cols=False)
    columns = [_numbers("scores", column, table) for column in _score_columns(scores, actual)]
    return actual.codes, np.column_stack(columns), classes, counts


def _score_columns(scores: Any, actual: Factor) -> list[Any]:
    """Each class's scores. A single column speaks for whichever class is the event."""
    if isinstance(scores, pd.DataFrame):
        names = [label_text(name) for name in scores.columns]
        absent = [level for level in actual.levels if level not in names]
        if absent:
            raise DiscrimError(f"The scores have no column for class {listed(absent)}.")
        return [scores.iloc[:, names.index(level)] for level in actual.levels]
    columns = list(np.asarray(scores).T) if dimensions(scores) == 2 else [scores, scores]
    if len(columns) != len(actual.levels) > 1:
        raise DiscrimError(
            f"The scores need a column for each of the classes {listed(actual.levels)}, in that "
            "order. The labels come first: roc(labels, scores)."
        )
    return columns


def _numbers(name: str, values: Any, table: Table) -> Floats:
    column = aligned(name, values, table)
    if isinstance(column, Factor):
        if not (column.ordered or column.origin == "logical"):
            raise DiscrimError(f"{name} must be numbers, not labels such as {column.levels[0]!r}.")
        return np.where(column.codes < 0, np.nan, column.codes + float(column.ordered))
    if np.isinf(column).any():
        raise DiscrimError(f"{name} must be finite.")
    return column
