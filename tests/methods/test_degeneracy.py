import numpy as np
import pytest

from discrim.errors import DiscrimError, DiscrimWarning
from discrim.methods.degeneracy import constant_columns, warn_of_constant


def test_one_odd_row_or_gap_anywhere_makes_a_column_vary():
    x = np.full((1000, 4), 0.1)
    x[1, 1], x[997, 2], x[501, 3] = 0.2, 0.2, np.nan
    assert constant_columns(x).tolist() == [True, False, False, False]


def test_the_warning_names_the_columns():
    with pytest.warns(DiscrimWarning, match="Columns 'a' and 'c' are constant"):
        warn_of_constant("abc", np.array([True, False, True]))


@pytest.mark.parametrize(("names", "message"), [("a", "'a' is constant"), ("", "no predictors")])
def test_a_design_with_nothing_that_varies_is_refused(names, message):
    with pytest.raises(DiscrimError, match=message):
        warn_of_constant(names, np.ones(len(names), dtype=bool))
