import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import discrim
from discrim import DiscrimError
from discrim.estimator import DiscrimClassifier
from discrim.methods.registry import METHODS
from tests.datasets import dataset

every_method = pytest.mark.parametrize("method", list(METHODS))
FORMULA = "stage ~ age + log(dose.mg) + site + smoker"
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)

SMALL = {"gtb": {"n_minobsinnode": 1}}
SHAPE, INTACT = "check_sample_weights_shape", "check_sample_weights_not_overwritten"
REPEATS = "check_sample_weight_equivalence_on_dense_data"
GIVEN_AWAY = "A column of the check's data is constant within each class, which R refuses too."
EXCEPTIONS = {
    "lda": dict.fromkeys([SHAPE, INTACT], GIVEN_AWAY),
    "qda": {
        **dict.fromkeys([SHAPE, INTACT], GIVEN_AWAY),
        REPEATS: "The check has 15 rows of 30 columns, so no class has a covariance to invert.",
    },
    "svm": dict.fromkeys(
        [
            *(SHAPE, INTACT, REPEATS),
            "check_sample_weights_pandas_series",
            "check_sample_weights_not_an_array",
            "check_sample_weights_list",
            "check_classifiers_one_label_sample_weights",
        ],
        "Like e1071's, this SVM takes no weights for rows, and says so.",
    ),
    "gtb": {
        REPEATS: "As in gbm, bags and leaves count rows, whatever their weights.",
        "check_no_attributes_set_in_init": "The check does not count **options as parameters.",
    },
}


@pytest.fixture
def clinic():
    return dataset("clinic").dropna()


@pytest.fixture
def iris():
    return dataset("iris")


