"""Each reference case has the difficulty that it claims, and is the same everywhere."""

import hashlib

import numpy as np
import pytest
from scipy import sparse

import robustslope as rs
from robustslope.problems.registry import BUILDERS
from robustslope.validation import case, catalogue

CASES = catalogue()


def of_kind(*kinds):
    return pytest.mark.parametrize("subject", [c for c in CASES if c.kind in kinds], ids=str)


def test_every_builder_has_cases_with_distinct_names_and_a_purpose():
    assert {c.builder for c in CASES} == set(BUILDERS)
    assert len({c.name for c in CASES}) == len(CASES)
    for each in CASES:
        assert each.problem.name == each.builder
        assert case(each.name) == each
        assert each.purpose.endswith(".")


def test_the_generated_data_never_changes():
    digest = hashlib.sha256()
    for each in CASES:
        problem = each.problem
        X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
        names = () if each.kind == "stackloss" else ("lam", "mu", "delta", "eps", "compensation")
        for value in (X, problem.y, *(getattr(problem, name, None) for name in names)):
            if value is not None:
                digest.update((np.asarray(value, "<f8") + 0.0).tobytes())
    assert digest.hexdigest()[:16] == "eaa59eac0f69c69e"


@pytest.mark.parametrize("subject", CASES, ids=str)
def test_the_reference_passes_its_own_check(subject):
    solution = subject.solution
    assert (solution is None) == (subject.kind == "infeasible")
    if solution is None:
        assert rs.check(subject, None).ok
        return
    assert solution.coef.any() != (subject.kind == "all-zero")
    assert rs.check(subject, solution.coef, intercept=solution.intercept, shift=solution.shift).ok


@of_kind("tied", "steep-weights")
def test_tied_cases_have_a_cluster(subject):
    sizes = np.abs(subject.solution.coef[subject.solution.support])
    assert np.unique(sizes).size <= sizes.size - 2


@of_kind("zero-residual")
def test_zero_residual_cases_interpolate(subject):
    assert np.abs(subject.solution.residual).max() < 1e-12


@of_kind("huge-outliers")
def test_huge_outliers_dominate_the_objective_but_leave_the_coefficients(subject):
    easy = case(f"{subject.builder}-easy").solution
    assert subject.solution.objective > 1e9 * easy.objective
    np.testing.assert_allclose(subject.solution.coef, easy.coef, atol=1e-10)


@of_kind("non-unique")
def test_non_unique_cases_have_another_optimum_which_passes(subject):
    coef = subject.solution.coef
    other = coef.copy()
    other[[0, -1]] = (coef[0] + coef[-1]) * np.array([0.45, 0.55])
    assert np.abs(other - coef).max() > 0.1
    verdict = rs.check(subject, other)
    assert verdict.ok
    assert verdict.distance is None
    other[[0, -1]] = (coef[0] + coef[-1]) * np.array([1.01, -0.01])
    assert not rs.check(subject, other, explain=False).ok


@of_kind("non-convex", "non-convex-pair", "infeasible")
def test_the_lift_is_slack_on_the_non_convex_cases(subject):
    lifted = subject.problem.to_cvxpy().solve("CLARABEL")
    assert lifted < 0.9 * (subject.solution.objective if subject.solution else np.inf)


@of_kind("non-convex-pair")
def test_both_of_a_pair_pass_and_their_midpoint_fails(subject):
    assert rs.check(subject, -subject.solution.coef).ok
    assert not rs.check(subject, 0 * subject.solution.coef, explain=False).ok


def test_filters_and_unknown_names():
    assert list(map(str, catalogue("slope", "lasso", kind="easy"))) == ["lasso-easy", "slope-easy"]
    with pytest.raises(ValueError, match="did you mean 'slope-tied'"):
        case("slope_tied")
    with pytest.raises(ValueError, match="Unknown kind 'tied'"):
        catalogue("lasso", kind="tied")
    with pytest.raises(ValueError, match="Unknown builder"):
        catalogue("ridge")


def test_the_newer_options_come_only_when_asked_for():
    def options(*builders, **filters):
        return set().union(*(each.options for each in catalogue(*builders, **filters)))

    assert options("slope") == {"intercept", "standardize", "sparse"}
    assert options("slope", supports="all") == options() >= {"sample_weight", "penalty_factor"}
    assert options("dantzig") >= {"nonnegative", "domain"}
    assert options("slope", supports=[]) == set()


@of_kind("pool-then-clip")
def test_the_cluster_spans_a_drop_of_the_weights(subject):
    assert subject.solution.coef[1] == -subject.solution.coef[2] != 0


@pytest.mark.parametrize("builder", BUILDERS)
def test_several_cases_need_the_last_column(builder):
    solutions = [each.solution for each in catalogue(builder) if each.solution]
    assert sum(each.unique and each.coef[-1] != 0 for each in solutions) >= 3
