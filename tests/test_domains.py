"""Domains mean what the user's constraints say, when the problem is used."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms import indicator
from numpy.testing import assert_array_equal

import robustslope as rs
from robustslope.problems.domains import as_domain

Z, Y = 2 * np.eye(4), np.array([6.0, -1, 3, -4])  # at eps = 1 the solution is (2, 0, 0.5, -1)


@pytest.mark.parametrize(
    "domain",
    [
        lambda b: [cp.FiniteSet(b[0], [0, 1])],
        lambda b: [cp.FiniteSet(b, [0, 1, 5], ineq_form=True)],
        lambda b: [indicator([cp.FiniteSet(b[0], [0, 1])]) <= 1],
        lambda b: [b == cp.Variable(4, integer=True)],
    ],
)
def test_integers_are_refused(domain):
    with pytest.raises(ValueError, match="not convex"):
        rs.dantzig(Z, Y, 1, domain)


def test_a_parameter_counts_with_its_value_when_the_problem_is_used(tmp_path):
    least = cp.Parameter(value=0.0)
    problem = rs.dantzig(Z, Y, 1, lambda b: [b[0] >= least])
    before = rs.solve(problem)
    least.value = 2.5
    assert rs.solve(problem).coef[0] == 2.5
    assert rs.path(problem, [1, 0.9])[1].coef[0] == 2.5
    assert problem.violation(before.coef) == 0.5
    assert problem.to_cvxpy().solve(cp.HIGHS) == pytest.approx(4)
    assert not rs.check(problem, before.coef).ok
    rs.save(problem, tmp_path / "problem.json")
    assert rs.solve(rs.load(tmp_path / "problem.json")).coef[0] == 2.5
    least.value = None
    with pytest.raises(ValueError, match="without a value"):
        rs.solve(problem)


def test_a_solution_keeps_the_values_at_which_it_was_solved():
    least = cp.Parameter(value=2.25)
    solution = rs.solve(rs.dantzig(Z, Y, 1, lambda b: [b[0] >= least]))
    least.value = 2.5
    for problem in (solution.problem, pickle.loads(pickle.dumps(solution.problem))):
        assert_array_equal(rs.solve(problem).coef, solution.coef)
        assert problem.to_cvxpy().solve(cp.HIGHS) == pytest.approx(3.75)


def test_what_the_function_reads_is_read_once():
    least = np.array([2.25, -9, -9, -9])
    problem = rs.dantzig(Z, Y, 1, lambda b: [b >= least])
    least[0] = 2.5
    assert rs.solve(problem).objective == 3.75
    assert problem.to_cvxpy().solve(cp.HIGHS) == pytest.approx(3.75)


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        ("reals", (True, False)),
        (lambda b: [], (True, False)),
        ("nonnegative", (False, True)),
        (lambda b: [2 * b >= 0], (False, True)),
        ("simplex", (False, False)),
        (lambda b: [b[:2] >= 0], (False, False)),
        (lambda b: [b >= 0, cp.norm2(b) <= 1], (False, False)),
    ],
)
def test_reals_and_orthant_are_recognised(domain, expected):
    region = as_domain(domain, 3)
    assert (region.is_reals, region.is_orthant) == expected
