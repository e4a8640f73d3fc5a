"""What LDA, QDA and RDA share."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from discrim import DiscrimError, DiscrimWarning, RRandom, discriminate
from discrim.errors import collected_warnings
from tests.datasets import dataset
from tests.normal_data import EVERYTHING, MEASURES, awkward_clinic, normal_classes

every_method = pytest.mark.parametrize("method", ["lda", "qda", "rda"])


@pytest.fixture
def clinic():
    return awkward_clinic().dropna()


@every_method
def test_prior_by_name_in_order_and_at_prediction_agree(clinic, method):
    plain = discriminate(MEASURES, clinic, method, **({"gamma": 0.3} if method == "rda" else {}))
    reweighted = plain.predict_proba() * [0.2, 0.3, 0.5] / plain.prior
    expected = reweighted.div(reweighted.sum(axis=1), axis=0)
    for prior in [0.2, 0.3, 0.5], {"grave": 0.5, "well": 0.2, "mild": 0.3}:
        assert_allclose(plain.update(prior=prior).predict_proba(), expected, atol=1e-13)
        assert_allclose(plain.predict_proba(prior=prior), expected, atol=1e-13)
    assert plain.update(prior="equal").prior.tolist() == [1 / 3] * 3
    assert not plain.predict_proba(prior=[0, 0.5, 0.5])["well"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": [0.5, 0.5]}, "a number for each"),
        ({"prior": [1, 1, 1]}, "sum to 1"),
        ({"prior": "uniform"}, "'equal'"),
        ({"prior": {"wel": 1}}, "Did you mean 'well'"),
        ({"costs": [1, 2]}, "for each actual class"),
        ({"costs": "high"}, "for each actual class"),
        ({"costs": np.ones((3, 3))}, "diagonal"),
        ({"costs": [1, -1, 1]}, "at least 0"),
        ({"costs": [0, 0, 0]}, "all 0"),
        ({"estimator": "mve"}, "'mcd'"),
        ({"nu": 4}, "estimator='t'"),
        ({"estimator": "t", "nu": 2}, "above 2"),
        ({"estimator": "mcd", "weights": "share"}, "whole numbers"),
        ({"method": "rda", "lambda": 1}, "lambda_"),
        ({"method": "rda", "gamma": 2}, "at most 1"),
        ({"weights": np.full(174, 1 / 174)}, "counts of cases"),
    ],
)
def test_bad_options_are_explained(clinic, options, message):
    with pytest.raises(DiscrimError, match=message):
        discriminate(MEASURES, clinic, **options)


@every_method
def test_costs_choose_the_least_expected_cost(clinic, method):
    matrix = np.array([[0, 1, 1], [2, 0, 1], [6, 1, 0]])
    names = ["well", "mild", "grave"]
    plain = discriminate(MEASURES, clinic, method)
    expected = np.array(names)[(plain.predict_proba().to_numpy() @ matrix).argmin(axis=1)]
    assert (expected != plain.predict()).any()
    shuffled = pd.DataFrame(matrix, names, names).iloc[::-1, [1, 2, 0]]
    for costs in matrix, shuffled, {"mild": {"well": 2}, "grave": {"well": 6}}:
        fit = plain.update(costs=costs)
        assert_array_equal(fit.costs, matrix)
        assert_array_equal(fit.predict(), expected)
    assert plain.update(costs={"grave": 5}).costs.loc["grave"].tolist() == [5, 5, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"method": method, "estimator": estimator}
        for method in ("lda", "qda")
        for estimator in ("moment", "mle", "t", "mcd")
    ]
    + [{"method": "rda"}, {"method": "rda", "lambda_": 0.4}],
    ids=str,
)
def test_weights_equal_repeated_rows(clinic, options):
    weighted = discriminate(MEASURES, clinic, weights="some", seed=1, **options)
    rows = np.repeat(np.arange(len(clinic)), clinic["some"].astype(int))
    repeated = discriminate(MEASURES, clinic, subset=rows, seed=1, **options)
    assert_allclose(weighted.predict_proba(), repeated.predict_proba(clinic), atol=1e-12)
    assert_array_equal(weighted.confusion().table, repeated.confusion().table)
    if options.get("estimator") in ("moment", "mle"):
        ours, expected = weighted.leave_one_out(), repeated.leave_one_out()
        assert_allclose(ours.posterior.iloc[rows], expected.posterior, atol=1e-12)
        assert_array_equal(ours.confusion.table, expected.confusion.table)


@every_method
def test_a_constant_column_is_left_out(clinic, method):
    with pytest.warns(DiscrimWarning, match="'same' is constant"):
        fit = discriminate("stage ~ age + same + dose.mg", clinic, method)
    without = discriminate("stage ~ age + dose.mg", clinic, method)
    assert_allclose(fit.predict_proba(clinic.assign(same=7)), without.predict_proba(), atol=1e-13)
    assert list(fit.means) == ["age", "dose.mg"]
    assert "Error rate" in str(fit.summary(full=True))


@every_method
@pytest.mark.parametrize("formula", ["stage ~ same", "stage ~ 1"])
def test_a_model_needs_a_column_that_varies(clinic, method, formula):
    with pytest.raises(DiscrimError, match="predictor"):
        discriminate(formula, clinic, method)


def test_a_leaked_label_is_named(clinic):
    clinic["leak"] = clinic["stage"].cat.codes * 0.1
    for method in "lda", "qda":
        with pytest.raises(DiscrimError, match=r"'leak'.*gives the class away"):
            discriminate("stage ~ age + leak", clinic, method)
    with pytest.warns(DiscrimWarning, match=r"'leak'.*gives the class away"):
        discriminate("stage ~ age + leak", clinic, "rda")


@every_method
def test_units_and_origins_change_no_prediction(clinic, method):
    expected = discriminate(MEASURES, clinic, method)
    fit = discriminate("stage ~ age + tiny + far", clinic, method)
    assert_allclose(fit.predict_proba(), expected.predict_proba(), atol=1e-6)
    assert_array_equal(fit.predict(), expected.predict())


@every_method
@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_units_beyond_the_range_of_squares_are_refused(clinic, method, unit):
    with pytest.raises(DiscrimError, match="to square"):
        discriminate("stage ~ age + odd", clinic.assign(odd=clinic["dose.mg"] * unit), method)


@every_method
def test_ties_go_to_the_first_level(method):
    data = {"x": np.array([-1, 0, 1, 2, 3, 4]) * 0.1 + 0.7, "y": list("aaabbb")}
    for levels in "ab", "ba":
        frame = pd.DataFrame(data).astype({"y": pd.CategoricalDtype(list(levels))})
        assert discriminate("y ~ x", frame, method).predict({"x": [0.85]}).item() == levels[0]


@every_method
def test_far_outliers_get_the_limiting_posterior(clinic, method):
    fit = discriminate("stage ~ age + tiny", clinic, method)
    new = pd.DataFrame({"age": [1e8, 1e200, 1.7e308], "tiny": [-1e8, -1e200, -1.7e308]})
    posterior = fit.predict_proba(new).to_numpy()
    assert sorted(posterior[0]) == [0, 0, 1]
    assert_array_equal(posterior, posterior[[0, 0, 0]])


@every_method
def test_prediction_in_blocks_equals_prediction_in_parts(method):
    data = normal_classes([3000, 2000, 1000], 30)
    fit = discriminate("y ~ .", data, method)
    assert_allclose(fit.predict_proba().iloc[-50:], fit.predict_proba(data.iloc[-50:]), atol=1e-13)
    assert fit.predict_proba(data.iloc[:0]).shape == (0, 3)


@pytest.mark.parametrize("method", ["lda", "qda"])
def test_fitting_and_predicting_copy_no_design(method):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(150_000, 30))).add_prefix("x")
    fit = discriminate("y ~ .", data.assign(y=data["x0"] > data["x1"]), method, n_jobs=1)
    tracemalloc.start()
    type(fit)(fit._analysis, fit._training, fit._options, RRandom(1)).predict()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < fit._training.x.nbytes / 4


@every_method
def test_a_fit_survives_pickling_and_edits_to_its_tables(method):
    fit = discriminate(EVERYTHING, dataset("clinic"), method)
    expected, printed = fit.predict_proba(), str(fit.summary(full=True))
    for table in fit.prior, fit.means, fit.counts, fit.costs:
        table.iloc[0] = 0
    again = pickle.loads(pickle.dumps(fit))
    assert_array_equal(again.predict_proba(), expected)
    assert str(again.summary(full=True)) == printed


def held_out(fit, train, settings=None):
    training = fit._training
    with collected_warnings():
        return fit.held_out(
            fit._analysis,
            training.take(train),
            settings or [fit._options],
            training.predictors(),
            RRandom(1),
            True,
        )


@pytest.mark.parametrize("method", ["lda", "rda"])
def test_a_level_absent_from_a_training_sample_aborts_nothing(clinic, method):
    fit = discriminate("stage ~ age + rare", clinic, method)
    train = np.flatnonzero(clinic["rare"] != "once")
    expected = discriminate("stage ~ age + I(rare == 'odd')", clinic, method, subset=train)
    assert_allclose(held_out(fit, train)[0].probabilities, expected.predict_proba(clinic))
    assert_allclose(fit._refit(train, 1).predict_proba(clinic), expected.predict_proba(clinic))


def test_a_level_that_matches_a_class_by_chance_aborts_nothing(clinic):
    clinic["sign"] = (clinic["stage"] == "grave") | (clinic["rare"] == "once")
    train = np.flatnonzero(clinic["sign"] == (clinic["stage"] == "grave"))
    assert len(train) < len(clinic)
    expected = discriminate("stage ~ age", clinic, subset=train)
    fit = discriminate("stage ~ age + sign", clinic)
    assert_allclose(held_out(fit, train)[0].probabilities, expected.predict_proba(clinic))
    alone = held_out(discriminate("stage ~ sign", clinic), train)[0]
    assert_allclose(alone.probabilities, np.tile(expected.prior, (len(clinic), 1)))


def test_prior_and_costs_survive_a_class_absent_from_a_training_sample(clinic):
    fit = discriminate(MEASURES, clinic, prior=[0.2, 0.5, 0.3], costs=[1, 9, 3])
    train = np.flatnonzero(clinic["stage"] != "mild")
    expected = discriminate(MEASURES, clinic, subset=train, prior=[0.4, 0.6], costs=[1, 3])
    assert_array_equal(fit._refit(train, 1).predict(), expected.predict())
    assert_allclose(held_out(fit, train)[0].probabilities, expected.predict_proba(clinic))


def test_rda_settings_that_share_work_equal_separate_fits():
    fit = discriminate("y ~ .", normal_classes([12, 9, 8], 50), "rda")
    grid = [{"lambda_": at, "gamma": gamma} for at in (1, 0.3, 1) for gamma in (0.2, None)]
    train = np.arange(4, 29)
    shared = held_out(fit, train, [fit._analysis.settings(**setting) for setting in grid])
    for setting, result in zip(grid, shared, strict=True):
        alone = fit.update(subset=train, **setting)
        expected = alone._probabilities(fit._training.predictors(), fit.PredictOptions())
        assert_allclose(result.probabilities, expected, atol=1e-10)
