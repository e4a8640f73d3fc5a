"""One progress bar, for the outermost long task, on a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from discrim.runtime.threads import stop_if_abandoned

_SECONDS_BEFORE_SHOWN = 1.5

_silenced: ContextVar[bool] = ContextVar("progress_silenced", default=False)


@contextmanager
def no_progress() -> Iterator[None]:
    """Show no bar for the work inside."""
    token = _silenced.set(True)
    try:
        yield
    finally:
        _silenced.reset(token)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Give a function to call with the steps done since its last call. Short tasks show nothing."""
    wanted = not _silenced.get()
    show_at = time.monotonic() + _SECONDS_BEFORE_SHOWN
    done = 0
    bar: Any = None

    def advance(steps: int) -> None:
        nonlocal bar, done, wanted
        stop_if_abandoned()
        done += steps
        if bar is not None:
            bar.update(steps)
        elif wanted and time.monotonic() >= show_at:
            wanted = False
            if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
                from tqdm import tqdm

                bar = tqdm(desc=label, total=total, initial=done, leave=False)

    try:
        with no_progress():
            yield advance
    finally:
        if bar is not None:
            bar.close()
