"""The measures of `check`, its independence of units, and its diagnoses."""

import json
from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np
import pytest

import robustslope as rs
from robustslope.problems.registry import BUILDERS
from robustslope.validation import assert_optimal, case
from robustslope.validation.statements import restated

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 6))
NOISE = RNG.standard_normal(40)
Y = X @ [2, -1, 1, 0, 0, 0] + NOISE
DIRECTION = RNG.standard_normal(8)


def test_the_measures_match_a_closed_form():
    problem = rs.slope(np.eye(4), [8, 6, 4, 2], [1, 0.75, 0.5, 0.25])  # solved by (4, 3, 2, 1)
    assert rs.check(problem, [4, 3, 2, 1]).implied_scale == 1
    verdict = rs.check(problem, [4, 3, 2, 0])
    assert not verdict
    assert verdict.objective == pytest.approx(11.375)
    assert verdict.suboptimality == pytest.approx(0.125 / 11.25)
    assert (verdict.missing, verdict.extra, verdict.violation) == ((3,), (), 0)
    assert verdict.implied_scale is None


def test_a_selector_reports_violation_or_suboptimality():
    problem = rs.dantzig([1, -1, 1, -1], [3, -3, 3, -3], 1)  # |3 - b| <= 1
    below, above = rs.check(problem, [1.5]), rs.check(problem, [2.5])
    assert (below.violation, below.suboptimality) == pytest.approx((0.5, -0.25))
    assert (above.violation, above.suboptimality) == pytest.approx((0, 0.25))
    assert (below.implied_scale, above.factor) == (pytest.approx(1.5), "1/2")


@pytest.mark.parametrize("builder", ["lasso", "huber_lasso", "robust_sqrt_slope"])
def test_shifts_and_intercept_are_optimised_out(builder):
    subject = case(f"{builder}-intercept")
    coef = subject.solution.coef + 0.3 * DIRECTION
    program = subject.problem.to_cvxpy()
    fixed = cp.Problem(program.objective, [*program.constraints, program.var_dict["coef"] == coef])
    verdict = rs.check(subject, coef, explain=False)
    assert verdict.objective == pytest.approx(fixed.solve(cp.CLARABEL), rel=1e-6)
    shift = 1.5 * subject.solution.shift
    given = rs.check(subject, coef, intercept=9, shift=shift, explain=False)
    assert given.objective == pytest.approx(subject.problem.objective(coef, 9, shift), rel=1e-12)


@pytest.mark.parametrize("builder", ["lasso", "robust_sqrt_slope", "dantzig", "pure_mu_selector"])
def test_a_wrong_intercept_fails(builder):
    solution = case(f"{builder}-intercept").solution
    verdict = rs.check(solution, solution.coef, intercept=solution.intercept + 0.01)
    assert not verdict.ok
    assert "the intercept is not" in verdict.findings[0]


def test_shifts_in_the_units_of_the_paper_are_recognised():
    solution = case("robust_sqrt_slope-easy").solution
    verdict = rs.check(solution, solution.coef, shift=solution.shift / np.sqrt(30))
    assert "theta" in verdict.findings[0]


def in_other_units(problem, x_unit, y_unit):
    """The same problem after X and y are multiplied by these; coef gains y_unit / x_unit."""
    of_residual = 1 if "sqrt" in problem.name else y_unit
    units = {"lam": x_unit * of_residual, "mu": of_residual, "eps": x_unit * y_unit}
    units |= {"delta": x_unit, "compensation": x_unit**2, "domain": 1}
    builder = BUILDERS[problem.name]
    arguments = {name: units[name] * getattr(problem, name) for name in builder.arguments}
    if "eps" in arguments and "delta" in arguments:
        arguments["delta"] = np.expm1(np.log1p(4 * problem.growth * x_unit**2) / 2) / 2
    return builder.build(x_unit * problem.X, y_unit * problem.y, **arguments, intercept=True)


