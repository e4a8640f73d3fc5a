"""A report in Markdown, with pipe tables."""

from __future__ import annotations

import re
from collections.abc import Sequence

from discrim.report.rstyle import aligned, visible
from discrim.report.section import Column, Grid, Section, as_grid

# Marks that mean something anywhere, then those that would start a link, a list or a rule.
_MARKUP = re.compile(r"[\\`*\[\]|~^#{}@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LINE_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=:](?!\d)))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(title: str, heading: Sequence[str], sections: Sequence[Section]) -> str:
    """The whole document."""
    blocks = [title and f"# {_escaped(title)}", *map(_paragraph, heading)]
    for section in sections:
        grid = as_grid(section)
        blocks.append(f"## {_escaped(section.title)}")
        if grid is not None:
            blocks += [_table(grid), _paragraph(grid.cut)]
        elif section.text:
            blocks.append("\n".join(f"    {visible(line)}" for line in section.text.split("\n")))
        blocks.append(_paragraph(section.note))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    def inert(match: re.Match[str]) -> str:
        # MathJax reads the rendered page, where only an element can part it from its delimiters.
        return f"<span>\\{match[0]}</span>" if match[0] in "$\\" else f"\\{match[0]}"

    lines = (visible(line).translate(_ENTITIES) for line in text.split("\n"))
    return "<br>".join(_MARKUP.sub(inert, line) for line in lines)


def _paragraph(text: str) -> str:
    return _LINE_START.sub(r"\1\\", _escaped(text.strip()))


def _table(grid: Grid) -> str:
    rows = zip(*map(_column, grid.columns), strict=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _column(column: Column) -> list[str]:
    texts = ["---", *map(_escaped, [column.heading, *column.cells])]
    rule, heading, *cells = aligned(texts, left=not column.numeric)
    dashes = "-" * (len(rule) - 1)
    return [heading, f"{dashes}:" if column.numeric else f":{dashes}", *cells]
