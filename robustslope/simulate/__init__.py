"""Seeded data models of both sources.

Every `seed` is an integer or a NumPy generator, and nothing touches NumPy's global state.
"""

from robustslope.simulate.draws import design, noise, sparse_coef
from robustslope.simulate.inverse import inverse_problem
from robustslope.simulate.markets import Market, market
from robustslope.simulate.matrices import Uncertain, censored, missing, repeated
from robustslope.simulate.outliers import ADVERSARIES, contaminate, imitate
from robustslope.simulate.samples import Sample, regression

__all__ = [
    "ADVERSARIES",
    "Market",
    "Sample",
    "Uncertain",
    "censored",
    "contaminate",
    "design",
    "imitate",
    "inverse_problem",
    "market",
    "missing",
    "noise",
    "regression",
    "repeated",
    "sparse_coef",
]
