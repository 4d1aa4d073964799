"""Cheap proximal gradient steps, which guess the signs, ties and order."""

import numpy as np
from scipy.optimize import brentq

from robustslope.arrays import Floats, length
from robustslope.kernels import prox_sorted_l1
from robustslope.problems.losses import Squared
from robustslope.solving.penalised.gram_root import GramRoot
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.settings import Settings


def proximal_steps(
    program: Restricted, start: Point, tol: float, budget: int, floor: float, settings: Settings
) -> tuple[Point, bool]:
    """Accelerated steps on the coefficients, with the shifts minimised out at each one.

    The softness follows the residual but stays above `floor`. Returns the last point, and whether
    its relative step fell below `tol` within `budget` steps.
    """
    size, softness = program.first_shift, max(start.softness, floor)
    tall = program.is_compressible and program.shift_weights is not None
    model = _GramModel(program, tol, settings) if tall else _DiagonalModel(program)
    steps = program.unit_steps[:size]
    x = ahead = start.x[:size]
    fitted = fitted_ahead = program.times(x)
    age, converged = 0, False
    runaway = 100 * (length(program.y) + length(fitted))
    for _ in range(budget):
        if converged or settings.expired:
            break
        residual, _ = _split(program, program.y - fitted_ahead, softness)
        noise = length(residual)
        if not noise <= runaway:
            return start._replace(softness=max(start.softness, floor)), False
        previous, softness = softness, max(program.loss.softness(noise), floor)
        descent = program.correlate(residual)[:size]
        new, new_fitted, progress = model.step(ahead, fitted_ahead, descent, softness)
        gradient = float(descent**2 @ steps) + noise**2 / residual.size
        converged = progress <= tol**2 * gradient and abs(softness - previous) <= tol * softness
        stride, fitted_stride = new - x, new_fitted - fitted
        age = 0 if model.product(new - ahead, stride) < 0 else age + 1
        momentum = age / (age + 3)
        ahead, fitted_ahead = new + momentum * stride, new_fitted + momentum * fitted_stride
        x, fitted = new, new_fitted
    residual, shift = _split(program, program.y - fitted, softness)
    return Point(np.concatenate([x, shift]), residual / softness, softness), converged


class _GramModel:
    """The bound |B d|^2 itself, minimised by steps on a short matrix with the same Gram matrix.

    Tall data with shifts then takes few passes, however correlated its columns are.
    """

    def __init__(self, program: Restricted, tol: float, settings: Settings) -> None:
        self.program, self.root = program, GramRoot.of(program.design)
        self.tol, self.settings = tol / 3, settings

    def product(self, a: Floats, b: Floats) -> float:
        width, times = self.program.width, self.root.design.times
        return float(
            times(a[:width]) @ times(b[:width]) + self.program.y.size * a[width:] @ b[width:]
        )

    def step(
        self, x: Floats, fitted: Floats, descent: Floats, softness: float
    ) -> tuple[Floats, Floats, float]:
        program, root, width = self.program, self.root, self.program.width
        pull = root.response(descent[:width])
        y = root.design.times(x[:width]) + pull
        short = Restricted(root.design, y, program.response_size, Squared(softness), program.lam)
        start = Point(x[:width], pull, softness)
        best, _ = proximal_steps(short, start, self.tol, 50, softness, self.settings)
        new = np.append(best.x, x[width:] + descent[width:] / program.y.size)
        return new, program.times(new), self.product(new - x, new - x)


class _DiagonalModel:
    """A bound |B d|^2 <= curvature * sum(d^2 / steps) + (factor'd)^2 on the moves d that occur.

    Columns that share a common factor would force short steps on every direction. Keeping that
    one direction exact lets the others take long ones.
    """

    def __init__(self, program: Restricted) -> None:
        self.program, self.factor = program, program.common_factor
        self.steps = program.unit_steps[: program.first_shift]
        self.curvature, self._slope, self._net_force = 1.0, 0.0, 0.0

    def product(self, a: Floats, b: Floats) -> float:
        plain = self.curvature * float(a @ (b / self.steps))
        return (
            plain if self.factor is None else plain + float((self.factor @ a) * (self.factor @ b))
        )

    def step(
        self, x: Floats, fitted: Floats, descent: Floats, softness: float
    ) -> tuple[Floats, Floats, float]:
        """The model's minimiser, its fit, and the squared length of the gradient that it used."""
        self.curvature *= 0.95
        for _ in range(50):
            steps = self.steps / self.curvature
            new = self._minimiser(x, x + steps * descent, steps, softness)
            new_fitted = self.program.times(new)
            move, change = new - x, new_fitted - fitted
            bound, actual = self.product(move, move), float(change @ change)
            if actual <= bound or actual <= 1e-28 * (fitted @ fitted) or bound == 0:
                break
            self.curvature *= max(1.5, actual / bound)
        return new, new_fitted, self.curvature * bound

    def _minimiser(self, x: Floats, target: Floats, steps: Floats, softness: float) -> Floats:
        """With a factor, find the force that equals factor'(minimiser - x)."""
        if (factor := self.factor) is None:
            return self.program.prox(target, softness * steps)
        push, new = steps * factor, x

        def imbalance(force: float) -> float:
            """Rises with a slope between 1 and `steepest`. Zero once it is small enough."""
            nonlocal new
            new = self.program.prox(target - force * push, softness * steps)
            move = new - x
            error = force - float(factor @ move)
            return 0.0 if abs(error) <= 0.1 * float(move @ (move / steps)) ** 0.5 else error

        steepest = 1 + float(factor @ push)
        aimed = float(factor @ (target - x)) / steepest
        force, slope = aimed - self._net_force, self._slope or steepest
        error = imbalance(force)
        for _ in range(3):  # secants from the last step's answer are usually enough
            if error == 0 or (moved := force - error / slope) == force:
                break
            previous, error = error, imbalance(moved)
            if error != 0:
                slope = min(max((error - previous) / (moved - force), 1), steepest)
            force = moved
        if error != 0:
            if imbalance(beyond := force - 2 * error) * error <= 0:
                force = brentq(imbalance, force, beyond, xtol=1e-300, disp=False)
            imbalance(force)
        self._slope, self._net_force = slope, aimed - force
        return new


def _split(program: Restricted, deviation: Floats, softness: float) -> tuple[Floats, Floats]:
    """The best division of y - X b into a residual and shifts."""
    if program.shift_weights is None:
        return deviation, np.empty(0)
    shift = prox_sorted_l1(deviation, softness * program.shift_weights)
    return deviation - shift, shift
