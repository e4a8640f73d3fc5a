import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import balanced_accuracy_score, log_loss

import discrim
from discrim import DiscrimError, discriminate, importance
from discrim.methods.registry import METHODS
from discrim.studies import importance as module
from tests.datasets import dataset

FORMULA = "stage ~ poly(age, 2) + age:dose.mg + site"


def made_up(n=200):
    rng = np.random.default_rng(1)
    y = np.arange(n) % 2
    kind = np.where(rng.random(n) < 0.6, y, rng.integers(3, size=n))
    columns = {"strong": rng.normal(size=n) + 2 * y, "kind": np.array(list("abc"))[kind]}
    return pd.DataFrame({"y": y, "noise": rng.normal(size=n), **columns})


def by_hand(fit, data, metric):
    y, shares = data["stage"].cat.codes, fit.predict_proba(data).to_numpy()
    if metric == "log_loss":
        return log_loss(y, shares)
    said = shares.argmax(axis=1)
    return (y != said).mean() if metric == "error" else 1 - balanced_accuracy_score(y, said)


@pytest.mark.parametrize("metric", ["error", "balanced_error", "log_loss"])
def test_new_rows_give_what_shuffling_by_hand_gives(metric):
    data = dataset("clinic")
    fit, new = discriminate(FORMULA, data.iloc[100:].dropna()), data.iloc[:100]
    result = importance(fit, new, metric=metric, permutations=3, seed=4)
    new, rng = new.dropna(), discrim.RRandom(4)
    orders, plain = [rng.sample(len(new)) for _ in range(3)], by_hand(fit, new, metric)
    assert result.baseline == pytest.approx(plain)
    assert list(result.increases.index) == ["age", "dose.mg", "site"]
    for name, rises in result.increases.iterrows():
        shuffled = [new.assign(**{name: new[name].array[order]}) for order in orders]
        assert_allclose(rises + plain, [by_hand(fit, each, metric) for each in shuffled])
    assert "96 new rows (4 dropped" in repr(result)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_what_matters(method):
    fit = discriminate("y ~ .", made_up(), method, seed=1)
    table = importance(fit, metric="log_loss", folds=4, permutations=5, seed=1).table
    assert list(table.index) == ["strong", "kind", "noise"]
    assert abs(table.loc["noise", "importance"]) < 0.05


def test_by_default_a_model_that_learns_by_heart_gets_no_credit():
    data = made_up()
    fit = discriminate("y ~ noise", data, "svm", gamma=1e5, cost=100)
    assert importance(fit, data, seed=1).table["importance"].item() > 0.3
    assert abs(importance(fit, seed=1).table["importance"].item()) < 0.1


def test_the_baseline_is_cross_validation_and_one_row_folds_are_shuffled():
    data = made_up(60)
    fit = discriminate("y ~ .", data, weights=np.arange(60) % 3 + 1)
    result = importance(fit, folds="loo", seed=1)
    assert result.baseline == pytest.approx(discrim.cross_validate(fit, "loo").error_rate)
    assert result.table.loc["strong", "importance"] > 0.1


def test_jobs_and_batches_change_nothing(monkeypatch):
    tuned = discrim.tune("y ~ .", made_up(), "gtb", {"n_trees": [5, 20]}, folds=3, seed=1)
    first = importance(tuned.best_fit, folds=3, n_jobs=2)
    monkeypatch.setattr(module, "_CELLS_AT_ONCE", 700)
    again = importance(tuned.best_fit, folds=3, n_jobs=1, seed=first.seed)
    assert_frame_equal(
        pickle.loads(pickle.dumps(first)).increases, again.increases, check_exact=True
    )


def test_binomial_counts_score_as_their_trials():
    data = pd.DataFrame({"x": np.arange(8.0), "s": [0, 1, 1, 2, 3, 3, 4, 5]}).eval("f = 5 - s")
    fit = discriminate("cbind(s, f) ~ x", data, "logit")
    assert importance(fit, data, seed=1).baseline == pytest.approx(fit.confusion().error_rate)


def test_mistakes_are_named():
    data = made_up()
    fit = discriminate("y ~ .", data)
    calls = {
        "takes a fit": lambda: importance(data),
        "Did you mean 'permutations'": lambda: importance(fit, permutation=3),
        "permutations must be": lambda: importance(fit, permutations=0),
        "no newdata": lambda: importance(fit, data, folds=3),
        "two complete rows": lambda: importance(fit, data.iloc[:1]),
        "does not know class '2'": lambda: importance(fit, data.assign(y=np.arange(200) % 3)),
        "no column 'strong'": lambda: importance(fit, data.drop(columns="strong")),
    }
    for message, call in calls.items():
        with pytest.raises(DiscrimError, match=message):
            call()
