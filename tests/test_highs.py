"""A solve leaves the process as it found it. Each script runs in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, threading, time
import cvxpy as cp, numpy as np, robustslope as rs

def problem(n, p):
    rng = np.random.default_rng(0)
    return rs.dantzig(rng.standard_normal((n, p)), rng.standard_normal(n), 0.001)

def ours():
    assert rs.solve(problem(20, 40)).solver == "HIGHS"

def theirs(threads):
    x = cp.Variable(2)
    assert cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1]).solve(cp.HIGHS, threads=threads) == 2

def in_child(*calls):
    if (pid := os.fork()) == 0:
        signal.alarm(20)
        for call in calls:
            call()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def run(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr


def test_the_users_own_highs_and_forked_children_work():
    run("""
        from concurrent.futures import ThreadPoolExecutor
        ours()
        try:
            rs.solve(rs.dantzig(np.eye(3), -np.ones(3), 0.01, "nonnegative"))
        except rs.InfeasibleError:
            pass
        in_child(ours, lambda: theirs(2))
        theirs(3)
        ours()
        in_child(ours)
        theirs(3)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: (ours(), theirs(2), ours()), range(6)))
    """)


def test_no_thread_outlives_a_time_limit_or_ctrl_c():
    run("""
        from robustslope.solving.highs import new_highs, run_highs
        try:
            rs.solve(problem(600, 1200), time_limit=0.3)
        except rs.TimeLimitError:
            assert threading.active_count() == 1
        else:
            raise AssertionError("too easy")

        m, k, rng = 900, 1800, np.random.default_rng(0)
        highs = new_highs(presolve="off")
        highs.addVars(k, np.zeros(k), np.full(k, np.inf))
        highs.changeColsCost(k, np.arange(k), np.ones(k))
        entries = np.arange(0, m * k, k), np.tile(np.arange(k), m), rng.standard_normal(m * k)
        highs.addRows(m, rng.standard_normal(m), np.full(m, np.inf), m * k, *entries)
        assert run_highs(highs, 0.01).name == "kTimeLimit"
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            run_highs(highs, np.inf)
        except KeyboardInterrupt:
            assert threading.active_count() == 1
        assert highs.getModelStatus().name == "kInterrupt"
        ours()
    """)
