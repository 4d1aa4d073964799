"""The one kind of custom domain that can be written down: G @ coef <= h."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Matrix
from robustslope.problems.domains import Domain


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """The domain G @ coef <= h, as a function that a selector's builder accepts."""

    G: Matrix
    h: Floats

    def __call__(self, coef: cp.Variable) -> list[cp.Constraint]:
        return [self.G @ coef <= self.h] if self.h.size else []

    @classmethod
    def of(cls, region: Domain) -> "Polyhedron | None":
        """The domain with a sparse G, or None if it is curved or needs further variables."""
        p = region.signs.shape[1]
        if region.curved or region.rows.shape[1] > p:
            return None
        identity = sparse.eye_array(p, format="csr")
        G = sparse.vstack([region.rows, identity[~region.signs[0]], -identity[~region.signs[1]]])
        h = np.pad(region.limits, (0, G.shape[0] - region.limits.size))
        return cls(sparse.csr_array(G), h + 0.0)
