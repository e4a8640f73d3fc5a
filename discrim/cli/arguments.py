"""The flags, and their values as data."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from discrim import __version__
from discrim.errors import DiscrimError, suggestion

# The options of `discrim.read`, each with its flag's argument and help.
READING: dict[str, dict[str, Any]] = {
    "sep": {
        "metavar": "CHAR",
        "type": lambda text: "\t" if text in ("tab", r"\t") else text,
        "help": "the character between fields, or 'tab'",
    },
    "dec": {"metavar": "MARK", "help": "the decimal mark: '.' or ','"},
    "encoding": {"metavar": "NAME", "help": "such as cp1252 (default: UTF-8)"},
    "skip": {"metavar": "N", "type": int, "help": "the number of lines above the header"},
    "header": {
        "metavar": "yes|no",
        "type": lambda text: {"yes": True, "no": False}.get(text, read_value(text)),
        "help": "whether the first row holds names; if not, they are V1, V2, ...",
    },
    "na_strings": {
        "metavar": "TEXT",
        "nargs": "+",
        "action": "extend",
        "help": "what stands for a missing value (default: NA)",
    },
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "name": {"metavar": "NAME", "help": "the data frame in an .RData file"},
}
_WORDS = {"true": True, "false": False, "null": None}
_EPILOG = """\
examples:
  discrim "Species ~ ." iris --method lda logit svm gtb
  discrim "ill ~ age + site" clinic.csv --method logit --report ill.html
  discrim "Class ~ ." sonar --method svm -o cost=10 --cross-validate
  discrim "type ~ ." old.xlsx --newdata new.csv --predictions types.csv
  discrim "cultivar ~ ." wine --method lda qda svm --compare --folds 10

exit status: 0 done, 1 R disagrees, 2 a mistake in the command or the data"""


class Option(NamedTuple):
    """One ``--option``. Without a `method` it is for every method that has it."""

    method: str | None
    name: str
    value: Any


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "required" in message:
            message += '. They come first, as in: discrim "Species ~ ." iris --method lda'
        raise DiscrimError(f"{message} (see discrim --help)")


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Read the command line, or refuse it."""
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown and unknown[0].startswith("-"):
        given = unknown[0].partition("=")[0]
        hint = suggestion(given, re.findall(r"--[a-z-]+[a-z]", parser.format_help()))
        raise DiscrimError(
            f"There is no flag {given!r}. {hint} A method's options go in --option NAME=VALUE."
        )
    if unknown:
        raise DiscrimError(f"{unknown[0]!r} is one argument too many. Put the formula in quotes.")
    _check_together(arguments)
    return arguments


def flag(name: str) -> str:
    """The flag that sets an argument."""
    return "--" + name.replace("_", "-")


def read_value(text: str) -> Any:
    """A number, TRUE, FALSE, NULL or a word; several of them between commas; or JSON."""
    if text.startswith(("{", "[", '"')):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            example = '{"yes": 0.9, "no": 0.1}'
            raise argparse.ArgumentTypeError(f"{text!r} is not JSON such as '{example}'") from None
    values = [_scalar(part.strip()) for part in text.split(",")]
    return values if len(values) > 1 else values[0]


def _scalar(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def _option(text: str) -> Option:
    key, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, such as cost=10, not {text!r}")
    method, _, name = key.strip().rpartition(":")
    return Option(method or None, name, read_value(value))


def _check_together(arguments: argparse.Namespace) -> None:
    given = {name for name, value in vars(arguments).items() if value not in (None, [])}
    if "compare" in given:
        for name in ("weights", "cross_validate", "newdata", "predictions", "verify", "r_script"):
            if name in given:
                raise DiscrimError(f"{flag(name)} does not go with --compare. Leave one out.")
    elif "folds" in given and "cross_validate" not in given:
        raise DiscrimError("--folds needs --cross-validate or --compare.")
    for name in READING:
        if f"new_{name}" in given and "newdata" not in given:
            raise DiscrimError(f"{flag(f'new_{name}')} needs --newdata.")


def _parser() -> _Parser:
    parser = _Parser(
        prog="discrim",
        usage="%(prog)s FORMULA DATA [--method NAME ...] [flags]",
        description="Discriminant analysis and classification with R's numbers, without R.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("formula", metavar="FORMULA", help='an R formula in quotes, such as "Species ~ ."')
    add(
        "data",
        metavar="DATA",
        help="a file (CSV, Excel, Parquet, R, SPSS, Stata) or a bundled set (iris, wine, "
        "penguins, glass, sonar, thyroid, ad_data, khan)",
    )
    add("--version", action="version", version=f"%(prog)s {__version__}")
    _add_model_flags(parser.add_argument_group("the model").add_argument)
    _add_result_flags(parser.add_argument_group("results").add_argument)
    add = parser.add_argument_group(
        "reading files",
        "Needed only when a message asks for one. They hold for --newdata too, unless\n"
        "--new-sep, --new-sheet and so on give it its own.",
    ).add_argument
    for name, details in READING.items():
        add(flag(name), **details)
        add(flag(f"new_{name}"), **{**details, "help": argparse.SUPPRESS})
    return parser


def _add_model_flags(add: Any) -> None:
    add(
        "--method",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="one or more of lda (the default), qda, rda, logit, svm, gtb",
    )
    add(
        "-o",
        "--option",
        metavar="NAME=VALUE",
        type=_option,
        action="append",
        default=[],
        help="a method's option, such as cost=10 or prior=0.3,0.7; svm:gamma=0.1 is for svm alone",
    )
    add("--subset", metavar="CONDITION", help='the rows to fit, such as "year < 2009"')
    add("--weights", metavar="COLUMN", help="the column that holds the rows' weights")
    add("--na-action", metavar="omit|fail", default="omit", help="for incomplete rows (omit)")
    add("--seed", metavar="N", type=int, default=1, help="as R's set.seed (default: 1)")
    add("--n-jobs", metavar="N", type=int, help="the cores to use (default: all)")


def _add_result_flags(add: Any) -> None:
    switch = {"action": "store_true", "default": None}
    add("--full", **switch, help="print every table")
    add("--cross-validate", **switch, help="add each method's held-out error rate")
    add("--compare", **switch, help="tune and test the methods on the same splits instead")
    add("--folds", metavar="K|loo", type=_scalar, help="the splits for either of those two")
    add("--newdata", metavar="FILE", help="other rows to test on, or to predict")
    add("--predictions", metavar="FILE", help="write a row for each row of DATA or --newdata")
    add("--report", metavar="FILE", help="write the summary as .html, .md or .tex")
    add("--r-script", metavar="FILE", help="write the R script that gives the same fit")
    add("--verify", **switch, help="run that script in R and compare (needs R)")
