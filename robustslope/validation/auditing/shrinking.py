"""Make a failing problem small and its numbers round, for as long as it fails in the same way."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask
from robustslope.problems.design import dense
from robustslope.problems.polyhedron import Polyhedron
from robustslope.validation.auditing.runs import Bench, Run
from robustslope.validation.statements import WITHOUT, Arguments, options_in

MOST_TRIES = 200
FEW_ENTRIES = 24  # up to this many are also simplified one by one


def shrunk(bench: Bench, run: Run, still_fails: Callable[[Run], bool], deadline: float) -> Run:
    """The simplest failing run that is found by the deadline."""
    tries = 0

    def accept(changes: Arguments, is_optional: bool = True) -> bool:
        nonlocal run, tries
        tries += 1
        if is_optional and (tries > MOST_TRIES or time.monotonic() > deadline):
            return False
        arguments = {k: v for k, v in (run.arguments | changes).items() if v is not None}
        attempt = bench.run(run.name, arguments)
        if is_simpler := attempt is not None and not attempt.ok and still_fails(attempt):
            run = attempt  # type: ignore[assignment]
        return is_simpler

    def drop(axis: int, keep: Callable[[Arguments, Mask], Arguments]) -> None:
        """Halves, then quarters, and so on down to single rows or columns."""
        width = run.shape[axis] // 2
        while width and tries < MOST_TRIES:
            start = 0
            while start < (size := run.shape[axis]) and width < size - (axis == 0):
                kept = (np.arange(size) < start) | (np.arange(size) >= start + width)
                start += 0 if accept(keep(run.arguments, kept)) else width
            width //= 2

    before = None
    while run is not before:
        before = run
        for option in sorted(options_in(run.arguments)):
            accept(WITHOUT[option] or {"X": dense(run.arguments["X"])})
        drop(1, _with_columns)
        drop(0, _with_rows)
    for name in run.arguments:  # a few tries, so they are made even when time is up
        any(accept({name: value}, is_optional=False) for value in _rounder(run.arguments[name]))
    for name in ("X", "y"):
        for place in range(size if (size := np.size(run.arguments[name])) <= FEW_ENTRIES else 0):
            any(accept({name: value}) for value in _simpler_entry(run.arguments[name], place))
    return run


def _with_columns(arguments: Arguments, kept: Mask) -> Arguments:
    changes = {"X": arguments["X"][:, kept]}
    for name in ("penalty_factor", "compensation", "lam"):
        if np.ndim(values := arguments.get(name, 0)):
            changes[name] = np.asarray(values)[np.arange(kept.sum()) if name == "lam" else kept]
    if isinstance(domain := arguments.get("domain"), Polyhedron):
        G = dense(domain.G)[:, kept]
        changes["domain"] = Polyhedron(G[G.any(axis=1)], domain.h[G.any(axis=1)])
    return changes


def _with_rows(arguments: Arguments, kept: Mask) -> Arguments:
    names = [name for name in ("X", "y", "sample_weight") if name in arguments]
    changes: Arguments = {name: arguments[name][kept] for name in names}
    if (mu := arguments.get("mu")) is not None:  # the knee, sqrt(n) mu, stays where it is
        changes["mu"] = (mu[: kept.sum()] if np.ndim(mu) else mu) / kept.mean() ** 0.5
    return changes


def _rounder(value: object) -> Iterator[object]:
    """The value to one significant digit of its largest entry, then two, then three."""
    if sparse.issparse(value):
        yield from map(sparse.csc_array, _rounder(dense(value)))
    elif isinstance(value, np.ndarray | float) and np.any(value):
        first = -int(np.floor(np.log10(np.abs(value).max())))
        for decimals in range(first, first + 3):
            if np.array_equal(rounded := np.round(value, decimals) + 0.0, value):
                return
            yield rounded


def _simpler_entry(values: Floats, place: int) -> Iterator[Floats]:
    entry = 0 if sparse.issparse(values) else values.flat[place]
    for simpler in dict.fromkeys([0.0, np.sign(entry), float(f"{entry:.0e}")]):
        if simpler == entry:
            return
        changed = values.astype(float)
        changed.flat[place] = simpler
        yield changed
