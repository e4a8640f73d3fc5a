import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from sklearn import metrics
from statsmodels.api import GLM, families
from statsmodels.stats.proportion import proportion_confint

from discrim import DiscrimError, SeparationWarning, discriminate
from tests.datasets import dataset
from tests.plots.drawn import intervals, lines, note, parts, points, ticks

IRIS, CLINIC = dataset("iris"), dataset("clinic").dropna()


def tinted_as(ax, fit, x, y):
    """The class whose colour lies under each point."""
    (left, right, bottom, top), pixels = ax.images[0].get_extent(), ax.images[0].get_array()
    column = ((x - left) / (right - left) * pixels.shape[1]).astype(int)
    row = ((y - bottom) / (top - bottom) * pixels.shape[0]).astype(int)
    keys = zip(ax.get_legend().legend_handles, fit.classes, strict=False)
    by_colour = {to_rgb(key.get_color()): label for key, label in keys}
    return np.array([by_colour[tuple(pixel[:3])] for pixel in pixels[row, column].tolist()])


@pytest.mark.parametrize("method", ["lda", "qda", "rda", "logit", "svm", "gtb"])
def test_regions_agree_with_predict_at_the_values_held(method):
    fit = discriminate("stage ~ age + log(dose.mg) + `blood sugar` + site", CLINIC, method, seed=1)
    ax = fit.plot("regions", variables=["dose.mg", "age"], at={"site": "South"})
    median = np.sort(CLINIC["blood sugar"])[(len(CLINIC) - 1) // 2]
    expected = fit.predict(CLINIC.assign(**{"site": "South", "blood sugar": median}))
    assert expected.nunique() > 1
    assert np.mean(tinted_as(ax, fit, CLINIC["dose.mg"], CLINIC["age"]) == expected) > 0.97
    assert f"site = South, blood sugar = {median:g}" in note(ax)
    mild = CLINIC.loc[CLINIC["stage"] == "mild", ["dose.mg", "age"]]
    np.testing.assert_array_equal(points(ax)["mild"], mild)


@pytest.mark.parametrize("name", ["size", "smoker", "visits"])
def test_a_factor_is_an_axis_of_levels(name):
    term = "factor(visits)" if name == "visits" else name
    fit = discriminate(f"ill ~ age * {term}", CLINIC, "logit")
    ax = fit.plot("regions", variables=["age", name], newdata=CLINIC[::-3])
    texts = CLINIC[name].astype(int if name == "visits" else object).astype(str)
    heights = texts.map(ticks(ax, "y").index).to_numpy()
    assert np.mean(tinted_as(ax, fit, CLINIC["age"], heights) == fit.predict()) > 0.98
    drawn = heights[::-3][CLINIC["ill"][::-3] == "no"]
    np.testing.assert_array_equal(points(ax)["no"][:, 1].round(), drawn)
    assert "Held" not in note(ax)


def test_one_predictor_gives_bands_that_meet_at_the_cut_off():
    ax = discriminate("Species ~ Petal.Length", IRIS[50:]).plot("regions")
    border = parts(ax, "border")[0].get_paths()[0].vertices
    np.testing.assert_allclose(border[:, 0], IRIS["Petal.Length"][50:].mean(), atol=0.015)
    assert ticks(ax, "y") == ["versicolor", "virginica"]


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_support_vectors_and_margins(multiclass):
    names, data = ["Petal.Length", "Sepal.Width"], IRIS[:49:-1]
    fit = discriminate("Species ~ Petal.Length + Sepal.Width", data, "svm", multiclass=multiclass)
    ax = fit.plot()
    rings = parts(ax, "support")[0].get_offsets()
    np.testing.assert_array_equal(rings, data[names].iloc[np.sort(fit.support)])
    margins = [margin.get_paths()[0].vertices for margin in parts(ax, "margin")]
    values = [fit.decision_function(pd.DataFrame(m, columns=names)).iloc[:, 0] for m in margins]
    for drawn, expected in zip(values, [1, -1], strict=True):
        np.testing.assert_allclose(drawn, expected, atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": ["Petal.Lenght"]}, "Did you mean 'Petal.Length'"),
        ({"variables": list(IRIS.columns[:3])}, "1 to 2 different"),
        ({"at": {"Sepal.Widht": 3}}, "Did you mean 'Sepal.Width'"),
        ({"at": {"Sepal.Width": [3, 4]}}, "one value"),
        ({"at": {"Sepal.Width": np.nan}}, "No point"),
    ],
)
def test_bad_slices_are_refused(options, message):
    with pytest.raises(DiscrimError, match=message):
        discriminate("Species ~ .", IRIS).plot("regions", **options)


