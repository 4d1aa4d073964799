"""The statements of both sources, as functions.

The paper's bounds have unspecified constants, which are 1 here, and its delta is 1 - `confidence`.
The slides' bounds are explicit.
"""

from robustslope.problems.thresholds import noisy_threshold, pure_threshold
from robustslope.theory.conditions import (
    GoodEvent,
    Inequality,
    augmented_cone,
    cone,
    fixed_incoherence,
    good_event,
    incoherence,
    isometry,
)
from robustslope.theory.eigenvalues import coherence, largest_alpha, restricted_eigenvalue
from robustslope.theory.lower_bound import TwoModels, indistinguishable
from robustslope.theory.rates import (
    fixed_rate,
    general_rate,
    lower_rate,
    sorted_rate,
    sparse_rate,
)
from robustslope.theory.selector_bounds import (
    Errors,
    approximate_bounds,
    errors,
    noisy_bounds,
    noisy_signal,
    pure_bounds,
    pure_signal,
)

__all__ = [
    "Errors",
    "GoodEvent",
    "Inequality",
    "TwoModels",
    "approximate_bounds",
    "augmented_cone",
    "coherence",
    "cone",
    "errors",
    "fixed_incoherence",
    "fixed_rate",
    "general_rate",
    "good_event",
    "incoherence",
    "indistinguishable",
    "isometry",
    "largest_alpha",
    "lower_rate",
    "noisy_bounds",
    "noisy_signal",
    "noisy_threshold",
    "pure_bounds",
    "pure_signal",
    "pure_threshold",
    "restricted_eigenvalue",
    "sorted_rate",
    "sparse_rate",
]
