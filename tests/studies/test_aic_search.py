import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from discrim import discriminate, stepwise
from discrim.compat import rcode
from discrim.compat.session import run_r
from discrim.errors import collected_warnings
from tests.datasets import dataset

TERMS = ["a", "b", "c", "f", "g", "poly(d, 2)", "I(a^2)"]


def made_up(rng, n):
    a, b, c, d = rng.normal(size=(4, n))
    f, g = rng.choice(list("pqr"), n, p=[0.45, 0.3, 0.25]), rng.choice(list("uv"), n)
    eta = rng.normal(scale=0.3, size=6) @ [a, b, a * b, f == "q", (g == "u") * c, d**2 - 1]
    chance, trials = 1 / (1 + np.exp(-eta)), rng.integers(1, 6, n)
    hits = rng.binomial(trials, chance)
    columns = {"a": a, "b": b + 0.6 * a, "c": c, "d": d, "f": f, "g": g, "sum": a + c}
    return pd.DataFrame(columns).assign(
        y=(rng.random(n) < chance) * 1,
        three=pd.cut(eta + rng.logistic(size=n), [-np.inf, -0.5, 1, np.inf], labels=list("lmh")),
        hits=hits,
        misses=trials - hits,
        w=rng.integers(1, 4, n),
    )


def random_search(rng, crossed=True):
    """The right side to start from, and the arguments of the search here and in R."""
    terms = rng.permutation(TERMS).tolist()
    start = terms[: rng.integers(0, 6)]
    first = " + ".join(["1", *start])
    if len(start) > 2 and rng.random() < 0.4:
        first += f" + {start[2]}:{start[1]}"
    extra = f" + ({' + '.join(rng.permutation(list('abcfg'))[:3])})^{rng.integers(2, 4)}"
    upper = f"~ . + {' + '.join(terms)}{extra * crossed}"
    scope = [None, {"upper": upper}, {"upper": upper, "lower": "~ " + (start or ["1"])[0]}]
    ours = {
        "scope": scope[rng.integers(3)],
        "direction": [None, "both", "forward", "backward"][rng.integers(4)],
        "k": [2, 0.7, 4][rng.integers(3)],
    }
    sides = {side: rcode.Code(text) for side, text in (ours["scope"] or {}).items()}
    return first, ours, {**ours, "scope": rcode.call("list", **sides) if sides else None}


def assert_same_path(result, script, data, tolerance):
    asked = "found$anova$Step", "as.matrix(found$anova[-1])", "labels(terms(found))"
    moves, table, selected = (each.values for each in run_r(script, *asked, data=data))
    assert result.steps["step"].tolist() == [move.replace("+ +", "+ ") for move in moves]
    assert_allclose(result.steps.iloc[:, 1:], table, rtol=0, atol=tolerance)
    assert result.selected == selected.tolist()


@pytest.mark.live
@pytest.mark.parametrize("seed", range(60))
def test_binomial_paths_are_those_of_step(seed):
    rng = np.random.default_rng(seed)
    data, (first, ours, theirs) = made_up(rng, 260), random_search(rng)
    if seed % 5 == 0 and not ours["scope"]:
        first += " + a + sum + c"
    formula = f"{'y' if seed % 3 else 'cbind(hits, misses)'} ~ {first}"
    formula += " + offset(d / 5)" * (seed % 7 == 0)
    link, weights = "probit" if seed % 11 == 0 else "logit", "w" if seed % 4 == 0 else None
    with collected_warnings():
        result = stepwise(discriminate(formula, data, "logit", link=link, weights=weights), **ours)
    start = f'glm({formula}, binomial("{link}"), data, weights = {weights or "NULL"})'
    script = f"found <- {rcode.call('step', rcode.Code(start), trace=0, **theirs)}"
    assert_same_path(result, script, data, 1e-8)


@pytest.mark.live
@pytest.mark.parametrize("seed", range(100, 110))
def test_multinomial_paths_are_those_of_step(seed):
    rng = np.random.default_rng(seed)
    data, (first, ours, theirs) = made_up(rng, 200), random_search(rng, crossed=seed % 2)
    ours["k"] = theirs["k"] = 2  # whatever step is given, multinom's candidates are ranked at 2
    result = stepwise(discriminate(f"three ~ {first}", data, "logit"), **ours)
    start = f"nnet::multinom(three ~ {first}, three_classes, reltol = 1e-15, maxit = 9999)"
    search = rcode.call("step", rcode.Code(start), trace=0, **theirs)
    script = f"""
        attach(list(three_classes = data), name = "multinomial")
        said <- capture.output(found <- tryCatch({search}, finally = detach("multinomial")))"""
    assert_same_path(result, script, data, 1e-5)


@pytest.mark.live
def test_candidates_are_the_tables_that_step_prints():
    data = dataset("clinic").dropna()
    fit = discriminate("ill ~ age + site + visits", data, "logit", weights="visits")
    result = stepwise(fit, scope="~ . + size + age:site + smoker", criterion="bic")
    script = """
        fit <- glm(factor(ill) ~ age + site + visits, binomial, data, weights = visits)
        k <- log(nrow(data)); out <- drop1(fit, k = k)
        new <- add1(fit, ~ . + size + age:site + smoker, k = k)[-1, ]
        rownames(out)[-1] <- paste("-", rownames(out)[-1])
        rownames(new) <- paste("+", rownames(new))
        both <- as.matrix(rbind(out, new)); both <- both[order(both[, "AIC"]), ]"""
    (table,) = run_r(script, "both", data=data)
    assert result.candidates(0).index.tolist() == list(table.names[0])
    assert_allclose(result.candidates(0), table.values, rtol=1e-10)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("ill ~ site + size + smoker - 1", {}),
        ("ill ~ site + site:smoker + site:dose.mg", {}),
        ("ill ~ site + size + dose.mg", {"firth": True}),
        ("stage ~ site + size + dose.mg", {"weights": "visits"}),
    ],
)
def test_each_candidate_is_scored_as_the_fit_it_would_be(formula, options):
    fit = discriminate(formula, dataset("clinic").dropna(), "logit", **options)
    table = stepwise(fit, scope="~ . + age", criterion="bic").candidates(0).drop("<none>")
    assert len(table) > 2
    assert_allclose(table["aic"], [fit.update(f". ~ . {move}").bic for move in table.index])


@pytest.mark.parametrize("response", ["ill", "stage"])
def test_aliased_terms_go_first_and_the_last_of_them_first(response):
    with collected_warnings():
        fit = discriminate(f"{response} ~ age + I(age / 2) + I(-age)", dataset("clinic"), "logit")
    result = stepwise(fit)
    assert result.steps["step"].tolist() == ["", "- I(-age)", "- I(age/2)"]
    assert result.steps["aic"].to_numpy() == pytest.approx(fit.aic)
