"""One huge term hides nothing, and ill-conditioned problems are certified."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from penalised_cases import BUILDERS, ENGINES, build, regression
from scipy import sparse
from scipy.interpolate import BSpline

import robustslope as rs
from robustslope.compensated import exact_product

X, Y = regression(60, 8)
SITE = np.arange(60) < 3


@pytest.mark.parametrize("method", ENGINES)
@pytest.mark.parametrize("name", ["lasso", "sqrt_slope", "robust_sqrt_slope"])
def test_a_fill_value_that_a_dummy_absorbs(name, method):
    def solved(fill):
        y = np.where(SITE, fill, Y)
        problem = build(name, np.c_[SITE, X], y, 0.5, intercept=True, standardize=True)
        return rs.solve(problem, method=method)

    moderate = solved(1e3)
    assert moderate.verified == "duality gap" or "outliers" in moderate.verified
    for fill in (1e9, 1e15, 1e20, 9.97e36):
        solution = solved(fill)
        assert solution.coef[0] == pytest.approx(moderate.coef[0] + fill - 1e3, rel=1e-15)
        assert_allclose(solution.coef[1:], moderate.coef[1:], rtol=1e-9, atol=0)
        assert_allclose(solution.residual, moderate.residual, atol=1e-9)
        assert solution.intercept == pytest.approx(moderate.intercept, abs=1e-9)


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_column_of_ones_under_a_large_mean(name, store):
    columns, options = store(np.c_[np.ones(60), X]), {"sample_weight": 1 + np.arange(60) % 3}
    for mean in (1e9, 1e15):
        far = Y + mean
        near = rs.solve(build(name, columns, far - mean + 100, **options), method="fast")
        solution = rs.solve(build(name, columns, far, **options), method="fast")
        assert_allclose(solution.coef[1:], near.coef[1:], rtol=1e-9, atol=0)


@pytest.mark.parametrize("method", ENGINES)
def test_a_huge_response_that_no_column_touches(method):
    columns = np.where(SITE[:, None], 0, X)
    coefs = [
        rs.solve(rs.lasso(columns, np.where(SITE, fill, Y), 0.1), method=method).coef
        for fill in (0, 1e9, 1e15)
    ]
    assert_allclose(coefs[1:], [coefs[0]] * 2, rtol=1e-9, atol=0)


@pytest.mark.parametrize("method", ENGINES)
def test_raw_powers_of_the_year(method, rng):
    year = rng.integers(1950, 2021, 100).astype(float)
    y = np.sin((year - 1985) / 7.1) + 0.1 * rng.standard_normal(100)
    powers = np.vander(year, 6, increasing=True)[:, 1:]
    assert rs.solve(rs.lasso(powers, y, 1e-3, intercept=True), method=method).gap <= 1e-12
    # Without a penalty, the fit is that of a well-conditioned basis.
    free = rs.solve(rs.lasso(powers[:, :4], y, 0, intercept=True), method=method)
    assert_allclose(y - free.residual, np.polynomial.Chebyshev.fit(year, y, 4)(year), atol=1e-7)


@pytest.mark.parametrize("method", ENGINES)
@pytest.mark.parametrize("builder", [rs.slope, rs.sqrt_slope])
def test_a_zero_tail_of_weights_on_a_spline_basis(builder, method, rng):
    x, knots = rng.random(80), np.pad(np.linspace(0, 1, 18), 3, "edge")
    basis, lam = BSpline.design_matrix(x, knots, 3), np.maximum(np.linspace(0.01, -0.01, 20), 0)
    problem = builder(basis, np.sin(9 * x) + 0.1 * rng.standard_normal(80), lam, intercept=True)
    solution = rs.solve(problem, method=method)
    assert solution.gap <= 1e-12
    assert solution.objective == pytest.approx(problem.to_cvxpy().solve("CLARABEL"), rel=1e-6)


def test_noiseless_data_keeps_its_exact_zeros():
    columns, y = regression(30, 60, noise=0)
    assert list(rs.solve(build("sqrt_slope", columns, y, 0.5), method="fast").support) == [0, 1, 2]


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_exact_products_are_correctly_rounded(store, rng):
    vector = rng.normal(size=8) * 10.0 ** rng.integers(-20, 20, 8)
    rounded, fraction = X @ vector, np.frompyfunc(Fraction, 1, 1)
    truth = (fraction(X) @ fraction(vector) - fraction(rounded)).astype(float)
    assert truth.any() and (exact_product(store(X), vector, plus=[-rounded]) == truth).all()


@pytest.mark.parametrize("order", ["C", "F"])
def test_any_edit_of_a_borrowed_matrix_is_noticed(order, monkeypatch):
    monkeypatch.setattr(rs.inputs, "COPY_LIMIT", 100)
    for rows, entries in [([17], [X[17, 3] + 1e-9]), ([17, 40], X[[40, 17], 3]), ([5], [np.nan])]:
        columns = X.copy(order)
        problem = rs.lasso(columns, Y, 0.1, intercept=True)
        solution = rs.solve(problem, method="fast")
        columns[rows, 3] = entries
        for call in (rs.solve, rs.path, lambda problem: problem.objective(np.zeros(8))):
            with pytest.raises(ValueError, match="changed in place"):
                call(problem)
        assert not solution.unique


@pytest.mark.parametrize("name", ["lasso", "slope"])
def test_a_huge_coefficient_on_another_domain(name):
    def solved(fill):
        y, domain = np.where(SITE, fill, Y), lambda b: [b[1:].sum() == 0, b[1:] <= 1]
        return rs.solve(build(name, np.c_[SITE, X], y, domain=domain)).coef[1:]

    assert_allclose(solved(1e12), solved(1e3), rtol=1e-9, atol=0)


def test_a_long_column_keeps_its_rank():
    def others(fill):
        columns = np.c_[np.where(SITE, fill, 0), X]
        problem = build("slope", columns, np.where(SITE, fill, Y))
        return rs.solve(problem, method="fast").coef[1:]

    assert_allclose(others(1e9), others(1e6), atol=1e-6)


def test_a_constant_penalty_does_not_hide_the_loss():
    def solved(lam):
        return rs.solve(rs.lasso(X, Y / 10, lam, domain="simplex")).coef

    assert_allclose(solved(1e3), solved(1), atol=1e-11)
    with pytest.raises(rs.NotCertifiedError):
        solved(1e12)
