import errno
import io
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim.cli import main
from discrim.cli.arguments import READING, read_value
from discrim.cli.terminal import naming_flags
from discrim.frames.files import options_for
from discrim.methods.registry import METHODS
from tests.datasets import dataset

IRIS = "'Species ~ .' iris"
CLINIC = "'ill ~ age + site' clinic.csv"
COMMAND = [sys.executable, "-m", "discrim"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, pipes or signals")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def clinic(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset("clinic").to_csv("clinic.csv", index=False)
    return dataset("clinic").set_axis(range(1, 181))


@pytest.fixture
def run(capsys):
    return lambda line: Outcome(main(shlex.split(line)), *capsys.readouterr())


@pytest.fixture
def refusal(run):
    """The message of a mistake, which is one line and leaves every file as it was."""

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def refusal(line, early=True):
        before = files()
        status, out, err = run(line)
        assert (status, err.count("\n")) == (2, 1), err
        assert err.startswith("discrim: error: ")
        assert files() == before
        assert not (early and out)
        return err

    return refusal


def test_each_summary_is_printed_in_turn(run, clinic):
    fits = [discrim.discriminate("ill ~ age + site", clinic, m, seed=3) for m in METHODS]
    expected = "\n".join(f"{fit.summary()}\n" for fit in fits)
    assert run(f"{CLINIC} --method {' '.join(METHODS)} --seed 3")[:2] == (0, expected)


def test_flags_reach_the_fit(run, clinic):
    arguments = {"subset": "age > 45", "weights": "visits", "prior": [0.3, 0.7]}
    fit = discrim.discriminate("ill ~ age + site", clinic, **arguments)
    line = f"{CLINIC} --subset 'age > 45' --weights visits --full -o prior="
    assert run(line + "0.3,0.7").out == f"{fit.summary(full=True)}\n"
    assert run(line + """'{"Yes": 0.7, "no": 0.3}'""").out == f"{fit.summary(full=True)}\n"


def test_options_go_to_the_methods_that_have_them(run, clinic):
    given = {"lda": {}, "rda": {"gamma": 0.5}, "svm": {"gamma": 2, "cost": 5}}
    fits = [discrim.discriminate("ill ~ age + site", clinic, m, **given[m]) for m in given]
    printed = run(f"{CLINIC} --method lda rda svm -o svm:gamma=2 -o gamma=.5 -o cost=5").out
    assert printed == "\n".join(f"{fit.summary()}\n" for fit in fits)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("10", 10),
        ("1e-3", 0.001),
        ("TRUE", True),
        ("NULL", None),
        ("true, False", [True, False]),
        ("plug-in", "plug-in"),
        ('"007"', "007"),
        ("[[0, 1], [5, 0]]", [[0, 1], [5, 0]]),
        ("1+1", "1+1"),
        ("print('mark')", "print('mark')"),
    ],
)
def test_values_are_data(text, value):
    assert repr(read_value(text)) == repr(value)


def test_a_file_comes_before_a_bundled_set_but_a_folder_does_not(run):
    Path("wine").mkdir()
    assert "178 rows" in run("'cultivar ~ .' wine").out
    dataset("iris").head(100).to_csv("iris", index=False)
    assert "100 rows" in run(IRIS).out


def test_cross_validation(run):
    assert "Error rate: 0.0200" in run(f"{IRIS} --cross-validate --folds loo").out
    fit = discrim.discriminate("ill ~ age + site", dataset("clinic"))
    expected = discrim.cross_validate(fit, folds=5, seed=1).summary()
    assert run(f"{CLINIC} --cross-validate --folds 5").out.endswith(f"{expected}\n")


def test_comparison(run, clinic):
    methods = {"lda": "lda", "svm": {"method": "svm", "cost": 2}}
    expected = discrim.compare("ill ~ age + site", clinic, methods, folds=3, seed=1).summary()
    line = f"{CLINIC} --compare --method lda svm -o cost=2 --folds 3 --seed 1 --report c.md"
    seconds = re.compile(r" +\d+\.\d\d$", re.M)
    assert seconds.sub("", run(line).out) == seconds.sub("", f"{expected}\n")
    assert Path("c.md").read_text("utf-8").startswith("# Comparison")


def test_predictions_have_a_row_for_each_row_of_the_file(run, clinic):
    assert run(f"{CLINIC} --subset 'age > 50' --predictions p.csv").status == 0
    fit = discrim.discriminate("ill ~ age + site", clinic, subset="age > 50")
    written = pd.read_csv("p.csv")
    assert list(written) == ["row", "predicted", "p_no", "p_Yes"]
    assert list(written["row"]) == list(range(1, 181))
    assert list(written.index[written["predicted"].isna()]) == [3, 8, 40, 77, 121, 150]
    assert list(written["predicted"].dropna()) == list(fit.predict(clinic).dropna())
    np.testing.assert_array_equal(written.iloc[:, 2:], fit.predict_proba(clinic))


