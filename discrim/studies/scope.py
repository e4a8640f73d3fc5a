"""What the stepwise searches share: the models they may visit, and the rows that judge them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from discrim.errors import DiscrimError, collected_warnings
from discrim.formula.layout import Term
from discrim.formula.parsed import Formula
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit
from discrim.methods.training import Training
from discrim.options import check_choice, check_number

DIRECTIONS = ("both", "forward", "backward")


@dataclass(frozen=True)
class Rule(ABC):
    """The options of a search. `scope` is read into a dict of formulas, `lower` and `upper`."""

    direction: str | None = None
    scope: Any = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.direction is not None:
            check_choice("direction", self.direction, DIRECTIONS)
        if self.steps is not None:
            check_number("steps", self.steps, at_least=0, whole=True)
        object.__setattr__(self, "scope", _read_scope(self.scope))

    @abstractmethod
    def check_start(self, fit: Fit, scope: Scope) -> None:
        """Refuse a search that cannot start as it was asked to. A fold starts as near as it can."""

    @abstractmethod
    def search(self, scope: Scope) -> Path:
        """Walk from model to model until no move is left."""


class Path(ABC):
    """Where a search went. `formula` is the model that it ended at."""

    title: ClassVar[str]
    formats: ClassVar[dict[str, str]]
    formula: Formula

    @property
    @abstractmethod
    def moves(self) -> list[str]:
        """The moves made, as R writes them: ``+ age``, ``- race``."""

    @property
    @abstractmethod
    def description(self) -> str:
        """The direction and the criterion, in words."""

    @abstractmethod
    def steps(self) -> pd.DataFrame:
        """The table of the moves made."""

    @abstractmethod
    def candidates(self, step: int) -> pd.DataFrame:
        """The moves that were open after `step` of them had been made."""


@dataclass(frozen=True, eq=False)
class Scope:
    """The largest model, whose complete rows judge all the others. Terms are known by position.

    `lower` holds the terms that must stay, and `start` those of the fit, in its order. `fit`
    is the largest model, if that has been fitted already.
    """

    analysis: Analysis
    training: Training
    lower: frozenset[int]
    start: tuple[int, ...]
    fit: Fit | None

    @classmethod
    def of(cls, analysis: Analysis, bounds: Mapping[str, str], fit: Fit | None = None) -> Scope:
        """Read the bounds, in which ``.`` is the model of `analysis`. `fit` is its fit."""
        dot = analysis._dot_columns(analysis.table)
        own = analysis.formula
        named = {side: own.updated(text, dot).expanded(dot) for side, text in bounds.items()}
        start, lower = own.expanded(dot), named["lower"].terms if "lower" in named else ()
        if "upper" in named or not all(term in start.terms for term in lower):
            parts = [named.get("upper", start), *([named["lower"]] if lower else [])]
            codes = [part.code(term) for part in parts for term in part.terms]
            analysis, fit = replace(analysis, formula=own.with_terms(codes, dot)), None
        with collected_warnings():  # the final fit gives those that still matter
            training = fit._training if fit else analysis.training()
        places = _places(training.blueprint.terms)

        def found(terms: Iterable[tuple[str, ...]]) -> tuple[int, ...]:
            return tuple(places[term] for term in map(frozenset, terms) if term in places)

        return cls(analysis, training, frozenset(found(lower)), found(start.terms), fit)

    @property
    def terms(self) -> tuple[Term, ...]:
        """Every term that a model may have."""
        return self.training.blueprint.terms

    @cached_property
    def margins(self) -> dict[int, set[int]]:
        """The terms that each interaction contains."""
        by_first = defaultdict(list)
        for at, term in enumerate(self.terms):
            by_first[term.variables[0]].append(at)
        return {
            at: {
                other
                for variable in own
                for other in by_first[variable]
                if other != at and own.issuperset(self.terms[other].variables)
            }
            for at, term in enumerate(self.terms)
            if len(own := set(term.variables)) > 1
        }

    def droppable(self, model: Collection[int]) -> list[int]:
        """The model's terms that need not stay, and that none of its interactions contains."""
        held = self.lower.union(*(self.margins[at] for at in self.margins.keys() & model))
        return [at for at in model if at not in held]

    def addable(self, model: Collection[int]) -> list[int]:
        """The terms that the model lacks, though it has all that they contain."""
        inside = set(model)
        barred = inside | {at for at, margins in self.margins.items() if not margins <= inside}
        return [at for at in range(len(self.terms)) if at not in barred]

    def formula(self, model: Iterable[int]) -> Formula:
        """The formula with these terms, and the fit's response, intercept and offsets."""
        return self.analysis.formula.with_terms((self.terms[at].label for at in model), self._dot)

    def moved(self, formula: Formula, sign: str, term: int) -> Formula:
        """The formula plus or minus a term, in the order that R's ``update`` gives."""
        code = self.analysis.formula.expanded(self._dot).code(self.terms[term].variables)
        return formula.updated(f". ~ . {sign} {code}", ())

    def labels(self, formula: Formula) -> dict[int, str]:
        """A formula's terms in its own order, and under its own names for them."""
        places = _places(self.terms)
        return {places[frozenset(term)]: ":".join(term) for term in formula.expanded(()).terms}

    def on_same_rows(self, formula: Formula) -> Analysis:
        """The analysis of a smaller model, on the rows that are complete for the largest."""
        analysis = replace(self.analysis, formula=formula)
        if self.training.n_dropped:
            with collected_warnings():
                if len(analysis.training()) > len(self.training):
                    return replace(analysis, subset=self.training.rows, subset_text=None)
        return analysis

    @property
    def _dot(self) -> tuple[str, ...]:
        return self.analysis._dot_columns(self.analysis.table)


def _places(terms: Iterable[Term]) -> dict[frozenset[str], int]:
    return {frozenset(term.variables): at for at, term in enumerate(terms)}


def _read_scope(scope: Any) -> dict[str, str]:
    bounds = {} if scope is None else {"upper": scope} if isinstance(scope, str) else scope
    if not isinstance(bounds, Mapping) or not all(isinstance(v, str) for v in bounds.values()):
        raise DiscrimError(
            "scope must be a formula for the largest model, such as '~ .^2', or a dict of "
            "formulas, such as {'lower': '~ age', 'upper': '~ . + I(age^2)'}."
        )
    for side in bounds:
        check_choice("A key of scope", side, ("lower", "upper"))
    return dict(bounds)
