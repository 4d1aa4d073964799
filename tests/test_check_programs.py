"""`check` on a user's own cvxpy program."""

import json

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs

RNG = np.random.default_rng(0)
X = RNG.standard_normal((30, 6))
Y = X @ [2, -1, 1, 0, 0, 0] + RNG.standard_normal(30)
LAM = np.linspace(0.3, 0.1, 6)


def slope(X=X, y=Y, lam=LAM, constraints=lambda b: []):
    b, level = cp.Variable(X.shape[1], name="coef"), cp.Variable(name="level")
    loss = cp.sum_squares(y - level - X @ b) / (2 * len(y))
    return cp.Problem(cp.Minimize(loss + rs.sorted_l1(b, lam)), constraints(b)), b, level


def test_the_measures_match_a_closed_form():
    x = cp.Variable(2, name="x")
    program = cp.Problem(cp.Minimize(cp.sum_squares(x - [3, 4]) / 2 + cp.norm1(x)))  # at (2, 3)
    assert rs.check(program, {x: [2, 3]}).ok
    verdict = rs.check(program, {"x": [2, 4]})
    assert not verdict
    assert (verdict.objective, verdict.suboptimality) == pytest.approx((6.5, 0.5 / 6))
    assert "x[1] is 4, and the reference has 3" in str(verdict)
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False))["optimum"] == 6


def test_a_variable_that_is_left_out_takes_its_best_value():
    program, b, level = slope()
    problem = rs.slope(X, Y, LAM, intercept=True)
    solution = rs.solve(problem, method="fast")
    assert rs.check(program, {b: solution.coef, level: solution.intercept}).ok
    assert rs.check(program, solution.coef).ok
    assert "level is" in rs.check(program, {b: solution.coef, level: 1.0}).findings[0]
    wrong = solution.coef + 0.1
    assert rs.check(program, {b: wrong}).objective == pytest.approx(problem.objective(wrong))


def test_the_program_is_left_as_it_was():
    program, b, level = slope(constraints=lambda b: [b <= 1])
    b.value = np.arange(6.0)
    assert not rs.check(program, {b: np.zeros(6)}).ok
    assert (b.value == np.arange(6)).all()
    assert (level.value, program.status, program.constraints[0].dual_value) == (None, None, None)


@pytest.mark.parametrize(
    ("constraints", "text"),
    [
        (lambda b: [b >= -5, b <= 1], r"Constraint 1 .* in entry \[0\]"),
        (lambda b: [cp.sum(b) == 0], "Constraint 0"),
        (lambda b: [cp.SOC(cp.Constant(1), b)], "Constraint 0"),
        (lambda b: [rs.sorted_l1(b, LAM) <= 0.5], "Constraint 0"),
    ],
)
def test_a_broken_constraint_is_named(constraints, text):
    program, b, _ = slope(constraints=constraints)
    assert rs.check(program, {b: rs.solve(program)[b] + 1e-10}).ok
    free = rs.solve(rs.slope(X, Y, LAM, intercept=True)).coef
    with pytest.raises(AssertionError, match=text):
        rs.validation.assert_optimal(program, {b: free})


def test_a_variables_own_bound_counts():
    x = cp.Variable(2, nonneg=True)
    program = cp.Problem(cp.Maximize(-cp.sum_squares(x - [1, -1])))
    assert rs.check(program, [1, 0]).ok
    assert rs.check(program, [1, -1]).violation > 0.1
    assert rs.check(program, [1, 1]).suboptimality == pytest.approx(3)


def test_constraints_that_the_other_variables_cannot_meet():
    b, level = cp.Variable(6), cp.Variable()
    program = cp.Problem(cp.Minimize(cp.norm1(b)), [cp.abs(Y - level - X @ b) <= 2])
    right = rs.solve(program)[b]
    assert rs.check(program, {b: right * (1 - 1e-9)}).ok
    assert "No values of the other" in rs.check(program, {b: right * 0.9}).findings[0]


