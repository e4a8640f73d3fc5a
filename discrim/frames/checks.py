"""Text columns that are probably not the factors they would be taken for."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict

import numpy as np

from discrim.errors import DiscrimError, listed, warn
from discrim.frames.columns import Factor

# A number as people type it: either decimal mark, grouped thousands, a unit sign, a true minus.
_NUMBER = re.compile(r"\s*[<>$€£]?\s*[-+\u2212]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%€]?\s*")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T][\d:.+Z-]+)?")
_MOST_CODES = 10
_MOST_FRACTIONAL_CODES = 4


def refuse_text_measurement(name: str, column: Factor) -> None:
    """Refuse text that is dates or mostly numbers, unless they are few enough to be codes."""
    if column.origin != "text" or len(column.levels) <= _MOST_FRACTIONAL_CODES:
        return
    if len(column.levels) > _MOST_CODES and all(map(_DATE.fullmatch, column.levels)):
        raise DiscrimError(
            f"Column {name!r} holds dates, such as {column.levels[0]!r}. Turn it into a number "
            "(days since a start, say) or leave it out; if they are labels, wrap it in factor()."
        )
    numeric = np.array([bool(_NUMBER.fullmatch(level)) for level in column.levels])
    numbers = [level for level, is_number in zip(column.levels, numeric, strict=True) if is_number]
    fractional = any("," in level or "." in level for level in numbers)
    few = len(numbers) <= (_MOST_FRACTIONAL_CODES if fractional else _MOST_CODES)
    if few or 2 * len(numbers) < len(column.levels):
        return
    odd = np.array([not _is_float(level) for level in column.levels])
    in_rows = column.codes[column.codes >= 0]
    example = column.levels[[*in_rows[odd[in_rows]][:1], odd.argmax()][0]]
    raise DiscrimError(
        f"Column {name!r} looks like a measurement stored as text, such as {example!r}. Convert it "
        "to numbers (when reading a file, dec=',' reads decimal commas and na_strings= marks "
        "missing values). If these really are labels, make it a Categorical or wrap it in factor()."
    )


def refuse_identifier(name: str, column: Factor, spelling: str) -> None:
    """Refuse text that is nearly all distinct. `spelling` is the name as a formula has it."""
    if column.origin != "text":
        return
    counts = column.counts()
    distinct, present = np.count_nonzero(counts), counts.sum()
    if distinct > 5 and distinct >= 0.9 * present:
        raise DiscrimError(
            f"Column {name!r} looks like an identifier: {distinct:,} different labels in "
            f"{present:,} rows, which a model would learn by heart. Leave it out with "
            f"'. - {spelling}'."
        )


def warn_of_similar_levels(name: str, column: Factor) -> None:
    """Warn of levels that differ only in case or outer spaces."""
    spellings = defaultdict(list)
    for level in column.levels:
        spellings[unicodedata.normalize("NFKC", level).strip().casefold()].append(level)
    similar = [level for group in spellings.values() if len(group) > 1 for level in group]
    if similar:
        warn(
            f"{name!r} has labels that differ only in case, outer spaces or Unicode form: "
            f"{listed(similar)}. They count as separate levels; if they are one, clean them with "
            ".str.strip(), .str.lower() or .str.normalize('NFKC')."
        )


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
