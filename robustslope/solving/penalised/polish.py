"""The exact minimiser on one pattern, in closed form."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.solving.penalised.face import WELL_POSED, Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.restricted import Point

NEGLIGIBLE = 1e-11  # a margin that moves the fit by less, relative to y, is taken for a tie


class ClosedForm:
    """For every softness s, the minimiser is c = c0 - s d and its dual point is u = r0 / s + A d.

    c0 is least squares on A, r0 its residual, and A'A d the clusters' weights. Nothing is divided
    by a vanishing residual, so the dual point stays exact at interpolation.
    """

    def __init__(self, face: Face, x: Floats) -> None:
        self.face = face
        program, weights = face.program, face.pattern.weights
        self._fit = face.pattern.values(x)
        self._unexplained = program.y - program.times(x)
        self._drift, self._pull = np.zeros(weights.size), np.zeros(program.y.size)
        for refinement in range(2 if face.independence > 1000 * WELL_POSED else 4):
            step = face.regress(self._unexplained)
            self._fit = self._fit + step
            self._unexplained -= face.times(step)
            step = face.solve(weights - face.correlate(self._pull) if refinement else weights)
            self._drift += step
            self._pull += face.times(step)
        if length(self._unexplained) <= program.residual_rounding(face.pattern.expand(self._fit)):
            self._unexplained[:] = 0
        self.softness = program.loss.softness_on_face(length(self._unexplained), length(self._pull))

    def values(self, softness: float) -> Floats:
        return self._fit - softness * self._drift

    def dual(self, softness: float) -> Floats:
        return self._pull + self._unexplained / softness if softness else self._pull

    def unmet_weights(self) -> Floats:
        """Zero, unless the penalty falls along a direction that leaves the fit unchanged."""
        return self.face.pattern.weights - self.face.correlate(self._pull)


def polished(form: ClosedForm, guessed_softness: float) -> Iterator[Point]:
    """The face's minimiser: first with its rounding noise made into exact zeros and ties."""
    face = form.face
    program, pattern = face.program, face.pattern
    softness = form.softness if form.softness < np.inf else guessed_softness
    values, u = form.values(softness), form.dual(softness)
    target = program.y - softness * u
    restart = softness or guessed_softness
    if softness == 0 or face.independence < 1000 * WELL_POSED:
        values = values + face.regress(target - face.times(values))
    larger_norms = np.maximum(face.norms, np.append(face.norms, [0, 0])[pattern.floors])
    noise = np.abs(pattern.margins(values)) * larger_norms <= NEGLIGIBLE * length(program.y)
    if noise.any():
        x = pattern.merge(values, noise)
        merged = Face(program, Pattern.of(x, program.blocks))
        for _ in range(2):
            x = x + merged.pattern.expand(merged.regress(target - program.times(x)))
        yield Point(x, u, restart)
    x = pattern.expand(values)
    yield Point(x, u, restart)
    if softness < guessed_softness / 2:
        # Where the noise is close to rounding, a softer dual point is the more accurate one.
        yield Point(x, form.dual(guessed_softness), restart)
