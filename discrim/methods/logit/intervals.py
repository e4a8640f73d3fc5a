"""Confidence intervals for the coefficients of a logistic regression."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from discrim.arrays import Floats
from discrim.errors import DiscrimError, SeparationWarning, warn
from discrim.options import check_choice, check_number
from discrim.runtime.progress import progress
from discrim.runtime.threads import thread_limit
from discrim.solvers.newton import Sums
from discrim.solvers.profile import profile_limit

if TYPE_CHECKING:
    from discrim.methods.logit.fit import LogitFit


def limits(fit: LogitFit, level: float, method: str) -> Floats:
    """The lower and upper limit of each coefficient that was estimated."""
    check_number("level", level, above=0, below=1)
    check_choice("method", method, ("profile", "wald"))
    roots = special.ndtri((1 + level) / 2) * np.array([-1, 1])
    if method == "wald":
        return fit._values[:, None] + np.outer(fit._errors, roots)
    if fit._options.firth:
        raise DiscrimError("Firth's estimate does not maximise the likelihood. Use method='wald'.")
    if not fit.converged and not fit.separation:
        raise DiscrimError("The fit has not converged, so it cannot be profiled. Raise maxit.")
    if fit.separation:
        warn(
            "Under separation, coefficients with no finite estimate get no profile interval. Use "
            "firth=True.",
            SeparationWarning,
        )
    return _profiled(fit, roots)


def _profiled(fit: LogitFit, roots: Floats) -> Floats:
    def evaluate(beta: Floats) -> Sums:
        return fit._model.source.total(partial(fit._estimate.likelihood.smooth, beta))

    best, contrasts = fit._estimate.solution, fit._to_columns
    best = best._replace(deviance=evaluate(best.beta)[0])
    found = np.full((len(contrasts), 2), np.nan)
    finite = np.setdiff1d(np.arange(len(contrasts)), fit._infinite)
    with thread_limit(fit._analysis.n_jobs), progress("Profiling", len(finite)) as advance:
        for at in finite:
            found[at] = [profile_limit(evaluate, best, contrasts[at], root) for root in roots]
            advance(1)
    if np.isnan(found[finite]).any():
        warn("Some limits were not found on the profile, and are missing. Try method='wald'.")
    return found
