import numpy as np
import pytest
from numpy.testing import assert_allclose

from discrim.solvers.sweep import Sweep, orthonormal


def test_hundreds_of_moves_among_correlated_blocks_lose_no_digits():
    rng = np.random.default_rng(0)
    raw = rng.normal(size=(60, 24)) + 8 * rng.normal(size=(60, 1))
    blocks = np.arange(24).reshape(12, 2)
    within = np.hstack([np.linalg.qr(raw[:, block])[0] for block in blocks])
    between = rng.normal(size=(4, 24))
    total = np.vstack([within, between])

    def minus_log_wilks(chosen):
        roots = (root[:, blocks[chosen].ravel()] for root in (total, within))
        return np.subtract(*(np.linalg.slogdet(root.T @ root)[1] for root in roots))

    sweep, inside = Sweep(within, between), np.zeros(12, dtype=bool)
    for at in rng.integers(12, size=500):
        (sweep.remove if inside[at] else sweep.enter)(blocks[at])
        inside[at] ^= True
    now = minus_log_wilks(inside)
    changes = np.array([abs(minus_log_wilks(inside ^ one) - now) for one in np.eye(12, dtype=bool)])
    assert sweep.minus_log_wilks == pytest.approx(now, rel=1e-10)
    assert_allclose(sweep.entering(blocks[~inside])[0], changes[~inside], rtol=1e-9)
    assert_allclose(sweep.leaving(blocks[inside])[0], changes[inside], rtol=1e-9)


def test_columns_that_others_determine_are_left_out():
    a, b, c, given = np.random.default_rng(0).normal(size=(4, 20))
    own = np.column_stack([a, 0 * a, b, a - given, c, b + c])
    matrix = orthonormal(own, given[:, None])
    assert matrix.any(axis=1).tolist() == [True, False, True, False, True, False]
    assert_allclose((own @ matrix).T @ (own @ matrix), np.eye(3), atol=1e-14)
