"""What the proofs of binomial and multinomial regression share."""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim.compat import rcode
from discrim.compat.checks import Check
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.methods.logit import LogitFit

FIRTH = 1e-6
BRGLM2 = {"type": "AS_mean", "epsilon": 1e-10, "maxit": 5000, "slowit": 0.5}
CUT_SHORT = "maxit cuts Firth's iteration short, and brglm2 takes other steps"
SEPARATED = (
    "The classes are separated, so no estimate exists and R's own coefficients depend on where it "
    "stops. Only the deviance and the probabilities are compared."
)
REFIT = """\
# A model with only some columns, made orthonormal so that their units do not matter.
design <- function(fit) model.matrix(terms(fit), model.frame(fit),
  Filter(function(coding) is.character(coding) || nrow(coding) > 1, fit$contrasts))
term <- attr(design(fit), "assign")
refit <- function(kept, model = fit) {{
  x <- design(model); varies <- attr(x, "assign") > 0
  parts <- qr(sweep(x, 2, colMeans(x) * varies * !varies[1])[, kept, drop = FALSE], tol = 1e-11)
  z <- qr.Q(parts)[, seq_len(parts$rank), drop = FALSE] * sqrt(nrow(x))
{}
}}"""


def model_call(function: str, fit: LogitFit, setup: Setup, **options: Any) -> Code:
    """The call that fits the model, with the reference class first."""
    response, training, reference = setup.response, fit._training, fit._model.order[0]
    if reference and training.proportions is None:
        levels = [training.classes.levels[code] for code in fit._model.order]
        response = rcode.call("factor", response, levels=levels)
    elif reference:
        is_table = np.asarray(training.blueprint.response(fit._analysis.table)).ndim == 2
        response = Code(f"{response}[, 2:1]" if is_table else f"I(1 - ({response}))")
    formula = f"{response} ~ {setup.predictors}"
    return setup.call(
        function, formula, weights=setup.weights, contrasts=setup.contrasts, **options
    )


def refitted_terms(fit: LogitFit, tolerance: float) -> list[Check]:
    """The deviances behind `anova` and `drop1`, where R's own functions do not apply."""
    if not fit._training.blueprint.terms or not fit._model.intercept:
        return []
    droppable = 'match(drop.scope(fit), attr(terms(fit), "term.labels"))'
    return [
        Check(
            "anova",
            "sapply(0:max(term), function(j) deviance(refit(term <= j)))",
            lambda: fit.anova()["residual_deviance"],
            tolerance,
        ),
        Check(
            "drop1",
            f"sapply({droppable}, function(j) deviance(refit(term != j)))",
            lambda: fit.drop1()["deviance"].iloc[1:],
            tolerance,
        ),
    ]


def r_squared(
    fit: LogitFit, null: str, single: str, weights: str, tolerance: float, model: str = "fit"
) -> Check:
    """`single` is the null deviance of the single trials."""
    code = (
        f"local({{\n  null <- {single}\n  gain <- {null} - deviance({model}); n <- sum({weights})\n"
        "  c(gain / null, 1 - exp(-gain / n), (1 - exp(-gain / n)) / (1 - exp(-null / n)))\n})"
    )
    return Check("pseudo R-squared", code, lambda: fit.r_squared, tolerance, scale=1)


def condition(fit: LogitFit, centred: bool = False) -> float:
    """The condition number of the columns kept, each scaled to length one."""
    x = fit._training.x[:, fit._estimate.start.basis.columns]
    if centred:
        x[:, 1:] -= x[:, 1:].mean(axis=0)
    return float(np.linalg.cond(x / np.linalg.norm(x, axis=0))) if fit.rank else 1.0
