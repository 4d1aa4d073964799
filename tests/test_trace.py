"""`trace` measures each iterate as `check` would, and finds when the pattern settles."""

import numpy as np
import pytest

import robustslope as rs
from robustslope.validation import case, plot_traces, trace
from robustslope.validation.statements import restated

RNG = np.random.default_rng(0)
# Solved by (2.5, 2.5, 1, 0).
TIED = rs.slope(np.eye(4), [6, 6, 3, 0.5], [1, 0.75, 0.5, 0.25])
RUN = [[0, 0, 0, 0], [2, 1, 1, 0], [2, 1, 1, 1], [2, 2.1, 1, 0], [2.4, 2.4, 1, 0], [2.5, 2.5, 1, 0]]


def test_the_measures_match_a_closed_form():
    run = trace(TIED, RUN)
    optimum = (2 * 3.5**2 + 2**2 + 0.5**2) / 8 + 2.5 * 1.75 + 0.5
    assert run.objective[[0, -1]] == pytest.approx([81.25 / 8, optimum])
    assert run.suboptimality[[0, -1]] == pytest.approx([81.25 / 8 / optimum - 1, 0])
    assert (run.missing.tolist(), run.extra.tolist()) == ([3, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0])
    assert (run.support_found, run.clusters_found) == (3, 4)
    assert trace(TIED, RUN[:4]).clusters_found is None
    assert "at iterate 3" in str(run)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("robust_sqrt_slope-intercept", {}),
        ("robust_sqrt_slope-intercept", {"mu": np.linspace(0.15, 0.05, 30)}),  # a zero residual
        ("robust_sqrt_slope-weighted-scales", {}),
        ("huber_lasso-weighted-scales", {}),
        ("sqrt_slope-sparse-matrix", {}),
        ("mu_selector-intercept", {}),
    ],
)
def test_each_objective_is_that_of_the_problem(name, changes):
    problem = restated(case(name).problem, **changes)
    right = rs.solve(problem, method="fast").coef
    iterates = right + np.geomspace(3, 1e-6, 8)[:, None] * RNG.standard_normal((8, right.size))
    run = trace(problem, iterates)
    assert run.objective == pytest.approx([problem.objective(b) for b in iterates], rel=1e-12)
    verdict = rs.check(problem, iterates[2], explain=False)
    for measure in ("suboptimality", "violation", "distance"):
        assert getattr(run, measure)[2] == pytest.approx(getattr(verdict, measure))


def test_a_generator_may_reuse_its_array_and_diverge():
    def iterates():
        b = np.zeros(4)
        for row in [RUN[-1], [np.nan] * 4, [1e300] * 4]:
            b[:] = row
            yield b

    run = trace(TIED, iterates())
    assert run.suboptimality.tolist() == [0, np.inf, np.inf]
    assert run.support_found is None


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="one row of 4 coefficients"):
        trace(TIED, np.zeros((4, 6)))
    with pytest.raises(ValueError, match="times has length 2"):
        trace(TIED, RUN, times=[0, 1])
    with pytest.raises(ValueError, match="infeasible"):
        trace(case("mu_selector-infeasible"), [[0, 0]])


def test_the_plot_marks_where_each_solver_finds_the_pattern():
    plt = pytest.importorskip("matplotlib.pyplot")
    runs = {"_timed $": trace(TIED, RUN, times=np.arange(6) / 10), "short": trace(TIED, RUN[:2])}
    ax = plot_traces(runs)
    marks = [
        (line.get_marker(), *line.get_xdata()) for line in ax.lines if len(line.get_xdata()) == 1
    ]
    assert marks == [("o", 3), ("x", 4), ("o", 1)]
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == list(runs)
    assert plot_traces(runs["_timed $"], by="time").lines[1].get_xdata() == [0.3]
    with pytest.raises(ValueError, match="'short' has no times"):
        plot_traces(runs, by="time")
    plt.close("all")
