"""A report made of titled tables, for a terminal, a notebook, HTML, Markdown or LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, overload

import pandas as pd

from discrim.options import check_choice
from discrim.report import html, latex, markdown, text
from discrim.report.files import FilePath, write_whole
from discrim.report.section import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Section", "Summary", "html_page"]


class Summary:
    """A report. Print it, show it in a notebook, export it, or take its `tables`.

    Each ``to_`` method returns the text or, given a path, writes the file whole or not at all.

    Examples
    --------
    >>> import pandas as pd
    >>> sizes = pd.DataFrame({"n": [34, 11]}, index=["north", "south"])
    >>> Summary("Wines", ["45 rows"], [Section("sizes", "Group sizes", sizes)])
    Wines
    =====
    45 rows
    <BLANKLINE>
    Group sizes:
            n
    north  34
    south  11
    """

    def __init__(
        self,
        title: str,
        heading: Sequence[str],
        sections: Sequence[Section],
        figures: Callable[[], Sequence[Figure]] | None = None,
    ) -> None:
        self._title = title
        self._heading = tuple(heading)
        self._sections = tuple(sections)
        self._figures = figures

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name, whole and unrounded."""
        return {part.key: part.table.copy() for part in self._sections if part.table is not None}

    def only(self, *names: str) -> Summary:
        """These tables, in this order, with no heading or figures. The names are `tables`' keys."""
        sections = {part.key: part for part in self._sections}
        for name in names:
            check_choice("table", name, sections)
        return Summary("", (), [sections[name] for name in names])

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: FilePath) -> None: ...
    def to_html(self, path: FilePath | None = None) -> str | None:
        """One self-contained page, with the main figures."""
        return _delivered(html_page([self]), path)

    @overload
    def to_markdown(self, path: None = None) -> str: ...
    @overload
    def to_markdown(self, path: FilePath) -> None: ...
    def to_markdown(self, path: FilePath | None = None) -> str | None:
        """Markdown with pipe tables."""
        return _delivered(markdown.render(self._title, self._heading, self._sections), path)

    @overload
    def to_latex(self, path: None = None) -> str: ...
    @overload
    def to_latex(self, path: FilePath) -> None: ...
    def to_latex(self, path: FilePath | None = None) -> str | None:
        """LaTeX to include in a document that loads booktabs and longtable."""
        return _delivered(latex.render(self._title, self._heading, self._sections), path)

    def __repr__(self) -> str:
        return text.render(self._title, self._heading, self._sections)

    def _repr_html_(self) -> str:
        return html.render(self._title, self._heading, self._sections)


def html_page(summaries: Sequence[Summary]) -> str:
    """One page that holds these reports in turn."""
    reports = [(each._repr_html_(), each._figures() if each._figures else []) for each in summaries]
    return html.page("; ".join(each._title for each in summaries), reports)


def _delivered(content: str, path: FilePath | None) -> str | None:
    if path is None:
        return content
    write_whole(path, content)
    return None
