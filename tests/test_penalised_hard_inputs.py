"""The inputs on which other solvers go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from penalised_cases import BUILDERS, ROBUST, build, recomputed_gap, regression, solve

import robustslope as rs

every_builder = pytest.mark.parametrize("name", BUILDERS)


@pytest.mark.parametrize("name", ROBUST)
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("shape", [[1, -1.5, 2, 1.25, -3], [1, 1, -1, 1, 1]], ids=["apart", "tied"])
def test_outliers_of_any_size_give_the_same_coefficients(name, intercept, shape):
    X, y = regression(60, 100)
    answers = []
    for size in (1e3, 1e6, 1e8, 1e12, 1e15):
        y[:5] = size * np.array(shape)
        solution = solve(name, X, y, intercept=intercept)
        assert solution.gap <= 1e-12
        assert_allclose(solution.shift[:5], y[:5], atol=20)
        answers.append(solution.coef)
    assert abs(answers[0][0] - 3) < 1
    for coef in answers[1:]:
        assert_allclose(coef, answers[0], rtol=1e-9, atol=0)


def test_past_breakdown_the_solution_follows_the_outliers():
    X, y = regression(40, 5)
    y[:12] = 1e9
    solution = rs.solve(rs.robust_sqrt_slope(X, y, 0.01, 0.3))
    assert recomputed_gap(solution) <= 1e-12
    assert np.abs(solution.coef).max() > 1e6


@pytest.mark.parametrize(
    ("name", "shape", "noise", "options"),
    [
        ("robust_sqrt_slope", (80, 6), 0.5, {"mu": np.linspace(0.06, 0.03, 80)}),
        ("robust_sqrt_slope", (30, 60), 0.5, {"mu": 0.05, "intercept": True}),
        ("sqrt_lasso", (30, 90), 0.5, {"level": 0.05}),
        ("sqrt_slope", (30, 90), 0.5, {"level": 0.05}),
        ("sqrt_slope", (40, 90), 0, {}),
        ("robust_sqrt_slope", (40, 9), 0, {"intercept": True}),
    ],
)
def test_zero_residual(name, shape, noise, options):
    solution = solve(name, *regression(*shape, noise=noise), **options)
    assert np.abs(solution.residual).max() < 1e-12
    assert recomputed_gap(solution) <= 1e-12
    if noise == 0:
        assert_allclose(solution.coef, [3, -2, 1.5] + [0] * (shape[1] - 3), rtol=1e-13, atol=0)


@pytest.mark.parametrize("name", ["lasso", "sqrt_slope"])
def test_zero_weights_are_least_squares(name):
    X, y = regression(30, 6)
    solution = solve(name, X, y, level=0)
    assert_allclose(solution.coef, np.linalg.lstsq(X, y)[0], rtol=1e-12)
    assert solution.unique
    assert "rounding" in solution.verified
    X, y = regression(10, 300)
    solution = solve(name, X, y, level=0)
    assert_allclose(X @ solution.coef, y, atol=1e-12)
    assert not solution.unique


@every_builder
@pytest.mark.parametrize("offset", [5, 25, 1000])
def test_zero_weights_interpolate_correlated_columns_with_an_intercept(name, offset):
    X, y = regression(40, 90)
    X = offset + X[:, :1] + 0.1 * X
    solution = solve(name, X, y, level=0, intercept=True)
    assert_allclose(solution.intercept + X @ solution.coef, y, atol=1e-9)


@every_builder
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1), (1e9, 1), (1, 1e-9), (1e-9, 1e9)])
def test_units(name, x_unit, y_unit):
    X, y = regression(30, 50)
    scaled = solve(name, X * x_unit, y * y_unit, level=x_unit, y_unit=y_unit)
    assert scaled.gap <= 1e-12
    assert_allclose(scaled.coef * x_unit / y_unit, solve(name, X, y).coef, rtol=1e-10, atol=0)


@every_builder
def test_columns_of_very_different_scale(name):
    X, y = regression(30, 3)
    X, y[0] = X * [1e-4, 1, 1e6], 1e9
    solution = solve(name, X, y)
    assert solution.gap <= 1e-10
    for step in np.vstack([np.diag(1e-3 * solution.coef), np.diag(-1e-3 * solution.coef)]):
        moved = solution.problem.objective(solution.coef + step, shift=solution.shift)
        assert moved >= solution.objective * (1 - 1e-14)


@every_builder
@pytest.mark.parametrize("standardize", [False, True])
def test_huge_offsets_change_only_the_intercept(name, standardize):
    X, y = (np.round(64 * array) / 64 for array in regression(30, 50))  # so adding is exact
    options = {"intercept": True, "standardize": standardize}
    moved = solve(name, X + np.geomspace(1, 2.0**40, 50).round(), y + 2.0**40, **options)
    assert_allclose(moved.coef, solve(name, X, y, **options).coef, rtol=1e-10, atol=0)


@every_builder
def test_constant_and_zero_columns_get_no_coefficient(name):
    X, y = regression(30, 4)
    wobbly = np.where(np.arange(30) % 2, 0.1 + 0.2, 0.3)
    padded = np.column_stack([X, np.ones(30), wobbly, np.zeros(30)])
    solution = solve(name, padded, y + 5, intercept=True, standardize=True)
    assert_array_equal(solution.coef[4:], 0)
    assert abs(solution.intercept - 5) < 0.5
    assert solve(name, padded, y + 5).coef[4] > 4


@every_builder
def test_thousands_of_uncentred_columns(name):
    X, y = regression(40, 3000)
    solution = solve(name, 9 + 0.3 * X, 0.2 * y - 7, standardize=True)
    assert recomputed_gap(solution) <= 1e-12


def test_thousands_of_columns_that_can_enter_only_together():
    X, y = regression(30, 3000)
    problem = rs.sqrt_slope(9 + 0.3 * X, 0.2 * y - 7)
    solution = rs.solve(problem.at_level(0.95 * rs.vanishing_level(problem)))
    assert solution.support.size > 2000
    assert recomputed_gap(solution) <= 1e-12


def test_duplicate_columns_are_unique_only_under_distinct_weights():
    X, y = regression(30, 4)
    doubled = np.column_stack([X, X[:, 0]])
    lasso = rs.solve(rs.lasso(doubled, y, 0.1))
    assert not lasso.unique
    assert lasso.coef[0] + lasso.coef[4] == pytest.approx(rs.solve(rs.lasso(X, y, 0.1)).coef[0])
    slope = solve("slope", doubled, y)
    assert slope.unique
    assert slope.coef[0] == slope.coef[4] > 1


def test_a_segment_of_square_root_solutions_is_not_called_unique():
    assert not rs.solve(rs.sqrt_lasso([[1.0]], [2.0], np.sqrt(0.5))).unique


@every_builder
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1)])
def test_one_row_or_column(name, shape):
    assert recomputed_gap(solve(name, *regression(*shape), level=0.3)) <= 1e-12


@every_builder
@pytest.mark.filterwarnings("error")
def test_nothing_to_explain(name):
    X, _ = regression(12, 20)
    for value, intercept in [(0.0, False), (0.1, True)]:
        solution = solve(name, X, np.full(12, value), intercept=intercept)
        assert_array_equal(solution.coef, 0)
        assert (solution.gap, solution.intercept) == (0, value)


@pytest.mark.parametrize("name", ["lasso", "slope", "sqrt_slope"])
def test_duplicating_every_row_changes_nothing(name):
    X, y = regression(20, 30)
    once = solve(name, X, y)
    twice = rs.solve(getattr(rs, name)(np.vstack([X, X]), np.append(y, y), once.problem.lam))
    assert_allclose(twice.coef, once.coef, rtol=1e-11, atol=0)


def test_solves_leave_nothing_behind():
    X, y = regression(30, 60)
    first = solve("sqrt_slope", X, y)
    loose = rs.solve(build("sqrt_slope", X, y, level=0.8), tol=1e-2)
    assert_array_equal(solve("sqrt_slope", X, y).coef, first.coef)
    assert_array_equal(loose.coef, solve("sqrt_slope", X, y, level=0.8).coef)
