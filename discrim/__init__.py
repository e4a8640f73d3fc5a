"""Discriminant analysis and classification with R's numbers, without R."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from discrim.errors import (
    ConvergenceWarning,
    DiscrimError,
    DiscrimWarning,
    FormulaError,
    SeparationWarning,
)

if TYPE_CHECKING:
    from discrim import compat as compat
    from discrim import data
    from discrim import estimator as estimator
    from discrim.frames.files import read
    from discrim.inference.roc import roc
    from discrim.methods.analysis import discriminate
    from discrim.methods.base import Fit
    from discrim.random import RRandom
    from discrim.studies.compare import compare
    from discrim.studies.cross_validate import cross_validate
    from discrim.studies.importance import importance
    from discrim.studies.salazar import salazar_methods, salazar_scenarios
    from discrim.studies.scenarios import Scenario
    from discrim.studies.screening import screen, screening_curve
    from discrim.studies.simulate import simulate
    from discrim.studies.splits import split
    from discrim.studies.stepwise import stepwise
    from discrim.studies.tune import tune

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "DiscrimError",
    "DiscrimWarning",
    "Fit",
    "FormulaError",
    "RRandom",
    "Scenario",
    "SeparationWarning",
    "compare",
    "cross_validate",
    "data",
    "discriminate",
    "importance",
    "read",
    "roc",
    "salazar_methods",
    "salazar_scenarios",
    "screen",
    "screening_curve",
    "simulate",
    "split",
    "stepwise",
    "tune",
]

# Each name is imported on first use, so a script pays only for what it calls.
_HOMES = {
    "Fit": "methods.base",
    "RRandom": "random",
    "Scenario": "studies.scenarios",
    "compare": "studies.compare",
    "cross_validate": "studies.cross_validate",
    "discriminate": "methods.analysis",
    "importance": "studies.importance",
    "read": "frames.files",
    "roc": "inference.roc",
    "salazar_methods": "studies.salazar",
    "salazar_scenarios": "studies.salazar",
    "screen": "studies.screening",
    "screening_curve": "studies.screening",
    "simulate": "studies.simulate",
    "split": "studies.splits",
    "stepwise": "studies.stepwise",
    "tune": "studies.tune",
}
_SUBMODULES = ("compat", "data", "estimator")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"discrim.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'discrim' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"discrim.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *_SUBMODULES, "__version__"})
