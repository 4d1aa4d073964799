"""Judge values for the variables of any cvxpy program, by its own expressions.

The program is never changed: values are put into copies of its expressions.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.transforms.indicator import indicator

from robustslope.arrays import Floats
from robustslope.certificates.rounding import allowance
from robustslope.errors import InfeasibleError, NotCertifiedError
from robustslope.inputs import LARGEST, as_floats
from robustslope.problems.design import dense
from robustslope.solving.settings import Settings
from robustslope.solving.solve import solve
from robustslope.validation.magnitudes import CLEAR, relative
from robustslope.validation.verdict import DIVERGED, Verdict, on_infeasibility

PROBES = 4  # random moves of a typical size, which show what a typical error does
MOST_PROBED = 5  # variables of one expression, the smallest first
RANGE = 1e3  # in a constraint, a huge variable counts for at most this many times the smallest
DOMINANT = 10  # a term counts for at most this many times what such a move does to it
COMPLETION_TOL = 1e-8  # the values found are only used to evaluate the program
COMPARISONS = (cp.constraints.Equality, cp.constraints.Inequality)
FACTORS = (DivExpression, MulExpression, NegExpression)

Values = dict[cp.Variable, Floats]


class Optimum(NamedTuple):
    """What `solve` returned for a program, and every variable's value."""

    solution: Any
    values: Values


def optimum_of(
    program: cp.Problem, time_limit: float | None = None, tol: float = Settings.tol
) -> Optimum | None:
    """The certified optimum, or None if the program is infeasible. No value is left changed."""
    before = {variable: variable.value for variable in program.variables()}
    try:
        copy = cp.Problem(program.objective, [each.copy() for each in program.constraints])
        solution = solve(copy, tol=tol, time_limit=time_limit)
        return Optimum(solution, {each: np.array(dense(each.value), float) for each in before})
    except InfeasibleError:
        return None
    finally:
        for variable, value in before.items():
            variable.save_value(value)


def values_from(program: cp.Problem, given: Any) -> Values | None:
    """Checked values from a dict by variable or name, or from those of the one main variable."""
    if given is None:
        return None
    variables = program.variables()
    if any(each.is_complex() for each in variables):
        raise ValueError("check takes real variables; give the real and imaginary parts their own.")
    names = ", ".join(each.name() for each in variables[:10])
    if not isinstance(given, Mapping):
        main = [each for each in variables if each.name() == "coef" or len(variables) == 1]
        if len(main) != 1:
            raise ValueError(f"The program has the variables {names}; pass {{variable: value}}.")
        given = {main[0]: given}
    if not given:
        raise ValueError("The answer is empty; pass {variable: value} for at least one variable.")
    values = {}
    for key, value in given.items():
        own = [v for v in variables if v is key or (isinstance(key, str) and v.name() == key)]
        if len(own) != 1:
            raise ValueError(f"{key!s:.60} is not one of the program's variables, {names}.")
        array, (variable,) = as_floats(dense(value), own[0].name()), own
        if np.squeeze(array).shape != tuple(size for size in variable.shape if size != 1):
            raise ValueError(f"{variable.name()} has shape {variable.shape}, not {array.shape}.")
        values[variable] = array.reshape(variable.shape)
    return values


