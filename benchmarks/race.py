"""One piece of work, timed in discrim, in R and in Python peers, with the answers compared."""

import gc
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from discrim.compat.session import run_r

_ROUNDS, _SECONDS_A_ROUND = 3, 0.4

# As long as all the rounds, and twice unless once is slow.
# Sys.time() resolves microseconds, where system.time() does not.
_R_TIMER = f"""
best_time <- function(work) {{
  times <- c()
  repeat {{
    start <- Sys.time(); result <<- work()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    enough <- sum(times) > {_ROUNDS * _SECONDS_A_ROUND} && (length(times) > 1 || times[1] > 5)
    if (enough) return(min(times))
  }}
}}
result <- NULL
"""


@dataclass(frozen=True)
class Peer:
    """`answer` turns its result into what `Race.peer_answer` gives for ours."""

    run: Callable[[], Any]
    answer: Callable[[Any], Any]


@dataclass(frozen=True)
class Race:
    """`answer` of our result must equal `r_answer` of R's `result`, to `tolerance`.

    Peers stop by other rules or bin their data, so their `peer_answer` (probabilities, or class
    codes) need only be within `peer_tolerance` on average.
    """

    data: pd.DataFrame
    run: Callable[[], Any]
    answer: Callable[[Any], Any]
    r: str
    r_answer: str
    r_setup: str = ""
    tolerance: float = 1e-9
    peers: Mapping[str, Peer] = field(default_factory=dict)
    peer_answer: Callable[[Any], Any] | None = None
    peer_tolerance: float = 1e-3


@dataclass(frozen=True)
class Times:
    """Seconds, and whoever's answer was not ours."""

    ours: float
    r: float | None
    peers: Mapping[str, float]
    disagreements: list[str]


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The fastest of the runs that fill one round, and the last one's result."""
    times: list[float] = []
    gc.collect()
    while sum(times) <= _SECONDS_A_ROUND:
        result = None  # free the last result before the next is made
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_race(race: Race, with_r: bool = True) -> Times:
    """Time everyone in turn, and round again, since a machine's speed drifts."""
    with warnings.catch_warnings(action="ignore"):
        race.run()  # loads, or compiles, whatever it needs
        ours, peers, gaps = np.inf, dict.fromkeys(race.peers, np.inf), {}
        for _ in range(_ROUNDS):
            seconds, result = best_time(race.run)
            ours = min(ours, seconds)
            for name, peer in race.peers.items():
                seconds, theirs = best_time(peer.run)
                peers[name] = min(peers[name], seconds)
                expected = (race.peer_answer or race.answer)(result)
                gaps[name] = np.abs(_flat(peer.answer(theirs)) - _flat(expected)).mean()
        disagreements = [
            f"{name} by {gap:.1e}" for name, gap in gaps.items() if not gap <= race.peer_tolerance
        ]
        if not with_r:
            return Times(ours, None, peers, disagreements)
        packages = "library(MASS); library(nnet); library(e1071); library(gbm)"
        script = "\n".join([packages, _R_TIMER, race.r_setup])
        timed = f"best_time(function() {{ set.seed(1); {race.r} }})"
        in_r, answer = run_r(script, timed, race.r_answer, data=race.data)
        theirs = _flat(answer.values)
        gap = np.abs(_flat(race.answer(result)) - theirs).max() / np.abs(theirs).max()
    if not gap <= race.tolerance:
        disagreements.append(f"R by {gap:.1e}")
    return Times(ours, float(in_r.values[0]), peers, disagreements)


def _flat(values: Any) -> Any:
    return np.asarray(values, dtype=np.float64).ravel()
