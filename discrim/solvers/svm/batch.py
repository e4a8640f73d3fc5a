"""Many binary problems under many settings, in as few compiled calls as Ctrl-C allows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from discrim.arrays import Floats, Ints
from discrim.errors import ConvergenceWarning, DiscrimError, warn
from discrim.runtime.progress import progress
from discrim.runtime.threads import core_count, in_threads, thread_count
from discrim.solvers.svm.arithmetic import entry, index
from discrim.solvers.svm.crew import FINISHED, POSTED, crew, read
from discrim.solvers.svm.gram import (
    Cache,
    Gram,
    compute_parts,
    load_kernel,
    load_rows,
    new_gram,
    post_row,
)
from discrim.solvers.svm.kernels import KERNELS, TILE, aligned
from discrim.solvers.svm.smo import PAUSED, SOLVED, Smo, iterate, new_smo, start, threshold

MOST_STEPS = 10_000_000  # or 100 a row, if that is more

_WORK_A_CALL = 100_000_000  # in visits to a row: about a tenth of a second
_ENTRIES_WORTH_THREADS = 1_000_000
_TASKS_A_THREAD = 4
_CELLS_A_HELPER = 150_000  # in a kernel row's share of the data, counting 20 more a row for exp
_PATIENCE = 500_000  # a helper's looks at an empty board before it rests
_PAUSED, _DONE, _OVERFLOW = range(3)
# Job j is problem j // len(settings) under setting j % len(settings).
_TASK = np.dtype(
    [(name, np.int64) for name in ("first", "job", "last", "begun", "steps", "capped")]
)


class Plan(NamedTuple):
    """Ways to fit the same rows: `kernels.SETTING` records, each with a cost for every class."""

    settings: Any
    costs: Floats
    cache_bytes: int
    against_rest: bool = False


class Problems(NamedTuple):
    """Problem q has the rows ``members[starts[q]:starts[q + 1]]``, those with y = +1 first."""

    members: Ints
    starts: Ints
    n_positive: Ints

    @classmethod
    def of(cls, sides: Sequence[tuple[Ints, Ints]]) -> Problems:
        """From each problem's positive and negative rows."""
        starts = np.cumsum([0, *(len(plus) + len(minus) for plus, minus in sides)])
        members = np.concatenate([rows for pair in sides for rows in pair])
        return cls(members, starts, np.array([len(plus) for plus, _ in sides]))


class Solution(NamedTuple):
    """For each setting: y alpha for every member, and rho for every problem."""

    coefficients: Floats
    rho: Floats


