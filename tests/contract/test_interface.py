import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import discrim
from discrim import DiscrimError

FORMULAS = ["stage ~ age + log(dose.mg) + site + smoker", "ill ~ age + `blood sugar` + size"]
each_formula = pytest.mark.parametrize("formula", FORMULAS)


@each_formula
def test_predictions_and_confusion_agree(fit, method, formula, complete):
    model = fit(formula, complete)
    response = complete[formula.split()[0]]
    assert (model.method, model.formula, model.nobs) == (method, formula, len(complete))
    probabilities, predicted = model.predict_proba(), model.predict()
    assert list(probabilities.columns) == model.classes
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-12)
    assert_frame_equal(probabilities, model.predict_proba(complete), rtol=1e-12)
    assert_series_equal(predicted, model.predict(complete))
    confusion = model.confusion()
    counts = pd.crosstab(response, predicted).reindex(model.classes, columns=model.classes)
    np.testing.assert_array_equal(confusion.table, counts.fillna(0))
    assert confusion.error_rate == pytest.approx((predicted != response).mean())
    assert confusion.error_rate < 1 - response.value_counts(normalize=True).max()


@each_formula
def test_a_pickled_fit_is_the_same_fit(fit, formula, clinic):
    model = fit(formula, clinic)
    for _ in ("before lazy tables are made", "and after"):
        again = pickle.loads(pickle.dumps(model))
        assert_frame_equal(
            again.predict_proba(clinic), model.predict_proba(clinic), check_exact=True
        )
        assert str(again.summary(full=True)) == str(model.summary(full=True))


def test_a_row_is_predicted_alike_alone_and_among_others(fit, clinic):
    model = fit("stage ~ I(age - mean(age, na.rm = TRUE)) + cut(dose.mg, 2) + site", clinic[:150])
    rows = clinic.iloc[:12]
    one_by_one = pd.concat(model.predict_proba(rows.iloc[[at]]) for at in range(len(rows)))
    assert_frame_equal(one_by_one, model.predict_proba(rows), rtol=1e-11)


def test_no_rows_give_no_predictions(fit, clinic):
    model = fit(FORMULAS[0], clinic)
    assert model.predict_proba(clinic[:0]).shape == (0, 3)
    assert model.predict(clinic[:0]).empty


def test_editing_the_data_or_a_table_leaves_the_fit_alone(fit, complete):
    model, untouched = fit(FORMULAS[0], complete), fit(FORMULAS[0], complete.copy())
    complete.loc[:, "age"] = 0.0
    complete.loc[:50, "stage"] = "well"
    del complete["site"]
    names = [name for name in dir(model) if isinstance(getattr(type(model), name, 0), property)]
    for name in names:
        try:
            value = getattr(model, name)
        except DiscrimError:
            continue
        if isinstance(value, pd.DataFrame | pd.Series) and value.to_numpy().dtype == float:
            value.iloc[:] = 0.0
        elif isinstance(value, np.ndarray) and value.flags.writeable and name[0] != "_":
            value[...] = 0
    assert str(model.summary(full=True)) == str(untouched.summary(full=True))
    assert_frame_equal(model.update().predict_proba(), untouched.predict_proba())
    with pytest.raises(AttributeError, match="update"):
        model.nobs = 3


@each_formula
def test_the_canonical_tables_are_ldas(fit, formula, clinic):
    model, lda = fit(formula, clinic), discrim.discriminate(formula, clinic)
    assert model.wilks_lambda == pytest.approx(lda.wilks_lambda, rel=1e-12)
    assert_frame_equal(model.canonical_coefficients, lda.scaling, rtol=1e-9)
    assert_frame_equal(model.standardized_coefficients, lda.standardized_coefficients, rtol=1e-9)
    assert_frame_equal(model.structure_matrix, lda.structure_matrix, rtol=1e-9)


@each_formula
def test_the_summary_comes_in_every_format(fit, formula, clinic):
    model = fit(formula, clinic)
    summary = model.summary()
    assert formula in str(model)
    assert len(str(summary).splitlines()) <= 120
    assert all(isinstance(table, pd.DataFrame) for table in summary.tables.values())
    assert set(summary.tables) <= set(model.summary(full=True).tables)
    assert summary.to_html().count("<table") >= len(summary.tables) > 0
    assert "| " in summary.to_markdown()
    assert "\\begin{" in summary.to_latex()


