"""Pictures on the discriminant axes: an LDA's own, or the canonical ones of any other fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from discrim.arrays import Floats, Ints, Mask, dimensions
from discrim.errors import DiscrimError
from discrim.methods.base import Fit
from discrim.methods.pictures.variables import Cases
from discrim.options import check_choice, check_number
from discrim.plots import grids, groups, rows
from discrim.plots.kinds import Kinds
from discrim.plots.points import Cloud
from discrim.solvers import densities
from discrim.solvers.lda import Axes

if TYPE_CHECKING:
    from discrim.methods.lda import LdaFit

_ARROWS = 12
_MOST_FUNCTIONS_IN_A_TABLE = 10


@dataclass(frozen=True, eq=False)
class View:
    """Axes in the `used` columns of LDA's design. `means` has a row for each class in `codes`.

    `decide` turns log densities into classes, if the fit classifies on these axes.
    """

    fit: Fit
    axes: Axes
    used: Mask
    centre: Floats
    means: Floats
    codes: Ints
    decide: Callable[[Floats], Ints] | None = None

    @property
    def names(self) -> list[str]:
        """LD1, LD2 and so on."""
        if not len(self.axes.svd):
            raise DiscrimError("The classes have the same means, so there is no axis to draw.")
        return [f"LD{at + 1}" for at in range(len(self.axes.svd))]

    def positions(self, functions: Any, count: int) -> list[int]:
        """Where the functions named stand; by default the first `count`."""
        if functions is None:
            return list(range(len(self.names)))[:count]
        names = list(functions) if dimensions(functions) == 1 else [functions]
        for name in names:
            check_choice("A function", name, self.names)
        if not len(set(names)) == len(names) == count:
            wanted = "one name, such as 'LD2'" if count == 1 else "two, such as ('LD1', 'LD3')"
            raise DiscrimError(f"Of the functions this picture takes {wanted}, not {functions!r}.")
        return [self.names.index(name) for name in names]

    def scaling(self, at: list[int]) -> Floats:
        """The coefficients of some axes, with a row for every column of the design."""
        scaling = np.zeros((len(self.used), len(at)))
        scaling[self.used] = self.axes.scaling[:, at]
        return scaling

    def centroids(self, at: list[int]) -> pd.DataFrame:
        """The class means on the axes `at`."""
        return pd.DataFrame((self.means - self.centre) @ self.axes.scaling[:, at], self.codes)

    def cloud(self, at: list[int], newdata: Any = None) -> tuple[Cloud, Floats]:
        """The scores of the complete rows, and how many cases each stands for."""
        cases, linear = Cases.of(self.fit, newdata), self.fit._linear_training()
        if newdata is None:
            x, given = linear.x, linear.rows
        else:
            predictors, usable = linear.blueprint.predictors(cases.table)
            x, given = predictors.x, np.flatnonzero(usable)
        scores = np.full((len(cases.table), len(at)), np.nan)
        scores[given] = x @ self.scaling(at) - self.centre @ self.axes.scaling[:, at]
        scores = scores[cases.rows]
        known = ~np.isnan(scores[:, 0])
        if not known.any():
            raise DiscrimError("No row is complete, so none has a score.")
        shares = self.axes.svd**2 / np.sum(self.axes.svd**2)
        names = [self.names[i] + f" ({shares[i]:.1%})" * (len(shares) > 1) for i in at]
        table = pd.DataFrame(scores[known], columns=names)
        return Cloud(table, cases.codes[known], cases.classes), cases.counts[known]

    @property
    def note(self) -> str:
        """A caution for methods that do not classify by these axes."""
        return (
            "" if self.decide else "Canonical axes, which describe the groups and not this model."
        )


def lda_view(fit: LdaFit) -> View:
    """The axes of ``fit.scores()``, which follow the prior."""

    def decide(log_densities: Floats) -> Ints:
        return densities.decisions(densities.posteriors(log_densities, fit._prior), fit._costs)

    used = np.ones(fit._training.x.shape[1], bool) if fit._kept is None else fit._kept
    return View(fit, fit._axes, used, fit._centre, fit._means, np.arange(len(fit._means)), decide)


def canonical_view(fit: Fit) -> View:
    """The axes of ``fit.canonical``."""
    canonical = fit.canonical
    scatter, codes = canonical._scatter, fit._training.classes.index.get_indexer(canonical._classes)
    return View(fit, canonical._axes, canonical._varying, scatter.grand_mean, scatter.means, codes)


def kinds(view_of: Callable[[Any], View]) -> Kinds:
    """The pictures on the axes that `view_of` finds for a fit."""
    pictures: Kinds = {"scores": _scores, "biplot": _biplot, "histogram": _histogram}
    bound = {name: partial(picture, view_of) for name, picture in pictures.items()}
    return {**bound, "structure": _structure}


def _scores(
    view_of: Callable[[Fit], View],
    fit: Fit,
    ax: Any,
    *,
    functions: Any = None,
    ellipse: str | None = "data",
    level: float = 0.95,
    newdata: Any = None,
) -> Any:
    """The rows, centroids and ellipses on two axes; or histograms, if there is only one."""
    view = view_of(fit)
    at = view.positions(functions, 2)
    if len(at) == 1:
        return _histogram(view_of, fit, ax, newdata=newdata)
    cloud, counts = view.cloud(at)
    outlines, note = _ellipses(cloud, counts, view.centroids(at), ellipse, level)
    if newdata is not None:
        cloud, note = view.cloud(at, newdata)[0], f"{note} The points are new rows."
    return groups.scores(ax, cloud, view.centroids(at), outlines, f"{note} {view.note}".strip())


def _biplot(
    view_of: Callable[[Fit], View], fit: Fit, ax: Any, *, functions: Any = None, top: int = _ARROWS
) -> Any:
    """The scores, with each variable's correlations with them as an arrow."""
    view = view_of(fit)
    at = view.positions(functions, 2)
    if len(at) == 1:
        raise DiscrimError("A biplot needs two axes, and there is one. Use kind='structure'.")
    canonical = fit.canonical
    arrows = canonical._structure(view.scaling(at)[canonical._varying], "total")
    order, cut = rows.leading(np.square(arrows).sum(axis=1), top, "longest")
    note = " ".join(filter(None, [view.note, "Arrows are total correlations with the axes.", cut]))
    return groups.scores(ax, view.cloud(at)[0], view.centroids(at), {}, note, arrows.iloc[order])


