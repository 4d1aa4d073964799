"""Judge a folder of answers from a solver in another language."""

import time
from dataclasses import replace
from pathlib import Path

from robustslope.files.reading import load_answer, load_problem
from robustslope.validation.auditing import failure_of
from robustslope.validation.auditing.grouping import groups_of
from robustslope.validation.auditing.report import Report
from robustslope.validation.auditing.runs import Run, judged
from robustslope.validation.cases import solution_if_feasible
from robustslope.validation.diagnosis.causes import SECONDS
from robustslope.validation.statements import arguments_of


def check_folder(cases: Path, answers: Path, tol: float, strict: bool) -> Report:
    """Judge each NAME.json of `cases` by the file of that name in `answers`, and group failures."""
    if not answers.is_dir():
        raise ValueError(f"{cases} is a folder of cases, so {answers} must be one of answers.")
    if not (files := sorted(cases.glob("*.json"))):
        raise ValueError(f"{cases} has no JSON files; `robustslope cases {cases}` writes some.")
    runs = [_run(file, answers / file.name, tol, strict) for file in files]
    failures = [
        failure_of(group, runs, min(group.runs, key=lambda run: run.size))
        for group in groups_of(runs, time.monotonic() + SECONDS)
    ]
    verdicts = {run.name: run.verdict for run in runs}
    return Report(model=str(cases), failures=tuple(failures), verdicts=verdicts)


def _run(case: Path, answer: Path, tol: float, strict: bool) -> Run:
    problem = load_problem(case)
    run = Run(case.stem, arguments_of(problem), problem)
    if not answer.exists():
        return replace(run, error=f"The answer is missing: there is no {answer}.")
    try:
        run = replace(run, returned=load_answer(answer, problem))
    except ValueError as error:
        return replace(run, error=f"The answer cannot be read: {error}")
    return judged(run, solution_if_feasible(problem), tol, strict)
