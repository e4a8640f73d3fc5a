"""Classifiers made of binary machines: one for each pair of classes, or for each against the rest.

As in R, classes are *ranked* by their first appearance in the training rows, and the class of
lower rank is the +1 side of a pair.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.runtime.progress import progress
from discrim.runtime.threads import in_threads
from discrim.solvers.svm.arithmetic import entry
from discrim.solvers.svm.batch import Plan, Problems, overflow_error, solve
from discrim.solvers.svm.expansion import Expansion
from discrim.solvers.svm.kernels import LINEAR, TILE

REST = -1

_WORK_A_BLOCK = 1 << 25
_VALUES_A_BLOCK = 1 << 20


class Contests(NamedTuple):
    """The two ranks that each machine sets apart, and for each rank the machines it is in."""

    sides: Ints
    machines_of: Ints

    @property
    def against_rest(self) -> bool:
        """Whether there is a machine for each class, rather than for each pair."""
        return bool(self.sides[0, 1] == REST)

    def rows(self, by_rank: list[Ints]) -> list[tuple[Ints, Ints]]:
        """Each machine's positive and negative rows."""
        if not self.against_rest:
            return [(by_rank[a], by_rank[b]) for a, b in self.sides.tolist()]
        return [
            (rows, np.concatenate(by_rank[:a] + by_rank[a + 1 :])) for a, rows in enumerate(by_rank)
        ]


@lru_cache(maxsize=8)
def contests(k: int, against_rest: bool) -> Contests:
    """The machines for `k` classes. Two classes need only one, whichever way is asked for."""
    ranks = np.arange(k)
    if against_rest and k > 2:
        return Contests(np.column_stack([ranks, np.full(k, REST)]), np.tile(ranks, (k, 1)))
    first, second = np.triu_indices(k, 1)
    machine = np.zeros((k, k), np.int64)
    machine[first, second] = machine[second, first] = np.arange(len(first))
    others = machine[~np.eye(k, dtype=bool)].reshape(k, k - 1)
    return Contests(np.ascontiguousarray(np.column_stack([first, second])), others)


