"""The dispatcher routes by cone, honours a named solver, and moves on after a failure."""

import threading
import time

import cvxpy as cp
import pytest

from robustslope.solving import dispatcher
from robustslope.solving.dispatcher import attempts, cone_of, dispatch, installed_solvers
from robustslope.solving.settings import Settings

LOSSES = {"linear": cp.norm1, "quadratic": cp.sum_squares, "second-order": cp.norm2}


def nearest_below_zero(cone):
    x = cp.Variable(2, name="x")
    return cp.Problem(cp.Minimize(LOSSES[cone](x - [3, 4])), [x <= 0])


@pytest.mark.parametrize(("cone", "value"), [("linear", 7), ("quadratic", 25), ("second-order", 5)])
def test_every_solver_of_a_cone_solves_it(cone, value):
    program, solvers = nearest_below_zero(cone), []
    assert cone_of(program) == cone
    for outcome in attempts(program, Settings()):
        assert outcome.status == "solved"
        assert program.objective.value == pytest.approx(value, rel=1e-6)
        solvers.append(outcome.solver)
    assert solvers == [name for name in dispatcher.ROUTES[cone] if name in installed_solvers()]


@pytest.mark.parametrize("solver", installed_solvers())
def test_named_solver_goes_first(solver):
    assert dispatch(nearest_below_zero("linear"), Settings(solver=solver)).solver == solver


@pytest.mark.parametrize("solver", installed_solvers())
def test_infeasible_is_a_claim_not_a_failure(solver):
    x = cp.Variable()
    outcome = dispatch(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0]), Settings(solver=solver))
    assert (outcome.solver, outcome.status) == (solver, "infeasible")


def test_next_solver_after_a_failure(monkeypatch):
    compile_for = cp.Problem.get_problem_data

    def failing(program, solver, **options):
        if solver == "CLARABEL":
            raise cp.SolverError
        return compile_for(program, solver, **options)

    monkeypatch.setattr(cp.Problem, "get_problem_data", failing)
    outcome = dispatch(nearest_below_zero("linear"), Settings(solver="CLARABEL"))
    assert (outcome.solver, outcome.status) == ("HIGHS", "solved")


def test_solver_names():
    assert dispatcher.solver_name("highs") == "HIGHS"
    with pytest.raises(ValueError, match="Unknown solver 'GUROBI'"):
        dispatcher.solver_name("gurobi")
    with pytest.raises(ValueError, match="HIGHS cannot solve a second-order"):
        dispatch(nearest_below_zero("second-order"), Settings(solver="HIGHS"))


def test_nothing_runs_after_the_deadline():
    assert dispatch(nearest_below_zero("linear"), Settings(deadline=0)).status == "failed"


def test_waiting_ends_at_the_deadline():
    release = threading.Event()
    with pytest.raises(TimeoutError):
        dispatcher.interruptibly(release.wait, Settings(deadline=time.monotonic() + 0.05))
    release.set()
