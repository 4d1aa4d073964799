import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from penalised_cases import BUILDERS, ROBUST, build, recomputed_gap, regression, solve

import robustslope as rs

cases = st.tuples(
    st.sampled_from(BUILDERS), st.integers(2, 25), st.integers(1, 30), st.integers(0, 10**6)
)
levels = st.floats(0.05, 1.5)


@given(cases, levels, st.floats(-8, 0))
def test_no_point_beats_the_dual_bound(case, level, exponent):
    name, n, p, seed = case
    solution = solve(name, *regression(n, p, seed), level)
    assert recomputed_gap(solution) <= 1e-12
    nudge = 10**exponent * np.random.default_rng(seed).normal(size=n + p)
    shift = solution.shift + nudge[p:] * (name in ROBUST)
    bound = solution.problem.loss.dual_value(solution.dual, solution.problem.y)
    assert solution.problem.objective(solution.coef + nudge[:p], shift=shift) >= bound * (1 - 1e-14)


@given(cases, levels)
def test_permutations_and_signs_carry_through(case, level):
    name, n, p, seed = case
    (X, y), rng = regression(n, p, seed), np.random.default_rng(seed)
    rows, columns, signs = rng.permutation(n), rng.permutation(p), rng.choice([-1, 1], p)
    plain, moved = (
        solve(name, X, y, level),
        solve(name, X[rows][:, columns] * signs, -y[rows], level),
    )
    assert moved.objective == pytest.approx(plain.objective, rel=1e-12)
    if plain.unique:
        assert_allclose(moved.coef, -plain.coef[columns] * signs, atol=1e-9)


@given(cases, levels, st.floats(-9, 9), st.floats(-9, 9))
def test_scales_carry_through(case, level, x_exponent, y_exponent):
    name, n, p, seed = case
    (X, y), x_unit, y_unit = regression(n, p, seed), 10**x_exponent, 10**y_exponent
    plain = solve(name, X, y, level)
    scaled = solve(name, X * x_unit, y * y_unit, level * x_unit, y_unit)
    if plain.unique:
        assert_allclose(scaled.coef * x_unit / y_unit, plain.coef, atol=1e-9)


@given(cases, levels, st.booleans())
def test_working_set_agrees_with_the_whole_program(case, level, intercept):
    name, n, p, seed = case
    problem = build(name, *regression(n, 3 * p, seed), level, intercept=intercept)
    assert rs.solve(problem, whole=True).objective == pytest.approx(
        rs.solve(problem).objective, rel=1e-11
    )