@pytest.mark.parametrize("builder", BUILDERS)
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1e20), (1e6, 1e-30)])
def test_the_verdict_does_not_depend_on_units(builder, x_unit, y_unit):
    solution = case(f"{builder}-intercept").solution
    other = rs.solve(in_other_units(solution.problem, x_unit, y_unit))
    for size, is_right in ((1e-9, True), (1e-2, False)):
        coef = solution.coef + size * DIRECTION
        here = rs.check(solution, coef, explain=False)
        there = rs.check(other, coef * y_unit / x_unit, explain=False)
        assert here.ok == there.ok == is_right
    for name in ("suboptimality", "violation", "distance", "drift"):
        assert getattr(there, name) == pytest.approx(getattr(here, name), rel=1e-6)


@pytest.mark.parametrize("size", [1e6, 1e12, 1e40])
@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("build", [rs.huber_lasso, rs.robust_sqrt_slope])
def test_huge_outliers_hide_no_error(build, repeated, size):
    y = np.concatenate([size * np.array([1, -2, 3]), Y[3:]])
    design = np.column_stack([X, X[:, 0]]) if repeated else X
    solution = rs.solve(build(design, y, 0.05, 0.15, intercept=True))
    assert solution.unique != repeated
    extras = {"intercept": solution.intercept, "shift": np.nextafter(solution.shift, 0)}
    assert rs.check(solution, solution.coef * (1 + 1e-9), **extras).ok
    assert not rs.check(solution, 1.01 * solution.coef, explain=False).ok
    extras["shift"] = np.where(np.arange(40) < 3, solution.shift, 0)
    assert not rs.check(solution, solution.coef, **extras).ok


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("build", [rs.lasso, rs.sqrt_lasso, rs.dantzig])
def test_a_huge_coefficient_hides_no_error_in_a_small_one(build, repeated):
    design = np.column_stack([X, X[:, 0]]) if repeated else X
    solution = rs.solve(build(design, Y + 1e8 * X[:, 0], 0.05))
    assert rs.check(solution, solution.coef * (1 + 1e-15)).ok
    for j in (1, 5):
        assert not rs.check(
            solution, solution.coef + 0.02 * np.eye(7)[j, : design.shape[1]], explain=False
        ).ok


def test_a_huge_residual_that_no_column_can_fit_hides_no_error():
    design = np.vstack([np.column_stack([X, X[:, 0]]), np.zeros(7)])
    solution = rs.solve(rs.lasso(design, np.append(Y, 1e9), 0.1))
    assert rs.check(solution, solution.coef * (1 + 1e-9)).ok
    assert not rs.check(solution, 1.01 * solution.coef, explain=False).ok


@pytest.mark.parametrize("build", [rs.lasso, rs.sqrt_lasso, rs.dantzig])
def test_copies_of_a_large_column_may_not_take_opposite_signs(build):
    design = np.column_stack([X[:, 0] * 1e4, X[:, 1] * 1e-4, X[:, 0] * 1e4])
    solution = rs.solve(build(design, Y, 1e-6))
    total, middle = solution.coef[[0, 2]].sum(), solution.coef[1]
    assert rs.check(solution, [total / 2, middle, total / 2]).ok
    assert not rs.check(solution, [2 * total, middle, -total], explain=False).ok


@pytest.mark.parametrize("build", [rs.lasso, rs.sqrt_lasso])
def test_a_zero_objective(build):
    wide = X[:4]
    problem = build(wide, Y[:4], 0)
    interpolant = np.linalg.pinv(wide) @ Y[:4]
    assert rs.check(problem, interpolant).ok
    assert rs.check(problem, interpolant + 100 * np.linalg.svd(wide)[2][-1]).ok
    assert not rs.check(problem, 1.01 * interpolant).ok


