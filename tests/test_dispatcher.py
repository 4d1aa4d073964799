"""The dispatcher routes by cone, and every solver's claim comes back in one convention."""

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.problems.split import Split
from robustslope.solving import dispatcher
from robustslope.solving.dispatcher import dispatch, installed_solvers, route
from robustslope.solving.settings import Settings

LOSSES = {"linear": cp.sum, "quadratic": cp.sum_squares, "second-order": cp.norm2}


def nearest_below_zero(cone):
    x = cp.Variable(2, name="x")
    return cp.Problem(cp.Minimize(LOSSES[cone](np.array([3, 4]) - x)), [x <= 0, x[0] == x[1]])


@pytest.mark.parametrize(("cone", "value"), [("linear", 7), ("quadratic", 25), ("second-order", 5)])
def test_every_solver_of_a_cone_solves_it(cone, value):
    form = Split.of(nearest_below_zero(cone)).form
    assert route(form) == [s for s in dispatcher.ROUTES[cone] if s in installed_solvers()]
    for solver in route(form):
        status, x, z = dispatch(form, solver, 1e-9, Settings())
        assert status == "solved"
        assert form.objective(x) == pytest.approx(value, rel=1e-6)
        assert form.P @ x + form.q + form.A.T @ z == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("solver", installed_solvers())
def test_named_solver_answers(solver):
    assert rs.solve(nearest_below_zero("quadratic"), solver).solver == solver


@pytest.mark.parametrize("solver", installed_solvers())
def test_infeasible_is_a_claim_with_a_ray(solver):
    x = cp.Variable()
    form = Split.of(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])).form
    status, _, z = dispatch(form, solver, 1e-9, Settings())
    assert status == "infeasible"
    assert z.min() > 0 > form.b @ z


def test_next_solver_after_a_failure(monkeypatch):
    monkeypatch.setitem(dispatcher._SOLVERS, "CLARABEL", lambda *_: None)
    assert rs.solve(nearest_below_zero("linear"), "CLARABEL").solver == "HIGHS"


def test_without_a_solver_the_conic_engine_has_no_answer(monkeypatch):
    for name in dispatcher._SOLVERS:
        monkeypatch.setitem(dispatcher._SOLVERS, name, lambda *_: None)
    problem = rs.sqrt_slope(*rs.datasets.stackloss())
    with pytest.raises(rs.NotCertifiedError):
        rs.solve(problem, method="conic")
    solution = rs.solve(problem)
    assert solution.method == "fast"
    assert "other engine was tried first" in solution.notes[0]


def test_solver_names():
    assert dispatcher.solver_name("highs") == "HIGHS"
    with pytest.raises(ValueError, match="Unknown solver 'GUROBI'"):
        dispatcher.solver_name("gurobi")
    with pytest.raises(ValueError, match="HIGHS cannot solve a second-order"):
        rs.solve(nearest_below_zero("second-order"), "HIGHS")


def test_nothing_runs_after_the_deadline():
    form = Split.of(nearest_below_zero("linear")).form
    assert dispatch(form, "CLARABEL", 1e-9, Settings(deadline=0)).status == "failed"
