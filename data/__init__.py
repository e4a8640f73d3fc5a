"""Bundled data sets."""

from __future__ import annotations

from importlib.resources import files

import pandas as pd

from discrim.options import check_choice

_LEVELS = {
    "iris": {"Species": ["setosa", "versicolor", "virginica"]},
    "wine": {"cultivar": ["1", "2", "3"]},
    "penguins": {
        "species": ["Adelie", "Chinstrap", "Gentoo"],
        "island": ["Biscoe", "Dream", "Torgersen"],
        "sex": ["female", "male"],
    },
    "glass": {"type": ["WinF", "WinNF", "Veh", "Con", "Tabl", "Head"]},
    "sonar": {"Class": ["M", "R"]},
    "thyroid": {"Diagnosis": ["Hypo", "Normal", "Hyper"]},
}


def load(name: str) -> pd.DataFrame:
    """A bundled data set, with its factor levels in R's order."""
    check_choice("name", name, _LEVELS)
    factors = {column: pd.CategoricalDtype(levels) for column, levels in _LEVELS[name].items()}
    with (files(__name__) / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, dtype=factors, float_precision="round_trip")
