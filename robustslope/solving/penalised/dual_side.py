"""An outer step of the method of multipliers, as a function of the dual point alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from robustslope.arrays import Floats, length
from robustslope.problems.losses import Squared
from robustslope.solving.penalised.face import Face, factorisation_cost, step_cost
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.subproblem import Iterate, Subproblem

INEXACTNESS = 3.0  # the error left in an outer step, relative to its length
MOST_PRODUCTS = 1000  # where a factorisation would cost more, conjugate gradients take its place


class DualState(NamedTuple):
    """u, with x = prox(argument) and r. The derivative of r is curvature + outer(axis, axis)."""

    u: Floats
    argument: Floats
    x: Floats
    residual: Floats
    curvature: float
    axis: Floats | None = None


class DualSide:
    """Its gradient is B x(u) + r(u) - y + (u - u0) / dual_step, for proximal maps x and r."""

    def __init__(self, problem: Subproblem, centre: Iterate, step: float, dual_step: float) -> None:
        self.problem, self.centre, self.step, self.dual_step = problem, centre, step, dual_step
        self._steps, self._residual = step * problem.unit_steps, centre.smoothing * centre.u
        argument = centre.x + self._steps * problem.correlate(centre.u)
        self.start = self._state(centre.u, argument, centre.x)

    def _state(self, u: Floats, argument: Floats, near: Floats) -> DualState:
        x, loss = self.problem.prox(argument, self.step, near), self.problem.loss
        if isinstance(loss, Squared):
            return DualState(u, argument, x, loss.n * u, loss.n)
        target = self._residual + self.step * u
        norm, threshold = length(target), self.step * loss.dual_radius
        if norm <= threshold:
            return DualState(u, argument, x, np.zeros(u.size), 0.0)
        share = 1 - threshold / norm
        axis = target * ((self.step * threshold / norm) ** 0.5 / norm)
        return DualState(u, argument, x, share * target, share * self.step, axis)

    def gradient(self, state: DualState) -> tuple[Floats, bool]:
        problem, moved = self.problem, state.u - self.centre.u
        gradient = problem.times(state.x) + state.residual - problem.y + moved / self.dual_step
        progress = ((state.x - self.centre.x) ** 2 / self._steps).sum()
        progress += moved @ moved / self.dual_step
        progress += length(state.residual - self._residual) ** 2 / self.step
        allowed = INEXACTNESS * ((state.curvature + 1 / self.dual_step) * progress) ** 0.5
        return gradient, length(gradient) <= allowed + problem.residual_rounding(state.argument)

    def direction(self, state: DualState, gradient: Floats, damping: float) -> Floats:
        """By the Woodbury identity, on the clusters and then on the axis."""
        curvature = (1 + damping) * (state.curvature + 1 / self.dual_step)
        pattern = Pattern.of(state.x, self.problem.blocks)
        stiffness = np.add.reduceat(1 / self._steps[pattern.members], pattern.starts)
        if factorisation_cost(self.problem, state.x) > MOST_PRODUCTS * step_cost(self.problem):
            return self._iterated(state, pattern, stiffness, curvature, -gradient)
        face = Face(self.problem, pattern, curvature * stiffness)
        direction = (face.times(face.regress(gradient)) - gradient) / curvature
        if (axis := state.axis) is not None:
            solved = (axis - face.times(face.regress(axis))) / curvature
            direction -= solved * float(axis @ direction) / (1 + max(float(axis @ solved), 0))
        return direction

    def _iterated(
        self, state: DualState, pattern: Pattern, stiffness: Floats, curvature: float, right: Floats
    ) -> Floats:
        """By conjugate gradients, for large sparse faces."""
        problem, axis = self.problem, np.zeros(right.size) if state.axis is None else state.axis

        def hessian_times(v: Floats) -> Floats:
            values = pattern.pool(problem.correlate(v)) / stiffness
            return problem.times(pattern.expand(values)) + curvature * v + (axis @ v) * axis

        hessian = LinearOperator((right.size, right.size), hessian_times, dtype=float)
        return np.asarray(cg(hessian, right, rtol=0.02, maxiter=MOST_PRODUCTS)[0])

    def along(
        self, state: DualState, direction: Floats
    ) -> Callable[[float], tuple[DualState, float]]:
        products = self.problem.correlate(direction)
        change, curvature = self._steps * products, direction @ direction / self.dual_step

        def at(size: float) -> tuple[DualState, float]:
            new = self._state(state.u + size * direction, state.argument + size * change, state.x)
            rise = (new.x - state.x) @ products + (new.residual - state.residual) @ direction
            return new, float(rise + size * curvature)

        return at

    def iterate(self, state: DualState) -> Iterate:
        return Iterate(state.x, state.u, self.problem.loss.smoothing(length(state.residual)))
