"""A seeded generator of analyses: data, formula and options, awkward ones included."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import discrim

LABELS = ["no", "Yes", "échec", "b 2", "Zed", "10"]
NUMBERS, FACTORS = ("x", "dose.mg", "blood sugar", "k"), ("site", "kind", "size", "flag")
METHODS = {"lda": 5, "qda": 3, "rda": 1, "logit": 6, "svm": 5, "gtb": 4}
GRIDS = {
    "lda": {"prior": [None, "equal"]},
    "qda": {"prior": [None, "equal"]},
    "logit": {"link": ["logit", "probit"], "threshold": [0.3, 0.5]},
    "svm": {"gamma": [0.1, 1], "cost": [0.5, 8]},
}


@dataclass(frozen=True)
class Drawn:
    """`study` is None, or "tune" or "stepwise" with its arguments."""

    kind: str
    formula: str
    data: pd.DataFrame
    options: dict
    study: tuple | None

    def result(self):
        name, arguments = self.study or (None, {})
        if name == "tune":
            return discrim.tune(self.formula, self.data, **self.options, **arguments)
        fit = discrim.discriminate(self.formula, self.data, **self.options)
        return discrim.stepwise(fit, **arguments) if name else fit


class Dice:
    """Draws from R's stream, which unlike numpy's distributions is the same in every version."""

    def __init__(self, seed):
        self.rng = discrim.RRandom(seed)

    def chance(self, p):
        return bool(self.rng.runif(1)[0] < p)

    def pick(self, *items):
        return items[int(self.rng.runif(1)[0] * len(items))]

    def some(self, items, k):
        return [items[at] for at in self.rng.sample(len(items), k)]

    def codes(self, shares, n):
        return np.searchsorted(np.cumsum(shares) / np.sum(shares), self.rng.runif(n))

    def options(self, p, **choices):
        """Each option with probability `p`, at one of its values."""
        return {name: self.pick(*values) for name, values in choices.items() if self.chance(p)}


def analysis(seed):
    dice = Dice(seed)
    method = dice.pick(*(name for name, share in METHODS.items() for _ in range(share)))
    g = dice.pick(2, 2, 2, 2, 3, 3, 4, 5, 6)
    n = dice.pick(6, 12, 20, 30, 45, 60, 60, 90, 90, 150) + g * dice.pick(0, 3, 8)
    codes = dice.codes(dice.rng.runif(g) ** dice.pick(0, 1, 2) + 0.1, n)
    if dice.chance(0.15):
        codes.sort()
    data = _predictors(dice, codes, g)
    data["y"] = _labels(dice, codes, g)
    _spoil(dice, data, codes)
    terms = _terms(dice, method, data)
    options = {"method": method, "seed": _seed(dice), **_rows(dice, method, data)}
    options |= _contrasts(dice, terms) | OPTIONS[method](dice, g, n)
    study = _study(dice, method, g, options)
    response = _response(dice, data, g, counts=method == "logit" and not study)
    kind = study[0] if study else "multinomial" if method == "logit" and g > 2 else method
    return Drawn(kind, f"{response} ~ {' + '.join(terms)}", data, options, study)


def _predictors(dice, codes, g):
    n, effect = len(codes), dice.pick(0, 0.3, 0.3, 0.7, 0.7, 1.5, 4)
    shared = dice.pick(0, 0.5, 3) * dice.rng.rnorm(n)

    def score():
        return effect * dice.rng.rnorm(g)[codes] + dice.rng.rnorm(n)

    def factor(levels, cuts):
        return np.array(levels, dtype=object)[np.searchsorted(cuts, score())]

    sites = ["north", "South", "Östra", "west"]
    return pd.DataFrame(
        {
            "x": (score() + shared).round(dice.pick(0, 1, 3, 15)),
            "dose.mg": np.exp((score() + shared) / 4).round(dice.pick(2, 15)) + 0.01,
            "blood sugar": (100 + 15 * score()).round(dice.pick(0, 1)),
            "k": np.searchsorted([-1, -0.3, 0.3, 1], score()),
            "site": pd.Categorical(factor(sites, [-0.6, 0.3, dice.pick(0.9, 2.2, 99)]), sites),
            "kind": factor(["a", "B", "c d"], [0, dice.pick(0.8, 99)]),
            "size": pd.Categorical(factor(list("SMLX"), [-0.7, 0, 0.7]), list("SMLX"), True),
            "flag": score() > 0,
        }
    )


def _labels(dice, codes, g):
    text = np.array(dice.some(LABELS, g), dtype=object)[codes]
    return dice.pick(
        text,
        pd.Categorical(text, dice.some(LABELS, 6), ordered=dice.chance(0.3)),
        codes,
        codes * 5.0 - 1,
        codes > 0 if g == 2 else text,
    )


def _spoil(dice, data, codes):
    """Other units, offsets, outliers, constant and collinear columns, copied rows and gaps."""
    n = len(data)
    if dice.chance(0.15):
        data["x"] *= dice.pick(1e-6, 1e-3, 1e3, 1e6)
    if dice.chance(0.1):
        data["blood sugar"] += dice.pick(2e3, 1e6, 1e9)
    if dice.chance(0.05):
        data.loc[n // 2, "dose.mg"] *= 100
    if dice.chance(0.15):
        both, noise = data["dose.mg"] - 2 * data["k"], dice.rng.rnorm(n)
        data["odd"] = dice.pick(7.5, 0.1, both, both, both + 1e-3 * noise, 1e5 * codes + noise)
    if dice.chance(0.1):
        data.iloc[n - n // 4 :] = data.iloc[: n // 4].to_numpy()
    for name in dice.some(["x", "dose.mg", "site", "kind", "size", "y"], dice.pick(0, 0, 1, 3)):
        if data[name].dtype != bool:
            data[name] = data[name].mask(dice.rng.runif(n) < 0.07)


def _terms(dice, method, data):
    if dice.chance(0.08):
        return [dice.pick(".", ". - site", ". - k - size")]
    names = dice.some(NUMBERS, dice.pick(1, 1, 2, 2, 3, 4))
    names += dice.some(FACTORS, dice.pick(0, 0, 0, 1) if method == "qda" else dice.pick(0, 1, 1, 2))
    names = dice.some(names, len(names)) + ["odd"] * ("odd" in data)
    terms = [_term(dice, name, data, wide=method != "gtb") for name in names]
    if method != "gtb" and len(terms) > 1 and dice.chance(0.25):
        terms[:2] = [dice.pick("{} * {}", "{}:{}", "({} + {})^2", "{} / {}").format(*terms[:2])]
    if method != "gtb" and dice.chance(0.08):
        terms.append("0")
    return terms


def _term(dice, name, data, wide):
    spelt = f"`{name}`" if " " in name else name
    if name not in NUMBERS or dice.chance(0.65):
        return spelt
    forms = ["scale({})", "I({}^2)", "sqrt(abs({}))", "cut({}, 3)"]
    forms += {"dose.mg": ["log({})", "I({} > 1)"], "k": ["factor({})", "ordered({})"]}.get(name, [])
    if wide:
        forms += ["ns({}, 2)", "ns({}, df = 3)", "bs({}, df = 4)"]
        forms += ["poly({}, 2)", "poly({}, 3)", "poly({}, 2, raw = TRUE)"]
    return dice.pick(*forms).format(spelt)


def _response(dice, data, g, counts):
    if g == 2 and counts and dice.chance(0.15):
        trials = 1 + dice.codes(np.ones(9), len(data))
        share = 0.2 + 0.1 * data["k"] + 0.3 * dice.rng.runif(len(data))
        data["y"] = np.round(trials * share)
        data["others"] = trials - data["y"]
        return "cbind(y, others)"
    return dice.pick(*["y"] * 9, "factor(y)")


def _seed(dice):
    seed = dice.pick(1, 42, -7, 2027)
    if dice.chance(0.75):
        return seed
    rng = discrim.RRandom(seed, sample_kind=dice.pick("Rejection", "Rejection", "Rounding"))
    rng.runif(dice.pick(0, 3, 700))
    return rng


def _rows(dice, method, data):
    n, options = len(data), {}
    if dice.chance(0.2):
        options["subset"] = dice.pick(
            "k > 0",
            'site != "South"',
            dice.rng.runif(n) < 0.8,
            dice.rng.sample(n, n - n // 5),
            dice.rng.sample(n, n, replace=True),
        )
    if method != "svm" and dice.chance(0.25):
        whole = dice.codes(np.ones(4), n).astype(float)
        options["weights"] = dice.pick(whole, whole + 1, whole + 1, 0.2 + 2 * dice.rng.runif(n))
        if dice.chance(0.5):
            data["w"], options["weights"] = options["weights"], "w"
    return options


def _contrasts(dice, terms):
    names = [name for name in ("site", "kind", "size") if name in terms]
    if not names or dice.chance(0.75):
        return {}
    kinds = "contr.sum", "contr.helmert", "contr.SAS", "contr.poly", "contr.treatment"
    return {"contrasts": {names[0]: dice.pick(*kinds)}}


def _normal(dice, g, n):
    shares = 0.2 + dice.rng.runif(g)
    options = dice.options(0.25, prior=["equal", shares / shares.sum()])
    return options | dice.options(0.1, costs=[1 + 3 * dice.rng.runif(g)])


def _classical(dice, g, n):
    options = _normal(dice, g, n) | dice.options(0.25, estimator=["mle", "mle", "t", "t", "mcd"])
    return options | (dice.options(0.5, nu=[3, 10]) if options.get("estimator") == "t" else {})


def _rda(dice, g, n):
    return _normal(dice, g, n) | dice.options(0.6, gamma=[0, 0.1, 1], lambda_=[0, 0.4, 1])


def _logit(dice, g, n):
    options = dice.options(0.08, firth=[True])
    if g > 2 and n * g > 120:  # brmultinom would take seconds
        return {}
    if g == 2:
        options |= dice.options(0.3, link=["probit", "cloglog", "cauchit"])
        options |= dice.options(0.08, threshold=[0.2, 0.7], epsilon=[1e-5, 1e-11], maxit=[2, 100])
    return options


def _svm(dice, g, n):
    kernel = dice.pick(*["radial", "linear", "polynomial", "sigmoid"] * 3, "laplace", "anova")
    options = {"kernel": kernel, **dice.options(0.5, cost=[0.01, 0.3, 5, 30])}
    if kernel != "linear":
        options |= dice.options(0.4, gamma=[0.01, 0.2, 1])
    if kernel in ("polynomial", "sigmoid"):
        options |= dice.options(0.5, coef0=[-1, 0.5, 1])
    if kernel in ("polynomial", "anova"):
        options |= dice.options(0.5, degree=[1, 2])
    if kernel in ("radial", "laplace"):  # unscaled, the others can take R minutes
        options |= dice.options(0.2, scale=[False])
    options |= dice.options(0.2, class_weights=["inverse", 0.5 + 2 * dice.rng.runif(g)])
    options |= dice.options(0.15, probability=[True], cross=[2, 5], shrinking=[False])
    return options | dice.options(0.08, tolerance=[0.1, 1e-5], multiclass=["ovr"])


def _gtb(dice, g, n):
    options = {"n_trees": dice.pick(1, 5, 20, 50), "n_minobsinnode": dice.pick(1, 2, 1 + n // 15)}
    options |= dice.options(0.5, interaction_depth=[2, 3, 8], shrinkage=[0.01, 0.3, 1])
    options |= dice.options(0.25, bag_fraction=[0.7, 1], train_fraction=[0.6, 0.85])
    if dice.chance(0.03):  # rare, since gbm starts a cluster for each
        options |= {"cv_folds": 3, **dice.options(0.5, class_stratify_cv=[True, False])}
    return options


OPTIONS = {"lda": _classical, "qda": _classical, "rda": _rda}
OPTIONS |= {"logit": _logit, "svm": _svm, "gtb": _gtb}


def _study(dice, method, g, options):
    if method in GRIDS and (method != "logit" or g == 2) and dice.chance(0.08):
        grid = {"cost": [0.1, 3]} if options.get("kernel") == "linear" else GRIDS[method]
        for name in (*grid, "cross"):
            options.pop(name, None)
        arguments = {"grid": grid, "folds": dice.pick(3, 5, "fix", "bootstrap")}
        return "tune", arguments | dice.options(0.2, metric=["balanced_error"], stratify=[True])
    if method in ("lda", "qda", "logit") and dice.chance(0.09):
        rule = {"criterion": ["bic"]} if method == "logit" else {"p_enter": [0.05, 0.3]}
        return "stepwise", dice.options(0.4, direction=["both", "backward"], **rule)
    return None
