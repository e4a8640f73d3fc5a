"""Other shapes and other calls, beside R."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import discrim
from benchmarks.frames import overlapping, with_factors
from benchmarks.main_races import R_SHOWN, SHOWN, fitting, last_classes, r_boosting
from benchmarks.race import Race
from discrim.compat import rcode

_FOLDER = tempfile.TemporaryDirectory()


def _in_r(method: str, classes: int, depth: int = 1) -> tuple[str, str]:
    """R's fit, and its probabilities (decision values for the SVM) with {} for fit and rows."""
    glm = "glm(y ~ ., binomial, data)", 'predict({}, {}, type = "response")'
    multinom = "multinom(y ~ ., data, trace = FALSE)", 'predict({}, {}, type = "probs")'
    last = "[, 2]" * (classes == 2)
    return {
        "lda": ("lda(y ~ ., data)", "predict({}, {})$posterior" + last),
        "qda": ("qda(y ~ ., data)", "predict({}, {})$posterior" + last),
        "logit": glm if classes == 2 else multinom,
        "svm": (
            "svm(y ~ ., data, fitted = FALSE)",
            'attr(predict({}, {}, decision.values = TRUE), "decision.values")',
        ),
        "gtb": (r_boosting(classes, 100, depth), 'predict({}, {}, 100, type = "response")'),
    }[method]


def _scores(fit: Any, rows: Any) -> Any:
    return getattr(fit, "decision_function", lambda new: last_classes(fit.predict_proba(new)))(rows)


def fit_race(method: str, make: Callable[[], Any], tolerance: float = 1e-8, **options: Any) -> Race:
    data = make()
    r_fit, r_scores = _in_r(method, data["y"].nunique(), options.get("interaction_depth", 1))
    run, scores = fitting(data, method, **options), r_scores.format("result", R_SHOWN)
    return Race(
        data, run, lambda fit: _scores(fit, data[:SHOWN]), r_fit, scores, tolerance=tolerance
    )


def prediction_race(method: str, rows: int) -> Race:
    data = with_factors(max(rows, 1_000), 3, 4)
    r_fit, r_scores = _in_r(method, 2)
    fit = fitting(data[:1_000], method)()
    setup = f"new <- head(data, {rows}); data <- head(data, 1000); set.seed(1); fit <- {r_fit}"
    run = partial(_scores, fit, data[:rows])
    return Race(data, run, np.asarray, r_scores.format("fit", "new"), "result", setup, 1e-8)


def after_fit(
    method: str, data: Any, call: Callable[[Any], Any], r: str, tolerance: float = 1e-8
) -> Race:
    """Fit and then call, since a fit remembers what it has worked out."""
    fit = fitting(data, method)
    r_fit = _in_r(method, data["y"].nunique())[0]
    return Race(
        data, lambda: call(fit()), np.asarray, f"fit <- {r_fit}; {r}", "result", "", tolerance
    )


def lda_summary() -> Race:
    r = """predict(fit); left_out <- lda(y ~ ., data, CV = TRUE); table(data$y, left_out$class)
        summary(manova(as.matrix(data[-21]) ~ data$y), test = "Wilks")$stats[1, 2]"""

    def summarised(fit: Any) -> float:
        str(fit.summary())
        return fit.wilks_lambda

    return after_fit("lda", overlapping(1_000, 20, 3), summarised, r)


def logit_summary() -> Race:
    def summarised(fit: Any) -> Any:
        str(fit.summary())
        return fit.coef_table

    r = "capture.output(print(shown <- summary(fit))); coef(shown)"
    return after_fit("logit", overlapping(1_000, 20), summarised, r)


def bootstrap() -> Race:
    r = """rows <- split(seq_len(nrow(data)), data$y); x <- as.matrix(data[-11])
        drawn <- function() unlist(lapply(rows, sample, replace = TRUE))
        replicate(1000, { i <- drawn(); lda(x[i, ], data$y[i]) })
        fit$scaling"""

    def resampled(fit: Any) -> Any:
        return fit.canonical.bootstrap(1_000, seed=1).coefficients["estimate"].unstack(sort=False).T

    return after_fit("lda", overlapping(500, 10, 3), resampled, r)


def svm_probabilities(n: int, classes: int) -> Race:
    data = overlapping(n, 10, classes)
    return Race(
        data,
        fitting(data, "svm", probability=True),
        lambda fit: fit.predict_proba(data[:SHOWN]),
        "svm(y ~ ., data, probability = TRUE, fitted = FALSE)",
        f'attr(predict(result, {R_SHOWN}, probability = TRUE), "probabilities")[, levels(data$y)]',
        tolerance=1e-8,
    )


