"""Timings of the selector family. Run it for its own table, or import the functions.

Each function times builder plus solve, input checks included, in seconds of process time.
"""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import robustslope as rs
from robustslope.arrays import Floats


@dataclass(frozen=True)
class Row:
    """Our time and worst gap against a baseline's time, and the ratio that is aimed for."""

    work: str
    against: str
    ours: float
    baseline: float
    gap: float
    target: float | None = None
    note: str = ""

    def __str__(self) -> str:
        target = f" (target {self.target:g}x)" if self.target else ""
        return (
            f"{self.work}: {self.ours:.3g} s, gap {self.gap:.0e}; {self.against}: "
            f"{self.baseline:.3g} s; {self.baseline / self.ours:.3g}x{target}. {self.note}"
        )


def censored(n: int, p: int, seed: int = 0) -> tuple[Floats, Floats, float]:
    """Z, y and eps of Rosenbaum and Tsybakov's censored design, with three coefficients."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, p))
    noise = 0.05 / 1.96 * rng.standard_normal(n)
    y = Z[:, :3] @ (1 + np.abs(rng.standard_normal(3))) + noise
    np.clip(Z, -0.9, 0.9, out=Z)
    return Z, y, float(np.abs(noise @ Z).max() / n)


def timed(work: Callable, repeats: int = 1) -> tuple[float, object]:
    """The median time of `work`, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), result


def dense_program(Z: Floats, y: Floats, delta: float, eps: float) -> float:
    """The baseline: the optimum of the textbook program, with Z'Z formed, on HiGHS."""
    n, p = Z.shape
    coef, t = cp.Variable(p), cp.Variable()
    residual = Z.T @ y / n - (Z.T @ Z / n) @ coef
    bounds = [cp.norm1(coef) <= t, cp.norm_inf(residual) <= (1 + delta) * delta * t + eps]
    return cp.Problem(cp.Minimize(t), bounds).solve(cp.HIGHS)


def against_dense_program(delta: float, seed: int = 0) -> Row:
    """The MU selector at 100 x 1,000. At delta = 0 it is Dantzig's, near interpolation."""
    Z, y, eps = censored(100, 1000, seed)
    ours, solution = timed(lambda: rs.solve(rs.mu_selector(Z, y, delta, eps)), repeats=5)
    baseline, optimum = timed(lambda: dense_program(Z, y, delta, eps))
    work = f"MU selector, delta = {delta:g}" if delta else "Dantzig near interpolation"
    note = (
        f"{solution.support.size} non-zero; baseline off by {optimum / solution.objective - 1:.0e}"
    )
    against, target = "dense cvxpy program on HiGHS", 200 if delta else 20
    return Row(f"{work}, 100 x 1,000", against, ours, baseline, solution.gap, target, note)


def wide_selector(delta: float = 0.05, seed: int = 0) -> Row:
    """The MU selector at 1,000 x 100,000, with its peak memory in NumPy arrays."""
    Z, y, eps = censored(1000, 100_000, seed)
    ours, solution = timed(lambda: rs.solve(rs.mu_selector(Z, y, delta, eps)))
    tracemalloc.start()
    rs.solve(rs.mu_selector(Z, y, delta, eps))
    note = f"extra memory {tracemalloc.get_traced_memory()[1] / Z.nbytes:.1%} of Z"
    tracemalloc.stop()
    product = timed(lambda: y @ Z, repeats=3)[0]
    work = f"MU selector, delta = {delta:g}, 1,000 x 100,000"
    return Row(work, "one product Z'y", ours, product, solution.gap, note=note)


def selector_path(delta: float = 0.0, seed: int = 0) -> Row:
    """A path of 50 levels of eps at 100 x 1,000."""
    Z, y, eps = censored(100, 1000, seed)
    ours, path = timed(lambda: rs.path(rs.mu_selector(Z, y, delta, eps), progress=False), repeats=3)
    baseline = timed(
        lambda: [rs.solve(rs.mu_selector(Z, y, delta, level)) for level in path.levels], repeats=3
    )[0]
    gap = max(solution.gap for solution in path)
    return Row(f"50 levels of eps, delta = {delta:g}", "50 solves", ours, baseline, gap, 3)


if __name__ == "__main__":
    for level in (0.1, 0.05, 0.0):
        print(against_dense_program(level))
    print(wide_selector())
    for level in (0.0, 0.05):
        print(selector_path(level))
