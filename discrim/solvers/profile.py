"""Confidence limits by profile likelihood.

The signed root of the rise in deviance is nearly linear in the coefficient that is held, so
Newton's method on it finds a limit in two or three refits. Each refit starts on the tangent of the
path of constrained maxima, and a bracket keeps the search safe.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from discrim.arrays import Floats
from discrim.solvers.newton import Control, Solution, Sums, damped_inverse, descend

_MOST_REFITS = 60
_ROOT_TOLERANCE = 1e-5


def profile_limit(
    evaluate: Callable[[Floats], Sums], best: Solution, contrast: Floats, root: float
) -> float:
    """The value of ``contrast @ beta`` at which the signed root of the rise in deviance is `root`.

    `evaluate` gives the deviance, score and information. A limit that is not found is NaN.
    """
    contrast = np.sign(root) * contrast
    tangent = best.covariance @ contrast
    error = np.sqrt(contrast @ tangent)
    tangent /= error
    free = _free_directions(contrast, best.covariance)
    control = Control(epsilon=1e-9 / (best.deviance + 0.1), maxit=100)
    # Distances are in standard errors. Refits start from the last one that fell short or was near.
    inside, outside, distance = 0.0, np.inf, abs(root)
    beta, known = best.beta, 0.0
    for _ in range(_MOST_REFITS):
        moved, (deviance, score, information) = _refit(
            evaluate, beta + (distance - known) * tangent, free, control
        )
        reached = np.sqrt(max(deviance - best.deviance, 0))
        falling = -(score @ tangent)
        change = (abs(root) - reached) * reached / falling if falling > 0 else np.inf
        if abs(reached - abs(root)) < _ROOT_TOLERANCE and np.isfinite(change):
            return float(np.sign(root) * (contrast @ best.beta + (distance + change) * error))
        inside, outside = (distance, outside) if reached < abs(root) else (inside, distance)
        if outside - inside < 1e-3 * inside:  # the far end may lie on another ridge (cauchit)
            outside = np.inf
        if reached < 1.5 * abs(root):
            beta, known = moved, distance
            along = damped_inverse(information)[0] @ contrast
            tangent = along * error / (contrast @ along)
        distance += change
        if not inside < distance < min(outside, 4 * inside or np.inf):
            distance = min((inside + outside) / 2, 4 * inside or np.inf)
    return np.nan


def _free_directions(contrast: Floats, covariance: Floats) -> Floats:
    """Columns that span the moves which leave the contrast unchanged."""
    pivot = np.argmax(np.abs(contrast) * np.sqrt(covariance.diagonal()))
    free = np.eye(len(contrast))
    free[pivot] = -contrast / contrast[pivot]
    return np.delete(free, pivot, axis=1)


def _refit(
    evaluate: Callable[[Floats], Sums], beta: Floats, free: Floats, control: Control
) -> tuple[Floats, Sums]:
    """The best coefficients among ``beta + free @ move``, and `evaluate` there."""
    seen = {}

    def restricted(move: Floats) -> Sums:
        deviance, score, information = seen[move.tobytes()] = evaluate(beta + free @ move)
        return Sums((deviance, score @ free, free.T @ information @ free))

    move = descend(restricted, np.zeros(free.shape[1]), control).beta
    return beta + free @ move, seen[move.tobytes()]
