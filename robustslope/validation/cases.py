"""The catalogue of named reference cases."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, TypeVar

from robustslope import datasets
from robustslope.errors import InfeasibleError
from robustslope.inputs import as_choice
from robustslope.problems.penalised_builders import robust_sqrt_slope
from robustslope.problems.problem import Problem
from robustslope.problems.registry import BUILDERS, with_names
from robustslope.solving.solution import Solution
from robustslope.solving.solve import fastest
from robustslope.validation.recipes import RECIPES, SELECTORS
from robustslope.validation.statements import Arguments, arguments_of, as_options, built, options_in

P = TypeVar("P", bound=Problem)
REAL_DATA = "stackloss"


@dataclass(frozen=True, repr=False)
class Case:
    """A small problem that is built to expose one kind of fault. It prints as its name.

    Attributes:
        builder: The name of the problem's builder.
        kind: Which difficulty the problem has.
    """

    builder: str
    kind: str

    def __repr__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """The builder and the kind, as in "slope-tied"."""
        return REAL_DATA if self.kind == REAL_DATA else f"{self.builder}-{self.kind}"

    @property
    def purpose(self) -> str:
        """The faults that the case is meant to catch."""
        if self.kind == REAL_DATA:
            return "Faults that need real data: Brownlee's (1965), with the default weights."
        return RECIPES[self.kind].purpose

    @cached_property
    def arguments(self) -> Arguments:
        """What the builder is given. The matrix is called X."""
        if self.kind == REAL_DATA:
            return arguments_of(self.problem)
        return RECIPES[self.kind].arguments(self.builder)

    @property
    def options(self) -> frozenset[str]:
        """What a solver must support, such as "intercept" or "sparse"."""
        return options_in(self.arguments)

    @cached_property
    def problem(self) -> Any:
        """What the builder returns."""
        if self.kind == REAL_DATA:
            problem = robust_sqrt_slope(*datasets.stackloss(), intercept=True)
            return with_names(problem, datasets.STACKLOSS_COLUMNS)
        return built(BUILDERS[self.builder].build, self.arguments)

    @cached_property
    def solution(self) -> Solution[Any] | None:
        """The certified solution, or None if the problem is infeasible."""
        return solution_if_feasible(self.problem)


def catalogue(*builders: str, kind: str | None = None, supports: Any = None) -> list[Case]:
    """The reference cases, or those of some builders or of one kind.

    Args:
        builders: Names such as "slope".
        kind: A name such as "correlated".
        supports: Only the cases that need no options but these: "intercept", "standardize",
            "sparse", "sample_weight", "penalty_factor", "nonnegative", and any other "domain";
            or "all". With only builders named, it is the first three and a selector's domains.
    """
    wanted = [as_choice(builder, "builder", BUILDERS) for builder in builders] or BUILDERS
    cases = [Case(b, k) for b in BUILDERS for k, recipe in RECIPES.items() if b in recipe.builders]
    cases = [
        each for each in [*cases, Case("robust_sqrt_slope", REAL_DATA)] if each.builder in wanted
    ]
    if kind is not None:
        as_choice(kind, "kind", dict.fromkeys(each.kind for each in cases))
        cases = [each for each in cases if each.kind == kind]
    if supports is None and (kind is not None or not builders):
        return cases
    return [each for each in cases if each.options <= options_for(each.builder, supports)]


def options_for(builder: str | None, supports: Any) -> frozenset[str]:
    """The options that `supports` names, or those that any solver is expected to have."""
    if supports is not None:
        return as_options(supports)
    domains = ["nonnegative", "domain"] * (builder in SELECTORS)
    return as_options(["intercept", "standardize", "sparse", *domains])


def case(name: str) -> Case:
    """The case of this name."""
    cases = {each.name: each for each in catalogue()}
    if name not in cases:
        close = get_close_matches(str(name), cases, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`robustslope cases` lists them."
        raise ValueError(f"The catalogue has no case {name!r:.60}; {hint}")
    return cases[name]


def solution_if_feasible(problem: P, time_limit: float | None = None) -> Solution[P] | None:
    """The certified solution, or None where the problem is proved infeasible."""
    try:
        return fastest(problem, time_limit)
    except InfeasibleError:
        return None
