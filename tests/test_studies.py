"""Each study at its smallest size: what it finds, and what it writes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import lars_path

import robustslope as rs
from robustslope import simulate, studies
from robustslope.studies import comparison, printed
from robustslope.studies.mallows import mallows_level
from robustslope.studies.slide_tables import basis_pursuit

TWICE = {"replications": 2, "progress": False}


def saved(study, folder):
    """The study's table as read back from its file, once its figure is drawn too."""
    table, *_, figure = study.save(folder)
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert study.title in str(study)
    return pd.read_csv(table)


@pytest.mark.parametrize("sigma", [0.02, 0.5, 100])
@pytest.mark.parametrize("shape", [(30, 80), (50, 20)])
def test_mallows_choice_is_the_best_knot_of_lars(shape, sigma):
    data = simulate.regression(*shape, 3, correlation=0.5, sigma=0.5, seed=0)
    X, y = data.X, data.y
    coefs = lars_path(X, y, method="lasso")[2].T
    scores = ((y - coefs @ X.T) ** 2).sum(axis=1) / sigma**2 + 2 * (np.abs(coefs) > 1e-12).sum(
        axis=1
    )
    ours = rs.solve(rs.lasso(X, y, mallows_level(X, y, sigma)))
    score = ours.residual @ ours.residual / sigma**2 + 2 * ours.support.size
    assert score == pytest.approx(scores.min(), rel=1e-6)


def test_basis_pursuit_is_the_linear_programs_solution():
    data = simulate.missing(simulate.regression(30, 100, 3, sigma=0, seed=0), seed=1)
    expected = rs.solve(rs.pure_mu_selector(data.Z, data.y, 0)).coef
    np.testing.assert_allclose(basis_pursuit(data.Z, data.y), expected, atol=1e-10)


def test_z_scores_by_hand():
    draws = pd.DataFrame({"s": 1, "l2": [1, 7], "Exact": 100, "Nb1": 3, "Nb2": 3})
    draws.attrs["replications"] = 2
    entries = {"l2": (14, 40), "Exact": 49, "Nb1": (2, 0), "Nb2": (3, 0)}
    cells = [{"s": 1, "measure": k} | comparison.printed_cell(v) for k, v in entries.items()]
    table = comparison.compared(cells, draws, ["s"])
    assert list(table["z"]) == pytest.approx([-2, 51 / (50 * 0.51**0.5), np.inf, 0])
    facts = comparison.agreement(table)
    assert facts[0] == ("within 2 se", "3 of 4 cells")
    assert facts[-1][1].startswith("s=1, Nb1: printed 2, ours 3")


def spreads_from_print(table, replications):
    """|ours - printed| in standard errors that rest on the printed spread alone."""
    cells = table[table["measure"].isin(["l2", "Nb1"]) & (table["printed_se"] > 0)]
    error = cells["printed_se"] * np.sqrt(1 + printed.REPLICATIONS / replications)
    return (cells["ours"] - cells["printed"]).abs() / error


def test_the_matching_protocol_gives_the_slides_numbers(tmp_path):
    table = saved(studies.slides(**TWICE), tmp_path)
    assert len(table) == 100
    assert (table.query("measure == 'Nb2'")["z"] == 0).all()
    assert (spreads_from_print(table, 2) < 3).mean() >= 0.9


def test_the_printed_protocol_does_not():
    study = studies.slides("printed", **TWICE)
    assert (spreads_from_print(study.table, 2) > 3).mean() > 0.4


def test_blind_methods_are_exact_only_on_complete_data(tmp_path):
    table = saved(studies.blind(**TWICE), tmp_path)
    assert len(table) == 36
    assert (table.query("pi == 0")["z"] == 0).all()
    assert table.query("pi > 0 and s == 3 and measure == 'Nb1'")["ours"].mean() > 30


def test_rates(tmp_path):
    study = studies.rates(**TWICE)
    table, fitted = saved(study, tmp_path), study.exponents.groupby("sweep")["fitted"].mean()
    assert set(table["sweep"]) == {"n", "s", "o", "tau"}
    assert (table["lower"] < table["upper"]).all()
    assert dict(fitted) == pytest.approx({"n": -1, "s": 0.8, "o": 1.7}, abs=0.4)


def test_fixed_weights_break_before_sorted_ones(tmp_path):
    table = saved(studies.weights(400, 30, 2, **TWICE), tmp_path)
    errors = table.query("tau == 3").pivot(index="o", columns="method", values="mean")
    assert errors.loc[0].max() < 0.2
    assert errors.loc[20, "fixed"] > 100 * errors.loc[20, "sorted"]


def test_deviations_are_order_statistics_near_the_rate(tmp_path):
    study = studies.deviations(60, 10, 1, replications=10, progress=False)
    table, case = saved(study, tmp_path), "noise == 'pareto' and method == 'robust, sorted'"
    ordered = np.sort(study.draws.query(case)["error"])
    assert list(table.query(case)["quantile"]) == pytest.approx(ordered[[4, 8, 9]])
    assert (table.eval("quantile / rate")[table["level"] == 0.5] < 3).all()


def test_only_a_tuned_method_depends_on_sigma(tmp_path):
    errors = saved(studies.invariance(80, 30, 2, **TWICE), tmp_path).groupby("method")["mean"]
    spread = errors.max() / errors.min()
    assert spread["robust_sqrt_slope"] == pytest.approx(1, abs=1e-6)
    assert spread["Huber, for sigma = 1"] > 1e4


def test_the_lasso_breaks_first(tmp_path):
    table = saved(studies.breakdown(100, 20, 2, **TWICE), tmp_path)
    broken = table.query("adversary == 'imitate'").set_index(["share", "method"])["broken"]
    assert not broken[0].any()
    assert (broken[0.05, "Lasso, told sigma"], broken[0.05, "robust_sqrt_slope"]) == (1, 0)
    assert broken[0.4, "robust_sqrt_slope"] == 1
