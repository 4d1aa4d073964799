"""A solution with its certificate."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from robustslope.arrays import Floats, Indices, frozen
from robustslope.display import Summarised, Summary, coefficient_table
from robustslope.problems.problem import Problem

if TYPE_CHECKING:
    import pandas as pd

P = TypeVar("P", bound=Problem)

DUALITY_GAP = "duality gap"
WITHIN_ROUNDING = "duality gap, for data within rounding error of yours"


class _Deferred:
    """A flag that may be given as a function, which is called when the flag is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> bool:
        if instance is None:
            raise AttributeError(self._name)  # tells dataclass that there is no default
        if callable(value := vars(instance)[self._name]):
            value = vars(instance)[self._name] = bool(value())
        return bool(value)

    def __set__(self, instance: object, value: bool | Callable[[], bool]) -> None:
        vars(instance)[self._name] = value


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Summarised, Generic[P]):
    """An optimal point in the user's units, with the dual point that proves it.

    Attributes:
        problem: What was solved.
        coef: The coefficients, with exact zeros and exact ties.
        intercept: Zero unless the problem has one.
        shift: The shift of each row in the units of y; zeros if the problem has none.
        residual: y - intercept - X coef - shift.
        objective: The value of the problem's formula.
        dual: The dual point.
        gap: (objective - dual objective) / objective, computed without any solver.
        verified: What `gap` rests on.
        method: The engine that produced the point: "conic" or "fast".
        solver: The solver, or the accelerator's method, that did.
        unique: Whether `coef` is proved to be the only minimiser. False means not proved.
        certified: True, except on the best point that an error carries.
        overwhelmed: Whether gross outliers have used up what a robust problem's weights can
            absorb, so that the optimum is a poor estimate. False is no guarantee of a good one.
        notes: Anything else to know before using the solution.
    """

    problem: P
    coef: Floats
    intercept: float
    shift: Floats
    residual: Floats
    objective: float
    dual: Floats
    gap: float
    verified: str = DUALITY_GAP
    method: str = "fast"
    solver: str
    unique: _Deferred = _Deferred()
    certified: bool = True
    overwhelmed: bool = False
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := vars(self)[field.name], np.ndarray):
                object.__setattr__(self, field.name, frozen(value))

    @property
    def support(self) -> Indices:
        """The positions of the non-zero coefficients."""
        return np.flatnonzero(self.coef)

    def to_frame(self) -> "pd.DataFrame":
        """The coefficients as a pandas table, indexed by column name."""
        import pandas as pd

        names = self.problem.data.names
        return pd.DataFrame({"coef": self.coef}, index=None if names is None else list(names))

    def summary(self) -> Summary:
        data = self.problem.data
        facts = [
            *self.problem.summary().facts,
            ("objective", f"{self.objective:.15g}"),
            ("gap", f"{self.gap:.1e} ({self.verified})"),
            ("solved by", f"{self.solver} ({self.method} engine)"),
            ("unique", "proved" if self.unique else "not proved"),
            ("non-zero", f"{self.support.size:,} of {self.coef.size:,} coefficients"),
        ]
        if self.shift.any():
            facts.append(("shifted", f"{np.count_nonzero(self.shift):,} of {data.y.size:,} rows"))
        if data.intercept:
            facts.append(("intercept", f"{self.intercept:.10g}"))
        status = "certified solution" if self.certified else "best point, NOT certified"
        table = coefficient_table(self.coef, data.names)
        return Summary(f"{self.problem.name}: {status}", facts, table, self.notes)
