"""Formulas, data and R's matrices for them. Record anew with: python -m tests.formula.chosen"""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import discrim
from discrim.compat.rcode import literal
from discrim.compat.session import run_r
from discrim.formula.blueprint import Coding
from discrim.formula.design import build_design
from discrim.formula.parsed import parse_formula
from discrim.frames.table import as_table

ANSWERS = Path(__file__).with_name("answers.json.gz")

TERMS = """
.
. - z - `my var`
.^2 - a:b - k
. + log(x)
1
x + z - 1
0 + a + b
-1 + x + a:b + o
x - 1 + 1
x - 0
l + a - 1
o - 1
a * b
a:b
b:a + a
x:z + x:a
a / b
a / x - 1
(a + b) / x
x %in% a + a
a + b %in% a
(a + b + x)^2
(a + b + x + l)^3 - a:b
a * b * x - a:b:x
x * o
a:o:l
1 * x
x^2 + z
a + (x > 3) + b:(z < 0)
`my var` * a + año + dose.mg + `a b`
I(x^2) + I(x * 100000) + I(x / 0.0001) + I(-z^2) + I(2^-z) + I(x - (z - 1))
I(k %% 2) + I(x %/% 2) + I(-x %% 3) + I(pi * x) + I(2^k^0.5)
I(x > 3) + I(a == "q") + I(!l) + I(x > 3 & z < 0 | l) + I(a %in% c('p', "r")) + I(k %in% 1:2)
I(o > "low") + I(o <= "mid") + I(k == "2") + I(l * x) + I(as.character(a) != b)
I(gap > 0 & l) + x
I(gap > 0 | l) + is.na(hole)
gap + hole
log(x) + log(x, 2) + log(x, base = 3) + log10(x) + log1p(x) + sqrt(x) + exp(z) + abs(z)
sin(z) + atan(z) + tanh(z) + plogis(z) + floor(z) + ceiling(z) + sign(z) + trunc(z)
round(x) + round(x, 1) + round(z * 100, -1) + pmin(x, 3) + pmax(gap, z, na.rm = TRUE)
as.numeric(o) + as.integer(x) + as.numeric(l) + as.numeric(as.character(k))
factor(k) + as.factor(l) + ordered(k) + factor(o)
factor(k, levels = c(4, 2, 1)) + factor(l, labels = c("off", "on"))
factor(a, levels = c("r", "p", "q"), labels = c("u", "u", "v")) + factor(k, labels = "L")
factor(o, ordered = FALSE) + as.character(k * 5) + droplevels(spare)
spare * x
relevel(a, ref = "q") + relevel(factor(k), 3)
interaction(a, b) + interaction(l, b, sep = "_", drop = TRUE)
ifelse(x > 3, z, 0) + ifelse(l, "yes", "No") + ifelse(z > 0, TRUE, l)
ifelse(a == "p", "other", as.character(b)) + ifelse(gap > 0, 1, NA)
cut(x, c(0, 2, 4, Inf)) + cut(z, c(-Inf, 0, Inf), right = FALSE)
cut(k, c(1, 2, 4), include.lowest = TRUE) + cut(x * 1000, c(0, 2500, 1e5))
cut(x, 2 * (0:9), labels = FALSE) + cut(z, c(-9, 0, 9), c("lo", "hi"), ordered_result = TRUE)
scale(x) + scale(gap) + scale(z, scale = FALSE)
poly(x, 3) + poly(z, 1)
poly(x, deg = 2, raw = T):a
poly(x, 2) * b + gap
poly(x, z, degree = 2)
poly(x, 2):poly(z, 2)
ns(x, 3) + ns(z, df = 1)
ns(x, knots = c(2, 4), Boundary.knots = c(1, 6)) + ns(z, 4, intercept = TRUE)
ns(gap, 2) + splines::ns(pmax(z, 0), 3)
bs(x) + bs(z, df = 6)
bs(x, knots = 3, degree = 1) + bs(z, 4, degree = 2, intercept = TRUE)
C(a, contr.sum) * x + C(factor(k), helmert) + C(b, "contr.SAS") + C(o, contr.treatment)
x + offset(log(k)) + offset(z)
cbind(x, z^2)
"""
# On new rows R learns these afresh, or fails, so they are compared on the training rows alone.
RELEARNT = """
I(x - mean(x)) + I(z / sd(z)) + I(scale(x)^2) + I(x > median(x)) + I(x / max(x) - min(z))
I(gap / var(gap, na.rm = TRUE)) + I(x / sum(x)) + I(z / IQR(z))
cut(x, seq(0, 20, by = 2.5), dig.lab = 1)
scale(k, FALSE) + scale(x, 1, 2)
cut(x, 3) + cut(z, quantile(z), include.lowest = TRUE)
ns(x, knots = quantile(x, c(0.3, 0.6)))
"""
PREDICTABLE = [f"y ~ {terms}" for terms in TERMS.strip().splitlines()]
FORMULAS = PREDICTABLE + [f"y ~ {terms}" for terms in RELEARNT.strip().splitlines()]


