"""Long proximal steps, each solved by Newton's method, for where the cheap ones stall.

This is the semismooth Newton augmented Lagrangian method. Its pace does not depend on the
conditioning of the design, and it needs no residual to divide by.
"""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.problems.losses import Squared
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.polish import ClosedForm
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.penalised.softness import SoftnessSearch
from robustslope.solving.settings import Settings

FIRST_STRIDE, GROWTH, LAST_STRIDE = 30.0, 6.0, 1e8  # in units of a proximal gradient step
MOST_STRIDES, STEADY_STEPS, MOST_NEWTON_STEPS = 300, 20, 40
SOFTENING_STRIDE = 500  # shorter strides are too far from the optimum to judge the softness
PATIENCE = 4  # strides that may fail or stand still
SMALLEST_RESIDUAL = 1e-8  # relative to y; below it the Newton steps are mostly rounding


def newton_guesses(program: Restricted, start: Point, settings: Settings) -> Iterator[Point]:
    """Points at which the pattern has come to rest, and then the last point reached."""
    point = start._replace(u=(program.y - program.times(start.x)) / start.softness)
    search, stride = SoftnessSearch(start.softness, reach=5), FIRST_STRIDE * start.softness
    pattern, patience = Pattern.of(point.x, program.blocks), PATIENCE
    for _ in range(MOST_STRIDES):
        if settings.expired or patience <= 0:
            break
        stride = min(stride, LAST_STRIDE * search.value)
        reached, effort = _stride(program, point._replace(softness=search.value), stride, settings)
        if effort == MOST_NEWTON_STEPS:
            point, stride = point._replace(u=reached.u), stride / GROWTH
            patience -= stride < search.value
            continue
        point, previous, pattern = reached, pattern, Pattern.of(reached.x, program.blocks)
        longest = stride == LAST_STRIDE * search.value
        crowded = len(pattern) > point.u.size and not longest
        if not crowded and pattern.resembles(previous):
            yield point
        vanished = search.value * length(point.u) < SMALLEST_RESIDUAL * program.response_size
        if not crowded and not vanished and stride > SOFTENING_STRIDE * search.value:
            search.step_towards(_wanted_softness(program, pattern, point))
        patience -= longest and search.value > point.softness / 2
        stride *= GROWTH ** (1 - effort / STEADY_STEPS)
    yield point


def _wanted_softness(program: Restricted, pattern: Pattern, point: Point) -> float:
    """What the face asks for, unless the dual point says that is the wrong way."""
    if isinstance(program.loss, Squared):
        return program.loss.n
    by_face = ClosedForm(Face(program, pattern), point.x).softness
    by_dual = program.loss.softness(point.softness * length(point.u))
    return by_face if (by_face > point.softness) == (by_dual > point.softness) else by_dual


def _stride(
    program: Restricted, start: Point, stride: float, settings: Settings
) -> tuple[Point, int]:
    """Solve s u = y - B x(u), where x(u) is the proximal map of start.x + steps * B'u.

    Also returns the number of Newton steps.
    """
    centre, u, softness = start
    steps = stride * program.unit_steps
    argument = centre + steps * program.correlate(u)
    x, damping = program.prox(argument, steps), stride / FIRST_STRIDE
    for effort in range(MOST_NEWTON_STEPS):
        error = program.y - program.times(x) - softness * u
        progress = length((x - centre) * np.sqrt(softness / steps))
        if length(error) <= 1.5 * progress + program.residual_rounding(argument):
            return Point(x, u, softness), effort
        if settings.expired:
            break
        pattern, damping = Pattern.of(x, program.blocks), max(damping, softness)
        face = Face(program, pattern, ridge=damping * pattern.sizes / steps[pattern.leaders])
        direction = (error - face.times(face.regress(error))) / damping
        push = program.correlate(direction)
        descent, curvature = float(error @ direction), softness * length(direction) ** 2
        step, x = _line_search(program, x, argument, steps, push, descent, curvature)
        u, argument = u + step * direction, argument + step * steps * push
        damping *= 0.2 if step == 1 else 1 if step > 0.3 else 3
    return Point(x, u, softness), MOST_NEWTON_STEPS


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
