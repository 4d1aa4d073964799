"""`solve` on users' own cvxpy programs, against closed forms and the accelerator."""

from contextlib import suppress

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from penalised_cases import regression

import robustslope as rs
from robustslope.problems.split import Split

X, Y = regression(30, 60)
LAM = rs.weights.coefficient_weights(30, 60, 0.5)


def minimum(objective, *constraints, **options):
    return rs.solve(cp.Problem(cp.Minimize(objective), list(constraints)), **options)


def root_loss(b, columns=X, y=Y):
    return cp.norm(y - columns @ b) / np.sqrt(2 * y.size)


def accelerated(builder, *arguments, **options):
    return rs.solve(builder(*arguments, **options), method="fast").coef


@pytest.mark.parametrize(
    "spelling",
    [
        lambda b: rs.sorted_l1(b, LAM),
        lambda b: cp.dotsort(cp.abs(b), LAM[::-1]),
        lambda b: 4 * (rs.sorted_l1(-b, LAM) / 8 + cp.dotsort(cp.abs(b), LAM / 8)),
        lambda b: rs.sorted_l1(cp.abs(b), LAM),
    ],
)
def test_each_spelling_of_the_norm_gives_exact_zeros_and_ties(spelling):
    b, expected = cp.Variable(60), accelerated(rs.sqrt_slope, X, Y, LAM)
    solution = minimum(root_loss(b) + spelling(b))
    assert solution.gap <= 1e-12
    assert_allclose(solution[b], expected, rtol=1e-11, atol=0)
    assert np.unique(np.abs(b.value)).size == np.unique(np.abs(expected)).size


@pytest.mark.parametrize(
    "spelling",
    [
        lambda b, f: cp.norm1(cp.multiply(f, b)),
        lambda b, f: f @ cp.abs(b),
        lambda b, f: cp.sum(cp.multiply(cp.abs(b), f)),
        lambda b, f: cp.sum(cp.maximum(cp.multiply(f, b), -cp.multiply(f, b))),
    ],
)
def test_each_spelling_of_a_weighted_l1_norm(spelling):
    b, f = cp.Variable(60), np.linspace(0, 2, 60)
    minimum(cp.sum_squares(Y - X @ b) / 60 + 0.2 * spelling(b, f))
    assert_allclose(b.value, accelerated(rs.lasso, X, Y, 0.2, penalty_factor=f), rtol=1e-10, atol=0)


def test_a_norm_in_a_constraint_gives_the_penalised_answer_and_its_level():
    b, lam = cp.Variable(20), LAM[:20]
    expected = accelerated(rs.slope, X[:, :20], Y, lam)
    budget = rs.sorted_l1(b, lam) <= rs.norms.sorted_l1(expected, lam)
    solution = minimum(cp.sum_squares(Y - X[:, :20] @ b) / 60, budget)
    assert_allclose(b.value, expected, rtol=1e-10, atol=0)
    assert solution[budget] == budget.dual_value == pytest.approx(1, rel=1e-11)


def test_groups_vanish_whole():
    V = np.random.default_rng(1).standard_normal((50, 3))
    B, lam, sizes = cp.Variable((50, 3)), np.linspace(2.5, 1, 50), np.linalg.norm(V, axis=1)
    minimum(cp.sum_squares(B - V) / 2 + rs.sorted_l1(cp.norm(B, axis=1), lam))
    expected = V * (rs.norms.prox_sorted_l1(sizes, lam) / sizes)[:, None]
    assert_allclose(B.value, expected, rtol=1e-11, atol=0)


def test_fused_entries_are_equal_and_bounds_are_met_exactly():
    b = cp.Variable(4)
    minimum(cp.sum_squares(b - [0, 0.3, 5, 5.2]) / 2 + cp.tv(b), b <= 4.1)
    assert b.value[0] == b.value[1] == pytest.approx(0.65, rel=1e-14)
    assert_array_equal(b.value[2:], 4.1)


def test_it_leaves_the_program_as_cvxpy_would():
    x = cp.Variable(2, nonneg=True, name="x")
    rows = [x[0] + 2 * x[1] <= 4, 3 * x[0] + x[1] <= 6, x <= np.inf]
    program = cp.Problem(cp.Maximize(cp.sum(x) + 1), rows)
    solution = rs.solve(program)
    assert (program.status, program.value) == ("optimal", solution.objective)
    assert_allclose([program.value, *x.value], [3.8, 1.6, 1.2], rtol=1e-15)
    assert_allclose([rows[0].dual_value, rows[1].dual_value], [0.4, 0.2], rtol=1e-14)
    x.value = np.zeros(2)
    assert_allclose(solution["x"], [1.6, 1.2])
    assert "certified solution" in str(solution)
    with pytest.raises(KeyError, match="0 variables named 'y'"):
        solution["y"]


