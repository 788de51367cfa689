"""Workers of a Dask cluster: one started for the job, or one that is already running."""

import logging
import os
import pickle
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import islice
from typing import Any, Self

from pipeline import progress
from pipeline.engines.base import Counted, Engine, PartT, ResultT, merged_in_tree
from pipeline.engines.local import usable_cores
from pipeline.errors import InputError

_TASKS_PER_THREAD = 4
_LEAST_BATCHES_PER_THREAD = 16
_LARGEST_BATCH = 16
_TUNING = {
    # Dask's own threshold gives each tile's memory back to the system, only to ask for it again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.scheduler.work-stealing-interval": "200ms",
    # These feed a dashboard that is not served, from the cores that the workers need.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}


@dataclass(frozen=True)
class _Batch:
    parts: Sequence[Any]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)


@dataclass
class _Connection:
    """Shared by nested and concurrent jobs: the first one in opens it, the last one closes it."""

    client: Any = None
    jobs: int = 0
    resources: ExitStack = field(default_factory=ExitStack)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Connection, ()


@dataclass(frozen=True)
class Dask(Engine):
    """Starts `workers` processes on this machine, or joins the scheduler at `address`.

    `threads` is each started worker's share of the cores. `timeout` is how many seconds to wait
    for the scheduler, and for a worker when there is none.
    """

    workers: int | None = None
    address: str | None = None
    threads: int | None = None
    timeout: float = 5.0
    _connection: _Connection = field(
        default_factory=_Connection, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        for setting in ("workers", "threads"):
            value = getattr(self, setting)
            if value is not None and (not isinstance(value, int) or value < 1):
                raise InputError(f"engine.{setting} must be 1 or more, not {value!r}.")
            if value is not None and self.address is not None:
                raise InputError(
                    f"engine.{setting} sizes a new cluster and engine.address joins a running one. "
                    "Give only one of them."
                )
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise InputError(f"engine.timeout must be a number of seconds, not {self.timeout!r}.")

    def __enter__(self) -> Self:
        connection = self._connection
        with connection.lock:
            if not connection.jobs:
                with ExitStack() as resources:
                    connection.client = self._connect(resources)
                    connection.resources = resources.pop_all()
            connection.jobs += 1
        return self

    def __exit__(self, *failure: object) -> None:
        connection = self._connection
        with connection.lock:
            connection.jobs -= 1
            if not connection.jobs:
                connection.resources.close()

    def map(
        self, work: Callable[[PartT], ResultT], parts: Sequence[PartT], stage: str
    ) -> Iterator[ResultT]:
        with self, closing(self._finished(work, parts, stage)) as futures:
            for future in futures:
                yield self._result(future)

    def reduce(
        self,
        summarise: Callable[[PartT], ResultT],
        merge: Callable[[ResultT, ResultT], ResultT],
        parts: Sequence[PartT],
        stage: str,
    ) -> ResultT:
        work = partial(_summarise_batch, summarise, merge)
        with self, closing(self._finished(work, self._batches(parts), stage)) as futures:
            shared_merge = self._share(merge)

            def merge_on_a_worker(*pair: Any) -> Any:
                for failed in (future for future in pair if future.status == "error"):
                    failed.result()
                return self._submit(_call, shared_merge, *pair)

            return self._result(merged_in_tree(futures, merge_on_a_worker))

    def _batches(self, parts: Sequence[Counted]) -> list[_Batch]:
        """Fewer tasks for the scheduler. A power of two in each leaves the tree as it was."""
        size, spare = 1, len(parts) // (_LEAST_BATCHES_PER_THREAD * self._threads())
        while 2 * size <= min(spare, _LARGEST_BATCH):
            size *= 2
        return [_Batch(parts[start : start + size]) for start in range(0, len(parts), size)]

    def _threads(self) -> int:
        return max(sum(self._connection.client.nthreads().values()), 1)

    def _finished(
        self, work: Callable[[PartT], object], parts: Sequence[PartT], stage: str
    ) -> Generator[Any, None, None]:
        """Each part's future in order, once it is done. Only a few run ahead."""
        shared_work = self._share(work)
        submitted = (self._submit(_call_on_part, shared_work, _packed(part)) for part in parts)
        running = deque(islice(submitted, _TASKS_PER_THREAD * self._threads()))
        with progress.stage(stage, sum(part.rows for part in parts)) as advance:
            for part in parts:
                self._wait(running[0])
                running.extend(islice(submitted, 1))
                advance(part.rows)
                yield running.popleft()

    def _share(self, function: Callable[..., object]) -> Any:
        """Send once. Unlike scattered data, a task is made again when its worker is lost."""
        return self._submit(pickle.loads, _packed(function))

    def _submit(self, function: Callable[..., object], *arguments: object) -> Any:
        return self._connection.client.submit(function, *arguments, pure=False)

    def _result(self, future: Any) -> Any:
        self._wait(future)
        return future.result()

    def _wait(self, future: Any) -> None:
        """Dask would wait for ever on a cluster that has lost its last worker."""
        client, last_seen = self._connection.client, time.monotonic()
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=1)
                break
            if client.status == "running" and client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > self.timeout:
                raise ConnectionError("The Dask cluster lost its scheduler or all of its workers.")
        if future.status == "error":
            future.result()

    def _connect(self, resources: ExitStack) -> Any:
        if find_spec("distributed") is None:
            raise InputError(
                "engine=dask needs Dask, which is not installed. Install orthofit with its `dask` "
                'extra, or run: pip install "dask[distributed]"'
            )
        import dask
        from distributed import Client

        # A frame's rows are only on this machine, so they have to travel with their tasks.
        resources.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        if self.address is None:
            cluster = self._start_cluster(resources)
            return resources.enter_context(closing(Client(cluster, set_as_default=False)))
        shown = self.address.rpartition("@")[2]
        try:
            client = Client(self.address, timeout=self.timeout, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answered at {shown} within {self.timeout:g} s. Check "
                "engine.address, such as tcp://HOST:8786, or start one with `dask scheduler`."
            ) from None
        resources.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=self.timeout)
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {shown} has no workers. Start one: dask worker {shown}"
            ) from None
        return client

    def _start_cluster(self, resources: ExitStack) -> Any:
        import dask
        from distributed import LocalCluster

        workers = self.workers or max(usable_cores() // (self.threads or 1), 1)
        threads = self.threads or max(usable_cores() // workers, 1)
        # Dask limits its workers' BLAS threads by writing to this process's environment.
        resources.callback(_restore_environment, dict(os.environ))
        folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="orthofit-"))
        settings = {
            "temporary-directory": folder,
            # By default a worker spends 30 s trying to reach a neighbour that has died.
            "distributed.comm.timeouts.connect": f"{max(self.timeout, 5)}s",
        }
        resources.enter_context(dask.config.set(_TUNING | settings))
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            env={"POLARS_MAX_THREADS": str(threads)},
            silence_logs=logging.CRITICAL,
        )
        return resources.enter_context(cluster)


def _packed(value: object) -> bytes:
    """As bytes, which Dask neither searches for keys nor rebuilds on the scheduler."""
    import cloudpickle

    return cloudpickle.dumps(value)


def _summarise_batch(summarise: Callable, merge: Callable, batch: _Batch) -> Any:
    return merged_in_tree(map(summarise, batch.parts), merge)


def _call(function: Callable[..., ResultT], *arguments: object) -> ResultT:
    return function(*arguments)


def _call_on_part(work: Callable[[Any], ResultT], part: bytes) -> ResultT:
    return work(pickle.loads(part))


def _restore_environment(before: dict[str, str]) -> None:
    import dask

    for name in dask.config.get("distributed.nanny.pre-spawn-environ").keys() | {"PYTHONHASHSEED"}:
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)
