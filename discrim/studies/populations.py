"""Whatever a user gives as a population, as something that draws rows and may know its density."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from scipy import linalg, stats

from discrim.arrays import Floats
from discrim.errors import DiscrimError, described
from discrim.runtime.threads import serial_blas

_TRIAL_ROWS = 12
_FROZEN_NORMAL = type(stats.multivariate_normal())
_FROZEN_T = type(stats.multivariate_t())
_KINDS = (
    "Give a scipy distribution with its parameters, such as norm(0, 1), or a function "
    "(rng, n) that returns n rows."
)
_UNFROZEN = f"It lacks its parameters. {_KINDS}"


class Population(ABC):
    """`measure` is "density" or "mass", or None where the law is not known."""

    n_variables: int
    measure: str | None

    @abstractmethod
    def _rows(self, rng: Generator, n: int) -> Any:
        """n rows, unchecked."""

    def draw(self, rng: Generator, n: int) -> Floats:
        """n rows of `n_variables` finite numbers."""
        rows = _as_rows(self._rows(rng, n), n)
        if rows.shape[1] != self.n_variables:
            raise DiscrimError(
                f"It gave {rows.shape[1]:,} columns after {self.n_variables:,}. Keep them the same."
            )
        return rows

    def log_density(self, x: Floats) -> Floats:
        """For each row. Only populations of several variables with a `measure` need it."""
        raise NotImplementedError

    def check_repeatable(self) -> None:  # noqa: B027
        """Refuse a population whose rows do not follow from `rng` alone."""


class Univariate(Population):
    """One of scipy's distributions, in its older or its newer interface."""

    n_variables = 1

    def __init__(self, law: Any) -> None:
        self._law, self._is_new = law, hasattr(law, "icdf")
        try:
            lowest = law.support()[0]
        except TypeError:
            raise DiscrimError(_UNFROZEN) from None
        if np.ndim(lowest):
            raise DiscrimError(
                "Its parameters are arrays. For several variables use multivariate_normal, or a "
                "function (rng, n)."
            )
        if np.isnan(lowest):
            raise DiscrimError("Its parameters are out of range. See scipy's page on it.")
        # In the newer interface every law has both a pdf and a pmf, and the base class is private.
        bases = {kind.__name__ for kind in type(getattr(law, "dist", law)).__mro__}
        discrete = bases & {"rv_discrete", "DiscreteDistribution"}
        self.measure = "mass" if discrete else "density"

    def _rows(self, rng: Generator, n: int) -> Any:
        if self._is_new:
            return self._law.sample(n, rng=rng)
        if self.listed_values is not None:  # scipy's rvs would cut them to whole numbers
            return self._law.ppf(1 - rng.random(n))
        return self._law.rvs(size=n, random_state=rng)

    @property
    def listed_values(self) -> Floats | None:
        """The values of an ``rv_discrete(values=...)``, which need not be evenly spaced."""
        values = getattr(getattr(self._law, "dist", self._law), "xk", None)
        return None if values is None else values + (self._law.support()[0] - values[0])

    def quantiles(self, shares: Floats) -> Floats:
        """The inverse of `cdf`."""
        return self._law.icdf(shares) if self._is_new else self._law.ppf(shares)

    def cdf(self, x: Floats) -> Floats:
        """The probability of a value of at most x."""
        return self._law.cdf(x)

    def pmf(self, x: Floats) -> Floats:
        """The probability of exactly x."""
        return self._law.pmf(x)


