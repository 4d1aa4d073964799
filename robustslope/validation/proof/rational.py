"""Arrays of fractions: products, square roots with a direction, and linear equations."""

from fractions import Fraction
from math import isqrt, lcm
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robustslope.problems.data import Data
from robustslope.problems.design import dense

Rationals: TypeAlias = NDArray[np.object_]

ROOT_BITS = 100
MOST_EQUATIONS = 60  # independent ones; the work grows with about the fifth power


class NoProofError(ValueError):
    """No proof in exact arithmetic is available. This says nothing against the solution."""


class Interval(NamedTuple):
    """Bounds on a number or on each entry of an array."""

    low: Any
    high: Any


def exact(values: Any) -> Rationals:
    """The exact values of some floats."""
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(dense(values), dtype=float))


def square_root(value: Fraction | int) -> Interval:
    """Bounds that are equal if the root is rational, and otherwise agree to `ROOT_BITS` bits."""
    square = (value.numerator * value.denominator) << (2 * ROOT_BITS)
    root, denominator = isqrt(square), value.denominator << ROOT_BITS
    return Interval(Fraction(root, denominator), Fraction(root + (root**2 < square), denominator))


def product(left: Rationals, right: Rationals) -> Any:
    """left @ right, summed in integers."""
    (a, a_denominator), (b, b_denominator) = _integers(left), _integers(right)
    return (a @ b) * Fraction(1, a_denominator * b_denominator)


def centred(values: Rationals) -> Rationals:
    """Each column less its mean."""
    return values - values.sum(axis=0) / len(values)


def row_weights(data: Data) -> Rationals:
    """One weight per row, with a mean of exactly one."""
    w = exact(np.ones(data.y.size) if data.weights is None else data.weights)
    return w * (w.size / w.sum())


def column_scales(data: Data) -> Interval:
    """The weighted root mean square of each column if standardising, and otherwise one."""
    n, p = data.shape
    squares = np.ones(p, dtype=object)
    if data.standardize:
        columns, w = exact(data.X), row_weights(data)
        columns = columns - product(w, columns) / n if data.intercept else columns
        squares = product(w, columns * columns) / n
    roots = np.array([square_root(square or 1) for square in squares], dtype=object)
    return Interval(roots[:, 0], roots[:, 1])


def onto_equations(matrix: Rationals, target: Rationals, point: Rationals) -> Rationals:
    """Move as few entries of `point` as it takes to have matrix @ point = target exactly.

    An equation that depends on earlier ones is skipped, so it holds only if it is consistent.
    The elimination is Bareiss's, which stays in integers.
    """
    shortfall, unit = _integers(target - product(matrix, point))
    rows = np.empty((len(matrix), point.size + 1), dtype=object)
    for row, entries, rest in zip(rows, matrix, shortfall, strict=True):
        row[:-1], denominator = _integers(entries)
        row[-1] = rest * denominator
    pivots: list[tuple[int, Rationals]] = []
    previous = 1
    while len(rows := rows[(rows[:, :-1] != 0).any(axis=1)]):
        if len(pivots) == MOST_EQUATIONS:
            raise NoProofError(
                f"An exact proof is limited to {MOST_EQUATIONS} active constraints or unpenalised "
                "columns, and this problem has more."
            )
        top, column = rows[0], int(np.argmax(np.abs(rows[0, :-1])))
        rows = (rows[1:] * top[column] - np.outer(rows[1:, column], top)) // previous
        pivots.append((column, top))
        previous = top[column]
    # By Cramer's rule the step is whole once multiplied by the last pivot.
    step = np.zeros(point.size, dtype=object)
    for column, row in reversed(pivots):
        step[column] = (row[-1] * previous - row[:-1] @ step) // row[column]
    return point + step * Fraction(1, previous * unit)


def _integers(values: Any) -> tuple[Rationals, int]:
    """The numerators over a common denominator, and that denominator."""
    common = lcm(*{value.denominator for value in values.flat})
    scaled = np.frompyfunc(lambda value: value.numerator * (common // value.denominator), 1, 1)
    return scaled(values), common
