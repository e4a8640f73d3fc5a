"""The support vector lab of "An Introduction to Statistical Learning", chapter 9, beside R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from discrim import RRandom, discriminate, tune
from discrim.compat import rcode
from discrim.compat.session import run_r

COSTS = {"cost": [0.001, 0.01, 0.1, 1, 5, 10, 100]}
RADIAL = {"cost": [0.1, 1, 10, 100, 1000], "gamma": [0.5, 1, 2, 3, 4]}

SCRIPT = """
library(e1071)
points <- function(n) matrix(rnorm(2 * n), n)
frame <- function(x, y) data.frame(x = x, y = factor(y))
table_of <- function(tuned) as.matrix(tuned$performances)
out <- list()

{seed}
y <- rep(c(-1, 1), each = 10)
out$x <- points(20) + (y == 1)
d <- frame(out$x, y)
out$support <- svm(y ~ ., d, kernel = "linear", cost = 10, scale = FALSE)$index
out$wider <- svm(y ~ ., d, kernel = "linear", cost = 0.1, scale = FALSE)$index
{seed}
tuned <- tune(svm, y ~ ., data = d, kernel = "linear", ranges = {costs})
out$linear <- table_of(tuned)
x <- points(20)
y <- sample(c(-1, 1), 20, replace = TRUE)
out$linear_test <- table(y, predict(tuned$best.model, frame(x + (y == 1), y)))

{seed}
d <- frame(points(200) + rep(c(2, -2, 0), c(100, 50, 50)), rep(1:2, c(150, 50)))
train <- sample(200, 100)
out$radial_support <- svm(y ~ ., d[train, ], gamma = 1, cost = 1e5)$index
{seed}
tuned <- tune(svm, y ~ ., data = d[train, ], ranges = {radial})
out$radial <- table_of(tuned)
out$radial_test <- table(d$y[-train], predict(tuned$best.model, d[-train, ]))
"""


def points(rng, n):
    return rng.rnorm(2 * n).reshape(2, n).T


def frame(x, y):
    return pd.DataFrame({"x.1": x[:, 0], "x.2": x[:, 1], "y": y})


def linear_part(seed):
    y = np.repeat([-1, 1], 10)
    x = points(seed.copy(), 20) + (y == 1)[:, None]
    fit = discriminate("y ~ .", frame(x, y), "svm", kernel="linear", cost=10, scale=False)
    rng = seed.copy()
    tuned = tune("y ~ .", frame(x, y), "svm", COSTS, kernel="linear", seed=rng)
    new_x, new_y = points(rng, 20), rng.sample([-1, 1], 20, replace=True)
    test = frame(new_x + (new_y == 1)[:, None], new_y)
    return {
        "x": x,
        "support": fit.support + 1,
        "wider": fit.update(cost=0.1).support + 1,
        "linear": tuned.performances,
        "linear_test": tuned.best_fit.confusion(test).table,
    }


def radial_part(seed):
    rng = seed.copy()
    x = points(rng, 200) + np.repeat([2, -2, 0], [100, 50, 50])[:, None]
    data, train = frame(x, np.repeat([1, 2], [150, 50])), rng.sample(200, 100)
    fit = discriminate("y ~ .", data, "svm", subset=train, gamma=1, cost=1e5)
    tuned = tune("y ~ .", data, "svm", RADIAL, subset=train, seed=seed.copy())
    return {
        "radial_support": fit.support + 1,
        "radial": tuned.performances,
        "radial_test": tuned.best_fit.confusion(data.drop(train)).table,
    }


@pytest.mark.live
@pytest.mark.parametrize("sample_kind", ["Rejection", "Rounding"])
def test_the_lab_gives_rs_numbers(sample_kind):
    seed = RRandom(1, sample_kind)
    ours = {**linear_part(seed), **radial_part(seed)}
    script = SCRIPT.format(
        seed=rcode.seeding(seed),
        costs=rcode.named("list", COSTS),
        radial=rcode.named("list", RADIAL),
    )
    theirs = run_r(script, *(f"unclass(out${name})" for name in ours))
    for (name, value), rs in zip(ours.items(), theirs, strict=True):
        assert_allclose(value, rs.values, rtol=1e-14, err_msg=name)
        if name in ("linear", "radial"):
            assert_array_equal(value["error"], rs.values[:, -2])
