"""A report for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from discrim.report.rstyle import aligned, side_by_side, text_width, visible
from discrim.report.section import Column, Grid, Section, as_grid

_WIDTH = 100


def render(title: str, heading: Sequence[str], sections: Sequence[Section]) -> str:
    """Plain text, with wide tables continued below as in R."""
    name = visible(title)
    top = [name, "=" * min(text_width(name), _WIDTH), *map(_paragraph, heading)]
    return "\n\n".join(["\n".join(top), *map(render_section, sections)]).lstrip("\n")


def render_section(section: Section) -> str:
    """One section: its title, its table and its note."""
    grid = as_grid(section)
    if grid is None or (section.text and not grid.cut):
        body = [section.text]
    else:
        body = [_table(grid), grid.cut]
    title = section.title and f"{_paragraph(section.title)}:"
    return "\n".join(filter(None, [title, *body, _paragraph(section.note)]))


def _paragraph(text: str) -> str:
    return textwrap.fill(visible(text), _WIDTH, break_long_words=False, break_on_hyphens=False)


def _table(grid: Grid) -> str:
    stub = ["  ".join(row) for row in zip(*map(_padded, grid.stub), strict=True)]
    body = [[f" {cell}" for cell in _padded(column)] for column in grid.body]
    return "\n".join(line.rstrip() for line in side_by_side(stub, body, _WIDTH).split("\n"))


def _padded(column: Column) -> list[str]:
    return aligned(list(map(visible, [column.heading, *column.cells])), left=not column.numeric)
