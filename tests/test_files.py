"""The JSON format: exact round trips, other languages' habits, and malformed files."""

import json
import os
import traceback
import tracemalloc
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import robustslope as rs
from robustslope.files.reading import load_answer
from robustslope.problems.design import dense
from robustslope.problems.registry import BUILDERS
from robustslope.validation import case, catalogue, prove

STORED = Path(__file__).parent / "data"
LASSO = {"builder": "lasso", "X": [[1, 0], [0, 1], [1, 1]], "y": [1, 2, 3], "lam": 0.5}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "case.json"


def written(path, problem, /, **fields):
    path.write_text(
        json.dumps({"format": "robustslope", "version": 1, "problem": problem} | fields)
    )
    return path


ROUND_TRIPS = [c for c in catalogue() if c.kind in ("sparse-matrix", "standardised", "simplex")]


@pytest.mark.parametrize(
    "subject", [*ROUND_TRIPS, case("stackloss"), case("mu_selector-non-convex")], ids=str
)
def test_a_round_trip_keeps_every_bit(subject, path):
    solution, problem = subject.solution, subject.problem
    rs.save(solution, path)
    loaded = rs.load(path)
    for name in ("coef", "intercept", "shift", "dual", "objective", "gap", "method", "solver"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(solution, name))
    for name in {"X", "y", *BUILDERS[problem.name].arguments} - {"domain"}:
        np.testing.assert_array_equal(
            dense(getattr(loaded.problem, name)), dense(getattr(problem, name))
        )
    assert sparse.issparse(loaded.problem.X) == sparse.issparse(problem.X)
    assert loaded.problem.data.names == problem.data.names
    assert repr(loaded.problem) == repr(problem)
    assert prove(loaded).gap < 1e-11


def test_awkward_floats_and_names_survive(path):
    pd = pytest.importorskip("pandas")
    values = [[0.1 + 0.2, 5e-324], [1e100 / 3, 1 / 3]]
    rs.save(rs.lasso(pd.DataFrame(values, columns=['é"\n', 7]), [1, 2], 1e-99), path)
    problem = rs.load(path)
    assert (problem.X.tolist(), problem.lam[0], problem.data.names) == (values, 1e-99, ('é"\n', 7))


def test_stored_files_of_version_1_still_load():
    slope = rs.load(STORED / "version_1_slope.json")
    assert slope.problem.data.names == ("a", "b", "c", "d")
    assert sparse.issparse(slope.problem.X)
    np.testing.assert_allclose(rs.solve(slope.problem).coef, [4, 3, 2, 1])
    assert prove(slope).lower == prove(slope).upper == 11.25
    selector = rs.load(STORED / "version_1_selector.json")
    assert rs.solve(selector.problem).coef == pytest.approx([3])
    assert prove(selector).gap < 1e-14


@pytest.mark.parametrize("file", sorted(STORED.glob("version_1/*.json")), ids=lambda f: f.stem)
def test_version_1_opens_whole_and_is_saved_as_version_2(file, path):
    stored, loaded = json.loads(file.read_text()), rs.load(file)
    rs.save(loaded, path)
    again = json.loads(path.read_text())
    if "ranked" in file.stem:
        stored["problem"]["builder"] = stored["problem"]["builder"].replace("lasso", "slope")
    del stored["solution"]["unique"]  # a file is not trusted with that
    assert again["version"] == 2
    for part in ("problem", "solution"):
        assert {key: again[part][key] for key in stored[part]} == stored[part]
    solution = rs.solve(loaded.problem)
    np.testing.assert_allclose(solution.coef, loaded.coef, rtol=1e-9)
    assert solution.objective == pytest.approx(loaded.objective, rel=1e-12)


@pytest.mark.parametrize(
    "name", [k for k, b in BUILDERS.items() if "sample_weight" in b.attributes]
)
@pytest.mark.parametrize("domain", ["nonnegative", lambda b: [b <= 0.5, b[0] == b[1]]], ids=[0, 1])
def test_the_options_are_kept(name, domain, path):
    X, y = rs.datasets.stackloss()
    options = {"sample_weight": np.arange(21) % 4, "penalty_factor": [3, 0, 0.1], "domain": domain}
    levels = dict.fromkeys(BUILDERS[name].required, 0.1)
    problem = BUILDERS[name].build(X, y, **levels, **options, intercept=True, standardize=True)
    rs.save(problem, path)
    loaded = rs.load(path)
    for key in ("sample_weight", "penalty_factor", "lam", "mu"):
        np.testing.assert_array_equal(getattr(loaded, key), getattr(problem, key))
    for point in np.random.default_rng(0).standard_normal((5, 3)):
        assert loaded.region.violation(point) == problem.region.violation(point)


