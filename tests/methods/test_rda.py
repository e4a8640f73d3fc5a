import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.covariance import ledoit_wolf_shrinkage

from discrim import DiscrimError, discriminate
from tests.normal_data import normal_classes

SHAPES = pytest.mark.parametrize("p", [1, 5, 26, 60])


def standardized_residuals(data):
    residuals = data.drop(columns="y") - data.groupby("y").transform("mean")
    spreads = residuals.std(ddof=data["y"].nunique())
    return residuals / spreads, spreads


def dense_posterior(train, test, lambda_, gamma):
    residuals, spreads = standardized_residuals(train)
    pooled, df, p = residuals.T @ residuals, len(train) - train["y"].nunique(), len(spreads)
    logs = []
    for label, mean in train.groupby("y").mean().iterrows():
        own = residuals[train["y"] == label]
        blend = (1 - lambda_) * own.T @ own + lambda_ * pooled
        blend /= (1 - lambda_) * (len(own) - 1) + lambda_ * df
        covariance = (1 - gamma) * blend + gamma * np.trace(blend) / p * np.eye(p)
        density = multivariate_normal(mean / spreads, covariance)
        logs.append(density.logpdf(test.drop(columns="y") / spreads) + np.log(len(own)))
    return softmax(logs, axis=0).T


@SHAPES
@pytest.mark.parametrize(("lambda_", "gamma"), [(1, 0.3), (1, 1), (0.4, 0.05), (0, 0.7)])
def test_new_rows_get_the_posterior_of_the_dense_formula(p, lambda_, gamma):
    data = normal_classes([20, 14, 10], p)
    train, test = data[:25], data[25:]
    fit = discriminate("y ~ .", train, "rda", lambda_=lambda_, gamma=gamma)
    assert_allclose(fit.predict_proba(test), dense_posterior(train, test, lambda_, gamma), 1e-8)


@pytest.mark.parametrize("p", [5, 26, 60])
def test_the_default_is_pooled_with_ledoit_wolf_shrinkage(p):
    data = normal_classes([12, 8, 5], p)
    fit = discriminate("y ~ .", data, "rda")
    expected = ledoit_wolf_shrinkage(standardized_residuals(data)[0], assume_centered=True)
    assert fit.gamma == pytest.approx(expected, rel=1e-10)
    assert_allclose(fit.predict_proba(), dense_posterior(data, data, 1, expected), 1e-8)


@pytest.mark.parametrize(("lambda_", "method"), [(1, "lda"), (0, "qda")])
def test_the_corners_are_lda_and_qda(lambda_, method):
    data = normal_classes([20, 14, 10], 4)
    fit = discriminate("y ~ .", data, "rda", lambda_=lambda_, gamma=0)
    assert_allclose(fit.predict_proba(), discriminate("y ~ .", data, method).predict_proba())


@pytest.mark.parametrize(("lambda_", "whose"), [(1, "pooled"), (0, "'c000'")])
def test_too_little_shrinkage_is_explained(lambda_, whose):
    with pytest.raises(DiscrimError, match=f"{whose}.* singular. Raise gamma"):
        discriminate("y ~ .", normal_classes([6, 5], 30), "rda", lambda_=lambda_, gamma=0)


@pytest.mark.parametrize("lambda_", [1, 0.5])
def test_wide_data_form_no_square_matrix(lambda_):
    data, p = normal_classes([12, 8], 2500), 2500
    tracemalloc.start()
    str(discriminate("y ~ .", data, "rda", lambda_=lambda_).summary(full=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * p * p / 2


def test_no_setting_of_the_default_grid_is_singular():
    fit = discriminate("y ~ .", normal_classes([6, 2], 30), "rda")
    grid = fit.default_grid(fit._training, fit._options)
    for gamma in grid["gamma"]:
        for lambda_ in grid["lambda_"]:
            assert_allclose(fit.update(gamma=gamma, lambda_=lambda_).predict_proba().sum(axis=1), 1)
