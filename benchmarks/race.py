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

_SECONDS_OF_REPEATS = 2.0

# The same rule as `best_time`. Sys.time() resolves microseconds, where system.time() does not.
_R_TIMER = f"""
best_time <- function(work) {{
  times <- c()
  repeat {{
    start <- Sys.time(); result <<- work()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    enough <- sum(times) > {_SECONDS_OF_REPEATS} && (length(times) > 1 || times[1] > 5)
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
    """The fastest of the runs that fit in a few seconds: two at least, unless one takes long."""
    times: list[float] = []
    gc.collect()
    while sum(times) <= _SECONDS_OF_REPEATS or (len(times) < 2 and times[0] <= 5):
        result = None  # free the last result before the next is made
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_race(race: Race, with_r: bool = True) -> Times:
    """Time everyone, one after another."""
    with warnings.catch_warnings(action="ignore"):
        race.run()  # loads, or compiles, whatever it needs
        ours, result = best_time(race.run)
        peers, disagreements = {}, []
        for name, peer in race.peers.items():
            peers[name], theirs = best_time(peer.run)
            expected = (race.peer_answer or race.answer)(result)
            gap = np.abs(_flat(peer.answer(theirs)) - _flat(expected)).mean()
            if not gap <= race.peer_tolerance:
                disagreements.append(f"{name} by {gap:.1e}")
        if not with_r:
            return Times(ours, None, peers, disagreements)
        packages = "library(MASS); library(nnet); library(e1071); library(gbm)"
        script = "\n".join([packages, _R_TIMER, race.r_setup])
        timed = f"best_time(function() {{ set.seed(1); {race.r} }})"
        seconds, answer = run_r(script, timed, race.r_answer, data=race.data)
        theirs = _flat(answer.values)
        gap = np.abs(_flat(race.answer(result)) - theirs).max() / np.abs(theirs).max()
    if not gap <= race.tolerance:
        disagreements.append(f"R by {gap:.1e}")
    return Times(ours, float(seconds.values[0]), peers, disagreements)


def _flat(values: Any) -> Any:
    return np.asarray(values, dtype=np.float64).ravel()
