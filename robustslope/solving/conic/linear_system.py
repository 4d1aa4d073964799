"""Solve a symmetric quasi-definite system that is sparse but for some dense rows and columns."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from robustslope.arrays import Floats, Indices, Mask, length
from robustslope.errors import require_memory

ALL_DENSE = 320  # unknowns; a smaller system is not worth taking apart
DENSE_ROW = 40  # entries
MOST_REFINEMENTS = 12
DEPENDENT = 1e-14  # a singular value, relative to the largest


class LinearSystem:
    """A factorisation of K + diag(shift), where K has these entries and their mirror images.

    The dense rows are eliminated last, by a dense factorisation of their Schur complement. That
    squares their condition number, unless the unknowns are `orthogonalised` first.
    """

    def __init__(
        self,
        triplets: tuple[Indices, Indices, Floats],
        diagonal: Floats,
        shift: Floats,
        orthogonalised: int = 0,
    ) -> None:
        """The long rows among the first `orthogonalised` get an orthonormal basis."""
        (rows, columns, values), size, self._shift = triplets, diagonal.size, shift
        nodes = np.arange(size)
        lengths = np.bincount(columns, None, size)[:orthogonalised]
        self._turned = np.flatnonzero(lengths > max(3, lengths.max(initial=0) / 10))
        unshifted = diagonal + shift
        unshifted[self._turned] = diagonal[self._turned]
        i, j = np.concatenate([rows, columns, nodes]), np.concatenate([columns, rows, nodes])
        values = np.concatenate([values, values, unshifted])
        is_dense = np.ones(size, dtype=bool) if size <= ALL_DENSE else _dense_rows(i, j)
        is_dense[self._turned] = True
        self._dense, self._sparse = np.flatnonzero(is_dense), np.flatnonzero(~is_dense)
        d, s = self._dense.size, self._sparse.size
        require_memory(
            f"A Newton system with {d:,} dense rows of {size:,}", 40 * d * size, "Shrink the model."
        )
        place = np.empty(size, dtype=np.intp)
        place[self._dense], place[self._sparse] = np.arange(d), d + np.arange(s)
        i, j = place[i], place[j]
        top = i < d
        sums = np.bincount(i[top] * size + j[top], values[top], d * size)
        upper = np.asarray(sums, dtype=float).reshape(d, size)
        self._basis = _orthogonalise(upper, place[self._turned], shift[self._turned])
        self._corner, self._border = upper[:, :d], upper[:, d:]
        schur = self._corner
        if s:
            rest = ~top & (j >= d)
            self._rest = sparse.csc_array((values[rest], (i[rest] - d, j[rest] - d)), shape=(s, s))
            try:
                self._rest_factor = splu(self._rest, relax=1, panel_size=1)
            except RuntimeError as error:
                raise np.linalg.LinAlgError(error) from error
            self._reach = self._rest_factor.solve(self._border.T)
            schur = schur - self._border @ self._reach
        if d:
            *self._factor, singular = lapack.dgetrf(schur)
            if singular:
                raise np.linalg.LinAlgError("singular")

    def solve(self, right: Floats) -> Floats:
        """(K + diag(shift))^-1 right."""
        x, top, rest = np.empty(right.size), right[self._dense], right[self._sparse]
        if rest.size:
            rest = self._rest_factor.solve(rest)
            top = top - self._border @ rest
        x[self._dense] = top = lapack.dgetrs(*self._factor, top)[0] if top.size else top
        if rest.size:
            x[self._sparse] = rest - self._reach @ top
        return x

    def times(self, x: Floats) -> Floats:
        """K x."""
        product, top, rest = np.empty(x.size), x[self._dense], x[self._sparse]
        product[self._dense] = self._corner @ top + self._border @ rest
        if rest.size:
            product[self._sparse] = top @ self._border + self._rest @ rest
        return product - self._shift * x

    def least_squares(self, right: Floats) -> Floats:
        """About the shortest x with K x = right, by conjugate residuals.

        Solving twice with K in between leaves out the null space of K, which the shift alone
        would fill with amplified rounding error.
        """
        right = right.copy()
        right[self._turned] = right[self._turned] @ self._basis
        x, residual = np.zeros(right.size), right
        steps: list[tuple[Floats, Floats]] = []
        for _ in range(MOST_REFINEMENTS):
            step = self.solve(self.times(self.solve(residual)))
            image = self.times(step)
            for earlier, earlier_image in steps:
                overlap = image @ earlier_image
                step, image = step - overlap * earlier, image - overlap * earlier_image
            if not (size := length(image)) > 0:
                break
            steps.append((step / size, image / size))
            gain = float(residual @ image) / size
            if len(steps) > 1 and abs(gain) < 0.1 * length(residual):
                break
            x, residual = x + gain * steps[-1][0], residual - gain * steps[-1][1]
            if length(residual) <= 1e-9 * length(right):
                break
        x[self._turned] = self._basis @ x[self._turned]
        return x


def _orthogonalise(upper: Floats, own: Indices, shift: Floats) -> Floats:
    """Change some unknowns in place so that their rows are orthonormal, and return the basis."""
    if own.size == 0:
        return np.empty((0, 0))
    vectors, sizes, _ = np.linalg.svd(upper[own], full_matrices=False)
    basis = vectors / np.where(sizes > DEPENDENT * sizes[0], sizes, np.inf)
    upper[own] = basis.T @ upper[own]
    upper[:, own] = upper[:, own] @ basis
    upper[own, own] += shift
    return basis


def _dense_rows(i: Indices, j: Indices) -> Mask:
    """The longer side of each dense block, and any row that is still long without those."""
    degrees = np.bincount(i)
    is_dense = np.zeros(degrees.size, dtype=bool)
    is_dense[i[(degrees[i] > degrees[j]) & (degrees[j] > DENSE_ROW)]] = True
    return is_dense | (np.bincount(i, ~is_dense[j]) > DENSE_ROW)
