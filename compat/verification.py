"""`to_r` and `verify`: one script, printed or run."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from discrim.compat import rcode
from discrim.compat.checks import (
    AGREES,
    DESIGN,
    DIFFERS,
    NOT_COMPARED,
    Check,
    Judgement,
    Proof,
    judge,
)
from discrim.compat.session import RValue, answers_from_r, r_versions
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError, collected_warnings, listed
from discrim.methods.base import Fit
from discrim.random.seeds import stream
from discrim.studies.stepwise import Stepwise
from discrim.studies.tune import Tuning

_CANONICAL = "canonical: "
_WIDEST_TOLERANCE = 0.01
_LAST_BITS = (
    "The design differs from R's by rounding, which sent the solver down another path. "
    "What is compared is a refit to R's own design."
)


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """How a result agrees with R's.

    `versions` holds those of R and its packages; `notes` names the deliberate differences met.
    """

    _judgements: Mapping[str, Judgement]
    versions: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """By quantity: `difference` (over R's largest entry), `tolerance`, `verdict`, `note`."""
        index = pd.Index(list(self._judgements), name="quantity")
        return pd.DataFrame(list(self._judgements.values()), index=index)

    @property
    def passed(self) -> bool:
        """Whether all that was compared agrees, and that was more than the canonical analysis."""
        rows = self._judgements.items()
        proved = any(row.verdict == AGREES and not q.startswith(_CANONICAL) for q, row in rows)
        return proved and not self._differs

    @property
    def _differs(self) -> bool:
        return any(row.verdict == DIFFERS for row in self._judgements.values())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        rows = _folded(self._judgements)
        width = max(map(len, ["quantity", *rows]))
        lines = [f"{'quantity':<{width}}  difference  tolerance  verdict"]
        for quantity, (difference, tolerance, verdict, note) in rows.items():
            size = "" if np.isnan(difference) else f"{difference:.1e}" if difference else "0"
            remark = f"{verdict} ({note})" if note else verdict
            lines.append(f"{quantity:<{width}}  {size:>10}  {tolerance:>9.3g}  {remark}")
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        outcome = "DOES NOT agree with" if self._differs else "COULD NOT be compared with"
        outcome = "Agrees with" if self.passed else outcome
        return "\n".join(
            [*lines, "", *(f"Note: {n}" for n in self.notes), f"{outcome} {versions}."]
        )


def _folded(judgements: Mapping[str, Judgement]) -> dict[str, Judgement]:
    """The rows to print. The canonical tables that simply agree share the row of the worst."""
    plain = {
        quantity: judgement
        for quantity, judgement in judgements.items()
        if quantity.startswith(_CANONICAL) and judgement.verdict == AGREES and not judgement.note
    }
    rows = {quantity: row for quantity, row in judgements.items() if quantity not in plain}
    if plain:
        worst = max(plain.values(), key=lambda judgement: judgement.difference)
        rows[f"canonical: worst of {len(plain)}"] = worst
    return rows


def to_r(result: Any) -> str:
    """The R script that gives this fit, tuning or selection, from a data frame called `data`.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"))
    >>> "fit <- lda(Species ~ ., data = data)" in to_r(fit)
    True
    """
    parts = _parts(result)[1]
    lines = [_opening(sum(parts, Proof()))]
    for part in parts:
        lines += part.lines
        lines += [""] * bool(part.checks)
        lines += [f"{rcode.comment(check.quantity)}\n{_guarded(check)}" for check in part.checks]
    return "\n".join(lines) + "\n"


def verify(result: Any) -> Verification:
    """Rerun a fit, a tuning or a stepwise selection in R, and compare every quantity.

    R gets the user's data and the script that `to_r` prints, through rpy2 in a child process.

    Returns
    -------
    Verification
        With `passed`, and `table`: a row a quantity.
    """
    return compared(result, *ask_r(result))


def ask_r(result: Any) -> tuple[dict[str, RValue | str], dict[str, str]]:
    """R's value, or its error message, for each quantity; and the versions that gave them."""
    setup, proof = _proof(result)
    versions = r_versions(proof.packages, {p: None for check in proof.checks for p in check.needs})
    checks = [check for check in proof.checks if all(p in versions for p in check.needs)]
    answers = answers_from_r(
        "\n".join([_opening(proof), *proof.lines]), [c.r for c in checks], {"data": setup.columns}
    )
    return {check.quantity: answer for check, answer in zip(checks, answers, strict=True)}, versions


def compared(
    result: Any, answers: Mapping[str, RValue | str], versions: Mapping[str, str]
) -> Verification:
    """Judge a result against R's answers, whether fresh or recorded."""
    setup, proof = _proof(result)
    judgements = {check.quantity: _judged(check, answers) for check in proof.checks}
    assert len(judgements) == len(proof.checks), "two checks share a name"
    again = _on_design_of_r(result, setup, answers, judgements)
    notes = (*proof.notes, *[_LAST_BITS] * bool(again))
    return Verification(judgements | again, dict(versions), notes)


def _on_design_of_r(
    result: Any, setup: Setup, answers: Mapping[str, RValue | str], first: Mapping[str, Judgement]
) -> dict[str, Judgement]:
    """If the designs differ only by rounding and the fits differ, judge a fit to R's own bits."""
    fit, prefix = (result.best_fit, "best fit: ") if isinstance(result, Tuning) else (result, "")
    design, theirs = first.get(prefix + DESIGN), answers.get(prefix + DESIGN)
    failed = any(judgement.verdict == DIFFERS for judgement in first.values())
    if not (failed and design and design.verdict == AGREES and design.difference):
        return {}
    assert isinstance(theirs, RValue)
    training = replace(fit._training, x=np.asfortranarray(theirs.values))
    with collected_warnings():
        twin = type(fit)(fit._analysis, training, fit._options, stream(fit.seed))
    checks = import_module(f"discrim.compat.{fit.method}").proof(twin, setup).checks
    return {
        prefix + check.quantity: _judged(replace(check, quantity=prefix + check.quantity), answers)
        for check in checks
        if check.quantity != DESIGN
    }


def _judged(check: Check, answers: Mapping[str, RValue | str]) -> Judgement:
    if check.quantity not in answers and check.needs:
        return Judgement(np.nan, check.tolerance, NOT_COMPARED, f"R lacks {listed(check.needs)}")
    if check.tolerance > _WIDEST_TOLERANCE:
        return Judgement(np.nan, check.tolerance, NOT_COMPARED, "too few digits are certain")
    try:
        with collected_warnings():
            ours = check.ours()
    except DiscrimError as error:
        return Judgement(np.nan, check.tolerance, NOT_COMPARED, str(error))
    answer = answers.get(check.quantity, "no answer")
    if isinstance(answer, str):
        judgement = Judgement(np.inf, check.tolerance, DIFFERS, f"R: {answer}")
    else:
        judgement = judge(check, ours, answer)
    if judgement.verdict == DIFFERS and check.doubt:
        return judgement._replace(verdict=NOT_COMPARED, note=check.doubt)
    return judgement


def _proof(result: Any) -> tuple[Setup, Proof]:
    setup, parts = _parts(result)
    return setup, sum(parts, Proof())


def _parts(result: Any) -> tuple[Setup, list[Proof]]:
    if isinstance(result, Fit):
        setup, modules = Setup(result._analysis, result._training), [result.method, "canonical"]
    elif isinstance(result, Tuning):
        setup, modules = Setup(result.best_fit._analysis, result.best_fit._training), ["tune"]
    elif isinstance(result, Stepwise):
        setup, modules = Setup(result._scope.analysis, result._scope.training), ["stepwise"]
    else:
        raise DiscrimError(
            f"Expected a fit, or the result of tune or stepwise, not {type(result).__name__}. If "
            "it holds a fit, pass that."
        )
    with collected_warnings():
        proofs = [import_module(f"discrim.compat.{name}").proof(result, setup) for name in modules]
    return setup, [setup.proof(), *proofs]


def _opening(proof: Proof) -> str:
    notes = ["`data` is the data frame that discrim was given.", *proof.notes]
    lines = [rcode.comment(line) for note in notes for line in textwrap.wrap(note, 86)]
    return "\n".join([*lines, *(f"library({package})" for package in proof.packages), ""])


def _guarded(check: Check) -> str:
    installed = [f'requireNamespace("{package}", quietly = TRUE)' for package in check.needs]
    return f"if ({' && '.join(installed)}) {check.r}" if installed else check.r
