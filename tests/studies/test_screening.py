import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import discrim
from discrim import DiscrimError, DiscrimWarning, screen, screening_curve
from discrim.compat.session import run_r
from tests.datasets import dataset

IN_R = {
    "welch": "if (nlevels(y) == 2) t.test(x ~ y) else oneway.test(x ~ y)",
    "anova": "(if (nlevels(y) == 2) t.test else oneway.test)(x ~ y, var.equal = TRUE)",
    "kruskal": "kruskal.test(x, y)",
}


def noise(rows, columns, seed):
    data = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("g")
    return pd.concat([pd.Series(np.arange(rows) % 2, name="y"), data], axis=1)


@pytest.mark.live
@pytest.mark.parametrize("test", IN_R)
@pytest.mark.parametrize("response", ["ill", "stage"])
def test_the_table_is_rs(response, test):
    data = dataset("clinic").rename(columns={"blood sugar": "sugar"})
    data["patchy"] = data["site"].where(data["stage"] != "mild")
    script = f"""y <- factor(d${response})
    m <- t(sapply(d[names(d) != "{response}"], function(x) {{
        r <- if (is.numeric(x)) {{ {IN_R[test]} }} else suppressWarnings(chisq.test(x, y))
        c(sum(!is.na(x)), r$statistic, c(r$parameter, NA)[1:2], r$p.value) }}))"""
    [expected] = run_r(script, "as.vector(cbind(m, p.adjust(m[, 5], 'BH')))", d=data)
    table = screen(f"{response} ~ .", data, test)
    assert table["p"].is_monotonic_increasing
    found = table.loc[data.columns.drop(response), "n":"p_adjusted"]
    assert_allclose(found, np.reshape(expected.values, (6, -1)).T, rtol=1e-11)


def test_twenty_thousand_variables_with_gaps_agree_with_scipy():
    data = noise(31, 20_000, seed=1)
    data.iloc[::5, 1::1000] = np.nan
    table = screen("y ~ .", data).loc[data.columns[1:]]
    first, second = (data[data["y"] == code].iloc[:, 1:] for code in (0, 1))
    moments = [
        f(part)
        for part in (first, second)
        for f in (pd.DataFrame.mean, pd.DataFrame.std, pd.DataFrame.count)
    ]
    expected = stats.ttest_ind_from_stats(*np.array(moments), equal_var=False)
    assert_allclose(table[["statistic", "p"]].T, expected, rtol=1e-9, atol=1e-13)
    assert_allclose(table["p_adjusted"], stats.false_discovery_control(expected.pvalue))
    assert_allclose(table["mean_1"], second.mean(), atol=1e-14)


def test_three_classes_agree_with_scipy():
    data = dataset("clinic")
    ages = [part.dropna() for _, part in data.groupby("stage")["age"]]
    expected = {
        "welch": stats.f_oneway(*ages, equal_var=False),
        "anova": stats.f_oneway(*ages),
        "kruskal": stats.kruskal(*ages),
    }
    for test, numbers in expected.items():
        table = screen("stage ~ age + site", data, test)[["statistic", "p"]]
        assert_allclose(table.loc["age"], numbers, rtol=1e-11)
    counts = pd.crosstab(data["site"], data["stage"])
    assert_allclose(table.loc["site"], stats.chi2_contingency(counts)[:2], rtol=1e-12)


@pytest.mark.parametrize("test", IN_R)
@pytest.mark.parametrize("classes", [2, 3])
def test_degenerate_variables_rank_where_they_belong(test, classes):
    y, x = np.arange(60) % classes, np.random.default_rng(1).integers(50, size=60)
    columns = {"flat": 0.1, "one": "a", "x": x, "far": x + 1e9, "off": (y > 0) * (x + 9.0)}
    data = pd.DataFrame({"y": y, **columns, "leak": 0.1 * y + 0.3})
    with pytest.warns(DiscrimWarning, match="'flat' and 'one' cannot be tested"):
        table = screen("y ~ .", data, test)
    assert list(table.index) == ["leak", "off", "x", "far", "flat", "one"]
    assert table.loc["far", "statistic"] == table.loc["x", "statistic"]
    assert table.loc["off", "p"] < 1e-6
    assert table.loc["flat":, "statistic":"p_adjusted"].isna().all(axis=None)


