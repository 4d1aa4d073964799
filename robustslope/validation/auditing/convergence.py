"""Did the solver stop short, or is it at rest on a wrong point? Experiments on a black box."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustslope.arrays import length
from robustslope.problems.penalised import PenalisedProblem
from robustslope.validation.auditing.runs import Bench, Run
from robustslope.validation.statements import Arguments, options_in

AT_REST = 1e-4  # a change this small, relative to the answer's error, is none
FAR_BETTER = 100  # a fall of `Verdict.error`, in which lengths are squared
ODD_UNITS = 1e4  # a typical y this far from 1


def is_at_rest(bench: Bench, run: Run) -> bool | None:
    """Whether the answer b doubles when X b is added to y. None if that would show nothing.

    At 2b the residual, signs and ties are what they were at b. So a solver that rests on b, for
    whatever wrong reason, rests on 2b, while one that was still on its way stops elsewhere.
    """
    b, arguments = run.coef, run.arguments
    if b is None or not b.any() or run.verdict is None:
        return None
    other = bench.run(run.name, arguments | {"y": arguments["y"] + arguments["X"] @ b})
    if other is None or other.coef is None:
        return None
    change, largest = np.abs(other.coef - 2 * b), np.abs(b).max()
    error = np.abs(b - run.evidence.reference.coef).max() if run.evidence else largest / 100
    return bool((change <= AT_REST * np.minimum(10 * np.abs(b) + 1e-6 * largest, error)).all())


def settles_when_easier(bench: Bench, run: Run) -> bool | None:
    """Whether the error all but vanishes on a well-conditioned problem with the same solution.

    That problem also has the same residual and dual point, so all that changes is the way there.
    """
    if run.evidence is None or not isinstance(problem := run.problem, PenalisedProblem):
        return None
    if (
        "lam" not in run.arguments
        or options_in(run.arguments)
        or not run.evidence.reference.dual.any()
    ):
        return None
    solution, X = run.evidence.reference, problem.X
    direction = solution.dual / length(solution.dual)
    along = np.outer(direction, direction @ X)
    left, values, right = np.linalg.svd(X - along, full_matrices=False)
    is_used = values > 1e-14 * values[0]
    size = max(np.median(problem.data.design.column_norms), 2 * np.abs(direction @ X).max())
    easy = along + size * left[:, is_used] @ right[is_used]
    y = easy @ solution.coef + solution.residual + solution.shift
    return _is_far_better(bench.run(run.name, run.arguments | {"X": easy, "y": y}), run)


def settles_in_other_units(bench: Bench, run: Run) -> bool:
    """Whether the solver is right once a tiny or huge y is brought near 1."""
    arguments: Arguments = run.arguments
    unit = float(np.median(np.abs(arguments["y"])))
    if unit == 0 or 1 / ODD_UNITS < unit < ODD_UNITS or len(arguments) == 2:
        return False
    has_units = getattr(getattr(run.problem, "loss", None), "degree", 2) == 2
    names = ("y", "lam", "mu", "eps") if has_units else ("y",)
    changes = {name: np.divide(arguments[name], unit) for name in names if name in arguments}
    other = bench.run(run.name, arguments | changes)
    return other is not None and other.ok


def longer_votes(bench: Bench, longer: object, runs: Sequence[Run]) -> tuple[int, int]:
    """On how many problems a longer run gives the same answer, and on how many a far better one."""
    rests = settles = 0
    for run in runs:
        other = replace(bench, solver=longer).run(run.name, run.arguments)  # type: ignore[arg-type]
        if other is not None and other.verdict is not None and run.verdict is not None:
            settles += bool(_is_far_better(other, run))
            rests += abs(other.verdict.error - run.verdict.error) <= 0.01 * run.verdict.error
    return rests, settles


def _is_far_better(other: Run | None, run: Run) -> bool | None:
    if other is None or other.verdict is None or run.verdict is None:
        return None
    return other.ok or other.verdict.error <= run.verdict.error / FAR_BETTER
