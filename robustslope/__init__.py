"""Certified reference solutions of robust sparse regression problems."""

from robustslope.errors import InfeasibleError, NotCertifiedError, TimeLimitError
from robustslope.solving.solution import Solution
from robustslope.solving.solve import solve, vanishing_level

__all__ = [
    "InfeasibleError",
    "NotCertifiedError",
    "Solution",
    "TimeLimitError",
    "solve",
    "vanishing_level",
]
