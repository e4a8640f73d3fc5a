"""The canonical tables against R, on the data that the methods' own parity cases leave out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim.compat import canonical
from discrim.compat.checks import AGREES, DIFFERS, judge
from discrim.compat.session import run_r
from discrim.compat.setup import Setup
from discrim.errors import collected_warnings
from tests.datasets import dataset

pytestmark = pytest.mark.live

LAST_OF_AXES, LAST_OF_TESTS, LAST_OF_ALL = "between structure", "pairwise p", "Box's M p"


def clinic():
    frame = dataset("clinic")
    return frame.assign(
        twice=2 * frame.age - frame.visits,
        flat=3.0,
        tiny=frame["dose.mg"] * 1e-6,
        far=frame["blood sugar"] + 1e9,
        part=frame.visits / 2.5,
        some=frame.visits - 1,
        wins=(frame.age // 10) % 3,
        share=(frame.age // 10) % 3 / 4,
        four=4,
        lone=np.where(frame.index == 0, "alone", frame.ill),
    )


def wide():
    values = np.random.default_rng(1).normal(size=(17, 40))
    return pd.DataFrame(values).add_prefix("x").assign(y=np.repeat(list("abc"), [8, 5, 4]))


def barely_of_full_rank():
    """The gap between the columns is kept or dropped according to the divisor of their spread."""
    x = np.array([1.0, -1, 2, -2, 3, -3, 0.5, -0.5])
    gap = 1.1e-4 * np.array([3.0, -3, -2, 2, 1, -1, 3, -3]) + [0, 0, 1e-4, 1e-4, 0, 0, 0, 0]
    a = x + np.repeat([0, 1, 3, 2], 2)
    return pd.DataFrame({"a": a, "b": a + gap, "y": np.repeat(list("klmn"), 2)})


def fitted(formula, data=clinic, **options):
    with collected_warnings():
        return discrim.discriminate(formula, data(), seed=1, **options)


def verdicts(fit):
    setup = Setup(fit._analysis, fit._training)
    proof = setup.proof() + canonical.proof(fit, setup)
    script = "\n".join([*(f"library({name})" for name in proof.packages), *proof.lines])
    answers = run_r(script, *(check.r for check in proof.checks), data=setup.columns)
    return {
        check.quantity.removeprefix("canonical: "): judge(check, check.ours(), answer)
        for check, answer in zip(proof.checks, answers, strict=True)
    }


@pytest.mark.parametrize(
    ("formula", "options", "reached"),
    [
        ("stage ~ age + dose.mg + `blood sugar` + site + size + smoker", {}, LAST_OF_ALL),
        ("stage ~ age", {}, LAST_OF_ALL),
        ("ill ~ age", {"subset": "visits > 1"}, LAST_OF_ALL),
        ("ill ~ age * site + poly(dose.mg, 2)", {"contrasts": {"site": "contr.sum"}}, LAST_OF_ALL),
        ("stage ~ age + site - 1", {}, LAST_OF_ALL),
        ("stage ~ age + visits + twice + flat", {}, LAST_OF_ALL),
        ("stage ~ age + site", {"subset": "site == 'north'"}, LAST_OF_ALL),
        ("stage ~ age + tiny + far", {}, LAST_OF_ALL),
        ("stage ~ age + site", {"weights": "some"}, LAST_OF_ALL),
        ("stage ~ age + site + flat", {"weights": "part"}, "coefficients"),
        ("ill ~ age", {"weights": "part"}, "coefficients"),
        ("lone ~ age + dose.mg", {}, LAST_OF_TESTS),
        ("type ~ .", {"data": lambda: dataset("glass"), "prior": "equal"}, LAST_OF_TESTS),
        ("Class ~ .", {"data": lambda: dataset("sonar")}, LAST_OF_ALL),
        ("y ~ .", {"data": wide}, LAST_OF_AXES),
        ("y ~ .", {"data": barely_of_full_rank}, LAST_OF_TESTS),
        ("cbind(wins, visits) ~ dose.mg + site", {"method": "logit"}, LAST_OF_ALL),
        ("cbind(wins, 2) ~ dose.mg", {"method": "logit", "weights": "visits"}, LAST_OF_ALL),
        ("share ~ dose.mg + site", {"method": "logit", "weights": "four"}, LAST_OF_ALL),
        ("ill ~ age + site + offset(part)", {"method": "logit"}, LAST_OF_ALL),
        ("stage ~ age + site", {"method": "svm", "subset": "site != 'north'"}, LAST_OF_ALL),
        ("ill ~ age + site + size", {"method": "gtb", "weights": "part"}, LAST_OF_ALL),
    ],
)
def test_tables_agree_with_r(formula, options, reached):
    found = verdicts(fitted(formula, **options))
    assert reached in found
    assert {name: row for name, row in found.items() if row.verdict != AGREES} == {}


def test_a_tampered_analysis_fails():
    fit = fitted("stage ~ age + dose.mg + site")
    scatter = fit.canonical._scatter
    fit.canonical._scatter = replace(scatter, root=scatter.root * (1 + 1e-7))
    failed = {name for name, row in verdicts(fit).items() if row.verdict == DIFFERS}
    assert {"coefficients", "eigenvalues", "tests", "MANOVA", "distances", "univariate"} <= failed
