"""Bugs to plant in `honest_solvers.py`, each as an edit of its source and the right diagnosis.

The diagnosis is the name of a cause, a kind of failure, or what the failures have in common.
Several are separated by " | ". All were written, and labelled, by a language model.
"""

from typing import NamedTuple

NOT_CONVERGED = "did not converge | diverged"


class Bug(NamedTuple):
    solver: str
    builder: str
    name: str
    right: str
    old: str
    new: str


def _in(solver, builder, *bugs):
    return [Bug(solver, builder, *bug) for bug in bugs]


# These were at hand while `audit` was written.
KNOWN = [
    *_in(
        "admm",
        "slope",
        ("no 1/n", "lam times 1/n", "lam / rho", "lam / n / rho"),
        ("threshold lacks rho", "lam times a number", "lam / rho", "lam"),
        ("no pooling", "lam: no pooling", "while means and", "while False and"),
        (
            "clips before pooling",
            "lam: clips before pooling",
            "np.abs(v)[order] - weights",
            "np.maximum(np.abs(v)[order] - weights, 0)",
        ),
        (
            "merges once",
            "lam: pooling does not look back",
            "while means and",
            "while count == 1 and means and",
        ),
        (
            "unweighted means",
            "lam: pooling ignores sizes",
            "(more * before + count * mean) / (more + count)",
            "(before + mean) / 2",
        ),
        ("weights reversed", "lam: weights reversed", "- weights", "- weights[::-1]"),
        (
            "sorts signed values",
            "lam: sorts signed values",
            "argsort(-np.abs(v))",
            "argsort(-v)",
        ),
        (
            "weights off by one",
            "lam shifted by one rank",
            "lam / rho",
            "np.append(lam[1:], lam[-1]) / rho",
        ),
        ("one weight for all", "lam all the largest", "lam / rho", "np.full(p, lam[0]) / rho"),
        ("left standardised", "left standardised", "return z / scale", "return z"),
        (
            "sample deviation",
            "lam times sqrt(n/(n-1)) | standardize",
            "** 2 / n)\n        scale",
            "** 2 / (n - 1))\n        scale",
        ),
        (
            "X is not centred",
            "columns not centred",
            "return (X - centre) / scale",
            "return X / scale",
        ),
        (
            "jitter stays in the objective",
            "ridge added",
            "(values + rho)",
            "(values + rho + 0.02)",
        ),
        ("eight iterations", NOT_CONVERGED, "ITERATIONS = 3000", "ITERATIONS = 8"),
        (
            "absolute tolerance",
            "absolute tolerance",
            "TOL * np.abs(b + u).max()",
            "100 * TOL",
        ),
    ),
    *_in(
        "descent",
        "lasso",
        (
            "last column skipped",
            "last column skipped",
            "np.flatnonzero(active).tolist()",
            "np.flatnonzero(active[:-1]).tolist()",
        ),
        (
            "screening is never checked",
            "columns left out",
            "if not violators.any():",
            "if True:",
        ),
        (
            "working set of at most 20",
            "columns left out",
            "if not violators.any():",
            "if not violators.any() or active.sum() >= 20:",
        ),
        (
            "threshold after the division",
            "penalty times mean square",
            "- levels[j], 0.0)",
            "- levels[j] * curvature[j], 0.0)",
        ),
        (
            "one-sided threshold",
            "no negative coefficients",
            "(target if is_positive else abs(target))",
            "target",
        ),
        (
            "hard threshold",
            "no shrinkage",
            "new = (size if target > 0 else -size)",
            "new = (target if size > 0 else 0.0)",
        ),
        (
            "intercept of centred columns",
            "wrong intercept",
            "level - centre @ (b / scale)",
            "level",
        ),
        (
            "factors ignored",
            "penalty_factor ignored",
            "problem.lam[0] * factor",
            "problem.lam[0] * np.ones(p)",
        ),
        (
            "divides by an empty column",
            "a constant or empty column",
            "        scale[scale < 1e-12] = 1\n",
            "",
        ),
        ("loose tolerance", NOT_CONVERGED, "TOL = 1e-10", "TOL = 3e-3"),
        (
            "no sparse input",
            "sparse",
            "problem.X.toarray() if sparse.issparse(problem.X) else problem.X",
            "np.asarray(problem.X)",
        ),
    ),
    *_in(
        "descent",
        "huber_lasso",
        ("knee lacks sqrt(n)", "mu times 1/sqrt(n)", "np.sqrt(n) * problem.mu[0]", "problem.mu[0]"),
        (
            "intercept is the mean",
            "intercept by centring",
            "level += move",
            "level, move = w @ y / n * problem.data.intercept, 0.0",
        ),
        (
            "never clips",
            "no shifts",
            "np.inf if problem.mu is None else",
            "np.inf if True else",
        ),
        (
            "twice the Huber loss",
            "lam times 1/2",
            "problem.lam[0] * factor",
            "problem.lam[0] * factor / 2",
        ),
    ),
    *_in(
        "primal_dual",
        "robust_sqrt_slope",
        (
            "no sqrt(2) in the loss",
            "lam and mu times 1/sqrt(2)",
            "1 / np.sqrt(2 * n)",
            "1 / np.sqrt(n)",
        ),
        (
            "mu off by one",
            "mu shifted by one rank",
            "tau * mu /",
            "tau * np.append(mu[1:], mu[-1]) /",
        ),
        ("mu lacks sqrt(n)", "mu times sqrt(n)", "tau * mu / np.sqrt(n)", "tau * mu"),
        ("returns theta", "shifts as theta", '{"shift": t}', '{"shift": t / np.sqrt(n)}'),
        (
            "penalised intercept",
            "intercept penalised",
            "level += tau * u.mean()",
            "level += tau * u.mean()\n"
            "            level -= np.clip(level, -tau * lam[-1] / n, tau * lam[-1] / n)",
        ),
    ),
    *_in(
        "primal_dual",
        "sqrt_slope",
        (
            "prox of the squared loss",
            "squared loss",
            "u *= min(1, radius / (np.linalg.norm(u) or radius))",
            "u /= 1 + sigma * n",
        ),
        ("steps too long", NOT_CONVERGED, "tau = 0.3 / sigma", "tau = 9 / sigma"),
        ("sixty iterations", NOT_CONVERGED, "ITERATIONS = 3000", "ITERATIONS = 60"),
        ("signs flipped", "signs flipped", "sigma * (y - ahead)", "sigma * (-y - ahead)"),
    ),
]

