"""Solve the stated problem when its lift is slack: branch on signs, best bound first."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from robustslope.arrays import Mask
from robustslope.solving.selector.certificate import Figure
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.linear import Point
from robustslope.solving.selector.relaxation import Relaxed
from robustslope.solving.settings import Settings

GUESS_EVERY = 16  # nodes; guessing all signs at once finds points to return at a time limit

Relax = Callable[[Mask, Point | None], Relaxed]


@dataclass(frozen=True)
class Search:
    """The best feasible point, if any, and the lowest bound of all branches."""

    best: Relaxed | None
    bound: Figure
    nodes: int


def is_slack(lift: Lift, relaxed: Relaxed, settings: Settings) -> bool:
    """Whether the lift bought a wider bound with a coefficient of both signs at once."""
    x = relaxed.point.x
    return x is not None and bool(lift.overlap(x).any()) and not _is_feasible(relaxed, settings)


def branch(lift: Lift, root: Relaxed, relax: Relax, settings: Settings) -> Search:
    """Split on b_j >= 0 or b_j <= 0 until no branch can beat the best point, or time is up."""
    problem = lift.problem
    reach = problem.region.radius * problem.data.scale.max() * (1 + 1e-9)
    best: Relaxed | None = None
    closed = Figure(np.inf, np.inf)
    order = count()
    # An open branch keeps only its signs, its bound and where to split, to stay small.
    branches: list[tuple[float, int, float, Mask, int]] = []

    def offer(node: Relaxed) -> None:
        nonlocal best
        if _is_feasible(node, settings) and (best is None or node.objective < best.objective):
            best = node

    def place(node: Relaxed, plain: float, rounded: float) -> None:
        nonlocal closed
        offer(node)
        plain, rounded = max(plain, node.bound.plain), max(rounded, node.bound.rounded)
        if plain > reach:  # no point of the domain is that far out
            return
        if node.point.x is not None and is_slack(lift, node, settings):
            column = int(lift.overlap(node.point.x).argmax())
            heapq.heappush(branches, (rounded, -next(order), plain, node.signs, column))
        else:
            closed = Figure(min(closed.plain, plain), min(closed.rounded, rounded))

    place(root, 0.0, 0.0)
    nodes, last = 1, root
    while branches and not settings.expired:
        if best is not None and branches[0][0] >= best.objective * (1 - settings.target / 2):
            break
        if nodes % GUESS_EVERY == 1 and last.b is not None:
            positive = np.where(last.b == 0, last.signs[0], last.b > 0)
            offer(relax(np.array([positive, ~positive]) & root.signs, last.point))
        rounded, _, plain, signs, column = heapq.heappop(branches)
        for sign in (1, 0):
            narrower = signs.copy()
            narrower[sign, column] = False
            node = relax(narrower, last.point)
            place(node, plain, rounded)
            nodes, last = nodes + 1, last if node.b is None else node
    plain = min([closed.plain, *(each[2] for each in branches)])
    return Search(best, Figure(plain, min([closed.rounded, *(b[0] for b in branches)])), nodes)


def _is_feasible(relaxed: Relaxed, settings: Settings) -> bool:
    return relaxed.violation.rounded <= max(settings.target, min(settings.tol, Settings.tol))
