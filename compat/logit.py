"""Logistic regression in R. Two classes go to `glm`; more to ``nnet::multinom`` or brglm2."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from discrim.compat import glm, rcode
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.refits import (
    BRGLM2,
    CUT_SHORT,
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
from discrim.solvers.links import EPS

_MULTINOM = 1e-4
_NEWTON = """\
# multinom stalls where the likelihood is flat. Newton's method does not.
newton <- function(z, y, w) {
  at <- function(link) {
    logs <- link - link[cbind(seq_along(w), max.col(link, "first"))]
    logs <- logs - log(rowSums(exp(logs)))
    list(link = link, fitted.values = exp(logs), deviance = -2 * sum(w * y * logs), edf = length(k))
  }
  k <- rep(2:ncol(y), each = ncol(z)); each <- z[, rep(seq_len(ncol(z)), ncol(y) - 1)]
  now <- at(0 * y)
  for (iteration in seq_len(1000 * (length(k) > 0))) {
    zp <- each * now$fitted.values[, k]
    information <- crossprod(each, w * zp) * outer(k, k, "==") - crossprod(zp, w * zp)
    ridge <- diag(1e-15 * sum(w), length(k))
    score <- colSums(w * (each * y[, k] - zp)); step <- solve(information + ridge, score, tol = 0)
    move <- cbind(0, z %*% matrix(step, ncol(z))); before <- now$deviance
    for (size in 2^-(0:50))
      if ((new <- at(now$link + size * move))$deviance < before - size * sum(step * score) / 10)
        break
    if (new$deviance < before + 1e-11) now <- new
    if (new$deviance > before * (1 - 1e-8) - 1e-11) break
  }
  now
}"""
_REFIT_MULTINOM = REFIT.format(
    "  newton(z, class.ind(droplevels(model.response(model.frame(model)))), c(model$weights))"
)
_RESTART = """\
if (deviance(fit) > deviance(steady) + 1e-10)
  fit <- replace(update(fit, Wts = c(rbind(0, qr.solve(design(fit), steady$link)))),
                 "call", fit["call"])"""
# R's vcov drops the directions whose information is below this share of the largest.
_PSEUDO_INVERSE = 1.5e-8


def proof(fit: LogitFit, setup: Setup) -> Proof:
    """The R model and everything to compare with it."""
    if any(fit._training.blueprint.variables[f].node.kind != "name" for f in setup.lone_levels):
        return not_compared("R refuses a factor that the formula makes with one level.", "deviance")
    if isinstance(fit, BinaryLogitFit):
        model = glm.proof(fit, setup)
    else:
        assert isinstance(fit, MultinomialLogitFit)
        model = _brmultinom(fit, setup) if fit._options.firth else _multinom(fit, setup)
    return model.doubting(CUT_SHORT if fit._options.firth and not fit.converged else "")


def _multinom(fit: MultinomialLogitFit, setup: Setup) -> Proof:
    kept = fit._estimate.start.basis.columns
    size = (len(fit._training.blueprint.columns) + 1) * len(fit.classes)
    sizes = np.abs(fit._training.x[:, kept]).max(axis=0)
    badly_scaled = condition(fit) * sizes.max() / min(sizes.min(), 1) > 1e5
    awkward = fit.aliased or badly_scaled or setup.may_lack_levels
    settings = {} if fit.separation or awkward else {"maxit": 10000, "reltol": 1e-15, "Hess": True}
    most = size if size > 1000 else None
    call = model_call("multinom", fit, setup, **settings, MaxNWts=most, model=True, trace=False)
    # multinom keeps empty levels, which would shift the positions of the columns.
    columns = rcode.positions(kept) if fit.aliased and not setup.may_lack_levels else "TRUE"
    steady = f"steady <- refit({columns})"
    script = Proof(["nnet"], [f"fit <- {call}", _NEWTON, _REFIT_MULTINOM, steady])
    model = "steady" if awkward else "fit"
    rounding = 10 * EPS * condition(fit, centred=fit._model.intercept)
    exact = max(1e-9, rounding)
    if fit.separation:
        return script + _separated(fit, rounding)
    checks = [
        Check("deviance", "deviance(steady)", lambda: fit.deviance, exact, 1),
        Check("probabilities", f"fitted({model})", partial(_probabilities, fit), _MULTINOM),
    ]
    aic, null = f"deviance({model}) + 2 * {model}$edf", "deviance(refit(term == 0))"
    checks += [Check("AIC", aic, lambda: fit.aic, exact), *refitted_terms(fit, exact)]
    if fit._model.intercept:
        checks += [
            Check("null deviance", null, lambda: fit.null_deviance, exact),
            r_squared(fit, null, null, "fit$weights", exact, "steady"),
        ]
    if awkward:
        note = (
            "multinom keeps aliased columns and empty levels, and stalls on badly scaled ones, so "
            "the fit is compared on orthonormal columns, by its deviances and probabilities."
        )
        return script + Proof(checks=checks, notes=[note])
    covariance, notes = "vcov(fit)", []
    if np.linalg.cond(fit.vcov) * _PSEUDO_INVERSE > 0.1:
        covariance = "solve(fit$Hessian, tol = 0)"
        notes.append("multinom's vcov can drop the largest variances, so its Hessian is inverted.")
    return script + Proof(
        [], [_RESTART], checks + _class_estimates(fit, _MULTINOM, covariance), notes
    )


def _separated(fit: MultinomialLogitFit, rounding: float) -> Proof:
    """Nothing settles the probabilities of a row of weight zero."""
    fitted = "fitted(steady)" + "[fit$weights > 0, ]" * (fit._training.weights is not None)
    checks = [
        Check("deviance", "deviance(steady)", lambda: fit.deviance, max(1e-6, rounding), 1),
        Check("probabilities", fitted, partial(_counted_probabilities, fit), _MULTINOM),
    ]
    return Proof(checks=checks, notes=[SEPARATED])


def _brmultinom(fit: MultinomialLogitFit, setup: Setup) -> Proof:
    """brmultinom drops the rows of weight zero."""
    probabilities = Check(
        "probabilities", "fitted(fit)", partial(_counted_probabilities, fit), FIRTH
    )
    coefficients, *errors = _class_estimates(fit, FIRTH)
    line = f"fit <- {model_call('brmultinom', fit, setup, **BRGLM2)}"
    model = Proof(["brglm2"], [line], [probabilities, coefficients])
    if fit.aliased:
        return model + not_compared("brmultinom's vcov stops on aliased columns.", "covariance")
    return model + Proof(checks=errors)


def _class_estimates(
    fit: MultinomialLogitFit, tolerance: float, covariance: str = "vcov(fit)"
) -> list[Check]:
    errors = f"matrix(sqrt(diag({covariance})), nrow(coef(fit)), byrow = TRUE)"
    return [
        Check("coefficients", "coef(fit)", lambda: fit.coefficients, tolerance, 1e-2, (0, 1)),
        Check("standard errors", errors, lambda: fit.standard_errors, tolerance),
        Check("covariance", covariance, lambda: fit.vcov, tolerance),
        Check("z", f"c(t(coef(fit) / {errors}))", lambda: fit.coef_table["z"], tolerance, 1),
    ]


def _probabilities(fit: MultinomialLogitFit) -> Any:
    return fit.predict_proba().iloc[:, fit._model.order]


def _counted_probabilities(fit: MultinomialLogitFit) -> Any:
    weights = fit._training.weights
    return _probabilities(fit)[slice(None) if weights is None else weights > 0]
