"""Estimate the optimal basis of a large dense program: minimise cost'x, block x >= floor, x >= 0.

The simplex method needs thousands of pivots on such a block, each limited by memory. Mehrotra's
predictor-corrector method needs about ten matrix products, and leaves it only the last few.
"""

import numpy as np
from scipy.linalg import blas, lapack

from robustslope.arrays import Floats
from robustslope.solving.generation.linear import Iterate, Submatrix
from robustslope.solving.settings import Settings
from robustslope.solving.threads import one_blas_thread

MOST_STEPS = 40
TO_BOUNDARY = 0.995


@one_blas_thread()
@np.errstate(all="ignore")  # the iterates of an infeasible program leave the range of floats
def interior_point(
    block: Floats, floor: Floats, cost: Floats, accuracy: float, settings: Settings
) -> Iterate | None:
    """A point with this relative gap, and the basis that it suggests. None on failure."""
    (m, k), unit = block.shape, np.abs(block).max() or 1.0
    block, floor = block / unit, floor / unit
    # Each variable faces its complement: (x, slack) and (reduced cost, u).
    primal, dual = np.full(k + m, max(floor.max(), 0) / 10 or 1.0), np.full(k + m, np.median(cost))
    residual_left = 1.0
    for _ in range(MOST_STEPS):
        x, u = primal[:k], dual[k:]
        if residual_left < accuracy and primal @ dual < accuracy * (cost @ x):
            return Iterate(x, u / unit, _suggested_basis(primal / dual, k))
        if settings.expired or not primal @ dual < 1e30:
            break
        if (steps := _step(block, floor, cost, primal, dual)) is None:
            break
        lengths = [min(1, TO_BOUNDARY * room) for room in map(_room, (primal, dual), steps)]
        primal, dual = primal + lengths[0] * steps[0], dual + lengths[1] * steps[1]
        residual_left *= 1 - min(lengths)
    return None


def _step(
    block: Floats, floor: Floats, cost: Floats, primal: Floats, dual: Floats
) -> tuple[Floats, Floats] | None:
    """The corrected Newton direction, from one factorisation of the normal equations."""
    m, k = block.shape
    ratio = primal / dual
    normal = blas.dsyrk(1.0, (block * np.sqrt(ratio[:k])).T, trans=1, lower=1)
    normal[np.arange(m), np.arange(m)] += ratio[k:]
    root, failed = lapack.dpotrf(normal, lower=1, overwrite_a=1, clean=0)
    if failed:
        return None
    shortfall = floor + primal[k:] - block @ primal[:k]
    surplus = cost - dual[:k] - dual[k:] @ block

    def towards(products: Floats) -> tuple[Floats, Floats]:
        free = products / dual - primal
        right = shortfall + free[k:] - block @ (free[:k] - ratio[:k] * surplus)
        u = lapack.dpotrs(root, right, lower=1)[0]
        dual_step = np.concatenate([surplus - u @ block, u])
        return free - ratio * dual_step, dual_step

    primal_step, dual_step = towards(np.zeros(k + m))
    reached = (primal + min(1, _room(primal, primal_step)) * primal_step) @ (
        dual + min(1, _room(dual, dual_step)) * dual_step
    )
    gap = primal @ dual
    return towards((reached / gap) ** 3 * gap / (k + m) - primal_step * dual_step)


def _room(values: Floats, step: Floats) -> float:
    """The longest step that keeps the values non-negative."""
    return 1 / max(float((-step / values).max()), 1e-30)


def _suggested_basis(ratio: Floats, k: int) -> Submatrix:
    """As many variables and slacks as there are rows: those largest beside their complements."""
    basic = np.zeros(ratio.size, dtype=bool)
    basic[np.argsort(ratio)[k:]] = True
    return Submatrix(np.flatnonzero(~basic[k:]), np.flatnonzero(basic[:k]))
