"""Functions that make factors and rearrange their levels."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import listed, suggestion
from discrim.formula.limits import MOST_VALUES
from discrim.formula.operators import elementwise
from discrim.formula.values import (
    ArgumentError,
    Call,
    Value,
    column,
    constants,
    flag,
    holds_labels,
    numbers,
    observed,
    single,
    texts,
    whole,
)
from discrim.frames.columns import Column, Factor, as_factor, logical, recoded
from discrim.frames.labels import label_text, number_text, sorted_positions


def _as_factor(call: Call, x: Value) -> Factor:
    factor = as_factor(column(x, call.rows))
    return replace(factor, origin="categorical") if factor.origin != "logical" else _used(factor)


def _droplevels(call: Call, x: Value) -> Factor:
    return _used(_existing(x))


def _factor(
    call: Call,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value | None = None,
) -> Factor:
    factor = _used(_as_factor(call, x))
    if levels is not None:
        factor = _with_levels(factor, texts(levels, "levels"))
    if labels is not None:
        known = call.known_levels(factor)
        codes, unseen = factor.codes_in(known)
        if unseen:
            raise ArgumentError(f"There is no label for {listed(unseen)}, which training lacked.")
        names = texts(labels, "labels")
        if len(names) == 1 < len(known):
            names = tuple(f"{names[0]}{at + 1}" for at in range(len(known)))
        factor = _named(codes, names, len(known), factor.ordered)
    return factor if ordered is None else replace(factor, ordered=flag(ordered, "ordered"))


def _ordered(call: Call, x: Value, levels: Value | None = None, labels: Value | None = None) -> Any:
    return _factor(call, x, levels, labels, ordered=(True,))


def _as_character(call: Call, x: Value) -> Factor:
    factor = _used(_as_factor(call, x))
    levels = tuple(factor.levels[at] for at in sorted_positions(factor.levels))
    return Factor(factor.codes_in(levels)[0], levels, levels, "text")


def _with_contrast(call: Call, x: Value, contr: Value) -> Factor:
    return _existing(x)


def _relevel(call: Call, x: Value, ref: Value) -> Factor:
    factor, first = _existing(x), single(ref, "ref")
    if factor.ordered:
        raise ArgumentError("An ordered factor has no reference. Use factor(x, ordered = FALSE).")
    if not isinstance(first, str):
        name = "ref, unless it is a level in quotes,"
        first = factor.levels[whole(ref, name, 1, len(factor.levels)) - 1]
    if first not in factor.levels:
        raise ArgumentError(f"There is no level {first!r}. {suggestion(first, factor.levels)}")
    return _with_levels(factor, (first, *(level for level in factor.levels if level != first)))


def _interaction(call: Call, *x: Value, drop: Value = (False,), sep: Value = (".",)) -> Factor:
    factors = [_as_factor(call, part) for part in x]
    if math.prod(len(factor.levels) for factor in factors) > MOST_VALUES:
        raise ArgumentError(f"This has more than the limit of {MOST_VALUES:,} levels.")
    codes = np.zeros(call.rows, dtype=np.intp)
    for factor in reversed(factors):
        missing = (codes < 0) | (factor.codes < 0)
        codes = np.where(missing, -1, codes * len(factor.levels) + factor.codes)
    between = label_text(single(sep, "sep"))
    crossed = product(*(factor.levels for factor in reversed(factors)))
    levels = tuple(between.join(reversed(parts)) for parts in crossed)
    if len(set(levels)) < len(levels):
        raise ArgumentError('Different combinations would get one name. Add sep = "_" or the like.')
    result = Factor(codes, levels, levels)
    return _used(result) if flag(drop, "drop") else result


def _ifelse(call: Call, test: Value, yes: Value, no: Value) -> Value:
    def choose(test: Floats, yes: Any, no: Any) -> Any:
        return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))

    condition, branches = column(test, call.rows), [column(part, call.rows) for part in (yes, no)]
    if any(isinstance(branch, Factor) and branch.origin == "categorical" for branch in branches):
        raise ArgumentError("R would return the factor's level numbers. Wrap it in as.character().")
    if any(map(holds_labels, branches)):
        sides = [as_factor(branch) for branch in branches]
        levels = tuple(dict.fromkeys(sides[0].levels + sides[1].levels))
        codes = choose(numbers(condition), *(side.codes_in(levels)[0] for side in sides))
        return _as_character(call, Factor(np.nan_to_num(codes, nan=-1).astype(int), levels, levels))
    chosen = numbers(elementwise(choose, condition, *branches))
    both_logical = all(isinstance(branch, Factor) for branch in branches)
    return logical(chosen == 1, np.isnan(chosen)) if both_logical else chosen


def _cut(
    call: Call,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = (False,),
    right: Value = (True,),
    dig_lab: Value = (3.0,),
    ordered_result: Value = (False,),
) -> Column:
    values, given = numbers(column(x, call.rows)), numbers(constants(breaks, "breaks"))
    closed, on_right = flag(include_lowest, "include.lowest"), flag(right, "right")
    if len(given) == 1:
        edges = call.learnt(lambda: _equal_bins(values, whole(breaks, "breaks", 2, MOST_VALUES)))
        # New values beyond the training range belong to the outer bins.
        values = values.clip(np.nextafter(edges[0], np.inf), np.nextafter(edges[-1], -np.inf))
    else:
        edges = np.sort(given)
    if not (np.diff(edges) > 0).all():
        raise ArgumentError("The breaks must all be different numbers.")
    codes = np.searchsorted(edges, values, "left" if on_right else "right") - 1
    if closed:
        codes[values == edges[0 if on_right else -1]] = 0 if on_right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if labels is None:
        names = _interval_names(edges, whole(dig_lab, "dig.lab", 1, 17), on_right, closed)
    elif constants(labels, "labels") == (False,):
        return np.where(codes < 0, np.nan, codes + 1)
    else:
        names = texts(labels, "labels")
    return _named(codes, names, len(edges) - 1, flag(ordered_result, "ordered_result"))


def _equal_bins(values: Floats, count: int) -> Floats:
    present = observed(values)
    low, high = present.min(), present.max()
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    return np.array([low - margin, *np.linspace(low, high, count + 1)[1:-1], high + margin])


def _interval_names(edges: Floats, least: int, on_right: bool, closed: bool) -> Sequence[str]:
    for digits in range(least, max(least, 12) + 1):
        ends = [f"{at + 0.0:.{digits}g}" if math.isfinite(at) else number_text(at) for at in edges]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{at}" for at in range(1, len(edges))]
    if (ends[0], ends[-1]) == ("-Inf", "Inf"):
        ends[-1] = " Inf"
    names = [f"({low},{high}]" if on_right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed:
        outer = 0 if on_right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return names


def _existing(x: Value) -> Factor:
    if not isinstance(x, Factor) or x.origin == "logical":
        raise ArgumentError("This needs a factor. Wrap the column in factor().")
    return replace(x, origin="categorical")


def _used(factor: Factor) -> Factor:
    return replace(factor.keeping(factor.counts() > 0), origin="categorical")


def _with_levels(factor: Factor, levels: tuple[str, ...]) -> Factor:
    if len(set(levels)) < len(levels):
        raise ArgumentError("A level is listed twice.")
    own = dict(zip(factor.levels, factor.labels, strict=True))
    labels = tuple(own.get(level, level) for level in levels)
    return Factor(factor.codes_in(levels)[0], levels, labels, ordered=factor.ordered)


def _named(codes: Ints, names: Sequence[str], count: int, ordered: bool) -> Factor:
    """A factor with a name for each of `count` codes. Codes that share a name are merged."""
    if len(names) != count:
        raise ArgumentError(f"There are {len(names):,} labels for {count:,} levels.")
    position = {name: at for at, name in enumerate(dict.fromkeys(names))}
    merged = recoded(codes, [position[name] for name in names])
    return Factor(merged, tuple(position), tuple(position), ordered=ordered)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "factor": _factor,
    "as.factor": _as_factor,
    "ordered": _ordered,
    "as.character": _as_character,
    "droplevels": _droplevels,
    "relevel": _relevel,
    "interaction": _interaction,
    "ifelse": _ifelse,
    "cut": _cut,
    "C": _with_contrast,
}
