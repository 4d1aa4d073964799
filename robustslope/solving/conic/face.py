"""The proximal map of the norms, and the Jacobians of that and of the projection on the cones."""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.certificates.conic import TIE
from robustslope.kernels import prox_sorted_l1, prox_with_steps, soft_threshold
from robustslope.problems.conic_form import ConicForm


def prox(form: ConicForm, v: Floats, step: float) -> Floats:
    """argmin_x |x - v|^2 / (2 step) + the norms."""
    x = v.copy()
    for norm in form.norms:
        own, scale = v[norm.entries], norm.scale
        if not norm.is_sorted or scale.min() == scale.max():
            uniform = prox_sorted_l1 if norm.is_sorted else soft_threshold
            x[norm.entries] = uniform(own, step * scale * norm.weights)
        else:
            x[norm.entries] = prox_with_steps(own * scale, norm.weights, step * scale**2) / scale
    return x


def first_kink(form: ConicForm, x: Floats, dx: Floats) -> Floats | None:
    """The first point from x to x + dx at which an entry of a norm meets zero or its neighbour."""
    shortest, kink = 1.0, None
    for norm in form.norms:
        sizes = norm.magnitudes(x)
        order = np.argsort(-sizes)[: np.count_nonzero(sizes)]
        own, scale, sizes = norm.entries[order], norm.scale[order], sizes[order]
        rates = np.sign(x[own]) * dx[own] * scale
        floors, floor_rates = (np.append(v, 0)[1:] * norm.is_sorted for v in (sizes, rates))
        gaps, closing = sizes - floors, floor_rates - rates
        meeting = np.flatnonzero((gaps > TIE * sizes) & (gaps < shortest * closing))
        if meeting.size:
            first = meeting[np.argmin(gaps[meeting] / closing[meeting])]
            shortest = gaps[first] / closing[first]
            kink, level = x + shortest * dx, floors[first] + shortest * floor_rates[first]
            met = np.abs(sizes - sizes[first]) <= TIE * sizes
            met |= np.abs(sizes - floors[first]) <= TIE * sizes
            kink[own[met]] = np.sign(x[own[met]]) * level / scale[met] + 0.0
    return kink


class Clusters(NamedTuple):
    """Orthonormal directions along which the norms stay linear: the Jacobian of the prox is UU'.

    Attributes:
        label: The direction that each variable is in, or -1 where it is zero.
        entry: Its entry in that direction.
        size: The number of directions.
        gradient: Of the norms, along those directions.
    """

    label: Indices
    entry: Floats
    size: int
    gradient: Floats

    @classmethod
    def of(cls, form: ConicForm, x: Floats) -> "Clusters":
        leader, entry, gradient = np.arange(x.size), np.ones(x.size), np.zeros(x.size)
        for norm in form.norms:
            magnitudes = norm.magnitudes(x)
            order = np.argsort(-magnitudes)[: np.count_nonzero(magnitudes)]
            own, scale, ranked = norm.entries[order], norm.scale[order], magnitudes[order]
            entry[norm.entries] = 0
            entry[own] = np.sign(x[own]) / scale
            gradient[own] = np.sign(x[own]) * scale * norm.weights[: own.size]
            if norm.is_sorted and own.size:
                starts = np.append(True, ranked[1:] < (1 - TIE) * ranked[:-1])
                leader[own] = own[starts][np.cumsum(starts) - 1]
        lengths = np.sqrt(np.bincount(leader, entry**2, x.size))
        entry /= np.where(lengths > 0, lengths, 1)[leader]
        label = np.where(entry != 0, np.cumsum(lengths > 0)[leader] - 1, -1)
        return cls(label, entry, int(np.count_nonzero(lengths)), gradient)

    def pool(self, v: Floats) -> Floats:
        """U'v."""
        return np.bincount(self.label + 1, self.entry * v, self.size + 1)[1:].astype(float)

    def expand(self, values: Floats) -> Floats:
        """U values."""
        return self.entry * np.append(values, 0)[self.label]


class Boundary(NamedTuple):
    """Where v lies relative to the cones, which fixes the Jacobian of the projection.

    That is 1 on the `inside` rows and 0 on most others. On a second-order cone whose boundary v
    projects on, it is 1 along (1, n), 0 along (1, -n), and above / (above + below) elsewhere.

    Attributes:
        inside: A mask of rows.
        rows: The rows of the cones of the last kind.
        cone: For each of `rows`, which of those cones it is in.
        outward: (1, n) / sqrt(2) on `rows`, for the unit tail n.
        inward: (1, -n) / sqrt(2).
        above: head + |tail|, for each of those cones.
        below: |tail| - head.
    """

    inside: np.ndarray
    rows: Indices
    cone: Indices
    outward: Floats
    inward: Floats
    above: Floats
    below: Floats

    @classmethod
    def of(cls, form: ConicForm, v: Floats) -> "Boundary":
        cones, inside = form.cones, v > 0
        inside[: cones.zero] = False
        head, tail = v[cones.heads], cones.tail_norms(v)
        inside[cones.second_order_rows] = ((head >= tail) & (head > 0)).repeat(cones.second_order)
        between = np.abs(head) < tail
        rows = cones.linear + np.flatnonzero(between.repeat(cones.second_order))
        sizes, head, tail = cones.second_order[between], head[between], tail[between]
        cone, firsts = np.arange(sizes.size).repeat(sizes), np.cumsum(sizes) - sizes
        outward = v[rows] / (tail[cone] * np.sqrt(2))
        inward = -outward
        outward[firsts] = inward[firsts] = np.sqrt(0.5)
        return cls(inside, rows, cone, outward, inward, head + tail, tail - head)
