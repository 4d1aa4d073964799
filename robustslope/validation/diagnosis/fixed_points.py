"""Causes that leave a solver at rest on a point that solves no problem of ours.

Proximal gradient, ADMM and primal-dual methods all rest where b = prox(b + t X'u), for their own
step t. So a faulty proximal map is tested by putting it there, at the step that suits it best.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression, minimize_scalar

from robustslope.arrays import Floats, length
from robustslope.kernels import prox_sorted_l1, sorted_l1
from robustslope.problems.penalised import PenalisedProblem
from robustslope.validation.diagnosis.causes import Cause, Evidence
from robustslope.validation.penalised_errors import best_residual

STEPS = np.log(10) * np.linspace(-3.5, 2, 34)  # logarithms, about the largest entry over its weight
MOST_ENTRIES = 5_000  # the faulty maps are loops in Python

Prox = Callable[[Floats, Floats], Floats]


class Block(NamedTuple):
    """Coefficients or shifts, the loss's negative gradient in them, and their weights."""

    x: Floats
    gradient: Floats
    weights: Floats

    def movement(self, prox: Prox, step: float) -> float:
        """How far one proximal step moves the point, per unit of step."""
        return length(prox(self.x + step * self.gradient, step * self.weights) - self.x) / step


@dataclass(frozen=True)
class FaultyProx(Cause):
    """A wrong proximal map of the sorted-l1 norm whose weights are called `on`."""

    fault: str
    sentence: str
    prox: Prox
    on: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.on}: {self.fault}"

    def misfit(self, evidence: Evidence) -> float | None:
        block = _blocks(evidence).get(self.on)
        if block is None or block.weights[0] == block.weights[-1] or evidence.verdict.ok:
            return None
        unit = np.abs(block.x).max() / block.weights[0]

        def share(log_step: float) -> float:
            """The faulty map's movement, as a share of the right one's and of the point."""
            step = unit * np.exp(log_step)
            right = min(block.movement(prox_sorted_l1, step), length(block.x) / step)
            is_clear = right > 1e-6 * block.weights[0]
            return (block.movement(self.prox, step) / right) ** 2 if is_clear else np.inf

        shares = np.array([share(each) for each in STEPS])
        best = int(shares.argmin())
        least = shares[best]
        if 1e-12 < least < 0.9:
            bounds = STEPS[max(best - 1, 0)], STEPS[min(best + 1, STEPS.size - 1)]
            with np.errstate(invalid="ignore"):
                found = minimize_scalar(share, bounds=bounds, options={"xatol": 1e-9})
            least = min(least, found.fun)
        return float(least * min(evidence.verdict.error, 1))

    def finding(self, evidence: Sequence[Evidence]) -> str:
        return f"The answer is where a solver rests if its prox of J_{self.on} {self.sentence}."


class FaultyPooling(Cause):
    """Some mistake in pooling. With its step free, a known one can mimic an unknown one."""

    is_vague = True

    def __init__(self, on: str, known: Sequence[FaultyProx]) -> None:
        self.name, self._on = f"{on}: faulty pooling", on
        self._known = [each for each in known if each.on == on and "pooling" in each.fault]

    @property
    def credit(self) -> float:
        return 0.93

    def misfit(self, evidence: Evidence) -> float | None:
        misfits = (evidence.misfit(each) for each in self._known)
        return min((each for each in misfits if each is not None), default=None)

    def finding(self, evidence: Sequence[Evidence]) -> str:
        return (
            f"The answer is stationary except where the prox of J_{self._on} pools adjacent "
            "violators, so any mistake in that step fits."
        )


class Ridge(Cause):
    """A multiple of |b|^2 in the objective."""

    name, is_vague = "ridge added", True

    def misfit(self, evidence: Evidence) -> float | None:
        block = _blocks(evidence).get("lam")
        if block is None or np.unique(np.abs(block.x[block.x != 0])).size < 2:
            return None
        x, gradient, weights = block
        ridge = max(float(gradient @ x) - sorted_l1(x, weights), 0.0) / float(x @ x)
        step = np.abs(x).max() / np.abs(gradient).max() / 100 if gradient.any() else 1.0
        left = Block(x, gradient - ridge * x, weights).movement(prox_sorted_l1, step)
        share = left / (block.movement(prox_sorted_l1, step) or np.inf) if ridge else 1.0
        return min(share, 1) ** 2 * min(evidence.verdict.error, 1)

    def finding(self, evidence: Sequence[Evidence]) -> str:
        return "The answer is optimal with a ridge term added to the objective."


