"""The scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import robustslope as rs
from robustslope import estimators, simulate

SAMPLE = simulate.regression(60, 8, 3, size=2, sigma=0.5, seed=0)
X, y = SAMPLE.X, SAMPLE.y + 5


@pytest.mark.parametrize("name", estimators.__all__)
def test_check_estimator(name):
    results = check_estimator(getattr(estimators, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_lasso_agrees_with_that_of_scikit_learn():
    ours, theirs = estimators.Lasso(0.2).fit(X, y), linear_model.Lasso(0.2, tol=1e-14).fit(X, y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-10)


@pytest.mark.parametrize(
    ("estimator", "builder", "parameters"),
    [
        (estimators.Slope, rs.slope, {"lam": np.linspace(0.5, 0.1, 8), "standardize": True}),
        (estimators.SqrtLasso, rs.sqrt_lasso, {}),
        (estimators.SqrtSlope, rs.sqrt_slope, {}),
        (estimators.HuberLasso, rs.huber_lasso, {"lam": 0.1, "mu": 0.05}),
        (estimators.RobustSqrtSlope, rs.robust_sqrt_slope, {"tau": 4}),
        (estimators.MUSelector, rs.mu_selector, {"delta": 0.1, "eps": 0.1, "standardize": False}),
    ],
)
def test_each_gives_its_builders_solution(estimator, builder, parameters):
    model = estimator(**parameters).fit(X, y)
    solution = rs.solve(builder(X, y, intercept=True, **parameters))
    assert model.coef_ == pytest.approx(solution.coef)
    assert model.intercept_ == pytest.approx(solution.intercept)


def test_robust_regressor_in_a_pipeline():
    wrong = y + 100 * (np.arange(60) < 5)
    pipeline = make_pipeline(StandardScaler(), estimators.RobustRegressor()).fit(X, wrong)
    assert pipeline[-1].outliers_.tolist() == [0, 1, 2, 3, 4]
    assert pipeline.predict(X) == pytest.approx(rs.fit(X, wrong).predict(X))


@pytest.mark.parametrize(
    ("estimator", "name"),
    [(estimators.RobustSqrtSlope(), "lam"), (estimators.MUSelector(eps=0.01), "delta")],
)
def test_grid_search(estimator, name):
    search = GridSearchCV(estimator, {name: [2.0, 0.02]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {name: 0.02}
    assert search.best_score_ > 0.9


def test_the_selector_takes_missing_entries():
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.03, np.nan, X)
    model = estimators.MUSelector(refit=True).fit(gappy, y)
    assert np.flatnonzero(model.coef_).tolist() == SAMPLE.support.tolist()
    assert model.predict(np.full((1, 8), np.nan)) == pytest.approx([y.mean()])


def test_trouble_becomes_a_warning():
    with pytest.warns(ConvergenceWarning, match="cap of 1 rounds"):
        estimators.RobustRegressor(max_rounds=1).fit(*rs.datasets.stackloss())
    with pytest.warns(UserWarning, match="gross outliers"):
        estimators.RobustSqrtSlope(mu=0.3).fit(X, y + 1e3 * (np.arange(60) < 12))


def test_rows_and_columns_are_never_paired_against_their_labels():
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    with pytest.raises(ValueError, match="index of y"):
        estimators.Lasso().fit(frame, pd.Series(y)[::-1])
    with pytest.raises(ValueError, match="feature names"):
        estimators.Lasso().fit(frame, y).predict(frame.iloc[:, ::-1])


NAMES = list("abcdefgh")
FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.mark.parametrize("name", ["Lasso", "RobustSqrtSlope", "RobustRegressor"])
def test_what_lies_under_a_mask_is_never_read(name):
    model, masked = getattr(estimators, name)(), np.ma.masked_greater(X, 2)
    for call in (
        lambda: model.fit(masked, y),
        lambda: model.fit(X, np.ma.masked_greater(y, 8)),
        lambda: model.fit(X, y).predict(masked),
    ):
        with pytest.raises(ValueError, match="missing value"):
            call()


def test_the_selector_reads_masked_entries_as_missing():
    masked = np.ma.masked_greater(X, 2)
    ours, plain = (estimators.MUSelector().fit(Z, y) for Z in (masked, masked.filled(np.nan)))
    assert ours.predict(masked).tolist() == plain.predict(masked.filled(np.nan)).tolist()


@pytest.mark.parametrize("name", ["Lasso", "MUSelector"])
def test_categories_and_text_are_not_numbers(name):
    model, zone = getattr(estimators, name)(), 10 * (np.arange(60) % 3)
    for column in (pd.Categorical(zone), zone.astype(str)):
        with pytest.raises(ValueError, match="'h'"):
            model.fit(FRAME.assign(h=column), y)
        with pytest.raises(ValueError, match="'h'"):
            model.fit(FRAME, y).predict(FRAME.assign(h=column))


@pytest.mark.parametrize("name", ["Lasso", "RobustRegressor", "MUSelector"])
def test_names_are_kept_and_numbered_columns_pair_by_label(name):
    model, numbered = getattr(estimators, name)(), pd.DataFrame(X)
    model.fit(FRAME, y)
    result = next(
        getattr(model, k) for k in ("solution_", "fit_", "selection_") if k in vars(model)
    )
    assert list(result.to_frame().index) == list(model.feature_names_in_) == NAMES
    assert model.fit(numbered, y).predict(numbered.iloc[:, ::-1]) == pytest.approx(model.predict(X))


@pytest.mark.parametrize("name", ["Lasso", "SqrtLasso"])
def test_the_lassos_refuse_unequal_weights(name):
    with pytest.raises(ValueError, match=r"penalty_factor.*slope"):
        getattr(estimators, name)(np.linspace(1, 0, 8)).fit(X, y)


WEIGHTS, FACTORS = np.linspace(0, 3, 60), np.arange(8.0) % 3
PENALISED = {"Lasso": rs.lasso, "SqrtSlope": rs.sqrt_slope, "RobustSqrtSlope": rs.robust_sqrt_slope}


def test_weights_and_signs_agree_with_those_of_scikit_learn():
    ours, theirs = estimators.Lasso(0.1), linear_model.Lasso(0.1, tol=1e-14)
    for model in (ours, theirs):
        model.set_params(positive=True).fit(X * np.tile([1, -1], 4), y, sample_weight=WEIGHTS)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-10)


@pytest.mark.parametrize("name", PENALISED)
def test_labelled_options_pair_by_label(name):
    model = getattr(estimators, name)(0.1, penalty_factor=pd.Series(FACTORS, NAMES)[::-1])
    model.fit(FRAME, y, sample_weight=pd.Series(WEIGHTS)[::-1])
    options = {"sample_weight": WEIGHTS, "penalty_factor": FACTORS, "intercept": True}
    assert model.coef_ == pytest.approx(rs.solve(PENALISED[name](X, y, 0.1, **options)).coef)


@pytest.mark.parametrize("name", ["SqrtLasso", "SqrtSlope", "HuberLasso", "RobustSqrtSlope"])
@pytest.mark.parametrize("most", [1, 3])
def test_default_levels_read_whole_weights_as_counts(name, most):
    model = getattr(estimators, name)(penalty_factor=dict(zip(NAMES, FACTORS, strict=True)))
    counts, wrong = np.arange(60) % (most + 1), y + 20 * (np.arange(60) < 4)
    rows = np.repeat(np.arange(60), counts)
    repeated = model.fit(FRAME.iloc[rows], wrong[rows]).coef_
    assert model.fit(FRAME, wrong, counts).coef_ == pytest.approx(repeated, abs=1e-10)
    assert model.solution_.problem.data.names == tuple(NAMES)


def test_counts_too_large_to_repeat_are_refused():
    with pytest.raises(ValueError, match="divide them by their mean"):
        estimators.RobustSqrtSlope().fit(X, y, np.arange(60) * 10**7)


def test_the_robust_regressor_takes_a_table_as_fit_does():
    zone = np.arange(60) % 3
    table, response = FRAME.assign(zone=pd.Categorical(10 * zone + 10)), y + 6 * (zone == 1)
    model = estimators.RobustRegressor(keep=["h"]).fit(table, response, WEIGHTS)
    expected = rs.fit(table, response, keep=["h"], sample_weight=WEIGHTS)
    assert model.predict(table).tolist() == expected.predict(table).tolist()
    assert model.score(table, response) > 0.95
    assert model.coef_[7] != 0
