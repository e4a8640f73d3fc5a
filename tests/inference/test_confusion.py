import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from discrim.inference.confusion import count_confusion


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_equal_scikit_learns(weighted):
    rng = np.random.default_rng(3)
    actual = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    predicted = np.where(rng.random(200) < 0.6, actual, rng.choice(3, 200))
    weights = rng.random(200) if weighted else None
    ours = count_confusion(actual, predicted, pd.Index(list("abc")), weights)

    def theirs(metric, **options):
        return pytest.approx(metric(actual, predicted, sample_weight=weights, **options))

    assert ours.table.to_numpy() == theirs(metrics.confusion_matrix)
    assert 1 - ours.error_rate == theirs(metrics.accuracy_score)
    assert ours.balanced_accuracy == theirs(metrics.balanced_accuracy_score)
    assert ours.kappa == theirs(metrics.cohen_kappa_score)
    assert ours.by_class["recall"].to_numpy() == theirs(metrics.recall_score, average=None)
    assert ours.by_class["precision"].to_numpy() == theirs(metrics.precision_score, average=None)


def test_incomplete_rows_are_counted_apart():
    confusion = count_confusion(np.array([0, 1, -1, 1]), np.array([0, 0, 1, -1]), pd.Index([1, 2]))
    assert (confusion.error_rate, confusion.n_missing) == (0.5, 2)
    assert "2 incomplete rows" in repr(confusion)
