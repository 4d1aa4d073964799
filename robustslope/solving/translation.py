"""Move a cone program's origin to the huge entries of a rough point, so that they hide nothing.

The right-hand side is moved in compensated arithmetic. An entry of a norm stays large enough to
keep its sign and rank, as in `pulling_in`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.certificates.resolution import DOMINANT
from robustslope.certificates.rounding import beyond_rounding
from robustslope.compensated import exact_product, two_product
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.problems.scaling import Scaling, typical
from robustslope.solving.pulling_in import narrowing


class Dominance(NamedTuple):
    """The largest variable, and the typical variable or slack, in scaled units."""

    size: float
    rest: float

    @classmethod
    def of(cls, scaling: Scaling, x: Floats) -> "Dominance":
        form, x = scaling.form, x / scaling.columns
        if form.cones.others:  # where zeros are not exact, so that only the data tells the rest
            return cls(float(np.abs(x).max(initial=0)), scaling.usual)
        terms = np.abs(form.b) + abs(form.A) @ np.abs(x)
        slack = beyond_rounding(np.abs(form.b - form.A @ x), 4 * terms)
        return cls(float(np.abs(x).max(initial=0)), typical(np.concatenate([x, slack])))

    @property
    def is_dominated(self) -> bool:
        return self.size > DOMINANT * self.rest


@dataclass(frozen=True, eq=False)
class Translation:
    """x = origin + the translated x, where the origin is the exact sum of the rows of `parts`."""

    original: ConicForm
    parts: Floats

    @classmethod
    def of(cls, form: ConicForm, x: Floats, widths: Floats) -> "Translation":
        """Take out what is beyond each entry's width."""
        parts = np.zeros((3, x.size))
        parts[0] = np.where(np.abs(x) > widths, x, 0)
        for norm in form.norms:
            own, scale = norm.entries, norm.scale
            base, parts[1, own] = narrowing(x[own] * scale, widths[own] * scale, norm.is_sorted)
            parts[:2, own] = base / scale, parts[1, own] / scale
            product, error = two_product(parts[0, own], scale)
            parts[2, own] = (base - product - error) / scale
        return cls(form, parts)

    @cached_property
    def form(self) -> ConicForm:
        """The program in the translated x, but for a constant in its objective."""
        form = self.original
        b = exact_product(form.A, *-self.parts, plus=[form.b])
        q = exact_product(form.P, *self.parts, plus=[form.q]) if form.P.nnz else form.q
        return replace(form, q=q, b=b, offset=0.0)

    def restored(self, point: PrimalDual) -> PrimalDual:
        return point._replace(x=point.x + self.parts[2] + self.parts[1] + self.parts[0])
