"""Accelerated proximal gradient steps (FISTA): cheap, and enough for well-conditioned problems."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import length
from robustslope.solving.penalised.face import factorisation_cost, step_cost
from robustslope.solving.penalised.majoriser import Majoriser
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.settings import Settings

ROUGH, FINE, FINEST = 1e-2, 1e-4, 1e-7  # steps, relative to the gradient
ROUGH_STEPS = 15.0
SMALL = 100_000  # entries of the working set, and a tenth of those of X
LOWERING, LOWEST_SHARE = 100.0, 1e-9  # of the floor, while the solution on it stays sparse
FACES = 12  # the steps may cost as much as so many factorisations; then Newton's method is better
MANY_RANKED = 400  # so many entries in order have near ties that a coarse guess would miss
DEAR_FACE = 10  # steps. Cheaper factorisations may as well correct that miss


class ProximalGradient:
    """Steps on the coefficients, with the shifts minimised out at each one."""

    name = "proximal gradient"

    def __init__(self, settings: Settings, pass_cost: float) -> None:
        """The dearer a pass over all the columns is, the better a rough point should be."""
        self.settings, self.pass_cost, self.rough_steps = settings, pass_cost, ROUGH_STEPS
        self.floor_share = 1.0

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """A rough point, and then finer ones for as long as the steps converge."""
        if point.smoothing == 0 and not problem.is_sparse(point.x):
            return  # an optimum that interpolates is a better start than these steps would leave
        # On small data a factorisation costs so few steps that slow ones are not worth taking.
        is_small = max(problem.loss.n * problem.width, self.pass_cost / 10) < SMALL
        bound, cost = Majoriser(problem, seek_factor=not is_small), step_cost(problem)
        budget = min(max(self.pass_cost / cost, self.rough_steps), 20 * ROUGH_STEPS)
        point, converged = self._descend(bound, point, ROUGH, budget)
        self.rough_steps *= 1 if converged else 1.3
        yield point, False
        steps_per_face = factorisation_cost(problem, point.x) / cost
        if not converged and is_small:
            return
        tol = FINE
        while True:
            is_dear = steps_per_face > DEAR_FACE and problem.ranked(point.x) > MANY_RANKED
            if is_dear and not self._is_at_floor(problem, point):
                tol = FINEST
            point, converged = self._descend(bound, point, tol, FACES * steps_per_face)
            # The floor changes the problem. Only a sparse pattern may survive that.
            is_at_floor = self._is_at_floor(problem, point)
            is_promising = problem.is_sparse(point.x) if is_at_floor else converged
            yield point, is_promising
            if not (converged and is_promising):
                return
            if is_at_floor and self.floor_share > LOWEST_SHARE:
                self.floor_share /= LOWERING
            elif is_at_floor or tol == FINEST:
                return
            else:
                tol = FINEST

    def _is_at_floor(self, problem: Subproblem, point: Iterate) -> bool:
        return point.smoothing == self.floor_share * problem.smoothing_floor

    def _descend(
        self, bound: Majoriser, start: Iterate, tol: float, budget: float
    ) -> tuple[Iterate, bool]:
        """The last point, and whether its step fell below `tol` within `budget` steps.

        The smoothing follows the residual, but stays above its floor.
        """
        problem, floor = bound.problem, self.floor_share * bound.problem.smoothing_floor
        x, shift = start.x[: problem.width], start.x[problem.width :]
        deviation, smoothing = problem.y - problem.columns.times(x), max(start.smoothing, floor)
        ahead, deviation_ahead, age, converged = x, deviation, 0, False
        for _ in range(int(budget)):
            if converged or self.settings.expired:
                break
            residual, shift = problem.split(deviation_ahead, smoothing, shift, exact=False)
            noise, gradient = length(residual), problem.columns.correlate(residual)
            previous, smoothing = smoothing, max(problem.loss.smoothing(noise), floor)
            new, new_deviation, scaled = bound.step(ahead, deviation_ahead, gradient, smoothing)
            size = float(gradient**2 @ bound.steps) + noise**2 / residual.size
            is_steady = abs(smoothing - previous) <= tol * smoothing
            progress = bound.curvature * float(scaled @ (new - ahead))
            converged = is_steady and progress <= tol**2 * size
            stride = new - x
            age = 0 if scaled @ stride < 0 else age + 1
            momentum = age / (age + 3)
            ahead = new + momentum * stride
            deviation_ahead = new_deviation + momentum * (new_deviation - deviation)
            x, deviation = new, new_deviation
        residual, shift = problem.split(deviation, smoothing, shift)
        return Iterate(np.concatenate([x, shift]), residual / smoothing, smoothing), converged
