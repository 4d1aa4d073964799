"""Timings of the selector family: builder plus solve, input checks included."""

from collections.abc import Iterator
from functools import partial

import cvxpy as cp
import numpy as np
from measure import Row, timed
from penalised_rows import against_separate_solves, size_line

import robustslope as rs
from robustslope.arrays import Floats
from robustslope.fitting import select


def censored(n: int, p: int, seed: int, s: int = 3) -> tuple[Floats, Floats, float]:
    """Z, y and eps of Rosenbaum and Tsybakov's censored design, with s coefficients."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, p))
    noise = 0.05 / 1.96 * rng.standard_normal(n)
    y = Z[:, :s] @ (1 + np.abs(rng.standard_normal(s))) + noise
    np.clip(Z, -0.9, 0.9, out=Z)  # in place, so that the widest case holds one matrix
    return Z, y, float(np.abs(noise @ Z).max() / n)


def dense_program(Z: Floats, y: Floats, delta: float, eps: float) -> float:
    """The baseline: the optimum of the textbook program, with Z'Z formed, on HiGHS."""
    n, p = Z.shape
    coef, t = cp.Variable(p), cp.Variable()
    residual, width = Z.T @ y / n - (Z.T @ Z / n) @ coef, (1 + delta) * delta * t + eps
    bounds = [cp.norm1(coef) <= t, -width <= residual, residual <= width]
    return cp.Problem(cp.Minimize(t), bounds).solve(cp.HIGHS)


def against_dense_program(delta: float, seed: int) -> Row:
    """At 100 x 1,000. With delta = 0 the censoring is ignored, so the fit nearly interpolates."""
    Z, y, eps = censored(100, 1000, seed)
    build = partial(rs.mu_selector, Z, y, delta) if delta else partial(rs.dantzig, Z, y)
    ours, solution = timed(lambda: rs.solve(build(eps)))
    seconds, optimum = timed(lambda: dense_program(Z, y, delta, eps))
    work = f"`mu_selector`, delta = {delta:g}" if delta else "`dantzig` near interpolation"
    against, excess = "dense program on HiGHS", abs(optimum / solution.objective - 1)
    return Row(f"{work}, 100 x 1,000", ours, solution.gap, against, seconds, excess)


def dense_program_rows(seed: int) -> Iterator[Row]:
    for delta in (0.1, 0.05, 0.0):
        yield against_dense_program(delta, seed)


def path_rows(seed: int) -> Iterator[Row]:
    Z, y, eps = censored(100, 1000, seed)
    yield against_separate_solves(partial(rs.dantzig, Z, y, eps))
    for over in ("eps", "delta"):
        yield against_separate_solves(partial(rs.mu_selector, Z, y, 0.05, eps), over=over)


def spectra(n: int, p: int, noise: float, seed: int) -> tuple[Floats, Floats]:
    """Mixtures of twelve Gaussian peaks, and a response made of three of their amounts."""
    rng = np.random.default_rng(seed)
    distances = (np.linspace(0, 1, p) - rng.random((12, 1))) / rng.uniform(0.02, 0.1, (12, 1))
    amounts = rng.random((n, 12))
    Z = amounts @ np.exp(-(distances**2) / 2) + noise * rng.standard_normal((n, p))
    return Z, amounts[:, :3] @ [2, -1, 1] + 0.05 * rng.standard_normal(n)


def cliff_rows(seed: int) -> Iterator[Row]:
    """Hard inputs against their easy neighbours."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((1000, 3000))
    y = Z[:, :30].sum(axis=1) + (noise := rng.standard_normal(1000))
    easy = timed(partial(select, Z[:200, :1000], Z[:200, :3].sum(axis=1) + noise[:200]))[0]
    for level in (1e-2, 1e-3, 1e-4):
        seconds, found = timed(partial(select, *spectra(200, 1000, level, seed)))
        work = f"`select`, 200 x 1,000 spectra with noise {level:g}"
        yield Row(work, seconds, found.solution.gap, "Gaussian columns", easy)
    easy, few = timed(lambda: rs.solve(rs.dantzig(Z, y, 0.06)))
    seconds, many = timed(lambda: rs.solve(rs.dantzig(Z, y, 0.022)))
    work = f"`dantzig`, 1,000 x 3,000, {many.support.size} non-zeros"
    yield Row(work, seconds, many.gap, f"{few.support.size} non-zeros", easy)


def size_lines(seed: int) -> Iterator[str]:
    """Time and extra memory from small to large."""
    for n, p, s, delta in [
        (100, 1000, 3, 0.05),
        (1000, 10_000, 3, 0.05),
        (1000, 100_000, 3, 0.05),
        (1000, 100_000, 20, 0.01),
    ]:
        Z, y, eps = censored(n, p, seed, s)
        yield size_line(partial(rs.mu_selector, Z, y, delta, eps))
