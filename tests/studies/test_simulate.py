import pickle

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.stats import multivariate_normal, norm, poisson

from discrim import DiscrimError, DiscrimWarning, RRandom, Scenario, discriminate, simulate, tune
from discrim.errors import collected_warnings
from discrim.studies.salazar import salazar_scenarios

TREES = {"method": "gtb", "n_minobsinnode": 2, "n_trees": 10}
TUNED = {"method": "svm", "folds": 3}
METHODS = {
    "lda": {"method": "lda", "prior": "equal"},
    "qda": {"method": "qda"},
    "logit": {"method": "logit"},
    "linear": {**TUNED, "kernel": "linear", "grid": {"cost": [0.01, 1]}},
    "radial": {**TUNED, "grid": {"gamma": [0.1, 3], "cost": [1, 10]}},
    "own grid": {**TUNED, "kernel": "sigmoid", "grid": "default"},
    "other folds": {**TUNED, "folds": 4, "grid": {"gamma": [0.1, 3]}},
    "trees": TREES,
    "tuned trees": {**TREES, "grid": {"interaction_depth": [1, 2]}, "folds": 3},
    "slow trees": {**TREES, "grid": {"shrinkage": [0.01, 0.5]}, "folds": 3},
}
# Without numba, which every new worker would have to load.
QUICK = {
    "lda": METHODS["lda"],
    "logit": METHODS["logit"],
    "pooled": {"method": "rda", "lambda_": 1, "grid": {"gamma": [0, 0.9]}, "folds": 3},
    "shrunk": {"method": "rda", "gamma": 0.1, "grid": {"lambda_": [0.1, 0.9]}, "folds": 3},
}
SCENARIOS = {
    "counts": Scenario([poisson(2), stats.make_distribution(poisson)(mu=4)], [15, 25]),
    "three": Scenario(
        [
            multivariate_normal([0, 0], [[1, 0.5], [0.5, 2]]),
            stats.multivariate_t([1, 0], df=5),
            lambda rng, n: rng.exponential(size=(n, 2)),
        ],
        [12, 20, 16],
    ),
}


def same(left, right):
    assert_frame_equal(left, right, check_exact=True)


def fitted(drawn, entry):
    if "grid" not in entry:
        return discriminate("y ~ .", drawn.training, seed=drawn.seed, **entry)
    return tune("y ~ .", drawn.training, seed=drawn.seed, **{"stratify": True, **entry}).best_fit


@pytest.fixture(scope="module")
def study():
    return simulate(SCENARIOS, QUICK, 6, seed=1, n_jobs=1)


@pytest.mark.parametrize("train_once", [False, True])
def test_each_rate_is_that_of_an_ordinary_fit_to_the_shared_data(train_once):
    study = simulate(SCENARIOS, METHODS, 2, train_once=train_once, validation_factor=9, seed=2)
    for (label, number), rates in study.rates.iterrows():
        drawn, sizes = study.replication(label, number), np.array(SCENARIOS[label].sizes)
        assert drawn.training["y"].value_counts(sort=False).tolist() == sizes.tolist()
        assert drawn.validation["y"].value_counts(sort=False).tolist() == (9 * sizes).tolist()
        for method, entry in METHODS.items():
            with collected_warnings():
                fit = fitted(drawn, {k: None if v == "default" else v for k, v in entry.items()})
            assert rates[method] == pytest.approx(fit.confusion(drawn.validation).error_rate)
    first, second = study.replication("three", 0), study.replication("three", 1)
    assert first.training.equals(second.training) == train_once
    assert not first.validation.equals(second.validation)
    assert not np.isin(first.training["x1"], first.validation["x1"]).any()


@pytest.mark.live
def test_the_rates_are_those_of_the_same_loop_in_r():
    from benchmarks.simulation_race import simulation
    from discrim.compat.session import run_r

    race = simulation("multivariate-normal", 2, p=2, k=2, rho=0.5, d=1, sizes=(20, 50))
    script = f"library(e1071)\n{race.r_setup}\nresult <- {race.r}"
    (theirs,) = run_r(script, race.r_answer, data=race.data)
    np.testing.assert_allclose(race.answer(race.run()).to_numpy().ravel(), theirs.values, 1e-12)


