"""A support vector machine in R: e1071's `svm`, or kernlab's `ksvm` for the kernels it lacks."""

from __future__ import annotations

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from discrim.compat import rcode
from discrim.compat.checks import DESIGN, Check, Proof
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.methods.svm import SvmFit
from discrim.methods.svm.columns import is_factor
from discrim.solvers.svm.gram import EXPANSION_LIMIT

_TOLERANCE = 1e-8
_DESIGN_TOLERANCE = 1e-9
_KERNLAB_SLACK = 10  # times the tolerance, which bounds the gap in the scores and not in f itself
_KERNLAB_KERNELS = {"laplace": "laplacedot", "anova": "anovadot"}
_SAME_IN_R = (
    "kernel",
    "cost",
    "gamma",
    "degree",
    "coef0",
    "cross",
    "tolerance",
    "shrinking",
    "scale",
    "probability",
)


def proof(fit: SvmFit, setup: Setup) -> Proof:
    """The R lines and the checks for a fit."""
    if fit.kernel in _KERNLAB_KERNELS or fit._machines.contests.against_rest:
        return _design(fit, setup) + _machine_by_machine(fit) + _computed_columns(fit, setup)
    arguments, notes = svm_arguments(fit), []
    relearns = setup.relearns and (setup.rows or fit.n_dropped)
    if setup.contrasts:
        notes.append("R's predict forgets an SVM's contrasts, so R is given the design matrix.")
    if fit._columns.kept.all() and not (relearns or setup.contrasts or setup.lone_levels):
        before, rows = Proof(), Code(f"data[{setup.used_rows()}, , drop = FALSE]")
        call = setup.call("svm", **arguments)
        if _has_quoted_factor(fit):
            notes.append("A factor is not scaled, though R scales one whose name needs backticks.")
    else:
        before, rows = _design(fit, setup), Code("x")
        call = rcode.call("svm", rows, Code("y"), **{**arguments, "scale": fit._columns.scaled})
    seeding, options = rcode.seeding(fit._stream), fit._options
    lines = [*[seeding] * bool(options.probability or options.cross), f"fit <- {call}"]
    if not options.probability:
        lines += [seeding, "calibrated <- " + call.removesuffix(")") + ", probability = TRUE)"]
    checks = _checks(fit, "fit" if options.probability else "calibrated", rows)
    model = Proof(["e1071"], lines, checks, notes).doubting(_lost_digits(fit))
    return before + model + _computed_columns(fit, setup)


def _lost_digits(fit: SvmFit) -> str:
    longest = (fit._columns.of(fit._training.x) ** 2).sum(axis=1).max()
    if fit.kernel == "radial" and fit.parameters["gamma"] * longest >= EXPANSION_LIMIT:
        return "this far from zero R's radial kernel has lost its digits, and ours has not"
    return ""


def _computed_columns(fit: SvmFit, setup: Setup) -> Proof:
    """The check of a design whose last bits depend on the maths library."""
    variables = fit._training.blueprint.variables.values()
    if not (setup.contrasts or any(v.ordered or v.node.kind != "name" for v in variables)):
        return Proof()
    r = "local({\n" + "".join(f"  {line}\n" for line in _matrix_lines(setup)) + "})"
    return Proof(
        checks=[
            Check(DESIGN, r, lambda: fit._training.x, _DESIGN_TOLERANCE, by_column=True, scale=1e-3)
        ]
    )


def _matrix_lines(setup: Setup) -> list[str]:
    return [
        *setup.frame("frame", drop_unused_levels=None),
        'model <- terms(frame); attr(model, "intercept") <- 0',
        "x <- " + rcode.call("model.matrix", Code("model"), Code("frame")),
    ]


def svm_arguments(fit: SvmFit) -> dict[str, Any]:
    """The arguments of `svm` with a formula, where they are not R's defaults."""
    options, blueprint = fit._options, fit._training.blueprint
    arguments = {
        field.name: getattr(options, field.name)
        for field in fields(options)
        if field.name in _SAME_IN_R and getattr(options, field.name) != field.default
    }
    if options.scale and _has_quoted_factor(fit):
        flags = np.broadcast_to(options.scale, len(blueprint.terms))
        arguments["scale"] = flags & [not is_factor(blueprint, term) for term in blueprint.terms]
    if isinstance(options.class_weights, str):
        arguments["class_weights"] = options.class_weights
    elif options.class_weights is not None:
        weights = options.weights_of_classes(fit._training).tolist()
        arguments["class_weights"] = dict(zip(fit._training.classes.levels, weights, strict=True))
    return arguments


def _has_quoted_factor(fit: SvmFit) -> bool:
    blueprint = fit._training.blueprint
    return any(is_factor(blueprint, term) and term.label[0] == "`" for term in blueprint.terms)


def _design(fit: SvmFit, setup: Setup) -> Proof:
    """R's own `x` and `y`, for what `svm` cannot do from a formula."""
    lines = [*_matrix_lines(setup), "y <- model.response(frame)"]
    if fit._columns.kept.all():
        return Proof(lines=lines)
    constant = rcode.positions(np.flatnonzero(~fit._columns.kept))
    lines.append(f"x <- x[, -({constant}), drop = FALSE]")
    note = "Constant columns are left out. With one in, R would scale no column at all."
    return Proof(lines=lines, notes=[note])


