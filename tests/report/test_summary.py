import os
import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from discrim import DiscrimError
from discrim.report.files import write_whole
from discrim.report.summary import Section, Summary

AWKWARD = [
    "<script>alert('x')</script>",
    '"a" `b` &amp;',
    "$x$ 5% #1",
    r"\(y\) \input{z}",
    "a|b",
    "_a_ *b* a_b",
    "[link](x) ~~c~~ ^",
    "two\nlines",
    "año 体重",
    "- item",
    "1. first",
]


class Elements(HTMLParser):
    """What a reader sees: the tags, and the text of each heading, paragraph and cell."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts, self.nodes, self.open = set(), [], [], False
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag in ("h1", "h2", "p", "th", "td"):
            self.texts.append("")
            self.open = True
        elif tag == "br":
            self.texts[-1] += "\n"

    def handle_endtag(self, tag):
        self.open &= tag in ("span", "br")

    def handle_data(self, data):
        if self.open:
            self.texts[-1] += data
            self.nodes.append(data)


def everywhere(text):
    """A report with `text` in each of the seven places that can hold a user's words."""
    table = pd.DataFrame({text: [text]}, index=[text])
    return Summary(text, [text], [Section("key", text, table, note=text)])


def report(table, **options):
    return Summary("Title", [], [Section("key", "Table", table, **options)])


def assert_intact_and_inert(markup, text):
    seen = Elements(markup)
    assert [shown for shown in seen.texts if shown] == [text] * 7
    assert not seen.tags & {"script", "a", "em", "strong", "code", "del", "s", "li"}
    assert all(len(node) == 1 for node in seen.nodes if "$" in node or "\\" in node)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_html(text):
    assert_intact_and_inert(everywhere(text).to_html(), text)
    assert_intact_and_inert(everywhere(text)._repr_html_(), text)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_markdown(text):
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    assert_intact_and_inert(parser.render(everywhere(text).to_markdown()), text)


@pytest.mark.parametrize(
    ("text", "source"),
    [
        (r"\input{z}", r"\textbackslash{}input\{z\}"),
        ("$5 & 10% #a_b", r"\$5 \& 10\% \#a\_b"),
        ("[1] *", "{[}1{]} {*}"),
        ("<a|b>", r"\textless{}a\textbar{}b\textgreater{}"),
        ("a--b ^^41 año", r"a-{}-b \textasciicircum{}\textasciicircum{}41 año"),
    ],
)
def test_text_stays_text_in_latex(text, source):
    assert everywhere(text).to_latex().count(source) == 7


def test_control_characters_are_spelt_out_in_a_terminal():
    assert str(everywhere("a\nb\x1b[2J")).count(r"a\nb\033[2J") == 7


def test_columns_line_up_with_wide_characters():
    table = pd.DataFrame({"n": [1, 22]}, index=["体重", "abcde"])
    assert str(report(table)).split("\n")[-2:] == ["体重    1", "abcde  22"]


def test_formats():
    table = pd.DataFrame(
        {
            "x": [1.23456, -20.0, np.nan],
            "share": [0.5, 0.25, 0.25],
            "p": [0.04321, 3e-7, 0.0],
            "unlike": [1e9 + 1, 1.23456e-6, 0.0],
            "n": pd.array([1, None, 3], dtype="Int64"),
            "kept": [True, False, True],
        }
    )
    lines = str(report(table, formats={"share": ".1%", "p": "p"})).split("\n")[-3:]
    assert [line.split()[1:] for line in lines] == [
        ["1.235", "50.0%", "0.0432", "1000000001", "1", "True"],
        ["-20.000", "25.0%", "3.0e-07", "1.235e-06", "NA", "False"],
        ["NA", "25.0%", "<2e-16", "0", "3", "True"],
    ]


def test_a_class_called_p_is_not_a_pvalue():
    assert str(report(pd.DataFrame({"p": [0.0]}, index=["mean"]))).endswith("mean  0")


def test_a_wide_table_wraps_and_loses_nothing():
    table = pd.DataFrame([np.arange(1000, 1040)], index=["row"]).add_prefix("column")
    text = str(report(table))
    assert max(map(len, text.split("\n"))) <= 100
    assert re.findall(r"\b10\d\d", text) == [str(number) for number in range(1000, 1040)]


def test_a_huge_table_is_cut_in_every_format_but_not_in_tables():
    summary = report(pd.DataFrame(np.ones((5000, 300))), text="line\n" * 5000)
    for text in (str(summary), summary.to_html(), summary.to_markdown(), summary.to_latex()):
        assert "The first 30 of 5,000 rows and 12 of 300 columns are shown" in text
        assert len(text) < 20_000
    assert summary.tables["key"].shape == (5000, 300)


def test_a_note_stands_in_for_a_missing_table():
    summary = report(None, note="One group is singular")
    assert summary.tables == {}
    for text in (str(summary), summary.to_html(), summary.to_markdown(), summary.to_latex()):
        assert "One group is singular" in text


def test_preformatted_text_is_for_the_terminal_only():
    summary = report(pd.DataFrame({"x": [12345]}), text="as R has it")
    assert str(summary).endswith("Table:\nas R has it")
    assert "12345" in summary.to_html()
    assert "as R has it" not in summary.to_html()


@pytest.mark.parametrize(
    "table", [pd.DataFrame(), pd.DataFrame({"x": []}), pd.DataFrame(index=[1])]
)
def test_empty_tables(table):
    summary = report(table)
    for text in (str(summary), summary.to_html(), summary.to_markdown(), summary.to_latex()):
        assert "Table" in text


def test_tables_are_copies_and_a_summary_pickles():
    summary = report(pd.DataFrame({"x": [1.5]}))
    table = summary.tables["key"]
    table.iloc[0, 0] = 0
    assert pickle.loads(pickle.dumps(summary)).tables["key"].iloc[0, 0] == 1.5


def test_figures_are_drawn_only_for_the_page_and_embedded(tmp_path):
    from matplotlib.figure import Figure

    drawn = []

    def figures():
        drawn.append(Figure(figsize=(2, 1)))
        drawn[-1].add_subplot().set_title('a "b"')
        return drawn

    summary = Summary("Año", [], [], figures)
    assert "<img" not in summary._repr_html_()
    assert not drawn
    summary.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<title>Año</title>" in page
    assert 'alt="a &quot;b&quot;"' in page
    assert re.findall(r'(?:src|href)="(.{26})', page) == ["data:image/png;base64,iVBO"]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*paths):
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.md"
    write_whole(path, "old")
    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(DiscrimError, match=r"report\.md.*No space left"):
        write_whole(path, "new")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.md", "old")]


@pytest.mark.parametrize("name", ["absent/report.md", "."])
def test_a_path_that_cannot_be_written(tmp_path, name):
    with pytest.raises(DiscrimError, match="Cannot write"):
        report(None).to_markdown(tmp_path / name)


def test_only_keeps_the_named_tables_in_the_order_given():
    a, b, c = (Section(key, key.upper(), pd.DataFrame({key: [1]}, index=["x"])) for key in "abc")
    whole = Summary("Title", ["Heading"], [a, b, c])
    part = whole.only("c", "a")
    assert list(part.tables) == ["c", "a"]
    assert str(part) == "C:\n   c\nx  1\n\nA:\n   a\nx  1"
    assert part.to_markdown().startswith("## C")
    assert "<h1>" not in part.to_html()
    assert r"\section" not in part.to_latex()
    with pytest.raises(DiscrimError, match="'a', 'b' and 'c'"):
        whole.only("z")
