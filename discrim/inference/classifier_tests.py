"""Whether classifiers differ by more than chance. Arrays in, numbers out."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from discrim.arrays import Floats, Mask
from discrim.errors import DiscrimError
from discrim.options import check_choice, check_number

# The names of R's p.adjust, and statsmodels' for the same.
ADJUSTMENTS = {
    "holm": "holm",
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "bonferroni": "bonferroni",
    "BH": "fdr_bh",
    "BY": "fdr_by",
    "none": None,
}


class Significance(NamedTuple):
    """The outcome of a test. An exact test has NaN for `df`."""

    statistic: float
    df: float
    p: float


def mcnemar(first: Mask, second: Mask, exact: bool = False) -> Significance:
    """McNemar's test, from which of the same rows each of two classifiers got right.

    By default this is R's ``mcnemar.test``, with its continuity correction. `exact` gives
    ``binom.test`` on the rows where they disagree. If there are none, p is 1.
    """
    from statsmodels.stats.contingency_tables import mcnemar as paired_test

    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    # R does not correct a difference of 0; statsmodels would push it out to 1.
    if only_first == only_second and not exact:
        return Significance(0.0, 1, 1.0)
    result = paired_test([[0, only_first], [only_second, 0]], exact=exact, correction=True)
    return Significance(float(result.statistic), math.nan if exact else 1, float(result.pvalue))


def cochran_q(correct: Mask) -> Significance:
    """Cochran's Q test of equal error rates, from rows by classifiers of right and wrong."""
    from statsmodels.stats.contingency_tables import cochrans_q

    if (correct == correct[:, :1]).all():
        return Significance(0.0, correct.shape[1] - 1, 1.0)
    result = cochrans_q(correct)
    return Significance(float(result.statistic), int(result.df), float(result.pvalue))


def resampled_standard_error(values: Floats, test_to_train: float) -> float:
    """The standard error of a mean over splits that share rows (Nadeau and Bengio, 2003).

    `test_to_train` is the ratio of test rows to training rows in a split. More repeats cannot
    shrink this error to 0, as they would the ordinary one. It is NaN for a single split.
    """
    if len(values) < 2:
        return math.nan
    return math.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1))


def resampled_t(differences: Floats, test_to_train: float) -> Significance:
    """The corrected resampled t test that the differences, one a split, have mean 0."""
    mean, df = float(differences.mean()), len(differences) - 1
    error = resampled_standard_error(differences, test_to_train)
    t = mean / error if error else math.copysign(math.inf, mean) if mean else 0.0
    return Significance(t, df, float(2 * stdtr(df, -abs(t))))


def resampled_interval(
    errors: Floats, test_to_train: float, level: float = 0.95
) -> tuple[float, float]:
    """The corrected t interval for an error rate, from one rate a split, cut to [0, 1]."""
    check_number("level", level, above=0, below=1)
    quantile = stdtrit(len(errors) - 1, (1 + level) / 2)
    margin = quantile * resampled_standard_error(errors, test_to_train)
    lower, upper = np.clip([errors.mean() - margin, errors.mean() + margin], 0, 1)
    return float(lower), float(upper)


def error_interval(wrong: float, total: float, level: float = 0.95) -> tuple[float, float]:
    """The Clopper-Pearson interval for an error rate on test rows, as R's ``binom.test``."""
    from statsmodels.stats.proportion import proportion_confint

    check_number("level", level, above=0, below=1)
    if not 0 <= wrong <= total or not total:
        raise DiscrimError(f"There cannot be {wrong:g} errors in {total:g} rows.")
    lower, upper = proportion_confint(wrong, total, alpha=1 - level, method="beta")
    return float(lower), float(upper)


def adjusted_p(p: Floats, method: str = "holm") -> Floats:
    """R's ``p.adjust``. Missing p-values stay missing and do not count as tests."""
    from statsmodels.stats.multitest import multipletests

    check_choice("adjust", method, ADJUSTMENTS)
    adjusted = np.array(p, dtype=np.float64)
    known = ~np.isnan(adjusted)
    if ADJUSTMENTS[method] and known.any():
        adjusted[known] = multipletests(adjusted[known], method=ADJUSTMENTS[method])[1]
    return adjusted
