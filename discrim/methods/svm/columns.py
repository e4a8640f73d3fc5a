"""The columns that an SVM sees: constant ones left out, and numbers scaled as e1071 scales them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.arrays import Floats, Mask
from discrim.errors import DiscrimError, listed
from discrim.formula.blueprint import Blueprint
from discrim.formula.layout import Term
from discrim.methods.degeneracy import columns_are, constant_columns, warn_of_constant
from discrim.methods.training import Training
from discrim.solvers.svm.scaling import mean_and_sd


@dataclass(frozen=True, eq=False)
class Columns:
    """Which of the design's columns are `kept`, and for each of those how it is scaled."""

    kept: Mask
    scaled: Mask
    center: Floats
    spread: Floats

    def __len__(self) -> int:
        return len(self.scaled)

    def of(self, x: Floats) -> Floats:
        """Rows of the design as the solver takes them."""
        with np.errstate(over="ignore"):  # the solver says so, if it matters
            z = np.subtract(x if self.kept.all() else x[:, self.kept], self.center, order="C")
            z /= self.spread
        return z


def learn_columns(training: Training, scale: Any) -> Columns:
    """Choose and measure the columns. A level without rows keeps its column, as in R."""
    blueprint = training.blueprint
    of_factor, scaled = np.zeros((2, training.x.shape[1]), dtype=bool)
    for term, wanted in zip(blueprint.terms, _flags_by_term(blueprint, scale), strict=True):
        if is_factor(blueprint, term):
            of_factor[term.columns] = True
        else:
            scaled[term.columns] = wanted
    constant = constant_columns(training.x)
    kept = ~constant | (of_factor & ~constant.all())
    if not (kept.all() and kept.any()):
        warn_of_constant(blueprint.columns, ~kept)
    mean, sd = mean_and_sd(training.x)
    unusable = scaled & kept & ~((sd > 1e-150) & (sd < 1e150))
    if unusable.any():
        raise DiscrimError(
            f"{columns_are(blueprint.columns, unusable)} too large or too small to be squared. "
            "Change the units."
        )
    center, spread = np.where(scaled, mean, 0.0), np.where(scaled, sd, 1.0)
    return Columns(kept, scaled[kept], center[kept], spread[kept])


def is_factor(blueprint: Blueprint, term: Term) -> bool:
    """Whether a term is a factor's main effect, whose columns are never scaled."""
    return len(term.variables) == 1 and len(blueprint.variables[term.label].levels or ()) > 1


def _flags_by_term(blueprint: Blueprint, scale: Any) -> tuple[bool, ...]:
    if not isinstance(scale, tuple):
        return (scale,) * len(blueprint.terms)
    if len(scale) != len(blueprint.terms):
        raise DiscrimError(
            f"scale has {len(scale)} values. Give True, False, or one for each term of the "
            f"formula: {listed(term.label for term in blueprint.terms)}."
        )
    return scale
