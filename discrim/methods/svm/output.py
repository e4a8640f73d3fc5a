"""What an SVM prints, and the tables of its summary."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from discrim.report.rstyle import format_numbers
from discrim.report.summary import Section

if TYPE_CHECKING:
    from discrim.methods.svm.fit import SvmFit


def printed(fit: SvmFit) -> str:
    """e1071's layout, with gamma added, which R leaves out."""
    lines = [f"{name:>11}:  {value} " for name, value in _parameters(fit).items()]
    total = f"Number of Support Vectors:  {len(fit.support)}"
    return "\n".join(["", "Parameters:", *lines, "", total])


def sections(fit: SvmFit, full: bool) -> list[Section]:
    """The summary's tables. Nothing here calibrates probabilities unless the fit already has."""
    parameters = pd.DataFrame({"value": _parameters(fit)})
    parts = [Section("parameters", "Parameters", parameters), _support(fit)]
    if fit.kernel == "linear":
        note = "In the data's own units. A positive value of a/b is a vote for a."
        parts.append(Section("weights", "Linear decision functions", fit.linear_weights(), note))
    if full:
        machines = fit.rho.to_frame()
        if fit._options.probability:
            machines = machines.join(fit.sigmoids)
        parts.append(Section("machines", "Machines", machines))
        if len(fit.scaling):
            parts.append(Section("scaling", "Scaling of the columns", fit.scaling))
    parts.append(fit.confusion().section("confusion", "Classification of the training rows"))
    if fit._options.cross:
        parts.append(_cross(fit))
    return parts


def _parameters(fit: SvmFit) -> dict[str, str]:
    numbers = {
        name.replace("coef0", "coef.0"): format_numbers([float(value)])[0]
        for name, value in fit.parameters.items()
    }
    scheme = {"multiclass": "one against the rest"} if fit._machines.contests.against_rest else {}
    return {"SVM-Type": "C-classification", "SVM-Kernel": fit.kernel, **numbers, **scheme}


def _support(fit: SvmFit) -> Section:
    labels, expansion = fit._machines.labels, fit._machines.expansion
    costs = fit._plan.costs[0, labels]
    at_cost = np.abs(expansion.coefficients[0]).max(axis=1) >= costs[expansion.groups]
    table = pd.DataFrame(
        {
            "rows": np.bincount(fit._training.codes)[labels],
            "support_vectors": fit.n_support,
            "at_cost": np.bincount(expansion.groups[at_cost], minlength=len(labels)),
            "cost": costs,
        }
    )
    note = (
        f"{len(fit.support):,} in all. Classes are in order of first appearance. A vector at its "
        "cost is inside a margin or on the wrong side."
    )
    return Section("support", "Support vectors", table, note)


def _cross(fit: SvmFit) -> Section:
    folds = pd.RangeIndex(1, len(fit.accuracies) + 1, name="fold")
    table = pd.DataFrame({"rows": fit._cross_sizes, "accuracy": fit.accuracies}, folds)
    note = f"Total accuracy: {fit.total_accuracy:.7g}%"
    return Section("cross", f"{len(folds)}-fold cross-validation on training data", table, note)
