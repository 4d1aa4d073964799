"""Three solvers as their authors would write them. They share no code with the package.

`planted_bugs.py` edits this source, so a line that it names must stay as it is.
"""

import numpy as np
from scipy import sparse

ITERATIONS = 3000
TOL = 1e-10


def prox(v, weights):
    """The proximal map of the sorted-l1 norm, by pooling adjacent violators on a stack."""
    order = np.argsort(-np.abs(v))
    excess = np.abs(v)[order] - weights
    used = np.flatnonzero(excess > 0).max(initial=-1) + 1
    means, counts = [], []
    for mean in excess[:used].tolist():
        count = 1
        while means and means[-1] < mean:
            before, more = means.pop(), counts.pop()
            mean = (more * before + count * mean) / (more + count)
            count += more
        means.append(mean)
        counts.append(count)
    x = np.zeros(v.size)
    x[order[:used]] = np.maximum(np.repeat(means, counts), 0)
    return np.sign(v) * x


def prepared(problem):
    """The centred and scaled columns, y, the row weights, the column means and the scales."""
    X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
    y, (n, p) = problem.y, X.shape
    w = np.ones(n) if problem.sample_weight is None else problem.sample_weight
    centre = w @ X / n if problem.data.intercept else np.zeros(p)
    scale = np.ones(p)
    if problem.data.standardize:
        scale = np.sqrt(w @ (X - centre) ** 2 / n)
        scale[scale < 1e-12] = 1
    return (X - centre) / scale, y, w, centre, scale


def admm(problem):
    """Slope, by the alternating direction method of multipliers with residual balancing."""
    X, y, _, _, scale = prepared(problem)
    (n, p), lam = X.shape, problem.lam
    y = y - y.mean() if problem.data.intercept else y
    values, vectors = np.linalg.eigh(X.T @ X / n)
    pull, rho = X.T @ y / n, np.median((X**2).mean(axis=0)) / 4
    z, u = np.zeros(p), np.zeros(p)
    for step in range(ITERATIONS):
        b = vectors @ (vectors.T @ (pull + rho * (z - u)) / (values + rho))
        z, last = prox(b + u, lam / rho), z
        u += b - z
        primal, dual = np.abs(b - z).max(), np.abs(z - last).max()
        if max(primal, dual) <= TOL * np.abs(b + u).max():
            break
        if step % 10 == 9 and step < 200 and max(primal, dual) > 10 * min(primal, dual):
            change = 2 if primal > dual else 0.5
            rho, u = rho * change, u / change
    return z / scale


def descent(problem):
    """The Lasso and the Huber Lasso, by coordinate descent on a screened set of columns."""
    X, y, w, centre, scale = prepared(problem)
    n, p = X.shape
    factor = np.ones(p) if problem.penalty_factor is None else problem.penalty_factor
    levels, is_positive = problem.lam[0] * factor, problem.domain == "nonnegative"
    knee = np.inf if problem.mu is None else np.sqrt(n) * problem.mu[0]
    columns, weighted = X.T.copy(), X.T * w / n
    curvature = w @ X**2 / n
    b, level = np.zeros(p), np.median(y) if problem.data.intercept else 0.0
    errors = y - level
    pulls = np.abs(weighted @ np.clip(errors, -knee, knee))
    active = (pulls >= levels / 2 + pulls.max() / 4) & (curvature > 0)
    for _ in range(ITERATIONS):
        r = np.clip(errors, -knee, knee)
        largest = 0.0
        for j in np.flatnonzero(active).tolist():
            target = curvature[j] * b[j] + weighted[j] @ r
            size = max((target if is_positive else abs(target)) - levels[j], 0.0)
            new = (size if target > 0 else -size) / curvature[j]
            if new != b[j]:
                r -= (new - b[j]) * columns[j]
                largest = max(largest, abs(new - b[j]) * curvature[j] ** 0.5)
                b[j] = new
        move = w @ r / n if problem.data.intercept else 0.0
        level += move
        errors = y - level - X @ b
        if max(largest, abs(move)) <= TOL * np.abs(b * curvature**0.5).max() + 1e-14 * r.std():
            pulls = np.abs(weighted @ np.clip(errors, -knee, knee))
            violators = (pulls > levels) & ~active & (curvature > 0)
            if not violators.any():
                break
            active |= violators
    return {"coef": b / scale, "intercept": level - centre @ (b / scale)}


def primal_dual(problem):
    """Square-root Slope, with or without shifts, by the method of Chambolle and Pock."""
    X, y, _, _, scale = prepared(problem)
    (n, p), lam = X.shape, problem.lam
    mu = problem.mu
    radius, reach = 1 / np.sqrt(2 * n), np.linalg.norm(X, 2) or 1.0
    sigma = radius / (np.median(np.abs(y - np.median(y))) * n**0.5 or 1.0)
    tau = 0.3 / sigma  # for the shifts; each block of columns takes a third of the step
    b, t, u = np.zeros(p), np.zeros(n), np.zeros(n)
    level = np.median(y) if problem.data.intercept else 0.0
    fit = ahead = level + t
    for _ in range(ITERATIONS):
        last_u, u = u, u + sigma * (y - ahead)
        u *= min(1, radius / (np.linalg.norm(u) or radius))
        step = tau / reach**2
        last_b, b = b, prox(b + step * (X.T @ u), step * lam)
        if mu is not None:
            t = prox(t + tau * u, tau * mu / np.sqrt(n))
        if problem.data.intercept:
            level += tau * u.mean()
        fit, last = level + X @ b + t, fit
        ahead = 2 * fit - last
        moved = np.linalg.norm(fit - last) + reach * np.linalg.norm(b - last_b)
        if moved * sigma + np.linalg.norm(u - last_u) <= TOL * radius:
            break
    return {"coef": b / scale} | ({} if mu is None else {"shift": t})
