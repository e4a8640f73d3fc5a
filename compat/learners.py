"""How R repeats the fits inside a search. Where it cannot, a `DiscrimError` gives the reason."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.compat import rcode
from discrim.compat.classical import defeats_t, needs_rescaling
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.methods.degeneracy import constant_columns
from discrim.methods.priors import read_prior
from discrim.methods.qda import QdaFit
from discrim.methods.training import Training
from discrim.studies.tune import Tuning

_E1071_KERNELS = ("linear", "polynomial", "radial", "sigmoid")
_E1071_RANGES = {"kernel", "cost", "gamma", "degree", "coef0", "tolerance", "shrinking"}
# Large weights make glm start far out, where its iteration can run away.
_STEADY_GLM = """(function(m) {
            again <- update(m, mustart = rep(0.5, nrow(pool)))
            if (deviance(again) < 0.999 * deviance(m)) again else m
        })"""


class Learner(NamedTuple):
    """A method's part in the R script of a search.

    `scores` gives an expression for each setting, which fits some rows of the frame `pool` and
    scores the frame `test`: a column a class, and the largest wins. `fixed` gives the other
    arguments of ``tune``, for a method that it can run by name.
    """

    scores: Callable[[Tuning, Setup, Code], list[str]]
    fixed: Callable[[Tuning], dict[str, Any]] | None = None


def _svm_settings(tuning: Tuning) -> list[dict[str, Any]]:
    from discrim.compat.svm import svm_arguments
    from discrim.methods.svm.columns import is_factor

    fit: Any = tuning.best_fit
    settings, blueprint = tuning._trials.settings, fit._training.blueprint
    if any(each.kernel not in _E1071_KERNELS or each.against_rest for each in settings):
        raise DiscrimError("e1071 lacks a kernel or a multiclass rule of the grid")
    if blueprint.contrasts:
        raise DiscrimError("R's predict forgets an SVM's contrasts")
    if tuning.metric == "log_loss":
        raise DiscrimError("inside the splits, an SVM's calibration does not use R's stream")
    scaled = np.array([not is_factor(blueprint, term) for term in blueprint.terms])
    weighted = any(each.class_weights is not None for each in settings)
    _require_in_every_split(tuning, scaled[blueprint.assign - 1], every_class=weighted)
    return [svm_arguments(fit.noting(_options=each)) for each in settings]


def _svm_scores(tuning: Tuning, setup: Setup, rows: Code) -> list[str]:
    models = (
        rcode.call("svm", setup.formula, data=Code("pool"), subset=rows, **arguments)
        for arguments in _svm_settings(tuning)
    )
    identity = f"diag({len(tuning.best_fit.classes)})"
    return [f"{identity}[predict({model}, test), , drop = FALSE]" for model in models]


def _svm_fixed(tuning: Tuning) -> dict[str, Any]:
    grid = tuning._trials.grid
    if not set(grid) <= _E1071_RANGES or any(None in values for values in grid.values()):
        raise DiscrimError("the grid is not one of plain values")
    return {name: value for name, value in _svm_settings(tuning)[0].items() if name not in grid}


def _mass_scores(tuning: Tuning, setup: Setup, rows: Code) -> list[str]:
    fit: Any = tuning.best_fit
    training, settings = fit._training, tuning._trials.settings
    weights = training.weights
    if any(each.estimator == "mcd" or each.costs is not None for each in settings):
        raise DiscrimError("MASS has no costs, and no estimator 'mcd'")
    if weights is not None and (weights % 1).any():
        raise DiscrimError("MASS has no weights, and these cannot be had by repeating rows")
    _require_in_every_split(tuning, training.blueprint.assign > 0)
    _require_the_same_rank(tuning)
    if any(each.estimator == "t" for each in settings) and defeats_t(fit):
        raise DiscrimError("MASS's t estimator breaks down on these columns")
    if any("constant within" in warning for warning in tuning.warnings):
        raise DiscrimError("a column is constant within the classes of a split, where MASS stops")
    if needs_rescaling(fit):
        raise DiscrimError("MASS's answer depends on the units of these columns")
    if isinstance(fit, QdaFit) and _singular_within_a_class(tuning):
        raise DiscrimError("a class's covariance is singular in a split, where qda stops")
    models = (
        partial(
            rcode.call,
            tuning.best_fit.method,
            subset=rows if weights is None else Code(f"rep({rows}, {setup.weights}[{rows}])"),
            prior=read_prior(each.prior, training.classes, np.empty(0)).tolist() or None,
            method=None if each.unbiased else each.estimator,
            nu=each.nu,
            tol=None if each.tol == type(each).tol else each.tol,
        )
        for each in settings
    )
    if setup.contrasts:  # MASS's predict forgets them, unless it is given the design matrix
        frame = rcode.call("model.frame", setup.formula, Code("pool"), na_action=Code("na.pass"))
        x = rcode.call("model.matrix", setup.formula, frame, setup.contrasts)
        design = f'x <- {x}; x <- x[, attr(x, "assign") > 0, drop = FALSE]'
        by_matrix = (model(Code("x"), Code("actual")) for model in models)
        return [f"{{{design}; predict({m}, x[j, , drop = FALSE])$posterior}}" for m in by_matrix]
    by_formula = (model(setup.formula, data=Code("pool")) for model in models)
    return [f"predict({model}, test)$posterior" for model in by_formula]


def _singular_within_a_class(tuning: Tuning) -> bool:
    training = tuning.best_fit._training
    z = training.x / training.x.std(axis=0)
    groups = (
        z[split.train[training.codes[split.train] == code]]
        for split in tuning._trials.splits
        for code in range(len(training.classes))
    )
    return any(np.linalg.matrix_rank(x - x.mean(axis=0), 1e-7) < z.shape[1] for x in groups)


def _glm_scores(tuning: Tuning, setup: Setup, rows: Code) -> list[str]:
    training, settings = tuning.best_fit._training, tuning._trials.settings
    if len(training.classes) > 2 or training.proportions is not None:
        raise DiscrimError("only a logit of two classes of single rows is repeated in the splits")
    if any(each.firth or each.reference is not None for each in settings):
        raise DiscrimError("glm has no firth or reference")
    _require_in_every_split(tuning, training.blueprint.assign > 0)
    _require_the_same_rank(tuning)
    scores = []
    for each in settings:
        model = rcode.call(
            "glm",
            setup.formula,
            family=rcode.call("binomial", each.link),
            data=Code("pool"),
            subset=rows,
            weights=setup.weights,
            epsilon=each.epsilon,
            maxit=each.maxit,
        )
        if setup.weights:
            model = rcode.call(_STEADY_GLM, model)
        cut = None if tuning.metric == "log_loss" else each.threshold
        other = "1 - event" if cut is None else rcode.literal(cut)
        scores.append(f'{{event <- predict({model}, test, "response"); cbind({other}, event)}}')
    return scores


def _require_in_every_split(tuning: Tuning, varying: Mask, every_class: bool = True) -> None:
    """Where a training sample lacks something, R stops or changes the model, and we do neither."""
    training, trials = tuning.best_fit._training, tuning._trials
    if trials.failures:
        raise DiscrimError("R stops at a setting that fails")
    for split in trials.splits:
        if (constant_columns(_counted_rows(training, split.train)) & varying).any():
            raise DiscrimError("a column is constant in a split: R stops, or scales no column")
        if every_class and len(np.unique(training.codes[split.train])) < len(training.classes):
            raise DiscrimError("a split lacks a class, which R does not allow for")


def _require_the_same_rank(tuning: Tuning) -> None:
    training = tuning.best_fit._training
    spreads = training.x.std(axis=0)

    def rank(rows: Ints) -> int:
        z = _counted_rows(training, rows) / np.where(spreads > 0, spreads, 1)
        return int(np.linalg.matrix_rank(z - z.mean(axis=0), 1e-7))

    whole = rank(np.arange(len(training)))
    if any(rank(split.train) < whole for split in tuning._trials.splits):
        raise DiscrimError("a split lacks a level or a direction, so R stops or codes it anew")


def _counted_rows(training: Training, rows: Ints) -> Floats:
    return training.x[rows if training.weights is None else rows[training.weights[rows] > 0]]


LEARNERS = {
    "lda": Learner(_mass_scores),
    "logit": Learner(_glm_scores),
    "qda": Learner(_mass_scores),
    "svm": Learner(_svm_scores, _svm_fixed),
}
