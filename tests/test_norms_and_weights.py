import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from robustslope import weights
from robustslope.epigraphs import epigraph_sizes, sorted_l1_epigraph
from robustslope.errors import TooLargeError
from robustslope.norms import dual_sorted_l1, prox_sorted_l1, sorted_l1


def random_weights(rng, p):
    """With ties and trailing zeros."""
    return np.sort(np.append(3.0, rng.integers(0, 6, p - 1) / 2))[::-1]


def test_the_largest_weight_meets_the_largest_entry():
    assert sorted_l1([1, -5, 2], [3, 2, 1]) == 20
    assert sorted_l1([1, -5, 2], 2) == 16


@pytest.mark.parametrize("function", [sorted_l1, dual_sorted_l1, prox_sorted_l1])
def test_norms_refuse_bad_input(function):
    with pytest.raises(ValueError, match="weights increases"):
        function([1, 2], [1, 2])
    with pytest.raises(ValueError, match="v has NaN"):
        function([1, np.nan], [2, 1])


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_dual_norm_is_the_support_function_of_the_unit_ball(rng, size):
    v, w, x = rng.normal(size=7), random_weights(rng, 7), cp.Variable(7)
    support = cp.Problem(cp.Maximize(v @ x), [cp.dotsort(cp.abs(x), w) <= 1]).solve(cp.HIGHS)
    assert_allclose(dual_sorted_l1(size * v, w), size * support, rtol=1e-9)


def test_prox_satisfies_its_optimality_conditions(rng):
    for _ in range(50):
        v, w = 3 * rng.normal(size=9), random_weights(rng, 9)
        x = prox_sorted_l1(v, w)
        assert dual_sorted_l1(v - x, w) <= 1 + 1e-14
        assert_allclose((v - x) @ x, sorted_l1(x, w), atol=1e-12)


@pytest.mark.parametrize("form", ["textbook", "network", "auto"])
@pytest.mark.parametrize("p", [1, 2, 3, 7, 16, 33])
def test_epigraph_has_the_norm_as_its_minimum(rng, form, p):
    for w in (random_weights(rng, p), np.arange(p, 0, -1.0)):
        v, x = rng.normal(size=p), cp.Variable(p)
        norm, constraints = sorted_l1_epigraph(2 * x, w, form)
        program = cp.Problem(cp.Minimize(norm), [x == v / 2, *constraints])
        assert program.is_lp()
        assert_allclose(program.solve(cp.HIGHS), np.sort(np.abs(v))[::-1] @ w, rtol=1e-9)


def test_epigraph_sizes_are_those_built_and_equal_weights_add_nothing():
    w, x = np.arange(200, 0, -1.0), cp.Variable(200)
    size = sum(constraint.size for constraint in sorted_l1_epigraph(x, w, "network")[1])
    assert size == epigraph_sizes(w)["network"] < 200 * np.log2(200) ** 2
    assert sorted_l1_epigraph(x, 0.5, "textbook")[1] == []


def test_an_epigraph_too_large_for_memory_is_refused():
    with pytest.raises(TooLargeError, match=r"50,000,000 constraints.*GB.*network form"):
        sorted_l1_epigraph(cp.Variable(5000), np.arange(5000, 0, -1.0), "textbook")


def test_weights_are_the_papers():
    i = np.arange(1, 51)
    assert_allclose(weights.coefficient_weights(20, 50, 2), 2 * np.sqrt(np.log(np.e * 50 / i) / 20))
    assert_allclose(weights.sorted_shift_weights(50, 4, 2), 2 * (50 / i) ** 0.25 / np.sqrt(50))
    assert_allclose(
        weights.sorted_shift_weights(50, np.inf, 1), np.sqrt(np.log(np.e * 50 / i) / 50)
    )
    assert_allclose(weights.fixed_shift_weights(50, 2, 0.99, 1), np.log(100) ** -0.5)
    assert_allclose(weights.benjamini_hochberg(50, 0.2), stats.norm.ppf(1 - 0.1 * i / 50))


@pytest.mark.parametrize("tau", [2, 3, np.inf])
def test_default_shift_weights_leave_a_residual(tau):
    assert 0.5 < np.sum(weights.sorted_shift_weights(30, tau) ** 2) < 1
