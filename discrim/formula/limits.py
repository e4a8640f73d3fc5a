"""How large a formula and its design may be. Each limit is checked before the work it bounds."""

from __future__ import annotations

from discrim.errors import DiscrimError

MOST_CHARACTERS = 2_000_000
MOST_TOKENS = 120_000
MOST_NESTING = 50
MOST_TERMS = 50_000
MOST_CROSSINGS = 2_000_000
MOST_COLUMNS = 50_000
MOST_CELLS = 1_000_000_000
MOST_VALUES = 50_000
MOST_CONSTANTS = 1_000_000
MOST_DEGREE = 25
MOST_BASIS_COLUMNS = 200
MOST_CONTRAST_LEVELS = 2_000


def check_design_size(rows: int, columns: int, term: str) -> None:
    """Refuse a matrix that is too large by the time that it holds `term`."""
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise DiscrimError(
            f"The design passes the limit of {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells at "
            f"the term {term[:200]!r}, with {rows:,} rows. Leave out terms, merge levels, or take "
            "fewer rows."
        )
