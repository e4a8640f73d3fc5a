"""The analyses of the chapter 4 lab of "An Introduction to Statistical Learning", beside R."""

import pytest

from discrim import SeparationWarning, discriminate
from tests.datasets import dataset
from tests.ports.port import assert_ports

pytestmark = pytest.mark.live

LOGISTIC = """
market <- ISLR::Smarket
whole <- glm(Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume, binomial, market)
show(coef(summary(whole)))
show(names(coef(whole)))
show(with(whole, c(null.deviance, df.null, deviance, df.residual, aic, iter)))
show(fitted(whole))
show(table(market$Direction, fitted(whole) > 0.5))
show(mean((fitted(whole) > 0.5) == (market$Direction == "Up")))
later <- market[market$Year == 2005, ]
earlier <- update(whole, subset = Year < 2005)
show(table(later$Direction, predict(earlier, later, type = "response") > 0.5))
show(mean((predict(earlier, later, type = "response") > 0.5) != (later$Direction == "Up")))
small <- update(earlier, . ~ Lag1 + Lag2)
counts <- table(later$Direction, predict(small, later, type = "response") > 0.5)
show(counts)
show(diag(counts) / colSums(counts))
show(predict(small, data.frame(Lag1 = c(1.2, 1.5), Lag2 = c(1.1, -0.8)), type = "response"))
"""


def logistic(market):
    whole = discriminate("Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume", market, "logit")
    yield whole.coef_table
    yield whole.coefficients.index
    yield (
        *(whole.null_deviance, whole.df_null, whole.deviance, whole.df_residual),
        *(whole.aic, whole.iterations),
    )
    yield whole.predict_proba()["Up"]
    yield whole.confusion().table
    yield whole.confusion().accuracy
    later = market[market["Year"] == 2005]
    earlier = whole.update(subset="Year < 2005")
    yield earlier.confusion(later).table
    yield earlier.confusion(later).error_rate
    small = earlier.update(". ~ Lag1 + Lag2")
    yield small.confusion(later).table
    yield small.confusion(later).by_class["precision"]
    yield small.predict_proba({"Lag1": [1.2, 1.5], "Lag2": [1.1, -0.8]})["Up"]


DISCRIMINANT = """
market <- ISLR::Smarket
later <- market[market$Year == 2005, ]
linear <- MASS::lda(Direction ~ Lag1 + Lag2, market, subset = Year < 2005)
show(linear$prior)
show(linear$means)
show(linear$scaling)
guess <- predict(linear, later)
show(as.character(guess$class))
show(guess$posterior)
show(guess$x)
show(table(later$Direction, guess$class))
show(mean(guess$class == later$Direction))
show(c(sum(guess$posterior[, "Down"] >= 0.5), sum(guess$posterior[, "Down"] > 0.9)))
quadratic <- MASS::qda(Direction ~ Lag1 + Lag2, market, subset = Year < 2005)
show(quadratic$prior)
show(quadratic$means)
show(predict(quadratic, later)$posterior)
show(table(later$Direction, predict(quadratic, later)$class))
show(mean(predict(quadratic, later)$class == later$Direction))
"""


def discriminant(market):
    later = market[market["Year"] == 2005]
    linear = discriminate("Direction ~ Lag1 + Lag2", market, "lda", subset="Year < 2005")
    yield linear.prior
    yield linear.means
    yield linear.scaling
    posterior = linear.predict_proba(later)
    yield linear.predict(later)
    yield posterior
    yield linear.scores(later)
    yield linear.confusion(later).table
    yield linear.confusion(later).accuracy
    yield (posterior["Down"] >= 0.5).sum(), (posterior["Down"] > 0.9).sum()
    quadratic = linear.update(method="qda")
    yield quadratic.prior
    yield quadratic.means
    yield quadratic.predict_proba(later)
    yield quadratic.confusion(later).table
    yield quadratic.confusion(later).accuracy


INSURANCE = """
customers <- ISLR::Caravan
fit <- glm(Purchase ~ ., binomial, customers, subset = -(1:1000))
tested <- customers[1:1000, ]
show(c(deviance(fit), fit$iter))
show(predict(fit, tested, type = "response"))
show(table(tested$Purchase, predict(fit, tested, type = "response") > 0.5))
show(table(tested$Purchase, predict(fit, tested, type = "response") > 0.25))
"""


def insurance(customers):
    fit = discriminate("Purchase ~ .", customers, "logit", subset=range(1000, len(customers)))
    tested = customers[:1000]
    yield fit.deviance, fit.iterations
    yield fit.predict_proba(tested)["Yes"]
    yield fit.confusion(tested).table
    yield fit.confusion(tested, threshold=0.25).table


def test_logistic_regression_on_the_stock_market():
    assert_ports(logistic, LOGISTIC, dataset("ISLR::Smarket"))


def test_lda_and_qda_on_the_stock_market():
    assert_ports(discriminant, DISCRIMINANT, dataset("ISLR::Smarket"))


def test_a_lower_threshold_on_the_insurance_data():
    with pytest.warns(SeparationWarning, match="Quasi-complete"):
        assert_ports(insurance, INSURANCE, dataset("ISLR::Caravan"))