class Normal(Population):
    """A multivariate normal. `root` times its transpose is the covariance."""

    def __init__(self, law: Any) -> None:
        self.mean = np.array(law.mean)
        self.n_variables = len(self.mean)
        self.measure = "density" if law.cov_object.rank == self.n_variables else None
        with serial_blas:
            if self.measure:
                self.root = np.linalg.cholesky(law.cov)
            else:
                variances, axes = np.linalg.eigh(law.cov)
                variances[: self.n_variables - law.cov_object.rank] = 0
                self.root = axes * np.sqrt(variances)

    def _rows(self, rng: Generator, n: int) -> Floats:
        return rng.standard_normal((n, self.n_variables)) @ self.root.T + self.mean

    def whitened(self, columns: Floats) -> Floats:
        """Columns in the coordinates where the covariance is the identity."""
        return linalg.solve_triangular(self.root, columns, lower=True)

    def log_density(self, x: Floats) -> Floats:
        squares = np.square(self.whitened((x - self.mean).T)).sum(axis=0)
        return -squares / 2 - np.log(np.sqrt(2 * np.pi) * np.diag(self.root)).sum()


class Multivariate(Population):
    """Any other of scipy's distributions of vectors."""

    def __init__(self, law: Any) -> None:
        self._law = law
        self.n_variables = _as_rows(self._rows(default_rng(0), _TRIAL_ROWS), _TRIAL_ROWS).shape[1]
        self.measure = None  # most live on a simplex or a sphere, where densities do not compare
        if hasattr(law, "logpmf"):
            self.measure = "mass"
        elif isinstance(law, _FROZEN_T) and law.shape_info.rank == law.dim:
            self.measure = "density"

    def _rows(self, rng: Generator, n: int) -> Any:
        rows = self._law.rvs(size=n, random_state=rng)
        return np.reshape(rows, (1, -1)) if n == 1 else rows

    def log_density(self, x: Floats) -> Floats:
        return self._law.logpmf(x.astype(int)) if self.measure == "mass" else self._law.logpdf(x)


class Generated(Population):
    """The user's own function of a numpy generator and a number of rows."""

    measure = None

    def __init__(self, generate: Callable[[Generator, int], Any]) -> None:
        self._generate = generate
        self._trial = self._tried()
        self.n_variables = self._trial.shape[1]

    def _rows(self, rng: Generator, n: int) -> Any:
        return self._generate(rng, n)

    def _tried(self) -> Floats:
        try:
            with serial_blas:
                rows = self._rows(default_rng(0), _TRIAL_ROWS)
        except (TypeError, AttributeError) as error:
            raise DiscrimError(f"Called with (rng, n), it raised: {error}. {_KINDS}") from error
        return _as_rows(rows, _TRIAL_ROWS).copy()

    def check_repeatable(self) -> None:
        if not np.array_equal(self._tried(), self._trial):
            raise DiscrimError(
                "From the same rng it no longer gives the rows that it gave when the Scenario was "
                "made. Draw only from rng, and bind a loop's variable: lambda rng, n, d=d: ..."
            )


def read_population(given: Any) -> Population:
    """Check one entry of a scenario's `populations`."""
    if isinstance(given, _FROZEN_NORMAL):
        normal = Normal(given)
        if normal.n_variables == 1 and normal.measure:
            return Univariate(stats.norm(normal.mean[0], normal.root[0, 0]))
        return normal
    if not isinstance(given, type) and hasattr(given, "support") and hasattr(given, "cdf"):
        return Univariate(given)
    if hasattr(given, "rvs"):
        if callable(given):
            raise DiscrimError(_UNFROZEN)
        return Multivariate(given)
    if callable(given):
        return Generated(given)
    raise DiscrimError(f"It is {described(given)}. {_KINDS}")


def _as_rows(drawn: Any, n: int) -> Floats:
    try:
        rows = np.asarray(drawn)
        if rows.dtype.kind not in "biuf":  # by way of objects, so that complex numbers are refused
            rows = rows.astype(object).astype(np.float64)
    except (TypeError, ValueError):
        raise DiscrimError(f"It gave something other than real numbers. {_KINDS}") from None
    if rows.ndim not in (1, 2) or len(rows) != n or not rows.size:
        raise DiscrimError(
            f"Asked for {n:,} rows, it gave the shape {rows.shape}. Return n values, or n rows "
            "with a column a variable."
        )
    if not np.isfinite(rows).all():
        raise DiscrimError("It gave missing or infinite values. Every value must be finite.")
    return rows.astype(np.float64, copy=False).reshape(n, -1)