def test_parameters_count_with_their_current_values():
    b, level, target = cp.Variable(2), cp.Parameter(nonneg=True), cp.Parameter(2)
    program = cp.Problem(cp.Minimize(cp.sum_squares(b - target) / 2 + level * cp.norm1(b)))
    with pytest.raises(ValueError, match="has no value"):
        rs.solve(program)
    for level.value, target.value, expected in [(1, [3, 0.5], [2, 0]), (0, [1, 2], [1, 2])]:
        assert_allclose(rs.solve(program)[b], expected, rtol=1e-15)


def test_an_infeasible_restriction_is_not_an_infeasible_program():
    b, truth = cp.Variable(60), np.r_[np.zeros(57), 1, -2, 3]
    minimum(cp.norm1(b), X @ b == X @ truth)
    assert_allclose(b.value, truth, rtol=1e-13, atol=0)


def test_long_inequalities_are_generated():
    Z, y = regression(40, 150)
    b = cp.Variable(150)
    minimum(cp.norm1(b), cp.norm_inf(Z.T @ (y - Z @ b) / 40) <= 0.3)
    assert_allclose(b.value, rs.solve(rs.dantzig(Z, y, 0.3)).coef, rtol=1e-10, atol=0)


@pytest.mark.parametrize("size", [1e6, 1e15])
def test_a_huge_term_hides_nothing(size):
    def others(fill):
        b, site = cp.Variable(7), np.arange(30) < 5
        y = np.where(site, fill, Y)
        minimum(root_loss(b, np.c_[site, X[:, :6]], y) + rs.sorted_l1(b, LAM[:7] / 4))
        return b.value[1:]

    assert_allclose(others(size), others(1e3), rtol=1e-9, atol=0)


@pytest.mark.parametrize("loss", [cp.abs, cp.huber])
def test_huge_outliers_under_a_robust_loss(loss):
    def coef(size):
        b = cp.Variable(6)
        minimum(cp.sum(loss(np.r_[size, -size, Y[2:]] - X[:, :6] @ b)) + cp.norm1(b))
        return b.value

    assert_allclose(coef(1e15), coef(1e3), rtol=1e-10, atol=0)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(unit):
    b = cp.Variable(60)
    minimum(root_loss(b, y=Y * unit) + rs.sorted_l1(b, LAM), b >= 0, b <= 1e30)
    expected = accelerated(rs.sqrt_slope, X, Y, LAM, domain="nonnegative")
    assert_allclose(b.value / unit, expected, rtol=1e-11, atol=0)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_bound_on_a_sum_of_squares_in_any_units(unit):
    b, c = cp.Variable(60), cp.Variable(60)
    minimum(rs.sorted_l1(b, LAM), cp.sum_squares(unit * Y - X @ b) <= 4 * unit**2)
    minimum(rs.sorted_l1(c, LAM), cp.norm(Y - X @ c) <= 2)
    assert_allclose(b.value / unit, c.value, rtol=1e-10, atol=0)


def test_a_rotated_cone_of_the_users_keeps_its_multiplier():
    t, x = cp.Variable(), cp.Variable()
    cone = cp.SOC(1 + t, cp.hstack([1 - t, 2 * x]))
    minimum(-x, cone, t <= 1e4)
    assert_allclose(np.hstack([*map(np.ravel, cone.dual_value)]), [25.0025, 24.9975, -0.5])


def test_powers_whose_cones_are_degenerate_at_zero():
    b = cp.Variable(60)
    solution = minimum(cp.sum_squares(b - X[0]) / 2 + cp.sum(cp.abs(b) ** 3) / 3 + cp.norm1(b))
    excess = np.maximum(np.abs(X[0]) - 1, 0)
    assert_allclose(np.abs(solution[b]), np.sqrt(0.25 + excess) - 0.5, rtol=1e-10, atol=0)


@pytest.mark.parametrize("bound", [0.05, 100])
def test_a_tower_of_rotated_cones(bound):
    t = cp.Variable()
    assert minimum(t**4, t >= bound).objective == pytest.approx(bound**4, rel=1e-11)