def _checks(fit: SvmFit, calibrated: str, rows: Code) -> list[Check]:
    shares = f'attr(predict({calibrated}, {rows}, probability = TRUE), "probabilities")'
    checks = [
        Check("support vectors", "fit$index", lambda: fit.support + 1),
        Check("support vectors by class", "fit$nSV", lambda: fit.n_support),
        Check("dual coefficients", "fit$coefs", lambda: fit.dual_coefficients, _TOLERANCE),
        Check("rho", "fit$rho", lambda: fit.rho, _TOLERANCE, scale=1),
        Check(
            "decision values", "fit$decision.values", fit.decision_function, _TOLERANCE, names=(1,)
        ),
        Check("predicted classes", "fitted(fit)", fit.predict),
        Check(
            "probabilities",
            f"{shares}[, order({calibrated}$labels)]",
            fit.predict_proba,
            _TOLERANCE,
            names=(1,),
        ),
    ]
    if fit.kernel == "linear" and len(fit.classes) == 2:
        weights = partial(fit.linear_weights, scaled=True)
        checks.append(Check("scaled weights", "coef(fit)", weights, _TOLERANCE))
    if fit._options.cross:
        checks += [
            Check("fold accuracies", "fit$accuracies", lambda: fit.accuracies, _TOLERANCE),
            Check("total accuracy", "fit$tot.accuracy", lambda: fit.total_accuracy, _TOLERANCE),
        ]
    return checks


def _machine_by_machine(fit: SvmFit) -> Proof:
    """What e1071 does not offer, put together from binary fits to the scaled design."""
    options, against_rest = fit._options, fit._machines.contests.against_rest
    weights = options.weights_of_classes(fit._training)
    lines = [
        f"scaled <- {rcode.literal(fit._columns.scaled)}",
        "x[, scaled] <- scale(x[, scaled])",
        f"cost <- {rcode.literal(options.cost * weights)}",
        "y <- as.integer(droplevels(y)); ranked <- unique(y)",
        "rows_of <- function(classes) unlist(lapply(classes, function(class) which(y == class)))",
        "machine <- function(a, b) {",
        "  rows <- rows_of(c(a, b)); side <- factor(y[rows] == a, c(FALSE, TRUE))",
        '  bounds <- c("FALSE" = cost[b[1]], "TRUE" = cost[a])',
        *(f"  {line}" for line in _binary_values(fit)),
        "}",
        "values <- sapply(ranked, function(a) machine(a, setdiff(ranked, a)))"
        if against_rest
        else "values <- apply(combn(ranked, 2), 2, function(pair) machine(pair[1], pair[2]))",
    ]

    def values() -> Any:
        if against_rest and np.ptp(weights):
            raise DiscrimError("R cannot weight the classes within 'the rest' differently")
        return fit.decision_function()

    in_kernlab = fit.kernel in _KERNLAB_KERNELS
    tolerance = _KERNLAB_SLACK * max(options.tolerance, 1e-5) if in_kernlab else _TOLERANCE
    checks = [
        Check("scaled design", "x", lambda: fit._columns.of(fit._training.x), _TOLERANCE),
        Check("decision values", "values", values, tolerance, scale=1),
    ]
    note = (
        "e1071 has no such kernel. kernlab's solver takes other steps, so decision values agree "
        "only to a few times the tolerance."
        if in_kernlab
        else "e1071 has no one-against-the-rest, so the script fits each machine by itself."
    )
    return Proof(["kernlab" if in_kernlab else "e1071"], lines, checks, [note])


def _binary_values(fit: SvmFit) -> list[str]:
    """R code for one machine's decision values on all the rows, positive for `side` TRUE."""
    options, parameters = fit._options, fit._options.kernel_parameters(len(fit._columns))
    side, bounds = Code("side"), Code("bounds")
    if fit.kernel in _KERNLAB_KERNELS:
        # Beyond degree 1, ksvm is right only with a kernel matrix and without shrinking.
        gamma = parameters.pop("gamma")
        values = f"kernelMatrix({rcode.call(_KERNLAB_KERNELS[fit.kernel], gamma, **parameters)}, x)"
        if fit.kernel == "laplace" and options.scale is not True:
            # Far from zero, kernlab's squared distances round to below zero.
            values = f"exp(-{rcode.literal(gamma)} * as.matrix(dist(x)))"
        matrix = Code("as.kernelMatrix(k[rows, ])")
        model = rcode.call("ksvm", matrix, side, class_weights=bounds, tol=1e-6, shrinking=False)
        return [
            f"k <- {values}[, rows]",
            f"model <- {model}",
            "drop(k[, alphaindex(model)[[1]]] %*% coef(model)[[1]]) - kernlab::b(model)",
        ]
    solver = {"tolerance": options.tolerance, "shrinking": options.shrinking}
    arguments = {"kernel": fit.kernel, **parameters, "class_weights": bounds, **solver}
    model = rcode.call("svm", Code("x[rows, , drop = FALSE]"), side, scale=False, **arguments)
    return [
        f"model <- {model}",
        'drop(attr(predict(model, x, decision.values = TRUE), "decision.values"))',
    ]
