"""Boosting against ``gbm::gbm``, whichever version is installed."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from discrim.compat import rcode
from discrim.compat.checks import Check, Proof
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.formula.names import spelt
from discrim.methods.degeneracy import constant_columns
from discrim.methods.gtb.fit import LARGEST_EXPONENT, GtbFit
from discrim.methods.gtb.options import GtbOptions, column_variables

TOLERANCE = 1e-10
_THROUGHOUT = "so the two fits may differ throughout."


def proof(fit: GtbFit, setup: Setup) -> Proof:
    """The call of gbm, with checks of its trees, predictions and error curves."""
    script = _Script(fit, setup)
    n_trees, notes = _comparable(fit)
    model = script.data() + script.model() + Proof(notes=notes)
    results = _predictions(fit, n_trees) + _errors(fit, script, n_trees)
    doubt = next((note for note in notes if note.endswith(_THROUGHOUT)), "")
    return model + results.doubting(doubt)


class _Script:
    """gbm has no `subset`, and takes only numbers and factors, so it gets a frame of its own."""

    def __init__(self, fit: GtbFit, setup: Setup) -> None:
        self._fit, self._setup, self._options = fit, setup, fit._options
        self._variables = column_variables(fit._training)
        self._classes = fit._training.classes
        self._weights = setup.weights and setup.free_name("weight")
        self._in_columns = [variable.node.kind == "name" for variable in self._variables]
        # gbm stops with an error on a single predictor. A copy never wins a split.
        lone = len(self._variables) == 1 and (len(self._classes) > 2 or fit.cv_error is not None)
        self._copy = setup.free_name("copy") if lone else None

    def data(self) -> Proof:
        """The lines that make `frame`."""
        setup, response = self._setup, f"frame${spelt(self._classes.name)}"
        lines, notes = ["frame <- data"], []
        if self._classes.name not in self._fit._analysis.table:
            labels = rcode.call("factor", setup.response, levels=self._classes.levels)
            lines.append(f"{response} <- with(data, {labels})")
        for variable, name in zip(self._variables, self._names(), strict=True):
            if variable.logical or variable.node.kind != "name":
                kind = "ordered" if variable.ordered else "factor" if variable.levels else "c"
                value = rcode.call(kind, Code(variable.label), levels=variable.levels)
                lines.append(f"frame${name} <- with(data, {value})")
        if self._copy:
            lines.append(f"frame${self._copy} <- frame${self._names()[0]}")
            notes.append("gbm cannot fit this to one predictor, so it is given that one twice.")
        if len(self._classes) == 2:
            event = rcode.literal(self._classes.levels[1])
            lines.append(f"{response} <- as.integer({response} == {event})")
        if setup.rows or setup.weights or self._fit.n_dropped:
            known = f"complete.cases({', '.join(filter(None, [response, setup.weights]))})"
            used = f"{setup.rows}[{known}[{setup.rows}]]" if setup.rows else f"which({known})"
            lines += [f"used <- {used}", "frame <- frame[used, ]"]
        if self._weights:
            lines.append(f"{self._weights} <- {setup.weights}[used]")
        return Proof(["gbm"], lines, notes=notes)

    def model(self) -> Proof:
        """The lines that make `fit`."""
        given = {**asdict(self._options), "n_trees": self._fit.n_trees}
        options = {k: v for k, v in given.items() if v != getattr(GtbOptions, k)}
        if self._fit.cv_error is not None:
            options["n_cores"] = 2  # on one core, gbm's final model would use other bags
            if self._fit.n_trees == 1:
                options["n_trees"] = 2  # gbm cannot cross-validate a single tree
        call = self._call("frame", self._weights, options)
        return Proof(lines=[rcode.seeding(self._fit.seed), f"fit <- {call}"])

    def folds(self) -> list[str]:
        """The lines that make `cv_error` from one call of gbm for each fold."""
        options, response = self._options, f"frame${spelt(self._classes.name)}"
        n, count = options.n_train(self._fit.nobs), int(options.cv_folds)
        strata = f"{response}[1:{n}]" if options.stratifies(len(self._classes)) else f"rep(1, {n})"
        shared = ("interaction_depth", "n_minobsinnode", "shrinkage", "bag_fraction")
        settings = {"n_trees": self._fit.n_trees, **{k: getattr(options, k) for k in shared}}
        settings["train_fraction"] = Code(f"(sum(fold != v) + 0.5) / {n}")
        rows = self._setup.free_name("held_last")
        weights = self._weights and Code(f"{self._weights}[{rows}]")
        return [
            rcode.seeding(self._fit.seed),
            f"deal <- function(rows) sample(rep_len(1:{count}, length(rows)))",
            f"fold <- ave(1:{n}, {strata}, FUN = deal)",
            f"seeds <- as.integer(runif({count}, -(2^31 - 1), 2^31))",
            f"cv_error <- rowSums(rbind(sapply(1:{count}, function(v) {{",
            f"  {rows} <- order(fold == v)",
            "  set.seed(seeds[v])",
            f"  mean(fold == v) * {self._call(f'frame[{rows}, ]', weights, settings)}$valid.error",
            "})))",
        ]

    def _call(self, data: str, weights: Code | None, options: dict[str, Any]) -> Code:
        predictors: str = self._setup.predictors
        as_given = all(self._in_columns) and self._classes.name in self._fit._analysis.table
        if self._copy or not as_given:
            predictors = " + ".join(filter(None, [*self._names(), self._copy]))
        formula = Code(f"{spelt(self._classes.name)} ~ {predictors}")
        loss = self._fit.distribution
        return rcode.call(
            "gbm", formula, data=Code(data), distribution=loss, weights=weights, **options
        )

    def _names(self) -> list[str]:
        pairs = zip(self._variables, self._in_columns, strict=True)
        return [found.label if in_column else spelt(found.label) for found, in_column in pairs]


def _comparable(fit: GtbFit) -> tuple[int, list[str]]:
    """How many iterations come before the first that discrim makes differently on purpose."""
    forest, x, n_trees, notes = fit._forest, fit._training.x, fit.n_trees, []
    if n_trees < fit._options.n_trees:
        notes.append("gbm would go on after the overflow that ended this fit.")
    adjacent = np.zeros(forest.splits.shape, dtype=bool)
    for column, values in enumerate(x.T):
        values = np.unique(values)
        upper = values[1:][0.5 * values[:-1] + 0.5 * values[1:] <= values[:-1]]
        adjacent |= (forest.splits["column"] == column) & np.isin(forest.splits["cut"], upper)
    unsplit = (forest.sizes == 0) & (forest.sizes.shape[1] > 1)
    for met, what in (
        (adjacent.sum(axis=(1, 2)) > 0, "cuts between adjacent doubles, which gbm fails to part"),
        (
            unsplit.sum(axis=1) > 0,
            "has a tree with no split, whose value gbm before 2.3 gets wrong",
        ),
    ):
        if met[0]:
            notes.append(f"Iteration 1 {what}, {_THROUGHOUT}")
        elif met[:n_trees].any():
            n_trees = int(met.argmax())
            notes.append(f"Iteration {n_trees + 1} {what}. Only earlier ones are compared.")
    return n_trees, notes


def _unsaturated(fit: GtbFit, n_trees: int) -> int:
    """How many iterations leave every probability short of 0 and 1, as gbm's errors need."""
    forest, x = fit._forest, fit._training.x
    if 2 * np.abs(forest.values).max(axis=(1, 2)).sum() + abs(forest.start) < LARGEST_EXPONENT:
        return n_trees
    link: Any = forest.start
    for t in range(n_trees):
        link = link + forest.iterations(slice(t, t + 1)).link(x) - forest.start
        if (link.max(axis=1, initial=0) - link.min(axis=1, initial=0)).max() > LARGEST_EXPONENT:
            return t
    return n_trees


