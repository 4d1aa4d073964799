"""Draw the README's picture: how far the coefficients move as five outliers grow."""

import warnings
from pathlib import Path

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import robustslope as rs
from robustslope import simulate
from robustslope.solving.dispatcher import installed_solvers

SIZES = 10.0 ** np.arange(2, 16)
SAMPLE = simulate.regression(60, 30, 3, size=3, seed=0)
FLOOR, FAILED = 1e-16, 1e4


def problem_at(size: float) -> object:
    y = SAMPLE.y.copy()
    y[:5] = size * np.array([1, -1.5, 2, 1.25, -3])
    return rs.robust_sqrt_slope(SAMPLE.X, y)


def plain(size: float, solver: str) -> np.ndarray:
    """NaN where the solver fails or calls the problem infeasible."""
    program = problem_at(size).to_cvxpy()
    try:
        with warnings.catch_warnings(action="ignore"):  # its doubts show in the picture
            program.solve(solver)
    except cp.SolverError:
        return np.nan
    return np.nan if (coef := program.var_dict["coef"].value) is None else coef


def main() -> None:
    answers = {"robustslope.solve": [rs.solve(problem_at(size)).coef for size in SIZES]}
    for solver in {"CLARABEL", "ECOS"} & set(installed_solvers()):
        answers[f"plain cvxpy, {solver}"] = [plain(size, solver) for size in SIZES]
    exact = answers["robustslope.solve"][0]
    figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for offset, label in enumerate(sorted(answers, reverse=True)):
        errors = np.array([np.abs(coef - exact).max() for coef in answers[label]])
        (line,) = ax.loglog(SIZES, np.maximum(errors, FLOOR), "o-", label=label)
        failed = SIZES[np.isnan(errors)]
        ax.plot(failed, np.full(failed.size, FAILED * 10**offset), "x", color=line.get_color())
    ax.plot([], [], "kx", label='no answer, or "infeasible"')
    ax.set(xlabel="size of five outliers in 60 rows", ylabel="largest error of a coefficient")
    ax.set_title("The true solution does not move as the outliers grow")
    ax.legend(loc=(0.6, 0.17))
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "outlier_size.png", dpi=110)


if __name__ == "__main__":
    main()
