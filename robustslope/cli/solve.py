"""`robustslope solve CASE`."""

import argparse
import sys
from functools import partial
from typing import Any

from robustslope.cli.arguments import add_shared_arguments, problem_named
from robustslope.errors import InfeasibleError
from robustslope.files.writing import json_pieces, replace_file, require_json_path
from robustslope.solving.settings import METHODS
from robustslope.solving.solve import solve
from robustslope.validation.proof import prove, require_provable


def register(subparsers: Any) -> None:
    purpose = "solve a problem and print its certified solution"
    parser = subparsers.add_parser("solve", help=purpose, description=purpose)
    add_shared_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="save the problem and its solution")
    parser.add_argument("--method", choices=METHODS, default="auto", help="the engine to use")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="give up after this")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.output:
        require_json_path(args.output)
    problem = problem_named(args.case)
    if args.prove:
        require_provable(problem)
    try:
        solution = solve(problem, method=args.method, time_limit=args.time_limit)
    except InfeasibleError:
        solution = None
    pieces = partial(json_pieces, solution or problem, infeasible=solution is None)
    if args.output:
        replace_file(args.output, pieces())
    if args.json:
        sys.stdout.writelines(piece.decode() for piece in pieces())
    else:
        print(solution or f"{problem}\nInfeasible: no point of the domain meets the bound.")
    if args.prove and solution is not None:
        print(prove(solution), file=sys.stderr if args.json else sys.stdout)
    return 0
