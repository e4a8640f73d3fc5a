import math
import signal
import threading
from fractions import Fraction

import numba
import numpy as np
import pytest
from scipy.optimize import minimize

from discrim.compat.session import run_r
from discrim.errors import ConvergenceWarning
from discrim.runtime.threads import thread_limit
from discrim.solvers.svm import batch, gram
from discrim.solvers.svm.batch import Plan
from discrim.solvers.svm.kernels import LINEAR, RADIAL, SETTING, SIGMOID, evaluate
from discrim.solvers.svm.machines import contests, train
from discrim.solvers.svm.probabilities import couple, fit_sigmoid
from discrim.solvers.svm.scaling import mean_and_sd


def blobs(n, p, k=2):
    rng = np.random.default_rng(n)
    codes = rng.integers(k, size=n)
    return rng.normal(size=(n, p)) + codes[:, None] / p**0.5, codes


def plan(kernel=RADIAL, cost=1.0, k=2, cache_bytes=1 << 26, gamma=0.2):
    settings = np.array([(0, kernel, gamma, 0, 0, 1e-3, 1)], SETTING)
    return Plan(settings, np.full((1, k), float(cost)), cache_bytes)


def assert_same(one, other):
    np.testing.assert_array_equal(one.support, other.support)
    np.testing.assert_array_equal(one.expansion.coefficients, other.expansion.coefficients)
    np.testing.assert_array_equal(one.expansion.rho, other.expansion.rho)


@pytest.mark.parametrize(
    ("kernel", "exact", "sign"), [(RADIAL, math.exp, -1), (SIGMOID, math.tanh, 1)]
)
def test_exp_and_tanh_are_well_within_the_doubt(kernel, exact, sign):
    values = np.concatenate([np.geomspace(1e-300, 700, 5000), np.linspace(-20, 20, 20001)])
    out = np.empty_like(values)
    setting = plan(kernel, gamma=1).settings
    _evaluated(setting, values, out)
    np.testing.assert_allclose(out, [exact(sign * value) for value in values], rtol=gram._DOUBT / 3)


@numba.njit
def _evaluated(settings, values, out):
    evaluate(settings[0], values, out, out)


def extended(value):
    """A fraction rounded to 64 significant bits, ties to even."""
    if not value:
        return value
    unit = Fraction(2) ** (math.frexp(value)[1] - 64)
    unit /= 2 if abs(value) < unit * 2**63 else 1
    return round(value / unit) * unit


def extended_sum(values):
    total = Fraction(0)
    for value in values:
        total = extended(total + Fraction(value))
    return total


def awkward_columns(n):
    noise = np.random.default_rng(3).normal(size=(n, 6))
    return np.hstack([noise, noise.round(1), noise * 1e-6 + 1e3, noise**9, noise - noise.mean(0)])


def test_moments_are_those_of_extended_precision():
    x = awkward_columns(300)
    means = [float(extended(extended_sum(column) / len(x))) for column in x.T]
    sds = [math.sqrt(float(extended_sum(column)) / (len(x) - 1)) for column in ((x - means) ** 2).T]
    np.testing.assert_array_equal(mean_and_sd(x), [means, sds])


@pytest.mark.live
def test_moments_have_the_bits_of_r():
    x = awkward_columns(20_000)
    theirs = run_r("z <- scale(x)", 'attr(z, "scaled:center")', 'attr(z, "scaled:scale")', x=x)
    np.testing.assert_array_equal(mean_and_sd(x), [each.values for each in theirs])


@pytest.mark.parametrize("kernel", [LINEAR, RADIAL])
def test_cache_size_and_pauses_change_nothing(kernel, monkeypatch):
    x, codes = blobs(400, 5)
    roomy = train(x, codes, plan(kernel, cost=30))
    monkeypatch.setattr(batch, "_WORK_A_CALL", 5000)
    for cache_bytes in (0, 20_000):
        assert_same(train(x, codes, plan(kernel, cost=30, cache_bytes=cache_bytes)), roomy)


@pytest.mark.parametrize("k", [2, 4])
def test_threads_change_nothing(k, monkeypatch):
    monkeypatch.setattr(batch, "_CELLS_A_HELPER", 1)
    monkeypatch.setattr(batch, "core_count", lambda: 3)
    x, codes = blobs(2500, 9, k)
    fits = []
    for threads in (1, 3):
        with thread_limit(threads):
            machines = train(x, codes, plan(k=k, cache_bytes=1 << 20))
            fits.append((machines, machines.from_values(x, lambda block: block)))
    assert_same(fits[0][0], fits[1][0])
    np.testing.assert_array_equal(fits[0][1], fits[1][1])


@pytest.mark.parametrize("several_kernels", [False, True])
def test_cache_stays_within_its_size(several_kernels):
    for n in (100, 700, 20_000):
        room, cache = gram.new_gram(n, 30, 1 << 20, several_kernels)
        assert cache.rows.nbytes + room.measures.nbytes <= 1 << 20


def test_step_limit_warns(monkeypatch):
    monkeypatch.setattr(batch, "MOST_STEPS", 20)
    with pytest.warns(ConvergenceWarning, match="limit of 20 steps.*Lower the cost"):
        machines = train(*blobs(200, 3), plan())
    assert 2 <= len(machines.support) <= 40
    assert machines.expansion.coefficients.sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("k", "threads"), [(2, 1), (2, 2), (3, 2)])
def test_ctrl_c_stops_a_fit_that_would_never_end(k, threads, monkeypatch):
    x, codes = blobs(3000, 4, k)
    train(x[:30], codes[:30], plan(k=k))
    monkeypatch.setattr(batch, "MOST_STEPS", 10**15)
    monkeypatch.setattr(batch, "_CELLS_A_HELPER", 1)
    before = threading.active_count()
    timer = threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    timer.start()
    with thread_limit(threads), pytest.raises(KeyboardInterrupt):
        train(x, codes, plan(LINEAR, cost=1e12, k=k))
    timer.join()
    assert threading.active_count() <= before


def test_sigmoid_minimises_the_cross_entropy():
    values = np.random.default_rng(0).normal(size=80) + np.repeat([1, -1], [30, 50])
    targets = np.repeat([31 / 32, 1 / 52], [30, 50])

    def loss(ab):
        z = ab[0] * values + ab[1]
        return (np.logaddexp(0, z) - (1 - targets) * z).sum()

    np.testing.assert_allclose(fit_sigmoid(values, 30), minimize(loss, [0, 0]).x, atol=1e-4)


def test_coupling_recovers_consistent_probabilities():
    truth = np.array([0.1, 0.45, 0.3, 0.15])
    sides = contests(4, False).sides
    wins = truth[sides[:, :1]] / truth[sides].sum(axis=1, keepdims=True)
    out = np.empty((1, 4))
    couple(wins, sides, np.empty((4, 4)), np.empty(4), out)
    np.testing.assert_allclose(out[0], truth, atol=2e-3)
