from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import cauchy, norm

from discrim import DiscrimError, simulate
from discrim.studies.salazar import salazar_methods, salazar_scenarios

PUBLISHED = Path(__file__).parents[2] / "vignettes" / "salazar_2012.csv"


def test_the_whole_grid():
    counts = Counter(scenario.n_variables for scenario in salazar_scenarios().values())
    assert counts == {1: 8 * 4 * 6, **dict.fromkeys([2, 10, 20, 50, 200], 3 * 5 * 4 * 6)}


@pytest.mark.parametrize(
    ("family", "d", "medians"),
    [
        ("normal", 2.5, [0, 2.5]),
        ("poisson", 8, [1, 8]),
        ("exponential", 5, [np.log(2), np.log(2) / 5]),
        ("lognormal", 2 / 3, [1, np.exp(2 / 3)]),
        ("cauchy", 4, [0, 4]),
        ("cauchy-normal", 5, [0, 5]),
        ("normal-poisson", 4, [0, 4]),
        ("normal-exponential", 0.2, [0, 5 * np.log(2)]),
    ],
)
def test_each_family_has_its_laws(family, d, medians):
    scenarios = salazar_scenarios(family, d=d, sizes=(100, 100))
    study = simulate(scenarios, ["lda"], 1, validation_factor=1000, seed=1)
    x = study.replication(*scenarios).validation.groupby("y")["x1"]
    np.testing.assert_allclose(x.median(), medians, rtol=0.02, atol=0.015)
    for name, (_, values) in zip([family.split("-")[0], family.split("-")[-1]], x, strict=True):
        if law := {"normal": norm, "cauchy": cauchy}.get(name):
            assert values.quantile(0.75) - values.median() == pytest.approx(law.ppf(0.75), 0.03)


def test_rates_are_near_the_published_ones():
    scenarios = {
        **salazar_scenarios("normal", sizes=(20, 50)),
        **salazar_scenarios("poisson", sizes=(50, 50)),
        **salazar_scenarios(p=2, k=1, rho=0.5, sizes=(50, 50)),
    }
    limits = pd.Series({"logit": 0.01, "svm_linear": 0.02, "svm_radial": 0.02})
    methods = {label: salazar_methods()[label] for label in limits.index}
    table = simulate(scenarios, methods, 15, validation_factor=20, seed=1, n_jobs=1).table
    keys = ["family", "n1", "n2", "d"]
    published = pd.read_csv(PUBLISHED, comment="#").melt(keys, limits.index, "method")
    both = table.reset_index().merge(published, on=[*keys, "method"])
    assert len(both) == len(table)
    assert ((both["mcr"] - both["value"]).abs().groupby(both["method"]).mean() <= limits).all()


def test_the_widest_cells_run_and_count_separation():
    scenarios = salazar_scenarios(p=200, k=3, rho=0.9, d=1, sizes=(20, 20))
    table = simulate(scenarios, salazar_methods(), 2, seed=1).table
    assert table["separations"].tolist() == [2, 0, 0, 0, 0]
    assert table["replications"].tolist() == [2] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"family": "gauss"}, "the choices are 'normal', 'poisson'"),
        ({"family": "poisson", "d": [3, 4]}, "the choices are 3, 5, 8, 10"),
        ({"p": 1, "rho": 0.5}, "there is none"),
        ({"sizes": (20, 30)}, r"\(20, 50\)"),
        ({"size": (20, 20)}, "Did you mean 'sizes'"),
    ],
)
def test_a_filter_that_matches_nothing_is_refused(arguments, message):
    with pytest.raises(DiscrimError, match=message):
        salazar_scenarios(**arguments)
