"""The Bernoulli and multinomial likelihoods: residuals, leaf values and errors."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.boosting.forest import LEFT, MISSING, RIGHT, Forest
from discrim.solvers.boosting.kernels import add_four, inner, kernel
from discrim.solvers.boosting.workspace import COUNT, TOTAL, WEIGHT, Rules, Workspace

_LEAST_CURVATURE = 1e-8
# Two numbers above this can be multiplied without underflow.
_SAFE_FACTOR = 1e-150


class Fitted(NamedTuple):
    """Where the model stands on each row. `link` and `residuals` have a row for each class tree."""

    y: Ints
    link: Floats
    residuals: Floats
    likelihoods: Floats  # the probability of the row's own class


def probabilities(link: Floats) -> Floats:
    """A column a class, from the link. Nothing overflows, however large that is."""
    if link.shape[1] == 1:
        link = np.vstack([np.zeros(len(link)), link[:, 0]]).T
    odds = np.exp(link - link.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@kernel
def refresh(fitted: Fitted, weights: Floats) -> None:
    """Bring the residuals and likelihoods up to date with the link."""
    y, link, z, likelihoods = fitted
    # The exponentials have loops to themselves, so that the others can be vectorised.
    if len(link) == 1:
        for i in range(len(y)):
            z[0, i] = math.exp(-link[0, i])
        for i in range(len(y)):
            p = 1.0 / (1.0 + z[0, i])
            complement = 1.0 - p if p < 0.5 else z[0, i] * p
            likelihoods[i] = p if y[i] else complement
            z[0, i] = y[i] - p
        return
    totals = likelihoods
    for i in range(len(y)):
        totals[i] = 0.0
    for k in range(len(link)):
        for i in range(len(y)):
            z[k, i] = math.exp(link[k, i])
        for i in range(len(y)):
            z[k, i] *= weights[i] if weights[i] > 0 else 1.0  # cancels, but moves the rounding
            totals[i] += z[k, i]
    for k in range(len(link)):
        for i in range(len(y)):
            z[k, i] /= totals[i]
    for i in range(len(y)):
        likelihoods[i] = z[y[i], i]
    for k in range(len(link)):
        for i in range(len(y)):
            z[k, i] = (y[i] == k) - z[k, i] if weights[i] > 0 else 0.0


@inner
def summed_loss(rules: Rules, likelihoods: Floats, rows: Ints) -> tuple[float, float]:
    """The weighted sum of -log(likelihood) over `rows`, and their weight."""
    loss, weight, product = 0.0, 0.0, 1.0
    if rules.weighted:
        for row in rows:
            if rules.weights[row] > 0:
                loss -= rules.weights[row] * math.log(likelihoods[row])
                weight += rules.weights[row]
        return loss, weight
    for row in rows:  # one logarithm serves hundreds of rows
        if likelihoods[row] > _SAFE_FACTOR and product > _SAFE_FACTOR:
            product *= likelihoods[row]
        else:
            loss -= math.log(product) + math.log(likelihoods[row])
            product = 1.0
    return loss - math.log(product), float(len(rows))


@inner
def set_values(
    rules: Rules, work: Workspace, fitted: Fitted, bag: Ints, forest: Forest, t: int, k: int
) -> None:
    """Give each leaf one Newton step, and each node above the mean of its children."""
    size, values, z = forest.sizes[t, k], forest.values[t, k], fitted.residuals[k]
    cells, steps, bernoulli = work.cells, work.means, len(fitted.link) == 1
    for leaf in range(2 * size + 1):
        for part in range(4):
            cells[leaf, part] = 0.0
    for row in bag:
        weight, y = rules.weights[row], fitted.y[row]
        if bernoulli:
            curvature = weight * (y - z[row]) * (1.0 - y + z[row])
        else:
            curvature = weight * abs(z[row]) * (1.0 - abs(z[row]))
        add_four(cells, np.intp(work.leaf_of[row]), (weight * z[row], curvature, 1.0, 0.0))
    for leaf in range(2 * size + 1):
        total, curvature = cells[leaf, TOTAL], cells[leaf, WEIGHT]
        if bernoulli:
            steps[leaf] = total / curvature if curvature != 0 else 0.0
        else:
            steps[leaf] = total / (curvature if curvature > 0 else _LEAST_CURVATURE)
        values[leaf] = rules.shrinkage * steps[leaf]

    for s in range(size - 1, -1, -1):
        split, right, missing = forest.splits[t, k, s], 2 * s + RIGHT, 2 * s + MISSING
        weight = split.weights[LEFT] + split.weights[RIGHT]
        total = split.weights[LEFT] * steps[split.leaf] + split.weights[RIGHT] * steps[right]
        if cells[missing, COUNT] < rules.fewest:  # too few rows for a value of their own
            values[missing] = rules.shrinkage * (total / weight)
        else:
            total += split.weights[MISSING] * steps[missing]
            weight += split.weights[MISSING]
        steps[split.leaf] = total / weight
        cells[split.leaf, COUNT] += cells[right, COUNT] + cells[missing, COUNT]
        split.value = rules.shrinkage * steps[split.leaf]
