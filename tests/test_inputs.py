"""Data as users hold it, and bad input."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from penalised_cases import regression
from scipy import sparse

import robustslope as rs
from robustslope.inputs import as_matrix

X, Y = (np.round(array) for array in regression(20, 6))
NAMES = list("abcdef")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def replaced(array, index, value, dtype=float):
    array = array.astype(dtype)
    array[index] = value
    return array


HOLDERS = {
    "lists": lambda: (X.tolist(), Y.tolist()),
    "ints": lambda: (X.astype(np.int8), Y.astype(int)),
    "float32": lambda: (X.astype(np.float32), Y.astype(np.float32)),
    "fortran": lambda: (np.asfortranarray(X), Y[:, None]),
    "strided": lambda: (np.repeat(X, 2, axis=1)[:, ::2], np.repeat(Y, 2)[::2]),
    "read-only": lambda: (read_only(X), read_only(Y)),
    "decimals": lambda: (X, [Decimal(value) for value in Y]),
    "pandas": lambda: (pd.DataFrame(X), pd.DataFrame(Y)),
    "nullable": lambda: (pd.DataFrame(X).convert_dtypes(), pd.Series(Y).convert_dtypes()),
    "polars": lambda: (pl.DataFrame(X), pl.Series(Y)),
} | {
    f"{form}_{kind}": lambda name=f"{form}_{kind}": (getattr(sparse, name)(X), Y)
    for form in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
    for kind in ("array", "matrix")
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_container_gives_the_same_answer(holder):
    for build in (
        lambda X, y: rs.robust_sqrt_slope(X, y, intercept=True),
        lambda X, y: rs.dantzig(X, y, 0.2),
    ):
        expected = rs.solve(build(X, Y))
        assert expected.coef.any()
        assert_allclose(rs.solve(build(*HOLDERS[holder]())).coef, expected.coef, rtol=1e-12, atol=0)


def test_booleans_are_zeros_and_ones():
    mixed = pd.DataFrame({"flag": X[:, 0] > 0, "x": X[:, 1]})
    expected = rs.solve(rs.lasso(mixed.to_numpy(float), Y, 0.1)).coef
    assert_allclose(rs.solve(rs.lasso(mixed, Y, 0.1)).coef, expected, rtol=1e-14)


@pytest.mark.parametrize("shape", [(200, 600), (600, 40)])
def test_sparse_data_with_an_offset_column_matches_dense(rng, shape):
    X = rng.normal(size=shape) * (rng.random(shape) < 0.1)
    y = 5 * X[:, 0] - 4 * X[:, 1] + 0.3 * rng.normal(size=shape[0])
    X[:, 1] += 1e8
    dense, held = (
        rs.solve(rs.robust_sqrt_slope(M, y, intercept=True)) for M in (X, sparse.csr_array(X))
    )
    assert dense.coef[1] < -1
    assert_allclose(held.coef, dense.coef, rtol=1e-10, atol=0)


def test_input_is_not_changed_and_later_changes_do_not_reach_the_problem():
    mine, response, lam = X.copy(), Y.copy(), np.linspace(0.3, 0.1, 6)
    problem = rs.slope(mine, response, lam, intercept=True, standardize=True)
    before = rs.solve(problem)
    assert_array_equal(mine, X)
    assert_array_equal(response, Y)
    mine[:], response[:], lam[:] = 0, 0, 0
    assert_array_equal(rs.solve(problem).coef, before.coef)
    with pytest.raises(ValueError, match="read-only"):
        before.coef[0] = 1


def test_a_borrowed_matrix_that_changes_is_noticed(rng):
    big = rng.normal(size=(100, 21_000))
    problem = rs.lasso(big, big[:, 0], 0.5)
    solution = rs.solve(problem)
    coef = solution.coef.copy()
    big[:, 7] *= 2
    assert_array_equal(solution.coef, coef)
    with pytest.raises(ValueError, match="changed in place"):
        rs.solve(problem)


FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": replaced(X, (3, 2), np.nan)}, "X has NaN .* row 3, column 2; drop or fill"),
        ({"X": sparse.csr_array(replaced(X, (3, 2), np.inf))}, "infinite value at row 3, column 2"),
        ({"X": FRAME.assign(c=FRAME.c.astype("Int64").shift())}, "NaN .* row 0, column 'c'"),
        ({"X": np.ma.masked_array(X, replaced(0 * X, (1, 4), 1))}, "NaN .* row 1, column 4"),
        ({"y": replaced(Y, 5, -np.inf)}, "y has an infinite value at position 5"),
        ({"y": replaced(Y, 5, 1e200)}, "1e\\+200 at position 5.*units"),
        ({"X": X * 1e-200}, "column 0 of X is below.*units"),
        ({"y": Y[:-1]}, "y has length 19, not 20; pass one entry per row of X"),
        ({"y": np.column_stack([Y, Y])}, r"y has shape \(20, 2\)"),
        ({"X": X[:, :0]}, "at least one row and one column"),
        ({"X": [[1, 2], [3]]}, "X is ragged"),
        ({"X": FRAME.assign(d="1.5")}, "'1.5' at row 0, column 'd'; convert"),
        ({"X": pl.DataFrame({"a": Y, "b": ["x"] * 20})}, "'x' at row 0, column 'b'"),
        ({"X": FRAME.astype({"b": "category"})}, "Column 'b' of X has type category"),
        ({"X": FRAME.assign(e=pd.Timestamp(0))}, "Column 'e' of X has type datetime"),
        ({"X": X + 0j}, "X has complex"),
        ({"X": FRAME, "y": pd.Series(Y)[::-1]}, r"index of y .* y\.loc\[X\.index\]"),
        ({"lam": [1, 2, 0, 0, 0, 0]}, "lam increases from position 0 to 1.*np.sort"),
        ({"lam": [1, 1, 1, 1, 0, -1]}, r"lam\[5\] is -1"),
        ({"lam": [2, 1]}, "lam has length 2, not 6; pass one entry per column"),
        ({"lam": np.nan}, "lam is nan"),
        ({"lam": True}, "lam is True; pass a number"),
        ({"y": [10**400, *Y[1:]]}, "y has an infinite value at position 0"),
        ({"mu": 0.1, "tau": np.array([3, 4])}, "pass them or mu"),
        ({"lam": "auto"}, "lam is 'auto'"),
        ({"mu": np.ones(6)}, "mu has length 6, not 20"),
        ({"tau": 1.5}, "tau is 1.5; pass a number that is at least 2"),
        ({"confidence": 95}, "confidence is 95.*between 0 and 1"),
        ({"mu": 0.1, "tau": 4}, "pass them or mu"),
        ({"intercept": "no"}, "intercept is 'no'; pass True or False"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.robust_sqrt_slope(**{"X": X, "y": Y} | arguments)


def test_labelled_vectors_in_another_order_are_not_paired_by_position():
    problem, selector = rs.robust_sqrt_slope(FRAME, Y), rs.dantzig(FRAME, Y, 0.1)
    columns, rows = pd.Series(np.arange(6.0), NAMES), pd.Series(Y)
    assert problem.objective(columns, shift=rows) == problem.objective(range(6), shift=Y)
    for call in (
        lambda: problem.objective(columns[::-1]),
        lambda: problem.objective(columns, shift=rows[::-1]),
        lambda: selector.objective(columns[::-1]),
        lambda: selector.violation(columns[::-1]),
        lambda: rs.compensated_selector(FRAME, Y, 0, 0.1, columns[::-1]),
        lambda: rs.check(problem, columns, shift=rows[::-1]),
    ):
        with pytest.raises(ValueError, match=r"in another order; pass \w+\.loc"):
            call()


def test_bad_arguments_to_a_problem_are_named():
    problem = rs.lasso(X, Y, 0.1, intercept=True)
    for intercept in ("a", np.nan, -np.inf, [1, 2]):
        with pytest.raises(ValueError, match=r"^intercept (is|has) "):
            problem.objective(np.zeros(6), intercept)
    with pytest.raises(ValueError, match="Unknown epigraph 'x'"):
        problem.to_cvxpy(epigraph="x")


def test_bad_arguments_to_solve_are_named():
    problem = rs.lasso(X, Y, 0.1)
    with pytest.raises(ValueError, match="Unknown solver 'GUROBI'; choose from 'CLARABEL'"):
        rs.solve(problem, "gurobi")
    with pytest.raises(ValueError, match="time_limit is -1"):
        rs.solve(problem, time_limit=-1)
    with pytest.raises(ValueError, match="pass what a builder"):
        rs.solve(X)
    with pytest.raises(ValueError, match="Unknown form for this lasso problem 'sigma'"):
        problem.to_cvxpy("sigma")


def test_a_table_of_sparse_columns_stays_sparse():
    values = np.array([[0, 2.0], [1, 0], [0, np.nan]])
    matrix = as_matrix(pd.DataFrame(values).astype(pd.SparseDtype(float, 0)), allow_nan=True)
    np.testing.assert_array_equal(matrix.toarray(), values)
    gappy = pd.DataFrame(values).astype(pd.SparseDtype(float, np.nan))
    np.testing.assert_array_equal(as_matrix(gappy, allow_nan=True), values)
