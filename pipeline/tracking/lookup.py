"""Find finished runs and their models in a store."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from pipeline.errors import InputError
from pipeline.report.compare import RunSummary
from pipeline.tracking.folder import SKETCH_FILE
from pipeline.tracking.groups import TaggedRun
from pipeline.tracking.location import display
from pipeline.tracking.record import GROUP_TAG
from pipeline.tracking.store import Store

_FINISHED_FIT = f"status = 'FINISHED' AND tags.`{GROUP_TAG}` LIKE '%'"
_RUN = re.compile(r"(runs:/)?(?P<id>[0-9a-f]{6,32})(/model/?)?")
_BAD_REFERENCE = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


def finished_fits(store: Store, experiment: str | None) -> Iterator[Run]:
    return store.search(_FINISHED_FIT, experiment)


def tagged_runs(store: Store, experiment: str | None) -> list[TaggedRun]:
    return [
        TaggedRun(
            RunSummary(run.info.run_name, run.info.run_id, run.data.params, run.data.metrics, None),
            run.data.tags,
        )
        for run in finished_fits(store, experiment)
    ]


def with_files(store: Store, run: TaggedRun, scratch: Path) -> TaggedRun:
    """Fetch what the comparison page draws from."""
    folder = scratch / run.summary.run_id
    folder.mkdir()
    store.client.download_artifacts(run.summary.run_id, SKETCH_FILE, str(folder))
    return replace(run, summary=replace(run.summary, folder=folder))


def find_run(store: Store, reference: str, experiment: str | None) -> Run:
    """The finished fit that is `latest`, or whose id starts as the reference says."""
    fits = finished_fits(store, experiment)
    if reference == "latest":
        if latest := next(fits, None):
            return latest
        raise InputError(f"There is no finished run in {display(store.uri)}. Fit a model first.")
    named = _RUN.fullmatch(reference)
    matches = [run for run in fits if run.info.run_id.startswith(named["id"])] if named else []
    if len(matches) > 1:
        raise InputError(f"Several runs have ids that start with {reference}. Give more of it.")
    if not matches:
        raise InputError(
            f"model={reference} is neither a folder nor a finished run in {display(store.uri)}. "
            "It can be latest, a run's folder, a run id, or a runs:/ or models:/ URI."
        )
    return matches[0]


def model_uri(run: Run) -> str:
    return f"runs:/{run.info.run_id}/model"


def download_model(store: Store, uri: str, scratch: Path) -> Path:
    try:
        return Path(
            download_artifacts(
                uri, dst_path=str(scratch), tracking_uri=store.uri, registry_uri=store.uri
            )
        )
    except MlflowException as error:
        if error.error_code not in _BAD_REFERENCE:
            raise
        raise InputError(f"No model at {uri} in {display(store.uri)}: {error.message}") from None


def register(store: Store, run: Run, name: str) -> str:
    """Make the run's model the next version of a registered model, and return its URI."""
    try:
        store.client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise InputError(error.message) from None
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    source = f"{run.info.artifact_uri}/model"
    created = store.client.create_model_version(name, source, run_id=run.info.run_id)
    return f"models:/{name}/{created.version}"
