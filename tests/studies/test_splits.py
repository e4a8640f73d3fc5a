import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import model_selection

import discrim
from discrim import DiscrimError, RRandom, split
from discrim.compat.session import run_r
from discrim.methods.analysis import Analysis
from discrim.studies.resampling import Resampling
from discrim.studies.splits import consecutive_folds
from tests.datasets import dataset


def drawn(folds=10, formula="stage ~ age", subset=None, seed=1, **options):
    """Each split of the clinic data, as positions in it."""
    analysis = Analysis.of(formula, dataset("clinic"), subset=subset)
    training = analysis.training()
    scheme = Resampling.of(analysis.table, folds, **options)
    splits = scheme.splits(analysis, training, RRandom(seed))
    return [(training.rows[each.train], training.rows[each.test]) for each in splits]


def test_split_keeps_every_row_and_each_class_share():
    glass = dataset("glass")
    glass.loc[:7, "type"] = None
    train, test = split(glass, "type", seed=3)
    pd.testing.assert_frame_equal(pd.concat([train, test]).sort_index(), glass)
    assert len(train) == 160
    sizes = [part["type"].value_counts(dropna=False) for part in (train, glass)]
    assert (sizes[0] - 0.75 * sizes[1]).abs().max() < 1


def test_split_puts_a_rare_class_on_both_sides_and_keeps_its_seed():
    data = pd.DataFrame({"y": list("a" * 30 + "bbc")})
    parts = split(data, "y", train_share=0.9)
    assert set(parts.train["y"]) == set("abc")
    assert set(parts.test["y"]) == set("ab")
    assert split(data, data["y"], train_share=0.9, seed=parts.seed).test.equals(parts.test)


def test_unstratified_split_is_rs_sample():
    # set.seed(1); sample(10, 7)
    train, _ = split({"x": np.arange(1, 11)}, None, seed=1)
    assert list(train["x"]) == sorted([9, 4, 7, 1, 2, 5, 3])


def test_split_gives_back_the_same_kind_of_table():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    wine = dataset("wine").assign(row=range(178))
    expected = list(split(wine, "cultivar", seed=1).test["row"])
    for data in (polars.from_pandas(wine), arrow.Table.from_pandas(wine), dict(wine)):
        test = split(data, "cultivar", seed=1).test
        assert type(test) is type(data)
        assert_array_equal(np.asarray(test["row"]), expected)


def test_split_keeps_groups_together():
    clinic = dataset("clinic").assign(patient=np.arange(180) // 3)
    train, test = split(clinic, "stage", groups="patient", seed=1)
    assert not set(train["patient"]) & set(test["patient"])
    assert len(train) == 135


@pytest.mark.parametrize(
    ("stratify", "options", "message"),
    [
        ("Specie", {}, "Did you mean 'Species'"),
        ("Sepal.Width", {}, "not measurements"),
        (True, {}, "name the column"),
        ("Species", {"train_share": 75}, "train_share"),
        (range(150), {}, "no test rows"),
    ],
)
def test_split_refuses(stratify, options, message):
    with pytest.raises(DiscrimError, match=message):
        discrim.split(dataset("iris"), stratify, **options)


@pytest.mark.live
def test_fold_edges_are_those_of_rs_cut():
    pairs = [(n, k) for n in range(20, 200) for k in (2, 3, 7, 10, 20, n)]
    code = "unlist(Map(function(n, k) as.integer(cut(1:n, k)), p[, 1], p[, 2]))"
    ours = np.concatenate([consecutive_folds(n, k) for n, k in pairs])
    assert_array_equal(ours + 1, run_r("", code, p=pairs)[0].values)


def test_stratified_folds_are_even_and_repeats_differ():
    splits = drawn(5, "stage ~ dose.mg", stratify=True, repeats=2)
    codes = dataset("clinic")["stage"].cat.codes.to_numpy()
    sizes = np.array([np.bincount(codes[test]) for _, test in splits])
    assert np.ptp(sizes, axis=0).max() <= 1
    assert np.ptp(sizes.sum(axis=1)) == 0
    for repeat in (splits[:5], splits[5:]):
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(180))
    assert set(splits[0][1]) != set(splits[5][1])


SCHEMES = [5, "loo", "fix", "bootstrap", model_selection.KFold(4, shuffle=True), np.arange(180) % 3]


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("folds", SCHEMES)
def test_copies_of_a_row_stay_on_one_side(folds, stratify):
    subset = RRandom(5).sample(180, replace=True)
    copies = np.bincount(subset, minlength=180) * dataset("clinic")["age"].notna()
    for train, test in drawn(folds, subset=subset, stratify=stratify):
        assert not set(train) & set(test)
        assert_array_equal(np.bincount(test, minlength=180), copies * np.isin(range(180), test))
        assert set(train) | set(test) == set(np.flatnonzero(copies))


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("folds", [5, "loo", "fix", "bootstrap", model_selection.GroupKFold(3)])
def test_groups_stay_on_one_side(folds, stratify):
    groups = np.arange(180) % 17
    for train, test in drawn(folds, groups=groups, stratify=stratify):
        assert not set(groups[train]) & set(groups[test])
        assert set(groups[train]) | set(groups[test]) == set(groups)


def test_a_splitter_gives_its_own_splits_and_follows_the_seed():
    clinic = dataset("clinic")
    splitter = model_selection.StratifiedKFold(3, shuffle=True, random_state=0)
    expected = list(splitter.split(clinic, clinic["stage"]))
    for folds in (splitter, iter(expected)):
        for ours, theirs in zip(drawn(folds, "stage ~ dose.mg"), expected, strict=True):
            assert_array_equal(np.concatenate(ours), np.concatenate(theirs))
    unseeded = model_selection.ShuffleSplit(1)
    first, again, other = (list(drawn(unseeded, seed=seed)[0][1]) for seed in (1, 1, 2))
    assert first == again != other


def test_given_positions_refer_to_the_data_whatever_rows_are_dropped():
    ((train, test),) = drawn([([5, 3, 2], [40, 41])])  # age is missing in rows 3 and 40
    assert (list(train), list(test)) == ([5, 2], [41])


@pytest.mark.parametrize(
    ("folds", "options", "message"),
    [
        (1, {}, "at least 2"),
        (0.75, {}, "whole number"),
        (True, {}, "whole number"),
        (181, {}, "180 distinct rows"),
        ("boot", {}, "bootstrap"),
        (None, {}, "must be a number"),
        ("loo", {"repeats": 2}, "repeats= needs"),
        (5, {"train_share": 0.5}, "train_share= needs"),
        ("fix", {"train_share": 1}, "no rows to test"),
        (5, {"groups": "smoker"}, "2 groups"),
        (5, {"groups": "site"}, "missing in row 8"),
        (np.arange(180) % 3, {"groups": "smoker"}, "both sides"),
        (model_selection.GroupKFold(3), {}, "GroupKFold cannot split"),
        ([0, 1], {}, "each of 180 rows"),
        ([0] * 180, {}, "one label"),
        ([([0, 1], [1, 2])], {}, "tests position 1"),
        ([([0, 1], [180])], {}, "outside"),
        ([[0, 1, 2], [3, 4, 5]], {}, "must be a pair"),
    ],
)
def test_bad_schemes_are_refused(folds, options, message):
    with pytest.raises(DiscrimError, match=message):
        drawn(folds, **options)
