"""The part of an R script that every method shares: the data, the formula, the rows, the weights."""

from __future__ import annotations

from typing import Any

from discrim.compat import rcode
from discrim.compat.checks import Proof
from discrim.compat.rcode import Code
from discrim.formula.names import spelt
from discrim.formula.subset import subset_code, subset_columns
from discrim.frames.columns import Column, Factor
from discrim.methods.analysis import Analysis
from discrim.methods.training import Training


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
        lines = [*self._level_lines(), *self._row_lines()]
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
        return Proof(self._analysis.formula.r_packages, lines, notes=notes)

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
