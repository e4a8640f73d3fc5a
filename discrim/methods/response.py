"""What the left side of a formula means: class labels, or binomial counts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, listed, warn
from discrim.frames.checks import refuse_text_measurement, warn_of_similar_levels
from discrim.frames.columns import Column, Factor, as_factor
from discrim.frames.table import Table
from discrim.methods.classes import Classes

MOST_CLASSES = 1_000


@dataclass(frozen=True, eq=False)
class Response:
    """The fields of `Training` that come from the response."""

    classes: Classes
    codes: Ints
    weights: Floats | None
    proportions: Floats | None = None


def learn_response(
    name: str, values: Column, weights: Floats | None, table: Table, takes_counts: bool
) -> Response:
    """Find the classes of the training rows, which have no missing response."""
    if not isinstance(values, Factor) and (values.ndim == 2 or _first_fraction(values) is not None):
        _check_counts_allowed(name, values, weights, takes_counts)
        return _counts(
            Classes(name, ("failure", "success"), ("failure", "success")), values, weights
        )
    factor = as_factor(values)
    if len(factor.levels) > 20:
        refuse_text_measurement(name, factor)
    counts = factor.counts()
    factor, counts = factor.keeping(counts > 0), counts[counts > 0]
    _check_class_sizes(name, factor, counts, weights)
    warn_of_similar_levels(name, factor)
    dtype = table.dtype(name) if name in table else None
    labels = factor.labels
    if not isinstance(values, Factor) and getattr(dtype, "kind", None) == "f":
        labels = tuple(float(label) for label in labels)
    return Response(Classes(name, factor.levels, labels, dtype), factor.codes, weights)


def match_response(
    classes: Classes, values: Column, weights: Floats | None, is_counts: bool, is_part: bool = False
) -> Response:
    """Read the response of new rows. Classes that training never saw are added at the end.

    Rows that have no other class are refused, unless they are only a part of the new data.
    """
    if is_counts and not isinstance(values, Factor):
        _check_counts_allowed(classes.name, values, weights, True)
        return _counts(classes, values, weights)
    factor = as_factor(values)
    unseen = tuple(factor.codes_in(classes.levels)[1])
    if unseen and not is_part and len(unseen) == np.count_nonzero(factor.counts()):
        raise DiscrimError(
            f"In the new data {classes.name!r} has only classes that the fit does not know: "
            f"{listed(unseen)}. Spell them as in training: {listed(classes.levels)}."
        )
    labels = tuple(factor.labels[factor.levels.index(level)] for level in unseen)
    dtype = None if unseen else classes.dtype
    classes = Classes(classes.name, classes.levels + unseen, classes.labels + labels, dtype)
    return Response(classes, factor.codes_in(classes.levels)[0], weights)


def _first_fraction(values: Floats) -> float | None:
    odd = (values != np.floor(values)) | np.isinf(values)
    return float(values[odd.argmax()]) if odd.any() else None


def _check_counts_allowed(name: str, values: Floats, weights: Floats | None, allowed: bool) -> None:
    if values.ndim == 2:
        if not allowed or values.shape[1] != 2:
            raise DiscrimError(
                f"The response {name!r} has {values.shape[1]} columns. Only a fit by "
                "method='logit' takes cbind(successes, failures). For other methods, comparisons "
                "and screening, give one column of labels, with a row for each case."
            )
        if (values < 0).any() or np.isinf(values).any():
            raise DiscrimError(f"The counts in {name!r} must be finite and not negative.")
    elif not allowed or weights is None or (values < 0).any() or (values > 1).any():
        raise DiscrimError(
            f"The response {name!r} must hold class labels, but has the value "
            f"{_first_fraction(values)}. Make classes of it with cut() or a comparison. For "
            "proportions, use method='logit' with the numbers of trials as weights=."
        )


def _counts(classes: Classes, values: Floats, weights: Floats | None) -> Response:
    if values.ndim == 2:
        trials = values.sum(axis=1)
        weights = trials if weights is None else trials * weights
        values = values[:, 0] / np.where(trials == 0, 1, trials)
    return Response(classes, np.where(np.isnan(values), -1, values > 0.5), weights, values)


def _check_class_sizes(name: str, factor: Factor, counts: Ints, weights: Floats | None) -> None:
    if len(counts) < 2:
        raise DiscrimError(
            f"The response {name!r} has only the class {listed(factor.levels)} in the rows used. "
            "Classification needs at least two: check the subset and the missing values."
        )
    if len(counts) > MOST_CLASSES:
        raise DiscrimError(
            f"The response {name!r} has {len(counts):,} classes; the limit is {MOST_CLASSES:,}. "
            "If it is a measurement, make classes of it with cut()."
        )
    sizes = counts if weights is None else np.bincount(factor.codes, weights, len(counts))
    if not sizes.all():
        empty = listed(np.array(factor.levels)[sizes == 0])
        raise DiscrimError(
            f"Every row of class {empty} has weight 0. Leave those rows out with subset=."
        )
    single = (counts == 1) & (sizes <= 1)
    if single.any():
        warn(
            f"Class {listed(np.array(factor.levels)[single])} of {name!r} has a single row, so "
            "little can be learnt about it. Check the label, or merge it with another class."
        )
