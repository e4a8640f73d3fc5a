"""Whatever the user's names and labels hold, it comes out as the same text and does nothing.

Each result is held beside that of a twin whose names are plain words.
"""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from discrim.compat import to_r, verify
from discrim.compat.session import run_r
from discrim.formula.names import spelt

ODD = [
    'say "hi"',
    "it's `x`",
    "back\\slash\\",
    "<script>mark</script>",
    "$a$ 5% & _b_",
    "a|b #c",
    "two\nlines",
    "Växjö ñ 日本",
    '"); mark <- 1; ("',
    "`; mark <- 1; `",
    "\nmark <- 1 #",
    r"\relax{~^}",
]
# The response, three measurements, a factor, the weights and the subset's column.
NAMES = {
    "quotes": ODD[:7],
    "code": ODD[:4:-1],
    "keywords": ["if", "function", "TRUE", "NA", "in", "NULL", "Inf"],
    "script": ["data", "fit", "x", "y", "w", "rows", "T"],
    "more": ["c", "rows", "w", "data", "T", "fit", "x"],
    "arguments": ["y", "weights", "subset", "offset", "factor", "prior", "formula"],
}
# Three classes, then the three levels of the factor.
LABELS = {
    "quotes": ODD[6:],
    "code": ODD[:6],
    "keywords": ["NA", "TRUE", "NULL", "NA", "if", "..."],
    "script": ["p", "Total", "a/b", "data", "fit", "1"],
    "more": ["predicted", "actual", "n", "c", "T", "(Intercept)"],
    "arguments": ["LD1", "class", "error_rate", "x", "y", ":"],
}
PLAIN = ["Zresp", "Zone", "Ztwo", "Zthree", "Zfactor", "Zweight", "Zkeep"]
PLAIN_LABELS = ["Ka", "Kb", "Kc", "La", "Lb", "Lc"]


def fitted(fit, complete, names, labels, n_classes, formula="{0} ~ . - {6}"):
    """A fit in which the user's text is in the formula, the subset, the weights and an option."""
    response = complete["stage"].cat.codes.clip(upper=n_classes - 1)
    columns = [
        pd.Categorical.from_codes(response, labels[:n_classes]),
        *(complete[name] for name in ("age", "dose.mg", "blood sugar")),
        pd.Categorical.from_codes(complete["size"].cat.codes, labels[3:]),
        complete["visits"],
        np.arange(len(complete)) % 9,
    ]
    data = pd.DataFrame(dict(zip(names, columns, strict=True)))
    spellings = list(map(spelt, names))
    first = fit(formula.format(*spellings), data, subset=f"{spellings[6]} > 0")
    by_class = dict(
        zip(labels, [0.25, 0.75] if n_classes == 2 else [0.25, 0.5, 0.25], strict=False)
    )
    wanted = {"prior": by_class, "class_weights": by_class}
    changes = {name: v for name, v in wanted.items() if name in first.Options.__dataclass_fields__}
    if first.traits.weights != "refused":
        changes["weights"] = names[5]
    return first.update(**changes)


@pytest.fixture(params=list(NAMES))
def kind(request):
    return request.param


@pytest.fixture(params=[2, 3])
def twins(request, fit, complete, kind):
    odd = fitted(fit, complete, NAMES[kind], LABELS[kind], request.param)
    return odd, fitted(fit, complete, PLAIN, PLAIN_LABELS, request.param)


class Page(HTMLParser):
    """The elements of a page, and the text that a reader sees."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag == "br":
            self.text += "\n"
        elif tag != "span":
            self.elements.append(tag)

    def handle_data(self, data):
        self.text += data


def rendered(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


LATEX_WORDS = {
    "textbackslash": "\\",
    "textasciitilde": "~",
    "textasciicircum": "^",
    "textless": "<",
    "textgreater": ">",
    "textbar": "|",
    "textasciigrave": "`",
    "textquotedbl": '"',
}
LATEX_LAYOUT = {"shortstack", "mbox", "newline"}


def commands(latex):
    return set(re.findall(r"\\([a-zA-Z]+)", re.sub(r"\\[^a-zA-Z]", "", latex)))


def typeset(latex):
    """The characters that LaTeX prints for the escapes in this source."""
    pattern = rf"\\({'|'.join(LATEX_WORDS)})\{{\}}|\\([#$%&_{{}}])|(\\\\)"
    return re.sub(pattern, lambda m: LATEX_WORDS.get(m[1]) or m[2] or "\n", latex)


def test_names_change_no_number_and_every_report_keeps_them_inert(twins, kind):
    odd, plain = twins
    np.testing.assert_array_equal(odd.predict_proba(), plain.predict_proba())
    assert list(odd.predict_proba().columns) == odd.classes == LABELS[kind][: len(plain.classes)]
    ours, theirs = odd.summary(full=True), plain.summary(full=True)
    shapes = [[table.shape for table in summary.tables.values()] for summary in (ours, theirs)]
    assert shapes[0] == shapes[1]
    variables = [spelt(name) for name in NAMES[kind][1:4]]

    for render in (lambda s: s._repr_html_(), lambda s: rendered(s.to_markdown())):
        page = Page(render(ours))
        assert page.elements == Page(render(theirs)).elements
        assert [text for text in (*odd.classes, *variables) if text not in page.text] == []

    latex = ours.to_latex()
    assert commands(latex) <= commands(theirs.to_latex()) | LATEX_LAYOUT | set(LATEX_WORDS)
    bare = re.sub(r"\\[^a-zA-Z]|\$-\$", "", latex.partition("\n")[2])
    assert not set(bare) & set("$%#_^")
    assert bare.count("{") == bare.count("}")
    assert [text for text in (*odd.classes, *variables) if text not in typeset(latex)] == []

    for printed in (str(ours), repr(odd)):
        assert "\nmark" not in printed
    assert all(label.replace("\n", "\\n") in str(ours) for label in odd.classes)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_page_with_its_figures_holds_no_script(fit, complete):
    odd = fitted(fit, complete, NAMES["code"], [ODD[3], r"$\frac{$", *ODD[4:8]], 3)
    page = Page(odd.summary().to_html())
    assert "script" not in page.elements
    assert ODD[3] in page.text


@pytest.mark.live
@pytest.mark.parametrize(
    ("kind", "n_classes"),
    [("quotes", 3), ("keywords", 2), ("script", 2), ("script", 3), ("more", 3), ("arguments", 2)],
)
def test_r_agrees_whatever_the_names(fit, complete, kind, n_classes):
    verification = verify(fitted(fit, complete, NAMES[kind], LABELS[kind], n_classes))
    assert verification.passed, verification


@pytest.mark.live
def test_in_the_script_text_is_only_ever_a_name_or_a_string(fit, complete):
    kind = "code"
    formula = "{0} ~ {1} + log({2}) + I({3}^2) + {4} + I({3} > 5)"
    odd = fitted(fit, complete, NAMES[kind], LABELS[kind], 2, formula)
    code_points = ", ".join(str(ord(character)) for character in to_r(odd))
    names = run_r(f"script <- parse(text = intToUtf8(c({code_points})))", "all.names(script)")
    assert "mark" not in names[0].values
    assert set(NAMES[kind][:5]) <= set(names[0].values)
    assert verify(odd).passed
