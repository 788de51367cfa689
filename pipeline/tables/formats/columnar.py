"""Parquet and Arrow IPC."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, cast

import polars as pl

from pipeline import progress
from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset, redacted
from pipeline.tables.files import File, Scratch, reading, suffix_of
from pipeline.tables.names import Request
from pipeline.tables.pieces import Contents, Held, Piece, Places, rows_per_part, selected, spans

PARQUET_SUFFIXES = frozenset({".parquet", ".pq", ".parq"})

# To slice a row group, polars walks all of its pages. With more slices than this, that costs
# more, in time and in mapped memory, than streaming the file once into temporary pieces.
MOST_SLICES = 16
_MOST_GROUP_CELLS = 24_000_000
# A column of so many rows may be one page, which every slice would have to decompress.
PAGE_ROWS = 131_072
_OBJECT = "\0object"
_FAILURES = (pl.exceptions.PolarsError, OSError, ValueError)


@dataclass(frozen=True, kw_only=True)
class _ParquetSlice(Piece):
    location: str
    start: int
    storage_options: Mapping[str, str] | None = field(default=None, repr=False)
    object_rows: int | None = None
    """In object storage polars gives no size or time, so a change shows only in this count."""

    def _read(self, columns: Sequence[str]) -> Held:
        with reading(redacted(self.location), "Parquet", *_FAILURES):
            scan = _scan(self.location, self.storage_options)
            if self.object_rows is not None and self.object_rows != _length(scan):
                raise InputError(f"{redacted(self.location)} changed while it was in use.")
            # By number, since polars takes a name such as `*` for a pattern.
            numbers = {name: index for index, name in enumerate(scan.collect_schema().names())}
            wanted = pl.nth([numbers[name] for name in columns])
            return self._holding(scan.slice(self.start, self.rows).select(wanted).collect())


@dataclass(frozen=True, kw_only=True)
class _RowGroups(Piece):
    """Whole row groups. polars would parse the footer anew for each run, at a quadratic cost."""

    file: File
    groups: range

    def _read(self, columns: Sequence[str]) -> Held:
        import pyarrow.parquet as pq

        with (
            reading(self.file.name, "Parquet", *_FAILURES),
            pq.ParquetFile(self.file.path, metadata=_footer(self.file)) as parquet,
        ):
            table = parquet.read_row_groups(self.groups, list(columns), use_threads=False)
            return self._holding(selected(_from_arrow(table), columns))


@lru_cache(maxsize=4)
def _footer(file: File) -> Any:
    import pyarrow.parquet as pq

    with file.path.open("rb") as stream:
        return pq.read_metadata(stream)


def _from_arrow(rows: Any) -> pl.DataFrame:
    return cast(pl.DataFrame, pl.from_arrow(rows, rechunk=False))


def _scan(location: str, options: Mapping[str, str] | None, listing: bool = False) -> pl.LazyFrame:
    """With `listing`, the location may be a prefix or a glob, and each row names its object."""
    return pl.scan_parquet(
        location,
        storage_options=dict(options) if options else None,
        # Given options are complete: polars must not go looking for other credentials.
        credential_provider=None if options else "auto",
        hive_partitioning=False,
        glob=listing,
        include_file_paths=_OBJECT if listing else None,
        hidden_file_prefix=[".", "_"] if listing else None,
    )


def _length(scan: pl.LazyFrame) -> int:
    return scan.select(pl.len()).collect().item()


def open_parquet(file: File, request: Request, scratch: Scratch) -> Contents:
    location = str(file.path)
    with reading(file.name, "Parquet", *_FAILURES), file.path.open("rb") as stream:
        scan = _scan(location, None)
        names = scan.collect_schema().names()
        rows = _length(scan)
        indexes = _pandas_indexes(pl.read_parquet_metadata(stream))
        read = request.among(names)
        groups, most = [rows], rows_per_part(len(read))
        if rows > most:
            footer = _footer(file)
            groups = [footer.row_group(index).num_rows for index in range(footer.num_row_groups)]
    longest = min(MOST_SLICES * most, max(_MOST_GROUP_CELLS // max(len(read), 1), most))
    if max(groups) > longest:
        batches = _parquet_batches(file, read, most)
        return Contents(names, _unpacked(batches, file, rows, scratch), indexes=indexes)
    pieces: list[Piece] = []
    first = 0
    for run in _runs(groups, most):
        together = sum(groups[run.start : run.stop])
        is_whole = together <= max(most, PAGE_ROWS) and rows > most
        for _, length in [(0, together)] if is_whole else spans(together, len(read)):
            common: Any = {"rows": length, "places": Places(file.name, "row", (first + 1,))}
            if is_whole:
                pieces.append(_RowGroups(file=file, groups=run, **common))
            else:
                pieces.append(_ParquetSlice(file=file, location=location, start=first, **common))
            first += length
    if rows <= len(read):
        # Wide data is gathered in any case, and costs more to open again than to keep.
        pieces = [piece.read(read) for piece in pieces]
    return Contents(names, pieces, indexes=indexes)


def open_remote(dataset: Dataset) -> list[tuple[str, Contents]]:
    """Parquet in object storage: one object, a prefix or a glob."""
    options = {key: _option(value) for key, value in (dataset.storage_options or {}).items()}
    if suffix_of(dataset.origin) not in ("", *PARQUET_SUFFIXES):
        raise InputError(f"Only Parquet is read from a URI. Download {dataset.origin} first.")
    opened = []
    with reading(dataset.origin, "Parquet in object storage", *_FAILURES):
        scan = _scan(str(dataset.path), options, listing=True)
        for location, rows in sorted(scan.group_by(_OBJECT).len().collect().rows()):
            names = _scan(location, options).collect_schema().names()
            pieces = [
                _ParquetSlice(
                    location=location,
                    storage_options=options,
                    object_rows=rows,
                    start=start,
                    rows=length,
                    places=Places(redacted(location), "row", (start + 1,)),
                )
                for start, length in spans(rows, len(names))
            ]
            opened.append((redacted(location), Contents(names, pieces)))
    return opened


def open_arrow(file: File, request: Request, scratch: Scratch) -> Contents:
    import pyarrow as pa

    with reading(file.name, "Arrow IPC", *_FAILURES), pa.OSFile(str(file.path)) as stream:
        is_stream = stream.read(6) != b"ARROW1"
        stream.seek(0)
        reader = pa.ipc.open_stream(stream) if is_stream else pa.ipc.open_file(stream)
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        metadata = {key.decode(): value for key, value in (reader.schema.metadata or {}).items()}
        read = request.among(reader.schema.names)
        pieces = _unpacked((batch.select(read) for batch in batches), file, None, scratch)
    return Contents(reader.schema.names, pieces, indexes=_pandas_indexes(metadata))


def _parquet_batches(file: File, columns: Sequence[str], rows: int) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with reading(file.name, "Parquet", *_FAILURES), file.path.open("rb") as stream:
        reader = pq.ParquetFile(stream, buffer_size=1 << 18, pre_buffer=False)
        yield from reader.iter_batches(rows, columns=list(columns))


def _unpacked(
    batches: Iterable[Any], file: File, rows: int | None, scratch: Scratch
) -> list[Piece]:
    """Arrow record batches, which can only be read in order, as pieces that can be read alone."""
    pieces: list[Piece] = []
    done = 0
    with progress.stage("Unpacking", rows) as advance:
        for frame in _part_sized(batches):
            places = Places(file.name, "row", (done + 1,))
            held = Held(frame=frame, rows=frame.height, places=places, file=file)
            pieces.append(held.stored(scratch.new_path()))
            done += frame.height
            advance(frame.height)
    return pieces


def _part_sized(batches: Iterable[Any]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    rows = 0
    for frame in map(_from_arrow, batches):
        waiting.append(frame)
        rows += frame.height
        if 2 * rows >= rows_per_part(frame.width):
            joined = pl.concat(waiting)
            yield from (joined.slice(*span) for span in spans(rows, frame.width))
            waiting, rows = [], 0
    if waiting:
        yield pl.concat(waiting)


def _runs(groups: Sequence[int], most: int) -> Iterator[range]:
    """Neighbouring row groups of `most` rows at most between them, or else one larger group."""
    start = rows = 0
    for index, length in enumerate(groups):
        if rows and rows + length > most:
            yield range(start, index)
            start, rows = index, 0
        rows += length
    yield range(start, len(groups))


def _pandas_indexes(metadata: Mapping[str, str | bytes]) -> list[str]:
    indexes = json.loads(metadata.get("pandas", "{}")).get("index_columns", [])
    return [index for index in indexes if isinstance(index, str)]


def _option(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
