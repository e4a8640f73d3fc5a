"""What LDA and QDA share beyond Bayes' rule: estimators, leave-one-out and casewise results."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError, warn
from discrim.formula.blueprint import Predictors
from discrim.frames.table import as_table
from discrim.inference.confusion import Confusion, count_confusion
from discrim.methods.classes import Classes
from discrim.methods.degeneracy import columns_are
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.normal import NormalFit, NormalOptions
from discrim.options import check_choice, check_number
from discrim.random import RRandom
from discrim.report.summary import Section
from discrim.runtime.threads import thread_limit
from discrim.solvers import densities
from discrim.solvers.blocks import Rows
from discrim.solvers.lda import TOLERANCE
from discrim.solvers.scatter import Scatter

_DEFAULT_NU = 5
_ROBUST_CENTRES = {"t": "multivariate t", "mcd": "minimum covariance determinant"}
_MOST_MCD_CASES = 10_000_000


@dataclass(frozen=True)
class ClassicalOptions(NormalOptions):
    """`estimator` is MASS's `method`, and `nu` the degrees of freedom of its t distribution."""

    tol: float = TOLERANCE
    estimator: str = "moment"
    nu: float | None = None

    def __post_init__(self) -> None:
        check_number("tol", self.tol, at_least=1e-12, below=1)
        if isinstance(self.estimator, str) and self.estimator == "mve":
            raise DiscrimError("For a high-breakdown fit use estimator='mcd', in place of 'mve'.")
        check_choice("estimator", self.estimator, ("moment", "mle", *_ROBUST_CENTRES))
        if self.nu is not None:
            check_number("nu", self.nu, above=2)
            if self.estimator != "t":
                raise DiscrimError("nu belongs to estimator='t'. Ask for that, or leave nu out.")

    @property
    def unbiased(self) -> bool:
        """Whether covariances are divided by their degrees of freedom rather than by n."""
        return self.estimator == "moment"

    @property
    def robust(self) -> bool:
        """Whether the estimator reweights the rows."""
        return self.estimator in _ROBUST_CENTRES

    @property
    def t_df(self) -> float:
        """`nu`, or MASS's default for it."""
        return self.nu or _DEFAULT_NU


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut:
    """Each training row as classified by a fit to all the others: MASS's ``CV = TRUE``."""

    _posterior: Floats
    _codes: Ints
    _classes: Classes
    _index: pd.Index
    confusion: Confusion

    @property
    def posterior(self) -> pd.DataFrame:
        """The probability of each class, a column a class."""
        return pd.DataFrame(self._posterior, self._index.view(), self._classes.index, copy=True)

    @property
    def predicted(self) -> pd.Series:
        """The predicted classes."""
        return self._classes.series(self._codes, self._index.view())

    @property
    def error_rate(self) -> float:
        """The share of cases that are misclassified."""
        return self.confusion.error_rate

    def __repr__(self) -> str:
        return f"Leave-one-out classification\n\n{self.confusion!r}"


