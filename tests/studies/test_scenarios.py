import pickle

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.stats import cauchy, expon, multivariate_normal, norm, poisson

from discrim import DiscrimError, Scenario, simulate
from discrim.studies.salazar import salazar_scenarios


def bayes(*populations, sizes=1):
    return Scenario(list(populations), sizes).bayes_error


def drawn(population, n=20_000):
    study = simulate({"s": Scenario([population, population], [n, 1])}, ["lda"], 1, seed=1)
    return study.replication("s").validation[:n].drop(columns="y").to_numpy()


def shifted_error(distance, first):
    cut = distance / 2 + np.log(first / (1 - first)) / distance
    return first * norm.sf(cut) + (1 - first) * norm.cdf(cut - distance)


def poisson_error(mean, first):
    k = np.arange(200)
    return np.minimum(first * poisson.pmf(k, 1), (1 - first) * poisson.pmf(k, mean)).sum()


def narrow_error(sd):
    cut = sd * np.sqrt(2 * np.log(sd) / (sd**2 - 1))
    return norm.cdf(cut) - 0.5 + norm.sf(cut / sd)


def listed(values):
    return stats.rv_discrete(values=(values, [0.25, 0.75]))


@pytest.mark.parametrize(
    ("populations", "sizes", "expected"),
    [
        ([norm(0, 1), norm(1, 1)], [20, 100], shifted_error(1, 1 / 6)),
        ([norm(1e6, 1e-2), stats.Normal(mu=1e6 + 0.02, sigma=1e-2)], 1, norm.cdf(-1)),
        ([multivariate_normal(0, 4), norm(2, 2)], 1, norm.cdf(-0.5)),
        ([norm(0, 1), norm(0, 1e-4)], 1, narrow_error(1e-4)),
        ([norm(0, 1), norm(2, 1), norm(4, 1)], 1, 4 / 3 * norm.cdf(-1)),
        ([norm(0, 1), stats.t(1e15)], [3, 1], 0.25),
        ([norm(0, 1), stats.Normal()], 1, 0.5),
        ([cauchy(0), cauchy(4)], 1, cauchy.cdf(-2)),
        ([expon(), expon(scale=1 / 3)], 1, (1 - 3**-0.5 + 3**-1.5) / 2),
        ([stats.uniform(0, 1), stats.uniform(0.7, 2)], 1, 0.075),
        ([stats.lognorm(1), stats.exp(stats.Normal(mu=1.5))], [1, 2], shifted_error(1.5, 1 / 3)),
        ([poisson(1), poisson(3)], [20, 50], poisson_error(3, 2 / 7)),
        ([poisson(1), stats.make_distribution(poisson)(mu=8)], 1, poisson_error(8, 0.5)),
        ([stats.Binomial(n=1, p=0.2), stats.bernoulli(0.7)], 1, 0.25),
        ([listed([0.5, 2.25]), listed([2.25, 3])], 1, 0.125),
        ([poisson(1), poisson(1, loc=0.5)], 1, 0),
        ([norm(0, 1), poisson(1)], 1, 0),
        ([norm(0, 1), poisson(1), norm(1, 1)], 1, 2 / 3 * norm.cdf(-0.5)),
    ],
)
def test_bayes_error_in_one_dimension(populations, sizes, expected):
    assert bayes(*populations, sizes=sizes) == pytest.approx(expected, abs=1e-8)


def test_bayes_error_with_several_crossings():
    mixture = stats.Mixture([stats.Normal(mu=-2), stats.Normal(mu=2)])

    def lower(x):
        return np.minimum(0.3 * cauchy.pdf(x), 0.35 * (norm.pdf(x, -2) + norm.pdf(x, 2)))

    x = np.linspace(-12, 12, 400_001)
    expected = integrate.trapezoid(lower(x), x)
    assert bayes(cauchy(), mixture, sizes=[3, 7]) == pytest.approx(expected, abs=1e-9)


def test_bayes_error_of_normals_with_one_covariance():
    (scenario,) = salazar_scenarios(p=200, k=1, rho=0.5, d=2, sizes=(20, 50)).values()
    distance = 2 * np.sqrt((1 + 198 * 0.5) / (0.5 * (1 + 199 * 0.5)))
    assert scenario.bayes_error == pytest.approx(shifted_error(distance, 2 / 7), abs=1e-12)
    assert bayes(*[multivariate_normal([0, 0])] * 2, sizes=[1, 3]) == 0.25


@pytest.mark.parametrize(("p", "k"), [(2, 2), (2, 3), (10, 3), (200, 2)])
def test_bayes_error_of_proportional_covariances(p, k):
    """The best rule is a ball, and squared distances from its centre are noncentral chi-square."""
    (scenario,) = salazar_scenarios(p=p, k=k, rho=0.3, d=1, sizes=(20, 50)).values()
    d2 = np.linalg.inv(np.where(np.eye(p), 1, 0.3))[0, 0]
    r2 = k / (k - 1) * (d2 / (k - 1) + p * np.log(k) + 2 * np.log(5 / 2))
    first = stats.ncx2.cdf(r2 / k, p, d2 * k / (k - 1) ** 2)
    second = stats.ncx2.sf(r2, p, d2 / (k - 1) ** 2)
    assert scenario.bayes_error == pytest.approx((2 * first + 5 * second) / 7, abs=1e-8)


