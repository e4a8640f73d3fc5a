import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import discrim
from discrim import DiscrimError, DiscrimWarning, SeparationWarning
from discrim.errors import collected_warnings

FORMULA = "ill ~ age + dose.mg + site + smoker"
COLUMNS = ["ill", "age", "dose.mg", "site", "smoker"]
TABLES = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow dtypes": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "repeated index": lambda frame: frame.set_axis([7] * len(frame)),
    "multi-level index": lambda frame: frame.set_index([frame["site"], frame.index]),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "dict": lambda frame: frame.to_dict("list"),
}


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_gives_the_same_result(fit, clinic, kind):
    table = TABLES[kind](clinic[COLUMNS])
    model, plain = fit("ill ~ .", table), fit(FORMULA, clinic)
    np.testing.assert_array_equal(model.predict_proba(table), plain.predict_proba(clinic))
    assert model.confusion(table).error_rate == plain.confusion(clinic).error_rate
    if isinstance(table, pd.DataFrame):
        assert model.predict(table).index.equals(table.index)


@pytest.mark.parametrize("kind", ["repeated index", "multi-level index", "polars"])
def test_any_table_can_be_refitted(fit, clinic, kind):
    model, plain = fit("ill ~ .", TABLES[kind](clinic[COLUMNS])), fit(FORMULA, clinic)
    ours, theirs = (discrim.cross_validate(each, folds=3, seed=1) for each in (model, plain))
    assert ours.predicted.tolist() == theirs.predicted.tolist()


def test_missing_values_at_fit(fit, method, clinic):
    clinic.loc[[0, 1], "ill"] = None
    model = fit(FORMULA, clinic)
    used = clinic.dropna(subset=["ill"] if method == "gtb" else COLUMNS)
    assert (model.nobs, model.n_dropped) == (len(used), len(clinic) - len(used))
    assert_frame_equal(model.predict_proba(), fit(FORMULA, used).predict_proba())
    assert f"{model.n_dropped} dropped" in str(model)
    assert f"{model.n_dropped} dropped" in str(model.summary())
    with pytest.raises(DiscrimError, match="'ill'"):
        fit(FORMULA, clinic, na_action="fail")


def test_missing_values_at_predict(fit, method, clinic, complete):
    model = fit(FORMULA, complete)
    new = clinic.assign(ill=None, visits=np.nan).set_axis(clinic.index[::-1])
    usable = new[COLUMNS[1:]].notna().all(axis=1) | (method == "gtb")
    assert model.predict(new).notna().equals(usable)
    assert model.predict_proba(new).notna().all(axis=1).equals(usable)
    assert_frame_equal(model.predict_proba(new)[usable], model.predict_proba(new[usable]))


def test_a_removed_column_plays_no_part(fit, complete):
    data = complete[COLUMNS].assign(id=[None, *map("p{}".format, range(1, len(complete)))])
    model = fit("ill ~ . - id", data)
    assert model.n_dropped == 0
    assert_frame_equal(model.predict_proba(complete), fit(FORMULA, complete).predict_proba())


BAD_COLUMNS = {
    "identifier": (lambda data: [f"p{at}" for at in data.index], "- bad"),
    "decimal commas": (lambda data: data["dose.mg"].astype(str).str.replace(".", ","), "'0,91'"),
    "one n/a": (lambda data: data["dose.mg"].astype(str).mask(data.index == 9, "n/a"), "'n/a'"),
    "infinite": (lambda data: data["dose.mg"].mask(data.index == 9, np.inf), "(?i)inf"),
    "all missing": (lambda data: np.nan, "missing"),
    "dates as text": (lambda data: [f"2020-01-{at % 28 + 1:02}" for at in data.index], "dates"),
    "dates": (lambda data: pd.Timestamp("2020-01-01"), "dates"),
}


@pytest.mark.parametrize("kind", BAD_COLUMNS)
def test_a_bad_column_is_named(enter, complete, kind):
    make, hint = BAD_COLUMNS[kind]
    with pytest.raises(DiscrimError, match=hint) as raised:
        enter("ill ~ .", complete[COLUMNS].assign(bad=make(complete)))
    assert "bad" in str(raised.value)


def test_a_few_text_codes_are_a_factor(fit, complete):
    codes = complete["site"].map({"north": "1", "Östra": "10", "South": "2"})
    assert_frame_equal(
        fit(FORMULA, complete.assign(site=codes)).predict_proba(),
        fit(FORMULA, complete).predict_proba(),
    )


