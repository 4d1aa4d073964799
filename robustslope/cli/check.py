"""`robustslope check CASE ANSWER`."""

import argparse
import json
from typing import Any

from robustslope.cli.arguments import add_shared_arguments, problem_named
from robustslope.files.reading import load_answer
from robustslope.problems.selector import SelectorProblem
from robustslope.validation.judge import TOL, check


def register(subparsers: Any) -> None:
    purpose = "judge another solver's answer: exit status 0 if it is right, 1 if it is wrong"
    parser = subparsers.add_parser("check", help=purpose, description=purpose)
    add_shared_arguments(parser)
    parser.add_argument("answer", metavar="ANSWER", help='a JSON file such as {"coef": [1.5, 0]}')
    parser.add_argument(
        "--tol", type=float, default=TOL, help="the limit on suboptimality (default: %(default)g)"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    problem, answer = problem_named(args.case), load_answer(args.answer)
    if answer["coef"] is None and not isinstance(problem, SelectorProblem):
        raise ValueError(f"{args.answer}: infeasible is true, but only a selector can be.")
    verdict = check(problem, **answer, tol=args.tol, prove=args.prove)
    print(json.dumps(verdict.to_dict(), indent=2) if args.json else verdict)
    return 0 if verdict.ok else 1
