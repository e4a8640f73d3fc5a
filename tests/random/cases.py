"""Draws to compare with R. `python -m tests.random.cases` records R's answers."""

import json
from pathlib import Path

import numpy as np

from discrim import RRandom
from discrim.compat.session import run_r

ANSWERS = Path(__file__).with_name("answers.json")

TIED = [1, 2, 2, 1, 3, 0, 2, 1, 3, 3, 1, 2]
MANY = [1 + k * k % 17 for k in range(300)]

# A method and its arguments after n.
DISTRIBUTIONS = {
    "uniform": ("runif",),
    "uniform-recycled": ("runif", [-1, 2, 0.3], [2, 7.1]),
    "normal": ("rnorm",),
    "normal-recycled": ("rnorm", [1.1, -5], [0.3, 0, 1e6]),
    "lognormal": ("rlnorm", [0, 2.5], [1, 0, 3]),
    "cauchy": ("rcauchy", [0, -3.3], [1, 0.7, 0]),
    "exponential": ("rexp",),
    "exponential-recycled": ("rexp", [0.3, 7, 1e-9]),
    **{
        f"poisson-{mean:g}": ("rpois", mean)
        for mean in (1e-3, 0.9, 4, 9.999, 10, 13.7, 100, 5432.1, 1e9, 1e15)
    },
    "poisson-recycled": ("rpois", [3, 3, 25, 3, 0, 8.5, 25, 10.5]),
    **{
        f"binomial-{size}-{prob}": ("rbinom", size, prob)
        for size, prob in [
            *[(1, 0.5), (1, 0.8), (20, 0.3), (59, 0.5), (60, 0.5), (100, 0.69), (250, 0.4)],
            *[(1000, 0.031), (5000, 0.9), (10**6, 0.2), (2 * 10**9, 1e-8), (2 * 10**9, 0.005)],
        ]
    },
    "binomial-recycled": ("rbinom", [0, 5, 400, 400, 90], [0.5, 0, 1, 0.2, 0.8, 0.97]),
}

# The arguments of sample.
SAMPLES = {
    "one": (1, 1, False),
    "none": (5, 0, False),
    "permutation": (17, 17, False),
    "part": (200, 20, False),
    "across-15-bits": (32_778, 20, False),
    "across-16-bits": (65_540, 20, False),
    "largest-pool": (10**7, 5, False),
    "no-pool": (10**7 + 1, 20, False),
    "largest-integer": (2**31 - 1, 10, True),
    "past-integers": (2**31, 10, True),
    "vast": (4 * 10**15, 10, False),
    "replaced": (6, 20, True),
    "replaced-one": (1, 3, True),
    "weighted": (4, 20, True, [0.1, 0.45, 0.15, 0.3]),
    "weighted-equal": (7, 20, True, [1] * 7),
    "tied-replaced": (12, 20, True, TIED),
    "tied": (12, 11, False, TIED),
    "tied-many": (300, 20, False, MANY),
    "one-of-many": (300, 1, False, MANY),
    "one-of-many-replaced": (300, 1, True, MANY),
    "last-before-aliases": (200, 20, True, MANY[:200]),
    "first-aliases": (201, 20, True, MANY[:201]),
    "aliases-equal": (256, 20, True, [1] * 256),
    "aliases-with-zeros": (600, 20, True, MANY + [0] * 300),
}

CASES = {
    **{name: ("Rejection", call[0], 20, *call[1:]) for name, call in DISTRIBUTIONS.items()},
    **{
        f"{kind}-{name}": (kind, "sample", *arguments)
        for kind in ("Rejection", "Rounding")
        for name, arguments in SAMPLES.items()
    },
}


def ours(seed, kind, method, *arguments):
    """The draws, then a uniform that shows where they left the stream."""
    rng = RRandom(seed, kind)
    drawn = getattr(rng, method)(*arguments)
    return np.append(drawn + (method == "sample"), rng.runif(1))


def in_r(seed, kind, method, *arguments):
    objects = {f"a{at}": np.array(a, dtype=float, ndmin=1) for at, a in enumerate(arguments)}
    call = f"{'sample.int' if method == 'sample' else method}({', '.join(objects)})"
    script = f"""
        suppressWarnings(set.seed({seed}, sample.kind = "{kind}"))
        drawn <- c(suppressWarnings({call}), runif(1))
        RNGkind(sample.kind = "default")
    """
    return run_r(script, "drawn", **objects)[0].values


if __name__ == "__main__":
    answers = {name: in_r(1, *case).tolist() for name, case in CASES.items()}
    lines = [f"{json.dumps(name)}: {json.dumps(values)}" for name, values in answers.items()]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
