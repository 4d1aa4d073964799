"""Check a point of a cone program, or a ray, in plain NumPy. No solver is trusted.

Each optimality condition is measured against the size of its own terms, so that a large row or
variable cannot hide an error in a small one.
"""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import EPS, Floats
from robustslope.certificates.rounding import allowance
from robustslope.problems.cones import Cones
from robustslope.problems.conic_form import ConicForm, Norm, PrimalDual
from robustslope.problems.scaling import Scaling

TIE = 8 * EPS  # magnitudes this close are tied, since scale * x is rounded
RAY_ERROR = 1e-14  # relative, in a ray's equations
RAY_MARGIN = 1e3  # by this factor a ray's gain exceeds that error


class ConicCertificate(NamedTuple):
    """Relative errors of the optimality conditions.

    Attributes:
        primal: Of Ax + s = b, for an s in the cones that is orthogonal to z.
        dual: Of z in the dual cones, and of Px + q + A'z as minus a subgradient of the norms.
        duality: The gap between the two objectives.
        granted: The part of that gap which was put down to the rounding error of its own terms.
    """

    primal: float
    dual: float
    duality: float
    granted: float = 0.0

    @property
    def within_rounding(self) -> bool:
        return self.granted > 0

    @property
    def gap(self) -> float:
        """The worst of the three."""
        worst = float(np.max(self[:3]))
        return worst if worst < np.inf else np.inf


class Certifier:
    """Holds |A| and |P|, which size the terms of each condition.

    The tip of a curved cone has no size of its own. There, a gap of 1e-12 stands for the rounding
    error of the smallest entry of b.
    """

    def __init__(self, form: ConicForm) -> None:
        self.form, self._A, self._P = form, abs(form.A), abs(form.P)
        self._transposed, self.scaling = self._A.T, Scaling.of(form)
        rows, is_curved = self.scaling.rows, np.arange(form.b.size) >= form.cones.linear
        least = np.abs(rows * form.b).min(where=form.b != 0, initial=1)
        self._floors = is_curved * allowance(least / rows) / 1e-12

    def certify(self, point: PrimalDual, target: float) -> ConicCertificate:
        """The errors at a point. The gap is granted its rounding only where it misses `target`.

        Beside cones other than the linear and second-order ones, points are not polished, and
        errors are measured against the largest row and column.
        """
        form, cones, (x, z) = self.form, self.form.cones, point
        slack, costs = form.b - form.A @ x, form.reduced_costs(point)
        row_sizes = np.abs(form.b) + self._A @ np.abs(x)
        curvature = self._P @ np.abs(x)
        column_sizes = np.abs(form.q) + curvature + self._transposed @ np.abs(z)
        value = form.objective(x)
        quadratic = float(x @ (form.P @ x))
        gap = abs(quadratic + form.penalty(x) + float(form.q @ x + form.b @ z))
        terms = float(np.abs(x) @ (curvature / 2 + np.abs(form.q))) + form.penalty(x)
        size = max(abs(value), abs(value - form.offset)) or terms
        rounding = allowance(float(row_sizes @ np.abs(z) + column_sizes @ np.abs(x)))
        if cones.others:
            primal = _outside(cones, slack, row_sizes.max())
            dual = max(
                _outside(cones, z, np.abs(z).max(), dual=True),
                _stationarity(form, x, costs, np.full(x.size, column_sizes.max())),
            )
            size = max(size, terms) or float(np.abs(form.b) @ np.abs(z))
        else:
            primal = _complementarity(cones, slack, z, row_sizes + self._floors)
            dual = max(
                _outside(cones, z, _per_cone(cones, np.abs(z)), dual=True),
                _stationarity(form, x, costs, column_sizes),
            )
        plain = ConicCertificate(primal, dual, _ratio(gap, size))
        if plain.duality <= target or gap > 2 * rounding + target * size:
            return plain
        return ConicCertificate(primal, dual, _ratio(max(gap - rounding, 0), size), plain.duality)

    def proves_infeasible(self, z: Floats, tol: float) -> bool:
        """Farkas's lemma: z is in the dual cones, A'z = 0 and b'z < 0."""
        form, sizes = self.form, np.abs(z)
        errors = np.abs(form.transposed @ z), self._transposed @ sizes
        cone_sizes = _per_cone(form.cones, sizes)
        gain = -float(form.b @ z), float(np.abs(form.b) @ sizes)
        return self._is_ray(errors, (z, cone_sizes, True), gain, tol)

    def proves_unbounded(self, direction: Floats, tol: float) -> bool:
        """From any feasible point, the direction stays feasible and lowers the objective."""
        form, sizes = self.form, np.abs(direction)
        errors = np.abs(form.P @ direction), self._P @ sizes
        cone_sizes = _per_cone(form.cones, self._A @ sizes)
        gain = -float(form.q @ direction) - form.penalty(direction), float(np.abs(form.q) @ sizes)
        return self._is_ray(errors, (-(form.A @ direction), cone_sizes, False), gain, tol)

    def _is_ray(
        self,
        equations: tuple[Floats, Floats],
        member: tuple[Floats, Floats, bool],
        gain: tuple[float, float],
        tol: float,
    ) -> bool:
        """Each argument is a quantity and the size of its terms. `tol` serves unpolished cones."""
        cones, (errors, sizes), (v, cone_sizes, dual) = self.form.cones, equations, member
        if cones.others:
            sizes, cone_sizes = sizes.max(keepdims=True), cone_sizes.max(keepdims=True)
        error = max(_ratio(errors, sizes), _outside(cones, v, cone_sizes, dual))
        limit = max(tol, RAY_ERROR) if cones.others else RAY_ERROR
        return error <= limit and gain[0] > RAY_MARGIN * max(error, EPS) * gain[1]


