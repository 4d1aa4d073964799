"""One huge term hides no other coefficient of a selector."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import robustslope as rs

RNG = np.random.default_rng(0)
X = RNG.standard_normal((60, 10))
Y = X[:, :4] @ [2, -1, 0.5, 0.3] + RNG.standard_normal(60)
SITE = np.arange(60) < 5
WITH_DUMMY = np.c_[SITE, X]
CENTRED = {"intercept": True, "standardize": True}
BUILDERS = {
    "dantzig": lambda y: rs.dantzig(WITH_DUMMY, y, 0.05),
    "centred": lambda y: rs.dantzig(WITH_DUMMY, y, 0.05, **CENTRED),
    "sparse": lambda y: rs.dantzig(sparse.csr_array(WITH_DUMMY), y, 0.05, **CENTRED),
    "least squares": lambda y: rs.dantzig(WITH_DUMMY, y, 0, intercept=True),
    "basis pursuit": lambda y: rs.pure_mu_selector(WITH_DUMMY[:9], y[:9], 0),
    "capped": lambda y: rs.dantzig(WITH_DUMMY, y, 0.05, lambda b: [b[0] >= 1, b[1] <= 1.9]),
    "compensated": lambda y: rs.compensated_selector(WITH_DUMMY, y, 0, 0.05, [0] + [0.1] * 10),
}


def assert_same_others(found, expected):
    assert_allclose(found.coef[1:], expected.coef[1:], rtol=0, atol=1e-11)
    assert_array_equal(found.support, expected.support)
    assert found.intercept == pytest.approx(expected.intercept, abs=1e-11)
    assert_allclose(found.residual, expected.residual, rtol=0, atol=1e-11)


@pytest.mark.parametrize("fill", [1e9, 1e15, 1e20, 9.97e36])
@pytest.mark.parametrize("name", BUILDERS)
def test_a_fill_value_absorbed_by_a_dummy(name, fill):
    found, expected = (rs.solve(BUILDERS[name](np.where(SITE, each, Y))) for each in (fill, 100))
    assert_same_others(found, expected)
    assert found.coef[0] == pytest.approx(expected.coef[0] - 100 + fill, rel=1e-15)


@pytest.mark.parametrize("method", ["fast", "conic"])
@pytest.mark.parametrize("level", [1e10, 1e15])
def test_a_column_of_ones_under_a_large_mean(level, method):
    Z, far = np.c_[np.ones(60), X], Y + level
    assert_same_others(
        *(rs.solve(rs.dantzig(Z, y, 0.05), method=method) for y in (far, far - level + 100))
    )


@pytest.mark.parametrize("radius", [1.5, 100])
def test_a_fill_value_beside_a_curved_domain(radius):
    def solved(fill):
        y = np.where(SITE, fill, Y)
        return rs.solve(rs.dantzig(WITH_DUMMY, y, 0.5, lambda b: [cp.norm2(b[1:] - 0.3) <= radius]))

    assert_same_others(solved(1e15), solved(100))


def test_a_fill_value_in_rows_that_no_column_sees():
    Z = np.where(SITE[:, None], 0, X)
    found, expected = (rs.solve(rs.dantzig(Z, np.where(SITE, each, Y), 0.05)) for each in (1e20, 0))
    assert_allclose(found.coef, expected.coef, atol=1e-12)


def test_a_tiny_delta_times_a_huge_coefficient_widens_the_bound():
    y = np.where(SITE, 1e15, Y)
    assert_same_others(
        rs.solve(rs.mu_selector(WITH_DUMMY, y, 4e-17, 0.01)),
        rs.solve(rs.dantzig(WITH_DUMMY, np.where(SITE, 100, Y), 0.05)),
    )


def test_a_huge_term_does_not_hide_that_the_rest_is_infeasible():
    with pytest.raises(rs.InfeasibleError):
        rs.solve(rs.dantzig(WITH_DUMMY, np.where(SITE, 1e20, Y), 0.05, "nonnegative"))


def test_a_matrix_with_too_many_columns_is_refused_at_once():
    with pytest.raises(ValueError, match=r"shape \(3, 39000000\)"):
        rs.dantzig(sparse.coo_array(([1.0], ([0], [0])), (3, 39_000_000)), [1, 2, 3], 0.1)
