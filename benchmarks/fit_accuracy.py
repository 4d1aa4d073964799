"""Accuracy of `robustslope.fit` on simulated data: its errors, false alarms and intervals.

python benchmarks/fit_accuracy.py [accuracy] [clean] [intervals] [--runs 20] [--seed 7]
"""

import argparse
import itertools
import time
from dataclasses import replace

import numpy as np
from scipy.stats import median_abs_deviation
from sklearn.linear_model import LassoCV

import robustslope as rs
from robustslope import simulate

N, P, S = 200, 500, 10
SIGNALS = {"clear": 2.0, "weak": 0.3}  # the size of a coefficient
NOISES = {"gaussian": {}, "t3": {"noise": "student", "tau": 3, "sigma": 3**0.5}}
SHARES = (0.0, 0.1, 0.2, 0.3)
OUTLIER_SIZE = 50.0
FOLDS = 5


def huber_path(X, y, knee, levels):
    problem = rs.huber_lasso(X, y, 1.0, knee / np.sqrt(len(y)), intercept=True)
    return rs.path(problem, levels, progress=False)


def huber_levels(knee, residual):
    """From 3.5 down to 0.5 standard deviations of a useless column's score."""
    spread = np.sqrt(np.mean(np.minimum(np.abs(residual), knee) ** 2) / residual.size)
    return spread * np.geomspace(3.5, 0.5, 13)


def oracle_error(sample):
    """The least error of a Huber-Lasso on this very sample, over its knee and level."""
    least = np.inf
    for knee in (0.5, 1, 2, 4):
        errors = []
        for levels in np.split(huber_levels(knee, sample.noise + sample.shift), [7, 9, 11]):
            errors += [sample.error(s.coef) for s in huber_path(sample.X, sample.y, knee, levels)]
            if errors[-1] > 1.05 * min(errors):  # past the best level, and the lower ones are slow
                break
        least = min(least, *errors)
    return least


def cross_validated_huber(X, y):
    """Choose the knee and the level by held-out absolute error, then refit on the support."""
    centred, folds, tried = y - np.median(y), np.arange(len(y)) % FOLDS, []
    for knee in 1.345 * median_abs_deviation(y, scale="normal") / np.array([1, 3, 9]):
        levels = huber_levels(knee, centred)[:10]
        errors = np.zeros(levels.size)
        for fold in range(FOLDS):
            test = folds == fold
            for i, solution in enumerate(huber_path(X[~test], y[~test], knee, levels)):
                errors[i] += np.abs(y[test] - solution.intercept - X[test] @ solution.coef).sum()
        tried.append((errors.min(), knee, levels[errors.argmin()]))
    _, knee, level = min(tried)
    support, coef = huber_path(X, y, knee, [level])[0].support, np.zeros(X.shape[1])
    for _ in range(3 if support.size else 0):
        refit = huber_path(X[:, support], y, knee, [0.0])[0]
        coef[support], residual = refit.coef, refit.residual + refit.shift
        knee = 1.345 * median_abs_deviation(residual, scale="normal")
    return coef


METHODS = {
    "fit": lambda X, y: rs.fit(X, y).coef,
    "CV Huber + refit": cross_validated_huber,
    "LassoCV": lambda X, y: LassoCV(max_iter=10_000).fit(X, y).coef_,
}


