"""Read the fields of a JSON object, in the shapes that Python, R and Julia give them."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import jiter
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.errors import TooLargeError

NOT_FINITE = {"NA": np.nan, "NaN": np.nan, "Inf": np.inf, "-Inf": -np.inf}  # as jsonlite writes
FREE_COLUMNS = 2**21  # a file may declare this many columns more than it has bytes


def parse(path: str | os.PathLike[str]) -> tuple[Any, int]:
    """A JSON file as Python objects, and its size. A key that is given twice is refused."""
    content = Path(path).read_bytes()
    try:
        if (encoding := json.detect_encoding(content)) != "utf-8":
            content = content.decode(encoding).encode()
        values = jiter.from_json(content, allow_inf_nan=True, catch_duplicate_keys=True)
        return values, len(content)
    except ValueError as error:
        raise ValueError(f"This is not valid JSON ({error!s:.200}).") from None


def require_proportionate(name: str, columns: int, file_size: int) -> None:
    """Each column costs memory even if it is empty, so a small file cannot have very many."""
    if columns > file_size + FREE_COLUMNS:
        raise TooLargeError(
            f"{name} has {columns:,} columns, nearly all empty, but a file of {file_size:,} bytes "
            f"may have {file_size + FREE_COLUMNS:,}. Check the shape, or drop the empty columns."
        )


@dataclass(frozen=True)
class Fields:
    """A JSON object, the size of its file, and the path by which messages call it."""

    values: dict[str, Any]
    file_size: int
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
                    f"The field {self.name(key)!r:.80} is unknown here; use only {', '.join(keys)}."
                )

    def object(self, key: str) -> "Fields":
        return replace(self, values=self._single(key, dict, "an object"), path=self.name(key))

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
        require_proportionate(self.name("shape"), int(shape[1]), self.file_size)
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
            return np.array([_float(value, name)])
        if not (value and all(isinstance(row, list) for row in value)):
            return _floats(value, name)
        for i, row in enumerate(value):
            if len(row) != len(value[0]):
                raise ValueError(
                    f"{name}[{i}] has {len(row)} entries, but {name}[0] has {len(value[0])}."
                )
        return _floats(value, name, nested=True)


def _floats(value: list[Any], name: str, nested: bool = False) -> Floats:
    if set(map(type, chain.from_iterable(value) if nested else value)) <= {float, int}:
        with suppress(OverflowError):
            return np.array(value, dtype=float)
    if nested:
        return np.array([_floats(row, f"{name}[{i}]") for i, row in enumerate(value)])
    return np.array([_float(entry, f"{name}[{i}]") for i, entry in enumerate(value)])


def _float(entry: Any, name: str) -> float:
    if type(entry) in (float, int):
        return float(str(entry))  # too large an integer becomes infinite, as a float's text does
    if entry is None:
        return np.nan
    if isinstance(entry, str) and entry in NOT_FINITE:
        return NOT_FINITE[entry]
    raise ValueError(f"{name} is {json.dumps(entry):.40}; write a number, without quotes.")
