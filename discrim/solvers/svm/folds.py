"""The cross-validation inside R's `svm`: for its `cross` option, and to calibrate probabilities."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.random import RRandom
from discrim.runtime.progress import progress
from discrim.runtime.threads import in_threads, thread_count
from discrim.solvers.svm.arithmetic import entry
from discrim.solvers.svm.batch import Plan, Problems, solve
from discrim.solvers.svm.expansion import Expansion
from discrim.solvers.svm.machines import train

_CALIBRATION_FOLDS = 5
_ROWS_WORTH_THREADS = 500
# Below this, it is cheaper to put all of a machine's rows through all its folds in one call.
_ROWS_WORTH_OWN_CALLS = 150


def shuffled_splits(uniforms: Floats, folds: int) -> list[tuple[Ints, Ints]]:
    """Training and test positions, both in the order of one shuffle by a uniform a row."""
    n = len(uniforms)
    order = np.arange(n)
    _shuffle(order, uniforms)
    return [
        (np.concatenate([order[:first], order[last:]]), order[first:last])
        for first, last in pairwise(fold * n // folds for fold in range(folds + 1))
    ]


def calibration_draws(codes: Ints, against_rest: bool) -> int:
    """How many uniforms calibration takes: one for each row of each machine."""
    k = int(np.count_nonzero(np.bincount(codes)))
    return len(codes) * (k if against_rest and k > 2 else k - 1)


def cross_splits(
    codes: Ints, folds: int, calibrates: bool, against_rest: bool, rng: RRandom
) -> list[tuple[Ints, Ints]]:
    """Training and test rows for `cross`. R calibrates each fold too, which only moves `rng`."""
    splits = shuffled_splits(rng.runif(len(codes)), folds)
    if calibrates:
        rng.runif(sum(calibration_draws(codes[kept], against_rest) for kept, _ in splits))
    return splits


def cross_hits(x: Floats, codes: Ints, plan: Plan, splits: list[tuple[Ints, Ints]]) -> Ints:
    """How many of each split's test rows are classified correctly."""
    threads = min(thread_count(), len(splits)) if len(x) > _ROWS_WORTH_THREADS else 1
    plan = plan._replace(cache_bytes=plan.cache_bytes // threads)

    def hits(split: tuple[Ints, Ints]) -> int:
        kept, test = split
        known = codes[kept]
        alike = (known == known[0]).all()
        predicted = known[0] if alike else train(x[kept], known, plan).predict(x[test])[0]
        return int(np.count_nonzero(predicted == codes[test]))

    counts = []
    with progress("Cross-validating", len(splits)) as advance:
        for count in (in_threads if threads > 1 else map)(hits, splits):
            counts.append(count)
            advance(1)
    return np.array(counts)


def held_out_values(
    x: Floats, codes: Ints, sides: list[tuple[Ints, Ints]], plan: Plan, rng: RRandom
) -> list[Floats]:
    """For each machine, settings x rows: decision values from five fits that left the row out."""
    sizes = [len(plus) + len(minus) for plus, minus in sides]
    values: list[Floats] = [np.empty((len(plan.settings), size)) for size in sizes]
    uniforms = np.split(rng.runif(sum(sizes)), np.cumsum(sizes)[:-1])
    trained, batches = list[tuple[Ints, Ints]](), list[_Batch]()
    for (plus, minus), out, drawn in zip(sides, values, uniforms, strict=True):
        rows, first, tests = np.concatenate([plus, minus]), len(trained), []
        for kept, test in shuffled_splits(drawn, _CALIBRATION_FOLDS):
            positive = kept < len(plus)
            pair = rows[kept[positive]], rows[kept[~positive]]
            if len(pair[0]) and len(pair[1]):
                trained.append(pair)
                tests.append(test)
            else:
                out[:, test] = 1.0 if positive[0] else -1.0
        if len(rows) > _ROWS_WORTH_OWN_CALLS:
            batches += [_Batch(first + at, [test], rows, out) for at, test in enumerate(tests)]
        elif tests:
            batches.append(_Batch(first, tests, rows, out))
    problems = Problems.of(trained)
    solution = solve(x, codes, problems, plan)

    def predict(batch: _Batch) -> None:
        each = np.arange(len(batch.tests))
        starts = problems.starts[batch.first : batch.first + len(each) + 1]
        own_coefficients = solution.coefficients[:, starts[0] : starts[-1]]
        used = np.flatnonzero(own_coefficients.any(axis=0)) + starts[0]
        expansion = Expansion(
            plan.settings,
            x[problems.members[used]],
            starts[1:].searchsorted(used, "right"),
            each[:, None],
            solution.coefficients.take(used[:, None], axis=1),
            solution.rho.take(batch.first + each, axis=1),
        )
        tested = np.concatenate(batch.tests)
        own = each.repeat([len(test) for test in batch.tests])
        found = expansion.values(x[batch.rows[tested]])
        batch.out[:, tested] = found[:, own, np.arange(len(tested))]

    large = len(problems.members) > _ROWS_WORTH_THREADS * len(trained)
    with progress("Calibrating", len(batches)) as advance:
        for _ in (in_threads if large else map)(predict, batches):
            advance(1)
    return values


class _Batch(NamedTuple):
    """The problems from `first` on, which are folds of one machine, with their test positions."""

    first: int
    tests: list[Ints]
    rows: Ints
    out: Floats


@entry
def _shuffle(order: Ints, uniforms: Floats) -> None:
    for t in range(len(order)):
        other = t + int(uniforms[t] * (len(order) - t))
        order[t], order[other] = order[other], order[t]