def test_the_tables_summarise_the_rates(study):
    table, by_scenario = study.table, study.rates.groupby("scenario", sort=False)
    assert table.index.tolist() == [(label, method) for label in SCENARIOS for method in QUICK]
    np.testing.assert_allclose(study.pivot(), by_scenario.mean())
    np.testing.assert_allclose(study.pivot("se"), by_scenario.sem())
    np.testing.assert_allclose(study.pivot("sd"), by_scenario.std())
    paired = study.rates.loc["three"].eval("shrunk - logit")
    found = study.differences("logit").loc["three", "shrunk"]
    np.testing.assert_allclose(found, [paired.mean(), paired.sem()])
    classes = study.by_class.loc["three", "lda"]["mcr"]
    assert np.average(classes, weights=[12, 20, 16]) == pytest.approx(table["mcr"]["three", "lda"])
    assert table["bayes_error"].notna().tolist() == [True] * 4 + [False] * 4
    assert study.chosen.groupby(["scenario", "method"])["count"].sum().tolist() == [6] * 4


def test_the_layouts_follow_the_tags():
    scenarios = salazar_scenarios("normal", d=[1, 2], sizes=[(20, 50), (100, 100)])
    study = simulate(dict(reversed(scenarios.items())), ["logit", "lda"], 3, seed=1)
    rate = study.table["mcr"]["normal, d = 2, n = 20 + 50", "lda"]
    assert study.pivot()["lda"].to_dict()["normal", 1, 20, 50, 2] == rate
    curves = study.curves()
    assert curves["panel"].tolist() == ["n1 = 20, n2 = 50"] * 4 + ["n1 = 100, n2 = 100"] * 4
    assert curves["method"].tolist() == ["logit", "logit", "lda", "lda"] * 2
    assert curves["d"].tolist() == [1, 2] * 4
    assert curves["mcr"][3] == rate
    assert study.curves("n").set_index("panel")["n"]["d = 2"].tolist() == [70, 200] * 2
    assert "Bayes error" in repr(study)
    summary = study.summary()
    same(summary.tables["se"], study.pivot("se").droplevel(["family", "p"]))
    assert f"{rate:.4f}" in summary.to_markdown()


def test_a_report_states_shared_tags_once():
    scenarios = salazar_scenarios("poisson", d=[3, 5], sizes=[(20, 50)])
    study = simulate(scenarios, ["lda"], 2, seed=1)
    for text in (repr(study), str(study.summary())):
        assert "In every scenario: family = poisson, p = 1, n1 = 20, n2 = 50\n" in text
        assert text.count("poisson") == 1
    assert study.summary().tables["mcr"]["lda"].to_dict() == {
        d: study.rates.loc[label, "lda"].mean() for d, label in zip((3, 5), scenarios, strict=True)
    }
    alone = simulate(dict([scenarios.popitem()]), ["lda"], 2, seed=1)
    assert repr(alone).count("poisson") == 1


def test_lda_reaches_the_bayes_error_with_many_rows():
    covariance = [[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 1]]
    normals = [multivariate_normal(mean, covariance) for mean in ([0, 0, 0], [1, -0.5, 0.5])]
    study = simulate({"large": Scenario(normals, [5_000, 15_000])}, ["lda"], 40, seed=1)
    row = study.table.iloc[0]
    assert abs(row["mcr"] - row["bayes_error"]) < 3 * row["se"] < 0.002


def test_a_cell_depends_on_the_seed_and_itself_alone(study):
    alone = simulate({"three": SCENARIOS["three"]}, {"renamed": QUICK["shrunk"]}, 4, seed=1)
    assert alone.rates["renamed"].tolist() == study.rates.loc["three", "shrunk"].tolist()[:4]
    assert not simulate(SCENARIOS, QUICK, 6, seed=2).rates.equals(study.rates)
    twins = simulate(dict.fromkeys("ab", SCENARIOS["three"]), ["lda"], 6, seed=1).rates
    assert not twins.loc["a"].equals(twins.loc["b"])


@pytest.mark.parametrize("seed", [None, RRandom(3)])
def test_the_seed_on_the_result_repeats_it(seed):
    first = simulate(SCENARIOS, ["lda"], 3, seed=seed)
    same(simulate(SCENARIOS, ["lda"], 3, seed=first.seed).table, first.table)
    assert simulate(SCENARIOS, ["lda"], 1, seed=seed).seed != first.seed


def test_processes_give_the_serial_results(study):
    same(simulate(SCENARIOS, QUICK, 6, seed=1, n_jobs=2).table, study.table)


def test_a_dask_cluster_gives_the_serial_results(study):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = simulate(SCENARIOS, QUICK, 6, seed=1)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 2
    for name in ("table", "rates", "chosen", "trouble"):
        same(getattr(spread, name), getattr(study, name))


def test_a_result_pickles_with_its_lambdas(study):
    again = pickle.loads(pickle.dumps(study))
    same(again.table, study.table)
    same(again.replication("three", 2).training, study.replication("three", 2).training)