def test_bayes_error_of_any_two_normals():
    a = multivariate_normal([0, 1], [[1, 0.6], [0.6, 2]])
    b = multivariate_normal([1, 0.5], [[2, -0.5], [-0.5, 0.7]])
    grid = np.dstack(np.meshgrid(*[np.arange(-8, 8, 0.02)] * 2))
    expected = np.minimum(0.4 * a.pdf(grid), 0.6 * b.pdf(grid)).sum() * 0.02**2
    assert bayes(a, b, sizes=[2, 3]) == pytest.approx(expected, abs=1e-6)


def test_bayes_error_by_draws():
    three = [multivariate_normal([shift, 0]) for shift in (0, 2, 4)]
    assert bayes(*three) == pytest.approx(4 / 3 * norm.cdf(-1), abs=5e-4)
    heavy = [stats.multivariate_t([shift, 0], df=3) for shift in (0, 2)]
    assert bayes(*heavy) == pytest.approx(stats.t.cdf(-1, 3), abs=5e-4)
    counts = [stats.multinomial(1, shares) for shares in ([0.2, 0.8], [0.7, 0.3])]
    assert bayes(*counts) == pytest.approx(0.25, abs=5e-4)


def test_an_unknown_density_gives_no_bayes_error():
    flat = multivariate_normal([0, 0], np.ones((2, 2)), allow_singular=True)
    assert np.isnan(bayes(norm(), lambda rng, n: rng.normal(size=n)))
    assert np.isnan(bayes(stats.vonmises(2), norm()))
    assert np.isnan(bayes(flat, multivariate_normal([0, 0])))


@pytest.mark.parametrize(
    ("population", "mean", "covariance"),
    [
        (norm(3, 2), 3, 4),
        (stats.Normal(mu=3, sigma=2), 3, 4),
        (poisson(4), 4, 4),
        (stats.Binomial(n=10, p=0.5), 5, 2.5),
        (listed([0.5, 2.5]), 2, 0.75),
        (multivariate_normal([1, 2], [[1, 0.8], [0.8, 4]]), [1, 2], [[1, 0.8], [0.8, 4]]),
        (multivariate_normal([1, 2], np.ones((2, 2)), allow_singular=True), [1, 2], 1),
        (stats.multinomial(4, [0.5, 0.5]), 2, [[1, -1], [-1, 1]]),
        (lambda rng, n: rng.exponential(2, n), 2, 4),
    ],
)
def test_draws_have_the_moments_of_their_population(population, mean, covariance):
    x = drawn(population)
    np.testing.assert_allclose(x.mean(axis=0), mean, rtol=0.03)
    np.testing.assert_allclose(np.cov(x.T), covariance, rtol=0.06)


def test_a_scenario_pickles_and_ignores_later_edits():
    mean = np.array([2.0, 0.0])
    scenario = Scenario([multivariate_normal([0, 0]), multivariate_normal(mean)], 5, {"d": 2})
    mean[0] = 9
    assert pickle.loads(pickle.dumps(scenario)).bayes_error == pytest.approx(norm.cdf(-1))
    assert scenario.with_sizes([1, 3]).bayes_error == pytest.approx(shifted_error(2, 0.25))
    assert repr(scenario) == "<Scenario of 2 variables, sizes=[5, 5], d=2>"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (poisson, "lacks its parameters"),
        (stats.Normal, r"such as norm\(0, 1\)"),
        (multivariate_normal, "lacks its parameters"),
        (norm(0, -1), "out of range"),
        (norm([0, 1]), "parameters are arrays"),
        ("normal", "of type str"),
        (lambda n, rng: rng.normal(size=n), r"Called with \(rng, n\)"),
        (lambda rng, n: rng.normal(size=(2, n)), "it gave the shape"),
        (lambda rng, n: [[1], [1, 2]], "real numbers"),
        (lambda rng, n: ["a"] * n, "real numbers"),
        (lambda rng, n: np.full(n, np.nan), "missing or infinite"),
        (stats.wishart(3, np.eye(2)), "it gave the shape"),
    ],
)
def test_bad_populations(second, message):
    with pytest.raises(DiscrimError, match=rf"populations\[1\].*{message}"):
        Scenario([norm(), second], 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([norm()], 10), "two or more"),
        (([norm(), multivariate_normal([0, 0])], 10), "same number of variables"),
        (([norm(), norm()], [10]), "each of the 2 populations"),
        (([norm(), norm()], [10, 0]), "whole number of at least 1"),
        (([norm(), norm()], [10, [1, 2]]), "whole number of at least 1"),
        (([norm(), norm()], 10, {"d": [1]}), "text or numbers"),
    ],
)
def test_bad_scenarios(arguments, message):
    with pytest.raises(DiscrimError, match=message):
        Scenario(*arguments)
