"""Stepwise logistic regression by an information criterion, along the path of R's ``step``."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, collected_warnings, listed
from discrim.formula.parsed import Formula
from discrim.methods.base import Fit
from discrim.methods.logit.model import LogitModel, Score
from discrim.options import check_choice, check_number
from discrim.runtime.progress import progress
from discrim.studies.scope import Path, Rule, Scope

_ROUNDING = 1e-12
# Fits to the same span agree in deviance as closely as they have converged.
_SAME_DEVIANCE = 1e-6


@dataclass(frozen=True)
class AicRule(Rule):
    """See `discrim.stepwise`."""

    criterion: str | None = None
    k: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.criterion is not None:
            check_choice("criterion", self.criterion, ("aic", "bic"))
        if self.k is not None:
            check_number("k", self.k, at_least=0)
            if self.criterion is not None:
                raise DiscrimError("criterion and k both set the penalty. Give one of them.")

    @property
    def way(self) -> str:
        """The direction. As in R, with no scope it is backward unless another is asked for."""
        return self.direction or ("both" if self.scope else "backward")

    def check_start(self, fit: Fit, scope: Scope) -> None:
        """The fit must lie between the bounds."""
        inside = {frozenset(scope.terms[at].variables) for at in scope.start}
        own = fit._training.blueprint.terms
        if beyond := [term.label for term in own if frozenset(term.variables) not in inside]:
            raise DiscrimError(
                f"The fit has {listed(beyond)}, which the upper scope lacks. Begin the scope with "
                "'~ . +' to include the fit's terms."
            )
        if absent := [scope.terms[at].label for at in sorted(scope.lower - set(scope.start))]:
            raise DiscrimError(
                f"The lower scope has {listed(absent)}, which the fit lacks. Add such terms to it."
            )

    def search(self, scope: Scope) -> AicPath:
        """Drop wholly aliased terms, last first; then make the best move while one helps."""
        judge = _Judge(scope)
        k = math.log(judge.bic_size) if self.criterion == "bic" else 2 if self.k is None else self.k
        formula = first = scope.formula(dict.fromkeys([*scope.start, *sorted(scope.lower)]))
        history, chosen = [], list[int]()
        with progress("Selecting", None) as advance:
            while True:
                labels = scope.labels(formula)
                moves = [_Move("<none>", -1, judge.score(formula, list(labels)))]
                for name, term in self._open_moves(scope, labels):
                    score = judge.score(formula, [*labels.keys() ^ {term}], name[0], term)
                    if name[0] == "-" or score.rank != moves[0].score.rank:
                        moves.append(_Move(name, term, score))
                    advance(1)
                history.append(moves)
                if len(chosen) == self.steps or not (at := _best(moves, k)):
                    break
                chosen.append(at)
                formula = scope.moved(formula, moves[at].name[0], moves[at].term)
        n_rows = judge.model.n_rows
        return AicPath(self, formula, first, k, n_rows, judge.recoded, history, chosen)

    def _open_moves(self, scope: Scope, labels: dict[int, str]) -> list[tuple[str, int]]:
        drops = [] if self.way == "forward" else scope.droppable(labels)
        adds = [] if self.way == "backward" else scope.addable(labels)
        return [
            *((f"- {labels[term]}", term) for term in drops),
            *((f"+ {scope.terms[term].label}", term) for term in adds),
        ]


class _Move(NamedTuple):
    name: str
    term: int
    score: Score


@dataclass(frozen=True, eq=False)
class AicPath(Path):
    """`history` has the open moves before each step and after the last; `chosen`, the one made.

    `recoded` says that some model visited or tried codes its factors unlike the largest.
    """

    title = "Stepwise selection by an information criterion"
    formats: ClassVar[dict[str, str]] = {
        "df": ".0f",
        **dict.fromkeys(("deviance", "residual_deviance", "aic"), ".4f"),
    }

    rule: AicRule
    formula: Formula
    first: Formula
    k: float
    n_rows: int
    recoded: bool
    history: Sequence[Sequence[_Move]]
    chosen: Sequence[int]

    @property
    def moves(self) -> list[str]:
        return [self.history[step][at].name for step, at in enumerate(self.chosen)]

    @property
    def description(self) -> str:
        name = "BIC" if self.rule.criterion == "bic" else "AIC"
        return f"{self.rule.way}; {name}, at {self.k:.4g} a coefficient"

    def steps(self) -> pd.DataFrame:
        deviance, rank, aic = np.array([moves[0].score for moves in self.history]).T
        columns = {
            "step": ["", *self.moves],
            "df": 0.0 - np.diff(rank, prepend=np.nan),
            "deviance": np.abs(np.diff(deviance, prepend=np.nan)),
            "df_residual": (self.n_rows - rank).astype(int),
            "residual_deviance": deviance,
            "aic": aic + (self.k - 2) * rank,
        }
        return pd.DataFrame(columns)

    def candidates(self, step: int) -> pd.DataFrame:
        moves = self.history[step]
        deviance, rank, aic = np.array([move.score for move in moves]).T
        aic = aic[0] - 2 * rank[0] + (deviance - deviance[0]) + self.k * rank
        columns = {"df": [np.nan, *np.abs(rank[1:] - rank[0])], "deviance": deviance, "aic": aic}
        table = pd.DataFrame(columns, [move.name for move in moves])
        return table.sort_values("aic", kind="stable")


class _Judge:
    """Fits each model once, to columns of the largest design wherever R would code it alike."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._scores = scope, dict[frozenset[int], Score]()
        self.model = LogitModel.of(scope.analysis, scope.training, scope.analysis.settings())
        self.recoded = False

    @property
    def bic_size(self) -> float:
        """The sample size of `LogitFit.bic`."""
        return self.model.n_rows if len(self.model.order) == 2 else self.model.totals.sum()

    def score(self, formula: Formula, terms: list[int], sign: str = "", term: int = -1) -> Score:
        """The score of `terms`, which are those of `formula` after the move, if one is given."""
        scope, key = self._scope, frozenset(terms)
        if key in self._scores:
            return self._scores[key]
        model = self.model
        columns = scope.training.blueprint.columns_of([scope.terms[at].label for at in terms])
        if columns is None:
            self.recoded = True
            with collected_warnings():
                own = scope.on_same_rows(scope.moved(formula, sign, term) if sign else formula)
                training = own.training()
            model = LogitModel.of(own, training, model.options)
            columns = np.arange(training.x.shape[1])
        return self._scores.setdefault(key, model.score(columns))


def _best(moves: Sequence[_Move], k: float) -> int:
    """The move to make; 0 is none. Of moves that differ only by rounding, the first is taken."""
    deviance, rank, _ = np.array([move.score for move in moves]).T
    same = np.abs(deviance - deviance[0]) <= _SAME_DEVIANCE * (1 + deviance[0])
    if aliased := int(np.flatnonzero(same & (rank == rank[0]))[-1]):
        return aliased
    criterion = deviance + k * rank
    return int((criterion <= criterion.min() + _ROUNDING * (1 + criterion[0])).argmax())
