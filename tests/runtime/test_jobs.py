import operator
import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import pytest

from discrim.errors import DiscrimError, SeparationWarning, warn
from discrim.runtime import jobs, progress
from discrim.runtime.jobs import in_jobs
from discrim.runtime.threads import thread_count, thread_limit


def results(work, tasks, *arguments, **options):
    return [result for result, _ in in_jobs(work, tasks, "Testing", *arguments, **options)]


def slow_thread_name(_):
    time.sleep(0.005)
    return threading.current_thread().name


@pytest.mark.parametrize("prefer", ["threads", "processes"])
@pytest.mark.parametrize("n_jobs", [None, 1, 2])
def test_results_and_warnings_keep_their_order(n_jobs, prefer):
    def square(number):
        time.sleep(0.01 * (number == 0))
        if number == 3:
            warn("three", SeparationWarning)
        return number**2

    outcomes = list(in_jobs(square, range(6), "Testing", n_jobs, prefer=prefer))
    assert [result for result, _ in outcomes] == [0, 1, 4, 9, 16, 25]
    assert [len(raised) for _, raised in outcomes] == [0, 0, 0, 1, 0, 0]
    assert isinstance(outcomes[3][1][0], SeparationWarning)


def test_slow_or_heavy_tasks_move_to_threads():
    here = threading.current_thread().name
    with thread_limit(2):
        first, *rest = results(slow_thread_name, range(4))
        assert first == here
        assert here not in rest
        assert here not in results(slow_thread_name, range(4), heavy=True)
        assert set(results(slow_thread_name, range(4), 1, heavy=True)) == {here}


def test_long_work_moves_to_processes(monkeypatch):
    monkeypatch.setattr(jobs, "_SECONDS_LEFT_FOR_PROCESSES", 0.0)
    with thread_limit(2):
        owners = results(lambda _: os.getpid(), range(6), prefer="processes")
    assert [owner == os.getpid() for owner in owners] == [True] * 2 + [False] * 4


def test_spread_tasks_get_one_thread_and_start_no_workers():
    def inside(_):
        return thread_count(), set(results(slow_thread_name, range(3), 2)), slow_thread_name(0)

    for threads, inner, outer in results(inside, range(2), 2):
        assert (threads, inner) == (1, {outer})


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_a_configured_backend_takes_even_short_work(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert os.getpid() not in results(operator.call, [os.getpid] * 2)


def test_short_work_does_not_import_joblib():
    script = (
        "import sys; from discrim.runtime.jobs import in_jobs;"
        "list(in_jobs(abs, range(9), '', prefer='processes')); assert 'joblib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_error_in_a_task_reaches_the_caller():
    def fail(_):
        raise DiscrimError("no good")

    with pytest.raises(DiscrimError, match="no good"):
        results(fail, range(3), 2)
    with pytest.raises(DiscrimError, match="n_jobs cannot be 0"):
        results(abs, range(3), 0)


def test_ctrl_c_stops_running_tasks_and_starts_no_more():
    started, finished = [], []

    def endless(number):
        started.append(number)
        with progress.progress("Inner", None) as advance:
            for step in range(2_000):
                if (number, step) == (0, 10):
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.005)
                advance(1)
        finished.append(number)

    with pytest.raises(KeyboardInterrupt):
        results(endless, range(50), 2)
    assert len(started) <= 4
    assert not finished


def test_one_bar_on_a_terminal_and_none_in_a_pipe(monkeypatch, capsys):
    def with_own_bar(_):
        with progress.progress("Inner", 1) as advance:
            advance(1)

    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWN", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    results(with_own_bar, range(3), 2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    results(with_own_bar, range(3), 2)
    shown = capsys.readouterr().err
    assert "Testing" in shown
    assert "Inner" not in shown


def test_settings_do_not_reach_the_caller_between_results():
    with thread_limit(5):
        assert [thread_count() for _ in in_jobs(abs, range(3), "Testing", 2)] == [5, 5, 5]
