import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from discrim import DiscrimError, DiscrimWarning, RRandom, cross_validate, discriminate, tune
from discrim.compat.session import run_r
from discrim.errors import collected_warnings
from tests.datasets import dataset

FORMULA = "stage ~ age + dose.mg + site + smoker"
STEADY = {"bag_fraction": 1, "n_trees": 10}


@pytest.fixture
def clinic():
    return dataset("clinic").rename(index="p{}".format)


def noise(seed, rows=40, columns=3):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=np.resize(["a", "b"], rows))


@pytest.mark.parametrize(
    ("method", "formula", "options"),
    [
        ("lda", FORMULA, {"weights": "visits"}),
        ("lda", "stage ~ ns(dose.mg, 3) + I(dose.mg > median(dose.mg))", {}),
        ("qda", FORMULA, {"prior": "equal"}),
        ("logit", FORMULA, {}),
        ("logit", "ill ~ age + offset(dose.mg / 2)", {"weights": "visits"}),
        ("svm", FORMULA, {"cost": 5}),
        ("gtb", FORMULA, {**STEADY, "weights": "visits"}),
    ],
)
def test_predictions_are_those_of_plain_fits_to_the_other_rows(clinic, method, formula, options):
    fit = discriminate(formula, clinic, method, **options)
    held = cross_validate(fit, 4, seed=1)
    assert held.predicted.index.equals(fit.predict().index)
    assert_series_equal(held.actual, clinic.loc[held.actual.index, held.actual.name])
    total = 0
    for number, (train, test) in enumerate(held.splits):
        plain, new = fit.update(data=clinic.iloc[train]), clinic.iloc[test]
        assert_series_equal(held.predicted[held.split == number], plain.predict(new))
        assert_allclose(held.fold_errors[number], plain.confusion(new).error_rate)
        total += plain.confusion(new).table
        if method != "svm":  # whose calibration is random
            assert_frame_equal(held.probabilities.loc[new.index], plain.predict_proba(new))
    assert_frame_equal(held.confusion.table, total)
    assert_allclose(held.standard_error, held.fold_errors.sem())


@pytest.mark.live
def test_leave_one_out_is_mass_s_under_fixed_priors(clinic):
    clinic = clinic.dropna()
    code = f"MASS::lda({FORMULA}, d, prior = rep(1, 3) / 3, CV = TRUE)$posterior"
    held = cross_validate(discriminate(FORMULA, clinic, prior="equal"), "loo")
    assert_allclose(held.probabilities, run_r("", code, d=clinic)[0].values, rtol=1e-9)


def test_binomial_counts_are_scored_by_trial(clinic):
    counts = pd.crosstab(clinic["age"], clinic["ill"]).reset_index()
    held = cross_validate(discriminate("cbind(Yes, no) ~ age", counts, "logit"), "loo")
    assert held.confusion.table.to_numpy().sum() == 176
    rows = clinic.dropna(subset="age")
    grouped = cross_validate(discriminate("ill ~ age", rows, "logit"), "loo", groups="age")
    assert_allclose(held.confusion.table, grouped.confusion.table)
    assert_allclose(held.fold_errors.sort_values(), grouped.fold_errors.sort_values())


def test_repeats_follow_one_another(clinic):
    fit = discriminate(FORMULA, clinic)
    once, thrice = cross_validate(fit, 5, seed=1), cross_validate(fit, 5, repeats=3, seed=1)
    assert list(thrice.predicted.index) == 3 * list(once.predicted.index)
    assert_frame_equal(thrice.probabilities[: fit.nobs], once.probabilities)


@pytest.mark.parametrize(
    ("folds", "repeats", "tested"), [(10, 20, 300), ("bootstrap", 200, 300), ("fix", 1, 100)]
)
def test_the_standard_error_of_a_steady_rule_is_binomial(folds, repeats, tested):
    data = noise(3, 300, 1)
    data["x0"] += 10 * ((data["y"] == "a") ^ (data.index < 60))  # always wrong in these 60 rows
    fit = discriminate("y ~ x0", data, prior="equal")
    held = cross_validate(fit, folds, repeats=repeats, stratify=False, seed=1)
    assert_allclose(held.standard_error, np.sqrt(0.2 * 0.8 / tested), rtol=0.15)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("lda", {"prior": [0.2, 0.4, 0.4]}),
        ("logit", {}),
        ("svm", {"class_weights": {"a rare one": 2}}),
        ("gtb", STEADY),
    ],
)
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ scale(x0) + site"])
def test_a_lost_class_and_a_rare_level_abort_nothing(method, options, formula):
    data = noise(1, 60).assign(site=["far"] + ["near"] * 59, y=np.resize(["b", "c"], 60))
    data["x0"] += 4 * (data["y"] == "c")
    data.loc[7, "y"] = "a rare one"
    with collected_warnings():
        held = cross_validate(discriminate(formula, data, method, **options), 5, seed=1)
    lacking = held.split == held.split[7]
    assert (held.probabilities.loc[lacking, "a rare one"] == 0).all()
    assert (held.predicted == held.actual)[lacking].mean() > 0.7
    assert_allclose(held.probabilities.sum(axis=1), np.ones(60))


