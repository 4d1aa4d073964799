"""Paths of 50 levels down to 1%, against peers whose worst relative gap is at most 1e-10."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import sortedl1
from measure import Row, capped, timed
from peers import achieved_gap
from penalised_rows import at_share, simulated

import robustslope as rs
from robustslope.arrays import Floats
from robustslope.solving.path import Path as SolutionPath

SHAPES = [(100, 1000), (1000, 10_000), (20_000, 400)]
GAP = 1e-10


def own_path(builder: str, n: int, p: int, seed: int) -> tuple[float, SolutionPath]:
    build = at_share(builder, *simulated(n, p, seed), 1.0)
    return timed(lambda: rs.path(build(), ratio=0.01, progress=False))


def worst_gap(path: SolutionPath, coefs: Floats) -> float:
    return max(achieved_gap(ours.problem, coef) for ours, coef in zip(path, coefs, strict=True))


def row(seconds: float, path: SolutionPath, *peer: object) -> Row:
    problem = path[0].problem
    work = f"path of `{problem.name}`, {problem.X.shape[0]:,} x {problem.X.shape[1]:,}"
    return Row(work, seconds, max(solution.gap for solution in path), *peer)


def adelie_rows(python: Path | None, seed: int) -> Iterator[Row]:
    """adelie needs NumPy 1, so it has its own Python. It gets the loosest tolerance that serves."""
    for n, p in SHAPES if python else []:
        seconds, path = own_path("lasso", n, p, seed)
        with tempfile.TemporaryDirectory() as folder:
            question, answer = Path(folder, "question.npz"), Path(folder, "answer.npz")
            np.savez(question, X=path[0].problem.X, y=path[0].problem.y, levels=path.levels)
            subprocess.run(
                [python, Path(__file__).with_name("adelie_path.py"), question, answer], check=True
            )
            with np.load(answer) as found:
                runs = zip(found["seconds"], found["coefs"], strict=True)
                results = [(time, worst_gap(path, coefs)) for time, coefs in runs]
        time, gap = next((result for result in results if result[1] <= GAP), results[-1])
        yield row(seconds, path, "adelie", time, gap)


def with_sortedl1(path: SolutionPath) -> Floats:
    problem = path[0].problem
    model = sortedl1.Slope(problem.lam / problem.lam[0], fit_intercept=False, tol=GAP)
    found = model.path(
        problem.X, problem.y, np.array(path.levels), tol_dev_change=0, tol_dev_ratio=1
    )
    return found.coefs[:, 0].T


def sortedl1_rows(seed: int) -> Iterator[Row]:
    for n, p in SHAPES:
        seconds, path = own_path("slope", n, p, seed)
        time, coefs = capped(partial(with_sortedl1, path), 12 * seconds + 2)
        yield row(
            seconds, path, "sortedl1", time, None if coefs is None else worst_gap(path, coefs)
        )