def _histogram(
    view_of: Callable[[Fit], View],
    fit: Fit,
    ax: Any,
    *,
    function: str | None = None,
    bins: int | None = None,
    newdata: Any = None,
) -> Any:
    """Each class's scores on one axis, with the points at which the decision changes."""
    view = view_of(fit)
    at = view.positions(function, 1)
    cloud, counts = view.cloud(at, newdata)
    scores, k = cloud.table.iloc[:, 0], len(cloud.classes)
    bins = int(np.clip(2 * np.sqrt(len(scores)), 12, 80)) if bins is None else bins
    check_number("bins", bins, whole=True, at_least=1, at_most=1000)
    edges = np.histogram_bin_edges(scores, int(bins))
    cells = np.histogram2d(cloud.codes, scores, [np.arange(k + 1), edges], weights=counts)[0]
    table = pd.DataFrame(
        cells, cloud.classes, pd.IntervalIndex.from_breaks(edges, name=scores.name)
    )
    shares = table.div(table.sum(axis=1), axis=0).fillna(0)
    cuts, note = _cut_offs(view, at, edges[0], edges[-1]), view.note
    if len(cuts) and len(view.names) > 1:
        note = f"The cut-offs are those of a rule that uses {view.names[at[0]]} alone."
    return groups.histograms(ax, shares, cuts, note)


def _structure(fit: Fit, ax: Any, *, top: int = rows.TOP) -> Any:
    """The structure matrix, with the variables grouped by the function they follow most."""
    table = fit.structure_matrix.iloc[:, :_MOST_FUNCTIONS_IN_A_TABLE]
    if table.empty:
        raise DiscrimError("The classes have the same means, so there is no axis to draw.")
    order, cut = rows.leading(table.abs().max(axis=1), top, "strongest")
    table = table.iloc[order]
    table = table.iloc[np.argsort(table.abs().fillna(0).to_numpy().argmax(axis=1), kind="stable")]
    table = table.rename_axis(columns="Canonical function")
    texts, scale = table.map("{:z.2f}".format), "Pooled within-group correlation"
    return grids.shaded_table(
        ax, "Structure matrix", table, texts, scale, limits=(-1, 1), colours="RdBu_r", note=cut
    )


def _ellipses(
    cloud: Cloud, counts: Floats, centroids: pd.DataFrame, kind: str | None, level: float
) -> tuple[dict[int, Floats], str]:
    """From each class's own covariance: normal contours, or Hotelling's regions for the mean."""
    check_number("level", level, above=0, below=1)
    if kind is None:
        return {}, ""
    check_choice("ellipse", kind, ("data", "mean"))
    angles = np.linspace(0, 2 * np.pi, 121)
    circle, outlines = np.column_stack([np.cos(angles), np.sin(angles)]), {}
    for code, centre in zip(centroids.index, centroids.to_numpy(), strict=True):
        own = cloud.codes == code
        n = counts[own].sum()
        if n < 3 or own.sum() < 3:
            continue
        scatter = n * np.cov(cloud.table.to_numpy()[own].T, aweights=counts[own], ddof=0)
        variances, directions = np.linalg.eigh(scatter / (n - 1))
        square = special.chdtri(2, 1 - level)
        if kind == "mean":
            square = 2 * (n - 1) / (n * (n - 2)) * special.fdtri(2, n - 2, level)
        outlines[code] = centre + circle * np.sqrt(square * variances.clip(0)) @ directions.T
    meaning = "of a normal class" if kind == "data" else "confidence regions for the centroids"
    return outlines, f"Ellipses {'hold' if kind == 'data' else 'are'} {100 * level:g}% {meaning}."


def _cut_offs(view: View, at: list[int], low: float, high: float) -> Floats:
    """Where the decision changes along an axis, in or near the data: a scan, then bisection."""
    if (decide := view.decide) is None:
        return np.empty(0)
    centres = view.centroids(at).to_numpy()

    def chosen(scores: Floats) -> Ints:
        return decide(-np.square(scores - centres) / 2)

    scan = np.linspace(2 * low - high, 2 * high - low, 6001)
    changes = np.flatnonzero(np.diff(chosen(scan)))
    left, right = scan[changes], scan[changes + 1]
    for _ in range(50 * bool(len(changes))):
        middle = (left + right) / 2
        same = chosen(middle) == chosen(left)
        left, right = np.where(same, middle, left), np.where(same, right, middle)
    return left if len(view.names) == 1 else left[(left > low) & (left < high)]
