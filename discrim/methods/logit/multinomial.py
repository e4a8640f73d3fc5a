"""Multinomial logistic regression, as ``nnet::multinom`` gives it when run to convergence."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError
from discrim.formula.blueprint import Predictors
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.logit import layout
from discrim.methods.logit.fit import LogitFit
from discrim.options import check_choice, refuse_unknown
from discrim.random import RRandom
from discrim.report.summary import Section
from discrim.solvers.binomial import variances
from discrim.solvers.multinomial import Multinomial, softmax


class MultinomialLogitFit(LogitFit):
    """The log odds of each class against the reference. The options are those of `LogitFit`."""

    title = "Multinomial logistic regression"

    def _learn(self, rng: RRandom) -> None:
        self._refuse("link", self._options.link != "logit")
        self._refuse("threshold", self._options.threshold is not None)
        self._refuse("offset()", bool(self._training.blueprint.offsets))
        super()._learn(rng)

    @property
    def coefficients(self) -> pd.DataFrame:
        """The coefficients, classes by columns of the design; missing for an aliased column."""
        return self._by_class(self._values)

    @property
    def standard_errors(self) -> pd.DataFrame:
        """The standard errors, laid out like the coefficients."""
        return self._by_class(self._errors)

    def residuals(self, kind: str = "response", **unknown: Any) -> pd.DataFrame:
        """Each class's indicator less its probability, for the rows used."""
        refuse_unknown(unknown, self.residuals)
        check_choice("With more than two classes, kind", kind, ("response",))
        return (
            self._training.codes[:, None] == np.arange(len(self.classes))
        ) - self.predict_proba()

    @lazy_on_dask
    def predict_with_se(self, newdata: Any = None, type: str = "link") -> pd.DataFrame:
        """`estimate` and `std_error`, each with a column a class.

        On the "link" scale they are the log odds against the reference; on the "response" scale,
        the probabilities.
        """
        check_choice("type", type, ("link", "response"))
        compute = self._link_scale if type == "link" else self._response_scale
        basis = self._estimate.start.basis
        values, index = self._for_rows(newdata, lambda rows: basis.apply(compute, rows.x).T)
        classes = self._others if type == "link" else self._training.classes.index
        columns = pd.MultiIndex.from_product([["estimate", "std_error"], classes])
        return pd.DataFrame(values, index=index, columns=columns)

    def _link_scale(self, z: Floats) -> Floats:
        k, r, solution = len(self.classes) - 1, len(z), self._estimate.solution
        blocks = solution.covariance.reshape(k, r, k, r)
        errors = np.sqrt([variances(blocks[j, :, j], z) for j in range(k)])
        return np.vstack([solution.beta.reshape(k, r) @ z, errors])

    def _response_scale(self, z: Floats) -> Floats:
        likelihood, solution = self._estimate.likelihood, self._estimate.solution
        assert isinstance(likelihood, Multinomial)
        p = softmax(likelihood.log_odds(solution.beta, z))
        errors = p * np.sqrt(likelihood.log_variances(solution.covariance, z, p))
        places = np.argsort(self._model.order)
        return np.vstack([p[places], errors[places]])

    def _probabilities(self, rows: Predictors, options: Any) -> Floats:
        self._refuse("threshold", options.threshold is not None)
        eta = self._estimate.likelihood.eta(self._estimate.solution.beta, rows)
        return softmax(eta)[np.argsort(self._model.order)].T

    def _refuse(self, what: str, given: bool) -> None:
        if given:
            classes = self._training.classes
            raise DiscrimError(
                f"{what} is for two classes, but {classes.name!r} has {len(classes)}. Leave it "
                "out, or model one class against the rest with a comparison as the response."
            )

    @property
    def _others(self) -> pd.Index:
        return self._training.classes.index.take(self._model.order[1:])

    @property
    def _labels(self) -> pd.Index:
        parts = [self._others, self._training.blueprint.columns]
        return pd.MultiIndex.from_product(parts, names=["class", "term"])

    def _by_class(self, values: Floats) -> pd.DataFrame:
        columns = list(self._training.blueprint.columns)
        table = self._padded(values).reshape(len(self.classes) - 1, len(columns))
        return pd.DataFrame(table, index=self._others, columns=columns)

    def _printed(self) -> str:
        return layout.printed_multinom(self)

    def _sections(self, full: bool) -> list[Section]:
        return layout.multinom_sections(self) + (self._further_sections() if full else [])
