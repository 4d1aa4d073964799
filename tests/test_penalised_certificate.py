"""The certificate, and the route that trusts nothing else."""

import numpy as np
import pytest
from penalised_cases import BUILDERS, build, regression

import robustslope as rs
from robustslope.certificates.penalised import certify
from robustslope.certificates.subgradients import Block
from robustslope.kernels import dual_sorted_l1, prox_sorted_l1, sorted_l1
from robustslope.solving.proposals import Proposal
from robustslope.solving.route import PenalisedRoute
from robustslope.solving.settings import Settings

X, Y = regression(30, 8)
OPTIONS = {
    "intercept": True,
    "standardize": True,
    "sample_weight": np.arange(30) % 4,
    "penalty_factor": [1, 1, 0, 2, 1, 1, 0.5, 1],
}


def test_the_entrywise_test_agrees_with_the_definition_of_a_subgradient(rng):
    seen = set()
    for _ in range(400):
        weights, v = np.sort(rng.integers(4, size=5))[::-1] * 1.0, 3 * rng.normal(size=5)
        x = prox_sorted_l1(v, weights)
        g = v - x + (rng.random() < 0.7) * 0.05 * (np.eye(5)[0] - np.eye(5)[rng.integers(5)])
        aligned = abs(g @ x - sorted_l1(x, weights)) < 1e-9
        expected = aligned and dual_sorted_l1(g * (np.abs(g) > 1e-14), weights) < 1 + 1e-9
        assert (Block(x, g, weights, 1e-14).violation() < 1e-9) == expected
        seen.add(expected)
    assert seen == {True, False}


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("domain", ["reals", "nonnegative"])
def test_an_error_too_small_for_the_gap_is_still_refused(name, domain, rng):
    problem = build(name, X, Y, **OPTIONS, domain=domain)
    solution = rs.solve(problem, method="fast")
    coef, shift, dual = solution.coef, solution.shift, solution.dual
    assert certify(problem, coef, shift, dual).gap <= 1e-12
    moved = coef * (1 + 1e-8)
    assert problem.objective(moved) == pytest.approx(solution.objective, rel=1e-12)
    assert certify(problem, moved, shift, dual).gap > 1e-10
    assert problem.dual_bound(dual) == pytest.approx(solution.objective, rel=1e-12)


@pytest.mark.parametrize("name", BUILDERS)
def test_any_dual_point_gives_a_lower_bound(name, rng):
    problem = build(name, X, Y, **OPTIONS)
    solution = rs.solve(problem, method="fast")
    for size in (1e-6, 1e-3, 1):
        bound = problem.dual_bound(solution.dual + size * rng.normal(size=30))
        assert solution.objective * (1 - 1000 * size) < bound < solution.objective


class Careless:
    """Fits the largest column exactly, which under a huge mean closes the duality gap."""

    method = "fast"

    def proposals(self, problem, settings):
        coef = np.zeros(problem.lam.size)
        coef[0] = problem.y.mean() - problem.lam[0]
        yield Proposal(coef, None, np.full(30, problem.lam[0] / 30), "careless")


def test_a_small_gap_alone_certifies_nothing():
    columns = np.c_[np.ones(30), X - X.mean(axis=0)]
    problem = rs.lasso(columns, Y + 1e15, 0.1)
    best = PenalisedRoute(Careless).best_point(problem, Settings())
    assert 1 - problem.dual_bound(best.dual) / best.objective < 1e-12
    assert best.gap > 1e-10 and not best.unique


def test_other_domains_are_refused():
    with pytest.raises(ValueError, match="no other domain"):
        certify(rs.lasso(X, Y, 0.1, domain="simplex"), np.zeros(8), None, Y)
