"""What logistic regressions have in common, whatever the number of classes."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from discrim.arrays import Floats, Ints
from discrim.formula.blueprint import Coding
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.base import Fit
from discrim.methods.logit import deviance, intervals
from discrim.methods.logit.cautions import Separation, check_fit
from discrim.methods.logit.model import LogitModel
from discrim.methods.logit.options import LogitOptions, PredictOptions
from discrim.methods.training import Training
from discrim.options import refuse_unknown
from discrim.plots.kinds import Kinds
from discrim.random import RRandom
from discrim.report.summary import Section
from discrim.solvers.links import EPS


class LogitFit(Fit):
    """A logistic regression: binomial for two classes, multinomial for more.

    Parameters
    ----------
    link : {"logit", "probit", "cloglog", "cauchit"}
        The link, for two classes.
    firth : bool
        Reduce the bias of the estimates, which also keeps them finite under separation.
    reference : label, optional
        The class that the others are compared with; by default the first level.
    threshold : float, optional
        With two classes, the probability above which the event is predicted; by default a half.
    epsilon, maxit : optional
        When to stop iterating. With two classes the defaults are R's, 1e-8 and 25.

    Examples
    --------
    >>> import discrim
    >>> iris = discrim.data.load("iris")
    >>> fit = discrim.discriminate("Species == 'virginica' ~ Sepal.Length", iris, method="logit")
    >>> fit.coefficients.round(3).to_dict(), round(fit.aic, 2)
    ({'(Intercept)': -16.32, 'Sepal.Length': 2.592}, 121.35)
    """

    method = "logit"
    traits = Traits(Coding("keep"), weights="frequency", takes_offset=True, takes_counts=True)
    Options = LogitOptions
    PredictOptions = PredictOptions

    @classmethod
    def from_training(
        cls, analysis: Analysis, training: Training, options: Any, rng: RRandom
    ) -> Fit:
        """Fit the binomial or the multinomial model."""
        from discrim.methods.logit import BinaryLogitFit, MultinomialLogitFit

        kind = BinaryLogitFit if len(training.classes) == 2 else MultinomialLogitFit
        return kind(analysis, training, options, rng)

    def _learn(self, rng: RRandom) -> None:
        blueprint = self._training.blueprint
        self._model = LogitModel.of(self._analysis, self._training, self._options)
        self._estimate = self._model.estimate(np.arange(len(blueprint.columns)))
        self._separation, self._infinite = check_fit(self._model, self._estimate, blueprint)

    @property
    @abstractmethod
    def _labels(self) -> pd.Index:
        """The names of all the coefficients, aliased ones included."""

    # ---- Estimates ----------------------------------------------------------------------------

    @property
    def reference(self) -> Any:
        """The class that the others are compared with."""
        return self.classes[self._model.order[0]]

    @property
    def coef_table(self) -> pd.DataFrame:
        """`estimate`, `std_error`, `z` and `p` for each coefficient; missing if it is aliased."""
        z = self._values / self._errors
        table = np.column_stack([self._values, self._errors, z, 2 * special.ndtr(-np.abs(z))])
        return self._by_coefficient(table, ["estimate", "std_error", "z", "p"])

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients."""
        covariance = self._padded(self._padded(self._covariance).T)
        return pd.DataFrame(covariance, index=self._labels, columns=self._labels)

    @property
    def aliased(self) -> list[str]:
        """The columns left out because earlier ones determine them."""
        names = np.array(self._training.blueprint.columns, dtype=object)
        return list(np.delete(names, self._estimate.start.basis.columns))

    @property
    def separation(self) -> Separation | None:
        """How the classes are separated; None if they overlap, and for Firth's fit."""
        return self._separation

    @property
    def iterations(self) -> int:
        """The number of iterations."""
        return self._estimate.solution.iterations

    @property
    def converged(self) -> bool:
        """Whether the stopping rule was met. It can be under separation too."""
        return self._estimate.solution.converged

    def confint(self, level: float = 0.95, method: str | None = None) -> pd.DataFrame:
        """Confidence limits, by "profile" likelihood or by "wald".

        The default is R's: the profile for two classes, Wald's for more and for Firth's fit.
        """
        if method is None:
            method = "wald" if self._options.firth or len(self.classes) > 2 else "profile"
        found = intervals.limits(self, level, method)
        return self._by_coefficient(found, [f"{50 + side * level:.6g} %" for side in (-50, 50)])

    def odds_ratios(self, level: float = 0.95, method: str | None = None) -> pd.DataFrame:
        """The exponentials of the coefficients and of their confidence limits."""
        table = self.confint(level, method)
        table.insert(0, "odds_ratio", self._padded(self._values))
        with np.errstate(over="ignore"):
            return np.exp(table)

    # ---- How well it fits ---------------------------------------------------------------------

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return self._estimate.solution.deviance

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset."""
        return self._model.null_deviance(self._estimate)

    @property
    def rank(self) -> int:
        """The number of coefficients that were estimated."""
        return len(self._estimate.solution.beta)

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom. A row of weight zero has none."""
        return self._model.n_rows * (len(self.classes) - 1) - self.rank

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        return (self._model.n_rows - self._model.intercept) * (len(self.classes) - 1)

    @cached_property
    def log_likelihood(self) -> float:
        """The log-likelihood, as R's ``logLik`` gives it."""
        return self._model.log_likelihood(self._estimate)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * (self.rank - self.log_likelihood)

    @property
    def bic(self) -> float:
        """Schwarz's criterion. It counts rows for two classes and weights for more, as R does."""
        n = self._model.n_rows if len(self.classes) == 2 else self._model.totals.sum()
        return self.rank * math.log(n) - 2 * self.log_likelihood

    @property
    def r_squared(self) -> pd.Series:
        """`mcfadden`, `cox_snell` and `nagelkerke`, from the likelihood of the single trials."""
        null = self.null_deviance + self._model.saturated_deviance()
        gain = deviance.without_rounding(self.null_deviance - self.deviance, self.deviance)
        n = self._model.totals.sum()
        with np.errstate(all="ignore"):
            cox_snell, most = -np.expm1(-np.array([gain, null]) / n)
            values = [np.divide(gain, null), cox_snell, cox_snell / most]
        return pd.Series(values, index=["mcfadden", "cox_snell", "nagelkerke"])

    def anova(self, *others: LogitFit, **unknown: Any) -> pd.DataFrame:
        """Likelihood-ratio tests of the terms in order or, given other fits, between the fits.

        The columns are `df`, `deviance`, `df_residual`, `residual_deviance` and `p`.
        """
        refuse_unknown(unknown, self.anova)
        return deviance.between([self, *others]) if others else deviance.sequential(self)

    def drop1(self, scope: str | Sequence[str] | None = None, **unknown: Any) -> pd.DataFrame:
        """The likelihood-ratio test of leaving out each term: `df`, `deviance`, `aic`, `lrt`, `p`.

        `scope` names the terms, in a list or as a formula such as ``"~ age + race"``. By default
        it is every term that no interaction contains.
        """
        refuse_unknown(unknown, self.drop1)
        return deviance.deletions(self, scope)

    # ---- From working coordinates to the design's columns -------------------------------------

    @property
    def _to_columns(self) -> Floats:
        return np.kron(np.eye(len(self.classes) - 1), self._estimate.start.basis.to_columns())

    @cached_property
    def _values(self) -> Floats:
        return self._to_columns @ self._estimate.solution.beta

    @cached_property
    def _covariance(self) -> Floats:
        back, working = self._to_columns, self._estimate.solution.covariance
        covariance = back @ working @ back.T
        # Under separation huge variances can cancel, and leave only their rounding.
        rounding = EPS * (np.abs(back) @ np.sqrt(np.abs(working.diagonal()))) ** 2
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), rounding))
        return (covariance + covariance.T) / 2

    @property
    def _errors(self) -> Floats:
        return np.sqrt(self._covariance.diagonal())

    @property
    def _estimated(self) -> Ints:
        """The positions of the coefficients that are not aliased."""
        firsts = len(self._training.blueprint.columns) * np.arange(len(self.classes) - 1)
        return (firsts[:, None] + self._estimate.start.basis.columns).ravel()

    def _padded(self, values: Floats) -> Floats:
        size = len(self._training.blueprint.columns) * (len(self.classes) - 1)
        padded = np.full((size, *values.shape[1:]), np.nan)
        padded[self._estimated] = values
        return padded

    def _by_coefficient(self, values: Floats, columns: list[str]) -> pd.DataFrame:
        return pd.DataFrame(self._padded(values), index=self._labels, columns=columns)

    # ---- Output -------------------------------------------------------------------------------

    def _kinds(self) -> Kinds:
        from discrim.methods.pictures.logit import kinds

        return kinds(self)

    def _fit_table(self) -> pd.DataFrame:
        names = "null_deviance df_null deviance df_residual log_likelihood aic bic iterations"
        return pd.DataFrame({name: [getattr(self, name)] for name in names.split()}, index=[""])

    def _further_sections(self) -> list[Section]:
        """What a full summary adds for any number of classes."""
        sections = []
        if self._options.link == "logit":
            ratios = self.odds_ratios(method="wald")
            sections.append(Section("odds_ratios", "Odds ratios, with Wald limits", ratios))
        return [
            *sections,
            Section("drop1", "Likelihood-ratio tests", self.drop1(), digits=5),
            Section("r_squared", "Pseudo R-squared", self.r_squared.to_frame("").T),
            self.confusion().section("confusion", "Classification of the training rows"),
        ]
