"""Row and column generation: solve a large linear program through small ones."""

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.errors import require_memory
from robustslope.solving.generation.interior import interior_point
from robustslope.solving.generation.linear import Iterate, LinearProgram, Submatrix, scattered
from robustslope.solving.generation.restricted import RestrictedSolver
from robustslope.solving.settings import Settings

FEWEST_ADDED = 10
ADDED = 0.4  # rows and columns per round, relative to the size of the basis
KEPT = 0.5  # the same for those outside the basis that stay
GROWTH = 1.1  # the working set is pruned only when the basis has grown by this, so the loop ends
NARROW, NO_WIDTH = 1e-2, 1e-7  # between these widths, rows are magnified
MOST_MAGNIFIED = 1e4
VIOLATION = 1e-8  # what is smaller, in scaled units, is left to the polish
LARGEST = 1e12  # solvers take larger numbers for infinity
LARGE_BASIS = 80  # from here on, rounds that need many pivots are only estimated
FEW_JOINED = 6  # rows and columns; so few need few pivots
ROUGH, FINE = 1e-2, 1e-6  # the estimate's accuracy while the set grows fast, and after
BYTES_PER_ENTRY = 100


def generate(
    program: LinearProgram, start: Iterate | None, solver: RestrictedSolver, settings: Settings
) -> Iterate:
    """The solver's last claim: optimal within its tolerances, unless it failed or time ran out.

    Args:
        program: The whole program.
        start: A point of a similar program, whose basis and nearly tight parts are tried first.
        solver: For the restricted programs.
        settings: The deadline, and any solver that the user named.
    """
    primal, dual = program.primal, program.dual
    floor_unit, cost_unit = program.units()
    # Tolerances are absolute. Equations keep loose ones, since most of them may be redundant.
    zoom = np.clip(NARROW / program.width, 1, MOST_MAGNIFIED) if program.width > NO_WIDTH else 1
    row_unit, column_unit = primal.scale * floor_unit / zoom, dual.scale * cost_unit
    floor, cost = np.maximum(primal.floor / row_unit, -LARGEST), -dual.floor / column_unit
    point, (rows, columns) = _first_set(program, start)
    pruned_at = point.basis.rows.size
    joined = 0  # rows and columns, in the last round
    if point.x is not None and pruned_at > LARGE_BASIS:  # a start's violated rows count in part
        joined = int(np.count_nonzero(primal.slack(point.x) < 0)) // 4
    while columns.size and not settings.expired:
        require_memory(
            f"A working set of {rows.size:,} rows and {columns.size:,} columns",
            BYTES_PER_ENTRY * rows.size * columns.size,
            "A larger eps or delta gives a sparser solution.",
        )
        block = program.scaled_block(rows, columns) * zoom
        restricted = block, floor[rows], np.minimum(cost[columns], LARGEST)
        size, estimate = point.basis.rows.size, None
        if size > LARGE_BASIS and joined > FEW_JOINED and program.width > NO_WIDTH:
            estimate = interior_point(*restricted, ROUGH if 2 * joined > size else FINE, settings)
        basis = Submatrix(*map(np.searchsorted, (rows, columns), point.basis))
        if (claim := estimate or solver.solve(*restricted, basis, settings)) is None:
            break
        basis = Submatrix(rows[claim.basis.rows], columns[claim.basis.columns])
        count = max(FEWEST_ADDED, int(ADDED * basis.rows.size))
        u = scattered(claim.u * (cost_unit * zoom) / primal.scale[rows], rows, floor.size)
        if claim.x is None:  # more columns may restore feasibility
            point = Iterate(point.x, point.u, basis)
            rates = np.where(cost < np.inf, dual.product(u) / column_unit, np.inf)
            new_columns = _most_violated(rates / (np.abs(claim.u).max() or 1), columns, count)
            new_rows, joined = rows[:0], new_columns.size
        else:
            x = scattered(claim.x * floor_unit / dual.scale[columns], columns, cost.size)
            point = Iterate(x, u, basis)
            slack, reduced = primal.slack(x) / row_unit, dual.slack(u) / column_unit
            new_rows = _most_violated(slack, rows, count)
            new_columns = _most_violated(reduced, columns, count)
            joined = new_rows.size + new_columns.size
            if basis.rows.size > GROWTH * pruned_at:
                pruned_at = basis.rows.size
                rows = _tightest(slack, basis.rows, rows)
                columns = _tightest(reduced, basis.columns, columns)
            if new_rows.size:  # without columns that can meet them, new rows cost a round
                helpers = _columns_to_meet(program, new_rows, -slack[new_rows], columns)
                new_columns = np.append(new_columns, helpers)
        if joined == 0 and estimate is None:
            break
        rows, columns = np.union1d(rows, new_rows), np.union1d(columns, new_columns)
    return point


def _first_set(program: LinearProgram, start: Iterate | None) -> tuple[Iterate, Submatrix]:
    primal, dual = program.primal, program.dual
    allowed = dual.floor > -np.inf
    origin = program.origin()
    if start is None or start.x is None or start.basis.rows.size == 0:
        rows = _smallest(-primal.floor / primal.scale, FEWEST_ADDED)
        shortfall = np.maximum(primal.floor[rows] / primal.scale[rows], 0)
        columns = _columns_to_meet(program, rows, shortfall, rows[:0])
        return origin, Submatrix(np.sort(rows), np.sort(columns))
    basis = start.basis
    count = _with_spares(basis.rows.size)
    rows = np.union1d(basis.rows, _smallest(primal.slack(start.x) / primal.scale, count))
    columns = np.union1d(basis.columns, _smallest(dual.slack(start.u) / dual.scale, count))
    point = start if program.allows(basis) else origin
    return point, Submatrix(rows, columns[allowed[columns]])


def _columns_to_meet(
    program: LinearProgram, rows: Indices, shortfall: Floats, present: Indices
) -> Indices:
    """As many new columns as rows: those that make up the rows' scaled shortfall fastest."""
    primal, dual = program.primal, program.dual
    multipliers = scattered(shortfall / primal.scale[rows], rows, primal.scale.size)
    rates = np.where(dual.floor > -np.inf, dual.product(multipliers) / dual.scale, np.inf)
    rates[present] = np.inf
    return _smallest(rates, max(rows.size, FEWEST_ADDED))


def _most_violated(slack: Floats, present: Indices, count: int) -> Indices:
    """The worst overall, and the worst of each stretch: neighbours, as in spectra, are alike."""
    violated = slack < -VIOLATION
    violated[present] = False
    candidates = np.flatnonzero(violated)
    if candidates.size <= count:
        return candidates
    stretch = -(-candidates.size // count)
    padded = np.append(slack[candidates], np.zeros(-candidates.size % stretch))
    spread = padded.reshape(-1, stretch).argmin(axis=1) + np.arange(0, padded.size, stretch)
    return candidates[np.union1d(spread, _smallest(padded, count // 2))]


def _tightest(slack: Floats, basic: Indices, present: Indices) -> Indices:
    return np.concatenate([basic, present[_smallest(slack[present], _with_spares(basic.size))]])


def _with_spares(size: int) -> int:
    return size + max(FEWEST_ADDED, int(KEPT * size))


def _smallest(values: Floats, count: int) -> Indices:
    """The positions of the smallest finite values."""
    chosen = (
        np.argpartition(values, count)[:count] if count < values.size else np.arange(values.size)
    )
    return chosen[values[chosen] < np.inf]
