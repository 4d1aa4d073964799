"""The last resort: merge or split one cluster at a time, as the simplex method would.

Each pivot costs a factorisation, but none depends on the scales or the conditioning of the columns.
"""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import EPS, Floats, Mask, length
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.polish import ClosedForm
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.settings import Settings

MOST_PIVOTS, MOST_SMOOTHINGS = 10_000, 60
REACH = 30.0  # the largest factor by which the smoothing changes at once


class ActiveSet:
    """A primal active-set method for a fixed smoothing, which then moves towards the loss's own."""

    name = "active set"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """The minimiser at each smoothing."""
        x, smoothing = point.x, point.smoothing or problem.smoothing_floor
        reach, direction = REACH, 0.0
        for _ in range(MOST_SMOOTHINGS):
            form, x = self._minimise(problem, x, smoothing)
            yield Iterate(x, u := form.dual(smoothing), smoothing), True
            previous, direction = direction, np.sign(form.smoothing - smoothing)
            reach **= 0.5 if previous * direction < 0 else 1
            moved = min(max(form.smoothing, smoothing / reach), smoothing * reach)
            if moved == smoothing or smoothing * length(u) < EPS * problem.response_size:
                return
            smoothing = moved

    def _minimise(
        self, problem: Subproblem, x: Floats, smoothing: float
    ) -> tuple[ClosedForm, Floats]:
        pattern, seen = Pattern.of(x, problem.blocks), set[int]()
        for _ in range(MOST_PIVOTS):
            form = ClosedForm(Face(problem, pattern), x).refine()
            x, blocked = _advance(form, x, smoothing)
            if self.settings.expired:
                break
            if blocked:
                pattern = Pattern.of(x, problem.blocks)
                continue
            # Rounding can lead back to a face; it is then as good as floating point can tell.
            key = hash(pattern.key)
            if key in seen or (split := _best_split(problem, x, form.dual(smoothing))) is None:
                break
            seen.add(key)
            pattern = split
        return form, x


def _advance(form: ClosedForm, x: Floats, smoothing: float) -> tuple[Floats, bool]:
    """Move towards the face's minimiser, and say whether a cluster met its floor first."""
    pattern = form.face.pattern
    values = pattern.values(x)
    moves = [(form.values(smoothing) - values, 1.0)]
    if (downhill := _null_descent(form, smoothing)) is not None:
        moves.insert(0, (downhill, np.inf))
    margins = np.maximum(pattern.margins(values), 0)
    for direction, reach in moves:
        closing = -pattern.margins(direction)
        ratios = np.divide(margins, closing, out=np.full(len(pattern), np.inf), where=closing > 0)
        if (step := ratios.min(initial=np.inf)) < reach:
            return pattern.merge(values + step * direction, ratios == step), True
    return pattern.expand(form.values(smoothing)), False


def _null_descent(form: ClosedForm, smoothing: float) -> Floats | None:
    """A direction that lowers the penalty and leaves the fit unchanged, if there is one."""
    face = form.face
    if face.independence > 0:
        return None
    unmet = form.unmet_weights()
    rounding = face.pattern.combined(face.problem.correlation_rounding(form.dual(np.inf)))
    excess = (np.abs(unmet) - 4 * rounding) / face.norms
    if excess.max() <= 0:
        return None
    direction = np.zeros(unmet.size)
    direction[excess.argmax()] = -np.sign(unmet[excess.argmax()])
    for _ in range(2):
        direction -= face.regress(face.times(direction))
    sizes = np.abs(direction) * face.norms
    return np.where(sizes > 1e-13 * sizes.max(), direction, 0.0)


def _best_split(problem: Subproblem, x: Floats, u: Floats) -> Pattern | None:
    """The pattern in which the entries that most exceed their weights rise out of their cluster."""
    products, rounding = problem.correlate(u), problem.correlation_rounding(u) / 2
    signs, magnitudes = np.sign(np.where(x != 0, x, products)), np.abs(x)
    squares = np.where(problem.norms > 0, problem.norms, 1.0) ** 2
    # A cluster's products add up to its weights. That fixes the one that rounding blurs most.
    pattern = Pattern.of(x, problem.blocks)
    shares = (pattern.weights - pattern.pool(products)) / pattern.combined(squares**0.5) ** 2
    products = products + pattern.expand(shares) * squares
    best, rising = 0.0, None
    for part, weights, nonnegative in problem.blocks:
        if nonnegative:
            signs[part] = 1
        order = np.lexsort((-signs[part] * products[part], -magnitudes[part])) + part.start
        is_first = np.append(True, np.diff(magnitudes[order]) != 0) | (weights[0] == weights[-1])
        is_last, is_zero = np.append(is_first[1:], True), magnitudes[order] == 0
        excess = _running_sums(signs[order] * products[order] - weights, is_first)
        error = _smaller_side(rounding[order], is_first, is_last, is_zero)
        size = _smaller_side(squares[order], is_first, is_last, is_zero)
        scores = np.where(size > 0, excess - error, 0) / np.sqrt(np.where(size > 0, size, 1))
        if scores[last := scores.argmax()] > best:
            best, rising = scores[last], order[np.flatnonzero(is_first[: last + 1])[-1] : last + 1]
    if rising is None:
        return None
    ranks = 2.0 * np.searchsorted(np.unique(np.append(magnitudes, 0)), magnitudes)
    ranks[rising] += 1
    return Pattern.of(signs * ranks, problem.blocks)


def _smaller_side(terms: Floats, is_first: Mask, is_last: Mask, is_zero: Mask) -> Floats:
    """The sum up to each entry of a cluster or that after it, if less. Zeros can only rise."""
    before, from_here = (
        _running_sums(terms, is_first),
        _running_sums(terms[::-1], is_last[::-1])[::-1],
    )
    after = np.where(is_last, 0, np.append(from_here[1:], 0))
    return np.where(is_zero, before, np.minimum(before, after))


def _running_sums(terms: Floats, is_first: Mask) -> Floats:
    """Cumulative sums that restart at each cluster, by doubling, so that none pollutes another."""
    sums, positions, span = terms.copy(), np.arange(terms.size), 1
    age = positions - np.maximum.accumulate(np.where(is_first, positions, 0))
    while (inside := np.flatnonzero(age >= span)).size:
        sums[inside] += sums[inside - span]
        span *= 2
    return sums
