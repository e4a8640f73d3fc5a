"""Checks for options. Each set of options is a frozen dataclass that checks itself when made."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from discrim.errors import DiscrimError, suggestion

# What scikit-learn and R call things that have another name here.
_OTHER_SPELLINGS = {
    "C": "cost",
    "CV": "leave_one_out",
    "class_weight": "class_weights",
    "cv": "folds",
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
                choices = [*known, *also]
                ours = _OTHER_SPELLINGS.get(name)
                hint = suggestion(ours if ours in choices else name, choices)
                raise DiscrimError(f"{owner} has no option {name!r}. {hint}")
    return kind(**given)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise DiscrimError(f"{name} cannot be {value!r}. {suggestion(value, choices)}")


def check_flag(name: str, value: object) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise DiscrimError(f"{name} must be True or False, not {value!r}.")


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
    raise DiscrimError(f"{name} must be a {'whole ' * whole}number{limits}, not {value!r}.")