def test_the_curve_ranks_inside_each_fold():
    data = dataset("clinic").dropna().drop(columns="ill")
    folds = np.arange(len(data)) % 3
    curve = screening_curve("stage ~ .", data, ["lda", "logit"], sizes=[4, 2], folds=folds, seed=1)
    assert list(curve.table.index) == [("lda", 2), ("lda", 4), ("logit", 2), ("logit", 4)]
    for (method, size), error in curve.table["error_rate"].items():
        wrong, kept = 0, []
        for fold in range(3):
            train, test = data[folds != fold], data[folds == fold]
            kept += list(screen("stage ~ .", train).index[:size])
            fit = discrim.discriminate("stage ~ .", train[["stage", *kept[-size:]]], method)
            wrong += (fit.predict(test) != test["stage"]).sum()
        assert error == pytest.approx(wrong / len(data))
        shares = curve.selected[size]
        assert shares[shares > 0].to_dict() == (pd.Series(kept).value_counts() / 3).to_dict()
    assert_frame_equal(pickle.loads(pickle.dumps(curve)).table, curve.table)
    assert set(curve.summary().tables) == {"curve", "selected"}


def test_on_pure_noise_the_curve_stays_at_chance():
    honest, biased = [], []
    for seed in range(4):
        data = noise(60, 5_000, seed)
        honest.append(
            screening_curve("y ~ .", data, sizes=[1, 5, 20], seed=seed).table["error_rate"]
        )
        best = data[["y", *screen("y ~ .", data).index[:20]]]
        biased.append(
            discrim.cross_validate(discrim.discriminate("y ~ .", best), seed=1).error_rate
        )
    assert_allclose(np.mean(honest, axis=0), 0.5, atol=0.12)
    assert max(biased) < 0.15


def test_the_curve_finds_a_signal_among_noise():
    data = noise(60, 500, seed=1)
    data[["g7", "g70"]] += 2.5 * data[["y"]].to_numpy()
    curve = screening_curve("y ~ .", data, sizes=[2], seed=1)
    assert curve.selected[2].to_dict() == {"g7": 1, "g70": 1}
    assert curve.table["error_rate"].item() < 0.15 < curve.baseline


def test_a_size_that_a_method_cannot_fit_is_reported():
    with pytest.warns(DiscrimWarning, match="qda at size 30 failed in 3 of 3 splits"):
        curve = screening_curve("y ~ .", noise(40, 50, 1), ["qda"], sizes=[2, 30], folds=3, seed=1)
    assert curve.table["error_rate"].isna().tolist() == [False, True]
    assert "size 30 failed" in repr(curve)


def test_default_sizes_and_terms_that_learn():
    curve = screening_curve("ill ~ scale(age) + log(dose.mg) + site", dataset("clinic"), seed=1)
    assert list(curve.table.loc["lda"].index) == [1, 2, 3]
    assert set(curve.selected.index) == {"scale(age)", "log(dose.mg)", "site"}


@pytest.mark.parametrize(
    ("function", "formula", "options", "message"),
    [
        (screen, "y ~ .", {"test": "kruskall"}, "Did you mean 'kruskal'"),
        (screen, "y ~ .", {"adjst": "BH"}, "Did you mean 'adjust'"),
        (screen, "y ~ g0 * g1", {}, "'g0:g1' is an interaction"),
        (screening_curve, "y ~ poly(g0, 2)", {}, "several columns"),
        (screen, "y ~ 1", {}, "no variables"),
        (screening_curve, "y ~ .", {"sizes": [1, 6]}, "at most 5"),
        (screening_curve, "y ~ .", {"sizes": []}, "empty"),
        (screening_curve, "y ~ .", {"subset": [0, 2, 4, 6, 1, 3], "folds": 2}, "two rows"),
    ],
)
def test_mistakes_are_named(function, formula, options, message):
    with pytest.raises(DiscrimError, match=message):
        function(formula, noise(20, 5, 1), **options)
