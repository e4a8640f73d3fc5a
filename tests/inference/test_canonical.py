import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import discrim
from discrim import DiscrimError, DiscrimWarning
from discrim.inference.bootstrap import Resampler
from discrim.inference.canonical import Canonical
from discrim.solvers.blocks import Rows
from discrim.solvers.scatter import pooled_scatter

LECTURE = Path(__file__).parents[3] / "shared" / "studies"
UNIT_FREE = ["eigenvalues", "tests", "manova", "distances", "pairwise", "box_m"]
BY_VARIABLE = ["univariate", "tolerance", "standardized_coefficients", "centroids"]


def groups(sizes=(31, 12, 20, 9), p=5, seed=1):
    """Correlated variables in unbalanced groups, in no order."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = rng.normal(size=(len(codes), p)) + rng.normal(size=(len(codes), 1))
    return noise + rng.normal(size=(len(sizes), p))[codes], codes


def analysis(x, codes, weights=None):
    classes = pd.Index([f"g{code}" for code in range(codes.max() + 1)])
    return Canonical(Rows(x, codes, weights), tuple(f"x{j}" for j in range(x.shape[1])), classes)


def assert_same(first, second, names, tolerance=1e-9):
    for name in names:
        ours, theirs = (np.abs(getattr(side, name)) for side in (first, second))
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=name)


def assert_printed(values, printed, decimals):
    assert np.round(np.asarray(values, dtype=float), decimals).tolist() == printed


def test_published_iris_figures():
    """From the manuals of SAS (PROC CANDISC), candisc and heplots."""
    canonical = discrim.discriminate("Species ~ .", discrim.data.load("iris")).canonical
    assert_printed(canonical.eigenvalues, [32.19193, 0.28539], 5)
    assert_printed(canonical.pairwise.distance, [89.86419, 179.38471, 17.20107], 5)
    assert_printed(canonical.pairwise.f.iloc[[0, 2]], [550.18889, 105.31265], 5)
    assert_printed(canonical.tests[["f", "df1", "df2"]], [[199.145, 8, 288], [13.794, 3, 145]], 3)
    assert_printed(canonical.manova.loc["Hotelling-Lawley", "f":"df2"], [580.532, 8, 286], 3)
    assert_printed(canonical.box_m[["chi2", "df"]], [140.943, 20], 3)
    loadings = [canonical.structure(kind).iloc[0, 0] for kind in ("within", "total")]
    assert_printed(np.abs(loadings), [0.223, 0.792], 3)


@pytest.mark.skipif(not LECTURE.is_dir(), reason="the wines' licence keeps them out of the project")
def test_spss_printout_for_ribera_and_toro_wines():
    wines = pd.read_csv(LECTURE / "ribera_toro.csv")
    spss = pd.read_csv(LECTURE / "ribera_toro_spss.csv", index_col="variable")
    fit = discrim.discriminate("Origin ~ . - Year - Group", wines, prior="equal")
    canonical = fit.canonical
    assert list(canonical.univariate.index) == list(spss.index)
    for column, decimals in {"wilks": 5, "f": 4, "p": 4}.items():
        assert_printed(canonical.univariate[column], spss[column].tolist(), decimals)
    assert_printed(-fit.standardized_coefficients.LD1, spss.standardized.tolist(), 5)
    assert_printed(-fit.structure_matrix.LD1, spss.structure.tolist(), 5)
    assert_printed(-canonical.centroids.LD1, [1.38123, -4.26925], 5)
    assert_printed([*canonical.eigenvalues, *canonical.correlations], [6.1711, 0.9277], 4)
    assert_printed(fit.wilks_lambda, 0.139449, 6)
    assert_printed(canonical.tests[["chi2", "df"]], [[66.982, 18]], 3)
    assert fit.confusion().error_rate == 0


def test_descriptions_equal_those_of_pandas():
    x, codes = groups()
    canonical, frame = analysis(x, codes), pd.DataFrame(x)
    by_group = frame.groupby(codes)
    fitted = by_group.transform("mean")
    assert canonical.counts.tolist() == [31, 12, 20, 9]
    assert_allclose(canonical.means, by_group.mean())
    assert_allclose(canonical.standard_deviations, by_group.std())
    for options, part, factor in [
        ({}, frame - fitted, 71 / 68),
        ({"kind": "between"}, fitted, 71 / 3),
        ({"kind": "total"}, frame, 1),
        ({"group": "g1"}, frame[codes == 1], 1),
    ]:
        assert_allclose(canonical.covariance(**options), part.cov() * factor)
        assert_allclose(canonical.correlation(**options), part.corr())
    assert_allclose(canonical.tolerance, 1 / np.linalg.inv((frame - fitted).corr()).diagonal())
    anova = stats.f_oneway(*(part for _, part in by_group))
    assert_allclose(canonical.univariate[["f", "p"]].T, anova)
    matrices = [*(part.cov() for _, part in by_group), (frame - fitted).cov() * 71 / 68]
    assert_allclose(canonical.log_determinants.log_determinant, np.log(np.linalg.det(matrices)))


def test_functions_solve_the_eigenproblem():
    x, codes = groups()
    canonical = analysis(x, codes)
    fitted = pd.DataFrame(x).groupby(codes).transform("mean").to_numpy()
    values, vectors = linalg.eigh(np.cov(fitted.T), np.cov((x - fitted).T))
    assert_allclose(canonical.eigenvalues, values[:1:-1])
    assert_allclose(canonical.coefficients.abs(), abs(vectors[:, :1:-1]) * np.sqrt(68 / 71))
    assert_allclose(canonical.wilks_lambda, np.prod(1 / (1 + values)))
    scores = x @ canonical.coefficients + canonical.constants
    assert_allclose(scores.mean(), 0, atol=1e-12)
    assert_allclose(canonical.centroids, scores.groupby(codes).mean())
    for kind, part in {"within": x - fitted, "total": x, "between": fitted}.items():
        correlations = np.corrcoef(part, part @ canonical.coefficients, rowvar=False)
        assert_allclose(canonical.structure(kind), correlations[:5, 5:])


def test_tests_equal_those_of_statsmodels():
    from statsmodels.multivariate.cancorr import CanCorr
    from statsmodels.stats.multivariate import test_cov_oneway, test_mvmean_2indep

    x, codes = groups()
    canonical = analysis(x, codes)
    sequence = CanCorr(x, np.eye(4)[codes, 1:]).corr_test().stats.astype(float)
    assert_allclose(canonical.correlations, sequence.iloc[:, 0])
    assert_allclose(canonical.tests[["wilks", "df1"]], sequence.iloc[:, 1:3])
    box = test_cov_oneway([np.cov(x[codes == code].T) for code in range(4)], np.bincount(codes))
    expected = [box.statistic_base, box.statistic_chi2, box.df_chi2, box.pvalue_chi2]
    assert_allclose(canonical.box_m, [*expected, box.statistic_f, *box.df_f, box.pvalue_f])
    hotelling = test_mvmean_2indep(x[codes == 0], x[codes == 1])
    pair = analysis(x[codes < 2], codes[codes < 2]).pairwise.iloc[0]
    assert_allclose(pair[["t2", "f", "p"]], [hotelling.t2, hotelling.statistic, hotelling.pvalue])


def test_box_m_of_two_variances_follows_the_exact_test():
    """With equal sizes, M is a function of the variance ratio. This is Box's second form of F."""
    x, codes = groups(sizes=(8, 8), p=1)
    x[codes == 1] *= 4
    box = analysis(x, codes).box_m
    assert_allclose(box.chi2, box.statistic * (1 - 1 / 14))
    ratio = x[codes == 1].var() / x[codes == 0].var()
    assert ratio > 8
    assert_allclose(box.p_f, 2 * stats.f.sf(ratio, 7, 7), rtol=0.02)


