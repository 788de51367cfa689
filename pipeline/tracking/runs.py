"""The life of an MLflow run: started, then either finished from a folder or failed."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from getpass import getuser
from importlib.metadata import version
from pathlib import Path

from mlflow.entities import (
    Dataset,
    DatasetInput,
    InputTag,
    LoggedModelOutput,
    Metric,
    Param,
    RunTag,
)
from mlflow.exceptions import MlflowException

from pipeline.tracking.location import TrackingError, Unreachable, redact
from pipeline.tracking.record import (
    SWEEP_TAG,
    Failure,
    Heading,
    Receipt,
    Record,
    finite,
    legal_keys,
)
from pipeline.tracking.store import Store, connect

LONGEST_VALUE = 5000
LONGEST_DIGEST = 36


def log_folder(uri: str, folder: Path, experiment: str | None = None) -> Receipt:
    """Log a run's folder, unless the experiment has that run already."""
    record = Record.read(folder)
    heading = replace(record.heading, experiment=experiment or record.heading.experiment)
    started, finished = _milliseconds(heading.started), _milliseconds(record.finished)
    same = f"status = 'FINISHED' AND start_time = {started} AND end_time = {finished}"
    with connect(uri, create=True) as store:
        name = store.ensure_experiment(heading.experiment).name
        if logged := next(store.search(same, name), None):
            return Receipt(logged.info.run_id, name)
    receipt = start(uri, heading)
    finish(uri, receipt.run_id, folder)
    return receipt


def start(uri: str, heading: Heading) -> Receipt:
    tags = {"mlflow.source.name": "orthofit", "orthofit.version": version("orthofit")}
    with suppress(KeyError, OSError):  # A container's user may have no name.
        tags["mlflow.user"] = getuser()
    with connect(uri, create=True) as store:
        experiment = store.ensure_experiment(heading.experiment)
        run = store.client.create_run(
            experiment.experiment_id,
            start_time=_milliseconds(heading.started),
            tags=tags | _legal(heading.tags),
            run_name=heading.name[:250],
        )
    return Receipt(run.info.run_id, experiment.name)


def finish(uri: str, run_id: str, folder: Path) -> None:
    """FINISHED is the last thing written, so a run that has it has everything else."""
    record = Record.read(folder)
    try:
        with connect(uri) as store:
            _log_values(store, run_id, record.heading, record.metrics, record.series)
            _log_dataset(store, run_id, record.dataset)
            store.client.log_artifacts(run_id, str(folder))
            _log_model(store, run_id, folder / "model")
            store.client.set_terminated(run_id, "FINISHED", _milliseconds(record.finished))
    except Unreachable:
        raise
    except BaseException as error:
        with suppress(TrackingError):
            fail(uri, run_id, record.heading, Failure.of(error))
        raise


def fail(uri: str, run_id: str, heading: Heading, failure: Failure) -> None:
    reason = redact(failure.reason)
    with connect(uri) as store:
        store.client.set_terminated(run_id, failure.status)
        explained = replace(heading, tags={"failure": reason})
        _log_values(store, run_id, explained, finite(failure.facts), {})


def kill_unfinished(uri: str, sweep: str) -> None:
    """End the runs of a sweep whose processes were stopped before they could say so."""
    with connect(uri) as store:
        for run in store.search(f"tags.{SWEEP_TAG} = '{sweep}' AND status = 'RUNNING'"):
            store.client.set_terminated(run.info.run_id, "KILLED")


def _log_values(
    store: Store,
    run_id: str,
    heading: Heading,
    metrics: dict[str, float],
    series: dict[str, list[tuple[int, float]]],
) -> None:
    now = _milliseconds(time.time())
    points = {key: [(0, value)] for key, value in metrics.items()} | series
    store.client.log_batch(
        run_id,
        metrics=[
            Metric(key, value, now, step)
            for key, steps in zip(legal_keys(points), points.values(), strict=True)
            for step, value in steps
        ],
        params=[Param(key, value) for key, value in _legal(heading.params).items()],
        tags=[RunTag(key, value) for key, value in _legal(heading.tags).items()],
    )


def _log_model(store: Store, run_id: str, folder: Path) -> None:
    """List the model in MLflow's Models view too, where it can be registered with a click."""
    experiment_id = store.client.get_run(run_id).info.experiment_id
    model = store.client.create_logged_model(experiment_id, "model", source_run_id=run_id)
    store.client.log_model_artifacts(model.model_id, str(folder))
    store.client.finalize_logged_model(model.model_id, "READY")
    store.client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])


def _log_dataset(store: Store, run_id: str, dataset: dict[str, str]) -> None:
    described = Dataset(
        name=dataset["name"][:500],
        digest=dataset["digest"][:LONGEST_DIGEST],
        source_type="local",
        source=json.dumps({"uri": dataset["uri"]}),
    )
    inputs = [DatasetInput(described, [InputTag("mlflow.data.context", "training")])]
    try:
        store.client.log_inputs(run_id, inputs)
    except MlflowException:
        # Of two runs that bring a new dataset at once, one fails. By now the other has added it.
        store.client.log_inputs(run_id, inputs)


def _legal(texts: dict[str, str]) -> dict[str, str]:
    values = (str(value)[:LONGEST_VALUE] for value in texts.values())
    return dict(zip(legal_keys(texts), values, strict=True))


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
