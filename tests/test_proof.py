"""The bounds hold against optima known in closed form, whatever the solution claims."""

import ast
from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.validation import NoProofError, case, catalogue, proof, prove
from robustslope.validation.proof.rational import exact, onto_equations, square_root

RNG = np.random.default_rng(0)
ALTERNATING = np.array([1, -1, 1, -1])
F = Fraction


def root(value):
    with localcontext(prec=60):
        return F((Decimal(value.numerator) / value.denominator).sqrt())


# fmt: off
KNOWN = {
    "slope": (rs.slope(np.eye(4), [8, 6, 4, 2], [1, 0.75, 0.5, 0.25]), F(45, 4)),
    "trailing zero weight": (rs.slope(np.eye(2), [4, 1], [0.5, 0]), F(7, 4)),
    "zero residual": (rs.sqrt_lasso(np.eye(2), [3, 4], 0.1), 7 * F(0.1)),
    "irrational": (rs.sqrt_lasso(np.eye(3), [1, 1, 3], 2), root(F(11, 6))),
    "least squares": (rs.lasso([0, 1, 2], [0, 0, 1], 0, intercept=True), F(1, 36)),
    "root of least squares": (rs.sqrt_lasso([0, 1, 2], [0, 0, 1], 0, intercept=True), F(1, 6)),
    "standardised": (
        rs.lasso([0, 1, 2], [0, 3, 6], 1, intercept=True, standardize=True),
        3 * root(F(2, 3)) - F(1, 2),
    ),
    "huber": (rs.huber_lasso([0, 0], [10, 0], 1, 0.5), 5 / root(F(2)) - F(1, 8)),
    "dantzig": (rs.dantzig(ALTERNATING, 3 * ALTERNATING, 0.1), 3 - F(0.1)),
    "mu": (rs.mu_selector(ALTERNATING, 3 * ALTERNATING, 0.1, 0), 3 / (1 + F(0.1) + F(0.1) ** 2)),
    "compensated": (rs.compensated_selector(ALTERNATING, 3 * ALTERNATING, 0, 1, 0.25), F(8, 3)),
    "standardised selector": (
        rs.dantzig([0, 1, 2], [0, 3, 6], 1, intercept=True, standardize=True),
        3 * root(F(2, 3)) - 1,
    ),
    "free intercept": (rs.pure_mu_selector([0, 2], [5, 7], 2, intercept=True), F(1, 3)),
    "non-convex": (case("mu_selector-non-convex-pair").problem, F(2, 3)),
    "non-convex interval": (case("mu_selector-non-convex").problem, F(3)),
}
# fmt: on


@pytest.mark.parametrize("name", KNOWN)
def test_the_bounds_enclose_the_true_optimum_tightly(name):
    problem, optimum = KNOWN[name]
    bounds = prove(rs.solve(problem))
    assert bounds.lower <= optimum <= bounds.upper
    assert bounds.gap < 1e-14
    printed = bounds.to_dict()
    assert F(printed["lower"]) <= bounds.lower <= bounds.upper <= F(printed["upper"])


@pytest.mark.parametrize("name", KNOWN)
def test_a_false_solution_gives_true_bounds_or_a_refusal(name):
    problem, optimum = KNOWN[name]
    solution, rng, proved = rs.solve(problem), np.random.default_rng(1), 0
    for size in np.repeat([1e-15, 1e-6, 1], 4):
        changes = {
            key: value + size * rng.standard_normal(np.shape(value))
            for key, value in vars(solution).items()
            if key in ("coef", "dual", "shift", "intercept")
        }
        try:
            bounds = prove(replace(solution, **changes, objective=0.0))
        except NoProofError:
            continue
        proved += 1
        assert bounds.lower <= optimum <= bounds.upper
    assert proved >= 4


@pytest.mark.parametrize(
    "subject", [c for c in catalogue() if c.kind not in ("infeasible", "medium", "box")], ids=str
)
def test_every_reference_of_the_catalogue_is_proved(subject):
    bounds, objective = prove(subject.solution), subject.solution.objective
    if objective < 1e-25:  # the true optimum is zero
        assert bounds.lower == 0
        assert bounds.upper < 1e-25
    else:
        assert 0 <= bounds.gap < (1e-8 if subject.kind == "badly-scaled" else 1e-11)
        assert float(bounds.upper) == pytest.approx(objective, rel=1e-9, abs=0)


@pytest.mark.parametrize("value", [F(2), F(1, 3), F(10) ** -301, F(9, 4), F(0)])
def test_square_roots_are_directed(value):
    low, high = square_root(value)
    assert low**2 <= value <= high**2
    assert high - low <= high / 2**99
    assert (low == high) == (value in (F(9, 4), 0))


def test_equations_are_met_exactly_although_some_are_dependent():
    matrix = exact(RNG.standard_normal((5, 9)))
    matrix = np.vstack([matrix[:2], matrix[0] / 3 + matrix[1], matrix[2:]])
    target = matrix @ exact(RNG.standard_normal(9))
    assert (matrix @ onto_equations(matrix, target, exact(np.ones(9))) == target).all()


def test_a_point_that_is_feasible_only_to_rounding_is_refused():
    solution = rs.solve(rs.pure_mu_selector([1, 3], [0.1, 0.1 * 3], 0))
    with pytest.raises(NoProofError, match="No exactly feasible point"):
        prove(solution)


def test_the_limits_are_refused_before_anything_is_solved():
    for problem, message in (
        (rs.lasso(np.ones((300, 200)), np.ones(300), 1), "50,000 entries"),
        (rs.dantzig(np.ones((2, 201)), np.ones(2), 1), "200 columns"),
        (rs.dantzig(np.eye(2), np.ones(2), 1, lambda b: [cp.norm2(b) <= 1]), "linear"),
    ):
        with pytest.raises(NoProofError, match=message):
            rs.check(problem, np.zeros(problem.X.shape[1]), prove=True)
    with pytest.raises(NoProofError, match="60 active constraints"):
        onto_equations(exact(np.eye(61)), exact(np.ones(61)), exact(np.zeros(61)))


def test_check_carries_the_proof():
    verdict = rs.check(KNOWN["slope"][0], [4, 3, 2, 1], prove=True)
    assert verdict.proof.lower <= F(45, 4) == verdict.proof.upper
    assert "proved" in str(verdict)


def test_the_proof_imports_no_solver_code():
    trees = [ast.parse(path.read_text()) for path in Path(proof.__file__).parent.glob("*.py")]
    modules = {n.module for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    shared = {
        name for name in modules if name.startswith(("robustslope.solving", "robustslope.norms"))
    }
    assert shared == {"robustslope.solving.solution"}
