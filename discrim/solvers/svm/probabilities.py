"""Class probabilities from decision values.

Each machine gets Platt's (1999) sigmoid 1 / (1 + exp(A f + B)), fitted to held-out values by the
safeguarded Newton method of Lin, Lin and Weng (2007). The pairs' probabilities are then coupled by
the second method of Wu, Lin and Weng (2004). Both iterations stop where R's do, well short of
exact, because R's digits depend on it.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import expit

from discrim.arrays import Floats, Ints
from discrim.random import RRandom
from discrim.solvers.svm.arithmetic import entry, inner
from discrim.solvers.svm.batch import Plan
from discrim.solvers.svm.folds import held_out_values
from discrim.solvers.svm.machines import Machines, contests, ranked

_LEAST_PROBABILITY = 1e-7


def calibrate(x: Floats, codes: Ints, plan: Plan, rng: RRandom) -> Floats:
    """Settings x machines x (A, B)."""
    by_rank = ranked(codes)[1]
    sides = contests(len(by_rank), plan.against_rest).rows(by_rank)
    sigmoids = np.empty((len(plan.settings), len(sides), 2))
    for machine, values in enumerate(held_out_values(x, codes, sides, plan, rng)):
        sigmoids[:, machine] = [fit_sigmoid(each, len(sides[machine][0])) for each in values]
    return sigmoids


def class_probabilities(machines: Machines, sigmoids: Floats, x: Floats) -> Floats:
    """Rows x classes, in the order of their codes, under a single setting."""
    k = len(machines.labels)

    def by_rank(values: Floats) -> Floats:
        wins = expit(-(values[0] * sigmoids[:, :1] + sigmoids[:, 1:]))
        wins = wins.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        if k == 2:
            return np.concatenate([wins, 1 - wins])
        if machines.contests.against_rest:
            return wins / wins.cumsum(axis=0)[-1]  # sum() would add a lone row in another order
        coupled = np.empty((wins.shape[1], k))
        couple(wins, machines.contests.sides, np.empty((k, k)), np.empty(k), coupled)
        return coupled.T

    # A steep sigmoid magnifies the last digits of a decision value.
    return machines.from_values(x, by_rank, exact=True)[machines.labels.argsort()].T


@entry
def fit_sigmoid(values: Floats, n_positive: int) -> tuple[float, float]:
    """A and B, from decision values of which the first `n_positive` have y = +1."""
    n_negative = len(values) - n_positive
    high, low = (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2)
    a, b = 0.0, math.log((n_negative + 1) / (n_positive + 1))
    loss = _cross_entropy(values, n_positive, high, low, a, b)
    for _ in range(100):
        h_aa, h_bb, h_ab, g_a, g_b = 1e-12, 1e-12, 0.0, 0.0, 0.0
        for t in range(len(values)):
            f, z = values[t], values[t] * a + b
            odds = math.exp(-abs(z))
            lesser, greater = odds / (1 + odds), 1 / (1 + odds)
            weight = lesser * greater
            residual = (high if t < n_positive else low) - (lesser if z >= 0 else greater)
            h_aa, h_bb, h_ab = h_aa + f * f * weight, h_bb + weight, h_ab + f * weight
            g_a, g_b = g_a + f * residual, g_b + residual
        if abs(g_a) < 1e-5 and abs(g_b) < 1e-5:
            break
        determinant = h_aa * h_bb - h_ab * h_ab
        d_a, d_b = (h_ab * g_b - h_bb * g_a) / determinant, (h_ab * g_a - h_aa * g_b) / determinant
        step, slope = 1.0, g_a * d_a + g_b * d_b
        while True:
            trial = _cross_entropy(values, n_positive, high, low, a + step * d_a, b + step * d_b)
            if trial < loss + 1e-4 * step * slope:
                break
            step /= 2
            if step < 1e-10:
                return a, b
        a, b, loss = a + step * d_a, b + step * d_b, trial
    return a, b


@inner
def _cross_entropy(
    values: Floats, n_positive: int, high: float, low: float, a: float, b: float
) -> float:
    total = 0.0
    for t in range(len(values)):
        target, z = high if t < n_positive else low, values[t] * a + b
        total += (target if z >= 0 else target - 1) * z + math.log(1 + math.exp(-abs(z)))
    return total


@entry
def couple(wins: Floats, sides: Ints, q: Floats, qp: Floats, out: Floats) -> None:
    """For each row, the p with sum 1 that minimises the sum of (r_ba p_a - r_ab p_b)^2, or p'Qp."""
    k = len(q)
    for t in range(len(out)):
        p = out[t]
        for a in range(k):
            p[a], q[a, a] = 1 / k, 0.0
        for machine in range(len(sides)):
            a, b, r = sides[machine, 0], sides[machine, 1], wins[machine, t]
            q[a, a] += (1 - r) * (1 - r)
            q[b, b] += r * r
            q[a, b] = q[b, a] = -r * (1 - r)
        for _ in range(max(100, k)):
            level = worst = 0.0
            for a in range(k):
                qp[a] = 0.0
                for b in range(k):
                    qp[a] += q[a, b] * p[b]
                level += p[a] * qp[a]
            for a in range(k):
                worst = max(worst, abs(qp[a] - level))
            if worst < 0.005 / k:
                break
            for a in range(k):
                change = (level - qp[a]) / q[a, a]
                p[a] += change
                level = (level + change * (change * q[a, a] + 2 * qp[a])) / (1 + change) ** 2
                for b in range(k):
                    qp[b] = (qp[b] + change * q[a, b]) / (1 + change)
                    p[b] /= 1 + change
