"""Keep the labels of tables: pair columns by name, and carry names over to results."""

from collections import Counter
from typing import Any

import numpy as np

from robustslope.arrays import Floats
from robustslope.inputs import Labels, as_matrix, column_labels, row_index


def predict(X: Any, coef: Floats, intercept: float, names: Labels, name: str = "X") -> Floats:
    """intercept + X coef. Where the fit and X both name their columns, they pair by name."""
    matrix = as_matrix(paired_columns(X, names, name), name)
    if matrix.shape[1] != coef.size:
        hint = " Pass a single row as a table of one row." if np.ndim(X) == 1 else ""
        raise ValueError(
            f"{name} has {matrix.shape[1]} columns, but the fit has {coef.size}; pass the columns "
            f"that it was fitted on.{hint}"
        )
    return intercept + matrix @ coef


def paired_columns(X: Any, names: Labels, name: str = "X") -> Any:
    """X with the named columns in their order, if it names its own."""
    labels, index = column_labels(X), row_index(X)
    if names is not None and labels is None and index is not None and len(names) > 1:
        X, labels = X.to_frame().T, tuple(index)  # one row of a pandas table
    if names is not None and labels is not None and labels != names:
        positions = _positions(labels, names, name)
        X = X.iloc[:, positions] if hasattr(X, "iloc") else X[:, positions]
    return X


def same_rows(first: Any, second: Any) -> bool:
    """Whether two tables have the same index, or either has none."""
    ours, theirs = row_index(first), row_index(second)
    return ours is None or theirs is None or bool(ours.equals(theirs))


def same_labels(first: Any, second: Any) -> bool:
    """Whether two tables agree in whichever of column names and row index both have."""
    ours, theirs = column_labels(first), column_labels(second)
    return (ours is None or theirs is None or ours == theirs) and same_rows(first, second)


def labelled_like(table: Any, values: Floats) -> Any:
    """The values as a DataFrame with the table's labels, if the table is from pandas."""
    if row_index(table) is None:
        return values
    import pandas as pd

    return pd.DataFrame(values, table.index, getattr(table, "columns", None))


def _positions(labels: tuple[Any, ...], names: tuple[Any, ...], name: str) -> list[int]:
    """Where each of the fit's columns is among the labels."""
    offered, wanted = Counter(labels), Counter(names)
    for label in names:
        if label not in offered:
            raise ValueError(f"{name} has no column {label!r}; pass every column of the fit.")
        if offered[label] > 1 or wanted[label] > 1:
            raise ValueError(
                f"Several columns are named {label!r}, so those of {name} cannot be paired by "
                "name; pass exactly the columns of the fit, in their order."
            )
    position = {label: j for j, label in enumerate(labels)}
    return [position[label] for label in names]
