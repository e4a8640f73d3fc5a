"""Pictures of a logistic regression: its estimates with intervals, and its residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, collected_warnings
from discrim.inference.calibration import calibration_bins
from discrim.methods.pictures import ANY_FIT
from discrim.plots import diagnostics as drawing
from discrim.plots import rows
from discrim.plots.kinds import Kinds
from discrim.plots.points import Cloud

if TYPE_CHECKING:
    from discrim.methods.logit.binary import BinaryLogitFit
    from discrim.methods.logit.fit import LogitFit

# Rows times the cube of the coefficients. Beyond it, profiling would take more than a moment.
_MOST_WORK_TO_PROFILE = 3e7
_LARGEST_LOG_ODDS = 230
_ROWS_NAMED = 3
_EXTREMES_KEPT = 100


def kinds(fit: LogitFit) -> Kinds:
    """Estimates come first, unless separation has left none worth drawing."""
    own: dict[str, Any] = {"odds_ratios": _odds_ratios} if fit._options.link == "logit" else {}
    own = own or {"coefficients": _coefficients}
    if len(fit.classes) == 2:
        own |= {"diagnostics": _diagnostics, "roc": ANY_FIT["roc"]}
    else:
        own |= {name: ANY_FIT[name] for name in ("confusion", "roc")}
    first, then = (ANY_FIT, own) if fit.separation else (own, ANY_FIT)
    return {**first, **then, "coefficients": _coefficients}


def _odds_ratios(
    fit: LogitFit, ax: Any, *, level: float = 0.95, method: str | None = None, top: int = rows.TOP
) -> Any:
    return _estimates(fit, ax, level, method, top, as_ratios=True)


def _coefficients(
    fit: LogitFit, ax: Any, *, level: float = 0.95, method: str | None = None, top: int = rows.TOP
) -> Any:
    return _estimates(fit, ax, level, method, top, as_ratios=False)


def _estimates(
    fit: LogitFit, ax: Any, level: float, method: str | None, top: int, as_ratios: bool
) -> Any:
    """A panel for each class against the reference, without the intercept."""
    blueprint, classes, order = fit._training.blueprint, fit._training.classes, fit._model.order
    first, others = int(blueprint.has_intercept), list(order[1:])
    if len(blueprint.columns) == first:
        raise DiscrimError("This fit has no predictors to draw.")
    if method is None:
        quick = fit.nobs * fit.rank**3 <= _MOST_WORK_TO_PROFILE and fit.converged
        method = "profile" if quick and len(others) == 1 and not fit._options.firth else "wald"
    with collected_warnings():  # the picture itself says which estimates are infinite
        limits = fit.confint(level, method)
    table = fit.coef_table
    values = np.column_stack([table["estimate"], limits, table["z"].abs().fillna(0)])
    values[fit._estimated[fit._infinite]] = np.nan, np.nan, np.nan, np.inf
    values = values.reshape(len(others), -1, 4)[:, first:]
    shown, cut = rows.leading(values[..., 3].max(axis=0), top, "most significant")
    names = pd.Index(blueprint.columns[first:])[np.sort(shown)]
    values = values[:, np.sort(shown), :3]
    if as_ratios:
        values = np.exp(values.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))
    pairs = [f"{classes.labels[code]} against {fit.reference}" for code in others]
    tables = {pair: pd.DataFrame(part, names) for pair, part in zip(pairs, values, strict=True)}
    label = "Odds ratio" if as_ratios else "Coefficient"
    how = "Wald" if method == "wald" else "profile-likelihood"
    return rows.intervals(
        ax,
        f"{label}s" + f": {pairs[0]}" * (len(pairs) == 1),
        tables,
        label + " (log scale)" * as_ratios,
        reference=float(as_ratios),
        places=others if len(others) > 1 else None,
        log=as_ratios,
        absent="no finite estimate" if fit.separation else "aliased",
        note=f"{100 * level:g}% {how} intervals. {cut}".strip(),
    )


def _diagnostics(fit: BinaryLogitFit, ax: Any) -> Any:
    """Residuals against the fit, binned residuals, leverage and Cook's distance."""
    source, influence = fit._rows, fit.influence()
    columns = {
        "Linear predictor": fit._eta(source),
        "Deviance residual": fit._residuals("deviance"),
        "Leverage": influence["leverage"].to_numpy(),
        "Standardized Pearson residual": influence["std_pearson"].to_numpy(),
        "Row": np.arange(fit.nobs),
        "Cook's distance": influence["cooks_distance"].to_numpy(),
    }
    trials = np.ones(fit.nobs) if source.weights is None else source.weights
    used = trials > 0
    table = pd.DataFrame(columns, influence.index)[used]
    sizes = table.abs().reset_index(drop=True)
    extremes = [sizes.iloc[:, at].dropna().nlargest(_EXTREMES_KEPT).index for at in (5, 2, 1)]
    worst = extremes[0][:_ROWS_NAMED]
    classes = fit._training.classes
    codes, index = fit._training.codes[used], classes.index.rename(classes.name)
    cloud = Cloud(table, codes, index, kept=np.concatenate(extremes))
    count = int(np.clip(np.sqrt(trials.sum()), 3, 60))
    bins = calibration_bins(fit._mu(source)[used], source.y[used], trials[used], count)
    binned = {
        "Fitted probability": bins["predicted"],
        "Mean residual": bins["observed"] - bins["predicted"],
        "band": 2 * np.sqrt(bins["predicted"] * (1 - bins["predicted"]).clip(0) / bins["n"]),
    }
    note = "The band is two standard errors. The most influential rows are named."
    named = pd.Series(list(table.index[worst]), worst)
    return drawing.diagnostics(ax, cloud, named, pd.DataFrame(binned), note)