@pytest.mark.parametrize("method", ["lda", "qda", "logit", "svm", "gtb"])
def test_every_method_gives_the_scaling_of_lda(method):
    formula, penguins = "sex ~ bill_length_mm + body_mass_g + island", discrim.data.load("penguins")
    fit = discrim.discriminate(formula, penguins, method=method, seed=1)
    scaling = discrim.discriminate(formula, penguins).scaling
    pd.testing.assert_frame_equal(fit.canonical_coefficients, scaling, rtol=1e-12)


def test_weights_count_as_repeated_rows():
    x, codes = groups(sizes=(40, 16, 25))
    weights = np.random.default_rng(2).integers(4, size=len(codes))
    repeated = analysis(x.repeat(weights, axis=0), codes.repeat(weights))
    names = [*UNIT_FREE, *BY_VARIABLE, "counts", "standard_deviations", "constants"]
    assert_same(analysis(x, codes, weights.astype(float)), repeated, names)


def test_a_class_without_weight_is_left_out():
    x, codes = groups()
    canonical = analysis(x, codes, (codes != 1).astype(float))
    kept = codes != 1
    rest = analysis(x[kept], np.unique(codes[kept], return_inverse=True)[1])
    assert list(canonical.centroids.index) == ["g0", "g2", "g3"]
    assert_same(canonical, rest, UNIT_FREE + BY_VARIABLE)
    assert_allclose(canonical.bootstrap(20, seed=1).structure, rest.bootstrap(20, seed=1).structure)


def test_units_play_no_part():
    x, codes = groups()
    scaled = analysis(x * [1e-6, 1e6, 1, 1e-30, 1], codes)
    assert_same(scaled, analysis(x, codes), UNIT_FREE + BY_VARIABLE)


