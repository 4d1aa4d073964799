"""The paper's rates and conditions, against hand calculations and simulation."""

import numpy as np
import pytest
from scipy import stats

import robustslope as rs
from robustslope import simulate, theory

L_IS_2 = 1 - np.exp(-2)


def test_rates_by_hand():
    sparse = 10 * (1 + np.log(100)) / 1600
    sizes, given = (1600, 1000, 10, 100), {"confidence": L_IS_2, "kappa": 0.5}
    common = 2 * sparse + 2 / 1600
    assert theory.sparse_rate(1600, 1000, 10) == pytest.approx(sparse)
    assert theory.fixed_rate(*sizes, tau=4, **given) == pytest.approx(
        common + np.log(16) * (1 + 50**0.5) / 64
    )
    assert theory.sorted_rate(*sizes, tau=4, **given) == pytest.approx(common + 1 / 16 + 1 / 800)
    assert theory.sorted_rate(*sizes, **given) == pytest.approx(common + np.log(16) ** 2 / 256)
    assert theory.lower_rate(1600, 100, tau=2) == 1 / 16
    assert theory.lower_rate(1600, 100) == pytest.approx(np.log(16) / 256)


@pytest.mark.parametrize("rate", [theory.fixed_rate, theory.sorted_rate])
def test_without_signal_or_outliers_only_the_deviation_is_left(rate):
    assert rate(100, 50, 0, 0, confidence=L_IS_2) == pytest.approx(0.02)


@pytest.mark.parametrize("tau", [2.5, 4, 20, np.inf])
@pytest.mark.parametrize("o", [1, 30, 300])
def test_the_upper_rates_lie_above_the_lower(tau, o):
    lower = theory.lower_rate(1000, o, tau=tau)
    assert lower < theory.sorted_rate(1000, 1, 0, o, tau=tau)
    assert lower < theory.fixed_rate(1000, 1, 0, o, tau=tau)


def test_the_general_rate_by_hand():
    lam, mu = [1.0, 0.5], [4.0, 2.0, 1.0, 0.25]  # C = 1; lam / mu is largest in the last row
    rate = theory.general_rate(lam, mu, 1, 2, confidence=L_IS_2, kappa=0.5)
    assert rate == pytest.approx(2 + (0.5 / 0.25) ** 2 * 20**2 + 2 / 4)


@pytest.mark.parametrize("n", [10**3, 10**4, 10**5])
@pytest.mark.parametrize("share", [0.01, 0.05])
def test_theorems_1_and_2_follow_from_the_general_rate_up_to_constants(n, share):
    o, lam = int(share * n), rs.weights.coefficient_weights(n, 500, 1)
    mu = rs.weights.sorted_shift_weights(n, constant=1)
    assert 1 < theory.general_rate(lam, mu, 5, o) / theory.sorted_rate(n, 500, 5, o) < 3
    mu = rs.weights.fixed_shift_weights(n, 4, 0.95, constant=1)
    assert 0.5 < theory.general_rate(lam, mu, 5, o) / theory.fixed_rate(n, 500, 5, o, tau=4) < 2


@pytest.mark.parametrize("tau", [2, 4, np.inf])
def test_the_two_models_share_their_data_and_defeat_the_estimator(tau):
    X = np.column_stack([simulate.design(400, 3, seed=0), np.ones(400)])
    models = theory.indistinguishable(X, 20, tau=tau, seed=1)
    first, second = models.contaminated, models.clean
    assert np.array_equal(first.y, second.y)
    assert np.mean((X @ (first.coef - second.coef)) ** 2) == pytest.approx(models.separation)
    assert models.separation == theory.lower_rate(400, 20, tau=tau)
    coef = rs.solve(rs.robust_sqrt_slope(X, first.y, tau=tau)).coef
    worst = max(np.mean((X @ (coef - model.coef)) ** 2) for model in (first, second))
    assert worst >= models.separation / 4


def test_the_clean_models_noise_is_centred_with_the_stated_variance():
    models = theory.indistinguishable(np.ones(200_000), 10_000, tau=3, seed=0)
    xi = models.clean.noise / models.clean.sigma
    assert models.contaminated.outliers.size == pytest.approx(10_000, abs=400)
    assert xi.mean() == pytest.approx(0, abs=0.01)
    assert xi.var() == pytest.approx(1, abs=0.02)
    assert 1 < np.mean(np.abs(xi) ** 3) < 2**3  # beyond the printed a = 1, within a = 2


def test_with_both_signs_in_the_column_that_noise_depends_on_the_design():
    v = simulate.design(50_000, 1, "rademacher", seed=0)[:, 0]
    noise = theory.indistinguishable(v, 2500, tau=3, seed=1).clean.noise
    assert stats.skew(noise[v > 0]) < -0.4 < 0.4 < stats.skew(noise[v < 0])


