"""`robustslope study NAME`."""

import argparse
from pathlib import Path
from typing import Any

STUDIES = {
    "slides": "the slides' four main tables, printed value beside ours",
    "blind": "the slides' tables of methods that ignore missing entries",
    "portfolio": "portfolio replication with a hidden asset",
    "rates": "error against n, s, o and tau, beside the paper's rates",
    "weights": "sorted against fixed shift weights",
    "deviations": "quantiles of the error under heavy tails",
    "invariance": "error against the noise level",
    "breakdown": "error against the share of outliers, beside Lasso and Huber",
}


def register(subparsers: Any) -> None:
    purpose = "run an experiment, print its table and save it with a figure"
    parser = subparsers.add_parser("study", help=purpose, description=purpose)
    parser.set_defaults(run=run)
    names = parser.add_subparsers(dest="study", required=True, metavar="NAME")
    parsers = {name: names.add_parser(name, help=h, description=h) for name, h in STUDIES.items()}
    for each in parsers.values():
        _add_run_arguments(each)
    parsers["slides"].add_argument(
        "--protocol",
        choices=("matching", "printed"),
        default="matching",
        help="the one that gives the slides' numbers (default), or the one that they describe",
    )
    _add_price_arguments(parsers["portfolio"])


def run(args: argparse.Namespace) -> int:
    from robustslope import studies  # its error names the extra to install

    folder, own = Path(args.output), _own_arguments(args)
    study = getattr(studies, args.study)(
        **own,
        quick=args.quick,
        replications=args.replications,
        seed=args.seed,
        jobs=args.jobs,
        cache=folder / "cache",
    )
    paths = study.save(folder)
    print(study)
    print("Saved", ", ".join(map(str, paths)))
    return 0


def _add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--quick", action="store_true", help="use few replications")
    add("--replications", type=int, metavar="N", help="use this many for each setting")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--jobs", type=int, metavar="N", help="processes, or -1 for all cores (default: 1)")
    add(
        "-o",
        "--output",
        default="robustslope-studies",
        metavar="FOLDER",
        help="for the results, and the cache from which a study resumes (default: %(default)s)",
    )


def _add_price_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group().add_argument
    source("--prices", metavar="CSV", help="closing prices (default: a simulated market)")
    source("--skfolio", action="store_true", help="use skfolio's sample prices of 2007")
    add = parser.add_argument
    add("--opening", metavar="CSV", help="opening prices (default: the close before)")
    add("--date-format", default="ISO8601", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add(
        "--hold",
        action="append",
        nargs="+",
        metavar="ASSET",
        help="a portfolio, whose last asset is hidden; repeat it for several",
    )
    add("--delta", type=float, default=0.5, help="the selector's delta (default: %(default)s)")


def _own_arguments(args: argparse.Namespace) -> dict[str, Any]:
    from robustslope.studies import read_prices, skfolio_prices

    if args.study != "portfolio":
        return {"protocol": args.protocol} if args.study == "slides" else {}
    if args.opening and not args.prices:
        raise ValueError("--opening needs the closing prices too; add --prices.")
    files = {"prices": args.prices, "opening": args.opening}
    prices = {
        k: read_prices(file, args.date_format) for k, file in files.items() if file is not None
    }
    if args.skfolio:
        prices["prices"] = skfolio_prices()
    return {**prices, "portfolios": args.hold, "delta": args.delta}
