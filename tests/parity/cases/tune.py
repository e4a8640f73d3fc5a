import numpy as np

from tests.datasets import dataset
from tests.parity.case import Case

STAGE = "stage ~ age + dose.mg + `blood sugar` + site + size + smoker"
BIRTH = "low ~ age + lwt + factor(race) + smoke"
SPLINE = "type ~ ns(glu, 3) + age"
ILL = "ill ~ age + dose.mg + site"
SVM = {"method": "svm", "grid": {"gamma": [0.05, 0.5], "cost": [0.5, 4, 32]}}
PRIORS = {"prior": [None, "equal", {"well": 0.2, "mild": 0.3, "grave": 0.5}]}
EQUAL = {"prior": [None, "equal"]}
LINKS = {"link": ["logit", "cloglog"], "threshold": [0.3, 0.5]}
KERNELS = {"kernel": ["linear", "polynomial", "sigmoid"], "cost": [0.1, 1]}
WEIGHTS = {"class_weights": [None, "inverse", {"1": 3}]}


def rare():
    """One training sample lacks a class, and another a level."""
    clinic = dataset("clinic").astype({"stage": str})
    clinic.loc[5, "stage"], clinic.loc[9, "site"] = "gone", "far"
    return clinic


def case(name, data, formula, *options, **more):
    merged = {key: value for each in (*options, more) for key, value in each.items()}
    return Case(name, data, formula, merged, run="tune")


CASES = [
    case("svm with factors and gaps", "clinic", STAGE, SVM),
    case("svm probability", "clinic", ILL, SVM, probability=True, folds=3),
    case("svm fixed split", "clinic", ILL, SVM, folds="fix", train_share=0.6),
    case("svm bootstrap", "clinic", ILL, SVM, folds="bootstrap", repeats=4, subset="dose.mg < 1"),
    case("svm splines", "clinic", "ill ~ ns(dose.mg, 3) + smoker", SVM, folds=5),
    case("svm rare class and level", rare, STAGE, SVM, subset=np.arange(70)),
    case("svm folds with no complete row", "clinic", ILL, SVM, subset=np.arange(45), folds=45),
    case("svm copies", "clinic", ILL, SVM, subset=np.arange(80) % 60, folds=3),
    case("lda priors", "clinic", STAGE, method="lda", grid=PRIORS, weights="visits"),
    case("logit", "clinic", ILL, method="logit", grid=LINKS, subset='site != "north"'),
    case("gtb", "clinic", ILL, method="gtb", grid={"n_trees": [10, 30], "shrinkage": [0.1, 0.2]}),
    case("svm default grid", "MASS::Pima.tr2", "type ~ .", seed=2),
    case("svm no grid", "MASS::birthwt", BIRTH, grid={}, cost=2),
    case("svm kernels", "MASS::birthwt", BIRTH, grid=KERNELS, coef0=1, folds=4),
    case("svm class weights", "MASS::birthwt", BIRTH, grid=WEIGHTS, metric="balanced_error"),
    case("svm splines on a subset", "MASS::Pima.tr", SPLINE, SVM, subset="age < 40"),
    case("svm stratified", "MASS::fgl", "type ~ .", SVM, stratify=True, folds=3, repeats=2),
    case("svm fgl", "MASS::fgl", "type ~ .", SVM, seed=3),
    case("svm Vehicle", "mlbench::Vehicle", "Class ~ .", SVM, folds=5),
    case("lda groups", "MASS::Pima.tr", SPLINE, method="lda", grid=EQUAL, groups="npreg"),
    case("qda log loss", "MASS::Pima.tr2", "type ~ .", method="qda", grid=EQUAL, metric="log_loss"),
    case("logit weights", "MASS::birthwt", BIRTH, method="logit", grid=LINKS, weights="age"),
    case("rda", "MASS::fgl", "type ~ .", method="rda", grid={"lambda_": [0.3, 1]}),
]