def ranked(codes: Ints) -> tuple[Ints, list[Ints]]:
    """The codes in order of first appearance, and the rows of each."""
    order, ends = codes.argsort(kind="stable"), np.bincount(codes).cumsum().tolist()
    groups: list[Ints] = [
        order[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start
    ]
    groups.sort(key=lambda rows: rows[0])
    return codes[[rows[0] for rows in groups]], groups


@dataclass(frozen=True, eq=False)
class Machines:
    """A classifier under each of several settings.

    `labels` holds the class code of each rank, and `support` the rows that are the vectors.
    """

    labels: Ints
    contests: Contests
    support: Ints
    expansion: Expansion

    def only(self, setting: int) -> Machines:
        """The classifier under one setting, as if it had been trained alone."""
        whole, one = self.expansion, [setting]
        used = whole.coefficients[setting].any(axis=1)
        expansion = whole._replace(
            settings=whole.settings[one],
            vectors=whole.vectors[used],
            groups=whole.groups[used],
            coefficients=whole.coefficients[setting][used][None],
            rho=whole.rho[one],
        )
        return replace(self, support=self.support[used], expansion=expansion)

    def predict(self, x: Floats) -> Ints:
        """Class codes, settings x rows: by votes with ties to the lowest rank, or by best value."""
        return self.labels[self.from_values(x, self._winners)]

    def from_values(self, x: Floats, finish: Callable[[Floats], Any], exact: bool = False) -> Any:
        """`finish` of the decision values (settings x machines x rows), in blocks of rows.

        `exact` forgoes the linear kernel's shortcut, which moves the last few digits.
        """
        expansion = (None if exact else self._collapsed) or self.expansion
        work = (len(expansion.vectors) + 1) * (x.shape[1] + 20)
        size = min(max(TILE, _WORK_A_BLOCK // work), max(16, _VALUES_A_BLOCK // expansion.rho.size))
        if len(x) <= size:
            return finish(self._values(expansion, x))
        done, blocks = [], np.split(x, range(size, len(x), size))
        with progress("Predicting", len(x)) as advance:
            for block in in_threads(lambda rows: finish(self._values(expansion, rows)), blocks):
                done.append(block)
                advance(block.shape[-1])
        return np.concatenate(done, axis=-1)

    @cached_property
    def normals(self) -> Floats:
        """Machines x features: sum(y alpha x), which for a linear kernel is the weights."""
        expansion = self.expansion
        normals = np.zeros((len(self.contests.sides), expansion.vectors.shape[1]))
        for rank, machines in enumerate(expansion.targets):
            own = expansion.groups == rank
            coefficients = expansion.coefficients[0, own]
            normals[machines] += np.einsum("vc,vf->cf", coefficients, expansion.vectors[own])
        return normals

    @cached_property
    def _collapsed(self) -> Expansion | None:
        """A linear classifier of many vectors, as one vector a machine."""
        expansion, each = self.expansion, np.arange(len(self.contests.sides))
        many = len(expansion.settings) == 1 and len(expansion.vectors) > 100 + 4 * len(each)
        if not many or expansion.settings["kernel"][0] != LINEAR:
            return None
        ones = np.ones((1, len(each), 1))
        return Expansion(expansion.settings, self.normals, each, each[:, None], ones, expansion.rho)

    @cached_property
    def _rounding(self) -> float:
        """A bound on the rounding error of R's linear sum, for a row of length 1."""
        longest = np.linalg.norm(self.expansion.vectors, axis=1).max()
        return float(2.0**-53 * np.abs(self.expansion.coefficients).sum(axis=1).max() * longest)

    def _values(self, expansion: Expansion, x: Floats) -> Floats:
        values = expansion.values(x)
        if expansion is not self.expansion:  # where rounding shows, add up in R's way after all
            noise = self._rounding * np.sqrt(np.einsum("tf,tf->t", x, x))
            close = np.flatnonzero((np.abs(values[0]) * 1e-8 <= noise).any(axis=0))
            values[:, :, close] = self.expansion.values(x[close])
        finite = np.isfinite(values)
        if not finite.all():
            setting = self.expansion.settings[finite.all(axis=(1, 2)).argmin()]
            raise overflow_error(setting, "on a row far outside the training data")
        return values

    def _winners(self, values: Floats) -> Ints:
        if self.contests.against_rest:
            return values.argmax(axis=1)
        votes = np.zeros((len(values), len(self.labels), values.shape[2]), np.int32)
        _count_votes(values, self.contests.sides, votes)
        return votes.argmax(axis=1)


def train(x: Floats, codes: Ints, plan: Plan) -> Machines:
    """Fit rows of at least two classes under each setting of the plan. `x` is C-ordered."""
    labels, by_rank = ranked(codes)
    scheme = contests(len(labels), plan.against_rest)
    problems = Problems.of(scheme.rows(by_rank))
    solution = solve(x, codes, problems, plan)
    # Machines come in the order of `machines_of`, so a stable sort lines up each row's entries.
    by_row = problems.members.argsort(kind="stable").reshape(len(x), -1)
    order = np.concatenate(by_rank)
    used = np.take(solution.coefficients.any(axis=0), by_row[order]).any(axis=1)
    support = order[used]
    ranks = np.arange(len(labels)).repeat([len(rows) for rows in by_rank])[used]
    coefficients = solution.coefficients.take(by_row[support], axis=1)
    expansion = Expansion(
        plan.settings, x[support], ranks, scheme.machines_of, coefficients, solution.rho
    )
    return Machines(labels, scheme, support, expansion)


@entry
def _count_votes(values: Floats, sides: Ints, votes: Ints) -> None:
    for s in range(len(values)):
        for machine in range(len(sides)):
            for t in range(values.shape[2]):
                votes[s, sides[machine, 0 if values[s, machine, t] > 0 else 1], t] += 1
