"""An analysis as it was asked for, which can be run again on other rows or with changes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, collected_warnings, described, warn
from discrim.formula.blueprint import Blueprint, Coding
from discrim.formula.design import Design, build_design
from discrim.formula.names import spelt
from discrim.formula.parsed import Formula, parse_formula
from discrim.frames.table import Table, as_table
from discrim.methods.arguments import read_subset, read_weights
from discrim.methods.classes import Classes
from discrim.methods.registry import fit_class
from discrim.methods.response import learn_response
from discrim.methods.training import Training
from discrim.options import check_choice, read_options
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream
from discrim.runtime.threads import thread_limit

if TYPE_CHECKING:
    from discrim.methods.base import Fit

_SHARED_ARGUMENTS = ("subset", "weights", "na_action", "contrasts", "seed", "n_jobs")


@dataclass(frozen=True)
class Traits:
    """What a method asks of its data.

    Frequency weights count rows, so tables count them too; case weights only steer the fit.
    """

    coding: Coding
    weights: Literal["frequency", "case", "refused"]
    takes_offset: bool = False
    takes_counts: bool = False


@dataclass(frozen=True, eq=False)
class Analysis:
    """Everything that `discriminate` was given, checked and safe from the caller's later edits.

    `search`, if set, chooses the model (by tuning or stepwise selection) in place of a plain fit.
    `levels_from` and `classes_from` are set inside resampling, and describe the whole data.
    """

    formula: Formula
    table: Table
    method: str
    seed: int | RRandom
    options: Mapping[str, Any] = field(default_factory=dict)
    subset: Ints | None = None
    subset_text: str | None = None
    weights: Floats | None = None
    weights_column: str | None = None
    na_action: str = "omit"
    contrasts: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    search: Callable[[Analysis, RRandom], Fit] | None = None
    levels_from: Blueprint | None = None
    classes_from: Classes | None = None

    @classmethod
    def of(cls, formula: str, data: Any, method: str = "lda", **arguments: Any) -> Analysis:
        """Check the arguments of `discriminate`."""
        blank = cls(parse_formula(formula), as_table(data), method, seed=0)
        return blank.changed(**{"seed": None, **arguments})

    def changed(self, formula: str | None = None, **changes: Any) -> Analysis:
        """The analysis with some arguments replaced. A new method starts with no options."""
        new: dict[str, Any] = {}
        if formula is not None:
            new["formula"] = self.formula.updated(formula, self._dot_columns(self.table))
        table = self.table
        if "data" in changes:
            table = new["table"] = as_table(changes.pop("data"))
            changes = {**self._row_arguments_for_new_data(changes), **changes}
        if "subset" in changes:
            subset = changes.pop("subset")
            new["subset"] = read_subset(subset, table)
            new["subset_text"] = subset if isinstance(subset, str) else None
        if "weights" in changes:
            weights = changes.pop("weights")
            new["weights"] = read_weights(weights, table)
            new["weights_column"] = weights if isinstance(weights, str) else None
        if "seed" in changes:
            new["seed"] = read_seed(changes.pop("seed"))
        changes = {name: _private_copy(name, value) for name, value in changes.items()}
        for name in ("method", "na_action", "contrasts", "n_jobs"):
            if name in changes:
                new[name] = changes.pop(name)
        kept = self.options if new.get("method", self.method) == self.method else {}
        analysis = replace(self, options={**kept, **changes}, **new)
        check_choice("na_action", analysis.na_action, ("omit", "fail"))
        if self.weights_column != analysis.weights_column:
            return analysis.without_in_dot(self.weights_column)
        return analysis

    def without_in_dot(self, column: Any) -> Analysis:
        """Keep ``.`` from taking a column, such as the groups, unless the formula names it too."""
        if not isinstance(column, str) or column in self.formula.predictors.names():
            return self
        variables = self.formula.expanded(self._dot_columns(self.table)).variables.values()
        in_dot = any(column in variable.names() for variable in variables)
        return self.changed(f". ~ . - {spelt(column)}") if in_dot else self

    def followed_by(self, formula: str | None, changes: Mapping[str, Any]) -> Analysis:
        """This search, and then an update of what it chose: that model owes as much to the data."""
        assert self.search is not None
        of_rows = {name: changes[name] for name in ("subset", "weights") if name in changes}
        of_model = {name: v for name, v in changes.items() if name not in (*of_rows, "seed")}
        search = _UpdatedSearch(self.search, formula, copy.deepcopy(of_model))
        return replace(self.changed(**of_rows), search=search)

    def on_rows(self, rows: Ints, seed: int | RRandom, whole: Training) -> Analysis:
        """The analysis of a table that holds only these rows, so nothing is learnt from others."""
        return replace(
            self,
            table=self.table.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            subset=None,
            subset_text=None,
            seed=read_seed(seed),
            levels_from=self.levels_from or whole.blueprint,
            classes_from=self.classes_from or whole.classes,
        )

    def settings(self, **overrides: Any) -> Any:
        """The method's options, checked, with its defaults filled in."""
        kind = fit_class(self.method).Options
        given = {**self.options, **overrides}
        return read_options(kind, given, f"method={self.method!r}", _SHARED_ARGUMENTS)

    def training(self, traits: Traits | None = None) -> Training:
        """Build the design and find the classes, as the method (or `traits`) needs them."""
        traits = traits or fit_class(self.method).traits
        if self.weights is not None and traits.weights == "refused":
            raise DiscrimError(
                f"method={self.method!r} takes no weights for rows. Use class_weights=, or repeat "
                "rows through subset=."
            )
        design = self.design(traits, self._dot_columns(self.table))
        weights = None if self.weights is None else self.weights[design.rows]
        response = learn_response(
            design.blueprint.response_name,
            design.response,
            weights,
            self.table,
            traits.takes_counts,
        )
        return Training(
            design.blueprint,
            design.x,
            design.offset,
            replace(response.classes, whole=self.classes_from)
            if self.classes_from
            else response.classes,
            response.codes,
            response.weights,
            design.rows,
            design.n_dropped,
            response.proportions,
        )

    def training_to_fit(self, traits: Traits | None = None) -> Training:
        """As `training`, but a Dask frame is not refused: its rows stay in their partitions."""
        if not self.table.is_partitioned:
            return self.training(traits)
        from discrim.methods.partitioned.training import partitioned_training

        return partitioned_training(self, traits or fit_class(self.method).traits)

    def design(self, traits: Traits, dot: Iterable[str]) -> Design:
        """The design matrix of the usable rows, with ``.`` standing for the columns `dot`."""
        design = build_design(
            self.formula,
            self.table,
            traits.coding,
            dot=dot,
            subset=self.subset,
            also_missing={} if self.weights is None else {"weights": np.isnan(self.weights)},
            fail_on_missing=self.na_action == "fail",
            contrasts=self.contrasts,
            levels_from=self.levels_from,
        )
        if design.offset is not None and not traits.takes_offset:
            raise DiscrimError(
                f"method={self.method!r} cannot use an offset. Remove offset() from the formula, "
                "or use method='logit'."
            )
        return design

    def run(self, rng: RRandom | None = None) -> Fit:
        """Fit, drawing from `rng`, which must stand where `seed` says, or from a new stream."""
        rng = rng or stream(self.seed)
        if self.search is not None:
            return self.search(replace(self, search=None), rng)
        options = self.settings()
        with thread_limit(self.n_jobs), collected_warnings() as raised:
            fit = fit_class(self.method).from_training(self, self.training_to_fit(), options, rng)
        for warning in raised:
            warn(str(warning), type(warning))
        return fit.noting(_warnings=tuple(raised))

    def _dot_columns(self, table: Table) -> tuple[str, ...]:
        # Weights named by column are not a predictor, unless the formula names them too.
        return tuple(name for name in table.names if name != self.weights_column)

    def _row_arguments_for_new_data(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        by_name = {"subset": self.subset_text, "weights": self.weights_column}
        for name, text in by_name.items():
            if text is None and getattr(self, name) is not None and name not in changes:
                raise DiscrimError(
                    f"{name} was given row by row for the old data. Pass {name}= again (or None)."
                )
        return by_name


def _private_copy(name: str, value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except TypeError:
        raise DiscrimError(f"{name} cannot be {described(value)}. Give a list or a dict.") from None


@dataclass(frozen=True)
class _UpdatedSearch:
    before: Callable[[Analysis, RRandom], Fit]
    formula: str | None
    changes: Mapping[str, Any]

    def __call__(self, analysis: Analysis, rng: RRandom) -> Fit:
        chosen = self.before(analysis, rng)._analysis
        return (
            replace(chosen, levels_from=analysis.levels_from)
            .changed(self.formula, **self.changes)
            .run(rng)
        )

    @property
    def groups(self) -> Any:
        return getattr(self.before, "groups", None)


def discriminate(
    formula: str,
    data: Any,
    method: str = "lda",
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Any:
    """Fit a classifier, with the numbers that R gives for the same call.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"Species ~ ."``. It is parsed, never executed.
    data : DataFrame, dict of columns, or path
        A pandas, polars or Arrow table, or a file that `discrim.read` opens. A Dask DataFrame
        is fitted partition by partition.
    method : {"lda", "qda", "rda", "logit", "svm", "gtb"}
        Linear, quadratic or regularized discriminant analysis, logistic regression, a support
        vector machine, or gradient tree boosting.
    subset : mask, positions, Index or str, optional
        The rows to use. Positions start at 0, and their order and repeats are kept. A pandas
        Index names rows by label. Text is an R expression, such as ``"year < 2005"``.
    weights : values or str, optional
        A weight for each row, or the name of a column, which ``.`` then leaves out.
    na_action : {"omit", "fail"}
        Whether incomplete rows are left out or are an error.
    contrasts : dict, optional
        Contrasts by factor, such as ``{"race": "contr.sum"}``.
    seed : int or RRandom, optional
        A number acts as ``set.seed`` just before the R call; a stream is drawn from and moves on.
        By default a seed is drawn and kept as ``fit.seed``.
    n_jobs : int, optional
        The threads a large fit may use; all cores by default. Results do not depend on it.
    **options
        The method's own options, under R's names with underscores for dots.

    Returns
    -------
    Fit
        An immutable result of the method's own class.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"), method="lda")
    >>> round(fit.wilks_lambda, 5), fit.confusion().error_rate
    (0.02344, 0.02)
    """
    analysis = Analysis.of(
        formula,
        data,
        method,
        subset=subset,
        weights=weights,
        na_action=na_action,
        contrasts=contrasts,
        seed=seed,
        n_jobs=n_jobs,
        **options,
    )
    return analysis.run(seed if isinstance(seed, RRandom) else None)
