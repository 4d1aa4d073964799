"""How accurate are scikit-learn, skglm and sortedl1 on the catalogue, at their defaults?

Each peer gets only the arguments that state the problem. Run: python benchmarks/peer_accuracy.py
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import skglm
from scipy import sparse
from skglm.experimental import SqrtLasso
from sklearn.linear_model import Lasso
from sortedl1 import Slope

import robustslope as rs
from robustslope.validation import Case, Verdict, catalogue, to_peer
from robustslope.validation.peers import PEERS


def skglm_huber(delta: float, alpha: float, fit_intercept: bool) -> Any:
    solver = skglm.solvers.AndersonCD(fit_intercept=fit_intercept)
    loss, penalty = skglm.datafits.Huber(delta), skglm.penalties.L1(alpha)
    return skglm.GeneralizedLinearEstimator(loss, penalty, solver)


ESTIMATORS: dict[str, Callable[..., Any]] = {
    "sklearn.Lasso": Lasso,
    "skglm.Lasso": skglm.Lasso,
    "skglm.SqrtLasso": SqrtLasso,
    "skglm.Huber": skglm_huber,
    "sortedl1.Slope": Slope,
}


class Result(NamedTuple):
    """`verdict` is None if the peer raised an error. `remark` names the error or any warning."""

    case: Case
    verdict: Verdict | None
    remark: str


def results(peer: str) -> Iterator[Result]:
    for case in catalogue(PEERS[peer].builders[0]):
        problem = case.problem
        try:
            arguments = to_peer(problem, peer)
        except ValueError:
            continue  # the peer cannot state this problem
        X = sparse.csc_matrix(problem.X) if sparse.issparse(problem.X) else problem.X.copy()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                model = ESTIMATORS[peer](**arguments).fit(X, problem.y.copy())
            except Exception as error:
                yield Result(case, None, f"raised {type(error).__name__}")
                continue
        verdict = rs.check(case, model.coef_, intercept=model.intercept_, explain=False)
        yield Result(case, verdict, ", ".join(sorted({w.category.__name__ for w in caught})))


def case_row(result: Result) -> str:
    verdict = result.verdict
    if verdict is None:
        return f"| {result.case} | | | | | {result.remark} |"
    distance = "" if verdict.distance is None else f"{verdict.distance:.0e}"
    cells = ["pass" if verdict.ok else "FAIL", f"{verdict.suboptimality:.0e}", distance]
    return f"| {result.case} | {' | '.join(cells)} | {verdict.drift:.0e} | {result.remark} |"


def peer_row(peer: str, found: list[Result]) -> str:
    verdicts = [each.verdict for each in found if each.verdict is not None]
    errors = [each.suboptimality for each in verdicts]
    far = [
        each.case.kind
        for each in found
        if each.verdict is None or each.verdict.suboptimality > 1e-3
    ]
    passed = f"{sum(map(bool, verdicts))} of {len(found)}"
    return f"| {peer} | {passed} | {np.median(errors):.0e} | {', '.join(far) or 'none'} |"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "skglm", "sortedl1")))
    rows = []
    for peer in ESTIMATORS:
        found = list(results(peer))
        print(f"\n| {peer} | verdict | suboptimality | distance | drift | remark |\n{'|---' * 6}|")
        print("\n".join(map(case_row, found)), flush=True)
        rows.append(peer_row(peer, found))
    print("\n| peer | passes | median suboptimality | over 1e-3, or an error |\n|---|---|---|---|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
