"""A Dask frame gives the fit of the same rows in memory, which other tests hold against R."""

import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim import DiscrimError, DiscrimWarning, SeparationWarning, discriminate
from discrim.compat import to_r, verify
from discrim.estimator import DiscrimClassifier
from tests.datasets import dataset

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

CUTS = (0, 0, 3, 4, 60, 60, 61, 130, 180)
SOME = "age + dose.mg + site"


@pytest.fixture(autouse=True)
def _one_thread_and_own_dtypes():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


@pytest.fixture
def clinic():
    """In order of class, so that `in_parts` gives partitions that lack classes and levels."""
    frame = dataset("clinic").sort_values("stage", kind="stable")
    frame = frame.assign(hits=frame["visits"] * frame["smoker"], misses=frame["age"] % 4)
    frame.loc[frame.index[3], "age"] = np.nan  # the whole of a partition
    return frame


def in_parts(frame, cuts=CUTS, each=lambda part: part):
    parts = [each(frame.iloc[a:b]) for a, b in pairwise(cuts)]
    meta = dd.utils.clear_known_categories(parts[-1].iloc[:0])
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=meta, verify_meta=False)


def assert_close(ours, expected):
    ours, expected = pd.DataFrame(ours), pd.DataFrame(expected)
    pd.testing.assert_frame_equal(ours, expected, rtol=1e-9, atol=1e-11, check_index_type=False)


def assert_same_fit(fit, expected):
    assert repr(fit) == repr(expected)
    for name in ("classes", "nobs", "n_dropped", "warnings", "iterations"):
        assert getattr(fit, name, None) == getattr(expected, name, None)
    for name in ("coef_table", "means", "scaling", "log_determinants", "structure_matrix"):
        if hasattr(expected, name):
            assert_close(getattr(fit, name), getattr(expected, name))
    assert_close(fit.confusion().table, expected.confusion().table)
    assert_close(fit.predict_proba().compute(), expected.predict_proba())


def both(formula, frame, method="lda", lazy=None, **options):
    lazy = in_parts(frame) if lazy is None else lazy
    return [discriminate(formula, data, method, **options) for data in (lazy, frame)]


@pytest.mark.parametrize(
    ("formula", "method", "options"),
    [
        ("stage ~ . - hits", "lda", {}),
        ("stage ~ . - ill", "lda", {"weights": "visits", "prior": "equal", "subset": "age > 47"}),
        (f"stage ~ {SOME}", "qda", {"weights": "visits", "estimator": "mle"}),
        (f"stage ~ {SOME}", "rda", {}),
        ("visits ~ age + size", "lda", {"contrasts": {"size": "contr.sum"}}),
        ("age > 60 ~ dose.mg + site", "lda", {"subset": "size > 'S' & site != 'South'"}),
        ("ill ~ log(dose.mg) * site + size + smoker", "logit", {}),
        (f"ill ~ {SOME} + offset(visits / 9)", "logit", {"link": "probit", "reference": "Yes"}),
        (f"ill ~ {SOME}", "logit", {"link": "cloglog", "weights": "misses"}),
        ("ill ~ age", "logit", {"firth": True}),
        (f"stage ~ {SOME}", "logit", {"reference": "mild"}),
        ("cbind(hits, misses) ~ dose.mg + site", "logit", {}),
        ("cbind(hits, misses) ~ dose.mg + site", "logit", {"weights": "visits"}),
        ("I(misses / 4) ~ dose.mg", "logit", {"weights": "visits"}),
        ("stage ~ relevel(factor(visits), '3') + as.numeric(factor(site))", "lda", {}),
        ("stage ~ factor(visits, labels = c('a', 'b', 'c')) + as.numeric(size)", "lda", {}),
        ("stage ~ cut(age, c(0, 50, 60, 99)) + poly(dose.mg, 2, raw = TRUE)", "lda", {}),
        ("stage ~ interaction(site, smoker) + ifelse(age > 70, 'old', 'Young')", "lda", {}),
    ],
)
def test_the_fit_is_that_of_the_rows_in_memory(clinic, formula, method, options):
    assert_same_fit(*both(formula, clinic, method, **options))


