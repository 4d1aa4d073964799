"""The solutions of small problems in 150-digit arithmetic, by code apart from the package."""

import decimal
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

decimal.getcontext().prec = 150
TINY = Decimal("1e-90")
DEPENDENT = Decimal("1e-28")  # the squared distance of columns that differ only by rounding
EPS = np.finfo(float).eps

exact = np.frompyfunc(lambda value: Decimal(float(value)), 1, 1)
root = np.frompyfunc(lambda value: Decimal(value).sqrt(), 1, 1)


def units_and_factors(problem: Any) -> tuple[Any, Any]:
    """What multiplies each coefficient in the penalty (or would), and which are penalised."""
    factor = getattr(problem, "penalty_factor", None)
    factor = np.ones(problem.data.shape[1]) if factor is None else factor
    return problem.data.scale * np.where(factor > 0, factor, 1), factor > 0


def row_weights(problem: Any) -> Any:
    weights = getattr(problem, "sample_weight", None)
    return np.ones(problem.y.size) if weights is None else weights


def standard_form(problem: Any, convert: Any) -> tuple[Any, Any, Any]:
    """The centred and scaled matrix, the centred y and the weights, on the rows that count."""
    w = row_weights(problem)
    X = (problem.X.toarray() if sparse.issparse(problem.X) else problem.X)[w > 0]
    varies = np.ptp(X, axis=0) > 16 * EPS * np.abs(X[0])
    X, y, w = convert(X), convert(problem.y[w > 0]), convert(w[w > 0])
    if problem.data.intercept:
        X, y = X - X[0], y - np.sort(y)[y.size // 2]
        X = (X - w @ X / w.sum()) * varies.astype(int)
    return X / convert(units_and_factors(problem)[0]), y, w


def solved(matrix: Any, right: Any) -> Any:
    """Gauss-Jordan elimination on a Gram matrix. None if that is singular."""
    table = np.hstack([matrix, right])
    for i in range(len(matrix)):
        if table[i, i] <= DEPENDENT * matrix[i, i]:
            return None
        row = table[i, i:] / table[i, i]
        table[:, i:] -= np.outer(table[:, i], row)
        table[i, i:] = row
    return table[:, len(matrix) :]


def clusters(x: Any, products: Any, error: Any, weights: Any) -> list[tuple[Any, Any]]:
    """The members and the summed weight of each cluster. Floats can tie where the truth does not,
    so a cluster is split wherever the dual point, whose products have this error, allows."""
    order = np.argsort(-np.abs(x))[: np.count_nonzero(x)]
    sizes, found = np.abs(x[order]), []
    edges = [0, *np.flatnonzero(sizes[:-1] - sizes[1:] > 8 * EPS * sizes[1:]) + 1, order.size]
    for start, end in pairwise(edges if order.size else []):
        members = order[start:end]
        members = members[np.argsort(-np.sign(x[members]) * products[members])]
        slack = np.cumsum(weights[start:end] - np.sign(x[members]) * products[members])
        tight = (slack[:-1] <= 1e-10 * weights[0]) & (error[members].max() <= 1e-10 * weights[0])
        cuts = [0, *np.flatnonzero(tight) + 1, members.size]
        for low, high in pairwise(cuts):
            found.append((members[low:high], exact(weights[start + low : start + high]).sum()))
    return found


def penalised_minimiser(problem: Any, solution: Any) -> Any:
    """The scaled coefficients that are best among those with the solution's signs, ties and order,
    and by what share its dual point is infeasible. None where they are not determined."""
    (X, y, w), n = standard_form(problem, exact), problem.y.size
    (units, penalised), rows = units_and_factors(problem), row_weights(problem) > 0
    b, u, weights = solution.coef * units, solution.dual[rows], w.astype(float)
    lam, shifts = problem.lam[: penalised.sum()], np.eye(y.size, dtype=int) / w[:, None]
    blocks = [(X[:, penalised], b[penalised], lam, np.flatnonzero(penalised))]
    blocks += [(X[:, [j]], b[[j]], np.zeros(1), np.array([j])) for j in np.flatnonzero(~penalised)]
    if problem.mu is not None:
        blocks.append((shifts, weights * solution.shift[rows], problem.mu[: y.size] / n**0.5, None))
    columns, sums, signs = [], [], []
    for matrix, x, ranked, owners in blocks:
        floats = matrix.astype(float)
        for members, total in clusters(x, u @ floats, EPS * np.abs(u) @ np.abs(floats), ranked):
            own, sign = np.zeros(b.size, dtype=int), np.sign(x[members]).astype(int)
            if owners is not None:
                own[owners[members]] = sign
            columns, sums = [*columns, matrix[:, members] @ sign], [*sums, total]
            signs.append(own)
    if problem.data.intercept:
        columns, sums = [*columns, exact(np.ones(y.size))], [*sums, Decimal(0)]
        signs.append(np.zeros(b.size, dtype=int))
    A = np.array(columns, dtype=object).reshape(-1, y.size).T
    both = solved(A.T * w @ A, np.column_stack([A.T @ (w * y), np.array(sums, dtype=object)]))
    if both is None:
        return None
    fit, drift = both.T
    left, smoothing = y - A @ fit, Decimal(n)
    if "sqrt" in problem.name:
        if (room := 1 - 2 * n * (drift @ sums if sums else 0)) <= Decimal("1e-9"):
            return None
        smoothing = root(2 * n * (left * w @ left) / room)
    best = (fit - smoothing * drift) @ np.array(signs, dtype=int).reshape(-1, b.size)
    rounding = 2 * EPS * (np.abs(problem.y[rows]) + abs(problem.X)[rows] @ np.abs(solution.coef))
    rounding += 2 * EPS * abs(solution.intercept) + 1e-100
    is_noiseless = (np.abs(left.astype(float)) <= rounding + np.median(rounding)).all()
    if is_noiseless and A.shape[1] < y.size:  # the dual point is not determined
        return best.astype(float), 0.0
    dual = w * (A @ drift + (0 if is_noiseless else left / smoothing))
    excess = 0.0
    for matrix, _, ranked, owners in blocks:
        products = (dual @ matrix).astype(float)
        rounded = 8 * EPS * np.linalg.norm(matrix.astype(float), axis=0) * np.linalg.norm(u)
        one_sided = problem.domain == "nonnegative" and owners is not None
        sizes = np.maximum((products if one_sided else np.abs(products)) - rounded, 0)
        over = np.cumsum(np.sort(sizes)[::-1] - ranked) / np.maximum(np.cumsum(ranked), 1e-300)
        excess = max(excess, over.max())
    return best.astype(float), excess


def selector_minimiser(problem: Any) -> Any:
    """The scaled coefficients by the dual simplex method, or None if the problem is infeasible.

    For the Dantzig and MU selectors, whose linear programs are exact.
    """
    (Z, y, _), (n, p) = standard_form(problem, exact), problem.data.shape
    signs = np.eye(p, dtype=int)
    signs = signs if problem.domain == "nonnegative" else np.hstack([signs, -signs])
    A, g, delta = Z.T @ Z @ signs / n, Z.T @ y / n, Decimal(problem.delta)
    rows = np.vstack([A, -A]) - (1 + delta) * delta
    limits = np.append(g, -g) + Decimal(problem.eps)
    table = np.column_stack([rows, exact(np.eye(2 * p)), limits])
    costs = exact(np.arange(table.shape[1]) < signs.shape[1])
    basis = signs.shape[1] + np.arange(2 * p)
    while (broken := np.flatnonzero(table[:, -1] < -TINY)).size:
        i = broken[basis[broken].argmin()]  # Bland's rule
        if (entering := np.flatnonzero(table[i, :-1] < -TINY)).size == 0:
            return None
        j = entering[np.argmin(-costs[entering] / table[i, entering])]
        row = table[i] / table[i, j]
        table -= np.outer(table[:, j], row)
        table[i], costs, basis[i] = row, costs - costs[j] * row, j
    x = np.zeros(table.shape[1])
    x[basis] = table[:, -1].astype(float)
    return signs @ x[: signs.shape[1]]
