"""Solve the stated problem when its lift is slack: branch on signs, best bound first."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Mask
from robustslope.certificates.selector import Figure
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.relaxation import INFINITE, Relaxation, Relaxed
from robustslope.solving.settings import Settings

GUESS_EVERY = 16  # nodes; guessing all signs at once finds points to return at a time limit


class Branch(NamedTuple):
    """An open branch. Near ties in the bound go to the newest, which dives to a feasible point."""

    rank: tuple[float, int]
    bound: Figure
    signs: Mask
    column: int


@dataclass(frozen=True)
class SearchTree:
    """The best feasible point, if any, and the lowest bound of all branches."""

    best: Relaxed | None
    bound: Figure
    nodes: int


def is_slack(lift: Lift, relaxed: Relaxed, settings: Settings) -> bool:
    """Whether the lift bought a wider bound with a coefficient of both signs at once."""
    x = relaxed.point.x
    return x is not None and bool(lift.overlap(x).any()) and not _is_feasible(relaxed, settings)


def branch(relaxation: Relaxation, root: Relaxed, settings: Settings) -> SearchTree:
    """Split on b_j >= 0 or b_j <= 0 until no branch can beat the best point, or time is up."""
    lift = relaxation.lift
    reach = lift.problem.region.radius * lift.problem.data.scale.max() * (1 + 1e-9)
    best: Relaxed | None = None
    branches: list[Branch] = []
    closed = [INFINITE]
    nodes, last = 0, root

    def offer(node: Relaxed) -> None:
        nonlocal best
        if _is_feasible(node, settings) and (best is None or node.objective < best.objective):
            best = node

    def place(node: Relaxed, inherited: Figure) -> None:
        nonlocal nodes, last
        nodes, last = nodes + 1, last if node.b is None else node
        offer(node)
        bound = Figure(*map(max, inherited, node.bound))
        if bound.plain > reach:  # no point of the domain is that far out
            return
        if node.point.x is not None and is_slack(lift, node, settings):
            rank = (float(f"{bound.rounded:.10e}"), -nodes)
            column = int(lift.overlap(node.point.x).argmax())
            heapq.heappush(branches, Branch(rank, bound, node.signs, column))
        else:
            closed.append(bound)

    place(root, root.bound)
    while branches and not settings.expired:
        _, bound, signs, column = heapq.heappop(branches)
        if best is not None and bound.rounded >= best.objective * (1 - settings.target / 2):
            closed.append(bound)
            continue
        if nodes % GUESS_EVERY == 1 and last.b is not None:
            positive = np.where(last.b == 0, last.signs[0], last.b > 0)
            offer(
                relaxation.solve(np.array([positive, ~positive]) & root.signs, last.point, settings)
            )
        for sign in (1, 0):
            narrower = signs.copy()
            narrower[sign, column] = False
            place(relaxation.solve(narrower, last.point, settings), bound)
    bounds = closed + [each.bound for each in branches]
    return SearchTree(best, Figure(*map(min, zip(*bounds, strict=True))), nodes)


def _is_feasible(relaxed: Relaxed, settings: Settings) -> bool:
    return relaxed.violation.rounded <= max(settings.target, min(settings.tol, Settings.tol))
