"""Certified reference solutions of robust sparse regression problems."""

from robustslope import datasets, epigraphs, norms, simulate, theory, validation, weights
from robustslope import migrations as migrations  # lets earlier pickles open
from robustslope.errors import InfeasibleError, NotCertifiedError, TimeLimitError, UnboundedError
from robustslope.fitting import fit
from robustslope.formulation import cone_program
from robustslope.problems.atom import sorted_l1
from robustslope.problems.penalised_builders import (
    huber_lasso,
    lasso,
    robust_sqrt_slope,
    slope,
    sqrt_lasso,
    sqrt_slope,
)
from robustslope.problems.selector_builders import (
    compensated_selector,
    dantzig,
    mu_selector,
    pure_mu_selector,
)
from robustslope.solving.path import path
from robustslope.solving.program import ProgramSolution
from robustslope.solving.selector.thresholded import thresholded
from robustslope.solving.solution import Solution
from robustslope.solving.solve import solve, vanishing_level
from robustslope.validation import check, load, save

__all__ = [
    "InfeasibleError",
    "NotCertifiedError",
    "ProgramSolution",
    "Solution",
    "TimeLimitError",
    "UnboundedError",
    "check",
    "compensated_selector",
    "cone_program",
    "dantzig",
    "datasets",
    "epigraphs",
    "fit",
    "huber_lasso",
    "lasso",
    "load",
    "mu_selector",
    "norms",
    "path",
    "pure_mu_selector",
    "robust_sqrt_slope",
    "save",
    "simulate",
    "slope",
    "solve",
    "sorted_l1",
    "sqrt_lasso",
    "sqrt_slope",
    "theory",
    "thresholded",
    "validation",
    "vanishing_level",
    "weights",
]
