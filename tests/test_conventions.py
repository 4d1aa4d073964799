"""The Python peers run live, and so does glmnet if R has it. The others are written out."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import product

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.problems.registry import BUILDERS
from robustslope.validation import assert_optimal, case, from_peer, to_peer
from robustslope.validation.peers import PEERS

X, Y = case("lasso-standardised").problem.X, case("lasso-standardised").problem.y
N, P = X.shape
WEIGHTS = np.linspace(0.4, 0.1, P)
FACTORS = np.arange(P) % 3
OPTIONS = {"sample_weight": np.arange(N) % 4, "penalty_factor": FACTORS, "domain": "nonnegative"}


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
from skglm import GeneralizedLinearEstimator, Lasso, WeightedLasso, datafits, penalties, solvers
from skglm.experimental import SqrtLasso

def huber(delta, alpha, **options):
    solver = solvers.AndersonCD(**options)
    return GeneralizedLinearEstimator(datafits.Huber(delta), penalties.L1(alpha), solver)

makers = {"skglm.Lasso": Lasso, "skglm.SqrtLasso": SqrtLasso, "skglm.Huber": huber}
makers["skglm.WeightedLasso"] = lambda weights, **a: WeightedLasso(weights=np.array(weights), **a)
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
        "skglm.WeightedLasso": rs.lasso(X, Y, 1, penalty_factor=FACTORS, domain="nonnegative"),
        "skglm.SqrtLasso": case("sqrt_lasso-easy").problem,
        "skglm.Huber": case("huber_lasso-intercept").problem,
    }
    jobs = [(k, to_peer(each, k), each.X.tolist(), each.y.tolist()) for k, each in problems.items()]
    # Compiling would take most of a minute, and numba reads this switch only on import.
    printed = subprocess.run(
        [sys.executable, "-c", SKGLM],
        input=json.dumps(jobs, default=list),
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
    "glmnet::glmnet": (
        {"lambda": 0.3, "penalty.factor": WEIGHTS, "upper.limits": 1},
        0,
        lambda Z, r, b: [
            cp.sum_squares(r) / (2 * N) + 0.3 * WEIGHTS / WEIGHTS.mean() @ cp.abs(b),
            b <= X.std(axis=0),
        ],
    ),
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
    with pytest.raises(ValueError, match="'l1_ratio'"):
        from_peer("sklearn.Lasso", X, Y, {"l1_ratio": 0.5})
    with pytest.raises(ValueError, match="only alpha = 1"):
        from_peer("glmnet::glmnet", X, Y, {"lambda": 1, "alpha": 0.5})
    with pytest.raises(ValueError, match="lacks gamma"):
        from_peer("hqreg::hqreg", X, Y, {"lambda": 1})


@pytest.mark.parametrize("peer", PEERS)
def test_an_option_is_converted_or_refused(peer):
    builder = BUILDERS[PEERS[peer].builders[0]]
    levels = dict.fromkeys(set(builder.arguments) - {"domain"}, 0.1)
    scaled = "::" in peer and "raw" not in peer
    for name in set(OPTIONS) & set(builder.attributes):
        options = {"intercept": True, "standardize": scaled, name: OPTIONS[name]}
        problem = builder.build(X, Y, **levels, **options)
        if name in PEERS[peer].options:
            back = from_peer(peer, X, Y, to_peer(problem, peer))
            assert rs.solve(back).coef == pytest.approx(rs.solve(problem).coef, abs=1e-10)
        else:
            with pytest.raises(ValueError, match=f"no place for {name}"):
                to_peer(problem, peer)


@pytest.mark.parametrize("peer", ["sklearn.Lasso", "glmnet::glmnet"])
def test_a_domain_that_the_peer_lacks_is_refused(peer):
    for domain in ("simplex", lambda b: [b >= 1], lambda b: [cp.norm2(b) <= 1]):
        with pytest.raises(ValueError, match="domain"):
            to_peer(rs.lasso(X, Y, 0.1, domain=domain), peer)


def test_hqreg_gets_two_levels_and_no_column_that_it_would_drop():
    ones, peer = np.c_[X, np.ones(N)], "hqreg::hqreg_raw"
    arguments = to_peer(rs.huber_lasso(ones, Y, 0.3, 2 / N**0.5, intercept=True), peer)
    assert arguments["lambda"] == pytest.approx([0.3, 0.15])
    for call in (
        lambda: to_peer(rs.huber_lasso(ones, Y, 0.1, 0.1), peer),
        lambda: to_peer(rs.lasso(ones, Y, 0.1), "glmnet::glmnet"),
        lambda: from_peer(peer, ones, Y, arguments | {"intercept": False}),
        lambda: from_peer("hqreg::hqreg", np.c_[X, 1e-8 * Y], Y, {"gamma": 1, "lambda": 1}),
    ):
        with pytest.raises(ValueError, match=f"drops column {P}"):
            call()


GLMNET = """
if (!all(c("glmnet", "jsonlite") %in% rownames(installed.packages()))) quit(status = 77)
jobs <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)
fit <- function(job) as.vector(coef(do.call(glmnet::glmnet, c(job, thresh = 1e-22))))
cat(jsonlite::toJSON(lapply(jobs, fit), digits = I(17)))
"""


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")
def test_glmnet_in_r():
    peer, jobs = "glmnet::glmnet", []
    box = {"domain": lambda b: [b >= -0.25, 2 * b[0] <= 1]}
    theirs = {"weights": OPTIONS["sample_weight"], "penalty.factor": FACTORS, "lower.limits": 0}
    for intercept, standardize in product([True, False], repeat=2):
        flags = {"intercept": intercept, "standardize": standardize}
        for options in ({}, OPTIONS, box):
            problem = rs.lasso(X, Y, 0.2, **flags, **options)
            jobs.append((problem, to_peer(problem, peer)))
        for arguments in ({"lambda": 0.2, **flags}, {"lambda": 0.2, **flags, **theirs}):
            jobs.append((from_peer(peer, X, Y, arguments), arguments))
    text = json.dumps([{"x": X, "y": Y, **job} for _, job in jobs], default=np.ndarray.tolist)
    text = text.replace("Infinity", "1e999")
    ran = subprocess.run(["Rscript", "-e", GLMNET], input=text, capture_output=True, text=True)
    if ran.returncode == 77:
        pytest.skip("R lacks glmnet or jsonlite")
    assert ran.returncode == 0, ran.stderr
    for (problem, _), answer in zip(jobs, json.loads(ran.stdout), strict=True):
        solution = rs.solve(problem)
        assert answer == pytest.approx([solution.intercept, *solution.coef], abs=1e-7)
