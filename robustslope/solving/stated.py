"""The conic engine for a builder's problem: it solves exactly what `to_cvxpy()` states."""

from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from robustslope.problems.conic_form import PrimalDual
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.split import Split
from robustslope.solving.certified import optimum
from robustslope.solving.conic.engine import candidates
from robustslope.solving.proposals import Proposal
from robustslope.solving.settings import Settings


class ConicEngine:
    """Proposes the points of the cvxpy program, for the penalised certificate to judge.

    That knows no domain but the reals and the orthant. On others, the conic one comes along.
    """

    method = "conic"

    def proposals(self, problem: PenalisedProblem, settings: Settings) -> Iterator[Proposal]:
        program = problem.to_cvxpy()
        split = Split.of(program)
        if problem.is_conic_only:
            if (found := optimum(split.form, settings)) is not None:
                yield _proposal(program, split, found.point, found.solver)._replace(
                    certificate=found.certificate
                )
            return
        for candidate in candidates(split.form, settings):
            if candidate.claim in ("solved", "rough"):
                yield _proposal(program, split, candidate.point, candidate.solver)


def _proposal(program: cp.Problem, split: Split, point: PrimalDual, solver: str) -> Proposal:
    result, equation = split.result(point), program.constraints[0]
    values = {each.name(): np.ravel(result.primal_vars[each.id]) for each in equation.variables()}
    dual = -np.ravel(result.dual_vars[equation.id])
    return Proposal(values["coef"], values.get("shift"), dual, solver)
