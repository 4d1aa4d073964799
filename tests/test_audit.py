"""`audit` on a solver that shares no code with the package, with and without planted bugs."""

import json
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import isotonic_regression

import robustslope as rs
from robustslope.cli import main
from robustslope.validation import audit, case

quick = partial(audit, supports=(), trials=10, seconds=1e3)


def descend(X, y, lam, steps=1000, clip_first=False, ridge=0.0):
    """Accelerated proximal gradient for Slope."""
    step = len(y) / (np.linalg.norm(X, 2) ** 2 + ridge * len(y) or 1)
    b = ahead = np.zeros(X.shape[1])
    momentum = 1
    for _ in range(steps):
        v = ahead + step * (X.T @ (y - X @ ahead) / len(y) - ridge * ahead)
        order, last, b = np.argsort(-np.abs(v)), b, np.empty(v.size)
        sizes = np.abs(v)[order] - step * lam
        b[order] = isotonic_regression(sizes.clip(0) if clip_first else sizes, increasing=False).x
        b = np.sign(v) * b.clip(0)
        momentum = 1 if (ahead - b) @ (b - last) > 0 else momentum + 1
        ahead = b + (momentum - 1) / (momentum + 2) * (b - last)
        if np.abs(b - last).max() <= 1e-12 * np.abs(b).max():
            break
    return b


def fista(problem, times=1.0, **options):
    norms = np.linalg.norm(problem.X, axis=0)
    if norms.max() > 1e3 * np.median(norms):
        raise NotImplementedError("One step size is too slow for such columns.")
    return descend(problem.X, problem.y, times * problem.lam, **options)


def test_a_right_solver_passes_and_the_report_says_what_was_left_out():
    report = quick(fista, rs.slope)
    assert report.ok
    assert (list(report.skipped), len(report.verdicts)) == (["slope-badly-scaled"], 25)
    assert "not tried  intercept, standardize" in str(report)


def clips_first(problem):
    return fista(problem, clip_first=True)


def test_a_failure_is_named_shrunk_and_can_be_pasted_and_saved(tmp_path):
    report = quick(clips_first, "slope")
    (failure,) = report.failures
    assert (failure.kind, failure.causes) == (
        "converged to the wrong point",
        ("lam: clips before pooling",),
    )
    assert failure.problem.X.size <= 12
    assert np.array_equal(failure.problem.X, failure.problem.X.round())
    assert failure.test in str(report)
    for solver, outcome in ((clips_first, pytest.raises(AssertionError)), (fista, np.errstate())):
        scope = {"clips_first": solver}
        exec(failure.test, scope)
        with outcome:
            scope["test_slope_lam_clips_before_pooling"]()
    report.save(tmp_path / "found")
    (file,) = (tmp_path / "found").iterdir()
    assert not rs.check(rs.load(file), failure.answer).ok


def test_many_problems_tell_apart_what_one_cannot():
    def halves(problem):
        return fista(problem, times=2 / problem.y.size)

    four = rs.lasso(np.eye(4), [8, 6, 4, 2], 1)
    assert rs.check(four, halves(four)).factor == "1/2"
    assert quick(halves, "lasso", seconds=0).failures[0].causes == ("lam times 2/n",)


def unknown_mistake(problem):
    return descend(problem.X, problem.y, problem.lam * np.linspace(1.5, 1, problem.lam.size))


@pytest.mark.parametrize(
    ("solver", "longer", "kind"),
    [
        (partial(fista, steps=10), None, "did not converge"),
        (partial(fista, steps=10), fista, "did not converge"),
        (unknown_mistake, None, "converged to the wrong point"),
        (unknown_mistake, unknown_mistake, "converged to the wrong point"),
    ],
)
def test_stopping_early_is_told_from_resting_on_a_wrong_point(solver, longer, kind):
    failure = quick(solver, "slope", longer=longer, seconds=0).failures[0]
    assert (failure.kind, failure.causes) == (kind, ())


def test_a_solver_may_raise_return_nan_or_the_wrong_shape():
    def fragile(problem):
        n, p = problem.X.shape
        if problem.data.intercept:
            raise KeyError("<intercept>")
        return np.full(p, np.nan) if p > n else [] if p == 1 else rs.solve(problem, method="fast")

    report = quick(fragile, "lasso", supports="intercept")
    found = {failure.kind: failure for failure in report.failures}
    assert found.keys() == {"raised an error", "diverged", "gave no usable answer"}
    assert found["raised an error"].conditions == ("intercept",)
    assert "more columns than rows" in found["diverged"].conditions
    assert "&lt;intercept&gt;" in report._repr_html_()


def test_a_selector_may_say_that_it_is_infeasible():
    assert quick(partial(rs.solve, method="fast"), "pure_mu_selector", supports=None, trials=3).ok


def elastic_slope(X, y):
    b, lam = cp.Variable(X.shape[1]), np.linspace(0.4, 0.2, X.shape[1])
    loss = cp.sum_squares(y - X @ b) / (2 * len(y)) + cp.sum_squares(b) / 2
    return cp.Problem(cp.Minimize(loss + rs.sorted_l1(b, lam)))


def test_a_model_of_the_users_own():
    def solver(X, y, ridge=1.0):
        if X.size > 400 or np.abs(X).max() > 100:
            raise NotImplementedError
        return descend(X, y, np.linspace(0.4, 0.2, X.shape[1]), ridge=ridge)

    assert quick(solver, elastic_slope, trials=2).ok
    (failure,) = quick(partial(solver, ridge=0.0), elastic_slope, seconds=0).failures
    assert not rs.check(failure.problem, failure.answer).ok
    assert "problem = elastic_slope(X, y)" in failure.test


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"solver": None}, "pass a function"),
        ({"builder": "ridge"}, "Unknown builder"),
        ({"builder": lambda X, y: 1}, "not a problem"),
        ({"supports": ["weights"]}, "Unknown option"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        audit(**{"solver": fista, "builder": "slope", **arguments})


def test_a_folder_of_answers_is_judged_in_one_call(tmp_path, capsys):
    cases, answers = tmp_path / "cases", tmp_path / "answers"
    assert main(["cases", str(cases), "--builder", "lasso", "--supports", ""]) == 0
    assert main(["check", str(cases), str(cases)]) == 0
    (cases / "lasso-badly-scaled.json").unlink()
    answers.mkdir()
    for file in sorted(cases.iterdir())[1:]:
        coef = fista(case(file.stem).problem, times=2)
        (answers / file.name).write_text(json.dumps(coef.tolist()))
    capsys.readouterr()
    assert main(["check", str(cases), str(answers), "--json"]) == 1
    missing, doubled = json.loads(capsys.readouterr().out)["failures"]
    assert (missing["seen_on"], doubled["causes"]) == (["lasso-all-zero"], ["lam times 2"])
    assert main(["check", str(cases), str(answers)]) == 1
    assert "multiplied by 2" in capsys.readouterr().out