def test_confusion_roc_and_calibration_on_new_rows():
    fit, new = discriminate("ill ~ age + size", CLINIC[::2], "logit"), CLINIC[1::2]
    ax = fit.plot("confusion", newdata=new)
    counts = metrics.confusion_matrix(new["ill"], fit.predict(new), labels=ticks(ax, "y"))
    cells = {text.get_position(): int(text.get_text()) for text in parts(ax, "cell")}
    assert cells == {(j, i): count for (i, j), count in np.ndenumerate(counts)}
    assert "new rows" in note(ax)
    assert "optimistic" in note(fit.plot("confusion"))

    ill, p = new["ill"] == "Yes", fit.predict_proba(new)["Yes"]
    ((label, curve),) = lines(fit.plot("roc", newdata=new)).items()
    expected = np.column_stack(metrics.roc_curve(ill, p, drop_intermediate=False)[:2])
    np.testing.assert_allclose(curve[::-1], expected, atol=1e-12)
    assert label == f"Yes (AUC {metrics.roc_auc_score(ill, p):.3f})"

    ax = fit.plot("calibration", newdata=new, bins=4)
    group = np.searchsorted(np.quantile(p, [0.25, 0.5, 0.75], method="inverted_cdf") + 1e-12, p)
    expected = np.column_stack([p.groupby(group).mean(), ill.groupby(group).mean()])
    np.testing.assert_allclose(lines(ax)["Yes"], expected)
    wilson = proportion_confint(ill.groupby(group).sum(), np.bincount(group), method="wilson")
    bars = np.array(parts(ax, "interval")[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars.T, wilson, atol=1e-12)


@pytest.fixture(scope="module")
def logit_and_glm():
    x = CLINIC[["age", "dose.mg"]].assign(constant=1.0)
    glm = GLM(CLINIC["ill"] == "Yes", x, families.Binomial()).fit(tol=1e-12)
    return discriminate("ill ~ age + dose.mg", CLINIC, "logit"), glm


def test_odds_ratios(logit_and_glm):
    fit, glm = logit_and_glm
    ax = fit.plot(method="wald", level=0.9)
    expected = np.exp(np.column_stack([glm.params, glm.conf_int(0.1)]))[:2]
    np.testing.assert_allclose(intervals(ax), expected, rtol=1e-4)
    assert (ticks(ax, "y"), ax.get_xscale()) == (["age", "dose.mg"], "log")
    np.testing.assert_allclose(intervals(fit.plot()), fit.odds_ratios()[1:])


def test_diagnostics(logit_and_glm):
    fit, glm = logit_and_glm
    panels, ill, influence = fit.plot("diagnostics"), CLINIC["ill"] == "Yes", glm.get_influence()
    cooks = pd.Series(np.asarray(influence.cooks_distance[0]), CLINIC.index)
    expected = np.column_stack([glm.predict(which="linear"), glm.resid_deviance])
    np.testing.assert_allclose(points(panels[0])["Yes"], expected[ill], atol=1e-6)
    expected = np.column_stack([influence.hat_matrix_diag, influence.resid_studentized])
    np.testing.assert_allclose(points(panels[2])["Yes"], expected[ill], rtol=1e-3)
    named = [int(text.get_text()) for text in parts(panels[3], "label")]
    assert named == list(cooks.nlargest(3).index)


def test_each_class_has_a_panel_against_the_reference():
    fit = discriminate("stage ~ age + site", CLINIC, "logit", reference="mild")
    for ax, label in zip(fit.plot(), ["well", "grave"], strict=True):
        assert ax.get_title() == f"{label} against mild"
        np.testing.assert_allclose(intervals(ax), fit.odds_ratios().loc[label][1:])


def test_infinite_estimates_are_named_not_drawn():
    with pytest.warns(SeparationWarning):
        fit = discriminate("Species ~ Petal.Length", IRIS[:100], "logit")
    assert fit.plot_kinds[0] == "regions"
    assert fit.plot("odds_ratios").texts[0].get_text() == "no finite estimate"


def test_other_links_draw_coefficients():
    fit = discriminate("ill ~ age + dose.mg", CLINIC, "logit", link="probit")
    np.testing.assert_allclose(intervals(fit.plot())[:, 0], fit.coefficients[1:])
    assert "odds_ratios" not in fit.plot_kinds


def test_boosting():
    fit = discriminate("stage ~ age + dose.mg + site", CLINIC, "gtb", cv_folds=3, seed=1)
    ax = fit.plot()
    widths = dict(zip(ticks(ax, "y"), (bar.get_width() for bar in ax.patches), strict=True))
    assert widths == pytest.approx(fit.relative_influence.to_dict())

    ax = fit.plot("error")
    iterations, errors = lines(ax)["Cross-validation"].T
    np.testing.assert_array_equal(errors, fit.cv_error)
    assert parts(ax, "mark")[0].get_xdata()[0] == iterations[errors.argmin()]

    ax = fit.plot("dependence", variables="site", type="response")
    expected = fit.partial_dependence("site", type="response")["grave"]
    np.testing.assert_array_equal(lines(ax)["grave"][:, 1], expected[ticks(ax, "x")])

    ax = fit.plot("dependence", variables=["age", "site"])[1]
    expected = fit.partial_dependence(["age", "site"])["mild"]
    for level, row in zip(ticks(ax, "y"), ax.collections[0].get_array(), strict=True):
        np.testing.assert_array_equal(row, expected.xs(level, level="site"))


def test_dependence_of_two_classes_names_the_event_on_the_axis_alone():
    ax = discriminate("ill ~ age + site", dataset("clinic"), "gtb", seed=1).plot(
        "dependence", variables="age"
    )
    assert (ax.get_ylabel(), ax.get_legend()) == ("Log odds of Yes", None)
