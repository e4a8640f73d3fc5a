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
    from discrim import data
    from discrim.methods.analysis import discriminate
    from discrim.methods.base import Fit
    from discrim.random import RRandom

__version__ = "0.1.0"

# Each name is imported on first use, so a script pays only for what it calls.
_HOMES = {
    "Fit": "methods.base",
    "RRandom": "random",
    "Scenario": "studies.scenarios",
    "compare": "studies.compare",
    "cross_validate": "studies.cross_validate",
    "discriminate": "methods.analysis",
    "importance": "studies.importance",
    "screen": "studies.screening",
    "screening_curve": "studies.screening",
    "salazar_methods": "studies.salazar",
    "salazar_scenarios": "studies.salazar",
    "read": "frames.files",
    "roc": "inference.roc",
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
