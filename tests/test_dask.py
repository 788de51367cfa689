"""The Dask engine, with a scheduler and workers that are processes of their own."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, nullcontext
from operator import add
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client

from pipeline import progress
from pipeline.engines import dask
from pipeline.engines.dask import Dask
from pipeline.errors import InputError
from pipeline.tables import Split, pieces, planning
from pipeline.tables.formats import lines
from tests.tables.reading import assert_names, columns_of, refusal, table_of

_random = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "x": _random.normal(size=3000),
        "kind": _random.choice(["a", "b", "c"], 3000),
        "y": _random.normal(size=3000),
    }
)


@contextmanager
def running_cluster(folder, workers):
    """The address of a scheduler on loopback, and its workers' processes."""
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    loopback += ["--scheduler-file", str(folder / "scheduler.json")]
    environment = os.environ | {
        "DASK_TEMPORARY_DIRECTORY": str(folder),
        "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s",
    }
    with ExitStack() as processes:

        def start(role, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *loopback, *arguments]
            process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        started = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        with Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield address, started


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as (address, _):
        yield Dask(address=address)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "MOST_ROWS", 300)
    monkeypatch.setattr(lines, "RANGE_BYTES", 16_000)
    monkeypatch.setattr(planning, "CELLS_PER_PART", 100)


def numbered(count):
    return [SimpleNamespace(rows=number) for number in range(count)]


def test_map_keeps_the_order_and_reports_progress(engine):
    done = []
    with progress.listening(lambda name, rows: nullcontext(done.append)):
        results = list(engine.map(lambda part: (part.rows, os.getpid()), numbered(30), "Pass"))
    assert [rows for rows, _ in results] == done == list(range(30))
    assert os.getpid() not in {process for _, process in results}


def test_reduce_merges_neighbours_in_a_tree_on_the_workers(engine):
    client = os.getpid()

    def merge(left, right):
        assert os.getpid() != client
        return left, right

    with engine, engine:
        assert engine.reduce(lambda part: part.rows, merge, numbered(1), "Pass") == 0
        tree = engine.reduce(lambda part: part.rows, merge, numbered(7), "Pass")
    assert tree == (((0, 1), (2, 3)), ((4, 5), 6))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_workers_load_what_threads_do(engine, tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    getattr(FRAME, f"write_{suffix}")(path)
    with engine:
        remote = table_of(path, engine=engine, split=Split(0.25))
    local = table_of(path, split=Split(0.25))
    assert (remote.schema, remote.rows_held_out) == (local.schema, 750)
    assert remote.profile.sd == pytest.approx(local.profile.sd, rel=1e-13)
    assert columns_of(remote) == FRAME.to_dict(as_series=False)


def test_a_workers_refusal_reaches_the_user(engine, tmp_path):
    (tmp_path / "data.csv").write_text(FRAME.write_csv() + "oops,a,1\n")
    assert_names(refusal(tmp_path / "data.csv", engine=engine), "'oops'", "line 3,002 of data.csv")


def test_a_worker_that_cannot_see_the_file(engine, tmp_path):
    FRAME.write_parquet(tmp_path / "data.parquet")
    parts = table_of(tmp_path / "data.parquet").parts
    (tmp_path / "data.parquet").unlink()
    with pytest.raises(InputError, match="every worker needs the data at the same path"):
        engine.reduce(lambda part: len(list(part.blocks())), add, parts, "Pass")


def test_losing_a_worker_changes_nothing_and_losing_all_is_an_error(tmp_path):
    def killing(worker, at):
        def advance(rows):
            if rows == at:
                worker.kill()

        return progress.listening(lambda name, rows: nullcontext(advance))

    with (
        running_cluster(tmp_path, workers=2) as (address, workers),
        Dask(address=address, timeout=1) as engine,
    ):
        with killing(workers[0], at=20):
            merged = engine.reduce(lambda part: [part.rows], add, numbered(50), "Pass")
        assert merged == list(range(50))
        assert workers[0].poll() is not None
        with killing(workers[1], at=20), pytest.raises(ConnectionError, match="workers"):
            engine.reduce(lambda part: [part.rows], add, numbered(50), "Pass")
        with pytest.raises(InputError, match="has no workers"), Dask(address=address, timeout=0.3):
            pass


def test_an_unreachable_scheduler():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=address), Dask(address=address, timeout=0.3):
            pass


def test_a_cluster_of_our_own_stays_on_loopback_and_leaves_nothing():
    blas_threads, this = os.environ.get("OMP_NUM_THREADS"), psutil.Process()

    def listening(process):
        return {link.laddr for link in process.net_connections() if link.status == "LISTEN"}

    before = listening(this)
    with Dask(workers=1) as engine:
        (worker,) = map(psutil.Process, engine.map(lambda part: os.getpid(), numbered(1), "Pass"))
        assert {link.ip for link in listening(this) - before | listening(worker)} == {"127.0.0.1"}
    assert not worker.is_running()
    assert os.environ.get("OMP_NUM_THREADS") == blas_threads


def test_dask_is_optional(monkeypatch):
    monkeypatch.setattr(dask, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="`dask` extra"), Dask():
        pass
