"""MLflow's own servers: the UI, and one for a model."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from mlflow import pyfunc
from mlflow.pyfunc import scoring_server

from pipeline.errors import InputError
from pipeline.tracking.location import TrackingError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Set another server.port."
        ) from None


@contextmanager
def running_ui(uri: str, host: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Enter once the UI takes connections; stop it on the way out."""
    listen(host, port).close()
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", host, "--port", str(port)]
    # MLflow's defaults start 16 processes and take 3.7 GB. This takes two, and a seventh of that.
    command += ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    settings = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PYTHONWARNINGS": "ignore",
        # Not an argument, where other users of the machine could read its password.
        "MLFLOW_BACKEND_STORE_URI": uri,
    }
    server = subprocess.Popen(command, env=os.environ | settings, stdout=sys.stderr)
    try:
        while not _accepts(host, port):
            if server.poll() is not None:
                raise TrackingError("MLflow's UI stopped while it was starting.")
            time.sleep(0.1)
        yield server
    finally:
        server.terminate()
        server.wait()


def model_server(folder: Path) -> uvicorn.Server:
    app = scoring_server.init(pyfunc.load_model(str(folder), suppress_warnings=True))
    return uvicorn.Server(uvicorn.Config(app, log_level="warning"))


def _accepts(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
