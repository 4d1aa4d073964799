"""Replications do not depend on the workers, and resume without loss or mixing."""

import importlib
import os
import subprocess
import sys
import threading
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import robustslope as rs
from robustslope import simulate, studies
from robustslope.studies import fingerprint

SETTINGS = [{"n": 20}, {"n": 30}]


@pytest.fixture
def trial():
    """Defined in a function, so that it travels to workers by value, as a script's does."""

    def trial(rng, n):
        data = simulate.regression(n, 10, 2, seed=rng)
        return {
            "error": data.error(rs.solve(rs.sqrt_slope(data.X, data.y)).coef),
            "pid": os.getpid(),
        }

    return trial


def run(trial, settings=SETTINGS, **options):
    return studies.run(trial, settings, **{"replications": 4, "progress": False, **options})


def assert_same_from_other_processes(ours, theirs):
    assert os.getpid() not in set(theirs["pid"])
    assert_frame_equal(ours.drop(columns="pid"), theirs.drop(columns="pid"), check_exact=True)


def test_processes_give_the_same_result(trial):
    assert_same_from_other_processes(run(trial), run(trial, jobs=2))


def test_a_dask_cluster_gives_the_same_result_and_fills_the_cache(trial, tmp_path):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, local_directory=tmp_path / "dask", **local) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        clustered = run(trial, cache=tmp_path / "cache")
    assert_same_from_other_processes(run(trial), clustered)
    assert_frame_equal(run(trial, cache=tmp_path / "cache"), clustered)


def test_more_replications_or_settings_leave_the_others_alone(trial):
    few, many = run(trial, SETTINGS[1:], replications=2), run(trial)
    assert list(few["error"]) == list(many.query("n == 30 and replication < 2")["error"])
    assert many["error"].is_unique
    assert not set(run(trial, seed=1)["error"]) & set(many["error"])


class Counted:
    """A trial that counts its calls, and can be interrupted."""

    calls, stop_at = 0, None

    def __call__(self, rng, n, shift=0):
        if Counted.calls == Counted.stop_at:
            raise KeyboardInterrupt
        Counted.calls += 1
        return {"value": n + shift + rng.random()}


@pytest.fixture
def counted(monkeypatch):
    monkeypatch.setattr(Counted, "calls", 0)
    return Counted()


def test_an_interrupted_run_resumes(counted, tmp_path, monkeypatch):
    monkeypatch.setattr(Counted, "stop_at", 5)
    with pytest.raises(KeyboardInterrupt):
        run(counted, cache=tmp_path)
    monkeypatch.setattr(Counted, "stop_at", None)
    resumed = run(counted, cache=tmp_path)
    assert Counted.calls == 8
    assert_frame_equal(resumed, run(counted))


def test_the_cache_tells_seeds_settings_and_bound_arguments_apart(counted, tmp_path):
    def returning(value):
        return lambda rng, n: {"value": value}

    variations = [
        (counted, {}),
        (counted, {"seed": 1}),
        (counted, {"settings": [{"n": 21}]}),
        (partial(counted, shift=1), {}),
        (partial(counted, shift=2), {}),
        (returning(1), {}),
        (returning(2), {}),
    ]
    for trial, options in variations:
        assert_frame_equal(run(trial, cache=tmp_path, **options), run(trial, **options))


