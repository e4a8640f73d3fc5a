"""A scenario of a simulation study: populations, and how many rows each gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.options import check_number
from discrim.studies.bayes_error import bayes_error
from discrim.studies.populations import read_population


class Scenario:
    """Two or more populations, with the number of training rows that each gives.

    Parameters
    ----------
    populations : list
        Each is a scipy distribution with its parameters, such as ``norm(0, 1)``, ``Normal()`` or
        ``multivariate_normal(mean, cov)``; or a function ``(rng, n)`` that draws n values, or n
        rows, from a numpy generator. They are the classes 1, 2, ... in this order.
    sizes : int, or one for each population
        The training rows. Validation sets and the Bayes error have the same proportions.
    tags : dict, optional
        Text or numbers that describe the scenario, such as ``{"d": 0.5}``. They become columns
        of the results, and the last is the one that varies within a panel.

    Examples
    --------
    >>> from scipy.stats import norm
    >>> round(Scenario([norm(0, 1), norm(1, 1)], sizes=[20, 50]).bayes_error, 4)
    0.2449
    """

    def __init__(
        self,
        populations: Sequence[Any],
        sizes: int | Sequence[int],
        tags: Mapping[str, str | float] | None = None,
    ) -> None:
        if not isinstance(populations, list | tuple) or len(populations) < 2:
            raise DiscrimError(
                "populations must be a list of two or more, such as [norm(0, 1), norm(1, 1)]."
            )
        self._populations = []
        for at, given in enumerate(populations):
            with _blaming(at):
                self._populations.append(read_population(given))
        widths = [population.n_variables for population in self._populations]
        if len(set(widths)) > 1:
            raise DiscrimError(
                f"The populations must have the same number of variables, but have {widths}."
            )
        self._sizes = _read_sizes(sizes, len(populations))
        self._tags = _read_tags({} if tags is None else tags)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The training rows of each population."""
        return self._sizes

    @property
    def tags(self) -> dict[str, str | float]:
        """What describes the scenario in the results."""
        return dict(self._tags)

    @property
    def n_variables(self) -> int:
        """The number of predictors."""
        return self._populations[0].n_variables

    @property
    def bayes_error(self) -> float:
        """The lowest error rate that any rule can have, or NaN if a density is not known."""
        return self._bayes_error

    def with_sizes(self, sizes: int | Sequence[int]) -> Scenario:
        """The same populations and tags, with other sizes."""
        resized = object.__new__(Scenario)
        resized._populations, resized._tags = self._populations, self._tags
        resized._sizes = _read_sizes(sizes, len(self._sizes))
        return resized

    @cached_property
    def _bayes_error(self) -> float:
        return bayes_error(self._populations, np.array(self._sizes) / sum(self._sizes))

    def _draw(self, rng: np.random.Generator, factor: int = 1) -> tuple[Floats, Ints]:
        """`factor` times the sizes, population by population, and the class code of each row."""
        counts = [size * factor for size in self._sizes]
        parts = []
        for at, population in enumerate(self._populations):
            with _blaming(at):
                parts.append(population.draw(rng, counts[at]))
        return np.concatenate(parts), np.repeat(np.arange(len(counts)), counts)

    def _check_repeatable(self) -> None:
        for at, population in enumerate(self._populations):
            with _blaming(at):
                population.check_repeatable()

    def __getstate__(self) -> Any:
        # Plain pickle refuses lambdas, and the classes that scipy's make_distribution makes.
        return wrap_non_picklable_objects(dict(self.__dict__), keep_wrapper=False)

    def __copy__(self, memo: Any = None) -> Scenario:
        return self  # it cannot be changed

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        tags = "".join(f", {name}={value!r}" for name, value in self._tags.items())
        variables = f"{self.n_variables:,} variable{'s' * (self.n_variables > 1)}"
        return f"<Scenario of {variables}, sizes={list(self._sizes)}{tags}>"


@contextmanager
def _blaming(at: int) -> Iterator[None]:
    try:
        yield
    except DiscrimError as error:
        raise DiscrimError(f"populations[{at}] cannot be used. {error}") from error.__cause__


def _read_sizes(sizes: Any, count: int) -> tuple[int, ...]:
    each: Any = [sizes] * count if isinstance(sizes, Real) else sizes
    if np.array(each, dtype=object).shape != (count,):
        raise DiscrimError(
            f"sizes must be one number, or one for each of the {count} populations, not {sizes!r}."
        )
    for size in each:
        check_number("Each of sizes", size, whole=True, at_least=1)
    return tuple(map(int, each))


def _read_tags(tags: Any) -> dict[str, str | float]:
    if not isinstance(tags, Mapping) or not all(
        isinstance(name, str) and isinstance(value, str | Real) for name, value in tags.items()
    ):
        raise DiscrimError(
            f"tags must be a dict of text or numbers by name, such as {{'d': 0.5}}, not {tags!r}."
        )
    return {name: v.item() if isinstance(v, np.generic) else v for name, v in tags.items()}
