import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import metrics

from discrim import DiscrimError, DiscrimWarning, RRandom, cross_validate, discriminate, tune
from discrim.compat import rcode
from discrim.compat.session import run_r
from discrim.methods.svm import SvmFit
from discrim.studies.metrics import exact_mean
from tests.datasets import dataset

FORMULA = "stage ~ age + dose.mg + site + smoker"
GRID = {"gamma": [0.5, 1], "cost": [0.001, 1, 100]}
PRIORS = {"prior": [None, "equal", {"well": 0.1, "mild": 0.1, "grave": 0.8}]}


@pytest.fixture
def clinic():
    return dataset("clinic")


@pytest.fixture
def tuned():
    return tune("Species ~ .", dataset("iris"), "svm", GRID, seed=1)


def test_it_prints_what_r_prints(tuned):
    # set.seed(1); tune(svm, Species ~ ., data = iris, ranges = ...), less R's trailing spaces
    assert str(tuned) == (
        "Parameter tuning of \u2018svm\u2019:\n\n"
        "- sampling method: 10-fold cross validation\n\n"
        "- best parameters:\n gamma cost\n   0.5    1\n\n"
        "- best performance: 0.04666667"
    )
    assert (
        "  gamma  cost      error dispersion\n"
        "1   0.5 1e-03 0.74666667 0.11674600\n"
        "2   1.0 1e-03 0.74666667 0.11674600\n"
        "3   0.5 1e+00 0.04666667 0.05488484\n"
        "4   1.0 1e+00 0.04666667 0.05488484\n"
        "5   0.5 1e+02 0.08000000 0.08195151\n"
        "6   1.0 1e+02 0.07333333 0.05837300"
    ) in str(tuned.summary())


def test_the_result_is_immutable_and_pickles(tuned):
    before = str(tuned.summary())
    tuned.best_parameters["cost"] = 7
    errors = tuned.fold_errors
    errors.iloc[:] = 0
    with pytest.raises(AttributeError):
        tuned.best_fit = None
    again = pickle.loads(pickle.dumps(tuned))
    assert str(again.summary()) == before
    assert cross_validate(again.best_fit, 2, seed=1).error_rate < 0.1


@pytest.mark.parametrize(
    ("method", "formula", "grid", "options"),
    [
        ("lda", FORMULA, PRIORS, {"weights": "visits"}),
        ("qda", "stage ~ log(dose.mg) + age", PRIORS, {}),
        ("rda", FORMULA, {"gamma": [0.1, 0.5]}, {"lambda_": 0.5}),
        ("svm", FORMULA, {"kernel": ["linear", "radial"], "cost": [1, 10]}, {}),
        (
            "logit",
            "ill ~ age + offset(dose.mg / 2)",
            {"link": ["logit", "probit"], "threshold": [0.3, 0.6]},
            {},
        ),
        ("gtb", FORMULA, {"n_trees": [20, 5], "interaction_depth": [1, 2]}, {"bag_fraction": 1}),
    ],
)
def test_each_cell_is_a_plain_fit_to_that_split(clinic, method, formula, grid, options):
    tuned = tune(formula, clinic, method, grid, folds=3, seed=2, **options)
    for row, setting in tuned.performances[list(grid)].to_dict("index").items():
        for column, (train, test) in enumerate(tuned.splits):
            fit = discriminate(formula, clinic.iloc[train], method, **setting, **options)
            expected = fit.confusion(clinic.iloc[test]).error_rate
            assert_allclose(tuned.fold_errors.loc[row, column], expected)


def test_other_metrics_score_the_held_out_predictions(clinic):
    formula, folds = "stage ~ dose.mg + smoker", {"folds": 12, "seed": 3, "stratify": False}
    for metric in ("balanced_error", "log_loss"):
        tuned = tune(formula, clinic, "lda", PRIORS, metric=metric, **folds)
        for prior, ours in zip(PRIORS["prior"], tuned.performances["error"], strict=True):
            held = cross_validate(discriminate(formula, clinic, prior=prior), **folds)
            actual = clinic["stage"].cat.codes
            expected = {
                "balanced_error": 1 - held.confusion.balanced_accuracy,
                "log_loss": metrics.log_loss(actual, held.probabilities),
            }
            assert_allclose(ours, expected[metric])


def test_the_seeds_repeat_the_search_and_the_final_fit(clinic):
    arguments = FORMULA, clinic, "gtb", {"n_trees": [5, 15]}
    tuned = tune(*arguments, folds=3)
    assert_frame_equal(tune(*arguments, folds=3, seed=tuned.seed).fold_errors, tuned.fold_errors)
    best = tuned.best_fit
    again = discriminate(*arguments[:3], seed=best.seed, **tuned.best_parameters)
    assert_frame_equal(again.predict_proba(), best.predict_proba(), check_exact=True)


