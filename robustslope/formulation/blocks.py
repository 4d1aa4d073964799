"""Let cvxpy put a program in conic form, and name its rows and columns by where they came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.promote import Promote
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone

from robustslope.arrays import Mask
from robustslope.problems.atom import SortedL1
from robustslope.problems.conic_form import ConicForm
from robustslope.problems.split import conic_form
from robustslope.problems.terms import with_atoms

LONGEST_NAME = 72
CONES = {
    "Zero": "zero",
    "NonNeg": "non-negative",
    "SOC": "second-order",
    "PSD": "semidefinite",
    "SvecPSD": "semidefinite",
    "ExpCone": "exponential",
    "PowCone3D": "power",
    "PowConeND": "power",
}


class Block(NamedTuple):
    """Neighbouring rows that one constraint, or one atom's epigraph, puts in one kind of cone."""

    name: str
    cone: str
    rows: slice


def named_form(program: cp.Problem) -> tuple[ConicForm, dict[str, slice], tuple[Block, ...]]:
    """The conic form, its columns by variable with the program's own first, and its blocks."""
    objective = type(program.objective)(with_atoms(program.objective.expr))
    copy = cp.Problem(objective, [with_atoms(each) for each in program.constraints])
    chain = copy._construct_chain(solver=cp.CLARABEL, ignore_dpp=True, solver_opts={})
    names = {variable.id: variable.name() for variable in program.variables()}
    for i, (stated, copied) in enumerate(zip(program.constraints, copy.constraints, strict=True)):
        names[copied.id] = _shortened(f"{i}: {stated.label or _readable(stated)}")
    _record_origins(chain.get(Dcp2Cone), names)
    data, inverse = chain.apply(copy)

    # Later reductions replace some variables and constraints, which keep their names and order.
    successors = {old: [new] for old, new in chain.compose_constr_id_map().items()}
    successors |= chain.compose_var_id_map()
    names = {new: name for old, name in names.items() for new in (old, *successors.get(old, ()))}
    form, stuffed = conic_form(data, inverse), data["param_prob"]
    rank = {key: i for i, key in enumerate(names)}
    variables = sorted(stuffed.variables, key=lambda each: rank.get(each.id, len(rank)))
    order = np.concatenate([stuffed.var_id_to_col[v.id] + np.arange(v.size) for v in variables])
    # The variables of one epigraph share their entry, but the program's own never do.
    own = {new for each in program.variables() for new in successors.get(each.id, [each.id])}
    runs = _runs(((names.get(v.id, v.name()), v.id in own and v.id), v.size) for v in variables)
    labels = distinct(name for (name, _), _ in runs)
    columns = {label: span for label, (_, span) in zip(labels, runs, strict=True)}
    kept = form.b < np.inf  # an infinite bound is no constraint
    form = replace(
        form,
        P=form.P[:, order][order].sorted_indices(),
        q=form.q[order],
        A=form.A[:, order][kept],
        b=form.b[kept] + 0.0,  # which prints no negative zeros
        cones=form.cones.keeping(kept),
    )
    return form, columns, _blocks(stuffed.constraints, kept, names)


def _blocks(constraints: list[Any], kept: Mask, names: dict[int, str]) -> tuple[Block, ...]:
    parts = [
        ((names.get(each.id) or _attribute_name(each, names), CONES[type(each).__name__]), size)
        for each, span in zip(constraints, _spans(map(_rows, constraints)), strict=True)
        if (size := int(kept[span].sum()))
    ]
    return tuple(Block(name, cone, span) for (name, cone), span in _runs(parts))


def _runs(parts: Iterable[tuple[Any, int]]) -> list[tuple[Any, slice]]:
    """From keys and sizes, the span of each run of equal keys."""
    sizes = [(key, sum(size for _, size in run)) for key, run in groupby(parts, itemgetter(0))]
    spans = _spans(size for _, size in sizes)
    return [(key, span) for (key, _), span in zip(sizes, spans, strict=True)]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, Iterator[int]] = {}
    for name in names:
        unique = name
        while unique in taken:
            unique = f"{name} {next(taken[name])}"
        taken[unique] = count(2)
    return list(taken)


def _record_origins(reduction: Dcp2Cone, names: dict[int, str]) -> None:
    """Have the reduction name what it makes for each atom, in `names`."""
    canonicalize, seen = reduction.canonicalize_expr, set(names)

    def recording(atom: Any, args: list[Any], *rest: Any) -> tuple[Any, list[Any]]:
        result, constraints = canonicalize(atom, args, *rest)
        if constraints:
            origin = _shortened(_atom_name(atom, names))
            seen.update(variable.id for arg in args for variable in arg.variables())
            for part in (result, *constraints):
                for variable in part.variables():
                    if variable.id not in seen:
                        names.setdefault(variable.id, _role(variable) + origin)
            names.update((each.id, origin) for each in constraints)
        return result, constraints

    reduction.canonicalize_expr = recording


def _atom_name(atom: Any, names: dict[int, str]) -> str:
    """Such as norm2(r), or norm2(... b ...) for an expression in b."""
    kind = "sorted_l1" if isinstance(atom, SortedL1) else type(atom).__name__.lower()
    kind = f"norm{atom.p}" if isinstance(atom, cp.Pnorm) else re.sub("approx$|atom$", "", kind)
    if isinstance(atom, cp.quad_over_lin) and atom.args[1].is_constant():
        kind = "sum_squares"
    inside = _variable_names(atom, names)
    return f"{kind}({inside})" if not atom.args[0].args else f"{kind}(... {inside} ...)"


def _role(variable: cp.Variable) -> str:
    """What an epigraph calls its variable, such as "wires of"."""
    kind, _, role = variable.name().partition("_")
    return f"{role}s of " if kind == "sorted" else "for "


def _attribute_name(constraint: cp.Constraint, names: dict[int, str]) -> str:
    """For what cvxpy makes of `nonneg=True` and the like."""
    return _shortened(f"bound on {_variable_names(constraint, names)}")


def _variable_names(node: Any, names: dict[int, str]) -> str:
    return ", ".join(names.get(each.id, each.name()) for each in node.variables())


def _readable(node: Any) -> str:
    """cvxpy's text, with an array's shape in place of its entries and no word of broadcasting."""

    def plain(part: Any) -> Any:
        if isinstance(part, cp.Constant) and part._name is None:
            shape = f"[{' x '.join(map(str, part.shape))}]"
            return cp.Constant(part.value, shape if part.ndim else f"{part.value:.4g}")
        if isinstance(part, Promote):
            inner = plain(part.args[0])
            return cp.Variable(part.shape, f"({inner})" if inner.args else str(inner))
        return part.copy([plain(arg) for arg in part.args]) if part.args else part

    return str(plain(node)).replace("+ -", "- ")


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "..."


def _rows(constraint: cp.Constraint) -> int:
    if isinstance(constraint, cp.PSD):  # only a triangle is kept
        side = constraint.shape[-1]
        return constraint.size // side * (side + 1) // 2
    return sum(arg.size for arg in constraint.args)


def _spans(sizes: Iterable[int]) -> Iterator[slice]:
    start = 0
    for size in sizes:
        yield slice(start, start + size)
        start += size
