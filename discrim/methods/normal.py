"""What LDA, QDA and RDA share: a normal density for each class, and Bayes' rule on them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError
from discrim.formula.blueprint import Predictors
from discrim.inference.canonical_sections import SHORT_ROWS
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.base import LINEAR_CODING, Fit, HeldOut
from discrim.methods.degeneracy import refuse_extreme_units, warn_of_constant
from discrim.methods.priors import read_costs, read_prior
from discrim.methods.training import Training
from discrim.random import RRandom
from discrim.report.rstyle import print_matrix, print_vector
from discrim.report.summary import Section
from discrim.solvers import densities
from discrim.solvers.scatter import Scatter, group_scatters, pool, pooled_scatter

if TYPE_CHECKING:
    from discrim.inference.canonical import Canonical


@dataclass(frozen=True)
class NormalOptions:
    """`prior` and `costs` are checked once the classes are known."""

    prior: Any = None
    costs: Any = None


@dataclass(frozen=True)
class PriorOption:
    """Predict under another `prior`, without refitting."""

    prior: Any = None


class NormalFit(Fit):
    """A classifier that takes the predictors to be normal within each class."""

    traits = Traits(LINEAR_CODING, weights="frequency")
    PredictOptions: ClassVar[type[Any]] = PriorOption

    # The plain moments of every column; `_kept` marks the columns of the model, None for all.
    _scatter: Scatter
    _groups: list[Scatter] | None = None
    _kept: Mask | None = None
    _means: Floats

    @abstractmethod
    def _log_densities(self, options: Any) -> Callable[[Floats], Floats]:
        """A function from rows of the model's columns to a row a class and a column a case."""

    # ---- Fitting ------------------------------------------------------------------------------

    def _gather(self, by_group: bool) -> None:
        """The one pass over the rows, and everything that follows from the counts."""
        source, classes = self._training.source, self._training.classes
        if by_group:
            self._groups = group_scatters(source, len(classes))
        self._scatter = pool(self._groups) if self._groups else pooled_scatter(source, len(classes))
        counts, n = self._scatter.counts, self._scatter.n
        if n <= len(classes):
            raise DiscrimError(
                f"A covariance needs more cases ({n:g}) than classes ({len(classes)}). "
                "Add rows; or, if there are weights, give them as counts of cases."
            )
        refuse_extreme_units(self._training.blueprint.columns, self._scatter)
        self._prior = read_prior(self._options.prior, classes, counts / n)
        self._costs = read_costs(self._options.costs, classes)

    def _leave_out(self, columns: Mask) -> None:
        """Take columns that are constant out of the model."""
        if not self._in_resampling:
            warn_of_constant(self._training.blueprint.columns, columns)
        if columns.any():
            self._kept = ~columns

    @property
    def _in_resampling(self) -> bool:
        """In a part of the data, a degenerate column is more likely chance than a mistake."""
        return self._analysis.levels_from is not None

    @classmethod
    def held_out(
        cls,
        analysis: Analysis,
        training: Training,
        settings: Sequence[Any],
        test: Predictors,
        rng: RRandom,
        probabilities: bool,
    ) -> list[HeldOut]:
        """Predict `test` under each setting, allowing for what a part of the data may lack."""
        analysis = replace(analysis, levels_from=analysis.levels_from or training.blueprint)
        results, fit = [], None
        for setting in settings:
            fit = (fit and fit._under(setting)) or cls(analysis, training, setting, rng.copy())
            posterior = fit._probabilities(test, cls.PredictOptions())
            codes = densities.decisions(posterior.T, fit._costs)
            results.append(HeldOut(codes, posterior if probabilities else None))
        return results

    def _under(self, options: Any) -> NormalFit | None:
        """The fit under other options, if that is cheaper than fitting again."""
        return None

    def _model_columns(self, x: Floats) -> Floats:
        return x if self._kept is None else x[:, self._kept]

    def _model_scatter(self, scatter: Scatter) -> Scatter:
        return scatter if self._kept is None else scatter.columns(self._kept)

    @property
    def _variables(self) -> list[str]:
        columns = self._training.blueprint.columns
        return list(columns if self._kept is None else compress(columns, self._kept))

    # ---- Prediction ---------------------------------------------------------------------------

    def _probabilities(self, rows: Predictors, options: Any) -> Floats:
        return self._by_blocks(self._posterior(options), rows)

    def _decide(self, rows: Predictors, options: Any) -> Ints:
        posterior = self._posterior(options)
        return self._by_blocks(lambda x: densities.decisions(posterior(x), self._costs), rows)

    def _posterior(self, options: Any) -> Callable[[Floats], Floats]:
        logs = partial(densities.without_overflow, self._log_densities(options))
        prior = self._prior_for(options)
        return lambda x: densities.posteriors(logs(x), prior)

    def _prior_for(self, options: Any) -> Floats:
        return read_prior(options.prior, self._training.classes, self._prior)

    def _by_blocks(self, compute: Callable[[Floats], Any], rows: Predictors) -> Any:
        """A row a case, from a function that gives a column a case."""
        x = rows.x
        width = max(x.shape[1], len(self._prior))
        with np.errstate(over="ignore", invalid="ignore"):  # a far outlier's distance may overflow
            by_case = densities.in_blocks(
                lambda at: compute(self._model_columns(x[at])), len(x), width
            )
        return by_case.T

    # ---- Results ------------------------------------------------------------------------------

    @property
    def prior(self) -> pd.Series:
        """The prior probability of each class."""
        return pd.Series(self._prior, self._training.classes.index, name="prior", copy=True)

    @property
    def counts(self) -> pd.Series:
        """The cases in each class: its rows, or the sum of their weights."""
        counts = self._scatter.counts
        whole = (counts == counts.round()).all() and counts.max() < 2**53
        return pd.Series(counts.astype(int if whole else float), self.prior.index, name="n")

    @property
    def means(self) -> pd.DataFrame:
        """The estimated centre of each class, classes by variables."""
        return pd.DataFrame(self._means, self._training.classes.index, self._variables, copy=True)

    @property
    def costs(self) -> pd.DataFrame:
        """The cost of each decision, actual by predicted classes. By default each mistake is 1."""
        index = self._training.classes.index
        costs = 1 - np.eye(len(index)) if self._costs is None else self._costs
        return pd.DataFrame(costs, index.rename("actual"), index.rename("predicted"), copy=True)

    @cached_property
    def canonical(self) -> Canonical:
        """How the predictors separate the groups linearly, from the moments already gathered."""
        from discrim.inference.canonical import Canonical

        training = self._training
        columns, classes = training.blueprint.columns, training.classes.index
        return Canonical(training.source, columns, classes, self._scatter, self._groups)

    # ---- Output -------------------------------------------------------------------------------

    def _printed(self) -> str:
        return f"{self._printed_prior()}\n\n{self._printed_means()}"

    def _printed_prior(self) -> str:
        levels = self._training.classes.levels
        return f"Prior probabilities of groups:\n{print_vector(levels, self._prior)}"

    def _printed_means(self) -> str:
        levels = self._training.classes.levels
        return f"Group means:\n{print_matrix(self._means, levels, self._variables)}"

    def _opening_sections(self, full: bool, means_title: str = "Group means") -> list[Section]:
        priors = pd.DataFrame({"n": self.counts, "prior": self.prior})
        most_rows = None if full else SHORT_ROWS
        sections = [
            Section("priors", "Groups and prior probabilities", priors),
            Section("means", means_title, self.means.T, most_rows=most_rows),
        ]
        if self._costs is not None:
            sections.insert(1, Section("costs", "Misclassification costs", self.costs))
        return sections

    def _resubstitution_section(self) -> Section:
        return self.confusion().section("confusion", "Training rows reclassified (optimistic)")
