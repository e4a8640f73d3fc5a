"""What the terminal shows: results, and the library's messages as one line that names flags."""

from __future__ import annotations

import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from discrim.cli.arguments import READING, flag
from discrim.errors import DiscrimError, DiscrimWarning

_WITH_FLAGS = (*READING, "method", "subset", "weights", "na_action", "seed", "n_jobs", "folds")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Quoted text is the user's own. It is matched first, so that nothing inside it is rewritten.
_ARGUMENT = re.compile(
    rf"(?<!\w){_QUOTED}|(?P<call>discrim\.read\(path, )?\b(?P<name>{'|'.join(_WITH_FLAGS)})="
    rf"(?P<value>{_QUOTED}|\w+|\[\.\.\.\])?(?(call)\))(?: to discrim\.read)?"
)
_CARETS = re.compile(r"\n {4}(?P<source>.*)\n {4}(?P<before> *)(?P<under>\^+)$")
_VALUES = {"True": "yes", "False": "no", "[...]": ""}


def show(content: str | bytes, stream: TextIO | None) -> None:
    """Write at once. Characters that the terminal lacks become escapes."""
    if stream is None:
        return
    try:
        if isinstance(content, bytes):
            stream.buffer.write(content)
        else:
            encoding = stream.encoding or "utf-8"
            stream.write(content.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        # Otherwise Python meets the same error again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise DiscrimError(f"Cannot write the output: {error.strerror}.") from error


def complain(kind: str, message: object) -> None:
    """One line on standard error."""
    text = str(message)
    carets = _CARETS.search(text)
    line = naming_flags(text[: carets.start()]) + _marked(carets) if carets else naming_flags(text)
    line = "".join(c if c.isprintable() else " " for c in line)
    with suppress(BrokenPipeError, DiscrimError):
        show(f"discrim: {kind}: {line}\n", sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each different warning once, without Python's file and line."""
    shown = set()

    def show_once(message: object, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            complain("warning", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", DiscrimWarning)
        warnings.showwarning = show_once
        yield


def naming_flags(message: str, prefix: str = "") -> str:
    """Python's arguments as flags: ``dec=','`` becomes ``--dec ,``, or ``--<prefix>dec ,``."""

    def as_flag(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        given = match["value"] or ""
        value = given[1:-1] if given.startswith(("'", '"')) else _VALUES.get(given, given)
        # Beside a sentence's own punctuation, a bare point or comma would be missed.
        spelt = given if value in (".", ",") else value and shlex.quote(value)
        return f"{flag(prefix + match['name'])} {spelt}".rstrip()

    return _ARGUMENT.sub(as_flag, message)


def _marked(carets: re.Match[str]) -> str:
    source, start = carets["source"], len(carets["before"])
    end = start + len(carets["under"])
    return f" At: {source[:start]}>>>{source[start:end]}<<<{source[end:]}"
