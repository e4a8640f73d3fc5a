"""The part of an R script that every method shares: data, formula, rows and weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim.arrays import Floats
from discrim.compat import rcode
from discrim.compat.checks import Proof
from discrim.compat.rcode import Code
from discrim.formula.names import spelt
from discrim.formula.subset import subset_code, subset_columns
from discrim.frames.columns import Column, Factor
from discrim.methods.analysis import Analysis
from discrim.methods.training import Training

_POLY_WITH_GAPS = """\
poly <- function(x, ..., coefs = attr(stats::poly(x[!is.na(x)], ...), "coefs"))
  stats::poly(x, ..., coefs = coefs)"""
_SCALED_CONSTANT = "scale <- function(x, ...) {s <- base::scale(x, ...); replace(s, is.nan(s), 0)}"
_AS_CONSTANT = """\
as_constant <- function(f) if (nlevels(f) != 1) f else
  structure(f, contrasts = matrix(1, dimnames = list(NULL, levels(f))))"""


class Setup:
    """R's spelling of an analysis. The data frame is called `data`.

    `response` is a factor unless it is binomial counts; `formula` is ``response ~ predictors``.
    `rows` and `weights` name R variables (one weight for each row of `data`), or are None.
    """

    def __init__(self, analysis: Analysis, training: Training) -> None:
        self._analysis, self._training = analysis, training
        self.predictors = Code(analysis.formula.predictors_text)
        self.response = self._response()
        self.formula = Code(f"{self.response} ~ {self.predictors}")
        self.rows = None if analysis.subset is None else self.free_name("rows")
        self.weights = None if analysis.weights is None else self.free_name("w")

    def call(self, function: str, formula: str | None = None, **options: Any) -> Code:
        """``function(formula, data = data, subset = rows, ...)``. Pass weights yourself."""
        arguments = {"data": Code("data"), "subset": self.rows, **options}
        return rcode.call(function, Code(formula or self.formula), **arguments)

    def frame(self, name: str, drop_unused_levels: bool | None = True) -> list[str]:
        """Lines that make the model frame, with the weights, ready for ``model.matrix``."""
        frame = self.call(
            "model.frame", weights=self.weights, drop_unused_levels=drop_unused_levels
        )
        lone = [_AS_CONSTANT, f"{name}[] <- lapply({name}, as_constant)"]
        return [f"{name} <- {frame}", *(lone if self.lone_levels else ())]

    @property
    def lone_levels(self) -> dict[str, str]:
        """The level of each factor that has only one, which R would refuse."""
        variables = self._training.blueprint.variables.values()
        return {v.label: v.levels[0] for v in variables if v.levels and len(v.levels) == 1}

    @property
    def relearns(self) -> bool:
        """Whether R's `predict` would learn anew from its rows, as ``cut(x, 3)`` does its bins."""
        blueprint = self._training.blueprint
        remembered = {
            variable.node.code()
            for variable in blueprint.variables.values()
            if variable.node.value in ("poly", "ns", "bs", "scale")
        }
        return not remembered.issuperset(blueprint.memory.calls)

    def used_rows(self, na_action: str | None = None) -> Code:
        """R's own count of which rows of `data` a model uses: their positions, in order."""
        frame = self.call(
            "model.frame",
            weights=self.weights,
            na_action=na_action and Code(na_action),
            position=Code(f"seq_along({self._any_column()})"),
        )
        return Code(f'{frame}[["(position)"]]')

    def free_name(self, name: str) -> Code:
        """A name for an R variable that no column of the data hides."""
        while name in self._analysis.table:
            name += "_"
        return Code(name)

    @property
    def contrasts(self) -> Code | None:
        """The `contrasts` argument, for the functions that have one. Columns carry theirs too."""
        contrasts = self._contrasts()
        return Code(rcode.named("list", contrasts)) if contrasts else None

    @property
    def columns(self) -> dict[str, Column]:
        """The user's columns that the script reads, in their own order."""
        analysis = self._analysis
        needed = {*self._model_columns(), analysis.weights_column}
        needed.update(subset_columns(analysis.subset_text) if analysis.subset_text else ())
        return {name: analysis.table[name] for name in analysis.table.names if name in needed}

    def proof(self) -> Proof:
        """The lines that come before any model."""
        lines = [*self._level_lines(), *self._row_lines(), *self._dropping_levels()]
        notes = []
        for name in self._training.blueprint.removed_columns:
            if name not in self._model_columns():
                lines.append(f"data${spelt(name)} <- 0  # removed, so its gaps must drop no rows")
        for label, contrast in self._contrasts().items():
            if label in map(spelt, self._training.blueprint.data_columns):
                given = self._training.blueprint.contrasts[label]
                # Without the count, R would fill a narrow matrix out with more columns.
                count = "" if isinstance(given, str) else f", {given[0].shape[1]}"
                lines.append(f"contrasts(data${label}{count}) <- {contrast}")
        if any(self._unused_levels(name) for name in self._analysis.formula.response_columns):
            notes.append("Levels of the response that have no rows are dropped.")
        shared = Proof(self._analysis.formula.r_packages, lines, notes=notes)
        return shared + self._poly_with_gaps() + self._lone_columns() + self._scaled_constant()

    def _numbers_inside(self, function: str) -> list[Floats]:
        table, variables = self._analysis.table, self._training.blueprint.variables.values()
        names = (name for v in variables if v.node.value == function for name in v.columns)
        columns = (table[name] for name in names if name in table)
        return [column for column in columns if isinstance(column, np.ndarray)]

    def _poly_with_gaps(self) -> Proof:
        if not any(np.isnan(column).any() for column in self._numbers_inside("poly")):
            return Proof()
        note = "R's poly refuses gaps, so it is made to learn from the values present."
        return Proof(lines=[_POLY_WITH_GAPS], notes=[note])

    def _scaled_constant(self) -> Proof:
        if not any(np.nanmin(x) == np.nanmax(x) for x in self._numbers_inside("scale")):
            return Proof()
        note = "R's scale makes a constant NaN, which would drop every row, so it is made 0."
        return Proof(lines=[_SCALED_CONSTANT], notes=[note])

    def _lone_columns(self) -> Proof:
        if not self.lone_levels:
            return Proof()
        lines = [
            f"data${label} <- as_constant({rcode.call('factor', Code(f'data${label}'), level)})"
            for label, level in self.lone_levels.items()
            if self._training.blueprint.variables[label].node.kind == "name"
        ]
        note = "R refuses a factor with one level, so it is given that as a constant."
        return Proof(lines=[_AS_CONSTANT, *lines] if lines else [], notes=[note])

    def _model_columns(self) -> tuple[str, ...]:
        return *self._analysis.formula.response_columns, *self._training.blueprint.data_columns

    def _any_column(self) -> str:
        return spelt(self._model_columns()[0])

    def _response(self) -> Code:
        text, name = self._analysis.formula.response_text, self._training.classes.name
        is_column = name in self._analysis.table
        return Code(text if is_column or self._is_counts else f"factor({text})")

    @property
    def _is_counts(self) -> bool:
        return self._training.proportions is not None

    def _unused_levels(self, name: str) -> bool:
        column = self._analysis.table[name]
        return isinstance(column, Factor) and not column[self._training.rows].counts().all()

    def _level_lines(self) -> list[str]:
        """Levels are spelt out, because R's own order for text depends on the locale."""
        classes, lines = self._training.classes, []
        for name in dict.fromkeys(self._model_columns()):
            column, target = self._analysis.table[name], Code(f"data${spelt(name)}")
            if name == classes.name and not self._is_counts:
                lines.append(f"{target} <- {rcode.call('factor', target, levels=classes.levels)}")
            elif isinstance(column, Factor) and column.origin != "logical":
                function = "ordered" if column.ordered else "factor"
                lines.append(f"{target} <- {rcode.call(function, target, levels=column.levels)}")
        return lines

    def _dropping_levels(self) -> list[str]:
        """Several of R's functions would keep the levels that no row used has."""
        variables, lines = self._training.blueprint.variables.values(), []
        computed = {name for v in variables if v.node.kind != "name" for name in v.columns}
        for variable in variables:
            if variable.levels and variable.node.kind == "name":
                name, target = variable.node.value, Code(f"data${variable.label}")
                column = self._analysis.table[name]
                assert isinstance(column, Factor)
                if len(variable.levels) < len(column.levels) and name not in computed:
                    lines.append(f"{target} <- {rcode.call('factor', target, variable.levels)}")
        return lines

    @property
    def may_lack_levels(self) -> bool:
        """Whether a factor that the formula makes might have a level with no rows in R."""
        every_row = self.rows is None and not self._training.n_dropped
        return any(
            not (every_row and variable.node.value in ("factor", "as.factor", "ordered"))
            for variable in self._training.blueprint.variables.values()
            if variable.levels and not variable.logical and variable.node.kind != "name"
        )

    def _row_lines(self) -> list[str]:
        analysis, lines = self._analysis, []
        if analysis.subset_text:
            lines.append(f"{self.rows} <- with(data, which({subset_code(analysis.subset_text)}))")
        elif analysis.subset is not None:
            lines.append(f"{self.rows} <- {rcode.positions(analysis.subset)}")
        if analysis.weights_column is not None:
            column = f"data${spelt(analysis.weights_column)}"
            lines.append(f"{self.weights} <- {column}")
            if analysis.weights_column not in self._model_columns():
                lines.append(f"{column} <- NULL")
        elif analysis.weights is not None:
            lines.append(f"{self.weights} <- {rcode.exact(analysis.weights)}")
        return lines

    def _contrasts(self) -> dict[str, Code]:
        spelt_out = {}
        for label, contrast in self._training.blueprint.contrasts.items():
            if not isinstance(contrast, str):
                matrix, names = contrast
                contrast = rcode.call(
                    "structure", matrix, dimnames=rcode.call("list", None, names or None)
                )
            spelt_out[label] = Code(rcode.literal(contrast))
        return spelt_out
