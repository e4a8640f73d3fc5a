"""The errors and warnings that discrim raises, and the wording they share."""

from __future__ import annotations

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class DiscrimError(ValueError):
    """The data, formula or options cannot give an answer. The message says what to change."""


class FormulaError(DiscrimError):
    """A mistake in a formula, shown with a caret under it."""


class DiscrimWarning(UserWarning):
    """The answer stands, but there is something its reader should know."""


class SeparationWarning(DiscrimWarning):
    """The predictors separate the classes, so no maximum likelihood estimate exists."""


class ConvergenceWarning(DiscrimWarning):
    """An iteration stopped at its limit."""


_collector: ContextVar[list[DiscrimWarning] | None] = ContextVar("collector", default=None)


def warn(message: str, category: type[DiscrimWarning] = DiscrimWarning) -> None:
    """Warn from the user's own line, unless `collected_warnings` is listening."""
    collector = _collector.get()
    if collector is not None:
        collector.append(category(message))
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("discrim", "functools"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[DiscrimWarning]]:
    """Gather this thread's warnings in a list instead of showing them."""
    collected: list[DiscrimWarning] = []
    token = _collector.set(collected)
    try:
        yield collected
    finally:
        _collector.reset(token)


def listed(items: Iterable[object], most: int = 8) -> str:
    """Quote items for a message: ``'a', 'b' and 3 more``."""
    quoted = [repr(str(item)) for item in items]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def described(value: object) -> str:
    """Name a value that has the wrong type, however large it is."""
    return "None" if value is None else f"a value of type {type(value).__name__}"


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name or, if none is near, lists them."""
    names = list(known)
    by_folded = {other.casefold(): other for other in reversed(names)}
    close = difflib.get_close_matches(str(name)[:200].casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    if len(names) == 1:
        return f"The only choice is {names[0]!r}."
    return f"The choices are {listed(names, 20)}." if names else "There are none to choose from."