@pytest.mark.live
@pytest.mark.parametrize("options", [{}, {"probability": True}, {"cross": 3}])
@pytest.mark.parametrize("folds", [10, "bootstrap"])
def test_a_stream_ends_where_rs_does(folds, options):
    rng, glass = RRandom(4), dataset("glass").query("type in ['WinF', 'WinNF', 'Head']")
    glass = glass.assign(type=glass["type"].astype(str).astype("category"))
    tune("type ~ .", glass, "svm", {"cost": [1, 4]}, folds=folds, seed=rng, **options)
    control = rcode.call("tune.control", sampling="cross" if folds == 10 else folds)
    arguments = {"data": rcode.Code("d"), "ranges": rcode.Code("list(cost = c(1, 4))"), **options}
    call = rcode.call("tune", rcode.Code("svm, type ~ ."), tunecontrol=control, **arguments)
    (following,) = run_r(f"library(e1071); set.seed(4); {call}", "runif(2)", d=glass)
    assert_array_equal(rng.runif(2), following.values)


@pytest.mark.live
def test_the_mean_is_rs_to_the_last_bit():
    errors = 1 - np.random.default_rng(0).integers(8, 16, (2_000, 10)) / 15
    (rs,) = run_r("", "apply(e, 1, mean)", e=errors)
    assert_array_equal([exact_mean(row) for row in errors.tolist()], rs.values)


def test_the_default_grid_leaves_fixed_options_alone(clinic):
    assert {"gamma", "cost"} <= set(tune(FORMULA, clinic, folds=2, seed=1).best_parameters)
    tuned = tune(FORMULA, clinic, cost=3, folds=2, seed=1)
    assert list(tuned.best_parameters) == ["gamma"]
    assert str(tune(FORMULA, clinic, "lda", seed=1)).startswith("Error estimation of")


def test_a_setting_that_fails_once_is_reported_and_not_chosen(clinic, monkeypatch):
    def fussy(analysis, training, settings, *rest):
        if 0 not in training.rows and any(setting.cost == 1 for setting in settings):
            raise DiscrimError("Row 0 is needed.")
        return held_out(analysis, training, settings, *rest)

    arguments, held_out = ("Species ~ .", dataset("iris"), "svm"), SvmFit.held_out
    monkeypatch.setattr(SvmFit, "held_out", fussy)
    with pytest.warns(DiscrimWarning, match="1 of 2 settings failed.*cost=1: Row 0 is needed"):
        tuned = tune(*arguments, {"cost": [1, 0.001]}, seed=1)
    assert tuned.best_parameters == {"cost": 0.001}
    assert tuned.performances["error"].isna().tolist() == [True, False]
    ((setting, split, _),) = tuned.failures.to_numpy()
    assert setting == 0
    assert 0 in tuned.splits[split][1]
    assert "settings that failed: 1" in str(tuned)
    with pytest.raises(DiscrimError, match=r"No setting could be fitted.*Row 0"):
        tune(*arguments, {"cost": 1})


def test_the_group_column_is_no_predictor_unless_named(clinic):
    data = clinic[["ill", "dose.mg"]].assign(patient=np.arange(180) // 3)
    for formula, expected in [("ill ~ .", ["dose.mg"]), ("ill ~ patient", ["patient"])]:
        tuned = tune(formula, data, "lda", {"prior": [None, "equal"]}, groups="patient", seed=1)
        assert list(tuned.best_fit.means.columns) == expected


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"C": [1]}, {}, "Did you mean 'cost'"),
        ({"cost": [1, -1]}, {}, "cost must be"),
        ({"cost": []}, {}, "no values"),
        ({"cost": {1, 2}}, {}, "Give a list"),
        ({"cost": [1, 2]}, {"cost": 1}, "both in the grid and a fixed option"),
        ({"weights": [None]}, {}, "grid .* has no option .weights"),
        ([{"cost": [1]}], {}, "must be a dict"),
        ({"cost": range(1, 1001), "gamma": range(1, 1001)}, {}, "the limit is"),
        ({"cost": [1]}, {"metric": "logloss"}, "Did you mean 'log_loss'"),
        ({"cost": [1]}, {"cv": 5}, "Did you mean 'folds'"),
        (None, {"ranges": {"cost": [1]}}, "Did you mean 'grid'"),
    ],
)
def test_mistakes_are_refused_before_any_fit(clinic, monkeypatch, grid, options, message):
    monkeypatch.setattr(SvmFit, "held_out", None)
    with pytest.raises(DiscrimError, match=message):
        tune(FORMULA, clinic, "svm", grid, **options)


def outcomes(clinic, **jobs):
    tuned = tune(FORMULA, clinic, "gtb", {"n_trees": [5, 15]}, folds=4, seed=1, **jobs)
    held = cross_validate(tuned.best_fit, 3, seed=1)
    return pd.concat([tuned.fold_errors, tuned.best_fit.predict_proba(), held.probabilities])


def test_results_do_not_depend_on_n_jobs(clinic):
    assert_frame_equal(outcomes(clinic, n_jobs=3), outcomes(clinic, n_jobs=1), check_exact=True)


def test_a_dask_cluster_gives_the_serial_results(clinic):
    distributed = pytest.importorskip("distributed")
    serial = outcomes(clinic, n_jobs=1)
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert_frame_equal(outcomes(clinic), serial, check_exact=True)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 2
