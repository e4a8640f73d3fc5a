"""The fitted support vector machine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.formula.blueprint import Coding, Predictors
from discrim.methods.analysis import Analysis, Traits
from discrim.methods.base import Fit, HeldOut
from discrim.methods.lazy import lazy_on_dask
from discrim.methods.svm import output
from discrim.methods.svm.columns import learn_columns
from discrim.methods.svm.options import SvmOptions, default_grid, make_plan
from discrim.methods.training import Training
from discrim.options import check_flag
from discrim.plots.kinds import Kinds
from discrim.random import RRandom
from discrim.report.summary import Section
from discrim.runtime.threads import thread_limit
from discrim.solvers.svm.folds import calibration_draws, cross_hits, cross_splits
from discrim.solvers.svm.machines import REST, train
from discrim.solvers.svm.probabilities import calibrate, class_probabilities


class SvmFit(Fit):
    """A support vector classifier with the support vectors and coefficients of ``e1071::svm``.

    Made by ``discriminate(formula, data, method="svm", **options)``.

    Parameters
    ----------
    kernel : {"radial", "linear", "polynomial", "sigmoid", "laplace", "anova"}
        The last two are kernlab's, with `gamma` for its ``sigma``.
    cost : float, default 1
        The penalty on a row that is inside the margin.
    gamma : float, optional
        By default 1 over the number of columns.
    degree : int, optional
        By default 3 for the polynomial kernel and 1 for the ANOVA kernel.
    coef0 : float, default 0
        The constant in the polynomial and sigmoid kernels.
    scale : bool, or one for each term, default True
        Whether to standardise. The main effects of factors never are.
    class_weights : dict, sequence or "inverse", optional
        What the cost of each class is multiplied by.
    probability : bool, default False
        Whether to calibrate probabilities at once, rather than when first asked for.
    cross : int, default 0
        Folds for e1071's own cross-validation.
    multiclass : {"ovo", "ovr"}
        A machine for each pair of classes, or for each class against the rest.
    tolerance : float, default 0.001
        How far from the optimum the solver may stop.
    shrinking : bool, default True
        Whether the solver sets idle rows aside.
    cache_size : float, default 256
        The most megabytes of kernel values to keep. Results do not depend on it.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"), method="svm")
    >>> fit.n_support.to_dict()
    {'setosa': 8, 'versicolor': 22, 'virginica': 21}
    """

    method = "svm"
    title = "Support vector machine"
    traits = Traits(Coding(intercept="none", keeps_unused_levels=True), weights="refused")
    Options = SvmOptions

    def _learn(self, rng: RRandom) -> None:
        training, options = self._training, self._options
        _check_cross(options, len(training))
        self._columns = learn_columns(training, options.scale)
        self._plan = make_plan(training, len(self._columns), [options])[0]
        x, codes = self._columns.of(training.x), training.codes
        self._machines = train(x, codes, self._plan)
        self._stream = rng.copy()
        if options.probability:
            self._sigmoids = calibrate(x, codes, self._plan, rng)[0]
        if options.cross:
            splits = _cross_splits(codes, options, rng)
            self._cross_sizes = np.array([len(test) for _, test in splits])
            self._cross_hits = cross_hits(x, codes, self._plan, splits)

    @cached_property
    def _sigmoids(self) -> Floats:
        x = self._columns.of(self._training.x)
        with thread_limit(self._analysis.n_jobs):
            return calibrate(x, self._training.codes, self._plan, self._stream.copy())[0]

    def _decide(self, rows: Predictors, options: Any) -> Ints:
        return self._machines.predict(self._columns.of(rows.x))[0]

    def _probabilities(self, rows: Predictors, options: Any) -> Floats:
        return class_probabilities(self._machines, self._sigmoids, self._columns.of(rows.x))

    def _kinds(self) -> Kinds:
        from discrim.methods.pictures import SVM

        return SVM

    def _printed(self) -> str:
        return output.printed(self)

    def _sections(self, full: bool) -> list[Section]:
        return output.sections(self, full)

    # ---- Resampling ---------------------------------------------------------------------------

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
        """What separate fits would predict, with the scaling and the kernel rows shared."""
        alike = defaultdict(list)
        for at, options in enumerate(settings):
            alike[options.scale, options.multiclass].append(at)
        held = {}
        for (scale, _), positions in alike.items():
            columns = learn_columns(training, scale)
            x, new = columns.of(training.x), columns.of(test.x)
            plan, order = make_plan(training, len(columns), [settings[at] for at in positions])
            machines = train(x, training.codes, plan)
            shares: list[Floats | None] = [None] * len(order)
            if probabilities:
                sigmoids = enumerate(calibrate(x, training.codes, plan, rng.copy()))
                shares = [class_probabilities(machines.only(s), ab, new) for s, ab in sigmoids]
            for at, codes, share in zip(order, machines.predict(new), shares, strict=True):
                held[positions[at]] = HeldOut(codes, share)
        return [held[at] for at in range(len(settings))]

    @classmethod
    def default_grid(cls, training: Training, options: Any) -> dict[str, list[Any]]:
        """Costs, and the kernel's own parameters around the spread of the columns."""
        x = learn_columns(training, options.scale).of(training.x)
        return default_grid(options.kernel, x.var(axis=0, ddof=1))

    @classmethod
    def skip_draws(cls, codes: Ints, options: Any, rng: RRandom) -> None:
        """Spend the uniforms of `probability` and `cross`."""
        if options.probability:
            rng.runif(calibration_draws(codes, options.against_rest))
        if options.cross:
            _cross_splits(codes, options, rng)

    # ---- The model ----------------------------------------------------------------------------

    @property
    def kernel(self) -> str:
        """The kernel's name."""
        return self._options.kernel

    @property
    def parameters(self) -> dict[str, Any]:
        """The cost, and those of `degree`, `gamma` and `coef0` that the kernel uses."""
        return {"cost": self._options.cost, **self._options.kernel_parameters(len(self._columns))}

    @property
    def support(self) -> Ints:
        """The support vectors' positions among the rows used: R's ``index``, less 1."""
        return self._machines.support.copy()

    @property
    def n_support(self) -> pd.Series:
        """The support vectors of each class, in order of first appearance like R's ``nSV``."""
        labels = self._machines.labels
        counts = np.bincount(self._machines.expansion.groups, minlength=len(labels))
        return pd.Series(counts, index=self._training.classes.index[labels], name="n_support")

    @property
    def support_vectors(self) -> pd.DataFrame:
        """The support vectors, scaled: R's ``SV``."""
        vectors = self._machines.expansion.vectors
        return pd.DataFrame(vectors, self._index[self.support], self._column_names, copy=True)

    @property
    def dual_coefficients(self) -> pd.DataFrame:
        """y alpha for each support vector: R's ``coefs``.

        A row has a column for each of the other classes, in order of first appearance; with
        ``multiclass="ovr"``, for each machine.
        """
        names = self._machine_names if self._machines.contests.against_rest else None
        coefficients = self._machines.expansion.coefficients[0]
        return pd.DataFrame(coefficients, self._index[self.support], names, copy=True)

    @property
    def rho(self) -> pd.Series:
        """What is subtracted from each machine's sum of kernels."""
        rho = self._machines.expansion.rho[0]
        return pd.Series(rho, self._machine_names, name="rho", copy=True)

    @property
    def scaling(self) -> pd.DataFrame:
        """The `center` and `scale` of the columns that are scaled: R's ``x.scale``."""
        columns = self._columns
        table = {"center": columns.center, "scale": columns.spread}
        return pd.DataFrame(table, self._column_names)[columns.scaled]

    @property
    def sigmoids(self) -> pd.DataFrame:
        """Each machine's `A` and `B` in 1 / (1 + exp(A f + B)): R's ``probA`` and ``probB``."""
        return pd.DataFrame(self._sigmoids, self._machine_names, ["A", "B"], copy=True)

    @property
    def accuracies(self) -> Floats:
        """The percentage correct in each fold of `cross`."""
        self._need_cross("accuracies")
        return 100.0 * self._cross_hits / self._cross_sizes

    @property
    def total_accuracy(self) -> float:
        """The percentage correct over all the folds of `cross`: R's ``tot.accuracy``."""
        self._need_cross("total_accuracy")
        return float(100.0 * self._cross_hits.sum() / self.nobs)

    def linear_weights(self, scaled: bool = False) -> pd.DataFrame:
        """The intercept and weights of each machine's decision function, for a linear kernel.

        Parameters
        ----------
        scaled : bool
            By default the weights apply to the data in their own units. True gives those of the
            scaled columns, as R's ``coef`` does.
        """
        check_flag("scaled", scaled)
        if self.kernel != "linear":
            raise DiscrimError(
                f"Only a linear kernel has weights, and this one is {self.kernel}. "
                "Use update(kernel='linear')."
            )
        weights, intercepts = self._machines.normals, -self._machines.expansion.rho[0]
        if not scaled:
            weights = weights / self._columns.spread
            intercepts = intercepts - weights @ self._columns.center
        names = ["(Intercept)", *self._column_names]
        return pd.DataFrame(np.vstack([intercepts, weights.T]), names, self._machine_names)

    @lazy_on_dask
    def decision_function(self, newdata: Any = None) -> pd.DataFrame:
        """A column a machine. In the column ``a/b``, a positive value is a vote for ``a``."""

        def values(rows: Predictors) -> Floats:
            return self._machines.from_values(self._columns.of(rows.x), lambda block: block[0]).T

        return pd.DataFrame(*self._for_rows(newdata, values), columns=self._machine_names)

    @property
    def _column_names(self) -> list[str]:
        return list(compress(self._training.blueprint.columns, self._columns.kept))

    @property
    def _machine_names(self) -> list[str]:
        levels = self._training.classes.levels
        names = {REST: "rest", **{rank: levels[c] for rank, c in enumerate(self._machines.labels)}}
        return [f"{names[a]}/{names[b]}" for a, b in self._machines.contests.sides.tolist()]

    def _need_cross(self, name: str) -> None:
        if not self._options.cross:
            raise DiscrimError(f"This fit has no {name}. Use update(cross=10), or cross_validate.")


def _check_cross(options: SvmOptions, n: int) -> None:
    if options.cross > n:
        raise DiscrimError(f"cross cannot be {options.cross}: there are only {n} rows.")


def _cross_splits(codes: Ints, options: SvmOptions, rng: RRandom) -> list[tuple[Ints, Ints]]:
    return cross_splits(codes, int(options.cross), options.probability, options.against_rest, rng)
