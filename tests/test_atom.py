"""The atom follows cvxpy's rules, and solves without this package's engine."""

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.norms import prox_sorted_l1

V, W = np.array([4, -3.8, 0.1, 2]), np.array([2.5, 0.5, 0.4, 0.3])
SOLVERS = [name for name in ("CLARABEL", "ECOS", "HIGHS", "OSQP") if name in cp.installed_solvers()]


def nearest(x, weights):
    return cp.Problem(cp.Minimize(cp.sum_squares(x - V) / 2 + rs.sorted_l1(x, weights)))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("weights", [W, 0.7, [1, 1, 0, 0]])
def test_plain_solve_gives_the_proximal_map(solver, weights):
    x = cp.Variable(4)
    nearest(x, weights).solve(solver)
    assert x.value == pytest.approx(prox_sorted_l1(V, weights), abs=1e-4)


def test_composition_rules():
    x = cp.Variable((4, 2))
    assert rs.sorted_l1(cp.norm(x, axis=1), W).is_convex()
    assert rs.sorted_l1(-cp.norm(x, axis=1), W).is_convex()
    assert not rs.sorted_l1(cp.norm(x, axis=1) - 1, W).is_convex()
    assert not (rs.sorted_l1(x[:, 0], W) >= 1).is_dcp()


def test_in_a_constraint_it_gives_the_dual_norm():
    x = cp.Variable(4)
    value = cp.Problem(cp.Maximize(V @ x), [rs.sorted_l1(x, W) <= 1]).solve(cp.HIGHS)
    assert value == pytest.approx(rs.norms.dual_sorted_l1(V, W))


@pytest.mark.parametrize("values", [[W, 2 * W], [0.5, 1.5]])
def test_parameter_weights_count_at_each_solve(values):
    x, weights = cp.Variable(4), cp.Parameter(np.shape(values[0]), nonneg=True)
    program = nearest(x, weights)
    for weights.value in values:
        program.solve(cp.CLARABEL, enforce_dpp=True)
        assert x.value == pytest.approx(prox_sorted_l1(V, weights.value), abs=1e-4)


def test_value_gradient_and_name():
    x = cp.Variable(4, name="x", value=V)
    atom = rs.sorted_l1(x, W)
    assert atom.value == pytest.approx(10 + 1.9 + 0.8 + 0.03)
    assert atom.grad[x].toarray().ravel() == pytest.approx([2.5, -0.5, 0.3, 0.4])
    assert str(atom) == "sorted_l1(x, [2.5 down to 0.3])"


@pytest.mark.parametrize(
    ("weights", "message"),
    [(W[::-1], "non-increasing"), (W[:3], "length 3"), (cp.Variable(4), "cvxpy variable")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        rs.sorted_l1(cp.Variable(4), weights)
