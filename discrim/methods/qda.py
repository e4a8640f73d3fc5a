"""Quadratic discriminant analysis, with the numbers of `MASS::qda`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, listed, warn
from discrim.methods.classical import ClassicalFit, ClassicalOptions
from discrim.methods.degeneracy import columns_are
from discrim.random import RRandom
from discrim.report.summary import Section
from discrim.solvers.blocks import Rows
from discrim.solvers.densities import Ellipsoids
from discrim.solvers.lda import Sphering, sphere_any_way
from discrim.solvers.leave_one_out import quadratic_log_densities
from discrim.solvers.scatter import Scatter

_WAY_OUT = "or use method='rda' or method='lda'"


@dataclass(frozen=True)
class QdaOptions(ClassicalOptions):
    """A class that is singular to within `tol` is refused, so it is as small as R's test."""

    tol: float = 1e-7


class QdaFit(ClassicalFit):
    """Normal classes, each with its own covariance: the result of ``method="qda"``.

    Its options are `prior`, `costs`, `tol`, `estimator` and `nu`. Predictions take `prior`.

    Examples
    --------
    >>> import discrim
    >>> fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"), method="qda")
    >>> fit.error_rates().round(4).to_dict()
    {'resubstitution': 0.02, 'leave_one_out': 0.0267}
    """

    method = "qda"
    title = "Quadratic discriminant analysis"
    Options = QdaOptions

    def _learn(self, rng: RRandom) -> None:
        self._gather(by_group=True)
        self._leave_out_flat()
        assert self._groups is not None
        if self._in_resampling:
            self._leave_out_rare_levels(self._groups)
        self._check_sizes()
        groups = [self._model_scatter(group) for group in self._groups]
        matrices = self._spherings(groups)
        if self._options.robust and self._variables:
            groups = self._robust_groups(groups, rng)
            matrices = self._spherings(groups)
        self._means = np.concatenate([group.means for group in groups])
        self._ellipsoids = Ellipsoids.of(self._means, matrices)

    def _check_sizes(self) -> None:
        p = len(self._variables)
        small = (self._scatter.counts <= 1) | (self._scatter.counts <= p)
        if small.any():
            raise DiscrimError(
                f"QDA needs more cases in each class than it has columns ({max(p, 1):,}), but "
                f"there are too few in {listed(np.array(self._training.classes.levels)[small])}. "
                f"Merge classes, drop predictors, {_WAY_OUT}."
            )

    def _leave_out_rare_levels(self, groups: list[Scatter]) -> None:
        """A sample may hold no row of some level in some class, though the whole data does."""
        blueprint = self._training.blueprint
        of_factor = np.zeros(len(blueprint.columns), dtype=bool)
        for term in blueprint.terms:
            of_factor[term.columns] = any(blueprint.variables[v].levels for v in term.variables)
        if not of_factor.any():
            return
        kept = np.ones_like(of_factor) if self._kept is None else self._kept.copy()
        before = kept.copy()
        for group in (group for group in groups if group.n > 1):
            while kept.any():
                at_fault = np.flatnonzero(kept)[self._sphering(group.columns(kept)).collinear]
                if not of_factor[at_fault].any():
                    break
                kept[at_fault[of_factor[at_fault]][-1]] = False
        if (lost := before & ~kept).any():
            self._kept = kept
            warn(
                f"{columns_are(blueprint.columns, lost)} constant or collinear within a class of "
                "a training sample, and left out of that fit."
            )

    def _sphering(self, group: Scatter) -> Sphering:
        constant = group.squares == 0
        if constant.any():
            return Sphering(np.empty((len(constant), 0)), constant)
        return sphere_any_way(group, group.n - self._options.unbiased, self._options.tol)

    def _spherings(self, groups: list[Scatter]) -> list[Floats]:
        matrices = []
        for level, group in zip(self._training.classes.levels, groups, strict=True):
            matrix, at_fault = self._sphering(group)
            if at_fault.any():
                fault = "collinear" if group.squares.all() else "constant"
                raise DiscrimError(
                    f"{columns_are(self._variables, at_fault)} {fault} within class {level!r}, so "
                    f"its covariance is singular. Drop a predictor, {_WAY_OUT}."
                )
            matrices.append(matrix)
        return matrices

    def _robust_groups(self, groups: list[Scatter], rng: RRandom) -> list[Scatter]:
        source, estimates = self._training.source, []
        self._inliers = np.ones(len(source), dtype=bool)
        for code, plain in enumerate(groups):
            members = np.flatnonzero(source.y == code)
            rows = replace(source[members], y=np.zeros_like(members))
            estimate, inliers = self._robust(rows, plain, rng)
            estimates.append(estimate)
            if inliers is not None:
                self._inliers[members] = inliers
        return estimates

    def _log_densities(self, options: Any) -> Callable[[Floats], Floats]:
        return self._ellipsoids.log_densities

    def _distances(self, options: Any) -> tuple[Callable[[Floats], Floats], int]:
        return self._ellipsoids.distances, self._means.shape[1]

    def _left_out_densities(self) -> Callable[[Rows], Floats]:
        return partial(
            quadratic_log_densities,
            ellipsoids=self._ellipsoids,
            counts=self._scatter.counts,
            unbiased=self._options.unbiased,
        )

    @property
    def log_determinants(self) -> pd.Series:
        """The log determinant of each class's covariance: MASS's `ldet`."""
        values, index = self._ellipsoids.log_determinants, self._training.classes.index
        return pd.Series(values, index, name="log_determinant", copy=True)

    def _rule_sections(self, full: bool) -> list[Section]:
        return self.canonical.sections(full)
