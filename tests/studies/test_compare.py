import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics

import discrim
from discrim import DiscrimError, DiscrimWarning, compare, discriminate
from discrim.compat.session import run_r
from discrim.studies import grid_search
from discrim.studies.balancing import balanced_rows
from tests.datasets import dataset

FORMULA = "stage ~ age + dose.mg + `blood sugar` + site"
BINARY = FORMULA.replace("stage", "ill")
FIXED = {"LDA": {"method": "lda"}, "QDA": {"method": "qda"}, "Logit": {"method": "logit"}}
RANDOM = {
    "SVM": {"method": "svm", "grid": {"cost": [0.1, 10]}, "folds": 3},
    "Trees": {"method": "gtb", "grid": {"n_trees": [5, 20]}, "folds": 3},
    "LDA": {"method": "lda"},
}


@pytest.fixture
def clinic():
    data = dataset("clinic")
    return data.set_axis([f"row {at}" for at in range(len(data))])


def results(comparison):
    shares = pd.concat(comparison.probabilities, axis=1)
    return comparison.table.drop(columns="seconds"), shares, comparison.predicted


@pytest.mark.parametrize("formula", [FORMULA, BINARY, "ill ~ ns(age, 3) + site"])
def test_a_hold_out_is_a_fit_by_hand_with_scikit_learns_figures(clinic, formula):
    result = compare(formula, clinic, FIXED, seed=1)
    [(train, test)] = result.splits
    assert (result.nobs, result.n_dropped, len(train), len(test)) == (174, 6, 130, 44)
    new = clinic.iloc[test]
    for label, entry in FIXED.items():
        fit = discriminate(formula, clinic.iloc[train], **entry)
        shares, predicted = fit.predict_proba(new), fit.predict(new)
        assert_frame_equal(result.probabilities[label], shares, rtol=1e-9)
        assert result.predicted[label].tolist() == predicted.tolist()
        assert_frame_equal(result.confusions[label].table, fit.confusion(new).table)
        assert_frame_equal(result.rocs[label].by_class, discrim.roc(fit, new).by_class)
        y, said = (shares.columns.get_indexer(v) for v in (new[formula.split()[0]], predicted))
        scores = shares.iloc[:, 1] if shares.shape[1] == 2 else shares
        expected = [
            (y != said).mean(),
            *stats.binomtest((y != said).sum(), len(y)).proportion_ci(),
            metrics.balanced_accuracy_score(y, said),
            metrics.cohen_kappa_score(y, said),
            metrics.roc_auc_score(y, scores, multi_class="ovo"),
            metrics.log_loss(y, shares),
        ]
        assert_allclose(result.table.loc[label, :"log_loss"], expected, rtol=1e-9)
        assert_allclose(
            result.by_class.loc[label, "recall"], metrics.recall_score(y, said, average=None)
        )


def test_the_split_is_stratified_and_the_baseline_says_the_commonest_class(clinic):
    result = compare(FORMULA, clinic, ["lda"], seed=2)
    sizes = clinic.dropna()["stage"].value_counts(sort=False)
    assert (abs(result.actual.value_counts(sort=False) - sizes / 4) < 1).all()
    assert result.baseline["error_rate"] == pytest.approx((result.actual != "well").mean())
    assert_allclose(result.baseline[["balanced_accuracy", "kappa", "auc"]], [1 / 3, 0, 0.5])
    assert result.tests.empty
    assert result.cochran_q is None


@pytest.mark.live
def test_the_tests_on_a_hold_out_are_rs(clinic):
    result = compare(BINARY, clinic, {**FIXED, **RANDOM}, train_share=0.5, seed=1)
    right = result.predicted.eq(result.actual, axis=0).to_numpy(dtype=float)
    script = """p <- combn(ncol(m), 2, function(k) {
        a <- factor(m[, k[1]], 0:1); b <- factor(m[, k[2]], 0:1)
        if (all(a == b)) 1 else mcnemar.test(a, b)$p.value })"""
    p, adjusted, q = run_r(script, "p", "p.adjust(p)", "friedman.test(m)$p.value", m=right)
    assert_allclose(result.tests[["p", "p_adjusted"]].T, [p.values, adjusted.values], rtol=1e-12)
    assert_allclose(result.cochran_q.p, q.values, rtol=1e-12)
    assert result.tests["p"].min() < 0.5


def test_repeated_folds_use_the_corrected_t(clinic):
    result = compare(FORMULA, clinic, FIXED, folds=6, repeats=3, adjust="bonferroni", seed=1)
    wrong = result.predicted.ne(result.actual, axis=0)
    errors = wrong.groupby(result.split.to_numpy()).mean()
    assert_allclose(result.fold_errors, errors)
    gaps = errors["LDA"] - errors["QDA"]
    t = gaps.mean() / np.sqrt((1 / 18 + 1 / 5) * gaps.var())
    p = 2 * stats.t.sf(abs(t), 17)
    assert_allclose(result.tests.loc["LDA", "QDA"], [gaps.mean(), t, 17, p, min(3 * p, 1)])
    assert result.cochran_q is None
    held = discrim.cross_validate(discriminate(FORMULA, clinic), 6, repeats=3, seed=1)
    assert result.table.loc["LDA", "error_rate"] == held.error_rate


