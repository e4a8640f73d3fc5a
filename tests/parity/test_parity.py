"""Every case against R's recorded answers, and against a running R. Select with -k GROUP."""

import pytest

from discrim.compat import verify
from discrim.compat.checks import AGREES
from discrim.compat.verification import compared
from tests.parity.case import cases, groups
from tests.parity.record import recorded_answers

ALL = [pytest.param(g, case, id=f"{g}-{case.name}") for g in groups() for case in cases(g)]


@pytest.mark.parametrize(("group", "case"), [each for each in ALL if each.values[1].recorded])
def test_recorded(group, case):
    answers, versions = recorded_answers(group, case)
    report = compared(case.result(), answers, versions)
    assert report.passed, str(report)
    # A quantity that was compared when R's answers were recorded must still be compared.
    assert set(report.table.index[report.table["verdict"] == AGREES]) == set(answers), str(report)


@pytest.mark.live
@pytest.mark.parametrize(("group", "case"), ALL)
def test_live(group, case):
    report = verify(case.result())
    assert report.passed, str(report)


def test_case_names_are_distinct():
    assert len({each.id for each in ALL}) == len(ALL)
