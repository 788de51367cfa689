"""Runs on disk and in MLflow.

A fit is first written to a folder (`folder`), and only a folder is ever logged (`runs`). So the
command line, `log` and `task=log` share one path, and a fit outlives a store that is down.

Importing this package does not import MLflow.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pipeline.tracking.location import TrackingError, resolve_uri

if TYPE_CHECKING:
    from pipeline.api import Fit

__all__ = ["TrackingError", "log"]

# MLflow reads these as it is imported, and would otherwise call out to the internet.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")


def log(
    fit: Fit,
    *,
    uri: str | None = None,
    experiment: str | None = None,
    name: str | None = None,
    report: bool = True,
    metrics: Mapping[str, float | None] | None = None,
    tags: Mapping[str, str] | None = None,
) -> str:
    """Log a fit as an MLflow run, and return the run's id.

    `uri` defaults to MLFLOW_TRACKING_URI, or else to mlflow.db in the working folder, and
    `experiment` to the dataset's name. `metrics` and `tags` are added to the fit's own.
    """
    from pipeline.tracking import folder, runs
    from pipeline.tracking.record import Heading, Record

    heading = Heading(
        name=name or f"basis={fit.settings['basis']} solver={fit.settings['solver']}",
        experiment=experiment or fit.table.label,
        tags=dict(tags or {}),
    )
    with TemporaryDirectory(prefix="orthofit-") as scratch:
        folder.write_fit(Path(scratch), fit, Record.of(fit, heading, metrics))
        if report:
            folder.write_report(fit, Path(scratch, folder.REPORT_FILE))
        return runs.log_folder(resolve_uri(uri), Path(scratch)).run_id
