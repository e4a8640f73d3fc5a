"""What holds for every picture: legible, inert, and leaving matplotlib as it was."""

import base64
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb

import discrim
from discrim import DiscrimError, discriminate
from tests.datasets import dataset
from tests.plots.drawn import faults, lines, made_up, note, parts, points, written

IRIS = dataset("iris")
AWKWARD = ["_low $1 $2", "two\nlines", r"$\frac{$ <b>"]
AWKWARD_VARIABLES = ["$a$ & 5%", "_b\nc", r"x^$\bad$"]


@pytest.fixture(scope="module")
def crowded():
    return discriminate("y ~ .", made_up(1500, [f"class name {k}" for k in range(10)], 200, 0.25))


@pytest.mark.parametrize(
    "kind", ["scores", "biplot", "histogram", "structure", "confusion", "roc", "regions"]
)
def test_ten_classes_and_200_variables_are_legible(crowded, kind):
    assert not faults(crowded.plot(kind))


@pytest.mark.parametrize("kind", ["odds_ratios", "pairs"])
def test_very_long_names_fit(kind):
    data = made_up(100, ["a" * 70, "b c " * 15], 2, variables=["v" * 70, "a long name " * 7])
    assert not faults(discriminate("y ~ .", data, "logit").plot(kind))


def test_a_long_name_breaks_between_its_words():
    names = ["nonflavanoid_phenols", "hue", "ash", "alcohol", "proline"]
    panels = discriminate("cultivar ~ .", dataset("wine")).plot("pairs", variables=names)
    assert panels[-1, 0].get_xlabel() == "nonflavanoid_\nphenols"


def test_labels_stay_apart_when_the_figure_is_resized():
    ax = discriminate("type ~ .", dataset("glass")).plot("biplot")
    assert len(parts(ax, "label")) == 6 + 9
    for size in ((4.5, 4), (10, 7)):
        ax.figure.set_size_inches(size)
        assert [fault for fault in faults(ax) if fault[1] != "off the figure"] == []


@pytest.mark.parametrize(
    ("method", "kinds"),
    [
        ("lda", ["scores", "biplot", "histogram", "confusion", "roc", "regions", "pairs"]),
        ("logit", ["odds_ratios"]),
        ("gtb", ["dependence"]),
    ],
)
def test_users_text_is_inert_and_intact(method, kinds):
    fit = discriminate("y ~ .", made_up(90, AWKWARD, 3, 0.7, AWKWARD_VARIABLES), method, seed=1)
    for kind in kinds:
        drawn = fit.plot(kind)
        texts = written(drawn)
        assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
        everything = " ".join(text.get_text() for text in texts)
        wanted = AWKWARD + AWKWARD_VARIABLES * (kind == "pairs")
        assert all(name in everything for name in wanted), kind
        assert not faults(drawn), kind


def test_a_class_keeps_its_colour_and_marker():
    fit = discriminate("Species ~ .", IRIS)
    keys = fit.plot().get_legend().legend_handles
    colours = [to_rgb(key.get_color()) for key in keys]
    assert len(set(colours)) == len({key.get_marker() for key in keys}) == 3
    rows = parts(fit.plot("regions", newdata=IRIS[100:]), "rows")
    assert [tuple(part.get_facecolor()[0, :3]) for part in rows] == colours[2:]
    assert [bars.get_facecolor()[:3] for bars in parts(fit.plot("histogram"), "bars")] == colours
    curves = parts(discrim.roc(fit, IRIS[50:]).plot(), "curve")
    assert [to_rgb(curve.get_color()) for curve in curves] == colours[1:]
    assert [curve.get_marker() for curve in curves] == [key.get_marker() for key in keys[1:]]


def test_many_rows_are_thinned_and_a_rare_class_is_kept():
    data = made_up(100_000, ["a", "b"], 2)
    data["y"] = data["y"].astype(str).mask(data.index < 20, "rare")
    fit = discriminate("y ~ .", data)
    ax = fit.plot()
    sizes = {name: len(drawn) for name, drawn in points(ax).items()}
    assert sizes["rare"] == 20
    assert sum(sizes.values()) < 4500
    assert f"{sum(sizes.values()):,} of 100,000 rows" in note(ax)
    centroids = [centroid.get_xydata()[0] for centroid in parts(ax, "centroid")]
    np.testing.assert_allclose(centroids, fit.scores().groupby(data["y"]).mean())
    x, y = next(iter(lines(fit.plot("roc")).values())).T
    assert len(x) < 4500
    assert -np.trapezoid(y, x) == pytest.approx(discrim.roc(fit).by_class["auc"].iloc[0], abs=1e-4)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_callers_axes_are_used_and_nothing_is_cut_off(layout):
    fit = discriminate("Species ~ .", IRIS)
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.5), layout=layout)
    assert fit.plot("regions", ax=left) is left
    assert fit.confusion().plot(ax=right) is right
    assert pyplot.get_fignums() == [figure.number]
    assert tuple(figure.get_size_inches()) == (11, 4.5)
    assert not faults(left)


def test_panels_take_an_axes_each_or_divide_one():
    fit, names = discriminate("Species ~ .", IRIS), ["Sepal.Width", "Petal.Width"]
    _, given = pyplot.subplots(2, 2)
    assert (fit.plot("pairs", ax=given, variables=names) == given).all()
    figure, single = pyplot.subplots()
    assert list(fit.plot("pairs", ax=single, variables=names).flat) == figure.axes
    with pytest.raises(DiscrimError, match="one matplotlib Axes, or 4 of them"):
        fit.plot("pairs", ax=given[0], variables=names)


def test_unknown_names_get_the_nearest_and_leave_no_figure():
    fit = discriminate("Species ~ .", IRIS)
    with pytest.raises(DiscrimError, match="Did you mean 'biplot'"):
        fit.plot("bi-plot")
    with pytest.raises(DiscrimError, match=r"no option 'new_data'\. Did you mean 'newdata'"):
        fit.plot("roc", new_data=IRIS)
    with pytest.raises(DiscrimError, match="level must be"):
        fit.plot(level=95)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("method", ["lda", "qda", "logit", "svm", "gtb"])
def test_a_page_embeds_its_figures_and_leaves_matplotlib_alone(method):
    before = dict(matplotlib.rcParams)
    page = discriminate("ill ~ age + site", dataset("clinic"), method, seed=1).summary().to_html()
    images = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    assert len(set(images)) == page.count("src=") == 3
    assert all(base64.b64decode(image).startswith(b"\x89PNG") for image in images)
    assert not pyplot.get_fignums()
    assert dict(matplotlib.rcParams) == before


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_not_for_a_page():
    script = (
        "import sys, discrim\n"
        "summary = discrim.discriminate('Species ~ .', discrim.data.load('iris')).summary()\n"
        "str(summary); assert 'matplotlib' not in sys.modules\n"
        "summary.to_html(); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
