"""A path that is solved only as far as its reader goes."""

from collections.abc import Iterator

from robustslope.arrays import Floats
from robustslope.solving.solution import P, Solution
from robustslope.solving.solve import solve


def descent(problem: P, levels: Floats, over: str) -> Iterator[Solution[P]]:
    """Certified solutions at each level in turn. The low levels, which cost most, come last."""
    for level in levels:
        yield solve(problem.at_level(level, over))
