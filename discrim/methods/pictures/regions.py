"""Decision regions: a fit's predictions on a grid of two columns, with the others held still.

The grid is made in the data's own columns and goes through the formula like any new rows, so
transformed terms, interactions and factors need nothing special.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError
from discrim.frames.table import Table, as_table
from discrim.methods.base import Fit
from discrim.methods.pictures.variables import Cases
from discrim.options import check_choice
from discrim.plots import regions as drawing
from discrim.plots.points import Cloud
from discrim.plots.style import brief

if TYPE_CHECKING:
    from discrim.methods.svm.fit import SvmFit

_MOST_STEPS, _LEAST_STEPS = 300, 30
_MOST_CELLS = 20_000_000
_MOST_HELD_LISTED = 12


class _Slice(NamedTuple):
    grid: Table
    plane: drawing.Plane
    cases: Cases
    cloud: Cloud
    note: str


def regions(
    fit: Fit, ax: Any, *, variables: Any = None, at: Any = None, newdata: Any = None
) -> Any:
    """The predicted class over one or two variables."""
    cut = _slice(fit, variables, at, newdata)
    return drawing.regions(ax, cut.plane, cut.cloud, cut.note)


def regions_with_margins(
    fit: SvmFit, ax: Any, *, variables: Any = None, at: Any = None, newdata: Any = None
) -> Any:
    """As `regions`, with the support vectors and where a class wins every contest by 1."""
    _, plane, cases, cloud, note = cut = _slice(fit, variables, at, newdata)
    if newdata is None:
        plane = plane._replace(support=np.isin(cases.places, fit.support))
    values = fit.decision_function(cut.grid).to_numpy().T.reshape(-1, *plane.codes.shape)
    contests, margins = fit._machines.contests, []
    for rank in range(len(fit.classes)):
        first, second = (contests.sides == rank).T
        second = ~first if contests.against_rest else second
        margins.append(np.concatenate([values[first], -values[second]]).min(axis=0))
    return drawing.regions(ax, plane._replace(margins=margins), cloud, note)


def _slice(fit: Fit, variables: Any, at: Any, newdata: Any) -> _Slice:
    fitted, blueprint = Cases.of(fit), fit._training.blueprint
    names = fitted.chosen(variables, default=2, most=2)
    held, note = _held(fitted, names, {} if at is None else at)
    cases = fitted if newdata is None else Cases.of(fit, newdata)
    cloud = cases.cloud(names)
    width = max(len(blueprint.columns), len(blueprint.data_columns), len(fit.classes) ** 2 // 2)
    steps = int(np.clip(math.sqrt(_MOST_CELLS / width), _LEAST_STEPS, _MOST_STEPS))
    sides = [_side(fitted, name, cloud.table, steps) for name in names]
    if len(names) == 1:  # the rows of each class get a strip of their own
        strips = pd.Categorical.from_codes(cloud.codes, cloud.classes)
        cloud.table.insert(1, f"Actual {cloud.classes.name}", strips, allow_duplicates=True)
        sides.append(_levels(cloud.classes, steps))
    places = np.indices((steps, steps))[::-1].reshape(2, -1)
    moving = {name: sides[i][1].take(places[i]) for i, name in enumerate(names)}
    grid = as_table({**held, **moving})
    codes = fit._predicted_codes(grid, {})[0].reshape(steps, steps)
    if (codes < 0).all():
        raise DiscrimError(f"No point can be predicted. Give other values in at=. {note}")
    return _Slice(grid, drawing.Plane(sides[0][0], sides[1][0], codes), cases, cloud, note)


def _side(fitted: Cases, name: str, drawn: pd.DataFrame, steps: int) -> tuple[Floats, Any]:
    """Positions along one side of the grid, and the column's value at each.

    New rows in `drawn` are given the levels of the fitted ones.
    """
    values = fitted.column(name)
    if isinstance(values, pd.Categorical):
        codes = values.categories.get_indexer(drawn[name].astype(object))
        drawn[name] = pd.Categorical.from_codes(codes, values.categories)
        return _levels(values.categories, steps)
    values = np.append(values, drawn[name].to_numpy(float, na_value=np.nan))
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.04 * (high - low) or 0.5
    positions = np.linspace(low - margin, high + margin, steps)
    blueprint = fitted.fit._training.blueprint
    nodes = [
        *(variable.node for variable in blueprint.variables.values()),
        *blueprint.offsets.values(),
    ]
    if any(node.kind != "name" and name in node.names() for node in nodes):
        # Beyond the data a transform may have no value, so the border repeats the edge.
        return positions, positions.clip(low, high)
    return positions, positions


def _levels(levels: pd.Index, steps: int) -> tuple[Floats, Any]:
    positions = (np.arange(steps) + 0.5) * len(levels) / steps - 0.5
    return positions, levels.take(positions.round().astype(int)).array


def _held(fitted: Cases, names: list[str], given: Any) -> tuple[dict[str, Any], str]:
    """A value for each column that is not drawn, and the sentence that says so."""
    others = [name for name in fitted.fit._training.blueprint.data_columns if name not in names]
    if not isinstance(given, Mapping) or not all(map(np.isscalar, given.values())):
        raise DiscrimError(f"at must be a dict of one value for each variable, not {given!r}.")
    for name in given:
        check_choice("A variable in at", name, others)
    typical = {name: _typical(fitted, name) for name in others if name not in given}
    held = {**given, **typical}
    listed = held if len(held) <= _MOST_HELD_LISTED else given
    parts = [f"{name} = {brief(value)}" for name, value in listed.items()]
    if len(listed) < len(held):
        parts.append(f"the other {len(typical):,} variables at their medians or commonest levels")
    caution = "The rows drawn have their own values of these, and may be predicted otherwise."
    return held, f"Held fixed: {', '.join(parts)}. {caution}" * bool(held)


def _typical(fitted: Cases, name: str) -> Any:
    """The commonest level, or the lower median, which is a value that the data have."""
    values = fitted.column(name)
    known = ~pd.isna(values)
    values, counts = values[known], fitted.counts[known]
    if isinstance(values, pd.Categorical):
        return values.categories[np.bincount(values.codes, counts).argmax()]
    if not len(values):
        return np.nan
    weights = counts if np.ptp(counts) else None
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
