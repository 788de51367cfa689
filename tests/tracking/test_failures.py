"""What happens to runs when processes, disks and servers fail. Each test uses real ones."""

import os
import resource
import select
import shlex
import signal
import socket
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest

from pipeline.engines.local import usable_cores
from tests.cli.harness import (
    CHECKOUT,
    NO_REPORT,
    UNTRACKED,
    finished,
    free_port,
    in_new_process,
    logged_runs,
    orthofit,
    refusal,
    run_folders,
    started,
    wait_until,
    words_of_make,
)

STALLING = "engine._target_=tests.tracking.stalling.Stalling"


@pytest.fixture(autouse=True)
def importable_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))


def two_jobs_at_once():
    return words_of_make("sweep", "JOBS=2", "ARGS=solver=qr,svd basis=linear")


def statuses():
    return [run.info.status for run in logged_runs()]


def test_eight_runs_start_at_once_in_an_empty_folder():
    with ExitStack() as stack:
        processes = [stack.enter_context(started("dataset=sine", NO_REPORT)) for _ in range(8)]
        results = [finished(process) for process in processes]
    assert [(result.status, result.err) for result in results] == [(0, "")] * 8
    assert statuses() == ["FINISHED"] * 8
    assert len({run.info.experiment_id for run in logged_runs()}) == 1
    assert len(run_folders()) == 8


def test_a_kill_while_the_store_is_created_does_not_break_it():
    orthofit("tracking.enabled=false", NO_REPORT)
    with started("task=log") as process:
        wait_until(lambda: list(Path().glob("mlflow.db.partial-*-journal")))
        process.kill()
    assert not Path("mlflow.db").exists()
    orthofit("task=log")
    assert statuses() == ["FINISHED"]
    assert [file.name for file in Path().glob("mlflow.db*")] == ["mlflow.db"]


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_ends_the_run_as_killed(store, number, status):
    with started(STALLING) as process:
        wait_until(lambda: list(Path().glob("stalled-*")))
        os.killpg(process.pid, number)
        result = finished(process)
    assert result.status == status
    assert "Traceback" not in result.err
    assert statuses() == ["KILLED"]
    assert not Path("outputs").exists()


def test_a_parallel_sweep_logs_every_run(store):
    result = in_new_process(*two_jobs_at_once(), NO_REPORT)
    assert result.status == 0, result.err
    assert statuses() == ["FINISHED"] * 2
    assert "solver=qr" in result.out
    assert sorted(path.name for path in Path().iterdir()) == ["mlflow.db", "mlruns", "outputs"]


def test_a_parallel_sweep_shares_the_cores_and_can_be_stopped(store, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with started(*two_jobs_at_once(), STALLING) as process:
        wait_until(lambda: len(list(Path().glob("stalled-*"))) == 2 == len(statuses()))
        process.terminate()
        assert finished(process).status == 143
    assert statuses() == ["KILLED"] * 2
    assert all(int(file.read_text()) <= max(usable_cores() // 2, 1) for file in Path().glob("sta*"))


def test_a_fit_is_kept_when_the_server_is_down_and_logged_later(store):
    uri = f"http://me:hunter2@127.0.0.1:{free_port()}"
    result = orthofit(f"tracking.uri={uri}", "output=run", NO_REPORT, status=1)
    assert "does not answer" in result.err
    assert "Traceback" not in result.err
    saved = "".join(file.read_text("latin-1") for file in Path("run").glob("*.*"))
    assert "hunter2" not in result.out + result.err + saved
    assert "tracking.uri held a secret" in refusal("--repeat", "run")

    _, *words, _ = shlex.split(result.err.splitlines()[-1])
    orthofit(*words)
    assert statuses() == ["FINISHED"]


def test_a_sweep_waits_once_for_a_silent_server_and_is_logged_with_one_command(store):
    orthofit("dataset=sine", *UNTRACKED)  # Imports, so that the jobs follow each other closely.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"tracking.uri=http://127.0.0.1:{silent.getsockname()[1]}"
        result = orthofit("-m", "dataset=sine", "seed=0,1,2", uri, NO_REPORT, status=1)
        silent.accept()[0].close()
        assert not select.select([silent], [], [], 0)[0]
    assert "3 of 3 fits were not logged" in result.err

    _, *words, _ = shlex.split(result.err.splitlines()[-1])
    assert orthofit(*words).out == orthofit(*words).out
    assert statuses() == ["FINISHED"] * 3


def test_a_server_that_never_answers_is_reported_while_the_fit_runs(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with started(f"tracking.uri={uri}", STALLING) as process:
            assert "does not answer" in process.stderr.readline()
            assert process.poll() is None


@pytest.mark.parametrize(("largest_file", "kept"), [(1_000, 0), (600_000, 1)])
def test_a_full_disk_is_reported_briefly(store, largest_file, kept):
    """With the larger limit, the run's folder fits and the store does not."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    result = in_new_process(NO_REPORT, preexec_fn=limit)
    assert result.status == 1
    assert "error: " in result.err
    assert "Traceback" not in result.err
    assert len(list(Path("outputs").iterdir())) == len(run_folders()) == kept
    assert ("task=log" in result.err) == bool(kept)
    assert "FINISHED" not in statuses()


@pytest.mark.parametrize(
    ("words", "size"),
    [
        ("dataset=wide basis=polynomial basis.degree=30", "GB"),
        ("dataset.path=ids.csv dataset.target=y dataset.features=id", "levels"),
        ("basis=polynomial basis.degree=range(1,1000000000000)", "over 1,000 values"),
    ],
)
def test_a_request_that_cannot_fit_is_refused_before_it_allocates(words, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    pl.select(y=pl.int_range(100_000)).with_columns(id=pl.format("n{}", "y")).write_csv("ids.csv")
    # Each thread's stack and buffers count too, and a large machine would start many.
    few_threads = os.environ | {"OMP_NUM_THREADS": "2", "POLARS_MAX_THREADS": "2"}
    result = in_new_process(*words.split(), *UNTRACKED, preexec_fn=limit, env=few_threads)
    assert result.status == 2, result.err
    assert size in result.err
