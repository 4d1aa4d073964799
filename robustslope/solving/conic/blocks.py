"""Write the norms of a conic form as linear constraints, in blocks."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.epigraphs import sorting_network
from robustslope.errors import require_memory
from robustslope.problems.conic_form import ConicForm, PrimalDual

BYTES_PER_COMPARATOR = 8000  # in the solver


class BlockEpigraph:
    """Each norm's entries, in a guessed order, are cut into blocks. A block has a sorting network
    and its own stretch of the weights. That is a lower bound on the norm, and is exact once the
    blocks are in order, or if there is only one.

    Args:
        form: The program.
        guesses: For each norm, numbers that rank its entries. With None, a norm of several blocks
            is bounded by its mean weight instead.
        block: The most entries in a block.

    Attributes:
        form: The program without norms. The wires follow its variables.
        is_exact: Whether every norm has one block.
    """

    def __init__(self, form: ConicForm, guesses: list[Floats | None], block: int) -> None:
        (m, n), zero, linear = form.A.shape, form.cones.zero, form.cones.linear
        inputs, wires, costs, gates = [], n, [form.q], [np.empty((4, 0), dtype=np.intp)]
        self.is_exact = True
        for norm, guess in zip(form.norms, guesses, strict=True):
            size, weights = norm.entries.size, norm.weights
            self.is_exact &= size <= block or not norm.is_sorted
            if guess is None and size > block:
                weights = np.full(size, weights.mean())
            order = np.arange(size) if guess is None else np.argsort(-guess, kind="stable")
            count = 1 if weights[0] == weights[-1] else -(-size // block)
            edges = np.arange(count + 1) * size // count
            for own, stretch in zip(
                *(np.split(v, edges[1:-1]) for v in (order, weights)), strict=True
            ):
                scale = norm.scale[own]
                if stretch[0] == stretch[-1]:
                    unit, cost = scale, stretch * scale
                else:
                    require_memory(
                        f"A sorting network over {own.size:,} entries",
                        BYTES_PER_COMPARATOR * own.size * np.log2(own.size) ** 2 / 4,
                        "Leave whole=False, or use larger weights.",
                    )
                    comparators, outputs = sorting_network(own.size)
                    unit = np.exp2(np.log2(scale).mean())
                    cost = np.zeros(own.size + 2 * comparators.shape[1])
                    cost[outputs] = stretch * unit
                    gates.append(wires + comparators)
                inputs.append((norm.entries[own], scale / unit, wires + np.arange(own.size)))
                costs.append(cost)
                wires += cost.size
        self._rows, self._columns = np.arange(m), n
        if not inputs:
            self.form = form
            return
        entries, factors, sizes = map(np.concatenate, zip(*inputs, strict=True))
        a, b, high, low = np.hstack(gates)
        equalities = [[(high, 1), (low, 1), (a, -1), (b, -1)]]
        inequalities = [[(entries, sign * factors), (sizes, -1)] for sign in (1, -1)]
        inequalities += [[(each, 1), (high, -1)] for each in (a, b)]
        added = 2 * (entries.size + a.size)
        self._rows += a.size + added * (self._rows >= zero)
        triplets = [(self._rows[form.A.indices], form.column_of_entry, form.A.data)]
        for first, kinds in [(0, equalities), (a.size + zero, inequalities)]:
            for terms in kinds:
                rows = first + np.arange(terms[0][0].size)
                triplets += [(rows, columns, np.broadcast_to(v, rows.size)) for columns, v in terms]
                first += rows.size
        rows, columns, values = map(np.concatenate, zip(*triplets, strict=True))
        right, P = np.zeros(m + a.size + added), form.P.copy()
        right[self._rows] = form.b
        P.resize((wires, wires))
        A = sparse.csc_array((values, (rows, columns)), shape=(right.size, wires))
        cones = replace(form.cones, zero=zero + a.size, nonneg=linear - zero + added)
        self.form = ConicForm(P, np.concatenate(costs), A, right, cones)

    def without_wires(self, x: Floats, z: Floats) -> PrimalDual:
        return PrimalDual(x[: self._columns], z[self._rows])
