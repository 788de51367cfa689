"""What `model=` refers to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.cli import console
from pipeline.cli.settings import Settings
from pipeline.errors import InputError
from pipeline.tracking.folder import finished_runs
from pipeline.tracking.location import is_absent, resolve_uri
from pipeline.tracking.record import Record


@contextmanager
def model_folder(settings: Settings) -> Iterator[Path]:
    """A local folder with the model's files, for as long as the block lasts."""
    with TemporaryDirectory(prefix="orthofit-") as scratch:
        folder = _locate(settings, Path(scratch))
        yield folder / "model" if (folder / "model").is_dir() else folder


def latest_folder() -> Path:
    folders = finished_runs()
    if not folders:
        raise InputError("There is no finished run under outputs/. Fit a model, or set model=.")
    return folders[0]


def _locate(settings: Settings, scratch: Path) -> Path:
    reference, tracking = settings.model, settings.tracking
    if reference != "latest" and Path(reference).is_dir():
        return Path(reference)
    may_be_untracked = reference == "latest" and not tracking.uri
    if may_be_untracked and (not tracking.enabled or is_absent(resolve_uri(None))):
        return _announced(latest_folder())
    uri = resolve_uri(tracking.uri)
    if reference != "latest" and is_absent(uri):
        raise InputError(f"model={reference} is not a folder, and there is no store to look in.")

    from pipeline.tracking import lookup
    from pipeline.tracking.store import connect

    with connect(uri) as store:
        if reference.startswith("models:/"):
            return lookup.download_model(store, reference, scratch)
        if may_be_untracked and not tracking.experiment:
            # An untracked fit is the latest too, if it came after everything in the store.
            logged = next(lookup.finished_fits(store, None), None)
            for folder in finished_runs()[:1]:
                if not logged or Record.read(folder).finished * 1000 > logged.info.end_time + 1:
                    return _announced(folder)
        run = lookup.find_run(store, reference, tracking.experiment)
        console.tell(f"Using run {run.info.run_id} ({run.info.run_name})")
        return lookup.download_model(store, lookup.model_uri(run), scratch)


def _announced(folder: Path) -> Path:
    console.tell(f"Using {folder}")
    return folder