def test_the_kept_seed_repeats_the_fit(fit, clinic):
    model = fit(FORMULAS[0], clinic, seed=None)
    assert_frame_equal(
        fit(FORMULAS[0], clinic, seed=model.seed).predict_proba(), model.predict_proba()
    )


def test_a_stream_that_has_moved_on_is_kept_as_it_stood(fit, clinic):
    rng = discrim.RRandom(3)
    rng.runif(5)
    model = fit(FORMULAS[0], clinic, seed=rng)
    rng.runif(5)
    assert_frame_equal(
        fit(FORMULAS[0], clinic, seed=model.seed).predict_proba(), model.predict_proba()
    )


def test_update_changes_only_what_it_is_given(fit, clinic):
    model = fit("ill ~ age + site", clinic, subset="dose.mg < 2").update(". ~ . - site + size")
    direct = fit("ill ~ age + size", clinic[clinic["dose.mg"] < 2])
    assert_frame_equal(model.predict_proba(), direct.predict_proba())


def test_a_subset_keeps_order_and_repeats(fit, complete):
    rows = [*range(150, 20, -1), 30, 30]
    model, direct = fit(FORMULAS[1], complete, subset=rows), fit(FORMULAS[1], complete.iloc[rows])
    assert_frame_equal(model.predict_proba(), direct.predict_proba())


def test_the_summary_of_a_chosen_model_owns_up_to_the_search(fit, method, one_setting, complete):
    formula = "ill ~ age + dose.mg"
    tuned = discrim.tune(formula, complete, method, grid=one_setting, folds=3, seed=1)
    assert "A search of these rows chose this model" in str(tuned.best_fit.summary())
    assert "A search" not in str(fit(formula, complete).summary())


def test_tied_correlations_keep_the_order_of_the_formula(complete):
    model = discrim.discriminate("ill ~ age + dose.mg + site + smoker + visits", complete)
    between = model.summary(full=True).tables["between_structure"]
    assert between.index.tolist() == model.means.columns.tolist()


def printed_call(model):
    return str(model).splitlines()[1]


@pytest.mark.parametrize("seed", [None, discrim.RRandom(2, "Rounding")])
@pytest.mark.parametrize(
    ("owner", "options", "is_random"),
    [("gtb", {}, True), ("svm", {"cross": 3}, True), ("svm", {}, False), ("logit", {}, False)],
)
def test_the_printed_call_repeats_the_fit(complete, owner, options, is_random, seed):
    options = {**options, "seed": seed and seed.copy(), "contrasts": {"site": "contr.sum"}}
    if owner == "gtb":
        del options["contrasts"]
    model = discrim.discriminate("ill ~ age + site", complete, owner, **options)
    names = {"discriminate": discrim.discriminate, "RRandom": discrim.RRandom, "data": complete}
    assert str(eval(printed_call(model), names).summary(full=True)) == str(model.summary(full=True))
    assert ("seed=" in printed_call(model)) == is_random


def test_the_printed_call_owns_up_to_rows_it_cannot_show(complete):
    model = discrim.discriminate(
        "ill ~ age", complete, subset=range(50), weights=np.ones(len(complete))
    )
    assert printed_call(model).endswith("method='lda', subset=..., weights=...)")


def test_a_design_that_borrows_the_frame_fits_like_a_copy_and_outlasts_edits(fit, one_setting):
    rng = np.random.default_rng(1)
    y = np.arange(10_000) % 2
    x = rng.normal(size=(len(y), 2)) + 4 * y[:, None]
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(y=y)
    apart = pd.DataFrame({"b": x[:, 1], "y": y, "a": x[:, 0]})
    options = {name: values[0] for name, values in one_setting.items()}
    model, expected = (fit("y ~ a + b", data, **options) for data in (frame, apart))
    frame.iloc[:5_000, 0] = 0.0
    frame.loc[:, "b"] = 1.0
    for same in (model, pickle.loads(pickle.dumps(model)), model.update()):
        assert_series_equal(same.predict(), expected.predict())
        assert same.wilks_lambda == pytest.approx(expected.wilks_lambda, rel=1e-12)
    ours, theirs = (discrim.cross_validate(each, 2, seed=1) for each in (model, expected))
    assert ours.error_rate == theirs.error_rate
