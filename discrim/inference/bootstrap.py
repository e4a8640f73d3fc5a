"""Bootstrap intervals for the canonical coefficients and the structure matrix.

A resample is a count for each row, so nothing is copied. The rows are sphered once. A resample's
within-group scatter is then close to the identity and safe to form by squaring, and whole batches
go through each matrix routine in one call.

An axis has no sign of its own, and two with close eigenvalues can trade places. So the axes of a
resample are matched to those of the data, by the within-group correlation of their scores. They
are never rotated: that would hide real uncertainty.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from discrim.arrays import Floats
from discrim.errors import DiscrimError, warn
from discrim.options import check_number
from discrim.plots.kinds import Kinds, Plottable
from discrim.random import RRandom
from discrim.random.seeds import read_seed, stream
from discrim.report.summary import Section, Summary
from discrim.runtime.jobs import in_jobs
from discrim.solvers.blocks import Rows
from discrim.solvers.lda import TOLERANCE

if TYPE_CHECKING:
    from discrim.inference.canonical import Canonical

_CELLS_A_BATCH = 1 << 19
_MOST_RESAMPLES_A_BATCH = 100
_MOST_NUMBERS_KEPT = 100_000_000
_TITLES = {
    "coefficients": "Raw canonical coefficients",
    "standardized_coefficients": "Standardized canonical coefficients",
    "structure": "Structure matrix (pooled within-group correlations)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Plottable):
    """Tables with a row a function and variable: `estimate`, `std_error`, `lower` and `upper`.

    Of the `n` resamples, `n_singular` had a singular covariance matrix and were left out.
    """

    _tables: dict[str, pd.DataFrame]
    n: int
    n_singular: int
    level: float
    seed: int | RRandom

    @property
    def coefficients(self) -> pd.DataFrame:
        """Intervals for the raw coefficients."""
        return self._tables["coefficients"].copy()

    @property
    def standardized_coefficients(self) -> pd.DataFrame:
        """Intervals for the standardized coefficients."""
        return self._tables["standardized_coefficients"].copy()

    @property
    def structure(self) -> pd.DataFrame:
        """Intervals for the pooled within-group correlations, or loadings."""
        return self._tables["structure"].copy()

    def summary(self) -> Summary:
        """The three tables as a report."""
        left_out = f" ({self.n_singular:,} singular ones left out)" if self.n_singular else ""
        heading = [
            f"{100 * self.level:g}% percentile intervals from {self.n:,} resamples within "
            f"groups{left_out}; seed {self.seed}"
        ]
        sections = [Section(key, title, self._tables[key]) for key, title in _TITLES.items()]
        return Summary("Bootstrap of the canonical functions", heading, sections, self._figures)

    def _kinds(self) -> Kinds:
        from discrim.inference.pictures import BOOTSTRAP

        return BOOTSTRAP

    def __repr__(self) -> str:
        return repr(self.summary())


def bootstrap_axes(
    canonical: Canonical, n: int, level: float, seed: int | RRandom | None, n_jobs: int | None
) -> Bootstrap:
    """See `Canonical.bootstrap`."""
    estimates = [canonical.coefficients, canonical.standardized_coefficients, canonical.structure()]
    most = _MOST_NUMBERS_KEPT // max(3 * estimates[0].size, 1)
    check_number("n", n, whole=True, at_least=2, at_most=most)
    check_number("level", level, above=0, below=1)
    n, kept_seed = int(n), read_seed(seed)
    resampler = Resampler.of(canonical)
    sizes = np.diff([*range(0, n, resampler.batch_size), n]).tolist()
    rng = seed if isinstance(seed, RRandom) else stream(kept_seed)
    entropy = (rng.runif(4) * 2**32).astype(np.uint32)
    batches = list(zip(sizes, np.random.SeedSequence(entropy).spawn(len(sizes)), strict=True))
    outcomes = in_jobs(resampler.batch, batches, "Bootstrap", n_jobs)
    draws = np.concatenate([draws for draws, _ in outcomes], axis=1)
    n_singular = n - draws.shape[1]
    _report_singular(n_singular, n)
    tables = (_intervals(*pair, level) for pair in zip(estimates, draws, strict=True))
    return Bootstrap(dict(zip(_TITLES, tables, strict=True)), n, n_singular, level, kept_seed)


@dataclass(frozen=True, eq=False)
class Resampler:
    """Each group's sphered residuals and weights, and the maps between there and the variables.

    Residuals are ``sphered @ unsphering``; `axes` are the data's own, in the sphered space.
    """

    residuals: list[Floats]
    weights: list[Floats]
    means: Floats
    axes: Floats
    sphering: Floats
    unsphering: Floats

    @classmethod
    def of(cls, canonical: Canonical) -> Resampler:
        source, scatter, sphering = canonical._source, canonical._scatter, canonical._sphering
        means = canonical._sphered_means
        if not isinstance(source, Rows):
            raise DiscrimError("The bootstrap needs the rows in memory. Fit a sample of them.")
        if not canonical._axes.scaling.size:
            raise DiscrimError("The groups have the same means, so there is no axis to resample.")
        all_weights = np.ones(len(source)) if source.weights is None else source.weights
        residuals, weights = [], []
        for code, mean in zip(np.flatnonzero(canonical._present), scatter.means, strict=True):
            rows = (source.y == code) & (all_weights > 0)
            residuals.append((source.x[np.ix_(rows, canonical._varying)] - mean) @ sphering)
            weights.append(all_weights[rows])
        unsphering = (scatter.root @ sphering).T @ scatter.root / canonical._df("within")
        axes = unsphering @ canonical._axes.scaling
        return cls(residuals, weights, means, axes, sphering, unsphering)

    @property
    def batch_size(self) -> int:
        """How many resamples are worked on at once. It depends on the data's shape alone."""
        cells = sum(group.size for group in self.residuals) + self.unsphering.size
        return int(np.clip(_CELLS_A_BATCH // cells, 1, _MOST_RESAMPLES_A_BATCH))

    def batch(self, task: tuple[int, np.random.SeedSequence]) -> Floats:
        """Draw and analyse this many resamples from this seed."""
        size, generator = task[0], np.random.default_rng(task[1])
        counts = []
        for weights in self.weights:
            total = weights.sum()
            cases = max(1, round(total))
            counts.append(generator.multinomial(cases, weights / total, size) * (total / cases))
        return self.analysed(counts)

    def analysed(self, counts: list[Floats]) -> Floats:
        """Three tables x resamples x variables x functions, from each group's resamples x rows."""
        within, between_root = self._scatters(counts)
        variances, directions = np.linalg.eigh(within)
        regular = variances[:, 0] > TOLERANCE**2
        within, between_root = within[regular], between_root[regular]
        whitening = directions[regular] / np.sqrt(variances[regular])[:, None, :]
        rotation = np.linalg.svd(between_root @ whitening, full_matrices=False)[2]
        axes = self._aligned(whitening @ rotation[:, : self.axes.shape[1]].mT)
        covariances = within @ self.unsphering
        spreads = np.sqrt((self.unsphering * covariances).sum(axis=1))[:, :, None]
        raw = self.sphering @ axes
        return np.stack([raw, raw * spreads, covariances.mT @ axes / spreads])

    def _scatters(self, counts: list[Floats]) -> tuple[Floats, Floats]:
        """Each resample's within-group covariance, and a root of its between-group scatter."""
        sizes = np.array([weights.sum() for weights in self.weights])
        resamples, rank = len(counts[0]), self.means.shape[1]
        within = np.zeros((resamples, rank, rank))
        shifts = np.empty((resamples, len(sizes), rank))
        step = max(_CELLS_A_BATCH // (resamples * rank), rank)
        for group, (residuals, count) in enumerate(zip(self.residuals, counts, strict=True)):
            shifts[:, group] = count @ residuals / sizes[group]
            for start in range(0, len(residuals), step):
                block = residuals[start : start + step]
                within += (block.T * count[:, None, start : start + step]) @ block
        within -= (shifts.mT * sizes) @ shifts
        means = self.means + shifts
        means -= (sizes / sizes.sum() @ means)[:, None]
        return within / (sizes.sum() - len(sizes)), np.sqrt(sizes)[:, None] * means

    def _aligned(self, axes: Floats) -> Floats:
        from scipy.optimize import linear_sum_assignment

        agreements = self.axes.T @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))
        for found, agreement in zip(axes, agreements, strict=True):
            ours, theirs = linear_sum_assignment(np.abs(agreement), maximize=True)
            found[:] = found[:, theirs] * np.copysign(1, agreement[ours, theirs])
        return axes


def _report_singular(n_singular: int, n: int) -> None:
    problem = f"{n_singular:,} of {n:,} resamples had a singular covariance matrix"
    remedy = "Use fewer variables, or merge the rare levels of factors."
    if 2 * n_singular >= n:
        raise DiscrimError(f"{problem}. {remedy}")
    if n_singular:
        warn(f"{problem} and were left out, so the intervals may be too narrow. {remedy}")


def _intervals(estimate: pd.DataFrame, draws: Floats, level: float) -> pd.DataFrame:
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    columns = {
        "estimate": estimate.to_numpy(),
        "std_error": draws.std(axis=0, ddof=1),
        "lower": lower,
        "upper": upper,
    }
    rows = pd.MultiIndex.from_product(estimate.axes[::-1], names=["function", "variable"])
    return pd.DataFrame({name: values.T.ravel() for name, values in columns.items()}, rows)
