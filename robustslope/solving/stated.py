"""The conic engine for a builder's problem: it solves exactly what `to_cvxpy()` states."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.conic_form import PrimalDual
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.split import Split
from robustslope.solving.certified import optimum
from robustslope.solving.conic.engine import candidates
from robustslope.solving.proposals import Proposal
from robustslope.solving.settings import Settings
from robustslope.solving.threads import on_one_thread

MISSTATED = 1e-9  # an objective that differs by more, relative to that at zero, is another one


class ConicEngine:
    """Proposes the points of the cvxpy program, for the penalised certificate to judge.

    That knows no domain but the reals and the orthant. On others the conic certificate comes
    along, once the program's objective has been checked against the problem's formula.
    """

    method = "conic"

    def proposals(self, problem: PenalisedProblem, settings: Settings) -> Iterator[Proposal]:
        program = problem.to_cvxpy()
        split, equation = Split.of(program), program.constraints[0]

        def proposal(point: PrimalDual, solver: str) -> tuple[Proposal, dict[str, Floats]]:
            result = split.result(point)
            values = {v.name(): np.ravel(result.primal_vars[v.id]) for v in equation.variables()}
            dual = -np.ravel(result.dual_vars[equation.id])
            return Proposal(values["coef"], values.get("shift"), dual, solver), values

        if not problem.is_conic_only:
            for claim, point, solver, _ in on_one_thread(candidates(split.form, settings)):
                if claim in ("solved", "rough"):
                    yield proposal(point, solver)[0]
        elif (found := optimum(split.form, settings)) is not None:
            best, values = proposal(found.point, found.solver)
            error = _misstatement(problem, values, split.form.objective(found.point.x))
            duality = max(found.certificate.duality, error if error > MISSTATED else 0.0)
            yield best._replace(certificate=found.certificate._replace(duality=duality))


def _misstatement(problem: PenalisedProblem, values: dict[str, Floats], stated: float) -> float:
    loss, length = problem.loss.value, problem.data.length
    shift = values.get("shift", np.zeros(problem.y.size))
    formula = loss(length(values["residual"])) + problem.penalty(values["coef"], shift)
    return abs(formula - stated) / (formula + loss(length(problem.y)) or 1.0)
