"""Predicted probabilities against observed shares, in bins of about equal numbers of cases."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from discrim.arrays import Floats


def calibration_bins(
    probabilities: Floats, events: Floats, counts: Floats, bins: int, level: float = 0.95
) -> pd.DataFrame:
    """By bin: `n`, the mean `predicted`, the share `observed`, and Wilson's `lower` and `upper`.

    Rows with the same probability share a bin, so ties can leave fewer.
    """
    key = probabilities.round(12)
    shares = np.arange(1, bins) / bins
    uppers = np.unique(np.quantile(key, shares, weights=counts, method="inverted_cdf"))
    group = np.searchsorted(uppers, key)
    n, expected, seen = (np.bincount(group, counts * part) for part in (1, probabilities, events))
    observed, extra = seen / n, ndtri((1 + level) / 2) ** 2 / n
    centre = (observed + extra / 2) / (1 + extra)
    margin = np.sqrt(extra * observed * (1 - observed) + extra**2 / 4) / (1 + extra)
    columns = {"n": n, "predicted": expected / n, "observed": observed}
    return pd.DataFrame({**columns, "lower": centre - margin, "upper": centre + margin})
