"""Small real tables through the scikit-learn estimators, against peers that reach the same gap."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from measure import Row, capped, timed
from penalised_rows import at_share
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import PolynomialFeatures, scale

from robustslope import estimators
from robustslope.arrays import Floats

SAME_GAP = 2e-12
TIGHTENINGS = (1.0, 1e-2, 1e-4)  # of the tolerance, for a peer that stops short


def tables(files: list[Path]) -> Iterator[tuple[str, Floats, Floats]]:
    """The diabetes data with its products up to degree 4, and CSV files whose first column is y."""
    X, y = load_diabetes(return_X_y=True)
    yield "diabetes products", PolynomialFeatures(4, include_bias=False).fit_transform(X), y
    for file in files:
        table = pd.read_csv(file).to_numpy(float)
        yield file.name.split(".")[0], table[:, 1:], table[:, 0]


def against_peers(builder: str, name: str, X: Floats, y: Floats, share: float) -> Row:
    problem = at_share(builder, X, y, share)()
    kind, lam = (
        (estimators.Slope, problem.lam)
        if builder == "slope"
        else (estimators.Lasso, problem.lam[0])
    )
    ours, model = timed(lambda: kind(lam, fit_intercept=False).fit(X, y))
    solution, results = model.solution_, []
    for rival, peer in peers.PEERS[builder].items():
        peer(at_share(builder, np.asfortranarray(X[:50, :10]), y[:50], 0.5)(), 1.0)  # compiles it
        for tightening in TIGHTENINGS:
            seconds, coef = capped(
                partial(peer, problem, solution.objective, tightening * peers.GAP)
            )
            gap = None if coef is None else peers.achieved_gap(problem, coef)
            if gap is None or gap <= SAME_GAP:
                break
        results.append((gap is not None and gap > SAME_GAP, seconds, rival, gap))
    _, seconds, rival, gap = min(results)
    work = f"`{kind.__name__}`, {name} ({X.shape[0]:,} x {X.shape[1]:,}), level {share:g}"
    return Row(work, ours, solution.gap, rival, seconds, gap)


def rows(files: list[Path]) -> Iterator[Row]:
    warnings.simplefilter("ignore")  # the peers' own, of tolerances that they cannot reach
    for name, X, y in tables(files):
        for builder in ("lasso", "slope"):
            yield against_peers(builder, name, np.asfortranarray(scale(X)), y - y.mean(), 0.05)
