"""Timing, memory, and the row of a table of ratios."""

import multiprocessing
import resource
import signal
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

PEER_SECONDS, PEER_BYTES = 8.0, 12 * 10**9
HEADER = (
    "| work | ours | our gap | against | its time | its gap | ratio |\n"
    "|---|--:|--:|---|--:|--:|--:|"
)


class Stopped(float):
    """The time after which a baseline was stopped."""


@dataclass(frozen=True)
class Row:
    """Our time and gap against a baseline's."""

    work: str
    ours: float
    gap: float
    against: str
    baseline: float
    baseline_gap: float | None = None

    def __str__(self) -> str:
        over = "> " if isinstance(self.baseline, Stopped) else ""
        ratio = self.baseline / self.ours
        cells = [
            self.work,
            duration(self.ours),
            f"{self.gap:.0e}",
            self.against,
            over + duration(self.baseline),
            "" if self.baseline_gap is None else f"{self.baseline_gap:.0e}",
            over + (f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"),
        ]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least processor time of up to seven runs within half a second, and the result."""
    seconds: list[float] = []
    while len(seconds) < 7 and sum(seconds) < 0.5:
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def capped(work: Callable[[], Any], seconds: float = PEER_SECONDS) -> tuple[float, Any]:
    """`timed`, in a process that is stopped after `seconds` and cannot exhaust the memory."""

    def child() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
        signal.setitimer(signal.ITIMER_REAL, seconds)  # its signal ends the process
        sender.send(timed(work))

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode != -signal.SIGALRM:
            raise
        return Stopped(seconds), None


def peak_bytes(work: Callable[[], Any]) -> int:
    """The most that Python and NumPy allocate at once during `work`."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
