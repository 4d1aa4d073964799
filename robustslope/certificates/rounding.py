"""The one rounding policy: what floating point cannot show is not held against a point.

A sum of products is granted `ROUNDING` times the sum of its terms' sizes. A condition that holds
within that allowance holds exactly for data that differs from the user's in its last few bits.
"""

from typing import TypeVar

import numpy as np

from robustslope.arrays import ROUNDING, Floats

Size = TypeVar("Size", float, Floats)


def allowance(terms: Size) -> Size:
    """The rounding error granted to a sum whose terms' absolute values add up to `terms`."""
    return ROUNDING * terms


def beyond_rounding(error: Floats, terms: Floats | float) -> Floats:
    """What is left of a non-negative error, entry by entry, once its allowance is taken off."""
    return np.maximum(error - ROUNDING * terms, 0)
