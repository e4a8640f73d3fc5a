"""Linear discriminant analysis against `MASS::lda`."""

from __future__ import annotations

from functools import partial

import numpy as np

from discrim.compat import normal
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.classical import Mass, beyond_mass
from discrim.compat.setup import Setup
from discrim.methods.lda import LdaFit
from discrim.solvers.lda import TOLERANCE


def proof(fit: LdaFit, setup: Setup) -> Proof:
    """The axes, the scores, each rule's posteriors, leave-one-out and Fisher's functions."""
    options = fit._options
    collinear = fit._axes.sphering.collinear.any()
    if collinear and options.estimator == "t":
        return not_compared("MASS's t estimator breaks down on collinear columns.")
    deviance = [
        "s <- svd(r / sqrt((if (unbiased) pooled_df else sum(n)) / inflation), nu = 0)",
        f"rowSums((e %*% t(t(s$v) / s$d)[, s$d > {options.tol!r}, drop = FALSE])^2)",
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
        checks.append(check(f"{rule} posterior", r, partial(fit.predict_proba, rule=rule)))
    g = len(fit.classes)
    df = fit._scatter.n - g * options.unbiased
    proof = mass.proof() + Proof(checks=checks) + mass.leave_one_out(np.full(g, df))
    if options.robust or collinear:
        return proof
    return proof + _fisher_functions(fit)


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
