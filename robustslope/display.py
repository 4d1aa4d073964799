"""One summary, rendered for a terminal and for a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats

MOST_ROWS, FEW_ENTRIES = 20, 6


@dataclass(frozen=True)
class Summary:
    """A title, labelled facts, an optional table whose first row is its header, and notes.

    `latex` is a formula for notebooks. It must hold no text of the user's.
    """

    title: str
    facts: Sequence[tuple[str, str]]
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    latex: str = ""

    def text(self) -> str:
        lines = [self.title, *_aligned(self.facts)]
        if self.table:
            lines += ["", *_aligned(self.table)]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def html(self) -> str:
        facts = "".join(f"<tr>{_cell('th', k)}{_cell('td', v)}</tr>" for k, v in self.facts)
        rows = "".join(
            "<tr>" + "".join(_cell("td" if i else "th", cell) for cell in row) + "</tr>"
            for i, row in enumerate(self.table)
        )
        tables = "".join(f"<table>{body}</table>" for body in (facts, rows) if body)
        notes = "".join(f"<p><em>{escape(note)}</em></p>" for note in self.notes)
        formula = f"<div>$${escape(self.latex)}$$</div>" if self.latex else ""
        # The classes stop MathJax from typesetting dollar signs in a user's names.
        return (
            f'{formula}<div class="tex2jax_ignore mathjax_ignore">'
            f"<strong>{escape(self.title)}</strong>{tables}{notes}</div>"
        )


class Summarised(ABC):
    """Prints as its summary."""

    @abstractmethod
    def summary(self) -> Summary:
        """What to show."""

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


def coefficient_table(coef: Floats, names: Sequence[Any] | None) -> list[Sequence[str]]:
    """The non-zero coefficients in column order; of very many, the largest."""
    support = np.flatnonzero(coef)
    shown = np.sort(support[np.argsort(-np.abs(coef[support]), kind="stable")[:MOST_ROWS]])
    rows: list[Sequence[str]] = [
        (str(j if names is None else names[j]), f"{coef[j]: .10g}") for j in shown
    ]
    if support.size > shown.size:
        rows.append(("...", f" {support.size - shown.size} smaller ones"))
    return [("column", " coef"), *rows] if rows else []


def variable_table(variables: Sequence[tuple[str, Any]]) -> list[Sequence[str]]:
    """A line for each variable, with its first non-zero entries."""
    rows: list[Sequence[str]] = [("variable", "non-zero", "values")]
    for name, value in variables[:MOST_ROWS]:
        entries = np.ravel(value.toarray() if sparse.issparse(value) else value)
        support, is_short = np.flatnonzero(entries), entries.size <= FEW_ENTRIES
        texts = [f"{entry:.8g}" for entry in entries[:FEW_ENTRIES]]
        if not is_short:
            texts = [f"[{j}] {entries[j]:.6g}" for j in support[:4]] + ["..."] * (support.size > 4)
        rows.append((name, f"{support.size:,} of {entries.size:,}", "  ".join(texts)))
    return rows


def weights_text(weights: Floats) -> str:
    """A weight sequence by its ends."""
    first, last = weights[0], weights[-1]
    return f"{first:.6g}" if first == last else f"{first:.6g} down to {last:.6g}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def _cell(tag: str, text: str) -> str:
    return f'<{tag} style="text-align:left">{escape(text)}</{tag}>'
