"""The screen must never change a tree, least of all where splits tie and rounding decides."""

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim.compat import verify
from discrim.errors import collected_warnings
from discrim.solvers.boosting import run


def column(rng, n, earlier):
    kind = rng.integers(8)
    if kind == 0 and earlier:  # the same partitions, in the same or the opposite order
        return earlier[rng.integers(len(earlier))] * rng.choice([-1, 2])
    if kind <= 2:
        return rng.integers(rng.choice([2, 3, 7]), size=n).astype(float)
    if kind == 3:
        return np.where(rng.random(n) < 0.7, 0, rng.exponential(size=n))
    return rng.normal(size=n).round(rng.choice([1, 1, 2, 12]))


def tie_heavy_fit(seed):
    rng = np.random.default_rng(seed)
    n, columns = rng.choice([60, 150, 400, 1500]), []
    for _ in range(rng.integers(2, 8)):
        columns.append(column(rng, n, columns))
    score = (
        columns[0] + columns[1] * (columns[-1] > 0) + rng.choice([0, 0.3, 3]) * rng.normal(size=n)
    )
    frame = pd.DataFrame({f"x{j}": values for j, values in enumerate(columns)})
    for j in range(rng.choice([0, 0, 1, 2])):
        frame[f"f{j}"] = pd.Categorical(rng.integers(rng.choice([2, 5, 12, 45]), size=n))
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0, 0.02, 0.3]))
    frame["y"] = pd.qcut(pd.Series(score).rank(method="first"), rng.choice([2, 2, 3, 5]), False)
    weights = [None, None, rng.integers(1, 4, n), rng.lognormal(0, 2, n), rng.integers(0, 5, n)]
    chosen = weights[rng.integers(len(weights))]
    with collected_warnings():
        return discrim.discriminate(
            "y ~ .",
            frame if chosen is None else frame.assign(w=chosen),
            method="gtb",
            weights=None if chosen is None else "w",
            n_trees=rng.choice([30, 120]),
            interaction_depth=rng.choice([1, 2, 4, 9, 25]),
            n_minobsinnode=rng.choice([1, 2, 5, 10]),
            shrinkage=rng.choice([0.01, 0.1, 0.25]),
            bag_fraction=rng.choice([0.5, 0.5, 0.8, 1]),
            seed=seed,
        )


@pytest.mark.live
@pytest.mark.parametrize("seed", [*range(20), 147, 531, 630])
def test_tie_heavy_fits_are_gbms(seed):
    report = verify(tie_heavy_fit(seed))
    assert report.passed, report
    assert report.table.loc["link", "difference"] == 0


@pytest.mark.parametrize("seed", range(100, 130))
def test_the_screen_gives_the_trees_of_a_full_scan(seed, monkeypatch):
    screened, rules = tie_heavy_fit(seed), run.Rules

    def unscreened(weights, lightest, weighted, *rest, **named):
        return rules(weights, 0.0, True, *rest, **named)  # a weight of 0 leaves nothing certain

    monkeypatch.setattr(run, "Rules", unscreened)
    np.testing.assert_array_equal(screened.link(), tie_heavy_fit(seed).link())