def test_duplicate_names(enter, complete):
    with pytest.raises(DiscrimError, match="named 'age'"):
        enter("ill ~ .", complete[["ill", "age", "age"]])


def test_bad_new_data(fit, complete):
    model = fit(FORMULA, complete)
    for new in (
        complete.drop(columns="age"),
        complete.assign(age=np.inf),
        complete.assign(age="x"),
    ):
        with pytest.raises(DiscrimError, match="age"):
            model.predict(new)


@pytest.mark.parametrize("value", [0.1, "same"])
def test_a_constant_column(fit, complete, value):
    data = complete.assign(flat=value)
    with pytest.warns(DiscrimWarning, match="flat"):
        model = fit(FORMULA + " + flat", data)
    plain = fit(FORMULA, complete)
    assert_frame_equal(model.predict_proba(data), plain.predict_proba(), rtol=1e-9)
    assert model.wilks_lambda == pytest.approx(plain.wilks_lambda, rel=1e-12)


@pytest.mark.parametrize("scaling_method", ["lda", "qda", "rda", "logit", "svm"])
def test_a_last_bit_is_not_scaled_up_into_a_predictor(complete, scaling_method):
    data = complete.assign(flat=np.where(complete["age"] > complete["age"].mean(), 0.1 + 0.2, 0.3))
    with pytest.warns(DiscrimWarning, match="flat"):
        model = discrim.discriminate("ill ~ age + flat", data, scaling_method, seed=1)
    plain = discrim.discriminate("ill ~ age", complete, scaling_method, seed=1)
    assert_frame_equal(model.predict_proba(data), plain.predict_proba(), rtol=1e-9)


@pytest.mark.parametrize("normal_theory", ["lda", "qda"])
def test_a_leaked_label(complete, normal_theory):
    leaky = complete.assign(leak=(complete["ill"] == "Yes") * 2.5)
    with pytest.raises(DiscrimError, match=r"'leak'.* away"):
        discrim.discriminate("ill ~ age + leak", leaky, normal_theory)


@pytest.mark.parametrize("response", ["ill", "stage"])
def test_tiny_units_and_huge_offsets(fit, method, complete, response):
    formula = f"{response} ~ age + dose.mg"
    # Stopping at its default tolerance, the SVM is only that close to its optimum.
    options = {"tolerance": 1e-9} if method == "svm" else {}
    odd = complete.assign(age=complete["age"] + 1e9, **{"dose.mg": complete["dose.mg"] * 1e-6})
    model, plain = fit(formula, odd, **options), fit(formula, complete, **options)
    assert model.predict(odd).equals(plain.predict())
    # An age near 1e9 is stored to 1e-7, and so is anything taken from it, such as its mean.
    assert_frame_equal(model.predict_proba(odd), plain.predict_proba(), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("linear", "response"), [("lda", "stage"), ("logit", "ill"), ("logit", "stage")]
)
def test_exact_collinearity(complete, linear, response):
    data = complete.assign(total=complete["age"] + 2 * complete["dose.mg"])
    with pytest.warns(DiscrimWarning, match="'total'"):
        model = discrim.discriminate(f"{response} ~ age + dose.mg + total", data, linear)
    plain = discrim.discriminate(f"{response} ~ age + dose.mg", data, linear)
    assert_frame_equal(model.predict_proba(), plain.predict_proba(), rtol=1e-9)


def test_separation_names_the_terms(complete):
    data = complete.assign(tell=(complete["ill"] == "Yes") & (complete.index % 9 == 0))
    with pytest.warns(SeparationWarning, match=r"(?s)tell.*firth=True"):
        model = discrim.discriminate("ill ~ age + tell", data, "logit")
    assert np.isfinite(model.predict_proba()).all(axis=None)


def test_more_columns_than_rows(fit, method):
    rng = np.random.default_rng(1)
    wide = pd.DataFrame(rng.normal(size=(50, 80))).add_prefix("g").assign(y=["a", "b"] * 25)
    if method == "qda":
        with pytest.raises(DiscrimError, match="rda"):
            fit("y ~ .", wide)
        return
    with collected_warnings() as raised:
        assert np.isfinite(fit("y ~ .", wide).predict_proba()).all(axis=None)
    assert any("rda" in str(warning) for warning in raised) == (method in ("lda", "logit"))