def _predictions(fit: GtbFit, n_trees: int) -> Proof:
    """Predictions after all the iterations depend on every tree."""
    names, two_classes = list(fit._training.blueprint.columns), len(fit.classes) == 2
    predicted = f"predict(fit, frame, n.trees = {n_trees}"
    influence = f"prop.table(relative.influence(fit, {n_trees})[1:{len(names)}])"
    first = int(constant_columns(fit._training.x, within=0).argmin())  # that varies
    grid = f"plot(fit, {first + 1}, n.trees = {n_trees}, return.grid = TRUE)"

    def influences() -> Any:
        gains = fit._first(n_trees, 0).influence(len(names))
        return (
            fit.relative_influence[names] if n_trees == fit.n_trees else 100 * gains / gains.sum()
        )

    checks = [
        Check("link", f"{predicted})", lambda: fit.link(n_trees=n_trees), TOLERANCE),
        Check(
            "probabilities",
            f'{predicted}, type = "response")',
            lambda: fit.predict_proba(n_trees=n_trees).iloc[:, int(two_classes) :],
            TOLERANCE,
        ),
        Check(
            "partial dependence on the first variable",
            f"as.matrix({grid}[, -1])",
            lambda: fit.partial_dependence(names[first], n_trees=n_trees),
            TOLERANCE,
        ),
    ]
    if fit._forest.sizes[:n_trees].any():
        tree = 'as.matrix(pretty.gbm.tree(fit, 1)[c("ErrorReduction", "Prediction")])'
        columns = ["improvement", "prediction"]
        checks.append(Check("first tree", tree, lambda: fit.tree()[columns], TOLERANCE))
        checks.append(Check("relative influence", f"100 * {influence}", influences, TOLERANCE))
    return Proof(checks=checks)


