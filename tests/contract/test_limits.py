"""A design past the limits is refused before its memory is taken; a wide one is within them."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from discrim import DiscrimError
from discrim.frames.table import as_table

WIDE = 20_000  # a square matrix of so many columns would take 3,000 megabytes


@contextmanager
def memory_below(megabytes):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < megabytes * 2**20


def table(rows, columns):
    """Only the last column tells the classes apart."""
    x = np.random.default_rng(1).normal(size=(rows, columns))
    y = np.arange(rows) % 2
    x[:, -1] += 6 * y
    return pd.DataFrame(x, columns=[f"v{at}" for at in range(columns)]).assign(y=y)


@pytest.fixture
def fit(fit):
    """The same, with the method's code loaded, so that its memory is not counted."""
    fit("y ~ v0", table(60, 2))
    return fit


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ .^10",
        "y ~ " + " * ".join(f"v{at}" for at in range(50)),
        "y ~ " + "(" * 5_000 + "v0" + ")" * 5_000,
        "y ~ " + "v0 + " * 500_000 + "v1",
    ],
    ids=["power", "product", "nesting", "length"],
)
def test_a_formula_past_the_limits(fit, formula):
    data = table(60, 50)
    with memory_below(60), pytest.raises(DiscrimError, match=r"limit|more than"):
        fit(formula, data)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_factor_of_100_000_levels(fit, method, ordered):
    codes = np.arange(200_000) // 2
    data = as_table(table(len(codes), 1).assign(f=pd.Categorical(codes, ordered=ordered)))
    assert len(data["f"].levels) == 100_000  # read here, since tracing slows the making of labels
    if ordered and method == "gtb":  # as in gbm, that is one column of ranks
        with memory_below(100):
            assert fit("y ~ v0 + f", data, n_trees=1).nobs == len(codes)
        return
    with memory_below(100), pytest.raises(DiscrimError, match=r"'f'"):
        fit("y ~ v0 + f", data)


def test_a_response_of_100_000_classes(fit):
    data = table(200_000, 1).assign(y=np.arange(200_000) // 2)
    with pytest.raises(DiscrimError, match="100,000 classes"):
        fit("y ~ v0", data)


@pytest.mark.filterwarnings("ignore::discrim.errors.DiscrimWarning")
def test_20_000_columns_by_dot_and_by_name(fit, method):
    data = table(60, WIDE)
    formulas = ["y ~ .", "y ~ " + " + ".join(data.columns[:-1])]
    if method == "qda":
        for formula in formulas:
            with memory_below(300), pytest.raises(DiscrimError, match=r"cases.*method='rda'"):
                fit(formula, data)
        return
    with memory_below(300):
        by_dot = fit(formulas[0], data)
    probabilities = by_dot.predict_proba(data)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(fit(formulas[1], data).predict_proba(data), probabilities)
