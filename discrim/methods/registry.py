"""The methods by name. A method's module is imported when it is first used."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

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


def fit_class(method: str) -> type[Fit]:
    """The result class of a method, which also knows how to fit it."""
    check_choice("method", method, METHODS)
    return getattr(import_module(f"discrim.methods.{method}"), METHODS[method])
