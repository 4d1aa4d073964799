"""Make a solver's ray exact, by projecting it on the cone of all such directions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Matrix
from robustslope.problems.cones import Cones
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.problems.scaling import Scaling
from robustslope.solving.conic.polish import polished
from robustslope.solving.conic.snapping import snapped
from robustslope.solving.settings import Settings

BUDGET = 40  # Newton steps


def farkas_rays(form: ConicForm, z: Floats, settings: Settings) -> Iterator[Floats]:
    """Multipliers near z that are in the dual cones and have A'z = 0."""
    scaling, cones = Scaling.of(form), form.cones
    conic_rows = sparse.eye_array(z.size, format="csr")[cones.zero :]
    rows = sparse.vstack([scaling.form.transposed, -conic_rows])
    dual_cones = replace(cones, zero=form.q.size)
    return (scaling.rows * ray for ray in _nearest(rows, dual_cones, z / scaling.rows, settings))


def recession_rays(form: ConicForm, x: Floats, settings: Settings) -> Iterator[Floats]:
    """Directions near x that have Px = 0 and -Ax in the cones."""
    scaling, cones = Scaling.of(form), replace(form.cones, zero=x.size + form.cones.zero)
    rows, columns = sparse.vstack([scaling.form.P, scaling.form.A]), scaling.columns
    return (columns * ray for ray in _nearest(rows, cones, x / columns, settings))


def _nearest(rows: Matrix, cones: Cones, rough: Floats, settings: Settings) -> Iterator[Floats]:
    """Minimise |v - rough|^2 / 2, subject to -rows v in the cones."""
    if not rough.any():
        return
    (m, n), rough = rows.shape, rough / np.abs(rough).max()
    identity, zeros = sparse.eye_array(n, format="csc"), np.zeros(m)
    form = ConicForm(identity, -rough, sparse.csc_array(rows), zeros, cones)
    as_it_is = Scaling(form, np.ones(m), np.ones(n), 1.0, 1.0)
    for point in polished(form, PrimalDual(rough, zeros), BUDGET, settings):
        yield from (version.x for version in snapped(as_it_is, point))
