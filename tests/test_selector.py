"""Selectors against closed forms and against a dense program written for SciPy."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog

import robustslope as rs
from robustslope import errors
from robustslope.certificates import selector as certificate
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.thresholds import noisy_threshold, pure_threshold
from robustslope.solving.dispatcher import installed_solvers
from robustslope.solving.generation.interior import interior_point
from robustslope.solving.selector.half_space import OVER_HALF_SPACE
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING


def draw(n=20, p=40, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, p))
    return Z, Z[:, :3] @ [2, 1, 1.5] + noise * rng.standard_normal(n)


def dense_lift(A, g, c, eps, nonnegative=False):
    M = np.block([[A, -A], [-A, A]]) + c
    bounds = [(0, None)] * A.shape[1] + [(0, 0 if nonnegative else None)] * A.shape[1]
    x = linprog(np.ones(M.shape[1]), -M, eps - np.concatenate([g, -g]), bounds=bounds).x
    return np.subtract(*np.split(x, 2))


def family(Z, y, **options):
    """Each builder with its A, g, c and eps."""
    n, p = Z.shape
    gram, g = Z.T @ Z / n, Z.T @ y / n
    compensated = rs.compensated_selector(Z, y, 0.1, 0.05, 0.02, **options)
    return {
        "dantzig": (rs.dantzig(Z, y, 0.05, **options), gram, g, 0, 0.05),
        "mu": (rs.mu_selector(Z, y, 0.1, 0.05, **options), gram, g, 0.11, 0.05),
        "pure": (rs.pure_mu_selector(Z, y, 0.1, **options), Z, y, 0.1, 0),
        "compensated": (compensated, gram - 0.02 * np.eye(p), g, 0.11, 0.05),
    }


every_method = pytest.mark.parametrize("method", ["fast", "conic"])
every_member = pytest.mark.parametrize("member", ["dantzig", "mu", "pure", "compensated"])


@every_member
@pytest.mark.parametrize("domain", ["reals", "nonnegative"])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("solver", installed_solvers())
def test_agrees_with_the_dense_program(member, domain, whole, solver):
    problem, *terms = family(*draw(), domain=domain)[member]
    expected = dense_lift(*terms, nonnegative=domain == "nonnegative")
    solution = rs.solve(problem, solver, whole=whole)
    assert_allclose(solution.coef, expected, atol=1e-9)
    assert_array_equal(solution.support, np.flatnonzero(expected))
    assert (solution.solver, solution.verified, solution.unique) == (solver, DUALITY_GAP, True)
    assert solution.method == ("conic" if whole else "fast")
    assert solution.gap <= 1e-12
    assert problem.dual_bound(solution.dual) == pytest.approx(solution.objective, rel=1e-12)


@every_member
@pytest.mark.parametrize("options", [{}, {"intercept": True, "standardize": True}], ids=str)
@pytest.mark.parametrize("domain", ["reals", "nonnegative"])
def test_cvxpy_program_agrees(member, options, domain):
    Z, y = draw()
    Z, y = Z * np.linspace(1, 2, 40) + 0.5, y + 2.2  # about what the offset adds
    problem = family(Z, y, domain=domain, **options)[member][0]
    program, solution = problem.to_cvxpy(), rs.solve(problem)
    assert program.solve(cp.HIGHS) == pytest.approx(solution.objective, rel=1e-8)
    assert_allclose(program.var_dict["coef"].value, solution.coef, atol=1e-7)
    assert_allclose(
        solution.residual, y - solution.intercept - problem.X @ solution.coef, atol=1e-12
    )
    if "intercept" in program.var_dict:
        assert program.var_dict["intercept"].value == pytest.approx(solution.intercept)


def test_one_column():
    Z = np.array([1, -1, 1, -1])
    assert rs.solve(rs.dantzig(Z, 3 * Z, 1)).coef.tolist() == [2]
    assert rs.solve(rs.mu_selector(Z, 3 * Z, 1, 0)).coef == pytest.approx([1], rel=1e-15)


def test_orthogonal_dantzig_is_soft_thresholding():
    solution = rs.solve(rs.dantzig(2 * np.eye(4), [6, -1, 3, -4], 1))
    assert_allclose(solution.coef, [2, 0, 0.5, -1], rtol=1e-15)


@every_member
@pytest.mark.parametrize("level", [0, 0.1])
def test_constant_response(member, level):
    Z, _ = draw()
    solution = rs.solve(family(Z, np.full(20, level), intercept=level != 0)[member][0])
    assert (solution.support.size, solution.gap, solution.unique) == (0, 0, True)
    assert solution.intercept == level


def test_intercept_and_standardize_are_centring_and_scaling():
    Z, y = draw()
    Z = Z * np.geomspace(1e-3, 1e3, 40)
    solution = rs.solve(rs.mu_selector(Z, y + 5, 0.05, 0.05, intercept=True, standardize=True))
    plain = rs.solve(rs.mu_selector((Z - Z.mean(0)) / Z.std(0), y - y.mean(), 0.05, 0.05))
    assert_allclose(solution.coef * Z.std(0), plain.coef, rtol=1e-10)
    assert abs(solution.residual.mean()) < 1e-12


@every_member
def test_huge_offsets_and_a_constant_column(member):
    Z, y = draw()
    Z = np.round(Z * 1024) / 1024  # so that adding the offset is exact
    options = {"intercept": True, "standardize": True}
    expected = rs.solve(family(Z, y, **options)[member][0]).coef
    moved = np.column_stack([Z + 2.0**30, np.ones(20)])
    assert_allclose(
        rs.solve(family(moved, y, **options)[member][0]).coef, [*expected, 0], rtol=1e-9
    )


@every_member
def test_sparse_is_as_dense(member):
    Z, y = draw()
    Z[np.abs(Z) < 0.7] = 0
    problem = family(Z, y, intercept=True, standardize=True)[member][0]
    levels = {name: getattr(problem, name) for name in problem.level_names}
    if member == "compensated":
        levels["compensation"] = problem.compensation
    builder = getattr(rs, problem.name)
    thin = builder(sparse.coo_array(Z), y, **levels, intercept=True, standardize=True)
    assert_allclose(rs.solve(thin).coef, rs.solve(problem).coef, rtol=1e-9)
    assert thin.to_cvxpy().solve(cp.HIGHS) == pytest.approx(rs.solve(problem).objective)


@pytest.mark.parametrize("unit_of_Z", [1e-9, 1, 1e9])
@pytest.mark.parametrize("unit_of_y", [1e-9, 1e9])
def test_units(unit_of_Z, unit_of_y):
    Z, y = draw()
    scaled = rs.solve(rs.dantzig(Z * unit_of_Z, y * unit_of_y, 0.05 * unit_of_Z * unit_of_y))
    expected = rs.solve(rs.dantzig(Z, y, 0.05)).coef
    assert_allclose(scaled.coef * unit_of_Z / unit_of_y, expected, rtol=1e-9)


@pytest.mark.parametrize("delta", [0, 0.1])
@pytest.mark.parametrize("seed", range(5))
def test_very_different_columns_and_a_huge_response(delta, seed):
    Z, y = draw(30, 3, seed=seed)
    Z, y[0] = Z * [1e-4, 1, 1e6], 1e9
    solution = rs.solve(rs.mu_selector(Z, y, delta, 0.1))
    assert solution.gap <= 1e-12
    if delta == 0:  # the bound is so narrow that least squares is the only answer
        assert_allclose(solution.coef * Z.std(0), np.linalg.lstsq(Z / Z.std(0), y)[0], rtol=1e-3)


def test_noiseless_data_is_recovered_with_exact_zeros():
    Z, y = draw(noise=0)
    for problem in (rs.dantzig(Z, y, 0), rs.pure_mu_selector(Z, y, 0)):
        solution = rs.solve(problem)
        assert_allclose(solution.coef, [2, 1, 1.5] + [0] * 37, rtol=1e-13)
        assert solution.gap <= 1e-12


def test_interpolation_is_basis_pursuit():
    Z, y = draw()
    solution = rs.solve(rs.dantzig(Z, y, 0))
    assert_allclose(solution.coef, dense_lift(Z, y, 0, 0), atol=1e-9)
    assert solution.verified == WITHIN_ROUNDING


def test_duplicate_columns_are_not_unique():
    Z, y = draw()
    solution = rs.solve(rs.dantzig(np.column_stack([Z, Z[:, 0], np.zeros(20)]), y, 0.05))
    assert solution.objective == pytest.approx(rs.solve(rs.dantzig(Z, y, 0.05)).objective)
    assert not solution.unique


def test_an_infeasible_point_gets_no_small_gap():
    problem = rs.dantzig(*draw(), 0.05)
    solution = rs.solve(problem)
    moved = solution.coef.copy()
    moved[:2] += [1e-8, -1e-8]  # the same norm
    bound = certificate.lower_bound(
        problem, problem.region.signs, solution.dual, np.empty(0), moved
    )
    violation = certificate.infeasibility(problem, moved, np.empty(0))
    assert min(certificate.gap(problem.objective(moved), bound, violation)) > 1e-8


@every_method
def test_simplex_tie_goes_to_the_smallest_residual(method):
    Z, y = draw()
    y = y / 4.5
    solution = rs.solve(rs.mu_selector(Z, y, 0.5, 0.1, "simplex"), method=method)
    b = cp.Variable(40, nonneg=True)
    closest = cp.Problem(cp.Minimize(cp.norm_inf(Z.T @ (y - Z @ b) / 20)), [cp.sum(b) == 1])
    assert np.abs(Z.T @ solution.residual / 20).max() == pytest.approx(
        closest.solve(cp.CLARABEL), abs=1e-7
    )
    assert solution.coef.min() == 0
    assert solution.coef.sum() == pytest.approx(1, abs=1e-14)
    assert not solution.unique


@pytest.mark.parametrize("domain", ["nonnegative", "simplex"])
@pytest.mark.parametrize("solver", installed_solvers())
def test_infeasible(domain, solver):
    Z, y = draw(30, 5)
    with pytest.raises(rs.InfeasibleError, match="ray"):
        rs.solve(rs.dantzig(Z, -y, 0.05, domain), solver)


def test_a_compensation_that_cancels_the_design_is_infeasible():
    with pytest.raises(rs.InfeasibleError):
        rs.solve(rs.compensated_selector([1, -1], [3, -3], 0, 1, compensation=1))


@pytest.mark.parametrize("domain", ["reals", "nonnegative", "simplex"])
def test_solutions_can_be_sent_to_other_processes(domain):
    solution = rs.solve(rs.mu_selector(*draw(), 2, 0.1, domain))
    assert_array_equal(rs.solve(pickle.loads(pickle.dumps(solution)).problem).coef, solution.coef)


def under_a_common_ceiling(coef):
    ceiling = cp.Variable()
    return [coef <= ceiling, ceiling <= 1.8]


@pytest.mark.parametrize(
    "domain",
    [
        lambda b: [cp.abs(b) <= 1.8],
        lambda b: [cp.sum(b) == 3, cp.norm1(b[1:]) <= 5],
        lambda b: [b >= 0, b[0] <= b[1] + 0.7],
        under_a_common_ceiling,
    ],
)
@every_method
def test_polyhedral_domains_are_certified_independently(domain, method):
    problem = rs.dantzig(*draw(), 0.1, domain, standardize=True)
    solution = rs.solve(problem, method=method)
    (Z, y), b = draw(), cp.Variable(40)
    scale = np.sqrt(np.mean(Z**2, axis=0))
    bound = cp.norm_inf((Z / scale).T @ (y - Z @ b) / 20) <= 0.1
    own = cp.Problem(cp.Minimize(scale @ cp.abs(b)), [bound, *domain(b)])
    assert solution.objective == pytest.approx(own.solve(cp.CLARABEL), rel=1e-7)
    assert solution.objective > rs.solve(rs.dantzig(*draw(), 0.1, standardize=True)).objective
    assert problem.dual_bound(solution.dual) == pytest.approx(solution.objective, rel=1e-12)
    assert solution.verified in (DUALITY_GAP, WITHIN_ROUNDING)
    assert problem.violation(solution.coef) < 1e-8
    assert problem.violation(10 * np.eye(40)[0]) > 1


@pytest.mark.parametrize(
    ("domain", "verified"),
    [
        (lambda b: [cp.norm2(b) <= 2.3], DUALITY_GAP),
        (lambda b: [cp.sum_squares(b[:3] - 1) <= 0.3, b >= -0.2], DUALITY_GAP),
        (lambda b: [cp.sum(cp.exp(b[:3])) <= 11], OVER_HALF_SPACE),
    ],
)
def test_curved_domains_go_to_the_conic_engine(domain, verified):
    problem = rs.dantzig(*draw(), 0.1, domain)
    solution = rs.solve(problem)
    assert solution.objective == pytest.approx(problem.to_cvxpy().solve(cp.CLARABEL), rel=1e-7)
    assert (solution.method, solution.verified, solution.problem) == ("conic", verified, problem)
    assert solution.support.size < 20
    with pytest.raises(ValueError, match="curved part of the domain binds"):
        rs.solve(problem, method="fast")


def test_a_ball_in_closed_form_and_one_that_is_too_small():
    Z, y = np.sqrt(2) * np.eye(2), np.sqrt(2) * np.array([3, 0])  # 2 <= b[0] <= 4, |b[1]| <= 1
    solution = rs.solve(rs.dantzig(Z, y, 1, lambda b: [cp.norm2(b - [4, 2]) <= 2]))
    assert_allclose(solution.coef, [4 - np.sqrt(2), 2 - np.sqrt(2)], rtol=1e-13)
    with pytest.raises(rs.InfeasibleError, match="ray, checked"):
        rs.solve(rs.dantzig(Z, y, 1, lambda b: [cp.norm2(b) <= 1.9]))


@pytest.mark.parametrize("factor", [0.999, 1.001])
def test_the_conic_engine_solves_what_is_stated_and_never_falls_back(factor, monkeypatch):
    problem, right = rs.dantzig(*draw(), 0.1), SelectorProblem.to_cvxpy
    monkeypatch.setattr(
        SelectorProblem, "to_cvxpy", lambda self: right(self.at_level(factor * self.eps, "eps"))
    )
    assert rs.solve(problem).method == "fast"
    with pytest.raises(rs.NotCertifiedError):
        rs.solve(problem, method="conic")


def test_the_program_prints_in_a_few_named_lines():
    lines = str(rs.mu_selector(*draw(), 0.1, 0.1).to_cvxpy()).splitlines()
    assert len(lines) == 5 and max(map(len, lines)) < 100
    assert "fitted == Z @ coef" in lines[-1]


def test_latex_states_the_members_own_bound():
    problems = {name: each[0].latex for name, each in family(*draw(), domain="simplex").items()}
    assert [name for name in problems if r"\delta" not in problems[name]] == ["dantzig"]
    assert [name for name in problems if r"\varepsilon" not in problems[name]] == ["pure"]
    assert [name for name in problems if "D b" in problems[name]] == ["compensated"]


def test_a_curved_domain_that_does_not_bind_is_certified_in_full():
    solution = rs.solve(rs.dantzig(*draw(), 0.1, lambda b: [cp.norm2(b) <= 100]))
    assert (solution.method, solution.verified) == ("fast", DUALITY_GAP)


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ("positive", "Unknown domain"),
        ([0, 1], "Unknown domain"),
        (lambda b: b >= 0, "return a list"),
        (lambda b: [True], "Entry 0"),
        (lambda b: [b >= 0, cp.norm2(b) >= 1], "Entry 1 .* not convex"),
        (lambda b: [b <= cp.Variable(40, boolean=True)], "continuous"),
        (lambda b: [b <= np.ones(3)], "failed on a cvxpy variable"),
        (lambda b: [b <= cp.Parameter()], "without a value"),
        (lambda b: [b <= np.nan], "NaN"),
    ],
)
def test_bad_domains(domain, message):
    with pytest.raises(ValueError, match=message):
        rs.dantzig(*draw(), 0.1, domain)


def test_bad_levels():
    Z, y = draw()
    with pytest.raises(ValueError, match="eps is -1"):
        rs.dantzig(Z, y, -1)
    with pytest.raises(ValueError, match="delta is nan"):
        rs.pure_mu_selector(Z, y, np.nan)
    with pytest.raises(ValueError, match=r"compensation\[0\] is -1"):
        rs.compensated_selector(Z, y, 0, 0, -1)
    with pytest.raises(ValueError, match="compensation has length 2"):
        rs.compensated_selector(Z, y, 0, 0, [1, 1])


def test_whole_program_is_refused_when_too_large(monkeypatch):
    problem = rs.dantzig(*draw(), 0.1)
    monkeypatch.setattr(errors, "MEMORY_LIMIT", 1e5)
    with pytest.raises(ValueError, match="whole selector program"):
        problem.to_cvxpy()
    with pytest.raises(ValueError, match="whole selector program"):
        rs.solve(problem, whole=True)


def test_vanishing_level():
    Z, y = draw()
    level = rs.vanishing_level(rs.mu_selector(Z, y, 0.1, 0))
    assert level == pytest.approx(np.abs(Z.T @ y).max() / 20)
    assert rs.solve(rs.mu_selector(Z, y, 0.1, level)).support.size == 0
    assert rs.solve(rs.mu_selector(Z, y, 0.1, level * (1 - 1e-9))).support.size == 1
    assert rs.vanishing_level(rs.pure_mu_selector(Z, y, 0.1)) == np.inf
    assert rs.vanishing_level(rs.dantzig(Z, y, 0.1, "simplex")) == np.inf


@pytest.mark.parametrize("over", ["eps", "delta"])
def test_path_is_as_fresh_solves(over):
    problem, levels = rs.mu_selector(*draw(), 0, 0), [*np.geomspace(2, 1e-3, 9), 0, 2]
    for level, solution in zip(levels, rs.path(problem, levels, over=over), strict=True):
        assert_allclose(solution.coef, rs.solve(problem.at_level(level, over)).coef, rtol=1e-9)
        assert solution.gap <= 1e-12


def test_no_time_gives_an_uncertified_point():
    with pytest.raises(rs.TimeLimitError) as caught:
        rs.solve(rs.dantzig(*draw(), 0.01), time_limit=0)
    assert caught.value.gap > 0.5


def test_threads_do_not_disturb_each_other():
    problems = [rs.dantzig(*draw(40, 120, seed=seed), 0.01) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        for problem, solution in zip(problems, pool.map(rs.solve, problems), strict=True):
            assert_array_equal(solution.coef, rs.solve(problem).coef)


def test_threshold_formulas():
    assert pure_threshold(0.1, 3, 4 / 3) == pytest.approx(2 * (1 + 1) * 0.3)
    assert noisy_threshold(0.5, 0.25, 2, 3) == pytest.approx(10 / 6 * (0.5 + 5))
    with pytest.raises(ValueError, match="alpha is 1"):
        pure_threshold(0.1, 3, 1)


@pytest.mark.parametrize("pure", [True, False])
def test_thresholding_recovers_the_signs(pure):
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (400, 8))
    Z, truth = X + rng.uniform(-0.01, 0.01, X.shape), np.array([1, -1, 0.01, 0, 0, 0, 0, 0])
    y = X @ truth
    problem = rs.pure_mu_selector(Z, y, 0.01) if pure else rs.mu_selector(Z, y, 0.001, 0.001)
    selection = rs.thresholded(solution := rs.solve(problem))
    assert solution.support.size > 2
    assert_array_equal(selection.coef, [*solution.coef[:2], 0, 0, 0, 0, 0, 0])
    assert "not itself the optimum" in repr(selection)


def test_printing_names_the_columns_and_the_formula():
    Z, y = draw(20, 3)
    text = repr(rs.solve(rs.mu_selector(pd.DataFrame(Z, columns=["oak", "elm", "ash"]), y, 0.1, 0)))
    assert "(1 + delta) delta |b|_1 + eps" in text
    assert "elm" in text


def test_the_interior_point_method_suggests_the_optimal_basis():
    rng = np.random.default_rng(0)
    block, floor, cost = rng.standard_normal((30, 50)), rng.standard_normal(30), 1 + rng.random(50)
    expected = linprog(cost, -block, -floor)
    found = interior_point(block, floor, cost, 1e-9, Settings())
    assert_allclose(found.x, expected.x, atol=1e-6)
    assert_array_equal(found.basis.columns, np.flatnonzero(expected.x))
    assert_array_equal(found.basis.rows, np.flatnonzero(expected.ineqlin.marginals))
    assert interior_point(-np.abs(block), np.abs(floor), cost, 1e-9, Settings()) is None


def test_many_non_zeros():
    Z, y = draw(150, 170, noise=1)
    solution = rs.solve(rs.dantzig(Z, y, 0.005))
    assert solution.support.size > 100
    assert_allclose(solution.coef, dense_lift(Z.T @ Z / 150, Z.T @ y / 150, 0, 0.005), atol=1e-8)
