"""Write a linear or quadratic program as an MPS file, through HiGHS."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import highspy
import numpy as np
from scipy import sparse

from robustslope.arrays import ROUNDING
from robustslope.formulation.blocks import Block, distinct
from robustslope.problems.conic_form import ConicForm
from robustslope.solving.highs import new_highs

SMALLEST = 1e-12  # HiGHS drops matrix entries up to this size, under any options
NO_LIMITS = dict.fromkeys(("infinite_cost", "infinite_bound", "large_matrix_value"), np.inf)


def write_mps(
    form: ConicForm,
    maximise: bool,
    columns: dict[str, slice],
    blocks: Sequence[Block],
    path: str | os.PathLike[str],
) -> None:
    """Write a draft beside the file, and then rename it."""
    target = Path(path).resolve()
    if target.suffix.lower() != ".mps":
        raise ValueError(f"The name of an MPS file must end in .mps, and {target.name!r} does not.")
    if curved := [block for block in blocks if block.rows.start >= form.cones.linear]:
        raise ValueError(
            f"MPS holds only linear and quadratic programs, and {curved[0].name!r} needs a "
            f"{curved[0].cone} cone."
        )
    _require_no_loss(form, blocks)
    model, sign = highspy.HighsModel(), -1 if maximise else 1
    lp, A, (m, n) = model.lp_, form.A, form.A.shape
    lp.num_row_, lp.num_col_ = m, n
    lp.sense_ = highspy.ObjSense.kMaximize if maximise else highspy.ObjSense.kMinimize
    lp.col_cost_, lp.offset_ = sign * form.q, sign * form.offset
    lp.col_lower_, lp.col_upper_ = np.full(n, -np.inf), np.full(n, np.inf)
    lp.row_lower_, lp.row_upper_ = np.where(np.arange(m) < form.cones.zero, form.b, -np.inf), form.b
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = A.indptr, A.indices, A.data
    lp.col_names_ = _entry_names(columns, columns.values())
    lp.row_names_ = _entry_names((each.name for each in blocks), (each.rows for each in blocks))
    if form.P.nnz:
        P, hessian = sign * sparse.tril(form.P, format="csc"), model.hessian_
        hessian.dim_, hessian.start_, hessian.index_, hessian.value_ = (
            n,
            P.indptr,
            P.indices,
            P.data,
        )
    highs = new_highs(small_matrix_value=SMALLEST, **NO_LIMITS)
    if highs.passModel(model) == highspy.HighsStatus.kError:
        raise ValueError("HiGHS does not accept this program's data; change its units.")
    try:
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "draft.mps")
            if highs.writeModel(str(draft)) == highspy.HighsStatus.kError:
                raise OSError(None, "HiGHS could not write the file")
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _require_no_loss(form: ConicForm, blocks: Sequence[Block]) -> None:
    """HiGHS may drop only what is rounding error beside the rest of its column in its block."""
    by_row = sparse.csr_array(form.A)
    for name, part in [("the objective", form.P), *((b.name, by_row[b.rows]) for b in blocks)]:
        sizes = abs(part).tocoo()
        if (tiny := sizes.data <= SMALLEST).any():
            largest = sizes.max(axis=0).toarray().ravel()[sizes.col]
            if (lost := sizes.data[tiny & (sizes.data > ROUNDING * largest)]).size:
                raise ValueError(
                    f"{name!r} has an entry of {lost.max():.1e}, and HiGHS drops those up to "
                    f"{SMALLEST:g}; change the units."
                )


def _entry_names(names: Iterable[str], spans: Iterable[slice]) -> list[str]:
    """Such as coef[3], in the characters that every reader takes."""
    words = (" ".join(re.findall(r"[A-Za-z0-9]+", name))[:40].strip() or "x" for name in names)
    return [
        f"{word.replace(' ', '_')}[{i}]"
        for word, span in zip(distinct(words), spans, strict=True)
        for i in range(span.stop - span.start)
    ]
