"""The arguments that `solve` and `check` share."""

import argparse
from pathlib import Path

from robustslope.files.reading import load_problem
from robustslope.problems.problem import Problem
from robustslope.validation.cases import case


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help="a JSON file, or a name from the catalogue")
    parser.add_argument(
        "--prove", action="store_true", help="also bound the optimal value in exact arithmetic"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def problem_named(name: str) -> Problem:
    """The problem in the file of this name, or else in the catalogue."""
    path = Path(name)
    is_path = path.suffix or path.name != name or (path.exists() and not path.is_dir())
    return load_problem(path) if is_path else case(name).problem
