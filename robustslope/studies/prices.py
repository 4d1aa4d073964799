"""Daily prices for the portfolio study: from the user's files, or skfolio's sample."""

import csv
import re
from os import PathLike
from pathlib import Path

import pandas as pd

LAYOUT = "It needs one header row of assets, then a row per day with the date first."


def read_prices(path: str | PathLike[str], date_format: str = "ISO8601") -> pd.DataFrame:
    """A CSV file with a header of asset names and the date first in each row, sorted by date.

    Args:
        path: The file, in UTF-8, with commas, semicolons or tabs. It may be compressed.
        date_format: Such as "%d/%m/%Y". By default dates look like 2007-01-31.
    """
    try:
        with_header = pd.read_csv(
            Path(path), sep=None, engine="python", header=None, dtype=str, keep_default_na=False
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error, UnicodeError) as error:
        reason = str(error).strip()[:200]
        raise ValueError(f"{path} is not a CSV table in UTF-8 ({reason}). {LAYOUT}") from None
    cells = with_header.fillna("").map(str.strip)
    cells = cells.loc[(cells != "").any(axis=1), (cells != "").any()]
    if cells.shape[0] < 3 or cells.shape[1] < 3:
        raise ValueError(f"{path} has fewer than two days or two assets. {LAYOUT}")
    names, labels, text = cells.iloc[0, 1:], cells.iloc[1:, 0], cells.iloc[1:, 1:]

    days = pd.to_datetime(labels, format=date_format, errors="coerce", utc=True)
    if days.isna().any():
        raise ValueError(
            f"{path} has a row that starts with {labels[days.isna()].iloc[0]!r:.60}, which is not "
            f"a date of the format {date_format}. If it is a date, give its date format, such as "
            f"%d/%m/%Y. If not, remove titles and totals. {LAYOUT}"
        )
    for kind, values, shown in (("day", days, labels), ("asset", names, names)):
        if values.duplicated().any():
            repeated = shown[values.duplicated()].iloc[0]
            raise ValueError(f"{path} has the {kind} {repeated!r:.60} twice; remove one.")

    prices = _with_decimal_points(text).apply(pd.to_numeric, errors="coerce")
    rows, columns = prices.isna().to_numpy().nonzero()
    if rows.size:
        raise ValueError(
            f"{path} has {text.iat[rows[0], columns[0]]!r:.60} for {names.iloc[columns[0]]!r:.60} "
            f"on {labels.iloc[rows[0]]:.60}; write a plain number with a decimal point, or drop "
            "that asset or day."
        )
    return pd.DataFrame(prices.to_numpy(float), list(days), list(names)).sort_index()


def _with_decimal_points(text: pd.DataFrame) -> pd.DataFrame:
    """Commas are decimal if no price has a point, and one comma cannot be marking thousands."""
    joined = " ".join(text.to_numpy().ravel())
    is_decimal = "." not in joined and re.search(r",(?!\d{3}\b)", joined)
    return text.replace(",", ".", regex=True) if is_decimal else text


def skfolio_prices() -> pd.DataFrame:
    """The closing prices of 2007 in skfolio's sample of 20 stocks. Needs skfolio."""
    try:
        from skfolio.datasets import load_sp500_dataset
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"The sample needs {error.name}. skfolio depends on cvxpy-base, which overwrites "
            "cvxpy's files, so run: pip install --no-deps skfolio && pip install plotly "
            "scikit-learn",
            name=error.name,
        ) from error
    return load_sp500_dataset().loc["2007"]
