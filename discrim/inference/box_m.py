"""Box's (1949, Biometrika 36, 317-346) test that groups share a covariance matrix."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from discrim.arrays import Floats
from discrim.solvers.scatter import Scatter

# A direction with this share of a group's largest spread is taken to have none.
_NEGLIGIBLE_SPREAD = 1e-7


def rank_and_log_ratio(group: Scatter, sphering: Floats) -> tuple[int, float]:
    """A group's rank, and the log of its determinant over the pooled one (NaN if singular).

    After sphering the pooled covariance is the identity, so units play no part.
    """
    spreads = np.linalg.svd(group.root @ sphering, compute_uv=False)
    rank = int(np.count_nonzero(spreads > _NEGLIGIBLE_SPREAD * spreads.max(initial=0)))
    if rank < sphering.shape[1] or group.n <= 1:
        return rank, np.nan
    return rank, float(2 * np.log(spreads).sum() - rank * np.log(group.n - 1))


def box_test(log_ratios: Floats, counts: Floats, p: int) -> pd.Series:
    """M with its chi-square and F approximations, from `rank_and_log_ratio` of each group."""
    dfs, g = counts - 1, len(counts)
    m = max(0.0, -dfs @ log_ratios)
    c1 = ((1 / dfs).sum() - 1 / dfs.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * (g - 1))
    c2 = ((1 / dfs**2).sum() - 1 / dfs.sum() ** 2) * (p - 1) * (p + 2) / (6 * (g - 1))
    chi2, df = (1 - c1) * m, (g - 1) * p * (p + 1) / 2
    df2 = (df + 2) / abs(c2 - c1**2)
    if c2 > c1**2:
        f = m * (1 - c1 - df / df2) / df
    else:
        # statsmodels has `bound + m` here, which is not Box's formula.
        bound = df2 / (1 - c1 + 2 / df2)
        f = df2 * m / (df * (bound - m)) if m < bound else np.inf
    by_chi2 = {"chi2": chi2, "df": df, "p": chdtrc(df, chi2)}
    by_f = {"f": f, "df1": df, "df2": df2, "p_f": fdtrc(df, df2, f)}
    return pd.Series({"statistic": m, **by_chi2, **by_f}, name="Box's M")
