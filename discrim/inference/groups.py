"""The groups described: sizes, means, spreads, and each variable's test on its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Mask
from discrim.errors import DiscrimError, suggestion
from discrim.frames.labels import label_text
from discrim.inference.manova import f_test, ratio
from discrim.options import check_choice
from discrim.solvers.blocks import RowSource
from discrim.solvers.scatter import Scatter, group_scatters, pooled_scatter

# Up to here a variables x variables matrix is small, however few the rows.
_MOST_VARIABLES_OF_WIDE_DATA = 500
# Group means this close, against the spread within groups, differ by rounding alone.
_NEGLIGIBLE_GAP = 1e-12


class Groups:
    """Statistics of rows in classes, each computed on first use.

    Constant columns and classes without weight are left out.

    Parameters
    ----------
    source
        Rows whose `y` holds class codes, and whose weights, if any, are frequencies.
    scatter, groups
        What `pooled_scatter` and `group_scatters` give for `source`, if a fit has them already.
    """

    def __init__(
        self,
        source: RowSource,
        variables: Sequence[str],
        classes: pd.Index,
        scatter: Scatter | None = None,
        groups: Sequence[Scatter] | None = None,
    ) -> None:
        self._source = source
        self._all_variables, self._all_classes = variables, classes
        self._given_scatter, self._given_groups = scatter, groups

    @property
    def counts(self) -> pd.Series:
        """The number of cases in each group."""
        counts = self._scatter.counts
        whole = (counts == counts.round()).all()
        return pd.Series(counts.astype(np.int64 if whole else np.float64), self._classes, name="n")

    @property
    def means(self) -> pd.DataFrame:
        """The means, groups by variables."""
        return pd.DataFrame(self._scatter.means, self._classes, self._variables, copy=True)

    @property
    def standard_deviations(self) -> pd.DataFrame:
        """The standard deviations, groups by variables. A group of one row has none."""
        variances = [ratio(group.squares, group.n - 1) for group in self._groups]
        return pd.DataFrame(np.sqrt(variances), self._classes, self._variables)

    @property
    def univariate(self) -> pd.DataFrame:
        """Each variable's analysis of variance: `wilks`, `f`, `df1`, `df2` and `p`."""
        within, between = self._scatter.squares, np.square(self._root("between")).sum(axis=0)
        df1, df2 = self._df("between"), self._df("within")
        f = np.where(self._scatter.flat, np.inf, ratio(between / df1, within / df2))
        return pd.DataFrame(
            {"wilks": within / (within + between), **f_test(f, df1, df2)}, self._variables
        )

    def covariance(self, kind: str = "within", group: Any = None) -> pd.DataFrame:
        """A covariance matrix of the variables.

        Parameters
        ----------
        kind : {"within", "between", "total"}
            The sums of squares and products are divided by n - g, g - 1 and n - 1 in turn.
        group : label, optional
            The matrix within this group alone, with divisor its size less one.
        """
        products, df = self._products(kind, group)
        return pd.DataFrame(ratio(products, df), self._variables, self._variables)

    def correlation(self, kind: str = "within", group: Any = None) -> pd.DataFrame:
        """The correlation matrix of `covariance`, missing where a variable does not vary."""
        products = self._products(kind, group)[0]
        lengths = np.sqrt(products.diagonal())
        correlations = ratio(products, np.outer(lengths, lengths))
        return pd.DataFrame(correlations, self._variables, self._variables)

    @cached_property
    def _whole_scatter(self) -> Scatter:
        return self._given_scatter or pooled_scatter(self._source, len(self._all_classes))

    @cached_property
    def _present(self) -> Mask:
        return self._whole_scatter.counts > 0

    @cached_property
    def _varying(self) -> Mask:
        return ~self._of_present_classes().constant

    @cached_property
    def _scatter(self) -> Scatter:
        scatter = self._of_present_classes()
        if not self._varying.any():
            raise DiscrimError("No predictor varies, so there is nothing to tell the groups by.")
        return scatter if self._varying.all() else scatter.columns(self._varying)

    @cached_property
    def _groups(self) -> list[Scatter]:
        groups = self._given_groups or group_scatters(self._source, len(self._all_classes))
        return [
            group if self._varying.all() else group.columns(self._varying)
            for group in compress(groups, self._present)
        ]

    @property
    def _variables(self) -> pd.Index:
        return pd.Index(list(compress(self._all_variables, self._varying)))

    @property
    def _classes(self) -> pd.Index:
        return self._all_classes[self._present]

    def _of_present_classes(self) -> Scatter:
        whole, present = self._whole_scatter, self._present
        if present.sum() < 2:
            raise DiscrimError("Fewer than two classes have complete rows with a positive weight.")
        return Scatter(whole.counts[present], whole.means[present], whole.root)

    def _df(self, kind: str) -> float:
        n, g = self._scatter.n, len(self._scatter.counts)
        if n <= g:
            raise DiscrimError(
                f"{n:g} cases in {g} groups leave no spread within groups to estimate. If the "
                "rows have weights, these count as frequencies."
            )
        return {"within": n - g, "between": g - 1, "total": n - 1}[kind]

    def _root(self, kind: str) -> Floats:
        """A matrix R with R'R the sums of squares and products of this kind."""
        check_choice("kind", kind, ("within", "between", "total"))
        scatter = self._scatter
        if kind == "within":
            return scatter.root
        between = scatter.between_root
        differing = np.abs(between).max(axis=0) > _NEGLIGIBLE_GAP * np.sqrt(scatter.squares)
        between = between * differing
        return between if kind == "between" else np.concatenate([scatter.root, between])

    def _products(self, kind: str, group: Any) -> tuple[Floats, float]:
        rows, p = self._scatter.root.shape
        if p > max(rows, _MOST_VARIABLES_OF_WIDE_DATA):
            raise DiscrimError(
                f"A matrix of {p:,} by {p:,} variables would be far larger than the data. "
                "Fit the variables of interest alone."
            )
        if group is None:
            root, df = self._root(kind), self._df(kind)
        else:
            check_choice("With a group, kind", kind, ("within",))
            scatter = self._groups[self._position(group)]
            root, df = scatter.root, scatter.n - 1
        return root.T @ root, df

    def _position(self, group: Any) -> int:
        levels = [label_text(label) for label in self._classes]
        if label_text(group) not in levels:
            raise DiscrimError(f"There is no group {group!r}. {suggestion(group, levels)}")
        return levels.index(label_text(group))
