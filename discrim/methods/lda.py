"""Linear discriminant analysis, with the numbers of `MASS::lda`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, warn
from discrim.inference.canonical_sections import SHORT_ROWS
from discrim.methods.classical import ClassicalFit, ClassicalOptions
from discrim.methods.degeneracy import warn_of_collinear
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.normal import PriorOption
from discrim.options import check_choice, check_number, read_options
from discrim.plots.kinds import Kinds
from discrim.random import RRandom
from discrim.report.rstyle import print_matrix, print_vector
from discrim.report.summary import Section
from discrim.solvers import densities
from discrim.solvers.blocks import Rows
from discrim.solvers.densities import Projection, log_of
from discrim.solvers.lda import discriminant_axes
from discrim.solvers.leave_one_out import linear_log_densities

_MOST_RULE_CELLS = 50_000_000
_MOST_CLASSES_WITH_RULES_SHOWN = 10


@dataclass(frozen=True)
class ScoreOptions(PriorOption):
    """`dimen` keeps only the first discriminants."""

    dimen: int | None = None

    def __post_init__(self) -> None:
        if self.dimen is not None:
            check_number("dimen", self.dimen, whole=True, at_least=1)


@dataclass(frozen=True)
class LdaPredictOptions(ScoreOptions):
    """`rule` is the `method` of MASS's ``predict``."""

    rule: str = "plug-in"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("rule", self.rule, ("plug-in", "predictive", "debiased"))


