"""The files that the command writes: checked before the work, and written after all of it."""

from __future__ import annotations

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import pandas as pd

from discrim.cli.arguments import flag
from discrim.cli.terminal import show
from discrim.errors import DiscrimError
from discrim.methods.base import Fit
from discrim.report.files import write_whole
from discrim.report.summary import Summary, html_page

STANDARD_OUTPUT = "-"
_SEPARATORS = {".csv": ",", ".tsv": "\t", "": ","}
_REPORTS: dict[str, Callable[[Sequence[Summary]], str]] = {
    ".html": html_page,
    ".md": lambda summaries: "\n".join(summary.to_markdown() for summary in summaries),
    ".tex": lambda summaries: "\n".join(summary.to_latex() for summary in summaries),
}
# Endings also keep a slip of the hand from replacing a data file with a script.
_ENDINGS: dict[str, Collection[str]] = {
    "predictions": _SEPARATORS,
    "report": _REPORTS,
    "r_script": (".r", ""),
}


def checked_outputs(arguments: Namespace) -> dict[str, str]:
    """The paths asked for, by argument. Each can be written, and is no other file in use."""
    outputs = {name: path for name in _ENDINGS if (path := getattr(arguments, name)) is not None}
    inputs = {"DATA": arguments.data, "--newdata": arguments.newdata}
    in_use = {user: path for user, path in inputs.items() if path is not None}
    for name, path in outputs.items():
        for user, other in in_use.items():
            if _same_file(path, other):
                raise DiscrimError(
                    f"{flag(name)} {path!r} is the same file as {user}. Choose another name."
                )
        in_use[flag(name)] = path
        if path != STANDARD_OUTPUT:
            _check_writable(path)
        if _ending(path) not in _ENDINGS[name]:
            endings = " or ".join(filter(None, _ENDINGS[name])).replace(".r", ".R")
            raise DiscrimError(f"{flag(name)} needs a name that ends in {endings}, not {path!r}.")
    return outputs


def deliver(path: str, content: str) -> None:
    """Write a file whole, or to standard output."""
    if path == STANDARD_OUTPUT:
        show(content.encode(), sys.stdout)
    else:
        write_whole(path, content)


def report_text(path: str, summaries: Sequence[Summary]) -> str:
    """One document, in the format that the path's ending names."""
    return _REPORTS[_ending(path)](summaries)


def predictions_text(path: str, fits: Sequence[Fit], table: pd.DataFrame) -> str:
    """A row for each row of `table`: its label, then each fit's class and probabilities."""
    columns = {"row": table.index.to_flat_index().array}
    for fit in fits:
        prefix = f"{fit.method}_" if len(fits) > 1 else ""
        columns[f"{prefix}predicted"] = fit.predict(table).array
        for label, values in fit.predict_proba(table).items():
            columns[f"{prefix}p_{label}"] = values.array
    separator = _SEPARATORS[_ending(path)]
    return pd.DataFrame(columns).to_csv(sep=separator, index=False, lineterminator="\n")


def _ending(path: str) -> str:
    return Path(path).suffix.lower()


def _resolved(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(_resolved(first), _resolved(second))
    except OSError:  # one is yet to be written
        return os.path.normcase(_resolved(first)) == os.path.normcase(_resolved(second))


def _check_writable(path: str) -> None:
    target = os.path.expanduser(path)
    if os.path.isdir(target) or not os.path.basename(target):
        raise DiscrimError(f"Cannot write {path!r}: it names a folder, not a file.")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise DiscrimError(f"Cannot write {path!r}: it is read-only.")
    if os.path.isfile(target) or not os.path.exists(target):
        try:
            tempfile.TemporaryFile(dir=os.path.dirname(_resolved(path))).close()
        except OSError as error:
            raise DiscrimError(f"Cannot write {path!r}: {error.strerror}.") from None
