"""What data/first_release.pickle.xz holds. `write` made it, with commit 089a753 importable."""

import lzma
import pickle
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy import sparse

import robustslope as rs
from robustslope import estimators

FILE = Path(__file__).parent / "data" / "first_release.pickle.xz"
X, y = rs.datasets.stackloss()
TABLE = pd.DataFrame(X, index=range(101, 122), columns=["air", "water", "acid"])
SPARSE = sparse.csc_array(X - X.min(axis=0))
GAPPY = np.where(np.arange(X.size).reshape(X.shape) % 11 == 0, np.nan, X)
RANKED = [0.3, 0.2, 0.1]
FIT = "coef intercept support outliers scale settled shrunk residual notes"
SOLUTION = "coef intercept shift residual objective dual gap solver unique verified notes"


def budget(coef):
    return [coef >= -0.05, cp.sum(coef) == 1.5]


def ball(coef):
    return [cp.norm(coef) <= 1]


class Pickler(pickle.Pickler):
    def reducer_override(self, value):
        """Leave out the internals of pandas, which change between its versions."""
        return (pd.Index, (list(value),)) if isinstance(value, pd.Index) else NotImplemented


def record(value, attributes, rows=None):
    """The object, pickled before anything is read from it, with what it then showed."""
    before = pickle.loads(pickle.dumps(value))
    shown = {name: getattr(value, name) for name in attributes.split()}
    predictions = None if rows is None else value.predict(globals()[rows])
    return before, shown, rows, predictions


def write():
    stored, fitted = {}, "coef_ intercept_ n_features_in_"
    for name in estimators.__all__:
        stored[name] = record(getattr(estimators, name)().fit(TABLE, y), fitted, "TABLE")
    for name, model, rows in [
        ("ranked Lasso", estimators.Lasso(RANKED), "X"),
        ("ranked SqrtLasso", estimators.SqrtLasso(RANKED), "SPARSE"),
        ("gappy MUSelector", estimators.MUSelector(refit=True), "GAPPY"),
    ]:
        stored[name] = record(model.fit(globals()[rows], y), fitted, rows)
    stored["fit"] = record(rs.fit(TABLE, y + 50 * (np.arange(21) == 7)), FIT, "TABLE")
    stored["sparse fit"] = record(rs.fit(SPARSE, y, max_rounds=1), FIT, "SPARSE")
    selection = rs.fitting.select(TABLE, y)
    stored["selection"] = record(selection, "coef refit support scores delta eps", "TABLE")
    stored["path"] = record(rs.path(rs.slope(X, y, RANKED), 3), "levels coefs over")
    for name, problem in {
        "ranked lasso": rs.lasso(TABLE, y, RANKED, intercept=True),
        "robust": rs.robust_sqrt_slope(SPARSE, y, 0.05, 0.1, intercept=True, standardize=True),
        "simplex": rs.dantzig(SPARSE, y, 30, "simplex", intercept=True),
        "budget": rs.mu_selector(X, y, 0.1, 6, budget, intercept=True),
        "ball": rs.dantzig(X, y, 12, ball, intercept=True),
        "pure": rs.pure_mu_selector(X, y, 4, "nonnegative", intercept=True),
        "compensated": rs.compensated_selector(X, y, 0.1, 1, 0.5, intercept=True),
    }.items():
        stored[name] = record(rs.solve(problem), SOLUTION)
    with lzma.open(FILE, "wb") as file:
        Pickler(file, protocol=4).dump(stored)
