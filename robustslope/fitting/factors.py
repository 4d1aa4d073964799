"""Turn the category and text columns of a table into one 0/1 column per level."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.fitting.labels import paired_columns
from robustslope.inputs import Labels, as_matrix, column_labels

DENSE_ENTRIES = 1_000_000  # a larger matrix of mostly dummies is stored sparse
FEWEST_FOR_IDENTIFIER = 10  # rows


@dataclass(frozen=True, eq=False)
class Factor:
    """A column of labels.

    Attributes:
        levels: The labels that occur, in the order of their type or else sorted.
        shares: The share of the rows in each.
        unused: The labels that its type declares, but that no row has.
    """

    name: Any
    levels: tuple[Any, ...]
    shares: Floats
    unused: frozenset[Any]

    @classmethod
    def of(cls, name: Any, column: Any, counted: Indices) -> "Factor | None":
        """The factor in the `counted` rows of a table's column, or None if it holds numbers."""
        kind = str(column.dtype).lower()
        if not kind.startswith(("categ", "enum", "obj", "str", "large_str", "dictionary")):
            return None
        labels, declared = _labels(name, column), _declared_levels(column)
        counts = Counter(labels[counted].tolist())
        if not kind.startswith(("categ", "enum", "dictionary")):
            if not all(isinstance(label, str) for label in counts):
                return None
            _require_labels(name, counts)
        levels = tuple(label for label in declared or sorted(counts) if label in counts)
        shares = np.array([counts[label] for label in levels]) / counted.size
        return cls(name, levels, shares, frozenset([*declared, *labels]) - set(levels))

    def dummies(self, column: Any) -> Matrix:
        """One column per level. An unused level is the average of the others."""
        labels = _labels(self.name, column).tolist()
        positions = {label: j for j, label in enumerate(self.levels)}
        codes = np.array([positions.get(label, -1) for label in labels])
        for row in np.flatnonzero(codes < 0):
            if labels[row] not in self.unused:
                raise ValueError(
                    f"Column {self.name!r} of X has the label {labels[row]!r:.60} at row {row}, "
                    "which the fit has not seen. Correct it, or fit with a category type that "
                    "lists it: such a level gets the average effect."
                )
        return sparse.vstack([sparse.eye_array(len(self.levels)), self.shares[None]], "csr")[codes]


@dataclass(frozen=True, eq=False)
class Encoding:
    """How a user's table becomes a matrix: each factor gives way to its levels, in place.

    Attributes:
        labels: The names of the table's columns, if it has any.
        factors: For each of those columns its factor, or None for numbers.
    """

    labels: Labels
    factors: tuple[Factor | None, ...]

    @classmethod
    def of(cls, X: Any, counted: Indices) -> "Encoding":
        """The encoding that the `counted` rows of X call for."""
        if (labels := column_labels(X)) is None:
            return cls(None, ())
        numeric = {kind: _is_numeric(kind) for kind in set(X.dtypes)}
        factors = [
            None if numeric[kind] else Factor.of(labels[j], _columns(X, j), counted)
            for j, kind in enumerate(X.dtypes)
        ]
        return cls(labels, tuple(factors))

    @property
    def names(self) -> Labels:
        """The names of the matrix's columns. A level is called "column[label]"."""
        if self.labels is None:
            return None
        names: list[Any] = []
        for label, factor in zip(self.labels, self.factors, strict=True):
            names += [f"{label}[{level}]" for level in factor.levels] if factor else [label]
        return tuple(names)

    @property
    def origin(self) -> Indices:
        """For each column of the matrix, the position of its column in the table."""
        widths = [len(factor.levels) if factor else 1 for factor in self.factors]
        return np.repeat(np.arange(len(widths)), widths)

    def matrix(self, X: Any) -> Matrix:
        """The checked matrix of a table like the fitted one. Named columns pair by name."""
        X = paired_columns(X, self.labels)
        if not any(self.factors) or column_labels(X) is None:
            return as_matrix(X)
        numeric = [j for j, factor in enumerate(self.factors) if factor is None]
        others = [(j, factor) for j, factor in enumerate(self.factors) if factor]
        blocks = [sparse.csr_array(as_matrix(_columns(X, numeric)))] if numeric else []
        blocks += [factor.dummies(_columns(X, j)) for j, factor in others]
        sources = numeric + [j for j, factor in others for _ in factor.levels]
        matrix = sparse.hstack(blocks, "csc")[:, np.argsort(sources, kind="stable")]
        entries = matrix.shape[0] * matrix.shape[1]
        return matrix if entries > max(DENSE_ENTRIES, 20 * matrix.nnz) else matrix.toarray()

    def positions(self, column: Any, p: int, name: str) -> Indices:
        """The matrix's columns for a column of the table, by name or position, or for a level."""
        origin = np.arange(p) if self.labels is None else self.origin
        if not isinstance(column, bool | np.bool_):
            if self.labels is not None and self.labels.count(column) == 1:
                return np.flatnonzero(origin == self.labels.index(column))
            if (names := self.names) is not None and names.count(column) == 1:
                return np.array([names.index(column)])
            if isinstance(column, int | np.integer) and 0 <= column <= origin[-1]:
                return np.flatnonzero(origin == column)
        raise ValueError(
            f"{name} has {column!r:.60}, which does not name one column of X; pass a column's "
            f"name, or its position from 0 to {origin[-1]}."
        )


def _is_numeric(kind: Any) -> bool:
    return str(kind).lower().startswith(("float", "int", "uint", "bool"))


def _columns(table: Any, which: Any) -> Any:
    return table.iloc[:, which] if hasattr(table, "iloc") else table[:, which]


def _labels(name: Any, column: Any) -> np.ndarray:
    missing = np.asarray(column.isna() if hasattr(column, "isna") else column.is_null())
    if missing.any():
        raise ValueError(
            f"X has a missing value at row {missing.argmax()}, column {name!r}; drop it, or fill "
            "it with a label of its own."
        )
    return np.fromiter(column.to_list(), dtype=object, count=missing.size)


def _declared_levels(column: Any) -> list[Any]:
    """Those of a pandas category or a polars Enum."""
    declared: Any = getattr(column.dtype, "categories", None)
    return declared.to_list() if hasattr(declared, "to_list") else []


def _require_labels(name: Any, counts: Counter[str]) -> None:
    """Refuse text that is more likely a quantity or an identifier than a factor."""
    remedy = "If its entries are the levels of a factor, give it the category type."
    numbers = {label for label in counts if _looks_like_a_number(label)}
    if 2 * len(numbers) > len(counts):
        example = next((label for label in counts if label not in numbers), next(iter(counts)))
        raise ValueError(
            f"Column {name!r} of X holds numbers or dates as text, with entries such as "
            f"{example!r:.60}; convert it to numbers (pandas.to_numeric). {remedy}"
        )
    alone = sum(count == 1 for count in counts.values())
    if counts.total() >= FEWEST_FOR_IDENTIFIER and 2 * alone > counts.total():
        raise ValueError(
            f"Column {name!r} of X has a label of its own in most rows, like an identifier; drop "
            f"it or make it the index. {remedy}"
        )


def _looks_like_a_number(text: str) -> bool:
    """Also "1,200", "$3.50", "12%", "1e-3" and "2024-05-01", but not "18-24" or "65+"."""
    bare = text.strip().lstrip("+-$€£").rstrip("% €").lower()
    if bare.count("-") != 1 or "e-" in bare:
        bare = bare.translate(str.maketrans("", "", "-/:., "))
    return bare.replace("e+", "e").replace("e", "", 1).isdigit() and bare[0] != "e"
