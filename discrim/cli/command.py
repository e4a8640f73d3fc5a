"""One run of the command: check, read, fit, print, write."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import discrim
from discrim.cli.inputs import options_by_method, read_tables
from discrim.cli.outputs import (
    STANDARD_OUTPUT,
    checked_outputs,
    deliver,
    predictions_text,
    report_text,
)
from discrim.cli.terminal import show
from discrim.errors import DiscrimError, warn
from discrim.formula.parsed import parse_formula
from discrim.methods.analysis import discriminate
from discrim.methods.base import Fit
from discrim.report.summary import Section, Summary

DONE, DISAGREES = 0, 1
_COMPARED_BY_DEFAULT = ("lda", "logit", "svm", "gtb")


@dataclass
class _Printer:
    """Prints each result as it comes, and keeps it for the report."""

    outputs: dict[str, str]
    verifying: bool
    summaries: list[Summary] = field(default_factory=list)

    def add(self, summary: Summary) -> None:
        # What is piped to another program must not have tables mixed into it.
        stream = sys.stderr if STANDARD_OUTPUT in self.outputs.values() else sys.stdout
        try:
            show("\n" * bool(self.summaries) + f"{summary}\n", stream)
        except BrokenPipeError:
            if not self.outputs and not self.verifying:
                raise
        self.summaries.append(summary)


def run(arguments: Namespace) -> int:
    """Do what the arguments ask, and return the exit status."""
    parse_formula(arguments.formula)
    names = arguments.method or (_COMPARED_BY_DEFAULT if arguments.compare else ["lda"])
    methods = options_by_method(names, arguments.option)
    outputs = checked_outputs(arguments)
    if arguments.verify:
        discrim.compat.session.r_versions([])
    table, newdata = read_tables(arguments)
    shared = {name: getattr(arguments, name) for name in ("subset", "na_action", "seed", "n_jobs")}

    printer = _Printer(outputs, arguments.verify)
    fits, status = [], DONE
    if arguments.compare:
        printer.add(_comparison(arguments, table, methods, shared))
    else:
        for method, options in methods.items():
            fit = discriminate(
                arguments.formula, table, method, weights=arguments.weights, **shared, **options
            )
            fits.append(fit)
            for summary in _summaries(arguments, fit, newdata):
                printer.add(summary)
            if arguments.verify and not _verified(fit, printer):
                status = DISAGREES

    makers = {
        "predictions": lambda path: predictions_text(
            path, fits, table if newdata is None else newdata
        ),
        "report": lambda path: report_text(path, printer.summaries),
        "r_script": lambda _: "\n".join(map(discrim.compat.to_r, fits)),
    }
    # All are made before any is written, so that a mistake leaves no file behind.
    contents = {path: makers[name](path) for name, path in outputs.items()}
    for path in sorted(contents, key=STANDARD_OUTPUT.__eq__):
        deliver(path, contents[path])
    return status


def _comparison(
    arguments: Namespace, table: pd.DataFrame, methods: dict[str, Any], shared: dict[str, Any]
) -> Summary:
    entries = {
        name: {"method": name, **given} if given else name for name, given in methods.items()
    }
    result = discrim.compare(arguments.formula, table, entries, folds=arguments.folds, **shared)
    return result.summary()


def _summaries(arguments: Namespace, fit: Fit, newdata: pd.DataFrame | None) -> Iterator[Summary]:
    yield fit.summary(full=bool(arguments.full))
    if arguments.cross_validate:
        folds = {} if arguments.folds is None else {"folds": arguments.folds}
        yield discrim.cross_validate(fit, **folds, probabilities=False, seed=fit.seed).summary()
    if newdata is None:
        return
    try:
        confusion = fit.confusion(newdata) if _has_response(fit, newdata) else None
    except DiscrimError as error:
        if arguments.predictions is None:
            raise
        fit.predict(newdata)  # a fault in the predictors is still an error
        warn(f"No error rate can be given for {arguments.newdata!r}. {error}")
        return
    if confusion is not None:
        sections = [
            confusion.section("confusion", "Classification"),
            Section("by_class", "By class", confusion.by_class),
        ]
        yield Summary(f"Test of {fit.method}", [f"Data: {arguments.newdata}"], sections)
    elif arguments.predictions is None:
        raise DiscrimError(
            f"{arguments.newdata!r} has no classes to test on. To predict them, add "
            "--predictions FILE."
        )


def _has_response(fit: Fit, table: pd.DataFrame) -> bool:
    names = fit._analysis.formula.response_columns
    return all(name in table and table[name].notna().to_numpy().any() for name in names)


def _verified(fit: Fit, printer: _Printer) -> bool:
    verification = discrim.compat.verify(fit)
    section = Section("verification", "Quantities", text=repr(verification))
    printer.add(Summary(f"Verification of {fit.method} against R", [], [section]))
    return verification.passed
