"""A solve leaves the process as it found it. Each case runs in a process of its own."""

import subprocess
import sys

import pytest

from robustslope.solving.dispatcher import installed_solvers

SCRIPT = """
import os, signal, sys, threading, time
import cvxpy as cp, numpy as np, robustslope as rs

rng = np.random.default_rng(0)
long = rs.slope(rng.normal(size=(60, 300)), rng.normal(size=60), np.linspace(0.02, 0.01, 300))
short = rs.slope(*rs.datasets.stackloss(), [3, 2, 1])
handler = signal.default_int_handler
signal.signal(signal.SIGINT, handler)  # a background job starts with it ignored
for solver in sys.argv[1:]:
    try:
        rs.solve(long, solver, whole=True, time_limit=0.1)
        sys.exit(f"{solver} met no time limit")
    except rs.TimeLimitError:
        assert threading.active_count() == 1
    if solver != "HIGHS":  # whose quadratic solver hears only its time limit
        timer = threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT))
        try:
            timer.start()
            rs.solve(long, solver, whole=True)
            sys.exit(f"{solver} swallowed Ctrl-C")
        except KeyboardInterrupt:
            timer.join()
    assert signal.getsignal(signal.SIGINT) is handler
    assert rs.solve(short, solver).solver == solver
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(rs.solve(short, solver).solver != solver)
    assert os.waitpid(child, 0)[1] == 0
x = cp.Variable()
assert cp.Problem(cp.Minimize(x), [x >= 1]).solve(cp.HIGHS, threads=3) == 1
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_time_outs_interrupts_and_forks():
    command = [sys.executable, "-c", SCRIPT, *installed_solvers()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert (run.returncode, run.stderr) == (0, "")
