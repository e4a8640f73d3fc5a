"""The files of R (through rdata) and of SPSS and Stata (through pyreadstat)."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from discrim.errors import DiscrimError, listed
from discrim.frames.labels import label_text
from discrim.options import check_choice


@dataclass(frozen=True)
class Encoding:
    """The encoding of a file that declares none, or the wrong one."""

    encoding: str | None = None


@dataclass(frozen=True)
class ROptions(Encoding):
    """The options of `discrim.read` for R's files."""

    name: str | None = None


def read_r(path: Path, options: ROptions) -> pd.DataFrame:
    """Read a data frame that ``saveRDS`` or ``save`` wrote, alone or in a named list."""
    import rdata

    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _days, "POSIXct": _seconds}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of classes, such as tibbles, that it reads as plain ones
        saved = rdata.read_rds(
            path,
            constructor_dict=constructors,
            default_encoding=options.encoding or "utf-8",
            force_default_encoding=options.encoding is not None,
        )
    objects = saved if isinstance(saved, dict) else {path.stem: saved}
    frames = {str(name): v for name, v in objects.items() if isinstance(v, pd.DataFrame)}
    if not frames:
        raise DiscrimError("It holds no data frame. In R, save as.data.frame() of the data.")
    if options.name is not None:
        check_choice("name", options.name, frames)
    elif len(frames) > 1:
        raise DiscrimError(
            f"It holds the data frames {listed(frames)}. Choose one with "
            f"discrim.read(path, name={next(iter(frames))!r})."
        )
    return frames[options.name or next(iter(frames))].rename(columns=str)


def _days(values: Any, attributes: Any) -> Any:
    return pd.to_datetime(values, unit="D")


def _seconds(values: Any, attributes: Any) -> Any:
    return pd.to_datetime(values, unit="s", utc=True)


def read_spss(path: Path, options: Encoding) -> pd.DataFrame:
    """Read a .sav file."""
    from pyreadstat import read_sav

    frame, _ = read_sav(str(path), encoding=options.encoding)
    _, about = read_sav(str(path), encoding=options.encoding, metadataonly=True, user_missing=True)
    return _with_labels(frame, about)


def read_stata(path: Path, options: Encoding) -> pd.DataFrame:
    """Read a .dta file."""
    from pyreadstat import read_dta

    return _with_labels(*read_dta(str(path), encoding=options.encoding))


def _with_labels(frame: pd.DataFrame, about: Any) -> pd.DataFrame:
    """Make a factor of each labelled variable, with its levels in the order of their codes."""
    for name in frame.columns:
        is_text = about.readstat_variable_types[name] == "string"
        frame[name] = (
            frame[name].mask(frame[name] == "") if is_text else frame[name].infer_objects()
        )
        ranges = about.missing_ranges.get(name, [])
        labels = {
            code: label
            for code, label in about.variable_value_labels.get(name, {}).items()
            # Stata's missing values .a to .z can carry labels too.
            if isinstance(code, str) == is_text
            and not any(span["lo"] <= code <= span["hi"] for span in ranges)
        }
        if labels:
            unlabelled = set(frame[name].dropna()) - set(labels)
            # A measurement may have labels on a few values only, such as the ends of a scale.
            if not unlabelled or about.variable_measure.get(name) == "nominal":
                frame[name] = _factor(frame[name], labels | {c: label_text(c) for c in unlabelled})
    return frame.copy()


def _factor(values: pd.Series, labels: dict[Any, str]) -> pd.Categorical:
    codes, uses = sorted(labels), Counter(labels.values())
    levels = [
        labels[c] if uses[labels[c]] == 1 else f"{labels[c]} ({label_text(c)})" for c in codes
    ]
    return pd.Categorical.from_codes(pd.Index(codes).get_indexer(values), levels)