@pytest.mark.parametrize("build", [rs.lasso, rs.robust_sqrt_slope, rs.dantzig])
@pytest.mark.parametrize("level", [0, 5])
def test_a_constant_response(build, level):
    problem = build(X, np.full(40, level), 0.1, intercept=True)
    assert rs.check(problem, np.zeros(6), intercept=level).ok
    assert not rs.check(problem, np.full(6, 0.01), explain=False).ok


@pytest.mark.parametrize(
    ("name", "parameters", "scale", "factor"),
    [
        ("lasso-easy", ["lam"], 2, "2"),
        ("slope-standardised", ["lam"], 1 / 60, "1/(2n)"),
        ("slope-non-unique", ["lam"], 1.37, None),
        ("lasso-easy", ["lam"], 0, None),
        ("sqrt_slope-sparse-matrix", ["lam"], np.sqrt(2), "sqrt(2)"),
        ("huber_lasso-intercept", ["lam", "mu"], 1 / 30, "1/n"),
        ("huber_lasso-huge-outliers", ["mu"], 2, "2"),
        ("robust_sqrt_slope-huge-outliers", ["lam"], 0.5, "1/2"),
        ("robust_sqrt_slope-intercept", ["lam", "mu"], 1.1, None),
        ("dantzig-easy", ["eps"], 2, "2"),
        ("pure_mu_selector-easy", ["delta"], 0.5, "1/2"),
    ],
)
def test_the_implied_scale_is_found(name, parameters, scale, factor):
    subject = case(name)
    changes = {each: scale * getattr(subject.problem, each) for each in parameters}
    verdict = rs.check(subject, rs.solve(restated(subject.problem, **changes)).coef)
    assert not verdict.ok
    assert verdict.implied_scale == pytest.approx(scale, abs=1e-6)
    assert (verdict.scaled, verdict.factor) == (" and ".join(parameters), factor)


def test_an_implied_scale_is_true_where_the_residual_is_zero():
    problem = case("sqrt_lasso-wide").problem
    coef = rs.solve(restated(problem, lam=problem.lam / 60**0.5)).coef
    verdict = rs.check(problem, coef)
    assert "range" in verdict.findings[0]
    assert rs.check(restated(problem, lam=problem.lam * verdict.implied_scale), coef).ok


def test_a_rough_answer_to_another_convention_is_still_diagnosed():
    problem = rs.lasso(X, Y, 0.1)
    coef = rs.solve(rs.lasso(X, Y, 0.1 / 40)).coef * (1 + 1e-4 * DIRECTION[:6])
    assert rs.check(problem, coef).factor == "1/n"


def test_a_zero_answer_gets_the_least_multiple():
    verdict = rs.check(rs.lasso(X, Y, 0.1), np.zeros(6))
    assert verdict.implied_scale == pytest.approx(np.abs(X.T @ Y).max() / 40 / 0.1)
    assert "factor of n" in verdict.findings[-1]


def test_domains_that_are_not_named():
    for domain in (lambda b: [b <= 1], lambda b: [cp.norm2(b[:2]) <= 1.7]):
        solution = rs.solve(rs.dantzig(X, Y, 1.0, domain))
        assert rs.check(solution, solution.coef).ok
        assert rs.check(solution, [2, -1, 1, 0, 0, 0], explain=False).violation > 0.01


def test_every_feasible_point_of_the_simplex_passes():
    problem = rs.dantzig(X, X[:, 0], 10, "simplex")
    assert rs.check(problem, np.full(6, 1 / 6)).ok
    assert not rs.check(problem, np.full(6, 1 / 7), explain=False).ok
    assert not rs.check(problem, [1.5, -0.5, 0, 0, 0, 0], explain=False).ok


@pytest.mark.parametrize("entry", [np.nan, np.inf, 1e200, 1e99])
@pytest.mark.parametrize("builder", ["robust_sqrt_slope", "mu_selector"])
def test_a_diverged_solver_fails_without_an_error(builder, entry):
    verdict = rs.check(case(f"{builder}-easy"), np.full(8, entry))
    assert not verdict.ok
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False))["ok"] is False
    assert str(verdict).startswith("FAIL")


