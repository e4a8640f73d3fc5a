"""How R spells values as text, and the order in which it sorts text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

_PLAIN = re.compile(r"[ _\-.0-9A-Za-z]*")
# Unicode collation puts space, underscore, hyphen and full stop in this order, ahead of digits.
_PLAIN_PUNCTUATION = str.maketrans(" _-.", "\1\2\3\4")


def number_text(value: float) -> str:
    """R's ``as.character``: 15 significant digits, in scientific notation if that is shorter."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{value + 0.0:.{decimals}f}", f"{mantissa}e{exponent}", key=len)


def label_text(label: object) -> str:
    """The level that R would make of a label."""
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, int | np.integer) and abs(int(label)) >= 10**15:
        return str(label)
    if isinstance(label, int | float | np.integer | np.floating):
        return number_text(float(label))
    return str(label)


def sorted_positions(texts: Sequence[str]) -> list[int]:
    """The order in which R on a desktop sorts text: by letter first, then accent, then case."""
    key = _plain_key if _PLAIN.fullmatch("".join(texts)) else _unicode_key()
    return sorted(range(len(texts)), key=lambda at: (key(texts[at]), texts[at]))


def _plain_key(text: str) -> Any:
    # The same order as the Unicode table, which takes longer to load than most fits take to run.
    return text.lower().translate(_PLAIN_PUNCTUATION), text.swapcase()


@cache
def _unicode_key() -> Callable[[str], Any]:
    from pyuca import Collator

    return Collator().sort_key
