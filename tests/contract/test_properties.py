"""What must not change a fit, on seeded random data with factors, gaps and unequal classes."""

import pickle

import numpy as np
import pandas as pd
import pytest

FORMULA = "y ~ a + b + c + f"
# R's SVM and gbm depend on the order of the rows, and so do ours.
estimates = pytest.mark.parametrize("method", ["lda", "qda", "logit"])


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def data(request, rng):
    n, k = rng.integers(200, 400), 2 + request.node.callspec.params["rng"] % 3
    y = rng.choice(k, n, p=rng.dirichlet(np.full(k, 20)))
    x = (rng.normal(size=(n, 3)) + 0.5 * rng.normal(size=(k, 3))[y]) @ (np.eye(3) + 0.3)
    frame = pd.DataFrame(x, columns=list("abc")).mask(rng.random((n, 3)) < 0.02)
    return frame.assign(y=np.array(list("pqrs"))[y], f=rng.choice(list("uvw"), n))


def assert_close(ours, expected, tolerance=1e-8):
    ours, expected = np.asarray(ours), np.asarray(expected)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=tolerance * np.nanmax(abs(expected)))


def assert_same_rule(first, second, data, other_data=None):
    other_data = data if other_data is None else other_data
    assert_close(second.predict_proba(other_data), first.predict_proba(data))
    pd.testing.assert_series_equal(second.predict(other_data), first.predict(data))
    assert_close(second.wilks_lambda, first.wilks_lambda)
    assert_close(abs(second.standardized_coefficients), abs(first.standardized_coefficients))


def assert_same_estimates(first, second):
    names = ("prior", "means", "svd", "classification_functions", "coefficients", "deviance")
    found = [name for name in names if hasattr(first, name)]
    assert found
    for name in found:
        assert_close(getattr(second, name), getattr(first, name))
    assert_close(second.confusion().table, first.confusion().table, 0)
    assert_close(second.canonical.tests, first.canonical.tests)


def test_a_pickled_fit_is_the_same_fit(fit, data):
    model = fit(FORMULA, data)
    restored = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(
        restored.predict_proba(data), model.predict_proba(data), check_exact=True
    )
    assert repr(restored) == repr(model)


def test_a_row_is_predicted_alone_as_among_others(fit, data, rng):
    model = fit("y ~ scale(a) + log(b + 20) + c + f", data)
    rows = [*rng.choice(len(data), 5), data["c"].isna().argmax()]
    alone = [data.iloc[[row]] for row in rows]
    assert_close(
        pd.concat(map(model.predict_proba, alone)), model.predict_proba(data).iloc[rows], 1e-12
    )
    pd.testing.assert_series_equal(
        pd.concat(map(model.predict, alone)), model.predict(data).iloc[rows]
    )


@estimates
def test_row_order(fit, data, rng):
    first, second = fit(FORMULA, data), fit(FORMULA, data.iloc[rng.permutation(len(data))])
    assert_same_rule(first, second, data)
    assert_same_estimates(first, second)


@estimates
def test_units(fit, data, rng):
    scales = rng.choice([-1, 1], 3) * 10.0 ** rng.uniform(-8, 8, 3)
    rescaled = data.copy()
    rescaled[list("abc")] = (data[list("abc")] + rng.uniform(-1e4, 1e4, 3)) * scales
    assert_same_rule(fit(FORMULA, data), fit(FORMULA, rescaled), data, rescaled)


@estimates
def test_relabelling_classes_and_levels(fit, data, rng):
    classes = dict(zip("pqrs", rng.permutation([10, 2, -1, 7]).tolist(), strict=True))
    levels = dict(zip("uvw", ["z", "É", "a"], strict=True))
    relabelled = data.assign(y=data["y"].map(classes), f=data["f"].map(levels))
    first, second = fit(FORMULA, data), fit(FORMULA, relabelled)
    expected = first.predict_proba().rename(columns=classes)
    assert second.classes == sorted(expected.columns)
    assert_close(second.predict_proba(), expected[second.classes])
    assert list(second.predict()) == list(first.predict().map(classes))
    assert_close(second.canonical.eigenvalues, first.canonical.eigenvalues)


@estimates
def test_weights_are_repeated_rows(fit, data, rng, method):
    weights = rng.integers(0, 4, len(data))
    # glm starts from values that depend on the weights, so the two meet only at convergence.
    options = {"epsilon": 1e-14} if method == "logit" else {}
    first = fit(FORMULA, data.loc[data.index.repeat(weights)], **options)
    second = fit(FORMULA, data, weights=weights, **options)
    assert_same_rule(first, second, data)
    assert_same_estimates(first, second)
