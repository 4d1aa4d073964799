"""Solve random hard problems, and have each answer judged by code that the package does not use.

An answer is wrong if its certificate fails in extended precision, or if its coefficients differ
from those of exact arithmetic or, where they are unique, of the other engine.
Usage: python benchmarks/soak.py [COUNT [FIRST_SEED]] [--method fast]
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from typing import Any

from soak_exact import units_and_factors
from soak_judges import SAME, difference, exact_fault, penalised_fault, selector_fault
from soak_problems import SELECTORS, draw

import robustslope as rs

TIME_LIMIT = 60  # seconds
MOST_COMPARED = 100_000  # entries of X


def answer(problem: Any, method: str) -> Any:
    """The solution, None if the problem is proved infeasible, or the error."""
    try:
        with warnings.catch_warnings(action="error"):
            return rs.solve(problem, method=method, time_limit=TIME_LIMIT)
    except rs.InfeasibleError:
        return None
    except rs.NotCertifiedError as error:
        return error


def fault_of(problem: Any, solution: Any, unit: float, tally: Counter[str]) -> str | None:
    with warnings.catch_warnings(action="ignore"):  # the plain solver's own complaints
        fault = (selector_fault if problem.name in SELECTORS else penalised_fault)(
            problem, solution
        )
        judged, exact = exact_fault(problem, solution, unit)
    tally["(also judged in exact arithmetic)"] += judged
    return fault or exact


def disagreement(solution: Any, unit: float, tally: Counter[str]) -> str | None:
    """Where the solution is unique, how that of the other engine differs."""
    problem, (n, p) = solution.problem, solution.problem.data.shape
    method = "conic" if solution.method == "fast" else "fast"
    if problem.name == "pure_mu_selector" or not solution.unique:
        return None
    if method == "conic" and n * p > MOST_COMPARED:
        return None
    other = answer(problem, method)
    if isinstance(other, rs.NotCertifiedError):
        tally["(the other engine raised)"] += 1
        return None
    if other is None:
        return f"the {method} engine calls it infeasible"
    tally["(also judged by the other engine)"] += 1
    error = difference(solution, other.coef * units_and_factors(problem)[0], unit)
    return f"coefficients {error:.1e} from the {method} engine's" if error > SAME else None


def outcome(
    problem: Any, unit: float, method: str, compare: bool, tally: Counter[str]
) -> tuple[str, Any]:
    """How the solve ended, and what there is to say."""
    solution = answer(problem, method)
    if isinstance(solution, rs.NotCertifiedError):
        return "raised", solution
    fault = fault_of(problem, solution, unit, tally)
    if solution is None:
        return ("WRONG", fault) if fault else ("proved infeasible", None)
    if fault := fault or (compare and disagreement(solution, unit, tally)):
        return "WRONG", fault
    ended = "certified to 1e-12" if solution.gap <= 1e-12 else "certified to 1e-10"
    return ended + " within rounding" * ("rounding" in solution.verified), None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=4000)
    parser.add_argument("first_seed", nargs="?", type=int, default=100_000)
    parser.add_argument("--method", choices=["auto", "fast", "conic"], default="auto")
    parser.add_argument("--family", choices=["penalised", "selectors"], help="skip the other")
    parser.add_argument("--alone", action="store_true", help="do not run the other engine")
    arguments, total = parser.parse_args(), 0
    tally: Counter[str] = Counter({"raised": 0, "WRONG": 0})
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        regime, problem, unit = draw(seed)
        if arguments.family == ("penalised" if problem.name in SELECTORS else "selectors"):
            continue
        ended, remark = outcome(problem, unit, arguments.method, not arguments.alone, tally)
        tally[ended], total = tally[ended] + 1, total + 1
        if remark:
            print(f"seed {seed}, {regime}, {problem.name}: {ended}: {remark}", flush=True)
    for ended, count in tally.most_common():
        print(f"{count:6,}  {count / total:8.2%}  {ended}")
    print(f"{total:,} problems in {time.process_time():.0f} s of CPU")
    return int(tally["WRONG"] > 0 or tally["raised"] > 0.001 * total)


if __name__ == "__main__":
    sys.exit(main())