def _blocks(evidence: Evidence) -> dict[str, Block]:
    """The blocks that the answer gives, by the name of their weights."""

    def compute() -> dict[str, Block]:
        problem = evidence.problem
        if not isinstance(problem, PenalisedProblem) or not problem.region.is_reals:
            return {}
        data, shift = problem.data, evidence.answer.shift
        factor = 1 if problem.penalty_factor is None else problem.penalty_factor
        residual = best_residual(evidence.reference, evidence.answer)
        smoothing, blocks = problem.loss.smoothing(data.length(residual)), {}
        if smoothing == 0 or not np.all(factor):
            return {}
        rows = 1 if data.weights is None else data.weights
        gradient = data.design.correlate(rows * residual / smoothing)
        blocks["lam"] = Block(factor * data.scale * evidence.coef, gradient / factor, problem.lam)
        if shift is not None and problem.shift_weights is not None:
            blocks["mu"] = Block(rows * shift, residual / smoothing, problem.shift_weights)
        return {k: v for k, v in blocks.items() if v.x.any() and v.x.size <= MOST_ENTRIES}

    return evidence.once("blocks", compute)


def _pooled(sizes: Floats) -> Floats:
    return isotonic_regression(sizes, increasing=False).x


def _merged(sizes: Floats, looks_back: bool, counts: bool) -> Floats:
    """Pooling of adjacent violators on a stack, with a step left out."""
    blocks: list[tuple[float, int]] = []
    used = np.flatnonzero(sizes > 0).max(initial=0) + 1  # the rest is clipped, pooled or not
    for mean in sizes[:used].tolist():
        count = 1
        while blocks and blocks[-1][0] < mean and (looks_back or count == 1):
            before, more = blocks.pop()
            mean += (before - mean) * (more / (more + count) if counts else 0.5)
            count += more
        blocks.append((mean, count))
    pooled = np.repeat([mean for mean, _ in blocks], [count for _, count in blocks])
    return np.append(pooled, sizes[used:])


def _prox(
    v: Floats,
    weights: Floats,
    order: Callable[[Floats], np.ndarray] = lambda v: np.argsort(-np.abs(v), kind="stable"),
    pool: Callable[[Floats], Floats] = _pooled,
) -> Floats:
    ranked, x = order(v), np.empty(v.size)
    x[ranked] = np.maximum(pool(np.abs(v[ranked]) - weights), 0)
    return np.sign(v) * x


FAULTS: dict[str, tuple[str, Prox]] = {
    "no pooling": ("never pools adjacent violators", partial(_prox, pool=lambda s: s)),
    "clips before pooling": (
        "clips at zero before it pools, not after",
        partial(_prox, pool=lambda s: _pooled(np.maximum(s, 0))),
    ),
    "pooling does not look back": (
        "pools once, and does not compare the merged block with the one before",
        partial(_prox, pool=partial(_merged, looks_back=False, counts=True)),
    ),
    "pooling ignores sizes": (
        "pools two blocks to the plain mean of their means, whatever their sizes",
        partial(_prox, pool=partial(_merged, looks_back=True, counts=False)),
    ),
    "pooling upwards": (
        "pools towards an increasing sequence, not a decreasing one",
        partial(_prox, pool=lambda s: isotonic_regression(s).x),
    ),
    "weights reversed": (
        "applies the weights in reverse: the largest must go to the largest entry",
        lambda v, weights: _prox(v, weights[::-1]),
    ),
    "weights by column": (
        "applies the weights by column; they must go by the rank of each entry's size",
        lambda v, weights: np.sign(v) * np.maximum(np.abs(v) - weights, 0),
    ),
    "no sorting": (
        "pools the entries without sorting them first",
        partial(_prox, order=lambda v: np.arange(v.size)),
    ),
    "sorts signed values": (
        "sorts the entries by value, not by absolute value",
        partial(_prox, order=lambda v: np.argsort(-v, kind="stable")),
    ),
}

PROXES = [FaultyProx(fault, *rest, on) for on in ("lam", "mu") for fault, rest in FAULTS.items()]
FIXED_POINTS = [*PROXES, FaultyPooling("lam", PROXES), FaultyPooling("mu", PROXES), Ridge()]
