"""Turn what users hold into float64 arrays, or say what is wrong with it."""

import numbers
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Matrix, frozen

COPY_LIMIT = 2_000_000  # a dense float64 matrix with more entries is borrowed, not copied
LARGEST = 1e100  # squares of products must neither overflow nor underflow

Labels = tuple[Any, ...] | None


def column_labels(table: Any) -> Labels:
    """The column names of a pandas or polars table."""
    columns = getattr(table, "columns", None)
    if columns is None:
        return None
    return tuple(columns.tolist() if hasattr(columns, "tolist") else columns)


def row_index(table: Any) -> Any:
    """The index of a pandas object, or None."""
    index = getattr(table, "index", None)
    return index if hasattr(index, "equals") else None


def as_matrix(value: Any, name: str = "X", *, allow_nan: bool = False) -> Matrix:
    """A read-only float64 matrix, CSC if sparse. A flat sequence is one column."""
    held = value.sparse.to_coo() if _is_sparse_table(value) else value
    matrix = _sparse_floats(held, name) if sparse.issparse(held) else as_floats(held, name)
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(
            f"{name} has shape {matrix.shape}; pass a table with one row per observation and "
            "at least one row and one column."
        )
    if not sparse.issparse(matrix):
        contiguous = matrix.flags.c_contiguous or matrix.flags.f_contiguous
        if matrix.size <= COPY_LIMIT or not contiguous:
            matrix = matrix.copy(order="K")
        matrix = frozen(matrix)
    if not allow_nan:
        require_finite_columns(matrix, name, column_labels(value))
    return matrix


def as_vector(value: Any, name: str, size: int, per: str) -> Floats:
    """A read-only, finite copy with one entry `per` something. A single column is flattened."""
    vector = as_floats(value.toarray() if sparse.issparse(value) else value, name)
    if vector.ndim > 2 or (vector.ndim == 2 and vector.shape[1] != 1):
        raise ValueError(
            f"{name} has shape {vector.shape}; pass a single vector, with one entry per {per}."
        )
    vector = vector.flatten()
    if vector.size != size:
        raise ValueError(f"{name} has length {vector.size}, not {size}; pass one entry per {per}.")
    if not (usable := np.abs(vector) <= LARGEST).all():
        position = int(usable.argmin())
        raise _unusable(name, vector[position], f"position {position}")
    if 0 < np.abs(vector).max() < 1 / LARGEST:
        raise ValueError(f"All of {name} is below {1 / LARGEST:g} in size; change its units.")
    return frozen(vector)


def require_same_index(X: Any, y: Any, name: str = "X") -> None:
    """Refuse to pair pandas rows whose labels differ."""
    rows, entries = row_index(X), row_index(y)
    if rows is None or entries is None or rows.equals(entries):
        return
    pairs = enumerate(zip(rows, entries, strict=False))
    first = next((i for i, (row, entry) in pairs if repr(row) != repr(entry)), 0)
    raise ValueError(
        f"The index of y does not match that of {name}, first at position {first}. Pass "
        f"y.loc[{name}.index] to pair rows by label, or y.to_numpy() to pair them by position."
    )


def require_same_order(value: Any, name: str, labels: Any, of: str) -> None:
    """Refuse a pandas vector that carries `labels`, those of the rows or columns, reordered."""
    index = row_index(value)
    if index is None or labels is None:
        return
    if tuple(index) != tuple(labels) and set(index) == set(labels):
        raise ValueError(
            f"The index of {name} has the labels of {of} in another order; pass {name}.loc[{of}]."
        )


def as_number(value: Any, name: str, *, minimum: float = 0.0, infinite: bool = False) -> float:
    """One real number, at least `minimum`."""
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value}; pass a number.")
    array = as_floats(value, name)
    if array.size != 1:
        raise ValueError(f"{name} has shape {array.shape}; pass a single number.")
    number = float(array.item())
    if not number >= minimum or (np.isinf(number) and not infinite):
        kind = "a number" if infinite else "a finite number"
        bound = f" that is at least {minimum:g}" if minimum > -np.inf else ""
        raise ValueError(f"{name} is {number:g}; pass {kind}{bound}.")
    return number


def as_count(value: Any, name: str) -> int:
    """A positive whole number."""
    number = as_number(value, name, minimum=1)
    if not number.is_integer():
        raise ValueError(f"{name} is {number:g}; pass a whole number.")
    return int(number)


def as_probability(value: Any, name: str) -> float:
    """A number strictly between 0 and 1."""
    number = as_number(value, name)
    if not 0 < number < 1:
        raise ValueError(f"{name} is {number:g}; pass a number strictly between 0 and 1.")
    return number


def as_tau(value: Any) -> float:
    """The number of moments of the noise: at least 2, and infinity for sub-Gaussian noise."""
    return as_number(value, "tau", minimum=2, infinite=True)


def log_odds(confidence: Any) -> float:
    """The paper's log(1 / delta), for the confidence level 1 - delta."""
    return float(-np.log1p(-as_probability(confidence, "confidence")))


