"""The methods by name. A method's module is imported when it is first used."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from discrim.errors import DiscrimError
from discrim.options import check_choice

if TYPE_CHECKING:
    from discrim.methods.base import Fit

# The class lives in discrim.methods.<name>, and its R counterpart in discrim.compat.<name>.
METHODS = {
    "lda": "LdaFit",
    "qda": "QdaFit",
    "rda": "RdaFit",
    "logit": "LogitFit",
    "svm": "SvmFit",
    "gtb": "GtbFit",
}
# These reach their rows only through `RowSource.total`, so they can fit a Dask frame.
BY_PARTITION = ("lda", "qda", "rda", "logit")
_METHODS_IN_MASS = ("moment", "mle", "mve", "t")


def fit_class(method: str) -> type[Fit]:
    """The result class of a method, which also knows how to fit it."""
    if isinstance(method, str) and method in _METHODS_IN_MASS:
        raise DiscrimError(
            f"{method!r} is an estimator, not a method. Give estimator={method!r} to lda or qda."
        )
    check_choice("method", method, METHODS)
    return getattr(import_module(f"discrim.methods.{method}"), METHODS[method])