def frame(n=30, seed=1, spread=1):
    rng = discrim.RRandom(seed)

    def factor(levels, **options):
        codes = (rng.runif(n) ** 1.3 * len(levels)).astype(int)
        return pd.Categorical.from_codes(codes, levels, **options)

    data = pd.DataFrame(
        {
            "y": factor(["no", "yes"]),
            "x": np.round(np.exp(1 + 0.5 * spread * rng.rnorm(n)), 2),
            "z": spread * rng.rnorm(n),
            "k": np.asarray(factor([1, 2, 4])),
            "a": np.asarray(factor(["p", "q", "r"])),
            "b": factor(["v", "q"]),
            "o": factor(["low", "mid", "high", "top", "max"], ordered=True),
            "l": rng.runif(n) < 0.4,
            "my var": rng.rnorm(n),
            "gap": np.where(np.arange(n) % 7 == 2, np.nan, rng.rnorm(n)),
            "hole": factor(["s", "t"]),
            "spare": factor(["e", "f"]).set_categories(["d", "e", "unused", "f"]),
            "año": rng.rnorm(n),
            "dose.mg": rng.runif(n),
            "a b": factor(["1 < 2", "ü"]),
        }
    )
    data.loc[n - 1, "hole"] = None
    return data


def frames_for(formula):
    """Training rows, and new rows that reach beyond them. Few columns keep ``.`` small."""
    data, new = frame(), frame(6, seed=2, spread=2)
    columns = list(data)[:9] if formula.startswith("y ~ .") else list(data)
    return data[columns], new[columns]


def design(formula, data, coding=None, **options):
    return build_design(parse_formula(formula), as_table(data), coding or Coding("keep"), **options)


def from_r(formula, data, new=None, frame_options="", matrix_options=""):
    """The matrix that glm would fit, and the one that its predict method would build."""
    script = f"""
        library(splines)
        data$a <- factor(data$a); new$a <- factor(new$a, levels(data$a))
        frame <- model.frame(as.formula({literal(formula)}), data,
                             drop.unused.levels = TRUE {frame_options})
        x <- model.matrix(terms(frame), frame {matrix_options})
        right <- delete.response(terms(frame))
        again <- function() model.matrix(right, contrasts.arg = attr(x, "contrasts"),
                                         model.frame(right, new, xlev = .getXlevels(right, frame)))
    """
    asked = {
        "x": "c(x)",
        "columns": "as.character(colnames(x))",
        "assign": 'attr(x, "assign")',
        "terms": 'attr(right, "term.labels")',
        "rows": "floor(as.numeric(rownames(frame))) - 1",
        "offset": "as.numeric(model.offset(frame))",
    }
    if new is not None:
        asked["new_x"] = "c(suppressWarnings(again()))"
    answers = run_r(script, *asked.values(), data=data, new=data if new is None else new)
    return {name: answer.values.tolist() for name, answer in zip(asked, answers, strict=True)}


def live_answer(formula):
    data, new = frames_for(formula)
    return from_r(formula, data, new if formula in PREDICTABLE else None)


@cache
def recorded_answers():
    return json.loads(gzip.decompress(ANSWERS.read_bytes()))


if __name__ == "__main__":
    recorded = {formula: live_answer(formula) for formula in FORMULAS}
    ANSWERS.write_bytes(gzip.compress(json.dumps(recorded).encode(), mtime=0))
