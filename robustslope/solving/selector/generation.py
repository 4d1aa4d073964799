"""Row and column generation: solve a large linear program through small ones."""

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.errors import require_memory
from robustslope.solving.selector.linear import LinearProgram, Point, Subset, scattered
from robustslope.solving.selector.restricted import RestrictedSolver

FEWEST_ADDED = 10
ADDED = 0.4  # rows and columns per round, relative to the size of the basis
KEPT = 0.5  # the same for those outside the basis that stay
PRUNING_ROUNDS = 40  # after these nothing leaves the working set, so the loop must end
VIOLATION = 1e-8  # what is smaller, in scaled units, is left to the polish
LARGEST = 1e12  # solvers take larger numbers for infinity
BYTES_PER_ENTRY = 100


def generate(program: LinearProgram, start: Point | None, solver: RestrictedSolver) -> Point:
    """The solver's last claim: optimal within its tolerances, unless it failed or time ran out.

    Args:
        program: The whole program.
        start: A point of a similar program, whose basis and nearly tight parts are tried first.
        solver: For the restricted programs.
    """
    primal, dual = program.primal, program.dual
    floor_unit, cost_unit = program.units()
    row_unit, column_unit = primal.scale * floor_unit, dual.scale * cost_unit
    floor, cost = np.maximum(primal.floor / row_unit, -LARGEST), -dual.floor / column_unit
    point, (rows, columns) = _first_set(program, start)
    rounds = 0
    while columns.size and not solver.settings.expired:
        rounds += 1
        require_memory(
            f"A working set of {rows.size:,} rows and {columns.size:,} columns",
            BYTES_PER_ENTRY * rows.size * columns.size,
            "A larger eps or delta gives a sparser solution.",
        )
        basis = Subset(
            rows.searchsorted(point.basis.rows), columns.searchsorted(point.basis.columns)
        )
        block = program.scaled_block(rows, columns)
        claim = solver.solve(block, floor[rows], np.minimum(cost[columns], LARGEST), basis)
        if claim is None:
            break
        basis = Subset(rows[claim.basis.rows], columns[claim.basis.columns])
        count = max(FEWEST_ADDED, int(ADDED * basis.rows.size))
        u = scattered(claim.u * cost_unit / primal.scale[rows], rows, floor.size)
        if claim.x is None:  # more columns may restore feasibility
            point = Point(point.x, point.u, basis)
            rates = np.where(cost < np.inf, dual.product(u) / column_unit, np.inf)
            new_columns = _most_violated(rates / (np.abs(claim.u).max() or 1), columns, count)
            new_rows = rows[:0]
        else:
            x = scattered(claim.x * floor_unit / dual.scale[columns], columns, cost.size)
            point = Point(x, u, basis)
            slack, reduced = primal.slack(x) / row_unit, dual.slack(u) / column_unit
            new_rows = _most_violated(slack, rows, count)
            new_columns = _most_violated(reduced, columns, count)
            if rounds <= PRUNING_ROUNDS:
                rows = _tightest(slack, rows, basis.rows)
                columns = _tightest(reduced, columns, basis.columns)
            if new_rows.size:  # without columns that can meet them, new rows cost a round
                helpers = _columns_to_meet(program, new_rows, -slack[new_rows], columns)
                new_columns = np.append(new_columns, helpers)
        if new_rows.size + new_columns.size == 0:
            break
        rows, columns = np.union1d(rows, new_rows), np.union1d(columns, new_columns)
    return point


def _first_set(program: LinearProgram, start: Point | None) -> tuple[Point, Subset]:
    primal, dual = program.primal, program.dual
    allowed = dual.floor > -np.inf
    origin = program.origin()
    if start is None or start.x is None or start.basis.rows.size == 0:
        rows = _smallest(-primal.floor / primal.scale, FEWEST_ADDED)
        shortfall = np.maximum(primal.floor[rows] / primal.scale[rows], 0)
        columns = _columns_to_meet(program, rows, shortfall, rows[:0])
        return origin, Subset(np.sort(rows), np.sort(columns))
    basis = start.basis
    count = basis.rows.size + max(FEWEST_ADDED, int(KEPT * basis.rows.size))
    rows = np.union1d(basis.rows, _smallest(primal.slack(start.x) / primal.scale, count))
    columns = np.union1d(basis.columns, _smallest(dual.slack(start.u) / dual.scale, count))
    point = start if program.allows(basis) else origin
    return point, Subset(rows, columns[allowed[columns]])


def _columns_to_meet(
    program: LinearProgram, rows: Indices, shortfall: Floats, present: Indices
) -> Indices:
    """As many new columns as rows: those that make up the rows' scaled shortfall fastest."""
    primal, dual = program.primal, program.dual
    pull = scattered(shortfall / primal.scale[rows], rows, primal.scale.size)
    rates = np.where(dual.floor > -np.inf, dual.product(pull) / dual.scale, np.inf)
    rates[present] = np.inf
    return _smallest(rates, max(rows.size, FEWEST_ADDED))


def _most_violated(slack: Floats, present: Indices, count: int) -> Indices:
    violated = slack < -VIOLATION
    violated[present] = False
    candidates = np.flatnonzero(violated)
    return candidates[_smallest(slack[candidates], count)]


def _tightest(slack: Floats, present: Indices, basic: Indices) -> Indices:
    count = basic.size + max(FEWEST_ADDED, int(KEPT * basic.size))
    return np.concatenate([basic, present[_smallest(slack[present], count)]])


def _smallest(values: Floats, count: int) -> Indices:
    """The positions of the smallest finite values."""
    chosen = (
        np.argpartition(values, count)[:count] if count < values.size else np.arange(values.size)
    )
    return chosen[values[chosen] < np.inf]
