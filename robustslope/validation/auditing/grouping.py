"""Sort failures by cause. Across many problems, a cause that fits one by chance is found out."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from robustslope.problems.design import Design
from robustslope.validation.auditing.runs import Run
from robustslope.validation.diagnosis import supported_causes
from robustslope.validation.diagnosis.causes import Cause, Evidence
from robustslope.validation.statements import options_in
from robustslope.validation.verdict import DIVERGED as NOT_FINITE

RAISED, DIVERGED, UNITS = "raised an error", "diverged", "depends on units"
WRONG_POINT, NOT_CONVERGED = "converged to the wrong point", "did not converge"
UNDECIDED, UNUSABLE = "gave a wrong answer", "gave no usable answer"

SOURCES = 6  # failures on which every cause is tried
TESTS = 16  # failures, and passes, on which the causes that fit one of those are then tried
BLOWN_UP = 1e4  # a fit that is off by this many typical errors


@dataclass(frozen=True)
class Group:
    """Failures of one kind, how to recognise another, and if only some show it, which."""

    kind: str
    runs: Sequence[Run]
    includes: Callable[[Run], bool]
    causes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    shown_by: Sequence[Run] = ()


def groups_of(runs: Sequence[Run], deadline: float) -> list[Group]:
    """The failures in groups. Those that nothing explains come last, as `UNDECIDED`."""
    failed = [run for run in runs if not run.ok]
    passed = [run for run in runs if run.ok and run.evidence is not None]
    total = len(failed)
    groups: list[Group] = []

    def take(group: Group) -> None:
        if members := [run for run in failed if group.includes(run)]:
            groups.append(replace(group, runs=members))
            failed[:] = [run for run in failed if run not in members]

    for place in dict.fromkeys(_place(run) for run in failed if run.error):
        kind = UNUSABLE if str(place).startswith("The answer") else RAISED
        take(Group(kind, (), lambda run, own=place: _place(run) == own))  # type: ignore[misc]
    while causes := _best_causes(failed, passed, total, deadline):
        names = tuple(cause.name for cause in causes)
        take(Group(WRONG_POINT, (), _explained_by(causes[0]), names))
        evidence = [run.evidence for run in groups[-1].runs if run.evidence]
        findings = [each.finding([e for e in evidence if e.supports(each)]) for each in causes]
        if len(causes) > 1:
            findings.append(f"None of the problems tells these {len(causes)} causes apart.")
        groups[-1] = replace(groups[-1], findings=tuple(findings))
    take(Group(DIVERGED, (), _has_diverged))
    take(Group(UNDECIDED, (), lambda run: run.verdict is not None and not _has_diverged(run)))
    return groups


def conditions(group: Group, runs: Sequence[Run], smallest: Run) -> list[str]:
    """What all failures of a group have, and many of the problems that passed do not."""
    shared = _shared_features([*group.runs, smallest])
    others = [set(_features(run)) for run in runs if run.ok]
    return sorted(
        name for name in shared if 4 * sum(name not in each for each in others) > len(runs)
    )


def _shared_features(runs: Iterable[Run]) -> set[str]:
    return set.intersection(*(set(_features(run)) for run in runs))


def _features(run: Run) -> Iterator[str]:
    yield from options_in(run.arguments)
    (n, p), X = run.shape, run.arguments["X"]
    norms = Design.plain(1.0 * X).column_norms
    spread = Design(1.0 * X, np.ones(n) @ X / n, np.ones(p)).column_norms
    size = np.abs(run.arguments["y"])
    features = {
        "more columns than rows": p > n,
        "a single column": p == 1,
        "a constant or empty column": n > 1 and (spread <= 1e-6 * norms).any(),
        "columns of very different sizes": norms.max() > 1e3 * norms[norms > 0].min(initial=np.inf),
        "huge outliers": size.max() > 1e6 * np.median(size),
        "unequal weights": any(np.ptp(run.arguments.get(name, 0)) for name in ("lam", "mu")),
    }
    if run.evidence is not None:
        solution = run.evidence.reference
        sizes = np.abs(solution.coef * solution.problem.data.scale)[solution.support]
        features["a solution of zero"] = sizes.size == 0
        features["a residual of zero"] = np.abs(solution.residual).max() < 1e-12 * np.median(size)
        features["ties in the solution"] = (np.diff(np.sort(sizes)) < 1e-12 * sizes.sum()).any()
    yield from (name for name, is_present in features.items() if is_present)


def _best_causes(
    runs: Sequence[Run], passed: Sequence[Run], total: int, deadline: float
) -> list[Cause]:
    """The causes that explain most of these failures, out of `total`, and spoil no like pass."""
    failed = {run.evidence: run for run in runs if run.evidence is not None}
    telling = sorted(failed, key=lambda each: (-min(_freedom(each), 3), each.coef.size > 50))
    sources = _spread(telling[: 3 * SOURCES], SOURCES)
    is_first = len(runs) == total  # what is left after one cause often fits another by chance
    proposed: dict[str, Cause] = {}
    for number, source in enumerate(sources):
        # Only the search for causes is cut short. One that is found is always tested in full.
        if time.monotonic() < deadline or (is_first and number < 2):
            proposed |= {cause.name: cause for cause in supported_causes(source)}
    tests = {*sources, *telling[:TESTS], *_spread(telling[TESTS:], TESTS // 2)}
    explained: dict[Cause, set[Evidence]] = {}
    for cause in proposed.values():
        fitting = {each for each in tests if each.supports(cause)}
        tested = sum(each.misfit(cause) is not None for each in tests)
        weight = sum(_freedom(each) > cause.is_vague for each in fitting)
        is_shown = weight > 2 or (is_first and weight == tested > cause.is_vague)
        is_rare = 2 * len(fitting) < tested or 4 * len(runs) < total
        if not is_shown or 5 * len(fitting) < tested or (cause.is_vague and is_rare):
            continue
        # A mistake may sit in a branch, such as the one that standardises.
        branch = _shared_features(failed[each] for each in fitting) if weight > 3 else set()
        alike = (run.evidence for run in passed if branch <= set(_features(run)) and run.evidence)
        applicable = (each for each in alike if each.misfit(cause) is not None)
        if not any(each.refutes(cause) for each in islice(applicable, TESTS)):
            explained[cause] = fitting
    if not explained:
        return []
    best = max(explained, key=lambda cause: len(explained[cause]) * cause.credit)
    rivals = [each for each in explained if each is not best and each.is_vague <= best.is_vague]
    return [best, *(each for each in rivals if explained[each] >= explained[best])]


def _freedom(evidence: Evidence) -> int:
    """How many distinct numbers a cause has to predict."""
    sizes = np.abs(evidence.coef[evidence.coef != 0])
    return np.unique(np.log(sizes).round(6)).size


def _spread(items: Sequence[Evidence], count: int) -> list[Evidence]:
    return list(items[:: -(-len(items) // count) or 1])


def _explained_by(cause: Cause) -> Callable[[Run], bool]:
    return lambda run: run.evidence is not None and run.evidence.supports(cause)


def _place(run: Run) -> str | None:
    return run.error and run.error.partition(":")[0]


def _has_diverged(run: Run) -> bool:
    verdict = run.verdict
    if verdict is None:
        return False
    if run.evidence is None:
        return NOT_FINITE in verdict.findings
    size = np.abs(verdict.reference.coef).max() + np.abs(run.problem.y).max()
    return verdict.drift > BLOWN_UP and np.abs(run.evidence.coef).max() > BLOWN_UP * size
