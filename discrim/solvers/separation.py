"""Whether the classes are separated, so that no maximum likelihood estimate exists.

Each row and each class that it does not belong to give a *contrast*: the vector `a` for which
``a @ beta`` is the row's log odds of its own class against that one. The classes are separated if
some direction makes no contrast negative and at least one positive: completely, if it makes all of
them positive (Albert and Anderson 1984). The cheapest proof that works is used.

1. A Newton step's equations weight the contrasts so that they sum to zero. If the step changes no
   linear predictor by as much as a working residual, the weights are all positive, and then no such
   direction exists (Stiemke's lemma). Ordinary fits stop here.
2. The coefficients, or the last step, may be such a direction. One pass checks that.
3. A linear programme (after Konis 2007) settles it on a small set of contrasts, which grows by
   those that contradict the answer until none does.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from discrim.arrays import Floats, Mask
from discrim.solvers.basis import Basis, Start, upper_inverse
from discrim.solvers.blocks import Rows, RowSource
from discrim.solvers.links import EPS
from discrim.solvers.newton import Largest, Solution, Sums

_CELLS_AT_ONCE = 1 << 18
# Contrasts and directions have length one. A product below this is a tie.
_TIE = 1e-10


class Divergence(NamedTuple):
    """How the classes are separated.

    `infinite` marks the coefficients with no finite estimate, classes by the basis's columns.
    """

    complete: bool
    infinite: Mask


class _Cone(NamedTuple):
    """A claim: every contrast is either positive on `direction`, or zero on all of `span`."""

    span: Floats
    direction: Floats


def find_separation(
    source: RowSource, start: Start, solution: Solution, n_classes: int, least_residual: float
) -> Divergence | None:
    """Decide whether the classes are separated, using what the fit has found where that helps."""
    basis = start.basis
    if not len(basis) or _overlap_is_proved(source, start, solution.step, least_residual / 2):
        return None
    root = lapack.dpotrf(start.gram)[0]
    rotation = upper_inverse(root)
    basis = replace(
        basis, rotation=rotation if basis.rotation is None else basis.rotation @ rotation
    )
    assert basis.rotation is not None
    # Making nearly collinear columns orthonormal magnifies their rounding.
    spreads = np.linalg.norm(upper_inverse(basis.rotation), axis=0)
    tie = max(_TIE, 10 * EPS * float((spreads @ np.abs(basis.rotation)).max()))
    contrasts = _Contrasts(source, basis, n_classes, tie)

    def whitened(beta: Floats) -> Floats:
        return _unit((beta.reshape(n_classes - 1, -1) @ root.T).ravel())

    step = solution.step if solution.converged else None
    cone, tied, positive = _search(
        contrasts, whitened(solution.beta), None if step is None else whitened(step)
    )
    if not positive:
        return None
    back = basis.to_columns()
    back /= _row_lengths(back)[:, None]
    moves = back @ cone.span.reshape(n_classes - 1, len(basis), -1)
    return Divergence(not tied, np.abs(moves).max(axis=2) > 100 * tie)


def separating_alone(source: RowSource, basis: Basis) -> Mask:
    """The columns on which the ranges of two classes do not meet."""
    low, high = source.total(partial(_ranges, Basis(basis.columns))).bounds
    return (high[0] < low[1]) | (high[1] < low[0])


def _overlap_is_proved(source: RowSource, start: Start, step: Floats | None, limit: float) -> bool:
    if step is None:
        return False
    steps = step.reshape(-1, len(start.basis))
    # No leverage exceeds one, which bounds the change in every row without looking at any.
    if ((steps @ start.gram) * steps).sum() * start.most_variance < limit**2 / 2:
        return True
    return source.total(partial(_largest_change, start.basis, steps)) < limit


def _largest_change(basis: Basis, steps: Floats, rows: Rows) -> Largest:
    changes = steps @ basis.of(rows.x)
    widths = changes.max(axis=0, initial=0) - changes.min(axis=0, initial=0)
    return Largest(widths.max(where=_counted(rows), initial=0))


def _search(contrasts: _Contrasts, beta: Floats, step: Floats | None) -> tuple[_Cone, int, int]:
    """The cone of separating directions, and how many contrasts are tied and positive on it."""
    for cone in _claims(contrasts, beta, step):
        wrong, tied, positive = contrasts.total(partial(_count, cone, contrasts.tie))
        if not wrong:
            return cone, tied, positive
    cone, working = _Cone(np.eye(len(beta)), beta), np.empty((0, len(beta)))
    while True:
        closest = contrasts.total(partial(_closest, cone, contrasts.tie)).contrasts
        grown = np.unique(np.vstack([working, closest]), axis=0)
        cone = _programme(grown, contrasts.tie)
        if not cone.span.size:
            return cone, 0, 0
        wrong, tied, positive = contrasts.total(partial(_count, cone, contrasts.tie))
        if not wrong or len(grown) == len(working):
            return cone, tied, positive
        working = grown


def _claims(contrasts: _Contrasts, beta: Floats, step: Floats | None) -> Iterator[_Cone]:
    yield _Cone(np.eye(len(beta)), beta)
    if step is not None:
        # The rows that a converged fit has stopped moving are those that overlap.
        values, vectors = np.linalg.eigh(contrasts.total(partial(_gram_of_still, step)))
        span = vectors[:, values <= 1e-13 * values[-1]]
        if 0 < span.shape[1] < len(beta):
            yield _Cone(span, _unit(span @ (step @ span)))


def _programme(contrasts: Floats, tie: float) -> _Cone:
    """Find the contrasts that positive weights can make sum to zero; the rest can be separated."""
    from scipy.optimize import linprog

    n, size = contrasts.shape
    # Each weight is a part up to one, whose sum is maximised, and a free remainder. The multipliers
    # of the equations are a direction on which every contrast left without weight is at least one.
    answer = linprog(
        np.repeat([-1.0, 0.0], n),
        A_eq=np.hstack([contrasts.T, contrasts.T]),
        b_eq=np.zeros(size),
        bounds=np.repeat([[0, 1], [0, np.inf]], n, axis=0),
        options={"presolve": False, "primal_feasibility_tolerance": 1e-9},
    )
    direction = _unit(-answer.eqlin.marginals) if answer.success else np.zeros(size)
    overlapping = answer.x[:n] > 0.5 if answer.success else np.ones(n, bool)
    while True:  # the solver's tolerances are looser than a tie, so its answer is made exact
        _, values, vectors = np.linalg.svd(np.linalg.qr(contrasts[overlapping], mode="r"))
        span = vectors[np.count_nonzero(values > tie) :].T
        direction = _unit(span @ (direction @ span))
        failing = ~overlapping & (contrasts @ direction <= tie)
        if not failing.any():
            return _Cone(span, direction)
        overlapping |= failing


@dataclass(frozen=True, eq=False)
class _Contrasts:
    """The contrasts of all rows, made a few at a time."""

    source: RowSource
    basis: Basis
    n_classes: int
    tie: float

    def total(self, summarise: Callable[[Floats], Any]) -> Any:
        return self.source.total(partial(_summarise, self.basis, self.n_classes, summarise))


def _summarise(basis: Basis, k: int, summarise: Callable[[Floats], Any], rows: Rows) -> Any:
    size = max(1, _CELLS_AT_ONCE // (len(basis) * (k - 1) ** 2))
    parts = (rows[at : at + size] for at in range(0, max(len(rows), 1), size))
    return reduce(operator.add, (summarise(_contrasts(basis, k, part)) for part in parts))


def _contrasts(basis: Basis, k: int, rows: Rows) -> Floats:
    z = basis.of(rows.x).T
    lengths = _row_lengths(z)
    z = z / lengths[:, None]
    own, row = np.nonzero(_memberships(rows, k))
    if k == 2:
        return z[row] * (2 * own - 1)[:, None]
    coding = np.eye(k)[:, 1:]
    signs = coding[own, None] - coding[(own[:, None] + np.arange(1, k)) % k]
    return (signs[..., None] * z[row, None, None]).reshape(-1, (k - 1) * len(basis))


def _memberships(rows: Rows, k: int) -> Mask:
    """Classes by rows. A row of binomial counts may belong to both classes."""
    member = np.array([rows.y < 1, rows.y > 0]) if k == 2 else rows.y == np.arange(k)[:, None]
    return member & _counted(rows)


def _counted(rows: Rows) -> Any:
    return True if rows.weights is None else rows.weights > 0


def _tied(cone: _Cone, tie: float, contrasts: Floats) -> Mask:
    whole = cone.span.shape[0] == cone.span.shape[1]
    return np.abs(contrasts if whole else contrasts @ cone.span).max(axis=1) <= tie


def _count(cone: _Cone, tie: float, contrasts: Floats) -> Sums:
    """How many contrasts contradict the claim, are tied, and are positive."""
    rest = contrasts[contrasts @ cone.direction <= tie]
    tied = np.count_nonzero(_tied(cone, tie, rest))
    return Sums((len(rest) - tied, tied, len(contrasts) - len(rest)))


def _gram_of_still(step: Floats, contrasts: Floats) -> Floats:
    still = contrasts[contrasts @ step < 1e-5]
    return still.T @ still


@dataclass(frozen=True, eq=False)
class _Closest:
    """The distinct contrasts that are lowest on a direction."""

    contrasts: Floats
    direction: Floats

    def trimmed(self) -> _Closest:
        size = len(self.direction)
        fingerprints = self.contrasts @ np.cos(np.arange(size))
        distinct = np.unique(fingerprints.round(13), return_index=True)[1]
        order = np.argsort((self.contrasts @ self.direction)[distinct], kind="stable")
        return _Closest(self.contrasts[distinct[order[: 200 + 5 * size]]], self.direction)

    def __add__(self, other: _Closest) -> _Closest:
        return _Closest(np.vstack([self.contrasts, other.contrasts]), self.direction).trimmed()


def _closest(cone: _Cone, tie: float, contrasts: Floats) -> _Closest:
    return _Closest(contrasts[~_tied(cone, tie, contrasts)], cone.direction).trimmed()


@dataclass(frozen=True, eq=False)
class _Ranges:
    """The least and the greatest value of each column in each class."""

    bounds: tuple[Floats, Floats]

    def __add__(self, other: _Ranges) -> _Ranges:
        (low, high), (other_low, other_high) = self.bounds, other.bounds
        return _Ranges((np.minimum(low, other_low), np.maximum(high, other_high)))


def _ranges(basis: Basis, rows: Rows) -> _Ranges:
    z, member = basis.of(rows.x), _memberships(rows, 2)[:, None]
    low = np.where(member, z, np.inf).min(axis=2, initial=np.inf)
    return _Ranges((low, np.where(member, z, -np.inf).max(axis=2, initial=-np.inf)))


def _row_lengths(matrix: Floats) -> Floats:
    return np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-300)


def _unit(vector: Floats) -> Floats:
    return vector / (float(vector @ vector) ** 0.5 or 1)
