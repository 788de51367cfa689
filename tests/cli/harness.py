"""Ways to run the command line, and to look at what it left behind."""

import io
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from pipeline.cli import app
from pipeline.tracking import resolve_uri

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "pipeline"]
UNTRACKED = ("tracking.enabled=false", "report.enabled=false")
NO_REPORT = "report.enabled=false"


@dataclass
class Result:
    status: int
    out: str
    err: str


def orthofit(*words, status=0):
    """Run in this process, which saves the imports, and check the exit status."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", sys.path.copy())
        result = Result(app.run([str(word) for word in words]), out.getvalue(), err.getvalue())
    assert result.status == status, result.err
    return result


def refusal(*words):
    message = orthofit(*words, status=2).err
    assert "Traceback" not in message
    return message


@contextmanager
def started(*words, command=COMMAND, **options):
    """A real process in a group of its own, stopped on the way out if it is still there."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*command, *map(str, words)], text=True, start_new_session=True, **pipes | options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def finished(process):
    out, err = process.communicate(timeout=240)
    return Result(process.returncode, out, err)


def in_new_process(*words, **options):
    with started(*words, **options) as process:
        return finished(process)


def words_of_make(*arguments):
    """What a target of the Makefile passes to orthofit."""
    # The settings of a `make test` that is running this would be inherited.
    command = ["make", "--dry-run", "--no-print-directory", "ARGS=", "JOBS=1", *arguments]
    recipe = subprocess.check_output(command, cwd=CHECKOUT, text=True)
    return shlex.split(recipe.rpartition(" -m pipeline ")[2])


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "what the test waits for never happened"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def client(uri=None):
    from mlflow import MlflowClient

    return MlflowClient(resolve_uri(uri))


def logged_runs(uri=None):
    """Every run in the store, oldest first."""
    store = client(uri)
    experiments = [experiment.experiment_id for experiment in store.search_experiments()]
    return store.search_runs(experiments, order_by=["start_time ASC"])


def run_folders():
    return sorted(file.parent for file in Path().rglob("weights.csv") if "outputs" in file.parts)
