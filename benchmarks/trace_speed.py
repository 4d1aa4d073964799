"""The seconds that `validation.trace` takes for 2,000 iterates at 100 x 300, with its one solve."""

import time

import numpy as np

import robustslope as rs
from robustslope.validation import trace

rng = np.random.default_rng(0)
X = rng.standard_normal((100, 300))
y = X[:, :5] @ np.full(5, 2.0) + rng.standard_normal(100) + 30 * (np.arange(100) < 5)
weights = 1 + np.arange(100) % 3
PROBLEMS = {
    "slope": rs.slope(X, y, np.linspace(1, 0.5, 300)),
    "huber_lasso, row weights": rs.huber_lasso(X, y, 0.2, 0.1, sample_weight=weights),
    "robust_sqrt_slope": rs.robust_sqrt_slope(X, y, intercept=True),
    "the same, zero residual": rs.robust_sqrt_slope(X, y, 0.05, 0.05, intercept=True),
    "the same, row weights": rs.robust_sqrt_slope(X, y, intercept=True, sample_weight=weights),
    "the same, lognormal ones": rs.robust_sqrt_slope(
        X, y, intercept=True, sample_weight=rng.lognormal(size=100)
    ),
    "dantzig": rs.dantzig(X, y, 0.9),
}

if __name__ == "__main__":
    for name, problem in PROBLEMS.items():
        errors = np.geomspace(0.1, 1e-13, 2000)[:, None] * rng.standard_normal((2000, 300))
        iterates = rs.solve(problem, method="fast").coef + errors
        start = time.process_time()
        trace(problem, iterates)
        print(f"{name:26}{time.process_time() - start:6.2f} s")
