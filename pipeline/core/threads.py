"""Holding BLAS to one thread for a while, without leaking that into the caller's program."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _libraries(with_scipy: bool) -> ThreadpoolController:
    """SciPy loads a BLAS of its own, so the search is made again once it has."""
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is global to the process: the first pass in sets it, the last one out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes = 0
        self._lift: Callable[[], None] = lambda: None

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        with self._lock:
            if not self._passes:
                libraries = _libraries("scipy.linalg" in sys.modules)
                self._lift = libraries.limit(limits=1).restore_original_limits
            self._passes += 1
        try:
            yield
        finally:
            with self._lock:
                self._passes -= 1
                if not self._passes:
                    self._lift()


one_blas_thread = _BlasLimit().single_threaded
