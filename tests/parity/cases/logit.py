import numpy as np
import pandas as pd

import discrim
from tests.datasets import dataset
from tests.parity.case import Case


def ward():
    return dataset("clinic").head(70).assign(share=lambda d: np.arange(70) % 3)


def doses():
    rng = discrim.RRandom(4)
    dose, n = np.tile([1.0, 2, 4, 8, 16, 32], 3), np.floor(5 + 20 * rng.runif(18))
    chance = 1 / (1 + np.exp(2.5 - 1.3 * np.log(dose) + 0.4 * rng.rnorm(18)))
    dead = np.round(n * chance)
    frame = {"dose": dose, "batch": np.repeat(list("abc"), 6), "n": n, "dead": dead}
    return pd.DataFrame(frame).assign(alive=n - dead, copies=np.arange(18) % 4)


def years():
    rng = discrim.RRandom(5)
    year = np.floor(1950 + 70 * rng.runif(80))
    near = rng.rnorm(80)
    y = rng.runif(80) < 1 / (1 + np.exp(((year - 1985) / 25) ** 2 - 1 - near))
    return pd.DataFrame({"y": y, "year": year, "a": near, "b": near + 1e-5 * rng.rnorm(80)})


def rare_level():
    frame = ward()
    frame.loc[frame.index[frame["ill"] == "no"][:2], "site"] = "west"
    return frame


def wide():
    x = discrim.RRandom(6).rnorm(12 * 20).reshape(12, 20)
    return pd.DataFrame(x).add_prefix("x").assign(y=list("ab") * 6)


def runaway():
    x, w = [0, 0, 0.001, 100, -1, -1], [50.0, 1, 50, 1, 5, 10]
    return pd.DataFrame({"x": x, "y": [0, 1, 0, 0, 0, 1], "w": w})


def case(name, data, formula, **options):
    return Case(name, data, formula, {"method": "logit", **options})


SOME = "ill ~ age + site + dose.mg"
COUNTS = "cbind(dead, alive) ~ log(dose) + batch"

CASES = [
    case("everything", "clinic", "ill ~ . - stage"),
    case("interactions", ward, "ill ~ age * smoker + poly(dose.mg, 2)"),
    case("no intercept", ward, "ill ~ 0 + site + age"),
    case("intercept only", ward, "ill ~ 1"),
    case("no coefficients", ward, "ill ~ 0"),
    case("contrasts", ward, "ill ~ site + size", contrasts={"site": "contr.sum"}),
    case("comparison as response", ward, "age > 55 ~ smoker + dose.mg", subset="visits < 3"),
    case("reference and threshold", ward, SOME, reference="Yes", threshold=0.7),
    case("probit", ward, SOME, link="probit"),
    case("cloglog", ward, SOME, link="cloglog"),
    case("cauchit", ward, "ill ~ age + dose.mg", link="cauchit"),
    case("weights", ward, SOME, weights="visits"),
    case("zero weights", ward, "ill ~ age + smoker", weights="share"),
    case("fractional weights", ward, "ill ~ age + smoker", weights="dose.mg"),
    case("offset", ward, "ill ~ age + offset(log(dose.mg))"),
    case("offset, probit", ward, "ill ~ 0 + age + offset(dose.mg / 2)", link="probit"),
    case("tight epsilon", ward, "ill ~ age", epsilon=1e-12),
    case("one iteration", ward, "ill ~ age", maxit=1),
    case("counts", doses, COUNTS),
    case("counts, cloglog", doses, COUNTS, link="cloglog"),
    case("counts with weights", doses, COUNTS, weights="copies"),
    case("counts reversed", doses, COUNTS, reference="success"),
    case("proportions", doses, "dead / n ~ log(dose)", weights="n"),
    case("aliased", ward, "ill ~ age + dose.mg + I(age - 2 * dose.mg) + smoker"),
    case("raw cubic", years, "y ~ year + I(year^2) + I(year^3)"),
    case("raw polynomial, aliased", years, "y ~ poly(year, 6, raw = TRUE)"),
    case("nearly collinear", years, "y ~ a + b"),
    case("far from zero", years, "y ~ I(a + 1e9)"),
    case("aliased by R for its distance", years, "y ~ I(year + 1e13)"),
    case("runaway", runaway, "y ~ x", weights="w"),
    case("complete separation", "iris", "Species == 'setosa' ~ Petal.Length + Sepal.Width"),
    case("rare level", rare_level, SOME),
    case("sonar", "sonar", "Class ~ ."),
    case("more columns than rows", wide, "y ~ ."),
    case("firth", rare_level, SOME, firth=True),
    case("firth, probit counts", doses, COUNTS, firth=True, link="probit"),
    case("firth, offset", ward, "ill ~ age + offset(log(dose.mg))", firth=True, link="cloglog"),
    case("multinomial", "clinic", "stage ~ age + site + smoker"),
    case("multinomial reference", ward, "stage ~ age * smoker", reference="grave"),
    case("multinomial weights", ward, "stage ~ dose.mg + smoker", weights="share"),
    case("multinomial, no intercept", ward, "stage ~ 0 + smoker + dose.mg"),
    case("multinomial aliased", ward, "stage ~ age + I(2 * age) + smoker"),
    case("multinomial far from zero", ward, "stage ~ I(age + 1e9) + I(dose.mg / 1e6)"),
    case("multinomial firth", ward, "stage ~ age + site", firth=True),
    case("iris", "iris", "Species ~ ."),
    case("penguins", "penguins", "species ~ ."),
    case("glass", "glass", "type ~ ."),
    case("birthwt", "MASS::birthwt", "low ~ age + lwt + factor(race) + smoke + ht + ui"),
    case("birthwt races", "MASS::birthwt", "race ~ age + lwt + smoke"),
    case("Pima", "MASS::Pima.tr", "type ~ ."),
    case("menarche", "MASS::menarche", "cbind(Menarche, Total - Menarche) ~ Age", link="probit"),
    case("housing", "MASS::housing", "Sat ~ Infl + Type + Cont", weights="Freq"),
    case("Default", "ISLR::Default", "default ~ ."),
]
