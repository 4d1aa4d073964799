"""Compare answers with a certified solution, whatever the family."""

from dataclasses import replace
from typing import Any

import numpy as np

from robustslope.arrays import Floats, Indices, Mask
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.polyhedron import Polyhedron
from robustslope.solving.solution import Solution
from robustslope.validation.answer import Answer, Errors
from robustslope.validation.magnitudes import CLEAR, Magnitudes, worst
from robustslope.validation.penalised_errors import penalised_errors
from robustslope.validation.selector_errors import selector_errors
from robustslope.validation.verdict import Verdict

NEGLIGIBLE = 1e-3  # a coefficient this much smaller than its counterpart counts as a zero
DEPENDENT = 0.03  # a singular value of unit columns; two then have a correlation over 0.999
MOST_FACTORED = 4_000_000  # entries of the columns in use


def measure(reference: Solution[Any], answer: Answer, tol: float, strict: bool = False) -> Verdict:
    """The verdict without a diagnosis."""
    sizes, limit = Magnitudes.of(reference), tol**0.5
    rows = errors_of(reference, replace(answer, coef=answer.coef[None]), sizes)
    objective, suboptimality, violation, drift, is_level = (float(each[0]) for each in rows)
    ok = abs(suboptimality) <= tol and violation <= tol and drift <= limit
    uniquely: dict[str, Any] = {}
    if reference.unique:
        step = answer.coef - reference.coef
        distance = float(sizes.relative_coef(step))
        missing, extra = support_errors(reference, answer.coef, sizes, tol, strict)
        uniquely = {"distance": distance, "missing": _places(missing), "extra": _places(extra)}
        if ok and distance > limit:
            loose = _ill_determined_part(reference, step)
            if sizes.relative_coef(step - loose) <= limit:
                is_loose = np.abs(loose) > limit * sizes.coef / 2
                uniquely["ill_determined"] = _places(is_loose)
            else:
                ok = bool(is_level)
        ok = ok and not (strict and (missing.any() or extra.any()))
    return Verdict(
        ok=ok,
        tol=tol,
        reference=reference,
        objective=objective,
        suboptimality=suboptimality,
        violation=violation,
        drift=drift,
        implied_scale=1.0 if ok else None,
        **uniquely,
    )


def errors_of(reference: Solution[Any], answers: Answer, sizes: Magnitudes) -> Errors:
    """The measures of each row of `answers.coef`."""
    is_penalised = isinstance(reference.problem, PenalisedProblem)
    errors = (penalised_errors if is_penalised else selector_errors)(reference, answers, sizes)
    outside = domain_violation(reference, answers.coef, sizes)
    return errors._replace(violation=np.maximum(errors.violation, outside))


def support_errors(
    reference: Solution[Any], coef: Floats, sizes: Magnitudes, tol: float, strict: bool
) -> tuple[Mask, Mask]:
    """The columns that only the reference uses, and those that only the answer uses."""
    ours, theirs = np.abs(reference.coef), np.abs(coef)
    small = tol * sizes.coef + sizes.coef_rounding
    missing = (ours > (CLEAR * sizes.coef_rounding if strict else small)) | (ours > small)
    return missing & (theirs <= NEGLIGIBLE * ours), (theirs > small) & (ours <= NEGLIGIBLE * theirs)


def domain_violation(reference: Solution[Any], coef: Floats, sizes: Magnitudes) -> Any:
    """The worst failure of a constraint of the domain, relative to the size of its terms."""
    region = reference.problem.region
    if region.is_reals:
        return np.zeros(coef.shape[:-1])
    polyhedron = Polyhedron.of(region)
    if polyhedron is None:
        failures = np.apply_along_axis(region.violation, -1, coef)[..., None]
        return worst(failures - region.violation(reference.coef), sizes.coef.max())
    G, h = polyhedron.G, polyhedron.h
    return worst((G @ coef.T).T - h - abs(G) @ sizes.coef_rounding, abs(G) @ sizes.coef + np.abs(h))


def _ill_determined_part(reference: Solution[Any], step: Floats) -> Floats:
    """The part of a change of the coefficients in which nearly dependent columns cancel."""
    data, part = reference.problem.data, np.zeros(step.size)
    used: Indices = np.flatnonzero(step * data.design.column_norms)
    if 0 < used.size * data.y.size <= MOST_FACTORED:
        norms = data.design.column_norms[used]
        columns = data.design.take(used).toarray() / norms
        if data.weights is not None:
            columns *= np.sqrt(data.weights)[:, None]
        _, values, directions = np.linalg.svd(columns, full_matrices=False)
        firm, units = directions[values > DEPENDENT], norms * data.scale[used]
        part[used] = step[used] - firm.T @ (firm @ (step[used] * units)) / units
    return part


def _places(mask: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())
