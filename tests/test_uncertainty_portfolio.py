"""Portfolio replication from tables of prices."""

import pandas as pd
import pytest

from robustslope import simulate
from robustslope.fitting.portfolio import replicate

MARKET = simulate.market(pairs=20, seed=0)
CLOSE = pd.DataFrame(MARKET.close, columns=MARKET.names)
OPEN = pd.DataFrame(MARKET.open, columns=MARKET.names)
FIRST, SECOND = MARKET.names[0], MARKET.names[11]


def test_holdings_are_recovered_from_daily_values():
    held = pd.Series({FIRST: 30.0, SECOND: 20.0})
    found = replicate(CLOSE, (CLOSE[held.index] @ held).diff())
    assert found.holdings == pytest.approx(held.to_dict())
    assert found.to_frame()["quantity"].to_dict() == found.holdings
    assert found.explained == pytest.approx(1)


def test_short_positions():
    profit = (MARKET.close - MARKET.open)[:, [0, 11]] @ [3, -2]
    found = replicate(MARKET.close, profit, opening=MARKET.open, long_only=False)
    assert found.holdings == pytest.approx({0: 3, 11: -2})
    assert replicate(MARKET.close, profit, opening=MARKET.open).quantities.min() == 0


@pytest.mark.parametrize("levels", [{}, {"delta": 0.5, "eps": 0.005}])
def test_an_absent_asset_is_replaced_by_its_rival(levels):
    changes = (CLOSE - OPEN)[[FIRST, SECOND]]
    profit = (changes / changes.std()).mean(axis=1)
    close, opening = CLOSE.drop(columns=SECOND), OPEN.drop(columns=SECOND)
    found = replicate(close, profit, opening=opening, **levels)
    assert set(found.holdings) == {FIRST, MARKET.rival(SECOND)}
    missed = profit - (close - opening) @ found.quantities
    assert found.tracking_error == pytest.approx((missed**2).mean() ** 0.5)


def test_values_in_place_of_profits_are_noted():
    assert "not values" in repr(replicate(CLOSE, CLOSE[FIRST]))


def test_tables_that_do_not_line_up_are_refused():
    profit = CLOSE[FIRST] - OPEN[FIRST]
    with pytest.raises(ValueError, match="opening differs"):
        replicate(CLOSE, profit, opening=OPEN.iloc[:, ::-1])
    with pytest.raises(ValueError, match="index of profit"):
        replicate(CLOSE, profit[::-1])
    with pytest.raises(ValueError, match="profit has length 250"):
        replicate(CLOSE, profit[1:])
    with pytest.raises(ValueError, match="prices has 3 days"):
        replicate(CLOSE[:3], profit[:3])
