"""A slice of the hunt, and the analyses that once disagreed with R."""

import pytest

from tests.parity.hunt import attempt, hunt

pytestmark = pytest.mark.live

ONCE_FAULTY = {
    "a Newton step overshoots for a class of one row": 3526,
    "a singular information matrix invites endless small steps": 76,
    "a column that is constant but for rounding": 401320,
    "a variance lost to rounding under separation": 601147,
    "a robust QDA of no terms": 501629,
    "multinomial with an aliased column and an empty level": 502427,
    "RDA without shrinkage on an ill-conditioned class": 100378,
    "multinomial with an empty level": 2094,
    "multinomial with a column aliased by rounding": 2704,
    "R runs away under separation": 200416,
    "brglm2 runs away": 2986,
    "a smaller model runs away in drop1": 201846,
    "a profile beyond glm's cap": 3700,
    "leave-one-out with collinear columns": 3222,
    "MASS's predictive densities underflow": 100290,
    "trimming leaves collinear columns": 2580,
    "MASS drops a weak axis": 201617,
    "MASS's predict forgets contrasts": 202070,
    "a split lacks a level": 2775,
    "poly in e1071's tune": 100845,
    "the Laplace kernel far from zero": 100949,
    "scale of a constant": 3475,
}


@pytest.mark.parametrize("number", ONCE_FAULTY.values(), ids=ONCE_FAULTY)
def test_an_analysis_that_was_once_at_fault(number):
    outcome = attempt(number)
    assert (outcome.refusal, outcome.fault) == ("", "")
    assert outcome.report.passed


@pytest.mark.parametrize("first", [0, 100, 200])
def test_random_analyses_agree_with_r(first):
    tally = hunt(50, first)
    assert not tally.faults.total(), str(tally)
    assert tally.unproved.total() <= 2, str(tally)
