"""Keep BLAS to one thread during many small factorisations.

NumPy and SciPy each bring a thread pool. Used in turn, the two spin against each other, which
makes such work two to ten times slower than on one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so only the main thread changes it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with _pools().limit(limits=1):
        yield


def on_one_thread(items: Iterator[T]) -> Iterator[T]:
    """Compute each item under `one_blas_thread`, and leave the reader its threads."""
    while True:
        with one_blas_thread():
            item = next(items, None)
        if item is None:
            return
        yield item


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
