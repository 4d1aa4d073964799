"""Causes that spoil a right solution on its way out."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from robustslope.arrays import Floats
from robustslope.validation.diagnosis.causes import Evidence
from robustslope.validation.diagnosis.misreadings import Misreading, registrar
from robustslope.validation.magnitudes import Magnitudes
from robustslope.validation.measures import measure
from robustslope.validation.statements import restated

FEW_DECIMALS = 4  # as many as jsonlite writes by default

GARBLINGS: list[Misreading] = []  # of the coefficients
EXTRAS: list[Misreading] = []  # of the intercept and the shifts
_cause, _extra = registrar(GARBLINGS), registrar(EXTRAS)


def _returns(name: str, sentence: str, garble: Callable[[Floats, Any], Floats | None]) -> None:
    """Register a mistake that is made on the right coefficients."""

    def test(evidence: Evidence) -> Iterable[float]:
        garbled = garble(evidence.reference.coef, evidence.problem.data)
        return [] if garbled is None else [_misfit_of(evidence, garbled)]

    _cause(name, sentence)(test)


def _misfit_of(evidence: Evidence, predicted: Floats) -> float:
    """The answer's error, times the share of its distance that the prediction leaves, squared."""
    sizes = Magnitudes.of(evidence.reference)
    left = min(float(sizes.relative_coef(evidence.coef - predicted)), 1e99)
    if evidence.verdict.ok:
        return left**2 * evidence.reference.unique
    whole = float(sizes.relative_coef(evidence.coef - evidence.reference.coef))
    return min(left / whole if whole else 1, 1) ** 2 * min(evidence.verdict.error, 1)


_returns("signs flipped", "Every sign is flipped.", lambda b, data: -b)
_returns("signs lost", "The sizes are right, but the signs are lost.", lambda b, data: abs(b))
_returns(
    "negatives cut",
    "The negative coefficients were set to zero afterwards.",
    lambda b, data: b.clip(0),
)
_returns("order reversed", "The coefficients are in reverse order.", lambda b, data: b[::-1])
_returns(
    "left sorted",
    "The coefficients are sorted by size, not in the order of the columns.",
    lambda b, data: b[np.argsort(-np.abs(b * data.scale), kind="stable")],
)
_returns(
    "left standardised",
    "The coefficients are on the standardised scale; divide them by the column scales.",
    lambda b, data: b * data.scale if data.standardize else None,
)
_returns(
    "multiplied by the scales",
    "The standardised coefficients were multiplied by the column scales; divide them instead.",
    lambda b, data: b * data.scale**2 if data.standardize else None,
)


@_cause("rounded", "The answer is rounded. Write every digit; in R's jsonlite, digits = I(17).")
def _(evidence: Evidence) -> Iterable[float]:
    for decimals in range(FEW_DECIMALS, 1, -1):
        rounded = np.round(evidence.reference.coef, decimals)
        if rounded.any() and np.array_equal(np.round(evidence.coef, decimals), evidence.coef):
            yield _misfit_of(evidence, rounded)


@_cause(
    "answer rescaled",
    "The answer is a multiple of the solution: X'X and X'y are normalised differently, or a "
    "factor is applied at the end.",
    vague=True,
)
def _(evidence: Evidence) -> Iterable[float]:
    optimal = evidence.reference.coef
    if np.unique(np.abs(optimal[optimal != 0])).size > 1 and evidence.coef.any():
        yield _misfit_of(evidence, optimal * (optimal @ evidence.coef) / (optimal @ optimal))


@_cause(
    "small coefficients cut",
    "The answer is the solution with its smallest coefficients set to zero afterwards.",
    vague=True,
)
def _(evidence: Evidence) -> Iterable[float]:
    optimal, kept = evidence.reference.coef, evidence.coef != 0
    for sizes in (np.abs(optimal), np.abs(optimal) * evidence.problem.data.scale):
        if kept.any():
            yield _misfit_of(evidence, optimal * (sizes >= sizes[kept].min()))


@_cause(
    "clipped afterwards", "The answer is the solution on the reals, clipped at zero afterwards."
)
def _(evidence: Evidence) -> Iterable[float]:
    problem = evidence.problem
    if problem.region.is_orthant and (free := evidence.solve(restated(problem, domain="reals"))):
        yield _misfit_of(evidence, np.maximum(free.coef, 0))


# What comes with right coefficients.
def _error_with(evidence: Evidence, **changes: Any) -> float:
    answer = replace(evidence.answer, **changes)
    return measure(evidence.reference, answer, evidence.verdict.tol).error


def _error_as_theta(evidence: Evidence) -> list[float]:
    shift = evidence.answer.shift
    return [] if shift is None else [_error_with(evidence, shift=shift * shift.size**0.5)]


_extra(
    "shifts as theta",
    "The shifts are the paper's theta. Multiply them by sqrt(n), into the units of y.",
)(_error_as_theta)


@_extra(
    "wrong intercept",
    "The coefficients are right, but the intercept is not. It must be the best one for the columns "
    "as they were given, not for centred ones.",
)
def _(evidence: Evidence) -> Iterable[float]:
    if evidence.bare.ok and _error_with(evidence, shift=None) > evidence.verdict.tol:
        yield evidence.bare.error


@_extra(
    "wrong shifts", "The coefficients are right, but the shifts are not the best ones for them."
)
def _(evidence: Evidence) -> Iterable[float]:
    errors = [_error_with(evidence, intercept=None), *_error_as_theta(evidence)]
    if evidence.bare.ok and min(errors) > evidence.verdict.tol:
        yield evidence.bare.error