def test_repeats_and_perfect_folds_do_not_fake_precision():
    flowers = discrim.data.load("iris").iloc[:100]
    result = compare("Species ~ .", flowers, ["lda"], folds=5, repeats=4, seed=1)
    assert_allclose(result.table.loc["lda", :"upper"], [0, 0, 1 - 0.025 ** (1 / 100)])
    assert_allclose(result.rocs["lda"].by_class[["n", "n_others"]], [[50, 50]])


def test_boosting_too_gets_only_the_complete_rows(clinic):
    result = compare(FORMULA, clinic, {"Trees": {"method": "gtb"}}, folds=2, seed=1)
    assert sorted(result.predicted.index) == sorted(clinic.dropna().index)
    assert "174 rows (6 dropped for missing values)" in repr(result)


def test_a_label_depends_on_neither_the_others_nor_the_jobs(clinic):
    options = {"folds": 3, "balance": "oversample", "seed": 5}
    together = compare(FORMULA, clinic, RANDOM, n_jobs=2, **options)
    for label, entry in RANDOM.items():
        alone = compare(FORMULA, clinic, {label: entry}, n_jobs=1, **options)
        assert_array_equal(alone.probabilities[label], together.probabilities[label])


def test_a_drawn_seed_repeats_and_the_result_pickles(clinic):
    first = compare(FORMULA, clinic, RANDOM)
    again = pickle.loads(pickle.dumps(compare(FORMULA, clinic, RANDOM, seed=first.seed)))
    for ours, theirs in zip(results(first), results(again), strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)


def test_a_dask_cluster_gives_the_serial_results(clinic):
    distributed = pytest.importorskip("distributed")

    def outcomes(**jobs):
        curve = discrim.screening_curve(FORMULA, clinic, folds=3, seed=1, **jobs)
        found = discrim.importance(discriminate(FORMULA, clinic), folds=3, seed=1, **jobs)
        result = compare(FORMULA, clinic, RANDOM, folds=3, balance="weights", seed=1, **jobs)
        return *results(result), curve.table.drop(columns="seconds"), found.increases

    serial = outcomes(n_jobs=1)
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        for ours, theirs in zip(outcomes(), serial, strict=True):
            assert_frame_equal(ours, theirs, check_exact=True)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 3


@pytest.mark.parametrize("balance", [None, "undersample", "oversample", "weights"])
def test_nothing_is_learnt_from_the_test_rows(clinic, balance):
    clinic, formula = clinic.dropna(), "stage ~ scale(age) + dose.mg"
    split = [(np.arange(120), np.arange(120, 174))]
    spoilt = clinic.copy()
    spoilt.iloc[150:, spoilt.columns.get_loc("age")] *= 50
    spoilt.iloc[120:, spoilt.columns.get_loc("stage")] = "grave"
    ours, theirs = (
        compare(formula, data, RANDOM, folds=split, balance=balance, seed=1)
        for data in (clinic, spoilt)
    )
    for label in RANDOM:
        assert_array_equal(ours.probabilities[label][:30], theirs.probabilities[label][:30])


def test_sampling_evens_the_classes_and_spreads_the_copies():
    codes, rows = np.repeat([0, 1, 2, 0], [50, 7, 20, 9]), np.arange(77)
    fewer = balanced_rows("undersample", rows, codes, discrim.RRandom(1))
    assert np.bincount(codes[fewer]).tolist() == [7, 7, 7]
    assert len(set(fewer)) == 21
    more = balanced_rows("oversample", rows, codes, discrim.RRandom(1))
    assert np.bincount(codes[more]).tolist() == [50, 50, 50]
    assert [set(np.bincount(more)[codes[:77] == c]) for c in range(3)] == [{1}, {7, 8}, {2, 3}]


@pytest.mark.parametrize("scheme", [{"balance": "oversample"}, {"groups": "visit"}])
@pytest.mark.parametrize("stratify", [True, False])
def test_copies_and_groups_never_straddle_a_tuning_fold(clinic, monkeypatch, scheme, stratify):
    clinic["visit"] = np.arange(len(clinic)) // (4 if "groups" in scheme else 1)
    seen, original = [], grid_search.predict_split

    def watched(analysis, training, settings, split, *more, **named):
        units = analysis.table["visit"][training.rows]
        seen.append((units[split.train], units[split.test]))
        return original(analysis, training, settings, split, *more, **named)

    monkeypatch.setattr(grid_search, "predict_split", watched)
    entry = {"method": "rda", "grid": {"gamma": [0.1, 1]}, "folds": 3, "stratify": stratify}
    compare(FORMULA, clinic, {"it": entry}, folds=2, seed=1, **scheme)
    assert len(seen) == 6
    for train, test in seen:
        assert len(set(train)) < len(train)
        assert not set(train) & set(test)


