"""Analysis of deviance: likelihood-ratio tests between nested logistic regressions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from discrim.arrays import Floats, Ints
from discrim.errors import ConvergenceWarning, DiscrimError, suggestion, warn
from discrim.runtime.progress import progress
from discrim.runtime.threads import thread_limit
from discrim.solvers.basis import Basis, Triangle, weighted
from discrim.solvers.blocks import Rows

if TYPE_CHECKING:
    from discrim.methods.logit.fit import LogitFit


def sequential(fit: LogitFit) -> pd.DataFrame:
    """Add the terms one by one."""
    blueprint = fit._training.blueprint
    labels = [term.label for term in blueprint.terms]
    steps = [np.flatnonzero(blueprint.assign <= last) for last in range(1, len(labels))]
    null = fit.null_deviance, fit.df_null
    whole = [(fit.deviance, fit.df_residual)] if labels else []
    table = _changes([null, *_refitted(fit, steps), *whole], ["NULL", *labels])
    # A fit that stopped short can leave a rise, which R shows as no change.
    return table.assign(deviance=table["deviance"].clip(lower=0))


def between(fits: Sequence[LogitFit]) -> pd.DataFrame:
    """Compare each fit with the one before."""
    for before, after in pairwise(fits):
        _check_nested(before, after)
    return _changes([(fit.deviance, fit.df_residual) for fit in fits], [f.formula for f in fits])


def deletions(fit: LogitFit, scope: str | Sequence[str] | None) -> pd.DataFrame:
    """Leave out each term of `scope`, or each that no other term contains."""
    blueprint = fit._training.blueprint
    labels = [term.label for term in blueprint.terms]
    scope = _terms_to_drop(fit, scope)
    steps = [np.flatnonzero(blueprint.assign != labels.index(label) + 1) for label in scope]
    deviance, df_residual = np.array([(fit.deviance, fit.df_residual), *_refitted(fit, steps)]).T
    df, rise = df_residual - fit.df_residual, deviance - fit.deviance
    aic = fit.aic + rise - 2 * df
    lrt = np.maximum(without_rounding(rise, deviance), 0)
    df[0] = lrt[0] = np.nan
    columns = {"df": df, "deviance": deviance, "aic": aic, "lrt": lrt, "p": _p_values(lrt, df)}
    return pd.DataFrame(columns, index=["<none>", *scope])


def _terms_to_drop(fit: LogitFit, scope: Any) -> list[str]:
    labels = {frozenset(term.variables): term.label for term in fit._training.blueprint.terms}
    if scope is None:
        return [label for own, label in labels.items() if not any(own < other for other in labels)]
    known = list(labels.values())
    if isinstance(scope, str) and scope not in known and "~" in scope:
        analysis = fit._analysis
        dot = analysis._dot_columns(analysis.table)
        terms = analysis.formula.updated(scope, dot).expanded(dot).terms
        scope = [labels.get(frozenset(term), ":".join(term)) for term in terms]
    named = list(scope) if isinstance(scope, Iterable) and not isinstance(scope, str) else [scope]
    for label in named:
        if not isinstance(label, str) or label not in known:
            raise DiscrimError(f"The model has no term {label!r}. {suggestion(label, known)}")
    return named


def _refitted(fit: LogitFit, steps: Sequence[Ints]) -> list[tuple[float, int]]:
    """The deviance and residual degrees of freedom with each set of columns."""
    solutions = []
    with thread_limit(fit._analysis.n_jobs), progress("Refitting", len(steps)) as advance:
        for columns in steps:
            solutions.append(fit._model.estimate(columns).solution)
            advance(1)
    if not fit.separation and not all(solution.converged for solution in solutions):
        warn("A smaller model did not converge. Fit again with a higher maxit.", ConvergenceWarning)
    cells = fit.df_residual + fit.rank
    return [(solution.deviance, cells - len(solution.beta)) for solution in solutions]


def _changes(models: Sequence[tuple[float, int]], labels: Sequence[str]) -> pd.DataFrame:
    deviance, df_residual = np.array(models).T
    df, fall = -np.diff(df_residual, prepend=np.nan), -np.diff(deviance, prepend=np.nan)
    fall = without_rounding(fall, deviance)
    columns = {
        "df": df + 0.0,
        "deviance": fall,
        "df_residual": df_residual.astype(int),
        "residual_deviance": deviance,
        "p": _p_values(np.maximum(fall * np.sign(df), 0), np.abs(df)),
    }
    return pd.DataFrame(columns, index=labels)


def without_rounding(change: Floats | float, deviance: Floats | float) -> Floats:
    """A change in deviance, or 0 where it is only the rounding of the two deviances."""
    return np.where(np.abs(change) <= 1e-13 * deviance, 0, change)


def _p_values(statistic: Floats, df: Floats) -> Floats:
    return special.chdtrc(np.where(df > 0, df, np.nan), statistic)


def _check_nested(first: LogitFit, second: Any) -> None:
    if getattr(second, "method", None) != first.method:
        raise DiscrimError("anova compares fits made with method='logit'.")
    a, b = first._training, second._training
    if len(a) != len(b):
        raise DiscrimError(
            f"The fits use different rows ({len(a):,} and {len(b):,}), so their deviances cannot "
            "be compared. Drop the incomplete rows first, and fit both to the rest."
        )
    ours, theirs = (np.ones(len(a)) if part.weights is None else part.weights for part in (a, b))
    if not (np.array_equal(a.source.y, b.source.y) and np.array_equal(ours, theirs)):
        raise DiscrimError("The fits have different responses or weights. Fit both to the same.")
    if any(getattr(first._options, o) != getattr(second._options, o) for o in ("link", "firth")):
        raise DiscrimError("The fits differ in link or firth, so are not nested. Compare by aic.")
    small, large = sorted((first, second), key=lambda fit: fit.rank)
    if not _spans(large, small):
        warn(
            f"{small.formula!r} is not nested in {large.formula!r}, so the chi-squared test "
            "between them does not hold. Compare them by aic."
        )


def _spans(large: LogitFit, small: LogitFit) -> bool:
    """Whether the larger design can reproduce an arbitrary linear predictor of the smaller."""
    inner = small._estimate.start
    mix = np.cos(np.arange(len(inner.basis))) / np.sqrt(inner.gram.diagonal())
    own, other = (0.0 if f._training.offset is None else f._training.offset for f in (small, large))
    target = inner.basis.apply(mix.__matmul__, small._training.x) + (own - other)
    rows = Rows(large._training.x, target, large._training.weights)
    outer = large._estimate.start.basis
    parts = rows.total(partial(_with_target, outer)).r[:, -1]
    return bool(np.linalg.norm(parts[len(outer) :]) <= 1e-5 * np.linalg.norm(parts))


def _with_target(basis: Basis, rows: Rows) -> Triangle:
    root = np.ones(len(rows)) if rows.weights is None else np.sqrt(rows.weights)
    return Triangle.of(weighted(basis.of(rows.x), root, root * rows.y).T)
