"""Numbers, vectors, matrices and coefficient tables laid out as R prints them.

Every function returns text with no final newline. NaN prints as R's ``NA``.
"""

from __future__ import annotations

import math
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

WIDTH = 80
# The quotes are R's own, in a UTF-8 locale.
STAR_LEGEND = "Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"  # noqa: RUF001

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_ESCAPES = dict(zip("\a\b\t\n\v\f\r", "abtnvfr", strict=True))


def visible(text: object) -> str:
    """Spell out control characters, so that a label cannot break a line or steer a terminal."""

    def spelt(match: re.Match[str]) -> str:
        code = ord(match[0])
        return "\\" + _ESCAPES.get(match[0], f"{code:03o}" if code < 128 else f"u{code:04x}")

    return _CONTROL.sub(spelt, str(text))


def text_width(text: str) -> int:
    """The columns that text takes in a terminal."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def aligned(cells: Sequence[str], left: bool = False) -> list[str]:
    """Pad cells to one width."""
    widths = [text_width(cell) for cell in cells]
    widest = max(widths, default=0)
    pads = (" " * (widest - width) for width in widths)
    return [cell + pad if left else pad + cell for cell, pad in zip(cells, pads, strict=True)]


def runs(widths: Sequence[int], room: int) -> Iterator[slice]:
    """Split columns of these widths into runs that fit, each of at least one column."""
    start = used = 0
    for at, width in enumerate(widths):
        if at > start and used + width > room:
            yield slice(start, at)
            start, used = at, 0
        used += width
    yield slice(start, len(widths))


def side_by_side(stub: Sequence[str], columns: Sequence[Sequence[str]], width: int = WIDTH) -> str:
    """Join aligned columns, and start again below the `stub` when a line would reach `width`."""
    widths = [1 + text_width(column[0]) for column in columns]
    blocks = (columns[run] for run in runs(widths, width - 1 - text_width(stub[0])))
    return "\n".join(" ".join(row) for block in blocks for row in zip(stub, *block, strict=True))


def format_numbers(values: Any, digits: int = 7) -> list[str]:
    """R's ``format``: one width, and the fewest decimals that give every value `digits` figures.

    Scientific notation is used when it is narrower.

    Examples
    --------
    >>> format_numbers([1.5, -22.25])
    ['  1.50', '-22.25']
    """
    numbers = _floats(values)
    spec = _common_spec([number for number in numbers if math.isfinite(number)], digits)
    return aligned([format_number(number, spec) for number in numbers])


def format_number(number: float, spec: str) -> str:
    """Python's ``format``, with R's words for what is not finite."""
    if math.isfinite(number):
        return format(number + 0, spec)  # adding zero clears the sign of -0.0
    return "NA" if math.isnan(number) else "Inf" if number > 0 else "-Inf"


def format_pvalues(values: Any, digits: int = 5) -> list[str]:
    """R's ``format.pval``: small values apart from the rest, and a bound below machine epsilon."""
    p = np.array(_floats(values))
    cells = np.full(len(p), "NA", dtype=object)
    tiny, fixed = p < sys.float_info.epsilon, p >= 10.0 ** (-4 if digits > 1 else -3)
    shown = p >= sys.float_info.epsilon
    for group in (fixed, shown & ~fixed):
        cells[group] = format_numbers(p[group], digits)
    cells[tiny] = _bound(max(1, digits - 2), max(map(len, cells[shown]), default=None))
    return list(cells)


