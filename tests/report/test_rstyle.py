import numpy as np
import pytest
from scipy.special import ndtr

from discrim.compat.rcode import literal
from discrim.compat.session import run_r
from discrim.report import rstyle

COUNT = 300
NAMES = ["(Intercept)", "año", "体重", "a b", 'say "x"', "two\nlines", "back\\slash", "x" * 30, "e"]


def printed_by_r(calls, arrays):
    """Each call sees its own array as `x`. The numbers cross as bytes, so none is reparsed."""
    objects = {f"x{at}": array for at, array in enumerate(arrays)}
    captured = [
        f'paste(capture.output({{x <- x{at}; {call}}}), collapse = "\\n")'
        for at, call in enumerate(calls)
    ]
    return [answer.values.item() for answer in run_r("", *captured, **objects)]


def numbers(rng, shape):
    """Of like or unlike sizes, some of them round, with zeros and gaps."""
    powers = rng.choice([0, 0, 0, 3, -3, 6, -6, 12, -120]) + rng.choice([0, 1, 3]) * rng.normal(
        size=shape
    )
    values = rng.normal(rng.choice([0, 5]), size=shape) * 10.0**powers
    if rng.random() < 0.3:
        values = values.round(rng.integers(4))
    odd = rng.choice([0, 1, 1e5, 0.99999999, 99999.5, np.nan, np.inf, -np.inf], shape)
    return np.where(rng.random(shape) < rng.choice([0, 0.15]), odd, values)


def labels(rng, count):
    return [str(name) for name in rng.choice(NAMES, count)]


@pytest.mark.parametrize(
    ("values", "digits", "expected"),
    [
        ([1.5, -22.25, np.nan], 7, ["  1.50", "-22.25", "    NA"]),
        ([100000], 7, ["1e+05"]),
        ([123456], 3, ["123456"]),
        ([0.00001234, 5], 4, ["1.234e-05", "5.000e+00"]),
        ([-0.0, np.inf], 7, ["  0", "Inf"]),
        ([], 7, []),
    ],
)
def test_numbers_as_r_formats_them(values, digits, expected):
    assert rstyle.format_numbers(values, digits) == expected


def test_pvalues_as_r_formats_them():
    cells = rstyle.format_pvalues([0.1, 1e-4, 1e-27, 1e-5, np.nan, 0.00012345], 3)
    assert cells == ["0.100000", "0.000100", "< 2e-16", "1e-05", "NA", "0.000123"]


def test_coefficients_as_r_prints_them():
    table = [
        [-10.6513, 0.36, -29.49, 1e-190],
        [np.nan] * 4,
        [1.2e-5, 2e-5, 0.6, 0.548506],
        [3, 1.6, 1.875, 0.060793],
    ]
    assert rstyle.print_coefficients(table, ["(Intercept)", "c", "d", "e"]).split("\n") == [
        "              Estimate Std. Error z value Pr(>|z|)    ",
        "(Intercept) -10.651300   0.360000 -29.490   <2e-16 ***",
        "c                   NA         NA      NA       NA    ",
        "d             0.000012   0.000020   0.600   0.5485    ",
        "e             3.000000   1.600000   1.875   0.0608 .  ",
        "---",
        rstyle.STAR_LEGEND,
    ]


@pytest.mark.live
def test_random_vectors_print_as_in_r():
    rng = np.random.default_rng(1)
    arrays = [numbers(rng, rng.integers(1, 14)) for _ in range(COUNT)]
    cases = [(labels(rng, len(array)), int(rng.integers(2, 9))) for array in arrays]
    calls = [f"print(setNames(x, {literal(names)}), digits = {digits})" for names, digits in cases]
    for array, (names, digits), text in zip(
        arrays, cases, printed_by_r(calls, arrays), strict=True
    ):
        assert rstyle.print_vector(names, array, digits) == text


@pytest.mark.live
def test_random_matrices_print_as_in_r():
    rng = np.random.default_rng(2)
    arrays = [numbers(rng, (rng.integers(1, 5), rng.integers(1, 16))) for _ in range(COUNT)]
    cases = [(labels(rng, len(x)), labels(rng, x.shape[1]), rng.integers(3, 8)) for x in arrays]
    calls = [
        f"dimnames(x) <- list({literal(rows)}, {literal(columns)}); print(x, digits = {digits})"
        for rows, columns, digits in cases
    ]
    for array, case, text in zip(arrays, cases, printed_by_r(calls, arrays), strict=True):
        assert rstyle.print_matrix(array, *case) == text


@pytest.mark.live
def test_random_pvalues_are_formatted_as_in_r():
    rng = np.random.default_rng(3)
    arrays = [rng.random(rng.integers(1, 5)) ** rng.choice([1, 8, 40]) for _ in range(COUNT)]
    digits = rng.integers(1, 8, COUNT)
    calls = [f'cat(format.pval(x, digits = {count}), sep = "|")' for count in digits]
    for array, count, text in zip(arrays, digits, printed_by_r(calls, arrays), strict=True):
        assert "|".join(rstyle.format_pvalues(array, count)) == text


@pytest.mark.live
def test_random_coefficient_tables_print_as_in_r():
    rng = np.random.default_rng(4)
    columns = ["Estimate", "Std. Error", "z value", "Pr(>|z|)"]

    def coefficients(count):
        errors = 10.0 ** rng.normal(rng.choice([0, -3, 3, 8]), rng.choice([0.3, 2]), count)
        z = rng.normal(size=count) * rng.choice([1e-4, 1, 3, 12, 1e7])
        table = np.column_stack([z * errors, errors, z, 2 * ndtr(-abs(z))])
        table[1:][rng.random(count - 1) < 0.1] = np.nan
        return table

    arrays = [coefficients(rng.integers(1, 7)) for _ in range(COUNT)]
    cases = [(labels(rng, len(array)), columns, int(rng.integers(3, 8))) for array in arrays]
    calls = [
        f"dimnames(x) <- list({literal(rows)}, {literal(columns)}); printCoefmat(x, {digits})"
        for rows, _, digits in cases
    ]
    for array, case, text in zip(arrays, cases, printed_by_r(calls, arrays), strict=True):
        assert rstyle.print_coefficients(array, *case) == text
