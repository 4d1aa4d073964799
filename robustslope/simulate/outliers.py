"""Adversaries, which change the response of a few rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from robustslope.arrays import Floats, frozen
from robustslope.inputs import as_choice, as_number, as_vector
from robustslope.simulate.draws import Seed, as_part, generator, signs
from robustslope.simulate.samples import Sample, require_sample

ADVERSARIES = ("oblivious", "leverage", "imitate", "flip")


def contaminate(
    sample: Sample,
    o: int,
    adversary: str | Callable[[Sample, int, np.random.Generator], Any] = "oblivious",
    *,
    size: float = 100.0,
    seed: Seed,
) -> Sample:
    """The sample with o outliers in place of any that it had.

    All but the first adversary see the data. They pick a unit vector d on the true support and
    push the estimate along it.

    - "oblivious": random rows, shifted by `size` with random signs.
    - "leverage": the rows with the largest |X_i'd|, shifted by `size` sign(X_i'd).
    - "imitate": the same rows follow the wrong coefficients coef + `size` d.
    - "flip": the noise changes sign in the rows where it most opposes X_i'd. No residual grows,
      so no row looks wrong, and `size` plays no part.

    Args:
        sample: What `regression` returned.
        o: The number of outliers.
        adversary: One of the above, or a function of the clean sample, o and a generator that
            returns the n shifts.
        size: In the units of y.
        seed: An integer or a NumPy generator.
    """
    require_sample(sample)
    n = sample.noise.size
    o, size, rng = as_part(o, "o", n, "n"), as_number(size, "size"), generator(seed)
    if callable(adversary):
        clean = replace(sample, shift=frozen(np.zeros(n)))
        shift = as_vector(adversary(clean, o, rng), "The adversary's result", n, "row")
        if (count := np.count_nonzero(shift)) > o:
            raise ValueError(f"The adversary shifted {count} rows; shift at most o = {o}.")
        return replace(sample, shift=shift)
    if as_choice(adversary, "adversary", ADVERSARIES) == "oblivious":
        return _shifted(sample, o, size * signs(rng, n), priority=rng.random(n))
    direction = _direction(sample, rng)
    if adversary == "imitate":
        return imitate(sample, o, sample.coef + size * direction)
    pull = sample.X @ direction
    if adversary == "leverage":
        return _shifted(sample, o, np.copysign(size, pull), priority=np.abs(pull))
    return _shifted(sample, o, -2 * sample.noise, priority=-pull * sample.noise)


def imitate(sample: Sample, o: int, decoy: Any) -> Sample:
    """The sample with y_i = X_i'decoy + noise_i in the o rows where that changes y most."""
    require_sample(sample)
    n, p = sample.X.shape
    shifts = sample.X @ (as_vector(decoy, "decoy", p, "column of X") - sample.coef)
    return _shifted(sample, as_part(o, "o", n, "n"), shifts, priority=np.abs(shifts))


def _direction(sample: Sample, rng: np.random.Generator) -> Floats:
    """A random unit vector on the support, where a sparse estimator resists least."""
    columns = sample.support if sample.support.size else np.zeros(1, dtype=np.intp)
    direction = np.zeros(sample.coef.size)
    direction[columns] = signs(rng, columns.size) / np.sqrt(columns.size)
    return direction


def _shifted(sample: Sample, o: int, shifts: Floats, priority: Floats) -> Sample:
    rows = np.argsort(-priority, kind="stable")[:o]
    shift = np.zeros(shifts.size)
    shift[rows] = shifts[rows]
    return replace(sample, shift=frozen(shift))
