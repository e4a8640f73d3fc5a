"""The files of SPSS and Stata, through pyreadstat."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from discrim.frames.labels import label_text


@dataclass(frozen=True)
class Encoding:
    """The encoding of a file that declares none, or the wrong one."""

    encoding: str | None = None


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