@pytest.mark.filterwarnings("ignore::discrim.errors.DiscrimWarning")
@parametrize_with_checks(
    # The checks fit to as few as ten rows, where gbm's default leaves do not fit.
    [DiscrimClassifier(method=method, seed=1, **SMALL.get(method, {})) for method in METHODS],
    expected_failed_checks=lambda model: EXCEPTIONS.get(model.method, {}),
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_method
@pytest.mark.parametrize("response", ["stage", "ill"])
def test_the_fit_is_discriminates_and_the_order_scikit_learns(clinic, method, response):
    formula = FORMULA.replace("stage", response)
    fit = discrim.discriminate(formula, clinic, method, seed=1)
    model = DiscrimClassifier(formula, method, seed=1).fit(clinic, clinic[response])
    assert list(model.classes_) == sorted(fit.classes) != fit.classes
    assert model.fit_.classes == fit.classes
    expected = fit.predict_proba(clinic)[model.classes_]
    np.testing.assert_array_equal(model.predict_proba(clinic), expected)
    assert list(model.predict(clinic)) == list(fit.predict(clinic))


@every_method
def test_cross_val_score_is_the_loop_by_hand(clinic, method):
    y, expected = clinic["ill"], []
    for train, test in FOLDS.split(clinic, y):
        fit = discrim.discriminate("ill ~ age + site", clinic, method, subset=train, seed=1)
        probabilities = fit.predict_proba(clinic.iloc[test])[["Yes", "no"]]
        expected.append(-log_loss(y.iloc[test], probabilities))
    model = DiscrimClassifier("~ age + site", method, seed=1)
    scores = cross_val_score(model, clinic, y, cv=FOLDS, scoring="neg_log_loss")
    np.testing.assert_allclose(scores, expected, rtol=1e-9)


def test_options_are_searched_directly_also_across_methods(iris):
    x, y = iris.iloc[:, :4].to_numpy(), iris["Species"].to_numpy()
    grid = [
        {"m__method": ["svm"], "m__cost": [1e-3, 10]},
        {"m__method": ["rda"], "m__lambda_": [0]},
    ]
    pipeline = make_pipeline(StandardScaler()).set_params(
        steps=[("scale", StandardScaler()), ("m", DiscrimClassifier())]
    )
    search = GridSearchCV(pipeline, grid, cv=FOLDS, error_score="raise").fit(x, y)
    by_hand = [
        cross_val_score(make_pipeline(StandardScaler(), model), x, y, cv=FOLDS).mean()
        for model in (
            DiscrimClassifier(method="svm", cost=1e-3),
            DiscrimClassifier(method="svm", cost=10),
            DiscrimClassifier(method="rda", lambda_=0),
        )
    ]
    assert list(search.cv_results_["mean_test_score"]) == by_hand
    assert by_hand[0] < by_hand[1]


def test_options_are_cloned_pickled_and_shown(iris):
    model = DiscrimClassifier("Species ~ .", "rda", lambda_=0.5).set_params(gamma=0.1)
    copy = clone(model)
    assert (copy.lambda_, copy.gamma) == (0.5, 0.1)
    assert "lambda_=0.5" in repr(copy)
    assert "lambda_" in copy._repr_html_()
    with pytest.raises(ValueError, match="not fitted"):
        copy.predict(iris)
    restored = pickle.loads(pickle.dumps(copy.fit(iris, iris["Species"])))
    np.testing.assert_array_equal(restored.predict_proba(iris), copy.predict_proba(iris))


@pytest.mark.parametrize(("name", "ours"), [("C", "cost"), ("random_state", "seed")])
def test_an_unknown_option_is_named(iris, name, ours):
    with pytest.raises(DiscrimError, match=f"Did you mean '{ours}'"):
        DiscrimClassifier(method="svm").set_params(**{name: 1})
    with pytest.raises(DiscrimError, match=f"Did you mean '{ours}'"):
        DiscrimClassifier(method="svm", **{name: 1}).fit(iris, iris["Species"])


@every_method
@pytest.mark.parametrize("formula", ["ill ~ .", "~ .", "ill ~ . - ill"])
def test_the_response_in_x_plays_no_part(clinic, method, formula):
    x, y = clinic[["age", "ill", "site"]], clinic["ill"]
    model = DiscrimClassifier(formula, method, seed=1).fit(x, y)
    without = discrim.discriminate("ill ~ age + site", clinic, method, seed=1).predict(clinic)
    assert list(model.predict(x)) == list(model.predict(x[["site", "age"]])) == list(without)


def test_classes_come_from_y_and_not_from_the_column_of_that_name(clinic):
    model = DiscrimClassifier("stage ~ .").fit(clinic[["stage", "age"]], clinic["ill"].to_numpy())
    assert list(model.classes_) == ["Yes", "no"]
    assert list(model.fit_.scaling.index) == ["age"]


@pytest.mark.parametrize("formula", ["ill ~ age + ill", "~ age + I(ill == 'no')", "~ age:ill"])
def test_the_response_cannot_be_named_as_a_predictor(clinic, formula):
    with pytest.raises(DiscrimError, match="'ill' is the response"):
        DiscrimClassifier(formula, "gtb").fit(clinic, clinic["ill"])


def test_a_recoded_response_without_its_name_is_refused(clinic):
    x = clinic[["age"]].assign(code=clinic["stage"].cat.codes)
    with pytest.raises(DiscrimError, match="holds the classes of y, in 'x1'"):
        make_pipeline(StandardScaler(), DiscrimClassifier(method="svm")).fit(x, clinic["stage"])
    wanted = DiscrimClassifier("~ . + code", "gtb", seed=1).fit(x, clinic["stage"])
    assert wanted.score(x, clinic["stage"]) == 1


def test_a_predictor_may_be_called_y(clinic):
    x = clinic[["age", "dose.mg"]].set_axis(["x", "y"], axis=1)
    model = DiscrimClassifier().fit(x, clinic["ill"].to_numpy())
    assert list(model.fit_.scaling.index) == ["x", "y"]


def test_arrays_and_other_frames_give_the_same(iris):
    x, y = iris.iloc[:, :4], iris["Species"]
    expected = DiscrimClassifier("~ Sepal.Width * Petal.Length").fit(x, y).predict_proba(x)
    for other in (x.to_numpy(), x.to_numpy().tolist(), pd.DataFrame(x.to_numpy())):
        model = DiscrimClassifier("~ x1 * x2").fit(other, list(y))
        np.testing.assert_array_equal(model.predict_proba(other), expected)
    polars = pl.from_pandas(iris)
    model = DiscrimClassifier("~ Sepal.Width * Petal.Length").fit(polars, polars["Species"])
    np.testing.assert_array_equal(model.predict_proba(polars), expected)


@pytest.mark.parametrize("method", ["lda", "qda", "logit", "gtb"])
def test_weights_and_classes_are_matched_by_position(clinic, method):
    x = clinic.set_axis([0, 1] * (len(clinic) // 2) + [0] * (len(clinic) % 2))
    y, weights = (clinic[name].set_axis(clinic.index[::-1]) for name in ("ill", "visits"))
    model = DiscrimClassifier("~ age + site", method, seed=1).fit(x, y, sample_weight=weights)
    fit = discrim.discriminate("ill ~ age + site", clinic, method, weights="visits", seed=1)
    np.testing.assert_array_equal(model.predict_proba(x), fit.predict_proba()[model.classes_])


def test_gaps_lose_no_rows_in_silence():
    clinic = dataset("clinic")
    with pytest.raises(DiscrimError, match="na_action='omit'"):
        DiscrimClassifier(FORMULA).fit(clinic, clinic["stage"])
    model = DiscrimClassifier(FORMULA, na_action="omit").fit(clinic, clinic["stage"])
    with pytest.raises(DiscrimError, match="6 of its rows, first at position 3"):
        model.predict(clinic)
    trees = DiscrimClassifier(FORMULA, "gtb", seed=1).fit(clinic, clinic["stage"])
    assert trees.fit_.nobs == len(trees.predict(clinic)) == len(clinic)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_the_largest_decision_value_is_the_prediction_even_where_votes_tie(multiclass):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 2)), rng.choice(["b", "D", "a/b", "C"], 200)
    model = DiscrimClassifier(method="svm", gamma=5, multiclass=multiclass).fit(x, y)
    new = rng.normal(size=(2000, 2))
    assert list(model.classes_[model.decision_function(new).argmax(axis=1)]) == list(
        model.predict(new)
    )


def test_a_binary_decision_value_is_rs_with_scikit_learns_sign(clinic):
    for rows in (clinic.sort_values("ill"), clinic.sort_values("ill", ascending=False)):
        model = DiscrimClassifier("~ age + dose.mg", "svm").fit(rows, rows["ill"])
        values = model.decision_function(rows)
        np.testing.assert_array_equal(abs(values), abs(model.fit_.decision_function().iloc[:, 0]))
        assert list(np.where(values > 0, "no", "Yes")) == list(model.predict(rows))


def test_only_lda_transforms(iris):
    model = DiscrimClassifier("Species ~ .").set_output(transform="pandas")
    scores = discrim.discriminate("Species ~ .", iris).scores()
    pd.testing.assert_frame_equal(
        model.fit_transform(iris, iris["Species"]), scores, check_column_type=False
    )
    for name in ("transform", "fit_transform", "decision_function"):
        assert not hasattr(DiscrimClassifier(method="qda"), name)


def test_a_stream_given_as_seed_is_not_moved(iris):
    model = DiscrimClassifier("Species ~ .", "gtb", seed=discrim.RRandom(1))
    first, second = (model.fit(iris, iris["Species"]).predict_proba(iris) for _ in range(2))
    np.testing.assert_array_equal(first, second)
