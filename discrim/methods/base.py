"""What every fit can do. A method subclasses `Fit` and fills in the hooks at its top."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimWarning, collected_warnings
from discrim.formula.blueprint import Coding, Predictors
from discrim.frames.partitioned import refuse
from discrim.frames.table import Table, as_table
from discrim.inference.confusion import Confusion, count_confusion
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.arguments import read_weights
from discrim.methods.classes import Classes
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.response import Response, match_response
from discrim.methods.training import Training, as_cases
from discrim.options import NoOptions, check_flag, read_options
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed
from discrim.report.summary import Section, Summary
from discrim.runtime.threads import thread_limit

if TYPE_CHECKING:
    from discrim.inference.canonical import Canonical

LINEAR_CODING = Coding(intercept="drop")

_SEARCHED = (
    "A search of these rows chose this model, so the error rates and tests below flatter it. "
    "discrim.cross_validate(fit) repeats the search in each fold."
)


class HeldOut(NamedTuple):
    """Predictions for test rows, in terms of the training sample's classes."""

    codes: Ints
    probabilities: Floats | None


class Fit(ABC, Plottable):
    """The result of `discrim.discriminate`. It is immutable, and pickles within one version."""

    method: ClassVar[str]
    title: ClassVar[str]
    traits: ClassVar[Traits]
    Options: ClassVar[type[Any]]
    PredictOptions: ClassVar[type[Any]] = NoOptions

    _warnings: tuple[DiscrimWarning, ...] = ()
    _origin: Analysis | None = None
    _frozen = False

    def __init__(self, analysis: Analysis, training: Training, options: Any, rng: RRandom) -> None:
        self._analysis = analysis
        self._training = training
        self._options = options
        fresh = rng.initial_seed is not None  # a stream that has moved has no short spelling
        self._learn(rng)
        self._shows_seed = fresh and rng.initial_seed is None
        self._frozen = True

    # ---- Hooks for a method -------------------------------------------------------------------

    @abstractmethod
    def _learn(self, rng: RRandom) -> None:
        """Fit `_training` under `_options`, and keep the estimates as private attributes."""

    @abstractmethod
    def _probabilities(self, rows: Predictors, options: Any) -> Floats:
        """A column a class, for rows that can be predicted."""

    def _decide(self, rows: Predictors, options: Any) -> Ints:
        """Class codes. By default the most probable class, with ties to the first."""
        return self._probabilities(rows, options).argmax(axis=1)

    @abstractmethod
    def _printed(self) -> str:
        """What R prints for the model, below the call."""

    @abstractmethod
    def _sections(self, full: bool) -> list[Section]:
        """The summary's tables, in reading order."""

    @classmethod
    def from_training(
        cls, analysis: Analysis, training: Training, options: Any, rng: RRandom
    ) -> Fit:
        """Fit a prepared design. A method with several result classes chooses among them here."""
        return cls(analysis, training, options, rng)

    @classmethod
    def held_out(
        cls,
        analysis: Analysis,
        training: Training,
        settings: Sequence[Any],
        test: Predictors,
        rng: RRandom,
        probabilities: bool,
    ) -> list[HeldOut]:
        """Predict `test` under each setting of the options, each from a copy of `rng`.

        A method overrides this to share work between the settings.
        """
        options = cls.PredictOptions()
        fits = (cls.from_training(analysis, training, setting, rng.copy()) for setting in settings)
        return [
            HeldOut(
                fit._decide(test, options),
                fit._probabilities(test, options) if probabilities else None,
            )
            for fit in fits
        ]

    @classmethod
    def default_grid(cls, training: Training, options: Any) -> dict[str, list[Any]]:
        """What `tune` tries when it is given no grid."""
        return {}

    @classmethod
    def skip_draws(cls, codes: Ints, options: Any, rng: RRandom) -> None:
        """Move `rng` as R's fit to rows of these classes would, where `tune` has to follow it."""

    # ---- What was fitted ----------------------------------------------------------------------

    @property
    def formula(self) -> str:
        """The formula in R's spelling."""
        return str(self._analysis.formula)

    @property
    def classes(self) -> list[Any]:
        """The class labels, in level order."""
        return list(self._training.classes.labels)

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._training.n_rows

    @property
    def n_dropped(self) -> int:
        """The number of rows left out for missing values."""
        return self._training.n_dropped

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this fit."""
        return read_seed(self._analysis.seed)

    @property
    def warnings(self) -> list[str]:
        """The warnings that fitting gave."""
        return [str(warning) for warning in self._warnings]

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Fit again with some arguments changed. In `formula`, ``.`` is what stood there before.

        Examples
        --------
        >>> import discrim
        >>> fit = discrim.discriminate("Species ~ Sepal.Width", discrim.data.load("iris"))
        >>> fit.update(". ~ . + Petal.Width", method="qda").formula
        'Species ~ Sepal.Width + Petal.Width'
        """
        seed = changes.get("seed")
        analysis = self._analysis.changed(formula, **changes)
        fit = analysis.run(seed if isinstance(seed, RRandom) else None)
        if self._origin is None or "data" in changes:
            return fit
        return fit.noting(_origin=self._origin.followed_by(formula, changes))

    # ---- Prediction ---------------------------------------------------------------------------

    @lazy_on_dask
    def predict(self, newdata: Any = None, **options: Any) -> pd.Series:
        """The predicted class of each row of `newdata`, or of the rows used in fitting.

        A row that cannot be predicted gets a missing value. For a Dask frame the result is lazy.
        """
        return self._training.classes.series(*self._predicted_codes(newdata, options))

    @lazy_on_dask
    def predict_proba(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """The probability of each class, a column a class in level order."""
        checked = self._predict_options(options)
        values, index = self._for_rows(newdata, lambda rows: self._probabilities(rows, checked))
        return pd.DataFrame(values, index=index, columns=self._training.classes.index)

    def confusion(self, newdata: Any = None, **options: Any) -> Confusion:
        """Actual against predicted classes. On the training rows the error rate is optimistic."""
        table = None if newdata is None else as_table(newdata, "newdata")
        if (self._analysis.table if table is None else table).is_partitioned:
            from discrim.methods.partitioned.results import confusion

            return confusion(self, table, options)
        rows, codes, counts, classes = self._cases(table)
        predicted = self._predicted_codes(table, options)[0]
        return count_confusion(codes, predicted[rows], classes.index, counts)

    def _cases(
        self, table: Table | None, is_part: bool = False
    ) -> tuple[Ints | slice, Ints, Floats | None, Classes]:
        """What a table of errors counts: rows, their actual classes, their counts; the classes."""
        actual = self._actual(table, is_part)
        weights = actual.weights if self.traits.weights == "frequency" else None
        return *as_cases(actual.codes, actual.proportions, weights), actual.classes

    def _predict_options(self, given: dict[str, Any]) -> Any:
        return read_options(
            self.PredictOptions, given, f"Prediction by {self.method!r}", ["newdata"]
        )

    def _predicted_codes(self, newdata: Any, options: dict[str, Any]) -> tuple[Ints, pd.Index]:
        checked = self._predict_options(options)
        return self._for_rows(newdata, lambda rows: self._decide(rows, checked), missing=-1)

    def _for_rows(
        self, newdata: Any, compute: Callable[[Predictors], Any], missing: float = np.nan
    ) -> tuple[Any, pd.Index]:
        """One row of `compute` for each row of `newdata`, and their index."""
        with thread_limit(self._analysis.n_jobs):
            if newdata is None:
                return compute(self._training.predictors()), self._index
            table = as_table(newdata, "newdata")
            rows, usable = self._training.blueprint.predictors(table)
            values = compute(rows)
        if len(values) == len(table):
            return values, table.index.view()
        padded = np.full((len(table), *values.shape[1:]), missing, dtype=values.dtype)
        padded[usable] = values
        return padded, table.index.view()

    @property
    def _index(self) -> pd.Index:
        """The user's labels for the rows used."""
        return self._analysis.table.index.take(self._training.rows)

    def _actual(self, table: Table | None, is_part: bool = False) -> Response:
        training = self._training
        if table is None:
            return Response(
                training.classes, training.codes, training.weights, training.proportions
            )
        column = self._analysis.weights_column
        weights = read_weights(column if column in table else None, table)
        values = training.blueprint.response(table)
        return match_response(training.classes, values, weights, training.is_counts, is_part)

    # ---- The linear view of the groups --------------------------------------------------------

    @cached_property
    def canonical(self) -> Canonical:
        """How the predictors separate the groups linearly, on LDA's design and the complete rows.

        It is the same whichever classifier was fitted.
        """
        from discrim.inference.canonical import Canonical

        linear = self._linear_training()
        source = linear.cases(weighted=self.traits.weights == "frequency")
        return Canonical(source, linear.blueprint.columns, linear.classes.index)

    def _linear_training(self) -> Training:
        if self.traits.coding == LINEAR_CODING:
            return self._training
        with collected_warnings():  # fitting has given them already
            analysis = replace(self._analysis, na_action="omit")
            return analysis.training_to_fit(replace(self.traits, coding=LINEAR_CODING))

    @property
    def wilks_lambda(self) -> float:
        """Wilks' lambda: the share of the predictors' scatter that the groups leave unexplained."""
        return self.canonical.wilks_lambda

    @property
    def canonical_coefficients(self) -> pd.DataFrame:
        """The raw coefficients of the canonical discriminant functions, variables by axes."""
        return self.canonical.coefficients

    @property
    def standardized_coefficients(self) -> pd.DataFrame:
        """The canonical coefficients times the pooled within-group standard deviations."""
        return self.canonical.standardized_coefficients

    @property
    def structure_matrix(self) -> pd.DataFrame:
        """Pooled within-group correlations of the variables with the canonical functions."""
        return self.canonical.structure()

    # ---- Output -------------------------------------------------------------------------------

    def summary(self, full: bool = False) -> Summary:
        """The report, for a terminal, a notebook, HTML, Markdown or LaTeX. `full` adds the rest."""
        check_flag("full", full)
        heading = [f"Formula: {self.formula}", self._rows_line()]
        heading += [_SEARCHED] * (self._origin is not None)
        heading += [f"Warning: {warning}" for warning in self._warnings]
        with thread_limit(self._analysis.n_jobs):
            return Summary(self.title, heading, self._sections(full), self._figures)

    @wraps(Plottable.plot)
    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        if self._analysis.table.is_partitioned:
            refuse()
        return super().plot(kind, ax, **options)

    def _figures(self) -> list[Any]:
        return [] if self._analysis.table.is_partitioned else super()._figures()

    def _kinds(self) -> Kinds:
        from discrim.methods.pictures import ANY_FIT

        return ANY_FIT

    def __repr__(self) -> str:
        lines = ["Call:", self._call(), "", self._printed().rstrip("\n")]
        if self.n_dropped:
            lines += ["", self._rows_line()]
        return "\n".join(lines)

    def _call(self) -> str:
        """The call that repeats this fit, with ``...`` for what is too long to show."""
        analysis = self._analysis
        shared: dict[str, Any] = {
            "method": self.method,
            "subset": analysis.subset_text or (None if analysis.subset is None else ...),
            "weights": analysis.weights_column or (None if analysis.weights is None else ...),
            "contrasts": analysis.contrasts,
        }
        given = {name: value for name, value in shared.items() if value is not None}
        given |= analysis.options
        if self._shows_seed:
            given["seed"] = analysis.seed
        arguments = [f"{name}={_brief(value)}" for name, value in given.items()]
        return f"discriminate({self.formula!r}, data, {', '.join(arguments)})"

    def _rows_line(self) -> str:
        dropped = f" ({self.n_dropped:,} dropped for missing values)" if self.n_dropped else ""
        return f"{self.nobs:,} rows{dropped} in {len(self._training.classes)} classes"

    # ---- Refitting, and immutability ----------------------------------------------------------

    def noting(self, **attributes: Any) -> Self:
        """A copy with private notes on how it came about: `_warnings`, or a search's `_origin`."""
        noted = copy.copy(self)
        noted.__dict__.update(attributes)
        return noted

    def _refit(self, rows: Ints, seed: int | RRandom) -> Fit:
        """Learn everything again, a search included, from these positions among the rows used."""
        origin = self._origin or self._analysis
        return origin.on_rows(self._training.rows[rows], seed, self._training).run()

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            raise AttributeError(f"A fit cannot be changed. Use update({name}=...) for a new one.")
        super().__setattr__(name, value)


def _brief(value: Any) -> str:
    text = repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
    return text if value is not ... and len(text) <= 80 and "\n" not in text else "..."
