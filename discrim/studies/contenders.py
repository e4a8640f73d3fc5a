"""The `methods` argument of the studies: labelled methods, each with fixed options or a grid."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from discrim.errors import DiscrimError, listed
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit
from discrim.methods.registry import fit_class
from discrim.options import check_choice, read_options
from discrim.studies.grid_search import GridSearch, check_option_names, read_grid
from discrim.studies.resampling import Resampling

_DEFAULT_METHODS = ("lda", "logit", "svm", "gtb")
_TUNING_KEYS = ("folds", "repeats", "stratify", "train_share", "metric")
_SHARED_KEYS = ("subset", "na_action", "contrasts", "groups", "balance", "seed", "n_jobs")
_EXAMPLE = "{'LDA': {'method': 'lda'}, 'SVM': {'method': 'svm', 'grid': {'cost': [1, 10]}}}"


@dataclass(frozen=True, eq=False)
class Contender:
    """A method under a label, with its fixed options and the search that tunes the others."""

    label: str
    method: str
    options: Mapping[str, Any]
    search: GridSearch | None = None

    def analysis(self, shared: Analysis) -> Analysis:
        """This contender on the formula, rows and seed of `shared`."""
        return replace(shared, method=self.method, options=self.options, search=self.search)


def read_contenders(methods: Any) -> list[Contender]:
    """Check `methods`: a dict from labels to entries, a list of names, or None for the four.

    An entry has "method", fixed options and, to be tuned, a "grid" (a dict, or "default" for the
    method's own) with any of `tune`'s folds, repeats, stratify, train_share and metric. A name
    alone is that method with its own grid, if it has one.
    """
    if methods is None:
        methods = _DEFAULT_METHODS
    given = methods.values() if isinstance(methods, Mapping) else methods
    if any(isinstance(e, Fit) for e in (given if isinstance(given, Collection) else [given])):
        raise DiscrimError(
            "methods takes names and options, not fits, since a study fits each method to its own "
            f"training rows. Give a list of names, or a dict such as {_EXAMPLE}."
        )
    if isinstance(methods, list | tuple) and all(isinstance(name, str) for name in methods):
        if repeated := {name: None for name in methods if methods.count(name) > 1}:
            raise DiscrimError(
                f"methods has {listed(repeated)} twice. Give each a label in a dict."
            )
        methods = {name: name for name in methods}
    if not isinstance(methods, Mapping) or not methods:
        raise DiscrimError(
            f"methods must be a list of names, or a dict such as {_EXAMPLE}, not {methods!r}."
        )
    contenders = []
    for label, entry in methods.items():
        if not isinstance(label, str):
            raise DiscrimError(f"The labels in methods must be text, not {label!r}.")
        try:
            contenders.append(_read_entry(label, entry))
        except DiscrimError as error:
            raise DiscrimError(f"In methods[{label!r}]: {error}") from None
    return contenders


def _read_entry(label: str, entry: Any) -> Contender:
    if isinstance(entry, str):
        has_grid = fit_class(entry).default_grid.__func__ is not Fit.default_grid.__func__  # type: ignore[attr-defined]
        entry = {"method": entry, "grid": "default" if has_grid else None}
    if not isinstance(entry, Mapping) or "method" not in entry:
        raise DiscrimError(f"Each entry must be a dict with the key 'method', as in {_EXAMPLE}.")
    options = dict(entry)
    method, grid = options.pop("method"), options.pop("grid", None)
    tuning = {key: options.pop(key) for key in _TUNING_KEYS if key in options}
    if shared := [key for key in options if key in _SHARED_KEYS]:
        raise DiscrimError(f"{listed(shared)} is the same for all methods. Give it to the study.")
    check_option_names(method, options, "An entry", ("grid", *_TUNING_KEYS, *_SHARED_KEYS))
    if grid is None and tuning:
        raise DiscrimError(f"Without a 'grid' there is no tuning for {listed(tuning)} to set.")
    search = None if grid is None else _read_search(grid, **tuning)
    _check_settings(method, options, search.grid or {} if search else {})
    return Contender(label, method, copy.deepcopy(options), search)


def _read_search(grid: Any, metric: str = "error", **scheme: Any) -> GridSearch:
    if isinstance(grid, str):
        check_choice("grid", grid, ("default",))
    if not isinstance(scheme.get("folds", 10), str | Real):
        raise DiscrimError("The folds for tuning must be a number, 'loo', 'fix' or 'bootstrap'.")
    resampling = Resampling(**{"stratify": True, **scheme})
    return GridSearch(None if isinstance(grid, str) else read_grid(grid), resampling, metric)


def _check_settings(method: str, options: Mapping[str, Any], grid: Mapping[str, Any]) -> None:
    """Try the fixed options with each value of the grid, so that no mistake waits for its turn."""
    check_option_names(method, grid, "A grid")
    if both := [name for name in grid if name in options]:
        raise DiscrimError(f"{listed(both)} is both in the grid and a fixed option. Give it once.")
    first = {**options, **{name: values[0] for name, values in grid.items()}}
    changes = [{name: value} for name, values in grid.items() for value in values[1:]]
    for change in [{}, *changes]:
        read_options(fit_class(method).Options, {**first, **change}, f"method={method!r}")
