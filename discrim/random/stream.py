"""`RRandom`: checks the arguments, recycles them as R does, and keeps its place in the stream."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.options import check_choice, check_flag, check_number
from discrim.random import sampling, weighted
from discrim.random.twister import State, generator_at, seeded, state_of, uniforms

Drawn = TypeVar("Drawn")

# R's .Machine$integer.max, which bounds seeds and counts.
LARGEST_INTEGER = 2**31 - 1
_LARGEST_POPULATION = 4_500_000_000_000_000
# The first entry of .Random.seed: Mersenne Twister, normals by inversion, and the sampler.
_KIND_CODES = {"Rejection": 10403, "Rounding": 403}


class RRandom:
    """R's default random number generator, just after ``set.seed(seed)``.

    Each method gives the values of the R function of the same name and leaves the stream where
    R leaves it. Parameters may be vectors, which are recycled as in R.

    Parameters
    ----------
    seed : int
        What R's ``set.seed`` would be given.
    sample_kind : {"Rejection", "Rounding"}
        How `sample` picks positions. "Rounding" repeats scripts run before R 3.6.

    Examples
    --------
    >>> rng = RRandom(1)
    >>> rng.runif(2)
    array([0.26550866, 0.3721239 ])
    >>> RRandom(1).sample(10) + 1
    array([ 9,  4,  7,  1,  2,  5,  3, 10,  6,  8])
    """

    __slots__ = ("_sample_kind", "_seed", "_state")

    def __init__(self, seed: int, sample_kind: str = "Rejection") -> None:
        # The usual arguments skip the full checks, since every fit makes a stream.
        if type(seed) is not int or abs(seed) > LARGEST_INTEGER:
            check_number(
                "seed", seed, at_least=-LARGEST_INTEGER, at_most=LARGEST_INTEGER, whole=True
            )
        check_choice("sample_kind", sample_kind, _KIND_CODES)
        self._seed, self._sample_kind = int(seed), sample_kind
        self._state: State | None = None

    @property
    def initial_seed(self) -> int | None:
        """The seed, while ``set.seed`` alone gives this stream. None once anything is drawn."""
        return self._seed if self._state is None else None

    @property
    def sample_kind(self) -> str:
        """R's ``sample.kind``."""
        return self._sample_kind

    @property
    def random_seed(self) -> Ints:
        """R's ``.Random.seed`` at this point. R prints an entry of -2**31 as NA."""
        key, position = self._state or seeded(self._seed)
        head = np.array([_KIND_CODES[self._sample_kind], position], dtype=np.int32)
        return np.concatenate([head, key.view(np.int32)])

    def copy(self) -> RRandom:
        """An independent stream that goes on from this point."""
        twin = RRandom(self._seed, self._sample_kind)
        twin._state = self._state
        return twin

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RRandom):
            return NotImplemented
        return np.array_equal(self.random_seed, other.random_seed)

    def __repr__(self) -> str:
        kind = "" if self._sample_kind == "Rejection" else f", sample_kind={self._sample_kind!r}"
        made = f"RRandom({self._seed}{kind})"
        return made if self._state is None else f"<{made} after some draws>"

    def runif(self, n: int, min: ArrayLike = 0.0, max: ArrayLike = 1.0) -> Floats:
        """`n` uniform values between `min` and `max`."""
        n = _count("n", n)
        low, high = _parameter("min", min, n), _parameter("max", max, n)
        if (low > high).any():
            raise DiscrimError("min cannot be above max.")
        return self._shifted(uniforms, n, low, high - low)

    def rnorm(self, n: int, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Floats:
        """`n` normal values."""
        from discrim.random.normal import normals

        n = _count("n", n)
        return self._shifted(
            normals, n, _parameter("mean", mean, n), _parameter("sd", sd, n, at_least=0)
        )

    def rlnorm(self, n: int, meanlog: ArrayLike = 0.0, sdlog: ArrayLike = 1.0) -> Floats:
        """`n` values whose logarithms are normal."""
        from discrim.random.continuous import exponentiated
        from discrim.random.normal import normals

        n = _count("n", n)
        mean, sd = _parameter("meanlog", meanlog, n), _parameter("sdlog", sdlog, n, at_least=0)
        return exponentiated(self._shifted(normals, n, mean, sd))

    def rcauchy(self, n: int, location: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> Floats:
        """`n` Cauchy values."""
        from discrim.random.continuous import cauchys

        n = _count("n", n)
        centre = _parameter("location", location, n)
        return self._shifted(cauchys, n, centre, _parameter("scale", scale, n, at_least=0))

    def rexp(self, n: int, rate: ArrayLike = 1.0) -> Floats:
        """`n` exponential values with mean ``1 / rate``."""
        from discrim.random.continuous import exponentials

        n = _count("n", n)
        return 1 / _parameter("rate", rate, n, above=0) * self._draw(exponentials, n)

    def rpois(self, n: int, lam: ArrayLike) -> Ints:
        """`n` Poisson counts with mean `lam` (R's ``lambda``)."""
        from discrim.random.poisson import poissons

        n = _count("n", n)
        return self._draw(poissons, n, _parameter("lam", lam, n, at_least=0, at_most=10**18))

    def rbinom(self, n: int, size: ArrayLike, prob: ArrayLike) -> Ints:
        """`n` counts of successes in `size` trials, each with probability `prob`."""
        from discrim.random.binomial import binomials

        n = _count("n", n)
        trials = _parameter("size", size, n, at_least=0, below=LARGEST_INTEGER, whole=True)
        return self._draw(binomials, n, trials, _parameter("prob", prob, n, at_least=0, at_most=1))

    def sample(
        self,
        x: int | ArrayLike,
        size: int | None = None,
        replace: bool = False,
        prob: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """A random sample or, with no `size`, a permutation.

        Parameters
        ----------
        x : int or sequence
            The items. A number stands for the positions 0 to ``x - 1``, so the result is R's
            less 1. Unlike in R, a sequence of one number is a sequence like any other.
        size : int, optional
            How many to draw; by default as many as there are.
        replace : bool
            Whether an item can be drawn again.
        prob : sequence of float, optional
            A weight for each item. They need not sum to 1.
        """
        items = None if isinstance(x, Real) else _items(x)
        n = _count("x", x, _LARGEST_POPULATION) if items is None else len(items)
        size = _count("size", n if size is None else size)
        check_flag("replace", replace)
        if size > n and not (replace and n):
            raise DiscrimError(
                f"Cannot take {size:,} from {n:,} items."
                + (" Ask for fewer, or give replace=True." if n else "")
            )
        rounding = self._sample_kind == "Rounding"
        if prob is None:
            sampler = sampling.with_replacement if replace else sampling.without_replacement
            positions = self._draw(sampler, n, size, rounding)
        else:
            shares = _shares(prob, n, needed=1 if replace else max(size, 1))
            positions = self._draw(weighted.sample, shares, size, replace, rounding)
        return positions if items is None else items[positions]

    def _draw(self, algorithm: Callable[..., Drawn], *arguments: Any) -> Drawn:
        generator = generator_at(self._state or seeded(self._seed))
        drawn = algorithm(generator, *arguments)
        self._state = state_of(generator)
        return drawn

    def _shifted(
        self, standard: Callable[..., Floats], n: int, location: Floats, scale: Floats
    ) -> Floats:
        """``location + scale * standard``. As in R, a scale of 0 uses up no random numbers."""
        if scale.all():
            values = self._draw(standard, n)
        else:
            values, drawn = np.zeros(n), np.broadcast_to(scale != 0, n)
            values[drawn] = self._draw(standard, np.count_nonzero(drawn))
        if (scale != 1).any():
            values *= scale
        if location.any():
            values += location
        return values


def _count(name: str, value: Any, most: int = LARGEST_INTEGER) -> int:
    check_number(name, value, at_least=0, at_most=most, whole=True)
    return int(value)


def _parameter(name: str, given: Any, n: int, **bounds: Any) -> Floats:
    """One value, or `n` of them recycled from a vector (or a matrix, by columns)."""
    values = _numbers(name, given, **bounds)
    return values if len(values) in (1, n) else np.resize(values, n)


def _numbers(name: str, given: Any, **bounds: Any) -> Floats:
    if isinstance(given, Real):
        check_number(name, given, **bounds)
        return np.array([given], dtype=np.float64)
    try:
        values = np.array(given, dtype=np.float64).ravel(order="F")
        extremes = [values.min(), values.max()]
    except (TypeError, ValueError):
        raise DiscrimError(f"{name} must be one or more numbers, not {given!r:.60}.") from None
    if bounds.get("whole"):
        extremes.append(values[np.argmax(values != np.floor(values))])
    for value in extremes:
        check_number(name, float(value), **bounds)
    return values


def _shares(prob: Any, n: int, needed: int) -> Floats:
    weights = _numbers("prob", prob, at_least=0)
    if len(weights) != n:
        raise DiscrimError(f"prob must have a value for each of {n:,} items, not {len(weights):,}.")
    if (positive := np.count_nonzero(weights)) < needed:
        raise DiscrimError(
            f"prob is above 0 for {positive:,} items, but this sample needs at least {needed:,}."
        )
    # cumsum adds in order, as R does; sum would add in pairs and round differently.
    return weights / np.cumsum(weights)[-1]


def _items(x: Any) -> NDArray[Any]:
    # Left to itself, numpy would turn [1, "a"] into two strings.
    mixed = isinstance(x, list | tuple) and not all(isinstance(item, Real) for item in x)
    items = np.fromiter(x, dtype=object) if mixed else np.asarray(x)
    if items.ndim != 1:
        raise DiscrimError(
            "x must be a number of positions or a one-dimensional sequence. To sample the rows "
            "of a table, use table.iloc[rng.sample(len(table), size)]."
        )
    return items
