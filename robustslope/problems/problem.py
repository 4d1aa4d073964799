"""What the two families have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import cvxpy as cp

from robustslope.arrays import Floats, Matrix
from robustslope.display import Summarised, Summary
from robustslope.problems.data import Data


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Summarised):
    """An immutable statement of an estimator on checked data. Builders make these.

    Attributes:
        name: The builder's name.
        data: The data, with its intercept and column scales.
    """

    name: str
    data: Data

    @property
    def X(self) -> Matrix:
        """The matrix as given, in float64. The selectors call it Z."""
        return self.data.X

    @property
    def y(self) -> Floats:
        """The response as given, in float64."""
        return self.data.y

    @property
    @abstractmethod
    def formula(self) -> str:
        """The problem in one line."""

    @abstractmethod
    def parameters(self) -> list[tuple[str, str]]:
        """The symbols of the formula with their values, for display."""

    @abstractmethod
    def to_cvxpy(self) -> cp.Problem:
        """The whole program in the user's units, with named variables."""

    @property
    @abstractmethod
    def level_names(self) -> tuple[str, ...]:
        """The parameters along which a path can run, the default first."""

    @abstractmethod
    def at_level(self, level: float, over: str) -> Self:
        """The same problem with the parameter `over` at another level. The data is shared."""

    def summary(self) -> Summary:
        n, p = self.data.shape
        options = [", with an intercept"] * self.data.intercept
        options += [", columns standardised"] * self.data.standardize
        size = f"{n:,} rows, {p:,} columns{''.join(options)}"
        facts = [("minimise", self.formula), *self.parameters(), ("data", size)]
        return Summary(f"{self.name} problem", facts)