def test_a_change_to_the_package_empties_the_cache(counted, tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    for code, calls in (("A = 1", 8), ("A = 1", 8), ("A = 2", 16)):
        (tmp_path / "deep" / "module.py").write_text(code)
        monkeypatch.setattr(fingerprint, "PACKAGE", fingerprint.package_digest(tmp_path))
        run(counted, cache=tmp_path / "cache")
        assert Counted.calls == calls


def test_a_change_to_the_trials_module_does_too(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 22):
        code = f"VALUE = {value}\ndef trial(rng, n):\n    return {{'value': VALUE}}\n"
        (tmp_path / "own_trial.py").write_text(code)
        importlib.invalidate_caches()
        trial = importlib.import_module("own_trial").trial
        assert set(run(trial, cache=tmp_path / "cache")["value"]) == {value}
        del sys.modules["own_trial"]


EDITED = {
    "constant": "VALUES = [{}]\ndef trial(rng, n):\n    return dict(value=VALUES[0])",
    "helper": "import functools\n@functools.cache\ndef f(): return {}\nALL = [f]\n"
    "def trial(rng, n):\n    return [dict(value=ALL[0]()) for _ in range(1)]",
    "class": "class T:\n    value = {}\n    def __call__(self, rng, n):\n"
    "        return dict(value=self.value)\ntrial = T()",
}


@pytest.mark.parametrize(("kind", "jobs"), [*((kind, 1) for kind in EDITED), ("constant", 2)])
def test_an_edit_that_is_not_reloaded_does_not_spoil_the_cache(kind, jobs, tmp_path, monkeypatch):
    def values():
        return set(run(module.trial, cache=tmp_path / "cache", jobs=jobs)["value"])

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text(EDITED[kind].format(1))
    module = importlib.import_module("edited")
    try:
        (tmp_path / "edited.py").write_text(EDITED[kind].format(22))
        assert values() == {1}
        importlib.reload(module)
        assert values() == {22}
    finally:
        del sys.modules["edited"]


def test_a_notebook_cell_is_the_same_after_a_restart():
    def digest(file, value):
        cell = {"__name__": "__main__", "LOCK": threading.Lock()}
        code = f"class C: size = {value}\ndef trial(rng): return LOCK and trial and C.size"
        exec(compile(code, file, "exec"), cell)
        return fingerprint.LoadedTrial(cell["trial"]).digest()

    assert digest("kernel_1/1.py", 1) == digest("kernel_2/1.py", 1) != digest("kernel_2/1.py", 2)


def test_a_script_resumes_in_a_new_process(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from robustslope import studies\n"
        "def trial(rng):\n"
        "    print('computed')\n"
        "    return {'value': rng.random()}\n"
        "studies.run(trial, replications=3, cache='cache')\n"
    )
    call = partial(subprocess.check_output, [sys.executable, script], cwd=tmp_path, text=True)
    assert [call().count("computed") for _ in range(2)] == [3, 0]


def test_a_damaged_entry_is_computed_again(counted, tmp_path):
    first = run(counted, cache=tmp_path)
    next(tmp_path.rglob("output.pkl")).write_bytes(b"")
    for _ in range(2):
        assert_frame_equal(run(counted, cache=tmp_path), first)
    assert Counted.calls == 9


def test_a_worker_with_other_code_is_refused(trial, monkeypatch):
    monkeypatch.setattr(fingerprint, "PACKAGE", "another version")
    with pytest.raises(RuntimeError, match="another version of robustslope"):
        run(trial, jobs=2)


def test_a_failure_names_its_replication(trial):
    with pytest.raises(ValueError, match=r"replication 0 of \{'n': 0\} with seed 7"):
        run(trial, [{"n": 0}], seed=7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replications": 1}, "replications is 1"),
        ({"replications": 2.5}, "whole number"),
        ({"seed": -1}, "seed is -1"),
        ({"jobs": 0}, "jobs"),
        ({"settings": {"n": 20}}, "settings"),
        ({"trial": lambda rng, n: 1.0}, "return a dict"),
    ],
)
def test_bad_options_are_named(trial, options, message):
    with pytest.raises(ValueError, match=message):
        run(**{"trial": trial, **options})


def test_standard_errors_match_the_spread_of_their_estimates():
    rng, x = np.random.default_rng(0), np.array([1, 2, 4])
    values = rng.exponential(size=(150, 60, 3)) / x**2
    draws = pd.DataFrame(
        [(*index[:2], x[index[2]], value) for index, value in np.ndenumerate(values)],
        columns=["study", "replication", "x", "value"],
    )
    first = draws.query("x == 1")
    estimates = [
        (1, studies.means(first, ["study"], "value")[["mean", "se"]].to_numpy()),
        (np.log(4), studies.quantiles(first, ["study"], "value", 0.75).to_numpy()[:, 1:]),
        (
            -2,
            np.array([studies.fitted_exponent(d, "x", "value") for _, d in draws.groupby("study")]),
        ),
    ]
    for truth, table in estimates:
        assert table[:, 0].mean() == pytest.approx(truth, rel=0.05)
        assert table[:, 1].mean() == pytest.approx(table[:, 0].std(), rel=0.2)
