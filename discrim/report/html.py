"""A report in HTML: a fragment for a notebook, or a page that needs no other file."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from discrim.report.rstyle import visible
from discrim.report.section import Column, Grid, Section, as_grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Colours are inherited or translucent, so that a dark notebook theme works too.
_REPORT_STYLE = """
.discrim h1 { font-size: 1.5em; margin: 0 0 .5em; }
.discrim h2 { font-size: 1.05em; margin: 1.8em 0 .5em; }
.discrim p { margin: .3em 0; max-width: 52em; }
.discrim .note { font-size: .92em; opacity: .8; }
.discrim .scroll { overflow-x: auto; margin-bottom: .5em; }
.discrim table { border-collapse: collapse; margin: 0; table-layout: auto;
  border-top: 2px solid #888; border-bottom: 2px solid #888; font-variant-numeric: tabular-nums; }
.discrim table th, .discrim table td { padding: .22em .8em; text-align: left; white-space: pre; }
.discrim table .number { text-align: right; }
.discrim thead tr { border-bottom: 1px solid #888; }
.discrim tbody th { font-weight: normal; }
.discrim tbody tr:nth-child(even) { background: #88888814; }
"""
_PAGE_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2024; background: #fff;
  max-width: 62em; margin: 2.5em auto; padding: 0 1.2em; }
figure { margin: 2em 0; }
.discrim ~ .discrim { margin-top: 4em; }
img { max-width: 100%; height: auto; }
@media print { section, figure { break-inside: avoid; } .discrim .scroll { overflow: visible; } }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PIXELS_AN_INCH = 96


def render(title: str, heading: Sequence[str], sections: Sequence[Section]) -> str:
    """A fragment with its own style, which MathJax is told to leave alone."""
    parts = [
        '<div class="discrim tex2jax_ignore mathjax_ignore">',
        f"<style>{_REPORT_STYLE}</style>",
        title and f"<h1>{_escaped(title)}</h1>",
        *(f"<p>{_escaped(line)}</p>" for line in heading),
        *map(_section, sections),
        "</div>",
    ]
    return "\n".join(parts)


def page(title: str, reports: Sequence[tuple[str, Sequence[Figure]]]) -> str:
    """A whole page around rendered reports, each with its figures embedded below it."""
    parts = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(visible(title or 'Tables'))}</title>",
        f"<style>{_PAGE_STYLE}</style>\n</head>\n<body>",
        *("\n".join([report, *map(_figure, figures)]) for report, figures in reports),
        "</body>\n</html>\n",
    ]
    return "\n".join(parts)


def _escaped(text: str) -> str:
    markup = "<br>".join(escape(visible(line)) for line in text.split("\n"))
    # Some notebooks typeset whatever the classes say, but none finds a formula across elements.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", markup)


def _section(section: Section) -> str:
    grid = as_grid(section)
    parts = [f"<h2>{_escaped(section.title)}</h2>"]
    if grid is not None:
        parts.append(_table(grid))
    elif section.text:
        parts.append(f"<pre>{_escaped(section.text)}</pre>")
    notes = filter(None, [grid.cut if grid else "", section.note])
    parts += [f'<p class="note">{_escaped(note)}</p>' for note in notes]
    return "\n".join(["<section>", *parts, "</section>"])


def _table(grid: Grid) -> str:
    columns = [_cells(column, "th") for column in grid.stub]
    columns += [_cells(column, "td") for column in grid.body]
    heading, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    top = f'<div class="scroll"><table>\n<thead>{heading}</thead>\n<tbody>'
    return "\n".join([top, *rows, "</tbody></table></div>"])


def _cells(column: Column, tag: str) -> list[str]:
    kind = ' class="number"' if column.numeric else ""
    cells = (f"<{tag}{kind}>{_escaped(cell)}</{tag}>" for cell in column.cells)
    return [f"<th{kind}>{_escaped(column.heading)}</th>", *cells]


def _figure(figure: Figure) -> str:
    """A PNG at twice the screen's resolution: unlike SVG, its size does not grow with the rows."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=2 * _PIXELS_AN_INCH, bbox_inches="tight")
    titles = [figure.get_suptitle(), *(axes.get_title() for axes in figure.axes)]
    description = escape(visible(next(filter(None, titles), "Figure")))
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    width = round(figure.get_figwidth() * _PIXELS_AN_INCH)
    return f'<figure><img alt="{description}" width="{width}" src="{source}"></figure>'
