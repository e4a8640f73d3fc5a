"""gbm's options, and whether the data can bear them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError, listed, warn
from discrim.formula.layout import Variable
from discrim.methods.training import Training
from discrim.options import check_flag, check_number
from discrim.random import RRandom
from discrim.solvers.boosting.run import Plan
from discrim.solvers.boosting.schedule import Folds

MOST_LEVELS = 1_024
MOST_DEPTH = 49
MOST_SPLITS = 20_000_000


@dataclass(frozen=True)
class GtbOptions:
    """The arguments of ``gbm::gbm``, with its defaults."""

    n_trees: int = 100
    interaction_depth: int = 1
    n_minobsinnode: int = 10
    shrinkage: float = 0.1
    bag_fraction: float = 0.5
    train_fraction: float = 1.0
    cv_folds: int = 0
    class_stratify_cv: bool | None = None

    def __post_init__(self) -> None:
        check_number("n_trees", self.n_trees, whole=True, at_least=1)
        depth = self.interaction_depth
        check_number("interaction_depth", depth, whole=True, at_least=1, at_most=MOST_DEPTH)
        check_number("n_minobsinnode", self.n_minobsinnode, whole=True, at_least=1)
        check_number("cv_folds", self.cv_folds, whole=True, at_least=0)
        for name in ("shrinkage", "bag_fraction", "train_fraction"):
            check_number(name, getattr(self, name), above=0, at_most=1)
        if self.class_stratify_cv is not None:
            check_flag("class_stratify_cv", self.class_stratify_cv)

    def n_train(self, n: int) -> int:
        """How many of `n` rows train. The rest validate."""
        return int(self.train_fraction * n)

    def stratifies(self, n_classes: int) -> bool:
        """Whether each class is dealt evenly among the folds."""
        return n_classes > 2 if self.class_stratify_cv is None else bool(self.class_stratify_cv)


@dataclass(frozen=True)
class GtbPredictOptions:
    """`n_trees` is how many iterations to use; by default `best_iteration`."""

    n_trees: int | None = None


def column_variables(training: Training) -> list[Variable]:
    """The variable in each column of the design."""
    blueprint = training.blueprint
    return [blueprint.variables[term.variables[0]] for term in blueprint.terms]


def make_plan(training: Training, options: GtbOptions) -> Plan:
    """What the solver is to grow, once it is certain that it can."""
    variables, n_classes = column_variables(training), len(training.classes)
    levels = np.array([0 if found.ordered else len(found.levels or ()) for found in variables])
    if levels.max() > MOST_LEVELS:
        raise DiscrimError(
            f"{variables[levels.argmax()].label!r} has {levels.max():,} levels; boosting takes at "
            f"most {MOST_LEVELS:,}. Merge its rare levels, or leave it out."
        )
    n_trees, depth = int(options.n_trees), int(options.interaction_depth)
    splits = n_trees * depth * (n_classes if n_classes > 2 else 1)
    if splits > MOST_SPLITS:
        raise DiscrimError(
            f"The model would have {splits:,} splits; the limit is {MOST_SPLITS:,}. Lower n_trees "
            "or interaction_depth."
        )
    _check_training_part(training, options)
    fewest, shrinkage = int(options.n_minobsinnode), float(options.shrinkage)
    return Plan(levels, n_classes, n_trees, depth, fewest, shrinkage, float(options.bag_fraction))


def draw_folds(training: Training, options: GtbOptions, rng: RRandom) -> Folds | None:
    """The folds that `cv_folds` asks for. As in gbm, 0 and 1 ask for none."""
    n_folds, n_train = int(options.cv_folds), options.n_train(len(training))
    if n_folds < 2:
        return None
    codes, stratified = training.codes[:n_train], options.stratifies(len(training.classes))
    if n_folds > n_train:
        raise DiscrimError(f"cv_folds is {n_folds:,}, but only {n_train:,} rows train. Lower it.")
    small = np.bincount(codes, minlength=len(training.classes)) < n_folds
    if stratified and small.any():
        raise DiscrimError(
            f"Class {_named(training, small)} has fewer training rows than the {n_folds} folds. "
            "Lower cv_folds, or pass class_stratify_cv=False."
        )
    folds = Folds.drawn(codes if stratified else np.zeros_like(codes), n_folds, rng)
    for fold in range(n_folds):
        kept = np.flatnonzero(folds.of_row != fold)
        _check_bag(len(kept), options, " in a fold", "cv_folds or ")
        if len(training.classes) == 2 and (absent := _class_weights(training, kept) == 0).any():
            raise DiscrimError(
                f"A fold leaves no row of class {_named(training, absent)} to train on. Pass "
                "class_stratify_cv=True, or leave out cv_folds."
            )
        _check_some_weight(training, np.flatnonzero(folds.of_row == fold), "a fold", "cv_folds")
    return folds


def _check_training_part(training: Training, options: GtbOptions) -> None:
    n_train = options.n_train(len(training))
    _check_bag(n_train, options, "", "train_fraction or " * (n_train < len(training)))
    if n_train == len(training):
        return
    _check_some_weight(training, slice(n_train, None), "the validation part", "train_fraction")
    absent = _class_weights(training, slice(n_train)) == 0
    if absent.any():
        message = (
            f"train_fraction trains on the first {n_train:,} rows, and none of them is of class "
            f"{_named(training, absent)}. Shuffle the rows first."
        )
        if len(absent) == 2:
            raise DiscrimError(message)
        warn(message)


def _check_bag(n_train: int, options: GtbOptions, where: str, raisable: str) -> None:
    needed = 2 * int(options.n_minobsinnode) + 1
    if n_train * options.bag_fraction <= needed:
        raise DiscrimError(
            f"Too few rows to boost: {n_train:,} training rows{where} x bag_fraction "
            f"{options.bag_fraction:g} must exceed 2 x n_minobsinnode + 1 = {needed:,}. Lower "
            f"n_minobsinnode, or raise {raisable}bag_fraction."
        )


def _check_some_weight(training: Training, rows: Ints | slice, part: str, option: str) -> None:
    if not _class_weights(training, rows).any():
        raise DiscrimError(
            f"Every row of {part} has weight 0, so it has no error. Lower {option}, or leave such "
            "rows out with subset=."
        )


def _class_weights(training: Training, rows: Ints | slice) -> Floats:
    weights = None if training.weights is None else training.weights[rows]
    return np.bincount(training.codes[rows], weights, len(training.classes)).astype(np.float64)


def _named(training: Training, chosen: Mask) -> str:
    return listed(np.array(training.classes.levels)[chosen])
