"""The files that R's ``save`` and ``saveRDS`` write, through rdata."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, listed
from discrim.options import check_choice


@dataclass(frozen=True)
class ROptions:
    """The options of `discrim.read` for R's files."""

    name: str | None = None
    encoding: str | None = None


def read_r(path: Path, options: ROptions) -> pd.DataFrame:
    """Read one data frame. The rest of a workspace, such as fitted models, is not converted."""
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of classes, such as tibbles, that it reads as plain ones
        parsed = rdata.parser.parse_file(path)
        convert = rdata.conversion.SimpleConverter(
            {"data.frame": _frame, "factor": _factor, "Date": _days, "POSIXct": _seconds},
            default_encoding=options.encoding or parsed.extra.encoding or "utf-8",
        ).convert
        frames = {
            path.stem if tag is None else str(convert(tag)): value
            for tag, value in _saved_objects(parsed.object)
            if value.info.type.name == "VEC"
            and value.info.object
            and "data.frame" in convert(value.attributes)["class"]
        }
        return convert(frames[_chosen(list(frames), options.name)])


def _saved_objects(node: Any) -> Iterator[tuple[Any, Any]]:
    """``saveRDS`` writes one object without a name, and ``save`` a chain of named ones."""
    if node.info.type.name != "LIST":
        yield None, node
    while node.info.type.name == "LIST":
        value, rest = node.value
        yield node.tag, value
        node = rest


def _chosen(names: list[str], wanted: str | None) -> str:
    if not names:
        raise DiscrimError("It holds no data frame. In R, save as.data.frame() of the data.")
    if wanted is not None:
        check_choice("name", wanted, names)
    elif len(names) > 1:
        raise DiscrimError(
            f"It holds the data frames {listed(names)}. Choose one with "
            f"discrim.read(path, name={names[0]!r})."
        )
    return wanted or names[0]


def _frame(columns: dict[Any, Any], attributes: Any) -> pd.DataFrame:
    from rdata.conversion import DEFAULT_CLASS_MAP

    if len(columns) < len(attributes["names"]):
        raise DiscrimError("Some columns share a name. In R, rename them with make.unique().")
    _check_decoded(columns)
    plain = {str(name): _plain(str(name), values) for name, values in columns.items()}
    return DEFAULT_CLASS_MAP["data.frame"](plain, attributes)


def _plain(name: str, values: Any) -> Any:
    if np.ndim(values) == 2 and values.shape[1] == 1:  # as scale() leaves a column
        return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)[:, 0]
    if isinstance(values, list) or np.ndim(values) != 1:
        raise DiscrimError(f"Column {name!r} is a matrix or a list. In R, split it or drop it.")
    if isinstance(values, np.ndarray) and values.dtype.kind in "OS":
        _check_decoded(values)
    return values


def _check_decoded(texts: Any) -> None:
    if any(isinstance(text, bytes) for text in texts):
        raise DiscrimError(
            "Its text is in an encoding that it does not declare. Name it, as in "
            "discrim.read(path, encoding='cp1252')."
        )


def _factor(codes: Any, attributes: Any) -> pd.Categorical:
    _check_decoded(attributes["levels"])
    # addNA() makes a level of NA, which R prints so.
    levels = ["<NA>" if level is None else str(level) for level in attributes["levels"]]
    ordered = "ordered" in attributes["class"]
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, levels, ordered=ordered)


def _days(values: Any, attributes: Any) -> Any:
    return pd.to_datetime(values, unit="D")


def _seconds(values: Any, attributes: Any) -> Any:
    return pd.to_datetime(values, unit="s", utc=True)
