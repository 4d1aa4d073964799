"""The slides' explicit bounds hold where their assumptions do; two printed theorems do not."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import hadamard

import robustslope as rs
from robustslope import simulate, theory
from robustslope.theory import eigenvalues

N, P, S = 64, 24, 2
SEEDS = range(6)


def incoherent_model(seed, delta, size=1.0, sigma=0.0):
    """Nearly orthogonal unit columns, with errors within delta: random, or inflating the fit."""
    rng = np.random.default_rng(seed)
    X = hadamard(N)[:, :P] + 0.05 * rng.standard_normal((N, P))
    X /= np.sqrt(np.mean(X**2, axis=0))
    coef = simulate.sparse_coef(P, S, size, seed=rng)
    aimed = np.outer(np.sign(X @ coef), np.where(coef < 0, -1, 1))
    error = aimed if seed % 2 else rng.uniform(-1, 1, X.shape)
    truth = simulate.Sample(X, coef, sigma * rng.standard_normal(N), np.zeros(N), sigma)
    alpha = 0.999 * theory.largest_alpha(theory.coherence(X), S)
    assert alpha > 2
    return simulate.Uncertain(truth, X + delta * error), alpha


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_coherence_in_blocks_is_the_largest_cosine(convert, monkeypatch):
    monkeypatch.setattr(eigenvalues, "BLOCK_ENTRIES", 100)
    X = simulate.design(10, 31, normalize=True, seed=0)
    expected = np.abs(X.T @ X / 10 - np.eye(31)).max()
    assert theory.coherence(convert(X * np.arange(1, 32))) == pytest.approx(expected)


@pytest.mark.parametrize("cone", [1, 2])
def test_the_restricted_eigenvalue_holds_on_the_cone(cone):
    rho, rng = 0.04, np.random.default_rng(0)
    gram = (1 + rho) * np.eye(8) - rho
    kappa = theory.restricted_eigenvalue(rho, 2, cone=cone)
    assert kappa**2 == pytest.approx(1 - {1: 3, 2: 5}[cone] * 2 * rho)
    for d in rng.random((200, 8)):
        d[2:] *= cone * d[:2].sum() / d[2:].sum()
        assert d @ gram @ d >= kappa**2 * (d[:2] @ d[:2])


def test_coherence_may_prove_everything_or_nothing():
    assert theory.restricted_eigenvalue(0, 5) == 1
    assert theory.restricted_eigenvalue(0.44, 1) == 0


def test_the_bounds_by_hand():
    assert astuple(theory.pure_bounds(4, 0.1, 5, alpha=4)) == pytest.approx(
        (1, 4 / 0.75**0.5, 2 / 0.5**0.5, 1 + 2 / (3 * 48**0.5))
    )
    nu = 2 * 2.1 * 0.5 + 0.4
    assert astuple(theory.noisy_bounds(4, 0.1, 0.2, 5, alpha=4)) == pytest.approx(
        (16 * nu**2 / 0.75, 16 * nu / 0.75, 8 * nu / 0.5, 13 / 9 * nu)
    )
    assert astuple(theory.approximate_bounds([0.1, -3, -0.2], 1, 0.1, 5, alpha=4)) == pytest.approx(
        (1, 2 / 0.75**0.5 + 1.8, np.inf, 1 + 2 / (5 * 12**0.5) + 1.8 / 20)
    )


def test_a_bound_without_its_assumption_is_infinite():
    assert astuple(theory.pure_bounds(4, 0.1, 5)) == (1, np.inf, np.inf, np.inf)
    assert astuple(theory.pure_bounds(4, 0.1, 5, kappa=0.5)) == (1, 8, np.inf, np.inf)
    assert astuple(theory.pure_bounds(4, 0.1, 5, kappa_2s=0.5)) == (1, 8, 4, np.inf)
    assert not theory.Errors(0, 0, 0, 2) <= theory.Errors(1, 1, 1, 1)


@pytest.mark.parametrize("r", [1, 1.5, 2, 3, np.inf])
def test_other_norms_by_interpolation(r):
    d = np.array([3, -1, 0.5, 0])
    assert np.linalg.norm(d, r) <= theory.errors(np.eye(4), d, 0 * d).lr(r) * (1 + 1e-15)
    if r <= 2:  # Theorem 3 as printed, with nu = kappa = 1
        assert theory.noisy_bounds(3, 0, 0.5, 1, kappa_2s=1).lr(r) ** r == pytest.approx(4**r * 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_theorem_1(seed):
    data, alpha = incoherent_model(seed, 0.05)
    solution = rs.solve(rs.pure_mu_selector(data.Z, data.y, 0.05))
    errors = theory.errors(data.truth.X, solution.coef, data.truth.coef)
    bounds = theory.pure_bounds(S, 0.05, solution.objective, alpha=alpha)
    assert errors <= bounds
    assert errors.l1 > bounds.l1 / 20  # the bound is far from empty


@pytest.mark.parametrize("seed", SEEDS)
def test_theorem_3(seed):
    data, alpha = incoherent_model(seed, 0.02, sigma=0.1)
    coef = rs.solve(rs.mu_selector(data.Z, data.y, 0.02, data.eps)).coef
    errors = theory.errors(data.truth.X, coef, data.truth.coef)
    bounds = theory.noisy_bounds(S, 0.02, data.eps, S, alpha=alpha)
    assert errors <= bounds
    assert errors.sup > bounds.sup / 20


@pytest.mark.parametrize("seed", SEEDS)
def test_theorem_5(seed):
    data, _ = incoherent_model(seed, 0.02)
    X, truth = data.truth.X, data.truth.coef + 0.05 * 0.7 ** np.arange(P)
    solution = rs.solve(rs.pure_mu_selector(data.Z, X @ truth, 0.02))
    alpha = 0.999 * theory.largest_alpha(theory.coherence(X), S, cone=2)
    bounds = theory.approximate_bounds(truth, S, 0.02, solution.objective, alpha=alpha)
    assert theory.errors(X, solution.coef, truth) <= bounds


def finds_signs(problem, truth, radius=None):
    kept = rs.thresholded(rs.solve(problem), alpha=2, radius=radius)
    return np.array_equal(np.sign(kept.coef), np.sign(truth))


@pytest.mark.parametrize("seed", SEEDS)
def test_theorem_2_holds_at_twice_the_printed_size(seed):
    small = 1.01 * theory.pure_signal(0.01, radius=1, alpha=2)
    data, _ = incoherent_model(seed, 0.01, size=[1 - small, small])
    assert finds_signs(rs.pure_mu_selector(data.Z, data.y, 0.01), data.truth.coef)


@pytest.mark.parametrize("seed", SEEDS)
def test_theorem_4_holds_at_twice_the_printed_size(seed):
    small = 1.01 * theory.noisy_signal(0.005, 0.01, radius=1, alpha=2)
    data, _ = incoherent_model(seed, 0.005, size=[1 - small, small], sigma=0.01)
    assert data.eps <= 0.01
    assert finds_signs(rs.mu_selector(data.Z, data.y, 0.005, 0.01), data.truth.coef, radius=1)


def test_theorem_2_fails_as_printed():
    X, delta = hadamard(2), 0.01  # orthogonal, so any alpha is allowed
    small = 1.01 * theory.pure_threshold(delta, 1, alpha=2)
    truth, Z = np.array([1 - small, small]), X + delta * X[:, [1]]
    problem = rs.pure_mu_selector(Z, X @ truth, delta)
    assert not finds_signs(problem, truth)
    # Every minimiser has this norm, and loses at least delta times it from the small coefficient.
    norm = 1 / (1 + 2 * delta)
    assert rs.solve(problem).objective == pytest.approx(norm)
    assert small - delta * norm < theory.pure_threshold(delta, norm, alpha=2)


def test_theorem_4_fails_as_printed():
    X, eps = hadamard(2), 0.1
    truth = np.array([1.01 * theory.noisy_threshold(0, eps, 1, alpha=2), 0])
    problem = rs.mu_selector(X, X @ truth, 0, eps)
    assert rs.solve(problem).coef == pytest.approx([truth[0] - eps, 0])
    assert not finds_signs(problem, truth, radius=1)


def test_a_missing_entrys_error_does_not_shrink_with_pi():
    sample = simulate.regression(100, 500, 1, design="rademacher", seed=0)
    for pi in (0.1, 0.001):
        Z = simulate.missing(sample, pi, seed=1).Z / (1 - pi)
        assert np.abs(Z - sample.X).max() == 1


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="Column 1 of X is zero"):
        theory.coherence([[1, 0], [2, 0]])
    with pytest.raises(ValueError, match=r"alpha is 0\.7"):
        theory.pure_bounds(1, 0.1, 1, alpha=0.7)
