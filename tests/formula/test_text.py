"""Reading and printing formulas: mistakes, odd names, limits, and text at random."""

import copy
import pickle
import random
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from discrim.compat.session import run_r
from discrim.errors import DiscrimError, FormulaError, collected_warnings
from discrim.formula.functions import FUNCTIONS
from discrim.formula.limits import MOST_NESTING
from discrim.formula.names import spelt
from discrim.formula.parsed import parse_formula
from discrim.formula.subset import rows_where
from discrim.frames.table import as_table
from tests.formula.chosen import FORMULAS, design, frame

ODD_NAMES = ["a`b", 'say "hi"', "back\\slash", "two\nlines", "<script>", "$5|%", "if", "1st", "m²"]


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("y~.-x", "y ~ . - x"),
        ("y ~ (a+b)**2 + np.log(Q('my var'))", "y ~ (a + b)^2 + log(`my var`)"),
        ("y ~ C(k) + C(k, Sum)", "y ~ factor(k) + C(factor(k), contr.sum)"),
        ("y ~ C(a, Treatment('q'))", 'y ~ relevel(factor(a), ref = "q")'),
        ("y ~ poly(x, 2L, raw=True) + _x", "y ~ poly(x, 2, raw = TRUE) + `_x`"),
        ("y ~ I(x > 0.30000000000000004)", "y ~ I(x > 0.30000000000000004)"),
        ("y ~ `x` +\n I(x< -1)", "y ~ x + I(x < -1)"),
    ],
)
def test_printing(typed, printed):
    assert str(parse_formula(typed)) == printed == str(parse_formula(printed))


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("y ~ x + dose", "Did you mean 'dose.mg'", "dose"),
        ("y ~ x + my var", "backticks", "var"),
        ("y ~ lgo(x)", "Did you mean 'log'", "lgo(x)"),
        ("y ~ system('ls')", "cannot call 'system'", "system('ls')"),
        ("y ~ x - system('ls')", "cannot call", "system('ls')"),
        ("y ~ C(a, quit)", "does not know", "quit"),
        ("y ~ x; q()", "Expected an operator", ";"),
        ("y ~ poly(x, dgree = 2)", "Did you mean 'degree'", "poly(x, dgree = 2)"),
        ("y ~ sqrt(x, 2)", "too many", "2"),
        ("y ~ data$x", "column alone", "$"),
        ("y ~ 2 * x", "inside I", "2"),
        ("y ~ x + (1 | a)", "Random effects", "1 | a"),
        ("y ~ log(a)", "needs numbers", "log(a)"),
        ("y ~ I(a = 'p')", "no argument 'a'", "I(a = 'p')"),
        ("y ~ `x", "never closed", "`x"),
        ("y ~ log(.)", "only among the terms", "."),
        ("y ~ a:offset(x)", "only be added", "offset(x)"),
        ("~ x", "needs a response", "x"),
        ("y ~ log(x", "ends where", ""),
        ("y", "needs a ~", ""),
    ],
)
def test_a_mistake_has_a_caret_under_it(text, message, marked):
    with pytest.raises(FormulaError, match=message) as raised:
        design(text, frame())
    line, carets = str(raised.value).splitlines()[-2:]
    assert line[carets.index("^") : len(carets)] == marked


def test_many_unclosed_quotations_are_one_mistake():
    with pytest.raises(FormulaError, match="never closed"):
        parse_formula("y ~ " + "'\\" * 500_000)


def test_subset_must_be_logical():
    with pytest.raises(FormulaError, match="TRUE or FALSE"):
        rows_where("x + 1", as_table(frame()))


def test_updating():
    formula, dot = parse_formula("y ~ . + (x > 3) + offset(z) - 1"), ("y", "x", "my var")
    assert str(formula.updated("~ . - x", dot)) == "y ~ `my var` + (x > 3) + offset(z) - 1"
    assert str(formula.updated("l ~ a*b", dot)) == "l ~ a * b"
    assert str(formula.with_terms(["x:a", "x > 3"], dot)) == "y ~ (x > 3) + x:a + offset(z) - 1"
    assert str(parse_formula("y ~ x").with_terms([], dot)) == "y ~ 1"
    with pytest.raises(FormulaError, match="Did you mean 'my var'"):
        formula.updated(". ~ . - myvar", dot)


@pytest.mark.parametrize("name", [*ODD_NAMES, ".", "NA", "True", "\x01", "T"])
def test_any_name_can_be_written(name):
    data = frame()[["y", "x"]].set_axis(["y", name], axis=1)
    written = parse_formula("y ~ .").updated(f". ~ . + log({spelt(name)})", data)
    assert design(str(written), data).blueprint.data_columns == (name,)


@pytest.mark.live
def test_r_reads_and_prints_names_as_we_do():
    code = f"y ~ {' + '.join(map(spelt, ODD_NAMES))}"
    names, labels = run_r(f"f <- {code}", "all.vars(f)[-1]", "labels(terms(f))")
    assert names.values.tolist() == ODD_NAMES
    assert labels.values.tolist() == list(map(spelt, ODD_NAMES))


def wide(columns, rows=4):
    values = np.arange(rows * columns, dtype=float).reshape(rows, columns)
    return pd.DataFrame(values).add_prefix("x").assign(y=np.arange(rows) % 2)


