"""The portfolio study, its price files, and the command that runs studies."""

import sys

import numpy as np
import pandas as pd
import pytest

from robustslope import simulate, studies
from robustslope.cli import main
from robustslope.cli.study import STUDIES

TWICE = {"replications": 2, "progress": False}
TICKERS = ["BA", "LMT", "GS", "MS", "KO", "PEP"]  # names for three simulated pairs
FILE = "date,A,NA\n2007-01-03,1.5,2\n2007-01-04,1.25,3\n"


@pytest.fixture
def prices():
    market = simulate.market(pairs=3, seed=0)
    days = pd.bdate_range("2007-01-03", periods=251)
    return [pd.DataFrame(values, days, TICKERS) for values in (market.close, market.open)]


def retrieved(table, hidden):
    return set(table[(table["hidden"] == hidden) & (table["share"] == 1)]["asset"])


def test_the_simulated_rival_stands_in():
    table = studies.portfolio(**TWICE).table
    assert retrieved(table, "none") == {"S0-00a", "S2-02a", "S1-01a"}
    assert retrieved(table, "S1-01a") == {"S0-00a", "S2-02a", "S1-01b"}


def test_the_slides_portfolios_are_set_beside_the_printed_answer(prices):
    close, opening = prices
    study = studies.portfolio(close, opening[TICKERS[::-1]], **TWICE)
    assert retrieved(study.table, "GS") == {"BA", "MS"}
    assert set(study.table.query("hidden != 'none'")["printed"]) == {"yes"}
    assert "lack MER" in str(study)


def test_an_asset_that_never_moves_is_ignored_unless_held(prices):
    close = prices[0].assign(CASH=1.0)
    assert retrieved(studies.portfolio(close, **TWICE).table, "KO") == {"BA", "PEP"}
    with pytest.raises(ValueError, match="'CASH' never changes"):
        studies.portfolio(close, portfolios=[["BA", "CASH"]], **TWICE)


def test_skfolios_pepsico_stands_in_for_coca_cola():
    pytest.importorskip("skfolio")
    study = studies.portfolio(studies.skfolio_prices(), portfolios=[["MSFT", "KO"]], **TWICE)
    assert retrieved(study.table, "KO") == {"MSFT", "PEP"}


def test_bad_portfolios_and_prices_are_named(prices):
    close, opening = prices
    for arguments, message in [
        ({"portfolios": [["BA", "F"]]}, "lack 'F'"),
        ({"portfolios": ["BA", "GS"]}, "each as a list"),
        ({"portfolios": [["BA", "BA"]]}, "twice"),
        ({"prices": close.add_prefix("X")}, "Name the portfolios"),
        ({"prices": close.to_numpy()}, "DataFrame"),
        ({"prices": close.assign(GS=np.nan)}, "column 'GS'"),
        ({"opening": opening[1:]}, "differ in their days"),
    ]:
        with pytest.raises(ValueError, match=message):
            studies.portfolio(**{"prices": close, **arguments}, **TWICE)


@pytest.mark.parametrize(
    ("text", "date_format"),
    [
        (FILE, "ISO8601"),
        (FILE.replace(",", "\t"), "ISO8601"),
        (FILE.replace(",", ";"), "ISO8601"),
        (FILE.replace(",", ";").replace(".", ","), "ISO8601"),
        ("\ufeff, A ,NA,\r\n,,,\r\n2007-01-04, 1.25,3,\r\n\r\n2007-01-03,1.5,2,", "ISO8601"),
        ("date,A,NA\n03/01/2007,1.5,2\n04/01/2007,1.25,3\n", "%d/%m/%Y"),
    ],
)
def test_price_files(text, date_format, tmp_path):
    (tmp_path / "p.csv").write_bytes(text.encode())
    table = studies.read_prices(tmp_path / "p.csv", date_format)
    assert table.to_dict("list") == {"A": [1.5, 1.25], "NA": [2, 3]}
    assert list(table.index.day) == [3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a CSV table"),
        ("date;A;B\n2007-01-03;1,250;2\n2007-01-04;1,500;3\n", "'1,250' for 'A'"),
        (FILE + "Total,2.75,5\n", "'Total'"),
        (FILE + "05/01/2007,1,5\n", "date format"),
        (FILE + "2007-01-04,1,5\n", "day '2007-01-04' twice"),
        (FILE.replace("NA", "A"), "asset 'A' twice"),
        (FILE.replace("1.25", '"1,25"'), "'1,25' for 'A' on 2007-01-04"),
        (FILE + "2007-01-05,1\n", "'' for 'NA' on 2007-01-05"),
    ],
)
def test_unclear_price_files_are_refused(text, message, tmp_path):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        studies.read_prices(tmp_path / "p.csv")


def test_the_command_prints_saves_and_resumes(prices, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for table, name in zip(prices, ("close.csv", "open.csv"), strict=True):
        table.rename(columns={"MS": r"$\M$"}).to_csv(name)
    command = "study portfolio --quick --prices close.csv --opening open.csv --hold KO GS -o out"
    assert main(command.split()) == 0
    first = capsys.readouterr().out
    assert retrieved(pd.read_csv("out/portfolio.csv"), "GS") == {"KO", r"$\M$"}
    assert (tmp_path / "out" / "portfolio.png").exists()
    monkeypatch.delattr("robustslope.studies.hidden_asset.replicate")  # nothing is solved again
    assert main(command.split()) == 0
    assert capsys.readouterr().out == first


def test_the_command_offers_every_study():
    public = {name: getattr(studies, name) for name in studies.__all__}
    returns = {name: value.__annotations__.get("return") for name, value in public.items()}
    assert set(STUDIES) == {name for name, kind in returns.items() if kind is studies.Study}


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "joblib", None)
    monkeypatch.delitem(sys.modules, "robustslope.studies")
    monkeypatch.delattr("robustslope.studies")
    assert main(["study", "slides"]) == 2
    assert "robustslope[studies]" in capsys.readouterr().err
