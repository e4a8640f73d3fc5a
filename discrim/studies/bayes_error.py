"""The lowest error rate that any rule can have: that of choosing the most probable population."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from discrim.arrays import Floats
from discrim.runtime.threads import serial_blas
from discrim.studies.populations import Normal, Population, Univariate

# Quantiles that cut a law into slices: even ones, and ever thinner ones into the tails.
_SHARES = np.union1d(np.linspace(0, 1, 401), special.expit(np.linspace(-25, 25, 101)))
_REFINEMENTS = 9
_MOST_CROSSINGS = 200
_MOST_ATOMS = 2**20
_MOST_MASS_UNSEEN = 1e-6
# The trapezoid rule's error is about exp(-pi / step), from the poles at t = +-i / 2.
_STEP = 0.1
_LONGEST_CONTOUR = 1e5
_DRAWS, _DRAWS_AT_ONCE = 1_000_000, 10_000


def bayes_error(populations: Sequence[Population], priors: Floats) -> float:
    """The Bayes error, or NaN if some population's law is not known.

    A continuous population never hits the values of a discrete one, so the best rule never
    confuses the two kinds, and each kind adds its own error.
    """
    measures = np.array([population.measure for population in populations])
    if not all(measures):
        return np.nan
    error = 0.0
    # Far in a tail, scipy's own formulas overflow on their way to 0 or 1.
    with serial_blas, np.errstate(all="ignore"):
        for measure in ("density", "mass"):
            alike = np.flatnonzero(measures == measure).tolist()
            if len(alike) > 1:
                error += _among([populations[at] for at in alike], priors[alike])
    return float(error)


def _among(alike: list[Any], priors: Floats) -> float:
    if all(isinstance(population, Univariate) for population in alike):
        return (_by_sums if alike[0].measure == "mass" else _by_slices)(alike, priors)
    if len(alike) == 2 and all(isinstance(population, Normal) for population in alike):
        return _of_two_normals(alike[0], alike[1], priors)
    if any(isinstance(population, Univariate) for population in alike):
        return np.nan
    return _by_draws(alike, priors)


def _lost(masses: Floats) -> float:
    """From populations x regions: the mass of all but each region's most probable population."""
    return np.sort(masses, axis=0)[:-1].sum()


def _by_slices(laws: Sequence[Univariate], priors: Floats) -> float:
    """Cut the line at every law's quantiles, then ever finer wherever the lead changes hands.

    The distribution functions give each slice's masses exactly, so only the slices that hold a
    crossing of the densities are in error, and those end up with no mass to speak of.
    """
    edges = np.concatenate([law.quantiles(_SHARES) for law in laws])
    edges = np.unique(edges[np.isfinite(edges)])
    for _ in range(_REFINEMENTS):
        below = np.array([law.cdf(edges) for law in laws])
        masses = priors[:, None] * np.diff(below, prepend=0, append=1)
        if not masses.min() > -1e-8:  # a law on the circle, whose cdf goes on beyond 1
            return np.nan
        inner = masses[:, 1:-1]
        changes = np.flatnonzero(np.diff(inner.argmax(axis=0)))
        # Rounding makes equal densities change places all along the line; those go last.
        contrast = np.ptp(inner, axis=0)
        order = np.argsort(contrast[changes] + contrast[changes + 1])
        changes = changes[order[-_MOST_CROSSINGS:]]
        slices = np.union1d(changes, changes + 1)
        edges = np.union1d(edges, np.linspace(edges[slices], edges[slices + 1], 9))
    return _lost(masses)


def _by_sums(laws: Sequence[Univariate], priors: Floats) -> float:
    values = np.unique(np.concatenate([_atoms(law) for law in laws]))
    masses = priors[:, None] * np.array([law.pmf(values) for law in laws])
    unseen = _lost(priors - masses.sum(axis=1))
    return _lost(masses) if unseen < _MOST_MASS_UNSEEN else np.nan


def _atoms(law: Univariate) -> Floats:
    """The values that hold all of a discrete law's mass, or as many as can be summed."""
    if law.listed_values is not None:
        return law.listed_values
    median, reach = law.quantiles(np.array(0.5)), 64
    while True:
        values = median + np.arange(-reach, reach + 1)
        if reach >= _MOST_ATOMS or law.pmf(values).sum() > 1 - 1e-12:
            return values
        reach *= 4


def _of_two_normals(first: Normal, second: Normal, priors: Floats) -> float:
    """In coordinates where the first is standard, and the second has independent variables."""
    axes, spreads, _ = np.linalg.svd(first.whitened(second.root))
    shifts = axes.T @ first.whitened(second.mean - first.mean)
    unequal = np.abs(spreads - 1) > 1e-9
    distance = float(np.linalg.norm(shifts[~unequal]))
    if unequal.any():  # the axes of equal spread act as one
        variances = np.append(spreads[unequal] ** 2, 1)
        return _by_contour(np.append(shifts[unequal], distance), variances, priors)
    if not distance:
        return priors.min()
    lean = np.log(priors[0] / priors[1]) / distance
    return priors @ special.ndtr(-distance / 2 + np.array([-lean, lean]))


def _by_contour(shifts: Floats, variances: Floats, priors: Floats) -> float:
    """The integral of min(a, b), for a and b the normal densities times their priors.

    min(a, b) is sqrt(ab) exp(-|log(a / b)| / 2), and exp(-|u| / 2) has the Fourier transform
    1 / (1/4 + t^2). So the error is the integral over t > 0 of Re C(1/2 + it) / (1/4 + t^2) / pi,
    where C(s), the integral of a^s b^(1 - s), is Chernoff's coefficient and has a closed form.
    """
    total, t = 0.0, _STEP * (np.arange(1000) + 0.5)
    while True:
        s = 0.5 + 1j * t[:, None]
        mixed = s * variances + 1 - s
        logs = s * np.log(variances) - np.log(mixed) - s * (1 - s) * shifts**2 / mixed
        chernoff = np.exp(logs.sum(axis=1) / 2 + np.hstack([s, 1 - s]) @ np.log(priors))
        total += (chernoff.real / (0.25 + t**2)).sum() * _STEP / np.pi
        # |C| only falls, so |C| / t bounds the rest.
        if abs(chernoff[-1]) / t[-1] < 1e-8 or t[-1] > _LONGEST_CONTOUR:
            return max(total, 0.0)
        t = t + _STEP * len(t)


def _by_draws(populations: Sequence[Population], priors: Floats) -> float:
    """Average the chance that the best rule is wrong. Its standard error is below 0.0005."""
    rng, error = np.random.default_rng(0), 0.0
    for population, prior in zip(populations, priors, strict=True):
        batches = int(np.ceil(prior * _DRAWS / _DRAWS_AT_ONCE))
        for _ in range(batches):
            x = population.draw(rng, _DRAWS_AT_ONCE)
            logs = np.log(priors)[:, None] + [each.log_density(x) for each in populations]
            error += prior * _lost(special.softmax(logs, axis=0)) / (batches * len(x))
    return error
