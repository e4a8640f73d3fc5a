import gc
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import discrim
from discrim import DiscrimError
from discrim.compat import rcode
from discrim.compat.session import run_r
from discrim.frames.alignment import aligned
from discrim.frames.checks import refuse_text_measurement
from discrim.frames.columns import as_column, as_factor
from discrim.frames.labels import number_text, sorted_positions
from discrim.frames.table import as_table

PLAIN = [
    "no",
    "Yes",
    "No",
    "a b",
    "a_b",
    "a-b",
    "a.b",
    "ab",
    "A1",
    "a10",
    "a2",
    " z",
    "",
    "10",
    "9",
]
ACCENTED = ["échec", "succès", "Zeta", "Östra", "ola", "Ñu", "nube", "<5", ">5", "(a]", "[a)", "a+"]


def column(values, dtype=None):
    return as_column("x", pd.Series(values, dtype=dtype))


@pytest.mark.parametrize(
    "dtype", ["float32", "Float64", "Int8", "UInt16", object, "double[pyarrow]", "int64[pyarrow]"]
)
def test_numbers_of_any_dtype(dtype):
    np.testing.assert_array_equal(column([1, None, 3], dtype), [1, np.nan, 3])


def test_object_numbers():
    np.testing.assert_array_equal(column([Decimal("1.5"), None], object), [1.5, np.nan])
    np.testing.assert_array_equal(column([1, 2.5, pd.NA], object), [1, 2.5, np.nan])


@pytest.mark.parametrize("dtype", [object, "str", "string", pd.ArrowDtype(pa.string())])
def test_text_of_any_dtype(dtype):
    factor = column(["Yes", None, "no", "None"], dtype)
    assert (factor.levels, factor.codes.tolist()) == (("no", "None", "Yes"), [2, -1, 0, 1])


@pytest.mark.parametrize("dtype", [object, "boolean", "bool[pyarrow]"])
def test_flags_of_any_dtype(dtype):
    factor = column([True, None, True], dtype)
    assert (factor.levels, factor.codes.tolist()) == (("FALSE", "TRUE"), [1, -1, 1])


def test_arrow_dictionary_keeps_its_order():
    values = pa.DictionaryArray.from_arrays([1, None, 0], ["low", "high"], ordered=True)
    factor = column(values, pd.ArrowDtype(values.type))
    assert (factor.levels, factor.codes.tolist()) == (("low", "high"), [1, -1, 0])
    assert factor.ordered


def test_numbers_sort_as_numbers_and_merge_as_in_r():
    factor = as_factor(np.array([10, 9, 0.3, 0.1 + 0.2, np.nan]))
    assert (factor.levels, factor.codes.tolist()) == (("0.3", "9", "10"), [2, 1, 0, 0, -1])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pd.to_datetime(["2020-01-01"]), "dates"),
        (pd.to_timedelta([1], unit="D"), "dates"),
        ([1.5, 2.5, "n/a"], "'n/a'"),
        (["a", "b", 7], "first odd one is 7"),
        ([[1], [2]], r"such as \[1\]"),
        ([1j], "neither"),
    ],
)
def test_unreadable_columns(values, message):
    with pytest.raises(DiscrimError, match=message):
        column(values)


def test_a_few_codes_are_no_measurement():
    refuse_text_measurement("x", column(["1", "2", "10", "3", "4", "other"]))
    with pytest.raises(DiscrimError, match="'n/a'"):
        refuse_text_measurement("x", column([*map(str, range(20)), "n/a"]))


@pytest.mark.live
@pytest.mark.parametrize("texts", [PLAIN, PLAIN + ACCENTED])
def test_sort_order_is_rs(texts):
    [theirs] = run_r("", f"sort({rcode.literal(texts)})")
    assert [texts[at] for at in sorted_positions(texts)] == theirs.values.tolist()


@pytest.mark.live
def test_number_text_is_rs():
    numbers = [0, -0.0, 1, 1e5, 110000, 1e-4, 1.5e-4, 1 / 3, -2.5, 123456789012, 1e15, 1e-300, 0.1]
    [theirs] = run_r("", "as.character(x)", x=numbers)
    assert [number_text(number) for number in numbers] == theirs.values.tolist()


def test_a_table_is_a_snapshot():
    frame = pd.DataFrame({"x": [1.0, 2.0], "f": pd.Categorical(["a", "b"])})
    table = as_table(frame)
    frame.loc[0, "x"], frame.loc[0, "f"] = 9, "b"
    assert (table["x"].tolist(), table["f"].codes.tolist()) == ([1, 2], [0, 1])


def test_columns_of_unequal_length():
    with pytest.raises(DiscrimError, match="'b' has 1 values and 'a' has 2"):
        as_table({"a": [1, 2], "b": [1]})


def test_a_series_is_aligned_by_index():
    table = as_table(pd.DataFrame({"x": [1, 2, 3]}, index=list("aba")))
    assert aligned("weights", pd.Series({"b": 5, "a": 4}), table).tolist() == [4, 5, 4]
    with pytest.raises(DiscrimError, match="no row 'b'"):
        aligned("weights", pd.Series({"a": 4}), table)


def test_a_large_design_borrows_the_data_and_is_safe_from_later_edits():
    values = np.random.default_rng(1).normal(size=(20_000, 3))
    frame = pd.DataFrame(values, columns=list("abc")).assign(y=values[:, 0] > values[:, 2] ** 2)
    fit = discrim.discriminate("y ~ .", frame)
    x = fit._training.x
    assert np.shares_memory(x, frame["b"].to_numpy())
    for formula, columns in {"y ~ c + b + a": [2, 1, 0], "y ~ a + c": [0, 2]}.items():
        assert np.array_equal(discrim.discriminate(formula, frame)._training.x, values[:, columns])
    del fit
    gc.collect()
    frame.iloc[0, 1] = 99.0
    assert np.array_equal(x, values)
