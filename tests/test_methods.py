"""Which engine answers, and that the solution says so."""

from dataclasses import replace

import cvxpy as cp
import pytest
from penalised_cases import BUILDERS, build, regression

import robustslope as rs
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving import dispatcher

SMALL, LARGE = (build("sqrt_slope", *regression(20, p)) for p in (10, 400))
BOXED = rs.sqrt_slope(*regression(20, 400), domain=lambda b: [b <= 1])


@pytest.fixture
def solver_calls(monkeypatch):
    calls = []
    for name, run in list(dispatcher._SOLVERS.items()):
        logged = lambda *given, name=name, run=run: calls.append(name) or run(*given)  # noqa: E731
        monkeypatch.setitem(dispatcher._SOLVERS, name, logged)
    return calls


@pytest.mark.parametrize(
    ("problem", "options", "method"),
    [
        (SMALL, {}, "conic"),
        (SMALL, {"method": "fast"}, "fast"),
        (SMALL, {"whole": True}, "conic"),
        (LARGE, {}, "fast"),
        (LARGE, {"method": "conic"}, "conic"),
        (LARGE, {"solver": "CLARABEL"}, "conic"),
        (BOXED, {}, "conic"),
    ],
)
def test_the_solution_names_what_ran(problem, options, method, solver_calls):
    solution = rs.solve(problem, **options)
    assert solution.method == method
    assert set(solver_calls) == ({solution.solver} if method == "conic" else set())


def test_paths_take_the_accelerator(solver_calls):
    assert {solution.method for solution in rs.path(SMALL, 5)} == {"fast"}
    assert not solver_calls


def test_a_solver_that_lacks_the_cone_is_passed_over_only_under_auto():
    solution = rs.solve(SMALL, "HIGHS")
    assert solution.solver == "CLARABEL"
    assert "HIGHS was passed over" in solution.notes[0]
    with pytest.raises(ValueError, match="HIGHS cannot"):
        rs.solve(SMALL, "HIGHS", method="conic")


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (BOXED, {}),
        (SMALL, {"whole": True}),
        (SMALL, {"solver": "CLARABEL"}),
        (cp.Problem(cp.Minimize(cp.norm(cp.Variable(2)))), {}),
    ],
)
def test_the_accelerator_refuses_what_is_not_its_own(problem, options):
    with pytest.raises(ValueError, match="conic"):
        rs.solve(problem, method="fast", **options)


@pytest.mark.parametrize("options", [{"method": "conic"}, {"whole": True}])
@pytest.mark.parametrize("domain", ["reals", lambda b: [b <= 1]])
@pytest.mark.parametrize("name", BUILDERS[::3])
def test_a_wrong_program_fails_the_conic_engine(name, domain, options, monkeypatch):
    right = PenalisedProblem.to_cvxpy
    monkeypatch.setattr(
        PenalisedProblem, "to_cvxpy", lambda self: right(replace(self, lam=1.5 * self.lam))
    )
    with pytest.raises(rs.NotCertifiedError):
        rs.solve(build(name, *regression(12, 4), domain=domain), **options)
