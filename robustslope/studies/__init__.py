"""The experiments of the slides, and those that the paper lacks. Needs the `studies` extra."""

try:
    import cloudpickle  # noqa: F401
    import joblib  # noqa: F401
    import matplotlib  # noqa: F401
    import pandas  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"The studies need {error.name}; run: pip install 'robustslope[studies]'", name=error.name
    ) from error

from robustslope.studies.heavy_tails import deviations, weights
from robustslope.studies.hidden_asset import portfolio
from robustslope.studies.prices import read_prices, skfolio_prices
from robustslope.studies.rate_sweeps import rates
from robustslope.studies.replications import Options, run
from robustslope.studies.result import Study
from robustslope.studies.robustness import breakdown, invariance
from robustslope.studies.slide_tables import blind, slides
from robustslope.studies.statistics import fitted_exponent, means, quantiles

__all__ = [
    "Options",
    "Study",
    "blind",
    "breakdown",
    "deviations",
    "fitted_exponent",
    "invariance",
    "means",
    "portfolio",
    "quantiles",
    "rates",
    "read_prices",
    "run",
    "skfolio_prices",
    "slides",
    "weights",
]
