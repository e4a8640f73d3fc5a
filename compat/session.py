"""R in a child process, so that its crashes, signals and random state stay out of Python."""

from __future__ import annotations

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from discrim.compat import rcode
from discrim.errors import DiscrimError, listed
from discrim.frames.columns import Factor
from discrim.frames.table import Table

_NA_INTEGER = -(2**31)
# R tells NA from NaN by these bits, and gbm routes the two differently.
_NA_REAL = np.uint64(0x7FF00000000007A2).view(np.float64)


class RUnavailableError(DiscrimError):
    """R, rpy2 or an R package is not installed. The message says how to install it."""


class RError(DiscrimError):
    """R stopped with an error."""


@dataclass(frozen=True, eq=False)
class RValue:
    """An R vector or array: floats, or objects for text. `names` has a list for each dimension."""

    values: Any
    names: Sequence[Sequence[str | None]]


def run_r(script: str, *expressions: str, **objects: Any) -> list[RValue]:
    """Run a script in a fresh environment that holds `objects`, then evaluate each expression.

    An object is a data frame or an array of numbers.
    """
    answers = answers_from_r(script, expressions, objects)
    for answer in answers:
        if isinstance(answer, str):
            raise RError(f"R stopped: {answer}")
    return [answer for answer in answers if isinstance(answer, RValue)]


def answers_from_r(
    script: str, expressions: Sequence[str], objects: Mapping[str, Any]
) -> list[RValue | str]:
    """As `run_r`, but an expression that fails gives R's message in its place."""
    packed = {name: _packed(value) for name, value in objects.items()}
    # str() sheds subclasses, which the child would have to import discrim to unpickle.
    reply = _child.ask("run", str(script), [str(code) for code in expressions], packed)
    if isinstance(reply, str):
        raise RError(f"R stopped: {reply}")
    return [answer if isinstance(answer, str) else _unpacked(*answer) for answer in reply]


def r_versions(required: Iterable[str] = (), optional: Iterable[str] = ()) -> dict[str, str]:
    """The versions of R and of those packages that are installed."""
    required = list(required)
    versions = _child.ask("versions", ["R", *required, *optional])
    absent = [package for package in required if not versions[package]]
    if absent:
        raise RUnavailableError(
            f"R lacks the package {listed(absent)}. In R, run "
            f"install.packages({rcode.literal(absent)})."
        )
    return {package: version for package, version in versions.items() if version}


def _packed(value: Any) -> tuple[Any, ...]:
    if isinstance(value, pd.DataFrame):
        table = Table(value)
        value = {name: table[name] for name in table.names}
    if isinstance(value, Mapping):
        rows = len(next(iter(value.values())))
        return "frame", list(value), [_packed(column) for column in value.values()], rows
    if isinstance(value, Factor):
        codes = np.where(value.codes < 0, _NA_INTEGER, value.codes + 1).astype(np.int32)
        return value.origin, codes.tobytes(), list(value.levels), value.ordered
    numbers = np.atleast_1d(np.asarray(value, dtype=np.float64))
    return "numbers", np.where(np.isnan(numbers), _NA_REAL, numbers).tobytes("F"), numbers.shape


def _unpacked(flat: Any, shape: list[int], names: list[list[str | None]]) -> RValue:
    if isinstance(flat, list):
        return RValue(np.array(flat, dtype=object).reshape(shape, order="F"), names)
    values = np.frombuffer(flat)
    # R's NA is a signalling NaN, which would make numpy warn.
    return RValue(np.where(np.isnan(values), np.nan, values).reshape(shape, order="F"), names)


class _Child:
    """The process is started on first use, kept for later calls, and replaced if it dies."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process: Any = None
        self._log: Any = None

    def ask(self, request: str, *arguments: Any) -> Any:
        with self._lock:
            starting = self._process is None or self._process.poll() is not None
            if starting:
                self._start()
            try:
                pickle.dump((request, arguments), self._process.stdin)
                self._process.stdin.flush()
                return pickle.load(self._process.stdout)
            except (EOFError, BrokenPipeError):
                self._log.seek(0)
                said = "\n".join(self._log.read().decode(errors="replace").splitlines()[-4:])
                self.stop()
                if starting:
                    raise RUnavailableError(
                        "rpy2 could not start R. rpy2 3.6 needs R 4.5; with an older R, install "
                        f"rpy2==3.5.17 in a fresh environment. It said:\n{said}"
                    ) from None
                raise RError(f"R crashed. It said:\n{said}") from None
            except BaseException:
                self.stop()  # after Ctrl-C its next reply would answer the wrong question
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        with suppress(BrokenPipeError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=0.5)  # an idle R leaves by itself, and tidies up
        process.kill()
        process.wait()
        process.stdout.close()
        self._log.close()

    def _start(self) -> None:
        self.stop()
        missing = []
        if not (shutil.which("R") or os.environ.get("R_HOME")):
            missing.append(
                "Install R with the packages MASS, nnet, e1071 and gbm, and put R on the PATH."
            )
        if find_spec("rpy2") is None:
            missing.append("Install rpy2, which is discrim's extra 'r': pip install rpy2")
        if missing:
            raise RUnavailableError(" ".join(["Verifying needs R and rpy2.", *missing]))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (lives as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"},
        )


_child = _Child()
atexit.register(_child.stop)
