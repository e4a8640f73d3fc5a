"""The result of `compare`: its tables and its report."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Ints
from discrim.inference.classifier_tests import Significance, adjusted_p, cochran_q
from discrim.inference.confusion import Confusion
from discrim.inference.roc import Roc
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed
from discrim.report.summary import Section, Summary
from discrim.studies.contest import Contest
from discrim.studies.record import RATES, Record, troubles

_BASELINE = "(baseline)"
_TEST_FORMATS = {"difference": ".4f", "statistic": ".3f", "p": "p", "p_adjusted": "p"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Plottable):
    """The result of `discrim.compare`.

    A method that failed has missing rates in `table`, its reasons in `failures`, and no part in
    the predictions and tests. Held-out predictions come split by split, under the user's index.
    """

    _contest: Contest
    _records: Mapping[str, Record]
    _majority: Record
    _adjust: str

    # ---- How well each method did -------------------------------------------------------------

    @property
    def table(self) -> pd.DataFrame:
        """A row a method, over all the held-out predictions.

        The columns are `error_rate` with its `lower` and `upper` limits, `balanced_accuracy`,
        `kappa`, `auc`, `log_loss`, `seconds`, and the number of splits that `failed`.
        """
        figures = [record.figures for record in self._records.values()]
        return pd.DataFrame(figures, pd.Index(list(self._records), name="method"))

    @property
    def baseline(self) -> pd.Series:
        """The same rates for always saying the commonest class of the training rows."""
        # It ranks no row above another, though its probabilities differ between splits.
        return pd.Series(self._majority.figures | {"auc": 0.5}, list(RATES), name=_BASELINE)

    @property
    def confusions(self) -> dict[str, Confusion]:
        """Each method's actual against predicted classes."""
        return {label: record.confusion for label, record in self._sound.items()}

    @property
    def by_class(self) -> pd.DataFrame:
        """For each method and class: `n`, `error_rate`, `recall` and `precision`."""
        parts = {label: confusion.by_class for label, confusion in self.confusions.items()}
        return pd.concat(parts, names=["method", "class"])

    @property
    def rocs(self) -> dict[str, Roc]:
        """Each method's ROC analysis, whose `curve` has the points."""
        return {label: record.roc for label, record in self._sound.items() if record.roc}

    @property
    def fold_errors(self) -> pd.DataFrame:
        """The error rate in each split (rows) of each method (columns)."""
        errors = {label: record.errors for label, record in self._records.items()}
        return pd.DataFrame(errors).rename_axis(index="split", columns="method")

    @property
    def parameters(self) -> dict[str, pd.DataFrame]:
        """For each method that was tuned, what it chose in each split."""
        chosen = {
            label: [copy.deepcopy(outcome.parameters) for outcome in record.outcomes]
            for label, record in self._sound.items()
        }
        return {k: pd.DataFrame(rows).rename_axis("split") for k, rows in chosen.items() if rows[0]}

    # ---- Whether they differ ------------------------------------------------------------------

    @property
    def tests(self) -> pd.DataFrame:
        """For each pair: the `difference` in error rate, `statistic`, `df`, `p` and `p_adjusted`.

        The test is McNemar's on a single split, and the corrected resampled t test on several.
        """
        pairs = list(combinations(self._sound, 2))
        index = pd.MultiIndex.from_tuples(pairs, names=["first", "second"])
        return self._tested(((self._records[a], self._records[b]) for a, b in pairs), index)

    @property
    def baseline_tests(self) -> pd.DataFrame:
        """The same test of each method against the baseline."""
        index = pd.Index(list(self._sound), name="method")
        return self._tested(((record, self._majority) for record in self._sound.values()), index)

    @property
    def cochran_q(self) -> Significance | None:
        """The test that all error rates are equal. It needs a single split and two methods."""
        if len(self._contest.splits) > 1 or len(self._sound) < 2:
            return None
        return cochran_q(np.column_stack([record.correct for record in self._sound.values()]))

    def _tested(self, pairs: Iterable[tuple[Record, Record]], index: pd.Index) -> pd.DataFrame:
        rows = [
            (first.confusion.error_rate - second.confusion.error_rate, *first.against(second))
            for first, second in pairs
        ]
        table = pd.DataFrame(rows, index, ["difference", *Significance._fields], dtype=float)
        return table.assign(p_adjusted=adjusted_p(table["p"].to_numpy(), self._adjust))

    # ---- The held-out predictions -------------------------------------------------------------

    @property
    def predicted(self) -> pd.DataFrame:
        """The held-out class, a column a method."""
        columns = {label: self._labels(r.pooled.codes[0]).array for label, r in self._sound.items()}
        return pd.DataFrame(columns, self._index).rename_axis(columns="method")

    @property
    def probabilities(self) -> dict[str, pd.DataFrame]:
        """Each method's held-out probabilities, a column a class."""
        classes = self._contest.training.classes
        return {
            label: pd.DataFrame(record.probabilities, self._index, classes.index, copy=True)
            for label, record in self._sound.items()
        }

    @property
    def actual(self) -> pd.Series:
        """The actual class."""
        return self._labels(self._contest.training.codes[self._majority.pooled.rows])

    @property
    def split(self) -> pd.Series:
        """The split in which the row was held out."""
        sizes = [len(split.test) for split in self._contest.splits]
        return pd.Series(np.repeat(np.arange(len(sizes)), sizes), self._index, name="split")

    def _labels(self, codes: Ints) -> pd.Series:
        return self._contest.training.classes.series(codes, self._index)

    @property
    def _index(self) -> pd.Index:
        rows = self._contest.training.rows[self._majority.pooled.rows]
        return self._contest.analysis.table.index.take(rows)

    # ---- What was run -------------------------------------------------------------------------

    @property
    def splits(self) -> list[tuple[Ints, Ints]]:
        """The training rows, before balancing, and the test rows, as positions in the data."""
        rows = self._contest.training.rows
        return [(rows[split.train], rows[split.test]) for split in self._contest.splits]

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self._contest.training)

    @property
    def n_dropped(self) -> int:
        """The number of rows left out, for all methods, because of missing values."""
        return self._contest.training.n_dropped

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this comparison."""
        return read_seed(self._contest.analysis.seed)

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each fit that failed: its `method`, its `split` and the `reason`."""
        rows = [(label, *item) for label, r in self._records.items() for item in r.failures.items()]
        return pd.DataFrame(rows, columns=["method", "split", "reason"])

    @property
    def warnings(self) -> list[str]:
        """The methods that failed, and what the others warned of."""
        return list(map(str, troubles(self._records)))

    @property
    def _sound(self) -> dict[str, Record]:
        return {label: record for label, record in self._records.items() if not record.failures}

    # ---- Output -------------------------------------------------------------------------------

    def summary(self) -> Summary:
        """The report, with the rates by class, the chosen parameters and the confusion tables."""
        sections = [
            *self._main_sections(),
            self._test_section("baseline_tests", "Against the baseline", self.baseline_tests),
            Section("by_class", "By class", self.by_class),
            *(
                Section(f"parameters: {label}", f"Parameters chosen for {label}", table)
                for label, table in self.parameters.items()
            ),
            *(
                confusion.section(f"confusion: {label}", f"Held-out classification by {label}")
                for label, confusion in self.confusions.items()
            ),
        ]
        return self._report(self.warnings, sections)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import COMPARISON

        return COMPARISON

    def __repr__(self) -> str:
        failed = len(self._records) - len(self._sound)
        return repr(self._report(self.warnings[:failed], self._main_sections()))

    def _report(self, warnings: list[str], sections: list[Section]) -> Summary:
        heading = [*self._contest.heading, *(f"Warning: {text}" for text in warnings)]
        return Summary("Comparison of methods", heading, sections, self._figures)

    def _main_sections(self) -> list[Section]:
        baseline = self.baseline.to_frame().T.assign(seconds=0.0)
        table = pd.concat([self.table.drop(columns="failed"), baseline])
        note = (
            f"lower and upper are {100 * self._majority.level:g}% limits for the error rate. The "
            "baseline always says the commonest class."
        )
        formats: dict[str, Any] = dict.fromkeys(RATES, ".4f") | {"seconds": ".2f"}
        sections = [Section("performance", "Held-out performance", table, note, formats)]
        if len(self._sound) > 1:
            q = self.cochran_q
            overall = q and f"Cochran's Q = {q.statistic:.4g} on {q.df} df, p = {q.p:.4g}."
            title = "Differences in error rate"
            sections.append(self._test_section("tests", title, self.tests, overall or ""))
        return sections

    def _test_section(self, key: str, title: str, table: pd.DataFrame, more: str = "") -> Section:
        name = "McNemar's test" if len(self._contest.splits) == 1 else "Corrected resampled t test"
        note = f"{name}; adjustment: {self._adjust}. {more}".strip()
        return Section(key, title, table, note, _TEST_FORMATS)
