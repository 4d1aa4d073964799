"""`fit` on the kinds of table that are not Gaussian: factors, wild x, ties and unequal spread."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import robustslope as rs

EFFECTS = {"ash": -30.0, "birch": 0.0, "cedar": 0.0, "elm": 4.0, "fir": 8.0}


def gaussian(n, p, coef=(2, -1), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, : len(coef)] @ coef + rng.standard_normal(n), rng


def first(count, n):
    return np.arange(n) < count


def trees(p):
    """A factor whose first level is small and far from the others, and one wrong response."""
    X, y, _ = gaussian(84, p)
    kind = np.repeat(list(EFFECTS), [4, 20, 20, 20, 20])
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=kind)
    return frame, y + frame.kind.map(EFFECTS).to_numpy() + 40 * (np.arange(84) == 50)


@pytest.mark.parametrize("p", [2, 60])
def test_the_coding_of_a_factor_does_not_matter(p):
    frame, y = trees(p)
    fit, full = rs.fit(frame, y), pd.get_dummies(frame, dtype=float)
    assert fit.outliers.tolist() == [50]
    assert fit.residual[:4].mean() == pytest.approx(0, abs=0.5)
    codings = [
        full.drop(columns="kind_ash"),
        full.drop(columns="kind_fir"),
        (full - full.mean()).drop(columns="kind_ash") / 3,
        sparse.csr_array(full.drop(columns="kind_ash").to_numpy()),
        frame.assign(
            kind=frame.kind.map({k: 10 * i for i, k in enumerate(EFFECTS)}).astype("category")
        ),
        pl.DataFrame(frame.to_dict("list")),
    ]
    for X in codings:
        assert rs.fit(X, y).predict(X) == pytest.approx(fit.fitted, abs=1e-7)


def test_levels_have_names_and_are_predicted_by_label():
    frame, y = trees(2)
    fit = rs.fit(frame.astype({"kind": pd.CategoricalDtype([*EFFECTS, "oak"])}), y)
    coef = fit.to_frame()["coef"]
    assert fit.names == ("x0", "x1", *(f"kind[{kind}]" for kind in EFFECTS))
    assert coef["kind[fir]"] - coef["kind[ash]"] == pytest.approx(38, abs=1.5)
    assert fit.predict(frame.iloc[-3:, ::-1]) == pytest.approx(fit.fitted[-3:])
    assert fit.predict(frame.iloc[0]) == pytest.approx(fit.fitted[:1])
    assert fit.predict(frame.assign(kind="oak")).mean() == pytest.approx(fit.fitted.mean())
    with pytest.raises(ValueError, match="'kind' of X has the label 'Fir' at row 0"):
        fit.predict(frame.assign(kind="Fir"))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"{i % 9},500" for i in range(83)] + ["n/a"], "numbers or dates as text.*'n/a'"),
        ([f"tree {i}" for i in range(84)], "like an identifier"),
        (["a", "b", None] * 28, "missing value at row 2, column 'kind'"),
    ],
)
def test_text_that_is_no_factor_is_refused(column, message):
    frame, y = trees(2)
    with pytest.raises(ValueError, match=message):
        rs.fit(frame.assign(kind=column), y)


@pytest.mark.parametrize(("offsets", "outliers"), [([20, 20, 20], []), ([20, -30, 60], [0, 1, 2])])
def test_a_rare_group_in_a_wide_table_is_an_effect_if_it_agrees(offsets, outliers):
    X, y, _ = gaussian(70, 100)
    y[:3] += offsets
    fit = rs.fit(np.column_stack([first(3, 70), X]), y)
    assert fit.outliers.tolist() == outliers
    assert fit.coef[0] == pytest.approx(0 if outliers else 20, abs=2)


def test_a_dummy_for_one_row_does_not_hide_a_gross_error():
    X, y, _ = gaussian(80, 3)
    assert 0 in rs.fit(np.column_stack([first(1, 80), X]), y + 1e3 * first(1, 80)).outliers


@pytest.mark.parametrize("p", [6, 120])
@pytest.mark.parametrize("harm", ["one cell", "whole rows", "a cluster"])
def test_bad_leverage_points_are_found(harm, p):
    X, y, rng = gaussian(90, p, (3, 2, 2))
    count = {"one cell": 1, "whole rows": 14, "a cluster": 12}[harm]
    if harm == "one cell":
        X[0, 0] = 1e4
    elif harm == "whole rows":
        X[:count] += 6
    else:
        X[:count] = 0.5 * X[:count] + 4 * first(1, p)
        y[:count] = rng.normal(-6, 0.3, count)
    fit = rs.fit(X, y)
    assert fit.outliers.tolist() == list(range(count))
    assert fit.coef[:3] == pytest.approx([3, 2, 2], abs=0.4)


def test_misplaced_decimal_points_in_a_column_of_modest_effect():
    X, y, _ = gaussian(400, 4, (0.17, 1), seed=2)
    X[:, 0] += 6
    X[:20, 0] *= 10
    fit = rs.fit(X, y)
    assert fit.outliers[:20].tolist() == list(range(20))
    assert fit.coef[0] == pytest.approx(np.polyfit(X[20:, 0], (y - X[:, 1])[20:], 1)[0], abs=0.02)


def test_rows_that_only_break_a_correlation_are_found():
    X, _, rng = gaussian(25, 3)
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    y = X @ [1, 1, 1] + 0.1 * rng.standard_normal(25)
    X[:4, 1] += 1.5
    assert rs.fit(X, y).outliers[:4].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("p", [4, 100])
def test_good_leverage_points_are_kept(p):
    X, y, _ = gaussian(80, p)
    y[:6] += 7 * X[:6, :2] @ [2, -1]
    X[:6] *= 8
    fit = rs.fit(X, y)
    assert fit.outliers.size == 0
    assert fit.leverage[:6].mean() > 5 * fit.leverage[6:].mean()


@pytest.mark.parametrize("gross", [0, 30])
@pytest.mark.parametrize(
    "tie",
    [
        lambda y: np.round(y / 4),
        lambda y: np.maximum(y - 1.5, 0),
        lambda y: np.floor(np.maximum(y - 1, 0)),
        lambda y: 1.0 * (y > 2),
    ],
    ids=["rounded", "floored", "counts", "binary"],
)
def test_ties_are_no_exact_fit(tie, gross):
    X, y, rng = gaussian(400, 5)
    y = tie(y)
    slope = np.polyfit(X[:, 0], y, 1)[0]
    fit = rs.fit(X, y + first(gross, 400) * rng.uniform(50, 90, 400))
    assert set(range(gross)) <= set(fit.outliers) and fit.outliers.size <= gross + 8
    assert fit.scale > 0.3 * y.std()
    assert 0.5 * slope < fit.coef[0] < 1.3 * slope


def test_rounding_on_dummies_alone_is_no_exact_fit():
    rng = np.random.default_rng(0)
    X = rng.random((600, 4)) < 0.3
    fit = rs.fit(X, np.round(X[:, :2] @ [1, -1] + 0.4 * rng.standard_normal(600)))
    assert fit.scale == pytest.approx(0.46, rel=0.15) and fit.outliers.size == 0


@pytest.mark.parametrize("coef", [[1, 2, 0], [0, 0, 0]])
def test_an_exact_fit_on_whole_numbers_is_still_found(coef):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (80, 3))
    fit = rs.fit(X, X @ coef + first(12, 80) * rng.normal(50, 2, 80))
    assert fit.coef == pytest.approx(coef, abs=1e-10)
    assert (fit.scale, fit.outliers.tolist()) == (0, list(range(12)))


def test_rows_at_a_floor_that_the_line_passes_are_no_outliers():
    X, _, rng = gaussian(300, 2)
    fit = rs.fit(X, np.maximum(8 + 10 * X[:, 0] + 0.3 * rng.standard_normal(300), 0))
    assert fit.outliers.size <= 1 and fit.censored.size > 40
    assert fit.coef[0] == pytest.approx(10, rel=0.02)
    assert "floor or ceiling" in repr(fit)


@pytest.mark.parametrize("sign", [1, -1])
def test_rows_are_judged_against_their_own_spread(sign):
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1, 600)
    x[:2] = 0.5, 400
    y = 3 * x + 0.3 * x * rng.standard_normal(600)
    y[:2] = 3.5, 12  # far for its own small spread alone, and a mistyped x
    fit = rs.fit(x, sign * y)
    assert {0, 1} <= set(fit.outliers) and fit.outliers.size <= 6
    assert np.median(fit.spread[x > 3] / x[x > 3]) == pytest.approx(0.3, rel=0.25)


def test_a_constant_spread_is_left_constant():
    assert np.ptp(rs.fit(*gaussian(500, 3)[:2]).spread) == 0


def test_a_tall_table_keeps_few_noise_columns_and_shrinks_nothing():
    false = []
    for seed in range(10):
        X, y, _ = gaussian(300, 26, (1, 0.5, 0.3, 0.2, 0.15, 0.1), seed)
        fit = rs.fit(X, y)
        plain = np.linalg.lstsq(np.column_stack([np.ones(300), X[:, fit.support]]), y)[0]
        assert not fit.shrunk and {0, 1} <= set(fit.support)
        assert fit.coef[fit.support] == pytest.approx(plain[1:], abs=0.03)
        false.append(np.sum(fit.support >= 6))
    assert np.mean(false) <= 1