@pytest.mark.parametrize(
    ("response", "method"), [("stage", "lda"), ("stage", "qda"), ("ill", "logit")]
)
def test_the_full_summary_lacks_only_tables_of_single_rows(clinic, response, method):
    fit, expected = both(f"{response} ~ age + site", clinic, method, in_parts(clinic, (0, 90, 180)))
    ours, theirs = fit.summary(full=True).tables, expected.summary(full=True).tables
    assert set(theirs) - set(ours) == {"hosmer_lemeshow" if method == "logit" else "casewise"}
    for key, table in ours.items():
        assert_close(table, theirs[key])
    assert "<table" in fit.summary().to_html()


@pytest.mark.parametrize("method", ["lda", "qda"])
def test_leave_one_out(clinic, method):
    fits = both(f"stage ~ {SOME}", clinic, method, weights="visits")
    ours, expected = (fit.leave_one_out() for fit in fits)
    assert repr(ours) == repr(expected)
    assert_close(ours.posterior.compute(), expected.posterior)
    assert_close(ours.predicted.compute(), expected.predicted)


def test_long_partitions_are_built_in_pieces(clinic, monkeypatch):
    monkeypatch.setattr("discrim.methods.partitioned.reader._CELLS_A_PIECE", 1)
    assert_same_fit(*both("stage ~ age + site", clinic))


def test_categories_that_each_partition_found_for_itself(clinic):
    def categorized(frame):
        return frame.astype({"site": "category", "visits": "category", "ill": "category"})

    frame = clinic.sort_values(["site", "visits"], ascending=False)
    lazy = in_parts(frame, (0, 0, 20, 50, 120, 180), categorized)
    assert_same_fit(*both("ill ~ age + site + visits", categorized(frame), "logit", lazy))


def test_partitions_must_agree_on_an_order(clinic):
    def reordered(part):
        order = list("SML" if len(part) < 90 else "LSM")
        return part.assign(size=part["size"].cat.reorder_categories(order))

    with pytest.raises(DiscrimError, match="order of the categories of 'size'"):
        discriminate("stage ~ size", in_parts(clinic, (0, 60, 180), reordered))


def test_text_files_under_the_defaults_of_dask(clinic, tmp_path):
    dd.from_pandas(clinic, npartitions=3).to_csv(tmp_path / "*.csv", index=False)
    with dask.config.set({"scheduler": "threads", "dataframe.convert-string": True}):
        lazy = dd.read_csv(tmp_path / "*.csv", assume_missing=True)
        assert_same_fit(*both(f"ill ~ {SOME} + smoker", lazy.compute(), "logit", lazy))


def test_an_object_column_that_a_partition_wholly_lacks(clinic):
    frame = clinic.astype({"site": object, "smoker": object})
    frame.loc[frame.index[:3], ["site", "smoker"]] = None
    assert_same_fit(*both("stage ~ age + smoker + I(site == 'north')", frame))


def test_a_level_and_a_class_of_incomplete_rows_only_are_dropped(clinic):
    frame = clinic.assign(stage=clinic["stage"].astype(str))
    frame.loc[frame.index[3], ["site", "stage"]] = "moon", "gone"
    assert_same_fit(*both(f"stage ~ {SOME}", frame))


def test_separation_is_found_though_no_partition_shows_it(clinic):
    frame = clinic.assign(flag=(clinic["stage"] == "grave") & clinic["smoker"])
    with pytest.warns(SeparationWarning, match="Quasi-complete .* 'flag'") as raised:
        fit, expected = both("stage == 'grave' ~ dose.mg + flag", frame, "logit")
    assert len(raised) == 2
    assert (fit.separation, fit.iterations) == (expected.separation, expected.iterations)


def test_a_class_is_single_only_if_it_has_one_row_in_all(clinic):
    frame = clinic.assign(stage=clinic["stage"].astype(str))
    frame.loc[frame.index[[0, 100, 170]], "stage"] = ["pair", "pair", "one"]
    with pytest.warns(DiscrimWarning, match="Class 'one' of"):
        fit, expected = both("stage ~ dose.mg", frame)
    assert fit.warnings == expected.warnings


