import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import robustslope as rs


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_solution_shows_its_formula_names_gap_and_solver(table):
    X = table({"kept": [1.0, -1, 1, -1], "dropped": [1.0, 1, -1, -1]})
    solution = rs.solve(rs.lasso(X, [3, -3, 3, -3], 1))
    for shown in (repr(solution), solution._repr_html_()):
        for part in ("|r|^2 / (2n) + lam |coef|_1", "kept", "gap", solution.solver):
            assert part in shown
        assert "dropped" not in shown
    assert solution.to_frame().coef.to_dict() == {"kept": 2, "dropped": 0}


def test_names_stay_text():
    X = pd.DataFrame({"<script>\x1b[2J": [1.0, -1]})
    solution = rs.solve(rs.lasso(X, [3, -3], 1))
    assert "&lt;script&gt;" in solution._repr_html_()
    assert "<script>" not in solution._repr_html_()
    assert "\x1b" not in str(solution)


def test_importing_needs_no_extra():
    code = "import sys, robustslope; print({'pandas', 'matplotlib', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
