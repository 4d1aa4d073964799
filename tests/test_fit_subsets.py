"""The linear algebra under `fit` and `select`, against plain least squares."""

import numpy as np
import pytest

from robustslope import simulate
from robustslope.fitting.noise import noise_scale
from robustslope.fitting.subsets import Span, best_subset, criterion
from robustslope.problems.data import Data


def test_a_span_drops_dependent_columns_and_has_the_hat_matrix_of_the_rest():
    sample = simulate.regression(30, 3, 2, seed=0)
    X = np.column_stack([sample.X * [1, 1e5, 1e-3] + 4, sample.X[:, 0], np.ones(30)])
    span = Span.of(Data.of(X, sample.y, intercept=True, standardize=True), np.arange(5))
    basis = np.linalg.qr(np.column_stack([np.ones(30), sample.X]))[0]
    assert span.freedom == 26
    assert span.leverage(X[:, span.columns]) == pytest.approx((basis**2).sum(axis=1))
    assert span.least_squares(sample.y)[1] == pytest.approx(sample.y - basis @ (basis.T @ sample.y))


def test_elimination_scores_its_subset_as_a_fresh_fit_would():
    sample = simulate.regression(60, 12, 3, correlation=0.6, seed=0)
    subset = best_subset(Span.of(Data.of(sample.X, sample.y), np.arange(12)), sample.y)
    squares = np.linalg.lstsq(sample.X[:, sample.support], sample.y)[1].item()
    assert sorted(subset.columns) == sample.support.tolist()
    assert subset.score == pytest.approx(criterion(squares / 57, 60, 12, 3))


def test_the_noise_scale_is_consistent_for_gaussian_noise():
    assert noise_scale(3 * simulate.noise(1_000_000, seed=0)) == pytest.approx(3, rel=0.002)
