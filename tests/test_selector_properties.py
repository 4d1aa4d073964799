"""Properties of every selector, on seeded random problems."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import robustslope as rs

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
deltas, epsilons = st.sampled_from([0, 0.05, 0.5]), st.sampled_from([0, 0.01, 0.3])


@st.composite
def samples(draw, columns=12):
    """Z, y and a generator. Half of the samples are small integers, which are full of ties."""
    n, p = draw(st.integers(1, 10)), draw(st.integers(1, columns))
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    Z, y = rng.standard_normal((n, p)), 2 * rng.standard_normal(n)
    return (Z.round(), y.round(), rng) if draw(st.booleans()) else (Z, y, rng)


def optimum(Z, y, delta, eps, **how):
    return rs.solve(rs.mu_selector(Z, y, delta, eps), **how).objective


@quick
@given(samples(), deltas, epsilons)
def test_weak_duality(sample, delta, eps):
    Z, y, rng = sample
    problem = rs.mu_selector(Z, y, delta, eps)
    solution = rs.solve(problem)
    for size in (1e-3, 1):
        dual = solution.dual + size * rng.standard_normal(Z.shape[1])
        assert problem.dual_bound(dual) <= solution.objective * (1 + 1e-9) + 1e-12


@quick
@given(samples(), deltas, epsilons)
def test_permutations_and_signs(sample, delta, eps):
    Z, y, rng = sample
    rows, columns = (rng.permutation(size) for size in Z.shape)
    signs = rng.choice([-1, 1], columns.size)
    first = rs.solve(rs.mu_selector(Z, y, delta, eps))
    second = rs.solve(rs.mu_selector(Z[rows][:, columns] * signs, -y[rows], delta, eps))
    assert second.objective == pytest.approx(first.objective, rel=1e-9)
    if first.unique:
        np.testing.assert_allclose(second.coef, -signs * first.coef[columns], rtol=1e-8)


@quick
@given(samples(), deltas, epsilons, st.integers(-9, 9))
def test_scale_equivariance(sample, delta, eps, power):
    Z, y, _ = sample
    unit = 10.0**power
    scaled = optimum(Z, unit * y, delta, unit * eps) / unit
    assert scaled == pytest.approx(optimum(Z, y, delta, eps), rel=1e-9)


@quick
@given(samples(columns=40), deltas, epsilons)
def test_working_set_against_whole(sample, delta, eps):
    Z, y, _ = sample
    whole = optimum(Z, y, delta, eps, solver="CLARABEL", whole=True)
    assert optimum(Z, y, delta, eps) == pytest.approx(whole, rel=1e-9)


@quick
@given(samples(columns=4), st.sampled_from([0.3, 0.7, 1.9]), st.sampled_from([None, 1.7]))
def test_branching_against_enumeration(sample, delta, edge):
    Z, y, _ = sample
    values = []
    for signs in product([1, -1], repeat=Z.shape[1]):
        rows = np.vstack([Z * signs, -Z * signs]) - delta
        found = linprog(np.ones(len(signs)), rows, np.concatenate([y, -y]), bounds=(0, edge))
        values += [found.fun] if found.success else []
    domain = "reals" if edge is None else lambda b: [b >= -edge, b <= edge]
    problem = rs.pure_mu_selector(Z, y, delta, domain)
    if values:
        assert rs.solve(problem).objective == pytest.approx(min(values), rel=1e-8)
    else:
        with pytest.raises(rs.InfeasibleError):
            rs.solve(problem)
