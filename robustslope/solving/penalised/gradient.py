"""Accelerated proximal gradient steps (FISTA): cheap, and enough for well-conditioned problems."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import length
from robustslope.solving.penalised.face import factorisation_cost, step_cost
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.settings import Settings

ROUGH, FINE, FINEST = 1e-2, 1e-4, 1e-7  # steps, relative to the gradient
FACES = 12  # the steps may cost as much as so many factorisations; then Newton's method is better
CHEAP_FACE = 8  # steps. Where a factorisation costs fewer, a slow start is enough to give up
MANY_RANKED = 400  # so many entries in order have near ties that a coarse guess would miss


class ProximalGradient:
    """Steps on the coefficients, with the shifts minimised out at each one."""

    name = "proximal gradient"

    def __init__(self, settings: Settings, pass_cost: float) -> None:
        """The dearer a pass over all the columns is, the better a rough point should be."""
        self.settings, self.pass_cost, self.curvature = settings, pass_cost, 1.0

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """A rough point, and then finer ones for as long as the steps converge."""
        rough_steps = min(max(self.pass_cost // step_cost(problem), 30), 300)
        point, converged = self._descend(problem, point, ROUGH, int(rough_steps))
        yield point, False
        steps_per_face = factorisation_cost(problem, point.x) / step_cost(problem)
        if not converged and steps_per_face < CHEAP_FACE:
            return
        for tol in (FINEST,) if problem.ranked(point.x) > MANY_RANKED else (FINE, FINEST):
            point, converged = self._descend(problem, point, tol, int(FACES * steps_per_face))
            yield point, converged or point.smoothing == problem.smoothing_floor
            if not converged or point.smoothing == problem.smoothing_floor:
                return

    def _descend(
        self, problem: Subproblem, start: Iterate, tol: float, budget: int
    ) -> tuple[Iterate, bool]:
        """The last point, and whether its step fell below `tol` within `budget` steps.

        The smoothing follows the residual, but stays above its floor.
        """
        columns, floor = problem.columns, problem.smoothing_floor
        steps, smoothing = problem.unit_steps[: problem.width], max(start.smoothing, floor)
        x, shift = start.x[: problem.width], start.x[problem.width :]
        deviation = problem.y - columns.times(x)
        ahead, deviation_ahead, age, converged = x, deviation, 0, False
        negligible = 1e-28 * float(problem.y @ problem.y)
        for _ in range(budget):
            if converged or self.settings.expired:
                break
            residual, shift = problem.split(deviation_ahead, smoothing, shift)
            noise = length(residual)
            previous, smoothing = smoothing, max(problem.loss.softness(noise), floor)
            gradient = columns.correlate(residual)
            descent = steps * gradient
            self.curvature *= 0.95
            for _ in range(50):
                new = problem.prox(ahead + descent / self.curvature, smoothing / self.curvature, x)
                new_deviation = problem.y - columns.times(new)
                move, change = new - ahead, new_deviation - deviation_ahead
                scaled_move = move / steps
                bound, actual = self.curvature * float(move @ scaled_move), float(change @ change)
                if actual <= bound + negligible or bound == 0:
                    break
                self.curvature *= max(1.5, actual / bound)
            size = float(gradient @ descent) + noise**2 / residual.size
            is_steady = abs(smoothing - previous) <= tol * smoothing
            converged = is_steady and self.curvature * bound <= tol**2 * size
            stride = new - x
            age = 0 if scaled_move @ stride < 0 else age + 1
            momentum = age / (age + 3)
            ahead = new + momentum * stride
            deviation_ahead = new_deviation + momentum * (new_deviation - deviation)
            x, deviation = new, new_deviation
        residual, shift = problem.split(deviation, smoothing, shift)
        return Iterate(np.concatenate([x, shift]), residual / smoothing, smoothing), converged
