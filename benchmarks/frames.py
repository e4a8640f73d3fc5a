"""Made-up data for the benchmarks."""

import numpy as np
import pandas as pd


def overlapping(n: int, p: int, classes: int = 2, seed: int = 1) -> pd.DataFrame:
    """Correlated normal predictors x0, x1, ... and a class y; about one row in five is in doubt."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(classes, size=n)
    centres = rng.normal(size=(classes, p))
    centres *= 1.3 / np.linalg.norm(centres - centres.mean(axis=0), axis=1).mean()
    x = rng.normal(size=(n, p)) + 0.4 * rng.normal(size=(n, 1)) + centres[codes]
    labels = [f"c{code:03}" for code in range(classes)]
    return pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical.from_codes(codes, labels))


def with_factors(n: int, factors: int, levels: int, text: bool = False) -> pd.DataFrame:
    """Two classes, five numbers, and factors that lean a little with the class."""
    rng = np.random.default_rng(3)
    frame = overlapping(n, 5, seed=2)
    labels = [f"level{level:03}" for level in range(levels)]
    for at in range(factors):
        codes = rng.integers(levels, size=n)
        codes[(frame["y"].cat.codes == 1) & (rng.random(n) < 0.05)] = at % levels
        column = pd.Categorical.from_codes(codes, labels)
        frame[f"f{at}"] = column.astype("str") if text else column
    return frame


def split_xy(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """What a peer is handed. Splitting the frame is not counted in its time."""
    return frame.drop(columns="y"), frame["y"].cat.codes
