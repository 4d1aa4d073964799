"""What the two families have in common."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import cvxpy as cp

from robustslope.arrays import Floats, Matrix
from robustslope.display import Summarised, Summary
from robustslope.problems.data import Data
from robustslope.problems.domains import Domain, as_domain


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Summarised):
    """An immutable statement of an estimator on checked data. Builders make these.

    Attributes:
        name: The builder's name.
        data: The data, with its intercept and column scales.
        domain: "reals", "nonnegative", "simplex" or the user's function, as given.
        stated_region: The domain in checked form, made from `domain` if left out. Read `region`.
    """

    name: str
    data: Data
    domain: Any = field(default="reals", kw_only=True)
    stated_region: Domain = field(default=cast(Domain, None), kw_only=True)

    def __post_init__(self) -> None:
        if self.stated_region is None:
            object.__setattr__(self, "stated_region", as_domain(self.domain, self.data.shape[1]))

    @property
    def region(self) -> Domain:
        """The domain, at the present values of any cvxpy parameters."""
        return self.stated_region.current()

    def snapshot(self) -> Self:
        """The problem as it stands now, whatever becomes of its domain's parameters."""
        if self.stated_region.source is None:
            return self
        return replace(self, domain=self.region.constraints, stated_region=self.region)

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

    @property
    def latex(self) -> str:
        """The problem in LaTeX, without dollar signs. A notebook shows it above the summary."""
        return ""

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
        options += [", rows weighted"] * (self.data.weights is not None)
        size = f"{n:,} rows, {p:,} columns{''.join(options)}"
        facts = [("minimise", self.formula), *self.parameters(), ("data", size)]
        return Summary(f"{self.name} problem", facts, latex=self.latex)
