import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import discrim
from tests.datasets import dataset
from tests.plots.drawn import faults, intervals, lines, note, parts, ticks

CLINIC = dataset("clinic").dropna()
METHODS = {"LDA": {"method": "lda"}, "QDA": {"method": "qda"}}
FORMULA = "ill ~ age + dose.mg + `blood sugar`"


def test_tuning_surface_and_profile():
    grid = {"gamma": [1, 0.01, 0.1], "scale": [True, False], "cost": [0.1, 10]}
    tuning = discrim.tune(FORMULA, CLINIC, "svm", grid, folds=3, seed=1)
    expected = tuning.performances.pivot_table("error", "cost", "gamma", "min")
    ax = tuning.plot(options=["gamma", "cost"])
    costs, gammas = (list(map(float, ticks(ax, side))) for side in "yx")
    np.testing.assert_array_equal(ax.images[0].get_array(), expected.loc[costs, gammas])
    column, row = np.add(parts(ax, "best")[0].get_xy(), 0.5).astype(int)
    best = tuning.best_parameters
    assert (gammas[column], costs[row]) == (best["gamma"], best["cost"])
    assert "lowest over scale" in note(ax)
    assert not faults(ax)

    ax = tuning.plot("profile", options=["gamma", "cost"])
    np.testing.assert_array_equal(lines(ax)["10"], expected.loc[10].reset_index())
    assert ax.get_xscale() == "log"
    assert not faults(ax)


def test_tuning_over_values_that_are_not_numbers():
    grid = {"prior": ["equal", [0.9, 0.1], {"no": 0.2, "Yes": 0.8}]}
    tuning = discrim.tune(FORMULA, CLINIC, "lda", grid, folds=3, seed=1)
    (curve,) = lines(tuning.plot()).values()
    np.testing.assert_array_equal(curve[:, 1], tuning.performances["error"])


def test_cross_validation_draws_held_out_predictions():
    result = discrim.cross_validate(discrim.discriminate(FORMULA, CLINIC), folds=4, seed=1)
    area = roc_auc_score(CLINIC["ill"] == "Yes", result.probabilities["Yes"])
    (curve,) = lines(result.plot("roc")).values()
    assert -np.trapezoid(curve[:, 1], curve[:, 0]) == pytest.approx(area)
    cells = [int(text.get_text()) for text in parts(result.plot(), "cell")]
    assert cells[1] + cells[2] == (result.predicted != CLINIC["ill"]).sum()
    assert not faults(result.plot("calibration"))


@pytest.mark.parametrize("response", ["ill", "stage"])
def test_comparison(response):
    result = discrim.compare(f"{response} ~ age + dose.mg", CLINIC, METHODS, folds=3, seed=1)
    ax = result.plot()
    expected = result.table.loc[ticks(ax, "y"), ["error_rate", "lower", "upper"]]
    np.testing.assert_array_equal(intervals(ax), expected)
    commonest = CLINIC[response].value_counts(normalize=True).max()
    assert parts(ax, "reference")[0].get_xdata()[0] == pytest.approx(1 - commonest)
    for kind in result.plot_kinds:
        assert not faults(result.plot(kind))


def test_comparison_roc_takes_an_event():
    result = discrim.compare(FORMULA, CLINIC, METHODS, folds=3, seed=1)
    ax = result.plot("roc", event="no")
    assert "no against the rest" in ax.get_title()
    # Exchanging the classes exchanges sensitivity and specificity.
    usual = lines(result.plot("roc"))
    assert list(lines(ax)) == list(usual)
    for label, curve in lines(ax).items():
        mirrored = 1 - usual[label][::-1, ::-1]
        np.testing.assert_allclose(curve, mirrored, atol=1e-12)
    with pytest.raises(discrim.DiscrimError, match="event cannot be 'maybe'"):
        result.plot("roc", event="maybe")


def test_screening_curve():
    sonar = dataset("sonar")
    result = discrim.screening_curve("Class ~ .", sonar, METHODS, sizes=[1, 4, 16], seed=1)
    ax = result.plot()
    expected = result.table.loc["QDA", "error_rate"].reset_index()
    np.testing.assert_array_equal(lines(ax)["QDA"], expected)
    assert not faults(ax)


def test_importance():
    result = discrim.importance(discrim.discriminate(FORMULA, CLINIC), permutations=3, seed=1)
    ax = result.plot(top=2)
    rises = result.increases.loc[ticks(ax, "y")].to_numpy()
    expected = rises.mean(axis=1)[:, None] + np.outer(rises.std(axis=1, ddof=1), [0, -1, 1])
    np.testing.assert_allclose(intervals(ax), expected, atol=1e-15)
    assert "2 most important of 3" in note(ax)


@pytest.mark.parametrize(("method", "measure"), [("lda", "wilks_lambda"), ("logit", "aic")])
def test_stepwise_ends_at_the_chosen_model(method, measure):
    result = discrim.stepwise(discrim.discriminate(FORMULA + " + size + smoker", CLINIC, method))
    ax = result.plot()
    assert ax.lines[0].get_xdata()[-1] == pytest.approx(getattr(result.fit, measure))
    assert ticks(ax, "y")[-1] == result.steps["step"].iloc[-1]
    assert not faults(ax)


def test_simulation_panels_show_the_bayes_error():
    gaps = np.array([0.5, 1, 2])
    scenarios = {
        f"{n} {d}": discrim.Scenario([norm(0, 1), norm(d, 1)], sizes=n, tags={"d": d})
        for n in (10, 20)
        for d in gaps[::-1].tolist()
    }
    result = discrim.simulate(scenarios, METHODS, replications=3, seed=1, n_jobs=1)
    panels = result.plot()
    assert [ax.get_title() for ax in panels] == ["n1 = 10, n2 = 10", "n1 = 20, n2 = 20"]
    bayes = lines(panels[1], "reference")["Bayes error"]
    np.testing.assert_allclose(bayes, np.column_stack([gaps, norm.cdf(-gaps / 2)]), atol=1e-6)
    expected = [result.rates.loc[f"20 {d}", "QDA"].mean() for d in gaps.tolist()]
    np.testing.assert_allclose(lines(panels[1])["QDA"][:, 1], expected)
    np.testing.assert_allclose(lines(result.plot(where={"n1": 20}))["QDA"][:, 1], expected)
    assert not faults(panels)
    with pytest.raises(discrim.DiscrimError, match="No scenario is left with n1 = 30"):
        result.plot(where={"n1": 30})


@pytest.mark.parametrize("labels", [("far apart", "close", "between"), (3, 1, 2)])
def test_scenarios_without_tags_are_drawn_by_label(labels):
    gaps = dict(zip(labels, (3, 1, 2), strict=True))
    scenarios = {k: discrim.Scenario([norm(0, 1), norm(d, 1)], sizes=10) for k, d in gaps.items()}
    ax = discrim.simulate(scenarios, METHODS, replications=3, seed=1, n_jobs=1).plot()
    order = ticks(ax, "x") if isinstance(labels[0], str) else sorted(labels)
    bayes = lines(ax, "reference")["Bayes error"][:, 1]
    np.testing.assert_allclose(bayes, [norm.cdf(-gaps[k] / 2) for k in order], atol=1e-6)
    assert not faults(ax)


def test_a_long_heading_keeps_each_tag_with_its_value():
    scenarios = discrim.salazar_scenarios(["normal", "poisson"], sizes=[(50, 50)])
    panels = discrim.simulate(scenarios, ["lda"], replications=2, seed=1, n_jobs=1).plot()
    assert panels[1].get_title() == "family = poisson, n1 = 50,\nn2 = 50"
