"""The calls to MASS that LDA and QDA share, and what stands in for them where MASS cannot fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from discrim.arrays import Floats, Ints, Mask
from discrim.compat import normal, rcode
from discrim.compat.checks import Check, Proof, not_compared
from discrim.compat.rcode import Code
from discrim.compat.setup import Setup
from discrim.errors import DiscrimError
from discrim.methods.classical import ClassicalFit
from discrim.methods.qda import QdaFit
from discrim.solvers.lda import sphere

_MOST_REPEATED_CELLS = 50_000_000
_MOST_REFITS = 20
_EVERY_ROW_ALONE = "Every row is alone in its class or in some direction, so MASS divides by zero."
_BY_REFITS = (
    "A row that is alone in its class or in some direction, or far from every class, spoils MASS's "
    f"CV = TRUE. R refits without each of up to {_MOST_REFITS} rows, of those that are not alone."
)
_KEPT_DIRECTIONS = """\
u <- local({{  # CV = TRUE keeps the directions of the whole fit
  r <- sqrt(freq) * (x - (rowsum(freq * x, y) / c(rowsum(freq, y)))[y, , drop = FALSE])
  sds <- sqrt(colSums(r^2) / (sum(freq) - 1)); s <- svd(t(t(r) / sds) / sqrt({divisor}))
  scale(x, scale = sds) %*% t(t(s$v) / s$d)[, s$d > {tol}, drop = FALSE]
}})"""


class Mass:
    """A call to `lda` or `qda`: by formula where R can, and otherwise on the design matrix."""

    def __init__(self, fit: ClassicalFit, setup: Setup, **arguments: Any) -> None:
        self._fit, self._setup = fit, setup
        options = fit._options
        self._arguments = {
            "prior": normal.prior(fit),
            "method": None if options.unbiased else options.estimator,
            "nu": options.nu,
            **arguments,
        }
        self.rescaled = needs_rescaling(fit)
        self._by_formula = not (
            setup.weights or self.rescaled or fit._kept is not None or setup.may_lack_levels
        )

    def proof(self) -> Proof:
        """The lines that make `fit` and `predicted`, and the checks of the rule."""
        fit, setup = self._fit, self._setup
        design, lines, notes, means = normal.design(fit, setup), [], [], "fit$means"
        if self.rescaled:
            lines += [
                "centre <- colMeans(x); units <- apply(x, 2, function(v) sd(v - ave(v, y)))",
                "z <- scale(x, centre, units)",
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

    def leave_one_out(self, df: Floats, collinear: bool = False) -> Proof:
        """The check of ``CV = TRUE``, where `df` divides each class's covariance."""
        fit = self._fit
        try:
            posterior = fit.leave_one_out().posterior
        except DiscrimError:
            return Proof()
        weights, full_rank = fit._training.weights, _leaves_full_rank(fit, df)
        counted = np.full(fit.nobs, True) if weights is None else weights > 0
        rows, lines, notes = np.flatnonzero(counted), [], []
        if (full_rank & _within_range(fit))[rows].all():
            r = f"{self._call(CV=True)}$posterior"
            r += "" if weights is None else "[!duplicated(cases), ]"
        else:
            rows = np.flatnonzero(counted & full_rank)[:_MOST_REFITS]
            if not len(rows):
                return not_compared(_EVERY_ROW_ALONE, "leave-one-out posterior")
            r, notes = (
                self._refitted_without(rows, "u" if collinear else self._matrix),
                [_BY_REFITS],
            )
            if collinear:
                divisor, tol = rcode.literal(df[0]), rcode.literal(fit._options.tol)
                lines = [_KEPT_DIRECTIONS.format(divisor=divisor, tol=tol)]
        check = Check(
            "leave-one-out posterior", r, lambda: posterior.iloc[rows], normal.tolerance(fit)
        )
        return Proof([], lines, [check], notes)

    def _refitted_without(self, rows: Ints, x: str) -> str:
        rest = "cases[-match(i, cases)]" if self._setup.weights else "-i"
        options = {**self._arguments, "prior": Code("fit$prior")}
        model = rcode.call(
            self._fit.method, Code(f"{x}[{rest}, , drop = FALSE]"), Code(f"y[{rest}]"), **options
        )
        posterior = f"predict({model}, {x}[i, , drop = FALSE])$posterior"
        return f"t(sapply({rcode.positions(rows)}, function(i)\n    {posterior}))"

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


def needs_rescaling(fit: ClassicalFit) -> bool:
    """MASS compares spreads with `tol` in the data's own units, and does not centre first."""
    scatter = fit._model_scatter(fit._scatter)
    tiny = np.sqrt(scatter.squares.min() / scatter.n) < 2 * fit._options.tol
    return bool(tiny or normal.offset(fit) > normal.LARGE_OFFSET)


def defeats_t(fit: Any) -> bool:
    """MASS's t estimator stops on one column in `qda`, and breaks down on collinear ones."""
    if isinstance(fit, QdaFit):
        return fit._means.shape[1] == 1
    return bool(fit._axes.sphering.collinear.any())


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
            f"p <- {_untrimmed_rank(fit)}; {unbiased}",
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


def _untrimmed_rank(fit: ClassicalFit) -> int:
    scatter = fit._model_scatter(fit._scatter)
    return sphere(scatter, scatter.n, fit._options.tol).matrix.shape[1]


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
