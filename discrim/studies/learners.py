"""Contenders fitted to bare arrays, many times over, with their trouble noted and not raised."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError, SeparationWarning, collected_warnings
from discrim.formula.blueprint import Predictors
from discrim.methods.analysis import Analysis
from discrim.methods.base import Fit
from discrim.methods.registry import fit_class
from discrim.methods.training import Training
from discrim.random import RRandom
from discrim.studies.contenders import Contender
from discrim.studies.grid_search import Candidates, GridSearch, Trials, skip_draws

TROUBLES = ("separations", "warnings", "failures")


def as_frame(x: Floats, codes: Ints) -> pd.DataFrame:
    """Rows as a user would hold them: x1, x2, ... and the class y, from 1."""
    columns = [f"x{at + 1}" for at in range(x.shape[1])]
    return pd.DataFrame(x, columns=columns).assign(y=pd.Categorical(codes + 1))


class Rule(NamedTuple):
    """A fit, or None if it failed; a message for each of `TROUBLES` met; what tuning chose."""

    fit: Fit | None
    trouble: dict[str, str]
    chosen: str = ""

    def judged(self, x: Floats, codes: Ints) -> tuple[Ints | float, dict[str, str]]:
        """The mistakes in each class, missing after a failure, and all the trouble."""
        fit = self.fit
        if fit is None:
            return np.nan, self.trouble
        rows = Predictors(_design(fit._training, x), None)
        try:
            with collected_warnings() as raised:
                wrong = fit._decide(rows, fit.PredictOptions()) != codes
        except DiscrimError as error:
            return np.nan, {**self.trouble, "failures": str(error)}
        mistakes = np.bincount(codes[wrong], minlength=len(fit._training.classes))
        return mistakes, {**_by_kind(raised), **self.trouble}


class Team:
    """Contenders of one method that are all untuned, or all tuned on the same splits.

    Their design is laid out once, and filled with each training set. On small data most of a
    search is the cost of setting up each split, so the team's grids are scored in one search.
    """

    def __init__(self, members: Sequence[Contender], shared: Analysis, blank: Training) -> None:
        self._members, self._blank = members, blank
        self._analyses = [replace(member.analysis(shared), search=None) for member in members]
        self._kind = fit_class(shared.method)

    def learn(self, x: Floats, codes: Ints, seed: int) -> Iterator[tuple[str, Rule]]:
        """By label, what `discriminate` or `tune` would fit to these rows from this seed."""
        training = replace(self._blank, x=_design(self._blank, x), codes=codes)
        start = RRandom(seed)
        after_splits = start.copy()
        found = self._searched_together(training, after_splits)
        for at, (member, analysis) in enumerate(zip(self._members, self._analyses, strict=True)):
            rng, trials = (after_splits.copy(), found[at]) if found else (start.copy(), None)
            try:
                if trials:
                    skip_draws(self._kind, training, trials, rng)
                elif member.search:
                    trials = member.search.trials(analysis, training, rng)
                yield member.label, self._fitted(analysis, training, trials, rng)
            except DiscrimError as error:
                yield member.label, Rule(None, {"failures": str(error)})

    def _searched_together(self, training: Training, rng: RRandom) -> list[Trials] | None:
        """Each member's trials; or None after any trouble, which separate searches can place."""
        searches = [member.search for member in self._members if member.search]
        if len(searches) < 2:
            return None
        try:
            pairs = zip(searches, self._analyses, strict=True)
            own = [search.candidates(analysis, training) for search, analysis in pairs]
            settings = [setting for candidates in own for setting in candidates.settings]
            pooled = Candidates({}, [{}] * len(settings), settings)
            whole = searches[0].scored(self._analyses[0], training, pooled, rng)
        except DiscrimError:
            return None
        if whole.failures or any(whole.raised):
            return None
        scores = np.split(whole.scores, np.cumsum([len(each.settings) for each in own[:-1]]))
        return [
            replace(whole, **candidates._asdict(), scores=part)
            for candidates, part in zip(own, scores, strict=True)
        ]

    def _fitted(
        self, analysis: Analysis, training: Training, trials: Trials | None, rng: RRandom
    ) -> Rule:
        options = trials.best_options if trials else analysis.settings()
        with collected_warnings() as raised:
            fit = self._kind.from_training(analysis, training, options, rng)
        trouble = _by_kind(raised)
        # A fit to more columns than rows is separated too, but warns of the columns instead.
        if raised and getattr(fit, "separation", None):
            trouble.setdefault("separations", str(raised[0]))
        if trials is None:
            return Rule(fit, trouble)
        if in_splits := trials.warnings(list(map(str, raised))):
            trouble.setdefault("warnings", str(in_splits[0]))
        chosen = ", ".join(f"{name}={value!r}" for name, value in trials.best_parameters.items())
        return Rule(fit, trouble, chosen)


def form_teams(contenders: Sequence[Contender], sizes: tuple[int, ...], p: int) -> list[Team]:
    """The teams for training sets of `p` variables, with these numbers of rows in the classes."""
    members = defaultdict(list)
    for contender in contenders:
        members[contender.method, _scheme(contender.search)].append(contender)
    return [Team(team, *_laid_out(method, sizes, p)) for (method, _), team in members.items()]


def _scheme(search: GridSearch | None) -> Any:
    return search and (search.metric, *vars(search.resampling).values())


@lru_cache(maxsize=8)
def _laid_out(method: str, sizes: tuple[int, ...], p: int) -> tuple[Analysis, Training]:
    codes = np.repeat(np.arange(len(sizes)), sizes)
    analysis = Analysis.of("y ~ .", as_frame(np.zeros((len(codes), p)), codes), method, seed=0)
    return analysis, analysis.training()


def _design(training: Training, x: Floats) -> Floats:
    """The columns of ``y ~ .``, stored as the formula layer stores them."""
    design = np.ones((len(x), training.x.shape[1]), order="F")
    design[:, -x.shape[1] :] = x
    return design


def _by_kind(raised: Sequence[Warning]) -> dict[str, str]:
    """The first message of each kind."""
    return {
        "separations" if isinstance(warning, SeparationWarning) else "warnings": str(warning)
        for warning in reversed(raised)
    }
