"""The loop of a simulation: draw, fit every method, count its errors. It builds no table."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
from discrim.runtime.threads import stop_if_abandoned
from discrim.studies.contenders import Contender
from discrim.studies.scenarios import Scenario

TROUBLES = ("separations", "warnings", "failures")
_TRAINING, _VALIDATION = range(2)


@contextmanager
def naming_scenario(label: Any) -> Iterator[None]:
    """Say which scenario an error comes from."""
    try:
        yield
    except DiscrimError as error:
        raise DiscrimError(f"In scenarios[{label!r}]: {error}") from error.__cause__


@dataclass(frozen=True, eq=False)
class Sampler:
    """The data of a scenario's replications.

    Each set has its own stream, from the seed, the label and the replication's number alone.
    """

    label: Any
    scenario: Scenario
    seed: int
    train_once: bool
    validation_factor: int

    def training(self, replication: int) -> tuple[Floats, Ints, int]:
        """Rows, their class codes, and the seed that every method starts from."""
        rng = self._stream(0 if self.train_once else replication, _TRAINING)
        x, codes = self.scenario._draw(rng)
        order = rng.permutation(len(codes))  # a method may hold out the last rows
        return x[order], codes[order], int(rng.integers(2**31 - 1))

    def validation(self, replication: int) -> tuple[Floats, Ints]:
        """Rows and their class codes."""
        return self.scenario._draw(self._stream(replication, _VALIDATION), self.validation_factor)

    def _stream(self, replication: int, part: int) -> np.random.Generator:
        digest = hashlib.sha256(f"{self.seed} {replication} {part} {self.label}".encode()).digest()
        return np.random.default_rng(int.from_bytes(digest))


def as_frame(x: Floats, codes: Ints) -> pd.DataFrame:
    """Rows as a user would hold them: x1, x2, ... and the class y, from 1."""
    columns = [f"x{at + 1}" for at in range(x.shape[1])]
    return pd.DataFrame(x, columns=columns).assign(y=pd.Categorical(codes + 1))


class Trouble(NamedTuple):
    """How many replications met a kind of trouble, and the first of them with its message."""

    times: int
    first: int
    message: str


@dataclass(eq=False)
class Tally:
    """One method over a run of replications.

    `mistakes` is replications x classes, and `chosen` counts the settings that tuning chose.
    """

    mistakes: Floats
    trouble: dict[str, Trouble]
    chosen: dict[str, int]

    @classmethod
    def blank(cls, replications: int, n_classes: int) -> Tally:
        """Before any outcome. The row of a replication that fails stays missing."""
        return cls(np.full((replications, n_classes), np.nan), {}, {})

    @classmethod
    def joined(cls, parts: Sequence[Tally]) -> Tally:
        """Consecutive runs as one."""
        whole = cls(np.concatenate([part.mistakes for part in parts]), {}, {})
        for part in parts:
            whole.note(part.trouble, part.chosen)
        return whole

    def note(self, trouble: dict[str, Trouble], chosen: dict[str, int]) -> None:
        """Count later trouble and choices."""
        for kind, later in trouble.items():
            earlier = self.trouble.get(kind, later._replace(times=0))
            self.trouble[kind] = earlier._replace(times=earlier.times + later.times)
        for setting, times in chosen.items():
            self.chosen[setting] = self.chosen.get(setting, 0) + times


def run_replications(contenders: Sequence[Contender], task: tuple[Sampler, range]) -> list[Tally]:
    """A tally for each contender."""
    sampler, replications = task
    sizes, n_variables = sampler.scenario.sizes, sampler.scenario.n_variables
    learners = [_Learner(contender, sizes, n_variables) for contender in contenders]
    tallies = [Tally.blank(len(replications), len(sizes)) for _ in contenders]
    for at, replication in enumerate(replications):
        stop_if_abandoned()
        with naming_scenario(sampler.label):
            if not (sampler.train_once and at):
                training = sampler.training(replication)
                rules = [learner.learn(*training) for learner in learners]
            x, codes = sampler.validation(replication)
        for rule, tally in zip(rules, tallies, strict=True):
            tally.mistakes[at], messages = rule.judged(x, codes)
            trouble = {kind: Trouble(1, replication, text) for kind, text in messages.items()}
            tally.note(trouble, {rule.chosen: 1} if rule.chosen else {})
    return tallies


class _Rule(NamedTuple):
    """A fit, or None if it failed; a message for each kind of trouble; what tuning chose."""

    fit: Fit | None
    trouble: dict[str, str]
    chosen: str = ""

    def judged(self, x: Floats, codes: Ints) -> tuple[Ints | float, dict[str, str]]:
        """The mistakes in each class, and the trouble so far."""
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


class _Learner:
    """A contender on a design that is laid out once, and then filled with each training set."""

    def __init__(self, contender: Contender, sizes: tuple[int, ...], n_variables: int) -> None:
        shared, self._blank = _laid_out(contender.method, sizes, n_variables)
        self._analysis = replace(contender.analysis(shared), search=None)
        self._search, self._kind = contender.search, fit_class(contender.method)

    def learn(self, x: Floats, codes: Ints, seed: int) -> _Rule:
        """What `discriminate` or `tune` would fit to these rows from this seed."""
        training = replace(self._blank, x=_design(self._blank, x), codes=codes)
        analysis, rng, chosen = self._analysis, RRandom(seed), ""
        try:
            with collected_warnings() as raised:
                if self._search:
                    trials = self._search.trials(analysis, training, rng)
                    options = trials.best_options
                    chosen = ", ".join(f"{k}={v!r}" for k, v in trials.best_parameters.items())
                else:
                    options = analysis.settings()
                fit = self._kind.fitted(analysis, training, options, rng)
        except DiscrimError as error:
            return _Rule(None, {"failures": str(error)})
        trouble = _by_kind(raised)
        if self._search and (in_folds := trials.warnings(list(map(str, raised)))):
            trouble.setdefault("warnings", str(in_folds[0]))
        # A fit to more columns than rows is separated too, but warns of the columns instead.
        if raised and getattr(fit, "separation", None):
            trouble.setdefault("separations", str(raised[0]))
        return _Rule(fit, trouble, chosen)


@lru_cache(maxsize=8)
def _laid_out(method: str, sizes: tuple[int, ...], n_variables: int) -> tuple[Analysis, Training]:
    codes = np.repeat(np.arange(len(sizes)), sizes)
    frame = as_frame(np.zeros((len(codes), n_variables)), codes)
    analysis = Analysis.of("y ~ .", frame, method, seed=0)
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
