"""Plant bugs in three honest solvers, and see what `validation.audit` says of each.

    python benchmarks/audit.py [WORD ...]

runs those whose solver, builder, name or set ("known", "unseen", "honest") holds a WORD.
A cause counts wherever the report names it; a kind or a condition only for its largest group.
A bug is caught if the solver fails a problem that the honest one passes. The audit is told nothing
about convergence; the truth comes from a far longer run.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from planted_bugs import KNOWN, NOT_CONVERGED, UNSEEN, Bug

import robustslope as rs
from robustslope import validation

SOURCE = Path(__file__).with_name("honest_solvers.py").read_text()
OPTIONS = ("intercept", "standardize", "sparse", "sample_weight", "penalty_factor", "nonnegative")
HONEST = [
    Bug(solver, builder, "no bug", "", "", "")
    for solver, builder in dict.fromkeys(bug[:2] for bug in KNOWN)
]


def planted(bug, **settings):
    assert not bug.old or bug.old in SOURCE, bug.name
    module = {}
    exec(compile(SOURCE.replace(bug.old, bug.new), "solver.py", "exec"), module)
    module.update(settings)
    return module[bug.solver]


def coefficients(solver, problem):
    with np.errstate(all="ignore"):
        answer = solver(problem)
    return answer["coef"] if isinstance(answer, dict) else answer


def is_at_rest(bug, problem):
    """Whether a far longer run ends where this one did."""
    tol = 1e-12 if bug.solver == "descent" else -1  # descent screens by its tolerance
    short = coefficients(planted(bug), problem)
    long = coefficients(planted(bug, ITERATIONS=20_001, TOL=tol), problem)
    error = np.abs(short - rs.solve(problem).coef).max()
    return (np.abs(short - long) <= 1e-2 * np.minimum(error, np.abs(short) + 1e-9 * error)).all()


def judged(bug, report, honest_failures):
    """Whether the bug was caught, and whether the report is right, wrong or silent on it."""
    right = set(bug.right.split(" | "))
    own = [each for each in report.failures if set(each.seen_on) - honest_failures]
    wrong = [each for each in report.failures if each.causes and not right & set(each.causes)]
    for each in report.failures:
        if not each.causes and each.kind in ("converged to the wrong point", "did not converge"):
            wrong += [each] * int(is_at_rest(bug, each.problem) == (each.kind in NOT_CONVERGED))
    said = {cause for each in own for cause in each.causes}
    for main in sorted(own, key=lambda each: len(each.seen_on))[-1:]:
        said |= {main.kind, *main.conditions}
    is_right = right & said
    return bool(own), "wrong" if wrong else "right" if is_right else "no cause"


def audited(bug):
    supports = OPTIONS if bug.solver == "descent" else OPTIONS[:3]
    start = time.process_time()
    report = validation.audit(planted(bug), bug.builder, supports=supports)
    return report, time.process_time() - start


def main(words):
    honest_failures = {}
    for label, bugs in (("honest", HONEST), ("known", KNOWN), ("unseen", UNSEEN)):
        totals, slowest = Counter(), 0.0
        for bug in bugs:
            if words and not any(word in " ".join([label, *bug[:3]]) for word in words):
                continue
            report, seconds = audited(bug)
            failing = {name for name, verdict in report.verdicts.items() if not verdict}
            if label == "honest":
                honest_failures[bug.builder] = failing
            elif bug.builder not in honest_failures:
                verdicts = audited(bug._replace(old="", new=""))[0].verdicts
                honest_failures[bug.builder] = {name for name in verdicts if not verdicts[name]}
            caught, cause = judged(bug, report, honest_failures[bug.builder])
            totals.update({"audited": 1, "caught": caught, cause: 1})
            slowest = max(slowest, seconds)
            said = "; ".join(f"{each.title} ({len(each.seen_on)})" for each in report.failures)
            outcome = cause if caught or cause == "wrong" else "MISSED" if bug.old else "-"
            print(f"{bug.builder:18}{bug.name:31}{seconds:5.1f} s  {outcome:9}{said}", flush=True)
        if totals:
            print(f"{label}: {dict(totals)}; the slowest took {slowest:.1f} s\n")


if __name__ == "__main__":
    main(sys.argv[1:])
