"""The cross-validation inside R's `svm`: for its `cross` option, and to calibrate probabilities."""

from __future__ import annotations

from itertools import pairwise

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


def shuffled_splits(n: int, folds: int, rng: RRandom) -> list[tuple[Ints, Ints]]:
    """Training and test positions, both in the order of one shuffle, which takes `n` uniforms."""
    order = np.arange(n)
    _shuffle(order, rng.runif(n))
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
    splits = shuffled_splits(len(codes), folds, rng)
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
    values: list[Floats] = [
        np.empty((len(plan.settings), len(plus) + len(minus))) for plus, minus in sides
    ]
    trained, tests = [], []
    for (plus, minus), out in zip(sides, values, strict=True):
        rows = np.concatenate([plus, minus])
        for kept, test in shuffled_splits(len(rows), _CALIBRATION_FOLDS, rng):
            positive = kept < len(plus)
            if positive.all() or not positive.any():
                out[:, test] = 1.0 if positive[0] else -1.0
            else:
                trained.append((rows[kept[positive]], rows[kept[~positive]]))
                tests.append((out, test, rows[test]))
    problems = Problems.of(trained)
    solution = solve(x, codes, problems, plan)

    def predict(at: int) -> None:
        out, test, rows = tests[at]
        span = slice(problems.starts[at], problems.starts[at + 1])
        used = np.flatnonzero(solution.coefficients[:, span].any(axis=0)) + span.start
        coefficients = solution.coefficients.take(used[:, None], axis=1)
        vectors, rho = x[problems.members[used]], solution.rho.take([at], axis=1)
        groups, targets = np.zeros(len(used), np.int64), np.zeros((1, 1), np.int64)
        expansion = Expansion(plan.settings, vectors, groups, targets, coefficients, rho)
        out[:, test] = expansion.values(x[rows])[:, 0]

    large = len(problems.members) > _ROWS_WORTH_THREADS * len(tests)
    with progress("Calibrating", len(tests)) as advance:
        for _ in (in_threads if large else map)(predict, range(len(tests))):
            advance(1)
    return values


@entry
def _shuffle(order: Ints, uniforms: Floats) -> None:
    for t in range(len(order)):
        other = t + int(uniforms[t] * (len(order) - t))
        order[t], order[other] = order[other], order[t]
