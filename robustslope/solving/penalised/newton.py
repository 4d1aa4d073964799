"""Long proximal steps, each solved by Newton's method, for where the cheap ones stall.

This is the semismooth Newton augmented Lagrangian method. Its pace does not depend on the
conditioning of the design, and it needs no residual to divide by.
"""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.polish import ClosedForm, next_softness
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.settings import Settings

FIRST_STRIDE, GROWTH, LAST_STRIDE = 30.0, 5.0, 1e8  # in units of a proximal gradient step
MOST_STRIDES, MOST_NEWTON_STEPS = 40, 30


def newton_guesses(program: Restricted, start: Point, settings: Settings) -> Iterator[Point]:
    """Points at which the pattern has come to rest."""
    x, softness, stride = start.x, start.softness, FIRST_STRIDE
    u = (program.y - program.times(x)) / softness
    for _ in range(MOST_STRIDES):
        previous = Pattern.of(x, program.blocks)
        x, u, solved = _proximal_point(program, x, u, softness, stride, settings)
        if settings.expired:
            yield Point(x, u, softness)
            return
        if not solved:
            continue
        pattern = Pattern.of(x, program.blocks)
        changes = abs(len(pattern) - len(previous)) + abs(
            pattern.members.size - previous.members.size
        )
        at_rest = changes <= len(pattern) / 200
        if at_rest:
            yield Point(x, u, softness)
        if program.loss.degree == 1:
            softness = next_softness(
                ClosedForm(Face(program, pattern), x), softness, 10 if at_rest else 3
            )
        stride = min(stride * GROWTH, LAST_STRIDE)


def _proximal_point(
    program: Restricted,
    centre: Floats,
    u: Floats,
    softness: float,
    stride: float,
    settings: Settings,
) -> tuple[Floats, Floats, bool]:
    """Solve s u = y - B x(u), where x(u) is the proximal map of centre + steps * B'u."""
    steps = stride * softness * program.unit_steps
    argument = centre + steps * program.correlate(u)
    x = program.prox(argument, steps)
    for _ in range(MOST_NEWTON_STEPS):
        error = program.y - program.times(x) - softness * u
        progress = length((x - centre) * np.sqrt(softness / steps))
        if length(error) <= 0.3 * progress + program.residual_rounding(x) * stride:
            return x, u, True
        if settings.expired:
            break
        pattern = Pattern.of(x, program.blocks)
        face = Face(program, pattern, ridge=softness * pattern.sizes / steps[pattern.leaders])
        direction = (error - face.times(face.regress(error))) / softness
        push = program.correlate(direction)
        step, x = _line_search(
            program, x, argument, steps, push, error @ direction, softness * (direction @ direction)
        )
        u, argument = u + step * direction, argument + step * steps * push
    return x, u, False


def _line_search(
    program: Restricted,
    x: Floats,
    argument: Floats,
    steps: Floats,
    push: Floats,
    descent: float,
    curvature: float,
) -> tuple[float, Floats]:
    """A step near the root of the dual's slope, which rises from -descent along the direction."""
    low, high, slope_low, slope_high, step = 0.0, 1.0, -descent, np.inf, 1.0
    for _ in range(30):
        trial, taken = program.prox(argument + step * steps * push, steps), step
        slope = step * curvature + float((trial - x) @ push) - descent
        if slope <= 0.1 * descent and (step == 1 or slope >= -0.3 * descent):
            break
        if slope > 0:
            high, slope_high = step, slope
        else:
            low, slope_low = step, slope
        if not slope_low < slope_high:
            break
        share = slope_low / (slope_low - slope_high)
        step = low + (high - low) * min(max(share, 0.2), 0.8)
    return taken, trial
