"""What a penalised engine is asked, and what it answers."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.settings import Settings


class Proposal(NamedTuple):
    """A point that may be optimal. Its intercept is the best one for `coef` and `shift`.

    Attributes:
        coef: One entry per column, with exact zeros and ties.
        shift: One entry per row in the units of y, or None where the problem has no shifts.
        dual: The multiplier of the residual's equation: w r / n under the squared loss.
        solver: What computed the point.
        certificate: Only on a domain other than the reals and the orthant: that of the conic data.
    """

    coef: Floats
    shift: Floats | None
    dual: Floats
    solver: str
    certificate: Any = None

    @property
    def point(self) -> tuple[Floats, Floats]:
        """The coefficients and the shifts, which are zeros if the problem has none."""
        return self.coef, np.zeros(self.dual.size) if self.shift is None else self.shift


class Engine(Protocol):
    """Proposes points. An instance sees one data set at changing levels, so it may start warm."""

    method: str

    def proposals(self, problem: PenalisedProblem, settings: Settings) -> Iterator[Proposal]:
        """Ever more patient attempts, until the reader stops. Yields once even out of time."""
