"""Python values as R source. Text only ever becomes a quoted string."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from discrim.random import RRandom

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LINE = 88


class Code(str):
    """Text that is R source already."""


def literal(value: Any) -> str:
    """A number, flag, text or None, or a sequence, matrix or mapping of them."""
    if isinstance(value, np.ndarray | np.generic):
        if value.ndim == 2:
            return call("matrix", value.ravel(order="F"), nrow=np.size(value, 0))
        value = value.tolist()
    if isinstance(value, Code):
        return value
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, int | float):
        return "NA" if math.isnan(value) else repr(value).removesuffix(".0").replace("inf", "Inf")
    if isinstance(value, Mapping):
        return named("c", value)
    return _enclosed("c", [literal(item) for item in value])


def exact(values: Any) -> str:
    """Numbers to the last bit. R can misread one of 16 digits or more, so that goes in hex."""
    numbers = values.tolist()
    return literal(
        [x if float(f"{x:.15g}") == x or math.isnan(x) else Code(x.hex()) for x in numbers]
    )


def named(function: str, values: Mapping[str, Any]) -> str:
    """``c`` or ``list`` with the user's text as names."""
    parts = [f"{literal(str(name))} = {literal(value)}" for name, value in values.items()]
    if "" in values:  # R's parser refuses an empty name
        unnamed = Code(_enclosed(function, [literal(value) for value in values.values()]))
        return call("setNames", unnamed, list(values))
    return _enclosed(function, parts)


def call(function: str, *arguments: Any, **options: Any) -> Code:
    """A call. Underscores in option names become dots, and options that are None are left out."""
    parts = [literal(argument) for argument in arguments]
    parts += [
        f"{name.replace('_', '.')} = {literal(value)}"
        for name, value in options.items()
        if value is not None
    ]
    return Code(_enclosed(function, parts))


def positions(rows: Any) -> Code:
    """0-based positions as R's 1-based ones, with runs written as ranges."""
    runs = np.split(np.asarray(rows) + 1, np.flatnonzero(np.diff(rows) != 1) + 1)
    parts = [f"{run[0]}:{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return Code(parts[0] if len(parts) == 1 else _enclosed("c", parts))


def seeding(seed: int | RRandom) -> str:
    """The line that puts R's stream where `seed` stands."""
    rng = seed if isinstance(seed, RRandom) else RRandom(seed)
    if rng.initial_seed is None:
        state = [None if word == -(2**31) else int(word) for word in rng.random_seed]
        words = call("as.integer", [Code("NA") if word is None else word for word in state])
        return call("assign", ".Random.seed", words, envir=Code("globalenv()"))
    kind = None if rng.sample_kind == "Rejection" else rng.sample_kind
    return call("set.seed", rng.initial_seed, sample_kind=kind)


def comment(text: str) -> str:
    """A comment that stays one, whatever line breaks the text has."""
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    return character if character.isprintable() else f"\\U{{{ord(character):x}}}"


def _enclosed(function: str, parts: list[str]) -> str:
    lines = [f"{function}("]
    for at, part in enumerate(parts):
        if at and len(lines[-1]) + len(part) > _LINE:
            lines[-1] = lines[-1].rstrip()
            lines.append("    ")
        lines[-1] += part + (", " if at < len(parts) - 1 else "")
    return "\n".join(lines) + ")"