def test_predictions_of_several_methods_for_another_file_go_down_a_pipe(run):
    Path("new.csv").write_text('"","site","age"\n"Ann","north",30\n"Bo","South",90\n')
    status, out, err = run(f"{CLINIC} --method lda logit --newdata new.csv --predictions -")
    written = pd.read_csv(io.StringIO(out), index_col="row")
    assert written["lda_predicted"].to_dict() == {"Ann": "no", "Bo": "Yes"}
    assert list(written)[3:] == ["logit_predicted", "logit_p_no", "logit_p_Yes"]
    assert (status, err.count("Formula:")) == (0, 2)


def test_new_data_with_classes_is_a_test_set(run, clinic):
    with pd.ExcelWriter("both.xlsx") as book:
        clinic[:120].to_excel(book, sheet_name="train", index=False)
        clinic[120:].to_excel(book, sheet_name="test", index=False)
    out = run("'ill ~ age' both.xlsx --sheet train --newdata both.xlsx --new-sheet test").out
    confusion = discrim.discriminate("ill ~ age", clinic[:120]).confusion(clinic[120:])
    rows = re.findall(r"^(?:no|Yes) +(\d+) +(\d+)\b(?!\.)", out.partition("Test of lda")[2], re.M)
    assert np.array(rows[:2], dtype=int).tolist() == confusion.table.to_numpy().tolist()


def test_a_placeholder_for_the_class_does_not_stop_predictions(run, clinic):
    clinic.assign(ill="?").to_csv("new.csv", index=False)
    status, _, err = run(f"{CLINIC} --newdata new.csv --predictions p.tsv")
    assert (status, len(pd.read_csv("p.tsv", sep="\t"))) == (0, 180)
    assert err.startswith("discrim: warning: No error rate")


def test_reading_flags_hold_for_new_data_of_another_format(run, clinic):
    clinic.fillna({"age": -99}).to_excel("new.xlsx", index=False)
    clinic.to_csv("old.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    flags = "--encoding cp1252 --sep ';' --na-strings -99 NA"
    run(f"'ill ~ age + site' old.csv {flags} --newdata new.xlsx --predictions a.csv")
    run(f"{CLINIC} --predictions b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize(
    ("name", "title"), [("r.html", "<h1>"), ("r.md", "\n# "), ("r.TEX", "\\section*")]
)
def test_one_report_holds_every_method(run, name, title):
    assert run(f"{CLINIC} --method lda logit --report {name}").status == 0
    report = "\n" + Path(name).read_text("utf-8")
    assert report.count(title) == 2
    assert report.count("<!DOCTYPE") == name.endswith("html")


def test_the_r_script(run):
    run(f"{IRIS} --r-script fit.R")
    fit = discrim.discriminate("Species ~ .", dataset("iris"))
    assert Path("fit.R").read_text("utf-8") == discrim.compat.to_r(fit)


@pytest.mark.live
def test_verify_sets_the_exit_status(run, monkeypatch):
    status, out, _ = run(f"{CLINIC} --verify")
    assert (status, "Agrees with R" in out) == (0, True)
    lda = discrim.methods.lda.LdaFit
    monkeypatch.setattr(lda, "svd", property(lambda fit, svd=lda.svd: 1.001 * svd.fget(fit)))
    status, out, _ = run(f"{CLINIC} --verify")
    assert (status, "DOES NOT agree" in out) == (1, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "FORMULA, DATA"),
        (f"--method lda {IRIS}", "They come first"),
        ("Species ~ . iris", "in quotes"),
        ("iris 'Species ~ .'", "~"),
        ("'Species ~ .' irs", "Did you mean 'iris'"),
        ("'Species ~ .' iris.csv", "no file 'iris.csv'. For the bundled set, write iris."),
        ("'Species ~ .' .", "no file '.'"),
        ("'Species ~ lgo(Sepal.Width) + 1' iris", "At: Species ~ >>>lgo"),
        ("'Species ~ Sepal.width' iris", "Did you mean 'Sepal.Width'"),
        ("'Species ~ `a\nb`' iris", "no column"),
        (f"{IRIS} --subset 'Sepal.Width >'", ">>>"),
        (f"{IRIS} --method lad", "method cannot be 'lad'"),
        (f"{IRIS} --metod lda", "Did you mean '--method'"),
        (f"{IRIS} --cost 10", "--option NAME=VALUE"),
        (f"{IRIS} --seed x", "--seed"),
        (f"{IRIS} --method lda svm -o C=1", "Did you mean 'cost'"),
        (f"{IRIS} --method lda svm -o cost=-1", "cost must be"),
        (f"{IRIS} -o svm:cost=1", "the methods are 'lda'"),
        (f"{IRIS} -o prior", "NAME=VALUE"),
        (f"{IRIS} -o 'prior={{a'", "not JSON"),
        (f"{IRIS} --folds 5", "--folds needs"),
        (f"{IRIS} --compare --verify", "--verify does not go with --compare"),
        (f"{IRIS} --sep ';'", "--sep does not apply to 'iris'"),
        (f"{IRIS} --new-sep ';'", "needs --newdata"),
        (f"{CLINIC} --sheet a", "--sheet does not apply"),
        (f"{CLINIC} --encoding nonesuch", "nonesuch"),
        (f"{CLINIC} --na-action fail", "--na-action omit"),
        (f"{CLINIC} --report r.pdf", ".html or .md or .tex"),
        (f"{CLINIC} --predictions p.xlsx", ".csv or .tsv"),
        (f"{CLINIC} --predictions absent/p.csv", "No such file or directory"),
        (f"{CLINIC} --predictions clinic.csv/p.csv", "Cannot write"),
        (f"{CLINIC} --predictions .", "a folder"),
        (f"{CLINIC} --predictions ./clinic.csv", "same file as DATA"),
        (f"{IRIS} --newdata clinic.csv --predictions clinic.csv", "same file as --newdata"),
        (f"{CLINIC} --predictions out --r-script ./out", "same file as --predictions"),
        (f"{CLINIC} --predictions - --r-script -", "same file as --predictions"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(refusal, line, message):
    assert message in refusal(line)


def test_a_late_mistake_writes_nothing(refusal):
    Path("new.csv").write_text("age,site\n50,west\n")
    Path("r.md").write_text("the old report")
    line = f"{CLINIC} --report r.md --newdata new.csv"
    assert "'west'" in refusal(f"{line} --predictions p.csv", early=False)
    assert "--predictions FILE" in refusal(line, early=False)


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_the_input_is_the_input(refusal, link):
    link("clinic.csv", "other.csv")
    assert "same file as DATA" in refusal(f"{CLINIC} --predictions other.csv")


def test_a_folder_that_cannot_be_written_to(refusal, monkeypatch):
    def denied(**_):  # permissions would not stop a test that runs as root
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr("tempfile.TemporaryFile", denied)
    assert "Permission denied" in refusal(f"{CLINIC} --report r.md")


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("y,x\nÖ,1\nÖ,2\nb,3\nb,5\n".encode("cp1252"), "--encoding cp1252"),
        (b"y;x\na;1.234\na;2.345\nb;3.456\nb;5.678\n", "--dec '.'"),
        (b"a,1\na,2\nb,3\nb,5\n", "--header no"),
    ],
)
def test_the_flag_that_a_message_names_settles_it(run, refusal, content, advice):
    Path("odd.csv").write_bytes(content)
    formula = "'V1 ~ .'" if "header" in advice else "'y ~ .'"
    assert advice in refusal(f"{formula} odd.csv")
    assert advice.replace("--", "--new-") in refusal(f"{CLINIC} --newdata odd.csv")
    assert run(f"{formula} odd.csv {advice}").status == 0


