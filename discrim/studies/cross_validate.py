"""`cross_validate`: how well a fit's whole procedure predicts rows that it has not seen."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, DiscrimWarning, described
from discrim.inference.confusion import Confusion, count_confusion
from discrim.methods.base import Fit
from discrim.options import check_flag, refuse_unknown
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream
from discrim.report.summary import Section, Summary
from discrim.runtime.jobs import in_jobs
from discrim.studies.folds import (
    HEAVY_ROWS,
    Predicted,
    fold_seeds,
    predict_split,
    refit_and_predict,
    split_warnings,
    warn_once,
)
from discrim.studies.metrics import Scorer
from discrim.studies.resampling import Resampling, Split


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Plottable):
    """The result of `discrim.cross_validate`.

    `predicted`, `probabilities`, `actual` and `split` have an entry for each held-out prediction,
    under the user's index and in the data's order. Rows that are held out again come again after.
    """

    _fit: Fit
    _splits: list[Split]
    _predictions: list[Predicted]
    _seed: int | RRandom
    _warnings: tuple[DiscrimWarning, ...]
    sampling: str

    @property
    def predicted(self) -> pd.Series:
        """The held-out class."""
        return self._fit._training.classes.series(self._codes[self._order], self._index)

    @property
    def actual(self) -> pd.Series:
        """The actual class; for binomial counts, the commoner one."""
        training = self._fit._training
        return training.classes.series(training.codes[self._rows[self._order]], self._index)

    @property
    def probabilities(self) -> pd.DataFrame:
        """The held-out probability of each class."""
        parts = [p.probabilities[0] for p in self._predictions if p.probabilities is not None]
        if not parts:
            raise DiscrimError("No probabilities were kept. Leave probabilities=False out.")
        columns = self._fit._training.classes.index
        return pd.DataFrame(np.concatenate(parts)[self._order], self._index, columns)

    @property
    def split(self) -> pd.Series:
        """The split in which the row was held out."""
        sizes = [len(part.rows) for part in self._predictions]
        numbers = np.repeat(np.arange(len(sizes)), sizes)
        return pd.Series(numbers[self._order], self._index, name="split")

    @property
    def splits(self) -> list[tuple[Ints, Ints]]:
        """The training and test rows of each split, as positions in the data."""
        rows = self._fit._training.rows
        return [(rows[split.train], rows[split.test]) for split in self._splits]

    @cached_property
    def confusion(self) -> Confusion:
        """Actual against predicted classes, over all the held-out predictions."""
        places, codes, counts = self._scorer.cases(self._rows)
        classes = self._fit._training.classes.index
        confusion = count_confusion(codes, self._codes[places], classes, counts)
        tested = sum(len(split.test) for split in self._splits)
        return replace(confusion, n_missing=tested - len(self._rows))

    @property
    def error_rate(self) -> float:
        """The share of held-out predictions that are wrong."""
        return self.confusion.error_rate

    @property
    def fold_errors(self) -> pd.Series:
        """The error rate in each split."""
        return pd.Series(self._errors, name="error_rate", copy=True).rename_axis("split")

    @property
    def standard_error(self) -> float:
        """For k folds, the standard deviation of their errors over the root of k.

        Repeats do not shrink it, since they test the same rows again. For one test set it is
        binomial.
        """
        # How many test sets it takes to cover the rows once.
        folds = len(self._errors) * len(np.unique(self._rows)) / len(self._rows)
        if folds > 1:
            return math.sqrt(self._errors.var() / (folds - 1))
        cases = self.confusion.table.to_numpy().sum() / len(self._errors)
        return math.sqrt(self.error_rate * (1 - self.error_rate) / cases)

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this cross-validation."""
        return read_seed(self._seed)

    @property
    def warnings(self) -> list[str]:
        """The warnings of the splits, other than those that the fit itself gave."""
        return [str(warning) for warning in self._warnings]

    def summary(self) -> Summary:
        """The report, with the rates by class and, unless each holds out one row, by split."""
        sections = [
            self.confusion.section("confusion", "Held-out classification"),
            Section("by_class", "By class", self.confusion.by_class),
        ]
        if any(len(split.test) > 1 for split in self._splits):
            sections.append(Section("fold_errors", "By split", self.fold_errors.to_frame()))
        heading = [*self._heading, *(f"Warning: {warning}" for warning in self._warnings)]
        return Summary(f"Cross-validation of {self._fit.method}", heading, sections, self._figures)

    def _kinds(self) -> Kinds:
        from discrim.studies.pictures import CROSS_VALIDATION

        return CROSS_VALIDATION

    def __repr__(self) -> str:
        sections = [self.confusion.section("confusion", "Held-out classification")]
        return repr(Summary(f"Cross-validation of {self._fit.method}", self._heading, sections))

    @property
    def _heading(self) -> list[str]:
        fit = self._fit
        searched = ", with the search repeated in each split" * (fit._origin is not None)
        return [
            f"Formula: {(fit._origin or fit._analysis).formula}",
            fit._rows_line(),
            f"Sampling: {self.sampling}{searched}",
            f"Error rate: {self.error_rate:.4f} (standard error {self.standard_error:.4f})",
        ]

    @property
    def _scorer(self) -> Scorer:
        return Scorer(self._fit._training, self._fit.traits.weights == "frequency")

    @cached_property
    def _errors(self) -> Floats:
        return np.concatenate(list(map(self._scorer, self._predictions)))

    @cached_property
    def _rows(self) -> Ints:
        return np.concatenate([part.rows for part in self._predictions])

    @cached_property
    def _codes(self) -> Ints:
        return np.concatenate([part.codes[0] for part in self._predictions])

    @cached_property
    def _order(self) -> Ints:
        """Every row's first prediction in the data's order, then every second one, and so on."""
        by_row = np.argsort(self._rows, kind="stable")
        rows = self._rows[by_row]
        earlier = np.arange(len(rows)) - np.searchsorted(rows, rows)
        return by_row[np.argsort(earlier, kind="stable")]

    @property
    def _index(self) -> pd.Index:
        return self._fit._index.take(self._rows[self._order])


