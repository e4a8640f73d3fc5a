"""How the held-out predictions of a split are scored. Lower is better."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.methods.training import Training, as_cases
from discrim.studies.folds import Predicted
from discrim.studies.resampling import Split

METRICS = ("error", "balanced_error", "log_loss")
# A probability of 0, as for a class that a fold never saw, must not make the loss infinite.
_LEAST_PROBABILITY = np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class Scorer:
    """A metric on the rows of `training`. Frequency weights and binomial trials count as rows."""

    training: Training
    counted: bool
    metric: str = "error"
    class_weights: Floats | None = None

    def balanced_over(self, splits: Sequence[Split]) -> Scorer:
        """Weigh the classes equally over all test rows, since one fold may lack a rare class."""
        _, codes, counts = self.cases(np.concatenate([split.test for split in splits]))
        sizes = np.bincount(codes, counts)
        weights = sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)
        return Scorer(self.training, self.counted, self.metric, weights)

    def cases(self, rows: Ints) -> tuple[Ints | slice, Ints, Floats | None]:
        """Places among `rows`, with their actual classes and their counts."""
        proportions, weights = self.training.proportions, self.training.weights
        return as_cases(
            self.training.codes[rows],
            None if proportions is None else proportions[rows],
            weights[rows] if self.counted and weights is not None else None,
        )

    def __call__(self, predicted: Predicted) -> Floats:
        """A score for each setting."""
        places, codes, counts = self.cases(predicted.rows)
        counts = np.ones(len(codes)) if counts is None else counts
        total = counts.sum()
        if not total:
            raise DiscrimError(
                "None of the test rows can be predicted. Give cut() breaks that cover all rows."
            )
        if self.metric == "log_loss":
            assert predicted.probabilities is not None
            given = predicted.probabilities[:, places][:, np.arange(len(codes)), codes]
            return -(np.log(np.maximum(given, _LEAST_PROBABILITY)) * counts).sum(axis=1) / total
        right = predicted.codes[:, places] == codes
        if self.class_weights is not None:
            return (~right * (counts * self.class_weights[codes])).sum(axis=1) / total
        return 1 - (right * counts).sum(axis=1) / total


def exact_mean(values: list[float]) -> float:
    """The mean, rounded once as R's is. Its last bit decides between settings that tie."""
    rough = math.fsum(values) / len(values)
    return rough + math.fsum(values + [-rough] * len(values)) / len(values)
