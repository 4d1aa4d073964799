"""Kept columns and their intervals, weights, selection frequencies and the time limit."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import robustslope as rs


def confounded(n, p, seed=0):
    """Column 0 has the effect 0.5. Columns 1 to 3 drive it, and act on y too weakly to be seen."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X[:, 0] += X[:, 1:4].sum(axis=1)
    y = X[:, :5] @ [0.5, 0.15, 0.15, 0.15, 2] + rng.standard_normal(n)
    return X, y + 20 * (np.arange(n) < n // 10)


def test_an_interval_is_close_to_that_of_least_squares_without_the_outliers():
    X, y = confounded(2000, 8)
    fit = rs.fit(X, y, keep=[0])
    design = np.column_stack([X[200:, :5], np.ones(1800)])
    coef, squares = np.linalg.lstsq(design, y[200:])[:2]
    error = np.sqrt(squares.item() / 1794 * np.linalg.inv(design.T @ design)[0, 0])
    for level in (0.5, 0.95):
        low, high = fit.interval(0, level)
        assert (high - low) / 2 == pytest.approx(stats.norm.isf((1 - level) / 2) * error, rel=0.08)
        assert (high + low) / 2 == pytest.approx(coef[0], abs=error / 2)


def test_intervals_cover_under_confounding_and_outliers():
    ends = np.array([rs.fit(*confounded(100, 12, i), keep=0).interval(0, 0.8) for i in range(80)])
    assert 0.7 <= np.mean((ends[:, 0] < 0.5) & (ends[:, 1] > 0.5)) <= 0.92


def test_in_a_wide_table_the_confounders_stay_with_a_kept_column():
    X, y = confounded(100, 150)
    fit = rs.fit(X, y, keep=0)
    low, high = fit.interval(0)
    assert {0, 1, 2, 3, 4} <= set(fit.support) and low < 0.5 < high < low + 0.6
    assert fit.stages[0].name == "controls"


@pytest.fixture(scope="module")
def trial():
    X, y = confounded(150, 7)
    frame = pd.DataFrame(X, columns=list("abcdefg"), index=[f"r{i}" for i in range(150)])
    frame["arm"] = ["none", "pill", "shot"] * 50
    y = y + 2 * (frame.arm == "shot")
    return frame, y, rs.fit(frame, y, keep=["g", "arm"])


def test_kept_columns_stay_whatever_their_effect(trial):
    table = trial[2].to_frame()
    assert table.index[table["low"].notna()].tolist() == ["g", "arm[pill]", "arm[shot]"]
    assert table.loc[["g", "arm[pill]"], "coef"].all() and table.loc["arm[none]", "coef"] == 0
    assert table.loc["arm[shot]", "low"] < 2 < table.loc["arm[shot]", "high"]
    assert trial[2].interval(6) == tuple(table.loc["g", ["low", "high"]])
    assert "kept: arm[shot]" in repr(trial[2]) and "r0, r1, r2" in repr(trial[2])


def test_standardised_effects_and_leverage_are_those_of_the_textbook(trial):
    frame, y, fit = trial
    rows, used = fit.rows_to_frame(), ~fit.rows_to_frame()["outlier"]
    expected = fit.coef[4] * frame.e[used].std() / y[used].std()
    assert fit.to_frame().loc["e", "standardised"] == pytest.approx(expected)
    basis = np.linalg.qr(np.column_stack([np.ones(150), fit.data.X[:, fit.support]])[used])[0]
    assert rows["leverage"][used].to_numpy() == pytest.approx((basis**2).sum(axis=1))
    assert (rows["standardised"].abs() > fit.cut).equals(rows["outlier"].rename("standardised"))


@pytest.mark.parametrize(
    ("column", "message"),
    [("a", "not a kept column"), ("arm", "one of its levels"), ("z", "does not name one column")],
)
def test_no_interval_ignores_the_selection(trial, column, message):
    with pytest.raises(ValueError, match=message):
        trial[2].interval(column)


def test_a_kept_column_that_others_repeat_has_no_interval():
    X, y = confounded(60, 5)
    with pytest.raises(ValueError, match="combination of other columns"):
        rs.fit(np.column_stack([X, X[:, 0] - X[:, 1]]), y, keep=0).interval(0)


def test_selection_frequencies_tell_signal_from_noise(trial):
    frequency = trial[2].to_frame(subsamples=12)["frequency"]
    assert frequency[["e", "g"]].tolist() == [1, 1] and frequency["f"] < 0.5
    assert np.array_equal(frequency, trial[2].selection_frequency(12))


def test_a_row_of_weight_zero_has_no_influence(trial):
    frame, y, _ = trial
    weights = pd.Series(np.arange(150) % 4, frame.index)
    counted, spoiled = weights > 0, frame.copy()
    spoiled.loc[~counted, ["a", "arm"]] = 1e9, "other"
    fit = rs.fit(spoiled, y.where(counted, -1e9), sample_weight=7 * weights[::-1])
    without = rs.fit(frame[counted], y[counted], sample_weight=weights[counted])
    assert fit.coef == pytest.approx(without.coef, rel=1e-9)
    assert frame.index[fit.outliers].equals(frame.index[counted][without.outliers])


def test_weights_give_weighted_least_squares_and_no_licence_to_an_outlier():
    rng = np.random.default_rng(0)
    x, heavy = rng.standard_normal(400), np.arange(400) % 2
    y, weights = x * (1 + 0.8 * heavy) + rng.standard_normal(400), 1 + 9.0 * heavy
    slope = np.polyfit(x[1:], y[1:], 1, w=np.sqrt(weights[1:]))[0]
    y[0], weights[0] = 100, 1e5
    fit = rs.fit(x, y, sample_weight=weights)
    assert fit.outliers[0] == 0 and fit.coef[0] == pytest.approx(slope, abs=0.03)


def test_copies_of_a_row_in_a_wide_table_are_a_weight():
    X, y = confounded(40, 50)
    counts = 1 + np.arange(40) % 3
    repeated = rs.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert repeated.coef == pytest.approx(rs.fit(X, y, sample_weight=counts).coef)
    assert repeated.outliers.tolist() == list(range(counts[:4].sum()))


def test_the_time_limit():
    X, y = confounded(60, 5)
    with pytest.raises(rs.TimeLimitError, match="fit reached its time limit of 0 s"):
        rs.fit(X, y, time_limit=0)
    assert np.array_equal(rs.fit(X, y, time_limit=600).coef, rs.fit(X, y).coef)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": [50]}, "position from 0 to 49"),
        ({"keep": [True]}, "does not name one column"),
        ({"keep": range(30)}, "keep fewer"),
        ({"sample_weight": np.arange(40) < 2}, "fewer than 3 rows"),
        ({"sample_weight": -np.ones(40)}, "non-negative"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        rs.fit(*confounded(40, 50), **options)
