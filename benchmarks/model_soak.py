"""Solve random cvxpy models, and judge each answer with plain cvxpy on another formulation.

Usage: python benchmarks/model_soak.py [COUNT [FIRST_SEED]]

The judge writes each sorted-l1 norm with `dotsort`, in variables of unit size. An answer is wrong
if it breaks a constraint, if the judge's point is feasible and better, or if the judge finds a
point of a program that was called infeasible.
"""

import sys
import time
import warnings
from collections import Counter

import cvxpy as cp
import numpy as np
from random_models import random_model

import robustslope as rs

ACCURATE = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11, "max_threads": 1}


def worst_violation(constraints):
    return max((float(np.max(each.violation())) for each in constraints), default=0.0)


def judged(model):
    """The judge's optimal value in the units of y, or None if it has no feasible point."""
    unit_coef = cp.Variable(model.units.size)
    cost, constraints = model.build(
        cp.multiply(model.units, unit_coef), lambda x, w: cp.dotsort(cp.abs(x), w), model.y_unit
    )
    try:
        cp.Problem(cp.Minimize(cost), constraints).solve(cp.CLARABEL, **ACCURATE)
    except cp.SolverError:
        return None
    if unit_coef.value is None or worst_violation(constraints) > 1e-9:
        return None
    return float(cost.value)


def outcome(model, judge=judged):
    b = cp.Variable(model.units.size, name="coef")
    cost, constraints = model.build(b, rs.sorted_l1)
    try:
        solution = rs.solve(cp.Problem(cp.Minimize(cost), constraints), time_limit=30)
    except rs.InfeasibleError:
        return "proved infeasible" if judge(model) is None else "WRONG"
    except rs.NotCertifiedError:
        return "not certified"
    size = max(model.y_unit, np.abs(b.value).max(), abs(solution.objective))
    value, ours = judge(model), solution.objective / model.y_unit
    if worst_violation(constraints) > 1e-11 * size:
        return "WRONG"
    if value is not None and ours > value + 1e-7 * max(abs(value), 1):
        return "WRONG"
    grade = "certified to 1e-12" if solution.gap <= 1e-12 else "certified to 1e-10"
    return grade if value is not None else f"{grade}; the judge found no point"


def main(count=1000, first=0):
    warnings.simplefilter("ignore", UserWarning)
    tally = Counter()
    for seed in range(first, first + count):
        model, start = random_model(seed), time.process_time()
        tally[result := outcome(model)] += 1
        if result in ("WRONG", "not certified"):
            print(seed, model.name, result, f"{time.process_time() - start:.1f} s", flush=True)
    print("| outcome | models |\n|---|--:|")
    for result, number in sorted(tally.items()):
        print(f"| {result} | {number:,} |")
    return tally["WRONG"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
