"""Taking BLAS's threads for a while, without leaking that into the caller's program."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from pipeline.core.arrays import Array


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


def shared_out(product: Callable[[Array], Array], pieces: Sequence[Array]) -> list[Array]:
    """Whole pieces for as many threads as BLAS may use, which beats its own way of sharing."""
    threads = max((each.num_threads for each in _libraries(False).lib_controllers), default=1)
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(product, pieces))
