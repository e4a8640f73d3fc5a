"""The canonical analysis in R, for any fit: by MASS, summary.manova, anova and algebra."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.compat import rcode
from discrim.compat.checks import Check, Proof
from discrim.compat.normal import VARIES
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.inference.canonical import Canonical
from discrim.methods.base import Fit
from discrim.solvers.blocks import Rows

_TOLERANCE = 1e-9
_ROUNDING = 10 * float(np.finfo(np.float64).eps)
_MOST_REPEATED_CELLS = 10_000_000
_MOST_VARIABLES_IN_MATRICES = 12

# Quantity, R expression, our value, and any other fields of the `Check`.
Entry = tuple[str, str, Callable[[], Any], dict[str, Any]]
_AXES = {"either_sign": True}
_UNIT = {"scale": 1.0}  # for what is free of units and may be all zeros
_BY_COLUMN = {**_UNIT, "by_column": True}


def proof(fit: Fit, setup: Setup) -> Proof:
    """Check every table that can be computed, and say why the others cannot."""
    try:
        canonical = fit.canonical
        has_axes = canonical.coefficients.size > 0
    except DiscrimError as error:
        return Proof(notes=[f"The canonical analysis is not compared. {error}"])
    if not has_axes:
        return Proof(notes=["The groups have the same means, so there are no canonical axes."])
    lines, notes = _design_lines(fit, setup), []
    source = canonical._source
    assert isinstance(source, Rows)
    if _can_repeat(source):
        parts = [_axes, _groups, _tests, _box_m]
        if source.weights is not None:
            lines += [
                "can_rows <- rep(seq_along(can_w), round(can_w))",
                "can_x <- can_x[can_rows, , drop = FALSE]; can_g <- can_g[can_rows]",
            ]
    else:
        parts = [_weighted]
        notes.append(
            "The weights cannot stand as repeated rows in R, so only the eigenvalues and "
            "coefficients of the canonical analysis are compared."
        )
    checks, tolerance = [], _tolerance(canonical)
    for part in parts:
        try:
            more_lines, entries = part(canonical)
        except DiscrimError as error:
            notes.append(f"Part of the canonical analysis is not compared. {error}")
            break  # each part builds on those before it
        lines += more_lines
        checks += [
            replace(Check(f"canonical: {quantity}", r, ours, tolerance), **fields)
            for quantity, r, ours, fields in entries
        ]
    return Proof(["MASS"], lines, checks, notes)


def _tolerance(canonical: Canonical) -> float:
    """A mean far from zero is stored to fewer digits of the spread, here and in R alike."""
    reach = np.abs(canonical._scatter.means).max(axis=0) @ np.abs(canonical._sphering)
    gaps = np.ptp(canonical.centroids.to_numpy(), axis=0).max()  # which may be less than a spread
    return max(_TOLERANCE, float(_ROUNDING * reach.max() / min(gaps, 1)))


def _suits_manova(canonical: Canonical) -> bool:
    """``summary.manova`` refuses one variable, and loses digits when the groups are far apart."""
    eigenvalues = canonical.eigenvalues
    rounding = _ROUNDING * eigenvalues.max() / (1 / (1 + eigenvalues)).sum()
    return bool(canonical.rank > 1 and rounding < _TOLERANCE)


def _can_repeat(source: Rows) -> bool:
    weights = source.weights
    return weights is None or bool(
        (weights == weights.round()).all()
        and weights.sum() * source.x.shape[1] <= _MOST_REPEATED_CELLS
    )


def _design_lines(fit: Fit, setup: Setup) -> list[str]:
    """R's own design `can_x`, groups `can_g` and, if rows have them, frequencies `can_w`."""
    linear = Setup(fit._analysis, fit._linear_training())  # trees and SVMs code factors otherwise
    design = rcode.call(
        "model.matrix", Code("terms(can_frame)"), Code("can_frame"), contrasts_arg=linear.contrasts
    )
    lines = [
        "",
        "# The canonical analysis, on the complete rows",
        VARIES,
        *linear.frame("can_frame"),
        f"can_x <- {design}",
    ]
    response = "model.response(can_frame)"
    weighted = setup.weights is not None and fit.traits.weights == "frequency"
    if fit._training.proportions is None:
        weights = ["can_w <- model.weights(can_frame)"] if weighted else []
        return [*lines, f"can_g <- factor({response})", *weights]
    return [
        *lines,
        f"can_y <- as.matrix({response})",
        "can_w <- if (ncol(can_y) == 2) c(can_y[, 2:1]) else c(1 - can_y, can_y)",
        *(["can_w <- can_w * model.weights(can_frame)"] if weighted else []),
        "can_g <- gl(2, nrow(can_x)); can_x <- rbind(can_x, can_x)",
    ]


