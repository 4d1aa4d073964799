import lzma
import pickle

import first_release
import numpy as np
import pytest
from first_release import TABLE, X, y
from sklearn.base import clone

import robustslope as rs
from robustslope import estimators

STORED = pickle.loads(lzma.decompress(first_release.FILE.read_bytes()))
MODELS = [name for name, (value, *_) in STORED.items() if hasattr(value, "get_params")]
SOLUTIONS = [name for name, (value, *_) in STORED.items() if isinstance(value, rs.Solution)]


@pytest.mark.parametrize("name", STORED)
def test_opens_with_its_stored_values_and_can_be_stored_again(name):
    opened, shown, rows, predictions = STORED[name]
    for value in (opened, pickle.loads(pickle.dumps(opened))):
        for attribute, expected in shown.items():
            if attribute == "residual":  # a fit computes it
                assert value.residual == pytest.approx(expected, abs=1e-12)
            else:
                np.testing.assert_array_equal(getattr(value, attribute), expected)
        if rows:
            predicted = value.predict(getattr(first_release, rows))
            assert predicted == pytest.approx(predictions, abs=1e-12)
        inner = [getattr(value, part, value) for part in ("fit_", "solution_", "selection_")]
        for result in (value, *inner):
            assert repr(result) and result._repr_html_()
            assert hasattr(result, "get_params") or len(result.to_frame()) == 3


@pytest.mark.parametrize("name", MODELS)
def test_an_estimator_is_cloned_and_refitted(name):
    model, _, rows, _ = STORED[name]
    refitted = clone(model).fit(getattr(first_release, rows), y)
    if hasattr(model, "solution_"):
        assert refitted.coef_ == pytest.approx(model.coef_, abs=1e-8)
    assert refitted.score(getattr(first_release, rows), y) == pytest.approx(
        model.score(getattr(first_release, rows), y), abs=0.2
    )


@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_problem_is_solved_and_checked(name):
    old = STORED[name][0]
    for method in ("auto", "conic"):
        assert rs.solve(old.problem, method=method).objective == pytest.approx(old.objective, 1e-9)
    assert rs.check(old.problem, old.coef)
    assert not rs.check(old.problem, old.coef + 0.1)


def test_lassos_with_unequal_weights_become_slopes(tmp_path):
    names = ["Lasso", "SqrtLasso", "ranked Lasso", "ranked SqrtLasso"]
    models = [STORED[name][0] for name in names]
    assert [type(m).__name__ for m in models] == ["Lasso", "SqrtLasso", "Slope", "SqrtSlope"]
    builders = [model.solution_.problem.name for model in models]
    assert builders == ["lasso", "sqrt_lasso", "slope", "sqrt_slope"]
    rs.save(STORED["ranked lasso"][0], tmp_path / "solution.json")
    assert rs.load(tmp_path / "solution.json").problem.name == "slope"
    assert type(pickle.loads(pickle.dumps(estimators.Lasso([2, 1])))) is estimators.Lasso


def test_a_fit_has_its_tables_and_asks_for_a_refit_for_the_rest():
    fit, shown, _, predictions = STORED["fit"]
    assert fit.predict(TABLE.iloc[:, ::-1]) == pytest.approx(predictions)
    rows = fit.rows_to_frame()
    assert list(rows) == ["y", "fitted", "residual", "outlier"]
    assert list(rows.index[rows.outlier]) == list(101 + shown["outliers"]) != []
    assert list(fit.to_frame().index) == list(TABLE)
    for unknown in (lambda: fit.leverage, lambda: fit.cut, fit.selection_frequency):
        with pytest.raises(ValueError, match="Refit it"):
            unknown()
    with pytest.raises(ValueError, match="Fit again"):
        fit.interval("air")


def test_todays_fit_is_not_migrated():
    fit = rs.fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).leverage, fit.leverage)
