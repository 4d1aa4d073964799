"""The signs, ties and order of a point. Where they are fixed, the penalty is linear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustslope.arrays import Floats, Indices, Mask
from robustslope.solving.penalised.subproblem import Block

ZERO, NOTHING = -2, -1  # floors that are not clusters


@dataclass(frozen=True, eq=False)
class Pattern:
    """Clusters of non-zero entries that share one magnitude, block by block.

    Attributes:
        size: The length of the stacked vector.
        members: The positions of the non-zero entries, cluster by cluster.
        signs: The sign of each member.
        starts: Where each cluster begins in `members`.
        weights: The summed weights of each cluster.
        floors: What each cluster's value must stay above: another cluster, ZERO or NOTHING.
    """

    size: int
    members: Indices
    signs: Floats
    starts: Indices
    weights: Floats
    floors: Indices

    @classmethod
    def of(cls, x: Floats, blocks: list[Block]) -> "Pattern":
        """Read the pattern off a point. Under equal weights, ties and order do not matter."""
        empty = np.empty(0, dtype=np.intp)
        members, starts, sums, floors = [empty], [empty], [np.empty(0)], [empty]
        entries = clusters = 0
        for part, weights, nonnegative in blocks:
            order = x[part].nonzero()[0] + part.start
            if order.size == 0:
                continue
            if weights[0] == weights[-1]:
                first = np.arange(order.size)
                floor = np.full(order.size, ZERO if weights[0] > 0 or nonnegative else NOTHING)
            else:
                order = order[(-np.abs(x[order])).argsort()]
                magnitudes = np.abs(x[order])
                first = np.concatenate([[True], magnitudes[1:] != magnitudes[:-1]]).nonzero()[0]
                floor = np.arange(clusters + 1, clusters + 1 + first.size)
                floor[-1] = ZERO
            members.append(order)
            starts.append(entries + first)
            sums.append(np.add.reduceat(weights[: order.size], first))
            floors.append(floor)
            entries, clusters = entries + order.size, clusters + first.size
        positions = np.concatenate(members)
        return cls(
            size=x.size,
            members=positions,
            signs=np.sign(x[positions]),
            starts=np.concatenate(starts),
            weights=np.concatenate(sums),
            floors=np.concatenate(floors),
        )

    def __len__(self) -> int:
        return self.starts.size

    @cached_property
    def bounds(self) -> Indices:
        """`starts`, and then the end of the last cluster."""
        return np.concatenate([self.starts, [self.members.size]])

    @cached_property
    def sizes(self) -> Indices:
        return self.bounds[1:] - self.starts

    @cached_property
    def leaders(self) -> Indices:
        """One position from each cluster."""
        return self.members[self.starts]

    @cached_property
    def key(self) -> bytes:
        """Equal for equal patterns."""
        return self.expand(self.weights + 1).tobytes()

    def ties(self) -> tuple[Indices, Floats, Indices, Indices]:
        """The members, signs and bounds of the clusters of several entries, and the lone ones."""
        is_tie = self.sizes > 1
        tied, bounds = is_tie.repeat(self.sizes), np.concatenate([[0], self.sizes[is_tie].cumsum()])
        return self.members[tied], self.signs[tied], bounds, self.members[~tied]

    def resembles(self, other: "Pattern") -> bool:
        """Whether the two have nearly the same numbers of clusters and of members."""
        changes = abs(len(self) - len(other)) + abs(self.members.size - other.members.size)
        return changes <= len(self) / 200

    def values(self, x: Floats) -> Floats:
        """The magnitude of each cluster at a point that has this pattern."""
        return x[self.leaders] * self.signs[self.starts]

    def expand(self, values: Floats) -> Floats:
        """The point with these cluster values."""
        x = np.zeros(self.size)
        x[self.members] = self.signs * values.repeat(self.sizes) + 0.0
        return x

    def pool(self, vector: Floats) -> Floats:
        """The signed sum over each cluster: the transpose of `expand`."""
        return np.add.reduceat(self.signs * vector[self.members], self.starts)

    def combined(self, lengths: Floats) -> Floats:
        """The root sum of squares over each cluster."""
        return np.sqrt(np.add.reduceat(lengths[self.members] ** 2, self.starts))

    def margins(self, values: Floats) -> Floats:
        """How far each cluster lies above its floor. The pattern holds while all are positive."""
        return values - np.concatenate([values, [0, -np.inf]])[self.floors]

    def merge(self, values: Floats, fallen: Mask) -> Floats:
        """The point at which the chosen clusters lie exactly on their floors."""
        values = np.where(fallen & (self.floors == ZERO), 0.0, values)
        anchors = np.flatnonzero(~(fallen & (self.floors >= 0)))
        return self.expand(values[anchors[np.searchsorted(anchors, np.arange(len(self)))]])
