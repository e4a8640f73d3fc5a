"""The turn that a prediction takes when its rows are those of a Dask frame."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from discrim.frames.table import as_table, is_partitioned

if TYPE_CHECKING:
    from discrim.methods.base import Fit

Method = TypeVar("Method", bound=Callable[..., Any])


def lazy_on_dask(method: Method) -> Method:
    """Let a method that answers row by row give a lazy collection for the rows of a Dask frame."""

    @wraps(method)
    def either(fit: Fit, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        if not is_partitioned(fit._analysis.table if newdata is None else newdata):
            return method(fit, newdata, *arguments, **options)
        from discrim.methods.partitioned.results import lazily

        table = None if newdata is None else as_table(newdata)
        return lazily(fit, table, method.__name__, *arguments, **options)

    return cast(Method, either)