def _axes(canonical: Canonical) -> tuple[list[str], list[Entry]]:
    lines = [
        "can_x <- can_x[, apply(can_x, 2, varies), drop = FALSE]",
        "can_g <- droplevels(can_g); can_n <- c(table(can_g)); can_df <- sum(can_n - 1)",
        "can_means <- function(x) apply(x, 2, tapply, can_g, mean)",
        "can_fitted <- function(x) can_means(x)[can_g, , drop = FALSE]",
        "can_within <- function(x) x - can_fitted(x)",
        "can_sd <- sqrt(colSums(can_within(can_x)^2) / can_df)",
        "can_z <- scale(can_x, scale = can_sd)",
        "can_std <- suppressWarnings(lda(can_z, can_g))$scaling",
        "can_scores <- can_z %*% can_std",
    ]
    named = _AXES | {"names": (0, 1)}
    return lines, [
        ("coefficients", "can_std / can_sd", lambda: canonical.coefficients, named),
        (
            "constants",
            "-colMeans(can_x) %*% (can_std / can_sd)",
            lambda: canonical.constants.to_frame().T,
            _AXES
            | {"scale": max(1.0, (np.abs(canonical._scatter.means) / canonical._spreads).max())},
        ),
        ("standardized", "can_std", lambda: canonical.standardized_coefficients, named),
        ("centroids", "can_means(can_scores)", lambda: canonical.centroids, _AXES),
        (
            "within structure",
            "cor(can_within(can_z), can_within(can_scores))",
            canonical.structure,
            named | _UNIT,
        ),
        ("total structure", "cor(can_z, can_scores)", lambda: canonical.structure("total"), named),
        (
            "between structure",
            "suppressWarnings(cor(can_fitted(can_z), can_fitted(can_scores))) *\n"
            "    ifelse(apply(abs(can_means(can_z)), 2, max) > 1e-11, 1, NA)",
            lambda: canonical.structure("between"),
            named,
        ),
    ]


def _groups(canonical: Canonical) -> tuple[list[str], list[Entry]]:
    lines = [
        "can_anova <- t(apply(can_z, 2, function(z) with(anova(lm(z ~ can_g)),",
        "    c(wilks = `Sum Sq`[2] / sum(`Sum Sq`), f = `F value`[1], p = `Pr(>F)`[1]))))",
    ]
    entries: list[Entry] = [
        ("group sizes", "can_n", lambda: canonical.counts, {}),
        ("means", "can_means(can_x)", lambda: canonical.means, {"scale": canonical._spreads.max()}),
        ("SDs", "apply(can_x, 2, tapply, can_g, sd)", lambda: canonical.standard_deviations, {}),
        *_tested("univariate", "can_anova", canonical.univariate, ["wilks", "f"], ["p"]),
    ]
    if len(canonical._variables) <= _MOST_VARIABLES_IN_MATRICES:
        expressions = {
            "within": "crossprod(can_within(can_x)) / can_df",
            "between": "cov(can_fitted(can_x)) * (sum(can_n) - 1) / (length(can_n) - 1)",
            "total": "cov(can_x)",
        }
        entries += [
            (f"{kind} covariance", r, partial(canonical.covariance, kind), {})
            for kind, r in expressions.items()
        ]
    if canonical.rank == len(canonical._variables):
        r = "1 / rowSums(solve(qr.R(qr(can_within(can_z), tol = 0)))^2) / can_df"
        entries.append(("tolerance", r, lambda: canonical.tolerance, {}))
    return lines, entries


