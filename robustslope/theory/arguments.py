"""Checks of the quantities that recur in the theorems."""

from typing import Any

import numpy as np

from robustslope.arrays import Floats
from robustslope.inputs import as_floats, as_number, as_vector, as_weights
from robustslope.weights import coefficient_weights


def as_positive(value: Any, name: str) -> float:
    if (number := as_number(value, name)) == 0:
        raise ValueError(f"{name} is 0; pass a positive number.")
    return number


def any_vector(value: Any, name: str) -> Floats:
    """A vector whose length sets a dimension."""
    array = as_floats(value, name)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}; pass a vector with at least one entry.")
    return as_vector(array, name, array.size, "dimension")


def any_weights(value: Any, name: str) -> Floats:
    """A weight sequence whose length sets a dimension."""
    vector = any_vector(value, name)
    return as_weights(vector, name, vector.size, "dimension")


def lam_for_rows(lam: Floats, n: int) -> Floats:
    """What the paper means by lam on a vector of n entries: C sqrt(log(e n / i) / n).

    C is that of `lam`, whose last entry is C / sqrt(n).
    """
    return coefficient_weights(n, n, lam[-1] * np.sqrt(n))
