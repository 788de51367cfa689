"""Opening a dataset, whatever holds it, as one sequence of pieces under one set of names."""

import hashlib
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import File, Scratch, find_files, suffix_of
from pipeline.tables.formats.builtin import open_builtin
from pipeline.tables.formats.columnar import PARQUET_SUFFIXES, open_arrow, open_parquet, open_remote
from pipeline.tables.formats.frames import as_polars
from pipeline.tables.formats.json_lines import open_json_lines
from pipeline.tables.formats.text import open_text
from pipeline.tables.formats.workbook import open_workbook
from pipeline.tables.names import Header, Request, folded, listed
from pipeline.tables.pieces import Contents, Piece, cut_frame

_ARROW = {".arrow", ".arrows", ".feather", ".ipc"}
_JSON_LINES = {".jsonl", ".ndjson"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data"}
_SUFFIXES = PARQUET_SUFFIXES | _ARROW | _JSON_LINES | _WORKBOOKS | _TEXT
_UNREAD = {".zip", ".bz2", ".xz", ".zst", ".npy", ".npz", ".pkl", ".sav", ".dta", ".rds", ".pdf"}
_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|rownames|\.\.\.1")


@dataclass(frozen=True)
class Source:
    title: str
    """What messages call the data."""
    names: Sequence[str]
    pieces: Sequence[Piece]
    notes: Sequence[str]
    indexes: frozenset[str]
    """Columns that hold row names or a pandas index."""
    files: Sequence[File]
    has_semicolons: bool

    def digest(self) -> str:
        """Of every byte of the files, or else of every value."""
        digest = hashlib.sha256()
        for file in self.files:
            file.require_unchanged()
            with file.path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        if not self.files:
            # A hash for each column makes the result independent of where pieces are cut.
            by_column = [hashlib.sha256(name.encode()) for name in self.names]
            for piece in self.pieces:
                for running, cells in zip(by_column, piece.read(self.names).frame, strict=True):
                    running.update(_bytes_of(cells))
            digest.update(b"".join(running.digest() for running in by_column))
        return digest.hexdigest()[:32]


def _bytes_of(cells: pl.Series) -> bytes:
    if cells.dtype.is_float():
        return cells.to_numpy().astype("<f8", copy=False).tobytes()
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return "".join(f"{cell}\0" for cell in cells.to_list()).encode()
    text = (cells.to_physical() if cells.dtype.is_temporal() else cells).cast(pl.String)
    return (text.fill_null("\1") + "\0").str.join("").item().encode()


def open_source(dataset: Dataset, request: Request, scratch: Scratch, seed: int) -> Source:
    files: list[File] = []
    if dataset.builtin is not None:
        opened = [(dataset.builtin, open_builtin(dataset.builtin, dataset.rows, seed))]
    elif dataset.path is None:
        opened = [("the frame", cut_frame(as_polars(dataset.frame)))]
    elif re.match(r"\w{2,}://", os.fspath(dataset.path)):
        opened = open_remote(dataset)
    else:
        files = find_files(os.fspath(dataset.path), _SUFFIXES)
        opened = [(file.name, _open_file(file, dataset, request, scratch)) for file in files]
    if not opened:
        raise InputError(f"{dataset.origin} has no rows.")
    (title, first), *others = opened
    indexes = {*first.indexes, *filter(_INDEX.fullmatch, first.names)}
    names, pieces = list(first.names), list(first.pieces)
    for name, contents in others:
        header = Header(contents.names, name)
        needed = set(names) - indexes - set(map(Header(names, title).find, dataset.exclude))
        if request.same_in_all:
            _require_same_columns(needed, Header(first.names, title), contents, name, title)
        else:
            for column in filter(lambda column: folded(column) in request.hints, names):
                header.require(column, f"Like {title}, each file")
        own = {column: header.find(column) for column in names}
        names = [column for column in names if own[column] is not None]
        renames = {column: to for column, to in own.items() if to is not None and to != column}
        pieces += [replace(piece, renames=renames) for piece in contents.pieces]
    notes = [note for _, contents in opened for note in contents.notes]
    if len(notes) > 4:
        notes[3:] = [f"There are {len(notes) - 3:,} more such notes on the other files."]
    if pieces and pieces[0].is_text:
        # Its cells decide how all are read. Keeping them spares parsing them a second time.
        pieces[0] = replace(pieces[0].read(names), is_text=True)
    title = dataset.origin if others else title
    return Source(title, names, pieces, notes, frozenset(indexes), files, first.has_semicolons)


def _require_same_columns(
    needed: Collection[str], first: Header, contents: Contents, name: str, first_name: str
) -> None:
    header = Header(contents.names, name)
    lacking = sorted(column for column in needed if header.find(column) is None)
    extra = [
        column
        for column in contents.names
        if first.find(column) is None and not _INDEX.fullmatch(column)
    ]
    if lacking or extra:
        holder, other = (first_name, name) if lacking else (name, first_name)
        raise InputError(
            f"{holder} has {listed(lacking or extra)}, and {other} does not. List the columns "
            "that all files share in dataset.features, or narrow dataset.path with a glob."
        )


def _open_file(file: File, dataset: Dataset, request: Request, scratch: Scratch) -> Contents:
    suffix = suffix_of(file.name)
    if not file.size:
        raise InputError(f"{file.name} is empty: it has no rows.")
    if suffix in _UNREAD:
        raise InputError(
            f"{file.name} is a {suffix} file, which orthofit does not read. "
            "Give it CSV or other text, gzip, Parquet, Arrow, JSON Lines or a workbook."
        )
    if suffix in PARQUET_SUFFIXES:
        return open_parquet(file, request, scratch)
    if suffix in _ARROW:
        return open_arrow(file, request, scratch)
    if suffix in _JSON_LINES or suffix == ".json":
        return open_json_lines(file, dataset, scratch, request.same_in_all)
    if suffix in _WORKBOOKS:
        return open_workbook(file, dataset, request.hints)
    return open_text(file, dataset, scratch, request.hints)
