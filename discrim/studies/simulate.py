"""Monte Carlo studies: every method on the same draws from known populations."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

from discrim.errors import DiscrimError, described, listed, warn
from discrim.options import check_flag, check_number, refuse_unknown
from discrim.random import RRandom
from discrim.random.seeds import read_seed
from discrim.runtime.jobs import in_jobs
from discrim.studies.contenders import Contender, read_contenders
from discrim.studies.folds import fold_seeds
from discrim.studies.replications import Sampler, Tally, naming_scenario, run_replications
from discrim.studies.scenarios import Scenario
from discrim.studies.simulation import Cells, Simulation, is_column

MOST_VALUES = 250_000_000  # in one validation set, and in all the counts of mistakes
# Enough tasks to keep the workers busy, each short enough for the progress bar to move.
_LEAST_TASKS = 64
_MOST_REPLICATIONS_A_TASK = 25


def simulate(
    scenarios: Mapping[Any, Scenario],
    methods: Mapping[str, Any] | Sequence[str] | None = None,
    replications: int = 200,
    *,
    train_once: bool = False,
    validation_factor: int = 1,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    **unknown: Any,
) -> Simulation:
    """Estimate each method's misclassification rate in each scenario.

    Each replication draws a training set and a validation set, which all the methods share.
    Ctrl-C ends the study and returns the scenarios that were finished.

    Parameters
    ----------
    scenarios : dict
        A `Scenario` for each label. Its draws depend on `seed` and its label alone.
    methods : dict or list, optional
        As for `compare`: ``{"SVM": {"method": "svm", "grid": {"cost": [1, 10]}}}``, or names.
        A grid is searched again in every training set.
    replications : int
        More replications extend fewer.
    train_once : bool
        Keep the first training set, and draw only new validation sets. The rates are then those
        of one fitted rule, not of the method.
    validation_factor : int
        How many times larger than the training set a validation set is.
    seed : int or RRandom, optional
        By default a seed is drawn and kept on the result.
    n_jobs : int, optional
        Worker processes. By default a long study uses all cores. Results do not depend on it.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import discrim
    >>> from scipy.stats import norm
    >>> scenarios = {"d = 1": discrim.Scenario([norm(0, 1), norm(1, 1)], sizes=[50, 50])}
    >>> study = discrim.simulate(scenarios, ["lda", "logit"], replications=200, seed=1)
    >>> study.table.loc[("d = 1", "lda"), ["mcr", "bayes_error"]].round(2).tolist()
    [0.31, 0.31]
    """
    refuse_unknown(unknown, simulate)
    check_number("replications", replications, whole=True, at_least=1)
    check_number("validation_factor", validation_factor, whole=True, at_least=1)
    check_flag("train_once", train_once)
    contenders = read_contenders(methods)
    _check_scenarios(scenarios, validation_factor, replications * len(contenders))
    start = fold_seeds(seed, 1)[0] if isinstance(seed, RRandom) else read_seed(seed)
    assert isinstance(start, int)
    samplers = [
        Sampler(label, scenario, start, bool(train_once), int(validation_factor))
        for label, scenario in scenarios.items()
    ]
    finished: list[Cells] = []
    try:
        for cells in _run(samplers, contenders, int(replications), n_jobs):
            finished.append(cells)
    except KeyboardInterrupt:
        if not finished:
            raise
        warn(
            f"Interrupted after {len(finished):,} of {len(samplers):,} scenarios. The result holds "
            f"those. Run its .unfinished with seed={start} for the rest."
        )
    return Simulation(finished, dict(islice(scenarios.items(), len(finished), None)))


def _run(
    samplers: Sequence[Sampler], contenders: Sequence[Contender], total: int, n_jobs: int | None
) -> Iterator[Cells]:
    """Each scenario's results, as soon as it is finished."""
    step = min(math.ceil(total * len(samplers) / _LEAST_TASKS), _MOST_REPLICATIONS_A_TASK)
    if samplers[0].train_once:  # every task would have to train again
        step = total
    runs = [range(total)[first : first + step] for first in range(0, total, step)]
    tasks = [(sampler, run) for sampler in samplers for run in runs]
    work, labels = partial(run_replications, contenders), [each.label for each in contenders]
    results: Any = in_jobs(work, tasks, "Simulating", n_jobs, prefer="processes")
    with closing(results):
        for sampler in samplers:
            by_method = zip(*(tallies for tallies, _ in islice(results, len(runs))), strict=True)
            yield Cells(sampler, dict(zip(labels, map(Tally.joined, by_method), strict=True)))
        next(results, None)  # joblib warns if it is closed before its end


def _check_scenarios(scenarios: Any, validation_factor: int, fits_each: int) -> None:
    if not isinstance(scenarios, Mapping) or not scenarios:
        raise DiscrimError(
            "scenarios must be a dict with a Scenario for each label, such as "
            "{'d = 1': Scenario([norm(0, 1), norm(1, 1)], sizes=[20, 50])}."
        )
    for label, scenario in scenarios.items():
        if not isinstance(label, str | Real):
            raise DiscrimError(
                f"The labels in scenarios must be text or numbers, not {label!r}. To describe a "
                "scenario by several values, give it tags=."
            )
        with naming_scenario(label):
            _check_scenario(scenario, validation_factor)
    counts = fits_each * sum(len(scenario.sizes) for scenario in scenarios.values())
    if counts > MOST_VALUES:
        raise DiscrimError(
            f"The study would keep {counts:,.0f} counts of mistakes; the limit is {MOST_VALUES:,}. "
            "Use fewer replications, or run it in parts."
        )


def _check_scenario(scenario: Any, validation_factor: int) -> None:
    if not isinstance(scenario, Scenario):
        raise DiscrimError(f"Give a Scenario(populations, sizes), not {described(scenario)}.")
    if taken := list(filter(is_column, scenario.tags)):
        raise DiscrimError(f"The results have their own {listed(taken)}. Rename it in tags.")
    values = sum(scenario.sizes) * validation_factor * scenario.n_variables
    if values > MOST_VALUES:
        raise DiscrimError(
            f"A validation set would hold {values:,.0f} values; the limit is {MOST_VALUES:,}. "
            "Lower sizes or validation_factor."
        )
    scenario._check_repeatable()
