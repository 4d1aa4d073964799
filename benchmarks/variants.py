"""Users' own models: `rs.solve` against plain cvxpy on the network epigraph.

Usage: python benchmarks/variants.py [SEED [CONSTANT]]

CONSTANT is the C of the weights. A smaller one than the default makes the solutions denser.
"""

import resource
import statistics
import sys
from functools import partial

import cvxpy as cp
import numpy as np
from measure import Stopped, capped, duration
from variant_models import data, models

import robustslope as rs
from robustslope.epigraphs import sorted_l1_epigraph

PLAIN_SECONDS, OUR_SECONDS = 60, 120


def ours(name, n, p, seed, constant):
    """The gap, the coefficients and the process's peak memory in GB."""
    objective, constraints = models(*data(n, p, seed), rs.sorted_l1, constant)[name]()
    solution = rs.solve(cp.Problem(cp.Minimize(objective), constraints))
    return solution.gap, solution["coef"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def plain(name, n, p, seed, constant):
    epigraphs = []

    def network(x, weights):
        if not x.is_affine():
            epigraphs.append(x <= (x := cp.Variable(x.size)))
        value, constraints = sorted_l1_epigraph(x, weights, "network")
        epigraphs.extend(constraints)
        return value

    objective, constraints = models(*data(n, p, seed), network, constant)[name]()
    program = cp.Problem(cp.Minimize(objective), constraints + epigraphs)
    program.solve(cp.CLARABEL, max_threads=1)
    return program.var_dict["coef"].value


def main(seed=1, constant=None):
    print("| variant | used | ours | plain cvxpy | its error | ratio | 500 x 5,000 | used |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios, large_times, gaps, peaks = [], [], [], []
    for name in models(*data(20, 50, 0), rs.sorted_l1):
        small, large = (name, 100, 500, seed, constant), (name, 500, 5000, seed, constant)
        seconds, (gap, coef, _) = capped(partial(ours, *small), OUR_SECONDS)
        baseline, rough = capped(partial(plain, *small), PLAIN_SECONDS)
        large_seconds, found = capped(partial(ours, *large), OUR_SECONDS)
        ratios.append(baseline / seconds)
        large_times.append(large_seconds)
        gaps += [gap, *(found or [0])[:1]]
        peaks.append(found[2] if found else 0)
        cells = [name, np.count_nonzero(coef), _text(seconds), _text(baseline)]
        cells += ["" if rough is None else f"{np.abs(rough - coef).max():.0e}", f"{ratios[-1]:.0f}"]
        cells += [_text(large_seconds), np.count_nonzero(found[1]) if found else ""]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    ratio, large_time = statistics.median(ratios), duration(statistics.median(large_times))
    print(f"| median | | | | | {ratio:.0f} | {large_time} | |")
    print(f"\nLargest gap {max(gaps):.0e}; largest process {max(peaks):.2f} GB.")


def _text(seconds):
    return "> " * isinstance(seconds, Stopped) + duration(seconds)


if __name__ == "__main__":
    main(*(kind(word) for kind, word in zip((int, float), sys.argv[1:], strict=False)))
