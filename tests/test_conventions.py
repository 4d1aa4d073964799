"""The Python peers are run live. The R ones are held against their objectives, written out."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.validation import assert_optimal, case, from_peer, to_peer
from robustslope.validation.peers import PEERS

X, Y = case("lasso-standardised").problem.X, case("lasso-standardised").problem.y
N, P = X.shape
WEIGHTS = np.linspace(0.4, 0.1, P)


def assert_solves_both_ways(subject, peer, model):
    model.fit(subject.problem.X.copy(), subject.problem.y.copy())
    back = from_peer(peer, subject.problem.X, subject.problem.y, to_peer(subject.problem, peer))
    for problem in (subject, back):
        assert_optimal(problem, model.coef_, intercept=model.intercept_)


@pytest.mark.parametrize("name", ["lasso-easy", "lasso-intercept", "lasso-non-unique"])
def test_scikit_learn(name):
    Lasso, peer = pytest.importorskip("sklearn.linear_model").Lasso, "sklearn.Lasso"
    assert_solves_both_ways(case(name), peer, Lasso(**to_peer(case(name).problem, peer), tol=1e-12))


@pytest.mark.parametrize("name", ["slope-tied", "slope-intercept", "slope-standardised"])
def test_sortedl1(name):
    Slope, peer = pytest.importorskip("sortedl1").Slope, "sortedl1.Slope"
    assert_solves_both_ways(case(name), peer, Slope(**to_peer(case(name).problem, peer), tol=1e-10))


SKGLM = """
import json, sys
import numpy as np
from skglm import GeneralizedLinearEstimator, Lasso, datafits, penalties, solvers
from skglm.experimental import SqrtLasso

def huber(delta, alpha, **options):
    solver = solvers.AndersonCD(**options)
    return GeneralizedLinearEstimator(datafits.Huber(delta), penalties.L1(alpha), solver)

makers = {"skglm.Lasso": Lasso, "skglm.SqrtLasso": SqrtLasso, "skglm.Huber": huber}
fits = [
    makers[peer](**arguments, tol=1e-9).fit(np.array(X), np.array(y))
    for peer, arguments, X, y in json.load(sys.stdin)
]
print(json.dumps([[fit.coef_.tolist(), float(fit.intercept_)] for fit in fits]))
"""


def test_skglm():
    if find_spec("skglm") is None:
        pytest.skip("skglm is not installed")
    problems = {
        "skglm.Lasso": case("lasso-intercept").problem,
        "skglm.SqrtLasso": case("sqrt_lasso-easy").problem,
        "skglm.Huber": case("huber_lasso-intercept").problem,
    }
    jobs = [(k, to_peer(each, k), each.X.tolist(), each.y.tolist()) for k, each in problems.items()]
    # Compiling would take most of a minute, and numba reads this switch only on import.
    printed = subprocess.run(
        [sys.executable, "-c", SKGLM],
        input=json.dumps(jobs),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    for (peer, arguments, *data), (coef, intercept) in zip(jobs, json.loads(printed), strict=True):
        for problem in (problems[peer], from_peer(peer, *data, arguments)):
            assert_optimal(problem, coef, intercept=intercept)


def as_r_solves(objective, ddof):
    """Minimise over the standardised columns, and return coefficients in the data's units."""
    scale = np.ones(P) if ddof is None else X.std(axis=0, ddof=ddof)
    Z, b, level = (X - X.mean(axis=0)) / scale, cp.Variable(P), cp.Variable()
    value, *constraints = objective(Z, Y - level - Z @ b, b)
    cp.Problem(cp.Minimize(value), constraints).solve(
        cp.CLARABEL, tol_gap_rel=1e-9, tol_gap_abs=1e-9
    )
    return b.value / scale


def hqreg(Z, r, b):
    return [cp.sum(cp.huber(r, 0.5)) / (2 * 0.5 * N) + 0.1 * cp.norm1(b)]


R_PEERS = {
    "SLOPE::SLOPE": (
        {"lambda": WEIGHTS, "alpha": 0.5},
        0,
        lambda Z, r, b: [cp.sum_squares(r) / (2 * N) + 0.5 * cp.dotsort(cp.abs(b), WEIGHTS)],
    ),
    "flare::slim": ({"lambda": 0.3}, 1, lambda Z, r, b: [cp.norm2(r) / N**0.5 + 0.3 * cp.norm1(b)]),
    "flare::slim(dantzig)": (
        {"lambda": 0.3},
        1,
        lambda Z, r, b: [cp.norm1(b), cp.abs(Z.T @ r) / N <= 0.3],
    ),
    "hqreg::hqreg": ({"gamma": 0.5, "lambda": 0.1}, 0, hqreg),
    "hqreg::hqreg_raw": ({"gamma": 0.5, "lambda": 0.1}, None, hqreg),
    "hdme::mus": (
        {"lambda": 0.2, "delta": 0.02},
        1,
        lambda Z, r, b: [
            t := cp.Variable(),
            cp.norm1(b) <= t,
            cp.abs(Z.T @ r) / N <= 0.2 + 0.02 * (abs(Y.mean()) + t),
        ],
    ),
}


@pytest.mark.parametrize("peer", R_PEERS)
def test_r_packages(peer):
    arguments, ddof, objective = R_PEERS[peer]
    problem = from_peer(peer, X, Y, arguments)
    assert_optimal(problem, as_r_solves(objective, ddof))
    back = from_peer(peer, X, Y, to_peer(problem, peer))
    assert_optimal(back, rs.solve(problem).coef, tol=1e-12)


def test_every_peer_is_tested():
    assert {peer for peer in PEERS if "::" in peer} == set(R_PEERS)


@pytest.mark.parametrize(
    ("name", "peer", "message"),
    [
        ("dantzig-easy", "sklearn.Lasso", "only problems built by lasso"),
        ("slope-easy", "sklearn.Lasso", "one value of lam"),
        ("lasso-standardised", "skglm.Lasso", "does not standardise"),
        ("sqrt_lasso-easy", "flare::slim", "always centres"),
        ("mu_selector-standardised", "hdme::mus", "centre y first"),
        ("lasso-easy", "glmnet", "Unknown peer"),
    ],
)
def test_what_a_peer_cannot_state_is_refused(name, peer, message):
    with pytest.raises(ValueError, match=message):
        to_peer(case(name).problem, peer)


def test_arguments_are_neither_ignored_nor_guessed():
    with pytest.raises(ValueError, match="'positive'"):
        from_peer("sklearn.Lasso", X, Y, {"positive": True})
    with pytest.raises(ValueError, match="lacks gamma"):
        from_peer("hqreg::hqreg", X, Y, {"lambda": 1})