def _tests(canonical: Canonical) -> tuple[list[str], list[Entry]]:
    tests, manova, pairwise = canonical.tests, canonical.manova, canonical.pairwise
    if _suits_manova(canonical):
        manova_lines = [
            'can_manova <- t(sapply(c("Wilks", "Pillai", "Hotelling-Lawley", "Roy"), function(by)',
            "    summary(manova(can_u ~ can_g), test = by)$stats[1, -1]))",
            'colnames(can_manova) <- c("statistic", "f", "df1", "df2", "p")',
        ]
    else:
        manova_lines = [
            "can_manova <- local({",
            "    s <- length(can_e); r <- max(can_p, can_q); v <- can_df - can_p + s",
            "    pillai <- sum(can_e / (1 + can_e)); wilks <- can_tests[1, ]",
            "    df1 <- c(s * r, s * r, s * r, r)",
            '    df2 <- c(wilks[["df2"]], s * v, s * (v - s - 1) + 2, v)',
            "    f <- df2 / df1 * c(0, pillai / sum(1 / (1 + can_e)), sum(can_e) / s, can_e[1])",
            '    f[1] <- wilks[["f"]]',
            '    cbind(statistic = c(wilks[["wilks"]], pillai, sum(can_e), can_e[1]), f, df1, df2,',
            "          p = pf(f, df1, df2, lower.tail = FALSE))",
            "})",
        ]
    lines = [
        "can_svd <- svd(can_within(can_z) / sqrt(can_df))  # tests use a basis of full rank",
        "can_tol <- 1e-4 * sqrt(can_df / (sum(can_n) - 1))  # where lda draws the line",
        "can_u <- can_z %*% with(can_svd, t(t(v) / d)[, d > can_tol, drop = FALSE])",
        "can_p <- ncol(can_u); can_q <- length(can_n) - 1",
        "can_e <- svd(sqrt(can_n) * can_means(can_u))$d[1:min(can_p, can_q)]^2 / can_df",
        "can_tests <- t(sapply(seq_along(can_e), function(k) {",
        "    wilks <- prod(1 / (1 + can_e[k:length(can_e)]))",
        "    m <- can_df - (can_p - can_q + 1) / 2",
        "    a <- can_p - k + 1; b <- can_q - k + 1; chi2 <- -m * log(wilks)",
        "    s <- if (a^2 + b^2 > 5) sqrt((a^2 * b^2 - 4) / (a^2 + b^2 - 5)) else 1",
        "    df2 <- m * s - a * b / 2 + 1; f <- (wilks^(-1 / s) - 1) * df2 / (a * b)",
        "    c(wilks = wilks, chi2 = chi2, df = a * b, f = f, df2 = df2,",
        "      p = pchisq(chi2, a * b, lower.tail = FALSE),",
        "      p_f = pf(f, a * b, df2, lower.tail = FALSE))",
        "}))",
        *manova_lines,
        'can_manova[can_manova[, "df2"] <= 0, c("f", "p")] <- NA',
        "can_d2 <- dist(can_means(can_u))^2",
        "can_f <- c(can_d2) / combn(1 / can_n, 2, sum) * (can_df - can_p + 1) / (can_p * can_df)",
        "can_pairs <- cbind(f = can_f,",
        "    p = pf(can_f, can_p, can_df - can_p + 1, lower.tail = FALSE))",
    ]
    correlations = "cancor(can_u, model.matrix(~ can_g)[, -1])$cor"
    return lines, [
        ("eigenvalues", "can_e", lambda: canonical.eigenvalues, {}),
        ("correlations", correlations, lambda: canonical.correlations, {}),
        ("Wilks' lambda", 'can_tests[1, "wilks"]', lambda: canonical.wilks_lambda, {}),
        *_tested("tests", "can_tests", tests, ["wilks", "chi2", "df", "f", "df2"], ["p", "p_f"]),
        *_tested("MANOVA", "can_manova", manova, ["statistic", "f", "df1", "df2"], ["p"]),
        ("distances", "as.matrix(can_d2)", lambda: canonical.distances, {}),
        *_tested("pairwise", "can_pairs", pairwise, ["f"], ["p"]),
    ]


