"""Certified solutions along a sequence of levels, each started from the one before."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
from tqdm import tqdm

from robustslope.arrays import Floats, frozen
from robustslope.display import MOST_ROWS, Summarised, Summary
from robustslope.errors import SolveError
from robustslope.inputs import as_count, as_flag, as_floats, as_probability, as_vector
from robustslope.problems.losses import SquareRoot
from robustslope.solving.settings import Settings
from robustslope.solving.solution import P, Solution
from robustslope.solving.solve import certified_solution, checked_settings, level_name, route_for

if TYPE_CHECKING:
    import pandas as pd

RATIO = 0.01
VANISHED = 1e-10  # a residual, relative to y


@dataclass(frozen=True, eq=False, repr=False)
class Path(Summarised, Generic[P]):
    """A sequence of certified solutions.

    Attributes:
        over: The parameter that varies.
        levels: Its values.
        solutions: One per level.
    """

    over: str
    levels: Floats
    solutions: tuple[Solution[P], ...]

    def __len__(self) -> int:
        return len(self.solutions)

    def __getitem__(self, index: int) -> Solution[P]:
        return self.solutions[index]

    def __iter__(self) -> Iterator[Solution[P]]:
        return iter(self.solutions)

    @property
    def coefs(self) -> Floats:
        """One row of coefficients per level."""
        return np.array([solution.coef for solution in self])

    def to_frame(self) -> "pd.DataFrame":
        """`coefs` as a pandas table, indexed by level."""
        import pandas as pd

        names = self[0].problem.data.names
        columns = None if names is None else list(names)
        return pd.DataFrame(self.coefs, pd.Index(self.levels, name=self.over), columns)

    def summary(self) -> Summary:
        shown = np.unique(np.linspace(0, len(self) - 1, min(len(self), MOST_ROWS)).astype(int))
        rows = [
            (f"{self.levels[i]:.6g}", str(self[i].support.size), f"{self[i].objective:.10g}")
            for i in shown
        ]
        facts = [
            ("levels", str(len(self))),
            ("largest gap", f"{max(solution.gap for solution in self):.1e}"),
        ]
        return Summary(
            f"path over {self.over}", facts, [(self.over, "non-zero", "objective"), *rows]
        )


def descent(
    problem: P, levels: Iterable[float], over: str, settings: Settings | None = None
) -> Iterator[Solution[P]]:
    """A path that is solved only as far as its reader goes."""
    route, levels = route_for(problem, settings), tuple(levels)
    for done, level in enumerate(levels, 1):
        own = replace(settings or Settings(), upcoming=levels[done:] if over == "lam" else ())
        yield certified_solution(route, problem.at_level(level, over), own)


def path(
    problem: P,
    levels: Any = 50,
    *,
    over: str | None = None,
    ratio: float | None = None,
    solver: str | None = None,
    tol: float = Settings.tol,
    time_limit: float | None = None,
    progress: bool = True,
) -> Path[P]:
    """Solve a problem at a sequence of levels of one parameter.

    Args:
        problem: What a builder returned. It gives the other parameters, and the shape of `lam`.
        levels: The levels, or how many to space geometrically down from `vanishing_level`.
            No `delta` makes a selector vanish, so that starts at the size of the entries of Z.
        over: "lam" or "mu" (its largest weight) for the penalised family; "eps" or "delta" for
            selectors.
        ratio: The last of the spaced levels over the first. By default 0.01, but under the
            square-root loss the levels end where the fit begins to interpolate, if that is sooner.
        solver: As for `solve`.
        tol: As for `solve`.
        time_limit: Seconds for the whole path.
        progress: Show a progress bar once the path has taken a second.

    Raises:
        SolveError: As for `solve`. The error's `path` holds any levels finished before it.
    """
    settings = checked_settings(solver, tol, time_limit, False)
    route = route_for(problem, settings)
    over = level_name(problem, over)
    solved = partial(_solved, problem, over, settings, as_flag(progress, "progress"))
    if (given := as_floats(levels, "levels")).ndim:
        if given.size == 0 or (given < 0).any():
            raise ValueError("levels is empty or has a negative entry; pass non-negative numbers.")
        return solved(as_vector(given, "levels", given.size, "level"))
    if not isinstance(levels, int | np.integer):
        raise ValueError(f"levels is {levels}; pass a count, or [{levels}] for that one level.")
    count = as_count(levels, "levels")
    spacing = np.geomspace(1, RATIO if ratio is None else as_probability(ratio, "ratio"), count)
    top = route.starting_level(problem, over, settings)
    if not (ratio is None and isinstance(getattr(problem, "loss", None), SquareRoot)):
        return solved(top * spacing)
    trial = solved(top * spacing, until=_interpolates)
    if len(trial) == count:
        return trial
    return solved(top * np.geomspace(1, spacing[len(trial) - 1], count))


def _solved(
    problem: P,
    over: str,
    settings: Settings,
    progress: bool,
    levels: Floats,
    until: Callable[[Solution[P], Solution[P]], bool] | None = None,
) -> Path[P]:
    """`until` is asked of the first solution and each later one."""
    solutions: list[Solution[P]] = []

    def so_far() -> Path[P]:
        return Path(over, frozen(levels[: len(solutions)]), tuple(solutions))

    try:
        steps, title = descent(problem, levels, over, settings), f"path over {over}"
        with tqdm(steps, title, levels.size, leave=False, delay=1, disable=not progress) as bar:
            for solution in bar:
                solutions.append(solution)
                if until and len(solutions) > 1 and until(solutions[0], solution):
                    break
    except SolveError as error:
        error.add_note(f"This was at {over} = {levels[len(solutions)]:g}.")
        if solutions:
            error.path = so_far()
        raise
    return so_far()


def _interpolates(first: Solution[Any], solution: Solution[Any]) -> bool:
    """Whether the residual has vanished. If there never was one, the shifts must have too."""
    data = solution.problem.data
    negligible = VANISHED * data.y_typical * data.y.size**0.5
    if data.length(solution.residual) > negligible:
        return False
    return data.length(first.residual) > negligible or not solution.shift.any()
