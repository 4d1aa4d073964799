"""Row weights, column factors and domains."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from penalised_cases import BUILDERS, ENGINES, ROBUST, build, regression
from scipy import sparse

import robustslope as rs

X, Y = regression(24, 6)
WEIGHTS = np.arange(24) % 4
FACTOR = np.array([1, 0, 2, 0.5, 1, 3])
ALL = {"sample_weight": WEIGHTS, "penalty_factor": FACTOR, "intercept": True, "standardize": True}
ORTHOGONAL = np.sqrt(3) * np.eye(3)


@pytest.mark.parametrize("method", ENGINES)
def test_closed_forms_on_orthogonal_columns(method):
    free = rs.lasso(ORTHOGONAL, ORTHOGONAL @ [2, 3, 4], 1, penalty_factor=[1, 1, 0])
    assert_allclose(rs.solve(free, method=method).coef, [1, 2, 4], rtol=1e-14)
    signed = rs.lasso(ORTHOGONAL, ORTHOGONAL @ [2, -3, 4], 1, domain="nonnegative")
    assert_allclose(rs.solve(signed, method=method).coef, [1, 0, 3], rtol=1e-14, atol=0)


def written_by_hand(problem, constraints):
    w = WEIGHTS / WEIGHTS.mean()
    scale = np.sqrt(w @ (X - w @ X / 24) ** 2 / 24)
    b, b0, t = cp.Variable(6), cp.Variable(), cp.Variable(24)
    cost = cp.dotsort(cp.abs(cp.multiply(FACTOR * scale, b)), problem.lam)
    stated = constraints(b)
    if problem.mu is None:
        stated.append(t == 0)
    else:
        cost += cp.dotsort(cp.abs(cp.multiply(w, t)), problem.mu)
    r = cp.multiply(np.sqrt(w), Y - b0 - X @ b - np.sqrt(24) * t)
    cost += cp.norm(r) / np.sqrt(48) if "sqrt" in problem.name else cp.sum_squares(r) / 48
    return cp.Problem(cp.Minimize(cost), stated).solve(cp.CLARABEL), b.value


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("domain", [lambda b: [b >= 0], lambda b: [b <= 1, cp.sum(b) == 0]])
def test_all_options_match_the_formula_written_by_hand(name, domain):
    problem = build(name, X, Y, **ALL, domain=domain)
    value, coef = written_by_hand(problem, domain)
    for method in ["conic"] if problem.is_conic_only else ENGINES:
        solution = rs.solve(problem, method=method)
        assert solution.gap <= 1e-12
        assert solution.objective == pytest.approx(value, rel=1e-7)
        assert_allclose(solution.coef, coef, atol=1e-3)
        assert_allclose(
            solution.residual,
            Y - solution.intercept - X @ solution.coef - solution.shift,
            atol=1e-12,
        )
    assert problem.objective(solution.coef) == pytest.approx(solution.objective, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "form", "epigraph"),
    [("huber_lasso", "huber", "auto"), ("robust_sqrt_slope", "sigma", "network")],
)
def test_other_forms_take_the_options(name, form, epigraph):
    problem = build(name, X, Y, **ALL, domain="nonnegative")
    value = problem.to_cvxpy(form, epigraph).solve(cp.CLARABEL)
    assert value == pytest.approx(rs.solve(problem, method="fast").objective, rel=1e-6)


@pytest.mark.parametrize("name", ["lasso", "slope", "sqrt_slope"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_integer_weights_are_repeated_rows(name, store):
    lam, options = build(name, X, Y).lam, {"intercept": True, "standardize": True}
    weighted = getattr(rs, name)(store(X), Y, lam, sample_weight=WEIGHTS, **options)
    repeated = getattr(rs, name)(X.repeat(WEIGHTS, 0), Y.repeat(WEIGHTS), lam, **options)
    ours, theirs = (rs.solve(problem, method="fast") for problem in (weighted, repeated))
    assert_allclose(ours.coef, theirs.coef, atol=1e-13)
    assert ours.intercept == pytest.approx(theirs.intercept, abs=1e-13)
    assert ours.unique


@pytest.mark.parametrize("builder", [rs.sqrt_slope, rs.robust_sqrt_slope])
def test_a_row_of_weight_zero_has_no_influence(builder):
    kept, columns = WEIGHTS > 0, np.c_[X + 1e6 * np.eye(6)[1], np.ones(24)]

    def fitted(X, y, weights):
        return rs.solve(builder(X, y, intercept=True, sample_weight=weights), method="fast")

    plain = fitted(columns, Y, WEIGHTS)
    wild = fitted(np.where(kept[:, None], columns, 1e90), np.where(kept, Y, -1e90), WEIGHTS)
    dropped = fitted(columns[kept], Y[kept], WEIGHTS[kept])
    assert_array_equal(wild.coef, plain.coef)
    assert (wild.intercept, wild.objective) == (plain.intercept, plain.objective)
    assert not wild.shift[~kept].any() and not wild.dual[~kept].any()
    assert_allclose(dropped.coef, plain.coef, atol=1e-12)
    assert dropped.problem.outlier_capacity == plain.problem.outlier_capacity


def test_labelled_weights_pair_by_label():
    frame = pd.DataFrame(X, index=np.arange(24) + 100, columns=list("abcdef"))
    weights, factor = pd.Series(WEIGHTS, frame.index), pd.Series(FACTOR, frame.columns)
    for given in (factor[::-1], factor[::-1].to_dict()):
        problem = rs.lasso(frame, Y, 0.1, sample_weight=weights[::-1], penalty_factor=given)
        assert_array_equal(problem.sample_weight, WEIGHTS / 1.5)
        assert_array_equal(problem.penalty_factor, FACTOR)
    with pytest.raises(ValueError, match="labels of sample_weight do not match"):
        rs.lasso(frame, Y, 0.1, sample_weight=pd.Series(WEIGHTS))


@pytest.mark.parametrize(("option", "size"), [("sample_weight", 24), ("penalty_factor", 6)])
def test_bad_weights_are_named(option, size):
    ones = [1.0] * (size - 1)
    for bad in ([*ones, -1], [*ones, np.nan], [*ones, np.inf], [*ones, 1e-200], ones, [0] * size):
        with pytest.raises(ValueError, match=option):
            rs.lasso(X, Y, 0.1, **{option: bad})


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("domain", ["reals", "nonnegative"])
def test_vanishing_levels_are_sharp(name, domain):
    problem = build(name, X, -Y, **ALL, domain=domain)
    for over in problem.level_names:
        level = rs.vanishing_level(problem, over)
        above, below = rs.path(problem, level * np.array([1 + 1e-9, 1 - 1e-6]), over=over)
        entries = [s.shift if over == "mu" else s.coef * FACTOR for s in (above, below)]
        assert not entries[0].any() and entries[1].any()
    assert problem.level_names == (("lam", "mu") if name in ROBUST else ("lam",))


def test_vanishing_level_on_other_domains():
    y = ORTHOGONAL @ [2, -3, 4]
    levels = [
        rs.vanishing_level(rs.lasso(ORTHOGONAL, y, 1, domain=domain))
        for domain in (lambda b: [cp.abs(b) <= 1], lambda b: [cp.sum(b) == 0], "simplex")
    ]
    assert_allclose(levels, [4, 3.5, np.inf], rtol=1e-8)


def test_a_parameter_counts_with_its_value_at_the_solve():
    cap = cp.Parameter(value=5.0)
    problem = rs.lasso(ORTHOGONAL, ORTHOGONAL @ [2, 3, 4], 1, domain=lambda b: [b <= cap])
    cap.value = 1.5
    assert_allclose(rs.solve(problem).coef, [1, 1.5, 1.5], rtol=1e-13)


def test_the_options_are_shown():
    problem = rs.robust_sqrt_slope(X, Y, **ALL, domain="nonnegative")
    for text in ("J_lam(f * scale * coef)", "J_mu(w * shift", "1 of them zero", "nonnegative"):
        assert text in repr(problem)
    assert len(str(problem.to_cvxpy())) < 300
    assert r"\sum_i \mu_i \left| w \odot \theta \right|_{(i)}" in problem.latex
    assert problem.latex.endswith(r"b \geq 0")
    assert f"$${problem.latex}$$" in problem._repr_html_() and "24 rows" in problem._repr_html_()
    lasso = r"\min_{b} \; \frac{1}{2n} \left\| y - X b \right\|_2^2 + \lambda \left\| b \right\|_1"
    assert rs.lasso(X, Y, 1).latex == lasso


@pytest.mark.parametrize("builder", [rs.lasso, rs.sqrt_lasso])
def test_a_lasso_refuses_unequal_weights(builder):
    for lam in ([1, 1, 0], [0, 1, 1]):
        with pytest.raises(ValueError, match=r"penalty_factor.*slope"):
            builder(ORTHOGONAL, [1, 2, 3], lam)
    assert_array_equal(builder(ORTHOGONAL, [1, 2, 3], [2, 2, 2]).lam, 2)


def test_a_confidence_without_effect_is_refused():
    with pytest.raises(ValueError, match="confidence has no effect"):
        rs.robust_sqrt_slope(X, Y, confidence=0.99)


def test_the_objective_completes_what_is_left_out():
    problem = rs.huber_lasso(X, Y, 0.1, 0.2, intercept=True)
    coef, knee = np.ones(6), 0.2 * np.sqrt(24)
    errors = np.abs(Y - 0.5 - X @ coef)
    huber = np.where(errors < knee, errors**2 / 2, knee * (errors - knee / 2)).mean()
    assert problem.objective(coef, intercept=0.5) == pytest.approx(huber + 0.6, rel=1e-13)
    assert problem.objective(coef, shift=np.zeros(24)) == pytest.approx(
        np.var(Y - X @ coef) / 2 + 0.6
    )
    solution = rs.solve(rs.robust_sqrt_slope(*rs.datasets.stackloss(), intercept=True))
    assert solution.problem.objective(solution.coef) == pytest.approx(solution.objective, rel=1e-13)
