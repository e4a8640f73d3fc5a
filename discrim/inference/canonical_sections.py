"""The canonical analysis as the titled tables of a summary."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, listed
from discrim.report.summary import Section

if TYPE_CHECKING:
    from discrim.inference.canonical import Canonical

# A default summary shows no more of a table that has a row for each variable.
SHORT_ROWS = 15
_MOST_VARIABLES_IN_MATRICES = 64
_TEST_FORMATS = (
    dict.fromkeys(["chi2", "f", "t2"], ".3f")
    | dict.fromkeys(["df", "df1", "df2"], ".8g")
    | dict.fromkeys(["p", "p_f"], "p")
)
_MATRICES = {
    "within": "Pooled within-group {} (divisor n - g)",
    "between": "Between-group {} (means weighted by size, divisor g - 1)",
    "total": "Total {} (divisor n - 1)",
}
_STRUCTURES = {
    "within": ("structure_matrix", "pooled within-group"),
    "total": ("total_structure", "total-sample"),
    "between": ("between_structure", "between-group"),
}


def canonical_sections(canonical: Canonical, full: bool) -> list[Section]:
    """The groups, the tests and the functions; or, unless `full`, the heart of the functions."""
    if full:
        parts = [*_groups(canonical), *_tests(canonical), *_functions(canonical, full)]
    else:
        parts = _functions(canonical, full)
        parts = [replace(part, most_rows=SHORT_ROWS) for part in parts]
    return _without_repeated_reasons(parts)


def _section(key: str, title: str, table: Callable[[], pd.DataFrame], **options: Any) -> Section:
    try:
        return Section(key, title, table(), **options)
    except DiscrimError as error:
        return Section(key, title, note=f"Not computed. {error}")


def _without_repeated_reasons(sections: list[Section]) -> list[Section]:
    first: dict[str, Section] = {}
    return [
        section
        if section.table is not None or first.setdefault(section.note, section) is section
        else replace(section, note="Not computed, for the reason above.")
        for section in sections
    ]


def _groups(canonical: Canonical) -> list[Section]:
    def sizes() -> pd.DataFrame:
        return canonical.counts.to_frame().assign(share=lambda table: table.n / table.n.sum())

    def means() -> pd.DataFrame:
        table = canonical.means.T
        table.insert(table.shape[1], "(all)", canonical._scatter.grand_mean, allow_duplicates=True)
        return table

    return [
        _section("group_sizes", "Group sizes (complete rows)", sizes),
        _section("group_means", "Means by group", means, digits=5),
        _section(
            "group_sds",
            "Standard deviations by group (divisor size - 1)",
            lambda: canonical.standard_deviations.T,
        ),
        *_matrices(canonical, "covariance", canonical.covariance, ""),
        *_matrices(canonical, "correlation", canonical.correlation, ".3f"),
        _section(
            "univariate",
            "Each variable alone (one-way analysis of variance)",
            lambda: canonical.univariate,
            formats=_TEST_FORMATS,
        ),
        _section(
            "tolerance",
            "Tolerance (1 - R-squared on the other variables, within groups)",
            lambda: canonical.tolerance.to_frame(),
        ),
    ]


def _matrices(
    canonical: Canonical, name: str, matrix: Callable[..., pd.DataFrame], spec: str
) -> list[Section]:
    if len(canonical._all_variables) > _MOST_VARIABLES_IN_MATRICES:
        note = f"Too many variables to show here; see fit.canonical.{name}()."
        return [Section(f"within_{name}", f"{name.capitalize()} matrices", note=note)]

    def by_group() -> pd.DataFrame:
        return pd.concat({label: matrix(group=label) for label in canonical._classes})

    titles = {kind: title.format(f"{name}s") for kind, title in _MATRICES.items()}
    if name == "correlation":
        titles = {kind: title.partition(" (")[0] for kind, title in titles.items()}
    pooled = [
        _section(f"{kind}_{name}", title, partial(matrix, kind), formats=spec)
        for kind, title in titles.items()
    ]
    each = _section(f"group_{name}s", f"{name.capitalize()}s in each group", by_group, formats=spec)
    return [*pooled, each]


def _tests(canonical: Canonical) -> list[Section]:
    test = partial(_section, formats=_TEST_FORMATS)
    return [
        test(
            "manova",
            "MANOVA: equality of the group means (F as in R's summary.manova)",
            lambda: canonical.manova,
            note="Roy's F is an upper bound, so its p is a lower bound.",
        ),
        _section(
            "log_determinants",
            "Log determinants of the covariance matrices",
            lambda: canonical.log_determinants,
            digits=5,
        ),
        test(
            "box_m",
            "Box's M: equality of the covariance matrices (by chi-square and by F)",
            lambda: canonical.box_m.to_frame().T,
            note="This test also rejects when the data are not normal.",
        ),
        test(
            "pairwise",
            "Pairs of groups: squared Mahalanobis distance and Hotelling's T-squared (pooled "
            "covariance)",
            lambda: canonical.pairwise,
            note="The p-values are not adjusted for the number of pairs.",
        ),
    ]


def _functions(canonical: Canonical, full: bool) -> list[Section]:
    def eigenvalues() -> pd.DataFrame:
        shares = canonical.shares
        columns = [canonical.eigenvalues, shares, shares.cumsum().rename("cumulative")]
        tests = [] if full else [canonical.tests[["wilks", "chi2", "df", "p"]]]
        return pd.concat([*columns, canonical.correlations, *tests], axis=1)

    def raw() -> pd.DataFrame:
        return pd.concat([canonical.coefficients, canonical.constants.to_frame("(constant)").T])

    def standardized() -> pd.DataFrame:
        table = canonical.standardized_coefficients
        return table if full or len(table) <= SHORT_ROWS else _by_size(table)

    tested = "" if full else "; Bartlett's sequential tests"
    overview = _section(
        "eigenvalues",
        f"Canonical discriminant functions (linear, groups weighted by size{tested})",
        eigenvalues,
        note=_design_note(canonical),
        formats=_TEST_FORMATS | dict.fromkeys(["share", "cumulative", "correlation"], ".4f"),
    )
    details = (
        [
            _section(
                "tests",
                "Wilks' test of each function with those after it (Bartlett's chi-square, Rao's F)",
                lambda: canonical.tests,
                formats=_TEST_FORMATS,
            ),
            _section(
                "canonical_coefficients",
                "Raw canonical coefficients (scores have mean 0, and variance 1 within groups)",
                raw,
                digits=5,
            ),
        ]
        if full
        else []
    )
    return [
        overview,
        *details,
        _section(
            "standardized_coefficients",
            "Standardized canonical coefficients (by pooled within-group standard deviations)",
            standardized,
            formats=".5f",
        ),
        *(_structure(canonical, kind) for kind in (_STRUCTURES if full else ["within"])),
        _section("centroids", "Group centroids", lambda: canonical.centroids, formats=".5f"),
    ]


def _structure(canonical: Canonical, kind: str) -> Section:
    key, name = _STRUCTURES[kind]
    title = f"Structure matrix ({name} correlations with the functions, in order of size)"
    return _section(key, title, lambda: _by_size(canonical.structure(kind)), formats=".5f")


def _by_size(table: pd.DataFrame) -> pd.DataFrame:
    """Variables under the function where they are largest, and by absolute size within it."""
    if table.empty:
        return table
    # Rounding leaves ties, such as the 1s of two groups' between structure, in the formula's order.
    sizes = table.abs().fillna(0).to_numpy().round(12)
    return table.iloc[np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)])]


def _design_note(canonical: Canonical) -> str:
    """What the analysis rests on, and what it had to leave out."""
    try:
        rank, variables, cases = canonical.rank, canonical._variables, canonical._scatter.n
    except DiscrimError:
        return ""  # the section gives the reason instead
    notes = [f"From {cases:,.10g} complete cases."]
    if not canonical._varying.all():
        constant = np.array(canonical._all_variables, dtype=object)[~canonical._varying]
        notes.append(f"Left out as constant: {listed(constant)}.")
    if rank < len(variables):
        collinear = variables[canonical._axes.sphering.collinear]
        notes.append(
            f"{listed(collinear)} are collinear, so their coefficients are not unique and the "
            f"tests count {rank:,} variables."
        )
    return " ".join(notes)
