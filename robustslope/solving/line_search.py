"""The line search of the engines' Newton methods."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

State = TypeVar("State")


def line_search(
    along: Callable[[float], tuple[State, float]], descent: float, most_share: float
) -> tuple[float, State]:
    """A step near the root of a slope that rises from -descent, by regula falsi, and its state.

    Args:
        along: From a step to the state there, and to how far the slope has risen.
        descent: Minus the slope at the start.
        most_share: How far into the bracket a trial may lie.
    """
    low, high, slope_low, slope_high, step = 0.0, 1.0, -descent, np.inf, 1.0
    for _ in range(30):
        state, rise = along(taken := step)
        slope = rise - descent
        if slope <= 0.1 * descent and (step == 1 or slope >= -0.3 * descent):
            break
        if slope > 0:
            high, slope_high = step, slope
        else:
            low, slope_low = step, slope
        if not slope_low < slope_high < np.inf:
            break
        share = slope_low / (slope_low - slope_high)
        step = low + (high - low) * min(max(share, 0.1), most_share)
    return taken, state
