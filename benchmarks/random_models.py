"""Random cvxpy models: a loss, penalties and constraints, on data of several awkward kinds."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

REGIMES = (
    *("plain", "duplicate columns", "low rank", "noiseless", "integers", "zero column"),
    *("column scales", "units", "huge outliers", "low level", "high level", "zero weights"),
)
LOSSES = ("root", "squared", "absolute", "quantile", "huber", "largest", "shifts", "fit", "near")
PENALTIES = ("sorted", "l1", "dotsort", "factors", "groups", "fused", "ridge", "budget")
CONSTRAINTS = ("nonnegative", "box", "ball", "sum zero", "simplex", "ordered", "l1 ball", "random")


class Model(NamedTuple):
    """`units` is the size of each coefficient. `build(b, norm)` states the model in b."""

    name: str
    units: np.ndarray
    y_unit: float
    build: object


def random_model(seed):
    rng = np.random.default_rng(seed)
    regime, loss = REGIMES[seed % len(REGIMES)], rng.choice(LOSSES)
    penalties = rng.choice(PENALTIES, rng.integers(1, 3), replace=False)
    constraints = rng.choice(CONSTRAINTS, rng.integers(0, 3), replace=False)
    n, p = rng.integers(3, 60), 2 * rng.integers(1, 45)
    X, y, truth, units, y_unit = _data(rng, regime, n, p)
    level = {"low level": 1e-4, "high level": 10}.get(regime, rng.uniform(0.02, 0.4))
    shape = np.sqrt(1 + np.log(p / np.arange(1, p + 1))) / 2
    if regime == "zero weights":
        shape[p - min(p - 1, n // 2) :] = 0
    lam, factors = level * shape, rng.choice([0.5, 1, 3], p)
    G, intercept = rng.standard_normal((3, p)) * (y_unit / units), rng.random() < 0.4
    size = float(np.abs(truth).max())

    def build(b, norm, outer=1.0):
        """The objective and constraints, with everything in the units of y divided by `outer`."""
        r = (y - X @ b) / outer
        r = r - cp.Variable(name="intercept") * (y_unit / outer) if intercept else r
        b, unit, reach = b / outer, y_unit / outer, size / outer
        stated, shift = [], cp.Variable(n, name="shift")
        mu = np.sqrt(1 + np.log(n / np.arange(1, n + 1))) * 0.6 / n
        cost = {
            "root": lambda: cp.norm(r) / np.sqrt(2 * n),
            "squared": lambda: cp.sum_squares(r) / (2 * n * unit),
            "absolute": lambda: cp.norm1(r) / n,
            "quantile": lambda: cp.sum(0.8 * cp.pos(r) + 0.2 * cp.neg(r)) / n,
            "huber": lambda: cp.sum(cp.huber(r, unit)) / (2 * n * unit),
            "largest": lambda: cp.norm_inf(r),
            "shifts": lambda: cp.norm(r - shift) / np.sqrt(2 * n) + norm(shift, mu),
            "fit": lambda: stated.append(r == 0) or 0,
            "near": lambda: stated.append(cp.norm(r) <= unit * n**0.5) or 0,
        }[loss]()
        for penalty in penalties:
            cost += {
                "sorted": lambda: norm(b, lam),
                "l1": lambda: level * cp.norm1(b),
                "dotsort": lambda: cp.dotsort(cp.abs(b), lam),
                "factors": lambda: norm(cp.multiply(factors, b), lam),
                "groups": lambda: norm(cp.norm(cp.reshape(b, (2, -1), "F"), axis=0), lam[::2]),
                "fused": lambda: norm(cp.diff(b), lam[:-1]),
                "ridge": lambda: level * cp.sum_squares(b) / reach,
                "budget": lambda: stated.append(norm(b, shape) <= 2 * reach) or 0,
            }[penalty]()
        for constraint in constraints:
            stated += {
                "nonnegative": lambda: [b >= 0],
                "box": lambda: [b >= -reach / 4, b <= reach / 2],
                "ball": lambda: [cp.norm(b) <= reach],
                "sum zero": lambda: [cp.sum(b) == 0],
                "simplex": lambda: [b >= 0, cp.sum(b) == reach],
                "ordered": lambda: [cp.diff(b) <= 0],
                "l1 ball": lambda: [cp.norm1(b) <= reach],
                "random": lambda: [G @ b <= -0.1 * unit],
            }[constraint]()
        return cost + 0 * cp.sum(b), stated

    name = f"{regime}, {n} x {p}: {' + '.join([loss, *penalties])}; {', '.join(constraints)}"
    return Model(name, units, y_unit, build)


def _data(rng, regime, n, p):
    X, truth = rng.standard_normal((n, p)), np.zeros(p)
    truth[: min(p, 4)] = [2, -1, 1, 0.5][:p]
    noise, units, y_unit = rng.standard_t(3, n), np.ones(p), 1.0
    if regime == "duplicate columns":
        X[:, 1::2] = X[:, ::2]
    if regime == "low rank":
        X = rng.standard_normal((n, 2)) @ rng.standard_normal((2, p))
    if regime == "integers":
        X, noise = np.round(X / 1.5), np.round(noise / 2)
    if regime == "zero column":
        X[:, 0], X[0] = 0, 0
    if regime == "huge outliers":
        noise[: n // 12 + 1] = 10 ** rng.uniform(4, 12)
    y = X @ truth + (regime != "noiseless") * noise
    if regime == "column scales":
        units = 10 ** rng.uniform(-3, 3, p)
    if regime == "units":
        y_unit = 10 ** rng.uniform(-8, 8)
        units = units * y_unit
    return X * (y_unit / units), y * y_unit, truth * units, units, y_unit
