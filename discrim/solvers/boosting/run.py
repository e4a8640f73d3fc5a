"""One boosting run, advanced in steps short enough for a progress bar and Ctrl-C."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.random import RRandom
from discrim.runtime.threads import in_threads, thread_count
from discrim.solvers.blocks import Rows
from discrim.solvers.boosting.columns import Columns, sort_columns
from discrim.solvers.boosting.forest import Forest, add_leaves
from discrim.solvers.boosting.growth import grow
from discrim.solvers.boosting.kernels import kernel
from discrim.solvers.boosting.losses import Fitted, refresh, set_values, summed_loss
from discrim.solvers.boosting.workspace import Rules, Workspace

_DRAWS_A_STEP = 1 << 19
_CELLS_A_STEP = 1 << 27
# From this size a tree takes long enough to hand the classes to threads in every iteration.
_CELLS_WORTH_THREADS = 1 << 19
# No sum of leaf values below this can overflow.
_LARGEST_VALUE = 1e290


@dataclass(frozen=True)
class Plan:
    """What to grow. `levels` counts those of each unordered factor, and is 0 for other columns."""

    levels: Ints
    n_classes: int
    n_trees: int
    depth: int
    fewest: int
    shrinkage: float
    bag_fraction: float


class Boosted(NamedTuple):
    """The trees, and a value for each iteration. A run that overflows ends before it did."""

    forest: Forest
    train_error: Floats
    valid_error: Floats
    oob_improvement: Floats


def boosting_order(y: Ints, n_classes: int) -> Ints:
    """The rows as gbm takes them: beyond two classes, each class's first moves to the front."""
    rows = np.arange(len(y))
    if n_classes == 2:
        return rows
    firsts = np.unique(y, return_index=True)[1]
    return np.concatenate([firsts, np.delete(rows, firsts)])


