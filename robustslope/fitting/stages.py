"""One certified solve on some of the rows and columns."""

from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solution import Solution


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of `fit`.

    Attributes:
        name: "controls", "pilot", "selection" or "refit".
        rows: The positions of the rows that it used.
        columns: The positions of the columns that it used. Those past the last column of X are
            reference levels that the user's dummies left out.
        solution: The certified solution on those; `solution.problem` is what was solved.
    """

    name: str
    rows: Indices
    columns: Indices
    solution: Solution[PenalisedProblem]

    def coef_among(self, p: int) -> Floats:
        """The coefficients of all p columns."""
        coef = np.zeros(p)
        coef[self.columns] = self.solution.coef
        return coef
