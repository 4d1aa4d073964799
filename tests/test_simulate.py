"""The data models have the laws that they claim."""

import numpy as np
import pytest
from scipy import stats

from robustslope import simulate


@pytest.fixture
def sample():
    return simulate.regression(60, 30, 4, size=2, seed=0)


def test_a_seed_decides_everything_and_a_generator_advances():
    first, again = (simulate.regression(20, 10, 2, seed=3) for _ in range(2))
    assert np.array_equal(first.y, again.y)
    rng = np.random.default_rng(3)
    assert np.array_equal(simulate.regression(20, 10, 2, seed=rng).y, first.y)
    assert not np.array_equal(simulate.regression(20, 10, 2, seed=rng).y, first.y)


def test_one_seed_shares_design_and_noise_across_s_and_sigma():
    one = simulate.regression(20, 10, 0, seed=0)
    other = simulate.regression(20, 10, 5, size=3, sigma=2, seed=0)
    assert np.array_equal(one.X, other.X)
    assert np.array_equal(2 * one.noise, other.noise)


@pytest.mark.parametrize("kind", ["gaussian", "rademacher"])
@pytest.mark.parametrize("correlation", [0, 0.7, -0.5])
def test_rows_have_the_stated_covariance(kind, correlation):
    data = simulate.regression(40_000, 5, 2, design=kind, correlation=correlation, seed=0)
    assert data.covariance[1, 3] == pytest.approx(correlation**2)
    np.testing.assert_allclose(data.X.T @ data.X / 40_000, data.covariance, atol=0.03)
    d = np.arange(5) - data.coef
    assert data.error(np.arange(5)) == pytest.approx(d @ data.covariance @ d)


def test_entries_and_normalisation():
    assert set(simulate.design(9, 9, "rademacher", seed=0).flat) == {-1, 1}
    X = simulate.design(9, 20, normalize=True, seed=0)
    np.testing.assert_allclose(np.diag(X.T @ X), 9)


@pytest.mark.parametrize(
    ("kind", "tau", "law"),
    [
        ("gaussian", np.inf, stats.norm()),
        ("student", 2.5, stats.t(2.5)),
        ("student", 8, stats.t(8)),
    ],
)
def test_noise_is_the_standardised_law(kind, tau, law):
    noise = simulate.noise(20_000, kind, tau=tau, seed=0)
    assert stats.kstest(noise * law.std(), law.cdf).pvalue > 1e-3


def test_pareto_noise_is_symmetric_with_unit_variance():
    noise, law = simulate.noise(20_000, "pareto", tau=3, seed=0), stats.pareto(3)
    assert stats.kstest(np.abs(noise) * law.moment(2) ** 0.5, law.cdf).pvalue > 1e-3
    assert stats.binomtest(int((noise > 0).sum()), noise.size).pvalue > 1e-3


def test_coefficients_take_their_sizes():
    coef = simulate.sparse_coef(50, 3, [1, 2, 3], signed=False, seed=0)
    assert sorted(coef[coef != 0]) == [1, 2, 3]
    assert set(simulate.sparse_coef(50, 30, 2, seed=0)) == {-2, 0, 2}


@pytest.mark.parametrize("adversary", simulate.ADVERSARIES)
@pytest.mark.parametrize("o", [0, 7])
def test_an_adversary_changes_exactly_o_responses(sample, adversary, o):
    earlier = simulate.contaminate(sample, 20, seed=5)
    data = simulate.contaminate(earlier, o, adversary, seed=1)
    assert np.array_equal(np.flatnonzero(data.y != sample.y), data.outliers)
    assert data.outliers.size == o


def test_seeing_the_data_hurts_least_squares_more():
    clean = simulate.regression(2000, 3, 3, seed=0)

    def error(adversary):
        data = simulate.contaminate(clean, 100, adversary, size=3, seed=1)
        return data.error(np.linalg.lstsq(data.X, data.y)[0])

    assert min(map(error, ["leverage", "imitate", "flip"])) > 5 * error("oblivious")


def test_imitated_rows_follow_the_decoy(sample):
    data = simulate.imitate(sample, 10, -sample.coef)
    rows, signal = data.outliers, np.abs(sample.X @ sample.coef)
    np.testing.assert_allclose(data.y[rows], (sample.noise - sample.X @ sample.coef)[rows])
    assert signal[rows].min() > np.delete(signal, rows).max()


def test_flipping_leaves_no_large_residual(sample):
    data = simulate.contaminate(sample, 10, "flip", seed=0)
    np.testing.assert_allclose(np.abs(data.y - data.X @ data.coef), np.abs(sample.noise))


def test_a_users_adversary_is_held_to_its_budget(sample):
    def erase(clean, o, rng):
        return np.where(np.arange(60) < 3, -clean.y, 0)

    np.testing.assert_allclose(simulate.contaminate(sample, 3, erase, seed=0).y[:3], 0, atol=1e-14)
    with pytest.raises(ValueError, match="shifted 3 rows"):
        simulate.contaminate(sample, 2, erase, seed=0)


def test_censoring(sample):
    data = simulate.censored(sample, 0.9)
    inside = np.abs(sample.X) <= 0.9
    assert np.array_equal(data.Z, np.where(inside, sample.X, 0.9 * np.sign(sample.X)))
    assert data.delta == pytest.approx(np.abs(sample.X).max() - 0.9)
    assert data.eps == pytest.approx(
        np.abs(data.Z.T @ (data.y - sample.X @ sample.coef)).max() / 60
    )


def test_missing_entries(sample):
    data = simulate.missing(sample, 0.2, seed=1)
    assert np.array_equal(data.Z, sample.X * data.observed)
    assert stats.binomtest(int((~data.observed).sum()), data.Z.size, 0.2).pvalue > 1e-3


def test_repeats_average_the_error_away(sample):
    data = simulate.repeated(sample, 16, error=2, seed=1)
    assert np.std(data.measurements - sample.X) == pytest.approx(2, rel=0.02)
    assert np.std(data.Z - sample.X) == pytest.approx(0.5, rel=0.06)


def test_the_inverse_problem_is_a_convolution_seen_within_delta():
    data = simulate.inverse_problem(40, 40, 2, delta=0.1, seed=0)
    X = data.truth.X
    np.testing.assert_allclose(X[:, 7], np.roll(X[:, 0], 7))
    np.testing.assert_allclose(np.diag(X.T @ X), 40)
    assert X[1, 0] / X[0, 0] == pytest.approx(np.exp(-0.5))
    assert 0.099 < data.delta <= 0.1


def test_the_market_has_its_three_levels_of_correlation():
    market = simulate.market(8000, pairs=4, sectors=2, seed=0)
    correlations = np.corrcoef(np.log(market.close / market.open).T)[0]
    np.testing.assert_allclose(correlations, [1, 0.85, 0.3, 0.3, 0.45, 0.45, 0.3, 0.3], atol=0.04)
    assert market.rival("S1-03b") == "S1-03a"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"s": 11}, "s is 11"),
        ({"s": 1.5}, "s is 1.5"),
        ({"design": "cauchy"}, "Unknown design"),
        ({"correlation": 1}, "correlation is 1"),
        ({"noise": "student"}, "finite tau above 2"),
        ({"noise": "pareto", "tau": 2}, "finite tau above 2"),
        ({"tau": 3}, "no tail index"),
        ({"size": [1, 2, 3]}, "size has length 3"),
        ({"size": 0}, "not positive"),
        ({"seed": -1}, "seed is -1"),
        ({"n": 10**6, "p": 10**6}, "GB"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate.regression(**{"n": 20, "p": 10, "s": 2, "seed": 0, **arguments})
