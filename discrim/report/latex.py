"""A report as LaTeX to include in a document."""

from __future__ import annotations

import re
from collections.abc import Sequence

from discrim.report.rstyle import runs, text_width, visible
from discrim.report.section import Column, Grid, Section, as_grid

_PREAMBLE = r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,longtable}."
_CHARACTERS_A_LINE = 68
_MOST_ROWS_KEPT_TOGETHER = 25
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # after a line break these would be its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\textquotedbl{}",
    }
)
_LIGATURES = re.compile(r"([-',])(?=\1)")


def render(title: str, heading: Sequence[str], sections: Sequence[Section]) -> str:
    """Unnumbered sections and tables that break across pages, with no preamble."""
    blocks = [_PREAMBLE, title and rf"\section*{{{_escaped(title)}}}", *map(_paragraph, heading)]
    for section in sections:
        grid = as_grid(section)
        blocks.append(rf"\subsection*{{{_escaped(section.title)}}}")
        if grid is not None:
            blocks += [*_tables(grid), _paragraph(grid.cut)]
        elif section.text:
            lines = _escaped(section.text).replace(" ", "~")
            blocks.append(rf"\noindent{{\ttfamily {lines}}}")
        blocks.append(_paragraph(section.note))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str, newline: str = r"\mbox{}\newline{}") -> str:
    lines = (visible(line).translate(_ESCAPES) for line in text.split("\n"))
    return newline.join(_LIGATURES.sub(r"\1{}", line) for line in lines)


def _paragraph(text: str) -> str:
    return text and rf"\noindent {_escaped(text)}"


def _tables(grid: Grid) -> list[str]:
    """A table wider than the page continues in another, under the same row labels."""
    room = _CHARACTERS_A_LINE - sum(map(_width, grid.stub))
    return [_table(grid.stub + grid.body[run]) for run in runs(list(map(_width, grid.body)), room)]


def _width(column: Column) -> int:
    return 3 + max(map(text_width, [column.heading, *column.cells]))


def _table(columns: list[Column]) -> str:
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    heading, *rows = (" & ".join(row) + r" \\" for row in zip(*map(_cells, columns), strict=True))
    if len(rows) > _MOST_ROWS_KEPT_TOGETHER:
        begin, rule, end = r"\begin{longtable}[l]", r"\midrule\endhead", r"\end{longtable}"
    else:  # unlike a longtable, this stays on the page of its title
        begin, rule, end = r"\noindent\begin{tabular}", r"\midrule", r"\end{tabular}\medskip"
    lines = [f"{begin}{{{alignment}}}", r"\toprule", heading, rule, *rows, r"\bottomrule", end]
    return "\n".join(lines)


def _cells(column: Column) -> list[str]:
    def cell(text: str) -> str:
        stacked = _escaped(text, newline=r"\\")
        if column.numeric and re.match(r"-[\dI]", stacked):
            return f"$-${stacked[1:]}"
        return rf"\shortstack[l]{{{stacked}}}" if "\n" in text else stacked

    return list(map(cell, [column.heading, *column.cells]))
