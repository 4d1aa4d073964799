import cvxpy as cp
import highspy
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import sparse

import robustslope as rs
from robustslope.errors import TooLargeError
from robustslope.formulation import plot_sorting_network
from robustslope.solving.highs import new_highs, run_highs

RNG = np.random.default_rng(0)
X = RNG.standard_normal((7, 4))
Y = X @ [2, -2, 0, 0.5] + 0.3 * RNG.standard_normal(7)
LAM = np.array([0.3, 0.2, 0.1, 0.05])


def flat_programs():
    b, level = cp.Variable(4, name="b"), cp.Parameter(nonneg=True, value=0.5)
    signed = cp.Variable(4, name="b", bounds=[-1, 1])
    fit, cap = cp.sum_squares(Y - X @ b), [b <= np.array([1, np.inf, 1, np.inf])]
    return {
        "slope": rs.slope(X, Y, LAM, intercept=True),
        "textbook": rs.slope(X, Y, LAM).to_cvxpy(epigraph="textbook"),
        "huber": rs.huber_lasso(X, Y, 0.1, 0.05).to_cvxpy("huber"),
        "selector": rs.mu_selector(X, Y, 0.1, 0.05),
        "offset": cp.Problem(cp.Minimize(cp.norm1(Y - X @ b) + level * cp.norm1(b) - 7), cap),
        "maximised": cp.Problem(cp.Maximize(3 - fit - cp.dotsort(cp.abs(b), LAM)), cap),
        "maximised LP": cp.Problem(
            cp.Maximize(3 + cp.sum(signed) - cp.norm1(b - 2)), [b == signed]
        ),
        "unconstrained": cp.Problem(cp.Minimize(cp.quad_form(b, X.T @ X) + cp.sum(b) + 2)),
    }


def curved_programs():
    b, S = cp.Variable(4, name="b", nonneg=True), cp.Variable((3, 3), name="S", PSD=True)
    groups = cp.norm(cp.reshape(b, (2, 2), order="F"), axis=0)
    objectives = {
        "groups": cp.Minimize(cp.norm(Y - X @ b) + rs.sorted_l1(groups, LAM[:2])),
        "exponential": cp.Minimize(cp.sum(cp.logistic(-cp.multiply(Y, X @ b))) + cp.norm1(b)),
        "power": cp.Maximize(cp.sum(b) - cp.sum(cp.power(b, 1.5, approx=False))),
        "many powers": cp.Maximize(cp.geo_mean(b, [1, 2, 3, 4], approx=False) - cp.sum_squares(b)),
        "semidefinite": cp.Minimize(cp.trace(X[:3, :3] @ S) + cp.square(cp.trace(S) - 1)),
    }
    programs = {name: cp.Problem(objective) for name, objective in objectives.items()}
    return programs | {"robust": rs.robust_sqrt_slope(X, Y, LAM / 3, intercept=True)}


FLAT, CURVED = flat_programs(), curved_programs()


def plain_optimum(problem):
    return (problem if isinstance(problem, cp.Problem) else problem.to_cvxpy()).solve(cp.CLARABEL)


@pytest.mark.parametrize("name", [*FLAT, *CURVED])
def test_the_dual_has_the_optimal_value_and_the_names_cover_the_matrix(name):
    problem = (FLAT | CURVED)[name]
    cone = rs.cone_program(problem)
    assert cone.dual().solve(cp.CLARABEL) == pytest.approx(plain_optimum(problem), rel=1e-6)
    rows, columns = [block.rows for block in cone.blocks], cone.columns.values()
    for spans, size in zip([rows, columns], cone.A.shape, strict=True):
        assert [i for span in spans for i in range(span.start, span.stop)] == list(range(size))


def test_the_matrices_are_those_written_by_hand():
    b = cp.Variable(2, name="b")
    cone = rs.cone_program(
        cp.Problem(cp.Minimize(cp.norm(b - np.array([3, 4])) + 5), [b[0] <= 1, cp.sum(b) == 2])
    )
    assert cone.columns == {"b": slice(0, 2), "for norm2(... b ...)": slice(2, 3)}
    assert [block.cone for block in cone.blocks] == ["zero", "non-negative", "second-order"]
    assert cone.blocks[1].name == "0: b[0] <= 1"
    assert cone.A.toarray().tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, -1], [-1, 0, 0], [0, -1, 0]]
    assert (cone.b.tolist(), cone.q.tolist(), cone.offset) == ([2, 1, 0, -3, -4], [0, 0, 1], 5)
    assert (cone.cones.zero, cone.cones.nonneg, cone.cones.second_order.tolist()) == (1, 1, [3])