def test_what_jsonlite_rewrote_is_the_same_problem():
    rewritten = rs.load(STORED / "version_1_selector_from_jsonlite.json")
    assert rs.check(rewritten, [3]).ok
    assert rewritten.problem.region.violation(np.array([5.0])) == 1


def test_a_file_cannot_certify_itself(path):
    lie = {"coef": [9, 9], "objective": 0, "gap": 0, "unique": True}
    loaded = rs.load(written(path, LASSO, solution=lie))
    assert not (loaded.certified or loaded.unique)
    assert "NOT certified" in repr(loaded)
    assert not rs.check(loaded, loaded.coef).ok


def test_a_linear_domain_is_stored_and_others_are_refused(path):
    Z, y = case("dantzig-easy").problem.X, case("dantzig-easy").problem.y
    problem = rs.dantzig(Z, y, 1, lambda b: [b[0] <= 2.5, b[3:] >= 0, b[1] + b[2] == -1])
    rs.save(rs.solve(problem), path)
    np.testing.assert_allclose(rs.solve(rs.load(path).problem).coef, rs.solve(problem).coef)
    assert prove(rs.load(path)).gap < 1e-12
    for norm in (cp.norm1, cp.norm2):
        with pytest.raises(ValueError, match="cannot hold this domain"):
            rs.save(rs.dantzig(Z, y, 1, lambda b, norm=norm: [norm(b) <= 9]), path)


def test_an_infeasible_case_loads_as_its_problem(path):
    rs.save(case("mu_selector-infeasible"), path)
    assert load_answer(path) == {"coef": None}
    with pytest.raises(rs.InfeasibleError):
        rs.solve(rs.load(path))


@pytest.mark.parametrize(
    "changes",
    [
        {"builder": ["lasso"], "lam": [0.5], "intercept": [False], "names": {}},  # jsonlite
        {"y": [[1], [2], [3]], "standardize": None},
        {"X": {"columns": [[1, 0, 1], [0, 1, 1]]}},  # Julia
        {"X": {"shape": [3, 2], "row": [0, 2, 1, 2], "column": [0, 0, 1, 1], "value": [1] * 4}},
    ],
)
def test_the_habits_of_other_languages(changes, path):
    problem = rs.load(written(path, LASSO | changes, version=[1]))
    assert dense(problem.X).tolist() == LASSO["X"]
    assert (problem.y.tolist(), problem.lam.tolist()) == ([1, 2, 3], [0.5, 0.5])


