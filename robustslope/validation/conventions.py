"""Convert between a problem and the arguments that make another package solve it."""

from collections.abc import Mapping
from typing import Any

from robustslope.inputs import as_choice
from robustslope.problems.data import Data
from robustslope.problems.problem import Problem
from robustslope.problems.registry import BUILDERS
from robustslope.validation.peers import PEERS
from robustslope.validation.peers.convention import Arguments


def to_peer(problem: Problem, peer: str) -> Arguments:
    """The keyword arguments with which `peer` solves `problem`.

    Args:
        problem: What a builder returned.
        peer: A name such as "sklearn.Lasso" or "hqreg::hqreg".

    Raises:
        ValueError: The peer cannot state this problem. The message says why.
    """
    convention = PEERS[as_choice(peer, "peer", PEERS)]
    if getattr(problem, "name", None) not in convention.builders:
        raise ValueError(
            f"{peer} solves only problems built by {' or '.join(convention.builders)}."
        )
    try:
        if unknown := [name for name in _options(problem) if name not in convention.options]:
            raise ValueError(f"its arguments have no place for {' or '.join(unknown)}.")
        return convention.theirs(problem)
    except ValueError as error:
        raise ValueError(f"{peer} cannot state this problem: {error}") from error


def _options(problem: Problem) -> list[str]:
    """Those that change the problem."""
    multipliers = {k: getattr(problem, k, None) for k in ("sample_weight", "penalty_factor")}
    used = [name for name, value in multipliers.items() if value is not None and (value != 1).any()]
    return used + ["domain"] * (not problem.region.is_reals)


def from_peer(peer: str, X: Any, y: Any, arguments: Mapping[str, Any]) -> Problem:
    """The problem that `peer` solves when it is given these arguments.

    Args:
        peer: As for `to_peer`.
        X: The matrix, as given to the peer.
        y: The response, as given to the peer.
        arguments: Those that define the problem, by the peer's names. The others take the peer's
            defaults, so there is usually an intercept.
    """
    convention = PEERS[as_choice(peer, "peer", PEERS)]
    known = (*convention.required, *convention.defaults)
    for name in arguments:
        as_choice(name, f"argument of {peer}", known)
    if missing := [name for name in convention.required if name not in arguments]:
        raise ValueError(f"arguments lacks {' and '.join(missing)}, which {peer} needs.")
    data = Data.of(X, y)
    try:
        ours = convention.ours({**convention.defaults, **arguments}, data)
    except ValueError as error:
        raise ValueError(f"No builder states what {peer} solves here: {error}") from error
    return BUILDERS[convention.builders[0]].build(X, y, **ours)
