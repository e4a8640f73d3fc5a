"""The calls to MASS that LDA and QDA share, and what stands in for them where MASS cannot fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from discrim.arrays import Floats, Mask
from discrim.compat import normal, rcode
from discrim.compat.checks import Check, Proof
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.formula.names import spelt
from discrim.frames.columns import Factor
from discrim.methods.classical import ClassicalFit

_MOST_REPEATED_CELLS = 50_000_000


class Mass:
    """A call to `lda` or `qda`: by formula where R can, and otherwise on the design matrix."""

    def __init__(self, fit: ClassicalFit, setup: Setup, **arguments: Any) -> None:
        self._fit, self._setup = fit, setup
        options, scatter = fit._options, fit._model_scatter(fit._scatter)
        self._arguments = {
            "prior": normal.prior(fit),
            "method": None if options.unbiased else options.estimator,
            "nu": options.nu,
            **arguments,
        }
        # MASS compares spreads with `tol` in the data's own units.
        tiny = np.sqrt(scatter.squares.min() / scatter.n) < 2 * options.tol
        self.rescaled = bool(tiny or normal.offset(fit) > normal.LARGE_OFFSET)
        self._by_formula = not (
            setup.weights or self.rescaled or fit._kept is not None or _may_lack_levels(fit)
        )

    def proof(self) -> Proof:
        """The lines that make `fit` and `predicted`, and the checks of the rule."""
        fit, setup = self._fit, self._setup
        design, lines, notes, means = normal.design(fit, setup), [], [], "fit$means"
        if self.rescaled:
            lines += [
                "centre <- colMeans(x); units <- apply(x, 2, sd); z <- scale(x, centre, units)"
            ]
            notes += ["R is given standardized columns, since MASS depends on their units."]
            means = "t(t(fit$means) * units + centre)"
        if setup.weights:
            lines.append("cases <- rep(seq_along(freq), freq)  # MASS has no weights")
        model = [f"fit <- {self._call()}", f"predicted <- {self.predict()}"]
        fitting = Proof(["MASS"], lines + model, notes=notes)
        script = fitting + design if self._by_formula else design + fitting
        return script + normal.rule(fit, "fit$prior", means, "predicted$posterior")

    def predict(self, **options: Any) -> Code:
        """R's predictions for the training rows."""
        rows = () if self._by_formula else (Code(self._matrix),)
        return rcode.call("predict", Code("fit"), *rows, **options)

    def leave_one_out(self, df: Floats) -> Proof:
        """The check of ``CV = TRUE``, where `df` divides each class's covariance."""
        fit = self._fit
        try:
            posterior = fit.leave_one_out().posterior
        except DiscrimError:
            return Proof()
        weights, sound = fit._training.weights, _leaves_full_rank(fit, df) & _within_range(fit)
        r, notes = f"{self._call(CV=True)}$posterior", []
        if not sound.all():
            notes.append(
                "The leave-one-out comparison skips rows that are alone in their class or in some "
                "direction, or far from every class: MASS divides by zero there."
            )
        shown = sound if weights is None else sound & (weights > 0)
        if not shown.any():
            return Proof(notes=notes)
        if weights is not None or not shown.all():
            rows = rcode.positions(np.flatnonzero(shown))
            r += f"[{rows if weights is None else f'match({rows}, cases)'}, ]"
        check = Check("leave-one-out posterior", r, lambda: posterior[shown], normal.tolerance(fit))
        return Proof(checks=[check], notes=notes)

    @property
    def _matrix(self) -> str:
        return "z" if self.rescaled else "x"

    def _call(self, **more: Any) -> Code:
        name, setup, options = self._fit.method, self._setup, {**self._arguments, **more}
        if self._by_formula:
            return setup.call(name, **options)
        x, y = self._matrix, "y"
        if setup.weights:
            x, y = f"{x}[cases, , drop = FALSE]", "y[cases]"
        return rcode.call(name, Code(x), Code(y), **options)


def beyond_mass(fit: ClassicalFit, setup: Setup, deviance: Sequence[str]) -> Proof | None:
    """The proof by algebra, if MASS cannot make this fit.

    `deviance` is as for `normal.by_algebra`, and must multiply its covariance by `inflation`.
    """
    options, weights = fit._options, fit._training.weights
    unbiased = f"unbiased <- {rcode.literal(options.estimator != 'mle')}"
    if options.estimator == "mcd":
        outliers = np.flatnonzero(fit.outliers)
        first = [
            *([f"freq[{rcode.positions(outliers)}] <- 0  # outliers"] if len(outliers) else []),
            f"p <- {fit._distances(fit.PredictOptions())[1]}; {unbiased}",
            "inflation <- 0.975 / pchisq(qchisq(0.975, p), p + 2)",
        ]
        note = "R has no estimator 'mcd': it is given our outliers, and checks the rest."
    elif weights is None or (
        not (weights % 1).any() and weights.sum() * fit._means.shape[1] <= _MOST_REPEATED_CELLS
    ):
        return None
    elif options.robust:
        return not_compared("MASS cannot fit estimator='t' with these weights.")
    else:
        first = [f"inflation <- 1; {unbiased}"]
        note = "MASS has no weights, and these cannot be had by repeating rows: R uses algebra."
    return (
        Proof(notes=[note]) + normal.moments(fit, setup, first) + normal.by_algebra(fit, deviance)
    )


def not_compared(reason: str) -> Proof:
    """For a fit that R has no sound answer for."""

    def refuse() -> NoReturn:
        raise DiscrimError(reason)

    return Proof(checks=[Check("posterior", "NULL", refuse)], notes=[reason])


def _may_lack_levels(fit: ClassicalFit) -> bool:
    """Whether MASS might meet a level with no rows, which it would call a constant variable."""
    table, training = fit._analysis.table, fit._training
    columns = {spelt(name): table[name] for name in training.blueprint.data_columns}
    for label, variable in training.blueprint.variables.items():
        column = columns.get(label)
        if isinstance(column, Factor):
            if not column[training.rows].counts().all():
                return True
        elif variable.levels is not None and not variable.logical:
            every_row = fit._analysis.subset is None and not fit.n_dropped
            if not (every_row and label.startswith(("factor(", "as.factor("))):
                return True
    return False


def _leaves_full_rank(fit: ClassicalFit, df: Floats) -> Mask:
    """The rows without which the covariance keeps its rank, and the class a row."""
    codes = fit._training.codes
    distances_of = fit._distances(fit.PredictOptions())[0]
    own = fit._by_blocks(distances_of, fit._training.predictors())[np.arange(len(codes)), codes]
    sizes = fit._scatter.counts[codes]
    return sizes * own < (1 - 1e-5) * (sizes - 1) * df[codes]


def _within_range(fit: ClassicalFit) -> Mask:
    """The rows whose largest density, once they are left out, does not underflow in MASS."""
    rows = fit._training.source
    best = fit._left_out_densities()(replace(rows, x=fit._model_columns(rows.x))).max(axis=0)
    return best > best.max() - 650
