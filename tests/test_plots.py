"""What the plots draw."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import robustslope as rs
from robustslope import plots, simulate
from robustslope.fitting import select

NAMES = ["$\\broken{$", "_hidden", "c", "d"]
PROBLEM = rs.slope(pd.DataFrame(np.eye(4), columns=NAMES), [-6, 6.1, 3, 0], [1, 0.75, 0.5, 0.25])


@pytest.fixture
def ax():
    """Axes that must render when the test is over."""
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def legend_of(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def test_coefficients_shade_their_cluster_and_show_names_as_text(ax):
    assert plots.coefficients(rs.solve(PROBLEM), ax) is ax
    assert [bar.get_height() for bar in ax.containers[0]] == pytest.approx([-2.55, 2.55, 1])
    (band,) = ax.patches[3:]
    assert (band.get_x(), band.get_width()) == pytest.approx((0.55, 1.9))
    assert [label.get_text() for label in ax.get_xticklabels()] == NAMES[:3]


def test_an_empty_model_can_be_drawn(ax):
    assert not plots.coefficients(rs.solve(PROBLEM.at_level(100)), ax).patches
    ax.clear()
    assert not plots.path(rs.path(PROBLEM, [200, 100]), ax).lines


def test_residuals_mark_a_fits_outliers_however_large(ax):
    X, y = rs.datasets.stackloss()
    y[6] = 1e12
    fit = rs.fit(X, y)
    marked = plots.residuals(fit, ax).collections[1].get_offsets()
    assert np.array_equal(marked, np.column_stack([fit.outliers, fit.residual[fit.outliers]]))
    assert (ax.get_yscale(), legend_of(ax)) == ("symlog", ["outlier"])
    assert len(plots.coefficients(fit, Figure().subplots()).patches) == fit.support.size


@pytest.mark.parametrize(
    ("plot", "along"), [(plots.residual_fitted, "fitted"), (plots.residual_leverage, "leverage")]
)
def test_standardised_residuals_show_the_cut_and_name_rows_as_text(ax, plot, along):
    X, y = rs.datasets.stackloss()
    fit = rs.fit(pd.DataFrame(X, index=[f"$\\day{{{i}$" for i in range(21)]), y)
    marked = plot(fit, ax).collections[1].get_offsets()
    assert np.array_equal(marked, fit.rows_to_frame().query("outlier")[[along, "standardised"]])
    assert {fit.cut, -fit.cut} <= {line.get_ydata()[0] for line in ax.lines}
    assert [text.get_text() for text in ax.texts[:2]] == ["$\\day{20$", "$\\day{3$"]


def test_residuals_do_not_call_a_shifted_row_an_outlier(ax):
    solution = rs.solve(rs.robust_sqrt_slope(*rs.datasets.stackloss(), intercept=True))
    assert legend_of(plots.residuals(solution, ax)) == ["shifted"]


def test_a_path_has_one_line_per_column_in_use(ax):
    path = rs.path(PROBLEM, 5)
    plots.path(path, ax)
    lines = dict(zip(legend_of(ax), ax.lines, strict=True))
    assert set(lines) == set(NAMES[:3])
    assert lines["c"].get_ydata() == pytest.approx(path.coefs[::-1, 2])


def test_the_elbow_marks_the_chosen_delta(ax):
    seen = simulate.censored(simulate.regression(60, 80, 2, sigma=0.02, seed=0))
    found = select(seen.Z, seen.y, eps=seen.eps)
    counts, chosen = plots.elbow(found, ax).lines
    assert counts.get_ydata().tolist() == [each.support.size for each in found.path][::-1]
    assert (chosen.get_xdata()[0], ax.get_xlabel()) == (found.delta, "delta")


def test_weights_of_a_problem_and_of_a_sequence(ax):
    problem = rs.robust_sqrt_slope(*rs.datasets.stackloss())
    plots.weights([3, 2, 1], plots.weights(problem, ax), label="mine")
    assert legend_of(ax) == ["lam", "mu", "mine"]
    assert np.array_equal(ax.lines[1].get_ydata(), problem.mu)


def test_a_new_figure_is_made_without_axes():
    plt.switch_backend("agg")
    first, second = plots.weights([1.0]), plots.weights([1.0])
    assert first.figure is not second.figure
    plt.close(first.figure)
    plt.close(second.figure)


@pytest.mark.parametrize("plot", [plots.coefficients, plots.residuals, plots.path, plots.elbow])
def test_the_wrong_kind_of_result_is_refused(plot):
    with pytest.raises(ValueError, match="result is a PenalisedProblem; pass a"):
        plot(PROBLEM)
