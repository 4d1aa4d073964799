"""The slides' portfolio replication, in which one asset of the portfolio is hidden."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robustslope import simulate
from robustslope.fitting.portfolio import replicate
from robustslope.inputs import as_matrix, as_number
from robustslope.studies import printed
from robustslope.studies.replications import Options, Row, Runner
from robustslope.studies.result import Study
from robustslope.studies.statistics import means

Prices: TypeAlias = tuple[pd.DataFrame, pd.DataFrame]  # at the close and at the open

SIMULATED = (("S0-00a", "S1-01a"), ("S0-00a", "S2-02a", "S1-01a"))
SAMPLED = (("MSFT", "KO"), ("MSFT", "JPM"), ("MSFT", "XOM"))  # all in skfolio's sample
NONE = "none"


def portfolio(
    prices: pd.DataFrame | None = None,
    opening: pd.DataFrame | None = None,
    *,
    portfolios: Sequence[Sequence[Any]] | None = None,
    delta: float = 0.5,
    **options: Unpack[Options],
) -> Study:
    """How often each asset is retrieved, with nothing hidden and with one asset hidden.

    As in the slides, a portfolio holds 1 / s of each of its s assets' scaled price changes, its
    profit has a little noise, and eps is that noise's own |Z' noise / n|_inf.

    Args:
        prices: Closing prices, with a row per day in time order and a column per asset. By
            default each replication draws a `simulate.market`.
        opening: Opening prices. Without them, changes run from close to close.
        portfolios: The assets of each portfolio; its last is the one to hide. By default those of
            the slides, or else some from skfolio's sample, as far as `prices` has them.
        delta: The selector's delta.
        **options: See `Options`.
    """
    market = _checked_prices(prices, opening)
    closing = (market or _simulated(np.random.default_rng(0)))[0]
    held = _checked_portfolios(portfolios, closing.columns)
    settings = [{"held": assets, "hide": hide} for assets in held for hide in (False, True)]
    trial = partial(_trial, market, as_number(delta, "delta"))
    draws = Runner(**options).draws(trial, settings, full=100, few=5)
    table = pd.concat(
        [
            _shares(runs, assets, hide)
            for (assets, hide), runs in draws.groupby(["held", "hide"], sort=False)
        ],
        ignore_index=True,
    )
    facts = [
        ("prices", "simulated" if market is None else "given"),
        ("size", "{:,} days x {:,} assets".format(*closing.shape)),
        ("delta", f"{delta:g}"),
    ]
    notes = ["share is that of the replications in which the asset is retrieved."]
    if absent := sorted(set(table["asset"]) - set(closing.columns)):
        notes.append(f"The prices lack {' and '.join(absent)}, which the slides retrieve.")
        table = table[~table["asset"].isin(absent)].reset_index(drop=True)
    if market is None:
        notes.append("The rival of an asset has its name, with a and b exchanged.")
    return Study(
        name="portfolio",
        title="Portfolio replication with a hidden asset",
        table=table if table["printed"].any() else table.drop(columns="printed"),
        draws=draws,
        facts=facts,
        notes=notes,
        draw=_draw,
    )


def _trial(
    market: Prices | None, delta: float, rng: np.random.Generator, held: tuple[Any, ...], hide: bool
) -> Row:
    closing, opening = market or _simulated(rng)
    changes = closing - opening
    scaled = changes / np.sqrt((changes**2).mean())
    if still := [asset for asset in held if not changes[asset].any()]:
        raise ValueError(f"The price of {still[0]!r} never changes; leave it out of the portfolio.")
    noise = printed.SIGMA * rng.standard_normal(len(changes))
    profit = scaled[list(held)].mean(axis=1) + noise
    seen = closing.columns.drop(held[-1]) if hide else closing.columns
    eps = (noise @ scaled[seen]).abs().max() / noise.size
    found = replicate(closing[seen], profit, opening=opening[seen], delta=delta, eps=eps)
    return {"retrieved": tuple(found.holdings), "explained": found.explained}


def _shares(runs: pd.DataFrame, held: tuple[Any, ...], hide: bool) -> pd.DataFrame:
    """A row for each asset that is held and seen, retrieved by us, or retrieved in print."""
    slides = printed.PORTFOLIOS.get(held) if hide else None
    visible = held[:-1] if hide else held
    assets = dict.fromkeys([*visible, *runs["retrieved"].explode().dropna(), *(slides or ())])
    hits = pd.DataFrame(
        {"asset": asset, "hit": asset in found} for asset in assets for found in runs["retrieved"]
    )
    table = means(hits, ["asset"], "hit").rename(columns={"mean": "share"})
    table.insert(0, "portfolio", " + ".join(map(str, held)))
    table.insert(1, "hidden", str(held[-1]) if hide else NONE)
    verdicts = ["" if slides is None else "yes" if asset in slides else "no" for asset in assets]
    return table.assign(printed=verdicts)


def _simulated(rng: np.random.Generator) -> Prices:
    market = simulate.market(seed=rng)
    names = list(market.names)
    return pd.DataFrame(market.close, columns=names), pd.DataFrame(market.open, columns=names)


def _checked_prices(prices: Any, opening: Any) -> Prices | None:
    if prices is None and opening is None:
        return None
    for name, table in (("prices", prices), ("opening", prices if opening is None else opening)):
        if not isinstance(table, pd.DataFrame) or not table.columns.is_unique:
            raise ValueError(f"Pass {name} as a pandas DataFrame with one column for each asset.")
        as_matrix(table, name)
    if opening is None:
        return prices.iloc[1:], prices.shift().iloc[1:]
    if not opening.index.equals(prices.index) or set(opening.columns) != set(prices.columns):
        raise ValueError(
            "The opening and closing prices differ in their days or assets; align them."
        )
    return prices, opening[prices.columns]


def _checked_portfolios(portfolios: Any, assets: pd.Index) -> list[tuple[Any, ...]]:
    if portfolios is None:
        for known in (printed.PORTFOLIOS, SAMPLED, SIMULATED):
            if present := [held for held in known if set(held) <= set(assets)]:
                return present
    if not portfolios or any(isinstance(held, str) or len(held) == 0 for held in portfolios):
        raise ValueError(
            f"Name the portfolios, each as a list of assets such as {list(assets[:2])}, or on the "
            "command line after --hold. The last asset of each is hidden."
        )
    for held in portfolios:
        for asset in held:
            if asset not in assets:
                raise ValueError(f"The prices lack {asset!r}; name assets such as {assets[0]!r}.")
        if len(set(held)) < len(held):
            raise ValueError(f"The portfolio {list(held)} has an asset twice; name each once.")
    return list(dict.fromkeys(map(tuple, portfolios)))


def _draw(figure: Figure, table: pd.DataFrame) -> None:
    shown = table[table["hidden"] != NONE]
    figure.set_size_inches(7, min(1.4 + 0.24 * len(shown), 40))
    axes = figure.subplots()
    colours = [f"C{i % 10}" for i in pd.factorize(shown["portfolio"])[0]]
    labels = [f"{r.portfolio}, {r.hidden} hidden:  {r.asset}" for r in shown.itertuples()]
    axes.barh(range(len(shown)), shown["share"], xerr=2 * shown["se"], color=colours)
    axes.set_yticks(range(len(shown)), labels, parse_math=False)
    axes.invert_yaxis()
    axes.set(xlabel="share of replications that retrieve the asset", xlim=(0, 1.02))
