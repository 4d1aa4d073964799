"""The data-driven MU selector against the slides' delta = 0.1 with the oracle eps.

python benchmarks/selector_tuning.py [--runs 50] [--seed 7]
"""

import argparse
import itertools
import time

import numpy as np

import robustslope as rs
from robustslope import simulate
from robustslope.fitting import select

N, P, SIZE, SIGMA = 100, 500, 0.5, 0.05 / 1.96
MODELS = ("censored", "missing, as zeros", "missing, as NaN")


def compare(model, s, rng):
    """Whether each method finds the support, each one's squared error, and the seconds taken."""
    sample = simulate.regression(
        N, P, s, size=SIZE, signed=False, normalize=True, sigma=SIGMA, seed=rng
    )
    seen = simulate.censored(sample) if model == "censored" else simulate.missing(sample, seed=rng)
    slides = rs.solve(rs.mu_selector(seen.Z, seen.y, 0.1, seen.eps, "nonnegative"))
    Z = np.where(seen.observed, seen.Z, np.nan) if model.endswith("NaN") else seen.Z
    start = time.process_time()
    chosen = select(Z, seen.y, "nonnegative")
    seconds = time.process_time() - start
    supports = (slides.support, chosen.solution.support, chosen.support)
    exact = [np.array_equal(support, sample.support) for support in supports]
    return [*exact, *map(sample.error, (slides.coef, chosen.coef, chosen.refit)), seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print(f"{N} x {P}, {options.runs} runs a row: exact support (mean squared error).")
    print("| matrix | s | delta = 0.1 | chosen level | its refit | CPU seconds |")
    for model, s in itertools.product(MODELS, (1, 3)):
        means = np.mean([compare(model, s, rng) for _ in range(options.runs)], axis=0)
        cells = " | ".join(f"{means[i]:.0%} ({means[3 + i]:.4f})" for i in range(3))
        print(f"| {model} | {s} | {cells} | {means[6]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
