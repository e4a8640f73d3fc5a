"""Checks on a fitted regression: variance inflation, and Hosmer and Lemeshow's test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.options import check_number
from discrim.report.summary import Section
from discrim.report.text import render_section
from discrim.solvers.basis import Triangle


def generalized_vif(half: Floats, assign: Ints, terms: Sequence[str]) -> pd.DataFrame:
    """Fox and Monette's (1992) inflation of each term. `assign` is 0 for the intercept.

    The covariance of the coefficients is ``half @ half.T``. Forming it would lose digits just where
    the inflation is large.
    """
    root = Triangle.of(half[assign > 0].T).r
    root = root / np.linalg.norm(root, axis=0)
    roots = root, np.linalg.inv(root).T  # of the slopes' correlation matrix, and of its inverse
    df = np.bincount(assign, minlength=len(terms) + 1)[1:]
    gvif = np.full(len(terms), np.nan)
    for term in np.flatnonzero(df):
        own = assign[assign > 0] == term + 1
        sides = [Triangle.of(matrix[:, own]).r.diagonal() for matrix in roots]
        gvif[term] = np.prod(sides[0] * sides[1]) ** 2
    adjusted = gvif ** (0.5 / np.maximum(df, 1))
    return pd.DataFrame({"gvif": gvif, "df": df, "adjusted": adjusted}, index=list(terms))


@dataclass(frozen=True, eq=False, repr=False)
class HosmerLemeshow:
    """A chi-squared `statistic` on `df` degrees of freedom, and its `p`."""

    statistic: float
    df: int
    p: float
    _groups: Floats

    @property
    def table(self) -> pd.DataFrame:
        """By group: its `upper` probability, `n`, and the `observed` and `expected` events."""
        columns, index = ["upper", "n", "observed", "expected"], range(1, len(self._groups) + 1)
        return pd.DataFrame(self._groups, index=index, columns=columns, copy=True)

    def section(self) -> Section:
        """The test as a part of a summary."""
        note = f"Chi-squared {self.statistic:.4g} on {self.df} degrees of freedom, p = {self.p:.4g}"
        return Section("hosmer_lemeshow", "Hosmer-Lemeshow test", self.table, note=note)

    def __repr__(self) -> str:
        return render_section(self.section())


def hosmer_lemeshow(y: Floats, mu: Floats, trials: Floats | None, groups: int) -> HosmerLemeshow:
    """Cut the trials at quantiles of `mu` (R's default kind). Ties can leave fewer groups."""
    trials = np.ones(len(y)) if trials is None else trials
    if not np.allclose(trials, trials.round(), rtol=0, atol=1e-6):
        raise DiscrimError("The Hosmer-Lemeshow test counts trials, so it needs whole weights.")
    check_number("groups", groups, whole=True, at_least=3, at_most=100_000)
    key = mu.round(12)  # equal rows can differ in the last bit, and must share a group
    order = np.argsort(key)
    reached = np.cumsum(trials.round()[order])
    ranks = (reached[-1] - 1) * np.arange(int(groups) + 1) / groups
    below, above = (
        key[order[np.searchsorted(reached, whole, side="right")]]
        for whole in (np.floor(ranks), np.ceil(ranks))
    )
    # An interpolated quantile cuts in the same place as the trial just below it. As in R's cut(),
    # quantiles that equal the minimum start the first group instead of ending one.
    uppers = np.unique(below[above > below[0]])
    if len(uppers) < 3:
        raise DiscrimError(
            "The fitted probabilities fall into fewer than three groups, too few for the "
            "Hosmer-Lemeshow test. Compare with a larger model through anova()."
        )
    group = np.searchsorted(uppers[:-1], key)
    n, observed, expected, failures = (
        np.bincount(group, trials * part, len(uppers)) for part in (1, y, mu, 1 - mu)
    )
    statistic = float((observed - expected) ** 2 @ (1 / expected + 1 / failures))
    df = len(uppers) - 2
    table = np.column_stack([uppers, n, observed, expected])
    return HosmerLemeshow(statistic, df, float(special.chdtrc(df, statistic)), table)