def _errors(fit: GtbFit, script: _Script, n_trees: int) -> Proof:
    """The curves, as far as the installed gbm gets them right."""
    weights, multinomial = fit._training.weights, len(fit.classes) > 2
    curves = {"train error": ("fit$train.error", fit.train_error)}
    lines, notes = [], []
    if (sound := _unsaturated(fit, n_trees)) < n_trees:
        n_trees = sound
        notes.append(f"gbm's errors overflow after iteration {sound}, and are compared that far.")
    if fit.valid_error is not None:
        curves["validation error"] = "fit$valid.error", fit.valid_error
    if fit.cv_error is not None:
        curves["cv error"] = "fit$cv.error" if weights is None else "cv_error", fit.cv_error
        if weights is not None:
            lines += script.folds()
            notes.append(
                "gbm before 2.3 gives the rows of a fold other rows' weights, so R's cv error "
                "comes from fitting each fold in turn."
            )
    if multinomial:
        lines.append(f"late <- isTRUE(abs(fit$train.error[1] - log({len(fit.classes)})) < 1e-12)")
        notes.append(
            "With more than two classes, gbm before 2.3 reports each error one iteration late "
            "(which is undone here), so its best iteration is one too high. It also overstates "
            "oobag.improve, which is not compared."
        )
    elif fit.oobag_improve is not None:
        curves["out-of-bag improvement"] = "fit$oobag.improve", fit.oobag_improve
    if multinomial and weights is not None and not weights.all():
        return Proof(notes=["A weight of 0 makes gbm's multinomial errors NaN; none is compared."])
    checks = [_curve_check(name, *curves[name], n_trees, multinomial) for name in curves]
    chooser = next((c for c in checks if c.quantity in ("validation error", "cv error")), None)
    if chooser and fit.best_iteration <= n_trees - multinomial:
        checks.append(
            Check("best iteration", f"which.min({chooser.r})", lambda: fit.best_iteration)
        )
    return Proof(lines=lines, checks=checks, notes=notes)


def _curve_check(name: str, r: str, curve: Any, n_trees: int, multinomial: bool) -> Check:
    finite = int(np.isfinite(curve.to_numpy()[:n_trees]).cumprod().sum())
    count = max(finite - multinomial, 0)

    def ours() -> Any:
        if not count:
            raise DiscrimError("too few iterations")
        return curve.iloc[:count]

    return Check(name, f"{r}[1:{count}{' + late' * multinomial}]", ours, TOLERANCE)
