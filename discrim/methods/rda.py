"""Regularized discriminant analysis (Friedman 1989), for many variables and few rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, warn
from discrim.methods.degeneracy import columns_are
from discrim.methods.normal import NormalFit, NormalOptions
from discrim.methods.training import Training
from discrim.options import check_number
from discrim.random import RRandom
from discrim.report.rstyle import print_vector
from discrim.report.summary import Section
from discrim.solvers import rda
from discrim.solvers.densities import Projection

_MOST_COLUMNS_PRINTED = 50


@dataclass(frozen=True)
class RdaOptions(NormalOptions):
    """`lambda_` pools the covariances (1 is LDA, 0 is QDA); `gamma` shrinks them to a sphere."""

    lambda_: float = 1.0
    gamma: float | None = None

    def __post_init__(self) -> None:
        check_number("lambda_", self.lambda_, at_least=0, at_most=1)
        if self.gamma is not None:
            check_number("gamma", self.gamma, at_least=0, at_most=1)


class RdaFit(NormalFit):
    """Normal classes with shrunken covariances: the result of ``method="rda"``.

    Its options are `lambda_`, `gamma`, `prior` and `costs`. By default the covariance is pooled,
    and `gamma` is Ledoit and Wolf's estimate. Predictions take `prior`.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Class ~ .", discrim.data.load("sonar"), method="rda")
    >>> fit.lambda_, 0 < fit.gamma < 1
    (1.0, True)
    """

    method = "rda"
    title = "Regularized discriminant analysis"
    Options = RdaOptions

    _options: RdaOptions
    _rule: Projection | rda.Quadratic

    def _learn(self, rng: RRandom) -> None:
        self._gather(by_group=self._options.lambda_ < 1)
        constant, flat = self._scatter.constant, self._scatter.flat
        self._leave_out(constant)
        if flat.all():
            raise DiscrimError(
                "No column varies within the classes, so there is no covariance to estimate. "
                "Remove whatever was derived from the response, and add a predictor that varies."
            )
        if (leaked := flat & ~constant).any():
            warn(
                f"{columns_are(self._training.blueprint.columns, leaked)} constant within every "
                "class, which gives the class away. Check for a label among the predictors."
            )
        pooled = self._model_scatter(self._scatter)
        parts = [self._model_scatter(group) for group in self._groups or ()] or [pooled]
        self._means = pooled.means
        self._reduced = rda.reduced(pooled, [part.root for part in parts])
        self._regularize()

    def _regularize(self) -> None:
        gamma, lambda_ = self._options.gamma, self._options.lambda_
        if gamma is None:
            gamma = rda.ledoit_wolf(self._training.source, self._means, self._kept, self._reduced)
        self._gamma = float(gamma)
        try:
            if lambda_ == 1:
                self._rule = rda.linear_rule(self._reduced, self._means, gamma)
            else:
                self._rule = rda.quadratic_rule(self._reduced, lambda_, gamma)
        except rda.SingularCovarianceError as error:
            code, levels = error.args[0], self._training.classes.levels
            whose = "pooled covariance" if code is None else f"covariance of {levels[code]!r}"
            raise DiscrimError(
                f"With gamma={gamma:g} and lambda_={lambda_:g} the {whose} is singular. "
                f"Raise {'gamma' if lambda_ else 'gamma and lambda_'}."
            ) from None

    def _under(self, options: RdaOptions) -> RdaFit | None:
        same = options.prior is self._options.prior and options.costs is self._options.costs
        if not same or (options.lambda_ < 1 and self._groups is None):
            return None
        other = self.noting(_options=options, _frozen=False)
        other._regularize()
        return other

    @classmethod
    def default_grid(cls, training: Training, options: Any) -> dict[str, list[Any]]:
        """Settings that are never singular, the most regularized first so that it wins a tie."""
        return {"gamma": [1, 0.75, 0.5, 0.25, 0.1, 0.01], "lambda_": [1, 0.5, 0.2, 0.05]}

    def _log_densities(self, options: Any) -> Callable[[Floats], Floats]:
        return self._rule.log_densities

    @property
    def gamma(self) -> float:
        """The shrinkage towards a sphere, as given or as estimated."""
        return self._gamma

    @property
    def lambda_(self) -> float:
        """The shrinkage towards the pooled covariance."""
        return float(self._options.lambda_)

    def _printed(self) -> str:
        estimated = " (gamma by Ledoit and Wolf)" * (self._options.gamma is None)
        values = print_vector(["gamma", "lambda"], [self.gamma, self.lambda_])
        p = self._means.shape[1]
        means = f"Group means of {p:,} variables: see .means" if p > _MOST_COLUMNS_PRINTED else ""
        parts = [f"Regularization parameters{estimated}:\n{values}", self._printed_prior()]
        return "\n\n".join([*parts, means or self._printed_means()])

    def _sections(self, full: bool) -> list[Section]:
        note = "gamma is Ledoit and Wolf's estimate." * (self._options.gamma is None)
        values = pd.DataFrame({"value": {"gamma": self.gamma, "lambda_": self.lambda_}})
        honest = "For an error rate that is not optimistic, use discrim.cross_validate(fit)."
        return [
            Section("regularization", "Regularization (standardized columns)", values, note),
            *self._opening_sections(full),
            *(self.canonical.sections(True) if full else []),
            self._resubstitution_section(),
            Section("error_rates", "Error rates", note=honest),
        ]
