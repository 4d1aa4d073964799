"""Hand the matrices of a cone program to a solver. Knows solvers and no statistics."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

import clarabel
import highspy
import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from robustslope.arrays import Floats, Matrix
from robustslope.inputs import as_choice
from robustslope.problems.cones import OtherCone
from robustslope.problems.conic_form import ConicForm
from robustslope.solving.highs import new_highs, run_highs
from robustslope.solving.settings import Settings

Status = Literal["solved", "infeasible", "unbounded", "failed"]

ROUTES = {
    "linear": ("CLARABEL", "HIGHS", "ECOS"),
    "quadratic": ("CLARABEL", "ECOS", "HIGHS"),
    "second-order": ("CLARABEL", "ECOS"),
    "general": ("CLARABEL",),
}
ECOS_STATUS: dict[int, Status] = {1: "infeasible", 2: "unbounded"}  # ten more if inaccurate
ECOS_INTERRUPTED, ECOS_ITERATIONS = -4, 100
_ecos_lock = threading.Lock()  # ECOS swaps the process's signal handler while it runs


class Claim(NamedTuple):
    """What a solver says. If infeasible, z is its ray; if unbounded, x is."""

    status: Status
    x: Floats
    z: Floats


@cache
def installed_solvers() -> tuple[str, ...]:
    """The solvers that `solve` can use here."""
    return tuple(name for name in _SOLVERS if name != "ECOS" or find_spec("ecos"))


def solver_name(solver: Any) -> str | None:
    """A user's choice of solver, checked."""
    if solver is None:
        return None
    name = as_choice(solver.upper() if isinstance(solver, str) else solver, "solver", _SOLVERS)
    if name not in installed_solvers():
        raise ValueError(f"The solver {name} is not installed; choose from {installed_solvers()}.")
    return name


def route(form: ConicForm, solver: str | None = None) -> list[str]:
    """The solvers to try, the named one first."""
    cones = form.cones
    flat = "quadratic" if form.P.nnz else "linear"
    kind = "general" if cones.others else "second-order" if cones.heads.size else flat
    if solver is not None and solver not in ROUTES[kind]:
        raise ValueError(
            f"The solver {solver} cannot solve a {kind} cone program; choose from {ROUTES[kind]}."
        )
    names = [name for name in ROUTES[kind] if name in installed_solvers()]
    return sorted(names, key=lambda name: name != solver)


def dispatch(form: ConicForm, solver: str, accuracy: float, settings: Settings) -> Claim:
    """Run one solver on a form without norms, until the deadline at most."""
    assert not form.norms
    failure = Claim("failed", np.zeros(form.q.size), np.zeros(form.b.size))
    claim = None if settings.expired else _SOLVERS[solver](form, accuracy, settings)
    return claim if claim and np.isfinite(claim.x).all() and np.isfinite(claim.z).all() else failure


def _clarabel(
    form: ConicForm, accuracy: float, settings: Settings, regulariser: float = 1e-8
) -> Claim | None:
    options, cones = clarabel.DefaultSettings(), form.cones
    options.verbose, options.max_threads = False, 1  # a thread pool would hang forked children
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = accuracy
    options.tol_infeas_rel = min(accuracy, options.tol_infeas_rel)
    options.iterative_refinement_enable = accuracy < 1e-7
    options.static_regularization_constant = regulariser
    options.presolve_enable = options.chordal_decomposition_enable = False
    kinds = [clarabel.ZeroConeT(cones.zero), clarabel.NonnegativeConeT(cones.nonneg)]
    kinds += map(clarabel.SecondOrderConeT, cones.second_order.tolist())
    kinds += map(_clarabel_cone, cones.others)
    upper = sparse.triu(form.P, format="csc") if form.P.nnz else form.P
    solver = clarabel.DefaultSolver(upper, form.q, form.A, form.b, kinds, options)
    with _deferred_interrupt() as interrupted:
        solver.set_termination_callback(lambda _: interrupted() or settings.expired)
        found = solver.solve()
    name = str(found.status)
    status: Status = "solved"  # a point at which the solver stalled is still worth polishing
    if name.endswith("Infeasible"):
        status = "infeasible" if "Primal" in name else "unbounded"
    if status == "solved" and not max(found.r_prim, found.r_dual) < 1e-2:
        # Its factorisation can break down at once on dependent equalities.
        tries_again = name == "NumericalError" and regulariser < 1e-5
        return _clarabel(form, accuracy, settings, 100 * regulariser) if tries_again else None
    return Claim(status, np.array(found.x), np.array(found.z))


def _clarabel_cone(cone: OtherCone) -> Any:
    if cone.kind == "semidefinite":
        return clarabel.PSDTriangleConeT(cone.side)
    if cone.kind == "exponential":
        return clarabel.ExponentialConeT()
    if cone.size == 3:
        return clarabel.PowerConeT(cone.exponents[0])
    return clarabel.GenPowerConeT(list(cone.exponents), 1)


