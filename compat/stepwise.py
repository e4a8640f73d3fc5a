"""A stepwise selection in R: by ``step``, or by Wilks' lambda from determinants."""

from __future__ import annotations

import textwrap
from dataclasses import replace
from importlib import import_module
from typing import Any

from discrim.compat import rcode
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.glm import several_maxima
from discrim.compat.rcode import Code
from discrim.compat.refits import CUT_SHORT
from discrim.compat.setup import Setup
from discrim.studies.aic_search import AicPath
from discrim.studies.stepwise import Stepwise
from discrim.studies.wilks_search import WilksPath

_EXACT, _ITERATED = 1e-9, 1e-6

# Given a class that it has no shortcuts for, `step` fits every candidate in full.
_REFITTED = """\
refitted <- function(formula) {{
  model <- {model}; best <- {best}; rank <- {rank}
  structure(class = "refitted", list(call = match.call(), terms = terms(formula),
    deviance = deviance(best), rank = rank, aic = {aic}, nobs = {nobs}))
}}
.S3method("extractAIC", "refitted",
  function(fit, scale, k, ...) c(fit$rank, fit$aic + (k - 2) * fit$rank))"""
_BY_MODEL = {"best": "model", "rank": 'attr(logLik(model), "df")', "aic": "AIC(model)"}
_BY_NEWTON = {"best": "refit(TRUE, model)", "rank": "best$edf", "aic": "deviance(best) + 2 * rank"}

# Roots of the two scatter matrices, and each term's columns in them.
_SCATTER = """\
x <- model.matrix(terms(frame), frame, contrasts); y <- model.response(frame)
n <- if (is.null(model.weights(frame))) rep(1, nrow(x)) else model.weights(frame)
centred <- function(by) sqrt(n) * (x - (rowsum(n * x, by) / c(rowsum(n, by)))[by, , drop = FALSE])
within <- centred(y); total <- centred(rep(1, nrow(x)))
within[, colSums(within^2) <= 1e-26 * colSums(n * x^2)] <- 0
within <- qr.R(qr(within, tol = 0)); total <- qr.R(qr(total, tol = 0))
labels <- attr(terms(frame), "term.labels"); every <- seq_along(labels)
holds <- matrix(attr(terms(frame), "factors") > 0, ncol = length(labels))
inside <- crossprod(holds) == colSums(holds) & !diag(length(labels))  # the row, in the column
columns <- lapply(every, function(j) {  # less those of empty levels and cells
  own <- which(attr(x, "assign") == j)
  both <- c(which(attr(x, "assign") %in% which(inside[, j])), own)
  parts <- qr(within[, both, drop = FALSE])
  intersect(both[parts$pivot[seq_len(parts$rank)]], own)
})
axes <- lapply(columns, function(j) qr.Q(qr(within[, j, drop = FALSE])))"""

_TESTS = """\
log_det <- function(root, model)
  2 * sum(log(abs(diag(qr(root[, unlist(columns[model]), drop = FALSE], tol = 0)$qr))))
log_wilks <- function(model) log_det(within, model) - log_det(total, model)
admissible <- function(j, model) {
  parts <- qr(do.call(cbind, axes[c(model, j)]))
  length(columns[[j]]) > 0 && !any(inside[setdiff(every, model), j]) &&
    parts$rank == ncol(parts$qr) && max(diag(chol2inv(qr.R(parts)))) <= 1 / tolerance
}
rao <- function(j, model) {
  others <- setdiff(model, j); change <- log_wilks(others) - log_wilks(c(others, j))
  p <- length(columns[[j]]); q <- nlevels(y) - 1
  s <- if (p^2 + q^2 > 5) sqrt((p^2 * q^2 - 4) / (p^2 + q^2 - 5)) else 1
  df <- sum(n) - nlevels(y) - length(unlist(columns[others]))
  df2 <- s * (df - (p - q + 1) / 2) - p * q / 2 + 1; f <- expm1(change / s) * df2 / (p * q)
  c(j, exp(-change), f, p * q, df2, pf(f, p * q, df2, lower.tail = FALSE))
}
row <- c(term = 0, partial = 0, f = 0, df1 = 0, df2 = 0, p = 0)
best <- function(terms, model, passes, sign) {
  open <- as.data.frame(t(vapply(terms, rao, row, model))); open <- open[which(passes(open)), ]
  head(open[order(sign * signif(open$p, 9), sign * signif(open$partial, 11)), ], 1)
}"""