def test_trouble_is_counted_and_not_shown():
    scenarios = {"rare": Scenario([poisson(0.3), poisson(4)], 6)}
    study = simulate(scenarios, ["logit", "qda"], 40, seed=1)
    separated, constant = [], []
    for number in range(40):
        x = study.replication("rare", number).training.groupby("y")["x1"]
        separated.append(x.max()[1] <= x.min()[2])
        constant.append(x.nunique().min() == 1)
    logit, qda = study.table.loc["rare"].to_dict("records")
    assert 0 < logit["separations"] == sum(separated) < 40 == logit["replications"]
    assert 0 < qda["failures"] == sum(constant) == 40 - qda["replications"]
    assert study.rates["qda"].isna().tolist() == constant
    assert qda["mcr"] == pytest.approx(study.rates["qda"].mean())
    assert study.trouble["first"].tolist() == [separated.index(True), constant.index(True)]
    assert "The first failure, of qda" in " ".join(repr(study).split())


def test_trouble_in_tuning_is_counted_for_its_own_method_only():
    overflowing = {**TUNED, "kernel": "polynomial", "grid": {"degree": [2, 1000]}, "coef0": 9}
    hopeless = {**TUNED, "grid": {"cost": [1]}, "class_weights": [1]}
    methods = {label: METHODS[label] for label in ("lda", "logit", "linear", "radial")}
    methods |= {"overflowing": overflowing, "hopeless": hopeless}
    table = simulate({"s": Scenario([norm(), norm(1)], 20)}, methods, 3, seed=1).table
    assert table["warnings"].tolist() == [0, 0, 0, 0, 3, 0]
    assert table["failures"].tolist() == [0, 0, 0, 0, 0, 3]
    assert table["mcr"].isna().tolist() == [False] * 5 + [True]


def test_an_interrupt_keeps_the_finished_scenarios(study):
    def interrupted(rng, n):
        if n == 30:
            raise KeyboardInterrupt
        return rng.normal(size=n)

    last = {"last": Scenario([norm(), interrupted], 30)}
    with pytest.warns(DiscrimWarning, match="after 2 of 3 scenarios"):
        part = simulate(SCENARIOS | last, QUICK, 6, seed=1, n_jobs=1)
    same(part.table, study.table)
    assert part.unfinished == last
    assert "Interrupted" in repr(part)
    with pytest.raises(KeyboardInterrupt):
        simulate(last, QUICK, 6, n_jobs=1)


def test_a_generator_must_follow_from_its_rng():
    unseeded = Scenario([norm(), lambda rng, n: np.random.default_rng().normal(size=n)], 9)
    late = {d: Scenario([norm(), lambda rng, n: rng.normal(d, 1, n)], 9) for d in (1, 2)}  # noqa: B023
    for scenarios in ({1: unseeded}, late):
        with pytest.raises(DiscrimError, match=r"scenarios\[1\]: populations\[1\].*d=d"):
            simulate(scenarios, ["lda"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scenarios": SCENARIOS["three"]}, "must be a dict"),
        ({"scenarios": {(1, 2): SCENARIOS["three"]}}, "text or numbers"),
        ({"scenarios": {"a": [norm(), norm()]}}, "of type list"),
        ({"scenarios": {"a": Scenario([norm(), norm()], 5, {"se": 1})}}, "their own 'se'"),
        ({"scenarios": {"a": Scenario([norm(), lambda rng, n: np.ones(12)], 5)}}, "'a'.*shape"),
        ({"methods": ["ldaa"]}, "Did you mean 'lda'"),
        ({"replications": 0}, "at least 1"),
        ({"replications": 10**9}, "the limit is"),
        ({"validation_factor": 10**9}, "the limit is"),
        ({"train_once": "yes"}, "True or False"),
        ({"n_jobs": 0}, "cannot be 0"),
        ({"random_state": 1}, "Did you mean 'seed'"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(DiscrimError, match=message):
        simulate(**{"scenarios": SCENARIOS, "methods": ["lda"], **changes})


def test_bad_questions_to_a_result(study):
    with pytest.raises(DiscrimError, match="Did you mean 'three'"):
        study.replication("thre")
    with pytest.raises(DiscrimError, match="below 6"):
        study.replication("three", 6)
    with pytest.raises(DiscrimError, match="Did you mean 'mcr'"):
        study.pivot("MCR")
    with pytest.raises(DiscrimError, match="tags="):
        simulate(dict.fromkeys("ab", SCENARIOS["three"]), ["lda"], 1, seed=1).curves("n")
