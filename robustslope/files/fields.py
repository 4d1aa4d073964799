"""Read the fields of a JSON object, in the shapes that Python, R and Julia give them."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.errors import require_memory

NOT_FINITE = {"NA": np.nan, "NaN": np.nan, "Inf": np.inf, "-Inf": -np.inf}  # as jsonlite writes
BYTES_PER_COLUMN = 100  # of a problem, however few entries its matrix has


def parse(content: bytes) -> Any:
    """JSON as Python objects. A key that is given twice is refused."""
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"This is not valid JSON ({error}).") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"The field {key!r} is given {count} times; keep one.")
    return dict(pairs)


@dataclass(frozen=True)
class Fields:
    """A JSON object, and the path by which messages call it."""

    values: dict[str, Any]
    path: str = ""

    def __contains__(self, key: str) -> bool:
        """Whether the field has a value. jsonlite writes NULL as {}."""
        return self.values.get(key) not in (None, {})

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def raw(self, key: str) -> Any:
        if key not in self:
            raise ValueError(f"The field {self.name(key)} is missing.")
        return self.values[key]

    def allow_only(self, keys: Collection[str]) -> None:
        """Refuse other fields, since a misspelt one would silently take its default."""
        for key in self.values:
            if key not in keys and key in self:
                raise ValueError(
                    f"The field {self.name(key)!r} is unknown here; use only {', '.join(keys)}."
                )

    def object(self, key: str) -> "Fields":
        return Fields(self._single(key, dict, "an object"), self.name(key))

    def text(self, key: str) -> str:
        return self._single(key, str, "a string")

    def flag(self, key: str) -> bool:
        return self._single(key, bool, "true or false")

    def number(self, key: str) -> float:
        values = self.vector(key)
        if values.size != 1:
            raise ValueError(f"{self.name(key)} has {values.size} entries; write one number.")
        return float(values[0])

    def vector(self, key: str) -> Floats:
        """A list, one bare number, or a matrix with one row or one column."""
        values = self._numbers(key)
        if values.ndim == 2 and min(values.shape) > 1:
            raise ValueError(f"{self.name(key)} has shape {values.shape}; write one flat list.")
        return values.ravel()

    def labels(self, key: str) -> tuple[str | int, ...]:
        labels = self.raw(key)
        labels = labels if isinstance(labels, list) else [labels]
        if not all(isinstance(label, str | int) for label in labels):
            raise ValueError(f"{self.name(key)} must be a list of strings or integers.")
        return tuple(labels)

    def matrix(self, key: str, height: int, per: str) -> Matrix:
        """A list of rows, {"columns": ...} or sparse triplets, with one row `per` something."""
        if not isinstance(self.raw(key), dict):
            matrix = self._table(key)
        elif "columns" in (parts := self.object(key)):
            parts.allow_only(["columns"])
            matrix = parts._table("columns").T
        else:
            matrix = parts._triplets()
        if matrix.shape[0] != height:
            raise ValueError(
                f"{self.name(key)} has {matrix.shape[0]} rows, but {per} has {height} entries. "
                f'If it lists columns, as Julia writes a matrix, write "{key}": {{"columns": ...}}.'
            )
        return matrix

    def _table(self, key: str) -> Floats:
        values = self._numbers(key)
        return values if values.ndim == 2 else values.reshape(-1, 1)

    def _triplets(self) -> Matrix:
        self.allow_only(["shape", "row", "column", "value"])
        shape = self._indices("shape", 2**31)
        if shape.size != 2:
            raise ValueError(f"{self.name('shape')} must hold the numbers of rows and columns.")
        require_memory(self.name("shape"), BYTES_PER_COLUMN * float(shape[1]), "Check it.")
        rows, columns = self._indices("row", shape[0]), self._indices("column", shape[1])
        values = self.vector("value")
        if not rows.size == columns.size == values.size:
            raise ValueError(f"The row, column and value of {self.path} differ in length.")
        return sparse.csc_array((values, (rows, columns)), shape=tuple(shape))

    def _indices(self, key: str, end: int) -> Indices:
        values = self.vector(key)
        usable = (values >= 0) & (values < end) & (values == np.floor(values))
        if not usable.all():
            position = int(usable.argmin())
            raise ValueError(
                f"{self.name(key)}[{position}] is {values[position]:g}; write a whole number from "
                f"0 to {end - 1}."
            )
        return values.astype(np.intp)

    def _single(self, key: str, kind: type, expected: str) -> Any:
        value = self.raw(key)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if not isinstance(value, kind):
            raise ValueError(f"{self.name(key)} is {json.dumps(value):.40}; write {expected}.")
        return value

    def _numbers(self, key: str) -> Floats:
        value, name = self.raw(key), self.name(key)
        if not isinstance(value, list):
            return np.array([value if type(value) is float else _float(value, name)])
        if not (value and all(isinstance(row, list) for row in value)):
            return np.array(_floats(value, name))
        for i, row in enumerate(value):
            if len(row) != len(value[0]):
                raise ValueError(
                    f"{name}[{i}] has {len(row)} entries, but {name}[0] has {len(value[0])}."
                )
        return np.array([_floats(row, f"{name}[{i}]") for i, row in enumerate(value)])


def _floats(entries: list[Any], name: str) -> list[float]:
    return [x if type(x) is float else _float(x, f"{name}[{i}]") for i, x in enumerate(entries)]


def _float(entry: Any, name: str) -> float:
    if type(entry) is int:
        return float(str(entry))  # too large an integer becomes infinite, as a float's text does
    if entry is None:
        return np.nan
    if isinstance(entry, str) and entry in NOT_FINITE:
        return NOT_FINITE[entry]
    raise ValueError(f"{name} is {json.dumps(entry):.40}; write a number, without quotes.")
