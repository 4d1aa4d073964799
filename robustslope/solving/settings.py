"""What the caller asks of one solve."""

import time
from dataclasses import dataclass

TARGET_GAP = 1e-12  # every solve works towards this, whatever it would accept

METHODS = ("auto", "fast", "conic")


@dataclass(frozen=True)
class Settings:
    """The checked arguments of `solve`. `deadline` is on the clock of `time.monotonic`.

    If it `is_brief`, the conic engine makes one short attempt, since another engine is waiting.
    """

    method: str = "auto"
    solver: str | None = None
    tol: float = 1e-10
    whole: bool = False
    is_brief: bool = False
    deadline: float = float("inf")
    upcoming: tuple[float, ...] = ()  # on a path over `lam`, the levels that follow

    @property
    def target(self) -> float:
        """The gap at which to stop working."""
        return min(self.tol, TARGET_GAP)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def expired(self) -> bool:
        return self.seconds_left <= 0
