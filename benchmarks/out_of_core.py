"""Fit more rows than a cluster's memory holds: python -m benchmarks.out_of_core [ROWS]

Two normal classes share one covariance, so LDA, QDA and the logit are all true models, and each
estimate must lie within a few standard errors of the value that made the data.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from scipy.special import ndtr

import discrim

COLUMNS, ROWS_A_FILE = 20, 250_000
WORKERS, BYTES_A_WORKER = 2, 1_000_000_000
MOST_STANDARD_ERRORS = 5

SHARE = 0.3
MEANS = np.array([np.zeros(COLUMNS), 0.5 * np.cos(np.arange(COLUMNS))])
COVARIANCE = np.eye(COLUMNS) + 0.16
SLOPES = np.linalg.solve(COVARIANCE, MEANS[1])
DISTANCE = np.sqrt(SLOPES @ MEANS[1])
INTERCEPT = np.log(SHARE / (1 - SHARE)) - DISTANCE**2 / 2


def write_file(start: int, rows: int, folder: Path) -> int:
    """Write the rows from `start` that go in one file, and return their size in memory."""
    rng, n = np.random.default_rng(start), min(ROWS_A_FILE, rows - start)
    codes = (rng.random(n) < SHARE).astype(np.int8)
    x = rng.normal(size=(n, COLUMNS)) + 0.4 * rng.normal(size=(n, 1)) + MEANS[codes]
    frame = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical.from_codes(codes, ["a", "b"]))
    frame.to_parquet(folder / f"{start:012}.parquet", use_dictionary=["y"])
    return int(frame.memory_usage().sum())


def mean_gaps(fit) -> np.ndarray:
    errors = np.sqrt(COVARIANCE.diagonal() / fit.counts.to_numpy()[:, None])
    return ((fit.means.to_numpy() - MEANS) / errors).ravel()


def lda_gaps(fit) -> np.ndarray:
    """Fisher's slopes, by their large-sample variances, and the means."""
    slopes = fit.classification_functions.diff(axis=1).iloc[:-1, 1].to_numpy()
    precisions = np.linalg.inv(COVARIANCE).diagonal()
    variances = (1 / (SHARE * (1 - SHARE)) + DISTANCE**2) * precisions + SLOPES**2
    return np.append((slopes - SLOPES) / np.sqrt(variances / fit.nobs), mean_gaps(fit))


def qda_gaps(fit) -> np.ndarray:
    gaps = fit.log_determinants - np.linalg.slogdet(COVARIANCE)[1]
    return np.append(gaps / np.sqrt(2 * COLUMNS / fit.counts), mean_gaps(fit))


def logit_gaps(fit) -> np.ndarray:
    table = fit.coef_table
    return ((table["estimate"] - np.append(INTERCEPT, SLOPES)) / table["std_error"]).to_numpy()


def error_rate_gap(rate: float, rows: int) -> float:
    """How far an error rate lies from Bayes', in standard errors."""
    bayes = (1 - SHARE) * ndtr(INTERCEPT / DISTANCE)
    bayes += SHARE * ndtr(-(INTERCEPT + DISTANCE**2) / DISTANCE)
    return (rate - bayes) / np.sqrt(bayes * (1 - bayes) / rows)


def peak_bytes() -> int:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def fits_are_right(data: dd.DataFrame, rows: int) -> bool:
    """Fit and predict by each method, and print a row of the table for it."""
    print("| Method | Fit | Confusion table | Error rate | Largest gap from the truth |")
    print("|---|---|---|---|---|")
    right = True
    for method, gaps in (("lda", lda_gaps), ("qda", qda_gaps), ("logit", logit_gaps)):
        start = time.perf_counter()
        fit = discrim.discriminate("y ~ .", data, method)
        fitted = time.perf_counter()
        rate = fit.confusion().error_rate
        predicted = time.perf_counter()
        worst = np.abs(np.append(gaps(fit), error_rate_gap(rate, rows))).max()
        right &= fit.nobs == rows and worst < MOST_STANDARD_ERRORS
        times = f"{fitted - start:.1f} s | {predicted - fitted:.1f} s"
        print(f"| {method} | {times} | {rate:.5f} | {worst:.1f} standard errors |", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=float, default=3e7)
    rows = int(parser.parse_args().rows)
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=BYTES_A_WORKER,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=scratch,
        ) as cluster,
        Client(cluster) as client,
    ):
        folder, workers = Path(scratch, "data"), client.run(os.getpid)
        folder.mkdir()
        starts = range(0, rows, ROWS_A_FILE)
        size = sum(client.gather(client.map(write_file, starts, rows=rows, folder=folder)))
        stored = sum(file.stat().st_size for file in folder.iterdir())
        print(
            f"{rows:,} rows x {COLUMNS} predictors: {size / 1e9:.2f} GB in memory, and "
            f"{stored / 1e9:.2f} GB in {len(starts)} Parquet files. The {WORKERS} workers may use "
            f"{WORKERS * BYTES_A_WORKER / 1e9:.2f} GB in all.\n"
        )
        right = fits_are_right(dd.read_parquet(folder), rows)
        peaks = " and ".join(f"{peak / 1e9:.2f}" for peak in client.run(peak_bytes).values())
        print(f"\nPeak memory: {peaks} GB in the workers, {peak_bytes() / 1e9:.2f} GB here.")
        if client.run(os.getpid) != workers:
            sys.exit("A worker was restarted, so its peak is unknown.")
    if not right:
        sys.exit("An estimate is too far from the value that made the data.")


if __name__ == "__main__":
    main()
