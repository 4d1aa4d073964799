"""Solve a user's own cvxpy program, and hand the answer back as cvxpy would."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import failure_solution

from robustslope.arrays import Floats
from robustslope.certificates.expressions import expression_error
from robustslope.display import Summarised, Summary, variable_table
from robustslope.errors import InfeasibleError, UnboundedError
from robustslope.problems.conic_form import PrimalDual
from robustslope.problems.rotated_cones import rotated_cones
from robustslope.problems.split import Split
from robustslope.solving.certified import Optimum, optimum
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING

MOST_BALANCINGS = 4
RAY_ERROR = 1e-9  # in the user's expressions, far along a ray
NORMWISE = "duality gap and residuals, relative to the largest row and column"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProgramSolution(Summarised):
    """The optimum of a cvxpy program. It keeps its values when the variables get new ones.

    `solution[variable]`, or `solution["name"]`, is a variable's value, and `solution[constraint]`
    is that constraint's dual value.

    Attributes:
        program: What was solved.
        objective: The value of its objective.
        gap: The largest relative error: of the duality gap, of any constraint, and of any other
            optimality condition. It is computed without any solver.
        verified: What `gap` rests on.
        solver: The solver whose point was polished.
        method: Always "conic".
        certified: True, except on the best point that an error carries.
    """

    program: cp.Problem
    objective: float
    gap: float
    verified: str
    solver: str
    values: tuple[tuple[Any, Any], ...]
    method: str = "conic"
    certified: bool = True

    def __getitem__(self, key: cp.Variable | cp.Constraint | str) -> Floats:
        if isinstance(key, str):
            named = [variable for variable in self.program.variables() if variable.name() == key]
            if len(named) != 1:
                raise KeyError(f"The program has {len(named)} variables named {key!r:.60}.")
            key = named[0]
        for owner, value in self.values:
            if owner is key:
                return value
        raise KeyError(f"{key!s:.60} is not a variable or a constraint of the program.")

    @property
    def coef(self) -> Floats:
        """The value of the variable named "coef", as in a builder's solution."""
        return self["coef"]

    def summary(self) -> Summary:
        facts = [
            ("objective", f"{self.objective:.15g}"),
            ("gap", f"{self.gap:.1e} ({self.verified})"),
            ("solved by", f"{self.solver} ({self.method} engine)"),
        ]
        status = "certified solution" if self.certified else "best point, NOT certified"
        values = [(variable.name(), self[variable]) for variable in self.program.variables()]
        return Summary(f"cvxpy program: {status}", facts, variable_table(values))


def best_point(program: cp.Problem, settings: Settings) -> ProgramSolution | None:
    """The best point found, with its true gap. Only one within `tol` stays in the program."""
    _clear(program, None)
    split, best = Split.of(program), None
    # Rotated cones are balanced at the points of a few brief attempts.
    brief_left = MOST_BALANCINGS * bool(rotated_cones(split.form).size)
    while True:
        try:
            found = optimum(split.form, replace(settings, is_brief=brief_left > 0))
        except InfeasibleError:
            _clear(program, cp.INFEASIBLE)
            raise
        except UnboundedError as error:
            if _stated_error(program, split, error.far) > RAY_ERROR:
                break
            _clear(program, cp.UNBOUNDED)
            raise
        balanced = split.balanced(found.point.x) if found and brief_left else split
        if found is not None:
            solution = _solution(program, split, found)
            enough = settings.target if brief_left and not split.form.cones.others else settings.tol
            if solution.gap <= enough and (balanced is split or not found.certificate.granted):
                return solution
            if best is None or solution.gap < best.gap:
                best, kept = solution, program.solution
        if settings.expired or not brief_left:
            break
        split, brief_left = balanced, 0 if balanced is split else brief_left - 1
    _clear(program, None)
    if best is not None and best.gap <= settings.tol:
        program.unpack(kept)
    return best


def _solution(program: cp.Problem, split: Split, found: Optimum) -> ProgramSolution:
    gap = max(found.gap, _stated_error(program, split, found.point))
    value = program.solution.opt_val = float(program.objective.value)
    verified = WITHIN_ROUNDING if found.certificate.within_rounding else DUALITY_GAP
    values = [(variable, _copy(variable.value)) for variable in program.variables()]
    return ProgramSolution(
        program=program,
        objective=value,
        gap=gap,
        verified=NORMWISE if split.form.cones.others else verified,
        solver=found.solver,
        values=(*values, *((each, _copy(each.dual_value)) for each in program.constraints)),
    )


def _stated_error(program: cp.Problem, split: Split, point: PrimalDual) -> float:
    """Put the point in the program, and check it against the user's own expressions."""
    program.unpack(split.result(point))
    return expression_error(program, _sign(program) * split.form.objective(point.x))


def _sign(program: cp.Problem) -> float:
    return -1.0 if isinstance(program.objective, cp.Maximize) else 1.0


def _clear(program: cp.Problem, status: str | None) -> None:
    result = failure_solution(status or cp.INFEASIBLE)
    result.opt_val *= _sign(program)
    program.unpack(result)
    if status is None:
        program._status = program._value = program._solution = None  # cvxpy has no setters


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value
