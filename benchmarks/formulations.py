"""The epigraph forms against each other, and the solvers against each other on each cone."""

from collections.abc import Callable, Iterator
from functools import partial

import cvxpy as cp
from measure import PEER_SECONDS, capped, duration
from penalised_rows import at_share, simulated
from selector_rows import censored

import robustslope as rs
from robustslope.solving.dispatcher import ROUTES, cone_of, dispatch, installed_solvers
from robustslope.solving.settings import Settings

HEADER = f"| program | cone | {' | '.join(installed_solvers())} |\n|---|---|" + "--:|" * len(
    installed_solvers()
)


def lines(seed: int) -> Iterator[str]:
    """Time to build and solve, with the relative error of the optimum in brackets."""
    for p in (20, 200):
        problem = rs.robust_sqrt_slope(*simulated(100, p, seed, outliers=0.05))
        for form in ("textbook", "network"):
            label = f"`robust_sqrt_slope`, 100 x {p}, {form}"
            yield _line(label, problem, partial(problem.to_cvxpy, epigraph=form))
    for builder in ("lasso", "slope"):
        problem = at_share(builder, *simulated(100, 200, seed), 0.1)()
        yield _line(f"`{builder}`, 100 x 200", problem, problem.to_cvxpy)
    Z, y, eps = censored(100, 200, seed)
    for problem in (rs.dantzig(Z, y, eps), rs.mu_selector(Z, y, 0.05, eps)):
        yield _line(f"`{problem.name}`, 100 x 200", problem, problem.to_cvxpy)


def _line(label: str, problem: object, formulate: Callable[[], cp.Problem]) -> str:
    def optimum(solver: str) -> float | None:
        outcome = dispatch(program := formulate(), Settings(solver))
        return program.value if (outcome.solver, outcome.status) == (solver, "solved") else None

    def cell(solver: str) -> str:
        seconds, value = capped(partial(optimum, solver))
        if value is None:
            return f"> {duration(PEER_SECONDS)}" if seconds > PEER_SECONDS else "failed"
        return f"{duration(seconds)} ({abs(value / exact - 1):.0e})"

    exact, cone = rs.solve(problem).objective, cone_of(formulate())
    cells = [cell(solver) if solver in ROUTES[cone] else "" for solver in installed_solvers()]
    return f"| {label} | {cone} | {' | '.join(cells)} |"
