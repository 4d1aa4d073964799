import numpy as np
import pytest
from numpy.testing import assert_allclose
from penalised_cases import BUILDERS, build, recomputed_gap, regression

import robustslope as rs


@pytest.mark.parametrize("name", BUILDERS)
def test_a_path_starts_where_the_solution_vanishes_and_equals_fresh_solves(name):
    X, y = regression(25, 70)
    y[0] += 1e6 * ("huber" in name or "robust" in name)
    problem = build(name, X, y, intercept=True)
    path = rs.path(problem, 10)
    assert not path[0].coef.any()
    assert rs.solve(problem.at_level(path.levels[0] * (1 - 1e-6))).coef.any()
    for level, solution in zip(path.levels, path, strict=True):
        assert solution.problem.lam[0] == level
        assert recomputed_gap(solution) <= 1e-12
        assert_allclose(solution.coef, rs.solve(problem.at_level(level)).coef, atol=1e-9)
    if "sqrt" in name:
        assert np.abs(path[-1].residual).max() < 1e-14 * np.abs(y).max()


@pytest.mark.parametrize("name", ["sqrt_lasso", "robust_sqrt_slope"])
def test_default_levels_end_where_the_fit_interpolates(name):
    problem = build(name, *regression(30, 80))
    path = rs.path(problem, 30)
    sizes = np.array([np.linalg.norm(solution.residual) for solution in path])
    assert len(path) == 30
    assert sizes[-1] < 1e-12
    assert sizes[:-5].min() > 1e-3
    assert rs.path(problem, 3, ratio=0.01).levels[-1] == pytest.approx(path.levels[0] / 100)


@pytest.mark.parametrize("name", ["huber_lasso", "robust_sqrt_slope"])
def test_a_path_over_mu_starts_where_the_shifts_vanish(name):
    X, y = regression(30, 6)
    y[:2] += 9
    problem = build(name, X, y, intercept=True, sample_weight=np.arange(30) % 3 + 1)
    path = rs.path(problem, 6, over="mu")
    assert np.abs(path[0].shift).max() < 1e-12 < np.abs(path[1].shift).max()
    for level, solution in zip(path.levels, path, strict=True):
        expected = rs.solve(problem.at_level(level, "mu"), method="conic")
        assert_allclose(solution.coef, expected.coef, atol=1e-9)


def test_given_levels_keep_their_order():
    x = np.array([1.0, -1, 1, -1])
    for problem in (rs.lasso(x, 3 * x, 1), rs.dantzig(x, 3 * x, 1)):
        path = rs.path(problem, [1, 4, 0, 2])
        assert_allclose(path.to_frame()[0], [2, 0, 3, 1], rtol=1e-14)
        assert f"path over {path.over}" in str(path)


def test_a_path_over_delta_has_a_default_start():
    X, y = regression(10, 20)
    path = rs.path(rs.pure_mu_selector(X, y, 0.1), 5)
    assert path.over == "delta"
    assert (np.diff([solution.objective for solution in path]) > 0).all()


def test_a_failed_path_keeps_the_finished_levels():
    problem = rs.dantzig([[1.0]], [-2.0], 1, domain="nonnegative")
    with pytest.raises(rs.InfeasibleError) as raised:
        rs.path(problem, [3, 2.5, 1])
    assert raised.value.path.levels.tolist() == [3, 2.5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"levels": 0.5}, r"pass a count, or \[0.5\]"),
        ({"levels": [-1]}, "negative"),
        ({"over": "eps"}, "over"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.path(build("lasso", *regression(5, 3)), **arguments)
