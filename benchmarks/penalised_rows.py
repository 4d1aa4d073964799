"""Timings of the penalised family: builder plus solve, input checks included."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from measure import Row, capped, duration, peak_bytes, timed
from peers import PEERS, achieved_gap, with_dotsort
from scipy import sparse

import robustslope as rs
from robustslope import simulate
from robustslope.arrays import Floats
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solve import fastest

Build = Callable[[], PenalisedProblem]

# Rows, columns, correlation, and the level as a share of the vanishing level.
SHAPES = [
    (1000, 10_000, "none", 0.1),
    (1000, 10_000, "none", 0.02),
    (800, 15_000, "0.9 between neighbours", 0.05),
    (250, 40_000, "0.5 between all", 0.1),
    (40_000, 250, "none", 0.05),
    (20_000, 600, "0.9 between neighbours", 0.02),
    (20_000, 600, "0.9 between all", 0.02),
]


def simulated(
    n: int, p: int, seed: int, correlation: str = "none", outliers: float = 0.0
) -> tuple[Floats, Floats]:
    """Up to 20 coefficients, and X in the column order that the peers prefer."""
    rng = np.random.default_rng(seed)
    rho = 0.0 if correlation == "none" else float(correlation.split()[0])
    if correlation.endswith("all"):
        X = np.sqrt(1 - rho) * rng.standard_normal((p, n)).T
        X += np.sqrt(rho) * rng.standard_normal((n, 1))
    else:
        X = np.asfortranarray(simulate.design(n, p, correlation=rho, seed=rng))
    s = min(n // 20, 20)
    y = X @ simulate.sparse_coef(p, s, rng.uniform(1, 3, s), seed=rng) + rng.standard_normal(n)
    y[: int(outliers * n)] += 50
    return X, y


def at_share(builder: str, X: Floats, y: Floats, share: float) -> Build:
    n, p = X.shape
    shape = rs.weights.benjamini_hochberg(p) if "slope" in builder else 1.0
    build = partial(getattr(rs, builder), X, y)
    if builder == "huber_lasso":
        build = partial(build, mu=0.5 * np.median(np.abs(y)) / np.sqrt(n))
    if builder == "sqrt_lasso":  # the Lasso's solution at this share, so the residual is not zero
        lasso = fastest(at_share("lasso", X, y, share)())
        return partial(build, lasso.problem.lam[0] / np.sqrt(2 * np.mean(lasso.residual**2)))
    return partial(build, share * rs.vanishing_level(build(shape)) * shape / np.max(shape))


def against_peers(builder: str, data: str, X: Floats, y: Floats, share: float) -> Row:
    """Against the fastest of the builder's rivals."""
    build, rivals = at_share(builder, X, y, share), PEERS[builder]
    ours, solution = timed(lambda: fastest(build()))
    problem, results = solution.problem, {}
    small = at_share(builder, np.asfortranarray(X[:50, :10]), y[:50], 0.5)()
    for name, peer in rivals.items():
        peer(small, 1.0)  # compiles it
        results[name] = capped(partial(peer, problem, solution.objective))
    name = min(results, key=lambda name: results[name][0])
    seconds, coef = results[name]
    gap = None if coef is None else achieved_gap(problem, coef)
    work = f"`{builder}`, {data}, level {share:g}, {solution.support.size:,} non-zero"
    return Row(work, ours, solution.gap, name, seconds, gap)


def peer_rows(builder: str, seed: int) -> Iterator[Row]:
    for n, p, correlation, share in SHAPES:
        X, y = simulated(n, p, seed, correlation, 0.05 * (builder == "huber_lasso"))
        data = f"{n:,} x {p:,}" + f", correlation {correlation}" * (correlation != "none")
        yield against_peers(builder, data, X, y, share)


