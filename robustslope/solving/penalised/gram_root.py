"""A short matrix that stands in for a tall one."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from robustslope.arrays import Floats, Indices
from robustslope.problems.design import Design


class GramRoot(NamedTuple):
    """R with R'R = X'X: a row per independent column, then a row of zeros."""

    design: Design
    independent: Indices
    triangle: Floats  # the independent columns of R

    @classmethod
    def of(cls, design: Design) -> "GramRoot":
        norms = np.where(design.column_norms > 0, design.column_norms, 1.0)
        unit = design.factor / norms
        factor, pivots, rank, _ = lapack.dpstrf(design.unscaled_gram * unit * unit[:, None])
        matrix = np.zeros((rank + 1, norms.size))
        matrix[:rank, pivots - 1] = np.triu(factor[:rank]) * norms[pivots - 1]
        independent = pivots[:rank] - 1
        return cls(Design.plain(matrix), independent, matrix[:rank, independent])

    def response(self, products: Floats) -> Floats:
        """A vector z with R'z = X'y, given X'y."""
        return np.append(solve_triangular(self.triangle, products[self.independent], "T"), 0)
