"""Bundled data sets, each with its source and licence."""

from __future__ import annotations

import textwrap
import tomllib
from functools import cache
from importlib.resources import as_file, files
from typing import Any

import pandas as pd

from discrim.errors import DiscrimError, suggestion

__all__ = ["catalogue", "describe", "load"]


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a bundled data set, with its factor levels in R's order.

    Parameters
    ----------
    name : str
        One of the sets that `catalogue` lists.

    Examples
    --------
    >>> list(load("thyroid")["Diagnosis"].cat.categories)
    ['Hypo', 'Normal', 'Hyper']
    """
    entry = _entry(name)
    factors = {column: pd.CategoricalDtype(levels) for column, levels in entry["levels"].items()}
    with as_file(files(__name__) / entry["file"]) as path:
        # The parser keeps each column apart; the copy joins them, so adding one draws no warning.
        return pd.read_csv(path, dtype=factors).copy()


def catalogue() -> pd.DataFrame:
    """The bundled data sets, a row each, indexed by name.

    Examples
    --------
    >>> catalogue().loc["glass", ["rows", "response", "classes"]].to_dict()
    {'rows': 214, 'response': 'type', 'classes': 6}
    """
    rows = {
        name: (
            entry["title"],
            *load(name).shape,
            entry["response"],
            len(entry["levels"][entry["response"]]),
            entry["licence"],
        )
        for name, entry in _entries().items()
    }
    columns = ["title", "rows", "columns", "response", "classes", "licence"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def describe(name: str) -> str:
    """What a bundled data set holds, where it comes from, whom to cite, and its licence."""
    entry = _entry(name)
    paragraphs = [
        f"{name}: {entry['title']}",
        f"{entry['description']} The response is {entry['response']}.",
        f"Source: {entry['source']}",
        f"Cite: {entry['citation']}",
        f"Licence: {entry['licence']}. {entry['notice']}",
    ]
    return "\n\n".join(textwrap.fill(text, 80, break_on_hyphens=False) for text in paragraphs)


@cache
def _entries() -> dict[str, Any]:
    return tomllib.loads((files(__name__) / "catalogue.toml").read_text(encoding="utf-8"))


def _entry(name: str) -> dict[str, Any]:
    if not isinstance(name, str) or name not in _entries():
        raise DiscrimError(f"No bundled data set is named {name!r}. {suggestion(name, _entries())}")
    return _entries()[name]
