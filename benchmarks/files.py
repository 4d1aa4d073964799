"""Time and memory of `save` and `load`, against the standard library's JSON on the same matrix."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import duration, peak_bytes, timed

import robustslope as rs

HEADER = "| work | ours | memory | `json` | its memory | ratio |\n|---|--:|--:|--:|--:|--:|"


def lines(seed: int, n: int = 2000, p: int = 5000) -> Iterator[str]:
    X = np.random.default_rng(seed).standard_normal((n, p))
    problem = rs.lasso(X, X[:, 0], 0.1)
    with tempfile.TemporaryDirectory() as folder:
        path, plain = Path(folder, "ours.json"), Path(folder, "plain.json")
        works = {
            "save": (
                lambda: rs.save(problem, path),
                lambda: plain.write_text(json.dumps(X.tolist())),
            ),
            "load": (lambda: rs.load(path), lambda: np.array(json.loads(plain.read_bytes()))),
        }
        for name, pair in works.items():
            seconds = [timed(work)[0] for work in pair]
            costs = [
                f"{duration(each)} | {peak_bytes(work) / 1e6:,.0f} MB"
                for each, work in zip(seconds, pair, strict=True)
            ]
            ratio = seconds[1] / seconds[0]
            yield f"| `{name}`, {n:,} x {p:,} | {' | '.join(costs)} | {ratio:.1f} |"
        assert np.array_equal(rs.load(path).X, X)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs=2, type=int, default=(2000, 5000))
    print(HEADER, *lines(2027, *parser.parse_args().shape), sep="\n")
