import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import discrim
from discrim import DiscrimError, discriminate, roc
from discrim.compat.session import r_versions, run_r
from tests.datasets import dataset

FORMULA = "~ age + dose.mg + site"


@pytest.fixture
def clinic():
    return dataset("clinic")


@pytest.fixture
def proc():
    if "pROC" not in r_versions(optional=["pROC"]):
        pytest.skip("R lacks pROC")


@pytest.mark.live
@pytest.mark.usefixtures("proc")
@pytest.mark.parametrize("score", ["age", "dose.mg", "visits", "size"])
def test_curve_area_and_interval_are_procs(clinic, score):
    curve, interval, variance = run_r(
        f'r <- pROC::roc(d$ill, d${score}, levels = c("no", "Yes"), direction = "<")',
        "cbind(r$thresholds, r$specificities, r$sensitivities)",
        "as.numeric(pROC::ci.auc(r, conf.level = 0.9))",
        "pROC::var(r)",
        d=clinic,
    )
    ours = roc(clinic["ill"], clinic[score], level=0.9)
    assert_allclose([ours.interval[0], ours.auc, ours.interval[1]], interval.values, rtol=1e-13)
    assert_allclose(ours.by_class["std_error"] ** 2, variance.values, rtol=1e-12)
    assert_allclose(ours.curve.iloc[:, 1:], curve.values, atol=1e-14)


@pytest.mark.live
@pytest.mark.usefixtures("proc")
def test_hand_till_is_procs(clinic):
    clinic = clinic.dropna()
    scores = discriminate("stage" + FORMULA, clinic).predict_proba().round(2)
    (rs,) = run_r("", "c(pROC::multiclass.roc(d$stage, as.matrix(p))$auc)", d=clinic, p=scores)
    assert_allclose(roc(clinic["stage"], scores).auc, rs.values, rtol=1e-13)


def test_area_and_variance_follow_their_definitions(clinic):
    ours = roc(clinic["ill"], clinic["age"])
    ill, well = (clinic["age"][clinic["ill"] == c].dropna().to_numpy() for c in ("Yes", "no"))
    wins = (np.sign(ill[:, None] - well) + 1) / 2
    variance = wins.mean(1).var(ddof=1) / len(ill) + wins.mean(0).var(ddof=1) / len(well)
    expected = [len(ill), len(well), wins.mean(), variance**0.5]
    assert_allclose(ours.by_class.loc["Yes"].iloc[:4], expected)
    assert ours.n_missing == 4
    assert_allclose(np.trapezoid(ours.curve["sensitivity"], ours.curve["specificity"]), ours.auc)
    assert_allclose(roc(clinic["ill"], clinic["age"], event="no").auc, 1 - ours.auc)
    assert repr(pickle.loads(pickle.dumps(ours))) == repr(ours)


def test_a_fit_scores_new_rows_one_class_against_the_rest(clinic):
    fit = discriminate("stage" + FORMULA, clinic[:100])
    ours, new = roc(fit, clinic[100:]), clinic[100:].dropna()
    codes, scores = new["stage"].cat.codes, fit.predict_proba(new)
    assert_allclose(ours.auc, roc_auc_score(codes, scores, multi_class="ovo"))
    each = roc_auc_score(codes, scores, multi_class="ovr", average=None)
    assert_allclose(ours.by_class["auc"], each)
    assert list(ours.curve["class"].unique()) == fit.classes
    assert ours.n_missing == 2
    with pytest.raises(DiscrimError, match="by_class"):
        _ = ours.interval


def test_weights_count_rows(clinic):
    repeated = clinic.loc[clinic.index.repeat(clinic["visits"])].reset_index()
    expected = roc(repeated["ill"], repeated["age"]).by_class
    assert_allclose(roc(clinic["ill"], clinic["age"], weights=clinic["visits"]).by_class, expected)
    weighted = discriminate("ill ~ age", clinic, "logit", weights="visits")
    assert_allclose(roc(weighted).by_class, expected)
    counts = pd.crosstab(repeated["age"], repeated["ill"]).reset_index()
    assert_allclose(roc(discriminate("cbind(Yes, no) ~ age", counts, "logit")).by_class, expected)


def test_scores_are_matched_by_index_and_by_name(clinic):
    expected = roc(clinic["ill"], clinic["age"]).auc
    assert roc(clinic["ill"], clinic["age"][::-1]).auc == expected
    assert roc(list(clinic["ill"][::-1]), clinic["age"][::-1]).auc == expected
    both = pd.DataFrame({"Yes": clinic["age"], "no": -clinic["age"]})
    assert roc(clinic["ill"], both).auc == expected


@pytest.mark.parametrize(
    ("labels", "scores", "options", "message"),
    [
        (list("aaa"), [1, 2, 3], {}, "only rows of 'a'"),
        (list("aab"), [1, 2, np.nan], {}, "only rows of 'a'"),
        (list("abc"), [1, 2, 3], {}, "a column for each"),
        (list("aab"), [1, 2], {}, "each of 3 rows"),
        (list("aab"), list("xyz"), {}, "must be numbers"),
        (list("aab"), [1, 2, np.inf], {}, "finite"),
        (list("aab"), None, {}, r"roc\(labels, scores\)"),
        (list("aab"), [1, 2, 3], {"event": "B"}, "Did you mean 'b'"),
        (list("aab"), [1, 2, 3], {"level": 95}, "level"),
        (list("aab"), pd.DataFrame({"a": [1, 2, 3]}), {}, "no column for class 'b'"),
    ],
)
def test_bad_input_is_refused(labels, scores, options, message):
    with pytest.raises(DiscrimError, match=message):
        discrim.roc(labels, scores, **options)
