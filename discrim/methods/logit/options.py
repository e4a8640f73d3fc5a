"""The options of a logistic regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from discrim.options import check_choice, check_flag, check_number
from discrim.solvers.links import LINKS
from discrim.solvers.newton import Control

_GLM, _MULTINOMIAL, _FIRTH = Control(1e-8, 25), Control(1e-14, 100), Control(1e-10, 500)


@dataclass(frozen=True)
class PredictOptions:
    """With two classes, the event is predicted where its probability is above `threshold`."""

    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None:
            check_number("threshold", self.threshold, at_least=0, at_most=1)


@dataclass(frozen=True)
class LogitOptions(PredictOptions):
    """See `LogitFit`."""

    link: str = "logit"
    firth: bool = False
    reference: Any = None
    epsilon: float | None = None
    maxit: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("link", self.link, LINKS)
        check_flag("firth", self.firth)
        if self.epsilon is not None:
            check_number("epsilon", self.epsilon, above=0)
        if self.maxit is not None:
            check_number("maxit", self.maxit, at_least=1, whole=True)

    def control(self, n_classes: int) -> Control:
        """When to stop, with the defaults of the iteration that these options call for."""
        default = _FIRTH if self.firth else _GLM if n_classes == 2 else _MULTINOMIAL
        return Control(self.epsilon or default.epsilon, int(self.maxit or default.maxit))