def accuracy(runs, rival_runs, rng):
    print(f"{N} x {P}, {S} coefficients, outliers of {OUTLIER_SIZE:g}, {runs} runs a row.")
    print(f"Squared error over the oracle's, and CPU seconds. Rivals: the first {rival_runs} runs.")
    print(f"| signal | noise | outliers | oracle's error | {' | '.join(METHODS)} |")
    for signal, noise, share in itertools.product(SIGNALS, NOISES, SHARES):
        size = SIGNALS[signal]
        results = {name: [] for name in METHODS}
        for run in range(runs):
            sample = simulate.regression(N, P, S, size=size, seed=rng, **NOISES[noise])
            sample = simulate.contaminate(sample, round(share * N), size=OUTLIER_SIZE, seed=rng)
            if run % 2:  # every other run has all its outliers on one side
                sample = replace(sample, shift=np.abs(sample.shift))
            oracle = oracle_error(sample)
            for name in METHODS if run < rival_runs else ["fit"]:
                start = time.process_time()
                error = sample.error(METHODS[name](sample.X, sample.y))
                results[name].append((error, oracle, time.process_time() - start))
        means = [np.mean(rows, axis=0) for rows in results.values() if rows]
        cells = [f"{error / oracle:.2f} ({seconds:.1f} s)" for error, oracle, seconds in means]
        cells = [signal, noise, f"{share:.0%}", f"{means[0][1]:.2f}", *cells]
        print(f"| {' | '.join(cells)} |", flush=True)


def clean(runs, rng):
    print("Clean Gaussian data.")
    print("| n x p | coefficients | runs | flagged | mean scale | its standard deviation |")
    cases = [(20, 3, 3, 2.0), (30, 5, 2, 2.0), (50, 10, 3, 0.3), (100, 50, 50, 1.0)]
    cases += [(100, 1000, 5, 2.0), (N, P, S, 2.0), (N, P, S, 0.3), (2000, 20, 5, 1.0)]
    for n, p, s, size in cases:
        count = runs * max(1, 150 // n)
        samples = (simulate.regression(n, p, s, size=size, seed=rng) for _ in range(count))
        fits = (rs.fit(sample.X, sample.y) for sample in samples)
        flagged, scale = np.transpose([(fit.outliers.size / n, fit.scale) for fit in fits])
        cells = f"{count} | {flagged.mean():.2%} | {scale.mean():.2f} | {scale.std():.2f}"
        print(f"| {n} x {p} | {s} of {size:g} | {cells} |", flush=True)


def confounded(n, p, noise, rng):
    """Column 0 has the effect 0.5. The next ones drive both it and y, ever more weakly."""
    X = simulate.design(n, p, correlation=0.5, seed=rng)
    hidden = X[:, 1:] @ np.arange(1.0, p) ** -2
    X[:, 0] = hidden + rng.standard_normal(n)
    errors = rng.standard_t(3, n) if noise == "t3" else rng.standard_normal(n)
    if noise == "unequal":
        errors *= 0.4 + 0.6 * np.abs(X[:, 0])
    return X, 0.5 * X[:, 0] + hidden + errors


def intervals(runs, rng):
    print(f"95% intervals for a confounded column, {runs} runs a row. Outliers have size 15.")
    print("| n x p | noise | outliers | coverage | mean width |")
    cases = [(40, 5, "gaussian", 0), (200, 20, "t3", 0.1), (200, 20, "unequal", 0)]
    cases += [(100, 200, "gaussian", 0), (100, 200, "gaussian", 0.1)]
    for n, p, noise, share in cases:
        samples = (confounded(n, p, noise, rng) for _ in range(runs))
        shift = 15 * (np.arange(n) < share * n)
        low, high = np.transpose([rs.fit(X, y + shift, keep=0).interval(0) for X, y in samples])
        cells = f"{np.mean((low < 0.5) & (high > 0.5)):.1%} | {np.mean(high - low):.2f}"
        print(f"| {n} x {p} | {noise} | {share:.0%} | {cells} |", flush=True)


def main():
    known = ["accuracy", "clean", "intervals"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=known, help=f"some of {known}")
    parser.add_argument("--runs", type=int, default=20, help="intervals take 20 times as many")
    parser.add_argument("--rival-runs", type=int, default=2, help="the slow rivals run on so many")
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(known):
        parser.error(f"unknown parts {sorted(unknown)}")
    if "accuracy" in options.parts:
        accuracy(options.runs, options.rival_runs, np.random.default_rng(options.seed))
    if "clean" in options.parts:
        clean(options.runs, np.random.default_rng(options.seed))
    if "intervals" in options.parts:
        intervals(20 * options.runs, np.random.default_rng(options.seed))


if __name__ == "__main__":
    main()
