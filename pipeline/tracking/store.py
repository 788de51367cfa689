"""Open an MLflow store, creating it safely if it is embedded and new."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from textwrap import shorten

import requests
import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, LifecycleStage, Run
from mlflow.exceptions import MlflowException

from pipeline.errors import InputError, did_you_mean
from pipeline.tracking.location import (
    TrackingError,
    Unreachable,
    display,
    is_absent,
    redact,
    sqlite_file,
    sqlite_uri,
)

# With MLflow's own defaults, a server that is down holds the client for four minutes.
_CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "5",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_NOT_GENERATIVE = {"mlflow.experimentKind": "custom_model_development"}
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_DATABASE_LOG = logging.getLogger("mlflow.store.db.utils")


@dataclass(frozen=True)
class Store:
    uri: str
    client: MlflowClient

    def find_experiment(self, name: str) -> Experiment | None:
        return self._claim(name)[1]

    def ensure_experiment(self, name: str) -> Experiment:
        free_name, experiment = self._claim(name)
        if experiment is not None:
            return experiment
        # Left to itself, MLflow puts an embedded store's files under the working folder.
        file = sqlite_file(self.uri)
        location = file.with_name("mlruns").as_uri() if file else None
        try:
            created = self.client.create_experiment(free_name, location, _NOT_GENERATIVE)
            return self.client.get_experiment(created)
        except MlflowException:
            created_meanwhile = self.find_experiment(name)
            if created_meanwhile is None:
                raise
            return created_meanwhile

    def search(self, condition: str, experiment: str | None = None) -> Iterator[Run]:
        """The runs that meet the condition, last finished first; by default in any experiment."""
        if experiment is None:
            experiments = list(self.client.search_experiments())
        elif found := self.find_experiment(experiment):
            experiments = [found]
        else:
            known = [other.name for other in self.client.search_experiments()]
            raise InputError(
                f"There is no experiment {experiment!r} in {display(self.uri)}."
                + did_you_mean(experiment, known)
            )
        ids = [each.experiment_id for each in experiments]
        token = None
        while page := self.client.search_runs(
            ids, condition, max_results=100, order_by=["end_time DESC"], page_token=token
        ):
            yield from page
            if not (token := page.token):
                break

    def _claim(self, name: str) -> tuple[str, Experiment | None]:
        """A deleted experiment keeps its name, so its successors are name-2, name-3 and so on."""
        for attempt in count(1):
            candidate = name if attempt == 1 else f"{name}-{attempt}"
            experiment = self.client.get_experiment_by_name(candidate)
            if experiment is None or experiment.lifecycle_stage == LifecycleStage.ACTIVE:
                break
        return candidate, experiment


@contextmanager
def connect(uri: str, *, create: bool = False) -> Iterator[Store]:
    """Whatever goes wrong with the store inside this block is raised as a `TrackingError`."""
    if is_absent(uri) and not create:
        raise InputError(
            f"There are no runs in {display(uri)}. Fit a model first, or set tracking.uri."
        )
    added = {key: value for key, value in _CLIENT_DEFAULTS.items() if key not in os.environ}
    os.environ.update(added)
    _DATABASE_LOG.addFilter(_is_news)
    try:
        if (file := sqlite_file(uri)) and not file.exists():
            _create(file)
        if uri.startswith(_DATABASES):
            # MLflow would retry an unreachable database for minutes.
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        yield Store(uri, MlflowClient(uri))
    except (MlflowException, sqlalchemy.exc.SQLAlchemyError, OSError, ImportError) as error:
        raise _explain(uri, error) from None
    finally:
        _DATABASE_LOG.removeFilter(_is_news)
        for key in added:
            os.environ.pop(key, None)


def _is_news(record: logging.LogRecord) -> bool:
    """MLflow announces each new store, and prints the traceback of an error that it then raises."""
    return record.levelno >= logging.WARNING and not record.exc_info


def _create(file: Path) -> None:
    """Build the store under another name: one that is half migrated can never be opened again."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = file.with_name(f"{file.name}.lock")
    with FileLock(lock):
        if not file.exists():
            for leftover in file.parent.iterdir():
                if leftover.name.startswith(f"{file.name}.partial"):
                    leftover.unlink()
            partial = file.with_name(f"{file.name}.partial-{os.getpid()}")
            _migrate(partial)
            partial.rename(file)
    # Safe now: whoever takes a lock from here on finds the store, and does nothing.
    with suppress(OSError):
        lock.unlink()


def _migrate(file: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(sqlite_uri(file), file.with_name("mlruns").as_uri()).engine.dispose()


def _explain(uri: str, error: Exception) -> TrackingError:
    if isinstance(error.__context__, requests.ConnectionError | requests.Timeout):
        return Unreachable(f"The tracking server at {display(uri)} does not answer.")
    cause = shorten(redact(str(error)).strip().partition("\n")[0], 300, placeholder=" …")
    return TrackingError(f"The MLflow store at {display(uri)} failed: {cause.rstrip('.')}.")
