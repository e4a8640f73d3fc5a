"""The prior probabilities and misclassification costs that Bayes' rule needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, dimensions
from discrim.errors import DiscrimError, listed
from discrim.methods.classes import Classes
from discrim.options import check_choice


def read_prior(given: Any, classes: Classes, default: Floats) -> Floats:
    """Probabilities by name or in level order, or "equal"."""
    if given is None:
        return default
    if isinstance(given, str):
        check_choice("prior", given, ("equal",))
        return np.full(len(classes), 1 / len(classes))
    total = (classes.whole or classes).numbers(given, "prior").sum()
    if round(total, 5) != 1:
        raise DiscrimError(f"prior must sum to 1, not {total:.7g}. Divide it by its sum.")
    prior = classes.numbers(given, "prior")
    if not prior.any():
        raise DiscrimError(f"prior is 0 for {listed(classes.levels)}, the only classes with rows.")
    return prior if abs(prior.sum() - 1) < 1e-12 else prior / prior.sum()


def read_costs(given: Any, classes: Classes) -> Floats | None:
    """A matrix of actual by predicted classes, from one or from a number for each actual class."""
    if given is None:
        return None
    whole = classes.whole or classes
    if isinstance(given, pd.DataFrame):
        given = dict(given.iterrows())
    if isinstance(given, Mapping | pd.Series):
        by_code = {whole.position(label, "costs"): row for label, row in given.items()}
        rows = [by_code.get(code, 1) for code in range(len(whole))]
    else:
        rows = list(given) if dimensions(given) else []
    if len(rows) != len(whole):
        raise DiscrimError(
            f"costs needs a number, or a row of numbers, for each actual class: "
            f"{listed(whole.levels)}, by name or in that order."
        )
    costs = np.array([_cost_row(row, code, whole) for code, row in enumerate(rows)])
    if not costs.any():
        raise DiscrimError("costs are all 0, so no decision is better than another.")
    return costs[np.ix_(classes.places, classes.places)]


def _cost_row(given: Any, actual: int, classes: Classes) -> Floats:
    option = f"costs of actual {classes.levels[actual]!r}"
    mistakes = np.arange(len(classes)) != actual
    if isinstance(given, Mapping | pd.Series):
        row = classes.numbers({classes.labels[actual]: 0, **dict(given)}, option, default=1)
    elif dimensions(given) == 0:
        row = classes.numbers([given] * len(classes), option) * mistakes
    else:
        row = classes.numbers(given, option)
    if row[actual]:
        raise DiscrimError(
            f"costs gives {row[actual]:g} for classifying {classes.levels[actual]!r} correctly. "
            "Put 0 on the diagonal: rows are actual classes, and columns predicted ones."
        )
    return row