class ClassicalFit(NormalFit):
    """Linear or quadratic discriminant analysis, as MASS has them."""

    _options: ClassicalOptions
    _inliers: Mask | None = None

    @abstractmethod
    def _distances(self, options: Any) -> tuple[Callable[[Floats], Floats], int]:
        """A function for squared distances from the class means, and their degrees of freedom."""

    @abstractmethod
    def _left_out_densities(self) -> Callable[[Rows], Floats]:
        """A function for training rows' log densities, each under the fit without it."""

    # ---- Fitting ------------------------------------------------------------------------------

    def _leave_out_flat(self) -> None:
        """Drop constant columns, and refuse one that is constant within groups only."""
        flat = self._scatter.flat
        if flat.any() and (leaked := flat & ~self._scatter.constant).any():
            found = f"{columns_are(self._training.blueprint.columns, leaked)} constant within"
            if not self._in_resampling:
                raise DiscrimError(
                    f"{found} every class, which gives the class away. Remove whatever was "
                    "derived from the response from the formula."
                )
            warn(f"{found} every class of a training sample, and left out of that fit.")
        self._leave_out(flat)

    def _robust(self, rows: Rows, plain: Scatter, rng: RRandom) -> tuple[Scatter, Mask | None]:
        """The robust counterpart of the rows' `plain` scatter, and the rows kept if it trims."""
        from discrim.solvers import robust

        options = self._options
        rows = replace(rows, x=self._model_columns(rows.x))
        if options.estimator == "t":
            return robust.t_scatter(rows, plain, options.t_df, options.tol), None
        if plain.n > _MOST_MCD_CASES or (rows.weights is not None and (rows.weights % 1).any()):
            raise DiscrimError(
                f"estimator='mcd' needs whole numbers as weights, and at most {_MOST_MCD_CASES:,} "
                "cases. Use estimator='t'."
            )
        inliers = robust.mcd_inliers(rows, plain, options.tol, int(rng.runif(1)[0] * 2**31))
        return robust.trimmed_scatter(rows, plain, inliers, options.tol), inliers

    # ---- Results ------------------------------------------------------------------------------

    @property
    def outliers(self) -> pd.Series:
        """Which training rows ``estimator="mcd"`` set aside. Other estimators keep them all."""
        aside = False if self._inliers is None else ~self._inliers
        return pd.Series(aside, self._index, name="outlier")

    def leave_one_out(self) -> LeaveOneOut:
        """Classify each training row by the fit to all the others, without refitting.

        The priors stay those of the whole data, as in MASS. Of a row with a frequency weight,
        one case is left out.

        Examples
        --------
        >>> import discrim
        >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"), method="qda")
        >>> round(fit.leave_one_out().error_rate, 4)
        0.0267
        """
        return self._leave_one_out

    @cached_property
    def _leave_one_out(self) -> LeaveOneOut:
        if self._options.robust:
            raise DiscrimError(
                f"Leave-one-out has no closed form for estimator={self._options.estimator!r}. "
                "Use discrim.cross_validate(fit)."
            )
        if self._analysis.table.is_partitioned:
            from discrim.methods.partitioned.results import LazyLeaveOneOut

            return cast(LeaveOneOut, LazyLeaveOneOut.of(self))
        training, classes = self._training, self._training.classes
        with thread_limit(self._analysis.n_jobs):
            posterior = self._left_out_posterior(training.source)
        codes = densities.decisions(posterior, self._costs)
        confusion = count_confusion(training.codes, codes, classes.index, training.weights)
        return LeaveOneOut(posterior.T, codes, classes, self._index, confusion)

    def _left_out_posterior(self, source: Rows) -> Floats:
        """For training rows, a row a class and a column a case."""
        log_densities = self._left_out_densities()

        def block(at: slice) -> Floats:
            rows = source[at]
            logs = log_densities(replace(rows, x=self._model_columns(rows.x)))
            # If the only class with a prior is lost with the row, the prior is all there is.
            logs[:, np.isinf(logs[self._prior > 0]).all(axis=0)] = 0
            return densities.posteriors(logs, self._prior)

        return densities.in_blocks(block, len(source), max(self._means.shape))

    @lazy_on_dask
    def casewise(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """A row for each row of `newdata`, or of the training data. It takes `predict`'s options.

        Returns
        -------
        DataFrame
            `actual` (for the training rows, or if `newdata` has the response) and `predicted`;
            `posterior_<class>`; `distance_<class>`, squared Mahalanobis; and `typicality`, the
            chance that a case of the predicted class lies farther from its mean than this one.
        """
        from scipy.special import chdtrc

        checked, classes = self._predict_options(options), self._training.classes
        table = None if newdata is None else as_table(newdata, "newdata")
        distances_of, df = self._distances(checked)

        def compute(rows: Predictors) -> Floats:
            posterior = self._probabilities(rows, checked)
            codes = densities.decisions(posterior.T, self._costs)
            distances = self._by_blocks(distances_of, rows)
            distances[np.isnan(distances)] = np.inf
            typicality = chdtrc(df, distances[np.arange(len(codes)), codes])
            return np.column_stack([codes, posterior, distances, typicality])

        values, index = self._for_rows(table, compute)
        names = [
            f"{kind}_{level}" for kind in ("posterior", "distance") for level in classes.levels
        ]
        frame = pd.DataFrame(values[:, 1:], index, [*names, "typicality"])
        codes = np.nan_to_num(values[:, 0], nan=-1).astype(np.intp)
        frame.insert(0, "predicted", classes.series(codes, index).array)
        if table is None or all(name in table for name in self._analysis.formula.response_columns):
            actual = self._actual(table)
            frame.insert(0, "actual", actual.classes.series(actual.codes, index).array)
        return frame

    def error_rates(self, newdata: Any = None) -> pd.Series:
        """Estimates of the error rate, side by side.

        `resubstitution`, which is optimistic; `leave_one_out`, where it has a closed form;
        `normal_theory`, for LDA with two classes; and `new_data`, if `newdata` is given.
        """
        rates = {"resubstitution": self.confusion().error_rate}
        try:
            rates["leave_one_out"] = self.leave_one_out().error_rate
        except DiscrimError:
            rates["leave_one_out"] = np.nan
        rates.update(self._theoretical_rates())
        if newdata is not None:
            rates["new_data"] = self.confusion(newdata).error_rate
        return pd.Series(rates, name="error_rate")

    def _theoretical_rates(self) -> dict[str, float]:
        return {}

    # ---- Output -------------------------------------------------------------------------------

    @abstractmethod
    def _rule_sections(self, full: bool) -> list[Section]:
        """The tables that describe the fitted rule."""

    def _sections(self, full: bool) -> list[Section]:
        centres = _ROBUST_CENTRES.get(self._options.estimator)
        title = f"Robust group centres ({centres})" if centres else "Group means"
        sections = self._opening_sections(full, title) + self._rule_sections(full)
        if not centres:  # the full canonical analysis has the same table
            sections = [section for section in sections if section.key != "group_means"]
        sections.append(self._resubstitution_section())
        title = "Leave-one-out classification"
        try:
            sections.append(self.leave_one_out().confusion.section("leave_one_out", title))
        except DiscrimError as reason:
            sections.append(Section("leave_one_out", title, note=str(reason)))
        rates = self.error_rates().dropna().to_frame().T
        sections.append(Section("error_rates", "Error rates", rates, formats=".4f"))
        if full and not self._analysis.table.is_partitioned:
            title = "Casewise results (squared Mahalanobis distances)"
            sections.append(
                Section("casewise", title, self.casewise(), formats=".4f", most_rows=20)
            )
        return sections
