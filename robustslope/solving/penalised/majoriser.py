"""The quadratic bound that a proximal gradient step minimises."""

from scipy.optimize import brentq

from robustslope.arrays import Floats, length
from robustslope.solving.penalised.subproblem import Subproblem

DOMINANT = 4  # times the largest eigenvalue of independent columns


class Majoriser:
    """|C d|^2 <= curvature * sum(d^2 / steps) + (factor'd)^2, on the moves d that occur.

    Columns that share a common factor would force short steps on every direction. Keeping that
    one direction exact lets the others take long ones.
    """

    def __init__(self, problem: Subproblem, seek_factor: bool) -> None:
        self.problem, self.steps = problem, problem.unit_steps[: problem.width]
        self.factor, self.curvature = self._common_factor() if seek_factor else None, 1.0
        self._negligible = 1e-28 * float(problem.y @ problem.y)
        self._slope, self._offset = 0.0, 0.0  # of the last search for the multiplier

    def step(
        self, x: Floats, deviation: Floats, gradient: Floats, smoothing: float
    ) -> tuple[Floats, Floats, Floats]:
        """The bound's minimiser, its deviation from y, and the bound's matrix times the move."""
        self.curvature *= 0.95
        for _ in range(50):
            new = self._minimiser(x, gradient, smoothing)
            new_deviation = self.problem.y - self.problem.columns.times(new)
            move, change = new - x, new_deviation - deviation
            scaled = move * (self.curvature / self.steps)
            if self.factor is not None:
                scaled += (self.factor @ move) * self.factor
            bound, actual = float(move @ scaled), float(change @ change)
            if actual <= bound + self._negligible or bound == 0:
                break
            self.curvature *= max(1.5, actual / bound)
        return new, new_deviation, scaled

    def _common_factor(self) -> Floats | None:
        """C'q for the leading left singular vector q, if it stands far above the rest."""
        columns, q = self.problem.columns, self.problem.y
        for _ in range(2):
            q = columns.times(self.steps * columns.correlate(q))
            q /= length(q) or 1.0
        factor, independent = columns.correlate(q), (1 + (len(columns) / q.size) ** 0.5) ** 2
        return factor if factor**2 @ self.steps >= DOMINANT * independent else None

    def _minimiser(self, x: Floats, gradient: Floats, smoothing: float) -> Floats:
        """With a factor, find the multiplier that equals factor'(minimiser - x)."""
        steps, step = self.steps / self.curvature, smoothing / self.curvature
        target, prox = x + steps * gradient, self.problem.prox
        if (factor := self.factor) is None:
            return prox(target, step, x)
        axis, new = steps * factor, x

        def error_at(multiplier: float) -> float:
            """Rises with a slope between 1 and `steepest`. Zero once it is small enough."""
            nonlocal new
            new = prox(target - multiplier * axis, step, new)
            move = new - x
            error = multiplier - float(factor @ move)
            return 0.0 if abs(error) <= 0.1 * float(move @ (move / steps)) ** 0.5 else error

        steepest = 1 + float(factor @ axis)
        unpenalised = float(gradient @ axis) / steepest
        multiplier, slope = unpenalised - self._offset, self._slope or steepest
        error = error_at(multiplier)
        for _ in range(3):  # secants from the last step's answer are usually enough
            if error == 0 or (moved := multiplier - error / slope) == multiplier:
                break
            previous, error = error, error_at(moved)
            if error != 0:
                slope = min(max((error - previous) / (moved - multiplier), 1), steepest)
            multiplier = moved
        if error != 0:
            if error_at(beyond := multiplier - 2 * error) * error <= 0:
                multiplier = brentq(error_at, multiplier, beyond, xtol=1e-300, disp=False)
            error_at(multiplier)
        self._slope, self._offset = slope, unpenalised - multiplier
        return new