def _outside(cones: Cones, v: Floats, sizes: Floats | float, dual: bool = False) -> float:
    """The relative distance of v from the cones."""
    distances = np.abs(v - cones.project(v, dual))
    for cone, rows in zip(cones.others, cones.other_rows, strict=True):
        distances[rows] = cone.distance(v[rows], dual)
    return _ratio(distances, sizes)


def _complementarity(cones: Cones, slack: Floats, z: Floats, sizes: Floats) -> float:
    """How far the slack is from the face of the cones that is orthogonal to z."""
    sizes, error = sizes.copy(), np.abs(slack - cones.project(slack))
    tight = np.flatnonzero(z[: cones.linear])
    error[tight] = np.abs(slack[tight])
    if cones.heads.size:
        # The Jordan product of s and z vanishes. Unlike s'z, it is linear in their errors.
        rows, heads = cones.second_order_rows, cones.heads
        product = slack * z
        inner, height = cones.sums(product), z[heads].repeat(cones.second_order)
        product[rows] = slack[heads].repeat(cones.second_order) * z[rows] + height * slack[rows]
        product[heads] = inner
        error[rows] += np.abs(product[rows]) / np.where(height > 0, height, 1)
        # An error passes between the head and a row in proportion to that row's share of the tail.
        share, tail = np.zeros(z.size), cones.tail_norms(slack).repeat(cones.second_order)
        share[rows] = np.where(
            height > 0,
            np.abs(z[rows]) / np.where(height > 0, height, 1),
            np.abs(slack[rows]) / np.where(tail > 0, tail, 1),
        )
        share[heads] = 1
        sizes[rows] += share[rows] * cones.sums(share * sizes).repeat(cones.second_order)
    return _ratio(error, sizes)


def _stationarity(form: ConicForm, x: Floats, costs: Floats, sizes: Floats) -> float:
    free = np.ones(x.size, dtype=bool)
    for norm in form.norms:
        free[norm.entries] = False
    errors = [_subgradient_error(norm, x, costs, sizes) for norm in form.norms]
    return max([_ratio(np.abs(costs[free]), sizes[free]), *errors])


def _subgradient_error(norm: Norm, x: Floats, costs: Floats, sizes: Floats) -> float:
    """Within a cluster of tied entries, no k slopes add up to more than its k largest weights, and
    unless the cluster is zero, all of them add up to exactly its weights."""
    own, magnitudes = norm.entries, norm.magnitudes(x)
    slopes = (
        np.where(magnitudes > 0, -np.sign(x[own]) * costs[own], np.abs(costs[own])) / norm.scale
    )
    sizes = sizes[own] / norm.scale
    order = np.argsort(-magnitudes)
    ranked = magnitudes[order]
    starts = np.append(True, ranked[1:] < (1 - TIE) * ranked[:-1]) | (not norm.is_sorted)
    cluster = np.cumsum(starts) - 1
    order = order[np.lexsort(((allowance(sizes) - slopes)[order], cluster))]
    excess, sizes = slopes[order] - norm.weights, sizes[order] + norm.weights
    firsts = np.flatnonzero(starts)
    ends = np.append(firsts[1:], own.size)
    for first, end in zip(firsts[ends - firsts > 1], ends[ends - firsts > 1], strict=True):
        excess[first:end], sizes[first:end] = excess[first:end].cumsum(), sizes[first:end].cumsum()
    whole = ends[ranked[firsts] > 0] - 1
    excess[whole] = np.abs(excess[whole])
    return _ratio(np.maximum(excess, 0), sizes)


def _per_cone(cones: Cones, sizes: Floats) -> Floats:
    """Each row's size, replaced by the Euclidean norm over its cone."""
    return np.sqrt(np.bincount(cones.owner, sizes * sizes))[cones.owner]


def _ratio(errors: Floats | float, sizes: Floats | float) -> float:
    """The largest error over its size, where no error needs no size."""
    with np.errstate(divide="ignore", invalid="ignore"):
        worst = float(np.max(np.where(errors == 0, 0.0, np.divide(errors, sizes)), initial=0))
    return worst if worst < np.inf else np.inf