def test_a_class_left_with_no_weight_is_a_lost_class():
    data = noise(1).assign(y=["a"] * 19 + ["b"] * 19 + ["c"] * 2, w=[2] * 39 + [0])
    held = cross_validate(discriminate("y ~ .", data, weights="w"), "loo")
    assert held.probabilities.loc[38, "c"] == 0
    assert held.confusion.table.to_numpy().sum() == 78


def test_on_noise_a_tuned_fit_scores_at_chance():
    grid = {"gamma": [0.1, 1, 5, 20], "cost": [0.5, 5, 100]}
    tunings = [
        tune("y ~ .", noise(s), "svm", grid, folds=4, stratify=True, seed=s) for s in range(30)
    ]
    honest = [cross_validate(t.best_fit, 4, probabilities=False, seed=1) for t in tunings]
    assert np.mean([tuned.best_performance for tuned in tunings]) < 0.45
    assert abs(np.mean([held.error_rate for held in honest]) - 0.5) < 0.04


def test_the_search_is_repeated_in_each_split(clinic):
    arguments = {"method": "svm", "grid": {"cost": [0.3, 3, 300]}, "folds": np.arange(180) % 3}
    held = cross_validate(tune(FORMULA, clinic, **arguments).best_fit, 5, seed=1)
    chosen = set()
    for number, (train, test) in enumerate(held.splits):
        inner = tune(FORMULA, clinic.iloc[train], **{**arguments, "folds": train % 3})
        expected = inner.best_fit.predict(clinic.iloc[test])
        assert_series_equal(held.predicted[held.split == number], expected)
        chosen.add(inner.best_parameters["cost"])
    assert len(chosen) > 1


def test_copies_and_groups_do_not_leak_into_a_nested_search():
    # A narrow kernel recognises a row that it has seen, and nothing else. Only a leak favours it.
    data = noise(2, 60)
    data["x0"] += 1.5 * (data["y"] == "a")
    copies = np.repeat(np.arange(60), 4)
    by_subset = {"data": data, "subset": copies}
    by_group = {"data": data.iloc[copies], "groups": copies}
    for rows in (by_subset, by_group):
        tuned = tune("y ~ .", grid={"gamma": [1e3, 0.05]}, folds=4, seed=1, **rows)
        assert tuned.best_parameters == {"gamma": 0.05}
        assert 0.1 < cross_validate(tuned.best_fit, 4, seed=1).error_rate < 0.35


def test_a_search_with_a_fold_for_each_group_can_be_repeated(clinic):
    tuned = tune(FORMULA, clinic, "lda", {"prior": [None, "equal"]}, folds=3, groups="visits")
    held = cross_validate(tuned.best_fit, 3, seed=1)
    assert (held.split.groupby(clinic["visits"]).nunique() == 1).all()


def test_warnings_are_given_once_and_failures_name_their_split():
    data = pd.DataFrame({"x": range(12), "y": list("aaaaababbbbb")})
    with pytest.warns(DiscrimWarning, match="In 2 of 12 splits") as shown:
        held = cross_validate(discriminate("y ~ x", data, "logit"), "loo")
    assert len(shown) == 1
    assert held.warnings[0] in " ".join(str(held.summary()).split())
    with pytest.raises(DiscrimError, match=r"split 0 failed.*only class 'b'"):
        cross_validate(discriminate("y ~ x", data), data["y"])


def test_the_result_keeps_its_seed_and_pickles(clinic):
    fit = discriminate(FORMULA, clinic, "gtb", n_trees=5)
    held = cross_validate(fit, 3)
    again = pickle.loads(pickle.dumps(cross_validate(fit, 3, seed=RRandom(held.seed))))
    assert_frame_equal(again.probabilities, held.probabilities, check_exact=True)
    assert set(again.summary().tables) == {"confusion", "by_class", "fold_errors"}
    with pytest.raises(AttributeError):
        held.sampling = ""
    with pytest.raises(DiscrimError, match="best_fit"):
        cross_validate(held)


def test_a_leave_one_out_report_lists_no_splits():
    held = cross_validate(discriminate("Species ~ .", dataset("iris")), "loo")
    assert set(held.summary().tables) == {"confusion", "by_class"}
    # The errors of MASS::lda(Species ~ ., iris, CV = TRUE), less one.
    assert np.flatnonzero(held.fold_errors).tolist() == [70, 83, 133]
