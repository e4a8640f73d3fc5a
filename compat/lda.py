"""Linear discriminant analysis against `MASS::lda`."""

from __future__ import annotations

from functools import partial

import numpy as np

from discrim.compat import normal
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.classical import Mass, beyond_mass, defeats_t
from discrim.compat.setup import Setup
from discrim.methods.lda import LdaFit
from discrim.solvers.lda import TOLERANCE

_PREDICTIVE_IN_LOGS = """\
with(fit, {  # MASS's densities underflow here, so they are taken in logarithms
  g <- length(counts); centroids <- scale(means, prior %*% means, FALSE) %*% scaling
  logs <- sapply(1:g, function(k) {
    d <- colSums((t(predicted$x) * sqrt(N / (N - g)) - centroids[k, ])^2)
    shrink <- counts[k] / (counts[k] + 1)
    log(prior[k]) + ncol(means) / 2 * log(shrink) - (N - g + 1) / 2 * log1p(d * shrink / N)
  })
  proportions(exp(logs - apply(logs, 1, max)), 1)
})"""


def proof(fit: LdaFit, setup: Setup) -> Proof:
    """The axes, the scores, each rule's posteriors, leave-one-out and Fisher's functions."""
    options = fit._options
    collinear = bool(fit._axes.sphering.collinear.any())
    if options.estimator == "t" and defeats_t(fit):
        return not_compared("MASS's t estimator breaks down on collinear columns.")
    deviance = [
        "s <- svd(r / sqrt((if (unbiased) pooled_df else sum(n)) / inflation), nu = 0)",
        f"a <- t(t(s$v) / s$d)[, s$d > {options.tol!r}, drop = FALSE]",
        "b <- svd(sqrt(prior) * scale(means, c(prior %*% means), sds) %*% a)",
        f"rowSums((e %*% a %*% b$v[, b$d > {options.tol!r} * b$d[1], drop = FALSE])^2)",
    ]
    if by_algebra := beyond_mass(fit, setup, deviance):
        return by_algebra
    mass = Mass(fit, setup, tol=None if options.tol == TOLERANCE else options.tol)
    check = partial(Check, tolerance=normal.tolerance(fit))
    scaling = "fit$scaling / units" if mass.rescaled else "fit$scaling"
    checks = [
        check("scaling", scaling, lambda: fit.scaling, names=(0, 1), either_sign=True),
        check("svd", "fit$svd", lambda: fit.svd),
        check("scores", "predicted$x", fit.scores, names=(1,), either_sign=True),
    ]
    for rule in ("predictive", "debiased"):
        r = f"{mass.predict(method=rule)}$posterior"
        if rule == "predictive" and _predictive_underflows(fit):
            r = _PREDICTIVE_IN_LOGS
        checks.append(check(f"{rule} posterior", r, partial(fit.predict_proba, rule=rule)))
    g = len(fit.classes)
    df = fit._scatter.n - g * options.unbiased
    proof = mass.proof() + Proof(checks=checks) + mass.leave_one_out(np.full(g, df), collinear)
    if options.robust or collinear:
        return proof
    return proof + _fisher_functions(fit)


def _predictive_underflows(fit: LdaFit) -> bool:
    densities = fit._log_densities(fit.PredictOptions(rule="predictive"))
    return bool(fit._by_blocks(densities, fit._training.predictors()).max(axis=1).min() < -650)


def _fisher_functions(fit: LdaFit) -> Proof:
    df = "sum(freq) - nlevels(y)" if fit._options.unbiased else "sum(freq)"
    lines = [
        "means <- rowsum(freq * x, y) / c(rowsum(freq, y))",
        f"r <- sqrt(freq / ({df})) * (x - means[y, , drop = FALSE])",
        "fisher <- chol2inv(qr.R(qr(r, tol = 0))) %*% t(means)",
    ]
    r = "rbind(fisher, log(fit$prior) - colSums(fisher * t(means)) / 2)"
    ours = partial(getattr, fit, "classification_functions")
    return Proof([], lines, [Check("classification functions", r, ours, normal.tolerance(fit))])
