"""Canonical discriminant analysis: the axes that separate the groups, and the tests on them."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, listed
from discrim.inference.box_m import box_test, rank_and_log_ratio
from discrim.inference.canonical_sections import canonical_sections
from discrim.inference.groups import Groups
from discrim.inference.manova import manova_table, pairwise_table, ratio, sequential_tests
from discrim.options import check_flag
from discrim.random import RRandom
from discrim.report.summary import Section, Summary
from discrim.solvers.lda import TOLERANCE, Axes, discriminant_axes

if TYPE_CHECKING:
    from discrim.inference.bootstrap import Bootstrap


class Canonical(Groups):
    """How the predictors separate the groups linearly: the value of ``fit.canonical``.

    Groups are weighted by their sizes, whatever the prior, and each function has unit variance
    within groups. Collinear variables are tested on their rank. A table that cannot be computed
    raises a `DiscrimError` with the reason.

    Examples
    --------
    >>> import discrim
    >>> canonical = discrim.discriminate("Species ~ .", discrim.data.load("iris")).canonical
    >>> canonical.eigenvalues.round(5).tolist()
    [32.19193, 0.28539]
    >>> canonical.tests[["wilks", "f", "df1", "df2"]].round(3)
         wilks        f  df1    df2
    LD1  0.023  199.145    8  288.0
    LD2  0.778   13.794    3  145.0
    """

    # ---- The functions ------------------------------------------------------------------------

    @property
    def rank(self) -> int:
        """The number of independent directions in which the variables vary within groups."""
        return int(self._sphering.shape[1])

    @property
    def eigenvalues(self) -> pd.Series:
        """Each function's between-group sum of squares over its within-group one."""
        return _by_function(self._eigenvalues, "eigenvalue")

    @property
    def shares(self) -> pd.Series:
        """Each eigenvalue's share of their sum: MASS's proportion of trace."""
        return _by_function(ratio(self._eigenvalues, self._eigenvalues.sum()), "share")

    @property
    def correlations(self) -> pd.Series:
        """The canonical correlations between the functions and the groups."""
        return _by_function(np.sqrt(self._eigenvalues / (1 + self._eigenvalues)), "correlation")

    @property
    def coefficients(self) -> pd.DataFrame:
        """The raw coefficients, variables by functions: `scaling` under the default prior."""
        return _by_functions(self._axes.scaling, self._variables)

    @property
    def constants(self) -> pd.Series:
        """What to add to the raw functions for the scores to have mean zero."""
        return _by_function(-self._scatter.grand_mean @ self._axes.scaling, "constant")

    @property
    def standardized_coefficients(self) -> pd.DataFrame:
        """The raw coefficients times the pooled within-group standard deviations."""
        return _by_functions(self._axes.scaling * self._spreads[:, None], self._variables)

    @property
    def centroids(self) -> pd.DataFrame:
        """The mean scores, groups by functions."""
        return _by_functions(self._centred_means @ self._axes.scaling, self._classes)

    def structure(self, kind: str = "within") -> pd.DataFrame:
        """The correlations of the variables with the functions.

        Parameters
        ----------
        kind : {"within", "total", "between"}
            Pooled within groups, as in SPSS; over all cases, as in candisc; or over the group
            means, weighted by size.
        """
        return self._structure(self._axes.scaling, kind)

    def _structure(self, scaling: Floats, kind: str) -> pd.DataFrame:
        root = self._root(kind)
        scores = root @ scaling
        lengths = np.outer(np.linalg.norm(root, axis=0), np.linalg.norm(scores, axis=0))
        return _by_functions(ratio(root.T @ scores, lengths), self._variables)

    @property
    def tolerance(self) -> pd.Series:
        """The share of each variable's within-group variance that the others do not explain."""
        inflation = np.square(self._sphering * self._spreads[:, None]).sum(axis=1)
        tolerance = np.where(self._axes.sphering.collinear, 0, 1 / inflation)
        return pd.Series(tolerance, self._variables, name="tolerance")

    def bootstrap(
        self,
        n: int = 1000,
        level: float = 0.95,
        seed: int | RRandom | None = None,
        n_jobs: int | None = None,
    ) -> Bootstrap:
        """Percentile intervals for the coefficients and the structure matrix.

        Cases are resampled within their groups. The functions of each resample are put in the
        order, and given the signs, that agree best with those of the data.

        Parameters
        ----------
        n : int
            The number of resamples.
        level : float
            The coverage of each interval.
        seed : int or RRandom, optional
            By default a seed is drawn, and kept on the result.
        n_jobs : int, optional
            The number of threads. Results do not depend on it.
        """
        from discrim.inference.bootstrap import bootstrap_axes

        return bootstrap_axes(self, n, level, seed, n_jobs)

    # ---- Tests --------------------------------------------------------------------------------

    @property
    def wilks_lambda(self) -> float:
        """The share of the predictors' scatter that the groups leave unexplained."""
        return float(np.prod(1 / (1 + self._eigenvalues)))

    @property
    def tests(self) -> pd.DataFrame:
        """Whether each function, together with those after it, separates the groups.

        `wilks`; Bartlett's `chi2`, `df` and `p`; Rao's `f`, `df1`, `df2` and `p_f`.
        """
        columns = sequential_tests(self._eigenvalues, *self._dimensions)
        return pd.DataFrame(columns, _functions(len(self._eigenvalues)))

    @property
    def manova(self) -> pd.DataFrame:
        """The four tests of equal means: `statistic`, `f`, `df1`, `df2` and `p`."""
        return manova_table(self._eigenvalues, *self._dimensions)

    @property
    def distances(self) -> pd.DataFrame:
        """The squared Mahalanobis distances between the group means."""
        return pd.DataFrame(self._distances(), self._classes, self._classes)

    @property
    def pairwise(self) -> pd.DataFrame:
        """Each pair of groups: squared `distance`, Hotelling's `t2`, `f`, `df1`, `df2` and `p`."""
        counts, df = self._scatter.counts, self._df("within")
        return pairwise_table(self._distances(), counts, self._classes, self.rank, df)

    @property
    def box_m(self) -> pd.Series:
        """Box's test that the groups share a covariance matrix.

        M as `statistic`; by chi-square `chi2`, `df` and `p`; by F `f`, `df1`, `df2` and `p_f`.
        """
        log_ratios = self._group_determinants[1]
        singular = np.isnan(log_ratios)
        if singular.any():
            raise DiscrimError(
                f"The covariance matrix of {listed(self._classes[singular])} is singular. Box's M "
                f"needs each group to have more than {self.rank:,} rows, with no variable "
                "constant or collinear in that group alone."
            )
        return box_test(log_ratios, self._scatter.counts, self.rank)

    @property
    def log_determinants(self) -> pd.DataFrame:
        """The `rank` and `log_determinant` of each group's covariance and, last, the pooled one.

        A singular matrix has none.
        """
        ranks, log_ratios = self._group_determinants
        pooled = np.nan
        if self.rank == len(self._spreads):
            pooled = -2 * np.linalg.slogdet(self._sphering)[1]
        columns = {
            "rank": [*ranks, self.rank],
            "log_determinant": pooled + np.append(log_ratios, 0),
        }
        return pd.DataFrame(columns, pd.Index([*self._classes, "(pooled)"], tupleize_cols=False))

    # ---- Output -------------------------------------------------------------------------------

    def sections(self, full: bool = False) -> list[Section]:
        """The tables in reading order, with the reason in place of any that cannot be computed."""
        check_flag("full", full)
        return canonical_sections(self, full)

    def summary(self, full: bool = False) -> Summary:
        """This analysis as a report of its own. `full` adds the rest of the tables."""
        return Summary("Canonical discriminant analysis", [], self.sections(full))

    def __repr__(self) -> str:
        return repr(self.summary())

    # ---- The arrays behind the tables ---------------------------------------------------------

    @cached_property
    def _axes(self) -> Axes:
        self._df("within")
        if self._scatter.flat.any():
            raise DiscrimError(
                f"{listed(self._variables[self._scatter.flat])} does not vary within any group, "
                "so it gives the class away. Remove it from the formula."
            )
        return discriminant_axes(self._scatter)

    @property
    def _sphering(self) -> Floats:
        return self._axes.sphering.matrix

    @property
    def _spreads(self) -> Floats:
        return np.sqrt(self._scatter.squares / self._df("within"))

    @property
    def _centred_means(self) -> Floats:
        return self._scatter.means - self._scatter.grand_mean

    @property
    def _dimensions(self) -> tuple[int, float, float]:
        return self.rank, self._df("between"), self._df("within")

    @cached_property
    def _sphered_means(self) -> Floats:
        """The means where distance is Mahalanobis's, provided that no gap is lost on the way.

        Sphering drops the directions with no spread within groups. If the means differ along one,
        the groups are infinitely far apart, and what is left would understate that.
        """
        sphering, spreads = self._sphering, self._spreads
        if self.rank < len(spreads):
            kept = sphering * spreads[:, None]
            kept /= np.linalg.norm(kept, axis=0)
            gaps = self._centred_means / spreads
            if np.abs(gaps - gaps @ kept @ kept.T).max() > 10 * TOLERANCE:
                raise DiscrimError(
                    f"The {len(spreads):,} variables have rank {self.rank:,} within groups, and "
                    "some combination of them separates the groups with no spread at all. "
                    "Eigenvalues, distances and tests need fewer variables or more rows."
                )
        return self._centred_means @ sphering

    @cached_property
    def _eigenvalues(self) -> Floats:
        """All of them, since one that is too small beside the first for an axis still counts."""
        weighted = np.sqrt(self._scatter.counts)[:, None] * self._sphered_means
        values = np.linalg.svd(weighted, compute_uv=False)[: len(weighted) - 1]
        return values**2 / self._df("within")

    @cached_property
    def _group_determinants(self) -> tuple[tuple[int, ...], Floats]:
        found = [rank_and_log_ratio(group, self._sphering) for group in self._groups]
        ranks, log_ratios = zip(*found, strict=True)
        return ranks, np.array(log_ratios)

    def _distances(self) -> Floats:
        means = self._sphered_means
        return np.array([np.square(means - mean).sum(axis=1) for mean in means])


def _functions(count: int) -> pd.Index:
    return pd.Index([f"LD{number}" for number in range(1, count + 1)])


def _by_function(values: Floats, name: str) -> pd.Series:
    return pd.Series(values, _functions(len(values)), name=name, copy=True)


def _by_functions(values: Floats, rows: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, rows, _functions(values.shape[1]), copy=True)