def comparison() -> Race:
    data = overlapping(1_000, 10)
    grid = {"gamma": [0.01, 0.1, 1], "cost": [1, 10]}
    methods = {name: {"method": name} for name in ("lda", "logit", "gtb")}
    methods["svm"] = {"method": "svm", "grid": grid}
    r = f"""test <- sample(1000, 250); new <- data[test, ]; data <- data[-test, ]
        tuned <- tune.svm(y ~ ., data = data, gamma = c(0.01, 0.1, 1), cost = c(1, 10))
        second <- cbind(predict(lda(y ~ ., data), new)$posterior[, 2] > 0.5,
            predict(glm(y ~ ., binomial, data), new) > 0, predict({r_boosting(2, 100, 1)}, new) > 0,
            as.integer(predict(tuned$best.model, new)) == 2)
        colMeans(second == (as.integer(new$y) == 2))"""
    run = partial(discrim.compare, "y ~ .", data, methods, seed=1)
    # The split is another, so the accuracies agree only to sampling error.
    return Race(data, run, lambda found: 1 - found.table["error_rate"], r, "result", "", 0.1)


def reading() -> Race:
    data = with_factors(200_000, 3, 8)
    path = Path(_FOLDER.name, "table.csv")
    data.to_csv(path, index=False)
    r = rcode.call("read.csv", str(path))
    return Race(data[:1], partial(discrim.read, path), lambda read: read["x0"], r, "result$x0")


def drawing(name: str, *arguments: float) -> Race:
    def run() -> Any:
        return getattr(discrim.RRandom(1), name)(10**6, *arguments)

    return Race(overlapping(9, 1), run, np.asarray, rcode.call(name, 10**6, *arguments), "result")


_factors = partial(with_factors, 50_000, 10, 12)
_text = partial(with_factors, 300_000, 4, 5, text=True)
_logit = partial(after_fit, "logit")

RACES: dict[str, Callable[[], Race]] = {
    "LDA, 50,000 rows, 10 factors of 12 levels": partial(fit_race, "lda", _factors),
    "Logit, 50,000 rows, 10 factors of 12 levels": partial(fit_race, "logit", _factors),
    "Boosting, 50,000 rows, 10 factors of 12 levels": partial(
        fit_race, "gtb", _factors, interaction_depth=3
    ),
    "SVM, 3,000 rows, 10 factors of 12 levels": partial(
        fit_race, "svm", partial(with_factors, 3_000, 10, 12)
    ),
    "LDA, 300,000 rows, 4 text columns": partial(fit_race, "lda", _text),
    "LDA, 50,000 x 20, 100 classes": partial(
        fit_race, "lda", partial(overlapping, 50_000, 20, 100)
    ),
    "QDA, 50,000 x 20, 100 classes": partial(
        fit_race, "qda", partial(overlapping, 50_000, 20, 100)
    ),
    "Multinomial, 10,000 x 10, 20 classes": partial(
        fit_race,
        "logit",
        partial(overlapping, 10_000, 10, 20),
        1e-2,  # multinom stops short
    ),
    "SVM, 3,000 x 10, 50 classes": partial(fit_race, "svm", partial(overlapping, 3_000, 10, 50)),
    "SVM with probabilities, 3,000 x 10": partial(svm_probabilities, 3_000, 2),
    "SVM with probabilities, 1,000 x 10, 30 classes": partial(svm_probabilities, 1_000, 30),
    "Boosting, 3,000 x 10, 20 classes": partial(
        fit_race, "gtb", partial(overlapping, 3_000, 10, 20)
    ),
    "LDA, 100 x 5,000": partial(fit_race, "lda", partial(overlapping, 100, 5_000)),
    "SVM, 100 x 5,000": partial(fit_race, "svm", partial(overlapping, 100, 5_000)),
    "Boosting, 100 x 5,000": partial(fit_race, "gtb", partial(overlapping, 100, 5_000)),
    "Boosting, 10,000 x 10, 30 splits a tree": partial(
        fit_race, "gtb", partial(overlapping, 10_000, 10), interaction_depth=30
    ),
    "SVM, 200 x 4": partial(fit_race, "svm", partial(overlapping, 200, 4)),
    "Boosting, 200 x 4": partial(fit_race, "gtb", partial(overlapping, 200, 4)),
    **{
        f"Prediction by {method}, {rows:,} row{'s' * (rows > 1)}": partial(
            prediction_race, method, rows
        )
        for rows in (1, 200_000)
        for method in ("lda", "logit", "svm", "gtb")
    },
    "LDA and its summary, 1,000 x 20": lda_summary,
    "Logit and its summary, 1,000 x 20": logit_summary,
    "Logit and confint, 2,000 x 10": lambda: _logit(
        overlapping(2_000, 10), lambda fit: fit.confint(), "confint(fit)", 1e-3
    ),
    "Logit and stepwise, 2,000 x 25": lambda: _logit(
        overlapping(2_000, 25),
        lambda fit: discrim.stepwise(fit).fit.aic,
        "AIC(step(fit, trace = 0))",
    ),
    "LDA and 1,000 bootstrap samples, 500 x 10": bootstrap,
    "compare, four methods, 1,000 x 10": comparison,
    "Reading a CSV file of 200,000 rows": reading,
    "1e6 draws by rnorm": partial(drawing, "rnorm"),
    "1e6 draws by rpois": partial(drawing, "rpois", 4),
}
