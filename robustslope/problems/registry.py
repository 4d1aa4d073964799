"""The builders by name, with the arguments that state their problems."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from robustslope.problems import penalised_builders as penalised
from robustslope.problems import selector_builders as selectors
from robustslope.problems.problem import Problem

P = TypeVar("P", bound=Problem)
OPTIONS = ("sample_weight", "penalty_factor", "domain")  # of every penalised builder


class Builder(NamedTuple):
    """A builder, with the arguments that its problems keep as attributes of the same name."""

    build: Callable[..., Problem]
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    keyword_only: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.required + self.optional

    @property
    def attributes(self) -> tuple[str, ...]:
        """All that is needed, beside the data, to build a problem again."""
        return self.arguments + self.keyword_only


BUILDERS = {
    builder.build.__name__: builder
    for builder in (
        Builder(penalised.lasso, ("lam",), (), OPTIONS),
        Builder(penalised.slope, ("lam",), (), OPTIONS),
        Builder(penalised.sqrt_lasso, (), ("lam",), OPTIONS),
        Builder(penalised.sqrt_slope, (), ("lam",), OPTIONS),
        Builder(penalised.huber_lasso, ("lam", "mu"), (), OPTIONS),
        Builder(penalised.robust_sqrt_slope, (), ("lam", "mu"), OPTIONS),
        Builder(selectors.dantzig, ("eps",), ("domain",)),
        Builder(selectors.mu_selector, ("delta", "eps"), ("domain",)),
        Builder(selectors.pure_mu_selector, ("delta",), ("domain",)),
        Builder(selectors.compensated_selector, ("delta", "eps", "compensation"), ("domain",)),
    )
}


def delta_for_growth(growth: float) -> float:
    """The delta of `mu_selector` whose (1 + delta) delta is `growth`."""
    return 2 * growth / (1 + (1 + 4 * growth) ** 0.5)


def with_names(problem: P, names: tuple[Any, ...] | None) -> P:
    """The problem with names for its columns."""
    return replace(problem, data=replace(problem.data, names=names))
