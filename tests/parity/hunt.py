"""Random analyses through `verify`: python -m tests.parity.hunt [COUNT] [--first N] [--show N]

Analysis number N is always the same one. The hunt goes on until COUNT of them have fitted.
"""

import argparse
import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from discrim.compat import to_r, verify
from discrim.compat.checks import AGREES, DIFFERS, NOT_COMPARED
from discrim.errors import DiscrimError, collected_warnings
from tests.parity.analyses import analysis


@dataclass(frozen=True)
class Outcome:
    """An analysis ends in a `refusal` to fit, or a `report`. A `fault` says what is wrong."""

    kind: str
    refusal: str = ""
    fault: str = ""
    report: object = None


def attempt(seed):
    """Any warning from numpy, and any exception but a refusal to fit, is a fault."""
    drawn = analysis(seed)
    with warnings.catch_warnings(), collected_warnings():
        warnings.simplefilter("error")
        try:
            try:
                result = drawn.result()
            except DiscrimError as error:
                return Outcome(drawn.kind, refusal=str(error))
            str(result.summary())
            report = verify(result)
        except Exception as error:
            return Outcome(drawn.kind, fault=f"{type(error).__name__}: {error}")
    failed = report.table[lambda table: table.verdict == DIFFERS]
    fault = "; ".join(f"{row.Index} {row.difference:.0e} {row.note}" for row in failed.itertuples())
    return Outcome(drawn.kind, fault=fault, report=report)


@dataclass
class Tally:
    """`largest` holds the worst difference by kind of analysis and by tolerance."""

    fitted: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)
    unproved: Counter = field(default_factory=Counter)
    quantities: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)
    skips: Counter = field(default_factory=Counter)
    notes: Counter = field(default_factory=Counter)
    largest: dict = field(default_factory=dict)

    def add(self, seed, outcome):
        if outcome.refusal:
            self.refusals[_reason(outcome.refusal)] += 1
            return
        self.fitted[outcome.kind] += 1
        self.faults[outcome.kind] += bool(outcome.fault)
        if outcome.report is None:
            return
        table = outcome.report.table
        self.unproved[outcome.kind] += not (outcome.fault or outcome.report.passed)
        self.notes.update({_reason(note) for note in outcome.report.notes})
        self.skips.update({_reason(note) for note in table["note"][table.verdict == NOT_COMPARED]})
        for row in table[table.verdict == AGREES].itertuples():
            kind = "canonical" if row.Index.startswith("canonical") else outcome.kind
            self.quantities[kind] += 1
            key = kind, "usual" if row.tolerance <= _usual(kind) else "wider"
            found = row.difference, row.tolerance, row.Index, seed
            self.largest[key] = max(self.largest.get(key, found), found)

    def __str__(self):
        lines = [f"{self.fitted.total()} fitted, {self.faults.total()} with a fault"]
        for kind in sorted(self.quantities | self.fitted):
            lines.append(
                f"{kind}: {self.fitted[kind]} fitted, {self.faults[kind]} with a fault, "
                f"{self.unproved[kind]} unproved, {self.quantities[kind]} quantities agree"
            )
            lines += [
                "    {} tolerances: {:.1e} of {:.1e}, {}, number {}".format(width, *found)
                for (each, width), found in sorted(self.largest.items())
                if each == kind
            ]
        lists = {"Refused": self.refusals, "Not compared": self.skips, "Notes": self.notes}
        for title, reasons in lists.items():
            lines += ["", title, *(f"{n:6} {reason}" for reason, n in reasons.most_common())]
        return "\n".join(lines)


def _usual(kind):
    return {"svm": 1e-8, "gtb": 1e-10, "multinomial": 1e-4}.get(kind, 1e-9)


def _reason(message):
    """A message without its names and numbers."""
    first_line = message.split("\n")[0]
    return re.sub(r"(?<!\w)(?:'[^']*'(?:, | and )?)+|\b\d[\d,.]*", "_", first_line)[:100]


def hunt(wanted, first=0):
    tally = Tally()
    seeds = count(first)
    while tally.fitted.total() < wanted:
        seed = next(seeds)
        outcome = attempt(seed)
        tally.add(seed, outcome)
        if outcome.fault:
            print(f"{seed} {outcome.kind}: {outcome.fault[:300]}", flush=True)
    return tally


def show(seed):
    drawn = analysis(seed)
    print(drawn.formula, drawn.options, drawn.study, drawn.data, sep="\n")
    result = drawn.result()
    print(to_r(result), verify(result), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=2000)
    parser.add_argument("--first", type=int, default=0, help="the number to start from")
    parser.add_argument("--show", type=int, help="print one analysis, its script and its report")
    arguments = parser.parse_args()
    if arguments.show is not None:
        show(arguments.show)
    else:
        total = hunt(arguments.count, arguments.first)
        print(total)
        raise SystemExit(bool(total.faults.total()))
