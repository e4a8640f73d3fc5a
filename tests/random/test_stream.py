import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from discrim import DiscrimError, RRandom
from discrim.compat.session import run_r
from discrim.random.normal import normal_quantile
from discrim.random.twister import State
from tests.random.cases import ANSWERS, CASES, DISTRIBUTIONS, in_r, ours

RECORDED = json.loads(ANSWERS.read_text())


@pytest.mark.parametrize("name", CASES)
def test_draws_equal_the_recorded_ones(name):
    drawn = ours(1, *CASES[name])
    if CASES[name][1] in ("rnorm", "rlnorm", "rcauchy"):
        # Another platform's log, exp and tan may round the last bit the other way.
        assert_allclose(drawn, RECORDED[name], rtol=1e-14)
    else:
        assert_array_equal(drawn, RECORDED[name])


@pytest.mark.live
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_long_runs_equal_r_to_the_bit(name):
    method, *parameters = DISTRIBUTIONS[name]
    call = (-20240229, "Rejection", method, 100_000, *parameters)
    assert_array_equal(ours(*call), in_r(*call))


@pytest.mark.live
def test_counts_equal_r_as_the_parameters_change():
    spread = np.random.default_rng(0).uniform(size=(3, 300_000))
    for call in [
        ("rpois", 300_000, 10 ** (6 * spread[0] - 2)),
        ("rbinom", 300_000, np.floor(10 ** (7 * spread[1])), spread[2]),
    ]:
        assert_array_equal(ours(5, "Rejection", *call), in_r(5, "Rejection", *call))


@pytest.mark.live
@pytest.mark.parametrize("kind", ["Rejection", "Rounding"])
def test_large_samples_equal_r(kind):
    weights = np.random.default_rng(0).integers(1, 30, size=70_000)
    for arguments in [
        (140_000, 140_000, False),
        (40_000, 50_000, True),
        (10**7 + 1, 30_000, False),
        (3000, 3000, False, weights[:3000]),
        (70_000, 100_000, True, weights),
        (500, 10_000, True, 0.9 ** np.arange(500)),
    ]:
        call = (2**31 - 1, kind, "sample", *arguments)
        assert_array_equal(ours(*call), in_r(*call))


@pytest.mark.live
def test_small_weighted_samples_equal_r():
    rng = np.random.default_rng(1)
    for seed in range(100):
        n, replace = int(rng.integers(1, 400 if seed % 2 else 12)), bool(rng.integers(2))
        weights = rng.integers(1, 5, size=n) / 10 if seed % 3 else rng.uniform(size=n)
        call = (seed, "Rejection", "sample", n, int(rng.integers(n + 1)), replace, weights)
        assert_array_equal(ours(*call), in_r(*call))


@pytest.mark.live
def test_quantiles_equal_r_in_the_far_tails():
    p = np.concatenate([np.logspace(-18, -1, 500), 1 - np.logspace(-15, -1, 500)])
    assert_array_equal(normal_quantile(p), run_r("", "qnorm(p)", p=p)[0].values)


@pytest.mark.live
@pytest.mark.parametrize("kind", ["Rejection", "Rounding"])
def test_random_seed_is_rs(kind):
    rng = RRandom(-3, kind)
    before = rng.random_seed
    rng.rnorm(700)
    script = f"""
        suppressWarnings(set.seed(-3, sample.kind = "{kind}"))
        before <- globalenv()$.Random.seed
        rnorm(700)
        after <- globalenv()$.Random.seed
        RNGkind(sample.kind = "default")
    """
    theirs = run_r(script, "before", "after")
    assert_array_equal(before, theirs[0].values)
    assert_array_equal(rng.random_seed, theirs[1].values)


@pytest.mark.live
def test_an_output_of_zero_is_nudged_as_in_r():
    rng = RRandom(1)
    key = rng.random_seed[2:].view(np.uint32)
    key[1:3] = 0
    rng._state = State(key, 1)
    script = "set.seed(1); s <- globalenv()$.Random.seed; s[c(2, 4, 5)] <- c(1L, 0L, 0L)\n"
    script += "assign('.Random.seed', s, globalenv())"
    (theirs,) = run_r(script, "c(runif(1), rexp(1))")
    assert_array_equal([*rng.runif(1), *rng.rexp(1)], theirs.values)


def test_vast_binomials_keep_their_variance():
    # R 4.5's is 16% too large here. The standard error of the ratio is 0.003.
    counts = RRandom(1).rbinom(200_000, 2 * 10**9, 0.4)
    assert counts.var() / (2e9 * 0.4 * 0.6) == pytest.approx(1, abs=0.015)