def test_an_offset_costs_only_the_digits_that_it_takes_from_the_means():
    x, codes = groups()
    shifted = x + 1e9
    assert_same(analysis(shifted, codes), analysis(shifted - 1e9, codes), UNIT_FREE, 1e-5)


def test_a_constant_column_is_left_out():
    x, codes = groups()
    canonical = analysis(np.column_stack([x, np.full(len(x), 0.1)]), codes)
    assert_same(canonical, analysis(x, codes), UNIT_FREE + BY_VARIABLE)
    assert "Left out as constant: 'x5'" in repr(canonical)


def test_collinear_columns_are_tested_on_their_rank():
    x, codes = groups()
    canonical, plain = analysis(np.column_stack([x, x[:, 0] - x[:, 1]]), codes), analysis(x, codes)
    assert canonical.rank == 5
    assert_same(canonical, plain, [*UNIT_FREE, "centroids"])
    assert_allclose(canonical.tolerance, [0, 0, *plain.tolerance.iloc[2:], 0])
    assert canonical.log_determinants.log_determinant.isna().all()
    assert "'x0', 'x1' and 'x5' are collinear" in repr(canonical)


@pytest.mark.parametrize(
    ("share", "reason"), [(0, "'x5' does not vary within any group"), (1, "no spread at all")]
)
def test_a_leaked_class_gives_no_finite_test(share, reason):
    x, codes = groups()
    canonical = analysis(np.column_stack([x, codes + share * x[:, 0]]), codes)
    for name in [*UNIT_FREE[:-1], "wilks_lambda"]:
        with pytest.raises(DiscrimError, match=reason):
            getattr(canonical, name)
    summary = canonical.summary(full=True)
    assert " ".join(str(summary).split()).count(reason) == 1
    assert {"group_means", "univariate"} <= set(summary.tables)


def test_a_tiny_axis_beside_a_huge_one_still_counts_in_the_tests():
    x, codes = groups(sizes=(20, 15, 9), p=2)
    x[:, 0] += 1e5 * (codes == 0)
    fitted = pd.DataFrame(x).groupby(codes).transform("mean").to_numpy()
    expected = np.linalg.det(np.cov((x - fitted).T)) / np.linalg.det(np.cov(x.T))
    canonical = analysis(x, codes)
    assert canonical.coefficients.shape == (2, 1)
    assert_allclose(canonical.wilks_lambda, expected, rtol=1e-9)


def test_a_class_of_one_row_lacks_only_its_own_spread():
    canonical = analysis(*groups(sizes=(30, 1, 12)))
    assert canonical.standard_deviations.isna().any(axis=1).tolist() == [False, True, False]
    assert canonical.log_determinants["rank"].tolist() == [5, 0, 5, 5]
    missing = [part for part in canonical.sections(full=True) if part.table is None]
    assert [part.key for part in missing] == ["box_m"]
    assert "'g1' is singular" in missing[0].note


def test_groups_with_the_same_means():
    x = groups(sizes=(20,))[0].round()
    canonical = analysis(np.vstack([x, x]), np.repeat([0, 1], 20))
    assert canonical.wilks_lambda == 1
    assert canonical.manova.p.tolist() == [1] * 4
    assert canonical.structure("between").shape == (5, 0)
    assert "centroids" in canonical.summary(full=True).tables


@pytest.mark.parametrize(
    ("x", "reason"), [(np.ones((4, 2)), "No predictor varies"), (np.eye(2), "2 cases in 2 groups")]
)
def test_nothing_to_analyse(x, reason):
    canonical = analysis(x, np.arange(len(x)) % 2)
    with pytest.raises(DiscrimError, match=reason):
        _ = canonical.wilks_lambda
    assert reason in str(canonical.summary(full=True))


def test_wide_data_never_get_a_square_matrix():
    x, codes = groups(sizes=(20, 12, 8), p=5000)
    canonical = analysis(x, codes)
    tracemalloc.start()
    tables = canonical.summary(full=True).tables
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * x.nbytes
    assert tables["structure_matrix"].shape == (5000, 2)
    assert not {"eigenvalues", "manova", "box_m", "within_covariance"} & set(tables)
    with pytest.raises(DiscrimError, match="5,000 by 5,000"):
        canonical.covariance()
    with pytest.raises(DiscrimError, match="rank 37"):
        canonical.bootstrap()


def test_rows_elsewhere_are_read_only_for_each_groups_own_spread():
    class Remote:
        passes = 0

        def total(self, summarise, *least_rows, **options):
            self.passes += 1
            return rows.total(summarise)

    x, codes = groups()
    rows, source, local = Rows(x, codes), Remote(), analysis(x, codes)
    remote = Canonical(source, tuple("abcde"), local.means.index, pooled_scatter(rows, 4))
    remote.summary()
    assert source.passes == 0
    assert_same(remote, local, UNIT_FREE + BY_VARIABLE)
    assert source.passes == 1
    with pytest.raises(DiscrimError, match="in memory"):
        remote.bootstrap()


