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
from discrim.solvers.blocks import RowSource
from discrim.solvers.multinomial import Multinomial
from discrim.solvers.newton import Control, Solution, damped_inverse


def reduce_bias(
    source: RowSource, model: Binomial | Multinomial, beta: Floats, control: Control
) -> Solution:
    """Solve the adjusted score equations, to a step of `epsilon` standard errors."""
    step, pace, iteration = np.zeros_like(beta), 1.0, 0
    with progress("Fitting", None) as advance:
        while True:
            deviance, _, information = source.total(partial(model.local, beta))
            covariance = damped_inverse(information)[0]
            score, padded = source.total(partial(model.adjusted, beta, covariance))
            full = damped_inverse(padded)[0] @ score
            converged = bool(full @ score < control.epsilon**2)
            if converged or iteration >= control.maxit:
                return Solution(beta, covariance, float(deviance), iteration, converged)
            # A score that points back along the last step means that the step overshot.
            overshot = step @ score < -0.5 * (step @ padded @ step)
            pace = pace / 2 if overshot else min(1.0, 1.5 * pace)
            step = pace * full
            beta, iteration = beta + step, iteration + 1
            advance(1)