def _box_m(canonical: Canonical) -> tuple[list[str], list[Entry]]:
    table = canonical.box_m.to_frame().T
    lines = [
        "can_box <- local({",
        "    v <- can_n - 1; p <- can_p; df <- can_q * p * (p + 1) / 2",
        "    logdet <- by(can_u, can_g, function(u) sum(log(svd(scale(u, scale = FALSE))$d^2)))",
        "    m <- -sum(v * (c(logdet) - p * log(v)))  # the pooled determinant of can_u is 1",
        "    c1 <- (sum(1 / v) - 1 / can_df) * (2 * p^2 + 3 * p - 1) / (6 * (p + 1) * can_q)",
        "    c2 <- (sum(1 / v^2) - 1 / can_df^2) * (p - 1) * (p + 2) / (6 * can_q)",
        "    df2 <- (df + 2) / abs(c2 - c1^2); b <- df2 / (1 - c1 + 2 / df2)",
        "    f <- if (c2 > c1^2) m * (1 - c1 - df / df2) / df else df2 * m / (df * max(b - m, 0))",
        "    cbind(statistic = m, chi2 = (1 - c1) * m, df, f,",
        "          p = pchisq((1 - c1) * m, df, lower.tail = FALSE),",
        "          p_f = pf(f, df, df2, lower.tail = FALSE))",
        "})",
    ]
    return lines, _tested(
        "Box's M", "can_box", table, ["statistic", "chi2", "df", "f"], ["p", "p_f"]
    )


def _weighted(canonical: Canonical) -> tuple[list[str], list[Entry]]:
    eigenvalues, coefficients = canonical.eigenvalues, canonical.coefficients
    lines = [
        "can_x <- can_x[, apply(can_x, 2, function(x) varies(x[can_w > 0])), drop = FALSE]",
        "can_z <- scale(can_x, colSums(can_w * can_x) / sum(can_w), FALSE)",
        "can_lm <- lm(can_z ~ can_g, weights = can_w); can_df <- sum(can_w) - can_lm$rank",
        "can_r <- sqrt(can_w / can_df) * as.matrix(resid(can_lm))",
        "can_sd <- sqrt(colSums(can_r^2)); can_svd <- svd(t(t(can_r) / can_sd))",
        "can_tol <- 1e-4 * sqrt(can_df / (sum(can_w) - 1))  # where lda draws the line",
        "can_a <- with(can_svd, t(t(v) / d)[, d > can_tol, drop = FALSE]) / can_sd",
        "can_svd <- svd(sqrt(can_w / can_df) * as.matrix(fitted(can_lm)) %*% can_a)",
    ]
    return lines, [
        ("eigenvalues", f"can_svd$d[1:{len(eigenvalues)}]^2", lambda: eigenvalues, {}),
        (
            "coefficients",
            f"can_a %*% can_svd$v[, 1:{coefficients.shape[1]}]",
            lambda: coefficients,
            _AXES,
        ),
    ]


def _tested(
    quantity: str, r: str, table: pd.DataFrame, statistics: list[str], pvalues: list[str]
) -> list[Entry]:
    """A table's statistics and, apart from them since they are far smaller, its p-values."""

    def entry(name: str, columns: list[str]) -> Entry:
        return name, f"{r}[, {rcode.literal(columns)}]", lambda: table[columns], _BY_COLUMN

    return [entry(quantity, statistics), entry(f"{quantity} p", pvalues)]
