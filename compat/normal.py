"""R lines that LDA, QDA and RDA share: the design matrix, Bayes' rule, and the rule by algebra."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from discrim.arrays import LAST_BITS
from discrim.compat import rcode
from discrim.compat.checks import Check, Proof
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.methods.normal import NormalFit

TOLERANCE = 1e-9
# Beyond this ratio of mean to spread, storing a mean costs digits that the tolerance asks for.
LARGE_OFFSET = 1e5
VARIES = f"varies <- function(v) diff(range(v)) > {LAST_BITS} * abs(v[1])"


def design(fit: NormalFit, setup: Setup) -> Proof:
    """Lines that make the matrix `x`, the classes `y` and the frequencies `freq`."""
    matrix = rcode.call(
        "model.matrix", Code("terms(frame)"), Code("frame"), contrasts_arg=setup.contrasts
    )
    lines = [
        *setup.frame("frame"),
        f"x <- {matrix}",
        'x <- x[, attr(x, "assign") > 0, drop = FALSE]; y <- model.response(frame)',
        f"freq <- {'model.weights(frame)' if setup.weights else 'rep(1, nrow(x))'}",
    ]
    if fit._kept is None:
        return Proof(lines=lines)
    lines += [VARIES, "x <- x[, apply(x[freq > 0, , drop = FALSE], 2, varies), drop = FALSE]"]
    return Proof(lines=lines, notes=["Constant columns are left out; MASS would stop."])


def prior(fit: NormalFit) -> Code | None:
    """The `prior` argument, in level order."""
    return None if fit._options.prior is None else Code(rcode.literal(fit._prior))


def offset(fit: NormalFit) -> float:
    """The largest ratio of a mean to its column's spread within groups."""
    scatter = fit._model_scatter(fit._scatter)
    varying = scatter.columns(~scatter.flat)
    return float(np.max(np.abs(varying.means) / np.sqrt(varying.squares / varying.n)))


def tolerance(fit: NormalFit) -> float:
    """The usual one, unless the data themselves have fewer digits than that."""
    return TOLERANCE * max(1.0, offset(fit) / LARGE_OFFSET)


def rule(fit: NormalFit, prior: str, means: str, posterior: str) -> Proof:
    """Checks of what every such fit has, from R's expressions for them."""
    merit, limit = posterior, tolerance(fit)
    notes = []
    if fit._costs is not None:
        merit = f"-{posterior} %*% {rcode.literal(fit._costs)}"
    if isinstance(fit._options.prior, Mapping | pd.Series):
        notes.append("The prior is matched by name; MASS goes by position.")
    if limit > TOLERANCE:
        notes.append("A column's mean dwarfs its spread, so the data carry fewer digits.")
    # MASS breaks ties at random.
    classes = f'levels(y)[max.col(signif({merit}, 11), "first")]'
    checks = [
        Check("prior", prior, lambda: fit.prior, TOLERANCE, names=(0,)),
        Check("means", means, lambda: fit.means, TOLERANCE, names=(0, 1)),
        Check("posterior", posterior, fit.predict_proba, limit, names=(1,)),
        Check("class", classes, fit.predict),
    ]
    return Proof(checks=checks, notes=notes)


def moments(fit: NormalFit, setup: Setup, first: Sequence[str] = ()) -> Proof:
    """Lines for the class sizes `n`, the `means` and the standardized weighted residuals `r`.

    The lines in `first` may change `freq`, after the prior has been taken from it.
    """
    shares = prior(fit) or "c(rowsum(freq, y)) / sum(freq)"
    lines = [
        f"prior <- setNames({shares}, levels(y))",
        *first,
        "n <- c(rowsum(freq, y)); p <- ncol(x); pooled_df <- sum(n) - length(n)",
        "means <- rowsum(freq * x, y) / n; r <- sqrt(freq) * (x - means[y, , drop = FALSE])",
        "total <- colSums(freq * sweep(x, 2, colSums(freq * x) / sum(n))^2)",
        "sds <- sqrt(ifelse(colSums(r^2) > 1e-24 * total, colSums(r^2), total) / pooled_df)",
        "r <- t(t(r) / sds)",
    ]
    return design(fit, setup) + Proof(lines=lines)


def by_algebra(fit: NormalFit, deviance: Sequence[str]) -> Proof:
    """The rule from `moments`, for what MASS cannot fit.

    `deviance` is the body of a function that gives minus twice the log density of class `k`,
    from the rows' standardized deviations `e` from its mean.
    """
    lines = [
        "logs <- sapply(seq_along(n), function(k) {",
        "    e <- scale(x, means[k, ], sds)",
        *(f"    {line}" for line in deviance),
        "}) / -2 + rep(log(prior), each = nrow(x))",
        "posterior <- proportions(exp(logs - apply(logs, 1, max)), 1)",
        "colnames(posterior) <- levels(y)",
    ]
    return Proof(lines=lines) + rule(fit, "prior", "means", "posterior")
