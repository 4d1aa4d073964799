"""The standard form of a problem or of a cvxpy program."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cvxpy as cp
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import sparse

from robustslope.display import MOST_ROWS, Summarised, Summary
from robustslope.errors import require_memory
from robustslope.formulation.blocks import Block, named_form
from robustslope.formulation.dual import dual_program
from robustslope.formulation.mps import write_mps
from robustslope.formulation.pictures import plot_sparsity
from robustslope.problems.conic_form import ConicForm
from robustslope.problems.problem import Problem
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.split import require_convex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BYTES_PER_ENTRY = 250  # of A, inside cvxpy
LIFT = "This is the lift. Its optimum solves the stated selector if |b|_1 = t there."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConeProgram(Summarised, ConicForm):
    """Minimise x'Px / 2 + q'x + offset, subject to Ax + s = b with s in the cones.

    Attributes:
        columns: The slice of x that each variable takes, by name. Matrices lie column by column.
        blocks: The name, the cone and the rows of each block of constraints, from the top of A.
        maximise: Whether the program maximised. Its objective is then the negative of this one.
    """

    columns: dict[str, slice]
    blocks: tuple[Block, ...]
    maximise: bool
    notes: tuple[str, ...] = ()

    def dual(self) -> cp.Problem:
        """The Lagrange dual, with the optimal value of the program as it was stated.

        It maximises offset - b'z - x'Px / 2, subject to Px + q + A'z = 0 with z in the dual
        cones. Its variable "z" has an entry per row, and "x" one per non-zero column of P.
        """
        return dual_program(self, self.maximise)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw where A is not zero, with its blocks named. Needs the `plot` extra."""
        return plot_sparsity(self.A, self.columns, self.blocks, ax)

    def write_mps(self, path: str | os.PathLike[str]) -> None:
        """Write a linear or quadratic program as free MPS, with its sense, offset and names."""
        write_mps(self, self.maximise, self.columns, self.blocks, path)

    def summary(self) -> Summary:
        cones, (m, n) = self.cones, self.A.shape
        flat = "quadratic" if self.P.nnz else "linear"
        kind = "cone" if cones.others else "second-order cone" if cones.heads.size else flat
        objective = "x'Px / 2 + " * bool(self.P.nnz) + "q'x"
        objective += f" {'+-'[self.offset < 0]} {abs(self.offset):.6g}" * bool(self.offset)
        linear = {"zero": cones.zero, "non-negative": cones.nonneg}
        factors = [f"{name}({size:,})" for name, size in linear.items() if size]
        curved = Counter(("second-order", int(size)) for size in cones.second_order)
        curved.update((cone.kind, cone.size) for cone in cones.others)
        factors += [
            f"{name}({size:,})" + f"^{many}" * (many > 1) for (name, size), many in curved.items()
        ]
        facts = [
            ("minimise", objective + ", the negative of what was maximised" * self.maximise),
            ("subject to", "Ax + s = b, s in K"),
            ("K", " x ".join(factors[:MOST_ROWS] + ["..."] * (len(factors) > MOST_ROWS)) or "none"),
            ("A", f"{m:,} x {n:,}, with {self.A.nnz:,} non-zero entries"),
        ]
        variables = [_line("x", span, "variable", name) for name, span in self.columns.items()]
        constraints = [_line("s", each.rows, each.cone, each.name) for each in self.blocks]
        table = [("entries", "size", "kind", "name"), *_first(variables), *_first(constraints)]
        return Summary(f"{kind} program", facts, table, self.notes)


def cone_program(problem: Problem | cp.Problem) -> ConeProgram:
    """The whole program in standard form, with every epigraph written out. It solves nothing.

    Args:
        problem: What a builder returned, or a convex cvxpy program. Parameters count with their
            current values.

    Raises:
        ValueError: The program is not convex, or would not fit in memory.
    """
    if not isinstance(problem, Problem | cp.Problem):
        raise ValueError(
            f"problem is a {type(problem).__name__}; pass a cvxpy Problem, or what a builder such "
            "as robustslope.lasso returns."
        )
    program = problem.to_cvxpy() if isinstance(problem, Problem) else problem
    require_convex(program)
    entries = _entries([program.objective, *program.constraints])
    require_memory(
        f"The cone program, with some {entries:,} entries,",
        BYTES_PER_ENTRY * entries,
        "Look at a smaller instance of the same model.",
    )
    form, columns, blocks = named_form(program)
    lifted = isinstance(problem, SelectorProblem) and problem.growth > 0
    return ConeProgram(
        *(form.P, form.q, form.A, form.b, form.cones),
        offset=form.offset,
        columns=columns,
        blocks=blocks,
        maximise=isinstance(program.objective, cp.Maximize),
        notes=(LIFT,) if lifted and problem.region.signs.all(axis=0).any() else (),
    )


def _entries(parts: list[Any]) -> int:
    """A rough count of the entries of A: one per entry of a node, and a matrix once per product."""
    total, seen = 0, set()
    while parts:
        if id(node := parts.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, cp.Expression):
            if node.is_constant():
                continue
            total += node.size
        if type(node) is MulExpression:
            left, right = node.args
            factor, inner = (
                left if left.is_constant() else right,
                left.shape[-1] if left.ndim else 1,
            )
            stored = factor.value.nnz if sparse.issparse(factor.value) else factor.size
            total += stored * node.size * inner // max(factor.size, 1)
        parts += node.args
    return total


def _line(vector: str, span: slice, kind: str, name: str) -> Sequence[str]:
    return f"{vector}[{span.start}:{span.stop}]", f"{span.stop - span.start:,}", kind, name


def _first(lines: list[Sequence[str]]) -> list[Sequence[str]]:
    more = len(lines) - MOST_ROWS
    return lines if more <= 1 else [*lines[:MOST_ROWS], ("...", "", "", f"{more:,} more")]
