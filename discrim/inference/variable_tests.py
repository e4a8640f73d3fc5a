"""Whether each column alone differs between the classes, for all columns at once.

Each test uses the rows where its own column has a value, and the classes that those rows have.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from discrim.arrays import Floats, Ints, Mask

# A variance below this share of the column's own is rounding error.
_NEGLIGIBLE = 1e-20


class ColumnTests(NamedTuple):
    """An entry a column; NaN where there is nothing to test. Only an F has `df2`."""

    statistic: Floats
    df: Floats
    df2: Floats
    p: Floats


class Moments(NamedTuple):
    """Classes by columns: the values counted, their means less `origin`, and sums of squares."""

    counts: Floats
    means: Floats
    squares: Floats
    origin: Floats

    @classmethod
    def of(cls, x: Floats, codes: Ints, n_classes: int) -> Moments:
        """A class without values has mean 0."""
        # From its own least value, a constant column is exactly 0 and an offset costs no digits.
        origin, rows = np.fmin.reduce(x, axis=0), []
        for code in range(n_classes):
            own = x[codes == code] - origin
            count = len(own) - np.isnan(own).sum(axis=0)
            mean = np.nansum(own, axis=0) / np.maximum(count, 1)
            rows.append((count, mean, np.nansum((own - mean) ** 2, axis=0)))
        counts, means, squares = np.array(rows).swapaxes(0, 1)
        return cls(counts, means, squares, origin)

    @property
    def groups(self) -> Ints:
        """The number of classes that have values."""
        return (self.counts > 0).sum(axis=0)

    def between(self, weights: Floats) -> Floats:
        """The weighted sum of squares of the means about their weighted mean."""
        centre = (weights * self.means).sum(axis=0) / weights.sum(axis=0)
        return (weights * (self.means - centre) ** 2).sum(axis=0)

    @property
    def total(self) -> Floats:
        """The sum of squares about the mean of all the values."""
        return self.squares.sum(axis=0) + self.between(self.counts)


def welch(x: Floats, codes: Ints, n_classes: int) -> ColumnTests:
    """Welch's (1951) test: R's ``t.test`` for two classes and ``oneway.test`` for more.

    A class with a single value has no variance, and takes no part. One whose values are all equal
    gives the limit of the test as its variance vanishes.
    """
    moments = Moments.of(x, codes, n_classes)
    moments = moments._replace(counts=np.where(moments.counts > 1, moments.counts, 0))
    counts, k = moments.counts, moments.groups
    freedom = np.where(counts > 0, counts - 1, np.inf)
    weights = counts / np.maximum(moments.squares / freedom, _NEGLIGIBLE * moments.total)
    spread = ((1 - weights / weights.sum(axis=0)) ** 2 / freedom).sum(axis=0) / (k**2 - 1)
    f = moments.between(weights) / ((k - 1) * (1 + 2 * (k - 2) * spread))
    return _f_or_t(moments, f, 1 / (3 * spread))


def anova(x: Floats, codes: Ints, n_classes: int) -> ColumnTests:
    """``t.test`` and ``oneway.test`` with ``var.equal = TRUE``."""
    moments = Moments.of(x, codes, n_classes)
    freedom = moments.counts.sum(axis=0) - moments.groups
    between = moments.between(moments.counts) / (moments.groups - 1)
    return _f_or_t(moments, between / (moments.squares.sum(axis=0) / freedom), freedom)


def kruskal(x: Floats, codes: Ints, n_classes: int) -> ColumnTests:
    """``kruskal.test``. As the share of the ranks' variance between classes, it allows for ties."""
    from scipy.stats import rankdata

    missing = np.isnan(x)
    ranks = np.where(missing, np.nan, rankdata(np.where(missing, np.inf, x), axis=0))
    moments = Moments.of(ranks, codes, n_classes)
    share = moments.between(moments.counts) / moments.total
    return _chi_squared((moments.counts.sum(axis=0) - 1) * share, moments.groups - 1)


def chisq(x: Floats, codes: Ints, n_classes: int) -> ColumnTests:
    """``chisq.test`` of columns of level numbers, with Yates's correction for 2 x 2 tables."""
    widths = np.nan_to_num(np.fmax.reduce(x, axis=0)).astype(np.intp) + 1
    starts, owners = widths.cumsum() - widths, np.repeat(np.arange(len(widths)), widths)
    # The tables stand one under another: a row for each level of each column.
    cells = ((x + starts) * n_classes + codes[:, None])[~np.isnan(x)].astype(np.intp)
    observed = np.bincount(cells, minlength=len(owners) * n_classes).reshape(-1, n_classes)
    by_level, by_class = observed.sum(axis=1), np.add.reduceat(observed, starts)
    expected = by_level[:, None] * (by_class / by_class.sum(axis=1, keepdims=True))[owners]
    df = (np.bincount(owners, by_level > 0) - 1) * ((by_class > 0).sum(axis=1) - 1)
    gaps = np.maximum(np.abs(observed - expected) - 0.5 * (df == 1)[owners, None], 0)
    return _chi_squared(np.add.reduceat(np.nansum(gaps**2 / expected, axis=1), starts), df)


TESTS = {"welch": welch, "anova": anova, "kruskal": kruskal}


def each_column(x: Floats, factors: Mask, codes: Ints, n_classes: int, test: str) -> ColumnTests:
    """The test named for the numbers, and the chi-squared test for the `factors`."""
    results = np.empty((len(ColumnTests._fields), x.shape[1]))
    with np.errstate(all="ignore"):  # 0 / 0 is how a column shows that it has nothing to test
        for chosen, compute in ((~factors, TESTS[test]), (factors, chisq)):
            if chosen.any():
                results[:, chosen] = compute(x[:, chosen], codes, n_classes)
    results[:, np.isnan(results[-1])] = np.nan
    return ColumnTests(*results)


def ranking(tested: ColumnTests) -> Ints:
    """The columns from the smallest p-value. The statistic decides where those underflow."""
    return np.lexsort((-np.abs(tested.statistic), tested.p))


def _f_or_t(moments: Moments, f: Floats, df2: Floats) -> ColumnTests:
    df = np.where(moments.groups > 1, moments.groups - 1, np.nan)
    f = np.where(moments.squares.sum(axis=0) < _NEGLIGIBLE * moments.total, np.inf, f)
    p = np.where(df2 > 0, fdtrc(df, df2, f), np.nan)
    if len(moments.means) > 2:
        return ColumnTests(f, df, df2, p)
    t = np.copysign(np.sqrt(f), moments.means[0] - moments.means[1])
    return ColumnTests(t, df2, np.full(len(t), np.nan), p)


def _chi_squared(statistic: Floats, df: Floats | Ints) -> ColumnTests:
    freedom = np.where(df > 0, df, np.nan)
    return ColumnTests(statistic, freedom, np.full(len(df), np.nan), chdtrc(freedom, statistic))
