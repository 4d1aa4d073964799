"""The conic certificate refuses each kind of error, however small beside the largest term."""

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.certificates.conic import Certifier
from robustslope.problems.cones import OtherCone
from robustslope.problems.conic_form import PrimalDual
from robustslope.problems.split import Split
from robustslope.solving.certified import optimum
from robustslope.solving.settings import Settings


def form_of(objective, *constraints):
    return Split.of(cp.Problem(cp.Minimize(objective), list(constraints))).form


def test_any_entry_moved_fails(rng):
    b, X = cp.Variable(6), rng.standard_normal((8, 6))
    norm = rs.sorted_l1(b, np.linspace(0.9, 0.3, 6))
    form = form_of(cp.norm(X @ b - X[:, 0] * 3 - 1) + norm, b <= 1.5, cp.sum(b) == 1)
    (point, certificate, _), certifier = optimum(form, Settings()), Certifier(form)
    assert certificate.gap <= 1e-14
    for side, values in enumerate(point):
        for position in range(values.size):
            moved = [each.copy() for each in point]
            moved[side][position] += 1e-8
            assert certifier.certify(PrimalDual(*moved), 1e-12).gap > 1e-10


def test_a_huge_term_does_not_excuse_a_small_entry():
    x = cp.Variable(2)
    form = form_of(cp.norm1(x), x >= [1e15, 1])
    certify = Certifier(form).certify
    assert certify(PrimalDual(np.array([1e15, 1]), np.ones(2)), 1e-12).gap == 0
    wrong = certify(PrimalDual(np.array([1e15, 2]), np.ones(2)), 1e-12)
    assert wrong.duality < 1e-14 < 0.1 < wrong.gap


def test_rays_are_checked():
    x = cp.Variable(2)
    infeasible = Certifier(form_of(x[1], x[0] >= 1, x[0] <= 0))
    assert infeasible.proves_infeasible(np.ones(2), 1e-10)
    assert not infeasible.proves_infeasible(np.array([1, 1 + 1e-9]), 1e-10)
    assert not infeasible.proves_infeasible(np.zeros(2), 1e-10)
    falling = Certifier(form_of(cp.sum(x), x <= 0))
    assert falling.proves_unbounded(np.array([-1.0, 0]), 1e-10)
    assert not falling.proves_unbounded(np.array([-1.0, 1e-20]), 1e-10)


@pytest.mark.parametrize(
    ("cone", "boundary", "dual_boundary"),
    [
        (OtherCone("exponential", 3), [1, 1, np.e], [-1, 1, np.exp(-2)]),
        (OtherCone("power", 3, (0.25, 0.75)), [16, 1, -2], [4, 0.75, -2]),
        (OtherCone("semidefinite", 3), [1, 2 * 2**0.5, 4], [4, -2 * 2**0.5, 1]),
    ],
)
def test_other_cones(cone, boundary, dual_boundary):
    for dual, point in [(False, np.array(boundary)), (True, np.array(dual_boundary))]:
        assert cone.distance(point, dual) < 1e-14
        assert cone.distance(point - [0, 0, 0.01], dual) > 1e-3
