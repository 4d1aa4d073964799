"""The gallery's own code, against peers, closed forms and other formulations."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize
from skglm import GroupLasso
from sklearn.linear_model import ElasticNet, MultiTaskLasso, QuantileRegressor
from sortedl1 import Slope
from test_documentation import ROOT, examples

import robustslope as rs

TIGHT = {"fit_intercept": False, "tol": 1e-13, "max_iter": 100_000}


def run_page():
    """The page's names, with everything that it prints in `shown`."""
    shown = []
    names = {"print": lambda *solutions: shown.extend(solutions)}
    for example in examples(ROOT / "docs" / "gallery.md"):
        exec(example, names)
    return SimpleNamespace(**names, shown=shown)


@pytest.fixture(scope="module")
def page():
    return run_page()


def coef(program):
    return rs.solve(program)["coef"]


def peer_slope(X, y, lam):
    return np.ravel(Slope(lam=lam, alpha=1.0, **TIGHT).fit(X, y).coef_)


def assert_same(ours, theirs, atol=1e-8):
    assert_allclose(ours, theirs, rtol=0, atol=atol)
    assert np.array_equal(ours == 0, np.abs(theirs) <= atol)
    assert 0 < np.count_nonzero(ours) < ours.size


def test_every_entry_is_certified_and_agrees_with_plain_cvxpy(page, monkeypatch):
    def plain_solve(problem):
        if not isinstance(problem, cp.Problem):
            return solve(problem)
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
        return problem.value, problem.var_dict["coef"].value

    solve = rs.solve
    monkeypatch.setattr(rs, "solve", plain_solve)
    monkeypatch.setattr(rs, "sorted_l1", lambda x, w: cp.dotsort(cp.abs(x), w))
    assert len(page.shown) == 10
    for ours, (value, theirs) in zip(page.shown, run_page().shown, strict=True):
        assert ours.certified and ours.gap <= 1e-12
        assert ours.objective == pytest.approx(value, rel=1e-8)
        assert_same(ours["coef"], theirs, atol=1e-4)


@pytest.mark.parametrize("tau", [0.5, 0.8])
def test_quantile(page, tau):
    peer = QuantileRegressor(quantile=tau, alpha=0.08).fit(page.X, page.y)
    assert_same(coef(page.quantile(0.08, tau)), peer.coef_)


def test_elastic_net(page):
    X, y, n, p = page.X, page.y, page.n, page.p
    peer = ElasticNet(alpha=0.3, l1_ratio=2 / 3, **TIGHT).fit(X, y)
    assert_same(coef(page.elastic_net(0.2, gamma=0.1)), peer.coef_)
    tall = np.vstack([X, np.sqrt(0.1 * n) * np.eye(p)])  # the ridge term as further rows
    theirs = peer_slope(tall, np.append(y, np.zeros(p)), page.lam * n / (n + p))
    assert_same(coef(page.elastic_net(page.lam, gamma=0.1)), theirs)


def test_group(page):
    peer = GroupLasso(groups=3, alpha=0.5, **TIGHT).fit(page.X, page.y)
    assert_same(coef(page.group(0.5)), peer.coef_)


def test_several_responses(page):
    peer = MultiTaskLasso(alpha=0.5, **TIGHT).fit(page.X, page.Y)
    assert_same(coef(page.responses(0.5, page.Y)), peer.coef_.T)


def test_log_contrast(page):
    """A further row of ones, whose response stands for the constraint's multiplier."""
    tall, n = np.vstack([np.log(page.shares), np.ones(page.p)]), page.n
    tall[:n] -= tall[:n].mean(axis=1, keepdims=True)  # which the constraint makes immaterial

    def peer(response):
        return peer_slope(tall, np.append(page.y, response), page.lam * n / (n + 1))

    theirs = peer(brentq(lambda response: peer(response).sum(), -100, 100))
    assert_same(coef(page.log_contrast(page.lam, page.shares)), theirs)


def test_adaptive(page):
    X, y, lam, f = page.X, page.y, page.lam, page.factors
    ours = coef(page.adaptive(lam, f))
    assert_same(ours, peer_slope(X / f, y, lam) / f)
    assert_same(ours, rs.solve(rs.slope(X, y, lam, penalty_factor=f), method="fast").coef, 1e-11)


def test_fused(page):
    """Without the first norm it is Slope in the jumps, with an unpenalised first level."""
    steps = np.cumsum(page.X[:, ::-1], axis=1)[:, ::-1]
    jumps = rs.slope(
        steps, page.y, np.append(page.lam[1:], 0), penalty_factor=np.arange(page.p) > 0
    )
    theirs = rs.solve(jumps, method="fast").coef
    assert_same(np.diff(coef(page.fused(0, page.lam[1:]))), theirs[1:], 1e-11)


def test_conic_mu(page):
    """As a smooth program in the positive and negative parts of b, and t."""
    Z, p = page.Z, page.p

    def slacks(x):
        b, t = x[:p] - x[p:-1], x[-1]
        products = Z.T @ (page.y - Z @ b) / page.n
        return np.r_[0.05 * t + 0.3 - products, 0.05 * t + 0.3 + products, t - np.linalg.norm(b)]

    found = minimize(
        np.sum,
        np.ones(2 * p + 1),
        method="SLSQP",
        jac=np.ones_like,
        bounds=[(0, None)] * (2 * p + 1),
        constraints={"type": "ineq", "fun": slacks},
        tol=1e-13,
    )
    assert_same(coef(page.conic_mu(1, Z, 0.05, 0.3)), found.x[:p] - found.x[p:-1], atol=1e-5)


def test_portfolio(page):
    least_variance = np.linalg.solve(page.covariance, np.ones(page.p))
    unpenalised = coef(page.portfolio(0, page.covariance))
    assert_allclose(unpenalised, least_variance / least_variance.sum(), atol=1e-12)
    equal = coef(page.portfolio(100 * page.lam, page.covariance))
    assert np.ptp(equal) == 0 and equal[0] == pytest.approx(1 / page.p, rel=1e-14)
