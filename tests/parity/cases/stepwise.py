from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import discrim
from discrim.errors import collected_warnings
from tests.datasets import dataset
from tests.parity.case import Case


@dataclass(frozen=True)
class Selection(Case):
    """`search` holds the arguments of `stepwise`."""

    search: dict = field(default_factory=dict)

    def result(self):
        with collected_warnings():
            return discrim.stepwise(super().result(), **self.search)


def clinic():
    """Fewer rows, and columns that are aliased, constant, an offset and counts."""
    frame = dataset("clinic").iloc[:130].rename(columns={"blood sugar": "sugar"})
    good = np.minimum(frame["visits"], frame["stage"].cat.codes + frame["smoker"])
    extra = {"months": 12 * frame["age"] + 6, "unit": 1.0, "good": good, "bad": 4 - good}
    return frame.assign(**extra)


def wide():
    rng = discrim.RRandom(3)
    x = pd.DataFrame(rng.rnorm(24 * 60).reshape(24, 60)).add_prefix("x")
    return x.assign(y=np.repeat(["a", "b", "c"], [10, 8, 6]))


def case(name, data, formula, method, options=None, **search):
    return Selection(name, data, formula, {"method": method, **(options or {})}, search=search)


TERMS = "age + dose.mg + sugar + site + size + smoker"
STAGE, ILL = f"stage ~ {TERMS}", f"ill ~ {TERMS}"
VISITS, FIRTH = {"weights": "visits"}, {"firth": True}
BOUNDS = {"lower": "~ smoker", "upper": "~ .^2 + I(sugar^2)"}
BIRTH = "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv"

CASES = [
    case("lda", clinic, STAGE, "lda"),
    case("lda backward", clinic, f"stage ~ ({TERMS})^2", "lda", direction="backward"),
    case("lda by p", clinic, STAGE, "lda", VISITS, scope=BOUNDS, p_enter=0.15, p_remove=0.15),
    case("lda aliased", clinic, f"{STAGE} + months + unit", "lda", f_enter=0.5, steps=5),
    case(
        "lda subset",
        clinic,
        "stage ~ poly(dose.mg, 2) + site",
        "lda",
        {"subset": "age > 45"},
        p_enter=0.5,
    ),
    case("lda nothing", clinic, ILL, "lda", f_enter=500),
    case("lda wide", wide, "y ~ .", "lda", f_enter=2, steps=8),
    case("qda forward", clinic, ILL, "qda", direction="forward"),
    case("logit", clinic, ILL, "logit"),
    case("logit scope", clinic, ILL, "logit", VISITS, scope=BOUNDS),
    case("logit bic", clinic, "ill ~ 1", "logit", scope=f"~ {TERMS}", criterion="bic"),
    case("logit aliased", clinic, f"{ILL} + months + unit", "logit"),
    case("logit counts", clinic, f"cbind(good, bad) ~ {TERMS} + offset(sugar / 9)", "logit"),
    case("logit zero weights", clinic, ILL, "logit", {"weights": "good"}, k=3),
    case("logit cloglog", clinic, ILL, "logit", {"link": "cloglog", "reference": "Yes"}, k=1),
    case("logit recoded", clinic, "ill ~ site + size + dose.mg - 1", "logit", k=4),
    case("logit firth", clinic, "ill ~ dose.mg + sugar + site + smoker", "logit", FIRTH),
    case("multinomial", clinic, "stage ~ site", "logit", VISITS, scope=f"~ {TERMS}"),
    case("multinomial bic", clinic, STAGE, "logit", criterion="bic"),
    case("multinomial aliased", clinic, "stage ~ sugar + I(2 * sugar) + smoker + size", "logit"),
    case("multinomial firth", clinic, "stage ~ sugar + smoker + visits", "logit", FIRTH),
    case("lda fgl", "MASS::fgl", "type ~ .", "lda"),
    case("lda Vehicle", "mlbench::Vehicle", "Class ~ .", "lda"),
    case("logit Pima", "MASS::Pima.tr2", "type ~ .", "logit", direction="both"),
    case(
        "logit contrasts",
        "MASS::birthwt",
        BIRTH,
        "logit",
        {"contrasts": {"factor(race)": "contr.sum"}},
    ),
]
