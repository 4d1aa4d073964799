"""Keep BLAS to one thread during many small factorisations.

NumPy and SciPy each bring a thread pool. Used in turn, the two spin against each other, which
makes such work two to ten times slower than on one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import LibController, ThreadpoolController

T = TypeVar("T")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so only the main thread changes it."""
    is_main = threading.current_thread() is threading.main_thread()
    # The controller's own `limit` describes every library first, which a small solve would feel.
    limited = [(pool, size) for pool in _pools() if is_main and (size := pool.num_threads) > 1]
    try:
        for pool, _ in limited:
            pool.set_num_threads(1)
        yield
    finally:
        for pool, size in limited:
            pool.set_num_threads(size)


def on_one_thread(items: Iterator[T]) -> Iterator[T]:
    """Compute each item under `one_blas_thread`, and leave the reader its threads."""
    while True:
        with one_blas_thread():
            item = next(items, None)
        if item is None:
            return
        yield item


@cache
def _pools() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