def test_every_option_of_read_has_a_flag():
    names = {name for end in ("csv", "xlsx", "rds", "sav") for name in options_for(f"a.{end}")}
    assert names == set(READING)


def test_the_users_own_text_is_not_turned_into_flags():
    message = "Firth's column 'dec=3' is odd. Use discrim.read(path, sheet='my data') or skip=."
    assert (
        naming_flags(message) == "Firth's column 'dec=3' is odd. Use --sheet 'my data' or --skip."
    )


def test_a_warning_is_one_plain_line_however_many_methods_give_it(run, clinic):
    clinic.assign(site=clinic["site"].replace("South", "North")).to_csv("clinic.csv", index=False)
    status, _, err = run(f"{CLINIC} --method lda logit")
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("discrim: warning: 'site' has labels that differ only in case")


def test_help_names_everything_and_loads_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "discrim", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "numpy" not in done.stderr
    assert all(name in done.stdout for name in (*METHODS, *discrim.data.catalogue().index))


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"discrim {discrim.__version__}\n"


def test_a_terminal_without_the_letter(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(shlex.split(CLINIC)) == 0
    assert rb"site\xd6stra" in sys.stdout.buffer.getvalue()


@posix
@pytest.mark.parametrize(("more", "status"), [("", 141), ("--predictions p.csv", 0)])
def test_a_closed_pipe_is_quiet_and_loses_no_file(more, status):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = COMMAND + shlex.split(f"{CLINIC} {more}")
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr, Path("p.csv").exists()) == (status, b"", bool(more))


@posix
def test_ctrl_c_is_quiet_and_writes_nothing():
    os.mkfifo("slow.csv")
    child = subprocess.Popen(
        [*COMMAND, "y ~ .", "slow.csv", "--report", "r.md"],
        stderr=subprocess.PIPE,
        # A test run in the background may have inherited an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("slow.csv", "w"):  # this returns once the command is reading
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=60)[1], child.returncode) == (b"", 130)
    assert sorted(os.listdir()) == ["clinic.csv", "slow.csv"]
