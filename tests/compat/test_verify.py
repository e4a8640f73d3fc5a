import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim.compat import RError, RUnavailableError, Verification, to_r, verify
from discrim.compat.checks import Check, Judgement, judge
from discrim.compat.session import RValue, r_versions, run_r
from discrim.methods.registry import METHODS
from tests.datasets import dataset

each_method = pytest.mark.parametrize("method", list(METHODS))


def verdict(ours, theirs, names=((),), **how):
    check = Check("q", "", lambda: ours, 1e-9, **how)
    return judge(check, ours, RValue(np.array(theirs), names)).verdict


def test_judging():
    assert verdict([1.0, np.nan], [1 + 1e-10, np.nan]) == "ok"
    assert verdict([1.0, 2.0], [1 + 1e-8, 2.0]) == "FAILED"
    assert verdict([1.0, np.nan], [1.0, 2.0]) == verdict([1.0, 2.0], [1.0, np.nan]) == "FAILED"
    assert verdict([1.0], [1.0, 1.0]) == verdict(np.ones((2, 3)), np.ones((3, 2))) == "FAILED"
    assert verdict([[1.0, -2.0]], [[1.0, 2.0]]) == "FAILED"
    assert verdict([[1.0, -2.0]], [[1.0, 2.0]], either_sign=True) == "ok"
    assert (verdict(1, [2.0], at_most=True), verdict(3, [2.0], at_most=True)) == ("ok", "FAILED")
    labels = np.array(["TRUE", None], dtype=object)
    assert (verdict([True, None], labels), verdict([False, None], labels)) == ("ok", "FAILED")


def test_printing_folds_only_the_canonical_tables_that_agree():
    judgements = {
        "means": Judgement(0.0, 1e-9, "ok", ""),
        "canonical: a": Judgement(1e-15, 1e-9, "ok", ""),
        "canonical: b": Judgement(2e-13, 1e-9, "ok", ""),
        "canonical: c": Judgement(0.5, 1e-9, "FAILED", ""),
    }
    report = Verification(judgements, {"R": "4.5"}, ())
    assert [" ".join(line.split()) for line in str(report).splitlines()[1:4]] == [
        "means 0 1e-09 ok",
        "canonical: c 5.0e-01 1e-09 FAILED",
        "canonical: worst of 2 2.0e-13 1e-09 ok",
    ]
    assert len(report.table) == 4


def test_judging_names():
    ours, check = pd.Series({"a": 1.0}), Check("q", "", lambda: None, names=(0,))
    assert judge(check, ours, RValue(np.ones(1), [["a"]])).verdict == "ok"
    assert judge(check, ours, RValue(np.ones(1), [["b"]])).verdict == "FAILED"


@pytest.mark.live
@each_method
def test_a_tampered_fit_fails(method):
    clinic = dataset("clinic")
    fit = discrim.discriminate("ill ~ age + dose.mg", clinic, method, seed=1)
    assert verify(fit).passed
    # The estimates of slightly different data, passed off as those of the real data.
    clinic.loc[:9, "age"] += 3
    other = discrim.discriminate("ill ~ age + dose.mg", clinic, method, seed=1)
    report = verify(other.noting(_analysis=fit._analysis))
    assert not report.passed
    assert "DOES NOT agree with R 4." in str(report)


@pytest.mark.live
@each_method
def test_the_script_runs_as_printed_on_a_csv_file(method, tmp_path):
    clinic = dataset("clinic").drop(columns="stage")
    fit = discrim.discriminate("ill ~ . - size", clinic, method, subset="visits < 3", seed=1)
    clinic.to_csv(tmp_path / "clinic.csv", index=False, na_rep="NA")
    read = f'data <- read.csv("{tmp_path}/clinic.csv", check.names = FALSE)'
    flags = "data$smoker <- as.logical(data$smoker)"
    [rows] = run_r("\n".join([read, flags, to_r(fit)]), "rows")
    assert rows.values.tolist() == (np.flatnonzero(clinic["visits"] < 3) + 1).tolist()


@pytest.mark.live
def test_a_crash_in_r_is_an_error_and_the_next_call_works():
    with pytest.raises(RError, match="crashed"):
        run_r("tools::pskill(Sys.getpid(), tools::SIGKILL)")
    assert run_r("", "1 + 1")[0].values.tolist() == [2]


@pytest.mark.live
def test_a_missing_r_package_is_named():
    with pytest.raises(RUnavailableError, match=r'install\.packages\(c\("absent"\)\)'):
        r_versions(["absent"])


def test_without_r_or_rpy2_verify_says_what_to_install():
    script = (
        "import sys, discrim; sys.modules['rpy2'] = None; discrim.compat.verify("
        "discrim.discriminate('Species ~ .', discrim.data.load('iris')))"
    )
    run = subprocess.run([sys.executable, "-c", script], env={"PATH": ""}, capture_output=True)
    assert b"Install R with" in run.stderr
    assert b"pip install rpy2" in run.stderr
