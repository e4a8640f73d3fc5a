"""The logistic solvers against extended precision, a plain linear programme and algebra."""

import operator
import pickle
import tracemalloc
from functools import reduce

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import discrim
from discrim.errors import collected_warnings
from discrim.methods.logit.cautions import check_fit
from discrim.methods.logit.model import LogitModel
from discrim.runtime.threads import thread_limit
from discrim.solvers import separation


def fitted(formula, data, **options):
    with collected_warnings():
        return discrim.discriminate(formula, data, method="logit", **options)


def sample(n, p, k=2, seed=0, strength=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    y = (strength * x @ rng.normal(size=(p, k)) + rng.gumbel(size=(n, k))).argmax(axis=1)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def exact_fit(x, y):
    with mpmath.workdps(80):
        x, beta = mpmath.matrix(x.tolist()), mpmath.zeros(x.shape[1], 1)
        for _ in range(9):
            mu = [1 / (1 + mpmath.exp(-eta)) for eta in x * beta]
            scaled = mpmath.matrix([[m * (1 - m) * v for v in x[i, :]] for i, m in enumerate(mu)])
            covariance = (x.T * scaled) ** -1
            beta += covariance * (x.T * (mpmath.matrix(y.tolist()) - mpmath.matrix(mu)))
        errors = [mpmath.sqrt(covariance[j, j]) for j in range(x.cols)]
        return [np.array([float(v) for v in values]) for values in (beta, errors, mu)]


@pytest.mark.parametrize(
    ("terms", "tolerance"),
    [
        ("I(x0 + 1e9) + I(x1 / 1e6)", 1e-12),
        ("I(x0 + 1e13) + x1", 1e-12),
        ("x0 + I(x0 + 1e-7 * x1)", 1e-7),
        ("poly(round(1985 + 15 * x0), 3, raw = TRUE)", 1e-9),
        ("poly(round(1985 + 15 * x0), 4, raw = TRUE)", 1e-7),
    ],
)
def test_hard_designs_match_extended_precision(terms, tolerance):
    data = sample(60, 2)
    fit = fitted(f"y ~ {terms}", data, epsilon=1e-14)
    beta, errors, mu = exact_fit(fit._training.x, data["y"].to_numpy())
    assert not fit.warnings
    np.testing.assert_allclose(fit.coefficients, beta, rtol=10 * tolerance)
    np.testing.assert_allclose(fit.coef_table["std_error"], errors, rtol=1e-6)
    np.testing.assert_allclose(fit.predict_proba()[1], mu, atol=tolerance)


def test_rounding_of_a_distant_column_is_not_a_new_column():
    fit = fitted("y ~ I(x0 + 1e9) + x1 + x0", sample(60, 2))
    assert fit.aliased == ["x0"]


def plain_programme(x, y, k):
    coding = np.eye(k)[:, 1:]
    pairs = [(row, own, other) for row, own in zip(x, y, strict=True) for other in range(k)]
    a = np.array([np.kron(coding[i] - coding[j], row) for row, i, j in pairs if i != j])
    n, p = a.shape
    bounds = [(None, None)] * p + [(0, 1)] * n
    cost = np.r_[np.zeros(p), -np.ones(n)]
    found = round(-optimize.linprog(cost, np.c_[-a, np.eye(n)], np.zeros(n), bounds=bounds).fun)
    return None if found == 0 else "complete" if found == n else "quasi-complete"


@pytest.mark.parametrize("options", [{}, {"maxit": 1}])
@pytest.mark.parametrize("k", [2, 3])
def test_separation_agrees_with_a_plain_programme(k, options):
    kinds = set()
    for seed in range(60):
        data = sample(10 + seed // 2, 2, k, seed, strength=2).round(seed % 2)
        y = np.unique(data["y"], return_inverse=True)[1]
        if y.max() == k - 1:
            expected = plain_programme(np.c_[np.ones(len(y)), data[["x0", "x1"]]], y, k)
            found = fitted("y ~ .", data, **options).separation
            assert (found and found.kind) == expected, seed
            kinds.add(expected)
    assert len(kinds) == 3


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize(
    ("gap", "kind"), [(1e-6, "complete"), (0, "quasi-complete"), (-1e-6, None)]
)
def test_a_hair_decides_separation(link, gap, kind):
    data = {"x": [-3, -2, -1, 0, gap, 1, 2, 3], "y": [0] * 4 + [1] * 4}
    found = fitted("y ~ x", data, link=link).separation
    assert (found and found.kind) == kind


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("level", ["a", "z"])
def test_one_row_of_a_rare_level_is_found_among_many(k, level):
    data = sample(40_000, 3, k).assign(g="m")
    data.loc[31_000, "g"] = level
    found = fitted("y ~ .", data).separation
    assert (found.kind, found.terms) == ("quasi-complete", ("g",))


def test_ordinary_and_completely_separated_fits_need_no_programme(monkeypatch):
    monkeypatch.delattr(separation, "_programme")
    data = sample(300, 3)
    assert fitted("x0 > 0 ~ x0 + x1", data).separation.terms == ("x0",)
    monkeypatch.delattr(separation, "_search")
    assert fitted("y ~ .", data).separation is None
    assert fitted("y ~ .", sample(300, 3, k=4)).separation is None


class Partitions:
    def __init__(self, rows):
        self.parts = [rows[:1], rows[1:1], rows[1:90], rows[90:]]

    def total(self, summarise, least_rows=0):
        sent = pickle.loads(pickle.dumps(summarise))
        return reduce(operator.add, (pickle.loads(pickle.dumps(sent(p))) for p in self.parts))


@pytest.mark.parametrize(
    ("k", "formula", "options"),
    [
        (2, "y ~ x0 + offset(x1)", {"link": "probit", "reference": 1}),
        (2, "y ~ I(x0 + 1e6) + x1 + I(2 * x1)", {"weights": np.arange(200) % 3}),
        (2, "x0 > 0 ~ x0 + x1", {}),
        (2, "x1 > 0 ~ x0 + I(x1 > 1)", {"maxit": 3}),
        (3, "y ~ .", {"reference": 2}),
        (3, "y ~ .", {"firth": True}),
    ],
)
def test_partitions_give_the_same_fit(k, formula, options):
    fit = fitted(formula, sample(200, 2, k), **options)
    training = fit._training
    model = LogitModel(Partitions(training.source), training.classes, True, fit._options)
    columns = np.arange(training.x.shape[1])
    estimate = model.estimate(columns)
    with collected_warnings():
        assert check_fit(model, estimate, training.blueprint)[0] == fit.separation
    ours = [*model.score(columns), model.null_deviance(estimate)]
    expected = [fit.deviance, fit.rank, fit.aic, fit.null_deviance]
    np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("k", [2, 3])
def test_threads_change_nothing_and_the_design_is_not_copied(k):
    # Each thread works on a few blocks of rows, so the design must be far larger than those.
    data = sample(600_000, 20, k).assign(x0=lambda d: d.x0 + 1e6)
    one, two = (fitted("y ~ .", data, n_jobs=n) for n in (1, 2))
    assert one.coef_table.equals(two.coef_table)
    tracemalloc.start()
    with thread_limit(2):
        one._model.estimate(np.arange(21))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < one._training.x.nbytes / 3


def test_a_large_multinomial_fit_solves_the_score_equations():
    data = sample(20_000, 12, k=5, strength=1)
    fit = fitted("y ~ .", data)
    score = fit._training.x.T @ fit.residuals().to_numpy()[:, 1:]
    steps = fit.vcov.to_numpy() @ score.T.ravel()
    assert not fit.warnings
    assert np.abs(steps / fit.coef_table["std_error"]).max() < 1e-4


def test_a_runaway_iteration_still_reaches_the_maximum():
    data = {"x": [0, 0, 0.001, 100, -1, -1], "y": [0, 1, 0, 0, 0, 1], "w": [50, 1, 50, 1, 5, 10]}
    fit = fitted("y ~ x", data, weights="w")
    x = np.c_[np.ones(6), data["x"]]
    score = x.T @ (data["w"] * (data["y"] - special.expit(x @ fit.coefficients.to_numpy())))
    assert fit._estimate.rescued
    np.testing.assert_allclose(score, 0, atol=1e-5)


@pytest.mark.parametrize("k", [2, 3])
def test_firth_adds_a_half_to_each_cell_of_a_saturated_table(k):
    counts = np.array([[5, 0, 2], [1, 0, 0], [3, 4, 9]])[:, :k]
    data = {"g": np.repeat(list("abc"), k), "y": np.tile(range(k), 3), "n": counts.ravel()}
    fit = fitted("y ~ g", data, weights="n", firth=True)
    expected = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(fit.predict_proba({"g": list("abc")}), expected, atol=1e-9)


@pytest.mark.parametrize("k", [2, 3])
def test_profile_limits_raise_the_deviance_by_the_quantile(k):
    data = sample(40, 1, k, seed=3)
    fit = fitted("y ~ x0", data)

    def deviance(free, limit):
        beta = np.r_[0, 0, free, limit].reshape(k, 2)
        logs = special.log_softmax(np.c_[np.ones(40), data["x0"]] @ beta.T, axis=1)
        return -2 * logs[np.arange(40), data["y"]].sum()

    for limit in fit.confint(0.9, "profile").iloc[-1]:
        best = optimize.minimize(deviance, np.zeros(2 * k - 3), (limit,)).fun
        assert best - fit.deviance == pytest.approx(special.chdtri(1, 0.1), abs=1e-6)
