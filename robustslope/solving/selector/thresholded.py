"""The thresholded selectors of Rosenbaum and Tsybakov's Theorems 2 and 4."""

from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, Indices, frozen
from robustslope.display import Summarised, Summary, coefficient_table
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.thresholds import noisy_threshold, pure_threshold
from robustslope.solving.solution import Solution


@dataclass(frozen=True, eq=False, repr=False)
class Thresholded(Summarised):
    """A selector's solution without its small coefficients. It is not itself an optimum.

    Attributes:
        solution: The certified solution that was thresholded.
        threshold: On the scale of the problem's norm.
        coef: The coefficients above the threshold, in the user's units.
    """

    solution: Solution[SelectorProblem]
    threshold: float
    coef: Floats

    @property
    def support(self) -> Indices:
        """The positions of the non-zero coefficients."""
        return np.flatnonzero(self.coef)

    def summary(self) -> Summary:
        problem = self.solution.problem
        facts = [
            ("threshold", f"{self.threshold:.6g} (Theorem {2 if problem.is_pure else 4})"),
            ("kept", f"{self.support.size:,} of {self.solution.support.size:,} coefficients"),
        ]
        note = (
            "A thresholded vector estimates signs. It is not itself the optimum, and need not be "
            "feasible; the certificate belongs to `solution`."
        )
        table = coefficient_table(self.coef, problem.data.names)
        return Summary(f"{problem.name}: thresholded solution", facts, table, (note,))


def thresholded(
    solution: Solution[SelectorProblem], alpha: float = 2.0, radius: float | None = None
) -> Thresholded:
    """Keep the coefficients with |b_j| > tau.

    tau is `pure_threshold` (Theorem 2) for the pure selector, and `noisy_threshold` (Theorem 4)
    for the others. The theorems recover every sign if the true non-zero coefficients exceed twice
    tau at `radius`.

    Args:
        solution: What `solve` returned for a selector.
        alpha: Above 1. The theorems assume that the correlations between columns are below
            1 / (3 alpha s), for s non-zero coefficients.
        radius: A bound on the l1 norm of the true coefficients, the theorems' a. By default the
            norm of the solution, which is Theorem 2's rule and a plug-in value for Theorem 4.
    """
    if not (isinstance(solution, Solution) and isinstance(solution.problem, SelectorProblem)):
        raise ValueError(
            "solution is not a selector's; pass what robustslope.solve returns for "
            "mu_selector, pure_mu_selector, compensated_selector or dantzig."
        )
    problem = solution.problem
    norm = solution.objective if radius is None else radius
    if problem.is_pure:
        threshold = pure_threshold(problem.delta, norm, alpha)
    else:
        threshold = noisy_threshold(problem.delta, problem.eps, norm, alpha)
    kept = np.abs(solution.coef * problem.data.scale) > threshold
    return Thresholded(solution, threshold, frozen(np.where(kept, solution.coef, 0.0)))
