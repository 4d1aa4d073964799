"""What `audit` found."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.display import Summarised, Summary
from robustslope.files.writing import replace_file, save
from robustslope.problems.design import dense
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.registry import BUILDERS
from robustslope.validation.statements import Arguments
from robustslope.validation.verdict import Verdict

MOST_NAMED = 3  # of the problems on which a failure was seen
MOST_PRINTED = 15  # lines of a test; a longer one is left in `Failure.test`


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Failure(Summarised):
    """One kind of failure, on the smallest problem that was found to show it.

    Attributes:
        kind: "converged to the wrong point", "did not converge", "diverged", "depends on units",
            "raised an error", "gave no usable answer", or "gave a wrong answer" where the evidence
            does not decide.
        causes: The names of the known mistakes that explain it. Several if none can be ruled out.
        findings: Those causes in words, or what else is known.
        conditions: What all of the failing problems have in common, such as "intercept".
        seen_on: The names of those problems.
        problem: The smallest one.
        arguments: What its builder or model was given.
        answer: What the solver returned for it.
        verdict: The verdict on that, or None if the solver raised.
        test: The source of a test that fails in this way.
    """

    kind: str
    causes: tuple[str, ...]
    findings: tuple[str, ...]
    conditions: tuple[str, ...]
    seen_on: tuple[str, ...]
    problem: Any
    arguments: Arguments
    answer: Any
    verdict: Verdict | None
    test: str = ""

    @property
    def title(self) -> str:
        return f"{self.kind}: {' or '.join(self.causes)}" if self.causes else self.kind

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the problem as JSON, for `robustslope check`. Of another model, only X and y."""
        if getattr(self.problem, "name", None) not in BUILDERS:
            data = {name: dense(values).tolist() for name, values in self.arguments.items()}
            replace_file(path, [json.dumps(data).encode()])
        else:
            save(self.problem, path)

    def summary(self) -> Summary:
        facts = [("seen on", _some(self.seen_on))]
        if self.conditions:
            facts.append(("only with", "; ".join(self.conditions)))
        facts.append(("smallest", "{} x {}".format(*np.shape(self.arguments["X"]))))
        right = getattr(getattr(self.verdict, "reference", None), "coef", None)
        returned = getattr(self.answer, "coef", self.answer)
        returned = returned.get("coef") if isinstance(returned, dict) else returned
        for label, values in (("returned", returned), ("right", right)):
            if isinstance(values, np.ndarray) and values.size <= 8:
                facts.append((label, np.array2string(values.ravel() + 0.0, 200, precision=6)))
        return Summary(f"The solver {self.title}", facts, (), self.findings)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Summarised):
    """The result of an audit. It is true if `ok`.

    Attributes:
        model: The name of the builder or of the model.
        failures: One for each kind, the best explained first.
        verdicts: The verdict on each problem by name, or None where the solver gave no answer.
        skipped: Why each of the other problems was passed over, by name.
        not_tried: The options that were left out.
    """

    model: str
    failures: tuple[Failure, ...]
    verdicts: dict[str, Verdict | None]
    skipped: dict[str, str] = field(default_factory=dict)
    not_tried: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether every answer was right."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each failure's problem to a JSON file in the folder, which is made if need be."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for number, failure in enumerate(self.failures, 1):
            failure.save(Path(folder) / f"{number}-{slug(self.model, failure.title)}.json")

    def to_dict(self) -> dict[str, Any]:
        """The report as strict JSON can hold it."""
        fields = ("kind", "causes", "findings", "conditions", "seen_on")
        return {
            "ok": self.ok,
            "failures": [{name: getattr(each, name) for name in fields} for each in self.failures],
            "verdicts": {k: v if v is None else v.to_dict() for k, v in self.verdicts.items()},
        }

    def summary(self) -> Summary:
        count, right = len(self.verdicts), sum(map(bool, self.verdicts.values()))
        kinds = f"{len(self.failures)} kind{'s' * (len(self.failures) > 1)} of failure"
        title = "PASS: every answer is optimal" if self.ok else f"FAIL: {kinds}"
        facts = [("problems", self.model), ("right", f"{right} of {count}")]
        for reason in dict.fromkeys(self.skipped.values()):
            names = [name for name, own in self.skipped.items() if own == reason]
            facts.append(("skipped", f"{_some(names)}: {reason}"))
        facts += [("not tried", ", ".join(self.not_tried))] * bool(self.not_tried)
        return Summary(title, facts)

    def __repr__(self) -> str:
        parts = [f"{n}. {each}\n\n{_shown(each, n)}" for n, each in enumerate(self.failures, 1)]
        return "\n\n".join(part.rstrip() for part in [self.summary().text(), *parts])

    def _repr_html_(self) -> str:
        return self.summary().html() + "".join(
            f"<hr>{each._repr_html_()}<pre><code>{escape(_shown(each, n))}</code></pre>"
            for n, each in enumerate(self.failures, 1)
        )


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + f" and {more} more" * (more > 0)


def _shown(failure: Failure, number: int) -> str:
    if failure.test.count("\n") <= MOST_PRINTED and len(failure.test) <= 100 * MOST_PRINTED:
        return failure.test
    return f"A test to paste is in failures[{number - 1}].test."


def slug(*parts: str) -> str:
    """Words joined for the name of a file or of a test."""
    return "_".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower().split(" or ")[0]))


def source_of_test(name: str, model: str, arguments: Arguments, assertion: Sequence[str]) -> str:
    """A test that builds `problem` and then runs the lines of `assertion`."""
    options = [
        f", {key}={_literal(value)}"
        for key, value in arguments.items()
        if key not in ("X", "y") and not (isinstance(value, str) and value == "reals")
        if value is not False or (key == "standardize" and "lam" not in arguments)
    ]
    imports = ["import numpy as np", *["import scipy.sparse"] * sparse.issparse(arguments["X"])]
    body = [f"{key} = {_literal(arguments[key])}" for key in ("X", "y")]
    body += [f"problem = {model}(X, y{''.join(options)})", *assertion]
    lines = [*imports, "import robustslope as rs", "", f"def test_{name}():"]
    return "\n".join([*lines, *(f"    {line}" for line in body)])


def _literal(value: Any) -> str:
    if isinstance(value, Polyhedron):
        return f"rs.validation.Polyhedron({_literal(dense(value.G))}, {_literal(value.h)})"
    if sparse.issparse(value):
        return f"scipy.sparse.csc_array({_literal(dense(value))})"
    text = repr(np.asarray(value).tolist())
    return f"np.array({text})" if np.ndim(value) else text
