"""Each method beside R and the fastest Python peers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from lightgbm import LGBMClassifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearnex.svm import SVC as IntelSVC
from xgboost import XGBClassifier

import discrim
from benchmarks.frames import overlapping, split_xy
from benchmarks.race import Peer, Race

SHOWN = 200  # rows whose predictions are compared
R_SHOWN = f"head(data, {SHOWN})"


def fitting(data: Any, method: str, **options: Any) -> Callable[[], Any]:
    return partial(discrim.discriminate, "y ~ .", data, method, seed=1, **options)


def probabilities(data: Any) -> Callable[[Any], Any]:
    return lambda model: model.predict_proba(data[:SHOWN])


def _peers(data: Any, models: dict[str, Any], answer: str = "predict_proba") -> dict[str, Peer]:
    x, y = split_xy(data)
    return {
        name: Peer(partial(model.fit, x, y), lambda fit: getattr(fit, answer)(x[:SHOWN]))
        for name, model in models.items()
    }


def normal_theory(method: str, n: int, p: int) -> Race:
    data = overlapping(n, p, 3)
    kind = LinearDiscriminantAnalysis if method == "lda" else QuadraticDiscriminantAnalysis
    solvers = ["svd", "eigen", "lsqr"] if method == "lda" else ["svd", "eigen"]
    return Race(
        data,
        fitting(data, method),
        probabilities(data),
        f"{method}(y ~ ., data)",
        f"predict(result, {R_SHOWN})$posterior",
        peers=_peers(data, {f"scikit-learn ({name})": kind(solver=name) for name in solvers}),
        peer_tolerance=1e-2,  # scikit-learn divides by n
    )


def _newton() -> Any:
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)


def logit(n: int, p: int) -> Race:
    data = overlapping(n, p)
    x, y = split_xy(data)
    glum = GeneralizedLinearRegressor(family="binomial", alpha=0)
    return Race(
        data,
        fitting(data, "logit"),
        lambda fit: fit.coefficients,
        "glm(y ~ ., binomial, data)",
        "coef(result)",
        peers={
            name: Peer(partial(model.fit, x, y), lambda fit: np.append(fit.intercept_, fit.coef_))
            for name, model in {"scikit-learn (Newton)": _newton(), "glum": glum}.items()
        },
    )


def multinomial(n: int, p: int, classes: int) -> Race:
    data = overlapping(n, p, classes)
    return Race(
        data,
        fitting(data, "logit"),
        lambda fit: fit.deviance,
        "multinom(y ~ ., data, trace = FALSE)",
        "deviance(result)",
        tolerance=1e-6,  # timed at its defaults, multinom stops short
        peers=_peers(data, {"scikit-learn (Newton)": _newton()}),
        peer_answer=probabilities(data),
    )


def _svc(kind: Any, kernel: str, p: int) -> Any:
    spelling = {"radial": "rbf", "polynomial": "poly"}.get(kernel, kernel)
    return make_pipeline(StandardScaler(), kind(kernel=spelling, gamma=1 / p))


def _svm_peers(kernel: str, p: int) -> dict[str, Any]:
    kinds = {"SVC": SVC} | ({"scikit-learn-intelex": IntelSVC} if kernel == "radial" else {})
    return {name: _svc(kind, kernel, p) for name, kind in kinds.items()}


def svm(kernel: str, n: int, p: int) -> Race:
    data = overlapping(n, p)
    return Race(
        data,
        fitting(data, "svm", kernel=kernel),
        lambda fit: fit.dual_coefficients,
        f'svm(y ~ ., data, kernel = "{kernel}", fitted = FALSE)',
        "result$coefs",
        peers=_peers(data, _svm_peers(kernel, p), "predict"),
        peer_answer=lambda fit: fit.predict(data[:SHOWN]).cat.codes,
        peer_tolerance=0.03,
    )


def _prediction_peers(data: Any, models: dict[str, Any], verb: str) -> dict[str, Peer]:
    x, y = split_xy(data)
    return {
        name: Peer(partial(getattr(model.fit(x, y), verb), x), lambda predicted: predicted)
        for name, model in models.items()
    }


def svm_prediction(n: int, p: int) -> Race:
    data = overlapping(n, p)
    return Race(
        data,
        partial(fitting(data, "svm")().predict, data),
        lambda predicted: predicted.cat.codes,
        "predict(fit, data)",
        "as.integer(result) - 1",
        r_setup="fit <- svm(y ~ ., data, fitted = FALSE)",
        peers=_prediction_peers(data, _svm_peers("radial", p), "predict"),
    )


def tuning(n: int, p: int) -> Race:
    data = overlapping(n, p)
    x, y = split_xy(data)
    grid = {"gamma": [0.01, 0.1, 1], "cost": [0.1, 1, 10, 100]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {"svc__gamma": grid["gamma"], "svc__C": grid["cost"]},
        cv=KFold(10, shuffle=True, random_state=1),
        n_jobs=-1,
    )
    return Race(
        data,
        partial(discrim.tune, "y ~ .", data, "svm", grid=grid, folds=10, seed=1),
        lambda tuned: tuned.performances["error"],
        "tune.svm(y ~ ., data = data, gamma = c(0.01, 0.1, 1), cost = c(0.1, 1, 10, 100))",
        "result$performances$error",
        peers={
            "GridSearchCV": Peer(
                partial(search.fit, x, y), lambda found: 1 - found.cv_results_["mean_test_score"]
            )
        },
        peer_tolerance=0.06,  # other folds
    )


def _boosters(trees: int, depth: int) -> dict[str, Any]:
    """As near to gbm as they go: best-first trees of `depth` splits on half the rows."""
    shared = {"n_estimators": trees, "learning_rate": 0.1, "subsample": 0.5, "reg_lambda": 0}
    return {
        "LightGBM": LGBMClassifier(
            **shared, num_leaves=depth + 1, subsample_freq=1, min_child_samples=10, verbose=-1
        ),
        "XGBoost": XGBClassifier(
            **shared, max_leaves=depth + 1, max_depth=0, grow_policy="lossguide"
        ),
    }


def r_boosting(classes: int, trees: int, depth: int) -> str:
    response, loss = ("y", "multinomial") if classes > 2 else ("as.integer(y) - 1", "bernoulli")
    return f'gbm({response} ~ ., "{loss}", data, n.trees = {trees}, interaction.depth = {depth})'


def last_classes(probabilities: Any) -> Any:
    """The columns that gbm gives: all of them, but only the second of two."""
    values = np.asarray(probabilities)
    return values[:, 1] if values.shape[1] == 2 else values


def boosting(n: int, p: int, classes: int, trees: int, depth: int) -> Race:
    data = overlapping(n, p, classes)
    return Race(
        data,
        fitting(data, "gtb", n_trees=trees, interaction_depth=depth),
        lambda fit: last_classes(fit.predict_proba(data[:SHOWN])),
        r_boosting(classes, trees, depth),
        f'predict(result, {R_SHOWN}, {trees}, type = "response")',
        tolerance=1e-10,
        peers=_peers(data, _boosters(trees, depth)),
        peer_answer=probabilities(data),
        peer_tolerance=0.1,  # other bags, and bins
    )


def boosting_prediction(n: int, p: int, trees: int, depth: int) -> Race:
    data = overlapping(n, p)
    fit = fitting(data, "gtb", n_trees=trees, interaction_depth=depth)()
    return Race(
        data,
        partial(fit.predict_proba, data),
        last_classes,
        f'predict(fit, data, {trees}, type = "response")',
        "result",
        r_setup=f"set.seed(1); fit <- {r_boosting(2, trees, depth)}",
        tolerance=1e-10,
        peers=_prediction_peers(data, _boosters(trees, depth), "predict_proba"),
        peer_answer=lambda predicted: predicted,
        peer_tolerance=0.1,
    )


RACES: dict[str, Callable[[], Race]] = {
    "LDA, 1e6 x 30": partial(normal_theory, "lda", 10**6, 30),
    "QDA, 1e6 x 30": partial(normal_theory, "qda", 10**6, 30),
    "Logit, 1e6 x 30": partial(logit, 10**6, 30),
    "Multinomial, 1e5 x 30, 4 classes": partial(multinomial, 10**5, 30, 4),
    "LDA, 200 x 4": partial(normal_theory, "lda", 200, 4),
    "QDA, 200 x 4": partial(normal_theory, "qda", 200, 4),
    "Logit, 200 x 4": partial(logit, 200, 4),
    "Radial SVM, 5,000 x 20": partial(svm, "radial", 5_000, 20),
    "Radial SVM, 20,000 x 20": partial(svm, "radial", 20_000, 20),
    "SVM prediction, 20,000 rows": partial(svm_prediction, 20_000, 20),
    "Linear SVM, 2,000 x 20": partial(svm, "linear", 2_000, 20),
    "Polynomial SVM, 2,000 x 20": partial(svm, "polynomial", 2_000, 20),
    "Sigmoid SVM, 2,000 x 20": partial(svm, "sigmoid", 2_000, 20),
    "tune, 12 settings x 10 folds, 200 x 10": partial(tuning, 200, 10),
    "tune, 12 settings x 10 folds, 2,000 x 10": partial(tuning, 2_000, 10),
    "Boosting, 2,700 x 15, 3 classes, 1,000 trees": partial(boosting, 2_700, 15, 3, 1_000, 4),
    "Boosting, 1e5 x 20, 100 trees": partial(boosting, 10**5, 20, 2, 100, 4),
    "Boosting prediction, 50,000 rows, 500 trees": partial(boosting_prediction, 50_000, 20, 500, 4),
}
