"""A simulation study beside the same loop in R, on one core each."""

from collections.abc import Callable
from functools import partial

import pandas as pd

import discrim
from benchmarks.race import Race
from discrim.studies.salazar import salazar_methods, salazar_scenarios

# R is handed our draws and seeds, so its rates must be ours. Our time includes the drawing.
R_SETUP = """
columns <- c(grep("^x", names(data), value = TRUE), "y")
sets <- lapply(split(data, data$replication), function(rows) list(
  training = rows[rows$training == 1, columns], validation = rows[rows$training == 0, columns],
  seed = rows$seed[1]))
"""
R_LOOP = """
sapply(sets, function(set) {
  logit <- suppressWarnings(glm(y ~ ., binomial, set$training))
  rates <- mean((predict(logit, set$validation) > 0) != (set$validation$y == 2))
  for (kernel in c("linear", "polynomial", "radial", "sigmoid")) {
    set.seed(set$seed)
    tuned <- tune.svm(y ~ ., data = set$training, kernel = kernel, cost = c(1, 10),
                      gamma = if (kernel != "linear") c(0.01, 0.1, 1))
    rates <- c(rates, mean(predict(tuned$best.model, set$validation) != set$validation$y))
  }
  rates
})
"""


def simulation(family: str, replications: int, **cell: object) -> Race:
    scenarios = salazar_scenarios(family, **cell)
    run = partial(discrim.simulate, scenarios, salazar_methods(), replications, seed=1, n_jobs=1)
    study, (label,) = run(), scenarios
    sets = []
    for number in range(replications):
        drawn = study.replication(label, number)
        rows = pd.concat([drawn.training.assign(training=1), drawn.validation.assign(training=0)])
        sets.append(rows.assign(replication=number, seed=drawn.seed))
    data = pd.concat(sets, ignore_index=True)
    return Race(data, run, lambda result: result.rates, R_LOOP, "as.vector(result)", R_SETUP)


RACES: dict[str, Callable[[], Race]] = {
    "simulate, logit and 4 tuned kernels, 50 + 50 rows, 20 replications, one core": partial(
        simulation, "normal", 20, d=1, sizes=(50, 50)
    ),
}
