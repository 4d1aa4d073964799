"""The programs that go to the conic solver: one face, or the whole problem."""

from collections.abc import Iterator
from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, length
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.dispatcher import attempts, dispatch
from robustslope.solving.penalised.polish import ClosedForm
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.settings import Settings

SPARE_CONSTRAINTS, MOST_BROKEN = 8, 60
MOST_ENTRIES = 500_000  # past these limits, a better guess costs less than the program


def solve_face(
    form: ClosedForm, softness: float, settings: Settings
) -> tuple[Floats | None, str | None]:
    """Minimise with the signs and order fixed, so that clusters may merge or vanish.

    That is a quadratic program with a chain of inequalities. Only those that are broken or close
    to it are kept, and the directions that none of them sees are minimised out, so the solver's
    program stays small. Returns the minimiser if clusters merged, and the solver that decided.
    """
    face, pattern = form.face, form.face.pattern
    values = form.values(softness)
    margins = pattern.margins(values)
    broken = int(np.count_nonzero(margins < 0))
    count = min(2 * broken + SPARE_CONSTRAINTS, int(np.isfinite(margins).sum()))
    if count == 0 or broken > MOST_BROKEN or (broken > 4 and count * len(pattern) > MOST_ENTRIES):
        return None, None
    doubtful = np.argsort(margins * face.norms)[:count]
    normals = np.zeros((len(pattern) + 2, count))
    normals[doubtful, np.arange(count)] = 1
    normals[pattern.floors[doubtful], np.arange(count)] = -1
    responses = face.solve(normals[:-2])
    coupling = normals[:-2].T @ responses
    lengths = np.sqrt(np.where(coupling.diagonal() > 0, coupling.diagonal(), 1.0))
    eigenvalues, axes = np.linalg.eigh(coupling / lengths / lengths[:, None])
    distances = margins[doubtful] / lengths
    unit = abs(distances.min()) or 1.0

    move = cp.Variable(count, name="move")
    chain = (axes * np.sqrt(np.maximum(eigenvalues, 0))) @ move >= -np.minimum(
        distances / unit, 1e3
    )
    outcome = dispatch(cp.Problem(cp.Minimize(cp.sum_squares(move)), [chain]), settings)
    if outcome.status != "solved":
        return None, None
    forces = np.ravel(chain.dual_value) / 2
    fallen = np.zeros(len(pattern), dtype=bool)
    fallen[doubtful] = forces > np.abs(np.ravel(chain.expr.value))
    if not fallen.any():
        return None, outcome.solver
    return pattern.merge(values + responses @ (forces * unit / lengths), fallen), outcome.solver


def whole_guesses(
    problem: PenalisedProblem, program: Restricted, settings: Settings
) -> Iterator[tuple[Point, str]]:
    """Each solver's answer to `to_cvxpy`, for data of unit size, with its pattern made exact."""
    design, n = program.design, program.y.size
    x_unit = float(np.sqrt(np.mean(design.column_norms**2) / n)) or 1.0
    y_unit = length(program.y) / np.sqrt(n) or 1.0
    u_unit = y_unit ** (problem.loss.degree - 1)
    matrix = design.matrix @ sparse.diags_array(design.factor / x_unit)
    data = replace(problem.data, given=matrix, y=program.y / y_unit, standardize=False)
    mu = None if problem.mu is None else problem.mu / u_unit
    whole = replace(problem, data=data, lam=problem.lam / (x_unit * u_unit), mu=mu).to_cvxpy()
    for outcome in attempts(whole, settings):
        if outcome.status != "solved":
            continue
        found = {name: y_unit * variable.value for name, variable in whole.var_dict.items()}
        x = found["coef"] / x_unit
        if program.fits_intercept:
            x = np.append(x, found["intercept"] + design.centre @ (design.factor * x))
        x = np.append(x, found.get("shift", []))
        u = -u_unit * np.ravel(whole.constraints[0].dual_value)
        steps = problem.loss.softness(length(program.y)) * program.unit_steps
        x = program.prox(x + steps * program.correlate(u), steps)
        yield Point(x, u, problem.loss.softness(length(found["residual"]))), outcome.solver
