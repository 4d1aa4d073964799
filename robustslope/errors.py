"""The ways in which a solve ends without a certified solution. Bad input is a ValueError."""

from typing import Any


class SolveError(RuntimeError):
    """A solve ended without a certified solution.

    Attributes:
        path: If it was part of a path, the levels that were finished before it.
    """

    path: Any = None


class InfeasibleError(SolveError):
    """No point meets the constraints."""


class UnboundedError(SolveError):
    """The objective improves without end.

    Attributes:
        far: A point of the conic form, far along the ray.
    """

    def __init__(self, message: str, far: Any = None) -> None:
        super().__init__(message)
        self.far = far


class NotCertifiedError(SolveError):
    """No point could be proved optimal.

    Attributes:
        best: The best point found, as a `Solution` whose `certified` is false, or None.
    """

    def __init__(self, message: str, best: Any = None) -> None:
        super().__init__(message)
        self.best = best

    @property
    def gap(self) -> float:
        """The relative duality gap of `best`."""
        return float("inf") if self.best is None else self.best.gap


class TimeLimitError(NotCertifiedError):
    """The time limit passed first."""


class TooLargeError(ValueError):
    """A formulation would not fit in memory."""


MEMORY_LIMIT = 4e9


def require_memory(what: str, estimated_bytes: float, alternative: str) -> None:
    """Refuse a formulation before any of it is built."""
    if estimated_bytes > MEMORY_LIMIT:
        raise TooLargeError(
            f"{what} would need about {estimated_bytes / 1e9:,.1f} GB, over the limit of "
            f"{MEMORY_LIMIT / 1e9:g} GB (robustslope.errors.MEMORY_LIMIT). {alternative}"
        )
