"""numba compilation. Importing this loads numba, so import its users only where they are needed."""

from __future__ import annotations

import gc
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def jit(function: Function, /) -> Function: ...
@overload
def jit(**options: Any) -> Callable[[Function], Function]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Compile on first call, release the GIL, and keep the machine code for later runs."""
    settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compiled(function: Any) -> Any:
        dispatcher = numba.njit(**settings)(function)
        # A function that Python cannot call is kept as a part of its callers.
        if dispatcher is not function and not settings.get("no_cpython_wrapper"):
            _keep_on_disk(dispatcher, Path(function.__code__.co_filename).parent)
        return dispatcher

    return compiled if function is None else compiled(function)


def _keep_on_disk(dispatcher: Any, folder: Path) -> None:
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # neither the install nor the home folder can be written to
        return
    # numba watches only the function's own file, and would run old code after a callee changed.
    dispatcher._cache._cache_file._source_stamp = _fingerprint(folder)


@cache
def _fingerprint(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()


class _Compiling(event.Listener):  # type: ignore[misc]
    """Explains the pause, once a process, and shortens it. Loading cached code raises no event."""

    told = False
    paused_for: Any = None

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if not (dispatcher.py_func.__module__ or "").startswith("discrim."):
            return
        if not self.told:
            self.told = True
            print("discrim: compiling for this machine (first use only)", file=sys.stderr)
        if gc.isenabled():  # collecting the compiler's many small objects takes a tenth of its time
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _Compiling())
