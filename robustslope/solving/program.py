"""Solve a user's own cvxpy program, and hand the answer back as cvxpy would."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import failure_solution

from robustslope.arrays import Floats
from robustslope.certificates.expressions import expression_error
from robustslope.display import Summarised, Summary, variable_table
from robustslope.errors import InfeasibleError, UnboundedError
from robustslope.problems.split import Split
from robustslope.solving.certified import optimum
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING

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
    values: dict[int, Any]
    method: str = "conic"
    certified: bool = True

    def __getitem__(self, key: cp.Variable | cp.Constraint | str) -> Floats:
        if isinstance(key, str):
            named = [variable for variable in self.program.variables() if variable.name() == key]
            if len(named) != 1:
                raise KeyError(f"The program has {len(named)} variables named {key!r:.60}.")
            key = named[0]
        if not isinstance(key, cp.Variable | cp.Constraint) or key.id not in self.values:
            raise KeyError(f"{key!s:.60} is not a variable or a constraint of the program.")
        return self.values[key.id]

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
    split = Split.of(program)
    try:
        found = optimum(split.form, settings)
    except (InfeasibleError, UnboundedError) as error:
        _clear(program, cp.INFEASIBLE if isinstance(error, InfeasibleError) else cp.UNBOUNDED)
        raise
    solution = None
    if found is not None:
        program.unpack(split.result(found.point))
        certificate, sign = found.certificate, _sign(program)
        value = program.solution.opt_val = float(program.objective.value)
        stated = expression_error(program, sign * split.form.objective(found.point.x))
        verified = WITHIN_ROUNDING if certificate.within_rounding else DUALITY_GAP
        values = {variable.id: _copy(variable.value) for variable in program.variables()}
        solution = ProgramSolution(
            program=program,
            objective=value,
            gap=max(certificate.gap, stated),
            verified=NORMWISE if split.form.cones.others else verified,
            solver=found.solver,
            values=values | {each.id: _copy(each.dual_value) for each in program.constraints},
        )
    if solution is None or not solution.gap <= settings.tol:
        _clear(program, cp.INFEASIBLE)
        program._status = program._value = program._solution = None  # cvxpy has no setters
    return solution


def _sign(program: cp.Problem) -> float:
    return -1.0 if isinstance(program.objective, cp.Maximize) else 1.0


def _clear(program: cp.Problem, status: str) -> None:
    result = failure_solution(status)
    result.opt_val *= _sign(program)
    program.unpack(result)


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value
