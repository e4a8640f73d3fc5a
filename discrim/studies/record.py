"""One contender's held-out predictions over all the splits, and the figures that they give."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError, DiscrimWarning
from discrim.inference.classifier_tests import (
    Significance,
    error_interval,
    mcnemar,
    resampled_interval,
    resampled_t,
)
from discrim.inference.confusion import Confusion, count_confusion
from discrim.inference.roc import Roc, roc_of_codes
from discrim.studies.contest import Contest, Outcome
from discrim.studies.folds import Predicted, split_warnings, warn_once
from discrim.studies.metrics import Scorer

RATES = ("error_rate", "lower", "upper", "balanced_accuracy", "kappa", "auc", "log_loss")


@dataclass(frozen=True, eq=False)
class Record:
    """An outcome for each split. One failure voids the rates: the other splits may be easier."""

    contest: Contest
    outcomes: Sequence[Outcome]
    level: float

    @classmethod
    def of_majority(cls, contest: Contest, level: float) -> Record:
        """The rule that always says the commonest class of the training rows."""
        training, outcomes = contest.training, []
        for split in contest.splits:
            sizes = np.bincount(training.codes[split.train], minlength=len(training.classes))
            codes = np.full((1, len(split.test)), sizes.argmax())
            shares = np.tile(sizes / sizes.sum(), (*codes.shape, 1))
            outcomes.append(Outcome(Predicted(split.test, codes, shares), {}))
        return cls(contest, outcomes, level)

    @property
    def failures(self) -> dict[int, str]:
        """The reason for each split that failed."""
        return {at: each.failure for at, each in enumerate(self.outcomes) if each.predicted is None}

    def warnings(self, name: str) -> list[DiscrimWarning]:
        """The first failure, or else each warning once, under the contender's `name`."""
        count, failures = len(self.outcomes), self.failures
        if failures:
            where = f" in {len(failures):,} of {count:,} splits" * (count > 1)
            return [DiscrimWarning(f"{name} failed{where}. {failures[min(failures)]}")]
        raised = [each.warnings for each in self.outcomes]
        merged = split_warnings(raised, ()) if count > 1 else raised[0]
        return list({str(each): type(each)(f"{name}: {each}") for each in merged}.values())

    @cached_property
    def pooled(self) -> Predicted:
        """The predictions of one split after another."""
        rows, codes, shares = zip(*(e.predicted for e in self.outcomes if e.predicted), strict=True)
        return Predicted(np.concatenate(rows), np.hstack(codes), np.hstack(shares))

    @property
    def probabilities(self) -> Floats:
        """A row for each pooled prediction, and a column a class."""
        assert self.pooled.probabilities is not None
        return self.pooled.probabilities[0]

    @property
    def correct(self) -> Mask:
        """Which pooled predictions are right."""
        return self.pooled.codes[0] == self._actual

    @cached_property
    def errors(self) -> Floats:
        """The error rate in each split, or NaN where it failed."""
        score = Scorer(self.contest.training, counted=False)
        return np.array([score(e.predicted)[0] if e.predicted else np.nan for e in self.outcomes])

    @cached_property
    def confusion(self) -> Confusion:
        """Actual against predicted classes, pooled."""
        classes = self.contest.training.classes.index
        return count_confusion(self._actual, self.pooled.codes[0], classes)

    @cached_property
    def roc(self) -> Roc | None:
        """The pooled curves, unless all the test rows are of one class."""
        return self.roc_for(None) if np.ptp(self._actual) else None

    def roc_for(self, event: object) -> Roc:
        """The pooled curve with one of two classes as the event; by default, as `roc`."""
        # Testing a row again adds no case, and so must not narrow DeLong's interval.
        counts = np.full(len(self._actual), self._distinct / len(self._actual))
        classes = self.contest.training.classes.index
        return roc_of_codes(
            self._actual, self.probabilities, classes, counts, event=event, level=self.level
        )

    @cached_property
    def figures(self) -> dict[str, float]:
        """The `RATES`, the `seconds` taken, and the number of splits that `failed`."""
        costs = {"seconds": sum(e.seconds for e in self.outcomes), "failed": len(self.failures)}
        if self.failures:
            return dict.fromkeys(RATES, math.nan) | costs
        confusion = self.confusion
        rates = (
            confusion.error_rate,
            *self._interval(),
            confusion.balanced_accuracy,
            confusion.kappa,
            self.roc.auc if self.roc else math.nan,
            float(Scorer(self.contest.training, False, "log_loss")(self.pooled)[0]),
        )
        return dict(zip(RATES, rates, strict=True)) | costs

    def against(self, other: Record) -> Significance:
        """McNemar's test on a single split, and the corrected resampled t test on several."""
        if len(self.outcomes) == 1:
            return mcnemar(self.correct, other.correct)
        return resampled_t(self.errors - other.errors, self._test_to_train)

    def _interval(self) -> tuple[float, float]:
        """Splits may agree by chance, as when none has an error, so the binomial is the least."""
        rate, rows = self.confusion.error_rate, self._distinct
        lower, upper = error_interval(rate * rows, rows, self.level)
        if len(self.outcomes) == 1:
            return lower, upper
        below, above = resampled_interval(self.errors, self._test_to_train, self.level)
        return min(lower, below), max(upper, above)

    @property
    def _actual(self) -> Ints:
        return self.contest.training.codes[self.pooled.rows]

    @cached_property
    def _distinct(self) -> int:
        return len(np.unique(self.contest.training.rows[self.pooled.rows]))

    @cached_property
    def _test_to_train(self) -> float:
        return len(self.pooled.rows) / sum(len(split.train) for split in self.contest.splits)


def troubles(records: Mapping[str, Record]) -> list[DiscrimWarning]:
    """The failures and then the warnings of records, which are given under their names."""
    failed_first = sorted(records, key=lambda name: not records[name].failures)
    return [warning for name in failed_first for warning in records[name].warnings(name)]


def announce(records: Mapping[str, Record]) -> None:
    """Warn once of whatever went wrong. With no result at all, that is an error."""
    found = troubles(records)
    if all(record.failures for record in records.values()):
        raise DiscrimError(f"No method gave a result. {found[0]}")
    warn_once(found)
