"""Logistic regression in R. Two classes go to `glm`; more to ``nnet::multinom`` or brglm2."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from discrim.compat import glm
from discrim.compat.checks import Check, Proof
from discrim.compat.refits import (
    BRGLM2,
    FIRTH,
    REFIT,
    SEPARATED,
    condition,
    model_call,
    r_squared,
    refitted_terms,
)
from discrim.compat.setup import Setup
from discrim.methods.logit import BinaryLogitFit, LogitFit, MultinomialLogitFit

_MULTINOM = 1e-4
_REFIT_MULTINOM = REFIT.format("""\
  multinom(model.response(model.frame(fit)) ~ 0 + z, weights = c(fit$weights), maxit = 10000,
           reltol = 1e-15, abstol = 1e-12, MaxNWts = 100000, trace = FALSE)""")


def proof(fit: LogitFit, setup: Setup) -> Proof:
    """The R model and everything to compare with it."""
    if isinstance(fit, BinaryLogitFit):
        return glm.proof(fit, setup)
    assert isinstance(fit, MultinomialLogitFit)
    return _brmultinom(fit, setup) if fit._options.firth else _multinom(fit, setup)


def _multinom(fit: MultinomialLogitFit, setup: Setup) -> Proof:
    size = (len(fit._training.blueprint.columns) + 1) * len(fit.classes)
    settings = {"maxit": 10000, "reltol": 1e-15, "MaxNWts": size if size > 1000 else None}
    call = model_call("multinom", fit, setup, **settings, model=True, trace=False)
    lines = [f"fit <- {call}", _REFIT_MULTINOM]
    sizes = np.abs(fit._training.x).max(axis=0)
    awkward = fit.aliased or condition(fit) * sizes.max() / min(sizes.min(), 1) > 1e5
    model = "fit"
    if fit.separation or awkward:
        model, lines = "steady", [*lines, "steady <- refit(TRUE)"]
    tolerance = 1e-3 if fit.separation else _MULTINOM
    checks = [
        Check("deviance", f"deviance({model})", lambda: fit.deviance, 1e-9, 1, at_most=True),
        Check("probabilities", f"fitted({model})", partial(_probabilities, fit), tolerance),
    ]
    if fit.separation:
        return Proof(["nnet"], lines, checks, [SEPARATED])
    null = "deviance(refit(term == 0))"
    checks += [Check("AIC", f"AIC({model})", lambda: fit.aic, 1e-7), *refitted_terms(fit, 1e-7)]
    if fit._model.intercept:
        checks += [
            Check("null deviance", null, lambda: fit.null_deviance, 1e-7),
            r_squared(fit, null, null, "fit$weights", 1e-6, model),
        ]
    if awkward:
        note = (
            "multinom neither aliases columns nor converges on badly scaled ones, so the fit is "
            "compared on orthonormal columns, through its deviances and probabilities."
        )
        return Proof(["nnet"], lines, checks, [note])
    return Proof(["nnet"], lines, checks + _class_estimates(fit, _MULTINOM))


def _brmultinom(fit: MultinomialLogitFit, setup: Setup) -> Proof:
    checks = [
        Check("probabilities", "fitted(fit)", partial(_probabilities, fit), FIRTH),
        *_class_estimates(fit, FIRTH),
    ]
    return Proof(["brglm2"], [f"fit <- {model_call('brmultinom', fit, setup, **BRGLM2)}"], checks)


def _class_estimates(fit: MultinomialLogitFit, tolerance: float) -> list[Check]:
    errors = "summary(fit)$standard.errors"
    return [
        Check("coefficients", "coef(fit)", lambda: fit.coefficients, tolerance, names=(0, 1)),
        Check("standard errors", errors, lambda: fit.standard_errors, tolerance),
        Check("covariance", "vcov(fit)", lambda: fit.vcov, tolerance),
        Check("z", f"c(t(coef(fit) / {errors}))", lambda: fit.coef_table["z"], tolerance, 1),
    ]


def _probabilities(fit: MultinomialLogitFit) -> Any:
    return fit.predict_proba().iloc[:, fit._model.order]
