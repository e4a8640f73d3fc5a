"""A single tree, and the grid of a partial dependence, in the user's own terms."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.formula.layout import Variable
from discrim.solvers.boosting.forest import LEFT, MISSING, Forest


def tree_table(
    forest: Forest, iteration: int, k: int, variables: Sequence[Variable]
) -> pd.DataFrame:
    """A row for each node, in the order of ``pretty.gbm.tree``."""
    splits, left_levels = forest.splits[iteration, k], forest.left_levels[iteration, k]
    node_of_split: dict[int, int] = {}
    rows = []
    for number, node in enumerate(forest.nodes(iteration, k)):
        row = {"parent": node_of_split.get(node.parent), "rule": "all", "improvement": 0.0}
        if node.parent >= 0:
            above = splits[node.parent]
            variable = variables[above["column"]]
            row["rule"] = _rule(variable, above["cut"], left_levels[node.parent], node.side)
        if node.split >= 0:
            split, node_of_split[node.split] = splits[node.split], number
            row["variable"], row["improvement"] = variables[split["column"]].label, split["gain"]
            row["cut"] = np.nan if split["by_level"] else split["cut"]
        rows.append({**row, "weight": node.weight, "prediction": node.value})
    columns = ["parent", "rule", "variable", "cut", "improvement", "weight", "prediction"]
    table = pd.DataFrame(rows, columns=columns).astype({"parent": "Int64", "variable": "str"})
    return table.rename_axis("node")


def _rule(variable: Variable, cut: float, left_levels: Any, side: int) -> str:
    if side == MISSING:
        return f"{variable.label} is missing"
    if variable.levels is None:
        return f"{variable.label} {'<' if side == LEFT else '>='} {cut:.15g}"
    count = len(variable.levels)
    if variable.ordered:
        goes_left = np.arange(count) < cut
    else:
        goes_left = np.unpackbits(left_levels, count=count, bitorder="little") == 1
    levels = compress(variable.levels, goes_left == (side == LEFT))
    return f"{variable.label} in {{{', '.join(levels)}}}"


def grid_axis(variable: Variable, values: Floats, resolution: int) -> tuple[Floats, pd.Index]:
    """A factor's levels, or even steps over the range of a number: coded, and as labels."""
    if variable.labels is None:
        points = np.linspace(np.fmin.reduce(values), np.fmax.reduce(values), resolution)
        return points, pd.Index(points, name=variable.label)
    labels = pd.Index(variable.labels, tupleize_cols=False)
    index = pd.CategoricalIndex(labels, labels, variable.ordered, name=variable.label)
    return np.arange(len(labels), dtype=np.float64), index
