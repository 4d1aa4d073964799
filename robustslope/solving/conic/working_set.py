"""Hold most entries of each norm at zero, and leave out most long inequalities."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Mask
from robustslope.problems.conic_form import ConicForm, Norm, PrimalDual

FEW_ENTRIES = 40  # a norm of no more is never restricted
FEWEST_ADDED = 24
LONG_ROW, MANY_ROWS = 50, 200
NEGLIGIBLE = 1e-14  # relative; a smaller violation brings nothing in


@dataclass(frozen=True, eq=False)
class Restriction:
    """A program on some of its rows and columns."""

    form: ConicForm
    rows: Indices
    columns: Indices

    def restricted(self, point: PrimalDual) -> PrimalDual:
        return PrimalDual(point.x[self.columns], point.z[self.rows])


class WorkingSet:
    """What is in play. It only grows.

    An entry that heads a second-order cone over variables of its own is the norm of a group. The
    group is held at zero with it.

    Attributes:
        held: The entries that are held at zero.
        left_out: The rows that are.
    """

    def __init__(self, form: ConicForm, whole: bool) -> None:
        self.form, (m, n) = form, form.A.shape
        self.held, self.left_out = np.zeros(n, dtype=bool), np.zeros(m, dtype=bool)
        for norm in form.norms:
            self.held[norm.entries] = (
                norm.is_of_variables and norm.entries.size > FEW_ENTRIES and not whole
            )
        self._by_row = by_row = sparse.csr_array(form.A)
        self._counts = counts = np.diff(by_row.indptr)
        single = np.flatnonzero(counts == 1)
        self._column, self._entry = np.full(m, -1), np.ones(m)
        self._column[single] = by_row.indices[by_row.indptr[single]]
        self._entry[single] = by_row.data[by_row.indptr[single]]
        self._members = self._group_rows()
        linear = single[single < form.cones.linear]
        self._bounds = linear[form.b[linear] == 0]
        self._release_needed(linear)
        if self.held.any():
            self.left_out = self._long_rows()
            self._take_rows(form.b)

    @property
    def size(self) -> int:
        """How many entries of the norms are in."""
        entries = sum(norm.entries.size for norm in self.form.norms)
        return entries - int(self.held.sum())

    def restriction(self) -> Restriction:
        form, cones = self.form, self.form.cones
        kept = ~self.held
        members, heads = self._members
        kept[self._column[members]] = kept[self._column[heads]]
        A = form.A[:, kept]
        matters = form.b != 0  # of a row that has no entries left
        matters[cones.nonneg_rows] = form.b[cones.nonneg_rows] < 0
        rows = matters | (np.bincount(A.indices, minlength=form.b.size) > 0)
        rows[cones.heads] = cones.sums(rows.astype(np.intp)) > 0
        rows[cones.second_order_rows.stop :] = True
        rows &= ~self.left_out
        position, norms = np.cumsum(kept) - 1, []
        for entries, scale, weights, _ in form.norms:
            if (own := kept[entries]).any():
                norms.append(Norm(position[entries[own]], scale[own], weights[: own.sum()]))
        P = form.P[:, kept][kept] if form.P.nnz else sparse.csc_array((A.shape[1],) * 2)
        restricted = replace(
            form, P=P, q=form.q[kept], A=A[rows], b=form.b[rows], cones=cones.keeping(rows)
        )
        restricted = replace(restricted, norms=tuple(norms))
        return Restriction(restricted, np.flatnonzero(rows), np.flatnonzero(kept))

    def extended(
        self, restriction: Restriction, point: PrimalDual, ray: bool = False
    ) -> PrimalDual:
        """A point of the whole program. Rows that lost their only variable have free multipliers,
        which are chosen to cancel what they can of its reduced cost."""
        form, cones = self.form, self.form.cones
        x, z = np.zeros(form.q.size), np.zeros(form.b.size)
        x[restriction.columns], z[restriction.rows] = point
        members, heads = self._members
        members, heads = (rows[self.held[self._column[heads]]] for rows in (members, heads))
        bounds = self._bounds[self.held[self._column[self._bounds]]]
        if members.size + bounds.size:
            costs = form.transposed @ z if ray else form.reduced_costs(PrimalDual(x, z))
            cancelling = -costs[self._column] / self._entry
            bounds = bounds[(bounds < cones.zero) | (cancelling[bounds] > 0)]
            bounds = bounds[np.unique(self._column[bounds], return_index=True)[1]]
            z[bounds], z[members] = cancelling[bounds], cancelling[members]
            z[heads] = np.sqrt(np.bincount(heads, z[members] ** 2))[heads]
        return PrimalDual(x, z)

    def grow(self, point: PrimalDual) -> int:
        """Bring in what the point violates most, with some to spare. Returns how much it violates.

        The point has exact zeros.
        """
        form, wanted = self.form, 0
        if self.held.any():
            costs = np.abs(form.reduced_costs(point))
            for norm in form.norms:
                idle = point.x[norm.entries] == 0
                entries, slopes = norm.entries[idle], (costs[norm.entries] / norm.scale)[idle]
                order = np.argsort(-slopes)
                weights = (1 + NEGLIGIBLE) * norm.weights[idle.size - order.size :]
                excess = np.append(0, np.cumsum(slopes[order] - weights))
                violated = int(self.held[entries[order[: excess.argmax()]]].sum())
                wanted += self._release(norm, entries[order], violated)
        return wanted + (self._take_rows(form.b - form.A @ point.x) if self.left_out.any() else 0)

    def grow_against(self, ray: PrimalDual, claim: str) -> bool:
        """Bring in what breaks a ray that shows a restriction "infeasible" or "unbounded"."""
        if claim == "unbounded":
            was_out = bool(self.left_out.any())
            self.left_out[:] = False
            return was_out
        products = np.abs(self.form.transposed @ ray.z)
        sizes = abs(self.form.A).T @ np.abs(ray.z)
        breaking, wanted = self.held & (products > 1e-9 * sizes), 0
        for norm in self.form.norms:
            order = np.argsort(-products[norm.entries] / norm.scale * breaking[norm.entries])
            wanted += self._release(norm, norm.entries[order], int(breaking[norm.entries].sum()))
        return wanted > 0

    def _release(self, norm: Norm, ranked: Indices, violated: int) -> int:
        held = self.held[norm.entries].sum()
        room = max(FEWEST_ADDED, norm.entries.size - held)
        if violated:
            self.held[ranked[self.held[ranked]][: min(violated + violated // 2 + 4, room)]] = False
        return violated

    def _take_rows(self, slack: Floats) -> int:
        violated = np.flatnonzero(self.left_out & (slack < 0))
        if violated.size:
            out, rows = np.flatnonzero(self.left_out), self._by_row
            depth = slack[out] / np.maximum.reduceat(np.abs(rows[out].data), rows[out].indptr[:-1])
            room = max(FEWEST_ADDED, int(self._long_rows().sum()) - out.size)
            self.left_out[out[np.argsort(depth)[: min(2 * violated.size + 4, room)]]] = False
        return violated.size

    def _long_rows(self) -> Mask:
        """Inequalities with many entries, and no variable that is theirs alone to relax them."""
        form, long = self.form, np.zeros(self.form.b.size, dtype=bool)
        long[form.cones.nonneg_rows] = self._counts[form.cones.nonneg_rows] > LONG_ROW
        private = np.diff(form.A.indptr) <= 3
        long[form.A.indices[private.repeat(np.diff(form.A.indptr))]] = False
        return long & (long.sum() > MANY_ROWS)

    def _group_rows(self) -> tuple[Indices, Indices]:
        """The tail rows of the cones that are groups, and the head row of each.

        The head of any other cone is never held, since that would leave the cone no interior.
        """
        form, cones, column = self.form, self.form.cones, self._column
        is_head, in_norm = np.zeros(form.b.size, dtype=bool), np.zeros(form.q.size + 1, dtype=bool)
        is_head[cones.heads] = True
        for norm in form.norms:
            in_norm[norm.entries] = True
        fits = np.where(is_head, in_norm[column] & (self._entry < 0), ~in_norm[column])
        is_group = cones.sums(1 - (fits & (column >= 0) & (form.b == 0))) == 0
        rows = np.arange(form.b.size)[cones.second_order_rows]
        uses = np.bincount(column[rows[is_group.repeat(cones.second_order)]], None, in_norm.size)
        is_group &= cones.sums(1 * (uses[column] > 1)) == 0
        self.held[self._by_row[cones.heads[~is_group]].indices] = False
        tails = is_group.repeat(cones.second_order) & ~is_head[rows]
        return rows[tails], cones.heads.repeat(cones.second_order)[tails]

    def _release_needed(self, bounds: Indices) -> None:
        """Free the entries that a bound keeps from zero, and a few that are chained to others,
        since those would join one at a time."""
        form = self.form
        excluding = bounds[(form.b - form.cones.project(form.b))[bounds] != 0]
        self.held[self._column[excluding]] = False
        links = np.flatnonzero(self._counts[: form.cones.linear] == 2)
        chained = np.unique(self._by_row[links].indices)
        if np.count_nonzero(self.held[chained]) <= FEW_ENTRIES:
            self.held[chained] = False
