"""An inverse problem whose operator is known only roughly."""

import numpy as np

from robustslope.arrays import frozen
from robustslope.errors import require_memory
from robustslope.inputs import as_count, as_number
from robustslope.simulate import draws
from robustslope.simulate.matrices import Uncertain
from robustslope.simulate.samples import Sample


def inverse_problem(
    n: int = 100,
    p: int = 200,
    s: int = 3,
    *,
    blur: float = 1.0,
    delta: float = 0.05,
    sigma: float = 0.05,
    seed: draws.Seed,
) -> Uncertain:
    """Deblurring on a circle: s unit spikes on a grid of p places, seen by n sensors.

    X_ij is proportional to exp(-d_ij^2 / (2 blur^2)), where d_ij is the distance from sensor i to
    place j in sensor spacings, and diag(X'X / n) = 1. Z adds errors uniform on [-delta, delta].

    Args:
        n: The number of sensors.
        p: The number of places.
        s: The number of spikes.
        blur: The width of the kernel in sensor spacings, at least 0.1.
        delta: The bound on the error in each entry of the operator.
        sigma: The standard deviation of the normal noise in the response.
        seed: An integer or a NumPy generator.
    """
    n, p, rng = as_count(n, "n"), as_count(p, "p"), draws.generator(seed)
    blur = as_number(blur, "blur", minimum=0.1)
    delta, sigma = as_number(delta, "delta"), as_number(sigma, "sigma")
    require_memory(f"A {n:,} x {p:,} operator", 32.0 * n * p, "Pass a smaller n or p.")
    apart = np.abs(np.arange(n)[:, None] - np.arange(p) * n / p)
    X = draws.unit_columns(np.exp(-0.5 * (np.minimum(apart, n - apart) / blur) ** 2))
    coef = draws.sparse_coef(p, s, signed=False, seed=rng)
    noise = sigma * draws.noise(n, seed=rng)
    truth = Sample(frozen(X), frozen(coef), frozen(noise), frozen(np.zeros(n)), sigma)
    return Uncertain(truth, frozen(X + rng.uniform(-delta, delta, X.shape)))