class LdaFit(ClassicalFit):
    """Normal classes with one covariance: the result of ``method="lda"``.

    Its options are `prior`, `costs`, `tol`, `estimator` and `nu`. Predictions take `prior`,
    `dimen` and `rule`.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"), method="lda")
    >>> fit.proportion_of_trace.round(4).tolist()
    [0.9912, 0.0088]
    """

    method = "lda"
    title = "Linear discriminant analysis"
    Options = ClassicalOptions
    PredictOptions = LdaPredictOptions

    def _learn(self, rng: RRandom) -> None:
        options = self._options
        self._gather(by_group=False)
        self._leave_out_flat()
        scatter = self._model_scatter(self._scatter)
        if options.robust and scatter.means.size:
            scatter, self._inliers = self._robust(self._training.source, scatter, rng)
            # To the divisor n - g; and from the t's scale matrix to its covariance.
            factor = 1 - len(scatter.counts) / scatter.n
            factor /= 1 - 2 / options.t_df if options.estimator == "t" else 1
            scatter = replace(scatter, root=scatter.root * np.sqrt(factor))
        self._means = scatter.means
        self._centre = scatter.centre(self._prior)
        unbiased = options.estimator != "mle"
        self._axes = discriminant_axes(scatter, self._prior, options.tol, unbiased)
        self._check_rank()

    def _check_rank(self) -> None:
        if self._is_wide and self._axes.sphering.collinear.any():
            warn(
                f"With {self._means.shape[1]:,} columns and only {self.nobs:,} rows the covariance "
                "is singular. LDA ignores the directions in which no class varies, and its error "
                "rate on these rows means nothing. Use method='rda', or fewer predictors."
            )
        elif not self._in_resampling:
            warn_of_collinear(self._variables, self._axes.sphering.collinear)
        if not len(self._axes.svd) and not self._in_resampling:
            raise DiscrimError(
                "There is no discriminant: the classes with a prior above 0 all have the same "
                "means. Use other predictors, or method='qda' if the classes differ in spread."
            )

    @property
    def _is_wide(self) -> bool:
        g, p = self._means.shape
        return p > min(self._scatter.n, self.nobs) - g

    # ---- Prediction ---------------------------------------------------------------------------

    def _discriminants(self, options: ScoreOptions) -> Projection:
        centre = self._centre
        if options.prior is not None:
            centre = centre + self._prior_for(options) @ (self._means - centre)
        scaling = self._axes.scaling[:, : options.dimen and int(options.dimen)]
        return Projection.of(self._means, centre, scaling)

    @cached_property
    def _sphered(self) -> Projection:
        return Projection.of(self._means, self._centre, self._axes.sphering.matrix)

    def _log_densities(self, options: LdaPredictOptions) -> Callable[[Floats], Floats]:
        axes, counts = self._discriminants(options), self._scatter.counts
        if options.rule == "predictive":
            if axes.matrix.shape != self._axes.scaling.shape:
                raise DiscrimError("rule='predictive' uses every discriminant. Leave dimen out.")
            return partial(densities.predictive_log_densities, axes, counts)
        if options.rule == "debiased":
            return partial(densities.debiased_log_densities, axes, counts)
        return axes.log_densities

    def _distances(self, options: ScoreOptions) -> tuple[Callable[[Floats], Floats], int]:
        space = self._sphered if options.dimen is None else self._discriminants(options)
        return space.distances, space.matrix.shape[1]

    def _left_out_densities(self) -> Callable[[Rows], Floats]:
        if self._is_wide:
            raise DiscrimError(
                "Leave-one-out has no closed form with as many columns as rows. "
                "Use discrim.cross_validate(fit)."
            )
        return partial(
            linear_log_densities,
            sphered=self._sphered,
            counts=self._scatter.counts,
            squares=self._model_columns(self._scatter.squares[None])[0],
            unbiased=self._options.unbiased,
        )

    @lazy_on_dask
    def scores(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """The rows on the discriminants, centred at the prior-weighted mean: MASS's ``$x``.

        The options are `dimen` and `prior`.
        """
        axes = self._discriminants(read_options(ScoreOptions, options, "scores"))
        values, index = self._for_rows(newdata, partial(self._by_blocks, axes.scores))
        return pd.DataFrame(values, index, self._axis_names[: values.shape[1]])

    # ---- The discriminants --------------------------------------------------------------------

    @property
    def _axis_names(self) -> list[str]:
        return [f"LD{number + 1}" for number in range(len(self._axes.svd))]

    @property
    def scaling(self) -> pd.DataFrame:
        """The coefficients of the linear discriminants, variables by axes."""
        return pd.DataFrame(self._axes.scaling, self._variables, self._axis_names, copy=True)

    @property
    def svd(self) -> pd.Series:
        """Each discriminant's between-group standard deviation over its within-group one."""
        return pd.Series(self._axes.svd, self._axis_names, name="svd", copy=True)

    @property
    def proportion_of_trace(self) -> pd.Series:
        """Each discriminant's share of the between-group variance."""
        squares = self.svd**2
        return (squares / squares.sum()).rename("proportion_of_trace")

    # ---- The rule, written out ----------------------------------------------------------------

    @property
    def classification_functions(self) -> pd.DataFrame:
        """Fisher's functions, a column a class. The largest marks the most probable class.

        The last row, ``(Constant)``, includes the log prior.
        """
        matrix = self._sphered.matrix
        sphered_means = self._means @ matrix
        constants = log_of(self._prior) - densities.squared_lengths(sphered_means.T) / 2
        values = np.vstack([matrix @ sphered_means.T, constants])
        return pd.DataFrame(values, [*self._variables, "(Constant)"], self._training.classes.index)

    @property
    def pairwise_rules(self) -> pd.DataFrame:
        """Anderson's W_ij, a column ``i/j`` for each pair of classes.

        W_ij, the coefficients times x plus ``(Constant)``, is the log ratio of the two densities.
        Between these two classes, choose i where it exceeds ``(Threshold)``, which comes from the
        priors and costs and is 0 when they are equal.
        """
        (g, p), sphered = self._means.shape, self._sphered
        if g * (g - 1) // 2 * p > _MOST_RULE_CELLS:
            raise DiscrimError(
                f"{g:,} classes have too many pairs to tabulate. Take differences between the "
                "columns of classification_functions."
            )
        i, j = np.triu_indices(g, 1)
        slopes = (sphered.centroids[i] - sphered.centroids[j]) @ sphered.matrix.T
        constants = -np.einsum("ij,ij->i", slopes, self._means[i] + self._means[j]) / 2
        stakes = log_of(self._prior[:, None] * self.costs.to_numpy())
        with np.errstate(invalid="ignore"):  # with nothing at stake either way there is no rule
            thresholds = stakes[j, i] - stakes[i, j]
        levels = self._training.classes.levels
        return pd.DataFrame(
            np.vstack([slopes.T, constants, thresholds]),
            [*self._variables, "(Constant)", "(Threshold)"],
            [f"{levels[first]}/{levels[second]}" for first, second in zip(i, j, strict=True)],
        )

    @property
    def cut_off(self) -> pd.Series:
        """With one predictor, the value at which each pairwise rule changes its choice."""
        if len(self._variables) != 1:
            raise DiscrimError(
                f"A cut-off point needs a single predictor, and this fit has "
                f"{len(self._variables):,}. Use pairwise_rules."
            )
        slope, constant, threshold = (row for _, row in self.pairwise_rules.iterrows())
        return ((threshold - constant) / slope.where(slope != 0)).rename("cut_off")

    def _theoretical_rates(self) -> dict[str, float]:
        """The error rate if the estimates were the truth, when W is normal with variance D^2."""
        from scipy.special import ndtr

        if len(self._prior) != 2:
            return {}
        distance = np.linalg.norm(np.subtract(*self._sphered.centroids))
        threshold = self.pairwise_rules.iloc[-1, 0]
        errors = ndtr(np.array([threshold, -threshold]) / distance - distance / 2)
        return {"normal_theory": float(self._prior @ errors)}

    # ---- Output -------------------------------------------------------------------------------

    def _kinds(self) -> Kinds:
        from discrim.methods.pictures import LDA

        return LDA

    def _printed(self) -> str:
        names = self._axis_names
        scaling = print_matrix(self._axes.scaling, self._variables, names)
        parts = [super()._printed(), f"Coefficients of linear discriminants:\n{scaling}"]
        if len(names) > 1:
            shares = print_vector(names, self.proportion_of_trace.round(4))
            parts.append(f"Proportion of trace:\n{shares}")
        return "\n\n".join(parts)

    def _rule_sections(self, full: bool) -> list[Section]:
        shares = ", ".join(f"{share:.4f}" for share in self.proportion_of_trace.iloc[:8])
        scaling = Section(
            "scaling",
            "Coefficients of linear discriminants (groups weighted by the priors)",
            self.scaling,
            note=f"Proportion of trace: {shares}" if len(self._axes.svd) > 1 else "",
            most_rows=None if full else SHORT_ROWS,
        )
        sections = [*self.canonical.sections(True), scaling] if full else [scaling]
        if full:
            title = "Fisher's classification functions (the largest wins)"
            sections.append(
                Section("classification_functions", title, self.classification_functions)
            )
        else:
            sections += self.canonical.sections(False)
        if len(self._prior) <= _MOST_CLASSES_WITH_RULES_SHOWN:
            if full:
                title = "Pairwise rules W_ij (i is preferred to j above the threshold)"
                sections.append(Section("pairwise_rules", title, self.pairwise_rules))
            if len(self._variables) == 1:
                sections.append(Section("cut_off", "Cut-off points", self.cut_off.to_frame()))
        return sections
