"""Threads of this process, each on one BLAS thread."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from pipeline import progress
from pipeline.core.threads import one_blas_thread
from pipeline.engines.base import Engine, PartT, ResultT, merged_in_tree
from pipeline.errors import InputError


@dataclass(frozen=True)
class Local(Engine):
    """`threads` defaults to the cores that this process may use."""

    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and (not isinstance(self.threads, int) or self.threads < 1):
            raise InputError(f"engine.threads must be 1 or more, not {self.threads!r}.")

    def map(
        self, work: Callable[[PartT], ResultT], parts: Sequence[PartT], stage: str
    ) -> Generator[ResultT, None, None]:
        with progress.stage(stage, sum(part.rows for part in parts)) as advance:
            results = map(work, parts) if len(parts) == 1 else self._in_threads(work, parts)
            for result, part in zip(results, parts, strict=True):
                advance(part.rows)
                yield result

    def reduce(
        self,
        summarise: Callable[[PartT], ResultT],
        merge: Callable[[ResultT, ResultT], ResultT],
        parts: Sequence[PartT],
        stage: str,
    ) -> ResultT:
        # If a merge fails, its traceback would keep the threads and their limit alive.
        with closing(self.map(summarise, parts, stage)) as summaries:
            return merged_in_tree(summaries, merge)

    def _in_threads(
        self, work: Callable[[PartT], ResultT], parts: Sequence[PartT]
    ) -> Iterator[ResultT]:
        threads = self.threads or usable_cores()
        waiting, started, over = iter(parts), threading.Event(), threading.Event()

        def prepare() -> None:
            progress.abandon_on(over)
            started.wait()  # A thread at work would hold up the start of the next by milliseconds.

        with one_blas_thread():
            pool = ThreadPoolExecutor(threads, "orthofit", prepare)
            try:
                running: deque[Future[ResultT]] = deque(
                    pool.submit(work, part) for part in islice(waiting, 2 * threads)
                )
                started.set()
                while running:
                    result = _awaited(running.popleft())
                    running.extend(pool.submit(work, part) for part in islice(waiting, 1))
                    yield result
            finally:
                over.set()
                started.set()
                pool.shutdown(cancel_futures=True)


def _awaited(future: Future[ResultT]) -> ResultT:
    """Once polars is imported, Ctrl-C no longer ends a wait that has no time limit."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


def usable_cores() -> int:
    """OMP_NUM_THREADS is how launchers, joblib among them, hand a process its share."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdigit() and int(share) > 0:
        return int(share)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
