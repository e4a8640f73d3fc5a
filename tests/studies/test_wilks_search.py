import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from discrim import DiscrimError, DiscrimWarning, discriminate, stepwise
from discrim.compat import verify
from discrim.compat.session import run_r
from discrim.errors import collected_warnings
from tests.datasets import dataset

# The test of a term given others is that of the classes in a regression of it on them.
ANOVA = """
columns <- function(terms) model.matrix(reformulate(c("1", terms)), data)
test <- function(term, others) {
  given <- columns(others); both <- columns(c(others, term))
  own <- both[, attr(both, "assign") == match(term, labels(terms(reformulate(c(others, term)))))]
  table <- anova(lm(own ~ given + data$stage), test = "Wilks")
  if (is.matrix(own)) return(unlist(table["data$stage", -1]))
  last <- tail(table, 2)
  c(last[2, 2] / sum(last[, 2]), last[1, 4], last$Df, last[1, 5])
}
"""


def blend(seed, n=150):
    """`both` enters first, and is redundant once its two parts are in."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    a, b, c, d = rng.normal(size=(4, n)) + np.array([[1], [1], [0], [0]]) * y
    return pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "both": a + b + 0.5 * d})


def log_wilks(data, names):
    x = data[names]
    within, total = (x - x.groupby(data["y"]).transform("mean")), x - x.mean()
    return np.linalg.slogdet(within.T @ within)[1] - np.linalg.slogdet(total.T @ total)[1]


def test_iris_gives_the_known_steps():
    result = stepwise(discriminate("Species ~ .", dataset("iris")))
    assert result.selected == ["Petal.Length", "Sepal.Width", "Petal.Width", "Sepal.Length"]
    assert result.steps["f"].round(2).tolist() == [1180.16, 43.04, 34.57, 4.72]
    assert result.steps["wilks"].iloc[-1] == pytest.approx(result.fit.wilks_lambda, rel=1e-12)


@pytest.mark.live
@pytest.mark.parametrize("direction", ["both", "backward"])
def test_every_candidate_of_every_step_is_r_s_anova(direction):
    data = dataset("clinic").dropna()
    formula = "stage ~ age * site + size + smoker + poly(dose.mg, 3) + visits"
    result = stepwise(discriminate(formula, data), direction, p_enter=0.2)
    terms = ["age", "site", "size", "smoker", "poly(dose.mg, 3)", "visits", "age:site"]
    model, calls, ours = set(terms if direction == "backward" else ()), [], []
    for step, move in enumerate([*result.steps["step"], ""]):
        for name, row in result.candidates(step).iterrows():
            others = ", ".join(f'"{term}"' for term in terms if term in model - {name[2:]})
            calls.append(f'test("{name[2:]}", c({others}))')
            ours.append(row[["partial_wilks", "f", "df1", "df2", "p"]])
        model ^= {move[2:]}
    assert len(calls) > 12
    assert_allclose(ours, [each.values for each in run_r(ANOVA, *calls, data=data)], rtol=1e-9)


@pytest.mark.live
@pytest.mark.parametrize("seed", range(12))
def test_random_searches_agree_with_r(seed):
    rng = np.random.default_rng([seed, 1])
    data = blend(seed, 90).assign(
        f=rng.choice(list("pqrs"), 90, p=[0.5, 0.3, 0.15, 0.05]),
        g=rng.choice(list("uvw"), 90),
        w=rng.integers(0, 4, 90) / (1 + seed % 2),
    )
    formula = ["y ~ (a + f + g)^2 + b + both", "y ~ f + g + both + a * b * c - 1"][seed % 2]
    limits = [{"f_enter": 1.2, "f_remove": 1.2}, {"p_enter": 0.4}, {}][seed // 4]
    with collected_warnings():
        fit = discriminate(formula, data, weights="w" if seed % 4 > 1 else None)
        result = stepwise(fit, ["both", "backward", "forward"][seed % 3], **limits)
    table = verify(result).table.filter(like="steps", axis=0)
    assert len(result.steps)
    assert set(table["verdict"]) == {"ok"}, table


def test_a_term_leaves_when_others_make_it_redundant():
    data = blend(4, 600)
    fit = discriminate("y ~ .", data)
    result = stepwise(fit)
    assert result.steps["step"].iloc[[0, -1]].tolist() == ["+ both", "- both"]
    assert sorted(result.selected) == ["a", "b"]
    assert np.log(result.steps["wilks"].iloc[-1]) == pytest.approx(log_wilks(data, ["a", "b"]))
    assert "both" in stepwise(fit, "forward").selected


def test_weights_count_rows():
    data = dataset("clinic").drop(columns="ill")
    weighted = stepwise(discriminate("stage ~ .", data, weights="visits"))
    repeated = data.loc[data.index.repeat(data["visits"])].drop(columns="visits")
    assert_frame_equal(
        weighted.steps, stepwise(discriminate("stage ~ .", repeated)).steps, rtol=1e-10
    )


def test_units_and_origins_do_not_matter():
    data = blend(1)
    moved = data.assign(a=1e-9 * data["a"], b=data["b"] + 1e6, both=1e12 * data["both"])
    steps = (stepwise(discriminate("y ~ .", each)).steps for each in (data, moved))
    assert_frame_equal(*steps, rtol=1e-7, atol=0)


def test_the_tolerance_test_also_guards_terms_that_are_in():
    """Each of `a` and `b` keeps 0.5% of its variance given the rest, but `sum` only 0.06%."""
    parts = np.random.default_rng(0).normal(size=(400, 9))
    data = pd.DataFrame(parts[:, :8], columns=list("abcdefgh")).assign(y=np.arange(400) % 2)
    data["sum"] = parts[:, :8].sum(axis=1) + 0.07 * parts[:, 8]
    fit = discriminate("y ~ .", data)
    result = stepwise(fit, scope={"lower": "~ sum"}, f_enter=0)
    x = data.drop(columns="y")
    tolerances = 1 / np.diag(np.linalg.inv((x - x.groupby(data["y"]).transform("mean")).corr()))
    assert tolerances[-1] < 1e-3 < tolerances[:-1].min()
    barred = result.candidates().iloc[-1]
    assert len(result.selected) == 8
    assert np.isnan(barred["f"])
    assert barred["tolerance"] == pytest.approx(tolerances[-1])
    assert len(stepwise(fit, f_enter=0, tolerance=1e-4).selected) == 9


def test_a_backward_search_starts_without_redundant_terms():
    with collected_warnings():
        fit = discriminate("y ~ a + b + I(a - b) + one", blend(1).assign(one=1))
    with pytest.warns(DiscrimWarning, match=r"starts without 'I\(a - b\)' and 'one'"):
        assert stepwise(fit, "backward").selected == ["a", "b"]


def test_a_candidate_that_gives_the_class_away_is_named():
    data = blend(1).assign(code=lambda d: 2 * d["y"])
    with pytest.warns(DiscrimWarning, match="'code' is constant within every class"):
        assert stepwise(discriminate("y ~ a", data), scope="~ . + code").selected == ["a"]


def test_a_rare_first_level_does_not_bar_its_factor():
    rng = np.random.default_rng(0)
    y = np.arange(6000) % 2
    level = np.where(rng.random(6000) < 0.4 + 0.2 * y, "b", "c")
    level[0] = "a"
    steps = stepwise(discriminate("y ~ level", {"y": y, "level": level})).steps
    assert steps[["step", "df1"]].to_numpy().tolist() == [["+ level", 2]]


def test_an_interaction_waits_for_its_main_effects():
    a, b, e = np.random.default_rng(0).normal(size=(3, 300))
    fit = discriminate("y ~ a * b", {"y": a * b + e > 0, "a": a, "b": b})
    assert "+ a:b" not in stepwise(fit).candidates(0).index
    assert stepwise(fit, "backward").candidates().index.tolist() == ["- a:b"]


@pytest.mark.parametrize("seed", range(10))
def test_equal_thresholds_visit_no_model_twice(seed):
    rng = np.random.default_rng([seed, 1])
    factors = {f"f{k}": rng.choice(list("pqrstu")[:k], 40) for k in range(2, 7)}
    with collected_warnings():
        fit = discriminate("y ~ .", blend(seed, 40).assign(**factors))
    model, visited = frozenset(), [frozenset()]
    for move in stepwise(fit, f_enter=1, f_remove=1, steps=200).steps["step"]:
        model ^= {move[2:]}
        visited.append(model)
    assert len(set(visited)) == len(visited) > 1


def test_far_more_candidates_than_rows_need_no_square_matrix():
    n, p = 40, 5000
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))).add_prefix("x")
    data = data.assign(y=np.arange(n) % 2, x4321=data["x4321"] + np.arange(n) % 2 * 5)
    with pytest.warns(DiscrimWarning, match="singular"):
        fit = discriminate("y ~ .", data)
    tracemalloc.start()
    result = stepwise(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * p * p / 5
    assert result.selected[0] == "x4321"
    expected = log_wilks(data, result.selected)
    assert np.log(result.steps["wilks"].iloc[-1]) == pytest.approx(expected, rel=1e-8)
    with pytest.raises(DiscrimError, match="too few cases to start from every term"):
        stepwise(fit, "backward")
