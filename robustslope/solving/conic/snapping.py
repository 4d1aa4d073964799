"""Turn a polished point's rounding noise into exact zeros, ties and bounds."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.problems.scaling import Scaling

# In x and z, scaled. Without strict complementarity, noise can be the root of rounding error.
NOISE = ((1e-11, 1e-11), (1e-13, 1e-13), (1e-15, 1e-15), (1e-13, 1e-6), (0.0, 0.0))


def snapped(scaling: Scaling, point: PrimalDual) -> Iterator[PrimalDual]:
    """Versions of a scaled point in the original units."""
    form = scaling.original
    for noise, dual_noise in NOISE:
        x, z = scaling.unscaled(PrimalDual(_cut(point.x, noise), _cut(point.z, dual_noise)))
        margins = noise * np.maximum(np.abs(x), scaling.columns * _size(point.x))
        yield PrimalDual(_on_bounds(form, _tied(form, x, margins), margins), z)


def _cut(v: Floats, noise: float) -> Floats:
    return np.where(np.abs(v) > noise * _size(v), v, 0.0)


def _size(v: Floats) -> float:
    return float(np.clip(np.abs(v).max(initial=0), 1, 16))


def _tied(form: ConicForm, x: Floats, margins: Floats) -> Floats:
    """Magnitudes that differ by noise take one value. Scaled norms tie their own products."""
    scale = np.ones(x.size)
    for norm in form.norms:
        if norm.is_sorted:
            scale[norm.entries] = norm.scale / norm.scale.max()
    order = np.argsort(np.abs(x) * scale)
    sizes, margins = (np.abs(x) * scale)[order], (margins * scale)[order]
    starts = np.append(True, np.diff(sizes) > np.minimum(margins[1:], margins[:-1]))[: x.size]
    shared = sizes[starts][np.cumsum(starts) - 1]
    moved, tied = order[shared != sizes], x.copy()
    tied[moved] = np.sign(x[moved]) * shared[shared != sizes] / scale[moved]
    return tied + 0.0


def _on_bounds(form: ConicForm, x: Floats, margins: Floats) -> Floats:
    rows, columns = form.A.indices, form.column_of_entry
    single = (np.bincount(rows)[rows] == 1) & (rows < form.cones.linear)
    bounds, columns = form.b[rows[single]] / form.A.data[single], columns[single]
    close = np.abs(x[columns] - bounds) <= margins[columns]
    x[columns[close]] = bounds[close] + 0.0
    return x
