"""Logistic regression as its users meet it. Its numbers are held to R's in tests/parity."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import discrim
from discrim import ConvergenceWarning, DiscrimError, DiscrimWarning, SeparationWarning
from discrim.compat import verify
from discrim.compat.session import run_r
from tests.datasets import dataset
from tests.parity.cases.logit import rare_level, wide


def logit(formula="ill ~ age + site", data=None, **options):
    data = dataset("clinic") if data is None else data
    return discrim.discriminate(formula, data, method="logit", **options)


def test_warnings_name_what_is_wrong():
    with pytest.warns(SeparationWarning, match="Quasi.* by 'site'.*'sitewest'.*firth=True"):
        fit = logit(data=rare_level())
    assert fit.separation.coefficients == ("sitewest",)
    with pytest.warns(DiscrimWarning, match="'one' is aliased"):
        assert logit("ill ~ one + age", dataset("clinic").assign(one=0.1)).aliased == ["one"]
    with pytest.warns(DiscrimWarning, match="more columns .21. than rows .12.*interpolates"):
        logit("y ~ .", wide())
    for response in ("ill", "stage"):
        with pytest.warns(ConvergenceWarning, match="maxit"):
            assert not logit(f"{response} ~ age", maxit=1).converged


def test_under_separation_finite_coefficients_keep_their_intervals():
    data = rare_level()
    with pytest.warns(SeparationWarning):
        limits = logit(data=data).confint()
    assert limits.loc["sitewest"].isna().all()
    without = logit(data=data[data["site"] != "west"]).confint()
    np.testing.assert_allclose(limits.drop("sitewest"), without, atol=1e-5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: logit(link="probt"), "Did you mean 'probit'"),
        (lambda: logit(reference="yes"), "Did you mean 'Yes'"),
        (lambda: logit(epsilon=0), "epsilon must be"),
        (lambda: logit().predict(threshold=2), "threshold must be"),
        (lambda: logit().confint(95), "level must be"),
        (lambda: logit().drop1("sight"), "no term 'sight'"),
        (lambda: logit().drop1("~ age + sight"), "no term 'sight'"),
        (lambda: logit().drop1(1), "no term 1"),
        (lambda: logit().residuals("partial"), "kind cannot be"),
        (lambda: logit().anova(logit("ill ~ age")), "different rows"),
        (lambda: logit().anova(logit("smoker ~ age + site")), "different responses"),
        (lambda: logit().anova(logit(link="probit")), "differ in link"),
        (lambda: logit(link="probit").odds_ratios(), "not log odds"),
        (lambda: logit(firth=True).confint(method="profile"), "method='wald'"),
        (lambda: logit("ill ~ smoker").hosmer_lemeshow(), "fewer than three"),
        (lambda: logit("ill ~ I(age * 1e200)"), "too large"),
        (lambda: logit("stage ~ age", link="probit"), "link is for two classes"),
        (lambda: logit("stage ~ offset(age)"), "offset.. is for two classes"),
        (lambda: logit("stage ~ age").predict(threshold=0.3), "threshold is for two"),
    ],
)
def test_mistakes_are_explained(attempt, message):
    with pytest.raises(DiscrimError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("scope", "smaller"),
    [
        ("~ smoker + site:age", {"smoker": "age * site", "age:site": "age + site + smoker"}),
        ("~ . - age * site", {"smoker": "age * site"}),
    ],
)
def test_drop1_takes_its_scope_as_a_formula(scope, smaller):
    data = dataset("clinic").dropna()
    table = logit("ill ~ age * site + smoker", data).drop1(scope).iloc[1:]
    expected = {term: logit(f"ill ~ {rest}", data).deviance for term, rest in smaller.items()}
    assert table["deviance"].to_dict() == pytest.approx(expected, rel=1e-9)


def test_the_null_model_explains_exactly_nothing():
    penguins = discrim.data.load("penguins").dropna()
    for response in ("sex", "island"):
        shares = logit(f"{response} ~ 1", penguins).r_squared
        assert list(map(str, shares)) == ["0.0"] * 3


def test_threshold_moves_the_labels():
    fit = logit()
    expected = np.where(fit.predict_proba()["Yes"] > 0.2, "Yes", "no")
    assert (fit.predict(threshold=0.2) == expected).all()
    assert (logit(threshold=0.2).predict() == expected).all()


@pytest.mark.parametrize("response", ["ill", "stage"])
def test_weights_are_repeated_rows_and_the_reference_changes_no_prediction(response):
    data = dataset("clinic")
    weighted = logit(f"{response} ~ age + site", data, weights="visits")
    repeated = data.loc[data.index.repeat(data["visits"])]
    other = logit(weighted.formula, repeated, reference=weighted.classes[-1])
    np.testing.assert_allclose(other.predict_proba(data), weighted.predict_proba(data), atol=1e-7)
    np.testing.assert_allclose(other.r_squared, weighted.r_squared)
    np.testing.assert_allclose(other.drop1()["lrt"], weighted.drop1()["lrt"])


def test_multinomial_errors_follow_the_delta_method():
    fit = logit("stage ~ age", reference="mild")
    x, beta, covariance = np.array([1, 70.0]), fit.coefficients.to_numpy(), fit.vcov.to_numpy()
    odds = np.exp(np.insert(beta @ x, 1, 0))
    p = odds / odds.sum()
    slopes = np.kron((np.diag(p) - np.outer(p, p))[:, [0, 2]], x)
    for scale, value, rows in [("response", p, slopes), ("link", beta @ x, np.kron(np.eye(2), x))]:
        found = fit.predict_with_se({"age": [70]}, scale).iloc[0]
        np.testing.assert_allclose(found["estimate"], value)
        np.testing.assert_allclose(found["std_error"], np.diag(rows @ covariance @ rows.T) ** 0.5)
    np.testing.assert_allclose(
        fit.residuals(),
        pd.get_dummies(dataset("clinic").dropna(subset="age")["stage"])
        - fit.predict_proba().to_numpy(),
    )


def test_fits_that_are_not_nested_get_a_warning():
    logit("ill ~ age").anova(logit("ill ~ poly(age, 2)", dataset("clinic").dropna(subset="age")))
    with pytest.warns(DiscrimWarning, match="not nested"):
        logit("ill ~ smoker").anova(logit("ill ~ size"))


@pytest.mark.parametrize("formula", ["ill ~ 0", "ill ~ 1", "stage ~ 0", "stage ~ 1", "ill ~ ."])
def test_every_table_can_be_made(formula):
    fit = logit(formula)
    printed = str(fit).partition("Residual Deviance:")[2].split()[0]
    assert float(printed) == pytest.approx(fit.deviance, rel=5e-4)
    assert len(fit.summary(full=True).tables["coefficients"]) == len(fit.confint()) == fit.rank
    assert fit.anova()["residual_deviance"].iloc[-1] == pytest.approx(fit.deviance)


def test_a_printed_fit_loads_no_heavy_library():
    script = (
        "import sys, discrim\n"
        "iris = discrim.data.load('iris')\n"
        "str(discrim.discriminate('Species ~ Sepal.Width', iris, method='logit').summary())\n"
        "str(discrim.discriminate('Species ~ .', iris, method='logit'))\n"
        "print({'numba', 'sklearn', 'scipy.stats', 'scipy.optimize'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


@pytest.mark.live
def test_output_and_plain_r_calls_on_birthwt():
    data, formula = dataset("MASS::birthwt"), "low ~ age + lwt + factor(race) + smoke"
    fit, small = logit(formula, data), logit("low ~ lwt", data)
    printed, summary, limits, vif, nested = run_r(
        f"fit <- glm({formula}, binomial, data); small <- glm(low ~ lwt, binomial, data)",
        "capture.output(print(fit))",
        "capture.output(summary(fit))",
        "confint(fit)",
        "car::vif(fit)",
        "as.matrix(anova(small, fit))[, c(3, 4, 1, 2, 5)]",
        data=data,
    )
    for theirs, ours in [(printed, fit), (summary, fit.summary())]:
        lines = [line.rstrip() for line in theirs.values]
        wanted = {line for line in lines[lines.index("Coefficients:") :] if "Signif" not in line}
        assert wanted <= {line.rstrip() for line in str(ours).splitlines()}
    gaps = (fit.confint() - limits.values).div(fit.coef_table["std_error"], axis=0)
    assert gaps.abs().max(axis=None) < 1e-2
    np.testing.assert_allclose(fit.vif(), vif.values, rtol=1e-9)
    np.testing.assert_allclose(small.anova(fit), nested.values, rtol=1e-9)


@pytest.mark.live
def test_verify_notices_a_changed_estimate():
    fit = logit()
    solution = fit._estimate.solution._replace(beta=fit._estimate.solution.beta * (1 + 1e-7))
    report = verify(fit.noting(_estimate=fit._estimate._replace(solution=solution)))
    assert report.table.loc["coefficients", "verdict"] == "FAILED"