def test_the_multipliers_of_the_residual_rows_are_the_dual_point():
    problem = rs.sqrt_slope(X, Y, LAM / 3)
    cone = rs.cone_program(problem)
    (block,) = (block for block in cone.blocks if block.name == "0: residual + X @ coef == y")
    assert np.array_equal(cone.A[block.rows][:, cone.columns["coef"]].toarray(), X)
    z = rs.solve(cone.dual())["z"]
    np.testing.assert_allclose(-z[block.rows], rs.solve(problem).dual, atol=1e-11)


@pytest.mark.parametrize("name", FLAT)
def test_an_mps_file_solves_to_the_same_value(name, tmp_path):
    cone, path = rs.cone_program(FLAT[name]), tmp_path / "model.mps"
    cone.write_mps(path)
    highs = new_highs()
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    assert run_highs(highs, 20) == highspy.HighsModelStatus.kOptimal
    assert highs.getObjectiveValue() == pytest.approx(plain_optimum(FLAT[name]), rel=1e-6)
    read, A = highs.getLp(), highs.getLp().a_matrix_
    stored = sparse.csc_array((A.value_, A.index_, A.start_), cone.A.shape)
    np.testing.assert_allclose(stored.toarray(), cone.A.toarray(), rtol=1e-14)
    assert len(set(read.col_names_)) == cone.q.size
    assert {"coef[3]", "b[3]"} & set(read.col_names_)
    assert list(tmp_path.iterdir()) == [path]


def test_what_mps_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    path = tmp_path / "model.mps"
    path.write_text("old")
    for problem, target, cause in [
        (rs.sqrt_lasso(X, Y), path, "norm2.residual.* second-order"),
        (rs.lasso(1e-13 * X, Y, 0.1), path, "HiGHS drops"),
        (rs.lasso(X, Y, 0.1), tmp_path / "model.json", "must end in .mps"),
    ]:
        with pytest.raises(ValueError, match=cause):
            rs.cone_program(problem).write_mps(target)
    with pytest.raises(FileNotFoundError, match=r"missing.model\.mps"):
        rs.cone_program(FLAT["slope"]).write_mps(tmp_path / "missing" / "model.mps")
    assert path.read_text() == "old"


def test_the_table_is_short_and_names_stay_text():
    name = "<b>$a_{$ é"
    many = [cp.Variable(name=name) for _ in range(100)]
    cone = rs.cone_program(cp.Problem(cp.Minimize(sum(many)), [each >= 1 for each in many]))
    assert len(cone.columns) == len(cone.blocks) == 100
    assert len(str(cone).splitlines()) < 50
    assert name in str(cone)
    assert "<b>" not in cone._repr_html_()
    ax = cone.plot()
    ax.figure.canvas.draw()
    assert ax.get_xticklabels()[0].get_text() == name
    plt.close(ax.figure)


def test_a_selector_says_when_its_program_is_only_the_lift():
    assert "lift" in str(rs.cone_program(rs.pure_mu_selector(X, Y, 0.5)))
    assert "lift" not in str(rs.cone_program(rs.mu_selector(X, Y, 0.5, 0.1, domain="nonnegative")))


def test_refusals_name_their_cause():
    b, wide = cp.Variable(4), cp.Variable((1000, 2000))
    with pytest.raises(TooLargeError, match="smaller instance"):
        rs.cone_program(cp.Problem(cp.Minimize(cp.norm1(np.ones((100, 1000)) @ wide))))
    with pytest.raises(TooLargeError, match="epigraph"):
        rs.cone_program(rs.sqrt_slope(sparse.eye_array(3, 30_000), Y[:3]))
    with pytest.raises(ValueError, match="DCP"):
        rs.cone_program(cp.Problem(cp.Maximize(cp.norm(b))))
    with pytest.raises(ValueError, match="pass a cvxpy Problem"):
        rs.cone_program(X)


def test_the_picture_shows_every_sign():
    cone = rs.cone_program(FLAT["slope"])
    ax = cone.plot()
    assert np.array_equal(ax.collections[0].get_array(), np.sign(cone.A.toarray()))
    assert [label.get_text() for label in ax.get_yticklabels()] == [b.name for b in cone.blocks]
    plt.close(ax.figure)


def test_the_drawn_network_sorts():
    ax = plot_sorting_network([3, -1, 4, 1.5, -5, 9, 2, 6])
    assert [text.get_text() for text in ax.texts[-8:]] == ["9", "6", "5", "4", "3", "2", "1.5", "1"]
    assert len(ax.lines) == 19  # Batcher's count for eight wires
    plt.close(ax.figure)
    with pytest.raises(ValueError, match="too large to draw"):
        plot_sorting_network(1000)
