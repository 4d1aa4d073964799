"""`robustslope cases [DIR]`."""

import argparse
from pathlib import Path
from typing import Any

from robustslope.files.writing import save
from robustslope.validation.cases import catalogue
from robustslope.validation.statements import OPTIONS


def register(subparsers: Any) -> None:
    purpose = "list the reference cases, or export them with their solutions"
    parser = subparsers.add_parser("cases", help=purpose, description=purpose)
    parser.add_argument("folder", nargs="?", metavar="DIR", help="where to write NAME.json")
    parser.add_argument(
        "--builder", action="append", default=[], help="only this builder's cases; may be repeated"
    )
    parser.add_argument("--kind", help="only the cases of this kind, such as correlated")
    parser.add_argument(
        "--supports",
        metavar="OPTIONS",
        help=f"only the cases within these options, with commas, or all: {', '.join(OPTIONS)}",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    supports = args.supports
    supports = supports if supports in (None, "all") else supports.replace(",", " ").split()
    cases = catalogue(*args.builder, kind=args.kind, supports=supports)
    if args.folder is None:
        width = max((len(each.name) for each in cases), default=0)
        print("\n".join(f"{each.name:{width}}  {each.purpose}" for each in cases))
        return 0
    folder = Path(args.folder)
    folder.mkdir(parents=True, exist_ok=True)
    for each in cases:
        save(each, folder / f"{each.name}.json")
    print(f"Wrote {len(cases)} case{'s' * (len(cases) != 1)} to {folder}")
    return 0