def dotsort_rows(seed: int) -> Iterator[Row]:
    X, y = simulated(100, 300, seed, outliers=0.05)
    lam = rs.weights.coefficient_weights(*X.shape)
    ours, solution = timed(lambda: fastest(rs.robust_sqrt_slope(X, y, lam)))
    results = {
        s: capped(partial(with_dotsort, solution.problem, s), 15) for s in ("ECOS", "CLARABEL")
    }
    solver = min(results, key=lambda name: results[name][0])
    seconds, (coef, shift) = results[solver]
    excess = solution.problem.objective(coef, shift=shift) / solution.objective - 1
    work = "`robust_sqrt_slope`, 100 x 300"
    yield Row(work, ours, solution.gap, f"`dotsort` on {solver}", seconds, excess)


def product_rows(seed: int) -> Iterator[Row]:
    X, y = simulated(2000, 50_000, seed, outliers=0.05)
    ours, solution = timed(lambda: fastest(rs.robust_sqrt_slope(X, y)))
    seconds = 20 * timed(lambda: y @ X)[0]
    work = "`robust_sqrt_slope`, 2,000 x 50,000"
    yield Row(work, ours, solution.gap, "20 products X'y", seconds)


def path_rows(seed: int) -> Iterator[Row]:
    for builder, n, p in [
        ("lasso", 100, 1000),
        ("robust_sqrt_slope", 100, 1000),
        ("lasso", 1000, 10_000),
        ("slope", 40_000, 250),
    ]:
        robust = builder in ("robust_sqrt_slope", "huber_lasso")
        X, y = simulated(n, p, seed, outliers=0.05 * robust)
        yield against_separate_solves(at_share(builder, X, y, 1.0))


def against_separate_solves(build: Callable, **options: str) -> Row:
    ours, path = timed(lambda: rs.path(build(), ratio=0.01, progress=False, **options))
    separate, _ = timed(lambda: [fastest(build().at_level(x, path.over)) for x in path.levels])
    problem, gap = path[0].problem, max(solution.gap for solution in path)
    n, p = problem.X.shape
    work = f"path of `{problem.name}` over {path.over}, {n:,} x {p:,}"
    return Row(work, ours, gap, "50 solves", separate)


def size_lines(seed: int) -> Iterator[str]:
    """Time and extra memory from small to large."""
    X, y = simulated(100, 1000, seed, outliers=0.05)
    yield size_line(lambda: rs.robust_sqrt_slope(X, y))
    X, y = simulated(100, 1000, seed)
    for builder in (rs.sqrt_slope, rs.sqrt_lasso):
        yield size_line(partial(builder, X, y))
    for name in ("lasso", "slope", "huber_lasso"):
        yield size_line(at_share(name, X, y, 0.3))
    for n, p in [(2000, 5000), (2000, 50_000), (10_000, 200), (100_000, 200)]:
        yield size_line(partial(rs.robust_sqrt_slope, *simulated(n, p, seed, outliers=0.05)))
    rng = np.random.default_rng(seed)
    X = sparse.random_array((20_000, 1_000_000), density=1e-4, format="csc", random_state=rng)
    y = 3 + X @ simulate.sparse_coef(X.shape[1], 50, 100.0, seed=rng) + rng.standard_normal(20_000)
    for builder in (rs.sqrt_slope, rs.robust_sqrt_slope):
        yield size_line(partial(builder, X, y, intercept=True))


def size_line(build: Callable) -> str:
    seconds, solution = timed(lambda: fastest(build()))
    X, peak = solution.problem.X, peak_bytes(lambda: fastest(build()))
    shape = f"{X.shape[0]:,} x {X.shape[1]:,}" + ", sparse" * sparse.issparse(X)
    memory = f"{peak / 1e6:,.0f} MB"
    if X.size >= 1e7:
        memory += f" ({peak / X.nbytes:.0%} of X)"
    cells = [f"`{solution.problem.name}`", shape, f"{solution.support.size:,}", duration(seconds)]
    return f"| {' | '.join(cells)} | {solution.gap:.0e} | {memory} |"
