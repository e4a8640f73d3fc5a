"""Regularized discriminant analysis against its definition, written out in base R."""

from __future__ import annotations

from discrim.compat import normal, rcode
from discrim.compat.checks import Check, Proof
from discrim.compat.setup import Setup
from discrim.methods.rda import RdaFit

_MOST_DENSE_COLUMNS = 500

_LEDOIT_WOLF = (
    "ledoit_wolf <- function(r) {",
    "    size <- sum((svd(r, 0, 0)$d^2 / sum(freq))^2)",
    "    from_target <- size - (sum(r^2) / sum(freq))^2 / ncol(r)",
    "    noise <- (sum((rowSums(r^2)^2 / freq)[freq > 0]) / sum(freq) - size) / sum(freq)",
    "    if (noise > 1e-12 * size && noise < from_target) noise / from_target else 1",
    "}",
)
_BLEND = (
    "share <- lambda + (1 - lambda) * (as.integer(y) == k)",
    "root <- r * sqrt(share / ((1 - lambda) * max(n[k] - 1, 0) + lambda * pooled_df))",
    "floor <- gamma * sum(root^2) / p; root <- root * sqrt(1 - gamma)",
)
_DENSE = (
    "s <- svd(rbind(root, diag(sqrt(floor), p)), nu = 0)",
    "rowSums((e %*% t(t(s$v) / s$d))^2) + 2 * sum(log(s$d))",
)
_WOODBURY = (
    "s <- tcrossprod(root) + diag(floor, nrow(root))  # Woodbury's identity avoids p x p",
    "(rowSums(e^2) - mahalanobis(tcrossprod(e, root), FALSE, s)) / floor +",
    "    c(determinant(s)$modulus) + (p - nrow(root)) * log(floor)",
)


def proof(fit: RdaFit, setup: Setup) -> Proof:
    """The shrinkage, the means and the posteriors."""
    lines, checks = [f"lambda <- {rcode.literal(fit.lambda_)}"], []
    if fit._options.gamma is None:
        lines += [*_LEDOIT_WOLF, "gamma <- ledoit_wolf(r)"]
        checks.append(Check("gamma", "gamma", lambda: fit.gamma, normal.tolerance(fit)))
    else:
        lines.append(f"gamma <- {rcode.literal(fit.gamma)}")
    wide = fit._means.shape[1] > max(_MOST_DENSE_COLUMNS, fit.nobs)
    deviance = [*_BLEND, *(_WOODBURY if wide else _DENSE)]
    note = "MASS has no RDA, so R works from the definition, by matrix algebra."
    parameters = Proof([], lines, checks, [note])
    return normal.moments(fit, setup) + parameters + normal.by_algebra(fit, deviance)