@pytest.mark.parametrize(
    "text", ["[1, 2]", '{"coef": [[1], [2]], "shift": {}}', '\ufeff{"coef": [1.0, 2e0]}']
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_the_forms_of_an_answer(text, encoding, path):
    path.write_text(text, encoding=encoding)
    assert load_answer(path)["coef"].tolist() == [1, 2]


SELECTOR = {"builder": "dantzig", "lam": None, "eps": 1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"builder": "ridge"}, "Unknown problem.builder 'ridge'"),
        ({"lam": None}, "problem.lam is missing"),
        ({"builder": "slope", "lam": [1, 2]}, "In problem: lam increases"),
        ({"lam": [1, 2]}, "In problem: lam increases"),
        ({"lam": "0.5"}, 'problem.lam is "0.5"'),
        ({"standardise": True}, "'problem.standardise' is unknown"),
        ({"mu": 1}, "'problem.mu' is unknown"),
        ({"intercept": 1}, "problem.intercept is 1; write true or false"),
        ({"y": [1, "NA", 3]}, "y has NaN .* at position 1"),
        ({"y": [1, 10**400, 3]}, "y has an infinite value"),
        ({"y": [1, True, 3]}, r"problem.y\[1\] is true"),
        ({"X": [[1, 0], [0], [1, 1]]}, r"problem.X\[1\] has 1 entries"),
        ({"X": [[1, 0, 1], [0, 1, 1]]}, "problem.X has 2 rows.*Julia"),
        ({"X": [{"a": 1}] * 3}, r"problem.X\[0\] is"),
        ({"X": {"shape": [3, 2], "row": [3], "column": [1], "value": [1]}}, r"X.row\[0\] is 3"),
        ({"X": {"shape": [3, 2e9], "row": [], "column": [], "value": []}}, "problem.X.shape"),
        ({"names": ["a"]}, "problem.names has 1 entries"),
        (SELECTOR | {"domain": {"G": [[1]], "h": [1]}}, "problem.domain.G has 1 columns"),
        (SELECTOR | {"X": [[1], [None], [1]]}, "X has NaN"),
    ],
)
def test_a_malformed_problem_names_the_field(changes, message, path):
    with pytest.raises(ValueError, match=f"case.json: .*{message}"):
        rs.load(written(path, LASSO | changes))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 3}, "version is 3"),
        ({"version": 2, "problem": LASSO | {"lam": [2, 1]}}, "penalty_factor"),
        ({"format": "other"}, "Unknown format"),
        ({"solution": {"coef": [1]}}, "solution.coef has length 1"),
        ({"solution": {"coef": [1, 1], "intercept": 2}}, "solution.intercept is not 0"),
    ],
)
def test_a_malformed_document_names_the_field(fields, message, path):
    with pytest.raises(ValueError, match=message):
        rs.load(written(path, LASSO, **fields))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": ', "not valid JSON .*line 1"),
        (b"\x80\x04pickle", "not valid JSON"),
        (b'{"version": 1, "version": 1}', 'duplicate key "version"'),
        (b"[1]", "must be a JSON object"),
    ],
)
def test_what_is_not_a_document(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        rs.load(path)


HUGE = "x" * 10**6


@pytest.mark.parametrize(
    "changes",
    [{HUGE: 1}, {"builder": HUGE}, {"lam": HUGE}, {"intercept": HUGE}, SELECTOR | {"domain": HUGE}],
    ids=range(5),
)
def test_errors_do_not_echo_huge_text(changes, path):
    for text in (written(path, LASSO | changes).read_text(), f'{{"{HUGE}": 1, "{HUGE}": 2}}'):
        path.write_text(text)
        with pytest.raises(ValueError) as error:
            rs.load(path)
        assert len("".join(traceback.format_exception(error.value))) < 10_000


def test_a_small_file_cannot_declare_a_huge_shape(path):
    X = {"shape": [3, 39_000_000], "row": [0], "column": [0], "value": [1]}
    tracemalloc.start()
    with pytest.raises(ValueError, match="39,000,000 columns, nearly all empty"):
        rs.load(written(path, LASSO | SELECTOR | {"X": X}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_what_could_not_be_loaded_is_not_saved(path, monkeypatch):
    monkeypatch.setattr("robustslope.files.fields.FREE_COLUMNS", 100)
    X = sparse.eye_array(3, 5000)
    rs.save(rs.lasso(X, [1, 2, 3], 0.1), path)  # its lam fills the file
    with pytest.raises(ValueError, match="drop the empty columns"):
        rs.save(rs.dantzig(X, [1, 2, 3], 0.1), path)
    assert rs.load(path).name == "lasso"


@pytest.mark.parametrize("order", "CF")
def test_floats_of_every_size_are_exact_across_blocks(order, path, monkeypatch):
    monkeypatch.setattr("robustslope.files.writing.BLOCK", 1000)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((101, 70)) * 10.0 ** rng.integers(-320, 99, (101, 70))
    X[0], X[1] = 1, -0.0
    rs.save(rs.lasso(np.asarray(X, order=order), X[:, 0], 1), path)
    for read in (rs.load(path).X, np.array(json.loads(path.read_text())["problem"]["X"])):
        assert read.tobytes() == X.tobytes()


@pytest.mark.parametrize("name", ["x.mps", "x.LP", "x.csv", "x.json.gz"])
def test_the_suffix_of_another_format_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match=r"only JSON.*write_mps"):
        rs.save(case("lasso-easy").problem, tmp_path / name)
    rs.save(case("lasso-easy").problem, tmp_path / "lam=0.5")
    assert [file.name for file in tmp_path.iterdir()] == ["lam=0.5"]


def test_a_null_intercept_is_not_a_number(path):
    path.write_text('{"coef": [1, 2], "intercept": null}')
    assert np.isnan(load_answer(path, case("lasso-intercept").problem)["intercept"])
    assert load_answer(path, case("lasso-easy").problem)["intercept"] is None
    solution = {"coef": [1, 2], "intercept": None, "objective": 1}
    with pytest.raises(ValueError, match=r"solution\.intercept is nan"):
        rs.load(written(path, LASSO | {"intercept": True}, solution=solution))


def test_a_failed_write_leaves_the_old_file_whole(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*case\.json"):
        rs.save(case("lasso-easy").problem, path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_only_regular_files_are_replaced(tmp_path):
    with pytest.raises(ValueError, match="not a regular file"):
        rs.save(case("lasso-easy").problem, tmp_path)


def test_a_cvxpy_program_and_its_solution_are_refused(path):
    program = cp.Problem(cp.Minimize(cp.norm1(cp.Variable(2) - 1)))
    for item in (program, rs.solve(program)):
        with pytest.raises(ValueError, match="cannot hold this"):
            rs.save(item, path)
    assert list(path.parent.iterdir()) == []
