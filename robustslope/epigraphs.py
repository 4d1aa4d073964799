"""The sorted-l1 norm as a linear program, for any cvxpy model."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import cvxpy as cp
import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.errors import require_memory
from robustslope.inputs import as_choice, as_weights

Term = tuple[cp.Expression, list[cp.Constraint]]

FORMS = ("auto", "textbook", "network")
BYTES_PER_CONSTRAINT = 3000  # in cvxpy and the solver together


def sorted_l1_epigraph(
    x: cp.Expression, weights: Any, form: str = "auto", name: str = "sorted"
) -> Term:
    """An expression and constraints whose minimum is J_w(x) = sum_i w_i |x|_(i).

    Minimise the expression or bound it from above, and add the constraints to the model.
    Equal weights give a plain l1 norm in every form.

    Args:
        x: An affine vector expression with p entries.
        weights: A number, or p non-negative, non-increasing numbers.
        form: "textbook" has 2p constraints per distinct weight, "network" about
            0.75 p log2(p)^2 in all, and "auto" takes the smaller.
        name: The prefix of the new variables' names.
    """
    if not isinstance(x, cp.Expression) or x.ndim != 1 or not x.is_affine():
        raise ValueError("x must be an affine cvxpy expression with one dimension.")
    weights = as_weights(weights, "weights", x.size, "entry of x")
    as_choice(form, "form", FORMS)
    if weights[0] == weights[-1]:
        return weights[0] * cp.norm1(x), []
    sizes = epigraph_sizes(weights)
    if form == "auto":
        form = min(sizes, key=sizes.__getitem__)
    require_memory(
        f"The {form} epigraph of {x.size:,} entries, with {sizes[form]:,} constraints,",
        BYTES_PER_CONSTRAINT * sizes[form],
        f"The network form has {sizes['network']:,}, and robustslope.solve needs no epigraph.",
    )
    return (_textbook if form == "textbook" else network_epigraph)(x, weights, name)


def epigraph_sizes(weights: Floats) -> dict[str, int]:
    """How many scalar constraints each form needs."""
    p = len(weights)
    comparators = sum(upper.size for upper, _ in comparator_layers(p))
    sums = int(np.count_nonzero(np.diff(weights)))
    return {"textbook": 2 * p * (sums + 1), "network": 2 * p + 3 * comparators}


def _textbook(x: cp.Expression, weights: Floats, name: str) -> Term:
    """J_w = sum_k (w_k - w_(k+1)) S_k, where S_k, the sum of the k largest |x_j|, is the
    minimum over a threshold t of k t + sum_j max(|x_j| - t, 0)."""
    drops = -np.diff(weights)
    ranks = np.flatnonzero(drops)
    size = cp.Variable(x.size, name=f"{name}_size")
    threshold = cp.Variable((ranks.size, 1), name=f"{name}_threshold")
    excess = cp.Variable((ranks.size, x.size), nonneg=True, name=f"{name}_excess")
    sums = cp.multiply(ranks + 1, threshold[:, 0]) + cp.sum(excess, axis=1)
    entries = np.tile(np.arange(x.size), (ranks.size, 1))
    thresholds = threshold @ np.ones((1, x.size))
    constraints = [size >= x, size >= -x, excess >= size[entries] - thresholds]
    return drops[ranks] @ sums + weights[-1] * cp.sum(size), constraints


def network_epigraph(x: cp.Expression, weights: Any, name: str = "sorted") -> Term:
    """Sort |x| with comparators, each relaxed to high >= a, high >= b, high + low = a + b.
    Decreasing weights never gain from moving mass upwards, so the relaxation is exact."""
    comparators, outputs = sorting_network(x.size)
    wire = cp.Variable(x.size + 2 * comparators.shape[1], name=f"{name}_wire")
    a, b, high, low = (wire[indices] for indices in comparators)
    size = wire[: x.size]
    constraints = [size >= x, size >= -x, high >= a, high >= b, high + low == a + b]
    return weights @ wire[outputs], constraints


@lru_cache(maxsize=64)
def sorting_network(p: int) -> tuple[Indices, Indices]:
    """The wires (a, b, high, low) of each comparator, as four rows, and the output wires.

    The inputs are the wires 0 to p - 1.
    """
    current, wires, layers = np.arange(p), p, [np.empty((4, 0), dtype=np.intp)]
    for upper, lower in comparator_layers(p):
        high, low = wires + np.arange(2 * upper.size).reshape(2, -1)
        layers.append(np.array([current[upper], current[lower], high, low]))
        current[upper], current[lower], wires = high, low, wires + 2 * upper.size
    return np.hstack(layers), current


def comparator_layers(p: int) -> Iterator[tuple[Indices, Indices]]:
    """Batcher's merge exchange: the pairs of positions that each parallel step compares."""
    powers = [1 << k for k in reversed(range((p - 1).bit_length()))]
    for bit in powers:
        steps = [(bit, 0)] + [(power - bit, bit) for power in powers if power > bit]
        for distance, wanted in steps:
            upper = np.arange(p - distance)
            upper = upper[upper & bit == wanted]
            yield upper, upper + distance
