"""Threads inside one fit. Work is cut the same way whatever their number, so results agree."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

from discrim.errors import DiscrimError
from discrim.options import check_number

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def core_count() -> int:
    """The cores this process may use, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # joblib and Dask set this in their workers, which keeps nested work from oversubscribing.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores or 1, int(asked)) if asked.isdecimal() and int(asked) else cores or 1


def job_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as joblib does: -1 is every core, -2 all but one. None is `thread_count`."""
    if n_jobs is None:
        return thread_count()
    check_number("n_jobs", n_jobs, whole=True)
    if n_jobs == 0:
        raise DiscrimError("n_jobs cannot be 0. Give a number of workers, or -1 for every core.")
    return int(n_jobs) if n_jobs > 0 else max(1, core_count() + 1 + int(n_jobs))


def thread_count() -> int:
    """How many threads the work in hand may use."""
    return _limit.get() or core_count()


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Set `thread_count` for the work inside."""
    token = _limit.set(_limit.get() if n_jobs is None else job_count(n_jobs))
    try:
        yield
    finally:
        _limit.reset(token)


class _SerialBlas:
    """Holds BLAS to one thread while anyone is inside. The setting belongs to the process."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limiter = _blas_libraries().limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limiter.restore_original_limits()


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (brings its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order. `work` should spend its time outside the GIL."""
    if len(items) < 2:
        yield from map(work, items)
        return
    threads = min(thread_count(), len(items))
    with serial_blas:
        if threads == 1:
            yield from map(work, items)
            return
        context = copy_context()
        context.run(_limit.set, 1)
        abandoned = Event()
        context.run(_abandoned.set, abandoned)
        pool = ThreadPoolExecutor(threads)
        try:
            futures = deque(pool.submit(context.copy().run, work, item) for item in items)
            while futures:
                # Some libraries (polars) change signal handling so that Ctrl-C ends no plain wait.
                if wait([futures[0]], timeout=0.1).done:
                    yield futures.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Ctrl-C reaches only the main thread, so long work calls this to learn that nobody waits."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise KeyboardInterrupt
