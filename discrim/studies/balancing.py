"""`balance=`: giving every class the same say in a training sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from discrim.arrays import Ints
from discrim.errors import DiscrimError
from discrim.methods.analysis import Analysis
from discrim.methods.registry import fit_class
from discrim.methods.training import Training
from discrim.options import check_choice
from discrim.random import RRandom
from discrim.studies.contenders import Contender
from discrim.studies.grid_search import GridSearch

BALANCES = {"undersample": "undersampled", "oversample": "oversampled", "weights": "weighted"}
# A method that has one of these options weighs classes through it; any other weighs rows.
_WEIGHTING_OPTIONS = ("prior", "class_weights")
# These make a fit set rows aside by itself, blind to which are copies. The values turn that off.
_SELF_VALIDATION = {"cv_folds": (0, 1), "train_fraction": (1,)}


def check_balance(balance: str, contender: Contender) -> None:
    """Refuse options that contradict the balancing, or that it would mislead."""
    check_choice("balance", balance, BALANCES)
    grid = (contender.search and contender.search.grid) or {}
    given = {**{name: [value] for name, value in contender.options.items()}, **grid}
    for name, values in given.items():
        if balance == "weights" and name in _WEIGHTING_OPTIONS:
            raise DiscrimError(
                f"balance='weights' sets {name} itself. Leave it out of {contender.label!r}."
            )
        harmless = _SELF_VALIDATION.get(name)
        if balance == "oversample" and harmless and not set(values) <= set(harmless):
            raise DiscrimError(
                f"With balance='oversample', {name} in {contender.label!r} would test on copies of "
                "its training rows. Give a grid of n_trees instead, or use another balance."
            )


def balanced_rows(balance: str | None, rows: Ints, codes: Ints, rng: RRandom) -> Ints:
    """Cut each class of `rows` down to the smallest, or add copies up to the largest."""
    if balance not in ("undersample", "oversample"):
        return rows
    members = [np.flatnonzero(codes[rows] == code) for code in np.unique(codes[rows])]
    size = (min if balance == "undersample" else max)(map(len, members))
    # Going round a shuffle, no row is used twice before each is used once.
    chosen = [np.resize(own[rng.sample(len(own))], size) for own in members]
    return rows[np.sort(np.concatenate(chosen))]


def weighted(analysis: Analysis, training: Training, rows: Ints) -> tuple[Analysis, Training]:
    """Give the classes of `rows` equal total weights, in the way that the method has for it."""
    search = analysis.search
    if isinstance(search, GridSearch) and search.metric == "error":
        # Tuning for plain error would choose whichever setting best undoes the weights.
        analysis = replace(analysis, search=replace(search, metric="balanced_error"))
    sizes = np.bincount(training.codes[rows], minlength=len(training.classes))
    # The mean weight is 1, so a cost or a least node size keeps its meaning.
    weights = len(rows) / np.count_nonzero(sizes) / np.maximum(sizes, 1)
    known = fit_class(analysis.method).Options.__dataclass_fields__
    for name, value in zip(_WEIGHTING_OPTIONS, ("equal", weights), strict=True):
        if name in known:
            return replace(analysis, options={**analysis.options, name: value}), training
    of_table = np.zeros(len(analysis.table))
    of_table[training.rows] = weights[training.codes]
    return replace(analysis, weights=of_table), replace(training, weights=weights[training.codes])
