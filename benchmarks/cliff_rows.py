"""Inputs that are hard for their size, against an easy neighbour of the same size."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import Row, timed
from penalised_rows import simulated
from scipy.interpolate import BSpline

import robustslope as rs
from robustslope.solving.solve import fastest


def against_neighbour(work: str, hard: Callable[[], Any], name: str, easy: Callable) -> Row:
    seconds, result = timed(hard)
    gap = result.gap if isinstance(result, rs.Solution) else max(each.gap for each in result)
    return Row(work, seconds, gap, name, timed(easy)[0])


def robust(*data: Any, **options: Any) -> Callable[[], Any]:
    return lambda: fastest(rs.robust_sqrt_slope(*data, **options))


def rows(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    times, knots = np.sort(rng.random(2000)), np.r_[[0] * 3, np.linspace(0, 1, 198), [1] * 3]
    basis = BSpline.design_matrix(times, knots, 3).toarray()
    for noise in (0.5, 0.3, 0.1):
        y = 3 + 1.5 * np.sin(8 * times) + noise * rng.standard_normal(2000)
        yield against_neighbour(
            f"2,000 x 200 B-splines, noise {noise:g}, y rounded to 1..5",
            robust(basis, y.round().clip(1, 5), intercept=True),
            "y not rounded",
            robust(basis, y, intercept=True),
        )
    X, y = simulated(1000, 200, seed, outliers=0.05)
    X = X * rng.permutation(np.geomspace(1e-2, 1e5, 200))
    work = "1,000 x 200, column scales from 1e-2 to 1e5"
    yield against_neighbour(work, robust(X, y, standardize=False), "standardised", robust(X, y))
    problem = rs.robust_sqrt_slope(*simulated(200, 500, seed, outliers=0.05))
    path = partial(rs.path, problem, progress=False)
    for ratio in (None, 0.2, 0.1, 0.01):
        work = "path at 200 x 500, " + ("by default" if ratio is None else f"`ratio={ratio:g}`")
        yield against_neighbour(
            work, partial(path, ratio=ratio), "`ratio=0.4`", partial(path, ratio=0.4)
        )
