"""Newton's method on a deviance, and the summaries of rows that it adds up."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from discrim.arrays import Floats
from discrim.runtime.progress import progress
from discrim.runtime.threads import serial_blas

# Variance inflation up to which normal equations keep eleven digits, five digits, and any at all.
PRECISE, TRUSTED, _SOLVABLE = 2e4, 1e10, 1e14
_MOST_HALVINGS = 100
# The share of a step's promised gain that it must make good (Armijo's rule).
_SUFFICIENT = 0.1
_ROUNDING, _CREEPING = 1e-14, 1e-8


class Sums(tuple[Any, ...]):
    """Several summaries of a block of rows, which add up part by part."""

    def __add__(self, other: Any) -> Sums:
        return Sums(map(operator.add, self, other))


class Largest(float):
    """A summary that adds up to the maximum."""

    def __add__(self, other: float) -> Largest:
        return Largest(max(self, other))


class Control(NamedTuple):
    """When to stop iterating."""

    epsilon: float
    maxit: int


class Solution(NamedTuple):
    """Where an iteration ended. `step` is its last Newton step that could be solved reliably."""

    beta: Floats
    covariance: Floats
    deviance: float
    iterations: int
    converged: bool
    step: Floats | None = None


def invert(information: Floats) -> tuple[Floats, float]:
    """The inverse and its largest variance inflation, which is infinite if there is no inverse."""
    if not len(information):
        return information, 1.0
    # At middling sizes, waking BLAS's threads takes longer than the work.
    with serial_blas if 32 < len(information) < 1000 else nullcontext():
        _, inverse, failed = lapack.dposv(information, np.eye(len(information)))
    inflation = np.inf if failed else (inverse.diagonal() * information.diagonal()).max()
    return inverse, inflation if inflation > 0 else np.inf


def damped_inverse(information: Floats) -> tuple[Floats, float]:
    """As `invert`, but a singular matrix gets the least ridge that makes it solvable."""
    inverse, inflation = invert(information)
    ridge, reached = 1 / _SOLVABLE, inflation
    while reached > _SOLVABLE and ridge < 1:
        ridge *= 10
        diagonal = np.maximum(information.diagonal(), 1e-100)
        inverse, reached = invert(information + np.diag(ridge * diagonal))
    return inverse, inflation


def approach(
    slope: Callable[[Floats], Sums], beta: Floats, control: Control, first: Sums
) -> tuple[Floats, int]:
    """Get near the minimum by BFGS steps, which need only the deviance and score from `slope`.

    Returns where they led and how many they were. They end as soon as they stop paying.
    """
    deviance, score, information = first
    inverse = damped_inverse(information)[0]
    with progress("Fitting", None) as advance:
        for iteration in range(control.maxit):
            full = inverse @ score
            # The true information may promise more than this estimate of it does.
            if full @ score < control.epsilon * (deviance + 0.1) / 4:
                return beta, iteration
            for step in (full, full / 4, full / 16):
                lower, new_score = slope(beta + step)
                change = score - new_score
                if lower <= deviance * (1 + _ROUNDING) and step @ change > 0:
                    break
            else:
                return beta, iteration
            # Information falls as a fit sharpens, which BFGS alone is slow to learn.
            inverse = inverse * max(1.0, step @ change / (change @ inverse @ change))
            scaled, moved = step / (step @ change), inverse @ change
            half = np.outer(scaled, (step + scaled * (change @ moved)) / 2 - moved)
            inverse = inverse + half + half.T
            beta, deviance, score = beta + step, lower, new_score
            advance(1)
    return beta, control.maxit


def descend(
    evaluate: Callable[[Floats], Sums], beta: Floats, control: Control, first: Sums | None = None
) -> Solution:
    """Minimise a deviance, halving any step that lowers it too little.

    `evaluate` gives the deviance, score and information, and `first` their values at `beta`. The
    iteration ends when a full step promises less than `epsilon` of the deviance.
    """
    deviance, score, information = first or evaluate(beta)
    reliable, iteration = None, 0
    with progress("Fitting", None) as advance:
        while True:
            covariance, inflation = damped_inverse(information)
            step = covariance @ score
            reliable = step if inflation < TRUSTED else reliable
            converged = bool(step @ score < control.epsilon * (deviance + 0.1))
            if converged or iteration >= control.maxit:
                break
            found = _along(evaluate, beta, step, deviance, step @ score)
            # With no digits left in some direction, further steps would only fit rounding error.
            least_gain = _CREEPING * deviance if inflation > _SOLVABLE else 0
            if found is None or (inflation >= TRUSTED and found[1][0] >= deviance - least_gain):
                converged = bool(step @ score < _CREEPING * (deviance + 0.1)) or found is not None
                break
            step, trial = _lengthened(evaluate, beta, *found) if least_gain else found
            beta, (deviance, score, information) = beta + step, trial
            iteration += 1
            advance(1)
    return Solution(beta, covariance, float(deviance), iteration, converged, reliable)


def _along(
    evaluate: Callable[[Floats], Sums], beta: Floats, step: Floats, deviance: float, promised: float
) -> tuple[Floats, Sums] | None:
    """A share of `step` that pays, and `evaluate` at its end."""
    for _ in range(_MOST_HALVINGS):
        trial = evaluate(beta + step)
        if trial[0] <= deviance * (1 + _ROUNDING) - _SUFFICIENT * promised:
            return step, trial
        step, promised = step / 2, promised / 2
    return None


def _lengthened(
    evaluate: Callable[[Floats], Sums], beta: Floats, step: Floats, trial: Sums
) -> tuple[Floats, Sums]:
    """Double a step that a ridge has cut short, for as long as that pays."""
    while (longer := evaluate(beta + 2 * step))[0] < trial[0] * (1 - _CREEPING) - _ROUNDING:
        step, trial = 2 * step, longer
    return step, trial
