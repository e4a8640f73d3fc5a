"""Binomial regression for two classes, as R's ``glm`` gives it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, warn
from discrim.formula.blueprint import Predictors
from discrim.inference.regression import HosmerLemeshow, generalized_vif, hosmer_lemeshow
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.logit import layout
from discrim.methods.logit.fit import LogitFit
from discrim.methods.logit.model import rows_of
from discrim.options import check_choice, refuse_unknown
from discrim.report.summary import Section
from discrim.solvers import binomial
from discrim.solvers.blocks import Rows
from discrim.solvers.links import EPS

RESIDUALS = ("deviance", "pearson", "working", "response")


class BinaryLogitFit(LogitFit):
    """A binomial regression. The options are those of `LogitFit`."""

    title = "Binomial regression"

    @property
    def event(self) -> Any:
        """The class whose probability is modelled."""
        return self.classes[self._model.order[1]]

    @property
    def coefficients(self) -> pd.Series:
        """The coefficients; missing for an aliased column."""
        return pd.Series(self._padded(self._values), index=self._labels)

    def odds_ratios(self, level: float = 0.95, method: str | None = None) -> pd.DataFrame:
        """The exponentials of the coefficients and of their confidence limits."""
        if self._options.link != "logit":
            raise DiscrimError(
                f"With link={self._options.link!r} the coefficients are not log odds ratios. Use "
                "confint(), or link='logit'."
            )
        return super().odds_ratios(level, method)

    # ---- Prediction ---------------------------------------------------------------------------

    @lazy_on_dask
    def predict_with_se(self, newdata: Any = None, type: str = "link") -> pd.DataFrame:
        """`estimate` and `std_error` of the linear predictor, or of the event's probability.

        `type` is "link" or "response", as in R's ``predict(se.fit = TRUE)``.
        """
        check_choice("type", type, ("link", "response"))

        def compute(rows: Predictors) -> Floats:
            eta, error = self._eta(rows), np.sqrt(self._variances(rows.x))
            value, slope = (eta, 1.0) if type == "link" else self._model.link.inverse(eta)
            return np.column_stack([value, slope * error])

        values, index = self._for_rows(newdata, compute)
        return pd.DataFrame(values, index=index, columns=["estimate", "std_error"])

    def _probabilities(self, rows: Predictors, options: Any) -> Floats:
        mu = self._mu(rows)
        return np.column_stack([mu, 1 - mu] if self._model.order[0] else [1 - mu, mu])

    def _decide(self, rows: Predictors, options: Any) -> Ints:
        given = (options.threshold, self._options.threshold, 0.5)
        mu, threshold = self._mu(rows), next(value for value in given if value is not None)
        # A tie goes to the first level, whichever is the event.
        return (mu < threshold if self._model.order[0] else mu > threshold).astype(np.intp)

    # ---- Diagnostics --------------------------------------------------------------------------

    def residuals(self, kind: str = "deviance", **unknown: Any) -> pd.Series:
        """The "deviance", "pearson", "working" or "response" residual of each row used."""
        refuse_unknown(unknown, self.residuals)
        check_choice("kind", kind, RESIDUALS)
        return pd.Series(self._residuals(kind), index=self._index, name=kind)

    def influence(self) -> pd.DataFrame:
        """`leverage`, `std_deviance` and `std_pearson` residuals and `cooks_distance`, by row.

        These are R's ``hatvalues``, ``rstandard`` and ``cooks.distance``. They are missing for a
        row of weight zero, and all but the leverage for a row that is fitted exactly.
        """
        rows, link, at = self._rows, self._model.link, self._estimate.weighted_at
        if at is None:
            eta = link.forward(binomial.first_guess(rows))
        else:
            eta = self._estimate.likelihood.eta(at, rows)
        root = binomial.root_and_residual(rows, *link.inverse(eta))[0]
        leverage = np.where(root > 0, root**2 * self._variances(rows.x), np.nan)
        leverage[leverage > 1 - 1e5 * EPS] = 1
        rest = np.where(leverage < 1, 1 - leverage, np.nan)
        pearson = self._residuals("pearson") / np.sqrt(rest)
        columns = {
            "leverage": leverage,
            "std_deviance": self._residuals("deviance") / np.sqrt(rest),
            "std_pearson": pearson,
            "cooks_distance": pearson**2 * leverage / rest / (self.rank or np.nan),
        }
        return pd.DataFrame(columns, index=self._index)

    def vif(self) -> pd.DataFrame:
        """Generalized variance inflation by term: `gvif`, `df` and `adjusted`, gvif^(1 / 2 df)."""
        blueprint = self._training.blueprint
        if not blueprint.has_intercept:
            warn("Without an intercept, variance inflation also counts the distance from zero.")
        labels = [term.label for term in blueprint.terms]
        covariance = self._estimate.solution.covariance
        errors = np.sqrt(covariance.diagonal())
        values, vectors = np.linalg.eigh(covariance / np.outer(errors, errors))
        half = (self._to_columns * errors) @ (vectors * np.sqrt(np.maximum(values, EPS)))
        return generalized_vif(half, blueprint.assign[self._estimated], labels)

    def hosmer_lemeshow(self, groups: int = 10) -> HosmerLemeshow:
        """Test calibration in groups cut at quantiles of the fitted probabilities."""
        rows = self._rows
        return hosmer_lemeshow(rows.y, self._mu(rows), rows.weights, groups)

    @property
    def _rows(self) -> Rows:
        """The rows used, with `y` the share of the event."""
        rows = rows_of(self._analysis, self._training)
        return replace(rows, y=1 - rows.y) if self._model.order[0] else rows

    def _eta(self, rows: Predictors | Rows) -> Floats:
        return self._estimate.likelihood.eta(self._estimate.solution.beta, rows)

    def _mu(self, rows: Predictors | Rows) -> Floats:
        return self._model.link.inverse(self._eta(rows))[0]

    def _variances(self, x: Floats) -> Floats:
        covariance = self._estimate.solution.covariance
        return self._estimate.start.basis.apply(lambda z: binomial.variances(covariance, z), x)

    def _residuals(self, kind: str) -> Floats:
        rows = self._rows
        mu, slope = self._model.link.inverse(self._eta(rows))
        if kind == "pearson":
            return binomial.root_and_residual(rows, mu, slope)[1]
        if kind == "deviance":
            sizes = np.sqrt(np.maximum(binomial.row_deviances(rows, mu), 0))
            return np.copysign(sizes, rows.y - mu) * (self.df_residual > 0)
        return (rows.y - mu) / (slope if kind == "working" else 1)

    # ---- Output -------------------------------------------------------------------------------

    @property
    def _labels(self) -> pd.Index:
        return pd.Index(self._training.blueprint.columns, dtype=str)

    def _printed(self) -> str:
        return layout.printed_glm(self)

    def _sections(self, full: bool) -> list[Section]:
        sections = layout.glm_sections(self)
        if not full:
            return sections
        if self._model.intercept and len(self._training.blueprint.terms) > 1:
            sections.append(Section("vif", "Generalized variance inflation", self.vif()))
        with suppress(DiscrimError):  # too few distinct probabilities, or fractional weights
            sections.append(self.hosmer_lemeshow().section())
        return sections + self._further_sections()
