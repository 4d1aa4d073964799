"""A factor-model stock market in which every asset has one close rival."""

from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, frozen
from robustslope.display import Summarised, Summary
from robustslope.errors import require_memory
from robustslope.inputs import as_choice, as_count
from robustslope.simulate.draws import Seed, generator

# Shares of the variance of a day's return.
MARKET, SECTOR, PAIR, OWN = 0.3, 0.15, 0.4, 0.15
OVERNIGHT = 0.3  # the volatility from close to open, over that from open to close


@dataclass(frozen=True, eq=False, repr=False)
class Market(Summarised):
    """Daily prices, one row per day and one column per asset.

    Attributes:
        open: The opening prices.
        close: The closing prices.
        names: Such as "S2-07a": sector 2, pair 7, first member.
    """

    open: Floats
    close: Floats
    names: tuple[str, ...]

    @property
    def returns(self) -> Floats:
        """The slides' absolute returns, close - open."""
        return self.close - self.open

    def rival(self, name: str) -> str:
        """The other member of an asset's pair."""
        return self.names[self.names.index(as_choice(name, "asset", self.names)) ^ 1]

    def summary(self) -> Summary:
        facts = [
            ("days", f"{len(self.close):,}"),
            ("assets", f"{len(self.names):,}: {self.names[0]} to {self.names[-1]}"),
        ]
        return Summary("simulated market", facts)


def market(days: int = 251, pairs: int = 100, sectors: int = 10, *, seed: Seed) -> Market:
    """Prices of 2 `pairs` assets, driven by market, sector and pair factors.

    Log returns from open to close have correlation 0.85 within a pair, 0.45 within a sector and
    0.3 otherwise. Daily volatilities lie between 1% and 2%.
    """
    days, pairs = as_count(days, "days"), as_count(pairs, "pairs")
    sectors, rng = as_count(sectors, "sectors"), generator(seed)
    require_memory("The market", 100.0 * days * pairs, "Pass fewer days or pairs.")
    asset = np.arange(2 * pairs)
    pair = asset // 2
    sector = pair % sectors
    groups = [(MARKET, np.zeros_like(asset)), (SECTOR, sector), (PAIR, pair), (OWN, asset)]
    volatility = rng.uniform(0.01, 0.02, asset.size)
    daytime = volatility * sum(
        np.sqrt(share) * rng.standard_normal((days, group.max() + 1))[:, group]
        for share, group in groups
    )
    overnight = OVERNIGHT * volatility * rng.standard_normal(daytime.shape)
    close = rng.uniform(20, 200, asset.size) * np.exp(np.cumsum(overnight + daytime, axis=0))
    names = tuple(f"S{sector[j]}-{pair[j]:02}{'ab'[j % 2]}" for j in asset)
    return Market(frozen(close * np.exp(-daytime)), frozen(close), names)
