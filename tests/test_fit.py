"""`fit` on raw data of many kinds."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import robustslope as rs
from robustslope import simulate
from robustslope.fitting import rounds


def contaminated(n, p, s, count, *, size=50.0, seed=0, **options):
    """X, y with its first rows shifted upwards, and the sample before that."""
    sample = simulate.regression(n, p, s, size=2, seed=seed, **options)
    return sample.X, sample.y + size * (np.arange(n) < count), sample


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y)[0]


@pytest.fixture(scope="module")
def table():
    X, y, _ = contaminated(60, 4, 2, 6)
    frame = pd.DataFrame(X, index=np.arange(60) + 100, columns=["a", "b", "c", "<d>"])
    return frame, pd.Series(y, frame.index), rs.fit(frame, pd.Series(y, frame.index))


def test_stackloss_flags_the_known_rows():
    flagged = set(rs.fit(*rs.datasets.stackloss()).outliers + 1)
    assert {4, 21} <= flagged <= {1, 2, 3, 4, 13, 21}


def test_a_run_of_outliers_at_the_end_of_a_short_series():
    year = np.arange(24.0)
    y = 0.4 + 0.1 * year + simulate.noise(24, seed=0) / 10
    y[14:20] *= 8
    fit = rs.fit(year, y)
    assert fit.outliers.tolist() == list(range(14, 20))
    assert fit.coef == pytest.approx([0.1], abs=0.01)


@pytest.mark.parametrize(
    ("n", "p", "s", "count", "size", "correlation"),
    [
        (200, 500, 10, 0, 0, 0),
        (200, 500, 10, 60, 50, 0),
        (200, 500, 10, 60, 8, 0),
        (100, 200, 5, 20, 1e15, 0),
        (120, 200, 5, 12, 50, 0.8),
        (150, 40, 40, 15, 100, 0),
    ],
)
def test_is_close_to_least_squares_that_knows_the_truth(n, p, s, count, size, correlation):
    X, y, sample = contaminated(n, p, s, count, size=size, correlation=correlation)
    fit = rs.fit(X, y)
    oracle = np.zeros(p)
    oracle[sample.support] = least_squares(X[count:, sample.support], y[count:])[1:]
    assert sample.error(fit.coef) < 2 * sample.error(oracle)
    assert set(range(count)) <= set(fit.outliers)
    assert fit.outliers.size <= count + 0.01 * n
    assert fit.scale == pytest.approx(sample.noise[count:].std(), rel=0.15)
    assert fit.settled and not fit.shrunk


def test_a_weak_signal_is_shrunk_about_as_well_as_by_the_best_lasso():
    from sklearn.linear_model import lasso_path

    errors = np.zeros(2)
    for seed in range(3):
        sample = simulate.regression(200, 300, 20, size=0.2, seed=seed)
        fit = rs.fit(sample.X, sample.y)
        lassos = lasso_path(sample.X, sample.y, alphas=np.geomspace(0.3, 0.05, 15))[1].T
        errors += [sample.error(fit.coef), min(map(sample.error, lassos))]
        assert fit.shrunk
    assert errors[0] < 1.3 * errors[1]


def test_a_clear_signal_on_half_of_a_square_table():
    X, y, sample = contaminated(60, 60, 30, 0, sigma=0.1)
    assert rs.fit(X, y).coef == pytest.approx(sample.coef, abs=0.1)


def test_clean_data_is_left_alone():
    sample = simulate.regression(3000, 5, 3, sigma=7.0, size=5, seed=0)
    fit = rs.fit(sample.X, sample.y)
    assert fit.outliers.size <= 2
    assert fit.scale == pytest.approx(sample.noise.std(), rel=0.02)


@pytest.mark.parametrize(("n", "p", "count"), [(30, 4, 0), (30, 4, 4), (50, 120, 5), (3, 1, 0)])
def test_noiseless_data_is_recovered_exactly(n, p, count):
    X, y, sample = contaminated(n, p, min(p, 3), count, sigma=0)
    fit = rs.fit(X, y + 1000)
    assert fit.coef == pytest.approx(sample.coef, abs=1e-10)
    assert fit.support.tolist() == sample.support.tolist()
    assert fit.intercept == pytest.approx(1000, rel=1e-12)
    assert (fit.outliers.tolist(), fit.scale) == (list(range(count)), 0)


@pytest.mark.parametrize("level", [0.0, 3.3])
def test_a_constant_response(level):
    fit = rs.fit(simulate.design(20, 30, seed=0), np.full(20, level))
    assert (fit.intercept, fit.scale, fit.support.size, fit.outliers.size) == (level, 0, 0, 0)


@pytest.mark.parametrize(("n", "p"), [(3, 2), (3, 10), (4, 3), (6, 1)])
def test_tiny_tables_keep_their_rows(n, p):
    X, y, _ = contaminated(n, p, 1, 0)
    fit = rs.fit(X, y)
    assert np.isfinite(fit.coef).all() and fit.scale > 0
    assert fit.outliers.size == 0


def test_units_and_order_do_not_matter(table):
    frame, y, fit = table
    units, offsets = np.array([1e-6, -3.0, 1e7, 1.0]), np.array([0, 1e4, 0, -5.0])
    other = rs.fit((frame.to_numpy() * units + offsets)[::-1], (1e-5 * y.to_numpy() + 2)[::-1])
    assert other.coef * units == pytest.approx(1e-5 * fit.coef, rel=1e-7)
    assert other.scale == pytest.approx(1e-5 * fit.scale, rel=1e-7)
    assert sorted(59 - other.outliers) == fit.outliers.tolist()


def test_sparse_dummies_with_a_redundant_column_and_a_group_of_one():
    group = np.append(np.arange(79) % 4, 4)
    X = np.column_stack([np.eye(5)[group], np.ones(80)])
    y = 10.0 * group + simulate.noise(80, seed=0) + 60 * (np.arange(80) < 6)
    fit = rs.fit(sparse.csr_array(X), y)
    assert fit.outliers.tolist() == list(range(6))
    assert fit.predict(X)[:79] == pytest.approx(10.0 * group[:79], abs=0.7)
    assert fit.predict(X) == pytest.approx(rs.fit(X, y).predict(X), abs=1e-8)


def test_without_an_intercept():
    X, y, sample = contaminated(60, 4, 2, 6)
    fit = rs.fit(X, y, intercept=False)
    assert fit.intercept == 0
    assert fit.coef == pytest.approx(sample.coef, abs=0.4)


def test_every_stage_is_an_ordinary_certified_problem(table):
    frame, y, fit = table
    assert fit.stages[0].name == "pilot"
    assert np.array_equal(fit.coef[fit.stages[-1].columns], fit.stages[-1].solution.coef)
    for stage in fit.stages:
        problem = stage.solution.problem
        assert np.array_equal(problem.X, frame.to_numpy()[np.ix_(stage.rows, stage.columns)])
        assert np.array_equal(problem.y, y.to_numpy()[stage.rows])
        assert problem.data.names == tuple(frame.columns[stage.columns])
        assert problem.to_cvxpy().solve() == pytest.approx(stage.solution.objective, rel=1e-6)
    assert np.setdiff1d(np.arange(60), fit.stages[-1].rows).tolist() == fit.outliers.tolist()


def flags_in_turn(monkeypatch, sets):
    """Make the test of the rows return these sets of rows, one a round."""
    rows, judge = iter(sets), rounds.judge

    def planted(*arguments):
        return replace(judge(*arguments), score=9.0 * np.isin(np.arange(21), next(rows)))

    monkeypatch.setattr(rounds, "judge", planted)


def test_rounds_that_do_not_settle_stop_at_the_cap_and_say_so(monkeypatch):
    flags_in_turn(monkeypatch, [[4], [5], [6], [7]])
    fit = rs.fit(*rs.datasets.stackloss(), max_rounds=3)
    assert not fit.settled
    assert sum(stage.name == "refit" for stage in fit.stages) == 2
    assert "cap of 3 rounds" in repr(fit)


def test_rows_that_go_in_and_out_are_kept(monkeypatch):
    flags_in_turn(monkeypatch, [[5, 20], [6, 20], [5, 20], [6, 20]])
    fit = rs.fit(*rs.datasets.stackloss())
    assert fit.settled and fit.outliers.tolist() == [20]


def test_a_crowd_of_outliers_is_noted():
    X, y, _ = contaminated(100, 2, 2, 44, size=1e3 * (-1.0) ** np.arange(100))
    assert "44 of 100 rows are outliers" in rs.fit(X, y).notes[0]


def test_predict_pairs_columns_by_name(table):
    frame, _, fit = table
    expected = fit.intercept + frame.to_numpy() @ fit.coef
    shuffled = frame.iloc[:, ::-1].assign(remark="text")
    as_polars = pl.DataFrame({name: frame[name].to_numpy() for name in frame.columns[::-1]})
    for X in (frame, shuffled, as_polars, frame.to_numpy(), sparse.csr_array(frame.to_numpy())):
        assert fit.predict(X) == pytest.approx(expected)


def test_predict_reads_one_labelled_row_by_name(table):
    frame, _, fit = table
    assert fit.predict(frame.iloc[0, ::-1]) == pytest.approx(fit.predict(frame)[:1])


def test_predict_refuses_columns_that_it_cannot_pair(table):
    frame, _, fit = table
    with pytest.raises(ValueError, match="no column 'b'"):
        fit.predict(frame.rename(columns={"b": "B"}))
    with pytest.raises(ValueError, match="Several columns are named 'a'"):
        fit.predict(frame[["a", "a", "b", "c", "<d>"]])
    with pytest.raises(ValueError, match="3 columns, but the fit has 4"):
        fit.predict(np.ones((2, 3)))


def test_tables_and_display(table):
    frame, y, fit = table
    assert fit.to_frame()["coef"].to_dict() == dict(zip(frame.columns, fit.coef, strict=True))
    rows = fit.rows_to_frame()
    assert rows.index[rows["outlier"]].tolist() == (fit.outliers + 100).tolist()
    assert (rows["fitted"] + rows["residual"]).to_numpy() == pytest.approx(y.to_numpy())
    assert "of 60 rows, at positions 0, 1, 2, 3, 4, 5" in repr(fit)
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([1, 2], [1, 2], {}, "at least 3 rows"),
        ([1, 2, np.nan], [1, 2, 3], {}, "NaN"),
        ([1, 2, 3], [1, 2, 3], {"max_rounds": 0}, "max_rounds"),
        (pd.DataFrame([1, 2, 3]), pd.Series([1, 2, 3], [2, 1, 0]), {}, "index of y"),
    ],
)
def test_bad_input(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        rs.fit(X, y, **options)
