"""Checks for options. Each set of options is a frozen dataclass that checks itself when made."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from inspect import signature
from typing import Any, TypeVar

import numpy as np

from discrim.errors import DiscrimError, described, suggestion

# What scikit-learn and R call options and values that have another name here.
_OTHER_SPELLINGS = {
    "C": "cost",
    "class_weight": "class_weights",
    "cv": "folds",
    "data": "newdata",
    "decimal": "dec",
    "delimiter": "sep",
    "fileEncoding": "encoding",
    "na_values": "na_strings",
    "sheet_name": "sheet",
    "skiprows": "skip",
    "error_fun": "metric",
    "nboot": "repeats",
    "param_grid": "grid",
    "ranges": "grid",
    "scoring": "metric",
    "n_repeats": "permutations",
    "train_size": "train_share",
    "learning_rate": "shrinkage",
    "max_depth": "interaction_depth",
    "max_iter": "maxit",
    "min_samples_leaf": "n_minobsinnode",
    "n_components": "dimen",
    "n_estimators": "n_trees",
    "priors": "prior",
    "random_state": "seed",
    "sample_weight": "weights",
    "subsample": "bag_fraction",
    "tol": "tolerance",
    "method": "rule",
    "type": "kind",
    "gbm": "gtb",
    "glm": "logit",
    "multinom": "logit",
    "balanced": "inverse",
    "poly": "polynomial",
    "rbf": "radial",
}

# Their options that are none here, and what to do instead.
_QUIET = "Leave it out: long work shows progress on a terminal, and prints nothing else."
_PROBABILITIES = "predict gives classes, and predict_proba probabilities."
_INSTEAD = {
    "CV": "Call discrim.cross_validate(fit, 'loo'), or an lda or qda fit's leave_one_out().",
    "decision_values": "Call an svm fit's decision_function().",
    "distribution": "Leave it out: the loss is Bernoulli for two classes, multinomial for more.",
    "family": "method='logit' is the binomial family; choose its link with link=.",
    "offset": "Write it in the formula of a logit fit, as + offset(x).",
    "probability": _PROBABILITIES,
    "se_fit": "Call a logit fit's predict_with_se().",
    "test": "Leave it out: anova and drop1 always give R's 'Chisq' test, the likelihood ratio.",
    "test_size": "Give train_share=, the share of the rows that train.",
    "trace": _QUIET,
    "type": _PROBABILITIES,
    "verbose": _QUIET,
}


@dataclass(frozen=True)
class NoOptions:
    """For whatever takes no options."""


OptionSet = TypeVar("OptionSet")


def read_options(
    kind: type[OptionSet], given: Mapping[str, Any], owner: str, also: Collection[str] = ()
) -> OptionSet:
    """Make the dataclass `kind`. `also` lists the caller's own arguments, for suggestions."""
    if given:
        known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
        for name in given:
            if name not in known:
                hint = _translation(name, [*known, *also], _INSTEAD.get(name.replace(".", "_")))
                raise DiscrimError(f"{owner} has no option {name!r}. {hint}")
    return kind(**given)


def refuse_unknown(unknown: Mapping[str, Any], function: Callable[..., Any]) -> None:
    """Refuse what a function's ``**unknown`` caught, and suggest one of its own arguments."""
    if unknown:
        parameters = signature(function).parameters.values()
        own = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        read_options(NoOptions, unknown, function.__name__, own)


def _translation(theirs: object, choices: Collection[str], instead: str | None = None) -> str:
    ours = _OTHER_SPELLINGS.get(theirs) if isinstance(theirs, str) else None
    return suggestion(ours, choices) if ours in choices else instead or suggestion(theirs, choices)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise DiscrimError(f"{name} cannot be {_shown(value)}. {_translation(value, choices)}")


def check_flag(name: str, value: object) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise DiscrimError(f"{name} must be True or False, not {_shown(value)}.")


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    whole: bool = False,
) -> None:
    """Refuse anything but a finite number within the bounds. A whole number may be a float."""
    number: Any = value
    if (
        isinstance(value, int | float | np.integer | np.floating)
        and not isinstance(value, bool)
        and -math.inf < value < math.inf
        and (not whole or number == int(number))
        and (above is None or number > above)
        and (at_least is None or number >= at_least)
        and (below is None or number < below)
        and (at_most is None or number <= at_most)
    ):
        return
    bounds = {"above": above, "of at least": at_least, "below": below, "at most": at_most}
    limits = " and".join(f" {word} {at:,}" for word, at in bounds.items() if at is not None)
    raise DiscrimError(f"{name} must be a {'whole ' * whole}number{limits}, not {_shown(value)}.")


def _shown(value: object) -> str:
    text = repr(value)
    return described(value) if "\n" in text or len(text) > 200 else text
