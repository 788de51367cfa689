"""A run's folder: written out of sight, and given its name only when it is whole."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import InputError
from pipeline.tracking.record import RECORD_FILE, Record

if TYPE_CHECKING:
    from pipeline.api import Fit

OUTPUTS = Path("outputs")
REPORT_FILE = "report.html"
SKETCH_FILE = "sketch.json"


def slug(label: str) -> str:
    return re.sub(r"[^\w.]+", "-", label)[:48].strip("-.")


def fresh_name(label: str) -> str:
    """A file name that sorts by time, and that no other process will pick."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{slug(label)}-{secrets.token_hex(3)}"


def require_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} already exists, and nothing is overwritten. Set another output."
        )
    if folder.resolve() == Path.cwd():
        raise InputError("A run needs a folder of its own. Set output to a new one.")
    # Found out now, and not after an hour's fit.
    nearest = next(parent for parent in folder.resolve().parents if parent.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot create {folder} in {nearest}. Set another output.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `folder` on success, and is removed otherwise."""
    folder = folder.resolve()
    hidden = folder.with_name(f".partial-{secrets.token_hex(6)}")
    hidden.mkdir(parents=True)
    try:
        yield hidden
    except BaseException:
        shutil.rmtree(hidden, ignore_errors=True)
        raise
    try:
        hidden.rename(folder)
    except OSError as error:
        beside = hidden.rename(folder.with_name(fresh_name(folder.name)))
        raise OSError(f"{folder} was taken while the fit ran. The fit is in {beside}") from error


def write_fit(folder: Path, fit: Fit, record: Record) -> None:
    from pipeline.report.compare import sketch
    from pipeline.tracking.flavor import add_flavor

    fit.save(folder)
    add_flavor(folder / "model", fit.model.schema)
    (folder / SKETCH_FILE).write_text(sketch(fit), encoding="utf-8")
    record.write(folder)


def write_report(fit: Fit, file: Path) -> None:
    from pipeline.report.page import render

    file.write_text(render(fit), encoding="utf-8")


def finished_runs(root: Path = OUTPUTS) -> list[Path]:
    """The runs' folders at or under `root`, those of sweeps included, newest first."""
    records = (file for depth in range(3) for file in root.glob("[!.]*/" * depth + RECORD_FILE))
    return sorted((file.parent for file in records), key=lambda run: -Record.read(run).finished)
