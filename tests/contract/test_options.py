import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import discrim
from discrim import DiscrimError

FORMULA = "ill ~ age + dose.mg"


@pytest.mark.parametrize("normal_theory", ["lda", "qda", "rda"])
def test_priors_are_matched_by_name(clinic, normal_theory):
    model = discrim.discriminate(FORMULA, clinic, normal_theory, prior={"Yes": 0.9, "no": 0.1})
    assert model.prior.to_dict() == {"no": 0.1, "Yes": 0.9}
    with pytest.raises(DiscrimError, match="Did you mean 'Yes'"):
        model.update(prior={"yes": 0.9, "no": 0.1})


def test_a_misspelt_option(enter, clinic):
    with pytest.raises(DiscrimError, match="Did you mean 'subset'"):
        enter(FORMULA, clinic, subst="age > 50")


@pytest.mark.parametrize(
    ("owner", "theirs", "ours"),
    [("svm", "C", "cost"), ("lda", "priors", "prior"), ("gtb", "n_estimators", "n_trees")],
)
def test_scikit_learns_spelling_points_to_ours(clinic, owner, theirs, ours):
    with pytest.raises(DiscrimError, match=f"Did you mean '{ours}'"):
        discrim.discriminate(FORMULA, clinic, owner, **{theirs: 1})


def test_a_misspelt_method_or_prediction_option(fit, clinic):
    with pytest.raises(DiscrimError, match="Did you mean 'logit'"):
        fit(FORMULA, clinic).update(method="logistic")
    with pytest.raises(DiscrimError, match="no option 'typ'"):
        fit(FORMULA, clinic).predict(typ="response")


@pytest.mark.parametrize("owner", ["lda", "qda", "rda", "logit"])
@pytest.mark.parametrize("levels", [["a", "b"], ["b", "a"]])
def test_a_tie_goes_to_the_first_level(owner, levels):
    data = {"y": pd.Categorical(list("aaaabbbb"), levels), "x": [-3.0, -1, -1, 1, 3, 1, 1, -1]}
    assert discrim.discriminate("y ~ x", data, owner).predict({"x": [0.0]}).tolist() == levels[:1]


def test_a_series_is_aligned_by_index(fit, method, complete):
    given = {"subset": complete["age"] > 45}
    if method != "svm":
        given["weights"] = complete["visits"]
    by_position = fit(FORMULA, complete, **{name: s.to_numpy() for name, s in given.items()})
    by_index = fit(FORMULA, complete, **{name: s[::-1] for name, s in given.items()})
    assert_frame_equal(by_index.predict_proba(), by_position.predict_proba())
    for name, series in given.items():
        with pytest.raises(DiscrimError, match=f"{name} cannot be aligned"):
            fit(FORMULA, complete, **{name: series[1:]})