def test_a_solution_that_is_not_certified_is_not_trusted():
    solution = case("lasso-easy").solution
    forged = replace(solution, coef=2 * solution.coef, certified=False)
    assert not rs.check(forged, forged.coef).ok
    assert rs.check(forged, solution.coef).ok


def test_named_coefficients_must_be_in_the_order_of_the_columns():
    solution = case("stackloss").solution
    pytest.importorskip("pandas")
    assert rs.check(solution, solution.to_frame()).ok
    with pytest.raises(ValueError, match="another order"):
        rs.check(solution, solution.to_frame()["coef"].sort_values())


def test_a_false_claim_of_infeasibility_fails():
    assert not rs.check(case("dantzig-easy"), None).ok


def test_the_assertion_shows_the_verdict_and_the_purpose_of_the_case():
    with pytest.raises(AssertionError, match=r"(?s)FAIL.*air_flow.*meant to catch"):
        assert_optimal(case("stackloss"), [0, 1, 0], explain=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"coef": np.zeros(7)}, "coef has length 7, not 6"),
        ({"coef": None}, "coef is None"),
        ({"intercept": 1.0}, "the problem has none"),
        ({"shift": Y}, "lasso has no shifts"),
        ({"tol": 0}, "tol is 0"),
        ({"problem": "lasso"}, "problem is a str"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.check(**{"problem": rs.lasso(X, Y, 0.1), "coef": np.zeros(6), **arguments})


@pytest.mark.parametrize("name", ["slope-easy", "robust_sqrt_slope-easy"])
def test_a_vanishingly_small_answer_gets_a_verdict(name):
    assert not rs.check(case(name), 1e-120 * case(name).solution.coef).ok


@pytest.mark.parametrize("size", [1e9, 1e15, 1e20])
@pytest.mark.parametrize(
    "build", [rs.lasso, rs.sqrt_slope, partial(rs.robust_sqrt_slope, mu=0.2), rs.dantzig]
)
def test_a_fill_value_that_a_dummy_absorbs_hides_no_error(build, size):
    site = np.arange(40) < 12

    def stated(fill):
        return build(np.c_[site, X], np.where(site, fill, Y), 0.05, intercept=True)

    right = rs.solve(stated(1e4)).coef.copy()  # only the dummy's coefficient depends on the fill
    right[0] += size - 1e4
    solution = rs.solve(stated(size))
    assert rs.check(solution, right).ok
    for wrong in (np.append(right[0], np.zeros(6)), right * [1, 1, 1.01, 1, 1, 1, 1]):
        assert not rs.check(solution, wrong, explain=False).ok


@pytest.mark.parametrize("size", [1e9, 1e12, 1e15])
def test_a_column_of_ones_under_a_huge_mean_hides_no_error(size):
    design, y = np.c_[np.ones(40), X], Y + size
    right = rs.solve(rs.lasso(design, y - size + 100, 0.05)).coef + np.eye(7)[0] * (size - 100)
    solution = rs.solve(rs.lasso(design, y, 0.05))
    assert rs.check(solution, right).ok
    assert not rs.check(solution, right * [1, 1, 1.01, 1, 1, 1, 1], explain=False).ok


@pytest.mark.parametrize("kind", ["row-weights", "weighted-scales", "column-factors", "box"])
@pytest.mark.parametrize("builder", ["sqrt_slope", "huber_lasso", "robust_sqrt_slope"])
def test_the_objective_with_options_is_that_of_the_program(builder, kind):
    subject = case(f"{builder}-{kind}")
    coef = subject.solution.coef * 0.9
    program = subject.problem.to_cvxpy()
    fixed = cp.Problem(program.objective, [*program.constraints, program.var_dict["coef"] == coef])
    verdict = rs.check(subject, coef, explain=False)
    assert not verdict.ok
    assert verdict.objective == pytest.approx(fixed.solve(cp.CLARABEL), rel=1e-6)
    assert rs.check(subject, subject.solution.coef * (1 - 1e-9)).ok


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("slope-row-weights", {"sample_weight": None}, "sample_weight ignored"),
        ("huber_lasso-weighted-scales", {"lam": 0.3}, "lam times 2"),
        ("sqrt_lasso-column-factors", {"penalty_factor": None}, "penalty_factor ignored"),
        ("lasso-column-factors", {"lam": 0.125}, "lam times 1/2"),
        ("lasso-nonnegative", {"lam": 0.5}, "lam times 2"),
        ("lasso-box", {"domain": "reals"}, "domain ignored"),
    ],
)
def test_a_cause_is_found_under_the_options(name, changes, cause):
    subject = case(name)
    assert rs.check(subject, rs.solve(restated(subject.problem, **changes)).coef).causes == (cause,)