_SEARCH = """\
model <- NULL; path <- cbind(best(NULL, NULL, strong, 1), wilks = numeric(), step = character())
for (j in c(lower, if (direction == "backward") setdiff(every, lower)))
  if (admissible(j, model)) model <- c(model, j)
seen <- toString(sort(model))
while (nrow(path) < steps) {
  free <- Filter(function(j) !j %in% lower && !any(inside[j, model]), model)
  move <- best(if (direction != "forward") free, model, weak, -1)
  if (!nrow(move) && direction != "backward")
    move <- best(Filter(function(j) admissible(j, model), setdiff(every, model)), model, strong, 1)
  if (!nrow(move)) break
  step <- paste(if (move$term %in% model) "-" else "+", labels[move$term])
  model <- if (move$term %in% model) setdiff(model, move$term) else c(model, move$term)
  if (toString(sort(model)) %in% seen) break
  seen <- c(seen, toString(sort(model)))
  path <- rbind(path, cbind(move, wilks = exp(log_wilks(model)), step = step))
}
path"""


def proof(result: Stepwise, setup: Setup) -> Proof:
    """The rows of the search, the chosen fit, and R's own search to compare the steps with."""
    fit, path, scope = result.fit, result._path, result._scope
    rows, shared = setup.rows, Proof()
    if scope.training.n_dropped:
        rows = setup.free_name("rows")
        note = "Every model is fitted to the rows that are complete for the largest."
        shared = Proof(lines=[f"{rows} <- {setup.used_rows()}"], notes=[note])
    if isinstance(path, AicPath):
        return shared + _chosen_fit(fit) + _by_step(result, path, setup, rows)
    assert isinstance(path, WilksPath)
    chosen = _chosen_fit(fit) if result.selected else Proof()
    return shared + chosen + _by_determinants(result, path, setup)


def _chosen_fit(fit: Any) -> Proof:
    own = Setup(fit._analysis, fit._training)
    final: Proof = import_module(f"discrim.compat.{fit.method}").proof(fit, own)
    checks = [replace(check, quantity=f"chosen fit: {check.quantity}") for check in final.checks]
    return replace(final, checks=checks)


def _by_step(result: Stepwise, path: AicPath, setup: Setup, rows: Code | None) -> Proof:
    fit, scope, rule = result.fit, result._scope, path.rule
    many = len(fit.classes) > 2
    if many and not all(move.score.rank for moves in path.history for move in moves):
        return not_compared("multinom cannot fit a model with no columns.", "steps")
    changes: dict[str, Any] = {"subset": rows, "contrasts": setup.contrasts}
    if many and not fit._options.firth:
        changes |= {"MaxNWts": 100_000, "maxit": 0, "Hess": False}
    elif not many and (fit._estimate.rescued or several_maxima(fit)):
        changes["start"] = Code("NULL")
    first = Code(f". ~ {path.first.predictors_text}")
    start, lines = rcode.call("update", Code("fit"), first, **changes), []
    notes = _shortcuts_that_fail(fit, path, setup)
    if notes or many:  # multinom's own add1 finds the data only in the global environment
        model = rcode.call("update", Code("fit"), Code("formula"), **changes)
        scores = _BY_NEWTON if many and not fit._options.firth else _BY_MODEL
        scores = {**scores, "aic": _BY_NEWTON["aic"]} if _rounds_weights(fit) else scores
        lines.append(_REFITTED.format(model=model, nobs=path.n_rows, **scores))
        start = Code(f"refitted(update(formula(fit), {first}))")
    bounds = {"lower": scope.formula(sorted(scope.lower)), "upper": scope.analysis.formula}
    sides = {side: Code(f"~ {formula.predictors_text}") for side, formula in bounds.items()}
    if "upper" not in rule.scope:
        sides["upper"] = Code("~ .")
    settings = {"direction": rule.way, "k": path.k, "steps": rule.steps, "trace": 0}
    search = rcode.call("step", start, rcode.call("list", **sides), **settings)
    lines.append(f"path <- {search}$anova")
    tolerance = _ITERATED if many or fit._options.firth else _EXACT
    columns = {"df": "Df", "df_residual": "`Resid. Df`", "residual_deviance": "`Resid. Dev`"}
    moves = Check("steps", "path$Step", lambda: result.steps["step"])
    checks = _columns(result, columns | ({} if _rounds_weights(fit) else {"aic": "AIC"}), tolerance)
    return Proof([], lines, [moves, *checks], notes).doubting(_doubt(fit, path))


