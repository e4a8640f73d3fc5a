import io
import sys
import threading

import numpy as np
import pytest

from discrim.runtime import progress as progress_module
from discrim.runtime.progress import progress
from discrim.runtime.threads import in_threads, thread_count, thread_limit
from discrim.solvers.blocks import Rows


def test_results_come_in_order_and_nested_work_gets_one_thread():
    with thread_limit(3):
        seen = list(in_threads(lambda i: (i, thread_count(), threading.get_ident()), range(9)))
    assert [(i, threads) for i, threads, _ in seen] == [(i, 1) for i in range(9)]
    assert threading.get_ident() not in {ident for *_, ident in seen}


def test_a_total_has_the_same_bits_on_any_number_of_threads():
    x = np.random.default_rng(1).normal(size=(400_000, 8))
    totals = []
    for threads in (1, 2, 5):
        with thread_limit(threads):
            totals.append(Rows(x, x[:, 0]).total(lambda block: block.x.T @ block.x))
    np.testing.assert_allclose(totals[0], x.T @ x, atol=1e-7)
    assert all((total == totals[0]).all() for total in totals)


@pytest.mark.parametrize("terminal", [True, False])
def test_only_the_outer_task_shows_a_bar_and_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress_module, "_SECONDS_BEFORE_SHOWN", 0)
    with progress("outer", 2) as advance, progress("inner", 2) as advance_inner:
        advance(1)
        advance_inner(1)
    assert ("outer" in screen.getvalue(), "inner" in screen.getvalue()) == (terminal, False)
