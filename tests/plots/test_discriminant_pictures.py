import numpy as np
import pytest
from scipy import linalg, stats

from discrim import DiscrimError, discriminate
from tests.datasets import dataset
from tests.plots.drawn import intervals, made_up, note, parts, points, ticks

WINE, IRIS = dataset("wine"), dataset("iris")


def fisher_scores(x, y, prior=None):
    """From the generalized eigenproblem, with unit variance within groups."""
    means = x.groupby(y).mean()
    prior = y.value_counts(normalize=True)[means.index].to_numpy() if prior is None else prior
    residuals = x.to_numpy() - means.loc[y].to_numpy()
    centre = prior @ means.to_numpy()
    gaps = means.to_numpy() - centre
    within = residuals.T @ residuals / (len(x) - len(means))
    vectors = linalg.eigh(gaps.T * prior @ gaps, within)[1]
    return (x.to_numpy() - centre) @ vectors[:, :-3:-1]


@pytest.mark.parametrize(
    ("method", "prior"), [("lda", None), ("lda", [0.7, 0.2, 0.1]), ("qda", None), ("gtb", None)]
)
def test_points_and_centroids_are_fishers_scores(method, prior):
    y = WINE["cultivar"].astype(str)
    options = {"prior": prior} if prior else {}
    ax = discriminate("cultivar ~ .", WINE, method, **options).plot("scores")
    expected = fisher_scores(WINE.drop(columns="cultivar"), y, prior and np.array(prior))
    expected *= np.sign(points(ax)["1"][0] / expected[0])
    for label, centroid in zip("123", parts(ax, "centroid"), strict=True):
        np.testing.assert_allclose(points(ax)[label], expected[y == label], atol=1e-8)
        np.testing.assert_allclose(centroid.get_xydata()[0], expected[y == label].mean(axis=0))
    assert ("not this model" in note(ax)) == (method != "lda")


@pytest.mark.parametrize("ellipse", ["data", "mean"])
def test_ellipses_lie_at_the_textbook_distance(ellipse):
    ax = discriminate("cultivar ~ .", WINE).plot(ellipse=ellipse, level=0.9)
    for label, outline in zip("123", parts(ax, "ellipse"), strict=True):
        own = points(ax)[label]
        n, gaps = len(own), outline.get_xydata() - own.mean(axis=0)
        squares = (gaps @ np.linalg.inv(np.cov(own.T)) * gaps).sum(axis=1)
        hotelling = 2 * (n - 1) / (n - 2) * stats.f.ppf(0.9, 2, n - 2) / n
        np.testing.assert_allclose(squares, hotelling if ellipse == "mean" else -2 * np.log(0.1))


def test_weights_draw_the_ellipses_of_repeated_rows():
    counts = np.arange(150) % 4
    weighted = discriminate("Species ~ .", IRIS, weights=counts).plot(ellipse="mean")
    repeated = discriminate("Species ~ .", IRIS.loc[IRIS.index.repeat(counts)]).plot(ellipse="mean")
    for first, second in zip(parts(weighted, "ellipse"), parts(repeated, "ellipse"), strict=True):
        np.testing.assert_allclose(abs(first.get_xydata()).max(0), abs(second.get_xydata()).max(0))
    assert sum(map(len, points(weighted).values())) == np.count_nonzero(counts)


def test_new_rows_are_scored_and_incomplete_ones_left_out():
    fit, new = discriminate("Species ~ .", IRIS[::2]), IRIS[1::2].copy()
    new.iloc[0, 0] = np.nan
    expected = fit.scores(new)[new["Species"] == "setosa"].dropna()
    np.testing.assert_allclose(points(fit.plot(newdata=new))["setosa"], expected)


def test_biplot_arrows_are_correlations_with_the_scores():
    fit = discriminate("cultivar ~ .", WINE, prior=[0.7, 0.2, 0.1])
    ax, scores = fit.plot("biplot", top=5), fit.scores()
    stretch = float(note(ax).split("stretched ")[1].split()[0])
    tips = {text.get_text(): text.xy for text in parts(ax, "label") if text.get_text() in WINE}
    correlations = scores.apply(WINE.drop(columns="cultivar").corrwith)
    assert set(tips) == set((correlations**2).sum(axis=1).nlargest(5).index)
    for name, tip in tips.items():
        np.testing.assert_allclose(tip, stretch * correlations.loc[name])
    assert "5 longest of 13" in note(ax)


def test_a_cut_off_at_zero_is_labelled_zero():
    fit = discriminate("cultivar ~ alcohol", WINE, subset="cultivar != 3", prior="equal")
    (cut,) = parts(fit.plot("histogram"), "cut")
    assert cut.get_label() == "Cut-off 0"


def test_cut_off_follows_prior_and_costs():
    data = made_up(200, ["a", "b"], 3)
    fit = discriminate("y ~ .", data, prior=[0.8, 0.2], costs=[1, 2])
    scores = fit.scores()["LD1"]
    a, b = scores.groupby(data["y"]).mean()
    (cut,) = (line.get_xdata()[0] for line in parts(fit.plot(), "cut"))
    assert cut == pytest.approx((a + b) / 2 + np.log(0.8 / (0.2 * 2)) / (b - a))
    assert list(fit.predict() == "b") == list((scores - cut) * (b - a) > 0)


def test_histograms_show_each_class_as_shares():
    data = made_up(200, ["a", "b"], 3)
    fit = discriminate("y ~ .", data)
    ax, scores = fit.plot("histogram", bins=9), fit.scores()["LD1"]
    bars = [part.get_data() for part in parts(ax, "bars")]
    heights = np.array([bar.baseline - bar.values for bar in bars])
    own = [scores[data["y"] == label] for label in "ab"]
    shares = np.array([np.histogram(each, bars[0].edges)[0] / len(each) for each in own])
    np.testing.assert_allclose(heights / heights.max(), shares / shares.max(), atol=1e-12)
    assert ticks(ax, "y") == ["a", "b"]


def test_structure_cells_belong_to_their_variables():
    fit = discriminate("cultivar ~ .", WINE)
    ax = fit.plot("structure")
    expected = fit.structure_matrix.loc[ticks(ax, "y")].to_numpy()
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    cells = [float(text.get_text()) for text in parts(ax, "cell")]
    np.testing.assert_allclose(cells, expected.ravel(), atol=0.005)


def test_scatter_matrix_puts_each_variable_on_its_row_and_column():
    names = ["Petal.Width", "Sepal.Length", "Sepal.Width"]
    panels = discriminate("Species ~ .", IRIS).plot("pairs", variables=names)
    assert panels.shape == (3, 3)
    np.testing.assert_array_equal(points(panels[2, 0])["setosa"], IRIS[names[::2]][:50])
    assert [panels[2, 0].get_xlabel(), panels[2, 0].get_ylabel()] == names[::2]


def test_bootstrap_intervals():
    bootstrap = discriminate("Species ~ .", IRIS).canonical.bootstrap(50, seed=1)
    ax = bootstrap.plot("coefficients", function="LD2")
    expected = bootstrap.coefficients.loc["LD2"].loc[ticks(ax, "y")]
    np.testing.assert_allclose(intervals(ax), expected[["estimate", "lower", "upper"]])


def test_one_axis_has_no_biplot():
    with pytest.raises(DiscrimError, match="kind='structure'"):
        discriminate("Species ~ .", IRIS[50:]).plot("biplot")
