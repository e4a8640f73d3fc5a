"""Links for a binomial response, held away from 0 and 1 at the same points as in R."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from discrim.arrays import Floats

EPS = float(np.finfo(np.float64).eps)
LOGIT_LIMIT = 30
_PROBIT_LIMIT = -float(special.ndtri(EPS))
_CAUCHIT_LIMIT = 1 / (np.pi * EPS)


class Link(NamedTuple):
    """A link function and what the solvers need to know about it.

    `inverse` gives the probability and its slope, and `bend` the second derivative over the
    first. No working residual of a 0/1 outcome is smaller than `least_residual`.
    """

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], tuple[Floats, Floats]]
    bend: Callable[[Floats], Floats]
    least_residual: float


def _logit(mu: Floats) -> Floats:
    return np.log(mu / (1 - mu))


def _logit_inverse(eta: Floats) -> tuple[Floats, Floats]:
    beyond = np.abs(eta) > LOGIT_LIMIT
    if np.count_nonzero(beyond):
        eta = np.where(beyond, np.copysign(np.log(EPS), eta), eta)
    odds = np.exp(eta)
    total = odds + 1
    mu = odds / total
    return mu, mu / total


def _logit_bend(eta: Floats) -> Floats:
    return -np.tanh(eta / 2)


def _probit_inverse(eta: Floats) -> tuple[Floats, Floats]:
    density = np.exp(-0.5 * eta * eta) / np.sqrt(2 * np.pi)
    return special.ndtr(eta.clip(-_PROBIT_LIMIT, _PROBIT_LIMIT)), np.maximum(density, EPS)


def _cloglog(mu: Floats) -> Floats:
    return np.log(-np.log(1 - mu))


def _cloglog_inverse(eta: Floats) -> tuple[Floats, Floats]:
    rate = np.exp(np.minimum(eta, 700))
    return (-np.expm1(-rate)).clip(EPS, 1 - EPS), np.maximum(rate * np.exp(-rate), EPS)


def _cloglog_bend(eta: Floats) -> Floats:
    return -np.expm1(np.minimum(eta, 4))  # beyond this the slope is held at its floor


def _cauchit(mu: Floats) -> Floats:
    return np.tan(np.pi * (mu - 0.5))


def _cauchit_inverse(eta: Floats) -> tuple[Floats, Floats]:
    mu = np.arctan2(1, -eta.clip(-_CAUCHIT_LIMIT, _CAUCHIT_LIMIT)) / np.pi
    return mu, np.maximum(1 / (np.pi * (1 + eta * eta)), EPS)


def _cauchit_bend(eta: Floats) -> Floats:
    return -2 * eta / (1 + eta * eta)


LINKS = {
    "logit": Link(_logit, _logit_inverse, _logit_bend, 1.0),
    "probit": Link(special.ndtri, _probit_inverse, np.negative, 0.1),
    "cloglog": Link(_cloglog, _cloglog_inverse, _cloglog_bend, 0.02),
    "cauchit": Link(_cauchit, _cauchit_inverse, _cauchit_bend, 1.0),
}