def test_copies_and_pickles_go_on_independently():
    rng = RRandom(1)
    rng.runif(5)
    twins = [rng.copy(), pickle.loads(pickle.dumps(rng))]
    assert twins == [rng, rng]
    assert_array_equal(rng.runif(15), RECORDED["uniform"][5:20])
    for twin in twins:
        assert twin != rng
        assert_array_equal(twin.runif(15), RECORDED["uniform"][5:20])


def test_a_stream_knows_whether_its_seed_still_describes_it():
    rng = RRandom(np.int64(7), "Rounding")
    assert (rng.initial_seed, repr(rng)) == (7, "RRandom(7, sample_kind='Rounding')")
    assert rng != RRandom(7)
    rng.runif(1)
    assert rng.initial_seed is None
    assert "after some draws" in repr(rng)


def test_streams_in_threads_do_not_mix():
    def in_pieces(seed):
        rng = RRandom(seed)
        return np.concatenate([rng.runif(500) for _ in range(50)])

    with ThreadPoolExecutor(4) as pool:
        for seed, drawn in enumerate(pool.map(in_pieces, range(8))):
            assert_array_equal(drawn, RRandom(seed).runif(25_000))


def test_a_sequence_gives_its_elements():
    # set.seed(1); sample(10) begins 9 4 7.
    assert RRandom(1).sample(list("abcdefghij"), 3).tolist() == ["i", "d", "g"]
    assert RRandom(1).sample(range(1, 11), 3).tolist() == [9, 4, 7]
    assert RRandom(1).sample(pd.Series(range(1, 11), index=range(10, 0, -1)), 2).tolist() == [9, 4]
    assert RRandom(1).sample([10]).tolist() == [10]
    assert set(RRandom(1).sample([1, "a"])) == {1, "a"}


@pytest.mark.parametrize(
    "call",
    [
        ("runif", 0, [0, 0.5]),
        ("rnorm", 0, 0, 0),
        ("rlnorm", 0),
        ("rcauchy", 0),
        ("rexp", 0, [1, 2]),
        ("rpois", 0, [1, 2]),
        ("rbinom", 0, 3, 0.5),
        ("sample", 0),
        ("sample", [], 0, True),
    ],
)
def test_no_draws_leave_the_stream_alone(call):
    rng = RRandom(1)
    assert getattr(rng, call[0])(*call[1:]).shape == (0,)
    assert rng == RRandom(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("runif", -1), "n must be a whole number"),
        (("runif", 10**12), "at most 2,147,483,647"),
        (("runif", 2, 3, 1), "min cannot be above max"),
        (("rnorm", 2, "a"), "mean must be one or more numbers"),
        (("rnorm", 2, []), "mean must be one or more numbers"),
        (("rnorm", 2, [0, np.nan]), "mean must be a number, not nan"),
        (("rnorm", 2, 0, [1, -1]), "sd must be a number of at least 0"),
        (("rexp", 2, 0), "rate must be a number above 0"),
        (("rpois", 2, np.inf), "lam must be"),
        (("rbinom", 3, [1, 2.5, 4], 0.5), "size must be a whole number.*2.5"),
        (("rbinom", 2, 3, 1.5), "prob must be"),
        (("sample", 3, 4), "replace=True"),
        (("sample", 0, 1, True), "from 0 items"),
        (("sample", 3, 2, False, [1, 1]), "each of 3 items"),
        (("sample", 3, 2, False, [1, 0, 0]), "needs at least 2"),
        (("sample", pd.DataFrame({"a": [1]})), "iloc"),
    ],
)
def test_bad_arguments_are_refused_before_any_draw(call, message):
    rng = RRandom(1)
    with pytest.raises(DiscrimError, match=message):
        getattr(rng, call[0])(*call[1:])
    assert rng.initial_seed == 1


@pytest.mark.parametrize("arguments", [(1.5,), (2**31,), (None,), (True,), (1, "rounding")])
def test_bad_seeds_are_refused(arguments):
    with pytest.raises(DiscrimError, match=r"seed must be|Did you mean 'Rounding'"):
        RRandom(*arguments)


def test_everyday_draws_load_no_compiler():
    script = (
        "import sys, discrim; rng = discrim.RRandom(1); rng.runif(9); rng.rnorm(9); "
        "rng.sample(900); rng.sample(3, 9, True, [1, 1, 2]); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
