"""The loop of a simulation: draw, fit every method, count its errors. It builds no table."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import DiscrimError
from discrim.runtime.threads import stop_if_abandoned
from discrim.studies.contenders import Contender
from discrim.studies.learners import form_teams
from discrim.studies.scenarios import Scenario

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
    sizes = sampler.scenario.sizes
    teams = form_teams(contenders, sizes, sampler.scenario.n_variables)
    tallies = {each.label: Tally.blank(len(replications), len(sizes)) for each in contenders}
    for at, replication in enumerate(replications):
        stop_if_abandoned()
        with naming_scenario(sampler.label):
            if not (sampler.train_once and at):
                training = sampler.training(replication)
                rules = [labelled for team in teams for labelled in team.learn(*training)]
            x, codes = sampler.validation(replication)
        for label, rule in rules:
            tally = tallies[label]
            tally.mistakes[at], messages = rule.judged(x, codes)
            trouble = {kind: Trouble(1, replication, text) for kind, text in messages.items()}
            tally.note(trouble, {rule.chosen: 1} if rule.chosen else {})
    return list(tallies.values())
