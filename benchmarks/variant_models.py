"""Variants of square-root Slope as a user would write them, for any way to write the norm."""

import cvxpy as cp
import numpy as np

from robustslope import weights


def data(n, p, seed):
    """Columns with neighbour correlation 0.5, n / 20 effects of size 1 to 2, and t(3) noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = 0.5 * X[:, j - 1] + 0.75**0.5 * X[:, j]
    truth, count = np.zeros(p), max(n // 20, 5)
    truth[rng.choice(3 * count, count, replace=False)] = rng.uniform(1, 2, count)
    return X, X @ truth + 0.5 * rng.standard_t(3, n), rng


def models(X, y, rng, norm, constant=None):
    """Functions that return an objective and constraints. `norm(x, w)` is the sorted-l1 norm."""
    n, p = X.shape
    b, lam = cp.Variable(p, name="coef"), weights.coefficient_weights(n, p, constant)
    row_weights, factors = rng.uniform(0.5, 1.5, n), rng.uniform(0.5, 2, p)

    def root(r):
        return cp.norm(r) / np.sqrt(2 * n)

    def slope():
        return root(y - X @ b) + norm(b, lam)

    def robust():
        shift = cp.Variable(n)
        mu = weights.sorted_shift_weights(n) / np.sqrt(n)
        return root(y - X @ b - shift) + norm(b, lam) + norm(shift, mu), [b >= 0]

    def quantile():
        r = y - X @ b
        return cp.sum(cp.maximum(0.7 * r, -0.3 * r)) / n + norm(b, lam / 2), []

    def groups():
        sizes = cp.norm(cp.reshape(b, (p // 5, 5), order="C"), axis=1)
        return root(y - X @ b) + norm(
            sizes, 2 * weights.coefficient_weights(n, p // 5, constant)
        ), []

    def conic_mu():
        t, level = cp.Variable(), np.sqrt(np.log(p) / n)
        fitted = cp.Variable(n)
        bound = cp.norm_inf(X.T @ (y - fitted) / n) <= 0.1 * level * t + level
        return cp.norm1(b) + t, [fitted == X @ b, bound, cp.norm(b) <= t]

    return {
        "nonnegative": lambda: (slope(), [b >= 0]),
        "box": lambda: (slope(), [b >= -0.5, b <= 1]),
        "ball": lambda: (slope(), [cp.norm(b) <= 2]),
        "sum zero": lambda: (slope(), [cp.sum(b) == 0]),
        "ordered": lambda: (slope(), [cp.diff(b[:30]) <= 0]),
        "simplex": lambda: (slope(), [b >= 0, cp.sum(b) == 1]),
        "ridge": lambda: (slope() + 0.01 * cp.sum_squares(b), []),
        "row weights": lambda: (root(cp.multiply(row_weights, y - X @ b)) + norm(b, lam), []),
        "column factors": lambda: (root(y - X @ b) + norm(cp.multiply(factors, b), lam), []),
        "quantile": quantile,
        "Huber": lambda: (cp.sum(cp.huber(y - X @ b, 1)) / (2 * n) + norm(b, lam), []),
        "robust nonnegative": robust,
        "group Slope": groups,
        "conic MU": conic_mu,
    }
