"""The exact minimiser on one pattern, in closed form, and the way to the right pattern nearby."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.certificates.penalised import CONDITIONS
from robustslope.solving.penalised.face import WELL_POSED, Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.settings import Settings

NEGLIGIBLE = (1e-11, 1e-13, 1e-15)  # margins that move the fit by less, relative to y, may be ties
NEARLY_OPTIMAL = 1000  # times the error that optimality allows
UNRESOLVED = 1e-12  # a step, relative to y, that may show only once large terms are taken out
CANCELLATION = 100  # the size of the terms of the fit, relative to y
MOST_PATTERNS = 12


class ClosedForm:
    """For every smoothing s, the minimiser is c = c0 - s d and its dual point is u = r0 / s + A d.

    c0 is least squares on A, r0 its residual, and A'A d the clusters' weights. Nothing is divided
    by a vanishing residual, so the dual point stays exact at interpolation.
    """

    def __init__(self, face: Face, x: Floats) -> None:
        self.face, problem = face, face.problem
        self._fit = face.pattern.values(x)
        self._residual = problem.y - face.times(self._fit)
        self._drift, self._subgradient = np.zeros(self._fit.size), np.zeros(problem.y.size)
        self._correct(face.pattern.weights)

    def refine(self) -> "ClosedForm":
        """Iterative refinement, for the digits that the normal equations lose."""
        for _ in range(1 if self.face.independence > 1000 * WELL_POSED else 3):
            self._correct(self.unmet_weights())
        return self

    def _correct(self, unmet: Floats) -> None:
        face, problem = self.face, self.face.problem
        step = face.regress(self._residual)
        self._fit = self._fit + step
        self._residual -= face.times(step)
        step = face.solve(unmet)
        self._drift += step
        self._subgradient += face.times(step)
        if length(self._residual) <= problem.residual_rounding(face.pattern.expand(self._fit)):
            self._residual[:] = 0
        lengths = length(self._residual), length(self._subgradient)
        self.smoothing = problem.loss.smoothing_on_face(*lengths)

    def values(self, smoothing: float) -> Floats:
        return self._fit - smoothing * self._drift

    def dual(self, smoothing: float) -> Floats:
        return self._subgradient + self._residual / smoothing if smoothing else self._subgradient

    def nearest_dual(self, u: Floats) -> Floats:
        """The point nearest to u that meets the clusters' weights.

        At a zero residual with fewer clusters than rows, the pattern leaves the dual point open.
        """
        for _ in range(2):
            u = u + self.face.times(
                self.face.solve(self.face.pattern.weights - self.face.correlate(u))
            )
        return u

    def settled(self, point: Iterate) -> Iterate:
        """Iterative refinement of a point with a residual, for when c0 and s d all but cancel."""
        face, problem, (x, u, smoothing) = self.face, self.face.problem, point
        radius, drift = problem.loss.dual_radius, face.pattern.expand(self._drift)
        for _ in range(3):
            mismatch = problem.y - problem.times(x) - smoothing * u
            step = face.solve(
                face.correlate(mismatch + smoothing * u) - smoothing * face.pattern.weights
            )
            x, u = x + face.pattern.expand(step), u + (mismatch - face.times(step)) / smoothing
            u = self.nearest_dual(u)
            if radius < np.inf:  # a Newton step in 1 / s, to give u that length
                change = float((radius**2 - u @ u) / (2 * u @ self._residual))
                u, previous = u + change * self._residual, smoothing
                smoothing = 1 / (1 / smoothing + change)
                x = x - (smoothing - previous) * drift
        return Iterate(x, u, float(smoothing))

    def unmet_weights(self) -> Floats:
        """Zero, unless the penalty falls along a direction that leaves the fit unchanged."""
        return self.face.pattern.weights - self.face.correlate(self._subgradient)

    def point(self, guess: Iterate) -> Iterate:
        """The minimiser for the loss itself. Where there is none, that for a larger smoothing."""
        smoothing = self.smoothing
        if smoothing == np.inf:
            smoothing = 2 * max(guess.smoothing, self.face.problem.smoothing_floor)
        u = self.dual(smoothing)
        if smoothing == 0 and len(self.face.pattern) < u.size:
            nearest = self.nearest_dual(guess.u)
            u = nearest if length(nearest) <= self.face.problem.loss.dual_radius else u
        return Iterate(self.face.pattern.expand(self.values(smoothing)), u, smoothing)


def polish(problem: Subproblem, guess: Iterate, settings: Settings) -> Iterator[Iterate]:
    """Points that seem optimal, if the guess is close enough to lead to one.

    This is the primal-dual active-set method: solve on a pattern, and read the next one off a
    proximal gradient step, for as long as those steps shorten.
    """
    x, shortest = guess.x, np.inf
    for _ in range(MOST_PATTERNS):
        if settings.expired:
            return
        form = ClosedForm(Face(problem, Pattern.of(x, problem.blocks)), x)
        x, size, error = problem.natural_step(point := form.point(guess))
        if error > 1 and (size < 1e-7 * length(point.u) or form.face.independence < 1e-3):
            x, size, error = problem.natural_step(point := form.refine().point(guess))
        is_unresolved = 0 < point.smoothing * size <= UNRESOLVED * length(problem.y)
        if (error <= NEARLY_OPTIMAL or is_unresolved) and form.smoothing < np.inf:
            # Where terms cancel, a gradient step is lost in their rounding and shows nothing.
            cancels = length(point.x * problem.norms) > CANCELLATION * length(problem.y)
            for exact in _exact_points(form, point, guess):
                if not cancels or problem.violation(exact) <= CONDITIONS:
                    yield exact
        if error <= 1 or not size < 0.8 * shortest:
            return
        shortest = size


def _exact_points(form: ClosedForm, point: Iterate, guess: Iterate) -> Iterator[Iterate]:
    """The face's minimiser in ever more careful versions, without ties or zeros left as noise."""
    face, pattern = form.face, form.face.pattern
    yield _tidied(face, point)
    x, u, smoothing = form.refine().point(guess)
    x = x + pattern.expand(face.regress(face.problem.y - smoothing * u - face.problem.times(x)))
    yield (tidied := _tidied(face, Iterate(x, u, smoothing)))
    if tidied.x is not x:
        yield Iterate(x, u, smoothing)
    if smoothing >= face.problem.smoothing_floor:
        yield form.settled(Iterate(x, u, smoothing))
    else:
        # Where the residual is close to rounding, its direction is not the best dual point.
        for dual in (form.nearest_dual(guess.u), form.dual(np.inf)):
            yield tidied._replace(u=dual)


def _tidied(face: Face, point: Iterate) -> Iterate:
    """With margins of the size of rounding noise made into exact zeros and ties."""
    problem, pattern = face.problem, face.pattern
    values = pattern.values(point.x)
    larger_norms = np.maximum(face.norms, np.concatenate([face.norms, [0, 0]])[pattern.floors])
    margins = np.abs(pattern.margins(values)) * larger_norms / (length(problem.y) or 1.0)
    for negligible in NEGLIGIBLE:
        if not (noise := margins <= negligible).any():
            break
        x, target = pattern.merge(values, noise), problem.y - point.smoothing * point.u
        merged = Face(problem, Pattern.of(x, problem.blocks))
        for _ in range(2):
            x = x + merged.pattern.expand(merged.regress(target - problem.times(x)))
        if length(target - problem.times(x)) <= 2 * problem.residual_rounding(x):
            return point._replace(x=x)
    return point
