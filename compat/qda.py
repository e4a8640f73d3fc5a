"""Quadratic discriminant analysis against `MASS::qda`."""

from __future__ import annotations

from discrim.compat import normal
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.classical import Mass, beyond_mass, defeats_t
from discrim.compat.setup import Setup
from discrim.methods.qda import QdaFit

_DEVIANCE = (
    "s <- svd(r[as.integer(y) == k, , drop = FALSE] * sqrt(inflation / (n[k] - unbiased)))",
    "rowSums((e %*% t(t(s$v) / s$d))^2) + 2 * sum(log(s$d))",
)


def proof(fit: QdaFit, setup: Setup) -> Proof:
    """The means, the determinants, the posteriors and leave-one-out."""
    if fit._options.estimator == "t" and defeats_t(fit):
        return not_compared("MASS's t estimator for QDA stops on a single column.")
    if by_algebra := beyond_mass(fit, setup, _DEVIANCE):
        return by_algebra
    mass = Mass(fit, setup)
    r = "fit$ldet + 2 * sum(log(units))" if mass.rescaled else "fit$ldet"
    check = Check("ldet", r, lambda: fit.log_determinants, normal.tolerance(fit), scale=1)
    df = fit._scatter.counts - fit._options.unbiased
    return mass.proof() + Proof(checks=[check]) + mass.leave_one_out(df)
