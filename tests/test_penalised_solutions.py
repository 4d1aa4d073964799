"""The penalised estimators against closed forms, other formulations and other packages."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from penalised_cases import BUILDERS, build, recomputed_gap, regression, solve

import robustslope as rs
from robustslope.solving.dispatcher import installed_solvers

every_builder = pytest.mark.parametrize("name", BUILDERS)
every_solver = pytest.mark.parametrize("solver", installed_solvers())


@every_solver
def test_slope_on_the_identity(solver):
    solution = rs.solve(rs.slope(np.eye(4), [8, 6, 4, 2], [1, 0.75, 0.5, 0.25]), solver)
    assert_allclose(solution.coef, [4, 3, 2, 1], rtol=1e-15)
    assert solution.objective == pytest.approx(11.25, rel=1e-15)
    assert solution.solver == solver


def test_equal_weights_soft_threshold():
    solution = rs.solve(rs.slope(np.eye(4), [3, -0.5, 1.5, -2], [0.25] * 4))
    assert_allclose(solution.coef, [2, 0, 0.5, -1], rtol=1e-15, atol=0)


def test_ties_are_exact():
    coef = rs.solve(rs.slope(np.eye(3), [5.1, -4.9, 0.1], [0.5, 0.3, 0.1])).coef
    assert coef[0] == -coef[1] == pytest.approx(3.8, rel=1e-15)
    assert coef[2] == 0


def test_square_root_lasso_interpolates_and_vanishes():
    problem = rs.sqrt_lasso(np.eye(2), [3, 4], 0.1)
    solution = rs.solve(problem)
    assert_allclose([*solution.coef, solution.objective], [3, 4, 0.7], rtol=1e-15)
    assert_array_equal(solution.residual, 0)
    assert solution.gap <= 1e-15
    assert rs.vanishing_level(problem) == pytest.approx(0.4, rel=1e-15)
    assert_array_equal(rs.solve(rs.sqrt_lasso(np.eye(2), [3, 4], 0.5)).coef, 0)


def test_one_column():
    x = np.array([1.0, -1, 1, -1])
    for X in (x, x[:, None]):
        coef = rs.solve(rs.lasso(X, 3 * x, 1)).coef
        assert coef.shape == (1,)
        assert coef[0] == pytest.approx(2, rel=1e-15)


def test_tiny_equal_mu_gives_the_median():
    y = np.array([1.0, 2, 4, 8, 1000])
    solution = rs.solve(rs.robust_sqrt_slope(np.zeros(5), y, 1, 0.01, intercept=True))
    assert solution.intercept == pytest.approx(4, rel=1e-14)


@every_builder
@pytest.mark.parametrize("shape", [(40, 8), (30, 200), (3000, 60)])
@pytest.mark.parametrize("preprocess", [False, True])
def test_the_gap_can_be_recomputed_from_the_answer(name, shape, preprocess):
    X, y = regression(*shape)
    y[:2] += 15
    X = X + X[:, :1] + 1
    solution = solve(name, X, y, intercept=preprocess, standardize=preprocess)
    assert max(solution.gap, recomputed_gap(solution)) <= 1e-12
    assert solution.unique
    formula = solution.problem.objective(solution.coef, solution.intercept, solution.shift)
    assert solution.objective == pytest.approx(formula, rel=1e-13)


@every_solver
def test_lasso_matches_scikit_learn(solver):
    from sklearn.linear_model import Lasso

    X, y = regression(50, 120)
    peer = Lasso(0.1, tol=1e-15, max_iter=10**5).fit(X + 2, y)
    solution = rs.solve(rs.lasso(X + 2, y, 0.1, intercept=True), solver)
    assert_allclose(
        [*solution.coef, solution.intercept], [*peer.coef_, peer.intercept_], atol=1e-10
    )


@every_solver
def test_slope_matches_sortedl1(solver):
    from sortedl1 import Slope

    X, y = regression(50, 120)
    lam = 0.05 * rs.weights.benjamini_hochberg(120)
    peer = Slope(lam, fit_intercept=False, tol=1e-14).fit(X, y)
    assert_allclose(rs.solve(rs.slope(X, y, lam), solver).coef, peer.coef_.ravel(), atol=1e-9)


@every_solver
def test_square_root_lasso_and_huber_match_skglm(solver):
    import skglm
    from skglm.experimental import SqrtLasso

    X, y = regression(50, 120)
    peer = SqrtLasso(0.2 * np.sqrt(100), tol=1e-12, fit_intercept=False).fit(X, y)
    assert_allclose(rs.solve(rs.sqrt_lasso(X, y, 0.2), solver).coef, peer.coef_, atol=1e-9)
    y[:4] += 20
    peer = skglm.GeneralizedLinearEstimator(
        skglm.datafits.Huber(0.1 * np.sqrt(50)),
        skglm.penalties.L1(0.1),
        skglm.solvers.AndersonCD(tol=1e-13, fit_intercept=False),
    ).fit(X, y)
    assert_allclose(rs.solve(rs.huber_lasso(X, y, 0.1, 0.1), solver).coef, peer.coef_, atol=1e-9)


def test_robust_slope_matches_the_equation_written_with_dotsort():
    X, y = regression(25, 15)
    y[:3] -= 12
    solution = solve("robust_sqrt_slope", X, y)
    b, theta, problem = cp.Variable(15), cp.Variable(25), solution.problem
    penalty = cp.dotsort(cp.abs(b), problem.lam) + cp.dotsort(cp.abs(theta), problem.mu)
    program = cp.Problem(cp.Minimize(cp.norm(y - X @ b - 5 * theta) / np.sqrt(50) + penalty))
    assert program.solve(cp.CLARABEL) == pytest.approx(solution.objective, rel=1e-7)
    assert_allclose(5 * theta.value, solution.shift, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "form", "epigraph"),
    [(name, "standard", epigraph) for name in BUILDERS for epigraph in ("textbook", "network")]
    + [("huber_lasso", "huber", "auto"), ("sqrt_slope", "sigma", "auto")]
    + [("robust_sqrt_slope", "sigma", "auto")],
)
def test_every_formulation_has_the_same_optimum(name, form, epigraph):
    X, y = regression(20, 12)
    y[0] += 10
    solution = solve(name, 3 * X + 1, y, intercept=True, standardize=True)
    program = solution.problem.to_cvxpy(form, epigraph)
    assert program.solve(cp.CLARABEL) == pytest.approx(solution.objective, rel=1e-7)
    assert_allclose(program.var_dict["coef"].value, solution.coef, atol=1e-3)
    if form == "sigma":
        noise = np.sqrt(np.mean(solution.residual**2))
        assert program.var_dict["sigma"].value == pytest.approx(noise, rel=1e-3)


@every_builder
@every_solver
def test_the_whole_program_gives_the_same_answer(name, solver):
    X, y = regression(20, 30)
    problem = build(name, 1e3 * X, 1e-3 * y, level=1e3, y_unit=1e-3, intercept=True)
    if solver == "HIGHS" and "sqrt" in name:
        with pytest.raises(ValueError, match="HIGHS cannot solve a second-order cone"):
            rs.solve(problem, solver, whole=True)
        return
    whole = rs.solve(problem, solver, whole=True)
    assert whole.gap <= 1e-12
    assert_allclose(whole.coef, rs.solve(problem).coef, rtol=1e-10, atol=0)


def test_default_weights_apply_to_unit_columns():
    X, y = regression(40, 10)
    scales = np.geomspace(1e-3, 1e3, 10)
    for builder in (rs.sqrt_lasso, rs.sqrt_slope, rs.robust_sqrt_slope):
        expected = rs.solve(builder(X, y)).coef
        assert expected.any()
        assert_allclose(rs.solve(builder(X * scales, y)).coef * scales, expected, rtol=1e-11)
    assert not rs.sqrt_slope(X, y, 0.1).data.standardize


def test_tau_and_confidence_choose_mu():
    X, y = regression(40, 10)
    assert_array_equal(rs.robust_sqrt_slope(X, y, tau=3).mu, rs.weights.sorted_shift_weights(40, 3))
    fixed = rs.robust_sqrt_slope(X, y, tau=2, confidence=0.99)
    assert_array_equal(fixed.mu, rs.weights.fixed_shift_weights(40, 2, 0.99))
    assert recomputed_gap(rs.solve(fixed)) <= 1e-12


def test_outliers_that_drag_the_fit_are_reported():
    X, y = regression(100, 5)
    rows = np.argsort(-np.abs(X[:, 0]))[:30]
    y[rows] += 100 * np.sign(X[rows, 0])
    solution = rs.solve(rs.robust_sqrt_slope(X, y))
    assert solution.coef[0] > 20
    assert solution.overwhelmed


def test_capacity_is_stated_and_its_exhaustion_reported():
    X, y = regression(100, 5)
    mu = np.sqrt(0.5 / 10.5)
    for outliers, overwhelmed in [(0, False), (4, False), (11, True), (30, True)]:
        problem = rs.robust_sqrt_slope(X, y + 1e6 * (np.arange(100) < outliers), 0.05, mu)
        solution = rs.solve(problem)
        assert problem.outlier_capacity == 10
        assert solution.overwhelmed == overwhelmed == ("use up" in str(solution))
        assert (abs(solution.coef[0] - 3) > 1) == overwhelmed