class Run:
    """Boosting on the first `n_train` rows in `boosting_order`; the others validate."""

    def __init__(self, rows: Rows, n_train: int, plan: Plan, rng: RRandom) -> None:
        if plan.n_classes > 2:
            order = boosting_order(rows.y, plan.n_classes)
            weights = None if rows.weights is None else rows.weights[order]
            rows = Rows(np.take(rows.x.T, order, axis=1).T, rows.y[order], weights)
        n, n_bag = len(rows), int(plan.bag_fraction * n_train)
        width = plan.n_classes if plan.n_classes > 2 else 1
        weights = np.ones(n) if rows.weights is None else _with_mean_one(rows.weights)
        weighted = bool((weights != 1).any())
        start = _log_odds(rows.y[:n_train], weights[:n_train]) if width == 1 else 0.0
        self._columns = sort_columns(rows.x, plan.levels, n_train, n_bag)
        self._rules = Rules(
            weights,
            float(weights[:n_train].min()),
            weighted,
            n_bag,
            float(plan.fewest),
            plan.shrinkage,
            # A small missing child's value is made from its siblings' running sums of weights.
            always_exact=weighted and bool(np.isnan(rows.x).any()),
        )
        by_class = width > 1 and rows.x.size >= _CELLS_WORTH_THREADS
        lanes = min(thread_count(), width) if by_class else 1
        self._lanes = [
            (Workspace.of(self._columns, plan.depth, width), np.arange(lane, width, lanes))
            for lane in range(lanes)
        ]
        self._fitted = Fitted(
            rows.y.astype(np.uint16), np.full((width, n), start), np.empty((width, n)), np.empty(n)
        )
        refresh(self._fitted, weights)
        forest = Forest.blank(start, plan.n_trees, width, plan.depth, int(plan.levels.max()))
        self._boosted = Boosted(forest, *np.empty((3, plan.n_trees)))
        self._validation = np.arange(n_train, n, dtype=np.uint32)
        self._rng, self._n_train, self._n_trees = rng, n_train, plan.n_trees
        stride = min(_DRAWS_A_STEP // n_train, _CELLS_A_STEP // (rows.x.size * width * plan.depth))
        self._stride = 1 if by_class else max(1, stride)
        self._done = 0
        self._bags = self._draw(0)

    @property
    def finished(self) -> bool:
        """Whether there are no steps left."""
        return self._done == self._n_trees

    @property
    def result(self) -> Boosted:
        """The iterations made so far."""
        forest, *curves = self._boosted
        return Boosted(forest.first(self._done), *(curve[: self._done] for curve in curves))

    def step(self) -> int:
        """Make some iterations, while another thread draws the next bags. Returns how many."""
        first, bags, alone = self._done, self._bags, len(self._lanes) == 1
        end = first + len(bags)
        state = (self._columns, self._rules, self._fitted, self._boosted, self._validation)
        iterate = partial(_iterate, *state, bags, first)
        jobs: list[Callable[[], Any]] = [partial(iterate, *lane, alone) for lane in self._lanes]
        if end < self._n_trees:
            jobs.append(partial(self._draw, end))
        results = list(in_threads(lambda job: job(), jobs))
        if end < self._n_trees:
            self._bags = results[-1]
        work, classes = self._lanes[0]
        self._done = results[0] if alone else iterate(work, classes[:0], True)
        if self._done < end:
            self._n_trees = self._done
        return self._done - first

    def _draw(self, first: int) -> Ints:
        bags = np.empty((min(self._stride, self._n_trees - first), self._n_train), np.uint32)
        _select(self._rng.runif(bags.size).reshape(bags.shape), self._rules.n_bag, bags)
        return bags


def _with_mean_one(weights: Floats) -> Floats:
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # exact, and safe from overflow
    # R adds in extended precision, from first to last.
    return weights * len(weights) / float(np.cumsum(weights, dtype=np.longdouble)[-1])


def _log_odds(y: Ints, weights: Floats) -> float:
    events = np.cumsum(weights * y)[-1]
    others = np.cumsum(weights)[-1] - events
    return math.log(events / (others if others > 0 else weights[y == 0].sum()))


@kernel
def _select(uniforms: Floats, n_bag: int, bags: Ints) -> None:
    """Selection sampling (Knuth's Algorithm S). Lists the bag's rows in order, then the others."""
    n = bags.shape[1]
    for t in range(len(bags)):
        taken = 0
        for i in range(n):
            enters = int(uniforms[t, i] * (n - i)) < n_bag - taken
            other = n_bag + i - taken
            bags[t, np.uint64(other + enters * (taken - other))] = i
            taken += enters


@kernel
def _iterate(
    columns: Columns,
    rules: Rules,
    fitted: Fitted,
    boosted: Boosted,
    validation: Ints,
    bags: Ints,
    first: int,
    work: Workspace,
    classes: Ints,
    completes: bool,
) -> int:
    """Grow these classes' trees on each bag, and return how many iterations the run now has.

    `completes` says that no other thread has trees to add, so residuals and errors can follow.
    """
    forest = boosted.forest
    scale = 2.0 if len(fitted.link) == 1 else 1.0  # gbm doubles only the Bernoulli loss
    for t in range(first, first + len(bags)):
        bag, others = bags[t - first, : rules.n_bag], bags[t - first, rules.n_bag :]
        for k in classes:
            while not grow(columns, rules, work, fitted.residuals[k], bag, forest, t, k):
                pass
            set_values(rules, work, fitted, bag, forest, t, k)
            add_leaves(forest.values[t, k], work.leaf_of, fitted.link[k])
        if not completes:
            return t
        before = summed_loss(rules, fitted.likelihoods, others)[0]
        refresh(fitted, rules.weights)
        inside, bag_weight = summed_loss(rules, fitted.likelihoods, bag)
        after, other_weight = summed_loss(rules, fitted.likelihoods, others)
        sound = inside + after < np.inf
        for value in forest.values[t].flat:
            sound &= abs(value) < _LARGEST_VALUE
        if not sound:
            return t
        boosted.train_error[t] = scale * (inside + after) / (bag_weight + other_weight)
        boosted.oob_improvement[t] = (before - after) / other_weight if other_weight else 0.0
        loss, weight = summed_loss(rules, fitted.likelihoods, validation)
        boosted.valid_error[t] = scale * loss / weight if loss < np.inf else np.inf
    return first + len(bags)
