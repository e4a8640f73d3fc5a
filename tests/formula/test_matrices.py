"""Design matrices against R's, and against patsy's."""

import pickle
import random

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from discrim.compat.rcode import literal
from discrim.compat.session import run_r
from discrim.formula.blueprint import Coding
from discrim.formula.contrasts import NAMED_CONTRASTS, contrast_for
from discrim.formula.parsed import parse_formula
from discrim.formula.subset import rows_where, subset_code
from discrim.frames.table import as_table
from tests.formula.chosen import (
    FORMULAS,
    PREDICTABLE,
    design,
    frame,
    frames_for,
    from_r,
    recorded_answers,
)


def assert_equals_r(built, answer, new=None):
    blueprint = built.blueprint
    assert list(blueprint.columns) == answer["columns"]
    assert [term.label for term in blueprint.terms] == answer["terms"]
    assert blueprint.assign.tolist() == answer["assign"]
    assert built.rows.tolist() == answer["rows"]
    assert_allclose(built.x.ravel("F"), answer["x"], rtol=1e-12, atol=1e-13)
    assert_allclose([] if built.offset is None else built.offset, answer["offset"], rtol=1e-14)
    if "new_x" in answer:
        x = pickle.loads(pickle.dumps(blueprint)).predictors(as_table(new))[0].x
        assert_allclose(x.ravel("F"), answer["new_x"], rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("formula", FORMULAS)
def test_chosen_formulas_equal_recorded_r(formula):
    data, new = frames_for(formula)
    assert_equals_r(design(formula, data), recorded_answers()[formula], new)


@pytest.mark.live
@pytest.mark.parametrize("formula", FORMULAS)
def test_our_spelling_gives_r_the_same_model(formula):
    data, new = frames_for(formula)
    respelt = str(parse_formula(formula))
    answer = from_r(respelt, data, new if formula in PREDICTABLE else None)
    assert_equals_r(design(formula, data), answer, new)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_row_does_not_depend_on_other_new_rows(formula):
    data = frames_for(formula)[0]
    built = design(formula, data)
    for at in (0, 3, -1):
        one = data.iloc[[built.rows[at]], ::-1].astype(object).infer_objects()
        assert_array_equal(built.blueprint.predictors(as_table(one))[0].x[0], built.x[at])
    assert built.blueprint.predictors(as_table(data[:0]))[0].x.shape == (0, built.x.shape[1])


def random_terms(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice([*"xzabblaok", "log(x)", "poly(z, 2)", "factor(k)", "`my var`", "1", "0"])
    left, right = random_terms(rng, depth - 1), random_terms(rng, depth - 1)
    sign = rng.choice(["+", "+", "+", "-", "*", "*", ":", ":", "/", "%in%"])
    shape = rng.choice(["{}", "{}", "{}", "({})", "({})", "({})^2", "({})^3", "(-{})"])
    return shape.format(f"{left} {sign} {right}")


@pytest.mark.live
@pytest.mark.parametrize("seed", range(10))
def test_random_formulas_equal_r(seed):
    rng, data, new = random.Random(seed), frame(), frame(6, seed=2)
    for _ in range(40):
        formula = f"y ~ {random_terms(rng, 3)}"
        assert_equals_r(design(formula, data), from_r(formula, data, new), new)


@pytest.mark.live
@pytest.mark.parametrize("name", NAMED_CONTRASTS)
def test_named_contrasts_equal_r(name):
    data, new, formula = frame(), frame(6, seed=2), "y ~ a * x + o + l + `a b`"
    chosen = dict.fromkeys(["a", "o", "l", "a b"], name)
    listed = ", ".join(f"{literal(key)} = {literal(name)}" for key in chosen)
    answer = from_r(formula, data, new, matrix_options=f", list({listed})")
    assert_equals_r(design(formula, data, contrasts=chosen), answer, new)


@pytest.mark.live
def test_contrast_matrices_equal_r():
    chosen = {
        "a": pd.DataFrame({"ends": [-1, 1, 0]}, index=["r", "p", "q"]),
        "factor( k )": [[1, 0], [2, 1], [4, 0]],
    }
    in_r = ", list(a = cbind(ends = c(1, 0, -1)), `factor(k)` = cbind(c(1, 2, 4), c(0, 1, 0)))"
    answer = from_r("y ~ a * factor(k)", frame(), matrix_options=in_r)
    assert_equals_r(design("y ~ a * factor(k)", frame(), contrasts=chosen), answer)


@pytest.mark.live
@pytest.mark.parametrize("count", [2, 3, 8, 12])
def test_polynomial_contrasts_equal_r(count):
    ours = contrast_for("o", tuple(map(str, range(count))), "contr.poly")
    (theirs,) = run_r("", f"contr.poly({count})")
    assert list(ours.suffixes) == list(theirs.names[1])
    assert_allclose(ours.matrix, theirs.values, atol=1e-12)


def test_polynomial_contrasts_stay_exact_at_many_levels():
    matrix = contrast_for("o", tuple(map(str, range(95))), "contr.poly").matrix
    assert_allclose(matrix.T @ matrix, np.eye(94), atol=1e-13)
    for degree in (1, 2, 3):
        assert_allclose(np.diff(matrix[:, degree - 1], degree + 1), 0, atol=1e-12)
        assert matrix[-1, degree - 1] > 0


@pytest.mark.live
def test_transforms_see_all_rows_and_a_subset_keeps_its_order():
    formula, rows = "y ~ poly(x, 2) + scale(z) + gap + o", [9, 2, 4, 4, 20, 0, 11, 16, 28]
    answer = from_r(formula, frame(), frame_options=f", subset = 1 + {literal(rows)}")
    built = design(formula, frame(), subset=np.array(rows))
    assert_equals_r(built, answer)
    assert built.n_dropped == 3


@pytest.mark.live
@pytest.mark.parametrize("terms", ["x + o + a", "l + spare * x", "x + a:b", "a + b - 1"])
def test_codings_give_the_columns_of_lda_and_svm(terms):
    data, formula = frame(80), f"y ~ {terms}"
    script = f"data$a <- factor(data$a); svm <- e1071::svm({formula}, data, scale = FALSE)"
    vectors, index = run_r(script, "svm$SV", "svm$index", data=data)
    built = design(formula, data, Coding("none", keeps_unused_levels=True))
    assert_allclose(built.x[index.values.astype(int) - 1], vectors.values, atol=1e-14)
    (means,) = run_r(
        "", f"suppressWarnings(MASS::lda({formula}, droplevels(data)))$means", data=data
    )
    assert design(formula, data, Coding("drop")).blueprint.columns == tuple(means.names[1])


@pytest.mark.live
def test_scaling_has_the_bits_of_r():
    formula = "y ~ scale(z) + scale(x) + I(z - mean(z)) + I(x / sd(x)) + I(z / var(z)) + I(z^2)"
    for seed in range(20):
        data = frame(150, seed)
        assert design(formula, data).x.ravel("F").tolist() == from_r(formula, data)["x"]


@pytest.mark.live
@pytest.mark.parametrize(
    "text", ["gap > 0", "!(gap > 0) | l", "a %in% c('p', 'r') & !is.na(hole)", "hole != 's'", "l"]
)
def test_subsets_equal_r(text):
    (rows,) = run_r("", f"with(data, which({subset_code(text)})) - 1", data=frame())
    assert_array_equal(rows_where(text, as_table(frame())), rows.values)


@pytest.mark.live
@pytest.mark.parametrize(
    ("old", "change"),
    [
        ("y ~ x + z", ". ~ . - x"),
        ("y ~ a * b", "~ . + z - a:b"),
        ("y ~ x + offset(z) - 1", "l ~ .:a + ."),
        ("y ~ x + a", ". ~ .^2"),
        ("y ~ x - 1", ". ~ . - x"),
        ("k ~ x", "factor(.) ~ ."),
    ],
)
def test_update_equals_r(old, change):
    (text,) = run_r("", f"deparse(update({old}, {change}))")
    assert str(parse_formula(old).updated(change, frame())) == text.values[0]


@pytest.mark.parametrize(
    "terms",
    [
        'C(k) + Q("my var") + np.log(x) + I(z**2)',
        "C(k, Sum) + C(a, Helmert()) + center(x)",
        'C(a, Treatment("q")) * x',
        "C(k, Treatment(reference=4)) + C(a, levels=['r', 'q', 'p'])",
        "C(a, Poly) + (x + z + k)**2",
        "0 + a + a:x + np.where(z > 0, x, 0)",
        "bs(x, df=5)",
    ],
)
def test_patsy_spellings_give_patsy_columns(terms):
    data = frame().astype({"a": object})
    ours, theirs = design(f"y ~ {terms}", data).x, np.asarray(patsy.dmatrix(terms, data))
    # patsy orders terms in its own way.
    key = np.sin(np.arange(len(data)))
    assert_allclose(
        ours[:, np.argsort(key @ ours)], theirs[:, np.argsort(key @ theirs)], atol=1e-12
    )


def test_patsy_contrast_objects():
    data = frame().astype({"a": object})
    built = design("y ~ a", data, contrasts={"a": patsy.Diff})
    assert_allclose(built.x, patsy.dmatrix("C(a, Diff)", data))
    assert built.blueprint.contrasts["a"][1] == ("[D.p]", "[D.q]")
