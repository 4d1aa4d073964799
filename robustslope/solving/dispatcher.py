"""Route a cvxpy program to a conic solver. Knows solvers and no statistics."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any, Literal

import cvxpy as cp

from robustslope.inputs import as_choice
from robustslope.solving.settings import Settings

Cone = Literal["linear", "quadratic", "second-order"]
Status = Literal["solved", "infeasible", "failed"]

# From the formulations table of docs/benchmarks.md. HiGHS leads on linear programs for its
# vertices and warm starts, and Clarabel on quadratic ones as the most accurate at a like speed.
ROUTES: dict[Cone, tuple[str, ...]] = {
    "linear": ("HIGHS", "CLARABEL", "ECOS"),
    "quadratic": ("CLARABEL", "ECOS", "HIGHS"),
    "second-order": ("ECOS", "CLARABEL"),
}
OPTIONS: dict[str, dict[str, float]] = {
    "CLARABEL": {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "ECOS": {"abstol": 1e-11, "reltol": 1e-11, "feastol": 1e-11},
    "HIGHS": {
        "primal_feasibility_tolerance": 1e-10,
        "dual_feasibility_tolerance": 1e-10,
        "qp_iteration_limit": 100_000,
    },
}
LARGE_PROGRAM = 500  # variables; smaller programs return before anyone reaches for Ctrl-C
ECOS_INTERRUPTED = -4
_ecos_lock = threading.Lock()  # ECOS swaps the process's signal handler while it runs


@dataclass(frozen=True)
class Outcome:
    """What a solver claims. When solved, the program's variables and duals hold its values."""

    solver: str
    status: Status


@cache
def installed_solvers() -> tuple[str, ...]:
    """The solvers that `solve` can use here."""
    return tuple(name for name in OPTIONS if name != "ECOS" or find_spec("ecos"))


def solver_name(solver: Any) -> str | None:
    """A user's choice of solver, checked."""
    if solver is None:
        return None
    name = as_choice(solver.upper() if isinstance(solver, str) else solver, "solver", OPTIONS)
    if name not in installed_solvers():
        raise ValueError(f"The solver {name} is not installed; choose from {installed_solvers()}.")
    return name


def cone_of(program: cp.Problem) -> Cone:
    """The simplest cone that holds the program."""
    if not program.is_qp():
        return "second-order"
    return "linear" if program.objective.expr.is_pwl() else "quadratic"


def route(cone: Cone, solver: str | None = None) -> list[str]:
    """The solvers to try, the named one first."""
    if solver is not None and solver not in ROUTES[cone]:
        raise ValueError(
            f"The solver {solver} cannot solve a {cone} cone program; choose from {ROUTES[cone]}."
        )
    names = [name for name in ROUTES[cone] if name in installed_solvers()]
    return sorted(names, key=lambda name: name != solver)


def attempts(program: cp.Problem, settings: Settings) -> Iterator[Outcome]:
    """Each solver's claim in turn, for a caller that judges the claims itself."""
    large = sum(variable.size for variable in program.variables()) > LARGE_PROGRAM
    for solver in route(cone_of(program), settings.solver):
        if settings.expired:
            return
        yield Outcome(solver, _run(program, solver, settings, large))


def dispatch(program: cp.Problem, settings: Settings) -> Outcome:
    """The claim of the first solver that does not fail."""
    claims = (outcome for outcome in attempts(program, settings) if outcome.status != "failed")
    return next(claims, Outcome("none", "failed"))


def _run(program: cp.Problem, solver: str, settings: Settings, large: bool) -> Status:
    def call() -> Any:
        options = dict(OPTIONS[solver])
        data, chain, inverse = program.get_problem_data(solver, solver_opts=options)
        if solver != "ECOS" and settings.deadline < float("inf"):
            options["time_limit"] = max(settings.seconds_left, 1e-3)
        with _ecos_alone() if solver == "ECOS" else nullcontext():
            raw = chain.solve_via_data(program, data, warm_start=False, solver_opts=options)
        if solver == "ECOS" and raw["info"]["exitFlag"] == ECOS_INTERRUPTED:
            raise KeyboardInterrupt
        return chain.invert(raw, inverse)

    try:
        result = interruptibly(call, settings) if large else call()
    except (cp.SolverError, TimeoutError):
        return "failed"
    if result.status in cp.settings.SOLUTION_PRESENT:
        program.unpack(result)
        return "solved"
    return "infeasible" if result.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE) else "failed"


@contextmanager
def _ecos_alone() -> Iterator[None]:
    """Give way to the next solver while a long run in another thread holds ECOS."""
    if not _ecos_lock.acquire(timeout=1):
        raise cp.SolverError("ECOS is busy.")
    try:
        yield
    finally:
        _ecos_lock.release()


def interruptibly(call: Callable[[], Any], settings: Settings) -> Any:
    """Wait in Python while compiled code runs, so that Ctrl-C and the deadline are heard."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive() and not settings.expired:
        worker.join(0.05)
    return future.result(timeout=0)
