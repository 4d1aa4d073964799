"""The last resort: merge or split one cluster at a time, as the simplex method would.

Each pivot costs a factorisation, but none depends on the scales of the columns.
"""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import EPS, Floats, length
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.polish import ClosedForm
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.penalised.softness import SoftnessSearch
from robustslope.solving.settings import Settings

MOST_SOFTNESS_CHANGES = 60


def pivoted_forms(
    program: Restricted, start: Point, budget: int, settings: Settings
) -> Iterator[tuple[ClosedForm, float]]:
    """Faces that are optimal at a softness, as that moves towards the loss's own."""
    x, search = start.x, SoftnessSearch(start.softness, reach=30)
    pattern, changes = Pattern.of(x, program.blocks), 0
    seen: set[int] = set()
    for _ in range(budget):
        if settings.expired:
            return
        form, softness = ClosedForm(Face(program, pattern), x), search.value
        x, blocked = _advance(form, x, softness)
        if blocked:
            pattern = Pattern.of(x, program.blocks)
            continue
        # Rounding can lead back to a face; it is then as good as floating point can tell.
        u = form.dual(softness)
        split = None if hash(pattern.key) in seen else _best_split(program, x, u)
        seen.add(hash(pattern.key))
        if split is not None:
            pattern = split
            continue
        yield form, softness
        search.step_towards(form.softness)
        changes += 1
        seen.clear()
        vanished = softness * length(u) < EPS * program.response_size
        if search.value == softness or vanished or changes == MOST_SOFTNESS_CHANGES:
            return


def _advance(form: ClosedForm, x: Floats, softness: float) -> tuple[Floats, bool]:
    """Move towards the face's minimiser, and say whether a cluster met its floor first."""
    pattern = form.face.pattern
    values = pattern.values(x)
    moves = [(form.values(softness) - values, 1.0)]
    if (downhill := _null_descent(form, softness)) is not None:
        moves.insert(0, (downhill, np.inf))
    margins = np.maximum(pattern.margins(values), 0)
    for direction, reach in moves:
        closing = -pattern.margins(direction)
        ratios = np.divide(margins, closing, out=np.full(len(pattern), np.inf), where=closing > 0)
        if (step := ratios.min(initial=np.inf)) < reach:
            return pattern.merge(values + step * direction, ratios == step), True
    return pattern.expand(form.values(softness)), False


def _null_descent(form: ClosedForm, softness: float) -> Floats | None:
    """A direction that lowers the penalty and leaves the fit unchanged, if there is one."""
    face = form.face
    if face.independence > 0:
        return None
    unmet = form.unmet_weights()
    rounding = face.pattern.combined(face.program.correlation_rounding(form.dual(np.inf)))
    excess = (np.abs(unmet) - 4 * rounding) / face.norms
    if excess.max() <= 0:
        return None
    direction = np.zeros(unmet.size)
    direction[excess.argmax()] = -np.sign(unmet[excess.argmax()])
    for _ in range(2):
        direction -= face.regress(face.times(direction))
    sizes = np.abs(direction) * face.norms
    return np.where(sizes > 1e-13 * sizes.max(), direction, 0.0)


def _best_split(program: Restricted, x: Floats, u: Floats) -> Pattern | None:
    """The pattern in which the entries that the dual pulls hardest rise out of their cluster."""
    products, rounding = program.correlate(u), program.correlation_rounding(u) / 2
    signs = np.where(x != 0, np.sign(x), np.sign(products))
    pulls, magnitudes = signs * products, np.abs(x)
    squares = np.where(program.norms > 0, program.norms, 1.0) ** 2
    best, rising = 0.0, None
    for part, weights in program.blocks:
        order = np.lexsort((-pulls[part], -magnitudes[part])) + part.start
        is_first = np.append(True, np.diff(magnitudes[order]) != 0) | (weights[0] == weights[-1])
        first = np.maximum.accumulate(np.where(is_first, np.arange(order.size), 0))
        excess = _running_sums(pulls[order] - weights - rounding[order], first)
        scores = excess / np.sqrt(np.maximum(_running_sums(squares[order], first), squares[order]))
        scores[np.append(is_first[1:], True) & (magnitudes[order] > 0)] = 0  # a whole cluster
        if scores[last := scores.argmax()] > best:
            best, rising = scores[last], order[first[last] : last + 1]
    if rising is None:
        return None
    ranks = 2.0 * np.searchsorted(np.unique(np.append(magnitudes, 0)), magnitudes)
    ranks[rising] += 1
    return Pattern.of(signs * ranks, program.blocks)


def _running_sums(terms: Floats, first: np.ndarray) -> Floats:
    """Cumulative sums that restart at each cluster, by doubling, so that none pollutes another."""
    sums, age, span = terms.copy(), np.arange(terms.size) - first, 1
    while (inside := np.flatnonzero(age >= span)).size:
        sums[inside] += sums[inside - span]
        span *= 2
    return sums
