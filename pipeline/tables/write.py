"""Writing tables that are safe to open in a spreadsheet and never left half written."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast
from uuid import uuid4

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.files import suffix_of

# A spreadsheet runs a cell that starts with one of these, unless it is just a signed number.
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-](?:[\d.,\s]*(?:[eE][+-]?\d+)?|inf)$"

_Writer = Callable[[Iterator[pl.DataFrame], IO[bytes]], None]


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    with Path(path).open("wb") as stream:
        _delimited(",")(iter([frame]), stream)


def write_frames(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """Stream to a new file, in the format that its suffix names."""
    path = Path(path).expanduser()
    write = _WRITERS.get(suffix_of(path.name))
    if write is None:
        raise InputError(f"The output {path} must end in one of {', '.join(_WRITERS)}.")
    _refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid4().hex}.unfinished")
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(unfinished, "wb") as stream:
            write(_at_least_one(frames), cast(IO[bytes], stream))
        _refuse_existing(path)
        unfinished.rename(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already, and is never overwritten. Set another output.")


def _at_least_one(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    frames = iter(frames)
    yield next(frames, pl.DataFrame())
    yield from frames


def _delimited(separator: str) -> _Writer:
    def write(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
        for index, frame in enumerate(frames):
            if index == 0:
                header = _inert(pl.Series(frame.columns, dtype=pl.String)).to_frame().transpose()
                stream.write(header.write_csv(include_header=False, separator=separator).encode())
            cells = pl.DataFrame({str(at): _inert(column) for at, column in enumerate(frame)})
            stream.write(cells.write_csv(include_header=False, separator=separator).encode())

    return write


def _inert(cells: pl.Series) -> pl.Series:
    """Text with an apostrophe before anything that would run as a formula."""
    if cells.dtype.is_nested():
        raise InputError(
            f"Column {cells.name!r} holds lists or records. Write to .parquet instead."
        )
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    runs = (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(runs, text) if runs.any() else text


def _json_lines(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
    for frame in frames:
        stream.write(frame.write_ndjson().encode())


def _through_arrow(start: Callable[[IO[bytes], Any], Any]) -> _Writer:
    def write(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
        tables = (frame.to_arrow() for frame in frames)
        first = next(tables)
        with start(stream, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))

    return write


def _start_parquet(stream: IO[bytes], schema: Any) -> Any:
    import pyarrow.parquet as pq

    # Trying a dictionary on columns of distinct floats would take most of the time.
    text = [field.name for field in schema if "string" in str(field.type)]
    return pq.ParquetWriter(stream, schema, use_dictionary=text)


def _start_arrow(stream: IO[bytes], schema: Any) -> Any:
    import pyarrow as pa

    return pa.ipc.new_file(stream, schema)


_WRITERS: dict[str, _Writer] = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".parquet": _through_arrow(_start_parquet),
    ".arrow": _through_arrow(_start_arrow),
    ".feather": _through_arrow(_start_arrow),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
}
