"""What LDA and QDA share, and QDA's own refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import chi2

from discrim import DiscrimError, DiscrimWarning, discriminate
from discrim.compat.session import run_r
from discrim.errors import collected_warnings
from discrim.solvers.blocks import Rows
from discrim.solvers.robust import trimmed_scatter
from discrim.solvers.scatter import pooled_scatter
from tests.datasets import dataset
from tests.normal_data import MEASURES, awkward_clinic, normal_classes

both_methods = pytest.mark.parametrize("method", ["lda", "qda"])


def by_refitting(fit, data):
    """Each row's posterior from a fit without it, under the whole data's priors."""
    rows = []
    for at in range(len(data)):
        with collected_warnings():
            rest = fit.update(prior=fit.prior)._refit(np.delete(np.arange(len(data)), at), 1)
        rows.append(rest.predict_proba(data.iloc[[at]]))
    return pd.concat(rows)[fit.classes].fillna(0)


@both_methods
@pytest.mark.parametrize("estimator", ["moment", "mle"])
def test_leave_one_out_equals_refitting(method, estimator):
    data = normal_classes([14, 9, 6], 3)
    fit = discriminate("y ~ .", data, method, estimator=estimator, costs=[1, 1, 4])
    result, expected = fit.leave_one_out(), by_refitting(fit, data)
    assert_allclose(result.posterior, expected, atol=1e-12)
    predicted = (expected @ fit.costs).idxmin(axis=1)
    assert_array_equal(result.predicted, predicted)
    assert result.error_rate == pytest.approx((predicted != data["y"]).mean())


@pytest.mark.parametrize("estimator", ["moment", "mle"])
@pytest.mark.parametrize("odd_one", ["level", "first level", "class", "collinear", "outlier"])
def test_leave_one_out_equals_refitting_when_a_row_is_one_of_a_kind(odd_one, estimator):
    data = normal_classes([14, 9, 6], 2).assign(f=["b", "c"] * 14 + ["b"])
    if odd_one == "collinear":
        data["x2"] = data["x0"] - data["x1"]
    elif odd_one == "outlier":
        data.loc[3, "x0"] = 300
    else:
        data.loc[3, "y" if odd_one == "class" else "f"] = "a" if odd_one == "first level" else "z"
    with collected_warnings():
        fit = discriminate("y ~ .", data, estimator=estimator)
    assert_allclose(fit.leave_one_out().posterior, by_refitting(fit, data), atol=1e-10)


def test_a_qda_class_that_is_singular_without_the_row_does_not_get_it():
    data = normal_classes([14, 9, 4], 3)
    posterior = discriminate("y ~ .", data, "qda").leave_one_out().posterior
    assert not posterior.loc[data["y"] == "c002", "c002"].any()
    assert_allclose(posterior.sum(axis=1), 1)


@both_methods
def test_casewise_distances_and_typicality(method):
    data = normal_classes([20, 12, 9], 3)
    x, groups = data.drop(columns="y"), data.groupby("y")
    residuals = x - groups.transform("mean")
    pooled = residuals.T @ residuals / (len(data) - 3)
    covariances = [pooled if method == "lda" else x.loc[g.index].cov() for _, g in groups]
    expected = np.hstack(
        [
            cdist(x, [mean], "mahalanobis", VI=np.linalg.inv(covariance)) ** 2
            for mean, covariance in zip(groups.mean().to_numpy(), covariances, strict=True)
        ]
    )
    fit = discriminate("y ~ .", data, method)
    table = fit.casewise()
    assert_array_equal(table[["actual", "predicted"]].T, [data["y"], fit.predict()])
    assert_allclose(table.filter(like="posterior_"), fit.predict_proba())
    assert_allclose(table.filter(like="distance_"), expected)
    chosen = fit.predict_proba().to_numpy().argmax(axis=1)
    assert_allclose(table["typicality"], chi2.sf(expected[np.arange(len(x)), chosen], 3))


@both_methods
def test_casewise_keeps_incomplete_and_far_rows(method):
    fit = discriminate("stage ~ age", dataset("clinic"), method)
    table = fit.casewise(pd.DataFrame({"age": [np.nan, 1e200]}, index=["gap", "far"]))
    assert "actual" not in table
    assert table.loc["gap"].isna().all()
    assert table.loc["far", "typicality"] == 0


@both_methods
def test_mcd_ignores_a_fifth_of_gross_errors(method):
    clean = normal_classes([150, 100], 3)
    spoilt = clean.copy()
    spoilt.loc[:49, "x0"] += 1e4
    fit = discriminate("y ~ .", spoilt, method, estimator="mcd", seed=3)
    assert fit.outliers[:50].all()
    assert fit.outliers[50:].mean() < 0.1
    ideal = discriminate("y ~ .", clean, method)
    assert (fit.predict(clean) == ideal.predict()).mean() > 0.9
    assert_array_equal(fit.update().predict_proba(), fit.predict_proba())


def test_trimming_normal_tails_leaves_the_covariance_unbiased():
    x = np.random.default_rng(2).normal(size=(200_000, 2))
    rows = Rows(x, np.zeros(len(x), dtype=int))
    inliers = (x**2).sum(axis=1) <= chi2.ppf(0.975, 2)
    trimmed = trimmed_scatter(rows, pooled_scatter(rows, 1), inliers, 1e-4)
    assert_allclose(trimmed.within / len(x), np.eye(2), atol=0.01)


def test_a_collinear_column_does_not_move_the_t_estimate():
    clinic = awkward_clinic()
    with pytest.warns(DiscrimWarning, match="collinear"):
        fit = discriminate(f"{MEASURES} + both", clinic, estimator="t")
    assert_allclose(fit.predict_proba(), fit.update(MEASURES).predict_proba())


def test_mcd_refuses_a_plane():
    with pytest.raises(DiscrimError, match="on a plane"):
        discriminate("stage ~ age + smoker", dataset("clinic"), estimator="mcd", seed=1)


@both_methods
def test_summary_sets_leave_one_out_beside_resubstitution(method):
    fit = discriminate(MEASURES, dataset("clinic"), method)
    rates = fit.summary().tables["error_rates"].iloc[0]
    assert rates.tolist() == [fit.confusion().error_rate, fit.leave_one_out().error_rate]
    assert len(str(fit.summary()).splitlines()) < 90
    assert {"manova", "box_m", "casewise"} <= set(fit.summary(full=True).tables)
    assert "cross_validate" in str(fit.update(estimator="t").summary())


def test_iris_quadratic_error_rates_are_those_sas_publishes():
    iris = dataset("iris")
    rates = discriminate("Species ~ .", iris, "qda").error_rates(iris)
    assert rates.round(4).to_dict() == {
        "resubstitution": 0.02,
        "leave_one_out": 0.0267,
        "new_data": 0.02,
    }


def test_qda_names_the_class_and_columns_at_fault():
    clinic = awkward_clinic()
    with pytest.raises(DiscrimError, match=r"too few in 'only'"):
        discriminate("lone ~ age", clinic, "qda")
    with pytest.raises(DiscrimError, match="'rareonce' is constant within class"):
        discriminate("stage ~ age + rare", clinic, "qda")
    with pytest.raises(DiscrimError, match=r"'age', 'dose\.mg' and 'both' are collinear within"):
        discriminate(f"{MEASURES} + both", clinic, "qda")
    with pytest.raises(DiscrimError, match="method='rda'"):
        discriminate("y ~ .", normal_classes([5, 5], 3000), "qda")
    with pytest.warns(DiscrimWarning, match="single row"):
        discriminate("lone ~ age", clinic, "lda")


@pytest.mark.live
@both_methods
@pytest.mark.parametrize(
    ("data", "formula"),
    [("glass", "type ~ RI + Na + Si"), ("wine", "cultivar ~ ."), ("clinic", "smoker ~ age")],
)
def test_printing_is_that_of_mass(method, data, formula):
    frame = dataset(data).dropna()
    printed = f"capture.output(print(MASS::{method}({formula}, d)))[-(1:2)]"
    expected = run_r("", printed, d=frame)[0].values
    assert str(discriminate(formula, frame, method)).splitlines()[2:] == list(expected)
