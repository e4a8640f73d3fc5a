"""Independent tasks, spread over threads, processes or a cluster. Results keep their order."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Literal, TypeVar

from discrim.errors import DiscrimWarning, collected_warnings
from discrim.runtime.progress import no_progress, progress
from discrim.runtime.threads import in_threads, job_count, serial_blas, thread_limit

Task = TypeVar("Task")
Result = TypeVar("Result")
Workers = Literal["threads", "processes"]

# A shorter task is mostly Python, so threads would only queue for the GIL.
_TASK_SECONDS_FOR_THREADS = 0.001
# Each new process has to import numpy, pandas and numba first.
_SECONDS_LEFT_FOR_PROCESSES = 15.0

_in_task: ContextVar[bool] = ContextVar("in_task", default=False)


def in_jobs(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    label: str,
    n_jobs: int | None = None,
    *,
    prefer: Workers = "threads",
    heavy: bool = False,
) -> Iterator[tuple[Result, list[DiscrimWarning]]]:
    """Yield `work(task)` and the warnings that it gave, in order, under one progress bar.

    A backend set by `joblib.parallel_config` takes the tasks. Otherwise they go to `n_jobs`
    workers of the kind preferred. With no `n_jobs` they start here, and move to all cores once
    they prove slow enough to gain by it, or at once if they are known to be `heavy`. Tasks
    started by a task run where it does.
    """
    # In a context of its own, the generator's settings do not reach the caller between results.
    context = copy_context()
    outcomes = _reported(_spread(work, tasks, n_jobs, prefer, heavy), label, len(tasks))
    try:
        while outcome := context.run(lambda: next(outcomes, None)):
            yield outcome
    finally:
        context.run(outcomes.close)


def _reported(results: Iterable[Result], label: str, total: int) -> Generator[Result, None, None]:
    # Holding BLAS for the whole run spares each task the cost of setting it.
    with progress(label, total) as advance, serial_blas:
        for result in results:
            advance(1)
            yield result


def _spread(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None,
    prefer: Workers,
    heavy: bool,
) -> Iterator[tuple[Result, list[DiscrimWarning]]]:
    workers = job_count(n_jobs)
    alone, shared = partial(_run, work, None), partial(_run, work, 1)
    if _in_task.get():
        yield from map(alone, tasks)
    elif n_jobs != 1 and (configured := _configured_jobs()):
        yield from _through_joblib(shared, tasks, n_jobs or configured, None)
    elif workers == 1 or len(tasks) < 2:
        yield from map(partial(_run, work, workers), tasks)
    else:
        if n_jobs is None and not heavy:
            tasks = yield from _while_quick(alone, tasks, prefer)
        if prefer == "threads" or len(tasks) < 2:
            with thread_limit(workers):
                yield from in_threads(alone, tasks)
        else:
            yield from _through_joblib(shared, tasks, workers, prefer)


def _run(
    work: Callable[[Task], Result], threads: int | None, task: Task
) -> tuple[Result, list[DiscrimWarning]]:
    token = _in_task.set(True)
    try:
        # BLAS sums in another order on more threads, so it has one wherever the task runs.
        with thread_limit(threads), serial_blas, no_progress(), collected_warnings() as raised:
            return work(task), raised
    finally:
        _in_task.reset(token)


def _while_quick(
    run: Callable[[Task], Result], tasks: Sequence[Task], prefer: Workers
) -> Generator[Result, None, Sequence[Task]]:
    """Run tasks here until the rest are worth spreading, and return those."""
    previous = 0.0
    for done, task in enumerate(tasks, 1):
        start = time.perf_counter()
        result = run(task)
        seconds = time.perf_counter() - start
        yield result
        if prefer == "threads":
            slow = seconds > _TASK_SECONDS_FOR_THREADS
        else:  # one slow task may only have been importing or compiling
            slow = min(seconds, previous) * (len(tasks) - done) > _SECONDS_LEFT_FOR_PROCESSES
        if slow:
            return tasks[done:]
        previous = seconds
    return ()


def _configured_jobs() -> int | None:
    """The workers that `joblib.parallel_config` asks for, if it is in force."""
    if "joblib" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    backend, n_jobs = get_active_backend(prefer="processes")
    # Only a backend that the user chose stays the same under another preference.
    chosen = backend is get_active_backend(prefer="threads")[0]
    return n_jobs or (-1 if chosen else None)


def _through_joblib(
    run: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int, prefer: Workers | None
) -> Iterable[Result]:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    streams = get_active_backend(prefer=prefer)[0].supports_return_generator
    parallel = Parallel(n_jobs, prefer=prefer, return_as="generator" if streams else "list")
    return parallel(delayed(run)(task) for task in tasks)
