"""Multinomial logistic regression by Newton's method. Class 0 is the reference.

Coefficients lie class after class in one vector. A row's information is the sum over pairs of
classes of ``p_j p_k (e_j - e_k)(e_j - e_k)'``. Built that way it costs one symmetric product a
pair and subtracts nothing, so it stays accurate as probabilities approach 0 and 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.solvers.basis import Basis, Start
from discrim.solvers.blocks import Rows, RowSource
from discrim.solvers.newton import Control, Solution, Sums, approach, descend

_CELLS_AT_ONCE = 1 << 16
# Rows times coefficients squared, from which the information costs far more than the score.
_COSTLY = 2e7
_MOST_CHEAP_STEPS, _NEAR = 15, 1e-3


@dataclass(frozen=True, eq=False)
class Multinomial:
    """Summaries of a block of rows at given working coefficients."""

    basis: Basis
    n_classes: int

    def eta(self, beta: Floats, rows: Any) -> Floats:
        """The log odds against the reference, a row a class, for any number of rows."""
        return self.basis.apply(partial(self.log_odds, beta), rows.x)

    def slope(self, beta: Floats, rows: Rows) -> Sums:
        """The deviance and the score."""
        return Sums(self._slope(beta, self.basis.of(rows.x), rows)[:2])

    def local(self, beta: Floats, rows: Rows) -> Sums:
        """The deviance, the score and the information."""
        z = self.basis.of(rows.x)
        deviance, score, p = self._slope(beta, z, rows)
        return Sums((deviance, score, _information(z, p, rows.weights)))

    smooth = local  # nothing is capped here, as it is in the binomial deviance

    def adjusted(self, beta: Floats, covariance: Floats, rows: Rows) -> Sums:
        """Firth's adjusted score, and the information of the data with his pseudo-counts."""
        z = self.basis.of(rows.x)
        p = softmax(self.log_odds(beta, z))
        weights = 1.0 if rows.weights is None else rows.weights
        added = weights * p * self.log_variances(covariance, z, p) / 2
        total = added.sum(axis=0)
        score = (_residuals(p, _own_cells(rows), rows.weights) + added - total * p)[1:] @ z.T
        padded = weights + total * self.n_classes / (self.n_classes - 1)
        return Sums((score.ravel(), _information(z, p, padded)))

    def log_variances(self, covariance: Floats, z: Floats, p: Floats) -> Floats:
        """The variance of ``eta_k - sum(p * eta)``, which is that of the log of probability k."""
        k, r = self.n_classes - 1, len(z)
        own, shared = np.zeros((2, *p.shape))
        for j, band in enumerate(covariance.reshape(k, r, k * r), start=1):
            with_j = np.einsum("kin,in->kn", (band.T @ z).reshape(k, r, z.shape[1]), z)
            own[j], shared[j] = with_j[j - 1], (with_j * p[1:]).sum(axis=0)
        return np.maximum(own - 2 * shared + (p * shared).sum(axis=0), 0)

    def log_odds(self, beta: Floats, z: Floats) -> Floats:
        """As `eta`, from working columns."""
        eta = np.zeros((self.n_classes, z.shape[1]))
        np.matmul(beta.reshape(self.n_classes - 1, len(z)), z, out=eta[1:])
        return eta

    def _slope(self, beta: Floats, z: Floats, rows: Rows) -> tuple[float, Floats, Floats]:
        eta = self.log_odds(beta, z)
        eta -= eta.max(axis=0)
        p = np.exp(eta)
        total = p.sum(axis=0)
        p /= total
        own = _own_cells(rows)
        losses = np.log(total) - eta.take(own)
        deviance = 2 * (losses.sum() if rows.weights is None else losses @ rows.weights)
        return deviance, (_residuals(p, own, rows.weights)[1:] @ z.T).ravel(), p


def softmax(eta: Floats) -> Floats:
    """Probabilities from log odds, a row a class."""
    odds = np.exp(eta - eta.max(axis=0))
    return odds / odds.sum(axis=0)


def null_problem(shares: Floats, rows: Rows) -> tuple[Floats, Floats]:
    """The weights and residuals when every row has these probabilities, for `choose_basis`."""
    root = np.ones(len(rows)) if rows.weights is None else np.sqrt(rows.weights)
    return root, ((rows.y == np.arange(1, len(shares))[:, None]) - shares[1:, None]) * root


def null_coefficients(basis: Basis, shares: Floats) -> Floats:
    """The working coefficients that give every row these probabilities."""
    beta = np.zeros((len(shares) - 1, len(basis)))
    if len(basis):
        beta[:, 0] = np.log(shares[1:] / shares[0])
        beta[:, 0] /= 1 if basis.rotation is None else basis.rotation[0, 0]
    return beta.ravel()


def newton(
    source: RowSource,
    model: Multinomial,
    start: Start,
    shares: Floats,
    null_deviance: float,
    n_rows: int,
    control: Control,
) -> Solution:
    """Iterate from the null model, whose information needs no pass of its own."""
    spread = np.diag(shares[1:]) - np.outer(shares[1:], shares[1:])
    first = Sums((null_deviance, start.right.ravel(), np.kron(spread, start.gram)))
    beta = null_coefficients(model.basis, shares)

    def slope(at: Floats) -> Sums:
        return source.total(partial(model.slope, at))

    def local(at: Floats) -> Sums:
        return source.total(partial(model.local, at))

    taken = 0
    if n_rows * len(beta) ** 2 > _COSTLY:
        # Cheap steps do the travelling; the information is taken once near the end and once at it.
        for epsilon in (max(_NEAR, control.epsilon), control.epsilon):
            most = min(control.maxit // 3, _MOST_CHEAP_STEPS)
            beta, steps = approach(slope, beta, Control(epsilon, most), first)
            first, taken = local(beta) if steps else first, taken + steps
    solution = descend(local, beta, control._replace(maxit=control.maxit - taken), first)
    return solution._replace(iterations=solution.iterations + taken)


def _own_cells(rows: Rows) -> Ints:
    """Where each row's own class lies in a flattened array of classes by rows."""
    return rows.y.astype(np.intp) * len(rows) + np.arange(len(rows))


def _residuals(p: Floats, own: Ints, weights: Floats | None) -> Floats:
    residuals = -p
    residuals.put(own, 0)
    residuals.put(own, -residuals.sum(axis=0))  # 1 - p would round to nothing near separation
    return residuals if weights is None else residuals * weights


def _information(z: Floats, p: Floats, weights: Floats | None) -> Floats:
    k, r = len(p), len(z)
    # Products of smaller numbers are subnormal, which is slow and adds nothing.
    roots = np.sqrt(np.maximum(p, 1e-100))
    scaled = roots if weights is None else roots * np.sqrt(weights)
    first, second = np.nonzero(np.arange(k)[:, None] < np.arange(k))
    blocks = np.zeros((k, k, r, r))
    batch = max(1, _CELLS_AT_ONCE // max(z.size, 1))
    for at in range(0, len(first), batch):
        i, j = first[at : at + batch], second[at : at + batch]
        pairs = (scaled[i] * roots[j])[:, None] * z
        blocks[i, j] = blocks[j, i] = -(pairs @ pairs.transpose(0, 2, 1))
    blocks[np.arange(k), np.arange(k)] = -blocks.sum(axis=1)
    return blocks[1:, 1:].transpose(0, 2, 1, 3).reshape((k - 1) * r, (k - 1) * r)