@contextmanager
def _deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Note Ctrl-C and pass it on afterwards, since Clarabel drops what a callback raises."""
    heard: list[int] = []
    handler = signal.getsignal(signal.SIGINT)
    listens = callable(handler) and threading.current_thread() is threading.main_thread()
    if listens:
        signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    try:
        yield lambda: bool(heard)
    finally:
        if listens:
            signal.signal(signal.SIGINT, handler)
        if heard:
            signal.raise_signal(signal.SIGINT)


def _ecos(form: ConicForm, accuracy: float, settings: Settings) -> Claim | None:
    import ecos

    (m, n), zero = form.A.shape, form.cones.zero
    q, A, b, cones = form.q, form.A, form.b, form.cones.second_order.tolist()
    if form.P.nnz:  # x'Px / 2 <= t, as |(t - 1/2, root x)| <= t + 1/2
        root = _root(form.P)
        t = sparse.csc_array(np.ones((2, 1)))
        q, A = np.append(q, 1), sparse.block_array([[A, None], [None, -t], [-root, None]])
        b, cones = np.r_[b, 0.5, -0.5, np.zeros(root.shape[0])], [*cones, root.shape[0] + 2]
    A = sparse.csc_matrix(A)
    if b.size == zero:
        return None
    equalities = (A[:zero], b[:zero]) if zero else ()

    def run(iterations: int) -> Any:
        dims = {"l": form.cones.nonneg, "q": cones, "e": 0}
        options = dict.fromkeys(("abstol", "reltol", "feastol"), accuracy)
        with _ecos_lock:
            found = ecos.solve(
                *(q, A[zero:], b[zero:], dims, *equalities),
                **{"verbose": False, "max_iters": iterations, **options},
            )
        if found["info"]["exitFlag"] == ECOS_INTERRUPTED:
            signal.raise_signal(signal.SIGINT)
        return found

    iterations = ECOS_ITERATIONS
    if settings.deadline < np.inf:  # ECOS has no clock, so one iteration is timed
        start = time.monotonic()
        run(1)
        iterations = min(iterations, int(2 * settings.seconds_left / (time.monotonic() - start)))
    if iterations < 1:
        return None
    found = run(iterations)
    flag = found["info"]["exitFlag"]
    status = ECOS_STATUS.get(max(flag, 0) % 10, "solved")
    return Claim(status, found["x"][:n], np.concatenate([found["y"], found["z"]])[:m])


def _root(P: Matrix) -> Matrix:
    """A matrix R with R'R = P."""
    used = np.flatnonzero(P.diagonal())
    select = sparse.eye_array(P.shape[0], format="csr")[used]
    if P.nnz == used.size:
        return sparse.diags_array(np.sqrt(P.diagonal()[used])) @ select
    factor, pivots, rank, _ = lapack.dpstrf(P[used][:, used].toarray())
    return sparse.csr_array(np.triu(factor[:rank])) @ select[pivots - 1]


def _highs(form: ConicForm, accuracy: float, settings: Settings) -> Claim | None:
    (m, n), A, statuses = form.A.shape, form.A, highspy.HighsModelStatus
    highs = new_highs(presolve="off", small_matrix_value=1e-12, qp_iteration_limit=20 * (m + n))
    lower = np.where(np.arange(m) < form.cones.zero, form.b, -np.inf)
    highs.passModel(
        *(n, m, A.nnz, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0),
        *(form.q, np.full(n, -np.inf), np.full(n, np.inf), lower, form.b),
        *(A.indptr[:-1], A.indices, A.data, np.zeros(n, dtype=np.int32)),
    )
    if form.P.nnz:
        P = sparse.tril(form.P, format="csc")
        highs.passHessian(n, P.nnz, highspy.HessianFormat.kTriangular, P.indptr, P.indices, P.data)
    status = run_highs(highs, settings.seconds_left)
    if status == statuses.kOptimal:
        found = highs.getSolution()
        return Claim("solved", np.array(found.col_value), -np.array(found.row_dual))
    if status == statuses.kInfeasible and highs.getDualRayExist()[1]:
        return Claim("infeasible", np.zeros(n), -np.array(highs.getDualRay()[2]))
    if status == statuses.kUnbounded and highs.getPrimalRayExist()[1]:
        return Claim("unbounded", np.array(highs.getPrimalRay()[2]), np.zeros(m))
    return None


_SOLVERS: dict[str, Callable[[ConicForm, float, Settings], Claim | None]] = {
    "CLARABEL": _clarabel,
    "ECOS": _ecos,
    "HIGHS": _highs,
}
