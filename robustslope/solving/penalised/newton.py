"""The proximal method of multipliers, with semismooth Newton steps on each of its subproblems.

Each outer step finds the saddle point of the Lagrangian plus proximal terms. Those keep every
Newton system definite, so the method needs no residual to divide by and no unique solution, and
its pace depends little on the conditioning of the columns. Either side of the saddle point can be
eliminated by proximal maps, which leaves a convex, once differentiable function of the other.
"""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from robustslope.arrays import Floats, length
from robustslope.solving.line_search import line_search
from robustslope.solving.penalised.dual_side import DualSide
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.primal_side import PrimalSide
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.settings import Settings

FIRST_STRIDE, LAST_STRIDE = 3.0, 1e6  # the geometric mean of the primal and the dual step
HEAD_START = 20.0  # where a residual remains, its curvature allows so much longer a first stride
BALANCE = 0.15  # the root of those two steps' ratio, relative to |y| / |u|
IMBALANCE = 3.0  # the factor by which the two sides' moves may differ before that ratio follows
GROWTH, LEAST_GROWTH = 4.0, 1.05  # of the stride, after one and after many Newton steps
MOST_STEPS = 50
MOST_STRIDES, PATIENCE = 300, 6  # outer steps: in all, and those that fail or have the last stride


class Side(Protocol):
    """The function that one outer step minimises. A state is a point with its proximal maps."""

    start: Any

    def gradient(self, state: Any) -> tuple[Floats, bool]:
        """The gradient, and whether it is small beside the outer step."""

    def direction(self, state: Any, gradient: Floats, damping: float) -> Floats:
        """The Newton direction, with the proximal term's curvature raised `damping` times."""

    def along(self, state: Any, direction: Floats) -> Callable[[float], tuple[Any, float]]:
        """From a step size to the state there, and to how much the slope has risen."""

    def iterate(self, state: Any) -> Iterate:
        """The primal and the dual point of a state."""


class ProximalNewton:
    """Keeps its step sizes when the working set changes."""

    name = "semismooth Newton"

    def __init__(self, settings: Settings) -> None:
        self.settings, self.stride, self.balance = settings, FIRST_STRIDE, 0.0
        self.strides_left, self.patience, self.has_residual = MOST_STRIDES, PATIENCE, False

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """Each outer step, and whether its pattern has come to rest."""
        if not self.balance:
            natural = BALANCE * problem.response_size / (length(point.u) or problem.dual_size)
            self.has_residual = _has_residual(problem, point)
            self.balance = point.smoothing if self.has_residual else max(natural, point.smoothing)
            if self.has_residual and self._side(problem) is DualSide:
                self.stride *= HEAD_START
        elif self.has_residual:  # new columns can move such a point far
            self.stride = min(self.stride, HEAD_START * FIRST_STRIDE)
        side, pattern, move = self._side(problem), None, 0.0
        while self.strides_left and self.patience and not self.settings.expired:
            steps = self.stride * self.balance, self.stride / self.balance
            reached, effort = _minimise(side(problem, point, *steps), self.settings)
            self.strides_left -= 1
            if effort == MOST_STEPS:
                self.stride, self.patience = self.stride / GROWTH, self.patience - 1
                point = reached
                continue
            last_move, move = move, length((reached.x - point.x) / problem.unit_steps**0.5)
            self._rebalance(move, length(reached.u - point.u))
            point, previous, pattern = reached, pattern, Pattern.of(reached.x, problem.blocks)
            is_last = self.stride == LAST_STRIDE
            self.patience -= is_last
            growth = max(GROWTH / max(effort, 1) ** 0.8, LEAST_GROWTH)
            self.stride = min(self.stride * growth, LAST_STRIDE)
            at_rest = effort <= 2 or (previous is not None and pattern.resembles(previous))
            yield point, is_last or (at_rest and move <= last_move and len(pattern) <= point.u.size)

    def _side(self, problem: Subproblem) -> type[PrimalSide | DualSide]:
        """Many shifts that tie, or take up the residual, cost the primal side far fewer steps."""
        if problem.diagonal is None or 2 * problem.width > problem.y.size:
            return DualSide
        return PrimalSide if problem.blocks[-1].is_sorted or not self.has_residual else DualSide

    def _rebalance(self, primal: float, dual: float) -> None:
        """Lengthen the step of the side that has further to go."""
        if primal and dual:
            ratio = min(max(primal / dual / self.balance, 1e-2), 1e2)
            self.balance *= (ratio / min(max(ratio, 1 / IMBALANCE), IMBALANCE)) ** 0.5


def _has_residual(problem: Subproblem, point: Iterate) -> bool:
    """Whether gradient steps found the loss's own smoothing, and not near their usual floor."""
    smoothing, floor = point.smoothing, problem.smoothing_floor
    is_own = problem.loss.smoothing(smoothing * length(point.u)) > 0.9 * smoothing
    return is_own and not floor <= smoothing <= 10 * floor


def _minimise(side: Side, settings: Settings) -> tuple[Iterate, int]:
    """Damped Newton steps, and how many were taken."""
    state, damping, effort = side.start, 0.0, 0
    while effort < MOST_STEPS and not settings.expired:
        gradient, is_small = side.gradient(state)
        if effort and is_small:
            break
        direction = side.direction(state, gradient, damping)
        descent = -float(gradient @ direction)
        size, state = line_search(side.along(state, direction), descent, most_share=0.8)
        damping = damping / 5 if size == 1 else damping if size > 0.3 else 3 * damping + 1
        effort += 1
    return side.iterate(state), effort