def test_many_labels_are_no_identifier_if_they_repeat(clinic):
    frame = clinic[["stage", "age"]].assign(ward=[f"w{at % 12}" for at in range(180)])
    assert_same_fit(*both("stage ~ .", frame))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (
            "stage ~ . - text - endless - void",
            {},
            "identifier: 17\\d different labels in 17\\d rows",
        ),
        ("stage ~ text", {}, "measurement stored as text"),
        ("stage ~ endless", {}, "'endless' is infinite in row"),
        ("stage ~ log(age - 50)", {}, "not a number"),
        ("stage ~ age", {"na_action": "fail"}, "'age' is missing in row"),
        ("stage ~ age + void", {}, "'void' is missing in every row"),
        ("stage ~ age", {"subset": "age > 500"}, "subset chooses no rows"),
        ("stage ~ age", {"subset": "age"}, "TRUE or FALSE"),
        ("stage ~ age", {"subset": "stage == 'well'"}, "only the class 'well'"),
        ("stage ~ age", {"weights": "endless"}, "finite and not negative"),
        ("stage ~ age", {"weights": "vists"}, "Did you mean 'visits'"),
        ("smoker ~ age", {"weights": "hits"}, "'FALSE' has weight 0"),
        ("stage ~ agee", {}, "Did you mean 'age'"),
        ("dose.mg ~ age", {}, "must hold class labels"),
        ("stage ~ age + offset(visits)", {}, "cannot use an offset"),
        ("stage ~ relevel(site, 'moon')", {}, "no level 'moon'"),
    ],
)
def test_the_entrance_checks_hold(clinic, formula, options, message):
    frame = clinic.assign(
        id=[f"p{at}" for at in range(180)],
        text=clinic["dose.mg"].astype(str).str.replace(".", ","),
        endless=np.where(np.arange(180) == 100, np.inf, clinic["dose.mg"]),
        void=np.nan,
    )
    for data in (frame, in_parts(frame)):
        with pytest.raises(DiscrimError, match=message):
            discriminate(formula, data, **options)


@pytest.mark.parametrize("partitions", [1, 3])
def test_labels_are_not_gathered_without_limit(partitions):
    frame = pd.DataFrame({"y": np.arange(6000) % 2, "id": [f"p{at}" for at in range(6000)]})
    with pytest.raises(DiscrimError, match="'id' has more than 5,000 different labels"):
        discriminate("y ~ .", dd.from_pandas(frame, npartitions=partitions))


@pytest.mark.parametrize("method", ["lda", "logit", "svm", "gtb"])
def test_any_fit_predicts_a_dask_frame_lazily(clinic, method):
    fit = discriminate(f"ill ~ {SOME}", clinic, method, seed=1)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("It was computed.")):
        classes, chances = fit.predict(in_parts(clinic)), fit.predict_proba(in_parts(clinic))
    pd.testing.assert_series_equal(classes.compute(), fit.predict(clinic))
    assert_close(chances.compute(), fit.predict_proba(clinic))
    assert repr(fit.confusion(in_parts(clinic))) == repr(fit.confusion(clinic))


def test_a_partitioned_fit_predicts_anything_and_pickles(clinic):
    fit, expected = both(f"stage ~ {SOME}", clinic)
    fit = pickle.loads(pickle.dumps(fit))
    assert_close(fit.predict_proba(clinic), expected.predict_proba(clinic))
    assert_close(fit.scores(dimen=1).compute(), expected.scores(dimen=1))
    assert_close(fit.casewise().compute(), expected.casewise())
    new = clinic.assign(stage=["other"] * 3 + clinic["stage"].tolist()[3:])
    assert repr(fit.confusion(in_parts(new))) == repr(expected.confusion(new))
    assert_same_fit(
        fit.update(". ~ . - site", method="qda"), expected.update(". ~ . - site", method="qda")
    )
    assert repr(fit.update(data=clinic)) == repr(expected)
    with pytest.raises(DiscrimError, match="no column 'age'"):
        fit.predict(in_parts(clinic.drop(columns="age")))


@pytest.mark.parametrize("response", ["ill", "stage"])
def test_standard_errors_of_predictions_are_lazy(clinic, response):
    fit, expected = both(f"{response} ~ age", clinic, "logit")
    ours = fit.predict_with_se(type="response").compute()
    assert_close(ours, expected.predict_with_se(type="response"))


def test_only_the_columns_of_the_model_are_read(clinic):
    asked = set()

    def load(start, columns=None):
        asked.update(columns or clinic.columns)
        return clinic.iloc[start : start + 90][columns or clinic.columns]

    lazy = dd.from_map(load, [0, 90], meta=clinic.iloc[:0])
    discriminate("stage ~ age + site", lazy, weights="visits", subset="smoker").summary()
    assert asked == {"stage", "age", "site", "visits", "smoker"}


