"""What a method's module supplies, and how one quantity is judged.

Each module ``discrim.compat.<method>`` has ``proof(fit, setup) -> Proof``: the R lines that fit
the model (to `fit`, by custom) and a `Check` for each quantity. `to_r` prints both, so keep the R
short and readable. `setup` (see `setup.py`) spells the formula, rows and weights.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from discrim.compat.session import RValue
from discrim.errors import DiscrimError
from discrim.frames.labels import label_text

AGREES, DIFFERS, NOT_COMPARED = "ok", "FAILED", "not compared"
# A method whose path can turn on a last bit checks its design matrix under this name.
DESIGN = "design matrix"


@dataclass(frozen=True)
class Check:
    """One quantity, as an R expression and as ours.

    `ours` gives a number, an array or a pandas object through the fit's public names; it is not
    called by `to_r`. If it raises a `DiscrimError`, the quantity is reported as not compared.
    Numbers agree if they are missing in the same places and differ by at most `tolerance` times
    R's largest entry, or times `scale` if that is larger (for a quantity that may be all zeros).
    If R gives text or a factor, the labels must be equal.

    `names`: the axes (0 rows, 1 columns) whose labels must be R's too.
    `by_column`: each column is measured against its own largest entry, as their units differ.
    `either_sign`: a column of the opposite sign is reported, not failed.
    `at_most`: ours may be lower than R's by any amount.
    `needs`: R packages without which the quantity is reported as not compared.
    `doubt`: why R's may be another answer as good as ours. A difference is then shown with this
    reason, and counts as not compared.
    """

    quantity: str
    r: str
    ours: Callable[[], Any]
    tolerance: float = 0.0
    scale: float = 0.0
    names: tuple[int, ...] = ()
    by_column: bool = False
    either_sign: bool = False
    at_most: bool = False
    needs: tuple[str, ...] = ()
    doubt: str = ""


@dataclass(frozen=True)
class Proof:
    """The R side of a result. `notes` name each deliberate difference from R that it meets."""

    packages: Sequence[str] = ()
    lines: Sequence[str] = ()
    checks: Sequence[Check] = ()
    notes: Sequence[str] = ()

    def __add__(self, other: Proof) -> Proof:
        return Proof(
            list(dict.fromkeys([*self.packages, *other.packages])),
            [*self.lines, *other.lines],
            [*self.checks, *other.checks],
            list(dict.fromkeys([*self.notes, *other.notes])),
        )

    def doubting(self, reason: str) -> Proof:
        """With this `doubt`, if there is one, on every check."""
        return replace(self, checks=[replace(c, doubt=reason or c.doubt) for c in self.checks])


def not_compared(reason: str, quantity: str = "posterior") -> Proof:
    """For what R has no sound answer to."""

    def refuse() -> NoReturn:
        raise DiscrimError(reason)

    return Proof(checks=[Check(quantity, "NULL", refuse)], notes=[reason])


class Judgement(NamedTuple):
    """A row of the verification table."""

    difference: float
    tolerance: float
    verdict: str
    note: str = ""


def judge(check: Check, ours: Any, theirs: RValue) -> Judgement:
    """Compare our value with R's, whole."""
    mismatch = _shape_mismatch(ours, theirs) or _name_mismatch(check, ours, theirs)
    if mismatch:
        return Judgement(np.inf, check.tolerance, DIFFERS, mismatch)
    if theirs.values.dtype == object:
        labels = np.asarray(ours, dtype=object).ravel()
        texts = [None if pd.isna(label) else label_text(label) for label in labels]
        unequal = int((np.array(texts, dtype=object) != theirs.values.ravel()).sum())
        note = f"{unequal} of {len(texts)} labels differ" if unequal else ""
        return Judgement(unequal / max(len(texts), 1), 0.0, DIFFERS if unequal else AGREES, note)
    numbers = np.asarray(ours, dtype=np.float64)
    return _judge_numbers(check, numbers, theirs.values.reshape(numbers.shape))


def _judge_numbers(check: Check, ours: Any, theirs: Any) -> Judgement:
    finite = np.isfinite(theirs)
    same_gaps = np.array_equal(ours[~finite], theirs[~finite], equal_nan=True)
    if not same_gaps or not np.isfinite(ours[finite]).all():
        return Judgement(np.inf, check.tolerance, DIFFERS, "missing or infinite in other places")
    ours, theirs, note = np.where(finite, ours, 0), np.where(finite, theirs, 0), ""
    if check.either_sign:
        flipped = np.atleast_1d((ours * theirs).sum(axis=0) < 0)
        ours = np.where(flipped, -ours, ours)
        if flipped.any():
            note = "opposite sign on axis " + ", ".join(map(str, np.flatnonzero(flipped) + 1))
    gaps = ours - theirs if check.at_most else np.abs(ours - theirs)
    size = np.abs(theirs).max(axis=0 if check.by_column else None, initial=check.scale)
    difference = float((gaps / np.where(size > 0, size, 1)).max(initial=0.0))
    verdict = AGREES if difference <= check.tolerance else DIFFERS
    return Judgement(difference, check.tolerance, verdict, note)


def _shape_mismatch(ours: Any, theirs: RValue) -> str:
    shapes = np.shape(ours), theirs.values.shape
    ours_shape, r_shape = ([size for size in shape if size != 1] for shape in shapes)
    return "" if ours_shape == r_shape else f"shape {shapes[0]} here, {shapes[1]} in R"


def _name_mismatch(check: Check, ours: Any, theirs: RValue) -> str:
    for axis in check.names:
        names = [label_text(label) for label in ours.axes[axis]]
        r_names = list(theirs.names[axis]) if axis < len(theirs.names) else []
        if len(r_names) != len(names):
            return f"{len(names)} names here, {len(r_names)} in R"
        for name, r_name in zip(names, r_names, strict=True):
            if name != r_name:
                return f"named {name!r} here, {r_name!r} in R"
    return ""
