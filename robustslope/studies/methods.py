"""The estimators that the paper's is compared with, and how all are scored."""

from collections.abc import Mapping

import numpy as np

import robustslope as rs
from robustslope.problems.problem import Problem
from robustslope.simulate import Sample
from robustslope.solving.solve import fastest
from robustslope.studies.replications import Row

HUBER_KNEE = 1.345  # in units of sigma: 95% efficient for normal noise


def tuned_lasso(data: Sample, sigma: float) -> Problem:
    """The Lasso at the universal level sigma sqrt(2 log(p) / n)."""
    return rs.lasso(data.X, data.y, sigma * _universal_level(data))


def tuned_huber(data: Sample, sigma: float) -> Problem:
    """The Huber-Lasso at the same level, with the usual knee."""
    mu = HUBER_KNEE * sigma / np.sqrt(data.y.size)
    return rs.huber_lasso(data.X, data.y, sigma * _universal_level(data), mu)


def scored(data: Sample, problems: Mapping[str, Problem]) -> list[Row]:
    """Each method's `error`, |estimate - truth|_Sigma^2 / sigma^2."""
    return [
        {"method": method, "error": data.error(fastest(problem).coef) / data.sigma**2}
        for method, problem in problems.items()
    ]


def _universal_level(data: Sample) -> float:
    n, p = data.X.shape
    return float(np.sqrt(2 * np.log(p) / n))
