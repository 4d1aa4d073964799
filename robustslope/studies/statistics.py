"""Estimates over replications, each with its standard error."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betainc

from robustslope.arrays import Floats


def means(draws: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """The `mean` of a column in each group, and its standard error `se`."""
    return _groups(draws, by, value).agg(mean="mean", se="sem").reset_index()


def quantiles(draws: pd.DataFrame, by: Sequence[str], value: str, level: float) -> pd.DataFrame:
    """A `quantile` of a column in each group, and its bootstrap standard error `se`."""
    return (
        _groups(draws, by, value)
        .agg(
            quantile=lambda values: np.quantile(values, level, method="inverted_cdf"),
            se=lambda values: _quantile_error(values.to_numpy(), level),
        )
        .reset_index()
    )


def exponent(x: Floats, y: Floats) -> float:
    """The least-squares slope of log y against log x."""
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def fitted_exponent(draws: pd.DataFrame, x: str, value: str) -> tuple[float, float]:
    """The `exponent` of the mean of a column, and its standard error.

    The points share random numbers, so the error is the jackknife's over whole replications.
    """
    grid = draws.pivot(index="replication", columns=x, values=value)
    points, values, count = grid.columns.to_numpy(float), grid.to_numpy(), len(grid)
    left_out = [exponent(points, rest) for rest in values.sum(axis=0) - values]
    return exponent(points, values.mean(axis=0)), float(np.std(left_out) * np.sqrt(count - 1))


def _groups(draws: pd.DataFrame, by: Sequence[str], value: str) -> "pd.api.typing.SeriesGroupBy":
    return draws.groupby(list(by), sort=False, dropna=False)[value]


def _quantile_error(values: Floats, level: float) -> float:
    """Exact over all resamples: an order statistic of uniforms has a beta law."""
    count = values.size
    rank = int(np.ceil(level * count))
    chances = np.diff(betainc(rank, count + 1 - rank, np.linspace(0, 1, count + 1)))
    ordered = np.sort(values)
    return float(np.sqrt(chances @ (ordered - chances @ ordered) ** 2))
