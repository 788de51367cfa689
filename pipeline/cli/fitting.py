"""One fit: from settings to a summary, a folder and a run."""

from __future__ import annotations

import shlex
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.cli import console
from pipeline.cli.plan import Job
from pipeline.cli.settings import TARGET, Settings, flatten
from pipeline.tracking import folder as run_folder
from pipeline.tracking.location import TrackingError, display, redact, resolve_uri
from pipeline.tracking.record import Failure, Heading, Receipt, Record, as_params
from pipeline.tracking.recorder import shared_recorder

if TYPE_CHECKING:
    from pipeline.api import Fit

_BUILT = ("basis", "solver", "split", "select", "engine", "dataset")
_LOGGED = (*_BUILT, "intercept", "inference", "seed")


@dataclass(frozen=True)
class Attempt:
    """A fit that has ended, well or not. Its run may still be on its way to the store."""

    folder: Path
    status: int
    reason: str = ""
    receipt: Future[Receipt] | None = None

    def settle(self) -> Outcome:
        """Wait for the store."""
        try:
            receipt = self.receipt.result() if self.receipt else None
        except TrackingError as error:
            if self.status:
                return Outcome(self.folder, self.status, self.reason)
            return Outcome(self.folder, console.FAILED, str(error), missed_store=True)
        return Outcome(self.folder, self.status, self.reason, receipt)


@dataclass(frozen=True)
class Outcome:
    folder: Path
    status: int
    reason: str = ""
    receipt: Receipt | None = None
    missed_store: bool = False


def fit_task(job: Job) -> int:
    outcome, uri = attempt(job, summarise=True).settle(), job.settings.tracking.uri
    if outcome.missed_store:
        console.tell(f"error: {outcome.reason}\n{how_to_log(outcome.folder, uri)}")
    elif outcome.status == 0:
        report = f"; open its {run_folder.REPORT_FILE}" if job.settings.report.enabled else ""
        console.show(f"\nSaved in {outcome.folder}{report}")
        if outcome.receipt:
            console.show(f"{describe_receipt(outcome.receipt, resolve_uri(uri))}; see task=ui")
    return outcome.status


def describe_receipt(receipt: Receipt, uri: str) -> str:
    return f"MLflow run {receipt.run_id}, in experiment {receipt.experiment} of {display(uri)}"


def how_to_log(folder: Path, uri: str | None) -> str:
    words = ["orthofit", "task=log", f"model={folder}"]
    if uri:
        words.append(f"tracking.uri={redact(uri)}")
    return f"The work is safe in {folder}. Log it later with:\n  {shlex.join(words)}"


def attempt(job: Job, *, summarise: bool, tags: dict[str, str] | None = None) -> Attempt:
    """Fit and save. Settings that are refused raise; a fit that fails is reported and logged."""
    settings = job.settings
    # Before anything else, so that MLflow is imported on another core meanwhile.
    recorder = shared_recorder() if settings.tracking.enabled else None
    parts = {section: settings.build(section) for section in _BUILT}
    heading = _heading(job, parts, tags or {})
    folder = Path(settings.output or run_folder.OUTPUTS / run_folder.fresh_name(heading.name))
    run_folder.require_vacant(folder)

    receipt = recorder.start(resolve_uri(settings.tracking.uri), heading) if recorder else None
    try:
        _fit_and_save(settings, parts, heading, folder, summarise)
    except BaseException as error:
        failure = Failure.of(error)
        if recorder:
            recorder.end(failure)
        if isinstance(error, Exception):
            return Attempt(folder, console.complain(error), failure.reason, receipt)
        wait([receipt] if receipt else [])
        raise
    if recorder:
        recorder.end(folder.absolute())
    return Attempt(folder, 0, "", receipt)


def _heading(job: Job, parts: dict[str, Any], tags: dict[str, str]) -> Heading:
    settings = job.settings
    names = {kind: getattr(parts[kind], "name", None) for kind in ("basis", "solver")}
    shareable = settings.shareable()
    typed = flatten({section: shareable[section] for section in _LOGGED})
    params = {key: value for key, value in typed if not key.endswith(TARGET)} | names
    tuned = [key for key in job.typed if key.startswith(("basis.", "solver.", "intercept"))]
    words = [job.spell(["experiment"]), *(f"{kind}={name}" for kind, name in names.items())]
    return Heading(
        name=settings.name or " ".join(filter(None, [*words, job.spell(tuned)]))[:100],
        experiment=settings.tracking.experiment or parts["dataset"].label,
        params=as_params(params),
        tags=tags,
    )


def _fit_and_save(
    settings: Settings, parts: dict[str, Any], heading: Heading, folder: Path, summarise: bool
) -> None:
    from pipeline import api
    from pipeline.report.terminal import summary

    # Entered here, so that one cluster serves the fit and the passes that write its files.
    with parts["engine"]:
        fit = api.fit(
            parts["dataset"],
            **{section: parts[section] for section in _BUILT if section != "dataset"},
            intercept=settings.intercept,
            errors=settings.inference.errors,
            cluster=settings.inference.cluster,
            level=settings.inference.level,
            seed=settings.seed,
        )
        with closing(fit):
            if summarise:
                console.show(redact(summary(fit)))
            _save(fit, settings, heading, folder)


def _save(fit: Fit, settings: Settings, heading: Heading, folder: Path) -> None:
    digest = fit.table.digest()
    if settings.data_digest not in (None, digest):
        console.tell("warning: The data has changed since these settings were saved.")
        heading = replace(heading, tags=heading.tags | {"data_changed": "true"})
    setback = None
    with run_folder.staged(folder) as hidden:
        run_folder.write_fit(hidden, fit, Record.of(fit, heading, None))
        (hidden / "config.yaml").write_text(settings.for_repeating(digest).to_yaml(), "utf-8")
        # These two are large, and a fit is worth keeping without them.
        extras = {
            run_folder.REPORT_FILE: settings.report.enabled
            and partial(run_folder.write_report, fit),
            "rows.parquet": settings.report.rows and fit.write_rows,
        }
        for name, write in extras.items():
            try:
                if write:
                    write(hidden / name)
            except Exception as error:
                (hidden / name).unlink(missing_ok=True)
                error.add_note(f"The fit is in {folder}, without {name}.")
                setback = error
    if setback:
        raise setback