def solve(x: Floats, codes: Ints, problems: Problems, plan: Plan) -> Solution:
    """Solve every problem under every setting. `codes` are the classes that the costs go by."""
    settings, sizes = plan.settings, problems.starts[1:] - problems.starts[:-1]
    solution = Solution(*(np.empty((len(settings), len(a))) for a in (problems.members, sizes)))
    threads = thread_count() if sizes @ sizes * len(settings) > _ENTRIES_WORTH_THREADS else 1
    spans = _spans(len(sizes), settings["family"], threads)
    # Helpers wait by spinning, so there must never be more of them than idle cores.
    at_once, cores = (
        min(threads, len(spans)),
        threads if threads == 1 else min(threads, core_count()),
    )
    work = partial(_work, x, codes.astype(np.int64), problems, settings, plan.costs, solution)

    def run(span: tuple[int, int]) -> int:
        first, last = span
        n = int(sizes[first // len(settings) : (last - 1) // len(settings) + 1].max())
        families = settings["family"].take(range(first, last)[: len(settings)], mode="wrap")
        room = new_gram(n, x.shape[1], plan.cache_bytes // at_once, families[0] != families[-1])
        helpers = min(cores // at_once - 1, n * (x.shape[1] + 20) // _CELLS_A_HELPER)
        task, smo = np.array([(first, first, last, 0, 0, 0)], _TASK), new_smo(n)
        status, reported, scratch = _PAUSED, 0, aligned((3, TILE))
        with crew(helpers, lambda: compute_parts(*room, settings, aligned((3, TILE)), _PATIENCE)):
            while status == _PAUSED:
                status = work(task, smo, *room, scratch, MOST_STEPS, _WORK_A_CALL)
                _, job, _, _, steps, capped = task.item()
                advance(steps - reported)
                reported = steps
        if status == _OVERFLOW:
            raise overflow_error(settings[job % len(settings)], "on the training rows")
        return capped

    with progress("SVM steps", None) as advance:
        capped = max(in_threads(run, spans))
    if capped:
        warn(
            f"The SVM solver stopped at its limit of {capped:,} steps without converging, so the "
            "fit may be poor. Lower the cost, raise the tolerance, or keep scale=True.",
            ConvergenceWarning,
        )
    return solution


def overflow_error(setting: Any, where: str) -> DiscrimError:
    """The error for kernel values too large to hold."""
    name = KERNELS[setting["kernel"]]
    lower = {"polynomial": "Lower degree, gamma or coef0", "anova": "Lower the degree"}
    return DiscrimError(
        f"The {name} kernel overflows {where}. {lower.get(name, 'Look for huge values')}, "
        "and keep the predictors scaled (scale=True)."
    )


def _spans(n_problems: int, families: Ints, threads: int) -> list[tuple[int, int]]:
    """Runs of jobs, cut where no kernel rows are lost unless that would leave threads idle."""
    n_jobs = n_problems * len(families)
    if threads == 1:
        return [(0, n_jobs)]
    changes = np.flatnonzero(np.diff(families, prepend=-1))
    cuts = (np.arange(0, n_jobs, len(families))[:, None] + changes).ravel()
    if len(cuts) < threads:
        cuts = np.arange(n_jobs)
    parts = np.array_split(cuts, min(len(cuts), _TASKS_A_THREAD * threads))
    return list(pairwise([*(int(part[0]) for part in parts), n_jobs]))


@entry
def _work(
    x: Floats,
    codes: Ints,
    problems: Problems,
    settings: Any,
    costs: Floats,
    solution: Solution,
    tasks: Any,
    smo: Smo,
    gram: Gram,
    cache: Cache,
    scratch: Floats,
    most_steps: int,
    most_work: int,
) -> int:
    """Go on with a task until it is done or `most_work` has been spent."""
    task, state = tasks[0], smo.state[0]
    most_work += state.work
    while task.job < task.last:
        problem, which = task.job // len(settings), task.job % len(settings)
        setting, offset = settings[which], problems.starts[problem]
        members = problems.members[offset : problems.starts[problem + 1]]
        if not task.begun:
            new_rows = task.job == task.first or which == 0
            if new_rows:
                load_rows(gram, x, members)
            new_kernel = new_rows or setting.family != settings[which - 1].family
            if new_kernel and not load_kernel(gram, cache, setting, smo.diagonal):
                return _OVERFLOW
            for t in range(len(members)):
                cost = costs[which, codes[members[t]]]
                smo.limits[t] = cost if t < problems.n_positive[problem] else -cost
            start(smo, len(members))
            task.begun = 1
        limit, before = max(most_steps, most_steps // 100_000 * len(members)), state.steps
        answer = iterate(smo, cache, setting, limit, most_work)
        task.steps += state.steps - before
        if answer == PAUSED:
            return _PAUSED
        if answer != SOLVED:
            state.work += post_row(gram, cache, which, answer)
            while read(gram.board, FINISHED) < read(gram.board, POSTED):
                compute_parts(gram, cache, settings, scratch, index(0))
            continue
        if state.steps >= limit:
            task.capped = limit
        for t in range(len(members)):
            solution.coefficients[which, offset + t] = smo.coefficients[t]
        solution.rho[which, problem] = threshold(state, smo.up, smo.low)
        task.job, task.begun = task.job + 1, 0
    return _DONE
