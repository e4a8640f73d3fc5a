"""Start-up, compilation, memory and growth with the number of rows."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np

import discrim
from benchmarks.frames import overlapping
from benchmarks.main_races import fitting
from benchmarks.race import best_time

_FIT = "import discrim; fit = discrim.discriminate('Species ~ .', discrim.data.load('iris'), {!r})"


def _process_time(*arguments: str, **environment: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def start_up(*arguments: str) -> str:
    commands = arguments, ("-c", "import pandas, scipy.linalg")
    ours, base = np.min([[_process_time(*each) for each in commands] for _ in range(15)], axis=0)
    return f"{ours:.2f} s, {ours / base:.2f}x importing pandas and scipy.linalg"


def compilation(method: str) -> str:
    script = _FIT.format(method) + "; fit.predict_proba()"

    def first_and_later() -> list[float]:
        with tempfile.TemporaryDirectory() as cache:
            return [_process_time("-c", script, NUMBA_CACHE_DIR=cache) for _ in range(2)]

    first, later = np.min([first_and_later() for _ in range(3)], axis=0)
    return f"{first - later:.1f} s; a later process takes {later:.1f} s in all"


def growth(method: str, rows: int, columns: int) -> str:
    """Time, and the peak of memory allocated, at `rows` and at a tenth of that."""
    seconds, peaks = [], []
    for n in (rows // 10, rows):
        run = fitting(overlapping(n, columns), method)
        run()
        seconds.append(best_time(run)[0])
        tracemalloc.start()
        run()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return (
        f"{seconds[1] / seconds[0]:.1f}x the time of a tenth of the rows; "
        f"{peaks[1] / 2**20:.0f} MB beside {8 * rows * columns / 2**20:.0f} MB of data"
    )


def wide_rda() -> str:
    return f"{best_time(fitting(overlapping(100, 20_000), 'rda'))[0]:.2f} s"


def wilks_selection() -> str:
    data = overlapping(10_000, 200, 3)
    once, fit = best_time(fitting(data, "lda"))
    seconds, selection = best_time(partial(discrim.stepwise, fit))
    return f"{len(selection.steps)} steps in the time of {seconds / once:.1f} fits"


MEASURES: dict[str, Callable[[], str]] = {
    "Start-up and a printed LDA fit": partial(start_up, "-c", _FIT.format("lda") + "; print(fit)"),
    "Start-up and an LDA summary at the command line": partial(
        start_up, "-m", "discrim", "Species ~ .", "iris"
    ),
    "First compilation, SVM": partial(compilation, "svm"),
    "First compilation, boosting": partial(compilation, "gtb"),
    "Growth of LDA to 1e6 x 30": partial(growth, "lda", 10**6, 30),
    "Growth of QDA to 1e6 x 30": partial(growth, "qda", 10**6, 30),
    "Growth of logit to 1e6 x 30": partial(growth, "logit", 10**6, 30),
    "Growth of the SVM to 30,000 x 20": partial(growth, "svm", 30_000, 20),
    "Growth of boosting to 1e6 x 20": partial(growth, "gtb", 10**6, 20),
    "RDA, 100 x 20,000": wide_rda,
    "Stepwise LDA, 10,000 x 200": wilks_selection,
}
