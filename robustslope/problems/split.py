"""From a cvxpy program to its conic form with the norms left whole, and back."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Mask
from robustslope.problems.cones import Cones
from robustslope.problems.conic_form import ConicForm, Norm, PrimalDual
from robustslope.problems.rotated_cones import Boost
from robustslope.problems.terms import Term, separated, with_atoms


@dataclass(frozen=True, eq=False)
class Split:
    """A program's conic form, and the way back to its variables and constraints.

    `rows` and `columns` mark what `form` keeps of cvxpy's own conic data.
    """

    form: ConicForm
    rows: Mask
    columns: Mask
    chain: Any
    inverse: Any
    boosts: tuple[Boost, ...] = ()

    @classmethod
    def of(cls, program: cp.Problem) -> "Split":
        """Give each norm's argument a variable, and let cvxpy put the rest in conic form."""
        require_convex(program)
        sign = -1.0 if isinstance(program.objective, cp.Maximize) else 1.0
        rest, terms = separated(program.objective.expr, sign)
        terms = [term._replace(argument=with_atoms(term.argument)) for term in terms]
        copies = [cp.Variable(term.argument.size) for term in terms]
        links = [
            term.argument == copy if term.argument.is_affine() else term.argument <= copy
            for term, copy in zip(terms, copies, strict=True)
        ]
        objective = cp.Minimize(sum(map(with_atoms, rest), cp.Constant(0)))
        smooth = cp.Problem(objective, [*map(with_atoms, program.constraints), *links])
        data, chain, inverse = smooth.get_problem_data(cp.CLARABEL, ignore_dpp=True, solver_opts={})
        form = conic_form(data, inverse)
        starts = [data["param_prob"].var_id_to_col[copy.id] for copy in copies]
        rows, columns = form.b < np.inf, np.ones(form.q.size, dtype=bool)
        norms = _without_copies(form, terms, starts, rows, columns)
        position = np.cumsum(columns) - 1
        form = replace(
            form,
            P=form.P[:, columns][columns],
            q=form.q[columns],
            A=form.A[:, columns][rows],
            b=form.b[rows],
            cones=form.cones.keeping(rows),
            norms=tuple(norm._replace(entries=position[norm.entries]) for norm in norms),
        )
        return cls(form, rows, columns, chain, inverse).balanced()

    def balanced(self, x: Floats | None = None) -> "Split":
        """With the rotated cones balanced at a point, or by a guess. Itself if they already are."""
        if (boost := Boost.of(self.form, x)).heads.size == 0:
            return self
        return replace(self, form=boost.applied(self.form), boosts=(boost, *self.boosts))

    def result(self, point: PrimalDual) -> Any:
        """cvxpy's record of a solve that ended at this point, for `program.unpack`."""
        x, z = np.zeros(self.columns.size), np.zeros(self.rows.size)
        for boost in self.boosts:
            point = point._replace(z=boost.undone(point.z))
        x[self.columns], z[self.rows] = point
        raw = SimpleNamespace(status="Solved", x=x, z=z, obj_val=0.0, solve_time=0, iterations=0)
        return self.chain.invert(raw, self.inverse)


def require_convex(program: cp.Problem) -> None:
    """Refuse, by name, a program that has no conic form."""
    finite_sets = [each for each in program.constraints if isinstance(each, cp.FiniteSet)]
    if finite_sets or program.is_mixed_integer():
        integers = [v for v in program.variables() if v.boolean_idx or v.integer_idx]
        cause = f"the variable {integers[0]}" if integers else "a FiniteSet constraint"
        raise ValueError(
            f"The program is an integer program, because of {cause:.80}. Only convex programs "
            "can be certified; use program.solve() with an integer solver."
        )
    parts = {"The objective": program.objective}
    parts |= {f"Constraint {i}": each for i, each in enumerate(program.constraints)}
    for place, part in parts.items():
        if not part.is_dcp():
            raise ValueError(
                f"{place} is not convex by cvxpy's DCP rules, at {_culprit(part)}. Minimise a "
                "convex expression, subject to convex <= concave or affine == affine."
            )
    for parameter in program.parameters():
        if parameter.value is None:
            raise ValueError(f"The parameter {parameter!s:.80} has no value; give it one.")
    if not program.variables():
        raise ValueError("The program has no variables, so there is nothing to solve.")


def _culprit(node: Any) -> str:
    """The innermost part that breaks the rules, with the curvatures of its arguments."""
    for arg in node.args:
        if not arg.is_dcp():
            return _culprit(arg)
    return f"{type(node).__name__}({', '.join(arg.curvature.lower() for arg in node.args[:4])})"


def conic_form(data: dict[str, Any], inverse: list[Any]) -> ConicForm:
    """What `get_problem_data` returns for Clarabel, checked. An infinite bound stays in b."""
    size, cones = data["c"].size, Cones.of(data["dims"])
    P, A = sparse.csc_array(data.get("P", (size, size))), sparse.csc_array(data["A"])
    for matrix in (P, A):
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    b = np.asarray(data["b"], dtype=float)
    usable = np.isfinite(b)
    usable[cones.nonneg_rows] |= b[cones.nonneg_rows] == np.inf
    if not (usable.all() and all(np.isfinite(v).all() for v in (P.data, A.data, data["c"]))):
        raise ValueError("The program's data has NaN (a missing value) or an infinite value.")
    offset = float(np.ravel(inverse[-1]["offset"])[0])
    return ConicForm(P, np.asarray(data["c"], dtype=float), A, b, cones, (), offset)


def _without_copies(
    form: ConicForm, terms: list[Term], starts: list[int], rows: Mask, columns: Mask
) -> list[Norm]:
    """The norms, on the variables themselves where a copy is just a multiple of one.

    The rows and columns that this makes idle are struck from the two masks.
    """
    by_row, taken, norms = sparse.csr_array(form.A), np.zeros(columns.size, dtype=bool), []
    for term, start in zip(terms, starts, strict=True):
        entries, scale = start + np.arange(term.scale.size), term.scale.copy()
        links = form.A.indices[form.A.indptr[entries]]
        first, counts = by_row.indptr[links], np.diff(by_row.indptr)[links]
        plain = form.b[links] == 0
        scale[plain & (counts == 1)] = 0
        scale *= term.weights[0] > 0
        pairs = np.flatnonzero(plain & (counts == 2) & (scale > 0))
        stored = first[pairs] + (by_row.indices[first[pairs]] == entries[pairs])
        sources: Indices = by_row.indices[stored]
        free = np.unique(sources, return_index=True)[1]
        free = free[~taken[sources[free]]]
        for idle in (pairs[free], np.flatnonzero(scale == 0)):
            rows[links[idle]], columns[entries[idle]] = False, False
        entries[pairs[free]], taken[sources[free]] = sources[free], True
        scale[pairs[free]] *= np.abs(by_row.data[stored[free]])
        if (count := np.count_nonzero(scale)) > 0:
            weights: Floats = np.array(term.weights[:count], dtype=float)
            norms.append(Norm(entries[scale > 0], scale[scale > 0], weights, free.size == count))
    return norms
