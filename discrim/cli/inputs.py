"""The tables and the methods' options that the flags name."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from discrim import data
from discrim.cli.arguments import READING, Option, flag
from discrim.cli.terminal import naming_flags
from discrim.errors import DiscrimError, collected_warnings, listed, suggestion, warn
from discrim.frames.files import options_for, read
from discrim.methods.registry import fit_class
from discrim.options import NoOptions, read_options


def options_by_method(methods: Sequence[str], options: Sequence[Option]) -> dict[str, Any]:
    """Deal each option to the methods that have it, and check the values."""
    known = {m: [field.name for field in fields(fit_class(m).Options)] for m in methods}
    dealt: dict[str, Any] = {method: {} for method in methods}
    # An option for one method comes last, so that it overrides one for all.
    for method, name, value in sorted(options, key=lambda option: option.method is not None):
        if method is not None and method not in dealt:
            raise DiscrimError(f"--option names {method!r}, but the methods are {listed(dealt)}.")
        asked = [method] if method else list(dealt)
        takers = [taker for taker in asked if name in known[taker]]
        if not takers:
            choices = {other: None for taker in asked for other in known[taker]}
            read_options(NoOptions, {name: value}, f"--method {' '.join(asked)}", choices)
        for taker in takers:
            dealt[taker][name] = value
    for method, given in dealt.items():
        fit_class(method).Options(**given)
    return dealt


def read_tables(arguments: Namespace) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """DATA and --newdata. Each file gets the reading flags that its format takes."""
    shared, own = _given(arguments, ""), _given(arguments, "new_")
    sources = [source for source in (arguments.data, arguments.newdata) if source is not None]
    taken = [options_for(source) if _is_file(source) else [] for source in sources]
    chosen = [{name: shared[name] for name in shared if name in names} for names in taken]
    table = _numbered(_table(arguments.data, chosen[0], ""))
    newdata = _numbered(_table(sources[1], chosen[1] | own, "new_")) if len(sources) > 1 else None
    for name in shared:
        if not any(name in names for names in taken):
            raise DiscrimError(f"{flag(name)} does not apply to {listed(sources)}. Leave it out.")
    return table, newdata


def _given(arguments: Namespace, prefix: str) -> dict[str, Any]:
    values = {name: getattr(arguments, prefix + name) for name in READING}
    return {name: value for name, value in values.items() if value is not None}


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    """Rows that have no names are counted from 1, as in R, in messages and output alike."""
    unnamed = isinstance(table.index, pd.RangeIndex) and table.index.start == 0
    return table.set_axis(table.index + 1) if unnamed else table


def _is_file(source: str) -> bool:
    path = os.path.expanduser(source)
    return os.path.exists(path) and not os.path.isdir(path)


def _table(source: str, options: dict[str, Any], prefix: str) -> pd.DataFrame:
    if not _is_file(source):
        return _bundled(source)
    try:
        with collected_warnings() as raised:
            table = read(source, **options)
    except DiscrimError as error:
        raise DiscrimError(naming_flags(str(error), prefix)) from None
    for warning in raised:
        warn(f"In {Path(source).name!r}: {naming_flags(str(warning), prefix)}")
    return table


def _bundled(name: str) -> pd.DataFrame:
    try:
        return data.load(name)
    except DiscrimError:
        stem, sets = Path(name).stem, data.catalogue().index
    if stem in sets:
        raise DiscrimError(f"There is no file {name!r}. For the bundled set, write {stem}.")
    if stem == name:
        raise DiscrimError(f"There is no file or bundled set {name!r}. {suggestion(name, sets)}")
    raise DiscrimError(f"There is no file {name!r}.")