def test_any_of_several_optima_passes():
    program, b, _ = slope(np.c_[X, X[:, 0]], lam=0.1)
    coef = rs.solve(program)[b].copy()
    total = coef[[0, 6]].sum()
    for share, is_right in ((0, True), (0.3, True), (1, True), (1.1, False)):
        coef[[0, 6]] = share * total, (1 - share) * total
        assert rs.check(program, {b: coef}).ok == is_right


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_verdict_does_not_depend_on_units(unit):
    right = rs.solve(rs.slope(X, Y, LAM, intercept=True)).coef
    here = rs.check(slope()[0], 1.01 * right)
    program = slope(y=unit * Y, lam=unit * LAM)[0]
    assert rs.check(program, 1.01 * unit * right).suboptimality == pytest.approx(here.suboptimality)
    assert rs.check(program, (1 + 1e-6) * unit * right).ok
    assert not here.ok


def test_a_huge_term_hides_no_error():
    b = cp.Variable(6)
    y = np.append(1e9, Y[1:])
    program = cp.Problem(cp.Minimize(cp.norm1(y - X @ b) + 1e12))
    right = rs.solve(program)[b]
    assert rs.check(program, right).ok
    assert not rs.check(program, 1.01 * right).ok


def test_infeasibility_divergence_and_bad_input():
    program, b, _ = slope()
    impossible = slope(constraints=lambda b: [b >= 1, b <= 0])[0]
    assert rs.check(impossible, None).ok
    assert not rs.check(impossible, np.zeros(6)).ok
    assert not rs.check(program, None).ok
    assert "diverged" in str(rs.check(program, {b: np.full(6, np.nan)}))
    for values, message in [
        ({b: np.zeros(5)}, r"coef has shape \(6,\)"),
        ({cp.Variable(6): np.zeros(6)}, "not one of the program's variables"),
        ({}, "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            rs.check(program, values)
    with pytest.raises(ValueError, match="pass only"):
        rs.check(program, np.zeros(6), intercept=1)


@pytest.mark.parametrize("offset", [1e6, 1e10])
def test_a_huge_variable_excuses_no_error_in_another(offset):
    program, b, level = slope(y=Y + offset)
    right = rs.solve(rs.slope(X, Y + offset, LAM, intercept=True))
    assert rs.check(program, {b: right.coef}).ok
    assert not rs.check(program, {b: np.zeros(6)}).ok
    assert not rs.check(program, {b: 1.01 * right.coef, level: right.intercept}).ok


def test_a_constant_inside_a_factor_hides_no_error():
    b = cp.Variable(6)
    program = cp.Problem(cp.Minimize((cp.sum_squares(Y - X @ b) + cp.norm1(b) + 1e15) / 30))
    right = rs.solve(rs.lasso(X, Y, 1 / 60)).coef
    assert rs.check(program, right).ok
    assert not rs.check(program, 1.01 * right).ok


def test_attributes_and_indicators_are_constraints():
    S, x = cp.Variable((2, 2), symmetric=True), cp.Variable(2)
    program = cp.Problem(cp.Minimize(cp.sum_squares(S[0] - [1, 0]) + cp.square(S[1, 1] - 1)))
    assert rs.check(program, np.eye(2)).ok
    assert "symmetric" in rs.check(program, [[1, 0], [7, 1]]).findings[0]
    program = cp.Problem(
        cp.Minimize(cp.sum_squares(x - [1, -1]) + cp.transforms.indicator([x >= 0]))
    )
    assert rs.check(program, [1, 0]).ok
    assert rs.check(program, [1, -1]).violation > 0.1
    with pytest.raises(ValueError, match="real variables"):
        rs.check(cp.Problem(cp.Minimize(cp.abs(cp.Variable(complex=True)))), 0)


def test_where_rounding_hides_the_objective_the_values_must_agree():
    b, site = cp.Variable(7), np.arange(30) < 5
    Z, y = np.c_[site, X], np.where(site, 1e15, Y)
    program = cp.Problem(cp.Minimize(cp.sum_squares(y - Z @ b) / 60 + 0.05 * cp.norm1(b)))
    right = rs.solve(rs.lasso(Z, y, 0.05)).coef
    assert rs.check(program, right).ok
    assert not rs.check(program, right * [1, 1.005, 1, 1, 1, 1, 1]).ok


def test_a_variable_that_is_small_by_chance_makes_the_check_no_stricter():
    right = rs.solve(rs.slope(X, Y, LAM, intercept=True))
    program, b, level = slope(y=Y - right.intercept + 1e-6)
    assert rs.check(program, {b: right.coef * (1 + 1e-5), level: 1e-5}).ok