def test_a_weights_column_is_not_a_predictor(fit, method, complete):
    data = complete[["ill", "age", "dose.mg", "visits"]]
    if method == "svm":
        with pytest.raises(DiscrimError, match="class_weights"):
            fit("ill ~ .", data, weights="visits")
        return
    assert_frame_equal(
        fit("ill ~ .", data, weights="visits").predict_proba(),
        fit(FORMULA, data, weights=data["visits"]).predict_proba(),
    )
    assert_frame_equal(
        fit("ill ~ .", data, weights="visits").update(weights=None).predict_proba(),
        fit(FORMULA, data).predict_proba(),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": [0, 500]}, "position 500"),
        ({"subset": [-1, 2]}, "position -1"),
        ({"subset": [0.5]}, "whole positions"),
        ({"subset": np.arange(180) % 2}, "convert it to bool"),
        ({"subset": [10**30]}, "positions run from 0 to 179"),
        ({"subset": pd.array([1, None])}, "missing position"),
        ({"subset": pd.Index([3, 500])}, "no row 500"),
        ({"subset": [[1], [1, 2]]}, "whole positions"),
        ({"weights": [[1], [1, 2]]}, "180 rows, not 2"),
        ({"subset": [True]}, "180 rows, not 1"),
        ({"weights": "site"}, "must hold numbers"),
        ({"weights": np.full(180, -1)}, "not negative"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"na_action": "exclude"}, "'omit' and 'fail'"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_shared_arguments(fit, clinic, options, message):
    with pytest.raises(DiscrimError, match=message):
        fit(FORMULA, clinic, **options)


def test_an_index_names_rows_by_label(fit, clinic):
    shuffled = clinic.dropna().sample(frac=1, random_state=1)
    train, test = shuffled.loc[lambda d: d.index < 120], shuffled.loc[lambda d: d.index >= 120]
    alone = fit(FORMULA, train)
    assert_frame_equal(
        fit(FORMULA, shuffled, subset=train.index).predict_proba(), alone.predict_proba()
    )
    held = discrim.cross_validate(fit(FORMULA, shuffled), [(train.index, test.index)], seed=1)
    assert held.predicted.index.tolist() == test.index.tolist()
    with pytest.raises(DiscrimError, match="repeated labels"):
        fit(FORMULA, pd.concat([shuffled, shuffled]), subset=train.index)


@pytest.mark.parametrize(
    ("owner", "options", "way_out"),
    [
        ("qda", {"CV": True}, "leave_one_out"),
        ("logit", {"family": "binomial"}, "link="),
        ("logit", {"offset": [1]}, r"\+ offset\(x\)"),
        ("gtb", {"distribution": "bernoulli"}, "Leave it out"),
        ("svm", {"kernel": "poly"}, "Did you mean 'polynomial'"),
        ("svm", {"class_weights": "balanced"}, "Did you mean 'inverse'"),
        ("glm", {}, "Did you mean 'logit'"),
        ("lda", {"prior": [[1], [1, 2]]}, "prior for 'no' must be a number"),
        ("lda", {"prior": {"no": 0.5, "Yes": 0.5}.values()}, "Give a list or a dict"),
        ("lda", {"costs": [[0, [1]], [1, 0]]}, "must be a number"),
        ("mle", {}, "Give estimator='mle'"),
        ("gbm", {}, "Did you mean 'gtb'"),
        ("svm", {"scale": [[1], [1, 2]]}, "True or False"),
        ("logit", {"reference": np.array(["no", "Yes"])}, "must name one class"),
    ],
)
def test_a_habit_from_elsewhere_gets_the_way_out(clinic, owner, options, way_out):
    with pytest.raises(DiscrimError, match=way_out):
        discrim.discriminate(FORMULA, clinic, owner, **options)


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda fit, data: fit.predict(type="response"), "predict_proba"),
        (lambda fit, data: fit.predict(data=data), "Did you mean 'newdata'"),
        (lambda fit, data: fit.predict(**{"se.fit": True}), "predict_with_se"),
        (lambda fit, data: fit.summary("False"), "True or False"),
        (lambda fit, data: fit.canonical.summary("False"), "True or False"),
        (lambda fit, data: fit.update(method="svm").linear_weights("no"), "True or False"),
        (lambda fit, data: fit.anova(test="Chisq"), "likelihood ratio"),
        (lambda fit, data: fit.drop1(test="Chisq"), "likelihood ratio"),
        (lambda fit, data: fit.residuals(type="pearson"), "Did you mean 'kind'"),
        (lambda fit, data: discrim.cross_validate(fit, cv=5), "Did you mean 'folds'"),
        (lambda fit, data: discrim.cross_validate(fit, [([[1], [1, 2]], [3])]), "must be a pair"),
        (lambda fit, data: discrim.split(data, "ill", test_size=0.2), "train_share="),
        (lambda fit, data: discrim.roc(fit, levels=0.9), "Did you mean 'level'"),
        (lambda fit, data: discrim.tune(FORMULA, data, cost=[1, 10]), "grid={'cost'"),
    ],
)
def test_a_habit_in_a_later_call_gets_the_way_out(clinic, call, way_out):
    with pytest.raises(DiscrimError, match=way_out):
        call(discrim.discriminate(FORMULA, clinic, "logit"), clinic)
