"""Bias-reduced estimates (Firth 1993; Kosmidis and Firth 2009, 2011), finite under separation.

The adjustment amounts to adding to each row a few pseudo-counts that depend on its leverage. Each
step is a scoring step on the data so padded, which settles even where a row has leverage one.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from discrim.arrays import Floats
from discrim.runtime.progress import progress
from discrim.solvers.binomial import Binomial
from discrim.solvers.blocks import Rows, RowSource
from discrim.solvers.links import EPS
from discrim.solvers.multinomial import Multinomial
from discrim.solvers.newton import Control, Solution, Sums, damped_inverse, descend

_ROUGHLY = Control(epsilon=1e-6, maxit=50)


def shrunk_start(source: RowSource, model: Binomial, n_rows: int) -> Floats:
    """The maximum likelihood fit once each row has its even share of the pseudo-counts.

    Small samples can have several solutions. From here the iteration reaches the one that brglm2
    does more often than from zero.
    """
    added, zeros = len(model.basis) / n_rows, np.zeros(len(model.basis))
    return descend(
        lambda at: source.total(partial(_with_pseudo_counts, model, added, at)), zeros, _ROUGHLY
    ).beta


def _with_pseudo_counts(model: Binomial, added: float, beta: Floats, rows: Rows) -> Sums:
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    y = (weights * rows.y + added / 2) / (weights + (added or 1))
    return model.smooth(beta, Rows(rows.x, y, weights + added * (weights > 0), rows.offset))


def reduce_bias(
    source: RowSource, model: Binomial | Multinomial, beta: Floats, control: Control
) -> Solution:
    """Solve the adjusted score equations, to a step of `epsilon` standard errors."""
    step = last_score = np.zeros_like(beta)
    iteration, last_merit = 0, np.inf
    sizes: list[float] = []  # of the steps, in squared standard errors
    with progress("Fitting", None) as advance:
        while True:
            deviance, _, information = source.total(partial(model.smooth, beta))
            # For the logit, this is what the estimate minimises; for other links, nearly so.
            merit = deviance - np.linalg.slogdet(information)[1]
            if merit > last_merit + 1 and np.abs(step).max() > EPS * np.abs(beta).max():
                step = step / 2
                beta = beta - step
                continue
            covariance = damped_inverse(information)[0]
            score, padded = source.total(partial(model.adjusted, beta, covariance))
            full = damped_inverse(padded)[0] @ score
            sizes.append(float(full @ score))
            # A badly fitted row far out has a rounded score, which sets a floor to the steps.
            at_floor = min(sizes[:-20], default=np.inf) <= min(sizes[-20:]) <= sizes[-1] < 1e-8
            converged = sizes[-1] < control.epsilon**2 or at_floor
            if converged or iteration >= control.maxit:
                return Solution(beta, covariance, float(deviance), iteration, converged)
            # The last step shows how the score really changes (Barzilai and Borwein 1988).
            expected, found = step @ padded @ step, step @ (last_score - score)
            pace = np.clip(expected / found, 0.02, 20) if found > 0 else 1.0
            step = full * min(pace, max(1.0, 0.5 / np.sqrt(sizes[-1])))
            beta, last_score, last_merit = beta + step, score, merit
            iteration += 1
            advance(1)
