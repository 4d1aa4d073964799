"""The error of the robust square-root Slope at and around its default constants."""

import numpy as np

import robustslope as rs
from robustslope import simulate, weights

SHAPES = [(40, 5, 3), (100, 300, 5), (200, 500, 10), (500, 5000, 20)]
CHOICES = {  # what is added to the constant of lam, and the sum of the squares of mu
    "defaults": (0.0, weights.SHIFT_ENERGY),
    "C of lam - 0.1": (-0.1, weights.SHIFT_ENERGY),
    "C of lam + 0.1": (0.1, weights.SHIFT_ENERGY),
    "C of lam + 0.25": (0.25, weights.SHIFT_ENERGY),
    "sum of mu^2 = 0.55": (0.0, 0.55),
    "sum of mu^2 = 1": (0.0, 1.0),
    "sum of mu^2 = 2 (C = 1)": (0.0, 2.0),
}


def cell(n: int, p: int, s: int, change: float, energy: float) -> str:
    lam = weights.coefficient_weights(n, p, weights.default_constant(p) + change)
    mu = weights.sorted_shift_weights(n) * np.sqrt(energy / weights.SHIFT_ENERGY)
    results = np.empty((10, 2, 2))
    for seed in range(10):
        clean = simulate.regression(n, p, s, size=2, seed=seed)
        for k, sample in enumerate([clean, simulate.contaminate(clean, n // 10, seed=seed)]):
            coef = rs.solve(
                rs.robust_sqrt_slope(sample.X, sample.y, lam, mu, standardize=True)
            ).coef
            results[seed, k] = np.sum((coef - sample.coef) ** 2), np.count_nonzero(coef)
    (clean_error, kept), (error, _) = results.mean(axis=0)
    return f"{clean_error:.2f} / {error:.2f}, {kept:.0f}"


if __name__ == "__main__":
    print("| weights |", " | ".join(f"{n} x {p:,}, {s} true" for n, p, s in SHAPES), "|")
    print("|---|" + "--:|" * len(SHAPES))
    for name, choice in CHOICES.items():
        print(f"| {name} |", " | ".join(cell(*shape, *choice) for shape in SHAPES), "|", flush=True)
