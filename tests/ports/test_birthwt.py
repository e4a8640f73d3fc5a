"""The low birth weight analysis of Venables and Ripley (2002), section 7.2, beside R."""

import pandas as pd
import pytest

from discrim import discriminate, stepwise
from tests.datasets import dataset
from tests.ports.port import assert_ports

SCRIPT = """
births <- with(MASS::birthwt, data.frame(
  low, age, lwt, race = factor(race, labels = c("white", "black", "other")), smoke = smoke > 0,
  ptd = ptl > 0, ht = ht > 0, ui = ui > 0, ftv = cut(ftv, c(-1, 0, 1, 9), c("0", "1", "2+"))))
whole <- glm(low ~ ., binomial, births)
show(coef(summary(whole)))
show(c(whole$null.deviance, deviance(whole), AIC(whole)))
show(as.matrix(drop1(whole, test = "Chisq")))
fewer <- step(whole, trace = 0)
show(fewer$anova$Step)
show(as.matrix(fewer$anova[-1]))
wider <- step(whole, ~ .^2 + I(scale(age)^2) + I(scale(lwt)^2), trace = 0)
show(wider$anova$Step)
show(as.matrix(wider$anova[-1]))
show(names(coef(wider)))
show(coef(summary(wider)))
show(table(births$low, predict(wider) > 0))
show(as.matrix(anova(fewer, whole))[, c(3, 4, 1, 2, 5)])
bounds <- list(lower = ~ age + smoke, upper = ~ .^2)
show(coef(step(whole, bounds, k = log(nrow(births)), trace = 0)))
"""


def port(raw):
    births = raw[["low", "age", "lwt"]].assign(
        race=pd.Categorical(raw["race"]).rename_categories(["white", "black", "other"]),
        smoke=raw["smoke"] > 0,
        ptd=raw["ptl"] > 0,
        ht=raw["ht"] > 0,
        ui=raw["ui"] > 0,
        ftv=pd.cut(raw["ftv"], [-1, 0, 1, 9], labels=["0", "1", "2+"], ordered=False),
    )
    whole = discriminate("low ~ .", births, "logit")
    yield whole.coef_table
    yield whole.null_deviance, whole.deviance, whole.aic
    yield whole.drop1()
    fewer = stepwise(whole)
    yield fewer.steps["step"]
    yield fewer.steps.drop(columns="step")
    wider = stepwise(whole, scope="~ .^2 + I(scale(age)^2) + I(scale(lwt)^2)")
    yield wider.steps["step"]
    yield wider.steps.drop(columns="step")
    yield wider.fit.coefficients.index
    yield wider.fit.coef_table
    yield wider.fit.confusion().table
    yield fewer.fit.anova(whole)
    bounds = {"lower": "~ age + smoke", "upper": "~ .^2"}
    yield stepwise(whole, scope=bounds, criterion="bic").fit.coefficients


@pytest.mark.live
def test_the_analysis_ports_line_by_line():
    assert_ports(port, SCRIPT, dataset("MASS::birthwt"))
