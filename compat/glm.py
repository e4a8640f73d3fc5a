"""Binomial regression in R: ``glm``, with brglm2 for Firth's fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from discrim.compat import rcode
from discrim.compat.checks import Check, Proof
from discrim.compat.rcode import Code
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
from discrim.methods.logit import BinaryLogitFit
from discrim.methods.logit.binary import RESIDUALS
from discrim.solvers.links import EPS

_GLM = 1e-9
# Rows times the cube of the rank, beyond which R takes minutes to profile every coefficient.
_MOST_PROFILED = 2e9

_REFIT_GLM = REFIT.format("""\
  glm(model$y ~ 0 + z, family = model$family, weights = model$prior.weights,
      offset = model$offset, method = model$method, control = model$control)""")
_FIRTH_METHOD = """\
firth <- function(x, ..., start = NULL) {  # from its own start, brglm2 can run away
  model <- brglmFit(x, ..., start = start)
  if (max(abs(model$linear.predictors)) < 1e3) model else brglmFit(x, ..., start = numeric(ncol(x)))
}"""
_LOWER_OF_TWO = """\
# Under separation R's iteration can run away. Ours then stands, if R finds its deviance lower.
link <- c(model.matrix(fit) %*% {}){}
ours <- glm(fit$y ~ 0, fit$family, weights = fit$prior.weights, offset = link)
better <- if (deviance(ours) < deviance(fit) - 1e-6) ours else fit"""
_GVIF = """\
local({
  term <- attr(model.matrix(fit), "assign")[!is.na(coef(fit))]
  r <- cov2cor(vcov(fit, complete = FALSE))[term > 0, term > 0]
  part <- function(kept) determinant(r[kept, kept, drop = FALSE])$modulus
  term <- term[term > 0]
  sapply(unique(term), function(j) exp(part(term == j) + part(term != j) - part(TRUE)))
})"""
_HOSMER_LEMESHOW = """\
local({
  n <- fit$prior.weights; p <- fitted(fit); key <- round(p, 12)
  cuts <- unique(quantile(rep(key, round(n)), 0:10 / 10))
  group <- findInterval(key, cuts + 1e-14, left.open = TRUE, all.inside = TRUE)
  sums <- rowsum(n * cbind(fit$y - p, p, 1 - p), group)
  sum(sums[, 1]^2 * (1 / sums[, 2] + 1 / sums[, 3]), na.rm = TRUE)
})"""
_PROFILE = """\
with(fit$family, {  # confint interpolates, and its refits can run away; this solves for each limit
  x <- model.matrix(fit)[, !is.na(coef(fit)), drop = FALSE]; v <- vcov(fit, complete = FALSE)
  misfit <- function(eta) if (link == "logit")  # without glm's cap at 30
    -2 * sum(fit$prior.weights * (fit$y * eta + plogis(-eta, log.p = TRUE))) else
    sum(dev.resids(fit$y, linkinv(eta), fit$prior.weights))
  rise <- function(eta) misfit(eta) - misfit(fit$linear.predictors)
  best <- function(eta, free) {
    for (i in seq_len(200 * (ncol(free) > 0))) {
      mu <- linkinv(eta); slope <- mu.eta(eta); s <- sqrt(fit$prior.weights / variance(mu))
      move <- c(free %*% .lm.fit(s * slope * free, s * (fit$y - mu), 0)$coefficients)
      before <- rise(eta)
      for (size in 2^-(0:60)) if ((gain <- before - rise(eta + size * move)) >= 0) break
      if (gain > 0) eta <- eta + size * move
      if (gain < 1e-8) break
    }
    eta
  }
  t(sapply(seq_len(ncol(x)), function(j) sapply(c(-1, 1), function(side) {
    eta <- fit$linear.predictors; along <- side * c(x %*% v[, j]) / sqrt(v[j, j])
    at <- root <- tries <- 0; step <- 1
    while (abs(step) > 1e-4) {
      moved <- best(eta + step * along, x[, -j, drop = FALSE]); reached <- sqrt(rise(moved))
      along <- (moved - eta) / step; eta <- moved; at <- at + step
      step <- min(max((qnorm(0.975) - reached) * step / (reached - root), -at / 2), at / 2 + 0.5)
      root <- reached; stopifnot((tries <- tries + 1) < 100)
    }
    side * (at + step)
  })))
})"""
_HAT = "hat(sqrt(fit$weights) * design(fit), FALSE)[fit$prior.weights > 0]"
_RUNS_AWAY = "R's iteration misses the maximum of a smaller model"
_SEVERAL_MAXIMA = "the cauchit likelihood can have several maxima, and R may follow another"


def proof(fit: BinaryLogitFit, setup: Setup) -> Proof:
    """The R model and everything to compare with it."""
    return _glm(fit, setup) + _glm_checks(fit)


def _glm(fit: BinaryLogitFit, setup: Setup) -> Proof:
    options = fit._options
    family = Code("binomial") if options.link == "logit" else rcode.call("binomial", options.link)
    extra: dict[str, Any] = {"epsilon": options.epsilon, "maxit": options.maxit}
    if options.firth:
        extra = {"method": Code("firth"), **BRGLM2}
    several_roots = options.firth and options.link == "cauchit"
    if several_roots or (fit._estimate.rescued and not (fit.separation or options.firth)):
        extra["start"] = fit.coefficients.fillna(0).to_numpy()
    if setup.lone_levels:
        extra["x"] = True  # R could not build the design a second time
    line = f"fit <- {model_call('glm', fit, setup, family=family, **extra)}"
    if options.firth:
        note = "Firth's equations for cauchit can have several roots, so R is started at ours."
        return Proof(["brglm2"], [_FIRTH_METHOD, line, _REFIT_GLM], notes=[note] * several_roots)
    return Proof(lines=[line])


def _glm_checks(fit: BinaryLogitFit) -> Proof:
    rescued, rounding = fit._estimate.rescued, 100 * EPS * condition(fit)
    tolerance = max(FIRTH if rescued else _GLM, rounding)
    if fit._options.firth:
        tolerance = max(tolerance, FIRTH, fit._model.control.epsilon)
    if rounding > 1e-7 and not (fit.separation and rescued):
        return _ill_conditioned(fit, rounding)
    if not fit.rank:
        return Proof(checks=_closeness(fit, tolerance))
    if fit.separation:
        return _separated(fit, max(1e-6, rounding))
    checks = [*_closeness(fit, tolerance), *_estimates(fit, tolerance)]
    if rescued:
        note = "From its own start R's iteration runs away, so it is started at the estimate."
        return Proof(checks=checks[:3], notes=[note])
    return Proof(checks=checks + _diagnostics(fit, tolerance)) + _inference(fit, tolerance)


def _separated(fit: BinaryLogitFit, tolerance: float) -> Proof:
    offset = " + fit$offset" * (fit._training.offset is not None)
    lines = _LOWER_OF_TWO.format(rcode.literal(fit.coefficients.fillna(0).to_numpy()), offset)
    deviance, probabilities = _closeness(fit, tolerance, "better")
    if fit._estimate.rescued:
        note = "The classes are separated and R's iteration runs away; ours takes shorter steps."
        return Proof([], [lines], [replace(deviance, at_most=True)], [note])
    return Proof([], [lines], [deviance, probabilities], [SEPARATED])


def _ill_conditioned(fit: BinaryLogitFit, rounding: float) -> Proof:
    note = (
        "The columns are so nearly collinear, or so far from zero, that rounding affects R's "
        "digits and which columns it aliases. R refits the columns kept here, made orthonormal."
    )
    kept = rcode.positions(fit._estimate.start.basis.columns)
    lines = [*([] if fit._options.firth else [_REFIT_GLM]), f"steady <- refit({kept})"]
    tolerance = max(1e-6, 10 * EPS * condition(fit, centred=fit._model.intercept))
    checks = _closeness(fit, tolerance, "steady")
    if rounding < 1e-4 and not (fit.aliased or fit.separation):
        checks += _estimates(fit, rounding)[:1]
    return Proof(lines=lines, checks=checks, notes=[note])


def _closeness(fit: BinaryLogitFit, tolerance: float, model: str = "fit") -> list[Check]:
    def probabilities() -> Any:
        return fit.predict_proba().iloc[:, fit._model.order[1]]

    return [
        Check("deviance", f"deviance({model})", lambda: fit.deviance, tolerance, scale=1),
        Check("probabilities", f"fitted({model})", probabilities, tolerance),
    ]


def _estimates(fit: BinaryLogitFit, tolerance: float) -> list[Check]:
    check, options = partial(Check, tolerance=tolerance), fit._options
    threshold = rcode.literal(0.5 if options.threshold is None else options.threshold)
    levels = [fit._training.classes.levels[code] for code in fit._model.order]

    def column(name: str) -> Callable[[], Any]:
        return lambda: fit.coef_table[name].dropna()

    checks = [
        check("coefficients", "coef(fit)", lambda: fit.coefficients, names=(0,), scale=1e-4),
        check("standard errors", "coef(summary(fit))[, 2]", column("std_error")),
        check("z", "coef(summary(fit))[, 3]", column("z"), scale=1),
        check("p", "coef(summary(fit))[, 4]", column("p"), scale=1),
        check("covariance", "vcov(fit)", lambda: fit.vcov),
        check("null deviance", "fit$null.deviance", lambda: fit.null_deviance, scale=1),
        Check("df", "c(fit$df.null, fit$df.residual)", lambda: [fit.df_null, fit.df_residual]),
        check("log-likelihood", "c(logLik(fit))", lambda: fit.log_likelihood),
        check("AIC", "AIC(fit)", lambda: fit.aic),
        check("BIC", "AIC(fit, k = log(nobs(fit)))", lambda: fit.bic),
        Check(
            "classes",
            f"{rcode.literal(levels)}[1 + (fitted(fit) > {threshold})][{_clear(threshold)}]",
            lambda: fit.predict()[np.abs(fit._mu(fit._rows) - float(threshold)) > 1e-6],
        ),
    ]
    if not options.firth:
        ours = [fit.iterations, fit.converged]
        checks.append(Check("iterations", "c(fit$iter, fit$converged)", lambda: ours))
    return checks


def _clear(threshold: str) -> str:
    """The rows that rounding cannot carry across the threshold."""
    return f"abs(fitted(fit) - {threshold}) > 1e-6"


def _diagnostics(fit: BinaryLogitFit, tolerance: float) -> list[Check]:
    # A working residual is one over the probability of the row's class, and shares its rounding.
    tolerance = max(tolerance, 4 * EPS * fit.residuals("working").abs().max())
    check = partial(Check, tolerance=tolerance, scale=1e-3)

    def influence(name: str) -> Callable[[], Any]:
        return lambda: fit.influence().dropna(subset="leverage")[name]

    # R sets the response of a row of weight zero to 0, which spoils its residuals.
    weights = fit._training.weights
    counted = "[fit$prior.weights > 0]" if fit._model.n_rows < fit.nobs else ""

    def residuals(kind: str) -> Any:
        return fit.residuals(kind) if weights is None else fit.residuals(kind)[weights > 0]

    def errors(scale: str) -> Any:
        return fit.predict_with_se(type=scale)["std_error"]

    # A residual of a row that is fitted exactly is the root of a rounding error.
    rooted = partial(Check, tolerance=max(tolerance, 1e-6), scale=1)
    exact = fit._training.proportions is not None
    firth_gaps = fit._options.firth and counted  # R's influence measures stop on these
    checks = [
        check("linear predictor", "predict(fit)", lambda: fit.predict_with_se()["estimate"]),
        *(
            check(
                f"errors of the {scale}",
                f'predict(fit, type = "{scale}", se.fit = TRUE)$se.fit',
                partial(errors, scale),
            )
            for scale in ("link", "response")
        ),
        *(
            (rooted if exact else check)(
                f"{kind} residuals", f'residuals(fit, "{kind}"){counted}', partial(residuals, kind)
            )
            for kind in RESIDUALS
        ),
        check("leverage", _HAT if firth_gaps else "hatvalues(fit)", influence("leverage")),
    ]
    # At a leverage of one, R divides rounding by rounding.
    if not firth_gaps and fit.influence()["leverage"].max() < 1 - 1e-6:
        checks += [
            (rooted if exact else check)(
                "std. residuals", "rstandard(fit)", influence("std_deviance")
            ),
            check("std. Pearson", 'rstandard(fit, type = "pearson")', influence("std_pearson")),
            check("Cook's distance", "cooks.distance(fit)", influence("cooks_distance")),
        ]
    if fit._model.intercept and fit.rank > 2:
        squared = max(tolerance, 10 * EPS * condition(fit) ** 2)  # R works on the covariance
        checks.append(Check("GVIF", _GVIF, lambda: fit.vif()["gvif"].dropna(), squared))
    test = Check(
        "Hosmer-Lemeshow", _HOSMER_LEMESHOW, lambda: fit.hosmer_lemeshow().statistic, tolerance, 1
    )
    return [*checks, test]


def _inference(fit: BinaryLogitFit, tolerance: float) -> Proof:
    notes = []
    if fit._model.n_rows < fit.nobs:
        notes.append("Rows of weight zero keep their response in residuals, and are not in BIC.")
    wald = Check(
        "Wald limits", "confint.default(fit)", lambda: fit.confint(method="wald"), tolerance
    )
    null = "fit$null.deviance + 2 * sum(fit$prior.weights * (entropy(fit$y) + entropy(1 - fit$y)))"
    checks = [wald, r_squared(fit, "fit$null.deviance", null, "fit$prior.weights", tolerance)]
    lines = ["entropy <- function(p) ifelse(p > 0, -p * log(p), 0)"]
    if fit._options.firth:
        checks += [replace(c, doubt=several_maxima(fit)) for c in refitted_terms(fit, tolerance)]
        return Proof(lines=lines, checks=checks, notes=notes)
    if fit._options.link == "logit":
        ratios = "exp(cbind(coef(fit), confint.default(fit)))"
        checks.append(Check("odds ratios", ratios, lambda: fit.odds_ratios(method="wald"), 1e-6))
    # R starts the smaller models of repeated counts elsewhere, so they agree as far as epsilon.
    refits = partial(Check, doubt=_RUNS_AWAY if _a_refit_runs_away(fit) else "")
    tables = partial(refits, tolerance=max(tolerance, 1e-8), names=(0,))
    anova, drop1 = 'anova(fit, test = "Chisq")', 'drop1(fit, test = "Chisq")'
    if fit._training.blueprint.terms:
        checks += [
            tables("anova", f"as.matrix({anova})", fit.anova),
            refits("anova p", f"{anova}[[5]]", lambda: fit.anova()["p"], 1e-6, 1),
            tables("drop1", f"as.matrix({drop1})", fit.drop1),
            refits("drop1 p", f"{drop1}[[5]]", lambda: fit.drop1()["p"], 1e-6, 1),
        ]
    if fit.nobs * fit.rank**3 > _MOST_PROFILED:
        notes.append("Profile limits are not compared, since R would take minutes over them.")
    elif fit.converged:
        checks.append(_profile_limits(fit))
    return Proof(lines=lines, checks=checks, notes=notes)


def _a_refit_runs_away(fit: BinaryLogitFit) -> bool:
    terms = fit._training.blueprint.assign
    smaller = (kept for term in range(1, terms.max() + 1) for kept in (terms < term, terms != term))
    return any(fit._model.estimate(np.flatnonzero(kept)).rescued for kept in smaller)


def _profile_limits(fit: BinaryLogitFit) -> Check:
    """In standard errors from the estimate."""

    def ours() -> Any:
        table = fit.coef_table
        limits = fit.confint().sub(table["estimate"], axis=0).div(table["std_error"], axis=0)
        return limits[table["estimate"].notna()]

    return Check("profile limits", _PROFILE, ours, 1e-4, doubt=several_maxima(fit))


def several_maxima(fit: BinaryLogitFit) -> str:
    """Why a refit in R may end elsewhere, if it may."""
    return _SEVERAL_MAXIMA if fit._options.link == "cauchit" else ""
