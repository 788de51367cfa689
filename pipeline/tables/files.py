"""Files on disk: the user's, which must not change under a run, and our temporary ones."""

import glob
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pipeline.errors import InputError, did_you_mean
from pipeline.tables.dataset import redacted


@dataclass(frozen=True)
class File:
    """An input file as it was when the run began. `name` is what messages call it."""

    path: Path
    name: str
    stamp: tuple[int, int]

    @classmethod
    def at(cls, path: Path, name: str) -> Self:
        return cls(path.absolute(), name, _stamp(path))

    @property
    def size(self) -> int:
        return self.stamp[0]

    def require_unchanged(self) -> None:
        try:
            stamp = _stamp(self.path)
        except OSError:
            raise InputError(
                f"{self.path} is gone, or cannot be seen from here. "
                "On a cluster, every worker needs the data at the same path."
            ) from None
        if stamp != self.stamp:
            raise InputError(
                f"{self.name} changed while it was in use. Run again when nothing writes to it."
            )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def suffix_of(name: str) -> str:
    """The suffix that gives the format: `.csv` for `Sales.CSV.gz`."""
    return Path(name.lower().removesuffix(".gz")).suffix


def find_files(pattern: str, suffixes: frozenset[str]) -> list[File]:
    """The file itself, the data files below a folder, or the matches of a glob, in name order."""
    path = Path(pattern).expanduser()
    if path.is_file():
        return [File.at(path, path.name)]
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if suffix_of(file.name) in suffixes and not _is_hidden(file.relative_to(path))
        ]
    elif path.exists():
        raise InputError(f"{pattern} is not a regular file. Save the data to one first.")
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    found = sorted(file for file in found if file.is_file())
    if found:
        root = os.path.commonpath([file.absolute().parent for file in found])
        return [File.at(file, str(file.absolute().relative_to(root))) for file in found]
    if path.is_dir():
        raise InputError(f"The folder {pattern} holds no data files. Check dataset.path.")
    beside = [file.name for file in path.parent.glob("*")]
    raise InputError(
        f"There is no file at {pattern}.{did_you_mean(path.name, beside)} Check dataset.path."
    )


def _is_hidden(path: Path) -> bool:
    """Dot files, Spark's bookkeeping and Excel's lock files."""
    return any(step.startswith((".", "_", "~$")) for step in path.parts)


@contextmanager
def reading(name: str, kind: str, *failures: type[Exception]) -> Iterator[None]:
    """Turn a reader's complaint about a file into a refusal that names the file."""
    try:
        yield
    except InputError:
        raise
    except failures as error:
        cause = redacted(str(error).strip().partition("\n")[0])
        raise InputError(f"{name} cannot be read as {kind}: {cause}") from None


class Scratch:
    """A temporary folder, made on first use and removed on `close`, collection or exit."""

    def __init__(self, parent: str | os.PathLike[str] | None) -> None:
        self._parent = None if parent is None else Path(parent).expanduser().absolute()
        self._folder: Path | None = None
        self._files = 0
        self._remove: weakref.finalize | None = None

    def new_path(self) -> Path:
        if self._folder is None:
            if self._parent and not self._parent.is_dir():
                raise InputError(f"dataset.scratch must be a folder, and {self._parent} is not.")
            self._folder = Path(tempfile.mkdtemp(prefix="orthofit-", dir=self._parent))
            self._remove = weakref.finalize(self, _remove_folder, self._folder)
        self._files += 1
        return self._folder / str(self._files)

    def close(self) -> None:
        if self._remove:
            self._remove()


def _remove_folder(folder: Path) -> None:
    # Renamed first, so that a worker still at its task cannot add a file behind our back.
    with suppress(OSError):
        folder = folder.rename(folder.with_suffix(".closed"))
    shutil.rmtree(folder, ignore_errors=True)


def require_scratch(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(
            f"The temporary folder {path.parent} is gone, or cannot be seen from here. "
            "On a cluster, set dataset.scratch to a folder that every worker shares."
        )
