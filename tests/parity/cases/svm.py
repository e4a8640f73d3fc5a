import numpy as np
import pandas as pd

import discrim
from tests.datasets import dataset
from tests.parity.case import Case


def case(name, data, formula, **options):
    return Case(name, data, formula, {"method": "svm", **options})


def with_constant():
    return dataset("clinic").assign(batch=7.5)


def with_unused_level():
    clinic = dataset("clinic")
    return clinic.assign(site=pd.Categorical(clinic["site"], ["east", "north", "Östra", "South"]))


def with_quoted_factor():
    return dataset("clinic").rename(columns={"site": "home town"})


def ties():
    """Few distinct rows, in conflicting classes: every choice the solver makes is a tie."""
    rng = discrim.RRandom(4)
    a, b = rng.sample(3, 90, replace=True), rng.sample(4, 90, replace=True)
    y = np.where(a + b + 2 * rng.rnorm(90) > 3, "high", "low")
    return pd.DataFrame({"y": y, "a": a, "b": b})


def flat():
    """A rare class that no line finds: the values are all but equal, and the sigmoid is steep."""
    rng = discrim.RRandom(2)
    return pd.DataFrame({"y": rng.runif(300) < 0.3, "x": rng.rnorm(300).round(1)})


def tiny():
    """So few rows that some calibration folds train on a single class."""
    return pd.DataFrame({"y": list("baaacac"), "x": [1.0, 2.5, 2.0, 4.0, 5.5, 3.0, 6.0]})


SMALL = "stage ~ age + dose.mg + site"
EVERY_OTHER = np.arange(0, 214, 2)

CASES = [
    case("iris", "iris", "Species ~ ."),
    case("iris-linear", "iris", "Species ~ .", kernel="linear", cost=10),
    case("wine-polynomial", "wine", "cultivar ~ .", kernel="polynomial", coef0=1, degree=4),
    case("penguins", "penguins", "species ~ ."),
    case("glass-sigmoid", "glass", "type ~ .", kernel="sigmoid", cost=10, subset=EVERY_OTHER),
    case("glass-linear", "glass", "type ~ .", kernel="linear", cost=100, subset=EVERY_OTHER),
    case("sonar", "sonar", "Class ~ .", cost=10, gamma=0.01),
    case("sonar-unscaled", "sonar", "Class ~ .", kernel="linear", scale=False, cost=5),
    case("thyroid-inverse", "thyroid", "Diagnosis ~ .", class_weights="inverse", cost=100),
    case("clinic", "clinic", "stage ~ ."),
    case("clinic-linear", "clinic", "ill ~ . - stage", kernel="linear", cost=30),
    case("clinic-polynomial", "clinic", "ill ~ .", kernel="polynomial", coef0=-0.5, degree=2),
    case("clinic-sigmoid", "clinic", "ill ~ .", kernel="sigmoid", coef0=-1, gamma=0.3, cost=3),
    case("ordered-first", "clinic", "ill ~ size + site + smoker + age"),
    case("interactions", "clinic", "ill ~ site * age + size:smoker + log(dose.mg)"),
    case("bases", "clinic", "ill ~ poly(dose.mg, 2) + factor(visits)"),
    case("response-expression", "clinic", "visits > 1 ~ age + dose.mg"),
    case("weights-by-name", "clinic", SMALL, class_weights={"grave": 4, "well": 0.5}),
    case("scale-by-term", "clinic", SMALL, scale=[True, False, True]),
    case("no-shrinking", "clinic", "ill ~ .", kernel="linear", cost=50, shrinking=False),
    case("tolerance", "clinic", "ill ~ .", cost=100, tolerance=1e-6),
    case("small-cache", "clinic", "ill ~ .", cost=100, gamma=0.02, cache_size=0.001),
    case("gamma-zero", "clinic", "ill ~ age + dose.mg", gamma=0),
    case("probability", "clinic", SMALL, probability=True, seed=7),
    case("cross", "clinic", SMALL, cross=7, seed=3),
    case("probability-and-cross", "clinic", SMALL, probability=True, cross=4, kernel="linear"),
    case("subset", "clinic", SMALL, subset="visits < 3"),
    case("repeated-rows", "clinic", SMALL, subset=[*range(120, 20, -1), *range(30, 60)]),
    case("constant", with_constant, "ill ~ age + batch + site + dose.mg"),
    case("unused-level", with_unused_level, "ill ~ site + age"),
    case("unused-level-interaction", with_unused_level, "ill ~ site * age"),
    case("quoted-factor", with_quoted_factor, "ill ~ age + `home town` + `blood sugar`"),
    case("ties-linear", ties, "y ~ .", kernel="linear"),
    case("ties-radial", ties, "y ~ .", cost=10),
    case("flat", flat, "y ~ x", kernel="linear", cost=10),
    case("tiny", tiny, "y ~ x", cross=7),
    case("against-rest", "clinic", SMALL, multiclass="ovr", cost=2),
    case("laplace", "clinic", SMALL, kernel="laplace", gamma=0.5, class_weights={"grave": 2}),
    case("anova", "clinic", "ill ~ age + dose.mg + site", kernel="anova", gamma=0.7, degree=2),
    case("laplace-against-rest", "iris", "Species ~ .", kernel="laplace", multiclass="ovr"),
    case("birthwt", "MASS::birthwt", "low ~ age + lwt + factor(race) + smoke", cost=10),
    case("pima", "MASS::Pima.tr", "type ~ .", kernel="sigmoid", cost=100),
    case("vehicle", "mlbench::Vehicle", "Class ~ .", cost=100, cross=3),
    case("vehicle-polynomial", "mlbench::Vehicle", "Class ~ .", kernel="polynomial", cost=10),
    case("vowel", "mlbench::Vowel", "Class ~ ."),
    case("orange-juice", "ISLR::OJ", "Purchase ~ .", kernel="linear"),
    case("default", "ISLR::Default", "default ~ .", subset="income > 30000"),
]
