import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from discrim import DiscrimError
from discrim.frames.table import as_table

COLUMNS = {
    "real": [0.5, None, 2.0],
    "whole": [1, None, 3],
    "money": [Decimal("1.25"), None, Decimal("2.00")],
    "flag": [True, None, False],
    "text": ["b", None, "a"],
    "day": [date(2024, 1, 1)] * 3,
    "nested": [[1], [2, 3], []],
}
POLARS = pl.DataFrame(COLUMNS).with_columns(
    dose=pl.Series(["high", None, "low"], dtype=pl.Enum(["low", "mid", "high"]))
)
ARROW = pa.table(
    {**COLUMNS, "dose": pa.DictionaryArray.from_arrays([2, None, 0], ["low", "mid", "high"])}
)


@pytest.mark.parametrize("data", [POLARS, POLARS.lazy(), ARROW, ARROW.to_batches()[0]])
def test_columns_keep_their_values_gaps_and_levels(data):
    table = as_table(data)
    assert_array_equal(table["real"], [0.5, np.nan, 2])
    assert_array_equal(table["whole"], [1, np.nan, 3])
    assert_array_equal(table["money"], [1.25, np.nan, 2])
    for name, levels, codes in [
        ("flag", ("FALSE", "TRUE"), [1, -1, 0]),
        ("text", ("a", "b"), [1, -1, 0]),
        ("dose", ("low", "mid", "high"), [2, -1, 0]),
    ]:
        factor = table[name]
        assert (factor.levels, factor.codes.tolist(), factor.ordered) == (levels, codes, False)
    with pytest.raises(DiscrimError, match="dates or times"):
        table["day"]


def test_a_polars_categorical_is_a_factor_in_rs_order():
    factor = as_table(pl.DataFrame({"g": pl.Series(["Yes", None, "no"], dtype=pl.Categorical)}))[
        "g"
    ]
    assert (factor.levels, factor.codes.tolist()) == (("no", "Yes"), [1, -1, 0])
    assert factor.origin == "categorical"


def test_an_ordered_arrow_dictionary_stays_ordered():
    stage = pa.DictionaryArray.from_arrays([1, 0], ["late", "early"], ordered=True)
    assert as_table(pa.table({"stage": stage}))["stage"].ordered


def test_polars_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import polars as pl
from discrim.frames.table import as_table
dose = pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"]))
table = as_table(pl.DataFrame({"x": [1, None], "text": ["b", "a"], "dose": dose}))
assert (table["x"][0], table["text"].levels, table["dose"].levels) == (1, ("a", "b"), ("b", "a"))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("data", "hint"),
    [
        (np.eye(2), "pandas.DataFrame"),
        (pd.Series([1]), "iloc"),
        (pl.Series([1]), "type Series"),
        (None, "not None"),
    ],
)
def test_anything_else_is_refused(data, hint):
    with pytest.raises(DiscrimError, match=f"newdata must be a table.*{hint}"):
        as_table(data, "newdata")
