"""MLflow's own servers, run in this process: the UI, and one for a model."""

import logging
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from socket import create_server, socket

from pipeline.errors import InputError

Serve = Callable[[], None]
"""Answers requests until it is interrupted."""

# Otherwise an assistant covers a quarter of the page, and each link leads back to the GenAI menu.
_FIRST_VISIT = """<script>
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
</script>"""


def listen(host: str, port: int) -> socket:
    try:
        return create_server((host, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Set another server.port."
        ) from None


def ui_server(uri: str, listening: socket) -> Serve:
    """The app that `mlflow server` gives to gunicorn.

    That command starts 16 processes and takes 3.7 GB, for job runners and for an assistant that
    can run shell commands. Looking at runs needs neither.
    """
    # How that command configures its workers. The app checks Host and Origin only if told a store.
    os.environ["_MLFLOW_SERVER_FILE_STORE"] = os.environ["_MLFLOW_SERVER_REGISTRY_STORE"] = uri
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = "mlruns"
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    # A line for each request, and an error for each artifact, although it is then shown.
    for chatty in ("werkzeug", "mlflow.server"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="mlflow")

    from flask import request
    from mlflow.server import app
    from werkzeug.serving import make_server

    front = Path(str(app.static_folder), "index.html").read_text(encoding="utf-8")
    front = front.replace("<head>", f"<head>{_FIRST_VISIT}")
    app.before_request(lambda: front if request.path == "/" else None)
    host, port = listening.getsockname()
    return make_server(host, port, app, threaded=True, fd=listening.fileno()).serve_forever


def model_server(folder: Path, listening: socket) -> Serve:
    import uvicorn
    from mlflow import pyfunc
    from mlflow.pyfunc import scoring_server

    app = scoring_server.init(pyfunc.load_model(str(folder), suppress_warnings=True))
    return partial(uvicorn.Server(uvicorn.Config(app, log_level="warning")).run, [listening])
