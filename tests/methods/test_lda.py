import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm

from discrim import DiscrimError, DiscrimWarning, discriminate
from discrim.compat.session import run_r
from tests.datasets import dataset
from tests.normal_data import MEASURES, awkward_clinic, normal_classes

PRINTED_BY_R = """\
Prior probabilities of groups:
    setosa versicolor  virginica\x20
 0.1904762  0.3333333  0.4761905\x20

Group means:
           Sepal.Length Sepal.Width Petal.Length Petal.Width
setosa         5.035000    3.480000     1.435000    0.235000
versicolor     6.008571    2.768571     4.314286    1.342857
virginica      6.588000    2.974000     5.552000    2.026000

Coefficients of linear discriminants:
                    LD1        LD2
Sepal.Length  0.6997318  0.5174314
Sepal.Width   1.8889263 -2.6014432
Petal.Length -1.9680404  0.2511772
Petal.Width  -2.8183080 -1.7730493

Proportion of trace:
   LD1    LD2\x20
0.9879 0.0121\x20"""


def test_printing():
    rows = np.r_[0:20, 50:85, 100:150]
    assert str(discriminate("Species ~ .", dataset("iris"), subset=rows)).endswith(PRINTED_BY_R)


@pytest.mark.live
@pytest.mark.parametrize("estimator", ["moment", "mle", "t"])
@pytest.mark.parametrize(
    ("rule", "dimen"),
    [("plug-in", 1), ("plug-in", 9), ("debiased", 2), ("debiased", 4), ("predictive", 4)],
)
def test_prediction_options_are_those_of_mass(estimator, rule, dimen):
    data, prior = normal_classes([30, 20, 12, 9, 25], 6), [0.1, 0.2, 0.3, 0.15, 0.25]
    script = f"""fit <- MASS::lda(y ~ ., d, method = "{estimator}")
        p <- predict(fit, d, prior = c(prior), dimen = {dimen}, method = "{rule}")"""
    posterior, scores = run_r(script, "p$posterior", "p$x", d=data, prior=prior)
    fit = discriminate("y ~ .", data, estimator=estimator)
    ours = fit.predict_proba(prior=prior, dimen=dimen, rule=rule)
    assert_allclose(ours, posterior.values, atol=1e-12)
    assert_allclose(fit.scores(prior=prior, dimen=dimen), scores.values, atol=1e-12)


def test_the_predictive_rule_does_not_ignore_dimen():
    with pytest.raises(DiscrimError, match="Leave dimen out"):
        discriminate("Species ~ .", dataset("iris")).predict(rule="predictive", dimen=1)


def test_fewer_dimensions_classify_by_distance_in_those_scores():
    data = normal_classes([30, 20, 12, 9], 5)
    fit = discriminate("y ~ .", data)
    scores = fit.scores(dimen=1)["LD1"]
    distances = (
        np.subtract.outer(scores.to_numpy(), scores.groupby(data["y"]).mean().to_numpy()) ** 2
    )
    expected = softmax(np.log(fit.prior.to_numpy()) - distances / 2, axis=1)
    assert_allclose(fit.predict_proba(dimen=1), expected)
    assert_allclose(fit.casewise(dimen=1).filter(like="distance_"), distances, atol=1e-12)


def test_fishers_functions_and_the_pairwise_rules_give_the_posteriors():
    data = normal_classes([30, 20, 12], 4)
    fit = discriminate("y ~ .", data, prior=[0.2, 0.3, 0.5])
    x, posterior = np.c_[data.drop(columns="y"), np.ones(len(data))], fit.predict_proba()
    assert_allclose(softmax(x @ fit.classification_functions.to_numpy(), axis=1), posterior)
    assert list(fit.pairwise_rules) == ["c000/c001", "c000/c002", "c001/c002"]
    for pair, rule in fit.pairwise_rules.items():
        i, j = pair.split("/")
        margin = x @ rule.iloc[:-1] - rule["(Threshold)"]
        assert_allclose(margin, np.log(posterior[i] / posterior[j]), atol=1e-12)


def test_the_cut_off_is_where_the_prediction_changes():
    data = dataset("clinic").dropna()
    fit = discriminate("ill ~ age", data, prior="equal")
    assert fit.cut_off["no/Yes"] == pytest.approx(data.groupby("ill")["age"].mean().mean())
    fit = fit.update(prior=[0.7, 0.3], costs={"Yes": 4})
    around = fit.cut_off.item() + np.array([-1e-6, 1e-6])
    assert fit.predict({"age": around}).tolist() == ["no", "Yes"]
    with pytest.raises(DiscrimError, match="single predictor"):
        fit.update(". ~ . + dose.mg").cut_off  # noqa: B018


def test_the_normal_theory_rate_is_the_mass_beyond_the_cut_off():
    data = dataset("clinic").dropna()
    fit = discriminate("ill ~ age", data, prior=[0.7, 0.3], costs={"Yes": 4})
    groups = data.groupby("ill")["age"]
    sd = (data["age"] - groups.transform("mean")).std(ddof=2)
    no, yes = (norm(groups.mean()[label], sd) for label in ("no", "Yes"))
    expected = 0.7 * no.sf(fit.cut_off.item()) + 0.3 * yes.cdf(fit.cut_off.item())
    assert fit.error_rates()["normal_theory"] == pytest.approx(expected, rel=1e-12)


def test_collinear_columns_are_named_and_change_no_prediction():
    clinic = awkward_clinic()
    with pytest.warns(DiscrimWarning, match=r"Columns 'age', 'dose\.mg' and 'both' are collinear"):
        fit = discriminate(f"{MEASURES} + both", clinic)
    assert_allclose(fit.predict_proba(), discriminate(MEASURES, clinic).predict_proba())


def test_wide_data_are_fitted_with_a_warning_and_summarised():
    with pytest.warns(DiscrimWarning, match=r"singular.*method='rda'"):
        fit = discriminate("y ~ .", normal_classes([8, 7], 2000))
    assert "cross_validate" in str(fit.summary(full=True))
    assert len(str(fit.summary()).splitlines()) < 130


def test_equal_means_are_refused():
    with pytest.raises(DiscrimError, match="same means"):
        discriminate("y ~ x", {"x": [-1, 1, -2, 2], "y": list("aabb")})


def test_many_classes():
    data = normal_classes([5] * 120, 4)
    fit = discriminate("y ~ .", data)
    x, means = data.drop(columns="y"), data.groupby("y").mean()
    residuals = x - means.loc[data["y"]].to_numpy()
    slopes = np.linalg.solve(residuals.T @ residuals / (600 - 120), means.T)
    logs = x.to_numpy() @ slopes - (means.to_numpy() * slopes.T).sum(axis=1) / 2
    assert_allclose(fit.predict_proba(), softmax(logs, axis=1), atol=1e-12)


def test_scores_keep_the_index_and_mark_incomplete_rows():
    clinic = dataset("clinic").set_axis(pd.RangeIndex(180) + 1000)
    scores = discriminate(MEASURES, clinic).scores(clinic)
    assert_array_equal(scores.index, clinic.index)
    assert_array_equal(scores["LD2"].isna(), clinic["age"].isna())