def test_later_edits_of_the_frame_do_not_reach_the_fit(clinic):
    lazy = in_parts(clinic)
    fit, expected = both("stage ~ age", clinic, lazy=lazy)
    lazy["age"] = 0.0
    assert_same_fit(fit, expected)


REFUSED = {
    "method='svm'": lambda fit, data: fit.update(method="svm"),
    "method='gtb'": lambda fit, data: fit.update(method="gtb"),
    "estimator='t'": lambda fit, data: fit.update(method="lda", estimator="t"),
    r"poly\(age, 2\)": lambda fit, data: fit.update(". ~ poly(age, 2)"),
    r"ns\(age, 3\)": lambda fit, data: fit.update(". ~ ns(age, 3)"),
    r"scale\(age\)": lambda fit, data: fit.update(". ~ scale(age)"),
    r"median\(age\)": lambda fit, data: fit.update(subset="age > median(age)"),
    "subset=": lambda fit, data: fit.update(subset=[0, 1, 2]),
    "weights=": lambda fit, data: fit.update(weights=data["visits"]),
    "residuals": lambda fit, data: fit.residuals(),
    "influence": lambda fit, data: fit.influence(),
    "hosmer_lemeshow": lambda fit, data: fit.hosmer_lemeshow(),
    "anova": lambda fit, data: fit.anova(fit),
    "plot": lambda fit, data: fit.plot(),
    "verify": lambda fit, data: verify(fit),
    "to_r": lambda fit, data: to_r(fit),
    "roc": lambda fit, data: discrim.roc(fit),
    "cross_validate": lambda fit, data: discrim.cross_validate(fit),
    "stepwise": lambda fit, data: discrim.stepwise(fit),
    "importance": lambda fit, data: discrim.importance(fit),
    "tune": lambda fit, data: discrim.tune("ill ~ age", data, "rda"),
    "compare": lambda fit, data: discrim.compare("ill ~ age", data),
    "Converting X": lambda fit, data: DiscrimClassifier().fit(data[["age"]], data["ill"]),
    "screen": lambda fit, data: discrim.screen("ill ~ age", data),
    "split": lambda fit, data: discrim.split(data, stratify="ill"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_rest_is_refused_by_name_and_computes_nothing(clinic, name):
    data = in_parts(clinic, (0, 180))
    fit = discriminate("ill ~ age + dose.mg", data, "logit", reference="Yes")
    with (
        dask.config.set(scheduler=lambda *_, **__: pytest.fail("It was computed.")),
        pytest.raises(DiscrimError, match=f"{name}.* cannot be done partition by partition"),
    ):
        REFUSED[name](fit, data)


@pytest.mark.parametrize(
    ("response", "method"),
    [("stage", "lda"), ("stage", "qda"), ("stage", "logit"), ("ill", "logit")],
)
def test_every_member_of_a_fit_works_or_is_refused(clinic, response, method):
    fit = discriminate(f"{response} ~ age + dose.mg", in_parts(clinic, (0, 180)), method)
    refused = set()
    for owner in (fit, fit.canonical):
        for name in (name for name in dir(owner) if not name.startswith("_")):
            try:
                member = getattr(owner, name)
                if getattr(member, "__self__", None) is owner and name != "sections":
                    member()
            except DiscrimError:
                refused.add(name)
    assert "bootstrap" in refused
    assert not refused & {"summary", "confusion", "confint", "drop1", "anova", "box_m", "predict"}


def test_parquet_on_a_cluster(clinic, tmp_path):
    distributed = pytest.importorskip("distributed")
    for at, start in enumerate(range(0, 180, 45)):
        clinic.iloc[start : start + 45].to_parquet(tmp_path / f"part{at}.parquet")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster) as client,
        dask.config.set(scheduler=client),
    ):
        lazy = dd.read_parquet(tmp_path)
        for response, method in (("stage", "lda"), ("stage", "qda"), ("ill", "logit")):
            assert_same_fit(*both(f"{response} ~ age + size + site", clinic, method, lazy))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_fit_in_memory_does_not_import_dask():
    code = (
        "import sys, discrim; data = discrim.data.load('iris');"
        "discrim.discriminate('Species ~ .', data).predict(data); assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