def test_sparse_vectors_are_in_the_cone_and_flat_ones_are_not():
    lam = rs.weights.coefficient_weights(100, 2000)
    assert theory.cone(simulate.sparse_coef(2000, 3, [5, 1, 0.1], seed=0), lam, 3, c0=1)
    assert theory.cone(np.r_[lam[:3], np.zeros(1997)], lam, 3, c0=1)  # Cauchy-Schwarz is tight
    assert not theory.cone(np.ones(2000), lam, 3)


def test_the_augmented_cone_by_hand():
    given = {"c0": 2, "confidence": L_IS_2, "kappa": 0.5, "covariance": 4 * np.eye(2)}
    claim = theory.augmented_cone([3, -4], [0, 2], [2, 1], [3, 1], 1, 1, **given)
    assert (claim.left, claim.right) == pytest.approx((11 + 6, 2 * (3 * 10 + 3 * 2)))


def test_the_estimators_error_lies_in_the_augmented_cone():
    data = simulate.contaminate(simulate.regression(200, 300, 3, size=5, seed=0), 5, seed=1)
    lam, mu = rs.weights.coefficient_weights(200, 300, 1), rs.weights.sorted_shift_weights(200)
    solution = rs.solve(rs.robust_sqrt_slope(data.X, data.y, lam, mu))
    u, v = solution.coef - data.coef, (solution.shift - data.shift) / 200**0.5
    assert theory.augmented_cone(u, v, lam, mu, 3, 5)


def test_the_good_event_by_hand():
    event = theory.good_event([1, -100, 2, -1], [50, 25, 25, 5], 2)
    assert event.enough_energy.right == event.bounded_energy.left == pytest.approx(2)
    assert event.dominated.left == pytest.approx(0.1)
    assert event.enough_energy and event.bounded_energy and not event


@pytest.mark.parametrize(("kind", "tau"), [("gaussian", np.inf), ("pareto", 3), ("student", 3)])
def test_the_good_event_holds_at_the_constant_of_lemma_a1_only(kind, tau):
    rng = np.random.default_rng(0)
    noises = [simulate.noise(500, kind, tau=tau, seed=rng) for _ in range(50)]
    large, usual = (rs.weights.sorted_shift_weights(500, tau, C) for C in (80, None))
    assert all(theory.good_event(noise, large, 10) for noise in noises)
    assert not any(theory.good_event(noise, usual, 10) for noise in noises)


def test_the_constant_of_lemma_a1_returns_zero():
    data = simulate.regression(200, 100, 3, size=1000, seed=0)
    lam, mu = (rs.weights.coefficient_weights(200, size, 80) for size in (100, 200))
    assert not rs.solve(rs.robust_sqrt_slope(data.X, data.y, lam, mu)).coef.any()


def test_the_design_inequalities_by_hand():
    X, u, v, lam = np.array([[1, 0], [0, 2], [1, 1], [0, 0]]), [3, -4], [0, 1, 0, 0], [1, 0.5]
    claim = theory.isometry(X, u, lam)
    assert (claim.left, claim.right) == pytest.approx((12.5 - 5.5**2 / 4, 74 / 4))
    given = {"confidence": L_IS_2, "constant": 2}
    fixed = theory.fixed_incoherence(X, u, v, lam, **given)
    assert (fixed.left, fixed.right) == pytest.approx((4, 0.55 + 5 * 3**0.5))
    extra = theory.incoherence(X, u, v, lam, **given).right - fixed.right
    assert extra == pytest.approx(((1 + np.log(4)) / 4) ** 0.5 * 5 / 10)


def test_a_correlated_gaussian_design_meets_them_at_the_worst_vectors_at_hand():
    data = simulate.regression(100, 300, 3, correlation=0.5, seed=0)
    X, given = data.X, {"covariance": data.covariance}
    lam = rs.weights.coefficient_weights(100, 300, 20)
    for u in (data.coef, np.linalg.svd(X)[2][-1], X.T @ data.noise):
        assert theory.isometry(X, u, lam, **given)
        assert theory.incoherence(X, u, X @ u, lam, **given)
        assert theory.fixed_incoherence(X, u, data.noise, lam, **given)


def test_the_identity_design_is_coherent_with_the_outliers():
    X, unit = 20 * np.eye(400), np.eye(400)[0]
    claim = theory.incoherence(X, unit, unit, rs.weights.coefficient_weights(400, 400, 20))
    assert not claim
    assert repr(claim).endswith("fails")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.sorted_rate(100, 50, 5, 5, tau=2), "needs more"),
        (lambda: theory.fixed_rate(100, 50, 5, 100), "o is 100"),
        (lambda: theory.fixed_rate(100, 50, 5, 5, kappa=0), "kappa is 0"),
        (lambda: theory.general_rate([1, 1], [1, 0], 1, 1), "last entry of mu"),
        (lambda: theory.general_rate(0.1, [1, 1], 1, 1), "lam has shape"),
        (lambda: theory.indistinguishable(np.eye(5), 1, seed=0), "no column"),
        (lambda: theory.isometry(np.eye(2), [1, 1], 1, covariance=-np.eye(2)), "semi-definite"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
