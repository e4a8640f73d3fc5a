"""A tuning result in R: by ``e1071::tune`` where it can run the search, and otherwise by a loop."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from discrim.compat import rcode
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.learners import LEARNERS
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.random.seeds import stream
from discrim.studies.tune import Tuning

_COUNTED_TOLERANCE = 1e-12
_LOG_LOSS_TOLERANCE = 1e-9
# From `p`, a column a class, and the actual codes `y` with their frequencies `n`.
_WRONG = '(max.col(signif(p, 11), "first") != y)'
_METRICS = {
    "error": f"1 - sum(n[!{_WRONG}]) / sum(n)",
    "balanced_error": f"sum(n * balance[y] * {_WRONG}) / sum(n)",
    "log_loss": "-sum(n * log(pmax(p[cbind(seq_along(y), y)], .Machine$double.eps))) / sum(n)",
}


def proof(tuning: Tuning, setup: Setup) -> Proof:
    """The splits, the table of errors and its best row, and the final fit."""
    by_tune = _by_e1071(tuning, setup)
    search = by_tune or _splits(tuning, setup) + _by_loop(tuning, setup)
    fit = tuning.best_fit
    final: Proof = import_module(f"discrim.compat.{fit.method}").proof(fit, setup)
    if by_tune or (_control(tuning) and _only_splits_are_drawn(tuning)):
        # R's own stream goes on into the final fit, which proves that ours stood there too.
        seeding, resume = rcode.seeding(fit.seed), 'assign(".Random.seed", stream, globalenv())'
        final = replace(final, lines=[resume if line == seeding else line for line in final.lines])
    checks = [replace(check, quantity=f"best fit: {check.quantity}") for check in final.checks]
    return search + replace(final, checks=checks)


def _control(tuning: Tuning) -> Code | None:
    """The `tune.control` that draws these splits, if e1071 has one."""
    scheme, subset = tuning._search.resampling, tuning._analysis.subset
    copies = subset is not None and len(np.unique(subset)) < len(subset)
    repeated = (scheme.repeats or 1) > 1 and scheme.folds != "bootstrap"
    if not scheme.is_drawn or scheme.stratify or scheme.groups is not None or copies or repeated:
        return None
    named = {
        "fix": {"sampling": "fix", "fix": scheme.train_share},
        "bootstrap": {
            "sampling": "bootstrap",
            "nboot": scheme.repeats,
            "boot_size": scheme.train_share,
        },
    }
    options = named.get(scheme.folds, {"cross": scheme.folds})
    return rcode.call("tune.control", **options, best_model=False)


def _only_splits_are_drawn(tuning: Tuning) -> bool:
    fit, rng = tuning.best_fit, stream(tuning.seed)
    tuning._search.resampling.splits(tuning._analysis, fit._training, rng)
    return rng == fit.seed


def _by_e1071(tuning: Tuning, setup: Setup) -> Proof | None:
    """The call that an R user would write, if it gives this search."""
    fit, trials, control = tuning.best_fit, tuning._trials, _control(tuning)
    scheme = tuning._search.resampling
    expected = {"fix": 1, "bootstrap": scheme.repeats or 10}.get(scheme.folds, scheme.folds)
    fixed = LEARNERS[fit.method].fixed if fit.method in LEARNERS else None
    # A split with no complete test row would make R's errors NaN.
    if not (fixed and control and tuning.metric == "error" and len(trials.splits) == expected):
        return None
    if setup.relearns or (setup.rows and fit._training.blueprint.learns):  # tune takes no subset
        return None
    # tune evaluates the formula on each test set alone, where poly can have too few values.
    if any(v.node.value == "poly" for v in fit._training.blueprint.variables.values()):
        return None
    try:
        arguments = fixed(tuning)
    except DiscrimError:
        return None
    call = rcode.call(
        "tune",
        Code(fit.method),
        setup.formula,
        data=Code("data" if setup.rows is None else f"data[{setup.rows}, ]"),
        ranges=Code(rcode.named("list", trials.grid)) if trials.grid else None,
        **arguments,
        tunecontrol=control,
    )
    table = "tuned$performances"
    checks = _table_checks(tuning, f"{table}$error", f"{table}$dispersion")
    return _drawn_by(call, tuning, setup) + Proof(checks=checks)


def _drawn_by(call: Code, tuning: Tuning, setup: Setup) -> Proof:
    """Run `tune`, and keep each split's complete rows as positions in `data`."""
    fit = tuning.best_fit
    trains = f"lapply(tuned$train.ind, function(i) {setup.rows}[i])"
    lines = [
        rcode.seeding(tuning.seed),
        f"tuned <- {call}",
        "stream <- .Random.seed",
        f"complete <- {rcode.positions(fit._training.rows)}",
        f"trains <- {trains if setup.rows else 'tuned$train.ind'}",
        "trains <- lapply(trains, function(i) i[i %in% complete])",
        "trains <- Filter(function(i) !all(complete %in% i), trains)",
    ]

    def ours() -> Any:
        return np.concatenate([train for train, _ in tuning.splits]) + 1

    return Proof(["e1071"], lines, [Check("training rows", "unname(unlist(trains))", ours)])


