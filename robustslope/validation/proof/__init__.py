"""Rigorous bounds on an optimal value, in rational arithmetic.

Nothing here uses the package's solvers, norms or certificates. A solution only suggests points:
whatever it holds, the bounds are true.
"""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from robustslope.display import Summarised, Summary
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.problem import Problem
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution
from robustslope.validation.proof.penalised import penalised_bounds
from robustslope.validation.proof.rational import NoProofError
from robustslope.validation.proof.selector import selector_bounds

MOST_ENTRIES = 50_000  # of X
MOST_SELECTOR_SIDE = 200  # rows or columns of a selector's matrix A
DIGITS = 20

__all__ = ["NoProofError", "Proof", "prove", "require_provable"]


@dataclass(frozen=True, repr=False)
class Proof(Summarised):
    """The true optimal value lies between `lower` and `upper`, which are exact fractions."""

    lower: Fraction
    upper: Fraction

    @property
    def gap(self) -> float:
        """(upper - lower) / upper."""
        return float((self.upper - self.lower) / self.upper) if self.upper else 0.0

    @property
    def interval(self) -> str:
        """The bounds in decimals, rounded outwards."""
        return "[{lower}, {upper}]".format(**self.to_dict())

    def to_dict(self) -> dict[str, str]:
        """The bounds as decimal strings, rounded outwards."""
        ends = (("lower", self.lower, ROUND_FLOOR), ("upper", self.upper, ROUND_CEILING))
        return {
            name: str(Context(DIGITS, rounding).divide(value.numerator, value.denominator))
            for name, value, rounding in ends
        }

    def summary(self) -> Summary:
        facts = [("optimum in", self.interval), ("relative width", f"{self.gap:.1e}")]
        return Summary("proved in exact arithmetic", facts)


def prove(solution: Solution[Any]) -> Proof:
    """Bound the optimal value of a solution's problem from both sides, without rounding error.

    The data and parameters are the exact values of their floats. The upper bound is the objective
    of an exactly feasible point, and the lower bound that of an exactly feasible dual point.

    Raises:
        NoProofError: The problem is past the size limit, its domain is not G @ coef <= h, or no
            exactly feasible point was found. It is a ValueError.
    """
    if not isinstance(solution, Solution):
        raise ValueError(
            f"solution is a {type(solution).__name__}; pass what robustslope.solve returns for a "
            "builder's problem."
        )
    require_provable(solution.problem)
    is_penalised = isinstance(solution.problem, PenalisedProblem)
    return Proof(*(penalised_bounds if is_penalised else selector_bounds)(solution))


def require_provable(problem: Problem) -> None:
    """Refuse a problem that is too large, or whose domain has no exact form."""
    problem.data.require_unchanged()
    n, p = problem.data.shape
    if n * p > MOST_ENTRIES:
        raise NoProofError(
            f"An exact proof is limited to {MOST_ENTRIES:,} entries of X, and this has {n * p:,}."
        )
    if isinstance(problem, PenalisedProblem) and problem.is_conic_only:
        raise NoProofError(
            "An exact proof for a penalised problem needs the domain 'reals' or 'nonnegative'."
        )
    if not isinstance(problem, SelectorProblem):
        return
    if max(p, problem.map.target.size) > MOST_SELECTOR_SIDE:
        raise NoProofError(
            f"An exact proof for a selector is limited to {MOST_SELECTOR_SIDE} columns and, for "
            f"the pure selector, as many rows; Z is {n:,} x {p:,}."
        )
    if Polyhedron.of(problem.region) is None:
        raise NoProofError(
            "An exact proof needs a domain of linear equalities and inequalities in the "
            "coefficients, without norms or other variables."
        )