@pytest.mark.parametrize("weight", [1e3, 1e12, 1e15, 1e20])
def test_a_huge_weight_gives_the_right_answer_or_an_error(weight):
    """On the simplex the l1 norm is constant, so its weight changes nothing."""
    b, target = cp.Variable(3), np.array([0.7, 0.5, -1])
    with suppress(rs.NotCertifiedError if weight > 1e3 else ()):
        minimum(cp.sum_squares(b - target) + weight * cp.norm1(b), b >= 0, cp.sum(b) == 1)
        assert_allclose(b.value, [0.6, 0.4, 0], rtol=1e-9)


def test_huge_outliers_beside_an_exponential_cone():
    def coef(size):
        b, y = cp.Variable(6), np.r_[size, size, Y[2:]]
        return minimum(cp.norm1(y - X[:, :6] @ b) + cp.log_sum_exp(b), tol=1e-8)[b]

    assert_allclose(coef(1e15), coef(1e2), atol=1e-6)


def test_rounding_does_not_excuse_a_barely_infeasible_program():
    a = cp.Variable(2)
    with pytest.raises((rs.InfeasibleError, rs.NotCertifiedError)):
        minimum(cp.norm1(a), cp.sum(a) >= 1 + 1e-9, cp.sum(a) <= 1)


def test_a_ray_is_checked_against_the_users_expressions():
    """cvxpy drops the small eigenvalue from its conic data, which is then unbounded."""
    a = cp.Variable(2)
    with suppress(rs.NotCertifiedError):
        solution = minimum(-a[1], cp.quad_form(a, np.diag([1, 1e-12])) <= 1)
        assert solution.objective == pytest.approx(-1e6)


@pytest.mark.parametrize("solver", ["CLARABEL", "HIGHS"])
def test_rays(solver):
    b = cp.Variable(60)
    infeasible = cp.Problem(cp.Minimize(cp.norm1(b)), [b >= 0, np.abs(X) @ b <= -1])
    with pytest.raises(rs.InfeasibleError, match="ray"):
        rs.solve(infeasible, solver)
    assert (infeasible.status, b.value) == ("infeasible", None)
    unbounded = cp.Problem(cp.Maximize(b[0] - rs.sorted_l1(b, LAM)), [b >= 1])
    with pytest.raises(rs.UnboundedError, match="ray"):
        rs.solve(unbounded, solver)
    assert unbounded.value == np.inf


def test_a_program_without_points_is_not_called_unbounded():
    x = cp.Variable(3)
    with pytest.raises(rs.InfeasibleError):
        minimum(x[0], cp.norm(x[1:]) <= 1, x[1] >= 2)


def test_other_cones_are_checked_to_the_accuracy_that_they_reach():
    x, M = cp.Variable(3), cp.Variable((2, 2), symmetric=True)
    solution = minimum(-cp.sum(cp.entr(x)), cp.sum(x) == 1, tol=1e-7)
    assert solution.objective == pytest.approx(-np.log(3), rel=1e-8)
    assert "largest row" in solution.verified
    spectrum = minimum(cp.trace(np.array([[2, 1], [1, 2]]) @ M), M >> 0, cp.trace(M) == 1, tol=1e-7)
    assert spectrum.objective == pytest.approx(1, rel=1e-8)
    mean = minimum(-x[2], cp.PowCone3D(x[0], x[1], x[2], 0.25), x[:2] <= [16, 1], tol=1e-7)
    assert mean.objective == pytest.approx(-2, rel=1e-8)
    with pytest.raises(rs.NotCertifiedError) as raised:
        minimum(-cp.sum(cp.entr(x)), cp.sum(x) == 1, tol=1e-17)
    assert x.value is None
    assert_allclose(raised.value.best[x], 1 / 3, rtol=1e-5)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda x: (cp.sum(x) + cp.Variable(integer=True, name="count"),), "integer.*count"),
        (lambda x: (cp.sum(x), cp.FiniteSet(x, [0, 1])), "integer.*FiniteSet"),
        (lambda x: (-cp.norm(x),), "objective is not convex"),
        (lambda x: (cp.sum(x), x >= 0, cp.norm(x) >= 1), r"Constraint 1.*\(constant, convex\)"),
        (lambda x: (cp.norm(x - [1, np.nan]),), "NaN"),
    ],
)
def test_refusals(program, message):
    with pytest.raises(ValueError, match=message):
        minimum(*program(cp.Variable(2)))


def test_conic_data_that_misstates_the_program_is_noticed(monkeypatch):
    right, b = Split.of, cp.Variable(2)
    other = cp.Problem(cp.Minimize(cp.norm(b - 1)))
    monkeypatch.setattr(Split, "of", lambda _: right(other))
    with pytest.raises(rs.NotCertifiedError):
        minimum(cp.norm(b - 1), b <= 0.5)
