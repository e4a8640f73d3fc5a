"""The runs of one fit: the model itself and, as gbm draws them, its cross-validation folds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.random.stream import LARGEST_INTEGER, RRandom
from discrim.runtime.progress import progress
from discrim.runtime.threads import in_threads
from discrim.solvers.blocks import Rows
from discrim.solvers.boosting.run import Boosted, Plan, Run


class Folds(NamedTuple):
    """The fold of each training row, and a seed for each fold's bags."""

    of_row: Ints
    seeds: Ints

    @classmethod
    def drawn(cls, strata: Ints, n_folds: int, rng: RRandom) -> Folds:
        """Deal each stratum's rows evenly among the folds."""
        of_row = np.empty(len(strata), np.intp)
        for stratum in np.unique(strata):
            rows = np.flatnonzero(strata == stratum)
            of_row[rows] = rng.sample(len(rows)) % n_folds
        seeds = rng.runif(n_folds, -LARGEST_INTEGER, LARGEST_INTEGER + 1)
        return cls(of_row, seeds.astype(np.int64))


def boost(
    rows: Rows, n_train: int, plan: Plan, folds: Folds | None, rng: RRandom
) -> tuple[Boosted, Floats | None]:
    """The model and its cross-validated error, which is infinite once a fold has overflowed."""
    n_runs = 1 if folds is None else 1 + len(folds.seeds)
    with progress("Boosting", n_runs * plan.n_trees) as advance:
        if folds is None:
            return _finished(Run(rows, n_train, plan, rng), advance), None

        def held_out_loss(fold: int) -> Floats:
            held = folds.of_row == fold
            held_last = rows[np.argsort(held, kind="stable")]
            run = Run(held_last, n_train - int(held.sum()), plan, RRandom(int(folds.seeds[fold])))
            errors = _finished(run, advance).valid_error
            unreached = plan.n_trees - len(errors)
            return held.sum() * np.pad(errors, (0, unreached), constant_values=np.inf)

        cv_error = sum(in_threads(held_out_loss, range(len(folds.seeds))), np.zeros(plan.n_trees))
        model = _finished(Run(rows, n_train, plan, rng), advance)
    return model, cv_error[: len(model.train_error)] / n_train


def _finished(run: Run, advance: Callable[[int], None]) -> Boosted:
    while not run.finished:
        advance(run.step())
    return run.result
