"""`robustslope solve CASE`."""

import argparse
import sys
from typing import Any

from robustslope.cli.arguments import add_shared_arguments, problem_named
from robustslope.files.writing import replace_file, solved_json
from robustslope.validation.cases import solution_if_feasible
from robustslope.validation.proof import prove, require_provable


def register(subparsers: Any) -> None:
    purpose = "solve a problem and print its certified solution"
    parser = subparsers.add_parser("solve", help=purpose, description=purpose)
    add_shared_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="save the problem and its solution")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="give up after this")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    problem = problem_named(args.case)
    if args.prove:
        require_provable(problem)
    solution = solution_if_feasible(problem, args.time_limit)
    if args.output:
        replace_file(args.output, solved_json(problem, solution))
    if args.json:
        print(solved_json(problem, solution), end="")
    else:
        print(solution or f"{problem}\nInfeasible: no point of the domain meets the bound.")
    if args.prove and solution is not None:
        print(prove(solution), file=sys.stderr if args.json else sys.stdout)
    return 0
