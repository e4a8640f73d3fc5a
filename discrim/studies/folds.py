"""Train on one side of a split and predict the other, in terms of the whole set of classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimWarning, warn
from discrim.formula.blueprint import Predictors
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit, HeldOut
from discrim.methods.classes import Classes
from discrim.methods.registry import fit_class
from discrim.methods.training import Training
from discrim.random import RRandom
from discrim.studies.resampling import Split

# From about this many rows, a single fold is sure to repay a thread.
HEAVY_ROWS = 1_000


class Predicted(NamedTuple):
    """For each setting, the predictions for `rows`: the test rows that could be predicted."""

    rows: Ints
    codes: Ints
    probabilities: Floats | None


def fold_seeds(rng: RRandom, count: int) -> list[int]:
    """A seed for each split, so that its result does not depend on when or where it runs."""
    return rng.sample(2**31 - 1, count, replace=True).tolist()


def predict_split(
    analysis: Analysis,
    training: Training,
    settings: Sequence[Any],
    split: Split,
    seed: int,
    probabilities: bool,
    relearn: bool = True,
) -> Predicted:
    """Fit each setting of the options. `relearn` takes knots and the like from the split too."""
    train = trainable(training, split.train)
    if relearn and training.blueprint.learns:
        inner = analysis.on_rows(training.rows[train], seed, training)
        part = inner.training()
        test, rows = _test_rows(analysis, training, part, split)
    else:
        inner = replace(analysis, levels_from=analysis.levels_from or training.blueprint)
        part, test, rows = training.take(train), training.predictors(split.test), split.test
    kind = fit_class(analysis.method)
    held = kind.held_out(inner, part, settings, test, RRandom(seed), probabilities)
    return among_all(training.classes, part.classes, rows, held)


def refit_and_predict(fit: Fit, split: Split, seed: int, probabilities: bool) -> Predicted:
    """Learn everything again, the search that chose `fit` included."""
    training = fit._training
    refit = fit._refit(trainable(training, split.train), seed)
    test, rows = _test_rows(fit._analysis, training, refit._training, split)
    options = refit.PredictOptions()
    held = HeldOut(
        refit._decide(test, options), refit._probabilities(test, options) if probabilities else None
    )
    return among_all(training.classes, refit._training.classes, rows, [held])


def split_warnings(
    by_split: Sequence[Sequence[DiscrimWarning]], known: Collection[str]
) -> tuple[DiscrimWarning, ...]:
    """Each warning once, with the number of splits that gave it, but none that is `known`."""
    kinds = {str(warning): type(warning) for raised in by_split for warning in raised}
    counts = Counter(text for raised in by_split for text in dict.fromkeys(map(str, raised)))
    return tuple(
        kinds[text](f"In {count:,} of {len(by_split):,} splits: {text}")
        for text, count in counts.most_common()
        if text not in known
    )


def warn_once(warnings: Sequence[DiscrimWarning]) -> None:
    """Show the first, and say where the rest are."""
    if warnings:
        more = f" The result's .warnings has {len(warnings) - 1:,} more." * (len(warnings) > 1)
        warn(f"{warnings[0]}{more}", type(warnings[0]))


def trainable(training: Training, rows: Ints) -> Ints:
    """A class whose rows here all have weight 0 is as good as absent."""
    if training.weights is None or training.proportions is not None:
        return rows
    codes = training.codes[rows]
    return rows[np.bincount(codes, training.weights[rows])[codes] > 0]


def _test_rows(
    analysis: Analysis, training: Training, part: Training, split: Split
) -> tuple[Predictors, Ints]:
    test, usable = part.blueprint.predictors(analysis.table.take(training.rows[split.test]))
    return test, split.test[usable]


def among_all(whole: Classes, seen: Classes, rows: Ints, held: Sequence[HeldOut]) -> Predicted:
    """A class that the training rows lacked is never predicted, and has probability 0."""
    codes = np.array([each.codes for each in held])
    given = [each.probabilities for each in held]
    probabilities = None if given[0] is None else np.array(given)
    if len(seen) == len(whole):
        return Predicted(rows, codes, probabilities)
    places = np.array([whole.levels.index(level) for level in seen.levels])
    if probabilities is None:
        return Predicted(rows, places[codes], None)
    padded = np.zeros((*codes.shape, len(whole)))
    padded[..., places] = probabilities
    return Predicted(rows, places[codes], padded)
