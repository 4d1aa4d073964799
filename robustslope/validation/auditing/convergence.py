"""Did the solver stop short, or is it at rest on a wrong point? Experiments on a black box."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import length
from robustslope.problems.penalised import PenalisedProblem
from robustslope.validation.auditing.grouping import (
    NOT_CONVERGED,
    UNDECIDED,
    UNITS,
    WRONG_POINT,
    Group,
)
from robustslope.validation.auditing.runs import Bench, Run

AT_REST = 1e-4  # a change this small, relative to the answer's error, is none
FAR_BETTER = 100  # a fall of `Verdict.error`, in which lengths are squared
ODD_UNITS = 1e4  # a typical y this far from 1
FEWEST_PROBED = 3  # failures, even when time is up

FINDINGS = {
    UNITS: "The solver is right once y is rescaled: a tolerance or a threshold is absolute.",
    WRONG_POINT: "The solver rests there, or in a steady cycle: when X b is added to y, its answer "
    "b exactly doubles. No known mistake explains it.",
    NOT_CONVERGED: "The error all but vanishes on a well-conditioned problem with the same "
    "solution. Give the solver more iterations or a tighter tolerance, or check its step size.",
    UNDECIDED: "No known mistake explains this, and it is not clear whether the solver converged.",
}
FINDINGS_OF_LONGER = {
    WRONG_POINT: "A longer run gives the same answers. No known mistake explains them.",
    NOT_CONVERGED: "A longer run gives far better answers.",
}


def by_convergence(
    bench: Bench, longer: Callable[..., Any] | None, group: Group, is_rest: bool, deadline: float
) -> Iterator[Group]:
    """Split the failures that no cause explains. `is_rest` if others were explained."""

    by_longer: set[Run] = set()

    def kind_of(run: Run) -> str:
        if _settles_in_other_units(bench, run):
            return UNITS
        if longer and (kind := _after_longer(replace(bench, solver=longer), run)) != UNDECIDED:
            by_longer.add(run)
            return kind
        if _is_at_rest(bench, run):
            return WRONG_POINT
        return NOT_CONVERGED if _settles_when_easier(bench, run) else UNDECIDED

    kinds: dict[str, list[Run]] = {UNITS: [], WRONG_POINT: [], NOT_CONVERGED: [], UNDECIDED: []}
    runs, probed = sorted(group.runs, key=lambda run: run.size > 1000), 0
    for run in runs:
        is_probed = probed < FEWEST_PROBED or time.monotonic() < deadline
        kinds[kind_of(run) if is_probed else UNDECIDED].append(run)
        probed += is_probed
    if len(kinds[WRONG_POINT]) == 1 and kinds[WRONG_POINT][0] not in by_longer:
        kinds[UNDECIDED].append(kinds[WRONG_POINT].pop())  # a stalled solver can look at rest
    # Where the evidence is ample and points one way, it speaks for the undecided too.
    usual = WRONG_POINT if kinds[WRONG_POINT] else NOT_CONVERGED
    unshown = kinds.pop(UNDECIDED) if 3 * (len(kinds[usual]) - 1) >= max(probed - 3, 1) else []
    for kind, members in kinds.items():
        if not members:
            continue
        findings = [(FINDINGS_OF_LONGER if by_longer.intersection(members) else FINDINGS)[kind]]
        findings[0] += " Pass longer= to find out." * (kind == UNDECIDED and longer is None)
        if members[0].evidence is None and members[0].coef is None and kind == UNDECIDED:
            findings = []  # the verdict's own words say more
        findings += ["A mistake named above may be behind this too."] * (is_rest and kind != UNITS)
        yield Group(
            kind,
            members + unshown * (kind == usual),
            lambda run, own=kind: group.includes(run) and (own == UNDECIDED or own == kind_of(run)),  # type: ignore[misc]
            ("absolute tolerance",) * (kind == UNITS),
            tuple(findings),
            shown_by=members,
        )


def _is_at_rest(bench: Bench, run: Run) -> bool:
    """Whether the answer b doubles when X b is added to y.

    At 2b the residual, signs and ties are what they were at b. So a solver that rests on b, for
    whatever wrong reason, rests on 2b, while one that was still on its way stops elsewhere.
    """
    b, arguments = run.coef, run.arguments
    if b is None or not b.any():
        return False
    other = bench.run(run.name, arguments | {"y": arguments["y"] + arguments["X"] @ b})
    if other is None or other.coef is None:
        return False
    change, largest = np.abs(other.coef - 2 * b), np.abs(b).max()
    error = np.abs(b - run.evidence.reference.coef).max() if run.evidence else largest / 100
    return bool((change <= AT_REST * np.minimum(10 * np.abs(b) + 1e-6 * largest, error)).all())


def _settles_when_easier(bench: Bench, run: Run) -> bool:
    """Whether the error all but vanishes on a well-conditioned problem with the same solution.

    That problem also has the same residual and dual point, so all that changes is the way there.
    """
    if run.evidence is None or not isinstance(run.problem, PenalisedProblem):
        return False
    solution, data = run.evidence.reference, run.problem.data
    X, direction = data.design.toarray(), solution.dual / (length(solution.dual) or 1)
    along = np.outer(direction, direction @ X)
    left, values, right = np.linalg.svd(X - along, full_matrices=False)
    is_used = values > 1e-14 * values[0]
    size = np.median(data.design.column_norms)
    size = size if data.standardize else max(size, 2 * np.abs(direction @ X).max())
    easy = (along + size * left[:, is_used] @ right[is_used]) * data.scale + data.mean
    y = solution.intercept + easy @ solution.coef + solution.residual + solution.shift
    easy = sparse.csc_array(easy) if sparse.issparse(data.X) else easy
    return _is_far_better(bench.run(run.name, run.arguments | {"X": easy, "y": y}), run)


def _settles_in_other_units(bench: Bench, run: Run) -> bool:
    """Whether the solver is right once a tiny or huge y is brought near 1."""
    arguments = run.arguments
    unit = float(np.median(np.abs(arguments["y"])))
    if unit == 0 or 1 / ODD_UNITS < unit < ODD_UNITS or arguments.keys() == {"X", "y"}:
        return False
    has_units = getattr(getattr(run.problem, "loss", None), "degree", 2) == 2
    names = ("y", "lam", "mu", "eps") if has_units else ("y",)
    changes = {name: np.divide(arguments[name], unit) for name in names if name in arguments}
    other = bench.run(run.name, arguments | changes)
    return other is not None and other.ok


def _after_longer(bench: Bench, run: Run) -> str:
    other = bench.run(run.name, run.arguments)
    if _is_far_better(other, run):
        return NOT_CONVERGED
    if other is None or other.verdict is None or run.verdict is None:
        return UNDECIDED
    is_same = np.isclose(other.verdict.error, run.verdict.error, rtol=1e-3, atol=0)
    if run.coef is not None and other.coef is not None:  # a stalled coefficient still creeps on
        is_same &= np.allclose(other.coef, run.coef, 1e-2, 1e-10 * np.abs(run.coef).max())
    return WRONG_POINT if is_same else UNDECIDED


def _is_far_better(other: Run | None, run: Run) -> bool:
    if other is None or other.verdict is None or run.verdict is None:
        return False
    return other.ok or other.verdict.error <= run.verdict.error / FAR_BETTER