def as_flag(value: Any, name: str) -> bool:
    """True or False, and nothing that merely converts to one."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r:.60}; pass True or False.")
    return bool(value)


def as_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """One of a closed set of names."""
    if not isinstance(value, str) or value not in choices:
        options = ", ".join(map(repr, choices))
        raise ValueError(f"Unknown {name} {value!r:.60}; choose from {options}.")
    return value


def as_weights(value: Any, name: str, size: int, per: str) -> Floats:
    """A non-negative, non-increasing sequence. A single number is repeated."""
    array = as_floats(value, name)
    if array.ndim == 0:
        array = np.full(size, as_number(value, name))
    weights = as_vector(array, name, size, f"{per}, or a single number")
    if (negative := weights < 0).any():
        position = int(negative.argmax())
        raise ValueError(
            f"{name}[{position}] is {weights[position]:g}; weights must be non-negative."
        )
    if (rises := weights[1:] > weights[:-1]).any():
        position = int(rises.argmax())
        raise ValueError(
            f"{name} increases from position {position} to {position + 1}, but weights must be "
            f"non-increasing: they go by rank, largest first. Pass np.sort({name})[::-1]."
        )
    return weights


def as_floats(value: Any, name: str) -> Floats:
    """Real numbers as float64, with NaN for missing entries. Copies only to convert."""
    if value is None:
        raise ValueError(f"{name} is None; pass real numbers.")
    kinds = _plain_types(value, name)
    if row_index(value) is not None and all(kind.kind in "biuf" for kind in kinds):
        return value.to_numpy(float, na_value=np.nan)  # mixed types would otherwise be objects
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is ragged; give every row the same length.") from error
    if array.dtype.kind == "c":
        raise _complex(name)
    if array.dtype.kind not in "biuf":
        # A list with one text entry becomes all text, so look at the entries as given.
        entries = np.array(value, dtype=object) if array.dtype.kind in "US" else array
        array = _object_floats(entries, name, column_labels(value))
    array = array.astype(float, copy=False)
    return np.where(value.mask, np.nan, array) if np.ma.is_masked(value) else array


def _plain_types(value: Any, name: str) -> set[Any]:
    """The types of the columns. Categories and dates can convert to numbers that mean nothing."""
    is_table = hasattr(value, "columns")
    if not is_table and not hasattr(value, "dtype"):
        return set()
    kinds = list(value.dtypes) if is_table else [value.dtype]
    for kind in (distinct := set(kinds)):
        if str(kind).lower().startswith(("categ", "enum", "date", "time", "duration", "period")):
            column = (
                f"Column {list(value.columns)[kinds.index(kind)]!r:.80} of " if is_table else ""
            )
            raise ValueError(
                f"{column}{name} has type {kind!s:.60}; encode it as numbers or drop it."
            )
    return distinct


def _is_sparse_table(value: Any) -> bool:
    """Whether this is a pandas table of sparse columns, in which what is not stored is zero."""
    if not (hasattr(value, "columns") and hasattr(value, "sparse")):
        return False
    kinds = set(value.dtypes)
    return bool(kinds) and all(getattr(kind, "fill_value", 1) == 0 for kind in kinds)


def _object_floats(array: np.ndarray, name: str, labels: Labels) -> Floats:
    if array.dtype == object and set(map(type, array.flat)) <= {float, int, bool}:
        with suppress(OverflowError):
            return array.astype(float)
    floats = np.empty(array.shape)
    for index, entry in np.ndenumerate(array):
        if isinstance(entry, numbers.Real | Decimal | np.bool_):
            floats[index] = float(
                Decimal(entry) if isinstance(entry, int) else entry
            )  # no overflow
        elif entry is None or type(entry).__name__ == "NAType":
            floats[index] = np.nan
        elif isinstance(entry, numbers.Complex):
            raise _complex(name)
        elif not index:
            raise ValueError(f"{name} is {entry!r:.60}; pass real numbers.")
        else:
            raise ValueError(
                f"{name} has the non-numeric entry {entry!r:.60} at {_place(index, labels)}; "
                "convert text to numbers (pandas.to_numeric, pandas.get_dummies) or drop it."
            )
    return floats


def _sparse_floats(value: Any, name: str) -> Matrix:
    if value.dtype.kind == "c":
        raise _complex(name)
    columns = value.reshape(-1, 1) if value.ndim == 1 else value
    matrix = sparse.csc_array(columns.astype(float), copy=True)
    matrix.sum_duplicates()
    return matrix


def column_sums(matrix: Matrix) -> Floats:
    """Sums under irregular weights, which NaN and infinity survive and any edit changes."""
    with np.errstate(all="ignore"):
        return (1 + np.sqrt(np.arange(matrix.shape[0]) * 1e3 * np.pi) % 1) @ matrix


def require_finite_columns(matrix: Matrix, name: str, labels: Labels) -> Floats:
    """Refuse unusable entries. Returns the `column_sums`, which find the columns to look at."""
    sums = np.abs(signed := column_sums(matrix))
    for j in np.flatnonzero(~(sums <= LARGEST) | ((sums > 0) & (sums < 1 / LARGEST))):
        column = matrix[:, [j]].toarray().ravel() if sparse.issparse(matrix) else matrix[:, j]
        if not (usable := np.abs(column) <= LARGEST).all():
            row = int(usable.argmin())
            raise _unusable(name, column[row], _place((row, j), labels))
        if np.abs(column).max() < 1 / LARGEST:
            raise ValueError(
                f"All of column {j} of {name} is below {1 / LARGEST:g} in size; change its units."
            )
    return signed


def _place(index: Sequence[Any], labels: Labels) -> str:
    if len(index) != 2:
        return f"position {', '.join(map(str, index))}"
    row, column = index
    return f"row {row}, column {repr(labels[column])[:80] if labels else column}"


def _unusable(name: str, entry: float, place: str) -> ValueError:
    if np.isnan(entry):
        return ValueError(f"{name} has NaN (a missing value) at {place}; drop or fill it.")
    if np.isinf(entry):
        return ValueError(f"{name} has an infinite value at {place}; drop or replace it.")
    return ValueError(f"{name} has {entry:g} at {place}, beyond {LARGEST:g}; change its units.")


def _complex(name: str) -> ValueError:
    return ValueError(f"{name} has complex numbers; pass real ones, such as {name}.real.")