def print_vector(names: Sequence[Any], values: Any, digits: int = 7, gap: int = 1) -> str:
    """A named vector: names above values. Values that are text are shown as they are."""
    cells = aligned([*map(_label, names), *_cells(values, digits)])
    if not cells:
        return "numeric(0)"
    count, space = len(names), " " * gap
    per_line = max(1, WIDTH // (text_width(cells[0]) + gap))
    return "\n".join(
        "".join(cell + space for cell in row[start : start + per_line])
        for start in range(0, count, per_line)
        for row in (cells[:count], cells[count:])
    )


def print_matrix(values: Any, rows: Sequence[Any], columns: Sequence[Any], digits: int = 7) -> str:
    """A matrix, formatted a column at a time. Values that are text are shown as they are."""
    matrix = np.asarray(values).reshape(len(rows), len(columns))
    return _matrix(rows, columns, [_cells(column, digits) for column in matrix.T])


def print_coefficients(
    values: Any,
    rows: Sequence[Any],
    columns: Sequence[str] = ("Estimate", "Std. Error", "z value", "Pr(>|z|)"),
    digits: int = 4,
) -> str:
    """R's ``printCoefmat`` for columns of estimates, errors, statistics and p-values.

    The default `digits` is that of ``summary.glm``. An aliased term is a row of NaN.
    """
    table = np.asarray(values, dtype=np.float64).reshape(len(rows), 4)
    pair, statistic, p = table[:, :2], table[:, 2], table[:, 3]
    sizes = np.abs(pair[np.isfinite(pair) & (pair != 0)])
    leading = 1 + math.floor(math.log10(sizes.min())) if sizes.size else 1
    both = format_numbers(_rounded(pair.T, max(1, digits - leading)), digits)
    test_digits = max(1, min(5, digits - 1))
    cells = [
        both[: len(rows)],
        both[len(rows) :],
        format_numbers(_rounded(statistic, test_digits), digits),
        format_pvalues(p, test_digits),
    ]
    cells = [[cell.strip() if cell.endswith("NA") else cell for cell in part] for part in cells]
    if not (p < _STARS[-1][0]).any():
        return _matrix(rows, columns, cells)
    stars = [next((mark for limit, mark in _STARS if value <= limit), " ") for value in p]
    starred = _matrix(rows, [*columns, ""], [*cells, aligned(stars, left=True)])
    return f"{starred}\n---\n{STAR_LEGEND}"


def _floats(values: Any) -> list[float]:
    return np.asarray(values, dtype=np.float64).ravel().tolist()


def _rounded(values: Any, decimals: int) -> list[float]:
    return [round(number, decimals) for number in _floats(values)]


def _common_spec(numbers: Sequence[float], digits: int) -> str:
    """The format that R shares among finite numbers."""
    whole, decimals, figures, exponent_width = 1, 0, 1, 4
    for number in numbers:
        mantissa, power = f"{abs(number):.{digits - 1}e}".split("e")
        needed = len(mantissa.replace(".", "").rstrip("0")) or 1
        # Room is left for a carry, as in 9.7 to one figure, even if more decimals then undo it.
        carried = f"{number + 0:.{max(0, digits - int(power))}f}"
        whole = max(whole, len(carried.partition(".")[0]))
        decimals = max(decimals, needed - 1 - int(power))
        figures = max(figures, needed)
        exponent_width = max(exponent_width, 1 + len(power))
    fixed_width = whole + decimals + (decimals > 0)
    scientific_width = (min(numbers, default=0) < 0) + figures + (figures > 1) + exponent_width
    if fixed_width <= scientific_width:
        return f"{fixed_width}.{decimals}f"
    return f"{scientific_width}.{figures - 1}e"


def _bound(digits: int, room: int | None) -> str:
    """``< 2.2e-16``, shortened towards the width of the p-values beside it."""
    if room is None:
        spaced = digits > 1
    else:
        digits = max(1, room - 7) if digits > 1 and digits + 6 > room else digits
        spaced = digits > 1 or room > 6
    return ("< " if spaced else "<") + format_numbers(sys.float_info.epsilon, digits)[0]


def _label(name: object) -> str:
    text = str(name).upper() if isinstance(name, bool | np.bool_) else str(name)
    return visible(text.replace("\\", "\\\\"))


def _cells(values: Any, digits: int) -> list[str]:
    array = np.asarray(values)
    return format_numbers(array, digits) if array.dtype.kind == "f" else list(map(_label, array))


def _matrix(rows: Sequence[Any], names: Sequence[Any], columns: Sequence[Sequence[str]]) -> str:
    stub = aligned(["", *map(_label, rows)], left=True)
    headed = [aligned([_label(name), *cells]) for name, cells in zip(names, columns, strict=True)]
    return side_by_side(stub, headed)
