import operator
import pickle
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from discrim.errors import DiscrimError
from discrim.runtime.threads import thread_limit
from discrim.solvers.blocks import Rows
from discrim.solvers.scatter import group_scatters, pool, pooled_scatter


@dataclass
class Partitions:
    """Rows in pieces, with everything that passes between them pickled as on a cluster."""

    rows: Rows
    size: int
    passes: int = 0

    def total(self, summarise, least_rows=0):
        self.passes += 1
        summarise = pickle.loads(pickle.dumps(summarise))
        pieces = (self.rows[at : at + self.size] for at in range(0, len(self.rows) + 1, self.size))
        return reduce(operator.add, (pickle.loads(pickle.dumps(summarise(p))) for p in pieces))


def sample(n, p, g, weighted=False):
    rng = np.random.default_rng(n + p)
    y = np.sort(np.r_[np.arange(g), np.arange(g), rng.integers(0, g, n - 2 * g)])
    weights = rng.integers(0, 3, n) + (np.diff(y, prepend=-1) > 0) * 0.5 if weighted else None
    return Rows(rng.normal(size=(n, p)) + 5 * rng.normal(size=(g, p))[y], y, weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("size", [7, 50, 10_000])
@pytest.mark.parametrize(("n", "p", "g"), [(300, 4, 3), (200, 1, 2), (400, 3, 40), (20, 50, 3)])
def test_any_partition_gives_the_textbook_moments(n, p, g, size, weighted):
    rows = sample(n, p, g, weighted)
    w = np.ones(n) if rows.weights is None else rows.weights
    members = [rows.y == k for k in range(g)]
    means = np.array([np.average(rows.x[m], axis=0, weights=w[m]) for m in members])
    residuals = np.sqrt(w)[:, None] * (rows.x - means[rows.y])
    groups = group_scatters(Partitions(rows, size), g)
    for group, m in zip(groups, members, strict=True):
        assert_allclose(group.within, residuals[m].T @ residuals[m], atol=1e-10)
    for scatter in pooled_scatter(Partitions(rows, size), g), pool(groups):
        assert_allclose(scatter.counts, np.bincount(rows.y, w))
        assert_allclose(scatter.means, means, atol=1e-13)
        assert_allclose(scatter.within, residuals.T @ residuals, atol=1e-10)


@pytest.mark.parametrize("gather", [pooled_scatter, group_scatters])
def test_well_conditioned_rows_are_read_once(gather):
    source = Partitions(sample(4000, 3, 40), 1000)
    gather(source, 40)
    assert source.passes == 1


def test_nearly_collinear_columns_keep_their_small_singular_value():
    rows = sample(3000, 3, 2)
    rows.x[:, 2] = rows.x[:, 0] + 1e-7 * rows.x[:, 2]
    means = np.array([rows.x[rows.y == k].mean(axis=0) for k in range(2)])
    expected = np.linalg.svd(rows.x - means[rows.y], compute_uv=False)
    root = pooled_scatter(Partitions(rows, 500), 2).root
    assert_allclose(np.linalg.svd(root, compute_uv=False), expected, rtol=1e-7)


def test_an_offset_costs_no_digits_of_the_scatter():
    rows = sample(500, 3, 2)
    x = np.round(rows.x * 1024) / 1024  # so that adding the offset is exact
    expected = pooled_scatter(Rows(x, rows.y), 2).within
    assert_allclose(pooled_scatter(Rows(x + 1e9, rows.y), 2).within, expected, rtol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_constant_columns_are_found_exactly(weighted):
    rows = sample(5000, 4, 3, weighted)
    rows.x[:, 0], rows.x[:, 1] = 0.1, 0.7 * rows.y
    rows.x[:, 2] = 1e9 + 1e-5 * rows.x[:, 2]
    scatter = pooled_scatter(Partitions(rows, 777), 3)
    assert scatter.constant.tolist() == [True, False, False, False]
    assert scatter.flat.tolist() == [True, True, False, False]


def test_wide_rows_are_their_own_root():
    assert pooled_scatter(sample(20, 5000, 2), 2).root.shape == (20, 5000)


def test_threads_change_no_bit():
    rows = sample(80_000, 30, 3)
    with thread_limit(1):
        serial = pooled_scatter(rows, 3)
    with thread_limit(2):
        assert_array_equal(pooled_scatter(rows, 3).root, serial.root)


def test_values_too_large_to_square_are_refused():
    rows = sample(100, 2, 2)
    rows.x[5, 0] = 1e200
    with pytest.raises(DiscrimError, match="too large"):
        pooled_scatter(rows, 2)
