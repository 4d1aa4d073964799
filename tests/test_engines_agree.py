"""Both engines certify the whole catalogue, and agree wherever the optimum is unique."""

import numpy as np
import pytest

import robustslope as rs
from robustslope.validation import catalogue


def takes_both(case):
    return not getattr(case.problem, "is_conic_only", False)


@pytest.mark.parametrize("case", list(filter(takes_both, catalogue())), ids=str)
def test_the_conic_engine_agrees_with_the_fast_one(case):
    fast = case.solution
    if fast is None:
        with pytest.raises(rs.InfeasibleError):
            rs.solve(case.problem, method="conic")
        return
    conic = rs.solve(case.problem, method="conic")
    assert (fast.method, conic.method) == ("fast", "conic")
    assert max(fast.gap, conic.gap) <= 1e-12
    assert rs.check(fast, conic.coef, intercept=conic.intercept, tol=1e-10, explain=False).ok
    if fast.unique:
        largest = np.abs(fast.coef).max()
        np.testing.assert_allclose(conic.coef, fast.coef, rtol=1e-8, atol=1e-12 * largest)