def _doubt(fit: Any, path: AicPath) -> str:
    if fit._options.firth and fit._options.maxit is not None:
        return CUT_SHORT
    leaders = (path.candidates(step)["aic"].to_numpy()[:2] for step in range(len(path.chosen)))
    tied = any(second - first < _ITERATED for first, second in leaders)
    return "two moves tie, so rounding chooses between them" if tied else several_maxima(fit)


def _rounds_weights(fit: Any) -> bool:
    """glm's AIC takes whole weights, so with others it does not move with the deviance."""
    weights = fit._training.weights
    return len(fit.classes) == 2 and weights is not None and bool((weights % 1).any())


def _shortcuts_that_fail(fit: Any, path: AicPath, setup: Setup) -> list[str]:
    """Why R's `drop1` and `add1` would not score the candidates as the models they stand for."""
    many = len(fit.classes) > 2
    aliased = any(move.score.rank == at[0].score.rank for at in path.history for move in at[1:])
    reasons = {
        "step would score a Firth fit's candidates by maximum likelihood": fit._options.firth,
        "step would score candidates whose factors R recodes on the old columns": path.recoded,
        "step would stop at a factor with one level": setup.lone_levels,
        "step would stop where rounding the weights raises glm's AIC": _rounds_weights(fit),
        "step never drops an aliased term from multinom": aliased and many,
        "step would rank multinom's candidates at k = 2": path.k != 2 and many,
        "step would count rows of weight 0 as coefficients": path.n_rows < fit.nobs and not many,
    }
    return [f"{reason}, so each is fitted in full." for reason, met in reasons.items() if met]


def _by_determinants(result: Stepwise, path: WilksPath, setup: Setup) -> Proof:
    rule, (enter, remove) = path.rule, map(rcode.literal, path.rule.thresholds)
    strong, weak = (
        (f"p <= {enter}", f"p > {remove}") if rule.by_p else (f"f >= {enter}", f"f < {remove}")
    )
    settings = {
        "contrasts": setup.contrasts,
        "direction": rule.direction or "both",
        "lower": [term + 1 for term in sorted(result._scope.lower)],
        "steps": float("inf") if rule.steps is None else rule.steps,
        "tolerance": rule.tolerance,
        "strong": Code(f"function(test) test${strong}"),
        "weak": Code(f"function(test) test${weak}"),
    }
    body = setup.frame("frame")
    body += [f"{name} <- {rcode.literal(value)}" for name, value in settings.items()]
    body += [_SCATTER, _TESTS, _SEARCH]
    lines = ["path <- local({", textwrap.indent("\n".join(body), "  "), "})"]
    columns = {"partial_wilks": "partial", **{n: n for n in ("wilks", "f", "df1", "df2", "p")}}
    moves = Check("steps", 'c("", path$step)', lambda: ["", *result.steps["step"]])
    return Proof([], lines, [moves, *_columns(result, columns, _EXACT)])


def _columns(result: Stepwise, names: dict[str, str], tolerance: float) -> list[Check]:
    def check(ours: str, theirs: str) -> Check:
        return Check(f"steps: {ours}", f"path${theirs}", lambda: result.steps[ours], tolerance, 1)

    return [check(*pair) for pair in names.items()]
