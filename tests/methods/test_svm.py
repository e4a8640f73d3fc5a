import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import discrim
from discrim import DiscrimError, DiscrimWarning, RRandom
from discrim.compat import verify
from discrim.compat.session import run_r
from discrim.methods.base import Fit
from discrim.methods.svm import SvmFit
from discrim.runtime.threads import thread_limit
from tests.datasets import dataset

FORMULA = "stage ~ age + dose.mg + site + `blood sugar`"
KERNELS = ["linear", "polynomial", "radial", "sigmoid", "laplace", "anova"]


def svm(formula=FORMULA, data="clinic", **options):
    frame = dataset(data) if isinstance(data, str) else data
    return discrim.discriminate(formula, frame, method="svm", **{"seed": 1, **options})


def noisy(n, p, k=2):
    """Standardised columns, and classes that first appear in the order of their numbers."""
    rng = np.random.default_rng(n)
    y = np.concatenate(
        [np.arange(k), rng.choice(k, n - k, p=np.arange(1, k + 1) / (k * (k + 1) / 2))]
    )
    x = rng.normal(size=(n, p)) + y[:, None] * 0.4
    x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    return x, y, pd.DataFrame(x).add_prefix("x").assign(y=y)


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [("linear", "linear"), ("polynomial", "poly"), ("radial", "rbf"), ("sigmoid", "sigmoid")],
)
def test_agrees_with_scikit_learn(kernel, theirs):
    x, y, frame = noisy(900, 7, k=3)
    shared = {"gamma": 0.05, "coef0": 0.5}
    fit = svm("y ~ .", frame, kernel=kernel, cost=5, scale=False, class_weights={0: 2}, **shared)
    peer = SVC(kernel=theirs, C=5, class_weight={0: 2}, decision_function_shape="ovo", **shared)
    peer.fit(x, y)
    np.testing.assert_array_equal(fit.support, peer.support_)
    np.testing.assert_allclose(fit.dual_coefficients, peer.dual_coef_.T, atol=1e-8)
    np.testing.assert_allclose(fit.decision_function(), peer.decision_function(x), atol=1e-8)
    np.testing.assert_array_equal(fit.predict(), peer.predict(x))


@pytest.mark.parametrize("kernel", ["laplace", "anova"])
def test_other_kernels_against_the_rest_with_weights(kernel):
    x, y, frame = noisy(150, 5, k=3)
    bumps = np.exp(-0.3 * (x[:, None] - x) ** 2).sum(axis=2)
    matrix = np.exp(-0.3 * cdist(x, x)) if kernel == "laplace" else bumps**2
    weights = np.array([3, 1, 0.5])
    options = {"gamma": 0.3, "degree": 2, "tolerance": 1e-8, "class_weights": weights}
    fit = svm("y ~ .", frame, kernel=kernel, multiclass="ovr", **options)
    peers = [SVC(kernel="precomputed", tol=1e-8).fit(matrix, y == c, weights[y]) for c in range(3)]
    expected = np.column_stack([peer.decision_function(matrix) for peer in peers])
    assert list(fit.decision_function()) == ["0/rest", "1/rest", "2/rest"]
    np.testing.assert_allclose(fit.decision_function(), expected, atol=1e-5)
    np.testing.assert_array_equal(fit.predict(), expected.argmax(axis=1))
    wins = 1 / (1 + np.exp(expected * fit.sigmoids["A"].values + fit.sigmoids["B"].values))
    np.testing.assert_allclose(fit.predict_proba(), wins / wins.sum(1, keepdims=True), atol=1e-5)


def test_two_classes_need_one_machine_either_way():
    fit = svm("ill ~ age + dose.mg")
    pd.testing.assert_frame_equal(
        fit.update(multiclass="ovr").decision_function(), fit.decision_function()
    )


@pytest.mark.live
@pytest.mark.parametrize("kernel", KERNELS[:4])
def test_follows_r_through_many_rounds_of_shrinking(kernel):
    report = verify(svm("y ~ .", noisy(1500, 11)[2], kernel=kernel, cost=4))
    assert report.passed, str(report)
    assert report.table.loc["dual coefficients", "difference"] == 0


