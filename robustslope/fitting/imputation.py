"""Fill each missing cell with its expectation given the rest of its row, by factor analysis.

What such a cell misses is uncorrelated with the filled table. So it acts as noise in y, and a
regression on the filled table needs no compensation (regression calibration).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Matrix
from robustslope.errors import TimeLimitError, require_memory
from robustslope.problems.design import dense
from robustslope.solving.settings import Settings

MOST_FACTORS = 20
FACTORS_PER_CLEAR = 4  # each factor that stands clear of the noise hints at weaker ones
MOST_ROWS = 2000  # at once, and to learn from
STEPS = 12
LEAST_OWN_VARIANCE = 1e-4  # of a column's whole


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Rows are mean + scale * (loadings @ factors + noise), with independent standard factors.

    Attributes:
        own_variance: That of the noise in each column.
    """

    mean: Floats
    scale: Floats
    loadings: Floats
    own_variance: Floats

    @classmethod
    def of(cls, matrix: Matrix, settings: Settings) -> "FactorModel":
        """Fit by expectation maximisation. Without a clear factor, the model is the means."""
        rows = matrix[:: -(-matrix.shape[0] // MOST_ROWS)]
        n, p = rows.shape
        require_memory(
            f"Filling the gaps in {p:,} columns", 32 * p * (n + MOST_FACTORS**2), "Fill them first."
        )
        whole = dense(rows) if sparse.issparse(matrix) else matrix
        mean, scale = np.nanmean(whole, axis=0), np.nanstd(whole, axis=0)
        model = cls(mean, np.where(scale > 0, scale, 1), np.empty((p, 0)), np.ones(p))
        values, seen = model._standardised(dense(rows))
        loadings = _first_loadings(values / np.sqrt(np.maximum(seen.sum(axis=0), 1)))
        own = np.maximum(1 - (loadings**2).sum(axis=1), 0.05)
        model = replace(model, loadings=loadings, own_variance=own)
        for _ in range(STEPS if loadings.size else 0):
            if settings.expired:
                raise TimeLimitError("The time limit passed while missing cells were being filled.")
            model = model._improved(values, seen)
        return model

    def filled(self, matrix: Floats) -> Floats:
        """A copy of the matrix without NaN."""
        filled, gappy = matrix.copy(), np.flatnonzero(np.isnan(matrix).any(axis=1))
        for start in range(0, gappy.size, MOST_ROWS):
            rows = gappy[start : start + MOST_ROWS]
            values, seen = self._standardised(matrix[rows])
            expected = self._posterior(values, seen)[0] @ self.loadings.T
            filled[rows] = np.where(seen, matrix[rows], self.mean + self.scale * expected)
        return filled

    def _standardised(self, rows: Floats) -> tuple[Floats, Floats]:
        """The values with zeros in the gaps, and ones where they were seen."""
        seen = ~np.isnan(rows)
        return np.where(seen, (rows - self.mean) / self.scale, 0), seen.astype(float)

    def _posterior(self, values: Floats, seen: Floats) -> tuple[Floats, Floats]:
        """The mean and the covariance of each row's factors."""
        weighted = self.loadings / self.own_variance[:, None]
        precision = np.tensordot(seen, _outer(weighted, self.loadings), 1)
        covariance = np.linalg.inv(precision + np.eye(weighted.shape[1])).astype(float, copy=False)
        return np.einsum("ikl,il->ik", covariance, values @ weighted), covariance

    def _improved(self, values: Floats, seen: Floats) -> "FactorModel":
        """One step. Each factor's loadings have a Gaussian prior of their present size."""
        factors, covariance = self._posterior(values, seen)
        moments, products = covariance + _outer(factors, factors), values.T @ factors
        prior = np.diag(1 / (np.mean(self.loadings**2, axis=0) + 1e-9))
        gram = np.tensordot(seen.T, moments, 1) + np.multiply.outer(self.own_variance, prior)
        loadings = np.linalg.solve(gram, products[:, :, None])[:, :, 0]
        unexplained = (values**2).sum(axis=0) - (loadings * products).sum(axis=1)
        own = np.maximum(unexplained / np.maximum(seen.sum(axis=0), 1), LEAST_OWN_VARIANCE)
        # Making the factors standard again speeds the convergence up.
        loadings = loadings @ np.linalg.cholesky(moments.mean(axis=0))
        return replace(self, loadings=loadings, own_variance=own)


def _first_loadings(columns: Floats) -> Floats:
    """Principal components of unit columns. Noise alone stays below the Marchenko-Pastur edge."""
    n, p = columns.shape
    variances, vectors = np.linalg.eigh(columns @ columns.T if n < p else columns.T @ columns)
    clear = int(np.count_nonzero(variances > (1 + np.sqrt(p / n)) ** 2))
    count = min(FACTORS_PER_CLEAR * clear, MOST_FACTORS, p - 1, n // 3)
    variances, vectors = variances[::-1][:count], vectors[:, ::-1][:, :count]
    return 0.9 * (columns.T @ vectors if n < p else vectors * np.sqrt(np.maximum(variances, 0)))


def _outer(left: Floats, right: Floats) -> Floats:
    return left[:, :, None] * right[:, None, :]