def _splits(tuning: Tuning, setup: Setup) -> Proof:
    """Lines that make the lists `trains` and `tests`."""
    control = _control(tuning)
    if control is None:
        trains, tests = (
            rcode.call("list", *map(rcode.positions, side))
            for side in zip(*tuning.splits, strict=True)
        )
        note = "e1071 does not draw these splits, so R is given them."
        return Proof(lines=[f"trains <- {trains}", f"tests <- {tests}"], notes=[note])
    count = len(tuning.best_fit._training) + tuning.best_fit.n_dropped
    no_model = (Code("function(x, y) 0"), Code(f"matrix(1:{count})"), Code(f"numeric({count})"))
    predict = Code("function(model, newdata) numeric(length(newdata))")
    call = rcode.call("tune", *no_model, predict_func=predict, tunecontrol=control)
    others = "tests <- lapply(trains, function(i) setdiff(complete, i))"
    return _drawn_by(call, tuning, setup) + Proof(lines=[others])


def _by_loop(tuning: Tuning, setup: Setup) -> Proof:
    """Each setting on each split, by the method's R function."""
    fit, metric = tuning.best_fit, tuning.metric
    levels, rows = fit._training.classes.levels, setup.free_name("train")
    try:
        if fit.method not in LEARNERS:
            raise DiscrimError(f"R does not repeat the fits of {fit.method!r} inside the splits")
        if setup.relearns:
            raise DiscrimError("R's predict would learn a term anew from each split's test rows")
        models = LEARNERS[fit.method].scores(tuning, setup, rows)
    except DiscrimError as error:
        return not_compared(f"The errors of the search are not compared: {error}.", "error")
    lines = [
        "pool <- data",
        f"actual <- with(data, {rcode.call('factor', setup.response, levels=levels)})",
        f"frequency <- {setup.weights or 'rep(1, nrow(data))'}",
    ]
    if metric == "balanced_error":
        lines += [
            "tested <- unlist(tests)",
            "sizes <- tapply(frequency[tested], actual[tested], sum, default = 0)",
            "balance <- sum(sizes) / sum(sizes > 0) / ifelse(sizes > 0, sizes, Inf)",
        ]
    lines += [
        f"scores <- rbind(mapply(function({rows}, j) {{",
        "    test <- pool[j, ]; y <- as.integer(actual[j]); n <- frequency[j]",
        "    sapply(list(",
        ",\n".join(f"        {model}" for model in models),
        f"    ), function(p) {_METRICS[metric]})",
        "}, trains, tests))",
    ]
    checks = _table_checks(tuning, "apply(scores, 1, mean)", "apply(scores, 1, sd)")
    return Proof(lines=lines, checks=checks)


def _table_checks(tuning: Tuning, error: str, dispersion: str) -> list[Check]:
    tolerance = _LOG_LOSS_TOLERANCE if tuning.metric == "log_loss" else _COUNTED_TOLERANCE
    table = tuning.performances
    checks = [
        Check("error", error, lambda: table["error"], tolerance),
        Check(
            "dispersion", dispersion, lambda: table["dispersion"], tolerance, table["error"].max()
        ),
    ]
    if tuning.metric == "error":  # under the others, rounding may decide a tie
        checks.append(Check("best setting", f"which.min({error})", lambda: tuning._trials.best + 1))
    return checks