@pytest.mark.parametrize(
    "terms",
    [
        ".^10",
        ".:.:.:.:.",
        "*".join(f"x{at}" for at in range(50)),
        ":".join(["x1"] * 100_000),
        "+".join(["."] * 50_000),
        " " * 3_000_000,
        "(" * 5000 + "x1" + ")" * 5000,
        "-" * 5000 + "x1",
        "log(" * 5000,
        "I(" + "2^" * 5000 + "x1)",
        "poly(x1, 1e9)",
        "ns(x1, 1e9)",
        "cut(x1, 1e9)",
        "I(x1 %in% 1:1e12)",
        f"I({'+'.join(['1:40000'] * 5000)})",
        f"interaction({', '.join(['x1'] * 40)})",
        ":".join(f"factor(x{at})" for at in range(50)),
    ],
    ids=lambda terms: terms[:20],
)
def test_limits(terms):
    with pytest.raises(DiscrimError, match=r"limit|nested|whole number|within"):
        design(f"y ~ {terms}", wide(50))


@pytest.mark.parametrize(("rows", "levels"), [(60_000, 60_000), (500_000, 3_000)])
def test_a_huge_design_is_refused_before_it_is_made(rows, levels):
    labels = list(map(str, range(levels)))
    data = wide(1, rows).assign(g=pd.Categorical.from_codes(np.arange(rows) % levels, labels))
    tracemalloc.start()
    try:
        with pytest.raises(DiscrimError, match=r"limit.*'g'"):
            design("y ~ x0 + g", data)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_the_deepest_formula_can_be_used_and_copied():
    depth = MOST_NESTING - 1
    built = design("y ~ " + "abs(" * depth + "x" + ")" * depth, frame())
    assert copy.deepcopy(built.blueprint).columns == built.blueprint.columns


def calls_made(work):
    count = 0

    def counting(*event):
        nonlocal count
        count += 1

    sys.setprofile(counting)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def use_wide_formulas(columns):
    data = wide(columns)
    text = "y ~ " + " + ".join(data.columns[:-1])
    built = design(text, data)
    assert built.blueprint.columns == design("y ~ .", data).blueprint.columns
    assert str(pickle.loads(pickle.dumps(built.blueprint)).formula) == text
    assert str(parse_formula("y ~ .").updated(". ~ . - x0", data)) == text.replace("x0 + ", "")


def test_twenty_thousand_columns():
    use_wide_formulas(20_000)


def test_work_grows_with_the_columns_and_no_faster():
    few, many = (calls_made(lambda n=n: use_wide_formulas(n)) for n in (100, 800))
    assert many < 8.5 * few


ATOMS = [*"xxxzkaboly.", "gap", "hole", "`my var`", "TRUE", "NA", "Inf", "'p'", "''", "pi", "1e308"]
ATOMS += ["0", "1", "2", "3", "-1", "0.5", "1e-320", "c(1, 3)", "c(NA, 'p')", "Sum", "contr.sum"]
SIGNS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", ">", "==", "&", "|"]
KEYWORDS = ["df", "knots", "labels", "levels", "degree", "ref", "na.rm", "Boundary.knots", "raw"]


def random_expression(rng, depth):
    shape = rng.random()
    if depth == 0 or shape < 0.3:
        return rng.choice(ATOMS)
    parts = [random_expression(rng, depth - 1) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
    if shape < 0.5:
        return f"{rng.choice(['', '', '-', '!', 'I'])}({rng.choice(SIGNS).join(parts)})"
    if len(parts) > 1 and rng.random() < 0.3:
        parts[-1] = f"{rng.choice(KEYWORDS)} = {parts[-1]}"
    common = ["cut", "ns", "bs", "poly", "scale", "factor", "ifelse", "interaction", "C", "Q"]
    return f"{rng.choice(rng.choice([common, list(FUNCTIONS)]))}({', '.join(parts)})"


def random_text(rng):
    if rng.random() < 0.5:
        return f"{rng.choice(['y', 'y', random_expression(rng, 1)])} ~ {random_expression(rng, 3)}"
    text = list(rng.choice(FORMULAS))
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(text))
        odd = rng.choice([*ATOMS, *SIGNS, *"(),=~`'\"\\[] \n\0é٣\ud800", "", "", ""])
        text[at : at + rng.randint(0, 2)] = odd
    return "".join(text)


def try_text(text, data, new):
    """Whether the text gives a design. Any error but ours, or any warning of numpy's, escapes."""
    try:
        with collected_warnings():
            built = design(text, data)
            again = design(str(built.blueprint.formula), data)
    except DiscrimError:
        return False
    assert np.isfinite(built.x).all(), text
    assert again.blueprint.columns == built.blueprint.columns, text
    assert built.x.shape == (len(built.response), len(built.blueprint.columns)), text
    repeated = built.blueprint.predictors(data.take(built.rows))[0].x
    assert np.allclose(repeated, built.x), text
    with suppress(DiscrimError):
        built.blueprint.predictors(new)
    return True


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_a_design_or_our_error(seed):
    rng, data, new = random.Random(seed), as_table(frame()), as_table(frame(3, 5, spread=9))
    accepted = sum(try_text(random_text(rng), data, new) for _ in range(1000))
    assert 100 < accepted < 900
