"""What both kinds of selection share: rows, scope, output, and honest cross-validation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from discrim import DiscrimError, DiscrimWarning, cross_validate, discriminate, stepwise, tune
from discrim.compat import to_r
from discrim.errors import collected_warnings
from tests.datasets import dataset

METHODS = ["lda", "qda", "logit"]
STAGE = "stage ~ age + dose.mg + `blood sugar` + site + size + smoker"


def noise(n, p, seed):
    x = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("x")
    return x.assign(y=np.resize(["a", "b"], n))


def by_hand(data, splits, choose):
    parts = [choose(data.iloc[train]).predict_proba(data.iloc[test]) for train, test in splits]
    return pd.concat(parts).sort_index()


@pytest.mark.parametrize("method", METHODS)
def test_the_chosen_fit_keeps_to_the_rows_of_the_search(method):
    data = dataset("clinic").assign(junk=np.where(np.arange(180) % 5, np.arange(180) % 7, np.nan))
    result = stepwise(discriminate("stage ~ size + `blood sugar` + junk", data, method))
    assert "junk" not in result.selected
    assert (result.fit.nobs, result.fit.n_dropped) == (144, 36)
    expected = discriminate(result.fit.formula, data.dropna(subset="junk"), method)
    assert_frame_equal(result.fit.predict_proba(), expected.predict_proba())
    assert result.fit.predict(data).notna().all()


@pytest.mark.parametrize("method", METHODS)
def test_gaps_in_the_scope_take_rows_from_every_model(method):
    data = dataset("clinic")
    with pytest.warns(DiscrimWarning, match="missing values in 4 of the fit's 180 rows"):
        result = stepwise(discriminate("ill ~ size", data, method), scope="~ . + age")
    complete = discriminate("ill ~ size", data.dropna(subset="age"), method)
    assert_frame_equal(result.steps, stepwise(complete, scope="~ . + age").steps)


@pytest.mark.parametrize("method", METHODS)
def test_the_lower_scope_stays_and_steps_are_limited(method):
    fit = discriminate("y ~ .", noise(80, 6, 0), method)
    assert "x3" not in stepwise(fit, "backward").selected
    assert "x3" in stepwise(fit, "backward", scope={"lower": "~ x3"}).selected
    assert len(stepwise(fit, "backward", steps=2).selected) == 4


@pytest.mark.parametrize("method", METHODS)
def test_each_fold_repeats_the_search(method):
    data = dataset("clinic").dropna()
    held = cross_validate(stepwise(discriminate(STAGE, data, method)).fit, folds=4, seed=1)
    expected = by_hand(data, held.splits, lambda d: stepwise(discriminate(STAGE, d, method)).fit)
    assert_allclose(held.probabilities, expected, atol=1e-10)


def test_a_fold_repeats_the_tuning_that_came_before():
    data, grid = dataset("clinic").dropna(), {"prior": [None, "equal", [0.2, 0.2, 0.6]]}

    def choose(rows):
        tuned = tune(STAGE, rows, method="lda", grid=grid, folds="loo", metric="balanced_error")
        return stepwise(tuned.best_fit).fit

    held = cross_validate(choose(data.iloc[:60]), folds=3, seed=1)
    assert_allclose(held.probabilities, by_hand(data, held.splits, choose), atol=1e-10)


def test_the_groups_of_an_earlier_tuning_stay_together():
    data = dataset("clinic").dropna().assign(family=lambda d: np.arange(len(d)) // 6)
    tuned = tune(STAGE, data, method="lda", grid={"prior": ["equal"]}, groups="family", seed=1)
    for train, test in cross_validate(stepwise(tuned.best_fit).fit, folds=3, seed=1).splits:
        assert set(train // 6).isdisjoint(test // 6)


@pytest.mark.parametrize("method", ["lda", "logit"])
def test_a_fold_repeats_both_of_two_selections(method):
    def choose(rows):
        first = stepwise(discriminate(STAGE, rows, method)).fit
        return stepwise(first, scope="~ . + visits + I(age^2)").fit

    data = dataset("clinic").dropna()
    held = cross_validate(choose(data), folds=3, seed=1)
    assert_allclose(held.probabilities, by_hand(data, held.splits, choose), atol=1e-10)


@pytest.mark.parametrize(("method", "p"), [("lda", 100), ("logit", 20)])
def test_pure_noise_scores_at_chance(method, p):
    honest, leaky = [], []
    for seed in range(12):
        data = noise(60, p, seed)
        with collected_warnings():
            start = discriminate("y ~ ." if method == "lda" else "y ~ x0", data, method)
            fit = stepwise(start, scope="~" + "+".join(data.columns[:p]), steps=6).fit
            honest.append(cross_validate(fit, folds=3, seed=1).error_rate)
            leaky.append(cross_validate(fit.update(data=data), folds=3, seed=1).error_rate)
    # The mean of twelve rates has a standard error of about 0.02.
    assert 0.44 < np.mean(honest) < 0.56
    assert np.mean(leaky) < 0.4


@pytest.mark.parametrize("method", METHODS)
def test_when_nothing_is_chosen_the_shares_of_the_classes_predict(method):
    data = noise(60, 3, 1).assign(y=np.resize(["a", "b", "b"], 60))
    strict = {"k": 50} if method == "logit" else {"f_enter": 50}
    result = stepwise(discriminate("y ~ .", data, method), **strict)
    assert (result.selected, result.fit.formula) == ([], "y ~ 1")
    assert "No term was chosen" in str(result.summary(full=True))
    assert_allclose(result.fit.predict_proba(data.head(2)), [[1 / 3, 2 / 3]] * 2)
    assert cross_validate(result.fit, seed=1).error_rate == pytest.approx(1 / 3)


@pytest.mark.parametrize("method", ["lda", "logit"])
def test_a_rare_level_of_a_rejected_factor_aborts_no_fold(method):
    data = noise(40, 2, 2).assign(code=[7, *np.resize([1, 1, 2, 2], 39)])
    with collected_warnings():
        start = discriminate("y ~ factor(code)", data, method)
        # Only just too strict for all the rows, so that some folds take the factor.
        if method == "logit":
            strict = {"k": 1.01 * (start.null_deviance - start.deviance) / 2}
        else:
            strict = {"f_enter": 1.01 * start.canonical.manova.loc["Wilks", "f"]}
        result = stepwise(start, **strict)
        held = cross_validate(result.fit, folds="loo")
    assert "factor(code)" not in result.selected
    assert len(held.predicted) == 40
    assert held.probabilities.round(6)["a"].nunique() > 2


@pytest.mark.parametrize("method", METHODS)
def test_a_result_prints_pickles_and_does_not_change(method):
    result = stepwise(discriminate(STAGE + " + visits", dataset("clinic"), method))
    before, edited = result.steps, result.candidates()
    edited.iloc[:] = 0
    copy = pickle.loads(pickle.dumps(result))
    assert_frame_equal(copy.steps, before)
    assert (copy.candidates() != 0).any(axis=None)
    assert f"Chosen: {result.fit.formula}" in repr(copy)
    assert list(result.summary().tables) == ["steps", "candidates"]
    assert_frame_equal(result.summary(full=True).tables["candidates_0"], result.candidates(0))
    assert ("step(" in to_r(result)) == (method == "logit")


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("rda", {}, "method='rda' has no Wilks' lambda or AIC"),
        ("lda", {"direction": "foward"}, "Did you mean 'forward'"),
        ("lda", {"k": 2}, "method='lda' has no option 'k'"),
        ("lda", {"f_enter": 4, "p_remove": 0.1}, "not for both"),
        ("lda", {"f_enter": 2, "f_remove": 3}, "f_enter at least f_remove"),
        ("lda", {"p_enter": 0.2, "p_remove": 0.1}, "p_enter at most p_remove"),
        ("lda", {"p_enter": 5}, "p_enter must be a number"),
        ("lda", {"tolerance": 0}, "tolerance must be a number"),
        ("lda", {"scope": ["age"]}, "scope must be a formula"),
        ("lda", {"scope": {"uper": "~ ."}}, "Did you mean 'upper'"),
        ("lda", {"scope": "~ . + agee"}, "Did you mean 'age'"),
        ("lda", {"scope": {"lower": "~ age:site", "upper": "~ .^2"}}, "without 'age' and 'site'"),
        ("lda", {"scope": "~ age:site + age:size"}, "How 'age:size' is coded"),
        ("logit", {"f_enter": 4}, "method='logit' has no option 'f_enter'"),
        ("logit", {"k": 3, "criterion": "bic"}, "Give one of them"),
        ("logit", {"k": -1}, "k must be a number"),
        ("logit", {"steps": 1.5}, "steps must be a whole number"),
        ("logit", {"scope": "~ age"}, "The fit has 'site', which the upper scope lacks"),
        ("logit", {"scope": {"lower": "~ size", "upper": "~ . + size"}}, "which the fit lacks"),
    ],
)
def test_bad_arguments_are_refused_by_name(method, arguments, message):
    fit = discriminate("stage ~ age + site", dataset("clinic"), method)
    with pytest.raises(DiscrimError, match=message):
        stepwise(fit, **arguments)


def test_only_a_fit_and_a_step_that_was_taken_are_accepted():
    with pytest.raises(DiscrimError, match="takes a fit, not a value of type str"):
        stepwise("Species ~ .")
    with pytest.raises(DiscrimError, match="at most 4"):
        stepwise(discriminate("Species ~ .", dataset("iris"))).candidates(5)
