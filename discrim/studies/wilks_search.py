"""Stepwise discriminant analysis by Wilks' lambda, on the scatter matrices alone.

The procedure is that of Jennrich (1977), in Statistical Methods for Digital Computers, volume 3.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints, Mask
from discrim.errors import DiscrimError, listed, warn
from discrim.formula.parsed import Formula
from discrim.inference.manova import rao_test
from discrim.methods.base import Fit
from discrim.methods.degeneracy import columns_are
from discrim.methods.normal import NormalFit
from discrim.options import check_number
from discrim.runtime.progress import progress
from discrim.solvers.scatter import Scatter, pooled_scatter
from discrim.solvers.sweep import Sweep, orthonormal
from discrim.studies.scope import Path, Rule, Scope

# SPSS's thresholds, to enter and to remove.
_F, _P = (3.84, 2.71), (0.05, 0.10)
_COLUMNS = ["wilks", "partial_wilks", "f", "df1", "df2", "p", "tolerance"]
_PARTIAL, _F_VALUE, _P_VALUE, _TOLERANCE = map(
    _COLUMNS.index, ("partial_wilks", "f", "p", "tolerance")
)


@dataclass(frozen=True)
class WilksRule(Rule):
    """See `discrim.stepwise`."""

    f_enter: float | None = None
    f_remove: float | None = None
    p_enter: float | None = None
    p_remove: float | None = None
    tolerance: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("tolerance", self.tolerance, at_least=1e-8, below=1)
        for name in ("f_enter", "f_remove", "p_enter", "p_remove"):
            if (value := getattr(self, name)) is not None:
                check_number(name, value, at_least=0, at_most=1 if name[0] == "p" else None)
        if self.by_p and (self.f_enter, self.f_remove) != (None, None):
            raise DiscrimError("Give thresholds for F or for p, not for both.")
        enter, remove = self.thresholds
        if self.direction in (None, "both") and (enter > remove if self.by_p else enter < remove):
            order = "p_enter at most p_remove" if self.by_p else "f_enter at least f_remove"
            raise DiscrimError(f"A term could enter and be removed at once. Make {order}.")

    @property
    def by_p(self) -> bool:
        """Whether the thresholds are p-values."""
        return (self.p_enter, self.p_remove) != (None, None)

    @property
    def thresholds(self) -> tuple[float, float]:
        """To enter and to remove. A default gives way where it would cross the one given."""
        enter, remove = (
            (self.p_enter, self.p_remove) if self.by_p else (self.f_enter, self.f_remove)
        )
        usual, stricter, laxer = (_P, min, max) if self.by_p else (_F, max, min)
        if enter is None:
            enter = usual[0] if remove is None else stricter(usual[0], remove)
        return enter, laxer(usual[1], enter) if remove is None else remove

    def check_start(self, fit: Fit, scope: Scope) -> None:
        """An interaction that must stay needs the terms that it contains to stay too."""
        needed = set().union(*(scope.margins.get(term, ()) for term in scope.lower))
        if absent := [scope.terms[term].label for term in sorted(needed - scope.lower)]:
            raise DiscrimError(
                f"The lower scope has an interaction without {listed(absent)}. Write it with *."
            )

    def search(self, scope: Scope) -> WilksPath:
        """Remove the weakest term if it fails its threshold; otherwise enter the strongest."""
        model = _Model(scope)
        self._begin(model, scope)
        visited = {frozenset(model.terms)}
        history, chosen = [self._open_moves(model, scope)], list[int]()
        with progress("Selecting", None) as advance:
            while len(chosen) != self.steps and (at := self._best(history[-1])) is not None:
                term = int(history[-1].terms[at])
                # Thresholds alone do not rule a cycle out among terms of different widths.
                if (after := frozenset(model.terms) ^ {term}) in visited:
                    break
                visited.add(after)
                model.move(term)
                chosen.append(at)
                history.append(self._open_moves(model, scope))
                advance(1)
        # Interactions keep their order, on which the coding of their factors can depend.
        order = sorted(model.terms, key=lambda term: term + 1 if term in scope.margins else 0)
        labels = [term.label for term in scope.terms]
        return WilksPath(self, scope.formula(order), labels, history, chosen)

    def _begin(self, model: _Model, scope: Scope) -> None:
        """Enter the terms that must stay and, for a backward search, all the others."""
        wanted, failed = sorted(scope.lower), []
        if self.direction == "backward":
            wanted += [term for term in range(len(scope.terms)) if term not in scope.lower]
            if sum(map(len, model.blocks)) > model.df_within:
                raise DiscrimError(
                    "There are too few cases to start from every term, as a backward search does. "
                    "Use direction='both' or 'forward', or fewer terms."
                )
        for term in wanted:
            supported = scope.margins.get(term, set()).issubset(model.terms)
            if supported and model.tolerance(term) >= self.tolerance:
                model.move(term)
            else:
                failed.append(scope.terms[term].label)
        if failed:
            warn(
                f"The search starts without {listed(failed)}: by the tolerance test, constant or "
                "collinear with earlier terms. Remove what is redundant from the formula."
            )

    def _open_moves(self, model: _Model, scope: Scope) -> _Moves:
        leaving = [] if self.direction == "forward" else scope.droppable(model.terms)
        entering = [] if self.direction == "backward" else scope.addable(model.terms)
        moves = model.tests(leaving, entering)
        barred = ~moves.inside & (moves.table[:, _TOLERANCE] < self.tolerance)
        moves.table[barred, :_TOLERANCE] = np.nan
        return moves

    def _best(self, moves: _Moves) -> int | None:
        """Terms of different widths are ranked by p; where that is 0 or tied, by lambda."""
        f, p, partial = (moves.table[:, column] for column in (_F_VALUE, _P_VALUE, _PARTIAL))
        enter, remove = self.thresholds
        inside = moves.inside
        weak = np.flatnonzero(inside & (p > remove if self.by_p else f < remove))
        if len(weak):
            return int(weak[_first_least(-p[weak], -partial[weak])])
        strong = np.flatnonzero(~inside & (p <= enter if self.by_p else f >= enter))
        return int(strong[_first_least(p[strong], partial[strong])]) if len(strong) else None


class _Moves(NamedTuple):
    """A row of `_COLUMNS` for each term that may move. Those `inside` would leave."""

    terms: Ints
    inside: Mask
    table: Floats


@dataclass(frozen=True, eq=False)
class WilksPath(Path):
    """`history` has the open moves before each step and after the last; `chosen`, the one made."""

    title = "Stepwise selection by Wilks' lambda"
    formats: ClassVar[dict[str, str]] = {"f": ".3f", "df1": ".6g", "df2": ".6g", "p": "p"}

    rule: WilksRule
    formula: Formula
    labels: Sequence[str]
    history: Sequence[_Moves]
    chosen: Sequence[int]

    @property
    def moves(self) -> list[str]:
        return [self._name(self.history[step], at) for step, at in enumerate(self.chosen)]

    @property
    def description(self) -> str:
        rule, (enter, remove) = self.rule, self.rule.thresholds
        name = "p" if rule.by_p else "F"
        parts = [f"{name} to enter {enter:g}"] * (rule.direction != "backward")
        parts += [f"{name} to remove {remove:g}"] * (rule.direction != "forward")
        return f"{rule.direction or 'both'}; {', '.join(parts)}, tolerance {rule.tolerance:g}"

    def steps(self) -> pd.DataFrame:
        rows = [self.history[step].table[at] for step, at in enumerate(self.chosen)]
        index = pd.RangeIndex(1, len(rows) + 1)
        table = pd.DataFrame(np.reshape(rows, (-1, len(_COLUMNS))), index, _COLUMNS)
        table.insert(0, "step", pd.array(self.moves, dtype=str))
        return table

    def candidates(self, step: int) -> pd.DataFrame:
        moves = self.history[step]
        names = [self._name(moves, at) for at in range(len(moves.terms))]
        return pd.DataFrame(moves.table, names, _COLUMNS, copy=True)

    def _name(self, moves: _Moves, at: int) -> str:
        return f"{'-' if moves.inside[at] else '+'} {self.labels[moves.terms[at]]}"


class _Model:
    """The terms that are in, in order of entry, and the tests of moving any term."""

    def __init__(self, scope: Scope) -> None:
        _check_margins(scope)
        if isinstance(scope.fit, NormalFit):
            scatter = scope.fit._scatter
        else:
            scatter = pooled_scatter(scope.training.source, len(scope.training.classes))
        if (leaked := scatter.flat & ~scatter.constant).any():
            warn(
                f"{columns_are(scope.training.blueprint.columns, leaked)} constant within every "
                "class, which gives the class away, and so cannot enter. Narrow the scope."
            )
        roots, self.blocks = _orthonormal_terms(scatter, scope)
        self.terms: list[int] = []
        self.df_between = len(scatter.counts) - 1
        self.df_within = scatter.n - len(scatter.counts)
        self._sweep = Sweep(roots[: len(scatter.root)], roots[len(scatter.root) :])
        self._widths = np.array([len(block) for block in self.blocks], dtype=np.intp)
        self._firsts = np.array([block.start for block in self.blocks], dtype=np.intp)

    def move(self, term: int) -> None:
        if term in self.terms:
            self._sweep.remove(self.blocks[term])
            self.terms.remove(term)
        else:
            self._sweep.enter(self.blocks[term])
            self.terms.append(term)

    def tolerance(self, term: int) -> float:
        """The least tolerance of any column, were the term to enter."""
        block = np.array([self.blocks[term]], dtype=np.intp)
        return float(self._sweep.entering(block)[1][0]) if block.size else 0.0

    def tests(self, leaving: list[int], entering: list[int]) -> _Moves:
        """The test of each move, but none for a term that does not vary at all."""
        terms = np.array(leaving + entering, dtype=np.intp)
        terms = terms[self._widths[terms] > 0]
        widths, (change, tolerance) = self._widths[terms], np.empty((2, len(terms)))
        inside = np.arange(len(terms)) < len(leaving)
        for side, measure in (inside, self._sweep.leaving), (~inside, self._sweep.entering):
            for width in set(widths[side].tolist()):
                alike = side & (widths == width)
                blocks = self._firsts[terms[alike], None] + np.arange(width)
                change[alike], tolerance[alike] = measure(blocks)
        given = len(self._sweep.columns) - widths * inside
        test = rao_test(change, widths, self.df_between, self.df_within - given)
        wilks = np.exp(np.where(inside, change, -change) - self._sweep.minus_log_wilks)
        return _Moves(
            terms, inside, np.array([wilks, np.exp(-change), *test.values(), tolerance]).T
        )


def _first_least(p: Floats, partial: Floats) -> int:
    """The first of the least, so that rounding does not choose between equivalent terms."""
    tied = p <= p.min() + 1e-9 * abs(p.min())
    least = partial[tied].min()
    return int((tied & (partial <= least + 1e-11 * abs(least))).argmax())


def _orthonormal_terms(scatter: Scatter, scope: Scope) -> tuple[Floats, list[range]]:
    """The within root above the between root, with each term's columns orthonormal in the first.

    Also each term's place. Columns that stand for no case (an empty level or cell) are left out.
    """
    lengths = np.where(scatter.flat, np.inf, np.sqrt(scatter.squares))
    roots, within = np.vstack([scatter.root, scatter.between_root]) / lengths, len(scatter.root)
    varies, blocks = np.isfinite(lengths).tolist(), list[range]()
    for at, term in enumerate(scope.terms):
        first, width = term.columns.start, int(varies[term.columns.start])
        if term.columns.stop > first + 1:
            given = [column for margin in scope.margins.get(at, ()) for column in blocks[margin]]
            own = roots[:, term.columns]
            own = own @ orthonormal(own[:within], roots[:within, given])
            width = own.shape[1]
            roots[:, first : first + width] = own
        blocks.append(range(first, first + width))
    return roots, blocks


def _check_margins(scope: Scope) -> None:
    """Refuse an interaction whose columns would depend on which unrelated terms are in."""
    for at, margins in scope.margins.items():
        term = scope.terms[at]
        if len(margins) == 2 ** len(term.variables) - 2 or not any(term.codings):
            continue
        labels = [scope.terms[other].label for other in (*margins, at)]
        if scope.training.blueprint.columns_of(labels) is None:
            raise DiscrimError(
                f"How {term.label!r} is coded depends on terms that it does not contain, so it "
                "cannot be tested by itself. Write it with * to add its main effects."
            )
