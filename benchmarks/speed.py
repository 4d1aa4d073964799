"""Print the tables of docs/benchmarks.md. BLAS and OpenMP run on one thread. Linux only."""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path

import cliff_rows
import option_rows
import path_rows
import penalised_rows
import selector_rows
import table_rows
from measure import HEADER
from peers import PEERS
from threadpoolctl import threadpool_limits

SIZE_HEADER = "| builder | X | non-zero | time | gap | extra memory |\n|---|---|--:|--:|--:|--:|"


def tables(
    seed: int, files: list[Path], adelie: Path | None
) -> dict[str, tuple[str, Iterable[object]]]:
    def rows(*sources: Callable[[int], Iterable[object]]) -> Iterable[object]:
        return chain.from_iterable(source(seed) for source in sources)

    # The tables that fork the solvers come first: a fork hangs once their thread pools exist.
    return {
        "cvxpy": (HEADER, rows(penalised_rows.dotsort_rows, selector_rows.dense_program_rows)),
        **{name: (HEADER, rows(partial(penalised_rows.peer_rows, name))) for name in PEERS},
        "real": (HEADER, table_rows.rows(files)),
        "adelie": (HEADER, rows(partial(path_rows.adelie_rows, adelie))),
        "sortedl1": (HEADER, rows(path_rows.sortedl1_rows)),
        "options": (HEADER, rows(option_rows.own_rows, option_rows.peer_rows)),
        "cliffs": (HEADER, rows(cliff_rows.rows, selector_rows.cliff_rows)),
        "products": (HEADER, rows(penalised_rows.product_rows)),
        "paths": (HEADER, rows(penalised_rows.path_rows, selector_rows.path_rows)),
        "sizes": (SIZE_HEADER, rows(penalised_rows.size_lines, selector_rows.size_lines)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tables(0, [], None), help="some of the tables")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--data", nargs="+", type=Path, default=[], help="CSV files, with y first")
    parser.add_argument("--adelie", type=Path, help="a Python that has adelie")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name, (header, rows) in tables(
            arguments.seed, arguments.data, arguments.adelie
        ).items():
            if name in (arguments.only or [name]):
                print(f"\n## {name}\n\n{header}")
                for row in rows:
                    print(row, flush=True)


if __name__ == "__main__":
    main()