def test_mu_shifted_by_a_rank_is_not_put_down_to_n_minus_one():
    problem = case("robust_sqrt_slope-easy").problem
    shifted = restated(problem, mu=np.append(problem.mu[1:], problem.mu[-1]))
    verdict = rs.check(problem, rs.solve(shifted).coef)
    assert verdict.causes == ("mu shifted by one rank",)


def test_where_several_causes_fit_all_are_listed():
    # A knee without its sqrt(n) gives zero here, as a larger lam does.
    problem = rs.huber_lasso(X, Y, 0.002, 0.002)
    verdict = rs.check(problem, rs.solve(restated(problem, mu=0.002 / 40**0.5)).coef)
    assert (verdict.causes, verdict.factor) == (("mu times 1/sqrt(n)", "lam times a number"), None)
    solution = case("lasso-every-column").solution
    verdict = rs.check(
        solution,
        np.append(
            rs.solve(restated(solution.problem, X=solution.problem.X[:, :-1], lam=0.25)).coef, 0
        ),
    )
    assert verdict.causes == ("last column skipped", "columns left out")
    assert "all fit" in verdict.findings[-1]


@pytest.mark.parametrize("gap", [1e-4, 1e-6])
@pytest.mark.parametrize("lam", [0, 1e-3])
def test_a_near_copy_of_a_column_excuses_its_coefficients_and_no_others(lam, gap):
    design = np.c_[X, X[:, 0] + gap * RNG.standard_normal(40)]
    solution = rs.solve(rs.lasso(design, Y, lam))
    move = 0.02 * (solution.coef[0] - solution.coef[6]) * np.array([-1, 0, 0, 0, 0, 0, 1])
    move *= 1 if lam else 0.1
    verdict = rs.check(solution, solution.coef + move)
    assert verdict.ok
    assert verdict.ill_determined == (0, 6)
    assert "nearly dependent" in verdict.findings[0]
    assert not rs.check(solution, solution.coef + move + 0.01 * np.eye(7)[1], explain=False).ok


def test_a_pass_explains_its_missing_columns_and_strict_fails_it():
    problem = rs.lasso(3**0.5 * np.eye(3), 3**0.5 * np.array([3, 2, 1.0001]), 1)  # (2, 1, 1e-4)
    verdict = rs.check(problem, [2, 1, 0])
    assert (verdict.ok, verdict.missing) == (True, (2,))
    assert "strict=True" in verdict.findings[0]
    assert "columns left out" in rs.check(problem, [2, 1, 0], strict=True).causes
    assert rs.check(problem, [2, 1, 1.01e-4], strict=True).ok


def test_a_builder_that_is_not_registered_is_diagnosed():
    problem = replace(rs.slope(X, Y, np.linspace(0.3, 0.1, 6)), name="oscar")
    verdict = rs.check(problem, rs.solve(restated(problem, intercept=True)).coef)
    assert verdict.causes == ("intercept added",)
