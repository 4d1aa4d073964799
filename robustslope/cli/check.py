"""`robustslope check CASE ANSWER`, where both are files or both are folders."""

import argparse
import json
from pathlib import Path
from typing import Any

from robustslope.cli.arguments import add_shared_arguments, problem_named
from robustslope.files.reading import load_answer
from robustslope.inputs import as_probability
from robustslope.validation.auditing.folders import check_folder
from robustslope.validation.judge import TOL, check


def register(subparsers: Any) -> None:
    purpose = "judge another solver's answer: exit status 0 if it is right, 1 if it is wrong"
    parser = subparsers.add_parser("check", help=purpose, description=purpose)
    add_shared_arguments(parser)
    parser.add_argument(
        "answer",
        metavar="ANSWER",
        help='a JSON file such as {"coef": [1.5, 0]}; if CASE is a folder of cases, a folder with '
        "an answer of the same name for each",
    )
    parser.add_argument(
        "--tol", type=float, default=TOL, help="the limit on suboptimality (default: %(default)g)"
    )
    parser.add_argument(
        "--strict", action="store_true", help="also fail a missing or extra column, however small"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    result: Any
    if Path(args.case).is_dir() and not Path(args.answer).is_file():
        if args.prove:
            raise ValueError("--prove takes one case, not a folder.")
        tol = as_probability(args.tol, "tol")
        result = check_folder(Path(args.case), Path(args.answer), tol, args.strict)
    else:
        problem = problem_named(args.case)
        answer = load_answer(args.answer, problem)
        if answer["coef"] is None and hasattr(problem, "lam") and problem.region.is_reals:
            raise ValueError(f"{args.answer}: infeasible is true, but only a selector can be.")
        result = check(problem, **answer, tol=args.tol, strict=args.strict, prove=args.prove)
    print(json.dumps(result.to_dict(), indent=2) if args.json else result)
    return 0 if result.ok else 1