@pytest.mark.live
@pytest.mark.parametrize("options", ["probability", "cross", "probability cross", ""])
def test_stream_moves_as_in_r(options):
    given = {name: {"probability": True, "cross": 4}[name] for name in options.split()}
    rng, skipped = RRandom(5), RRandom(5)
    fit = svm("type ~ .", "glass", seed=rng, **given)
    SvmFit.skip_draws(fit._training.codes, fit._options, skipped)
    arguments = "".join(f", {name} = {str(value).upper()}" for name, value in given.items())
    script = f"set.seed(5); e1071::svm(factor(type) ~ ., d{arguments})"
    assert rng == skipped
    assert rng.runif(1) == run_r(script, "runif(1)", d=dataset("glass"))[0].values


def test_lazy_probabilities_equal_eager_ones_and_leave_the_stream():
    rng = RRandom(3)
    lazy = svm(seed=rng)
    assert rng == RRandom(3)
    rng.runif(5)
    expected = svm(seed=3, probability=True).predict_proba()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(lazy)).predict_proba(), expected)
    assert not svm(seed=4).predict_proba().equals(expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_held_out_equals_separate_fits(n_jobs):
    fit = svm()
    analysis, whole = fit._analysis, fit._training
    training, test = whole.take(np.arange(140)[::-1]), whole.predictors(slice(140, None))
    grid = [
        {"kernel": kernel, "cost": cost, "gamma": gamma}
        for cost in (0.1, 10)
        for gamma in (0.5, 0.05)
        for kernel in KERNELS
    ]
    grid += [{"scale": False}, {"multiclass": "ovr"}, {"class_weights": "inverse", "cost": 50}]
    grid += [{"tolerance": 0.5}, {"shrinking": False}, {"probability": True}]
    arguments = analysis, training, [analysis.settings(**each) for each in grid], test, RRandom(2)
    with thread_limit(n_jobs):
        shared = SvmFit.held_out(*arguments, True)
    for ours, alone in zip(shared, Fit.held_out.__func__(SvmFit, *arguments, True), strict=True):
        np.testing.assert_array_equal(ours.codes, alone.codes)
        np.testing.assert_array_equal(ours.probabilities, alone.probabilities)


@pytest.mark.parametrize("kernel", KERNELS)
def test_default_grid_tunes_each_kernel(kernel):
    tuning = discrim.tune("Species ~ .", dataset("iris"), method="svm", kernel=kernel, seed=1)
    assert tuning.performances["error"].min() < 0.06


def test_default_grid_follows_the_units_of_unscaled_data():
    frame = noisy(60, 4)[2]
    fit = svm("y ~ .", frame.assign(**frame.drop(columns="y") * 10), scale=False)
    assert 1 / 400 in SvmFit.default_grid(fit._training, fit._options)["gamma"]


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_row_does_not_depend_on_the_others(kernel, multiclass):
    frame = noisy(400, 6, k=3)[2]
    fit = svm("y ~ .", frame, kernel=kernel, multiclass=multiclass)
    for predict in (fit.decision_function, fit.predict_proba):
        whole = predict(frame)
        for rows in ([399], [7, 300, 2], range(17, 290)):
            np.testing.assert_array_equal(predict(frame.iloc[rows]), whole.iloc[rows])


def test_linear_weights_are_in_the_units_of_the_data():
    glass = dataset("glass")
    fit = svm("type ~ .", glass, kernel="linear")
    weights = fit.linear_weights()
    by_hand = glass[weights.index[1:]] @ weights.iloc[1:] + weights.loc["(Intercept)"]
    pd.testing.assert_frame_equal(by_hand, fit.decision_function(), atol=1e-9)


def test_units_and_offsets_change_nothing():
    clinic = dataset("clinic")
    moved = clinic.assign(age=clinic["age"] + 1e9, **{"dose.mg": clinic["dose.mg"] * 1e-6})
    plain, odd = (svm(data=frame, tolerance=1e-9) for frame in (clinic, moved))
    np.testing.assert_allclose(odd.decision_function(), plain.decision_function(), atol=1e-6)


def test_radial_kernel_survives_an_offset_without_scaling():
    clinic = dataset("clinic")
    frames = clinic, clinic.assign(age=clinic["age"] + 1e9)
    plain, odd = (svm(data=frame, scale=False, tolerance=1e-9) for frame in frames)
    np.testing.assert_allclose(odd.decision_function(), plain.decision_function(), atol=1e-6)


@pytest.mark.parametrize("constant", [0.1, "same"])
def test_constant_column_is_left_out_of_gamma_too(constant):
    with pytest.warns(DiscrimWarning, match="'batch.*constant"):
        fit = svm(FORMULA + " + batch", dataset("clinic").assign(batch=constant))
    assert fit.parameters["gamma"] == 1 / 6
    pd.testing.assert_frame_equal(
        fit.decision_function(), svm().decision_function(), rtol=0, atol=0
    )


def test_unused_levels_count_in_gamma():
    assert svm(subset="site != 'South'").parameters["gamma"] == 1 / 6


def test_prints_as_e1071_with_gamma():
    assert str(svm("Species ~ .", "iris", kernel="polynomial")).splitlines()[2:] == [
        "",
        "",
        "Parameters:",
        "   SVM-Type:  C-classification ",
        " SVM-Kernel:  polynomial ",
        "       cost:  1 ",
        "     degree:  3 ",
        "      gamma:  0.25 ",
        "     coef.0:  0 ",
        "",
        "Number of Support Vectors:  54",
    ]


def test_summary_has_the_counts_and_accuracies_of_r():
    summary = svm("Species ~ .", "iris", kernel="polynomial", cross=3).summary(full=True)
    assert summary.tables["support"]["support_vectors"].tolist() == [6, 26, 22]
    assert summary.tables["cross"]["accuracy"].tolist() == [86, 94, 94]
    assert "Total accuracy: 91.33333%" in str(summary)


def test_editing_a_result_leaves_the_fit():
    fit = svm(kernel="linear")
    before = fit.decision_function()
    for table in (fit.rho, fit.dual_coefficients, fit.support_vectors, fit.linear_weights(True)):
        table.iloc[:] = 0
    fit.support[:] = 0
    pd.testing.assert_frame_equal(fit.decision_function(), before)
    assert fit.support.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "'radial'"),
        ({"kernel": "poly"}, "'polynomial'"),
        ({"cost": 0}, "cost must be a number above 0"),
        ({"gamma": -1}, "gamma must be"),
        ({"degree": 2.5}, "degree must be a whole"),
        ({"cross": 1}, "at least 2 folds"),
        ({"cross": 500}, "only 174 rows"),
        ({"type": "eps-regression"}, "C-classification"),
        ({"scale": [True, False]}, "one for each term.*'age'"),
        ({"scale": "yes"}, "scale must be True or False"),
        ({"class_weights": "balanced"}, "'inverse'"),
        ({"class_weights": {"mild": 0}}, "for 'mild' must be a number above 0"),
        ({"class_weights": {"mil": 2}}, "Did you mean 'mild'"),
        ({"weights": "visits"}, "class_weights"),
        ({"kernel": "polynomial", "degree": 200, "gamma": 1}, "overflows.*Lower degree"),
        ({"kernel": "anova", "degree": 200}, "overflows.*Lower the degree"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(DiscrimError, match=message):
        svm(**options)


def test_values_too_large():
    clinic = dataset("clinic")
    huge = clinic.assign(age=clinic["age"] * 1e200)
    with pytest.raises(DiscrimError, match="'age' is too large"):
        svm(data=huge)
    with pytest.raises(DiscrimError, match="overflows on the training rows"):
        svm(data=huge, scale=False)
    with pytest.raises(DiscrimError, match="overflows on a row far outside"):
        svm(kernel="polynomial").predict(huge)
    fit = svm()
    assert (fit.decision_function(huge.dropna()) == -fit.rho).all(axis=None)


def test_what_a_fit_lacks_says_how_to_get_it():
    with pytest.raises(DiscrimError, match="kernel='linear'"):
        svm().linear_weights()
    with pytest.raises(DiscrimError, match="cross=10"):
        _ = svm().accuracies
