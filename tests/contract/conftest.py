"""The contract suite: whatever is here holds for every method."""

import pytest

import discrim
from discrim.methods.registry import METHODS
from tests.datasets import dataset


@pytest.fixture(params=list(METHODS))
def method(request):
    return request.param


@pytest.fixture
def clinic():
    return dataset("clinic")


@pytest.fixture
def complete(clinic):
    return clinic.dropna().reset_index(drop=True)


@pytest.fixture
def fit(method):
    """`discriminate` for the method under test, with a fixed seed."""
    return lambda formula, data, **options: discrim.discriminate(
        formula, data, method, **{"seed": 1, **options}
    )


@pytest.fixture
def one_setting(method):
    """A grid of one setting, for tuning any method."""
    grids = {"svm": {"cost": [1]}, "gtb": {"n_trees": [20]}, "logit": {"maxit": [25]}}
    return grids.get(method, {"prior": ["equal"]})


@pytest.fixture(params=["discriminate", "tune", "compare"])
def enter(request, fit, method, one_setting):
    """Each function through which data comes in."""
    return {
        "discriminate": fit,
        "tune": lambda formula, data, **options: discrim.tune(
            formula, data, method, grid=one_setting, folds=3, seed=1, **options
        ),
        "compare": lambda formula, data, **options: discrim.compare(
            formula, data, {"it": {"method": method, **options}}, seed=1
        ),
    }[request.param]
