"""The sorted-l1 norm in plain NumPy: its value, its dual and its proximal map.

`weights` is a number, or one non-negative weight per entry of `v`, in non-increasing order.
"""

from typing import Any

import numpy as np

from robustslope import kernels
from robustslope.arrays import Floats
from robustslope.inputs import as_vector, as_weights


def sorted_l1(v: Any, weights: Any) -> float:
    """J_w(v) = sum_i w_i |v|_(i), with the largest weight on the largest entry."""
    return kernels.sorted_l1(*_checked(v, weights))


def dual_sorted_l1(v: Any, weights: Any) -> float:
    """J*_w(v) = max_k (sum of the k largest |v|) / (w_1 + ... + w_k)."""
    return kernels.dual_sorted_l1(*_checked(v, weights))


def prox_sorted_l1(v: Any, weights: Any) -> Floats:
    """argmin_x |x - v|^2 / 2 + J_w(x)."""
    return kernels.prox_sorted_l1(*_checked(v, weights))


def _checked(v: Any, weights: Any) -> tuple[Floats, Floats]:
    if (size := np.size(v)) == 0:
        raise ValueError("v is empty; pass at least one number.")
    return as_vector(v, "v", size, "weight"), as_weights(weights, "weights", size, "entry of v")
