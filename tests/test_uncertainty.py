"""The MU selector without an oracle."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline

import robustslope as rs
from robustslope import simulate
from robustslope.fitting import select, uncertainty


def slides_sample(s, seed, sigma=0.05 / 1.96):
    return simulate.regression(
        100, 500, s, size=0.5, signed=False, normalize=True, sigma=sigma, seed=seed
    )


def test_the_formulas_for_eps():
    assert uncertainty.gaussian_eps(3, 100, 50, 1.5) == pytest.approx(0.45 * np.log(50) ** 0.5)
    assert uncertainty.finite_variance_eps(3, 100, 50) == pytest.approx(0.6 * np.log(50))


def test_gaussian_eps_bounds_the_noise_as_often_as_promised():
    rng = np.random.default_rng(0)
    X = simulate.design(50, 40, normalize=True, seed=rng)
    levels = np.abs(X.T @ rng.normal(0, 3, (50, 4000))).max(axis=0) / 50
    assert 0 < np.mean(levels > uncertainty.gaussian_eps(3, 50, 40)) < 1 / 40


def test_repeats_give_the_mean_its_error_variance_and_a_bound():
    seen = simulate.repeated(simulate.regression(400, 6, 2, seed=0), 4, error=0.2, seed=1)
    noisy = uncertainty.from_repeats(seen.measurements)
    assert np.array_equal(noisy.Z, seen.Z)
    assert noisy.compensation == pytest.approx(np.full(6, 0.01), rel=0.15)
    assert seen.delta < noisy.delta < 2 * seen.delta


def test_repeats_keep_labels_and_refuse_other_ones():
    first = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]}, index=["x", "y"])
    pd.testing.assert_frame_equal(uncertainty.from_repeats([first, first + 2]).Z, first + 1)
    for other in (first[["b", "a"]], first[::-1], first[:1]):
        with pytest.raises(ValueError, match=r"measurements\[1\] differs"):
            uncertainty.from_repeats([first, other])


def test_missing_entries_are_rescaled_as_in_the_slides():
    noisy = uncertainty.from_missing([[1, np.nan], [3, 6]], centre=False, pooled=True)
    assert np.allclose(noisy.Z, [[4 / 3, 0], [4, 8]])
    assert noisy.pi.tolist() == [0.25, 0.25]
    assert noisy.delta >= 6


@pytest.mark.parametrize("tail", ["standard_normal", "standard_exponential", "standard_cauchy"])
def test_delta_bounds_the_missing_entries_as_often_as_promised(tail):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(300):
        X = getattr(rng, tail)((40, 5))
        noisy = uncertainty.from_missing(np.where(rng.random(X.shape) < 0.2, np.nan, X))
        ratios.append(np.abs(noisy.Z - X).max() / noisy.delta)
    assert np.mean(np.array(ratios) > 1) < 0.08  # 5% and the sampling error of 300 draws
    assert np.median(ratios) > 0.01


def test_compensation_makes_the_covariance_of_a_filled_matrix_unbiased():
    X = simulate.design(100_000, 3, correlation=0.6, seed=0) + np.array([0, 50, -3])
    gaps = np.random.default_rng(1).random(X.shape) < [0.3, 0.1, 0]
    noisy = uncertainty.from_missing(np.where(gaps, np.nan, X))
    assert np.allclose(np.cov(noisy.Z.T) - np.diag(noisy.compensation), np.cov(X.T), atol=0.015)
    assert np.array_equal(noisy.Z[:, 2], X[:, 2])
    assert noisy.pi == pytest.approx([0.3, 0.1, 0], abs=0.005)


@pytest.mark.parametrize("s", [1, 3])
@pytest.mark.parametrize("model", ["censored", "missing"])
def test_the_chosen_level_finds_the_support_in_the_slides_experiments(model, s):
    sample = slides_sample(s, seed=s)
    seen = simulate.censored(sample) if model == "censored" else simulate.missing(sample, seed=0)
    found = select(seen.Z, seen.y, "nonnegative")
    assert found.solution.support.tolist() == found.support.tolist() == sample.support.tolist()
    problem = rs.mu_selector(
        seen.Z, seen.y, found.delta, found.eps, "nonnegative", intercept=True, standardize=True
    )
    assert found.coef == pytest.approx(rs.solve(problem).coef, abs=1e-9)


def test_a_table_with_nan_in_raw_units_gets_an_unbiased_refit():
    sample = simulate.regression(4000, 6, 2, correlation=0.5, sigma=0.1, seed=0)
    complete = pd.DataFrame(10 * sample.X + 500, columns=list("abcdef"))
    frame = complete.mask(np.random.default_rng(1).random(complete.shape) < 0.25)
    found = select(frame, sample.y + 7)
    assert found.to_frame()["refit"].to_numpy() == pytest.approx(sample.coef / 10, abs=0.01)
    assert np.std(found.predict(complete.iloc[:, ::-1]) - sample.y - 7) < 0.2
    assert "missing" in repr(found)


def correlated(seed):
    """Twelve skewed columns that share two factors, a fifth of their cells hidden, and y."""
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 0.7, (600, 2)) @ rng.random((2, 12)) + 0.1 * rng.standard_normal((600, 12))
    y = X[:, :3] @ [2, -1, 1] + 0.2 * rng.standard_normal(600)
    return X, np.where(rng.random(X.shape) < 0.2, np.nan, X), y


@pytest.mark.parametrize("seed", range(3))
def test_gaps_in_correlated_columns_cost_less_than_with_means_and_the_lasso(seed):
    X, gappy, y = correlated(seed)
    found = select(gappy[:300], y[:300])
    baseline = make_pipeline(SimpleImputer(), LassoCV()).fit(gappy[:300], y[:300])
    for Z in (X[300:], gappy[300:]):
        theirs = np.std(baseline.predict(Z) - y[300:])
        assert np.std(found.predict(Z) - y[300:]) < 0.9 * theirs
        assert np.std(found.predict(Z, refit=False) - y[300:]) < theirs


def test_a_compensation_never_meets_a_bound_of_no_width():
    X, gappy, y = correlated(0)
    found = select(gappy, y, compensation=uncertainty.from_missing(gappy).compensation)
    assert found.solution.problem.name == "compensated_selector"
    assert found.path.levels.min() > 0
    assert np.std(found.predict(X) - y) < 0.4 * np.std(y)


def test_a_selection_on_complete_rows_predicts_rows_with_gaps():
    X, gappy, y = correlated(0)
    found = select(X, y)
    means = np.where(np.isnan(gappy), X.mean(axis=0), gappy)
    assert np.std(found.predict(gappy) - y) < 0.7 * np.std(found.predict(means) - y)
    assert found.predict(sparse.csr_array(gappy)) == pytest.approx(found.predict(gappy))
    assert found.predict(np.full((1, 12), np.nan)) == pytest.approx([y.mean()])


def test_many_weak_columns_are_predicted_with_shrinkage():
    sample = simulate.regression(1200, 60, 40, size=0.15, sigma=1, seed=0)
    found = select(sample.X[:200], sample.y[:200])
    errors = [
        np.std(found.predict(sample.X[200:], refit=refit) - sample.y[200:])
        for refit in (None, True)
    ]
    assert found.shrunk
    assert errors[0] < 0.95 * errors[1]


def test_printing_heads_coef_and_refit_each_by_its_name_and_keeps_labels():
    _, gappy, y = correlated(0)
    frame = pd.DataFrame(gappy, np.arange(600) + 1990, [f"x{j}" for j in range(12)])
    found = select(frame, pd.Series(y, frame.index))
    rows = {line.split()[0]: line.split()[1:] for line in repr(found).splitlines() if line}
    assert rows["column"] == ["coef", "refit"]
    assert [float(each) for each in rows["x0"]] == pytest.approx([found.coef[0], found.refit[0]])
    assert found.solution.problem.data.index.equals(frame.index)


@pytest.mark.parametrize("position", [0, 1])
def test_the_time_limit(position):
    sample = correlated(0)
    with pytest.raises(rs.TimeLimitError):
        select(sample[position], sample[2], time_limit=0)


def test_given_levels_stay_fixed():
    sample = slides_sample(3, seed=0)
    both = select(sample.X, sample.y, delta=0.1, eps=0.02, intercept=False, standardize=False)
    expected = rs.solve(rs.mu_selector(sample.X, sample.y, 0.1, 0.02))
    assert both.coef == pytest.approx(expected.coef)
    for name, other in (("eps", "delta"), ("delta", "eps")):
        found = select(sample.X, sample.y, **{name: 0.002})
        assert (getattr(found, name), found.path.over) == (0.002, other)
        assert found.support.tolist() == sample.support.tolist()


def test_noiseless_data_is_recovered_without_shrinkage():
    sample = slides_sample(3, seed=0, sigma=0)
    found = select(sparse.csr_array(sample.X), sample.y)
    assert (found.delta, found.eps) == (0, 0)
    assert found.coef == pytest.approx(sample.coef, abs=1e-9)


def test_the_choice_does_not_depend_on_units():
    sample = simulate.regression(50, 20, 3, sigma=0.3, seed=0)
    units = np.geomspace(1e-4, 1e4, 20)
    first, second = select(sample.X, sample.y), select(sample.X * units, 1e6 * sample.y)
    assert second.coef * units == pytest.approx(1e6 * first.coef, rel=1e-6)


@pytest.mark.parametrize("y", [np.full(40, 2.0), simulate.noise(40, seed=1)])
def test_nothing_is_chosen_where_there_is_no_signal(y):
    found = select(simulate.design(40, 60, seed=0), y)
    assert not found.coef.any() and not found.refit.any()
    assert found.refit_intercept == pytest.approx(y.mean())


def test_the_simplex():
    X = simulate.design(60, 8, seed=0)
    y = X[:, :2] @ [0.7, 0.3] + simulate.noise(60, seed=1) / 100
    found = select(X, y, "simplex")
    assert found.support.tolist() == [0, 1]
    assert found.coef.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uncertainty.from_missing([[1, np.nan], [2, np.nan]]), "Column 1 of Z is all NaN"),
        (lambda: uncertainty.from_missing([[1, np.nan], [np.inf, 1]]), "infinite"),
        (lambda: select([[1, np.nan], [2, np.nan], [3, np.nan]], [1, 2, 3]), "Column 1 of Z"),
        (lambda: select([[1, np.nan], [np.inf, 1], [3, 2]], [1, 2, 3]), "infinite"),
        (lambda: uncertainty.from_repeats(np.ones((3, 2))), "not a stack"),
        (lambda: uncertainty.from_repeats([np.ones((3, 2))]), "not a stack"),
        (lambda: uncertainty.gaussian_eps(1, 10, 1), "p is 1"),
        (lambda: select([1, 2], [1, 2]), "at least 3 rows"),
        (lambda: select([1, 2, 3], [1, 2, 3], delta=-1), "delta is -1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_spectra_with_almost_no_noise_are_solved_far_down_the_path():
    rng, grid = np.random.default_rng(7), np.linspace(0, 1, 300)
    peaks = np.exp(-(((grid - rng.random((30, 1))) / rng.uniform(0.02, 0.1, (30, 1))) ** 2) / 2)
    amounts = rng.random((100, 30))
    Z = amounts @ peaks + 1e-5 * rng.standard_normal((100, 300))
    y = amounts[:, :3] @ [2, -1, 1] + 0.05 * rng.standard_normal(100)
    deep = rs.path(rs.dantzig(Z, y, 0, intercept=True, standardize=True), 12, ratio=3e-6)
    assert {solution.solver for solution in deep} == {"HIGHS"}
    assert np.std(select(Z, y).predict(Z) - y) < 0.6 * np.std(y)
