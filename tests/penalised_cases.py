"""Problems for every penalised builder, and a certificate written apart from the package's."""

import numpy as np

import robustslope as rs

BUILDERS = ("lasso", "slope", "sqrt_lasso", "sqrt_slope", "huber_lasso", "robust_sqrt_slope")
ROBUST = ("huber_lasso", "robust_sqrt_slope")
ENGINES = ("fast", "conic")


def regression(n, p, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, :3] @ [3.0, -2.0, 1.5][:p] + noise * rng.normal(size=n)


def build(name, X, y, level=1.0, y_unit=1.0, **options):
    """`level` scales lam. `y_unit` scales the weights that have the units of y."""
    n, p = np.shape(X)
    unit = 1.0 if "sqrt" in name else y_unit
    lam = level * unit * rs.weights.coefficient_weights(n, p, 0.7)
    if name in ROBUST:
        mu = rs.weights.sorted_shift_weights(n, constant=0.65)
        options.setdefault("mu", mu if "slope" in name else unit * mu[0])
    return getattr(rs, name)(X, y, lam if "slope" in name else lam[0], **options)


def solve(name, X, y, *args, **options):
    return rs.solve(build(name, X, y, *args, **options))


def by_rank(v):
    return np.sort(np.abs(v))[::-1]


def recomputed_gap(solution):
    problem, u, n = solution.problem, solution.dual, solution.dual.size
    X, y, scale = problem.X, problem.y, problem.data.scale
    r = y - solution.intercept - X @ solution.coef - solution.shift
    primal = by_rank(scale * solution.coef) @ problem.lam
    excess = [1, *np.cumsum(by_rank(u @ X / scale)) / np.cumsum(problem.lam)]
    if problem.mu is not None:
        primal += by_rank(solution.shift) @ problem.mu / np.sqrt(n)
        excess.extend(np.cumsum(by_rank(u * np.sqrt(n))) / np.cumsum(problem.mu))
    if problem.data.intercept:
        assert abs(u.sum()) < 1e-13 * np.abs(u).sum()
    if "sqrt" in problem.name:
        u = u / max(*excess, np.sqrt(2 * n * (u @ u)))
        return abs(1 - y @ u / (primal + np.sqrt(r @ r / (2 * n))))
    u = u / max(excess)
    return abs(1 - (y @ u - n * (u @ u) / 2) / (primal + r @ r / (2 * n)))