def test_tables_are_fresh_and_the_analysis_pickles():
    canonical = analysis(*groups())
    for name in [*UNIT_FREE, *BY_VARIABLE, "counts", "means", "coefficients", "constants"]:
        table = getattr(canonical, name)
        table.iloc[0] = 7
    assert str(pickle.loads(pickle.dumps(canonical)).summary(True)) == str(
        analysis(*groups()).summary(True)
    )


def test_unknown_kinds_and_groups():
    canonical = analysis(*groups())
    with pytest.raises(DiscrimError, match="Did you mean 'total'"):
        canonical.structure("Total")
    with pytest.raises(DiscrimError, match=r"no group 'G1'\. Did you mean 'g1'"):
        canonical.covariance(group="G1")


def test_the_short_summary_stays_short_and_shows_the_largest_loadings():
    canonical = analysis(*groups(sizes=(90, 60), p=40))
    assert len(repr(canonical).split("\n")) < 55
    loadings = canonical.summary().tables["structure_matrix"].LD1.abs()
    assert len(loadings) == 40
    assert loadings.is_monotonic_decreasing


def test_a_resample_equals_the_analysis_of_its_rows():
    x, codes = groups()
    canonical, rng = analysis(x, codes), np.random.default_rng(3)
    counts = [rng.multinomial(n, np.full(n, 1 / n), 30).astype(float) for n in np.bincount(codes)]
    draws = Resampler.of(canonical).analysed(counts)
    metric = canonical.coefficients.T @ canonical.covariance()
    orders = set()
    for at in range(30):
        weights = np.empty(len(codes))
        weights[np.argsort(codes, kind="stable")] = np.concatenate([part[at] for part in counts])
        again = analysis(x, codes, weights)
        match = (again.coefficients.T @ again.covariance() @ draws[0, at]).to_numpy().round()
        tables = [again.coefficients, again.standardized_coefficients, again.structure()]
        assert_allclose(draws[:, at], np.array(tables) @ match, atol=1e-10)
        assert (np.diagonal(metric @ draws[0, at]) > 0).all()
        orders.add(tuple(np.abs(match).argmax(axis=0)))
    assert len(orders) > 1


def test_bootstrap_errors_are_those_of_fresh_samples():
    def sample(seed):
        codes = np.repeat([0, 1], [500, 250])
        noise = np.random.default_rng(seed).normal(size=(750, 3))
        return analysis(noise + np.outer(codes, [1.5, 0.7, 0]), codes)

    fresh = np.array([sample(seed).coefficients.LD1 for seed in range(400)])
    table = sample(0).bootstrap(1000, level=0.9, seed=1).coefficients
    assert_allclose(table.std_error, (fresh * np.sign(fresh[:, :1])).std(axis=0), rtol=0.15)
    assert_allclose(table.upper - table.lower, 2 * 1.645 * table.std_error, rtol=0.07)
    assert table.estimate.between(table.lower, table.upper).all()


def test_bootstrap_repeats_from_its_seed_on_any_number_of_threads():
    canonical = analysis(*groups())
    first = canonical.bootstrap(250, n_jobs=1)
    again = pickle.loads(pickle.dumps(canonical.bootstrap(250, seed=first.seed, n_jobs=2)))
    assert again.structure.equals(first.structure)
    assert_allclose(first.coefficients.estimate["LD2"], canonical.coefficients.LD2)
    stream = discrim.RRandom(1)
    one, two = (canonical.bootstrap(20, seed=stream).structure for _ in range(2))
    assert one.equals(canonical.bootstrap(20, seed=1).structure)
    assert not one.equals(two)


def test_singular_resamples_are_counted():
    x, codes = groups()
    with pytest.warns(DiscrimWarning, match="of 200 resamples had a singular"):
        result = analysis(np.column_stack([x, np.eye(72, 1)]), codes).bootstrap(200, seed=1)
    assert 50 < result.n_singular < 100  # a given row is missing from 36% of resamples
    assert f"{result.n_singular} singular" in repr(result)
    with pytest.raises(DiscrimError, match="rare levels"):
        analysis(np.column_stack([x, np.eye(72, 4)]), codes).bootstrap(200, seed=1)


@pytest.mark.parametrize("options", [{"n": 1}, {"n": 10**12}, {"level": 95}, {"seed": "a"}])
def test_bootstrap_options_are_checked(options):
    with pytest.raises(DiscrimError, match=f"{next(iter(options))} must be"):
        analysis(*groups()).bootstrap(**options)
