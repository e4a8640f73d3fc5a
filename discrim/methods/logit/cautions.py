"""What the reader of a logistic regression should be told: aliasing, separation, convergence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.arrays import Ints
from discrim.errors import ConvergenceWarning, SeparationWarning, listed, warn
from discrim.formula.blueprint import Blueprint
from discrim.methods.degeneracy import columns_are
from discrim.methods.logit.model import Estimate, LogitModel
from discrim.solvers.separation import find_separation, separating_alone


@dataclass(frozen=True)
class Separation:
    """How the predictors separate the classes.

    `kind` is "complete" or "quasi-complete". `coefficients` names the columns that have no finite
    estimate, and `terms` their terms; but if some terms separate two classes completely on their
    own, `terms` names just those.
    """

    kind: str
    terms: tuple[str, ...]
    coefficients: tuple[str, ...]


def check_fit(
    model: LogitModel, estimate: Estimate, blueprint: Blueprint
) -> tuple[Separation | None, Ints]:
    """Give the warnings. Returns the separation, and the positions of the infinite coefficients."""
    kept, names = estimate.start.basis.columns, blueprint.columns
    interpolates = len(kept) == model.n_rows and len(names) > len(kept)
    if interpolates:
        warn(
            f"The model has more columns ({len(names):,}) than rows ({model.n_rows:,}), so it "
            "interpolates the data and the coefficients left over are NA. Its "
            "perfect fit says nothing about new rows. Use fewer terms, or method='rda' or 'svm'."
        )
    elif len(kept) < len(names):
        aliased = ~np.isin(np.arange(len(names)), kept)
        warn(
            f"{columns_are(names, aliased)} aliased (constant, or collinear with earlier columns), "
            "and so left out of the fit with NA for a coefficient. Remove what is redundant from "
            "the formula."
        )
    separation, infinite = _separation(model, estimate, blueprint)
    if separation and not interpolates:
        warn(_described(separation), SeparationWarning)
    if not separation and not estimate.solution.converged:
        warn(
            f"The fit had not converged when it stopped at iteration "
            f"{estimate.solution.iterations}. Raise maxit.",
            ConvergenceWarning,
        )
    return separation, infinite


def _separation(
    model: LogitModel, estimate: Estimate, blueprint: Blueprint
) -> tuple[Separation | None, Ints]:
    start, n_classes = estimate.start, len(model.order)
    found = None
    if not model.options.firth:
        least = model.link.least_residual
        found = find_separation(model.source, start, estimate.solution, n_classes, least)
    if found is None:
        return None, np.empty(0, np.intp)
    infinite = culprits = start.basis.columns[found.infinite.any(axis=0)]
    if found.complete and n_classes == 2 and model.intercept and model.totals.all():
        alone = separating_alone(model.source, start.basis)
        culprits = start.basis.columns[alone] if alone.any() else culprits
    terms = dict.fromkeys(blueprint.assign[culprits].tolist())
    separation = Separation(
        "complete" if found.complete else "quasi-complete",
        tuple(blueprint.terms[term - 1].label for term in terms if term),
        tuple(blueprint.columns[column] for column in infinite),
    )
    return separation, np.flatnonzero(found.infinite)


def _described(separation: Separation) -> str:
    which = listed(separation.coefficients, 4) if separation.kind != "complete" else "any term"
    return (
        f"{separation.kind.capitalize()} separation of the classes by "
        f"{listed(separation.terms) or 'the intercept'}: no finite estimate exists for {which}. "
        "The values and standard errors shown only mark where the iteration stopped. Use "
        "firth=True for finite estimates."
    )