def program_verdict(
    program: cp.Problem, optimum: Optimum | None, given: Values | None, tol: float
) -> Verdict:
    """The verdict on some variables' values. None claims that the program is infeasible."""
    reference = optimum and optimum.solution
    if optimum is None or given is None:
        return on_infeasibility(reference, given is None, tol)
    if not all((np.abs(value) <= LARGEST).all() for value in given.values()):
        return Verdict(ok=False, tol=tol, reference=reference, findings=(DIVERGED,))
    program, best, sizes = (
        _without_indicators(program),
        optimum.values,
        _typical_sizes(optimum.values),
    )
    point, unreachable = _completed(program, given, best, sizes)
    violation, broken = max(_violations(program, point, best, sizes), default=(0.0, ""))
    if unreachable > tol:
        broken = f"No values of the other variables meet the constraints. {broken}"
    violation = max(violation, unreachable)

    sign = -1 if isinstance(program.objective, cp.Maximize) else 1
    terms = list(_terms(sign * program.objective.expr))
    middle = {variable: (point[variable] + best[variable]) / 2 for variable in best}
    rng = np.random.default_rng(0)
    blurred = {v: x + CLEAR * allowance(x) * rng.standard_normal(v.shape) for v, x in best.items()}
    ours, theirs, between, nudged = (
        np.array([_value(term, values).item() for term in terms])
        for values in (best, point, middle, blurred)
    )
    costs, most = np.reshape([_typical_changes(term, best, sizes) for term in terms], (-1, 2)).T
    is_zero = ~(np.abs(ours) > np.abs(nudged - ours))
    own = np.where(is_zero, costs, np.minimum(np.abs(ours), DOMINANT * most))
    size = own[~is_zero].sum() or costs.sum() or 1.0
    rounding = allowance(np.abs(ours) * (theirs != ours))
    excess = float(np.nan_to_num((theirs - ours).sum(), nan=np.inf, posinf=np.inf))
    suboptimality = float(np.sign(excess) * relative(abs(excess) - rounding.sum(), size)) + 0.0
    # Between two optima every term is linear, however large the others are.
    with np.errstate(invalid="ignore"):
        bends = (ours + theirs) / 2 - between - rounding
        drift = float(relative(bends, np.where(own > 0, own, size) / 2).max() ** 0.5)

    ok = -(tol**0.5) <= suboptimality <= tol and violation <= tol and drift <= tol**0.5
    findings = [broken] * (violation > tol)
    # Where rounding in huge variables swamps a term, only the reference itself can be trusted.
    if is_swamped := (is_zero & (np.abs(nudged - ours) > tol * costs) & (costs > 0)).any():
        sizes = {v: min(sizes[v], np.abs(best[v]).max() or np.inf) for v in best}
    distance, furthest = max(_differences(given, best, sizes))
    if ok and is_swamped and distance > tol**0.5:
        ok = False
        findings.append("Rounding hides the objective here, so the values themselves must agree.")
    if not ok:
        findings.append(f"Furthest from the reference: {furthest}.")
    elif distance > tol**0.5:
        findings.append(f"The optimum is not unique, or is ill-determined: {furthest}.")
    return Verdict(
        ok=ok,
        tol=tol,
        reference=reference,
        objective=optimum.solution.objective + sign * excess,
        suboptimality=suboptimality,
        violation=violation,
        drift=drift,
        findings=tuple(findings),
    )


def _fixed(tree: Any, values: Values) -> Any:
    """A copy of an expression or a constraint with constants for some variables."""
    own = [variable for variable in tree.variables() if variable in values]
    return tree.tree_copy({id(variable): cp.Constant(values[variable]) for variable in own})


def _value(expression: cp.Expression, values: Values) -> Floats:
    with np.errstate(all="ignore"):  # outside an atom's domain the value is NaN
        return np.asarray(dense(_fixed(expression, values).value), float)


def _terms(total: cp.Expression) -> Iterator[cp.Expression]:
    """The parts of a sum, also inside a constant factor."""
    varying = (
        [each for each in total.args if not each.is_constant()]
        if isinstance(total, FACTORS)
        else []
    )
    if isinstance(total, AddExpression):
        for part in total.args:
            yield from _terms(part)
    elif len(varying) == 1 and varying[0].size == 1:
        for term in _terms(varying[0]):
            yield total.copy([term if each is varying[0] else each for each in total.args])
    else:
        yield total


def _without_indicators(program: cp.Problem) -> cp.Problem:
    """The same program, with each indicator of its objective among the constraints."""
    total = program.objective.expr
    parts = total.args if isinstance(total, AddExpression) else [total]
    implied = [each for part in parts if isinstance(part, indicator) for each in part.args]
    rest = sum((part for part in parts if not isinstance(part, indicator)), cp.Constant(0))
    return cp.Problem(type(program.objective)(rest), [*program.constraints, *implied])


def _typical_sizes(values: Values) -> dict[cp.Variable, float]:
    """The median non-zero entry of each variable, or of all if it has none."""
    largest = max(np.abs(value).max(initial=0) for value in values.values())
    entries = {v: np.abs(value[np.abs(value) > 1e-25 * largest]) for v, value in values.items()}
    entries = {
        v: own[own > 1e-12 * np.median(own)] if own.size else own for v, own in entries.items()
    }
    every = np.concatenate(list(entries.values()))
    usual = float(np.quantile(every, 0.5, method="lower")) if every.size else 1.0
    return {
        v: float(np.quantile(own, 0.5, method="lower"))
        if own.max(initial=0) > 1e-12 * usual
        else usual
        for v, own in entries.items()
    }


