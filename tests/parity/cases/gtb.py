"""Boosting: both losses, each kind of predictor, and every option."""

import numpy as np
import pandas as pd

import discrim
from tests.datasets import dataset
from tests.parity.case import Case

CLINIC = "age + dose.mg + `blood sugar` + site + size + smoker"
ILL, STAGE = f"ill ~ {CLINIC}", f"stage ~ {CLINIC}"


def shops(n=240):
    """A factor with many levels, most of them rare, and gaps that carry information."""
    rng = discrim.RRandom(7)
    shop = np.floor(40 * rng.runif(n) ** 2).astype(int)
    spend = np.round(rng.rnorm(n), 1)
    score = np.sin(shop) + spend + rng.rnorm(n)
    frame = pd.DataFrame(
        {
            "kind": np.array(["a", "b", "c"])[np.searchsorted([-0.5, 0.9], score)],
            "shop": pd.Categorical([f"s{code:02}" for code in shop]),
            "spend": np.where(rng.runif(n) < 0.15 + 0.3 * (score > 1), np.nan, spend),
            "w": np.round(0.2 + 2 * rng.runif(n), 2),
        }
    )
    frame.loc[rng.runif(n) < 0.15, "shop"] = None
    return frame


def some_weights_zero():
    return dataset("clinic").assign(visits=lambda frame: frame["visits"] - 1)


def response_gaps():
    frame = dataset("clinic")
    frame.loc[[0, 17, 90], "stage"] = None
    frame.loc[[5, 60], "visits"] = np.nan
    return frame


def case(name, data, formula, **options):
    return Case(name, data, formula, {"method": "gtb", "n_trees": 40, **options})


CASES = [
    Case("iris defaults", "iris", "Species ~ .", {"method": "gtb"}),
    case("iris deep", "iris", "Species ~ .", interaction_depth=49, n_minobsinnode=2),
    case("iris one predictor", "iris", "Species ~ Petal.Width"),
    case("iris cv", "iris", "Species ~ .", cv_folds=3, interaction_depth=2),
    case("wine no bagging", "wine", "cultivar ~ .", bag_fraction=1, interaction_depth=3),
    case("penguins", "penguins", "species ~ .", interaction_depth=3, n_trees=25),
    case("penguins response gaps", "penguins", "sex ~ .", interaction_depth=2),
    case("glass", "glass", "type ~ .", interaction_depth=4, shrinkage=0.05, n_trees=25),
    case("sonar", "sonar", "Class ~ .", interaction_depth=4, n_trees=60, seed=-5),
    case("clinic two classes", "clinic", ILL, interaction_depth=3),
    case("clinic three classes", "clinic", STAGE, interaction_depth=3, n_minobsinnode=3),
    case("clinic weights", "clinic", ILL, weights="visits", interaction_depth=2),
    case("clinic zero weights", some_weights_zero, ILL, weights="visits", interaction_depth=2),
    case("clinic gaps in weights", response_gaps, STAGE, weights="visits", subset="dose.mg > 0.6"),
    case("clinic validation", "clinic", ILL, train_fraction=0.75, bag_fraction=0.7),
    case("clinic three validation", "clinic", STAGE, train_fraction=0.8, interaction_depth=2),
    case("clinic cv", "clinic", ILL, cv_folds=4, interaction_depth=2),
    case("clinic cv stratified", "clinic", ILL, cv_folds=3, class_stratify_cv=True),
    case("clinic cv unstratified", "clinic", STAGE, cv_folds=3, class_stratify_cv=False),
    case("clinic cv validation", "clinic", STAGE, cv_folds=3, train_fraction=0.8),
    case("clinic cv weights", "clinic", STAGE, cv_folds=3, weights="visits"),
    case("clinic factors only", "clinic", "ill ~ site + smoker + size", interaction_depth=5),
    case("clinic removed", "clinic", "ill ~ . - stage - visits", subset=list(range(170, 20, -1))),
    case(
        "clinic expressions",
        "clinic",
        "I(dose.mg > 1.2) ~ factor(visits) + scale(age) + I(age > 60) + log(`blood sugar`) + stage",
        interaction_depth=2,
    ),
    case("many levels", shops, "kind ~ shop + spend", interaction_depth=6, n_minobsinnode=4),
    case("many levels weights", shops, "kind ~ .", weights="w", interaction_depth=4),
    case("Pima", "MASS::Pima.tr2", "type ~ .", interaction_depth=3, n_trees=1000),
    case("birthwt", "MASS::birthwt", "low ~ . - bwt", interaction_depth=4, n_trees=500),
    case("Soybean", "mlbench::Soybean", "Class ~ .", interaction_depth=2, shrinkage=0.02),
]
