"""The options of an SVM, and the solver's plan for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.arrays import Floats, dimensions
from discrim.errors import DiscrimError
from discrim.methods.training import Training
from discrim.options import check_choice, check_flag, check_number
from discrim.solvers.svm.batch import Plan
from discrim.solvers.svm.kernels import KERNELS, SETTING

KERNEL_PARAMETERS = {
    "linear": (),
    "polynomial": ("degree", "gamma", "coef0"),
    "radial": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "laplace": ("gamma",),
    "anova": ("degree", "gamma"),
}
_LARGEST_COST = 1e100  # beyond it, the solver's own sums could overflow


@dataclass(frozen=True)
class SvmOptions:
    """The arguments of ``e1071::svm``, and `multiclass`. `SvmFit` describes them."""

    kernel: str = "radial"
    cost: float = 1.0
    gamma: float | None = None
    degree: int | None = None
    coef0: float = 0.0
    scale: Any = True
    class_weights: Any = None
    probability: bool = False
    cross: int = 0
    multiclass: str = "ovo"
    tolerance: float = 1e-3
    shrinking: bool = True
    cache_size: float = 256.0
    type: str = "C-classification"

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("multiclass", self.multiclass, ("ovo", "ovr"))
        check_choice("type", self.type, ("C-classification",))
        check_number("cost", self.cost, above=0, below=_LARGEST_COST)
        if self.gamma is not None:
            check_number("gamma", self.gamma, at_least=0)
        if self.degree is not None:
            check_number("degree", self.degree, at_least=1, at_most=1000, whole=True)
        check_number("coef0", self.coef0)
        check_number("tolerance", self.tolerance, above=0, at_most=2)
        check_number("cache_size", self.cache_size, above=0)
        check_number("cross", self.cross, at_least=0, whole=True)
        if self.cross == 1:
            raise DiscrimError("cross cannot be 1. Give at least 2 folds, or 0 for none.")
        check_flag("probability", self.probability)
        check_flag("shrinking", self.shrinking)
        if isinstance(self.class_weights, str):
            check_choice("class_weights", self.class_weights, ("inverse",))
        by_term = self.scale is not True and dimensions(self.scale) == 1
        for flag in self.scale if by_term else [self.scale]:
            check_flag("scale", flag)
        if by_term:
            object.__setattr__(self, "scale", tuple(map(bool, self.scale)))

    @property
    def against_rest(self) -> bool:
        """Whether each class is set against all the others."""
        return self.multiclass == "ovr"

    def kernel_numbers(self, n_columns: int) -> tuple[int, float, float, int]:
        """The solver's kernel, gamma, coef0 and degree, with 0 for those that are not used."""
        used = KERNEL_PARAMETERS[self.kernel]
        gamma = 1 / n_columns if self.gamma is None else self.gamma
        degree = self.degree or (1 if self.kernel == "anova" else 3)
        return (
            KERNELS.index(self.kernel),
            float(gamma) if "gamma" in used else 0.0,
            float(self.coef0) if "coef0" in used else 0.0,
            int(degree) if "degree" in used else 0,
        )

    def kernel_parameters(self, n_columns: int) -> dict[str, Any]:
        """Those that the kernel uses, with their defaults filled in."""
        _, gamma, coef0, degree = self.kernel_numbers(n_columns)
        values = {"gamma": gamma, "coef0": coef0, "degree": degree}
        return {name: values[name] for name in KERNEL_PARAMETERS[self.kernel]}

    def weights_of_classes(self, training: Training) -> Floats:
        """What the cost is multiplied by, for each class."""
        if self.class_weights is None:
            return np.ones(len(training.classes))
        if isinstance(self.class_weights, str):
            return 1 / np.bincount(training.codes)
        weights = training.classes.numbers(self.class_weights, "class_weights", default=1)
        for level, weight in zip(training.classes.levels, weights.tolist(), strict=True):
            name = f"class_weights for {level!r}"
            check_number(name, weight, above=0)
            check_number(f"cost times {name}", weight * self.cost, above=0, below=_LARGEST_COST)
        return weights


def make_plan(
    training: Training, n_columns: int, settings: Sequence[SvmOptions]
) -> tuple[Plan, list[int]]:
    """A plan in which equal kernels are neighbours, and which of `settings` each entry is."""
    kernels = [options.kernel_numbers(n_columns) for options in settings]
    order = sorted(range(len(settings)), key=kernels.__getitem__)
    families = {kernel: family for family, kernel in enumerate(sorted(set(kernels)))}
    records, costs = [], np.empty((len(settings), len(training.classes)))
    for place, at in enumerate(order):
        options = settings[at]
        records.append((families[kernels[at]], *kernels[at], options.tolerance, options.shrinking))
        costs[place] = options.cost
        if options.class_weights is not None:
            costs[place] *= options.weights_of_classes(training)
    cache_bytes = int(min(options.cache_size for options in settings) * 2**20)
    return Plan(np.array(records, SETTING), costs, cache_bytes, settings[0].against_rest), order


def default_grid(kernel: str, variances: Floats) -> dict[str, list[Any]]:
    """Settings around the kernel's natural width, for columns with these variances."""
    spread = float(variances.sum())

    def gammas(unit: float, *multiples: float) -> list[float]:
        return [float(f"{multiple / unit:.2g}") for multiple in multiples]

    costs = [0.1, 1, 10, 100]
    grids: dict[str, dict[str, list[Any]]] = {
        "linear": {"cost": [0.001, 0.01, 0.1, 1, 10]},
        "polynomial": {
            "degree": [2, 3],
            "gamma": gammas(spread, 1),
            "coef0": [0, 1],
            "cost": costs[:3],
        },
        "radial": {"gamma": gammas(spread, 1 / 16, 1 / 4, 1, 4), "cost": costs},
        "sigmoid": {"gamma": gammas(spread, 1 / 16, 1 / 4, 1), "cost": costs},
        "laplace": {"gamma": gammas(spread**0.5, 1 / 8, 1 / 2, 2), "cost": costs},
        "anova": {"gamma": gammas(spread / len(variances), 1 / 8, 1 / 2, 2), "cost": costs[:3]},
    }
    return grids[kernel]
