"""The design of D. A. Salazar Blandón's thesis on logistic regression against SVMs.

Comparación de máquinas de soporte vectorial vs. regresión logística, Universidad Nacional de
Colombia, 2012.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from scipy import stats

from discrim.errors import DiscrimError
from discrim.options import NoOptions, read_options
from discrim.runtime.threads import serial_blas
from discrim.studies.scenarios import Scenario

_SIZES = ((20, 20), (50, 50), (100, 100), (20, 50), (50, 100), (20, 100))
_SHIFTS = (0.5, 1, 2, 2.5)
# For each family: the first population, the second as a function of d, and the values of d.
_UNIVARIATE: dict[str, tuple[Any, Callable[[float], Any], Sequence[float]]] = {
    "normal": (stats.norm(), stats.norm, _SHIFTS),
    "poisson": (stats.poisson(1), stats.poisson, (3, 5, 8, 10)),
    "exponential": (stats.expon(), lambda d: stats.expon(scale=1 / d), (3, 5, 8, 10)),
    "lognormal": (
        stats.lognorm(1),
        lambda d: stats.lognorm(1, scale=np.exp(d)),
        (1 / 3, 2 / 3, 1, 3 / 2),
    ),
    "cauchy": (stats.cauchy(), stats.cauchy, (1, 2, 4, 5)),
    "cauchy-normal": (stats.cauchy(), stats.norm, (1, 2, 4, 5)),
    "normal-poisson": (stats.norm(), stats.poisson, (1, 2, 4, 5)),
    "normal-exponential": (stats.norm(), lambda d: stats.expon(scale=1 / d), (2, 0.5, 0.25, 0.2)),
}
_DIMENSIONS = (2, 10, 20, 50, 200)
_MULTIPLES = (1, 2, 3)
_CORRELATIONS = (0.1, 0.3, 0.5, 0.7, 0.9)


def salazar_scenarios(
    family: Any = None,
    *,
    p: Any = None,
    k: Any = None,
    rho: Any = None,
    d: Any = None,
    sizes: Any = None,
    **unknown: Any,
) -> dict[str, Scenario]:
    """The 1,992 scenarios of Salazar Blandón (2012), or those that match every argument given.

    Each argument is one value or a list.

    Parameters
    ----------
    family : str
        "normal", "poisson", "exponential", "lognormal", "cauchy", "cauchy-normal",
        "normal-poisson", "normal-exponential" or "multivariate-normal".
    p : {1, 2, 10, 20, 50, 200}
        The number of variables.
    k : {1, 2, 3}
        The first multivariate normal's covariance, as a multiple of the second's.
    rho : {0.1, 0.3, 0.5, 0.7, 0.9}
        The correlation of every pair of variables.
    d : float
        The second population's location, mean or rate.
    sizes : pair of int
        (20, 20), (50, 50), (100, 100), (20, 50), (50, 100) or (20, 100).

    Examples
    --------
    >>> list(salazar_scenarios("poisson", d=[3, 5], sizes=(20, 50)))
    ['poisson, d = 3, n = 20 + 50', 'poisson, d = 5, n = 20 + 50']
    """
    wanted = {"family": family, "p": p, "k": k, "rho": rho, "d": d, "sizes": sizes}
    read_options(NoOptions, unknown, "salazar_scenarios", wanted)
    if isinstance(sizes, list | tuple) and sizes and isinstance(sizes[0], Real):
        wanted["sizes"] = [sizes]
    designs = list(_designs())
    for name, given in wanted.items():
        if given is not None:
            designs = _matching(designs, name, given)
    scenarios: dict[str, Scenario] = {}
    by_name: dict[str, Scenario] = {}  # the six sizes share their populations
    for tags in designs:
        first, second = tags.pop("sizes")
        name = _name(tags)
        if name not in by_name:
            with serial_blas:  # these matrices are too small for threads
                by_name[name] = Scenario(_populations(**tags), 1, tags)
        scenarios[f"{name}, n = {first} + {second}"] = by_name[name].with_sizes([first, second])
    return scenarios


def salazar_methods() -> dict[str, dict[str, Any]]:
    """The five methods of Salazar Blandón (2012): logistic regression and four tuned SVMs.

    The SVMs are tuned as by e1071's ``tune.svm``, over gamma 0.01, 0.1, 1 and cost 1, 10.

    Examples
    --------
    >>> list(salazar_methods())
    ['logit', 'svm_linear', 'svm_polynomial', 'svm_radial', 'svm_sigmoid']
    """
    methods: dict[str, dict[str, Any]] = {"logit": {"method": "logit"}}
    for kernel in ("linear", "polynomial", "radial", "sigmoid"):
        gammas = {} if kernel == "linear" else {"gamma": [0.01, 0.1, 1]}
        tuning = {"grid": {**gammas, "cost": [1, 10]}, "folds": 10, "stratify": False}
        methods[f"svm_{kernel}"] = {"method": "svm", "kernel": kernel, **tuning}
    return methods


def _designs() -> Iterator[dict[str, Any]]:
    for family, (_, _, values) in _UNIVARIATE.items():
        for sizes, d in product(_SIZES, values):
            yield {"family": family, "p": 1, "d": d, "sizes": sizes}
    for p, k, rho, sizes, d in product(_DIMENSIONS, _MULTIPLES, _CORRELATIONS, _SIZES, _SHIFTS):
        yield {"family": "multivariate-normal", "p": p, "k": k, "rho": rho, "d": d, "sizes": sizes}


def _matching(designs: list[dict[str, Any]], name: str, given: Any) -> list[dict[str, Any]]:
    values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    wanted = [_spelt(value) for value in values]
    known = list(dict.fromkeys(_spelt(design[name]) for design in designs if name in design))
    if not wanted or not set(wanted) <= set(known):
        choices = f"the choices are {', '.join(known)}" if known else "there is none"
        raise DiscrimError(f"{name} cannot be {given!r}. With the other arguments, {choices}.")
    return [design for design in designs if name in design and _spelt(design[name]) in wanted]


def _spelt(value: Any) -> str:
    """To three digits, so that 0.333 finds a third."""
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_spelt, value))})"
    return f"{float(value):.3g}" if isinstance(value, Real) else repr(value)


def _name(tags: dict[str, Any]) -> str:
    shown = ["d"] if tags["p"] == 1 else ["p", "k", "rho", "d"]
    return ", ".join([tags["family"], *(f"{name} = {_spelt(tags[name])}" for name in shown)])


def _populations(family: str, p: int, d: float, k: int = 1, rho: float = 0.0) -> list[Any]:
    if family in _UNIVARIATE:
        first, second, _ = _UNIVARIATE[family]
        return [first, second(d)]
    covariance = np.where(np.eye(p), 1.0, rho)
    return [
        stats.multivariate_normal(np.zeros(p), k * covariance),
        stats.multivariate_normal(d * np.eye(p)[0], covariance),
    ]
