"""Data for tests: the bundled sets, one made-up awkward set, and (live only) sets that R ships."""

from functools import cache

import numpy as np
import pandas as pd

import discrim
from discrim.compat.session import run_r


def dataset(name):
    """A bundled set's name, "clinic", or "package::name" for one of R's."""
    return _loaded(name).copy()


@cache
def _loaded(name):
    if "::" in name:
        return _from_r(*name.split("::"))
    return _clinic() if name == "clinic" else discrim.data.load(name)


def _clinic(n=180):
    """Unbalanced and overlapping, with factors, gaps, ties and awkward names.

    Responses: `stage` (three classes) and `ill` (no/Yes). `visits` suits frequency weights.
    """
    rng = discrim.RRandom(20)
    stage = np.searchsorted([0.55, 0.85], rng.runif(n))
    lean = rng.runif(n) + 0.12 * stage
    frame = pd.DataFrame(
        {
            "stage": pd.Categorical.from_codes(stage, ["well", "mild", "grave"]),
            "ill": np.where(stage + rng.rnorm(n) > 1, "Yes", "no"),
            "age": np.round(55 + 5 * stage + 10 * rng.rnorm(n)),
            "dose.mg": np.round(np.exp(0.3 * stage + 0.6 * rng.rnorm(n)), 3),
            "blood sugar": np.round(5 + (stage == 1) + (1 + 0.3 * stage) * rng.rnorm(n), 2),
            "site": np.array(["north", "Östra", "South"])[np.searchsorted([0.5, 0.8], lean)],
            "size": pd.Categorical.from_codes(
                np.searchsorted([-0.3, 0.8], 0.4 * stage + rng.rnorm(n)), list("SML"), ordered=True
            ),
            "smoker": rng.runif(n) < 0.3 + 0.1 * stage,
            "visits": np.floor(1 + 3 * rng.runif(n)),
        }
    )
    frame.loc[[3, 40, 77, 121], "age"] = np.nan
    frame.loc[[8, 40, 150], "site"] = None
    return frame


def _from_r(package, name):
    script = f'data("{name}", package = "{package}", envir = environment()); d <- {name}'
    names = run_r(script, "names(d)")[0].values
    asked = ("d[[{}]]", "as.character(levels(d[[{}]]))", "is.ordered(d[[{}]])")
    answers = run_r(script, *(code.format(at + 1) for at in range(len(names)) for code in asked))
    columns = {}
    for at, column in enumerate(names):
        values, levels, ordered = (answer.values for answer in answers[3 * at : 3 * at + 3])
        is_factor = len(levels) > 0
        columns[column] = pd.Categorical(values, levels, bool(ordered[0])) if is_factor else values
    return pd.DataFrame(columns)
