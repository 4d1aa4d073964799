"""The `robustslope` command. Each subcommand's module has a `register` that sets its `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from robustslope.cli import cases, check, solve, study
from robustslope.errors import SolveError

UNUSABLE_INPUT, NO_RESULT, INTERRUPTED, BROKEN_PIPE = 2, 3, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status. Only a wrong answer gives 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a column's name
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(arguments)
    try:
        status = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return BROKEN_PIPE
    except OSError as error:
        message = f"{error.filename!s:.500}: {error.strerror}" if error.filename else str(error)
        return _fail(message, UNUSABLE_INPUT)
    except (ValueError, ImportError) as error:
        return _fail(str(error), UNUSABLE_INPUT)
    except SolveError as error:
        return _fail(str(error), NO_RESULT)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except Exception as error:  # left alone, Python would exit with the status of a wrong answer
        return _fail(f"Unexpected {type(error).__name__}: {error}", NO_RESULT)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="robustslope",
        description="Certified reference solutions of robust sparse regression problems.",
        epilog="Try: robustslope solve stackloss",
    )
    parser.add_argument("--version", action="version", version=version("robustslope"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (solve, check, cases, study):
        command.register(subparsers)
    return parser


def _fail(message: str, status: int) -> int:
    print("robustslope:", " ".join(message.splitlines()), file=sys.stderr)
    return status
