import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from discrim.compat.session import run_r
from discrim.errors import DiscrimError
from discrim.inference import classifier_tests as tests


def paired(only_first, only_second):
    sizes = [20, only_first, only_second, 3]
    return np.repeat([True, True, False, False], sizes), np.repeat([True, False] * 2, sizes)


@pytest.mark.live
@pytest.mark.parametrize("counts", [(12, 5), (4, 4), (0, 1), (0, 9), (150, 86)])
def test_mcnemar_is_rs(counts):
    script = "t <- mcnemar.test(matrix(c(20, n, 3), 2)); b <- binom.test(n)"
    rs = run_r(script, "c(t$statistic, t$parameter, t$p.value)", "+b$p.value", n=counts)
    assert_allclose(tests.mcnemar(*paired(*counts)), rs[0].values, rtol=1e-12)
    assert_allclose(tests.mcnemar(*paired(*counts), exact=True).p, rs[1].values, rtol=1e-12)


def test_cochrans_q_is_friedmans_test_on_right_and_wrong():
    correct = np.random.default_rng(1).random((60, 4)) < [0.6, 0.7, 0.8, 0.65]
    expected = stats.friedmanchisquare(*correct.T.astype(float))
    assert_allclose(tests.cochran_q(correct), [expected.statistic, 3, expected.pvalue], rtol=1e-10)


def test_classifiers_that_never_disagree_do_not_differ():
    same = paired(0, 0)
    assert tests.mcnemar(*same).p == tests.mcnemar(*same, exact=True).p == 1
    assert tests.cochran_q(np.column_stack([*same, same[0]])).p == 1
    assert tests.resampled_t(np.zeros(10), 1 / 9).p == 1


def test_the_corrected_t_shrinks_the_ordinary_one():
    differences = np.random.default_rng(2).normal(0.02, 0.05, 30)
    t = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + 30 / 9)
    assert_allclose(tests.resampled_t(differences, 1 / 9), [t, 29, 2 * stats.t.sf(abs(t), 29)])
    errors = differences + 0.3
    expected = stats.t.interval(0.9, 29, errors.mean(), stats.sem(errors) * np.sqrt(1 + 30 / 9))
    assert_allclose(tests.resampled_interval(errors, 1 / 9, 0.9), expected)


@pytest.mark.live
@pytest.mark.parametrize("wrong", [0, 7, 40])
def test_error_interval_is_rs(wrong):
    (rs,) = run_r("", f"c(binom.test({wrong}, 40, conf.level = 0.9)$conf.int)")
    assert_allclose(tests.error_interval(wrong, 40, 0.9), rs.values, rtol=1e-10)


@pytest.mark.live
@pytest.mark.parametrize("method", tests.ADJUSTMENTS)
def test_adjustment_is_rs(method):
    p = np.array([0.04, 0.001, np.nan, 0.3, 0.04, 1.0, 0.012, 0.0])
    (rs,) = run_r("", f'p.adjust(p, "{method}")', p=p)
    assert_allclose(tests.adjusted_p(p, method), rs.values, rtol=1e-12)


def test_bad_input_is_refused():
    with pytest.raises(DiscrimError, match="Did you mean 'holm'"):
        tests.adjusted_p(np.array([0.1]), "holms")
    with pytest.raises(DiscrimError, match="5 errors in 4 rows"):
        tests.error_interval(5, 4)
