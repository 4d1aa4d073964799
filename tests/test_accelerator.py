"""Each of the accelerator's methods on its own, since a later one would hide a broken one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from penalised_cases import BUILDERS, build, recomputed_gap, regression
from scipy import sparse
from scipy.interpolate import BSpline

import robustslope as rs
from robustslope import kernels
from robustslope.problems.design import Design
from robustslope.solving.penalised import dual_side
from robustslope.solving.penalised.active_set import ActiveSet
from robustslope.solving.penalised.gradient import ProximalGradient
from robustslope.solving.penalised.least_distance import LeastDistance
from robustslope.solving.penalised.majoriser import Majoriser
from robustslope.solving.penalised.newton import ProximalNewton

METHODS = [LeastDistance, ProximalGradient, ProximalNewton, ActiveSet]


def fast(problem):
    return rs.solve(problem, method="fast")


@pytest.fixture
def only(monkeypatch):
    """Solve with some of the methods. The others hand back their start."""

    def solve(problem, *methods):
        with monkeypatch.context() as patch:
            for other in set(METHODS) - set(methods):
                patch.setattr(other, "guesses", lambda self, problem, point: iter([(point, False)]))
            solution = fast(problem)
        assert solution.solver == methods[-1].name
        assert solution.gap <= 1e-12
        return solution

    return solve


def every_option(n, p):
    rng = np.random.default_rng(1)
    return {
        "intercept": True,
        "domain": "nonnegative",
        "sample_weight": rng.uniform(0.2, 3, n) * (np.arange(n) != 4),
        "penalty_factor": rng.uniform(0.2, 5, p) * (np.arange(p) % 20 > 1),
    }


def splines(n, p):
    times = np.sort(np.random.default_rng(0).random(n))
    knots = np.r_[[0] * 3, np.linspace(0, 1, p - 2), [1] * 3]
    return times, BSpline.design_matrix(times, knots, 3).toarray()


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("shape", [(25, 60), (50, 8)])
def test_every_method_agrees_with_the_conic_engine_under_every_option(name, shape, only):
    problem = build(name, *regression(*shape), level=0.6, **every_option(*shape))
    expected = rs.solve(problem, method="conic")
    for method in METHODS if name in ("lasso", "slope") else METHODS[1:]:
        solution = only(problem, method)
        assert_allclose(solution.coef, expected.coef, atol=1e-10)
        assert_allclose(solution.shift, expected.shift, atol=1e-10)
        assert np.array_equal(solution.support, expected.support)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((60, 150), {"level": 0.3}),
        ((300, 20), {"mu": rs.weights.sorted_shift_weights(300, constant=0.3), "intercept": True}),
    ],
    ids=["dual side", "primal side"],
)
def test_a_zero_residual_needs_newton(shape, options, only):
    problem = build("robust_sqrt_slope", *regression(*shape), **options)
    solution = only(problem, ProximalGradient, ProximalNewton)
    assert np.abs(solution.residual).max() < 1e-12
    assert recomputed_gap(solution) <= 1e-12
    with pytest.raises(rs.NotCertifiedError):
        only(problem, ProximalGradient)


def test_a_rounded_response_on_splines(only):
    times, basis = splines(400, 40)
    y = np.round(3 + 1.5 * np.sin(8 * times) + 0.2 * np.random.default_rng(1).normal(size=400))
    problem = rs.robust_sqrt_slope(basis, y, intercept=True)
    assert recomputed_gap(only(problem, ProximalGradient, ProximalNewton)) <= 1e-12


def test_conjugate_gradients_can_stand_in_for_the_factorisation(only, monkeypatch):
    problem = build("sqrt_lasso", *regression(30, 90), level=0.05)
    monkeypatch.setattr(dual_side, "factorisation_cost", lambda *_: np.inf)
    monkeypatch.setattr(dual_side, "Face", None)
    assert recomputed_gap(only(problem, ProximalNewton)) <= 1e-12


def test_gradient_steps_suffice_for_uneven_columns(only):
    X, y = regression(200, 40)
    problem = rs.robust_sqrt_slope(X * np.geomspace(1e-2, 1e5, 40), y, standardize=False)
    only(problem, ProximalGradient)


def test_a_common_factor_does_not_shorten_the_other_steps(only, monkeypatch):
    X, y = regression(6000, 40)
    X += 5 * np.random.default_rng(1).normal(size=(6000, 1))
    curvatures, step = [], Majoriser.step
    monkeypatch.setattr(
        Majoriser,
        "step",
        lambda *a: (a[0].factor is not None and curvatures.append(a[0].curvature)) or step(*a),
    )
    assert recomputed_gap(only(build("huber_lasso", X, y), ProximalGradient)) <= 1e-12
    assert np.median(curvatures) < 2  # the largest eigenvalue is over 30


@pytest.mark.parametrize("noise", [1e-4, 1e-7, 1e-11])
def test_gradient_steps_follow_a_small_residual_down(noise, only):
    solution = only(rs.robust_sqrt_slope(*regression(2000, 20, noise=noise)), ProximalGradient)
    assert 0.5 < solution.residual.std() / noise < 1


@pytest.mark.parametrize("name", ["slope", "robust_sqrt_slope"])
@pytest.mark.parametrize("method", [ProximalGradient, ProximalNewton])
def test_sparse_columns_equal_dense_ones(name, method, only):
    X = sparse.random_array((400, 150), density=0.05, random_state=0).toarray()
    y = 2 + X[:, :5].sum(axis=1) + 0.1 * np.random.default_rng(0).normal(size=400)
    options = every_option(400, 150) | {"level": 0.1, "standardize": True}
    solution = only(build(name, sparse.csc_array(X), y, **options), method)
    assert solution.support.size > 8
    assert_allclose(solution.coef, fast(build(name, X, y, **options)).coef, atol=1e-11)


@pytest.mark.parametrize("builder", [rs.slope, rs.sqrt_slope])
@pytest.mark.parametrize("penalised", [3, 20])
def test_a_zero_tail_of_weights_on_splines(builder, penalised):
    times, basis = splines(120, 40)
    y = np.sin(8 * times) + 0.1 * np.random.default_rng(1).normal(size=120)
    lam = np.r_[np.linspace(2e-3, 1e-3, penalised), np.zeros(40 - penalised)]
    problem = builder(basis, y, lam, intercept=True)
    solution, expected = fast(problem), rs.solve(problem, method="conic")
    assert solution.gap <= 1e-12
    assert_allclose(solution.residual, expected.residual, atol=1e-9)


@pytest.mark.parametrize(
    ("builder", "lam"),
    [(rs.lasso, 1e-3), (rs.sqrt_lasso, 1e-3), (rs.sqrt_slope, np.linspace(0.1, 0.05, 5))],
)
def test_raw_powers_of_a_year(builder, lam):
    rng = np.random.default_rng(0)
    year = rng.integers(1950, 2021, 200).astype(float)
    y = np.sin((year - year.mean()) / 7.1) + 0.1 * rng.standard_normal(200)
    solution = fast(builder(np.vander(year, 6)[:, :-1], y, lam, intercept=True))
    # The three highest powers cost next to nothing, so the fit is no worse than theirs alone.
    powers = np.vander(year / 2000, 6)[:, [0, 1, 2, 5]]
    assert solution.residual @ solution.residual <= 1.001 * np.linalg.lstsq(powers, y)[1][0]


def test_a_path_prices_several_levels_in_one_pass(monkeypatch):
    X, y = regression(400, 5000)
    passes, correlate_all = [], Design.correlate_all
    monkeypatch.setattr(
        Design, "correlate_all", lambda *a: passes.append(a[0].shape) or correlate_all(*a)
    )
    path = rs.path(rs.lasso(X, y, 1, intercept=True), 40, ratio=0.02)
    assert passes.count(X.shape) < 20
    assert path[-1].support.size > 5
    assert max(map(recomputed_gap, path)) <= 1e-12


def test_other_domains_are_refused():
    problem = rs.lasso(*regression(10, 3), 0.1, domain=lambda b: [b <= 1])
    with pytest.raises(ValueError, match='method="conic"'):
        fast(problem)


@pytest.mark.parametrize("size", [1, 2, 30, 3000])
def test_the_proximal_map_with_uneven_steps_meets_its_optimality_conditions(size):
    rng = np.random.default_rng(size)
    steps, weights = 10 ** rng.uniform(-2, 2, size), np.sort(rng.random(size))[::-1]
    v = 3 * steps**0.5 * rng.normal(size=size)
    x = kernels.prox_with_steps(v, weights, steps)
    subgradient = (v - x) / steps
    assert kernels.dual_sorted_l1(subgradient, weights) <= 1 + 1e-12
    assert subgradient @ x == pytest.approx(kernels.sorted_l1(x, weights), rel=1e-12)
