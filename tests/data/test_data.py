import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from discrim import DiscrimError, data
from discrim.compat.session import run_r

# Shapes and class sizes as the sources publish them.
PUBLISHED = {
    "iris": (5, {"setosa": 50, "versicolor": 50, "virginica": 50}),
    "wine": (14, {"1": 59, "2": 71, "3": 48}),
    "penguins": (8, {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}),
    "glass": (10, {"WinF": 70, "WinNF": 76, "Veh": 17, "Con": 13, "Tabl": 9, "Head": 29}),
    "sonar": (61, {"M": 111, "R": 97}),
    "thyroid": (6, {"Hypo": 30, "Normal": 150, "Hyper": 35}),
    "ad_data": (131, {"Impaired": 91, "Control": 242}),
    "khan": (2309, {"BL": 11, "EWS": 29, "NB": 18, "RMS": 25}),
}


@pytest.mark.parametrize("name", data.catalogue().index)
def test_each_set_is_as_published_and_credited(name):
    columns, sizes = PUBLISHED[name]
    frame, entry = data.load(name), data.catalogue().loc[name]
    assert frame.shape == (sum(sizes.values()), columns) == (entry["rows"], entry["columns"])
    assert list(frame[entry["response"]].value_counts(sort=False).items()) == list(sizes.items())
    assert frame.select_dtypes(exclude=["number", "category"]).empty
    assert frame.isna().any(axis=1).sum() == (11 if name == "penguins" else 0)
    assert f"Licence: {entry['licence']}" in data.describe(name)


def test_each_load_is_fresh():
    edited = data.load("iris")
    edited.iloc[0, 0] = 99
    assert data.load("iris").iloc[0, 0] == 5.1


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(DiscrimError, match="Did you mean 'penguins'"):
        data.load("penguin")


def test_wine_is_scikit_learns():
    assert_array_equal(data.load("wine").drop(columns="cultivar"), load_wine().data)


@pytest.mark.live
@pytest.mark.parametrize(("name", "in_r"), [("iris", "iris"), ("glass", "MASS::fgl")])
def test_sets_equal_rs_to_the_bit(name, in_r):
    frame = data.load(name)
    codes = [
        c.cat.codes + 1 if isinstance(c.dtype, pd.CategoricalDtype) else c for _, c in frame.items()
    ]
    matrix, names = run_r("", f"data.matrix({in_r})", f"names({in_r})")
    assert_array_equal(np.column_stack(codes), matrix.values)
    assert list(frame) == list(names.values)


@pytest.mark.live
def test_khan_is_islrs():
    khan = data.load("khan")
    genes, codes = run_r(
        "library(ISLR)", "rbind(Khan$xtrain, Khan$xtest)", "c(Khan$ytrain, Khan$ytest)"
    )
    assert_allclose(khan.drop(columns="tumour"), genes.values, rtol=1e-14)
    assert_array_equal(khan["tumour"].cat.codes + 1, codes.values)
