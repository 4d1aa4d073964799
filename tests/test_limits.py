import _thread
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from penalised_cases import BUILDERS, build, recomputed_gap, regression

import robustslope as rs
from robustslope.errors import TooLargeError
from robustslope.solving.penalised import working_set


def test_a_time_out_hands_back_a_point_with_its_true_gap():
    problem = build("robust_sqrt_slope", *regression(60, 200))
    with pytest.raises(rs.TimeLimitError, match="time limit") as raised:
        rs.solve(problem, time_limit=0)
    best = raised.value.best
    assert not best.certified
    assert "NOT certified" in str(best)
    assert raised.value.gap == pytest.approx(recomputed_gap(best))
    assert best.objective * (1 - best.gap) <= rs.solve(problem).objective < best.objective


def test_a_wrong_polish_is_never_returned(monkeypatch):
    right = working_set.WorkingSet.unstacked
    monkeypatch.setattr(
        working_set.WorkingSet, "unstacked", lambda self, p: right(self, p._replace(x=1.01 * p.x))
    )
    with pytest.raises(rs.NotCertifiedError) as raised:
        rs.solve(build("lasso", *regression(20, 5)), method="fast")
    assert raised.value.gap > 1e-6


def test_a_whole_program_too_large_for_memory_is_refused():
    problem = rs.sqrt_slope(np.ones((2, 300_000)), [1, 2])
    with pytest.raises(TooLargeError, match=r"GB.*MEMORY_LIMIT"):
        rs.solve(problem, whole=True)


@pytest.fixture
def hears_ctrl_c():
    """A background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_a_solve_and_the_next_one_works(hears_ctrl_c):
    problem = build("robust_sqrt_slope", *regression(60, 200))
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        for _ in range(10_000):
            rs.solve(problem)
    assert rs.solve(problem).gap <= 1e-12


def test_threads_do_not_disturb_each_other():
    problems = [build(name, *regression(30, 80, seed)) for name in BUILDERS for seed in range(4)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(rs.solve, problems))
    for problem, solution in zip(problems, together, strict=True):
        assert_allclose(solution.coef, rs.solve(problem).coef, rtol=1e-12, atol=0)
