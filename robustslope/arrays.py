"""Array types, the unit of rounding, and a few measures of size."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a float64 ndarray or a SciPy sparse array

EPS = float(np.finfo(float).eps)
ROUNDING = 4 * EPS  # the relative error granted to a sum of products: see certificates/rounding.py


def frozen(array: Floats) -> Floats:
    """A read-only view, which leaves the array's own flags alone."""
    view = array.view()
    view.flags.writeable = False
    return view


def length(vector: Floats) -> float:
    """The Euclidean norm."""
    return float(vector @ vector) ** 0.5


def median(values: Floats) -> float:
    """The median, without the overhead that `np.median` has on short vectors."""
    middle = [(values.size - 1) // 2, values.size // 2]
    return float(np.partition(values, middle)[middle].sum() / 2)


def median_scale(residual: Floats) -> float:
    """The median of |residual|, scaled to be the standard deviation of Gaussian noise."""
    return float(median(np.abs(residual)) / ndtri(0.75))
