"""The checked rows that a method is fitted to."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.formula.blueprint import Blueprint, Predictors
from discrim.frames.columns import recoded
from discrim.methods.classes import Classes
from discrim.solvers.blocks import Rows


@dataclass(frozen=True, eq=False)
class Training:
    """A design with its classes. Each class has rows, and `x` is never written to.

    `rows` are positions in the user's table. For binomial counts, `proportions` is each row's
    share of the second class, `weights` its trials, and `codes` its commoner class.
    """

    blueprint: Blueprint
    x: Floats
    offset: Floats | None
    classes: Classes
    codes: Ints
    weights: Floats | None
    rows: Ints
    n_dropped: int = 0
    proportions: Floats | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def source(self) -> Rows:
        """The rows as solvers take them."""
        y = self.codes if self.proportions is None else self.proportions
        return Rows(self.x, y, self.weights, self.offset)

    @property
    def n_rows(self) -> int:
        """The number of rows, which is known even where they are not at hand."""
        return len(self.codes)

    @property
    def is_counts(self) -> bool:
        """Whether the response is binomial counts."""
        return self.proportions is not None

    def cases(self, weighted: bool) -> Rows:
        """The rows with class codes, as `as_cases` counts them."""
        weights = self.weights if weighted else None
        rows, codes, counts = as_cases(self.codes, self.proportions, weights)
        return Rows(self.x[rows], codes, counts)

    def predictors(self, rows: Ints | slice = slice(None)) -> Predictors:
        """Some or all of these rows, to predict."""
        return Predictors(self.x[rows], None if self.offset is None else self.offset[rows])

    def take(self, rows: Ints) -> Training:
        """Some rows of the same design, to train on. Classes left without rows are dropped."""
        taken = replace(
            self,
            x=np.take(self.x.T, rows, axis=1).T,
            offset=None if self.offset is None else self.offset[rows],
            codes=self.codes[rows],
            weights=None if self.weights is None else self.weights[rows],
            rows=self.rows[rows],
            proportions=None if self.proportions is None else self.proportions[rows],
        )
        present = np.bincount(taken.codes, minlength=len(self.classes)) > 0
        if present.all() or self.proportions is not None:
            return taken
        classes = self.classes.keeping(present)
        if len(classes) < 2:
            raise DiscrimError(
                f"A training sample holds only class {classes.levels[0]!r}. Use stratified or "
                "more folds, or more rows of the other classes."
            )
        return replace(taken, classes=classes, codes=recoded(taken.codes, np.cumsum(present) - 1))


def as_cases(
    codes: Ints, proportions: Floats | None, weights: Floats | None
) -> tuple[Ints | slice, Ints, Floats | None]:
    """Rows, their classes and their counts. A row of binomial counts stands once for each class."""
    if proportions is None or weights is None:
        return slice(None), codes, weights
    successes = weights * proportions
    counts = np.concatenate([weights - successes, successes])
    # 7 * (3 / 7) need not be 3.
    counts = np.where(np.isclose(counts, counts.round(), rtol=1e-12), counts.round(), counts)
    return np.tile(np.arange(len(codes)), 2), np.repeat([0, 1], len(codes)), counts
