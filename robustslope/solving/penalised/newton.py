"""The proximal method of multipliers, with semismooth Newton steps on each of its subproblems.

Each outer step finds the saddle point of the Lagrangian plus proximal terms in x, r and u. The
terms keep every Newton system definite, so the method needs no residual to divide by and no
unique solution, and its pace depends little on the conditioning of the columns.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.problems.losses import Squared
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.settings import Settings

FIRST_STRIDE, LAST_STRIDE = 3.0, 1e5  # the geometric mean of the primal and the dual step
GROWTH, STEADY_STEPS = 4.0, 12  # the stride grows while fewer Newton steps than these suffice
MOST_STRIDES, MOST_NEWTON_STEPS = 150, 40
PATIENCE = 6  # outer steps of the last stride
INEXACTNESS = 2.0  # the error left in a subproblem, relative to its step
BALANCE, ADAPT = 0.1, 0.0


class _Response(NamedTuple):
    """The x and r that a dual point calls for, and the derivative of r: a I + outer(axis, axis)."""

    x: Floats
    residual: Floats
    curvature: float
    axis: Floats | None


class ProximalNewton:
    """Keeps its step sizes when the working set changes."""

    name = "semismooth Newton"

    def __init__(self, settings: Settings) -> None:
        self.settings, self.stride, self.balance = settings, FIRST_STRIDE, 0.0
        self.strides_left, self.patience = MOST_STRIDES, PATIENCE

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """Each outer step, and whether its pattern has come to rest."""
        natural = BALANCE * problem.response_size / (length(point.u) or problem.dual_size)
        self.balance = self.balance or max(natural, point.smoothing)
        pattern = None
        while self.strides_left and self.patience and not self.settings.expired:
            step = _OuterStep(
                problem, point, self.stride * self.balance, self.stride / self.balance
            )
            reached, effort = step.solve(self.settings)
            self.strides_left -= 1
            if effort == MOST_NEWTON_STEPS:
                self.stride /= GROWTH
                self.patience -= 1
                point = point._replace(u=reached.u)
                continue
            point, previous, pattern = reached, pattern, Pattern.of(reached.x, problem.blocks)
            is_last = self.stride == LAST_STRIDE
            self.patience -= is_last
            self.stride = min(self.stride * GROWTH ** (1 - effort / STEADY_STEPS), LAST_STRIDE)
            at_rest = effort <= 2 or (previous is not None and pattern.resembles(previous))
            yield point, is_last or (at_rest and len(pattern) <= point.u.size)


class _OuterStep:
    """Solve y - B x(u) - r(u) = (u - u0) / dual_step, where x(u) and r(u) are proximal maps."""

    def __init__(self, problem: Subproblem, start: Iterate, step: float, dual_step: float) -> None:
        self.problem, self.start, self.step, self.dual_step = problem, start, step, dual_step
        self.steps = step * problem.unit_steps
        self.residual = start.smoothing * start.u

    def solve(self, settings: Settings) -> tuple[Iterate, int]:
        """The saddle point, and the number of Newton steps."""
        problem, (centre, u, _) = self.problem, self.start
        argument = centre + self.steps * problem.correlate(u)
        response, damping, effort = self._respond(argument, u, centre), 0.0, 0
        while effort < MOST_NEWTON_STEPS and not settings.expired:
            x, residual, curvature, _ = response
            moved = u - self.start.u
            error = problem.y - problem.times(x) - residual - moved / self.dual_step
            progress = (x - centre) ** 2 @ (1 / self.steps) + moved @ moved / self.dual_step
            progress += length(residual - self.residual) ** 2 / self.step
            curvature += 1 / self.dual_step
            allowed = INEXACTNESS * (curvature * progress) ** 0.5
            if effort and length(error) <= allowed + problem.residual_rounding(argument):
                break
            direction = self._direction(response, curvature + damping, error)
            size, argument, response = self._line_search(response, argument, u, direction, error)
            u, effort = u + size * direction, effort + 1
            damping = (
                damping / 5 if size == 1 else damping if size > 0.3 else 3 * damping + curvature
            )
        smoothing = problem.loss.softness(length(response.residual))
        return Iterate(response.x, u, smoothing), effort

    def _respond(self, argument: Floats, u: Floats, near: Floats) -> _Response:
        x, loss = self.problem.prox(argument, self.step, near), self.problem.loss
        if isinstance(loss, Squared):
            return _Response(x, loss.n * u, loss.n, None)
        target = self.residual + self.step * u
        norm, threshold = length(target), self.step * loss.dual_radius
        if norm <= threshold:
            return _Response(x, np.zeros(u.size), 0.0, None)
        share = 1 - threshold / norm
        axis = target * ((self.step * threshold / norm) ** 0.5 / norm)
        return _Response(x, share * target, share * self.step, axis)

    def _direction(self, response: _Response, curvature: float, error: Floats) -> Floats:
        """The Newton direction, by the Woodbury identity on the clusters and then on the axis."""
        pattern = Pattern.of(response.x, self.problem.blocks)
        ridge = curvature * np.add.reduceat(1 / self.steps[pattern.members], pattern.starts)
        face = Face(self.problem, pattern, ridge)
        direction = (error - face.times(face.regress(error))) / curvature
        if (axis := response.axis) is not None:
            solved = (axis - face.times(face.regress(axis))) / curvature
            direction -= solved * float(axis @ direction) / (1 + max(float(axis @ solved), 0))
        return direction

    def _line_search(
        self, start: _Response, argument: Floats, u: Floats, direction: Floats, error: Floats
    ) -> tuple[float, Floats, _Response]:
        """A step near the root of the dual's slope, which rises from -descent along the line."""
        products = self.problem.correlate(direction)
        descent, curvature = float(error @ direction), float(direction @ direction) / self.dual_step
        low, high, slope_low, slope_high, size = 0.0, 1.0, -descent, np.inf, 1.0
        for _ in range(30):
            taken, moved = size, argument + size * self.steps * products
            trial = self._respond(moved, u + size * direction, start.x)
            slope = float((trial.x - start.x) @ products) + size * curvature - descent
            slope += float((trial.residual - start.residual) @ direction)
            if slope <= 0.1 * descent and (size == 1 or slope >= -0.3 * descent):
                break
            if slope > 0:
                high, slope_high = size, slope
            else:
                low, slope_low = size, slope
            if not slope_low < slope_high:
                break
            share = slope_low / (slope_low - slope_high)
            size = low + (high - low) * min(max(share, 0.1), 0.8)
        return taken, moved, trial
