"""Selectors whose lifted program is wrong, against optima found by enumerating signs."""

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope import validation
from robustslope.solving.selector import route

TWO_ROWS = [[1], [1]], [1, -1]
CROSSED = [[1, 1], [1, -1]], [0, 2]
DRAWN = (
    [
        [1.5494941390303283, 1.4465270273238686, -1.7829855433144821, -0.49638771693711087],
        [1.6396228076062807, -0.9204707721876102, -0.7637852050434177, -1.814195828079692],
        [-0.5742798032301728, 0.18899704548793625, -0.8359941583517758, -0.17784867815841848],
        [0.06953925551200996, -0.29663796185407587, 1.108992849822754, -0.21812302619663154],
        [-1.3094560806591022, 0.5172285776464998, 0.6582482159875354, -0.6207604282032175],
        [-0.2890486809046265, 1.5939911349670428, 0.6718780600600798, 0.6921499169417378],
        [-0.7618678806893759, -1.3712711474591177, -0.31324429659252795, -0.04203468271759064],
        [0.9751576159122828, -0.0766921255506891, 0.7618434349092829, 1.8009787599730938],
    ],
    [
        -2.876648548571918,
        -2.5158586092577995,
        1.491586718629712,
        -0.4965740997998985,
        2.74115664528382,
        0.535719818094123,
        1.3448947378737093,
        -1.428354917037016,
    ],
)


def pure(data, delta):
    return rs.pure_mu_selector(*data, delta)


def noisy(data, delta, G, h):
    return rs.mu_selector(*data, delta, 0, lambda coef: [np.array(G) @ coef <= np.array(h)])


# name: (problem, optimum or None if infeasible)
CASES = {
    "both signs optimal": (pure(TWO_ROWS, 2), 1),
    "unique optimum": (pure(([[4], [1]], [6, -2]), 2), 2),
    "only the lift feasible": (pure(TWO_ROWS, 0.5), None),
    "far from the lift": (pure(TWO_ROWS, 1.001), 1 / (1.001 - 1)),
    "same value": (pure(([[0]], [1]), 1), 1),
    "orthant": (noisy(([[1]], [-1]), 1, [[-1]], [0]), 1),
    "orthant, infeasible": (noisy(([[1]], [-1]), 0.5, [[-1]], [0]), None),
    "interval": (noisy(([[1]], [-3]), 1, [[1], [-1]], [4, 0.5]), 3),
    "ball, infeasible": (noisy(([[1]], [3]), 0.5, [[1], [-1]], [1, 1]), None),
    "subspace": (noisy(CROSSED, 1, [[1, -1], [-1, 1]], [0, 0]), 2 / 3),
    "subspace, infeasible": (noisy(CROSSED, 0.25, [[1, -1], [-1, 1]], [0, 0]), None),
    "simplex, infeasible": (noisy(([[1]], [3]), 0.5, [[1], [-1]], [1, -1]), None),
    "inside the model": (pure(DRAWN, 0.2), 2.0127031590663105),
}


@pytest.mark.parametrize("how", [{}, {"solver": "CLARABEL"}, {"method": "conic"}], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_stated_problem_is_solved(name, how):
    problem, optimum = CASES[name]
    if optimum is None:
        with pytest.raises(rs.InfeasibleError, match="no point of the domain"):
            rs.solve(problem, **how)
        return
    solution = rs.solve(problem, **how)
    assert solution.objective == pytest.approx(optimum, rel=1e-11)
    assert solution.gap <= 1e-12
    assert problem.violation(solution.coef) <= 1e-12 * optimum


def test_cvxpy_program_is_only_a_relaxation_there():
    problem = pure(TWO_ROWS, 2)
    assert problem.to_cvxpy().solve(cp.HIGHS) == pytest.approx(0.5)
    solution = rs.solve(problem)
    assert "slack" in solution.notes[0]
    assert not solution.unique


def test_branching_on_a_curved_domain():
    problem = rs.mu_selector(*CROSSED, 1, 0, lambda b: [b[0] == b[1], cp.norm2(b - 1) <= 1.5])
    solution = rs.solve(problem)
    np.testing.assert_allclose(solution.coef, [1 / 3, 1 / 3], rtol=1e-9)


def test_an_l1_ball_too_small_needs_no_search():
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((30, 80))
    y = Z[:, :3].sum(axis=1)
    radius = 0.9 * rs.solve(rs.mu_selector(Z, y, 0.1, 0.05)).objective
    with pytest.raises(rs.InfeasibleError):
        rs.solve(rs.mu_selector(Z, y, 0.1, 0.05, lambda b: [cp.norm1(b) <= radius]), time_limit=20)


@pytest.fixture
def hard_problem():
    rng = np.random.default_rng(0)
    return rs.pure_mu_selector(rng.standard_normal((300, 40)), rng.standard_normal(300), 0.5)


def test_time_limit_hands_back_a_feasible_point_and_its_gap(hard_problem):
    with pytest.raises(rs.TimeLimitError) as caught:
        rs.solve(hard_problem, time_limit=1.5)
    best = caught.value.best
    assert not best.certified
    assert 1e-10 < best.gap < 1
    assert hard_problem.violation(best.coef) < 1e-12


def test_branching_stops_without_a_time_limit(hard_problem, monkeypatch):
    monkeypatch.setattr(route, "BRANCHING_SECONDS", 0.1)
    with pytest.raises(rs.TimeLimitError, match=r"default limit of 0\.1 s"):
        rs.solve(hard_problem)


@pytest.mark.parametrize(
    "builder", ["dantzig", "mu_selector", "pure_mu_selector", "compensated_selector"]
)
def test_the_conic_engine_agrees_on_the_catalogue(builder):
    for case in validation.catalogue(builder):
        if case.solution is None:
            with pytest.raises(rs.InfeasibleError):
                rs.solve(case.problem, method="conic")
            continue
        solution = rs.solve(case.problem, method="conic")
        assert (case.solution.method, solution.method) == ("fast", "conic")
        assert solution.gap <= 1e-12, case.name
        assert solution.objective == pytest.approx(case.solution.objective, rel=1e-11), case.name
        if case.solution.unique:
            np.testing.assert_allclose(solution.coef, case.solution.coef, 1e-9, err_msg=case.name)
