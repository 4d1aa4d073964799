"""The command line: what it prints, and its exit status."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import robustslope as rs
from robustslope.cli import main
from robustslope.validation import case, catalogue


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, answer=None):
        (tmp_path / "answer.json").write_text(json.dumps(answer))
        status = main(command.split())
        return status, *capsys.readouterr()

    return run


def test_stackloss_is_solved_with_the_core_dependencies_alone():
    program = (
        "import runpy, sys\n"
        "sys.modules.update(dict.fromkeys(['pandas', 'matplotlib', 'sklearn', 'polars']))\n"
        "runpy.run_module('robustslope', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, "solve", "stackloss"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    expected = rs.solve(rs.robust_sqrt_slope(*rs.datasets.stackloss(), intercept=True))
    assert printed.startswith("robust_sqrt_slope: certified solution")
    assert ["air_flow", f"{expected.coef[0]:.10g}"] in [
        line.split() for line in printed.splitlines()
    ]


def test_exported_cases_pass_as_their_own_answers(run, tmp_path):
    assert run("cases out/mu --builder mu_selector")[0] == 0
    names = [each.name for each in catalogue("mu_selector")]
    assert {path.stem for path in (tmp_path / "out/mu").iterdir()} == set(names)
    for name in names:
        assert run(f"check out/mu/{name}.json out/mu/{name}.json")[0] == 0


def test_cases_without_a_folder_lists_them(run):
    assert len(run("cases")[1].splitlines()) == len(catalogue())


def test_solve_prints_and_saves_json(run, tmp_path):
    status, printed, errors = run("solve slope-tied --json --prove -o saved.json")
    assert status == 0
    assert printed == (tmp_path / "saved.json").read_text()
    assert json.loads(printed)["solution"]["coef"] == pytest.approx(
        case("slope-tied").solution.coef
    )
    assert "exact arithmetic" in errors
    assert "certified solution" in run("solve saved.json")[1]


def test_infeasibility_is_a_result(run):
    status, printed, _ = run("solve pure_mu_selector-infeasible")
    assert (status, "Infeasible" in printed) == (0, True)
    assert run("check pure_mu_selector-infeasible answer.json", {"infeasible": True})[0] == 0
    assert run("check pure_mu_selector-infeasible answer.json", [0])[0] == 1


def test_a_wrong_answer_exits_with_1_and_says_why(run):
    problem = case("lasso-easy").problem
    coef = rs.solve(rs.lasso(problem.X, problem.y, 0.5)).coef.tolist()
    status, printed, errors = run("check lasso-easy answer.json --json --prove", {"coef": coef})
    verdict = json.loads(printed)
    assert (status, errors, verdict["ok"], verdict["factor"]) == (1, "", False, "2")
    assert float(verdict["proof"]["lower"]) == pytest.approx(verdict["optimum"])
    assert run("check lasso-easy answer.json", ["NaN"] * 8)[0] == 1


def test_rounded_answers_are_recognised_and_pass_at_a_looser_tol(run):
    coef = case("dantzig-easy").solution.coef.round(4).tolist()
    status, printed, _ = run("check dantzig-easy answer.json", coef)
    assert (status, "digits" in printed) == (1, True)
    assert run("check dantzig-easy answer.json --tol 1e-2", coef)[0] == 0


def test_a_forged_solution_in_the_case_file_is_ignored(run, tmp_path):
    document = json.loads(run("solve lasso-easy --json")[1])
    document["solution"]["coef"] = [1] * 8
    (tmp_path / "forged.json").write_text(json.dumps(document))
    assert run("check forged.json forged.json")[0] == 1


@pytest.mark.parametrize(
    ("command", "answer", "message"),
    [
        ("solve stakloss", None, "did you mean 'stackloss'"),
        ("solve absent.json", None, "absent.json: No such file"),
        ("solve answer.json", {"coef": [1]}, "format is missing"),
        ("solve stackloss -o absent/out.json", None, "out.json: No such file"),
        ("solve stackloss -o out.mps", None, "write_mps"),
        ("check stackloss answer.json", [1, 2], "coef has length 2, not 3"),
        ("check stackloss answer.json", {"beta": [1]}, "'beta' is unknown"),
        ("check stackloss answer.json", {"infeasible": True}, "only a selector"),
        ("check stackloss answer.json --tol -1", [1, 2, 3], "tol is -1"),
        ("cases answer.json", None, "answer.json: "),
    ],
)
def test_unusable_input_exits_with_2_and_one_line(run, command, answer, message):
    status, printed, errors = run(command, answer)
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_an_unfinished_solve_exits_with_3(run):
    status, _, errors = run("solve robust_sqrt_slope-wide --time-limit 0")
    assert status == 3
    assert "time limit" in errors


def test_a_null_intercept_is_a_wrong_answer(run):
    coef = case("stackloss").solution.coef.tolist()
    assert run("check stackloss answer.json", {"coef": coef})[0] == 0
    assert run("check stackloss answer.json", {"coef": coef, "intercept": None})[0] == 1


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_name_that_the_pipe_cannot_encode_is_escaped(options, tmp_path, monkeypatch):
    rs.save(rs.lasso(pd.DataFrame({"\u03b2": [1, 2]}), [1, 2], 0.1), tmp_path / "case.json")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["solve", str(tmp_path / "case.json"), *options]) == 0
    assert rb"\u03b2" in sys.stdout.buffer.getvalue()


@pytest.mark.parametrize(("option", "method"), [("", "conic"), ("--method fast", "fast")])
def test_the_engine_is_chosen_and_saved(run, option, method):
    assert f"{method} engine" in run(f"solve stackloss -o saved.json {option}")[1]
    assert rs.load("saved.json").method == method


def test_a_file_with_the_options_is_solved_and_checked(run):
    options = {"sample_weight": [1, 1, 4], "penalty_factor": [0, 2, 1], "domain": "nonnegative"}
    rs.save(rs.lasso(np.eye(3), [2, -3, 4], 1, **options), "case.json")
    assert run("solve case.json -o saved.json")[0] == 0
    assert rs.load("saved.json").coef == pytest.approx([2, 0, 2.5])
    assert run("check case.json answer.json", [2, 0, 2.5])[0] == 0
    assert run("check case.json answer.json", [2, 0, 1])[0] == 1
