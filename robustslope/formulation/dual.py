"""The Lagrange dual of a cone program, in cvxpy."""

from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from robustslope.problems.cones import Cones, OtherCone
from robustslope.problems.conic_form import ConicForm


def dual_program(form: ConicForm, maximise: bool) -> cp.Problem:
    """Maximise offset - b'z - x'Px / 2, subject to Px + q + A'z = 0 and z in the dual cones.

    If the form is that of a program which `maximise`s, minimise the negative.
    """
    value, gradient = cp.Constant(form.offset), cp.Constant(form.q, "q")
    constraints: list[cp.Constraint] = []
    if form.b.size:
        z = cp.Variable(form.b.size, name="z")
        gain = -(cp.Constant(form.b, "b") @ z)
        value = gain + value if form.offset else gain
        gradient += cp.Constant(form.A.T, "A'") @ z
        constraints += _in_dual_cones(z, form.cones)
    if form.P.nnz:
        curved = np.flatnonzero(form.P.diagonal())
        x, P = cp.Variable(curved.size, name="x"), form.P[:, curved]
        value -= cp.quad_form(x, cp.Constant(P[curved], "P"), assume_PSD=True) / 2
        gradient += cp.Constant(P, "P") @ x
    objective = cp.Minimize(-value) if maximise else cp.Maximize(value)
    return cp.Problem(objective, [gradient == 0, *constraints])


def _in_dual_cones(z: cp.Variable, cones: Cones) -> Iterator[cp.Constraint]:
    """The zero cone's dual is everything, and the next two kinds are their own duals."""
    if cones.nonneg:
        yield z[cones.nonneg_rows] >= 0
    for size in np.unique(cones.second_order):
        heads = cones.heads[cones.second_order == size]
        if heads.size == 1:
            yield cp.norm(z[heads[0] + 1 : heads[0] + size]) <= z[heads[0]]
        else:
            yield cp.SOC(z[heads], z[heads + np.arange(1, size)[:, None]])
    for cone in dict.fromkeys(cones.others):
        pairs = zip(cones.others, cones.other_rows, strict=True)
        starts = np.array([rows.start for other, rows in pairs if other == cone])
        yield from _in_dual_of(cone, z[starts + np.arange(cone.size)[:, None]])


def _in_dual_of(cone: OtherCone, points: cp.Expression) -> Iterator[cp.Constraint]:
    """Each column of `points` is in the cone's dual."""
    if cone.kind == "exponential":
        yield cp.ExpCone(points[0] - points[1], -points[0], points[2])
    elif cone.kind == "power":
        exponents = np.tile(np.array(cone.exponents)[:, None], points.shape[1])
        bases = points[:-1] / exponents
        if cone.size == 3:
            yield cp.PowCone3D(bases[0], bases[1], points[2], exponents[0])
        else:
            yield cp.PowConeND(bases, points[-1], exponents)
    else:
        place = np.zeros((cone.side, cone.side), dtype=np.intp)
        place[np.tril_indices(cone.side)] = np.arange(cone.size)
        scale = np.where(np.eye(cone.side), 1, 0.5**0.5)
        for point in points.T:
            yield cp.multiply(scale, point[np.maximum(place, place.T)]) >> 0
