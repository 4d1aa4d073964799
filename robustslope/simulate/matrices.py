"""The slides' model: the response comes from X, but only Z = X + error is seen."""

from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, Mask, frozen
from robustslope.display import Summarised, Summary
from robustslope.errors import require_memory
from robustslope.inputs import as_count, as_number
from robustslope.simulate.draws import Seed, generator
from robustslope.simulate.samples import Sample, require_sample


@dataclass(frozen=True, eq=False, repr=False)
class Uncertain(Summarised):
    """A sample whose design is seen with error.

    Attributes:
        truth: The sample, with the true design.
        Z: The observed design.
        observed: From `missing`, which entries were seen.
        measurements: From `repeated`, the repeats x n x p array of which Z is the mean.
    """

    truth: Sample
    Z: Floats
    observed: Mask | None = None
    measurements: Floats | None = None

    @property
    def y(self) -> Floats:
        """The response."""
        return self.truth.y

    @property
    def delta(self) -> float:
        """The smallest delta of the slides' assumption (2): max |Z - X|."""
        return float(np.abs(self.Z - self.truth.X).max())

    @property
    def eps(self) -> float:
        """The smallest eps of the slides' assumption (1): |Z'(y - X coef) / n|_inf."""
        errors = self.truth.noise + self.truth.shift
        return float(np.abs(self.Z.T @ errors).max() / errors.size)

    def summary(self) -> Summary:
        truth = self.truth.summary()
        facts = [*truth.facts, ("delta", f"{self.delta:.6g}"), ("eps", f"{self.eps:.6g}")]
        return Summary("simulated sample with an uncertain design", facts, truth.table)


def censored(sample: Sample, level: float = 0.9) -> Uncertain:
    """Z is X clipped to [-level, level]."""
    require_sample(sample)
    level = as_number(level, "level", infinite=True)
    return Uncertain(sample, frozen(np.clip(sample.X, -level, level)))


def missing(sample: Sample, share: float = 0.1, *, seed: Seed) -> Uncertain:
    """Z is X with each entry set to zero with probability `share`, the slides' pi."""
    require_sample(sample)
    if (share := as_number(share, "share")) >= 1:
        raise ValueError(f"share is {share:g}; pass a probability below 1.")
    observed = generator(seed).random(sample.X.shape) >= share
    return Uncertain(sample, frozen(np.where(observed, sample.X, 0.0)), observed=observed)


def repeated(sample: Sample, repeats: int = 5, *, error: float = 0.2, seed: Seed) -> Uncertain:
    """Z is the mean of measurements of X, each with normal errors of standard deviation `error`."""
    require_sample(sample)
    repeats, error = as_count(repeats, "repeats"), as_number(error, "error")
    require_memory(f"{repeats:,} measurements", 8.0 * repeats * sample.X.size, "Pass fewer.")
    measurements = generator(seed).normal(sample.X, error, (repeats, *sample.X.shape))
    return Uncertain(sample, frozen(measurements.mean(axis=0)), measurements=frozen(measurements))