def _typical_changes(
    part: cp.Expression, best: Values, sizes: dict[cp.Variable, float]
) -> tuple[Floats, Floats]:
    """For each entry, the least and the most that a typical error in one variable does to it."""
    rng, here, changes = np.random.default_rng(0), _value(part, best), []
    for variable in sorted(part.variables(), key=sizes.__getitem__)[:MOST_PROBED]:
        moves = sizes[variable] * rng.standard_normal((PROBES, *variable.shape))
        moved = np.abs([_value(part, best | {variable: best[variable] + m}) - here for m in moves])
        changes.append(moved.max(axis=0, where=np.isfinite(moved), initial=0))
    every = np.reshape(changes, (-1, *here.shape))
    most = every.max(axis=0, initial=0)
    least = every.min(axis=0, where=every > 0, initial=np.inf)
    return np.minimum(least, most), most


def _completed(
    program: cp.Problem, given: Values, best: Values, sizes: dict[cp.Variable, float]
) -> tuple[Values, float]:
    """The best values of the other variables, and how far `given` must move for any to exist."""
    if len(given) == len(best):
        return given, 0.0
    stated = [each for each in program.constraints if any(v not in given for v in each.variables())]
    objective = _fixed(program.objective, given)
    if not np.isfinite(sum(_value(term, best | given) for term in _terms(program.objective.expr))):
        return best | given, 0.0
    found = _nearly_best(cp.Problem(objective, [_fixed(each, given) for each in stated]))
    if found is not None:
        return best | found.values | given, 0.0
    reach = cp.Variable()

    def within(limit: Any) -> list[cp.Constraint]:
        return stated + [cp.abs(v - value) <= limit * sizes[v] for v, value in given.items()]

    nearest = _nearly_best(cp.Problem(cp.Minimize(reach), within(reach)))
    if nearest is None:
        raise NotCertifiedError("No best values were found for the variables that were left out.")
    least = float(nearest.values.pop(reach))
    found = _nearly_best(cp.Problem(program.objective, within(2 * least + 1e-9))) or nearest
    return best | found.values | given, least


def _nearly_best(program: cp.Problem) -> Optimum | None:
    """As `optimum_of`, but None also where the program is too nearly infeasible to tell."""
    try:
        return optimum_of(program, tol=COMPLETION_TOL)
    except NotCertifiedError:
        return None


def _violations(
    program: cp.Problem, point: Values, best: Values, sizes: dict[cp.Variable, float]
) -> Iterator[tuple[float, str]]:
    """Each constraint's failure, relative to what a typical error does to it, and in words."""
    for variable, value in point.items():
        if (off := np.abs(value - dense(variable.project(value))).max(initial=0)) > 0:
            declared = ", ".join(
                k for k, v in variable.attributes.items() if v is not None and v is not False
            )
            yield (
                float(off / sizes[variable]),
                f"{variable.name()} misses its {declared} by {off:.3g}.",
            )
    implied = [each for each in program.objective.expr.domain if each.variables()]
    for number, constraint in enumerate([*program.constraints, *implied]):
        parts = [constraint.expr] if isinstance(constraint, COMPARISONS) else constraint.args
        ranges = [_typical_changes(part, best, sizes) for part in parts]
        changes = [np.minimum(RANGE * least, most) for least, most in ranges]
        with np.errstate(all="ignore"):
            ours, theirs = (np.abs(_fixed(constraint, v).residual) for v in (best, point))
        theirs = np.nan_to_num(theirs, nan=np.inf, posinf=np.inf)
        size = changes[0] if changes[0].shape == theirs.shape else max(map(np.max, changes))
        terms = max(np.abs(_value(each, best)).max() for each in constraint.args)
        shares = relative(theirs - ours - allowance(terms), np.where(size > 0, size, terms or 1))
        place = np.unravel_index(shares.argmax(), shares.shape)
        label = f"Constraint {number}" if number < len(program.constraints) else "The bound"
        text = " ".join(str(constraint).split())
        text = text if len(text) <= 60 else f"{text[:57]}..."
        where = f" in entry {_index(place)}" if theirs.size > 1 else ""
        yield float(shares[place]), f"{label} ({text}) fails by {theirs[place]:.3g}{where}."


def _differences(
    given: Values, best: Values, sizes: dict[cp.Variable, float]
) -> Iterator[tuple[float, str]]:
    """The worst relative error in each variable, and the same in words."""
    for variable, value in given.items():
        right = best[variable]
        shares = np.abs(value - right) / np.maximum(np.abs(right), sizes[variable])
        place = np.unravel_index(shares.argmax(), shares.shape)
        name = f"{variable.name()}{_index(place)}"
        yield (
            shares[place],
            f"{name} is {value[place]:.8g}, and the reference has {right[place]:.8g}",
        )


def _index(place: tuple[Any, ...]) -> str:
    return str([int(each) for each in place]) if place else ""