def cross_validate(
    fit: Fit,
    folds: Any = 10,
    *,
    repeats: int | None = None,
    stratify: bool = True,
    train_share: float | None = None,
    groups: Any = None,
    probabilities: bool = True,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **unknown: Any,
) -> CrossValidation:
    """Predict each row from a fit to other rows.

    Whatever was learnt from the data is learnt again in each split: priors, scaling, splines, and
    the search of a fit that came from `tune` or `stepwise`.

    Parameters
    ----------
    fit : Fit
        The result of `discriminate`, or the fit that `tune` or `stepwise` chose.
    folds, repeats, train_share, groups
        As for `tune`. A fit that was tuned with `groups` keeps them.
    stratify : bool
        Whether drawn splits keep the proportions of the classes. Without it they are `tune`'s.
    probabilities : bool
        Whether to keep held-out probabilities. For an SVM they cost five more fits a split.
    seed : int or RRandom, optional
        By default a seed is drawn and kept on the result.
    n_jobs : int, optional
        The splits to fit at once; by default as for the fit. Results do not depend on it.

    Returns
    -------
    CrossValidation
        With `error_rate`, `standard_error`, `confusion`, `predicted` and `probabilities`.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"))
    >>> discrim.cross_validate(fit, folds="loo").error_rate
    0.02
    """
    refuse_unknown(unknown, cross_validate)
    if not isinstance(fit, Fit):
        raise DiscrimError(
            f"cross_validate takes a fit, not {described(fit)}. Pass the result of "
            "discriminate, a tuning's .best_fit or a stepwise selection's .fit."
        )
    check_flag("probabilities", probabilities)
    analysis, training, origin = fit._analysis, fit._training, fit._origin
    resampling = Resampling.of(
        analysis.table,
        folds,
        repeats=repeats,
        stratify=stratify,
        train_share=train_share,
        groups=groups,
    )
    if groups is None and origin is not None:
        resampling = replace(resampling, groups=getattr(origin.search, "groups", None))
    kept_seed = read_seed(seed)
    rng = seed if isinstance(seed, RRandom) else stream(kept_seed)
    splits = resampling.splits(analysis, training, rng)
    tasks = list(zip(range(len(splits)), splits, fold_seeds(rng, len(splits)), strict=True))
    # The splits share the cores, so a search inside one must not ask for its own.
    inner = fit.noting(_origin=origin and replace(origin, n_jobs=None))
    outcomes = list(
        in_jobs(
            partial(_hold_out, inner, probabilities),
            tasks,
            "Cross-validating",
            analysis.n_jobs if n_jobs is None else n_jobs,
            heavy=len(training) >= HEAVY_ROWS,
        )
    )
    warnings = split_warnings([raised for _, raised in outcomes], fit.warnings)
    warn_once(warnings)
    predictions = [predicted for predicted, _ in outcomes]
    return CrossValidation(fit, splits, predictions, kept_seed, warnings, resampling.description)


def _hold_out(fit: Fit, probabilities: bool, task: tuple[int, Split, int]) -> Predicted:
    number, split, seed = task
    try:
        if fit._origin is not None:
            return refit_and_predict(fit, split, seed, probabilities)
        analysis = fit._analysis
        settings = [analysis.settings()]
        return predict_split(analysis, fit._training, settings, split, seed, probabilities)
    except DiscrimError as error:
        raise DiscrimError(
            f"The fit to the training rows of split {number} failed. {error}"
        ) from None
