"""Keep BLAS to one thread during many small factorisations.

NumPy and SciPy each bring a thread pool. Used in turn, the two spin against each other, which
makes such work two to ten times slower than on one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so only the main thread changes it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with _pools().limit(limits=1):
        yield


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
