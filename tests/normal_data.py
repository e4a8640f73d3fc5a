"""Made-up data for the tests of LDA, QDA and RDA."""

import numpy as np
import pandas as pd

import discrim
from tests.datasets import dataset

MEASURES = "stage ~ age + dose.mg + `blood sugar`"
EVERYTHING = "stage ~ . - ill - visits"


def normal_classes(sizes, p, seed=1):
    """Correlated normal columns x0, x1, ... in classes `y` of these sizes, in random order."""
    rng, n = discrim.RRandom(seed), sum(sizes)
    codes = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(rng.runif(n))]
    noise = rng.rnorm(n * p).reshape(n, p) + rng.rnorm(n)[:, None] * (0.5 + codes[:, None] % 3 / 4)
    means = rng.rnorm(len(sizes) * p).reshape(-1, p) / p**0.25
    x = (noise + means[codes]) * (1 + np.arange(p) % 5)
    return pd.DataFrame(x).add_prefix("x").assign(y=[f"c{code:03}" for code in codes])


def wide(p=60):
    return normal_classes([9, 6, 5], p)


def awkward_clinic():
    """The clinic with constant, collinear, tiny, offset, mistyped and nearly empty columns."""
    frame = dataset("clinic")
    row = np.arange(len(frame))
    return frame.assign(
        same=0.1,
        both=frame["age"] + 2 * frame["dose.mg"],
        nearly=frame["age"] + 0.01 * np.sin(row),
        tiny=frame["dose.mg"] * 1e-6,
        far=frame["blood sugar"] + 1e9,
        slip=np.where(row == 10, 5500, frame["age"]),
        rare=np.where(row == 10, "once", np.where(row % 2, "odd", "even")),
        some=frame["visits"] - 1,
        share=frame["visits"] / 2 + 0.1,
        lone=np.where(row == 10, "only", frame["stage"]),
    )
