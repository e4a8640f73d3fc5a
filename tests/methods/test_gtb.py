import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import log_loss

import discrim
from discrim import DiscrimError, RRandom
from discrim.compat import verify
from discrim.compat.session import run_r
from discrim.errors import ConvergenceWarning, DiscrimWarning, collected_warnings
from discrim.methods.gtb import GtbFit
from discrim.solvers.boosting import run
from tests.datasets import dataset

CLINIC = "age + dose.mg + `blood sugar` + site + size + smoker"


def boost(formula, data, **options):
    frame = dataset(data) if isinstance(data, str) else data
    return discrim.discriminate(formula, frame, method="gtb", **{"seed": 1, **options})


def overlapping(n, n_classes):
    """Values that float32 holds exactly, since scikit-learn's trees round to it."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=(n, 4)).astype(np.float32).astype(np.float64)
    score = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=n)
    y = np.searchsorted([0.3, 1.2][: n_classes - 1], score)
    return pd.DataFrame(x, columns=list("abcd")).assign(y=y, w=rng.uniform(0.5, 2, n))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_without_bagging_it_is_scikit_learns_boosting(n_classes):
    data = overlapping(500, n_classes)
    fit = boost("y ~ .", data, weights="w", bag_fraction=1, interaction_depth=3, n_trees=30)
    peer = GradientBoostingClassifier(
        n_estimators=30,
        learning_rate=0.1 if n_classes == 2 else 0.1 * 3 / 2,  # it shrinks steps by (K - 1) / K
        init=None if n_classes == 2 else "zero",
        max_leaf_nodes=4,
        max_depth=None,
        min_samples_leaf=10,
        random_state=0,
    ).fit(data[list("abcd")], data["y"], sample_weight=data["w"])
    assert_allclose(fit.predict_proba(), peer.predict_proba(data[list("abcd")]), atol=1e-12)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_curves_are_the_losses_of_the_predictions(n_classes, weights):
    data = overlapping(200, n_classes)
    data.loc[:2, "y"] = np.arange(3) % n_classes  # so that no row moves to the front
    fit = boost("y ~ a + b + c", data, weights=weights, train_fraction=0.75, n_trees=6)
    w = data[weights].to_numpy() if weights else np.ones(200)

    def loss(n_trees, rows):
        probabilities = fit.predict_proba(n_trees=n_trees).to_numpy()
        return log_loss(data["y"][rows], probabilities[rows], sample_weight=w[rows])

    doubling = 2 if n_classes == 2 else 1
    for n_trees, draws in enumerate(RRandom(1).runif(6 * 150).reshape(6, 150), 1):
        assert fit.train_error[n_trees] == pytest.approx(doubling * loss(n_trees, np.arange(150)))
        assert fit.valid_error[n_trees] == pytest.approx(doubling * loss(n_trees, np.r_[150:200]))
        unbagged = []
        for row, u in enumerate(draws):
            if u * (150 - row) >= 75 - (row - len(unbagged)):
                unbagged.append(row)
        if n_trees > 1:
            fall = loss(n_trees - 1, unbagged) - loss(n_trees, unbagged)
            assert fit.oobag_improve[n_trees] == pytest.approx(fall)


def test_predictions_stop_at_the_best_iteration():
    plain = boost(f"ill ~ {CLINIC}", "clinic")
    assert (plain.best_iteration, plain.cv_error, plain.valid_error) == (100, None, None)
    folded = plain.update(cv_folds=4)
    assert folded.best_iteration == folded.cv_error.idxmin() < 100
    assert_array_equal(folded.link(), folded.link(n_trees=folded.best_iteration))
    assert (folded.link() != folded.link(n_trees=100)).all()
    both = folded.update(train_fraction=0.8)
    assert both.best_iteration == both.valid_error.idxmin()
    with pytest.raises(DiscrimError, match=r"n_trees must be .* at most 100"):
        plain.predict(n_trees=101)


@pytest.mark.parametrize("size", ["_DRAWS_A_STEP", "_CELLS_WORTH_THREADS"])
def test_results_do_not_depend_on_threads_or_on_the_length_of_a_step(size, monkeypatch):
    data, options = overlapping(3000, 3), {"cv_folds": 2, "n_trees": 12, "interaction_depth": 4}
    alone = boost("y ~ .", data, n_jobs=1, **options)
    monkeypatch.setattr(run, size, 15_000)
    shared = pickle.loads(pickle.dumps(boost("y ~ .", data, n_jobs=2, **options)))
    assert_array_equal(alone.link(), shared.link())
    assert_array_equal(alone.cv_error, shared.cv_error)
    assert_array_equal(alone.relative_influence, shared.relative_influence)
    assert_array_equal(alone.link(data.iloc[[2999]]), alone.link().iloc[[2999]])


def test_a_stream_moves_on_by_one_draw_for_each_row_and_iteration():
    rng = RRandom(5)
    boost("Species ~ .", "iris", n_trees=7, seed=rng)
    assert rng.runif(1)[0] == RRandom(5).runif(7 * 150 + 1)[-1]


@pytest.mark.parametrize("cv_folds", [0, 3])
def test_tuning_shares_a_run_without_changing_any_prediction(cv_folds):
    fit = boost(f"stage ~ {CLINIC}", "clinic", cv_folds=cv_folds)
    analysis, training = fit._analysis, fit._training
    settings = [
        analysis.settings(n_trees=n_trees, interaction_depth=depth)
        for n_trees, depth in [(5, 1), (40, 2), (30, 1), (3, 2)]
    ]
    arguments = (analysis, training, settings, training.predictors(), RRandom(2), True)
    shared, separate = GtbFit.held_out(*arguments), super(GtbFit, GtbFit).held_out(*arguments)
    for ours, expected in zip(shared, separate, strict=True):
        assert_array_equal(ours.probabilities, expected.probabilities)
        assert_array_equal(ours.codes, expected.codes)


@pytest.mark.parametrize("formula", ["Species ~ .", "I(Species == 'virginica') ~ ."])
def test_overflow_ends_the_run_and_leaves_sound_probabilities(formula):
    with pytest.warns(ConvergenceWarning, match="overflowed at iteration .* Lower shrinkage"):
        fit = boost(formula, "iris", shrinkage=1, n_trees=1000, interaction_depth=4, seed=2)
    assert fit.n_trees < 1000
    assert np.isfinite(fit.train_error).all()
    assert_allclose(fit.predict_proba().sum(axis=1, skipna=False), 1)


@pytest.mark.parametrize("n", [20, 45, 86, 100])
def test_the_default_grid_suits_few_rows(n):
    data = overlapping(n, 2)
    with collected_warnings():
        tuned = discrim.tune("y ~ a + b", data, method="gtb", folds=2, seed=1)
    assert tuned.performances["error"].notna().all()
    assert ("n_minobsinnode" in tuned.performances) == (n < 100)


def test_a_step_that_saturates_probabilities_is_warned_of():
    data = pd.DataFrame({"x": np.arange(40), "y": np.arange(40) >= 30, "w": 1.0})
    data.loc[data["y"], "w"] = 1e-4  # the first Newton step for these rows is 1 / p
    with pytest.warns(ConvergenceWarning, match="at iteration 1 so large"):
        boost("y ~ x", data, weights="w", bag_fraction=1, n_trees=3)


def test_a_fold_that_overflows_cannot_be_chosen():
    with collected_warnings() as raised:
        fit = boost(
            "type ~ .", "glass", shrinkage=0.6, n_trees=300, interaction_depth=4, cv_folds=5
        )
    assert any("cv_error is infinite" in str(warning) for warning in raised)
    assert not fit.cv_error.isna().any()
    assert np.isfinite(fit.cv_error[fit.best_iteration])


@pytest.mark.parametrize("pair", [(1.0, np.nextafter(1, 2)), (1.6e308, 1.7e308), (0.0, 5e-324)])
def test_a_cut_parts_any_two_different_values(pair):
    data = pd.DataFrame({"x": np.tile(pair, 40), "y": np.tile(["a", "b"], 40)})
    assert boost("y ~ x", data, n_trees=5).confusion().error_rate == 0


def test_a_constant_column_changes_nothing():
    iris = dataset("iris")
    with pytest.warns(DiscrimWarning, match="'same' is constant"):
        fit = boost("Species ~ same + .", iris.assign(same=3.0))
    assert_array_equal(fit.link(), boost("Species ~ .", iris).link())
    assert fit.relative_influence["same"] == 0


def test_a_tree_with_no_split_takes_a_newton_step():
    data = pd.DataFrame({"x": np.arange(60) < 3, "y": np.repeat(list("abc"), [30, 20, 10])})
    with pytest.warns(DiscrimWarning, match="No tree found a split"):
        fit = boost("y ~ x", data, n_trees=1, bag_fraction=1)
    steps = (np.array([30, 20, 10]) / 60 - 1 / 3) / (2 / 9)
    assert_allclose(fit.link().iloc[0], 0.1 * steps, atol=1e-15)
    assert fit.relative_influence["x"] == 0
    assert fit.tree()["weight"].tolist() == [60]


def test_rows_of_no_weight_leave_the_curves_finite():
    data = dataset("clinic").assign(visits=lambda frame: frame["visits"] - 1)
    fit = boost(f"stage ~ {CLINIC}", data, weights="visits", n_trees=10)
    loss = log_loss(data["stage"].cat.codes, fit.predict_proba(), sample_weight=data["visits"])
    assert fit.train_error[10] == pytest.approx(loss)
    assert np.isfinite(fit.oobag_improve).all()


def test_a_trees_rules_give_its_predictions():
    data = dataset("clinic")
    options = {"interaction_depth": 12, "n_minobsinnode": 3, "n_trees": 1}
    fit = boost("stage ~ site + size + age", data, **options)
    tree = fit.tree(0, "mild")
    reaches = {0: np.ones(len(data), dtype=bool)}
    for node, (parent, rule) in tree[["parent", "rule"]].iloc[1:].iterrows():
        name, relation, rest = rule.split(" ", 2)
        if relation == "in":
            holds = data[name].isin(rest.strip("{}").split(", "))
        else:
            holds = data[name].isna() if relation == "is" else data.eval(rule)
        reaches[node] = reaches[parent] & holds
    leaves = tree["prediction"][tree["variable"].isna()]
    assert set(tree["variable"].dropna()) == {"site", "size", "age"}
    assert_array_equal(sum(reaches[n] * value for n, value in leaves.items()), fit.link()["mild"])


def test_partial_dependence_on_every_variable_is_the_prediction():
    fit = boost("stage ~ `blood sugar` + size", "clinic", interaction_depth=3)
    table = fit.partial_dependence(["size", "blood sugar"], type="response")
    grid = table.index.to_frame(index=False).set_axis(["size", "blood sugar"], axis=1)
    assert grid["size"].tolist()[:4] == ["S", "M", "L", "S"]
    assert_allclose(table, fit.predict_proba(grid), atol=1e-14)
    with pytest.raises(DiscrimError, match="Did you mean 'size'"):
        fit.partial_dependence("sise")
    with pytest.raises(DiscrimError, match="two different"):
        fit.partial_dependence(["size", "size"])


def test_summary_names_the_event_and_the_stopping_point():
    fit = boost(f"ill ~ {CLINIC}", "clinic", cv_folds=3)
    assert "for the probability of 'Yes'" in str(fit.summary())
    assert f"stop at iteration {fit.best_iteration}, where cv_error" in str(fit.summary())
    assert fit.summary(full=True).tables["errors"].shape == (100, 3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Species ~ .", {"subset": np.r_[30:72]}, "Lower n_minobsinnode, or raise bag_fraction"),
        ("Species ~ .", {"subset": np.r_[20:80], "cv_folds": 2}, "in a fold .* raise cv_folds"),
        ("Species ~ .", {"cv_folds": 51}, "class_stratify_cv=False"),
        ("Species ~ .", {"cv_folds": 151}, "only 150 rows train"),
        ("Species ~ .", {"subset": np.r_[:100], "train_fraction": 0.5}, "'versicolor'. Shuffle"),
        ("Species ~ .", {"interaction_depth": 50}, "at most 49"),
        ("Species ~ .", {"n_trees": 10**9}, "Lower n_trees"),
        ("Species ~ .", {"shrinkage": 0}, "shrinkage must be"),
        ("Species ~ Petal.Width * Sepal.Width", {}, "is an interaction"),
        ("Species ~ Petal.Width + offset(Sepal.Width)", {}, "cannot use an offset"),
        ("Species ~ 1", {}, "no predictors"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_way_out(formula, options, message):
    with pytest.raises(DiscrimError, match=message):
        boost(formula, "iris", **options)


def test_a_factor_may_have_1024_levels_and_no_more():
    def shops(levels):
        codes = np.arange(4 * levels) % levels
        return pd.DataFrame({"shop": pd.Categorical(codes), "y": codes % 3 == 0})

    assert boost("y ~ shop", shops(1024), bag_fraction=1, n_trees=9).confusion().error_rate == 0
    with pytest.raises(DiscrimError, match="'shop' has 1,025 levels"):
        boost("y ~ shop", shops(1025))


def test_sorted_rows_with_a_validation_part_are_warned_of():
    with pytest.warns(DiscrimWarning, match="none of them is of class 'virginica'"):
        boost("Species ~ .", "iris", train_fraction=0.6, n_trees=5)


@pytest.mark.live
def test_print_influence_and_two_way_dependence_are_rs():
    data = dataset("clinic").assign(site=lambda frame: pd.Categorical(frame["site"]))
    options = {"interaction_depth": 3, "cv_folds": 3, "train_fraction": 0.9}
    fit = boost("ill ~ age + site + dose.mg + size", data, **options)
    printed, names, grid = run_r(
        """library(gbm); d$y <- as.integer(d$ill == "Yes"); set.seed(1)
        fit <- gbm(y ~ age + site + dose.mg + size, "bernoulli", d, interaction.depth = 3,
                   cv.folds = 3, train.fraction = 0.9, n.cores = 2)""",
        "tail(capture.output(print(fit)), 5)",
        "rownames(summary(fit, plotit = FALSE))",
        'plot(fit, c("site", "age"), return.grid = TRUE, type = "response")$y',
        d=data,
    )
    assert str(fit).splitlines()[-5:] == list(printed.values)
    assert list(fit.relative_influence.index) == list(names.values)
    ours = fit.partial_dependence(["site", "age"], type="response")["Yes"]
    assert_allclose(ours, grid.values, rtol=1e-12)


@pytest.mark.live
def test_verify_names_the_differences_it_meets():
    with collected_warnings():
        fit = boost("Species ~ .", "iris", shrinkage=1, n_trees=1000, interaction_depth=4, seed=2)
    report = verify(fit)
    assert report.passed, report
    assert "after the overflow" in str(report)
    assert "one iteration late" in str(report)
