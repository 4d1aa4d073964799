"""Prove from the dual point that a penalised problem has only one solution.

Every solution has its zeros and ties where the dual constraints are slack. If the columns of the
clusters that remain are independent, one fit means one solution. The squared loss has one fit. The
square-root loss has one direction of residual, so that must also lie outside the columns' span.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, qr

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.certificates.penalised import DualPoint
from robustslope.certificates.subgradients import Block
from robustslope.problems.design import dense
from robustslope.problems.penalised import PenalisedProblem

TIGHT = 1e-9  # the relative slack below which a dual constraint may be active
INDEPENDENT = 1e-9  # the least distance of a unit column from the span of the others
WELL_POSED = 1e-5  # the least such distance that the Gram matrix can show
QR_LIMIT = 5_000_000  # entries


def is_unique(problem: PenalisedProblem, dual: Floats) -> bool:
    """Whether an optimal dual point leaves one solution. Every row must have a positive weight."""
    point, design, (n, p) = DualPoint.of(problem, dual), problem.design, problem.data.shape
    blocks = point.blocks(np.zeros(p), np.zeros(n), point.rounding())
    root = np.ones(n) if problem.sample_weight is None else np.sqrt(problem.sample_weight)
    shifts = sparse.csc_array((n, 0))
    if problem.mu is not None:
        shifts = sparse.diags_array(1 / root) @ _clusters(blocks.pop(), np.arange(n), n)
        shifts = shifts @ sparse.diags_array(shifts.power(2).sum(axis=0) ** -0.5)
    owners = [own for own in (np.arange(p)[problem.penalised], problem.unpenalised) if own.size]
    pooling = sparse.hstack([_clusters(*each, p) for each in zip(blocks, owners, strict=True)])
    extra = [np.ones(n)] * problem.data.intercept
    if point.length >= (1 - TIGHT) * problem.loss.dual_radius:
        extra.append(point.per_weight)
    if pooling.shape[1] + shifts.shape[1] + len(extra) > n:
        return False
    pooling = sparse.csr_array(sparse.diags_array(design.factor) @ pooling)
    used = np.flatnonzero(np.diff(pooling.indptr))
    parts = [design.matrix[:, used] @ pooling[used], np.reshape(extra, (-1, n)).T]
    columns = sparse.hstack(parts) if design.is_sparse else np.hstack(parts)
    return _are_independent(sparse.diags_array(root) @ columns, shifts)


def _clusters(block: Block, positions: Indices, size: int) -> Matrix:
    """One signed indicator for each cluster of the finest pattern that any solution can have."""
    weights, products = block.weights, block.products
    sizes = products if block.nonnegative else np.abs(products)
    tolerance = TIGHT * weights[0] + np.broadcast_to(block.rounding, sizes.shape)
    order = np.flatnonzero(sizes + tolerance >= weights[-1])
    order = order[np.argsort(-sizes[order])]
    slack = np.cumsum(weights[: order.size] - sizes[order])
    tight = slack <= np.maximum.accumulate(tolerance[order]) * np.sqrt(np.arange(order.size) + 1)
    bounds = np.append(0, np.flatnonzero(tight) + 1)
    members = order[: bounds[-1]]
    signs = np.where(products[members] < 0, -1.0, 1.0)
    return sparse.csc_array((signs, positions[members], bounds), shape=(size, bounds.size - 1))


def _are_independent(columns: Matrix, orthonormal: Matrix) -> bool:
    """Whether the columns are independent, of each other and of the orthonormal ones."""
    gram, overlap = dense(columns.T @ columns), dense(orthonormal.T @ columns)
    norms = np.sqrt(gram.diagonal())
    if norms.size == 0 or not norms.all():
        return norms.size == 0
    factor, _, rank, _ = lapack.dpstrf((gram - overlap.T @ overlap) / norms / norms[:, None])
    if rank == norms.size and factor.diagonal().min() > WELL_POSED:
        return True
    if columns.shape[0] * norms.size > QR_LIMIT:
        return False
    factor, _ = qr((dense(columns) - orthonormal @ overlap) / norms, mode="r", pivoting=True)
    return bool(np.abs(factor.diagonal()).min() > INDEPENDENT)