# These were written after `audit` was finished and committed, by going through the solvers' lines.
UNSEEN = [
    *_in(
        "admm",
        "slope",
        (
            "dual update has the wrong sign",
            NOT_CONVERGED,
            "u += b - z",
            "u -= b - z",
        ),
        (
            "prox returns sorted order",
            "lam: order not restored",
            "x[order[:used]] =",
            "x[:used] =",
        ),
        (
            "stops on the primal residual",
            NOT_CONVERGED,
            "if max(primal, dual) <= TOL *",
            "if primal <= TOL *",
        ),
        (
            "pooling loses the block's size",
            "lam: faulty pooling",
            "mean = (more * before + count * mean) / (more + count)",
            "mean = (before + count * mean) / (1 + count)",
        ),
    ),
    *_in(
        "descent",
        "lasso",
        (
            "scales by the norm",
            "lam times sqrt(n)",
            "** 2 / n)\n        scale",
            "** 2)\n        scale",
        ),
        (
            "final check has no abs",
            "columns left out",
            "            pulls = np.abs(weighted @ np.clip(errors, -knee, knee))\n",
            "            pulls = weighted @ np.clip(errors, -knee, knee)\n",
        ),
    ),
    *_in(
        "descent",
        "huber_lasso",
        (
            "clips one side only",
            "shifts of one sign",
            "np.clip(errors, -knee, knee)",
            "np.minimum(errors, knee)",
        ),
        (
            "weights applied twice",
            "sample_weight squared",
            "else problem.sample_weight\n",
            "else problem.sample_weight**2 / np.mean(problem.sample_weight**2)\n",
        ),
    ),
    *_in(
        "primal_dual",
        "sqrt_slope",
        (
            "dual always put on the sphere",
            NOT_CONVERGED,
            "u *= min(1, radius / (np.linalg.norm(u) or radius))",
            "u *= radius / (np.linalg.norm(u) or radius)",
        ),
        (
            "dual clipped entry by entry",
            "absolute loss",
            "u *= min(1, radius / (np.linalg.norm(u) or radius))",
            "u = np.clip(u, -radius, radius)",
        ),
    ),
]
