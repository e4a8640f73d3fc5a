"""Tests that groups share a mean, from the eigenvalues of the between over the within scatter.

Throughout, `p` is the rank of the variables, `df_between` is g - 1 and `df_within` is n - g. The
approximations are in Rencher and Christensen (2012), Methods of Multivariate Analysis, chapter 6.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from discrim.arrays import Floats


def ratio(top: Any, bottom: Any) -> Floats:
    """A quotient that is missing wherever the divisor is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def f_test(f: Any, df1: Any, df2: Any) -> dict[str, Any]:
    """The columns `f`, `df1`, `df2` and `p`. Without degrees of freedom there is no test."""
    f = np.where(df2 > 0, f, np.nan)
    return {"f": f, "df1": df1, "df2": df2, "p": fdtrc(df1, df2, f)}


def rao_test(minus_log_wilks: Floats, p: Any, df_between: Any, df_within: Any) -> dict[str, Any]:
    """Rao's F for Wilks' lambda of `p` variables. It is exact if `p` or `df_between` is 1 or 2."""
    df = p * df_between
    squares = p**2 + df_between**2 - 5
    power = np.sqrt(np.where(squares > 0, ratio(df**2 - 4, squares), 1))
    df2 = (df_within - (p - df_between + 1) / 2) * power - df / 2 + 1
    with np.errstate(over="ignore"):
        return f_test(np.expm1(minus_log_wilks / power) * df2 / df, df, df2)


def sequential_tests(
    eigenvalues: Floats, p: int, df_between: float, df_within: float
) -> dict[str, Floats]:
    """Wilks' lambda of each function with those after it, by Bartlett's chi-square and Rao's F."""
    minus_log_wilks = np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    before = np.arange(len(eigenvalues))
    columns, contrasts = p - before, df_between - before
    df = columns * contrasts
    multiplier = df_within + df_between - (p + df_between + 1) / 2
    chi2 = multiplier * minus_log_wilks
    rao = rao_test(minus_log_wilks, columns, contrasts, df_within)
    rao["p_f"] = rao.pop("p")
    return {"wilks": np.exp(-minus_log_wilks), "chi2": chi2, "df": df, "p": chdtrc(df, chi2), **rao}


def manova_table(eigenvalues: Floats, p: int, df_between: float, df_within: float) -> pd.DataFrame:
    """The four statistics, with the F approximations of R's ``summary.manova``."""
    s, larger = min(p, df_between), max(p, df_between)
    wilks = sequential_tests(eigenvalues, p, df_between, df_within)
    pillai, unexplained = (eigenvalues / (1 + eigenvalues)).sum(), (1 / (1 + eigenvalues)).sum()
    statistics = [wilks["wilks"][0], pillai, eigenvalues.sum(), eigenvalues[0]]
    df1 = np.array([s * larger] * 3 + [larger], dtype=np.float64)
    df2 = np.array(
        [
            wilks["df2"][0],
            s * (df_within - p + s),
            s * (df_within - p - 1) + 2,
            df_within - larger + df_between,
        ]
    )
    odds = np.array([pillai / unexplained, eigenvalues.sum() / s, eigenvalues[0]])
    f = np.concatenate([wilks["f"][:1], odds * df2[1:] / df1[1:]])
    names = ["Wilks", "Pillai", "Hotelling-Lawley", "Roy"]
    return pd.DataFrame({"statistic": statistics, **f_test(f, df1, df2)}, names)


def pairwise_table(
    distances: Floats, counts: Floats, classes: pd.Index, p: int, df_within: float
) -> pd.DataFrame:
    """Hotelling's test of each pair of groups, on the covariance pooled over all groups."""
    first, second = np.triu_indices(len(counts), 1)
    distance = distances[first, second]
    t2 = distance / (1 / counts[first] + 1 / counts[second])
    df2 = df_within - p + 1
    pairs = pd.MultiIndex.from_arrays([classes[first], classes[second]], names=["group", "versus"])
    test = f_test(t2 * df2 / (p * df_within), p, df2)
    return pd.DataFrame({"distance": distance, "t2": t2, **test}, pairs)
