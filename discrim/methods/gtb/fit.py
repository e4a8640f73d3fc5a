"""The result of boosting."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, dimensions
from discrim.errors import ConvergenceWarning, DiscrimError, warn
from discrim.formula.blueprint import Coding, Predictors
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.base import Fit, HeldOut
from discrim.methods.degeneracy import constant_columns, warn_of_constant
from discrim.methods.gtb import output
from discrim.methods.gtb.options import (
    GtbOptions,
    GtbPredictOptions,
    column_variables,
    draw_folds,
    make_plan,
)
from discrim.methods.gtb.tables import grid_axis, tree_table
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.training import Training
from discrim.options import check_choice, check_number
from discrim.plots.kinds import Kinds
from discrim.random import RRandom
from discrim.report.summary import Section
from discrim.runtime.threads import thread_limit
from discrim.solvers.boosting.forest import Forest
from discrim.solvers.boosting.losses import probabilities as link_probabilities
from discrim.solvers.boosting.schedule import boost

MOST_RESOLUTION = 1_000
# A little beyond this, exp overflows.
LARGEST_EXPONENT = 700


class GtbFit(Fit):
    """Gradient tree boosting: the trees that ``gbm::gbm`` grows from the same seed.

    Two classes get gbm's Bernoulli loss, and more its multinomial. The options are `n_trees`,
    `interaction_depth`, `n_minobsinnode`, `shrinkage`, `bag_fraction`, `train_fraction`,
    `cv_folds` and `class_stratify_cv`. Predictions take ``n_trees=``.

    Examples
    --------
    >>> import discrim
    >>> iris = discrim.data.load("iris")
    >>> fit = discrim.discriminate("Species ~ .", iris, method="gtb", cv_folds=5, seed=1)
    >>> fit.relative_influence.index[0], fit.best_iteration < fit.n_trees
    ('Petal.Length', True)
    """

    method = "gtb"
    title = "Gradient tree boosting"
    traits = Traits(Coding(intercept="none", expand=False, keeps_missing=True), weights="case")
    Options = GtbOptions
    PredictOptions = GtbPredictOptions

    def _learn(self, rng: RRandom) -> None:
        training, options = self._training, self._options
        warn_of_constant(training.blueprint.columns, constant_columns(training.x, within=0))
        plan, n_train = make_plan(training, options), options.n_train(len(training))
        folds = draw_folds(training, options, rng)
        boosted, self._cv_error = boost(training.source, n_train, plan, folds, rng)
        self._forest, self._train_error = boosted.forest, boosted.train_error
        self._valid_error = boosted.valid_error if n_train < len(training) else None
        self._oob_improvement = boosted.oob_improvement if options.bag_fraction < 1 else None
        self._report_overflow(plan.n_trees)
        if not self._forest.sizes.any():
            warn(
                "No tree found a split, so every row gets the same prediction. Lower "
                "n_minobsinnode, or add a predictor with more values."
            )

    def _report_overflow(self, asked: int) -> None:
        advice = "Lower shrinkage, or raise n_minobsinnode."
        if not self.n_trees:
            raise DiscrimError(f"The first step of boosting overflowed. {advice}")
        if self.n_trees < asked:
            warn(
                f"Boosting overflowed at iteration {self.n_trees + 1:,}, so the fit has "
                f"{self.n_trees:,} iterations instead of {asked:,}. {advice}",
                ConvergenceWarning,
            )
        elif (wild := np.abs(self._forest.values).max(axis=(1, 2)) > LARGEST_EXPONENT).any():
            warn(
                f"Boosting took a step at iteration {wild.argmax() + 1:,} so large that some "
                f"probabilities are exactly 0 or 1. {advice}",
                ConvergenceWarning,
            )
        for name, curve in (("cv_error", self._cv_error), ("valid_error", self._valid_error)):
            if curve is not None and np.isinf(curve).any():
                warn(
                    f"Boosting overflowed at iteration {np.isinf(curve).argmax() + 1:,} for "
                    f"held-out rows, where {name} is infinite. {advice}",
                    ConvergenceWarning,
                )

    @classmethod
    def held_out(
        cls,
        analysis: Analysis,
        training: Training,
        settings: Sequence[GtbOptions],
        test: Predictors,
        rng: RRandom,
        probabilities: bool,
    ) -> list[HeldOut]:
        """Settings that differ only in `n_trees` share a run: a shorter one is its beginning."""
        families: dict[GtbOptions, list[GtbOptions]] = {}
        for setting in settings:
            families.setdefault(replace(setting, n_trees=1), []).append(setting)
        predicted = {}
        for family in families.values():
            fit = cls(analysis, training, max(family, key=lambda each: each.n_trees), rng.copy())
            for setting in family:
                options = GtbPredictOptions(fit._best_within(int(setting.n_trees)))
                predicted[setting] = HeldOut(
                    fit._decide(test, options),
                    fit._probabilities(test, options) if probabilities else None,
                )
        return [predicted[setting] for setting in settings]

    @classmethod
    def default_grid(cls, training: Training, options: GtbOptions) -> dict[str, list[Any]]:
        """Tree counts, which cost one run between them, by depths; small nodes for few rows."""
        grid = {"n_trees": [25, 50, 100, 200, 400], "interaction_depth": [1, 2, 4]}
        smallest_bag = int(options.n_train(len(training) // 2) * options.bag_fraction)
        fewest = max(1, smallest_bag // 2 - 1)  # which half of the rows can still bear
        return grid | ({"n_minobsinnode": [fewest]} if fewest < options.n_minobsinnode else {})

    @property
    def distribution(self) -> str:
        """gbm's name for the loss: "bernoulli" for two classes, or else "multinomial"."""
        return "bernoulli" if len(self._training.classes) == 2 else "multinomial"

    # ---- Iterations ---------------------------------------------------------------------------

    @property
    def n_trees(self) -> int:
        """The number of iterations made: as many as were asked for, unless boosting overflowed."""
        return len(self._train_error)

    @property
    def best_iteration(self) -> int:
        """The number of iterations that predictions use by default, as in ``predict.gbm``.

        It has the least `valid_error` or, with no validation part, the least `cv_error`. With
        neither, nothing shows when to stop, and it is `n_trees`.
        """
        return self._best_within(self.n_trees)

    def _best_within(self, n_trees: int) -> int:
        curve = self._cv_error if self._valid_error is None else self._valid_error
        return min(n_trees, self.n_trees) if curve is None else int(curve[:n_trees].argmin()) + 1

    @property
    def train_error(self) -> pd.Series:
        """The mean log loss of the training rows after each iteration, doubled for two classes."""
        return _curve(self._train_error, "train_error")

    @property
    def valid_error(self) -> pd.Series | None:
        """As `train_error`, for rows held out by `train_fraction`; None if there are none."""
        return _curve(self._valid_error, "valid_error")

    @property
    def cv_error(self) -> pd.Series | None:
        """As `train_error`, for rows held out by `cv_folds`; None without that option."""
        return _curve(self._cv_error, "cv_error")

    @property
    def oobag_improve(self) -> pd.Series | None:
        """How much each iteration cut the mean log loss outside its bag; None with no bagging."""
        return _curve(self._oob_improvement, "oobag_improve")

    def _first(self, n_trees: int | None, default: int) -> Forest:
        if n_trees is not None:
            check_number("n_trees", n_trees, whole=True, at_least=1, at_most=self.n_trees)
        return self._forest.first(default if n_trees is None else int(n_trees))

    # ---- Prediction ---------------------------------------------------------------------------

    def _link(self, rows: Predictors, options: GtbPredictOptions) -> Floats:
        return self._first(options.n_trees, self.best_iteration).link(rows.x)

    def _probabilities(self, rows: Predictors, options: GtbPredictOptions) -> Floats:
        return link_probabilities(self._link(rows, options))

    def _decide(self, rows: Predictors, options: GtbPredictOptions) -> Ints:
        link = self._link(rows, options)
        return link.argmax(axis=1) if link.shape[1] > 1 else (link[:, 0] > 0).astype(np.intp)

    @lazy_on_dask
    def link(self, newdata: Any = None, **options: Any) -> pd.Series | pd.DataFrame:
        """The sum of the trees: the second class's log odds or, beyond two, a column a class."""
        checked = self._predict_options(options)
        values, index = self._for_rows(newdata, lambda rows: self._link(rows, checked))
        table = pd.DataFrame(values, index=index, columns=self._modelled_classes)
        return table if values.shape[1] > 1 else table.iloc[:, 0]

    @property
    def _modelled_classes(self) -> pd.Index:
        """The classes that have trees."""
        return self._training.classes.index[-self._forest.sizes.shape[1] :]

    # ---- What the trees say -------------------------------------------------------------------

    @property
    def relative_influence(self) -> pd.Series:
        """Each variable's percentage of the improvement made by all the trees, largest first."""
        names = self._training.blueprint.columns
        gains = self._forest.influence(len(names))
        shares = pd.Series(100 * gains / (gains.sum() or 1), index=names, name="relative_influence")
        return shares.sort_values(ascending=False, kind="stable")

    def partial_dependence(
        self,
        variables: str | Sequence[str],
        *,
        type: str = "link",
        n_trees: int | None = None,
        continuous_resolution: int = 100,
    ) -> pd.DataFrame:
        """The prediction over a grid of one or two variables, with the others averaged out.

        Parameters
        ----------
        variables : str or a pair of str
            Names as in `relative_influence`.
        type : {"link", "response"}
            "response" turns the averaged link into probabilities.
        n_trees : int, optional
            How many iterations to use; all by default, as in ``plot.gbm``.
        continuous_resolution : int
            The number of points over the range of a numeric variable.

        Returns
        -------
        DataFrame
            Indexed by the grid, on which the first variable varies fastest. It has a column for
            each class or, with two classes, for the second.
        """
        check_choice("type", type, ("link", "response"))
        resolution = continuous_resolution
        check_number(
            "continuous_resolution", resolution, whole=True, at_least=2, at_most=MOST_RESOLUTION
        )
        columns, found = self._positions(variables), column_variables(self._training)
        axes = [grid_axis(found[j], self._training.x[:, j], int(resolution)) for j in columns]
        steps = [step.ravel() for step in np.meshgrid(*(np.arange(len(at)) for at, _ in axes))]
        points = np.column_stack([at[step] for (at, _), step in zip(axes, steps, strict=True)])
        labels = [index[step] for (_, index), step in zip(axes, steps, strict=True)]
        with thread_limit(self._analysis.n_jobs):
            values = self._first(n_trees, self.n_trees).averaged_link(columns, points)
        if type == "response":
            values = link_probabilities(values)[:, -values.shape[1] :]
        index = labels[0] if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)
        return pd.DataFrame(values, index=index, columns=self._modelled_classes)

    def _positions(self, variables: Any) -> Ints:
        names = list(variables) if dimensions(variables) == 1 else [variables]
        found = column_variables(self._training)
        known = {variable.label: j for j, variable in enumerate(found)}
        known |= {str(v.node.value): j for j, v in enumerate(found) if v.node.kind == "name"}
        for name in names:
            check_choice("A variable", name, known)
        positions = [known[name] for name in names]
        if len(positions) not in (1, 2) or len(set(positions)) < len(positions):
            raise DiscrimError(f"Give one variable or two different ones, not {variables!r}.")
        return np.array(positions)

    def tree(self, position: int = 0, label: Any = None) -> pd.DataFrame:
        """One tree, a row a node in the order of ``pretty.gbm.tree``.

        Parameters
        ----------
        position : int
            The iteration, counted from 0.
        label : optional
            Beyond two classes, the class whose tree is wanted; by default the first.

        Returns
        -------
        DataFrame
            `parent` and `rule` say how a node is reached; `variable`, `cut` and `improvement` how
            it is split; `weight` is that of its rows in the bag, and `prediction` what it would
            add to the link.
        """
        check_number("position", position, whole=True, at_least=0, below=self.n_trees)
        classes, k = self._training.classes, 0
        if label is not None:
            k = classes.position(label, "label") - (len(classes) == 2)
        if k < 0:
            raise DiscrimError(
                f"With two classes every tree models {classes.levels[1]!r}. Leave out label."
            )
        return tree_table(self._forest, int(position), k, column_variables(self._training))

    # ---- Output -------------------------------------------------------------------------------

    def _kinds(self) -> Kinds:
        from discrim.methods.pictures.boosting import KINDS

        return KINDS

    def _printed(self) -> str:
        return output.printed(self)

    def _sections(self, full: bool) -> list[Section]:
        return output.sections(self, full)


def _curve(values: Floats | None, name: str) -> pd.Series | None:
    if values is None:
        return None
    return pd.Series(
        values, pd.RangeIndex(1, len(values) + 1, name="n_trees"), name=name, copy=True
    )