def test_each_method_gets_its_own_kind_of_weights(clinic):
    options = {"lda": {}, "logit": {}, "svm": {}, "gtb": {"bag_fraction": 1}}
    methods = {name: {"method": name, **fixed} for name, fixed in options.items()}
    result = compare(BINARY, clinic, methods, balance="weights", seed=1)
    train, test = (clinic.iloc[rows] for rows in result.splits[0])
    weights = len(train) / 2 / train["ill"].value_counts()
    by_row = {"weights": train["ill"].map(weights)}
    by_hand = {"lda": {"prior": "equal"}, "svm": {"class_weights": weights}}
    for name, fixed in options.items():
        fit = discriminate(BINARY, train, name, **fixed, **by_hand.get(name, by_row))
        assert result.predicted[name].tolist() == fit.predict(test).tolist()
        if name != "svm":  # whose calibration is random
            assert_allclose(result.probabilities[name], fit.predict_proba(test), rtol=1e-8)


@pytest.mark.parametrize("balance", ["undersample", "oversample", "weights"])
def test_balancing_finds_a_rare_class(balance):
    rng = np.random.default_rng(1)
    y = np.arange(900) < 72
    data = pd.DataFrame({"y": y, "x": rng.normal(size=900) + 1.2 * y})
    plain, even = (
        compare("y ~ x", data, RANDOM, folds=3, balance=b, seed=1) for b in (None, balance)
    )
    assert plain.table["balanced_accuracy"].max() < 0.6 < even.table["balanced_accuracy"].min()
    assert even.actual.equals(plain.actual)


def test_a_failing_method_is_reported_and_the_rest_go_on(clinic):
    methods = {**FIXED, "Trees": {"method": "gtb"}}
    with pytest.warns(DiscrimWarning, match="Trees failed in 3 of 3 splits.*interaction"):
        result = compare("ill ~ age * dose.mg", clinic, methods, folds=3, seed=1)
    assert result.table["failed"].tolist() == [0, 0, 0, 3]
    assert result.table["error_rate"].isna().tolist() == [False, False, False, True]
    assert result.failures["method"].tolist() == ["Trees"] * 3
    assert_frame_equal(
        result.tests, compare("ill ~ age * dose.mg", clinic, FIXED, folds=3, seed=1).tests
    )
    assert "Trees failed" in repr(result)
    with pytest.raises(DiscrimError, match=r"No method gave a result.*interaction"):
        compare("ill ~ age * dose.mg", clinic, ["gtb"], seed=1)


def test_one_failed_split_voids_the_rates(clinic):
    splits = [(np.arange(100), np.arange(100, 180)), (np.arange(150, 180), np.arange(100))]
    methods = {"LDA": "lda", "Trees": {"method": "gtb"}}
    with pytest.warns(DiscrimWarning, match="Trees failed in 1 of 2 splits. Too few rows"):
        result = compare("ill ~ age", clinic, methods, folds=splits, seed=1)
    assert result.fold_errors["Trees"].isna().tolist() == [False, True]
    assert result.table.loc["Trees", :"log_loss"].isna().all()
    assert list(result.predicted) == ["LDA"]


def test_flat_and_leaked_columns_are_named(clinic):
    with pytest.warns(DiscrimWarning, match="'flat' is constant"):
        compare("ill ~ age + flat", clinic.assign(flat=1.0), ["lda"], seed=1)
    leaky = clinic.assign(leak=(clinic["ill"] == "no") * 0.1)
    with pytest.warns(DiscrimWarning, match="'leak'.*gives the class away"):
        compare("ill ~ age + leak", leaky, {"it": {"method": "svm"}}, seed=1)


def test_the_default_study_and_its_report():
    with pytest.warns(discrim.SeparationWarning, match="^logit: "):
        result = compare("Diagnosis ~ .", discrim.data.load("thyroid"), seed=1)
    assert list(result.table.index) == ["lda", "logit", "svm", "gtb"]
    assert (result.table["error_rate"] < result.baseline["error_rate"] / 2).all()
    assert list(result.parameters["svm"]) == ["gamma", "cost"]
    assert list(result.parameters) == ["svm", "gtb"]
    for text in ("(baseline)", "McNemar", "Cochran"):
        assert text in repr(result)
    summary = result.summary()
    assert {"performance", "tests", "by_class", "confusion: svm"} <= set(summary.tables)
    assert "Parameters chosen for gtb" in summary.to_markdown()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 5}, "Did you mean 'folds'"),
        ({"method": "lda"}, "Did you mean 'methods'"),
        ({"balance": "oversampled"}, "Did you mean 'oversample'"),
        ({"adjust": "holms"}, "Did you mean 'holm'"),
        ({"level": 95}, "level must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"na_action": "fail"}, "age"),
        ({"folds": "fix", "groups": "visits"}, "independent test rows"),
        ({"subset": [*range(180)] * 2}, "independent test rows"),
        ({"balance": "weights", "methods": {"a": {"method": "lda", "prior": "equal"}}}, "prior"),
        ({"balance": "oversample", "methods": {"a": {"method": "gtb", "cv_folds": 5}}}, "copies"),
    ],
)
def test_mistakes_are_named(clinic, options, message):
    with pytest.raises(DiscrimError, match=message):
        compare(FORMULA, clinic, seed=1, **options)
