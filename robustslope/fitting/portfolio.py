"""Find the few assets whose price changes explain a portfolio's daily profit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import nnls

from robustslope import inputs
from robustslope.arrays import Floats, Indices, frozen, length
from robustslope.display import Summarised, Summary, coefficient_table
from robustslope.fitting.labels import labelled_like, same_labels, same_rows
from robustslope.fitting.selection import Selection, select
from robustslope.fitting.subsets import FEWEST_ROWS
from robustslope.problems.design import dense

if TYPE_CHECKING:
    import pandas as pd

POOR_FIT = 0.25  # of the profit's sum of squares


@dataclass(frozen=True, eq=False, repr=False)
class Replication(Summarised):
    """A replicating portfolio.

    Attributes:
        selection: The MU selector on the price changes, with its certified solution.
        quantities: The units to hold of every asset: least squares on the selector's assets.
        names: The column names of the prices, or None.
        tracking_error: The root mean square of the daily profit that is not replicated.
        explained: The share of the profit's sum of squares that is replicated.
    """

    selection: Selection
    quantities: Floats
    names: inputs.Labels
    tracking_error: float
    explained: float

    @property
    def support(self) -> Indices:
        """The positions of the assets held."""
        return np.flatnonzero(self.quantities)

    @property
    def holdings(self) -> dict[Any, float]:
        """The non-zero quantities, by name or else by position."""
        names = self.names or range(self.quantities.size)
        return {names[j]: float(self.quantities[j]) for j in self.support}

    def to_frame(self) -> "pd.DataFrame":
        """`holdings` as a pandas table."""
        import pandas as pd

        return pd.Series(self.holdings, dtype=float).to_frame("quantity")

    def summary(self) -> Summary:
        facts = [
            ("assets", f"{self.support.size:,} of {self.quantities.size:,}"),
            ("tracking error", f"{self.tracking_error:.6g} a day"),
            ("explained", f"{self.explained:.2%}"),
            ("delta", f"{self.selection.delta:.6g}"),
            ("eps", f"{self.selection.eps:.6g}"),
        ]
        rows = coefficient_table(self.quantities, self.names)[1:]
        notes = ["Little is replicated. Check that profit holds daily changes, not values."]
        table = [("asset", " quantity"), *rows] if rows else []
        return Summary("replicating portfolio", facts, table, notes * (self.explained < POOR_FIT))


def replicate(
    prices: Any,
    profit: Any,
    *,
    opening: Any = None,
    long_only: bool = True,
    delta: float | None = None,
    eps: float | None = None,
) -> Replication:
    """Replicate profit_i = sum_j quantity_j change_ij with the MU selector.

    As in Rosenbaum and Tsybakov's example, the changes are absolute and each asset's are scaled to
    unit root mean square. An asset that is absent from `prices` is replaced by its closest rivals.

    Args:
        prices: Closing prices, one row per day in time order and one column per asset.
        profit: The portfolio's profit on each of those days, such as `value.diff()`.
        opening: Opening prices, to take changes from open to close. Without them changes run from
            close to close, and the first day's profit is not used and may be NaN.
        long_only: Whether quantities must be non-negative.
        delta: The selector's delta, on the scaled changes. By default the data choose it.
        eps: Likewise. With both given, every asset of the selector's solution is held.
    """
    closing = dense(inputs.as_matrix(prices, "prices"))
    profits = inputs.as_floats(profit, "profit").copy()
    if opening is None and profits.ndim:
        profits[:1] = 0
    profits = inputs.as_vector(profits, "profit", len(closing), "row of prices")
    if not same_rows(prices, profit):
        raise ValueError(
            "The index of profit is not that of prices; pass profit.loc[prices.index]."
        )
    if opening is None:
        changes, profits = np.diff(closing, axis=0), profits[1:]
    else:
        opens = dense(inputs.as_matrix(opening, "opening"))
        if opens.shape != closing.shape or not same_labels(opening, prices):
            raise ValueError(
                "opening differs from prices in shape or labels; give both the same days and "
                "assets, in the same order."
            )
        changes = closing - opens
    if len(changes) < FEWEST_ROWS:
        raise ValueError(f"prices has {len(closing)} days; pass at least {FEWEST_ROWS + 1}.")
    domain = "nonnegative" if inputs.as_flag(long_only, "long_only") else "reals"
    names = inputs.column_labels(prices)
    if inputs.row_index(prices) is not None:
        table = labelled_like(prices.iloc[len(closing) - len(changes) :], changes)
    else:
        table = changes
    selection = select(table, profits, domain, delta=delta, eps=eps, intercept=False)
    held = selection.support if delta is None or eps is None else selection.solution.support
    quantities = np.zeros(changes.shape[1])
    if held.size:
        fitted = nnls if long_only else np.linalg.lstsq
        quantities[held] = fitted(changes[:, held], profits)[0]
    missed, whole = length(profits - changes @ quantities), length(profits)
    explained = 1 - (missed / whole) ** 2 if whole else 1.0
    return Replication(selection, frozen(quantities), names, missed / profits.size**0.5, explained)
