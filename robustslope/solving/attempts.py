"""A proposal for a reduced problem, with what is proved of it."""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.certificates.penalised import (
    CONDITIONS,
    Certificate,
    best_intercept,
    certify,
    subgradient_violation,
)
from robustslope.certificates.resolution import DOMINANT, Resolution, fits_exactly
from robustslope.certificates.rounding import allowance
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.proposals import Proposal
from robustslope.solving.pulling_in import Offset
from robustslope.solving.reduction import Reduction

NEGLIGIBLE = 1e-13  # a term of an exact fit, relative to the others, that may be rounding noise


def certificate_of(problem: PenalisedProblem, proposal: Proposal, target: float) -> Certificate:
    """The penalised certificate, or on a domain that it does not know, the conic one."""
    coef, shift, dual, _, conic = proposal
    if not problem.is_conic_only:
        return certify(problem, coef, shift, dual, target)
    intercept, residual = best_intercept(problem, coef * problem.units, shift)
    penalty = problem.penalty(*proposal.point)
    objective = problem.loss.value(size := problem.data.length(residual)) + penalty
    gap, size = conic.gap, max(size, problem.data.y_length)
    if size and coef[problem.penalised].any():
        # A domain can force a penalty so large that its rounding error hides the loss.
        gradient = problem.design.column_norms.max() * size / problem.loss.smoothing(size)
        hidden = allowance(problem.lam[0]) / gradient if gradient else 0.0
        gap = max(gap, hidden) if hidden > CONDITIONS else gap
    return Certificate(gap, objective, intercept, residual, dual, conic.within_rounding)


class Attempt(NamedTuple):
    """`certificate` is that of `proposal` on `reduced`, which `reduction` made."""

    reduction: Reduction
    reduced: PenalisedProblem
    proposal: Proposal
    certificate: Certificate

    @property
    def gap(self) -> float:
        return self.certificate.gap

    def with_gap(self, least: float) -> "Attempt":
        return self._replace(certificate=self.certificate._replace(gap=max(self.gap, least)))

    def restored(self) -> tuple[Floats, float, Floats]:
        """The user's coefficients, intercept and shifts."""
        coef, shift = self.proposal.point
        return self.reduction.restored(coef, self.certificate.intercept, shift)

    def violation(self, offset: Offset) -> float:
        """How far the point is from staying optimal when the offset is put back."""
        if self.reduced.is_conic_only:  # where the subgradient is not known
            return 0.0 if offset.is_kept_by(self.reduced, *self.proposal.point) else 1.0
        return subgradient_violation(self.reduced, *offset.pattern, self.proposal.dual)

    @property
    def is_close_fit(self) -> bool:
        """Whether the residual is so small that rounding in y shows in it."""
        data = self.reduced.data
        return DOMINANT * data.length(self.certificate.residual) < data.y_length

    def dominance(self, target: float) -> Resolution | None:
        """The resolution of the point, if its largest terms could hide an error in the rest."""
        is_close, certificate = self.is_close_fit, self.certificate
        is_plain = self.gap <= target and not certificate.within_rounding
        if (is_plain and not is_close) or not np.isfinite(certificate.objective):
            return None
        resolution = Resolution.of(self.reduced, *self.proposal.point, certificate.residual)
        if not resolution.is_dominated:
            return None
        # Of an exact fit the smallest term matters, and nothing below the last bit of any y.
        least = allowance(self.reduction.original.y_smallest)
        if is_close and self._fits_exactly():
            least = max(least, 30 * resolution.smallest)
        least = min(least, 1e4 * self._residual_of_weights())
        resolution = resolution._replace(rest=max(resolution.rest, least))
        return resolution if resolution.is_dominated else None

    def tidied(self, target: float) -> "Attempt":
        """An exact fit without the terms that are rounding noise, if that is certified too."""
        reduced, proposal = self.reduced, self.proposal
        if reduced.is_conic_only or not self.is_close_fit or self._residual_of_weights() < np.inf:
            return self
        (coef, shift), noise = proposal.point, NEGLIGIBLE * reduced.data.y_length
        support = coef.nonzero()[0]
        columns = support[np.abs(coef[support]) * reduced.design.stored_norms(support) < noise]
        rows = np.flatnonzero((shift != 0) & (np.abs(shift) < noise))
        if columns.size + rows.size == 0:
            return self
        coef, shift = coef.copy(), shift.copy()
        coef[columns], shift[rows] = 0, 0
        proposal = proposal._replace(coef=coef, shift=None if reduced.mu is None else shift)
        tidy = Attempt(self.reduction, reduced, proposal, certificate_of(reduced, proposal, target))
        return tidy if tidy.gap <= target and tidy._fits_exactly() else self

    def _fits_exactly(self) -> bool:
        return fits_exactly(self.reduction.original, *self.restored())

    def _residual_of_weights(self) -> float:
        """The squared loss leaves n u as its residual if any penalty is paid. Else infinity."""
        reduced, proposal = self.reduced, self.proposal
        if reduced.loss.degree == 1 or reduced.penalty(*proposal.point) == 0:
            return np.inf
        return reduced.y.size * length(proposal.dual) or np.inf
