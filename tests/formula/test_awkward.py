"""Odd data at fit and at prediction."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from discrim.errors import DiscrimError, DiscrimWarning
from discrim.formula.blueprint import Coding
from discrim.formula.design import build_design
from discrim.formula.parsed import parse_formula
from discrim.frames.table import as_table
from discrim.runtime.threads import thread_limit
from tests.formula.chosen import design, frame

TREES = Coding("none", expand=False, keeps_missing=True)
IDS = [f"case {at}" for at in range(30)]
COMMAS = [f"{at},5" for at in range(30)]


def predicted(built, data):
    predictors, usable = built.blueprint.predictors(as_table(data))
    return predictors.x, usable


@pytest.mark.parametrize(
    ("terms", "w", "message"),
    [
        (".", IDS, r"identifier(?s:.*)\. - w"),
        ("w", COMMAS, "measurement stored as text"),
        ("log(w)", COMMAS, "measurement stored as text"),
        ("as.numeric(w)", COMMAS, r"as\.character\(w\)"),
        ("as.numeric(as.character(w))", COMMAS, "'0,5' is not a number"),
        ("w", [1, np.inf] + [2] * 28, "'w' is infinite in row 1"),
        ("w", [np.inf, -np.inf] + [2] * 28, "infinite in row 0 and 1 more"),
        ("log(w)", range(30), r"'log\(w\)' is infinite in row 0"),
        ("poly(w, 2)", [*range(29), np.inf], "infinite"),
        ("log(w)", [-1] + [2] * 29, r"not a number \(NaN\) in row 0"),
        ("I(sqrt(w) > 1)", [-1] + [2] * 29, r"'sqrt\(w\)' is not a number"),
        ("I(w/w)", range(30), "not a number"),
        ("w:I(w + 1)", 1e200, "overflow"),
        ("x + w", np.nan, "'w' is missing in every row"),
        ("gap + w", lambda d: np.where(d.gap.isna(), 1, np.nan), "No row is complete"),
        ("w", pd.Timestamp("2020-01-01"), "dates"),
        ("I(gap - mean(gap))", 0, "na.rm = TRUE"),
        ("x:y", 0, "gives the class away"),
        ("I(y == 'no')", 0, "gives the class away"),
        ("ifelse(l, b, 'other')", 0, "as.character"),
        ("I(k == c(1, 2))", 0, "%in%"),
        ("poly(k, 3)", 0, "number of different values, 3"),
        ("relevel(a, 'Q')", 0, "Did you mean 'q'"),
        (". - dose_mg", 0, "Did you mean 'dose.mg'"),
    ],
)
def test_refusals(terms, w, message):
    with pytest.raises(DiscrimError, match=message):
        design(f"y ~ {terms}", frame().assign(w=w))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": np.array([], dtype=int)}, "no rows"),
        ({"fail_on_missing": True}, "'gap' is missing in row 2 and 3 more"),
        ({"contrasts": {"A": "contr.sum"}}, "Did you mean 'a'"),
        ({"contrasts": {"k": "contr.sum"}}, r"Did you mean 'factor\(k\)'"),
        ({"contrasts": {"gap": "contr.sum"}}, "no factor"),
        ({"contrasts": {"a": "sum"}}, "contr.sum"),
        ({"contrasts": {"a": np.eye(3)}}, "at most 2 columns"),
        ({"contrasts": {"a": [[1], [2]]}}, "a row for each"),
        ({"contrasts": "contr.sum"}, "must be a dict"),
    ],
)
def test_refused_options(options, message):
    with pytest.raises(DiscrimError, match=message):
        design("y ~ a + gap + factor(k)", frame(), **options)


def test_odd_values_count_only_where_they_are_used():
    data = frame().assign(w=np.arange(-2.0, 28), text=COMMAS, id=IDS)
    assert len(design("y ~ log(w)", data, subset=np.arange(3, 30)).x) == 27
    assert design("y ~ ifelse(w > 0, log(w), 0)", data).n_dropped == 0
    assert design("y ~ factor(text) + id", data).x.shape == (30, 59)
    assert design("y ~ I(w * 1e306 * 6)", data).n_dropped == 0


def test_warnings():
    with pytest.warns(DiscrimWarning, match="case, outer spaces"):
        design("y ~ w", frame().assign(w=["a", "A", "b"] * 10))
    with pytest.warns(DiscrimWarning, match="also on the right"):
        assert design("y ~ y + x", frame()).blueprint.columns == ("(Intercept)", "x")


def test_a_factor_of_one_level_is_a_constant_and_changes_no_other_column():
    built = design("y ~ w + b + scale(u)", frame().assign(w="only", u=3), Coding("none"))
    assert built.blueprint.columns == ("wonly", "bv", "bq", "scale(u)")
    assert_array_equal(built.x[:, [0, 3]], [[1, 0]] * 30)


def test_a_removed_column_plays_no_part():
    data = frame()[["y", "x", "gap"]].assign(when=pd.Timestamp("2020-01-01"))
    built = design("y ~ . - gap - when", data)
    assert (built.n_dropped, built.blueprint.data_columns) == (0, ("x",))
    assert built.blueprint.removed_columns == ("gap", "when")
    assert_array_equal(predicted(built, data[["x"]])[0], built.x)


def test_other_gaps_drop_rows_too():
    built = design("y ~ gap", frame(), also_missing={"weights": np.arange(30) < 3})
    assert built.rows.tolist() == [at for at in range(3, 30) if at % 7 != 2]
    assert_array_equal(built.response.codes, frame().y.cat.codes[built.rows])


def test_new_data_of_other_kinds():
    data = frame().assign(g=lambda d: d.k.astype(str))
    built = design("y ~ g + l + b + x", data)
    new = data.assign(g=data.k, l=data.l * 1, b=data.b.cat.set_categories(["new", "q", "v"]))
    assert_array_equal(predicted(built, new)[0], built.x)
    for name in ("g", "l", "b", "x"):
        for gaps in (np.nan, None, pd.array([None] * 30, dtype="str")):
            x, usable = predicted(built, data.assign(**{name: gaps}))
            assert (x.shape, usable.tolist()) == ((0, 6), [False] * 30)


@pytest.mark.parametrize(
    ("terms", "change", "message"),
    [
        ("a", {"a": "new"}, "'a' has the level 'new'"),
        ("spare", {"spare": "unused"}, "level 'unused'"),
        ("factor(k)", {"k": 3}, "level '3'"),
        ("factor(k, labels = 'L')", {"k": 3}, "no label for '3'"),
        ("as.numeric(b)", {"b": "new"}, "level 'new'"),
        ("I(o > 'mid')", {"o": "new"}, "level 'new'"),
        ("I(ordered(k) > '1')", {"k": 0}, "level '0'"),
        ("x", {"x": "1.5"}, "held numbers in training"),
        ("a", {"a": 1.5}, "level '1.5'"),
        ("x", {"x": np.inf}, "infinite"),
        ("ns(x, 3)", {"x": np.inf}, "infinite"),
        ("z", {}, "new data has no column 'z'"),
    ],
)
def test_refused_new_data(terms, change, message):
    with pytest.raises(DiscrimError, match=message):
        predicted(design(f"y ~ {terms}", frame()), frame().drop(columns="z").assign(**change))


def test_inner_calls_are_remembered():
    data = frame()
    built = design("y ~ I(x - mean(x)) + I(scale(x)^2) + cut(x, 3) + I(a == 'p')", data)
    x, centred = predicted(built, {"x": [-50, 50], "a": ["p", "new"]})[0], [-50, 50] - data.x.mean()
    assert_allclose(x[:, 1:3].T, [centred, (centred / data.x.std()) ** 2])
    assert_array_equal(x[:, 3:], [[0, 0, 1], [0, 1, 0]])


def test_polynomials_learn_from_the_values_present():
    complete = design("y ~ poly(gap, 2)", frame().dropna(subset="gap"))
    assert_array_equal(design("y ~ poly(gap, 2)", frame()).x, complete.x)


def test_trees_take_variables_with_their_gaps():
    data = frame()
    built = design("y ~ gap + hole + log(x) + scale(z)", data, TREES)
    assert built.blueprint.columns == ("gap", "hole", "log(x)", "scale(z)")
    assert_array_equal(built.x[:, :2].T, [data.gap, data.hole.cat.codes.replace(-1, np.nan)])
    assert_array_equal(predicted(built, data)[0], built.x)
    for terms, message in (("x * a", "'x:a' is an interaction"), ("poly(x, 2)", "several columns")):
        with pytest.raises(DiscrimError, match=message):
            design(f"y ~ {terms}", data, TREES)


@pytest.mark.parametrize(
    "terms",
    [
        "factor(k) + spare",
        "relevel(factor(k), '4') * x",
        "interaction(k, b, drop = TRUE)",
        "factor(k, labels = c('i', 'ii', 'iv'))",
        "as.numeric(factor(5 - k))",
        "ifelse(k > 3, 'big', 'small')",
    ],
)
def test_a_fold_keeps_the_levels_of_the_whole_data(terms):
    data = frame(60)
    whole, rows = design(f"y ~ {terms}", data), np.flatnonzero(data.k != 4)
    fold = design(f"y ~ {terms}", as_table(data).take(rows), levels_from=whole.blueprint)
    assert fold.blueprint.columns == whole.blueprint.columns
    assert not whole.blueprint.learns
    assert_array_equal(fold.x, whole.x[rows])
    assert_array_equal(predicted(fold, data)[0], whole.x)


def test_a_fold_learns_its_own_transforms():
    data = frame().sort_values("x")
    whole = design("y ~ cut(x, 3) + scale(x)", data)
    fold = design("y ~ cut(x, 3) + scale(x)", data[1:-1], levels_from=whole.blueprint)
    assert_array_equal(fold.x, design("y ~ cut(x, 3) + scale(x)", data[1:-1]).x)
    assert predicted(fold, data)[1].all()
    assert whole.blueprint.learns


def test_responses():
    data = frame()
    counts = design("cbind(k, 5 - k) ~ . - k", data[["k", "gap"]].assign(u=1))
    assert_array_equal(counts.response.T, [data.k[counts.rows], 5 - data.k[counts.rows]])
    split = design("I(x > median(x)) ~ z", data).blueprint
    assert split.response_name == "I(x > median(x))"
    assert split.response(as_table({"x": [100, 101]})).codes.tolist() == [1, 1]
    assert design("`a b` ~ z", data).blueprint.response_name == "a b"


def test_columns_of_a_smaller_model():
    built = design("y ~ a * b + x", frame())
    assert_array_equal(built.x[:, built.blueprint.columns_of("bx")], design("y ~ b + x", frame()).x)
    assert built.blueprint.columns_of(["a", "a:b"]) is None
    assert design("y ~ a + b - 1", frame()).blueprint.columns_of(["b"]) is None


def test_the_matrix_is_a_private_copy_and_the_blueprint_holds_no_rows():
    formula = "y ~ . + poly(x, 2) + ns(z, 3) + cut(x, 2) + factor(k)"
    small, large = design(formula, frame(200)), design(formula, frame(2000))
    flags = small.x.flags
    assert (flags.f_contiguous, flags.owndata, flags.writeable) == (True, True, False)
    assert len(pickle.dumps(large.blueprint)) < len(pickle.dumps(small.blueprint)) + 100


def test_long_columns_are_filled_alike_in_threads():
    data = frame(300_000)
    arguments = parse_formula("y ~ gap + a * x + o + z + k + l"), as_table(data), Coding("drop")
    with thread_limit(3):
        built = build_design(*arguments)
    kept = data.dropna(subset="gap")
    assert_array_equal(
        built.x[:, [0, 1, -1]].T, [kept.gap, kept.a == "q", (kept.a == "r") * kept.x]
    )
    with thread_limit(1):
        assert_array_equal(build_design(*arguments).x, built.x)
