"""numba compilation. Importing this loads numba, so import its users only where they are needed."""

from __future__ import annotations

import sys
from collections.abc import Callable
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
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # neither the install nor the home folder can be written to
            return numba.njit(**settings)(function)

    return compiled if function is None else compiled(function)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once a process. Loading cached code raises no such event."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith("discrim."):
            self.told = True
            print("discrim: compiling for this machine (first use only)", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
